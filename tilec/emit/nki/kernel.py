"""A kernel's body as Python: tiles, slices, `nki.isa` calls and loops."""

import math
from collections.abc import Sequence
from keyword import kwlist
from typing import ClassVar

from xdsl.dialects import scf
from xdsl.dialects.builtin import IntegerType
from xdsl.ir import Attribute, SSAValue

from tilec.codegen.printer import Rules
from tilec.codegen.python import PythonPrinter
from tilec.dialects import nki, tile
from tilec.dialects.nki import Engine, Memory, Operator
from tilec.dialects.nki.attributes import BITWISE
from tilec.hardware.nki import DATA_TYPES

LINE_LENGTH = 100
_GLOBALS = "base64 float max min ml_dtypes nisa nki nl np range"
"""All that a kernel refers to. Other built-ins may be shadowed, so that an entry named `sum` stays `sum`."""


def dtype_name(element_type: Attribute) -> str:
    return DATA_TYPES[str(element_type)].name


class KernelPrinter(PythonPrinter):
    rules: ClassVar[Rules] = Rules()
    RESERVED: ClassVar = frozenset([*kwlist, *_GLOBALS.split()])

    def __init__(self) -> None:
        super().__init__()
        self.tables: dict[SSAValue, str] = {}
        """The tuple that stands for each constant that is looked up."""

    def claim(self, name: str) -> str:
        """`name` itself wherever Python allows it, since callers spell it out."""
        if name.isascii() and name.isidentifier() and not name.startswith("__") and name not in self._taken:
            self._taken.add(name)
            return name
        return self.fresh(name)

    def call(self, function: str, arguments: Sequence[str], opening: str = "", closing: str = "") -> None:
        """A call on one line, or else with its arguments below it."""
        joined, room = ", ".join(arguments), LINE_LENGTH - 4 * self.depth
        if len(text := f"{opening}{function}({joined}){closing}") <= room:
            self.line(text)
            return
        self.line(f"{opening}{function}(")
        with self.indented():
            for line in [joined] if len(joined) + 4 <= room else [f"{each}," for each in arguments]:
                self.line(line)
        self.line(f"){closing}")

    def ndarray(self, name: str, shape: Sequence[int], element_type: Attribute, buffer: str) -> None:
        arguments = [str(tuple(shape) or (1,)), f"dtype=nl.{dtype_name(element_type)}", f"buffer=nl.{buffer}"]
        self.call("nl.ndarray", arguments, f"{name} = ")

    def span(self, span: nki.AxisSlice) -> str:
        if not span.kept:
            return str(self[span.start])
        if span.count == span.size:
            return ":"
        if span.step == 1 and span.start.terms:
            return f"nl.ds({self[span.start]}, {span.count})"
        bounds = [self[span.start], self[span.start + span.reach], *[span.step] * (span.step != 1)]
        return (" : " if span.start.terms else ":").join(map(str, bounds))

    def print_for(self, op: scf.ForOp) -> None:
        if not isinstance(op.ub.owner, nki.RegisterLoadOp):
            super().print_for(op)
            return
        body = self.fresh("body")
        self.line()
        with self.scope(), self.suite(f"def {body}(_)"):
            self.print_block(op.body.block)
        self.line()
        step = [] if self[op.step].text == "1" else [f"step={self[op.step]}"]
        self.call("nl.fori_loop", [str(self[op.lb]), str(self[op.ub]), body, *step])


@KernelPrinter.rules.on(nki.NdarrayOp)
def _print_ndarray(out: KernelPrinter, op: nki.NdarrayOp) -> None:
    tile = op.result
    out.ndarray(out.name(tile, "tile"), nki.extent(tile), nki.shaped(tile).element_type, nki.memory_of(tile))


