"""Traffic and arithmetic, from how often each block of a kernel is entered."""

from __future__ import annotations

import math
from collections import Counter
from dataclasses import dataclass, field

from xdsl.dialects.builtin import TensorType
from xdsl.ir import Block, Operation, SSAValue

from tilec.codegen.printer import Expression
from tilec.codegen.translator import Translator
from tilec.dialects import pto, tile
from tilec.ir.rewriting import values_from_outside


@dataclass
class Counts:
    dram_read_bytes: int = 0
    dram_write_bytes: int = 0
    matmul_macs: int = 0
    ops: Counter[str] = field(default_factory=Counter[str])

    def add(self, op: Operation, times: int) -> None:
        self.ops[op.name] += times
        match op:
            case pto.TLoadOp():
                self.dram_read_bytes += times * op.descriptor.bytes
            case pto.TStoreOp():
                self.dram_write_bytes += times * op.descriptor.bytes
            case tile.LookupOp():
                self.dram_read_bytes += times * tile.element_of(op.tensor).compile_time_size
            case pto.MatmulOperation():
                self.matmul_macs += (
                    times * math.prod(pto.tile_of(op.result).shape) * pto.tile_of(op.lhs).shape[1]
                )


def tensors_of(kernel: pto.KernelOp) -> list[SSAValue]:
    return [value for value in values_from_outside(kernel) if isinstance(value.type, TensorType)]


class CountingTranslator(Translator):
    """Counts each op rather than each kind of op, since tiles differ in size."""

    def __init__(self) -> None:
        super().__init__()
        self._counted: list[Block] = []
        self._times: list[int] = []
        self._tally = self.capture(self._times)

    def count(self, block: Block, times: Expression | str = "1") -> None:
        self.line(f"{self._tally}[{len(self._counted)}] += {times}")
        self._counted.append(block)
        self._times.append(0)

    def reset(self) -> None:
        self._times[:] = [0] * len(self._times)

    def counts(self, total: Counts | None = None) -> Counts:
        """What has executed since the last `reset`, added to `total` if there is one."""
        total = total or Counts()
        for block, times in zip(self._counted, self._times, strict=True):
            for op in block.ops if times else ():
                total.add(op, times)
        return total
