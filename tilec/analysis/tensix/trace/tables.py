"""The tables that kernels look numbers up in."""

import math
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from typing import NamedTuple, cast

import numpy as np
from xdsl.dialects.builtin import IntegerType
from xdsl.ir import Operation, SSAValue

from tilec.analysis.tensix.faults import name_of
from tilec.dialects import cb, noc, tensix
from tilec.dialects.kernel.fields import WORD
from tilec.dialects.tile.dispatch import DispatchOp
from tilec.dialects.tile.memory import accessors_of, storage_of
from tilec.dialects.tile.sources import ConstantOp
from tilec.dialects.tile.types import element_of
from tilec.hardware.formats import Array
from tilec.ir import affine
from tilec.ir.affine import Kind, Number


class Table:
    """A tensor, as `cb.read_entry` sees it during one program."""

    def __init__(self, tensor: SSAValue, program: tensix.ProgramOp, below: int | None = None) -> None:
        self.tensor, self.below = storage_of(tensor), below
        self.holds_flags = not isinstance(element_of(tensor), IntegerType)
        self._writers = list(_writers_of(self.tensor))
        self.is_steady = not any(map(program.is_ancestor, self._writers))
        """Whether an entry has the same value whenever it is read."""

    def __str__(self) -> str:
        return f"the entries of {name_of(self.tensor)}"

    @cached_property
    def entries(self) -> Sequence[int] | None:
        """None if only a run will tell."""
        if not isinstance(op := self.tensor.owner, ConstantOp) or self._writers or self.below:
            return None
        values = cast(Iterable[float], op.value.iter_values())
        return [int(entry != 0) if self.holds_flags else int(entry) % WORD for entry in values]

    @cached_property
    def _extent(self) -> tuple[int, int, int]:
        if self.below:
            return 0, self.below - 1, 1
        if not self.entries:
            return 0, 1 if self.holds_flags else WORD - 1, 1
        return min(self.entries), max(self.entries), math.gcd(*self.entries)

    @property
    def has_negative_entries(self) -> bool:
        return self.entries is not None and self._extent[1] >= WORD // 2

    @cached_property
    def _array(self) -> Array:
        return np.array(self.entries, np.int64)

    def __call__(self, indices: Array) -> Array:
        return self._array.take(indices, mode="clip")

    def symbol(self, index: Number, kind: Kind) -> Number:
        return affine.atom(kind, (self, index), *self._extent)


def _writers_of(tensor: SSAValue) -> Iterator[Operation]:
    for op in accessors_of(tensor):
        if isinstance(op, DispatchOp):
            yield from _writers_of(op.callee.args[op.tensors.index(tensor)])
        elif isinstance(op, noc.AsyncWriteOp | cb.BufferOp | cb.ScratchOp):  # what lies over it may write
            yield op


class _Lists(NamedTuple):
    lists: tuple[tuple[int, ...], ...]

    def __call__(self, which: Array, indices: Array) -> Array:
        starts = np.cumsum([0, *map(len, self.lists)])
        entries = np.array([*(entry for each in self.lists for entry in each), 0], np.int64)
        return entries.take(starts[which] + indices, mode="clip")


def entry_among(lists: Sequence[Sequence[int]], index: Number) -> Number:
    """An entry of a list of runtime arguments, which each core has its own of."""
    distinct = {tuple(each): None for each in lists}
    entries = [entry for each in distinct for entry in each] or [0]
    which = affine.per_core(map(list(distinct).index, map(tuple, lists)))
    operands = (_Lists(tuple(distinct)), which, index)
    return affine.atom(Kind.LOOKUP, operands, min(entries), max(entries), math.gcd(*entries))
