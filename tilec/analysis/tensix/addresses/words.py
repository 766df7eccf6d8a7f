"""Finds the wraps that steer a kernel, by the rule in `wraps`, and counts that are negative."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import NamedTuple

from xdsl.dialects import arith, scf
from xdsl.ir import Block, Operation, SSAValue

from tilec.analysis.tensix import wraps
from tilec.analysis.tensix.addresses.sites import Launch, Scope, ValueOf
from tilec.analysis.tensix.faults import Fault
from tilec.analysis.tensix.trace import Demand, Number, Trace, Tracer
from tilec.analysis.tensix.wraps import SIGN_BIT
from tilec.dialects import tensix
from tilec.dialects.kernel import StatementOp
from tilec.dialects.kernel.fields import WIDTH, WORD
from tilec.dialects.tile.index import constant_value
from tilec.ir import affine
from tilec.ir.arithmetic import IntegerOp, Sign, can_wrap, integer_op
from tilec.ir.integers import carried
from tilec.support.diagnostics import Error

DIVISIONS = arith.DivUIOp | arith.RemUIOp | arith.CeilDivUIOp


class _Suspect(NamedTuple):
    """A value in unbounded integers, and each op on the way to it whose result may not be 0 to 2 ** 31 - 1."""

    unbounded: Number
    origins: tuple[tuple[Operation, Number], ...]


class _Steers(NamedTuple):
    """A leaf of the trace: `op` takes `word` for `suspect`."""

    op: Operation
    word: Number
    suspect: _Suspect


class _Counts(NamedTuple):
    op: Operation
    number: Number


class _Everything(Demand):
    """Every number that steers, with nothing made exact."""

    budget = 200_000

    def operands(self, op: Operation) -> Sequence[SSAValue] | None:
        if isinstance(op, DIVISIONS):
            return [op.rhs] if op.result.first_use and not constant_value(op.rhs) else None
        if isinstance(op, tensix.ComputeOp) and not isinstance(op, tensix.PackOp | tensix.MathOp):
            return wraps.steering_operands(op) or None
        return wraps.steering_operands(op) if isinstance(op, StatementOp | scf.ForOp | scf.IfOp) else None

    def is_certain(self, op: Operation) -> bool:
        return False


def _signed(number: Number) -> Number:
    return Sign.SIGNED.read(number, WIDTH)


def _is_within(number: Number, least: int) -> bool:
    return least <= affine.least(number) and affine.most(number) < SIGN_BIT


class WordTracer(Tracer):
    """Assumes nothing of data, and evaluates in unbounded integers too wherever that may differ."""

    def __init__(self, program: tensix.ProgramOp) -> None:
        super().__init__(program, _Everything())
        self._suspects: dict[SSAValue, _Suspect | None] = {}

    def _read(self, value: SSAValue, sign: Sign) -> Number:
        return sign.read(self._value(value), WIDTH)

    def _operand(self, value: SSAValue) -> Number:
        return self._read(value, Sign.SIGNED)

    def _op(self, op: Operation) -> Trace:
        if row := integer_op(op):
            trace = super()._op(op)
            if op.results[0] in self.slice.values:
                self._suspects[op.results[0]] = self._follow(op, row)
            return trace
        return *self._obligations(op), *super()._op(op)  # pyright: ignore[reportReturnType]

    def _suspect(self, value: SSAValue) -> _Suspect | None:
        """What a loop or a branch gives is blamed on the op that it comes from."""
        if value in self._suspects or _is_within(number := self._value(value), 0):
            return self._suspects.get(value)
        sources = carried(value) or _sources(value)
        blamed = [source.owner for source in reversed(sources) if can_wrap(source.owner)]
        return _Suspect(number, ((blamed[0], number),)) if blamed else None  # pyright: ignore[reportArgumentType]

    def _follow(self, op: Operation, row: IntegerOp) -> _Suspect | None:
        suspects, result = [self._suspect(value) for value in op.operands], self.values[op.results[0]]
        if not any(suspects) and not can_wrap(op):
            return None
        operands = [
            suspect.unbounded if suspect else self._read(value, self._sign_of(value, op, row))
            for value, suspect in zip(op.operands, suspects, strict=True)
        ]
        is_same = operands == [self._read(value, row.sign) for value in op.operands]
        unbounded = result if is_same else row.symbolic(*operands)
        # What is made from a word with its sign bit set has no more of a sign than that word.
        is_signless = not any(suspects) and any(affine.least(operand) < 0 for operand in operands)
        fits = _is_within(unbounded, -SIGN_BIT * is_signless)
        if fits and (is_same or not any(suspects)):
            return None
        origins = dict(origin for suspect in suspects if suspect for origin in suspect.origins)
        return _Suspect(unbounded, (*origins.items(), *[(op, unbounded)] * (can_wrap(op) and not fits)))

    def _sign_of(self, value: SSAValue, op: Operation, row: IntegerOp) -> Sign:
        """In a sum, a word with its sign bit set counts backwards. The other traces take one from data not to."""
        if not can_wrap(op):
            return row.sign
        return Sign.UNSIGNED if self._is_from_data(self._value(value)) else Sign.SIGNED

    def _obligations(self, op: Operation) -> list[_Steers | _Counts]:
        leaves: list[_Steers | _Counts] = []
        for value in self.slice.events.get(op, ()):
            if suspect := self._suspect(value):
                is_signed = value in wraps.signed_operands(op) or value in wraps.count_operands(op)
                word = self._read(value, Sign.SIGNED if is_signed else Sign.UNSIGNED)
                is_count = is_signed and value not in wraps.signed_operands(op)
                leaves.append(_Steers(op, affine.maximum(word, 0) if is_count else word, suspect))
            elif not _is_within(self._value(value), 0) and value in wraps.count_operands(op):
                leaves.append(_Counts(op, self._operand(value)))
        if isinstance(op, scf.ForOp):
            start, stop, step = map(self._operand, (op.lb, op.ub, op.step))
            if affine.most(stop) + affine.most(step) > SIGN_BIT and affine.least(step) > 0:
                end = start + step * affine.maximum(affine.quotient(stop - start + step - 1, step), 0)
                leaves.append(_Steers(op, _signed(end), _Suspect(end, ((op, end),))))
        return leaves


def _sources(value: SSAValue) -> Sequence[SSAValue]:
    """The start of a loop's counter, or what the sides of a branch yield."""
    if isinstance(owner := value.owner, Block):
        return loop.operands[:1] if isinstance(loop := owner.parent_op(), scf.ForOp) else ()
    yields = (region.block.last_op for region in owner.regions)
    return [op.operands[owner.results.index(value)] for op in yields if op]  # pyright: ignore[reportArgumentType]


