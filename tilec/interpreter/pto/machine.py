"""A PTO chip and its DRAM: Linx's one core, or Ascend's, which run one after another."""

from __future__ import annotations

import itertools
import math
import random
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from xdsl.dialects.builtin import TensorType
from xdsl.ir import Operation, SSAValue

from tilec.analysis.pto.counts import on_each_subblock, tally
from tilec.codegen.translator import Translation, tensors_of
from tilec.dialects import pto, tile
from tilec.dialects.pto.memory import written_by
from tilec.dialects.pto.work import subblocks_of
from tilec.dialects.tile.arrays import Array, dtype_of
from tilec.interpreter import host
from tilec.interpreter.pto.ascend import AiCore, AscendTranslator
from tilec.interpreter.pto.memory import TensorMemory, describe, poisoned
from tilec.interpreter.pto.ownership import Ownership
from tilec.interpreter.pto.translate import KernelTranslator
from tilec.support.diagnostics import Error
from tilec.support.rounding import ceil_div

_PROGRESS_REPORTS = 100


@dataclass(frozen=True)
class TensorView:
    memory: TensorMemory
    shape: tile.Shape


class Machine(host.Machine[TensorView]):
    def allocate(self, type: TensorType) -> TensorView:
        if tile.layout_of(type) is not None:
            raise Error("PTO has no #tile.tiled layout", fix="use row-major tensors")
        size = math.prod(shape := tile.shape_of(type))
        return TensorView(
            TensorMemory(poisoned((size,), dtype_of(tile.element_of(type))), np.ones(size, bool)), shape
        )

    def write(self, tensor: TensorView, array: Array) -> None:
        tensor.memory.elements.reshape(tensor.shape)[...] = array
        tensor.memory.undefined = None

    def read(self, tensor: TensorView) -> Array:
        if (undefined := tensor.memory.undefined) is not None:
            raise Error(
                f"{undefined.sum():,} of this output's {undefined.size:,} elements are left undefined, "
                f"the first being {describe(int(undefined.argmax()), tensor.shape)}",
                fix="store to every element; the padding of a tile does not count",
                kind="unwritten-output",
            )
        return tensor.memory.elements.reshape(tensor.shape)

    def raw(self, tensor: TensorView) -> bytes:
        return tensor.memory.elements.tobytes()

    def view(self, tensor: TensorView, type: TensorType) -> TensorView:
        return TensorView(tensor.memory, tile.shape_of(type))

    def free(self, tensor: TensorView) -> None:
        pass

    def launch(self, op: Operation, tensors: Mapping[SSAValue, TensorView]) -> None:
        if not isinstance(op, pto.KernelOp) or op.draft is not None:
            raise Error(f"PTO runs finished kernels, not this {op.name}", fix="run the whole pto pipeline")
        used = tensors_of(op)
        if op not in self.run.cache:
            self.run.cache[op] = self._translate(op, [*op.indices, *used])
        body = self.run.cache[op]
        memories = [tensors[value].memory for value in used]
        items = math.prod(op.counts)
        between_reports = ceil_div(items, _PROGRESS_REPORTS)
        body.take_executions()  # of an earlier run that a fault ended
        with body.locating_errors(), np.errstate(all="ignore"):
            for done, item in enumerate(itertools.product(*map(range, op.counts))):
                if done % between_reports == 0:
                    self.run.progress(done / items)
                self._run_item(op, body, item, memories)
        for memory in memories:
            memory.settle()
        stats, (work, ops) = self.run.stats, tally(self._executions(op, body))
        for name, amount in work.items():
            setattr(stats, name, getattr(stats, name) + amount)
        stats.ops += ops

    def _translate(self, kernel: pto.KernelOp, parameters: list[SSAValue]) -> Translation:
        return KernelTranslator(kernel).translate(kernel.body.block, parameters)

    def _run_item(
        self, kernel: pto.KernelOp, body: Translation, item: tile.Shape, memories: list[TensorMemory]
    ) -> None:
        body.function(*item, *memories)

    def _executions(self, kernel: pto.KernelOp, body: Translation) -> list[tuple[Operation, int]]:
        return body.take_executions()


class AscendMachine(Machine):
    def __init__(self, run: host.Run) -> None:
        super().__init__(run)
        self._shuffle = random.Random(run.options.schedule_seed or 0)

    def launch(self, op: Operation, tensors: Mapping[SSAValue, TensorView]) -> None:
        self._written = {each: Ownership(math.prod(tile.shape_of(each))) for each in written_by(op)}
        super().launch(op, tensors)

    def _translate(self, kernel: pto.KernelOp, parameters: list[SSAValue]) -> Translation:
        return AscendTranslator(kernel).translate(kernel.body.block, ["core", "subblock", *parameters])

    def _run_item(
        self, kernel: pto.KernelOp, body: Translation, item: tile.Shape, memories: list[TensorMemory]
    ) -> None:
        subblocks = subblocks_of(kernel)
        core = AiCore(item[0], self.run.chip, subblocks, self._written, self._shuffle)
        for subblock in range(subblocks):
            with core.issuing(subblock):
                body.function(core, subblock, *item, *memories)
        core.run()

    def _executions(self, kernel: pto.KernelOp, body: Translation) -> list[tuple[Operation, int]]:
        """The program ran once for each vector core, but the cube's ops were queued only once."""
        subblocks = subblocks_of(kernel)
        return on_each_subblock(kernel, [(op, times // subblocks) for op, times in body.take_executions()])
