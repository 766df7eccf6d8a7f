"""The cycle model of whichever family a module is lowered for."""

from xdsl.dialects.builtin import ModuleOp

from tilec.analysis.estimate import Estimate
from tilec.dialects.config import chip_of, entry_function
from tilec.hardware.chip import REFERENCE, Chip
from tilec.support.diagnostics import Error
from tilec.support.lazy import load


def estimate(module: ModuleOp) -> Estimate:
    """Modelled cycles, the roofline bound and the bottleneck of a lowered module. It needs no data."""
    chip = chip_of(module, Chip)
    if chip == REFERENCE:
        raise Error("the reference target is NumPy, which has no cycles", fix="name a chip as the target")
    return load(f"tilec.analysis.{chip.family}:estimate")(entry_function(module))
