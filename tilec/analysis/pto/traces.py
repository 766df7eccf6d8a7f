"""The ops that one Ascend core issues, with their addresses and flags worked out.

Equal stretches are one object, and equal iterations are counted, so a trace is about as large as its kernel.
"""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from itertools import chain, groupby
from typing import NamedTuple, TypeVar

from xdsl.dialects import arith, scf
from xdsl.ir import Block, Operation, SSAValue

from tilec.analysis.pto.dry_run import backward_slice, control_values, table_reader
from tilec.analysis.pto.order import Flag, Use, flag_of, span, use_of
from tilec.analysis.pto.overlap import Ranges
from tilec.codegen.translator import count_trips
from tilec.dialects import pto, tile
from tilec.dialects.pto import Pipe, pipe_of, tiles_of
from tilec.dialects.pto.buffers import address_of, bytes_of
from tilec.dialects.pto.pipes import NumberedOperation
from tilec.dialects.pto.work import contended_tensors
from tilec.dialects.tile import Index
from tilec.dialects.tile.index import constant_value
from tilec.hardware.ascend import AscendChip
from tilec.ir.arithmetic import integer_op
from tilec.ir.integers import yielded
from tilec.ir.rewriting import ops_in, values_from_outside
from tilec.support.diagnostics import Error, located
from tilec.support.intervals import Interval

_MOST_CASES = 4
"""The remainder of an unknown number is tried with each value, if there are no more than this."""


class Work(NamedTuple):
    op: Operation
    pipe: Pipe
    uses: tuple[Use, ...]


class Signal(NamedTuple):
    op: pto.FlagOperation
    flag: Flag


@dataclass(frozen=True, eq=False)
class Series:
    steps: tuple[Trace, ...]


@dataclass(frozen=True, eq=False)
class Repeat:
    body: Trace
    times: int | None
    """None if only a run can tell. It may be 0."""


@dataclass(frozen=True, eq=False)
class Choice:
    options: tuple[Trace, ...]


Trace = Work | Signal | Series | Repeat | Choice
Values = dict[SSAValue, int | None]
"""None stands for a number that only a run can tell."""
_Result = tuple[Trace, tuple[int | None, ...]]
"""A trace, and the numbers that it ends with."""
_Node = TypeVar("_Node", Series, Repeat, Choice)


class _Run(NamedTuple):
    """Ops in a row, with the values that decide their addresses and flags."""

    ops: tuple[Operation, ...]
    inputs: tuple[SSAValue, ...]


def traces_of(kernel: pto.KernelOp, chip: AscendChip, *, reads_tables: bool) -> list[Trace]:
    """One for each core. Unless it `reads_tables`, it holds for any numbers that lookups may give."""
    tracer, body = _Tracer(kernel, chip, reads_tables), kernel.body.block
    constants: Values = {value: constant_value(value) for value in values_from_outside(kernel)}
    return [tracer.block(body, constants | {body.args[0]: core})[0] for core in range(kernel.counts[0])]


