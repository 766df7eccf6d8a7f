"""The cycle model of whichever family a module is lowered for."""

from xdsl.dialects.builtin import ModuleOp

from tilec.analysis.estimate import Estimate
from tilec.dialects.config import chip_of, entry_function
from tilec.support.backend import backend_of


def estimate(module: ModuleOp) -> Estimate:
    """Modelled cycles, the roofline bound and the bottleneck of a lowered module. It needs no data."""
    return backend_of(chip_of(module)).estimate(entry_function(module))
