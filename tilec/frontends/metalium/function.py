"""Builds the function of a capture: its tensors, and a `tensix.program` for each launch."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from itertools import permutations
from typing import Any

from xdsl.dialects import func
from xdsl.dialects.builtin import BytesAttr, DenseIntOrFPElementsAttr, FunctionType
from xdsl.ir import Block, Region, SSAValue

from tilec.dialects import noc, tensix, tile
from tilec.dialects.kernel import Engine
from tilec.dialects.tensix import Core
from tilec.frontends.metalium import release
from tilec.frontends.metalium.kernels import Call, KernelBuilder, Loop, Rolled, calls_in, shared_bodies
from tilec.frontends.metalium.launches import Kernel, Launch, Tensor
from tilec.frontends.metalium.memory import Memory, tensor_under
from tilec.frontends.metalium.statements import Form
from tilec.frontends.metalium.tensors import type_of
from tilec.ir.builder import Builder

_COUNTED: dict[Any, Any] = {
    noc.AsyncReadBarrierOp: noc.AsyncReadOp | noc.AsyncReadL1Op,
    noc.AsyncWriteBarrierOp | noc.AsyncWritesFlushedOp: (
        noc.AsyncWriteOp | noc.AsyncWriteL1Op | noc.AsyncWriteMulticastOp | noc.SemaphoreCopyOp
    ),
    noc.AsyncAtomicBarrierOp: noc.SemaphoreIncOp,
}
"""Barriers, and the ops that each counts."""


class Function:
    """A tensor that an op makes and fills is allocated, and a table is a constant. Any other is an argument."""

    def __init__(self) -> None:
        self._block = Block()
        self._builder = Builder.at_end(self._block)
        self._tensors: dict[Tensor, SSAValue] = {}
        self._results: dict[Tensor, None] = {}
        """Written, and not read since."""
        self.written: set[Tensor] = set()

    def add(self, memory: Memory, traces: dict[Kernel, dict[Core, Rolled]]) -> None:
        launch = memory.launch
        self._builder.at = launch.position
        kernels = [(kernel, *shared) for kernel in traces for shared in shared_bodies(traces[kernel])]
        if not kernels:
            return
        forms = dict.fromkeys(call.form for _, _, body in kernels for call in calls_in(body))
        doubts = self._declare_tensors(launch, forms)
        cores = memory.reached.union(*(cores for _, cores, _ in kernels))
        settings = {release.settings_of(it)[:3] for it, _, _ in kernels if it.engine is Engine.COMPUTE}
        program = self._builder.insert(tensix.ProgramOp(cores, *min(settings, default=()), named=launch.name))
        builder = Builder.at_end(program.body.block, launch.position)
        operands = dict.fromkeys(operand for form in forms for operand in form.fixed.values())
        values = memory.declare(operands, cores, self._tensors, builder) | self._tensors
        for kernel, on, body in sorted(kernels, key=lambda each: list(Engine).index(each[0].engine)):
            op = builder.insert(
                tensix.KernelOp(kernel.engine, None if len(on) == len(cores) else on, kernel.name)
            )
            op.location = kernel.position.location
            if kernel.engine is not Engine.COMPUTE and tensix.noc_of(op) != release.noc_of(kernel):
                op.update(noc=release.noc_of(kernel))
            KernelBuilder(op, lambda operand: values.get(operand, operand)).build(body)
        doubts += ["its compute kernels differ in fidelity, or in the width of DST"] * (len(settings) > 1)
        doubts += ["its reader and its writer count their transfers on one NoC apart"] * _miscount(kernels)
        for doubt in doubts:
            Builder.at_end(program.kernels[0].body.block, launch.position).insert(tensix.UntracedOp(doubt))

    def _declare_tensors(self, launch: Launch, forms: Iterable[Form]) -> list[str]:
        """Returns what casts doubt on the traces."""
        for tensor in [it for it in self._tensors if it not in launch.tensors]:
            self._results.pop(tensor, None)
            self._builder.insert(tile.FreeOp(self._tensors.pop(tensor)))
        uses = {
            (tensor_under(it), _is_written(form, name)) for form in forms for name, it in form.fixed.items()
        }
        doubts: list[str] = []
        for tensor in (it for it in launch.tensors if (it, False) in uses or (it, True) in uses):
            is_written = (tensor, True) in uses
            if tensor not in self._tensors:
                self._tensors[tensor] = self._declared(tensor, is_written and tensor in launch.made)
            if is_written and tensor.contents and tensor not in self.written:
                doubts.append("it changes a table that was taken to be constant")
            self._results.pop(tensor, None)
            if is_written:
                self._results[tensor] = None
                self.written.add(tensor)
        return doubts

    def _declared(self, tensor: Tensor, is_new: bool) -> SSAValue:
        type = type_of(tensor)
        if tensor.contents:
            return self._builder.value(
                tile.ConstantOp(DenseIntOrFPElementsAttr(type, BytesAttr(tensor.contents))), "table"
            )
        if is_new:
            return self._builder.value(tile.AllocOp(type), "made")
        (argument := self._block.insert_arg(type, len(self._block.args))).name_hint = "given"
        return argument

    def finish(self) -> func.FuncOp:
        results = [self._tensors[tensor] for tensor in self._results]
        self._builder.insert(func.ReturnOp(*results))
        type = FunctionType.from_lists(self._block.arg_types, [result.type for result in results])
        return func.FuncOp("main", type, Region(self._block))


def _miscount(kernels: Sequence[tuple[Kernel, list[Core], list[Loop | Call]]]) -> bool:
    """Whether a barrier would see the other kernel's transfers, which it then takes for its own."""

    def counters(kernel: Kernel, body: list[Loop | Call], kinds: Iterable[type]) -> set[tuple[int, int]]:
        forms = {call.form for call in calls_in(body) if not call.form.fixed.get("posted")}
        network = release.noc_of(kernel)
        return {
            (at, form.fixed.get("noc", network))
            for at, kind in enumerate(kinds)
            for form in forms
            if issubclass(form.op, kind)
        }

    movers = [each for each in kernels if each[0].engine is not Engine.COMPUTE]
    return any(
        one.engine is not other.engine
        and not release.shares_counters(one)
        and not {*cores}.isdisjoint(others)
        and counters(one, body, _COUNTED) & counters(other, other_body, _COUNTED.values())
        for (one, cores, body), (other, others, other_body) in permutations(movers, 2)
    )


def _is_written(form: Form, field: str) -> bool:
    return field in ("target", "output") or (form.op, field) in (
        (noc.AsyncWriteOp, "tensor"),
        (noc.AsyncReadOp, "pointer"),
    )
