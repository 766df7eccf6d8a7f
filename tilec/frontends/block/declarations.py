"""Checks what a kernel declares: its tensors, their local copies, and how they are distributed."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from itertools import pairwise

from tilec.dialects import tile
from tilec.frontends.block import syntax
from tilec.frontends.block.layout import DEFAULT_ALIGN, DramLayout
from tilec.frontends.block.names import Attributes, Vars, by_name, check_known, look_up
from tilec.frontends.block.syntax import Declaration, Definition, Distribution, Expression, Numeral, Word
from tilec.support.diagnostics import Error, Note, Position, warn

LEVELS = ("tensor", "buffer", "tachyon")
NULL = "NULL"

_DTYPES = {
    name: tile.ELEMENT_TYPES[name.replace("u", "ui")]
    for name in ("i8", "u8", "i16", "i32", "i64", "f16", "bf16", "f32", "f64")
}
_DEFAULT_DTYPES = {1: "i8", 2: "bf16", 4: "f32", 8: "f64"}
_MOST_AXES = 16
_MOST_BYTES = 1 << 62


@dataclass(eq=False)
class Tensor:
    """A name in `tensors`."""

    name: Word
    dimensions: list[str]
    shape: tile.Shape
    layout: DramLayout | None
    """None if the author leaves it to the target."""
    grid_axes: dict[int, int] = field(default_factory=dict)
    """The axis of the core grid that each distributed axis is spread over."""


@dataclass(eq=False)
class Copy:
    """A tensor at one level of memory. A scratch tachyon is a copy of no tensor."""

    name: Word
    level: str
    element: tile.Element
    dimensions: list[str]
    tensor: Tensor | None

    def __str__(self) -> str:
        return f"{self.name}@{self.level}"

    @property
    def is_local(self) -> bool:
        return self.level != "tensor"

    def axis(self, dim: Expression) -> int:
        """The axis that a `dim` attribute means, by name or by number."""
        names = self.tensor.dimensions if self.tensor else []
        numbers = f"give an axis number from 0 to {len(self.dimensions) - 1}"
        if isinstance(dim, Numeral) and dim.value < len(self.dimensions):
            return dim.value
        if not (isinstance(dim, Word) and names):
            raise Error(f"{self.name} has no such axis", dim.at, fix=numbers)
        check_known(dim, names, f"dimension of {self.name}:")
        if names.count(dim.text) > 1:
            raise Error(f"several axes of {self.name} are called '{dim}'", dim.at, fix=numbers)
        return names.index(dim.text)


class Declarations:
    """Everything in a kernel but its statements."""

    def __init__(self, kernel: syntax.Kernel, overrides: Mapping[str, int]) -> None:
        once = (section.keyword for section in kernel.sections if section.keyword.text != "compute")
        by_name(((keyword, None) for keyword in once), "section")
        arguments = kernel.entries("arguments", Definition)
        settable = {each.name.text for each in arguments} & overrides.keys()
        self.vars = Vars(
            arguments + kernel.entries("compute", Definition), {name: overrides[name] for name in settable}
        )
        self.copies: dict[str, dict[str, Copy]] = {}
        """By name, then by level."""
        self.tensors: dict[str, Tensor] = {}
        for level in LEVELS:
            entries = kernel.entries(f"{level}s", Declaration)
            for name, entry in by_name(((each.name, each) for each in entries), level).items():
                copy = self._tensor(entry) if level == "tensor" else self._local(entry, level)
                self.copies.setdefault(name, {})[level] = copy
        placed = by_name(
            ((p.name, p) for p in kernel.entries("distribution", Distribution)), "distribution of"
        )
        for placement in placed.values():
            _distribute(look_up(placement.name, self.tensors, "tensor"), placement)
        for name in by_name(((name, name) for name in kernel.parameters), "parameter").values():
            _check_parameter(name, self.tensors, "shape", "tensors", "{{rows}; {columns}; elem : 4}")
            _check_parameter(name, placed, "distribution", "distribution", "{(0,); ()}")
        self.parameters = [self.copies[name.text]["tensor"] for name in kernel.parameters]
        _check_addresses(list(self.tensors.values()))

    def _attributes(self, entry: Declaration) -> tuple[Attributes, list[Attributes]]:
        """Those of the whole declaration, and those of each axis."""
        if len(entry.dimensions) > _MOST_AXES:
            raise Error(f"{entry.name} has over {_MOST_AXES} axes", entry.name.at, fix="merge some")
        axes = [Attributes(each.attributes, ("align", "stride"), self.vars) for each in entry.dimensions]
        return Attributes(entry.attributes, ("elem", "dtype", "addr"), self.vars), axes

    def _tensor(self, entry: Declaration) -> Copy:
        name, (whole, axes) = entry.name, self._attributes(entry)
        words = [dimension.name for dimension in entry.dimensions]
        for word in words:
            if word.text == NULL:
                raise Error("only buffers and tachyons have NULL axes", word.at, fix="name a variable")
        shape = tuple(self.vars.at_least(1, word, f"the extent '{word}'") for word in words)
        element, layout = _element(name, whole, None), None
        if "addr" in whole or any(axes):
            address = whole.number("addr", 0, least=0) if "addr" in whole else None
            strides = tuple(axis.number("stride", 1) for axis in axes)
            layout = DramLayout(shape, element.compile_time_size, tuple(map(_align, axes)), strides, address)
        if (layout.size if layout else math.prod(shape) * element.compile_time_size) > _MOST_BYTES:
            raise Error(f"{name} is too large for 64-bit addresses", name.at, fix="make it smaller")
        tensor = self.tensors[name.text] = Tensor(name, [word.text for word in words], shape, layout)
        return Copy(name, "tensor", element, tensor.dimensions, tensor)

    def _local(self, entry: Declaration, level: str) -> Copy:
        name, (whole, axes) = entry.name, self._attributes(entry)
        dimensions = [dimension.name.text for dimension in entry.dimensions]
        if "addr" in whole or any(axes):
            warn(f"the compiler lays out each {level}, so align, stride and addr do nothing here", name.at)
        if level == "tachyon" and name.text not in self.tensors and set(dimensions) == {NULL}:
            return Copy(name, level, _element(name, whole, None), dimensions, None)
        tensor = look_up(name, self.tensors, "tensor")
        fix = "; ".join(f"{{{each}}}" for each in tensor.dimensions)
        fix = f"write {name} = {{{fix}}}, with NULL for any axis that is moved one index at a time"
        if len(dimensions) != len(tensor.shape):
            message = f"this {level} has rank {len(dimensions)}, but {name} has rank {len(tensor.shape)}"
            raise Error(message, name.at, fix=fix)
        for given, wanted in zip(entry.dimensions, tensor.dimensions, strict=True):
            if given.name.text not in (wanted, NULL):
                raise Error(f"this axis of {name} is '{wanted}', not '{given.name}'", given.name.at, fix=fix)
        inherited = self.copies[name.text]["tensor"].element
        return Copy(name, level, _element(name, whole, inherited), dimensions, tensor)


def _element(name: Word, attributes: Attributes, inherited: tile.Element | None) -> tile.Element:
    if "elem" not in attributes and inherited is None:
        raise Error(f"{name} needs the size of its elements", name.at, fix="add `elem : 4`, in bytes")
    size = attributes.number("elem", inherited.compile_time_size if inherited else 0)
    if size not in _DEFAULT_DTYPES:
        raise Error(f"no type has {size} bytes", attributes["elem"].at, fix="give 1, 2, 4 or 8")
    if (dtype := attributes.get("dtype")) is None:
        return _DTYPES[_DEFAULT_DTYPES[size]] if "elem" in attributes or not inherited else inherited
    if not isinstance(dtype, Word):
        raise Error("a dtype is a name", dtype.at, fix=f"choose from {', '.join(_DTYPES)}")
    element = look_up(dtype, _DTYPES, "dtype")
    if (needed := element.compile_time_size) != size:
        raise Error(
            f"{dtype} takes {needed} bytes, but elem is {size}", dtype.at, fix=f"give elem : {needed}"
        )
    return element


def _align(axis: Attributes) -> int:
    if (align := axis.number("align", DEFAULT_ALIGN)).bit_count() != 1:
        raise Error(f"'align' cannot be {align}", axis["align"].at, fix="give a power of two, in bytes")
    return align


def _distribute(tensor: Tensor, placement: Distribution) -> None:
    if len(placement.axes) != len(tensor.shape):
        raise Error(
            f"this distribution has rank {len(placement.axes)}, but {tensor.name} has rank {len(tensor.shape)}",
            placement.name.at,
            fix="give a tuple for each axis: (0,) for rows of cores, (1,) for columns, () for neither",
        )
    by_name(((Word(str(n.value), n.at), None) for axes in placement.axes for n in axes), "grid axis")
    tensor.grid_axes = {axis: numbers[0].value for axis, numbers in enumerate(placement.axes) if numbers}


def _check_parameter(name: Word, table: Mapping[str, object], what: str, section: str, like: str) -> None:
    if name.text not in table:
        fix = f"declare it like this: {section} {{ {name} = {like} }}"
        raise Error(f"parameter '{name}' has no {what}", name.at, fix=fix)


def _check_addresses(tensors: list[Tensor]) -> None:
    claims: list[tuple[int, int, str, Position]] = sorted(
        (layout.address, layout.address + layout.size, tensor.name.text, tensor.name.at)
        for tensor in tensors
        if (layout := tensor.layout) and layout.address is not None
    )
    for (first, end, lower, lower_at), (start, _, upper, at) in pairwise(claims):
        if start < end:
            raise Error(
                f"{upper} starts at {start:#x}, inside {lower}, which takes {first:#x} to {end:#x}",
                at,
                fix=f"move {upper} to {end:#x} or beyond",
                kind="overlapping-addresses",
                notes=[Note(f"{lower} takes {end - first:,} bytes, with its padding", lower_at)],
            )
