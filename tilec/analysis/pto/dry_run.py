"""Counts executions by running only control flow. A loop whose index decides none is multiplied out."""

from __future__ import annotations

import itertools
import math
from collections.abc import Callable, Iterable, Sequence
from typing import ClassVar, cast

from xdsl.dialects import scf
from xdsl.ir import Block, Operation, SSAValue

from tilec.analysis.pto.counts import on_each_subblock
from tilec.codegen.printer import Expression, Rules
from tilec.codegen.translator import Translator
from tilec.dialects import pto, tile
from tilec.support.diagnostics import Error
from tilec.support.reachability import reachable

Executions = list[tuple[Operation, int]]


def executions_in(kernel: pto.KernelOp) -> Executions:
    control_slice = backward_slice(control_values(kernel))
    walked = [
        count if index in control_slice else 1
        for index, count in zip(kernel.indices, kernel.counts, strict=True)
    ]
    translator = _ControlTranslator(control_slice, math.prod(kernel.counts) // math.prod(walked))
    body = translator.translate(kernel.body.block, kernel.indices)
    with body.locating_errors():
        for item in itertools.product(*map(range, walked)):
            body.function(*item)
    return on_each_subblock(kernel, body.take_executions())


def control_values(kernel: pto.KernelOp) -> list[SSAValue]:
    """All loop bounds and branch conditions, and the numbers that loops carry."""
    values: list[SSAValue] = []
    for op in kernel.walk():
        if isinstance(op, scf.ForOp | scf.IfOp | scf.YieldOp):
            values += (value for value in op.operands if not isinstance(value.type, pto.TileType))
        if isinstance(op, scf.ForOp) and not all(isinstance(r.type, pto.TileType) for r in op.results):
            values.append(op.body.block.args[0])
    return values


def backward_slice(values: Iterable[SSAValue]) -> set[SSAValue]:
    return reachable(values, lambda value: value.owner.operands if isinstance(value.owner, Operation) else ())


class _ControlTranslator(Translator):
    rules: ClassVar[Rules] = Rules()

    def __init__(self, control_slice: set[SSAValue], weight: int) -> None:
        super().__init__()
        self._control_slice = control_slice
        self._weight = str(weight)

    def count(self, block: Block, times: Expression | str = "1") -> None:
        super().count(block, f"{self._weight} * {times}")

    def print_op(self, op: Operation) -> None:
        if op.regions or isinstance(op, scf.YieldOp) or self._control_slice.intersection(op.results):
            super().print_op(op)
        else:
            for result in op.results:
                self.bind(result, "None")

    def print_for(self, op: scf.ForOp) -> None:
        index, *carried = op.body.block.args
        if index in self._control_slice:
            super().print_for(op)
            return
        for value in (*carried, *op.results):
            self.bind(value, "None")
        count, outer = self.fresh(), self._weight
        self.line(f"{count} = {self.trip_count(op)}")
        self.count(op.body.block, count)
        self._weight = f"{outer} * {count}"
        with self.suite(f"if {count}"):
            for inner in list(op.body.ops)[:-1]:
                self.print_op(inner)
        self._weight = outer


@_ControlTranslator.rules.on(tile.LookupOp)
def _translate_lookup(out: _ControlTranslator, op: tile.LookupOp) -> None:
    table = op.table
    out.define(op.result, "1" if table is None else f"{out.capture(table_reader(table))}({out[op.offset]})")


def table_reader(table: tile.ConstantOp) -> Callable[[int], int]:
    entries = cast(Sequence[float], table.value.get_values())

    def read(offset: int) -> int:
        if not 0 <= offset < len(entries):
            raise Error(f"this reads element {offset} of a tensor of {len(entries)}", kind="out-of-bounds")
        return int(entries[offset])

    return read
