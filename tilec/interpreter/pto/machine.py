"""One PTO core and its DRAM."""

from __future__ import annotations

import itertools
import math
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from xdsl.dialects.builtin import TensorType
from xdsl.ir import Operation, SSAValue

from tilec.analysis.pto.counts import tally
from tilec.codegen.translator import tensors_of
from tilec.dialects import pto, tile
from tilec.dialects.tile.arrays import Array, dtype_of
from tilec.interpreter import host
from tilec.interpreter.pto.memory import TensorMemory, describe, poisoned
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
            self.run.cache[op] = KernelTranslator(op).translate(op.body.block, [*op.indices, *used])
        body = self.run.cache[op]
        memories = [tensors[value].memory for value in used]
        items = math.prod(op.counts)
        between_reports = ceil_div(items, _PROGRESS_REPORTS)
        body.take_executions()  # of an earlier run that a fault ended
        with body.locating_errors(), np.errstate(all="ignore"):
            for done, item in enumerate(itertools.product(*map(range, op.counts))):
                if done % between_reports == 0:
                    self.run.progress(done / items)
                body.function(*item, *memories)
        for memory in memories:
            memory.settle()
        stats, (work, ops) = self.run.stats, tally(body.take_executions())
        for name, amount in work.items():
            setattr(stats, name, getattr(stats, name) + amount)
        stats.ops += ops
