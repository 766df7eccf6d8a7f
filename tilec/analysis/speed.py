"""The cycle model of whichever family a module is lowered for."""

from dataclasses import replace

from xdsl.dialects.builtin import ModuleOp

from tilec.analysis.estimate import Estimate
from tilec.analysis.work import least_work
from tilec.dialects.config import chip_of, entry_function
from tilec.support.backend import backend_of

_SCHEDULED = "this program came as a schedule, so the minimum takes all of its multiply-adds to be useful"


def estimate(module: ModuleOp, source: ModuleOp | None = None) -> Estimate:
    """Modelled cycles, the roofline bound and the bottleneck of a lowered module. It needs no data.

    The `source` that it was lowered from tells the minimum which work is padding, or is not needed.
    """
    found = backend_of(chip_of(module)).estimate(entry_function(module))
    if found.minimum is None:
        return found
    work, counts, macs = least_work(entry_function(source or module)), found.counts, found.minimum.macs
    # A schedule can do less than its source seems to ask, as when it computes two equal products once.
    moved = min(work.read_bytes, counts["dram_read_bytes"]) + min(
        work.written_bytes, counts["dram_write_bytes"]
    )
    useful = macs if work.macs is None else min(round(work.macs), macs)
    return replace(
        found,
        minimum=replace(found.minimum, macs=useful, dram_bytes=round(moved)),
        notes=[*found.notes, *[_SCHEDULED] * (work.macs is None and macs > 0)],
    )
