"""Runs kernels: each is translated once into Python that calls the engines in program order."""

from collections.abc import Mapping, Sequence
from typing import Any, ClassVar, cast

import ml_dtypes
import numpy as np
from xdsl.ir import Operation, SSAValue

from tilec.analysis.nki.legality import check_expressible
from tilec.analysis.nki.windows import misaligned, out_of_bounds, partition_spans, spans_of
from tilec.codegen.printer import Rules
from tilec.codegen.translator import Translator, tensors_of
from tilec.dialects import nki, tile
from tilec.dialects.tile.arrays import Array
from tilec.dialects.tile.indexing import checked_index
from tilec.hardware.nki import DATA_TYPES
from tilec.interpreter.host import FlatMachine
from tilec.interpreter.nki.engines import Engines, View
from tilec.support.diagnostics import Error


class Machine(FlatMachine):
    """One NeuronCore and its HBM. Tiles start poisoned, and every write rounds to their type."""

    def launch(self, op: Operation, tensors: Mapping[SSAValue, Array]) -> None:
        if not isinstance(op, nki.KernelOp):
            raise Error(
                f"a NeuronCore runs nki.kernel, not {op.name}", fix="put instructions in a nki.kernel"
            )
        used = tensors_of(op)
        if op not in self.run.cache:
            check_expressible(op)
            self.run.cache[op] = KernelTranslator().translate(op.body.block, ["machine", "engines", *used])
        kernel = self.run.cache[op]
        windows = (View(tensors[value], in_hbm=True) for value in used)
        try:
            with kernel.locating_errors(), np.errstate(all="ignore"):
                kernel.function(self, Engines(self.run.chip, self.run.stats), *windows)
        finally:
            self.run.stats.ops += kernel.take_counts()

    def tile(self, extent: tuple[int, int], dtype: np.dtype[Any], in_psum: bool) -> View:
        poison = np.full((extent[0], extent[1] * dtype.itemsize), self.POISON, np.uint8)
        return View(poison.view(dtype), np.zeros(extent, np.int8) if in_psum else None)

    def slice(self, op: Operation, spans: Sequence[nki.AxisSlice], whole: View, *starts: int) -> View:
        index: list[Any] = []
        for axis, (span, start) in enumerate(zip(spans, starts, strict=True)):
            if start < 0 or start + span.reach > span.size:
                raise out_of_bounds(op, axis, span, start)
            index.append(slice(start, start + span.reach, span.step) if span.kept else start)
        values = whole.values[(*[np.newaxis] * (2 - len(spans)), *index, ...)]
        return View(values, None if whole.writers is None else whole.writers[tuple(index)], whole.in_hbm)

    def check_start(self, op: nki.Instruction, keyword: str, span: nki.AxisSlice, start: int) -> None:
        if start not in self.run.chip.start_partitions(span.count):
            raise misaligned(op, keyword, span, start, self.run.chip)


class KernelTranslator(Translator):
    rules: ClassVar[Rules] = Rules()

    def window(self, op: tile.IndexedOp) -> str:
        origin: list[Any] = list(op.origin)
        if isinstance(op, nki.SliceOp) and (axis := op.indirect_axis) is not None:
            origin[axis] = f"{self.capture(checked_index)}({self[origin[axis]]}, {op.spans[axis].size})"
        arguments = [self.capture(op), self.capture(spans_of(op)), op.tensor, *origin]
        return f"machine.slice({self.arguments(arguments)})"

    def argument(self, argument: nki.Argument) -> str:
        if not isinstance(argument, SSAValue):
            return self.capture(argument)
        # A slice is taken where it is used: it may stand outside the branch that keeps it in bounds.
        return self.window(argument.owner) if isinstance(argument.owner, nki.SliceOp) else str(self[argument])


@KernelTranslator.rules.on(nki.NdarrayOp)
def _translate_ndarray(out: KernelTranslator, op: nki.NdarrayOp) -> None:
    type = cast(nki.TileType, op.result.type)
    name = DATA_TYPES[str(type.element_type)].name
    dtype = out.capture(np.dtype(getattr(ml_dtypes, name, name)))
    out.define(op.result, f"machine.tile({nki.extent(op.result)}, {dtype}, {type.memory is nki.Memory.PSUM})")


@KernelTranslator.rules.on(nki.SliceOp)
def _translate_slice(out: KernelTranslator, op: nki.SliceOp) -> None:
    """See `argument`."""


@KernelTranslator.rules.on(tile.LookupOp)
def _translate_lookup(out: KernelTranslator, op: tile.LookupOp) -> None:
    out.define(op.result, f"int({out.window(op)}.values.item())")


@KernelTranslator.rules.on(nki.RegisterLoadOp)
def _translate_register_load(out: KernelTranslator, op: nki.RegisterLoadOp) -> None:
    out.define(op.result, f"{out.argument(op.src)}.values.item()")


@KernelTranslator.rules.on(nki.Instruction)
def _translate_instruction(out: KernelTranslator, op: nki.Instruction) -> None:
    for keyword, span in partition_spans(op):
        if span.start != tile.Index():
            checked = [out.capture(op), out.capture(keyword), out.capture(span), span.start]
            out.line(f"machine.check_start({out.arguments(checked)})")
    arguments = [f"{keyword}={out.argument(argument)}" for keyword, argument in op.arguments.items()]
    if isinstance(op, nki.NcMatmulOp):
        arguments.insert(0, out.capture(op))
    out.line(f"engines.{op.function}({', '.join(arguments)})")
