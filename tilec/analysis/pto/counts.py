"""Traffic and arithmetic, from how often each op of a kernel executes."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Iterable

from xdsl.ir import Operation

from tilec.dialects import pto, tile
from tilec.dialects.pto.work import cores_of, subblocks_of


def on_each_subblock(
    kernel: pto.KernelOp, executions: Iterable[tuple[Operation, int]]
) -> list[tuple[Operation, int]]:
    """Where Ascend's two vector cores share a work item, each does the vector ops."""
    subblocks = subblocks_of(kernel)
    return [
        (op, times * (subblocks if not op.regions and cores_of(op) == {pto.Core.VECTOR} else 1))
        for op, times in executions
    ]


def tally(executions: Iterable[tuple[Operation, int]]) -> tuple[dict[str, int], Counter[str]]:
    """The bytes and multiply-adds of these ops, under their names in a run's stats, and how often each op ran."""
    read, written, macs, ops = 0, 0, 0, Counter[str]()
    for op, times in executions:
        ops[op.name] += times
        match op:
            case pto.TLoadOp():
                read += times * op.descriptor.bytes
            case pto.TStoreOp():
                written += times * op.descriptor.bytes
            case tile.LookupOp():
                read += times * tile.element_of(op.tensor).compile_time_size
            case pto.MatmulOperation():
                macs += times * math.prod(pto.tile_of(op.result).shape) * pto.tile_of(op.lhs).shape[1]
    return {"dram_read_bytes": read, "dram_write_bytes": written, "matmul_macs": macs}, ops
