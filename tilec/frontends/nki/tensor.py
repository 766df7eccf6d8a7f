"""`NkiTensor`: a strided view of some storage, with the methods that give other views of it."""

from __future__ import annotations

import math
import operator
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from tilec.dialects.nki.windows import dense_strides
from tilec.frontends.nki.trace import ON_CHIP, SIZES, MemoryRegion, Storage, TileKind, Window, refusal
from tilec.support.diagnostics import Error
from tilec.support.lazy import load


def dtype_named(dtype: Any) -> str:
    """From NKI's, NumPy's or ml_dtypes' spelling. A Boolean is a byte."""
    name = dtype if isinstance(dtype, str) else getattr(dtype, "__name__", None) or str(dtype)
    if (name := "uint8" if name in ("bool", "bool_") else name) not in SIZES:
        raise refusal(f"the element type {name}")
    return name


def sizes_of(shape: Iterable[Any]) -> tuple[int, ...]:
    sizes = tuple(map(operator.index, shape))
    if min(sizes, default=1) < 1:
        raise Error(
            f"a tensor cannot have the shape {sizes}", fix="make every size at least 1", kind="tile-rank"
        )
    return sizes


@dataclass
class VirtualRegister:
    value: int | NkiTensor | None = None
    """A number that is known while tracing, or the tile that keeps what it loaded."""
    loop: object = None
    """The loop on the chip that it is made in."""

    def read(self) -> int | NkiTensor:
        if self.value is None:
            raise refusal(
                "a use of the index of a loop that the chip runs, or of a register that was never set"
            )
        return self.value

    def __bool__(self) -> bool:
        raise refusal("a branch or a while loop on a register")


class Indirection(NamedTuple):
    offsets: NkiTensor
    stride: int
    count: int  # pyright: ignore[reportIncompatibleMethodOverride]


