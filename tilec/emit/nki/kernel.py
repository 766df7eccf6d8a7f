"""A kernel's body as Python: tiles, slices, `nki.isa` calls and loops."""

import math
from collections.abc import Sequence
from contextlib import ExitStack
from keyword import kwlist
from typing import Any, ClassVar, cast

from xdsl.dialects import scf
from xdsl.ir import Attribute, SSAValue

from tilec.codegen.printer import Rules
from tilec.codegen.python import PythonPrinter
from tilec.dialects import nki, tile
from tilec.dialects.nki import Engine, Memory, Mode, Operator
from tilec.dialects.nki.attributes import BITWISE, dtype_name
from tilec.dialects.nki.dma import RendezvousOp
from tilec.dialects.nki.windows import dense_strides
from tilec.ir.rewriting import ops_in
from tilec.support.diagnostics import Error

LINE_LENGTH = 100
_GLOBALS = "float max min nisa nki nl os range"
"""All that a kernel refers to. Other built-ins may be shadowed, so that an entry named `sum` stays `sum`."""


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

    def ndarray(
        self, name: str, shape: Sequence[int], element_type: Attribute, buffer: str, listed: bool = False
    ) -> None:
        arguments = [str(tuple(shape) or (1,)), f"dtype=nl.{dtype_name(element_type)}", f"buffer=nl.{buffer}"]
        self.call("nl.ndarray", arguments, *((f"{name}.append(", ")") if listed else (f"{name} = ",)))

    def print_kernel(self, kernel: nki.KernelOp, cores: int) -> None:
        """For a program on so many `cores`. Unless they meet inside the kernel, one can take both shares in turn."""
        block = kernel.body.block
        with self.scope(), ExitStack() as suites:
            if ops_in(kernel, RendezvousOp) and block.args:
                self.define(block.args[0], "nl.program_id(0)")
            elif cores > 1:
                core = self.name(block.args[0], "core") if block.args else "_"
                shares = f"range(nl.program_id(0), {kernel.cores}, nl.num_programs())"
                suites.enter_context(self.suite(f"for {core} in {shares}"))
            self.print_block(block)

    def pattern(
        self, value: SSAValue, unit_dimensions: int = 0, turned: bool = False, **indirect: Any
    ) -> str:
        """`value` as an access pattern over its base, perhaps transposed, or with more dimensions of size 1."""
        base, access, element = nki.base_of(value), nki.Access.of(value), nki.element_of(value)
        whole, address = str(self[base]), access.address
        if isinstance(view := value.owner, nki.ViewOp) and view.member is not None:
            whole = f"{whole}[{self[view.member]}]"
            address -= view.member * (math.prod(nki.extent(base)) * nki.element_bytes(base))
        if "reshape" in indirect:
            whole = f"{whole}.reshape({indirect.pop('reshape')})"
        # A register's share of the address is given as `scalar_offset`.
        address = address.substituted(lambda term: 0 if isinstance(term.owner, nki.RegisterLoadOp) else term)
        pairs = [
            [stride // access.element_size, count]
            for stride, count in zip(access.strides, access.sizes, strict=True)
        ]
        pairs = pairs[:: -1 if turned else 1]
        pairs[1:1] = [[1, 1]] * unit_dimensions
        keywords = {"pattern": pairs, "offset": self[address // access.element_size], **indirect}
        keywords |= {} if element == nki.element_of(base) else {"dtype": f"nl.{dtype_name(element)}"}
        return f"{whole}.ap({', '.join(f'{name}={given}' for name, given in keywords.items())})"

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
    arguments = (name := out.name(tile, "tile")), nki.extent(tile), nki.element_of(tile), nki.memory_of(tile)
    if op.members is None:
        out.ndarray(*arguments)
        return
    out.line(f"{name} = []")
    with out.suite(f"for _ in range({op.members})"):
        out.ndarray(*arguments, listed=True)


@KernelPrinter.rules.on(nki.SliceOp)
def _print_slice(out: KernelPrinter, op: nki.SliceOp) -> None:
    """Windows are written where they are used. The DMA fails if an index from a tile is out of range."""
    if (axis := op.indirect_axis) is not None:
        (register,) = (cast(nki.RegisterLoadOp, value.owner) for value in op.spans[axis].start.values)
        out.bind(op.result, out.pattern(op.result, scalar_offset=out[register.src], indirect_dim=axis))
        return
    whole, spans = str(out[op.tensor]), [out.span(span) for span in op.spans]
    if len(spans) < 2:
        whole, spans = f"{whole}.reshape({nki.extent(op.tensor)})", [":"] * (2 - len(spans)) + spans
    out.bind(op.result, whole if spans == [":", ":"] else f"{whole}[{', '.join(spans)}]")


@KernelPrinter.rules.on(nki.ViewOp)
def _print_view(out: KernelPrinter, op: nki.ViewOp) -> None:
    """Part of a list's tile is a slice where it can be."""
    is_plain = nki.element_of(op.result) == nki.element_of(op.tensor) and [n for n, _ in op.pattern] == [1, 1]
    if op.member is None or not is_plain:
        out.bind(op.result, out.pattern(op.result))
        return
    whole, spans = f"{out[op.tensor]}[{out[op.member]}]", [out.span(span) for span in op.spans[1:]]
    out.bind(op.result, whole if spans == [":", ":"] else f"{whole}[{', '.join(spans)}]")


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
    given = {keyword: _argument(out, op, keyword, argument) for keyword, argument in op.arguments.items()}
    given.pop("offsets", None)
    if "reduce_op" in given:
        given.setdefault("reduce_cmd", "nisa.reduce_cmd.reset_reduce")
    match op:
        case nki.TensorReduceOp() if (rank := len(nki.shape_of(op.data))) > 2:
            given["axis"] = str(tuple(range(op.axis.value.data, rank)))
        case nki.DmaTransposeOp() if op.axes is None:
            # Earlier versions of NKI transpose only four dimensions.
            given |= {
                keyword: out.pattern(value, 2) for keyword, value in op.buffers.items() if _is_plain(op)
            }
        case nki.DmaComputeOp():
            given |= {"srcs": f"[{given.pop('src')}, {given.pop('addend')}]", "reduce_op": "nl.add"}
        case nki.CoreBarrierOp():
            given["cores"] = "(0, 1)"
        case nki.SendrecvOp():
            given |= dict.fromkeys(("send_to_rank", "recv_from_rank"), "1 - nl.program_id(0)")
        case _:
            pass
    out.call(f"nisa.{op.function}", [f"{keyword}={text}" for keyword, text in given.items()])


def _is_plain(op: nki.DmaTransposeOp) -> bool:
    is_indirect = isinstance(op.src.owner, nki.SliceOp) and op.src.owner.indirect_axis is not None
    return not is_indirect and all(len(nki.shape_of(each)) == 2 for each in op.operands)


def _argument(out: KernelPrinter, op: nki.Instruction, keyword: str, argument: nki.Argument) -> str:
    match argument:
        case SSAValue(owner=nki.ViewOp(indirection=(stride, count))):
            return _indirect(out, argument, op.buffers["offsets"], stride, count)
        case SSAValue() if op.runs_on is Engine.DMA:
            return _transferred(out, op, argument)
        case SSAValue():
            return str(out[argument])
        case Operator():
            return f"nl.{argument}"
        case Engine():
            return f"nisa.engine.{argument}"
        case Mode():
            return f"nisa.{'matmul_' * (keyword == 'perf_mode')}{keyword}.{argument}"
        case tuple() if keyword in ("axes", "tile_position", "tile_size"):
            return str(argument)
        case tuple():
            return f"[{', '.join(_argument(out, op, keyword, item) for item in argument)}]"
        case float() if _takes_integers(op) and math.isfinite(argument):
            return str(int(argument))
        case _:
            return str(out.literal(argument))


def _takes_integers(op: nki.Instruction) -> bool:
    fills = isinstance(op, nki.MemsetOp) and not tile.is_float(nki.element_of(op.dst))
    return fills or op.argument("op0") in BITWISE


def _indirect(out: KernelPrinter, view: SSAValue, offsets: SSAValue, stride: int, count: int) -> str:
    """NKI takes the stride and the count from a dimension of the base, so that may need another shape."""
    base, size = nki.base_of(view), nki.element_bytes(view)
    shape, unit = nki.shape_of(base), nki.element_bytes(base)
    keywords: dict[str, Any] = {
        f"{'scalar' if nki.extent(offsets) == (1, 1) else 'vector'}_offset": out[offsets]
    }
    axes = [(step * unit, length) for step, length in zip(dense_strides(shape), shape, strict=True)]
    if (wanted := (stride * size, count)) in axes:
        return out.pattern(view, **keywords, indirect_dim=axes.index(wanted))
    kept = shape[:1] * isinstance(base.type, nki.TileType)
    steps, rest = divmod(math.prod(shape[len(kept) :]) * unit, stride * size)
    if rest or stride * size % unit:
        message = f"NKI cannot index {base.type} by {count} steps of {stride}"
        raise Error(message, view, fix="index along a whole dimension")
    reshaped = (*kept, steps, stride * size // unit)
    return out.pattern(view, reshape=reshaped, **keywords, indirect_dim=len(reshaped) - 2)


def _transferred(out: KernelPrinter, op: nki.Instruction, value: SSAValue) -> str:
    """One side of a DMA. HBM takes the tile's shape, by a pattern since NKI may refuse to reshape a slice."""
    tiles = [
        each
        for keyword, each in op.buffers.items()
        if nki.memory_of(each) is Memory.SBUF and keyword != "offsets"
    ]
    if nki.memory_of(value) is Memory.SBUF or not tiles or isinstance(value.owner, nki.ViewOp):
        return str(out[value])
    wanted = nki.extent(tiles[0])[:: -1 if isinstance(op, nki.DmaTransposeOp) else 1]
    if tile.shape_of(value) == wanted or op.argument("axes") is not None:
        return str(out[value])
    if not isinstance(value.owner, nki.SliceOp):
        return f"{out[value]}.reshape({wanted})"
    is_turned = tile.shape_of(value) == wanted[::-1] and 1 in wanted and value.owner.indirect_axis is None
    return out.pattern(value, turned=True) if is_turned else str(out[value])
