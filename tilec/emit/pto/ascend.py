"""Ascend kernels as device entry points, each with a half for the cube core and a half for the vector cores."""

from __future__ import annotations

from contextlib import nullcontext
from typing import ClassVar

from xdsl.dialects import func, scf
from xdsl.ir import Operation, SSAValue

from tilec.analysis.pto.overlap import scratch_address
from tilec.codegen.printer import Expression, Rules
from tilec.codegen.translator import tensors_of
from tilec.dialects import pto, tile
from tilec.dialects.pto import Core, Layout, Pipe, TileType, pipe_of, tile_of
from tilec.dialects.pto.buffers import address_of, is_column, scratch_bytes
from tilec.dialects.pto.memory import written_by
from tilec.dialects.pto.work import cores_of, most_items, subblocks_of
from tilec.emit.pto.apis import Api
from tilec.emit.pto.ascend_api import Ascend
from tilec.emit.pto.body import KernelPrinter
from tilec.hardware.ascend import FRACTAL_ROWS, SUBBLOCKS
from tilec.ir.rewriting import ops_in
from tilec.support.rounding import ceil_div

_FRACTALS_THAT_HIDE_LATENCY = 10
"""A precaution: a barrier follows a smaller sum, which the next matmul might read before it is written."""


class EntryPrinter(KernelPrinter):
    """Launches, cores and the flags between them. Its tiles are values, as in the driver's ordinary loops."""

    rules: ClassVar[Rules] = Rules(KernelPrinter.rules)
    MEMCPY = "tilec::copy"

    def __init__(self, api: Api) -> None:
        super().__init__(api, taken=("set_flag", "wait_flag", "event_t"))
        self._entries: dict[pto.KernelOp, str] = {}
        self._core, self._first_works_alone = Core.CUBE, False

    def print_entries(self, function: func.FuncOp, prefix: str) -> None:
        for kernel in ops_in(function, pto.KernelOp):
            self._entries[kernel] = name = self.fresh(f"{prefix}_kernel_{len(self._entries)}")
            written = written_by(kernel)
            with self.scope():
                parameters = [
                    f"{'const ' * (tile.storage_of(each) not in written)}__gm__ "
                    f"{self.api.element(tile.element_of(each))}* {self.name(each, 'tensor')}"
                    for each in tensors_of(kernel)
                ]
                head = ", ".join([f"uint64_t {(flags := self.fresh('flags'))}", *parameters])
                with self.suite(f'extern "C" __global__ AICORE void {name}({head})'):
                    self.line(f"tilec::start({flags});")
                    self._print_halves(kernel)
            self.line()

    def _print_halves(self, kernel: pto.KernelOp) -> None:
        cores, (index,) = cores_of(kernel), kernel.indices
        for self._core in filter(cores.__contains__, Core):
            with self.scope(), self.suite(f"TILEC_ON_{self._core.upper()}"):
                if _has_item_per_vector_core(kernel):
                    self.define(index, f"tilec::block() * {SUBBLOCKS} + tilec::subblock()")
                    self.line(f"if ({self[index]} >= {kernel.counts[0]}) return;")
                else:
                    self.define(index, "tilec::block()")
                self._first_works_alone = cores == set(Core) and subblocks_of(kernel) == 1
                self.print_block(kernel.body.block)

    def print_kernel(self, op: pto.KernelOp, *, shrinks_for_smoke: bool) -> None:
        blocks = ceil_div(op.counts[0], SUBBLOCKS if _has_item_per_vector_core(op) else 1)
        if tensors := tensors_of(op):
            self.line(f"TILEC_LAUNCH({self._entries[op]}, {blocks}, {self.arguments(tensors)});")

    def print_op(self, op: Operation) -> None:
        """What is the other core's is left out. The second vector core keeps its flags even if it stores nothing."""
        cores = cores_of(op)
        if cores and self._core not in cores and all(isinstance(each, TileType) for each in op.result_types):
            for result in op.results:
                self.bind(result, "_")
            return
        is_idle = self._core is Core.VECTOR and self._first_works_alone and isinstance(op, pto.TStoreOp)
        with self.suite("if (tilec::subblock() == 0)") if is_idle else nullcontext():
            super().print_op(op)

    def define_variable(self, value: SSAValue, initial: Expression | None) -> None:
        if initial == Expression("_"):
            self.bind(value, "_")
        else:
            super().define_variable(value, initial)

    def memory(self, type: str, name: str, count: int, alignment: int | None = None) -> str:
        return f"static auto* const {name} = static_cast<{type}*>(tilec::allocate({count} * sizeof({type})));"

    def upload(self, value: SSAValue) -> None:
        values, type = self[value], f"const {self.api.element(tile.element_of(value))}*"
        name = self.name(value, "tensor")
        self.line(
            f"static auto* const {name} = static_cast<{type}>(tilec::upload({values}, sizeof {values}));"
        )


def _has_item_per_vector_core(kernel: pto.KernelOp) -> bool:
    return most_items(kernel, 1) > 1


def _pipe(pipe: Pipe) -> str:
    return f"PIPE_{pipe.rpartition('_')[2].upper()}"