class _Tracer:
    def __init__(self, kernel: pto.KernelOp, chip: AscendChip, reads_tables: bool) -> None:
        self._chip, self._reads_tables, self._ranges = chip, reads_tables, Ranges(kernel)
        self._contended = contended_tensors(kernel)
        self._transferred = [
            self._ranges.bounds(address_of(op.tile)) + Interval(0, bytes_of(op.tile))
            for op in ops_in(kernel, pto.TransferOperation)
            if pto.tile_of(op.tile).location is pto.Location.VEC
        ]
        self._turns = {value for op in ops_in(kernel, NumberedOperation) for value in op.index_operands}
        self._slice = backward_slice([*control_values(kernel), *self._turns])
        for op in ops_in(kernel, pto.SubblockOp):
            if op.result in self._slice:
                message = (
                    "the subblock decides a loop, a branch, an address or a flag, which all cores must share"
                )
                raise Error(message, op, fix="use it only to choose what to load and store", kind="unproved")
        self._parts: dict[Block, list[Operation | _Run]] = {}
        self._inputs: dict[Operation, list[SSAValue]] = {}
        self._nodes: dict[Hashable, Trace] = {}
        self._loops: dict[Hashable, _Result] = {}

    def _node(self, kind: type[_Node], *fields: Hashable) -> Trace:
        if (key := (kind, *fields)) not in self._nodes:
            self._nodes[key] = kind(*fields)  # pyright: ignore[reportArgumentType]
        return self._nodes[key]

    def _parts_of(self, block: Block) -> list[Operation | _Run]:
        if block not in self._parts:
            ops = (
                op
                for op in block.ops
                if self._is_control(op) or pipe_of(op) or isinstance(op, pto.FlagOperation)
            )
            self._parts[block] = parts = list[Operation | _Run]()
            for is_control, group in groupby(ops, self._is_control):
                run = tuple(group)
                inputs = (
                    value
                    for op in run
                    if not is_control
                    for each in self._numbers(op)
                    for value in each.values
                )
                parts += run if is_control else [_Run(run, tuple(dict.fromkeys(inputs)))]
        return self._parts[block]

    def _is_control(self, op: Operation) -> bool:
        return bool(op.regions) or not self._slice.isdisjoint(op.results)

    def block(self, block: Block, values: Values, start: int = 0) -> _Result:
        steps, parts = list[Trace](), self._parts_of(block)
        for at in range(start, len(parts)):
            if isinstance(part := parts[at], _Run):
                steps.append(self._run(part, values))
            elif isinstance(part, scf.ForOp | scf.IfOp):
                step, results = (
                    self._loop(part, values) if isinstance(part, scf.ForOp) else self._branch(part, values)
                )
                steps.append(step)
                values.update(zip(part.results, results, strict=True))
            else:
                result = part.results[0]
                values[result] = self._evaluate(part, values)
                if values[result] is None and (cases := self._cases(part, values)):
                    step, results = self._either(
                        [self.block(block, values | {result: it}, at + 1) for it in cases]
                    )
                    return self._node(Series, (*steps, step)), results
        return self._node(Series, tuple(steps)), tuple(map(values.get, yielded(block)))

    def _evaluate(self, op: Operation, values: Values) -> int | None:
        if isinstance(op, arith.ConstantOp):
            return constant_value(op.result)
        if isinstance(op, tile.LookupOp):
            if not self._reads_tables:
                return None
            with located(op):
                return (
                    1 if op.table is None else table_reader(op.table)(op.offset.evaluate(values.__getitem__))
                )
        operands, row = [values[each] for each in op.operands], integer_op(op)
        if row is None or None in operands:
            return None
        try:
            return int(row.evaluate(*operands))
        except ZeroDivisionError:
            raise Error("an index is divided by zero", op, kind="division-by-zero") from None

    def _cases(self, op: Operation, values: Values) -> range:
        """The values of a small number that chooses a slot."""
        least, most = self._ranges.bounds(op.results[0])
        return (
            range(least, most + 1)
            if op.results[0] in self._turns and most - least < _MOST_CASES
            else range(0)
        )

    def _either(self, options: Sequence[_Result]) -> _Result:
        results = (
            each[0] if len(set(each)) == 1 else None for each in zip(*(it[1] for it in options), strict=True)
        )
        return self._node(Choice, tuple(dict.fromkeys(it[0] for it in options))), tuple(results)

    def _branch(self, op: scf.IfOp, values: Values) -> _Result:
        holds = values[op.cond]
        regions = op.regions if holds is None else [op.true_region if holds else op.false_region]
        options = [
            self.block(it.block, values) if it.blocks else (self._node(Series, ()), ()) for it in regions
        ]
        return options[0] if len(options) == 1 else self._either(options)

    def _loop(self, op: scf.ForOp, values: Values) -> _Result:
        if op not in self._inputs:
            outside = values_from_outside(op)
            places = (address_of(each).values for each in outside if isinstance(each.type, pto.TileType))
            self._inputs[op] = [value for value in chain(outside, *places) if value in self._slice]
        if (key := (op, *map(values.get, self._inputs[op]))) not in self._loops:
            with located(op):
                self._loops[key] = self._iterate(op, values)
        return self._loops[key]

    def _iterate(self, op: scf.ForOp, values: Values) -> _Result:
        body, (start, stop, step) = op.body.block, (values[each] for each in (op.lb, op.ub, op.step))
        if start is None or stop is None or step is None:
            values.update(dict.fromkeys(body.args))
            return self._node(Repeat, self.block(body, values)[0], None), (None,) * len(op.results)
        times, carried = count_trips(start, stop, step), tuple(map(values.get, op.iter_args))
        if times and self._slice.isdisjoint(body.args):
            return self._node(Repeat, self.block(body, values)[0], times), carried
        iterations: list[Trace] = []
        for index in range(start, stop, step):
            values.update(zip(body.args, (index, *carried), strict=True))
            iteration, carried = self.block(body, values)
            iterations.append(iteration)
        # With two slots, it is pairs of iterations that are equal.
        pairs = (self._node(Series, tuple(iterations[at : at + 2])) for at in range(0, times, 2))
        runs = (self._node(Repeat, pair, len(list(group))) for pair, group in groupby(pairs))
        return self._node(Series, tuple(runs)), carried

    def _numbers(self, op: Operation) -> list[Index]:
        """A flag's id; or the address of each tile, and then the slot of a tensor that pipes contend for."""
        if isinstance(op, pto.FlagOperation):
            return [op.number]
        numbers = list(map(address_of, tiles_of(op)))
        if isinstance(op, pto.TransferOperation) and tile.storage_of(op.tensor) in self._contended:
            numbers.append(Index(0, (term for term in op.offset.terms if term[0] in self._turns)))
        return numbers

    def _run(self, run: _Run, values: Values) -> Trace:
        if (key := (run.ops[0], *map(values.__getitem__, run.inputs))) not in self._nodes:
            self._nodes[key] = Series(tuple(self._step(op, values) for op in run.ops))
        return self._nodes[key]

    def _step(self, op: Operation, values: Values) -> Work | Signal:
        if any(values[value] is None for each in self._numbers(op) for value in each.values):
            fix = f"choose among at most {_MOST_CASES} by a remainder; --no-verify leaves it to a run"
            raise Error("an address or a flag here depends on data", op, fix=fix, kind="unproved")
        numbers = [each.evaluate(values.__getitem__) for each in self._numbers(op)]
        if isinstance(op, pto.FlagOperation):
            return Signal(op, flag_of(op, numbers[0], self._chip))
        uses = [
            use_of(each, address, op, self._chip)
            for each, address in zip(tiles_of(op), numbers, strict=False)
        ]
        if isinstance(op, pto.TransferOperation) and len(numbers) > len(uses):
            # All that it may touch in this slot, whatever the other indices are.
            least, most = self._ranges.bounds(op.offset - self._numbers(op)[-1]) + numbers[-1]
            size, end = op.descriptor.data_type.bytes(1), tile.bytes_of(op.tensor)
            low, high = max(least * size, 0), min((most + op.descriptor.span) * size, end)
            uses.append(
                Use(tile.storage_of(op.tensor), span(low, max(high - low, 0)), isinstance(op, pto.TStoreOp))
            )
        pipe = pipe_of(op)
        assert pipe is not None
        return Work(op, pipe, tuple(filter(self._may_race, uses) if pipe is Pipe.V else uses))

    def _may_race(self, use: Use) -> bool:
        """Most of what the vector pipe touches is its own."""
        return any(use.bytes.low < high and low < use.bytes.high for low, high in self._transferred)
