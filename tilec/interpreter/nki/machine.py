"""Runs kernels: each is translated once into Python that calls the engines in program order."""

from collections.abc import Iterable, Mapping
from itertools import zip_longest
from typing import Any, ClassVar, NamedTuple

import numpy as np
from xdsl.dialects import scf
from xdsl.dialects.builtin import ShapedType
from xdsl.ir import Operation, SSAValue

from tilec.analysis.nki.cores import check_meeting, diverging
from tilec.analysis.nki.iterations import is_run_time
from tilec.analysis.nki.legality import check_expressible
from tilec.analysis.nki.windows import Condition, conditions_of, elements_of
from tilec.codegen.printer import Rules
from tilec.codegen.translator import Translator, tensors_of
from tilec.dialects import nki, tile
from tilec.dialects.nki.dma import RendezvousOp
from tilec.dialects.tile.arrays import Array
from tilec.dialects.tile.arrays import dtype_of as host_dtype
from tilec.dialects.tile.indexing import checked_index
from tilec.hardware.nki import NeuronCore
from tilec.interpreter.host import FlatMachine
from tilec.interpreter.nki.engines import Engines
from tilec.interpreter.nki.memory import IndirectView, Storage, View, dtype_of
from tilec.support.diagnostics import Error


class Stop(NamedTuple):
    """Where a core lets the other catch up."""

    op: RendezvousOp
    views: dict[str, View]


class Machine(FlatMachine):
    """A logical core and its HBM. Tiles start poisoned, and every write rounds to their type."""

    def launch(self, op: Operation, tensors: Mapping[SSAValue, Array]) -> None:
        if not isinstance(op, nki.KernelOp):
            raise Error(
                f"a NeuronCore runs nki.kernel, not {op.name}", fix="put instructions in a nki.kernel"
            )
        run, used = self.run, tensors_of(op)
        if op not in run.cache:
            check_expressible(op)
            parameters = ["machine", "engines", "branches", *used, *op.body.block.args]
            run.cache[op] = KernelTranslator(run.chip).translate(op.body.block, parameters, generator=True)
        kernel, warned = run.cache[op], set[nki.Instruction]()
        hbm = [Storage(tensors[value].reshape(-1).view(np.uint8), in_hbm=True) for value in used]
        branches: list[list[tuple[Operation, int]]] = [[] for _ in range(op.cores)]
        cores = [
            kernel.function(self, Engines(run.chip, run.stats, warned), taken, *hbm, *[core] * len(op.counts))
            for core, taken in enumerate(branches)
        ]
        try:
            with kernel.locating_errors(), np.errstate(all="ignore"):
                _run_together(*cores)
        finally:
            run.stats.ops += kernel.take_counts()
        for taken in zip_longest(*branches):
            if len({each and each[1] for each in taken}) > 1:
                raise diverging(next(filter(None, taken))[0])

    def tile(self, size: int, in_psum: bool) -> Storage:
        return Storage(np.full(size, self.POISON, np.uint8), np.zeros(size, np.uint8) if in_psum else None)


def _run_together(first: Iterable[Stop], second: Iterable[Stop] = ()) -> None:
    for one, other in zip_longest(first, second):
        check_meeting(one and one.op, other and other.op)
        assert one is not None and other is not None
        if isinstance(one.op, nki.SendrecvOp):
            for receiver, values in [
                (b, a.views["src"].values.copy()) for a, b in ((one, other), (other, one))
            ]:
                receiver.views["dst"].write(values)


def _view(storage: Storage, access: nki.Access, dtype: Any, address: int) -> View:
    writers = None if storage.writers is None else elements_of(storage.writers, access, address)
    return View(elements_of(storage.memory, access, address, dtype), writers, storage.in_hbm)


def _indirect_view(
    storage: Storage, access: nki.Access, dtype: Any, address: int, stride: int, count: int
) -> IndirectView:
    end = address + access.element_size + np.dot(access.strides, np.subtract(access.sizes, 1))
    count = min(count, (len(storage.memory) - end) // (stride := stride * access.element_size) + 1)
    places = access._replace(sizes=(count, *access.sizes), strides=(stride, *access.strides))
    return IndirectView(elements_of(storage.memory, places, address, dtype), storage.in_hbm)


def _check(condition: Condition, *values: int) -> None:
    if condition.fails(*values):
        raise condition.error(*values)


class KernelTranslator(Translator):
    rules: ClassVar[Rules] = Rules()

    def __init__(self, chip: NeuronCore) -> None:
        super().__init__()
        self.chip = chip

    def check(self, op: Operation) -> None:
        for window in (each.owner for each in op.operands):
            if isinstance(window, nki.SliceOp) and (axis := window.indirect_axis) is not None:
                self.line(f"{self.capture(checked_index)}({self[window.origin[axis]]}, {window.below})")
        for condition in conditions_of(op, self.chip):
            if any(each.terms for each in condition.indices) or condition.fails(
                *(each.constant for each in condition.indices)
            ):
                self.line(
                    f"{self.capture(_check)}({self.arguments([self.capture(condition), *condition.indices])})"
                )

    def argument(self, argument: nki.Argument) -> str:
        if not isinstance(argument, SSAValue):
            return self.capture(argument)
        if not isinstance(argument.type, ShapedType):
            return str(self[argument])
        access, dtype = nki.Access.of(argument), dtype_of(nki.element_of(argument))
        indirection = argument.owner.indirection if isinstance(argument.owner, nki.ViewOp) else None
        parts = [
            nki.base_of(argument),
            self.capture(access),
            self.capture(dtype),
            access.address,
            *(indirection or ()),
        ]
        return f"{self.capture(_indirect_view if indirection else _view)}({self.arguments(parts)})"

    def print_for(self, op: scf.ForOp) -> None:
        if is_run_time(op):
            self.line(f"branches.append(({self.capture(op)}, {self.trip_count(op)}))")
        super().print_for(op)


@KernelTranslator.rules.on(nki.NdarrayOp)
def _translate_ndarray(out: KernelTranslator, op: nki.NdarrayOp) -> None:
    out.define(op.result, f"machine.tile({op.bytes}, {nki.memory_of(op.result) is nki.Memory.PSUM})")


@KernelTranslator.rules.on(nki.SliceOp, nki.ViewOp)
def _translate_window(out: KernelTranslator, op: nki.WindowOp) -> None:
    """It is taken where it is used: it may stand outside the branch that keeps it in bounds."""


@KernelTranslator.rules.on(tile.LookupOp)
def _translate_lookup(out: KernelTranslator, op: tile.LookupOp) -> None:
    out.check(op)
    dtype = out.capture(host_dtype(tile.element_of(op.tensor)))
    out.define(op.result, f"int({out[op.tensor]}.memory.view({dtype})[{out[op.offset]}])")


@KernelTranslator.rules.on(nki.RegisterLoadOp)
def _translate_register_load(out: KernelTranslator, op: nki.RegisterLoadOp) -> None:
    out.check(op)
    out.define(op.result, f"{out.argument(op.src)}.values.item()")


@KernelTranslator.rules.on(nki.Instruction)
def _translate_instruction(out: KernelTranslator, op: nki.Instruction) -> None:
    out.check(op)
    arguments = ", ".join(f"{keyword}={out.argument(argument)}" for keyword, argument in op.arguments.items())
    if isinstance(op, RendezvousOp):
        out.line(f"yield {out.capture(Stop)}({out.capture(op)}, dict({arguments}))")
    else:
        out.line(f"engines.instruction = {out.capture(op)}")
        out.line(f"engines.{op.function}({arguments})")
