"""The estimate for Linx, which has counts and no cycles. Ascend's builds on it."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable

from xdsl.dialects import func

from tilec.analysis.estimate import Calibration, Estimate, by_layer
from tilec.analysis.pto.counts import tally
from tilec.analysis.pto.dry_run import Executions, executions_in
from tilec.dialects import pto, tile
from tilec.dialects.config import chip_of
from tilec.dialects.tile.dispatch import launches_of
from tilec.hardware.pto import PtoFamilyChip
from tilec.ir.rewriting import ops_in
from tilec.support.diagnostics import position_of

_NO_TIMINGS = "Linx has no published timings, so these are counts and not cycles."
_FLAGS_SET = "Flags that are only known at run time are taken to be 1, so the counts are upper bounds."


def estimate(function: func.FuncOp, count: Callable[[pto.KernelOp], Executions] | None = None) -> Estimate:
    steps = launches_of(function, pto.KernelOp)
    kernels = Counter(kernel for kernel, _ in steps)
    executions = {kernel: (count or executions_in)(kernel) for kernel in kernels}
    work, ops = tally((op, times * runs) for each, runs in kernels.items() for op, times in executions[each])
    work_of = {kernel: tally(executions[kernel])[0] for kernel in kernels}
    reads_flags = any(
        op.table is None and not op.below for kernel in kernels for op in ops_in(kernel, tile.LookupOp)
    )
    return Estimate(
        target=chip_of(function, PtoFamilyChip).name,
        calibration=Calibration.COUNTS_ONLY,
        counts={"launches": kernels.total(), **work},
        ops=dict(ops),
        notes=[_NO_TIMINGS, *[_FLAGS_SET] * reads_flags],
        layers=by_layer((position_of(site), work_of[kernel]) for kernel, site in steps),
    )