def check_words(launch: Launch) -> Callable[[], None]:
    """Gives a function that warns where data may cause a wrap, unless the op has had a warning by then."""
    doubtful: list[tuple[_Steers, Scope]] = []
    for leaf, scope in launch.sites:
        if isinstance(leaf, _Counts):
            if (witness := scope.witness(leaf.number)) and witness.value_of and affine.is_known(leaf.number):
                error = wraps.negative_count(leaf.op, witness.value_of(leaf.number))
                launch.refuse(error, scope.kernel, witness.core)
        elif isinstance(leaf, _Steers):
            excess = leaf.suspect.unbounded - leaf.word
            if witness := scope.witness(excess) or scope.witness(-excess):
                if witness.value_of:
                    launch.has_wraps = True
                    launch.refuse(_wrap(leaf, witness.value_of), scope.kernel, witness.core)
                else:
                    doubtful.append((leaf, scope))

    def warn() -> None:
        for (op, _, (_, origins)), scope in doubtful:
            if op not in launch.stray:
                doubt = f"this wraps and so changes what {op.name} does"
                launch.leave(origins[-1][0], doubt, Fault.INTEGER_WRAP, (origins[-1][1], *scope.limits))

    return warn


def _wrap(leaf: _Steers, value_of: ValueOf) -> Error:
    """Blame the first op whose result does not fit a word, or else the first that does not fit a signed one."""
    results = [(op, value_of(number)) for op, number in leaf.suspect.origins]
    op, value = min(results, key=lambda each: (0 <= each[1] < WORD, 0 <= each[1] < SIGN_BIT))
    return wraps.wrapped(op, value, _signed(value) if 0 <= value < WORD else value % WORD, leaf.op)
