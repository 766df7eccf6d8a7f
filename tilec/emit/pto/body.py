"""A kernel's ops as C++ statements."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from typing import ClassVar

from xdsl.dialects import func, scf
from xdsl.dialects.builtin import FloatAttr, IntegerAttr, StringAttr
from xdsl.ir import Attribute, Operation, SSAValue

from tilec.codegen.cpp import CppPrinter
from tilec.codegen.printer import Binding, Expression, Rules
from tilec.dialects import pto, tile
from tilec.dialects.pto import Layout, Location, TileType
from tilec.dialects.pto.kernel import WORK_ITEMS
from tilec.emit.pto.apis import Api


class KernelPrinter(CppPrinter):
    rules: ClassVar[Rules] = Rules()
    INDEX: ClassVar[str] = "int64_t"
    MEMCPY: ClassVar[str] = "__builtin_memcpy"

    def __init__(self, api: Api, taken: Sequence[str] = ()) -> None:
        super().__init__(taken=("tilec", "pto", "scalar", "half", "bfloat16_t", *taken))
        self.api = api
        self._shrinks_for_smoke = False
        self._variables: dict[str, TileType] = {}

    def number(self, value: float, element: Attribute) -> str:
        """A literal of exactly this element type."""
        type = self.api.element(element)
        text = self.literal(value).text
        if type == "double":
            text = text.removesuffix("f")
        elif isinstance(value, int) and abs(value) >= 2**63:
            text = f"{value % 2**64}ull"
        return text if type == "float" else f"({type}){text}"

    def extreme(self, op: Operation, which: str, lhs: Expression, rhs: Expression) -> Expression:
        return Expression(f"tilec::scalar::{which}<{self.INDEX}>({lhs}, {rhs})")

    def declare(self, value: SSAValue) -> str:
        name, type = self.name(value, "t"), pto.tile_of(value)
        self.line(f"{self.api.tile(type)} {name};")
        self._variables[name] = type
        return name

    def define_variable(self, value: SSAValue, initial: Expression | None) -> None:
        if not isinstance(value.type, TileType):
            super().define_variable(value, initial)
            self._variables.pop(self[value].text, None)  # a tile in an earlier scope may have had this name
        elif initial is not None and _continues_in_place(value):
            self.bind(value, initial)
        else:
            name = self.declare(value)
            if initial is not None:
                self.line(self.api.copy(name, initial.text, value.type))

    def assign(self, values: Mapping[str, Expression]) -> None:
        tiles = {name: value.text for name, value in values.items() if name in self._variables}
        for name, source in tiles.items():
            if source in values:  # it is about to be overwritten too
                tiles[name] = self.fresh(f"old_{source}")
                self.line(f"decltype({source}) {tiles[name]};")
                self.line(self.api.copy(tiles[name], source, self._variables[name]))
        for name, source in tiles.items():
            self.line(self.api.copy(name, source, self._variables[name]))
        super().assign({name: value for name, value in values.items() if name not in tiles})

    def pointer(self, op: tile.IndexedOp) -> str:
        tensor, offset = self[op.tensor], op.offset
        return str(tensor) if offset == tile.Index() else f"{tensor} + {self[offset].within(Binding.PRODUCT)}"

    def operands(self, op: Operation) -> list[str]:
        """Its tiles and indices, and then any scalar, predicate or origin."""
        arguments = [
            str(self[value]) if isinstance(value.type, TileType) else f"int64_t({self[value]})"
            for value in op.operands
        ]
        if isinstance(scalar := op.properties.get("scalar"), FloatAttr | IntegerAttr):
            arguments.append(self.number(scalar.value.data, scalar.type))
        if isinstance(predicate := op.properties.get("predicate"), StringAttr):
            arguments.append(f"tilec::k{predicate.data.title()}")
        return [*arguments, *map(str, op.origin if isinstance(op, pto.TExtractOp) else ())]

    def print_transfer(self, op: pto.TransferOperation, order: Layout, pitch: int) -> None:
        lines = "tilec::kRowMajor" if order is Layout.ROW_MAJOR else "tilec::kColMajor"
        pointer = self.pointer(op)
        arguments = (self.declare(op.tile), pointer) if isinstance(op, pto.TLoadOp) else (pointer, op.tile)
        self.line(f"{self.api.call(op)}<{lines}, {pitch}>({self.arguments(arguments)});")

    def memory(self, type: str, name: str, count: int, alignment: int | None = None) -> str:
        """The declaration of room for tensors, which lasts from call to call."""
        return f"{f'alignas({alignment}) ' if alignment else ''}static {type} {name}[{count}];"

    def upload(self, value: SSAValue) -> None:
        """Let a constant, which is an array on the host, print as a pointer that kernels can read."""

    def print_entries(self, function: func.FuncOp, prefix: str) -> None:
        """Print whatever must be defined ahead of a function for its kernels to be launched."""

    def print_kernel(self, op: pto.KernelOp, *, shrinks_for_smoke: bool) -> None:
        self._shrinks_for_smoke = shrinks_for_smoke
        with self.scope(), ExitStack() as loops:
            for index, count in zip(op.indices, op.counts, strict=True):
                bounds = Expression("0"), self._items(Expression(str(count))), Expression("1")
                loops.enter_context(self.loop(self.name(index, "item"), *bounds))
            self.print_block(op.body.block)

    def print_for(self, op: scf.ForOp) -> None:
        if WORK_ITEMS not in op.attributes or op.results:
            super().print_for(op)
            return
        start, stop, step = self[op.lb], self._items(self[op.ub]), self[op.step]
        with self.scope(), self.loop(self.name(op.body.block.args[0], "item"), start, stop, step):
            self.print_block(op.body.block)

    def _items(self, count: Expression) -> Expression:
        if not self._shrinks_for_smoke or count.text == "1":
            return count
        return self.choice(Expression("PTO_QEMU_SMOKE"), Expression("1"), count)


def _continues_in_place(carried: SSAValue) -> bool:
    """Whether a loop may accumulate into the variable of the sum that enters it."""
    loop = carried.owner.parent_op()
    assert isinstance(loop, scf.ForOp)
    initial = loop.iter_args[loop.body.block.args.index(carried) - 1]
    defined_beside = loop.parent in (initial.owner, initial.owner.parent)
    return pto.tile_of(carried).location is Location.ACC and initial.has_one_use() and defined_beside


@KernelPrinter.rules.on(
    pto.ElementwiseOperation, pto.MovementOperation, pto.RowExpandBinaryOperation, pto.TMatmulOp
)
def _print_compute(out: KernelPrinter, op: Operation) -> None:
    arguments = out.operands(op)
    out.line(f"{out.api.call(op)}({out.arguments([out.declare(op.results[0]), *arguments])});")


@KernelPrinter.rules.on(pto.TMatmulAccOp)
def _print_accumulate(out: KernelPrinter, op: pto.TMatmulAccOp) -> None:
    out.bind(op.result, out[op.accumulator])
    out.line(f"{out.api.call(op)}({out.arguments([op.result, op.accumulator, op.lhs, op.rhs])});")


@KernelPrinter.rules.on(pto.TransferOperation)
def _print_transfer(out: KernelPrinter, op: pto.TransferOperation) -> None:
    out.print_transfer(op, op.descriptor.order, op.descriptor.pitch)


@KernelPrinter.rules.on(tile.LookupOp)
def _print_lookup(out: KernelPrinter, op: tile.LookupOp) -> None:
    entry = f"{out[op.tensor]}[{out[op.offset]}]"
    if op.below:  # An index out of range must not reach other memory.
        entry = f"{entry} >= 0 && {entry} < {op.below} ? {entry} : 0"
    out.define(op.result, f"{out.INDEX}({entry})")