@EntryPrinter.rules.on(pto.FlagOperation)
def _print_flag(out: EntryPrinter, op: pto.FlagOperation) -> None:
    verb = "set" if isinstance(op, pto.SetFlagOp) else "wait"
    if op.crosses_cores:
        out.line(f"tilec::{verb}_cross_flag<{_pipe(op.pipe)}>({out[op.number]});")
    elif isinstance(out, DevicePrinter):
        out.line(f"{verb}_flag({_pipe(op.source)}, {_pipe(op.target)}, event_t({out[op.number]}));")


@EntryPrinter.rules.on(pto.TAssignOp)
def _print_nothing(out: EntryPrinter, op: pto.TAssignOp) -> None:
    """A tile takes its address where it is declared."""


@EntryPrinter.rules.on(pto.SubblockOp)
def _print_subblock(out: EntryPrinter, op: pto.SubblockOp) -> None:
    out.bind(op.result, "tilec::subblock()")


class DevicePrinter(EntryPrinter):
    """Its tiles are places, so a loop carries one by leaving it where it is."""

    rules: ClassVar[Rules] = Rules(EntryPrinter.rules)
    api: Ascend

    def _print_halves(self, kernel: pto.KernelOp) -> None:
        self.scratch = scratch_address(kernel)
        super()._print_halves(kernel)

    def declare(self, value: SSAValue) -> str:
        name = self.name(value, "t")
        self._place(self.api.tile(tile_of(value)), name, value)
        return name

    def _place(self, type: str, name: str, value: SSAValue) -> None:
        self.line(f"{type} {name};")
        self.line(f"TASSIGN({name}, {self[address_of(value)]});")

    def as_column(self, value: SSAValue) -> str:
        """Ops between a tile and a column take that in its own shape."""
        if not is_column(tile_of(value)):
            return str(self[value])
        self._place(self.api.column(tile_of(value)), name := self.fresh(f"{self[value]}_column"), value)
        return name

    def with_padding(self, value: SSAValue) -> str:
        """The CPU simulator reads a mask rightly only if each row fills whole bytes of it."""
        type = tile_of(value)
        if type.valid[1] == type.shape[1] or type.valid[0] == 1:
            return str(self[value])
        wide = TileType(type.shape, type.element_type, valid=(type.valid[0], type.shape[1]))
        self._place(self.api.tile(wide), name := self.fresh(f"{self[value]}_padded"), value)
        return name

    def define_variable(self, value: SSAValue, initial: Expression | None) -> None:
        if isinstance(value.type, TileType) and initial is not None:
            self.bind(value, initial)
        else:
            super().define_variable(value, initial)

    def print_op(self, op: Operation) -> None:
        super().print_op(op)
        if (pipe := pipe_of(op)) and pipe.core is self._core and _needs_barrier(op):
            self.line(f"tilec::barrier<{_pipe(pipe)}>();")


def _needs_barrier(op: Operation) -> bool:
    """A pipe starts its ops in order, but one may read or overwrite what the last has yet to write."""
    if isinstance(op, pto.MatmulOperation):
        rows, columns = (ceil_div(extent, FRACTAL_ROWS) for extent in tile_of(op.result).valid)
        return rows * columns < _FRACTALS_THAT_HIDE_LATENCY
    return pipe_of(op) is Pipe.V or isinstance(op, pto.TStoreOp)


@DevicePrinter.rules.on(scf.YieldOp)
def _print_yield(out: DevicePrinter, op: scf.YieldOp) -> None:
    parent = op.parent_op()
    assert parent is not None
    pairs = zip(parent.results, op.operands, strict=True)
    numbers = {out[old].text: out[new] for old, new in pairs if not isinstance(new.type, TileType)}
    out.assign({name: value for name, value in numbers.items() if name != value.text})


@DevicePrinter.rules.on(pto.ElementwiseOperation, pto.MovementOperation, pto.RowExpandBinaryOperation)
def _print_compute(out: DevicePrinter, op: Operation) -> None:
    result, *operands = out.declare(op.results[0]), *out.operands(op)
    if isinstance(op, pto.RowExpandBinaryOperation):
        operands[1] = out.as_column(op.column)
    elif isinstance(op, pto.TRowExpandOp):
        operands[0] = out.as_column(op.input)
    elif isinstance(op, pto.TRowSumOp | pto.TRowMaxOp):
        result = out.as_column(op.result)
    elif isinstance(op, pto.TCmpOp | pto.TSelOp):
        result, *operands = map(out.with_padding, (op.result, *op.operands))
        operands += [f"CmpMode::{op.predicate.data.upper()}"] if isinstance(op, pto.TCmpOp) else []
    scratch = [str(out.scratch)] * bool(scratch_bytes(op))
    out.line(f"{out.api.call(op)}({', '.join([result, *operands, *scratch])});")


@DevicePrinter.rules.on(pto.TransferOperation)
def _print_transfer(out: DevicePrinter, op: pto.TransferOperation) -> None:
    if is_column(type := tile_of(op.tile)):
        out.print_transfer(op, Layout.ROW_MAJOR, type.valid[0])
    else:
        out.print_transfer(op, op.descriptor.order, op.descriptor.pitch)
