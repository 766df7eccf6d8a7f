"""The chip as its host sees it: tensors, and programs to launch."""

from __future__ import annotations

from collections.abc import Mapping
from typing import NamedTuple, cast

import numpy as np
from xdsl.dialects.builtin import TensorType
from xdsl.ir import Operation, SSAValue

from tilec.analysis.tensix.faults import Fault
from tilec.analysis.tensix.paging import paging_of_type
from tilec.dialects import tensix, tile
from tilec.dialects.tile.arrays import Array, dtype_of
from tilec.hardware.tensix import TensixOptions
from tilec.interpreter import host
from tilec.interpreter.tensix.launch import Launch
from tilec.interpreter.tensix.memory import NEVER_WRITTEN, ShadowOrigins
from tilec.interpreter.tensix.tensors import PagedTensor
from tilec.support.diagnostics import Error
from tilec.support.findings import Allowance, Findings


class Handle(NamedTuple):
    """A tensor, under its own type or that of a view."""

    tensor: PagedTensor
    type: TensorType


class Machine(host.Machine[Handle]):
    def __init__(self, run: host.Run) -> None:
        super().__init__(run)
        self._origins: ShadowOrigins = run.cache.setdefault(ShadowOrigins, ShadowOrigins())

    def allocate(self, type: TensorType) -> Handle:
        return Handle(PagedTensor(paging_of_type(type), self.run.chip, self._origins), type)

    def write(self, tensor: Handle, array: Array) -> None:
        with np.errstate(all="ignore"):
            tensor.tensor.write(array, (f"the padding of an input, {tensor.type}", None))

    def read(self, tensor: Handle) -> Array:
        block = tensor.tensor.read().moved(lambda array: array.reshape(tile.shape_of(tensor.type)))
        if block.undefined is not None and block.undefined.any():
            Findings(Allowance(self.run.options.allow)).tolerate(self._undefined_result(block.undefined))
        return block.values.astype(dtype_of(tile.element_of(tensor.type)), order="C", copy=False)

    def raw(self, tensor: Handle) -> bytes:
        return tensor.tensor.pages_of(tensor.tensor.data).tobytes()

    def view(self, tensor: Handle, type: TensorType) -> Handle:
        return Handle(tensor.tensor, type)

    def free(self, tensor: Handle) -> None:
        """Its memory goes with the last reference to it."""

    def launch(self, op: Operation, tensors: Mapping[SSAValue, Handle]) -> None:
        if not isinstance(op, tensix.ProgramOp):
            raise Error(
                f"{op.name} cannot run on {self.run.chip.name}", op, fix="lower it to a tensix.program"
            )
        run, exact = self.run, cast(TensixOptions, self.run.options).exact
        if (launch := run.cache.get((op, exact))) is None:
            launch = run.cache[op, exact] = Launch(op, run.chip, self._origins, exact)
        launch.run(run, {value: tensors[value].tensor for value in launch.tensors})

    def _undefined_result(self, undefined: Array) -> Error:
        first = np.unravel_index(np.argmax(undefined != 0), undefined.shape)
        origin = int(undefined[first])
        alike = undefined == NEVER_WRITTEN if origin == NEVER_WRITTEN else undefined != 0
        elements = f"{np.count_nonzero(alike):,} of the {undefined.size:,} elements of this result"
        where = f"the first is {[int(index) for index in first]}"
        if origin == NEVER_WRITTEN:
            return Fault.UNWRITTEN_OUTPUT(f"{elements} were never written; {where}", None, "write every page")
        fix = (
            "fill those bytes first, or mask them with tensix.where: undefined times zero is still undefined"
        )
        message = f"{elements} depend on uninitialized memory; {where}"
        return Fault.UNINITIALISED(message, None, fix, self._origins.explain(origin))
