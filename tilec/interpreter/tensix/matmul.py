"""`tensix.matmul_block`.

Products that are added into a 32-bit DST are one product with a longer inner axis, which NumPy does much
faster than its pieces. So the terms are collected, and multiplied when something needs their sum.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from tilec.dialects import tensix
from tilec.dialects.cb import buffer_of
from tilec.hardware.formats import Array
from tilec.hardware.tensix import TILE
from tilec.interpreter.tensix.contents import as_matrix, as_tiles
from tilec.interpreter.tensix.dst import Registers, unpack
from tilec.interpreter.tensix.exact import evaluate
from tilec.interpreter.tensix.matrix_unit import MatrixUnit
from tilec.interpreter.tensix.memory import Runs
from tilec.interpreter.tensix.tiles import Block, either_undefined

_BATCH_TILES = 128
"""The operands of one product stay small enough for the cache."""


class Matmul:
    """One op, whose result has `rows` x `columns` tiles: its own, or those of a whole widened loop."""

    def __init__(self, op: tensix.MatmulBlockOp, unit: MatrixUnit, rows: int, columns: int) -> None:
        self.columns, self.depth, self.transpose = columns, op.depth, op.transpose
        self.lhs_format, self.rhs_format = buffer_of(op.lhs).format, buffer_of(op.rhs).format
        self.unit, self.is_lazy = unit, unit.may_regroup
        self.bits = unit.source_bits(self.rhs_format)  # SrcA decides how both are read.
        self.slots = op.rows * op.columns
        self.macs = rows * columns * op.depth * TILE**3
        self.batch = _BATCH_TILES // (op.depth * max(rows, columns))

    def run(self, registers: Registers, lhs: Runs, rhs: Runs, dst: int) -> None:
        left = unpack(lhs, self.lhs_format, self.bits, self.depth)
        right = unpack(rhs, self.rhs_format, self.bits, self.columns)
        slots, section = (dst, dst + self.slots), registers.math
        if self.is_lazy and len(section) == 1 and slots in section:
            section[slots] = LazySum(self, section[slots], left, right)
            return
        before = registers.get_if_written(dst, self.slots)
        total = LazySum(self, before, left, right) if self.is_lazy else self.add_product(before, left, right)
        registers.put(dst, self.slots, total)

    def add_product(self, before: Block | None, left: Block, right: Block) -> Block:
        right = self._oriented(right)
        start, undefined = None, _undefined_in_product(left, right)
        if before is not None:
            before = as_matrix(before, self.columns)
            start, undefined = before.values, either_undefined(before, Block(before.values, undefined))
        return as_tiles(
            evaluate(
                self.unit, lambda unit: unit.matmul(start, left.values, right.values, self.bits), undefined
            )
        )

    def _oriented(self, right: Block) -> Block:
        if not self.transpose:
            return right
        shape = right.values.shape
        return right.moved(
            lambda all: all.reshape(-1, TILE, self.columns, TILE).swapaxes(1, 3).reshape(shape)
        )


class LazySum(Block):
    """`before + left @ right`, worked out when its values or shadows are first read."""

    __slots__ = ("before", "left", "matmul", "right", "terms")

    def __init__(self, matmul: Matmul, before: Block | None, left: Block, right: Block) -> None:
        self.matmul, self.before, self.left, self.right, self.terms = matmul, before, left, right, 1
        if type(before) is LazySum and before.terms:
            if before.matmul is matmul and before.terms < matmul.batch:
                self.terms += before.terms
            else:
                before.materialise()

    def __getattr__(self, name: str) -> Any:
        self.materialise()
        return object.__getattribute__(self, name)

    def materialise(self) -> None:
        lefts: list[Block] = []
        rights: list[Block] = []
        term: Any = self
        for _ in range(self.terms):
            if not term.terms:
                break
            lefts.append(term.left)
            rights.append(term.right)
            term = term.before
        if lefts:
            total = self.matmul.add_product(term, _panel(lefts, 1), _panel(rights, 0))
            self.values, self.undefined, self.terms = total.values, total.undefined, 0
            del self.before, self.left, self.right


def _panel(blocks: list[Block], axis: int) -> Block:
    """Blocks concatenated. A panel is multiplied by many of the other operand's, so its first block caches it."""
    first, *others = blocks
    if not others:
        return first
    kept = getattr(first, "panel", None)
    if kept is None or kept[0] != axis or kept[1] != others:
        kept = axis, others, Block.joined(blocks, axis)
        first.panel = None if first in others else kept
    return kept[2]


def _undefined_in_product(left: Block, right: Block) -> Array | None:
    if left.undefined is None and right.undefined is None:
        return None
    return np.maximum.outer(left.shadows.max(axis=1), right.shadows.max(axis=0))