@dataclass(frozen=True, eq=False, slots=True)
class NkiTensor:
    """Strides and the offset count its own elements, with the partitions of a tile end to end."""

    storage: Storage
    shape: tuple[int, ...]
    strides: tuple[int, ...]
    offset: int
    dtype: str
    indirection: Indirection | None = None

    @staticmethod
    def of(storage: Storage) -> NkiTensor:
        shape = storage.shape or (1,)
        return NkiTensor(storage, shape, dense_strides(shape), 0, storage.dtype)

    @property
    def buffer(self) -> MemoryRegion:
        return self.storage.buffer

    @property
    def name(self) -> str:
        return self.storage.name

    @property
    def ndim(self) -> int:
        return len(self.shape)

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def on_chip(self) -> bool:
        return self.storage.buffer in ON_CHIP

    def is_indirect(self) -> bool:
        return self.indirection is not None

    def is_contiguous(self) -> bool:
        """Of a tile, within each partition."""
        dimensions = list(zip(self.shape, self.strides, dense_strides(self.shape), strict=True))
        return all(count == 1 or stride == dense for count, stride, dense in dimensions[int(self.on_chip) :])

    def get_pattern(self) -> list[list[int]]:
        return [[stride, count] for stride, count in zip(self.strides, self.shape, strict=True)]

    def recorded(self) -> tuple[Window, tuple[int, int, int]]:
        """Its part of an instruction's symbol, and its numbers."""
        storage, indirection = self.storage, self.indirection and self.indirection[1:]
        if not self.on_chip:
            return Window(storage, self.shape, self.strides, self.dtype, indirection), (0, 0, self.offset)
        row = storage.row_bytes // SIZES[self.dtype]
        step, rest = divmod(self.strides[0], row) if self.shape[0] > 1 else (1, 0)
        if rest:
            raise Error(
                f"the first stride of a tile's pattern is {self.strides[0]}, but a partition has {row} elements",
                fix=f"make it {row}, so that each partition is read alike",
                kind="start-partition",
            )
        free = math.prod(storage.shape[1:])
        kind = TileKind(storage.position, storage.shape[0], free, storage.dtype, storage.buffer)
        window = Window(kind, self.shape, (step, *self.strides[1:]), self.dtype, indirection)
        return window, (storage.number, *divmod(self.offset, row))

    def _with(self, dimensions: list[tuple[int, int]], shift: int = 0) -> NkiTensor:
        """From each count and stride. A tile keeps two dimensions, and a tensor one."""
        shape, strides = zip(*dimensions, *[(1, 1)] * (1 + self.on_chip - len(dimensions)), strict=True)
        return NkiTensor(self.storage, shape, strides, self.offset + shift, self.dtype, self.indirection)

    @property
    def _dimensions(self) -> list[tuple[int, int]]:
        return list(zip(self.shape, self.strides, strict=True))

    def _keep_partitions(self, is_kept: bool, method: str) -> None:
        if (self.on_chip or self._has_row_offsets) and not is_kept:
            message = (
                f"{method} cannot change the partition dimension of a tile, or the rows that offsets choose"
            )
            raise Error(message, fix="move data between partitions with an instruction", kind="tile-rank")

    @property
    def _has_row_offsets(self) -> bool:
        return self.indirection is not None and self.indirection.offsets.size > 1

    def _axis(self, dim: int, extra: int = 0) -> int:
        if not -(rank := self.ndim + extra) <= dim < rank:
            raise Error(f"a tensor of shape {self.shape} has no dimension {dim}", fix="name one that it has")
        return dim % rank

    def __iter__(self) -> Iterator[NkiTensor]:
        raise refusal("a loop over a tensor")

    def __getitem__(self, key: Any) -> NkiTensor:
        keys: list[Any] = list(key) if isinstance(key, tuple) else [key]
        at = next((at for at, each in enumerate(keys) if each is ...), len(keys))
        keys[at : at + 1] = [slice(None)] * (self.ndim - len(keys) + (at < len(keys)))
        if len(keys) != self.ndim:
            raise Error(f"a tensor of shape {self.shape} has no {len(keys)} axes", fix="give fewer indices")
        dimensions, shift = list[tuple[int, int]](), 0
        for axis, (each, size, stride) in enumerate(zip(keys, self.shape, self.strides, strict=True)):
            start, stop, step = _bounds(each, axis, size)
            shift += start * stride
            if isinstance(each, slice) or (axis == 0 and self.on_chip):
                dimensions.append((len(range(start, stop, step)), stride * step))
        if self._has_row_offsets:
            self._keep_partitions(
                isinstance(keys[0], slice) and dimensions[0][0] == self.shape[0], "a subscript"
            )
        return self._with(dimensions, shift)

    def __setitem__(self, key: Any, value: Any) -> None:
        load("tilec.frontends.nki.language:store")(self[key], value)

    def __bool__(self) -> bool:
        return True

    def slice(self, dim: int, start: int, end: int, step: int = 1) -> NkiTensor:
        return self[(*[slice(None)] * (self._axis(dim)), slice(start, end, step))]

    def select(self, dim: int, index: Any) -> NkiTensor:
        if not isinstance(index, NkiTensor | VirtualRegister):
            return self[(*[slice(None)] * (self._axis(dim)), index)]
        self._keep_partitions(self._axis(dim) != 0, "select")
        return self.select(dim, 0)._moved_by(index, self.strides[dim], self.shape[dim])

    def vector_select(self, dim: int, vector_offset: NkiTensor) -> NkiTensor:
        if dim != 0:
            raise Error("vector_select chooses along the first dimension", fix="permute the tensor first")
        rows = self._with([(vector_offset.shape[0], 0), *self._dimensions[1:]])
        return rows._moved_by(vector_offset, self.strides[0], self.shape[0])

    def _moved_by(self, index: Any, stride: int, count: int) -> NkiTensor:
        if self.indirection is not None:
            raise Error("this tensor is indirect already", fix="give it one dynamic index")
        index = index.read() if isinstance(index, VirtualRegister) else index
        if isinstance(index, NkiTensor):
            return replace(self, indirection=Indirection(index, stride, count))
        return replace(self, offset=self.offset + _bounds(index, 0, count)[0] * stride)

    def ap(
        self,
        pattern: Sequence[Sequence[int]],
        offset: int | None = None,
        scalar_offset: Any = None,
        vector_offset: NkiTensor | None = None,
        indirect_dim: int = 0,
        dtype: Any = None,
    ) -> NkiTensor:
        dtype = self.dtype if dtype is None else dtype_named(dtype)
        shape, strides = sizes_of(n for _, n in pattern), tuple(operator.index(step) for step, _ in pattern)
        if min(strides) < 0:
            raise refusal("a negative stride")
        if self.indirection is not None or (scalar_offset is not None and vector_offset is not None):
            raise Error(
                "a pattern has at most one dynamic index",
                fix="call .ap() on the whole tensor, with one offset",
            )
        before, after = SIZES[self.dtype], SIZES[dtype]
        start = self.offset * before // after + operator.index(offset or 0)
        if max(abs(start), *strides, *shape) >= 2**48:
            raise Error(
                "this pattern reaches far outside its tensor", fix="keep it inside", kind="out-of-bounds"
            )
        view = NkiTensor(self.storage, shape, strides, start, dtype)
        view = view._with(view._dimensions)
        if vector_offset is not None:
            view = replace(view, strides=(0, *view.strides[1:]))
        if (index := scalar_offset if vector_offset is None else vector_offset) is None:
            return view
        return view._moved_by(index, self.strides[indirect_dim] * before // after, self.shape[indirect_dim])

    def view(self, dtype: Any) -> NkiTensor:
        before, after = SIZES[self.dtype], SIZES[name := dtype_named(dtype)]
        if before == after:
            return replace(self, dtype=name)
        numbers = [each * before for each in (self.offset, self.shape[-1], *self.strides[:-1])]
        if self.indirection or (self.strides[-1] != 1 < self.shape[-1]) or any(n % after for n in numbers):
            message = f"this {self.dtype} tensor cannot be viewed as {name}"
            raise Error(message, fix="make its last dimension contiguous, and a whole number of elements")
        offset, last, *strides = (each // after for each in numbers)
        return NkiTensor(self.storage, (*self.shape[:-1], last), (*strides, 1), offset, name)

    reinterpret_cast = view

    def permute(self, dims: Sequence[int]) -> NkiTensor:
        if sorted(dims) != list(range(self.ndim)):
            raise Error(f"{tuple(dims)} is no permutation of {self.ndim} axes", fix="name each axis once")
        self._keep_partitions(dims[0] == 0, "permute")
        return self._with([self._dimensions[axis] for axis in dims])

    def broadcast(self, dim: int, size: int) -> NkiTensor:
        self._keep_partitions(self._axis(dim) != 0, "broadcast")
        if self.shape[dim] != 1:
            raise Error(f"dimension {dim} has size {self.shape[dim]}", fix="broadcast one of size 1")
        (dimensions := self._dimensions)[dim] = sizes_of([size])[0], 0
        return self._with(dimensions)

    def reshape(self, shape: Sequence[int]) -> NkiTensor:
        known = abs(math.prod(shape)) or 1
        shape = sizes_of(self.size // known if size == -1 else size for size in shape)
        if math.prod(shape) != self.size:
            message = f"a tensor of shape {self.shape} cannot be reshaped to {shape}"
            raise Error(message, fix="keep the number of elements", kind="shape-mismatch")
        self._keep_partitions(shape[0] == self.shape[0], "reshape")
        # NumPy finds the strides, of an array with no bytes behind it.
        probe = np.lib.stride_tricks.as_strided(np.empty(1, np.uint8), self.shape, self.strides).view()
        try:
            probe.shape = shape
        except AttributeError:
            message = f"the elements of this view do not lie so that it can be reshaped to {shape}"
            raise Error(message, fix="copy it first, or use .ap()", kind="shape-mismatch") from None
        strides = (self.strides[0], *probe.strides[1:]) if self.on_chip else probe.strides
        return self._with(list(zip(shape, strides, strict=True)))

    def expand_dim(self, dim: int) -> NkiTensor:
        dim = self._axis(dim, extra=1)
        return self.reshape((*self.shape[:dim], 1, *self.shape[dim:]))

    def squeeze_dim(self, dim: int) -> NkiTensor:
        return self.reshape_dim(dim, ())

    def reshape_dim(self, dim: int, shape: Sequence[int]) -> NkiTensor:
        return self.reshape((*self.shape[:dim], *shape, *self.shape[self._axis(dim) + 1 :]))

    def flatten_dims(self, start_dim: int, end_dim: int) -> NkiTensor:
        return self.reshape((*self.shape[:start_dim], -1, *self.shape[self._axis(end_dim) + 1 :]))

    def rearrange(
        self,
        src_pattern: Sequence[Any],
        dst_pattern: Sequence[Any],
        fixed_sizes: dict[str, int] | None = None,
    ) -> NkiTensor:
        sources, targets = (
            [(each,) if isinstance(each, str) else each for each in side]
            for side in (src_pattern, dst_pattern)
        )
        sizes: dict[str, int] = {}
        for names, size in zip(sources, self.shape, strict=True):
            given = {name: (fixed_sizes or {}).get(name) for name in names}
            sizes |= {name: n or size // math.prod(filter(None, given.values())) for name, n in given.items()}
        order = [list(sizes).index(name) for names in targets for name in names]
        permuted = self.reshape(list(sizes.values())).permute(order)
        return permuted.reshape([math.prod(sizes[name] for name in names) for names in targets])

    def indirect(self, *arguments: Any, **keywords: Any) -> NkiTensor:
        raise refusal("NkiTensor.indirect")


def _bounds(key: Any, axis: int, size: int) -> tuple[int, int, int]:
    """Unlike Python, NKI does not shorten a slice that is too long."""
    parts = (key.start, key.stop, key.step) if isinstance(key, slice) else (key, None, None)
    if any(isinstance(each, NkiTensor | VirtualRegister) for each in parts):
        raise refusal("a subscript that is known only at run time, except as .ap() or .select() takes it")
    first, last, by = (None if each is None else operator.index(each) for each in parts)
    start, step = (first or 0) + size * ((first or 0) < 0), 1 if by is None else by
    stop = start + 1 if not isinstance(key, slice) else size if last is None else last + size * (last < 0)
    if step < 1:
        raise refusal(f"a slice with a step of {step}")
    if not 0 <= start < stop or range(start, stop, step)[-1] >= size:
        raise Error(
            f"this access runs from {start} to {stop - 1} on axis {axis}, which has {size} elements",
            fix="use a shorter slice at the edge" if start < stop else "take at least one element",
            kind="out-of-bounds",
        )
    return start, stop, step
