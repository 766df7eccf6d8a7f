"""Which tiles could be made at another time: those that follow from constant tensors and indices alone."""

import math
from collections.abc import Iterator
from typing import cast

from xdsl.ir import Operation, SSAValue

from tilec.dialects import nki, tile
from tilec.dialects.nki import Instruction
from tilec.dialects.tile import Index
from tilec.dialects.tile.index import fold_constants
from tilec.ir.rewriting import ops_in


def users_of(tile: SSAValue) -> Iterator[Operation]:
    for op in (use.operation for use in tile.uses):
        yield from users_of(op.result) if isinstance(op, nki.WindowOp) else [op]


def writes(op: Operation, tile: SSAValue) -> bool:
    return isinstance(op, Instruction) and tile in map(nki.base_of, op.writes)


class Recipes:
    """For each such tile, the instructions that make it."""

    def __init__(self, kernel: nki.KernelOp) -> None:
        instructions = ops_in(kernel, Instruction)
        self.order = {op: number for number, op in enumerate(instructions)}
        self._written = {nki.storage_of(each) for op in instructions for each in op.writes}
        self._steps: dict[SSAValue, set[Instruction] | None] = {}
        self.indices = {op: list(_indices(op)) for op in instructions}
        for op in instructions:  # in order, which keeps the recursion shallow
            self.steps(nki.base_of(op.operands[0]))

    def steps(self, value: SSAValue) -> set[Instruction] | None:
        if value not in self._steps:
            self._steps[value] = self._find(value)
        return self._steps[value]

    def _find(self, value: SSAValue) -> set[Instruction] | None:
        if isinstance(value.owner, nki.NdarrayOp) and value.owner.members:
            return None
        if not isinstance(value.owner, nki.NdarrayOp):
            return None if tile.storage_of(value) in self._written else set()
        users, block = list(users_of(value)), value.owner.parent
        writers = {op for op in users if isinstance(op, Instruction) and writes(op, value)}
        last = max(map(self.order.__getitem__, writers), default=math.inf)
        if any(op.parent is not block or len(op.writes) > 1 for op in writers) or any(
            self.order.get(cast(Instruction, op), -1) < last for op in users if op not in writers
        ):
            return None
        steps, self._steps[value] = set(writers), None
        for source in {nki.base_of(each) for op in writers for each in op.reads} - {value}:
            if (before := self.steps(source)) is None:
                return None
            steps |= before
        return steps


def _indices(op: Instruction) -> Iterator[Index]:
    for value in op.operands:
        if isinstance(value.owner, nki.WindowOp):
            yield from map(fold_constants, value.owner.origin)
        elif value not in op.buffers.values():
            yield fold_constants(value)