@KernelPrinter.rules.on(nki.SliceOp)
def _print_slice(out: KernelPrinter, op: nki.SliceOp) -> None:
    """Slices are written where they are used."""
    if (axis := op.indirect_axis) is not None:
        out.bind(op.result, _access_pattern(out, op, axis))
        return
    whole, spans = str(out[op.tensor]), [out.span(span) for span in op.spans]
    if len(spans) < 2:
        whole, spans = f"{whole}.reshape({nki.extent(op.tensor)})", [":"] * (2 - len(spans)) + spans
    out.bind(op.result, whole if spans == [":", ":"] else f"{whole}[{', '.join(spans)}]")


def _access_pattern(out: KernelPrinter, op: nki.SliceOp, axis: int) -> str:
    """A slice with an index from a tile. The DMA fails if that is out of range."""
    shape, spans = tile.shape_of(op.tensor), op.spans
    strides = [math.prod(shape[at + 1 :]) for at in range(len(shape))]
    pattern = [
        [stride * span.step, span.count] for stride, span in zip(strides, spans, strict=True) if span.kept
    ]
    offset = sum((span.start * strides[at] for at, span in enumerate(spans) if at != axis), tile.Index())
    (register,) = (value.owner for value in spans[axis].start.values)
    assert isinstance(register, nki.RegisterLoadOp)
    indirect = f"scalar_offset={out[register.src]}, indirect_dim={axis}"
    return f"{out[op.tensor]}.ap(pattern={pattern}, offset={out[offset]}, {indirect})"


@KernelPrinter.rules.on(tile.LookupOp)
def _print_lookup(out: KernelPrinter, op: tile.LookupOp) -> None:
    out.define(op.result, f"{out.tables[tile.storage_of(op.tensor)]}[{out[op.offset]}]")


@KernelPrinter.rules.on(nki.RegisterLoadOp)
def _print_register_load(out: KernelPrinter, op: nki.RegisterLoadOp) -> None:
    if all(isinstance(use.operation, nki.SliceOp) for use in op.result.uses):
        return  # They name its tile.
    out.define(op.result, "nisa.register_alloc()")
    out.call("nisa.register_load", [f"dst={out[op.result]}", f"src={out[op.src]}"])


@KernelPrinter.rules.on(nki.Instruction)
def _print_instruction(out: KernelPrinter, op: nki.Instruction) -> None:
    arguments = [f"{keyword}={_argument(out, op, argument)}" for keyword, argument in op.arguments.items()]
    if op.argument("reduce_res") is not None:
        arguments.append("reduce_cmd=nisa.reduce_cmd.reset_reduce")
    out.call(f"nisa.{op.function}", arguments)


def _argument(out: KernelPrinter, op: nki.Instruction, argument: nki.Argument) -> str:
    match argument:
        case SSAValue() if op.runs_on is Engine.DMA:
            return _transferred(out, op, argument)
        case SSAValue():
            return str(out[argument])
        case Operator():
            return f"nl.{argument}"
        case Engine():
            return f"nisa.engine.{argument}"
        case tuple():
            return f"[{', '.join(_argument(out, op, item) for item in argument)}]"
        case float() if _takes_integers(op) and math.isfinite(argument):
            return str(int(argument))
        case _:
            return str(out.literal(argument))


def _takes_integers(op: nki.Instruction) -> bool:
    fills = isinstance(op, nki.MemsetOp) and isinstance(nki.shaped(op.dst).element_type, IntegerType)
    return fills or op.argument("op0") in BITWISE


def _transferred(out: KernelPrinter, op: nki.Instruction, value: SSAValue) -> str:
    """One side of a DMA. HBM takes the tile's shape wherever a view can give it that."""
    tiles = [each for each in op.buffers.values() if nki.memory_of(each) is Memory.SBUF]
    if nki.memory_of(value) is Memory.SBUF or not tiles:
        return str(out[value])
    wanted = nki.extent(tiles[0])[:: -1 if isinstance(op, nki.DmaTransposeOp) else 1]
    window = value.owner if isinstance(value.owner, nki.SliceOp) else None
    reshapable = window is None or (1 in nki.extent(value) and window.indirect_axis is None)
    return (
        f"{out[value]}.reshape({wanted})"
        if reshapable and tile.shape_of(value) != wanted
        else str(out[value])
    )
