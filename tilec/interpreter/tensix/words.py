"""A kernel's integers as 32-bit words. `analysis.tensix.wraps` says when a wrap is a fault.

Most values provably stay from 0 to 2 ** 31 - 1, where Python's arithmetic is the chip's. The rest are suspect:
each is an unsigned word or a `Wrapped`, is computed by an `Arithmetic`, and reaches an op through an `Operand`.
"""

from __future__ import annotations

from collections.abc import Generator, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, suppress
from itertools import product
from typing import Any, NamedTuple

from xdsl.dialects import scf
from xdsl.dialects.builtin import IndexType, IntegerType
from xdsl.ir import Block, Operation, OpResult, SSAValue

from tilec.analysis.tensix import wraps
from tilec.analysis.tensix.wraps import SIGN_BIT
from tilec.codegen.printer import Expression
from tilec.codegen.translator import Translator, count_trips
from tilec.dialects import noc
from tilec.dialects.kernel import StatementOp
from tilec.dialects.kernel.fields import WIDTH, WORD
from tilec.ir.arithmetic import OPS, IntegerOp, can_wrap, check_types, integer_op
from tilec.ir.integers import definition_order, operands_of, yielded
from tilec.support.diagnostics import Error
from tilec.support.findings import report

_HUGE = 1 << 8 * WIDTH
"""Beyond this an unbounded value keeps only its sign and its low bits, so that a long hash stays quick."""


class Wrapped(NamedTuple):
    """A word that comes of a value outside 0 to 2 ** 31 - 1, and what it would be in unbounded integers."""

    word: int
    unbounded: int
    origin: Operation
    first: int
    """What `origin` gave."""


Word = int | Wrapped


def _word(value: Word) -> int:
    return value.word if isinstance(value, Wrapped) else value


def _signed(word: int) -> int:
    return word - WORD if word >= SIGN_BIT else word


def _readings(value: Word) -> Iterable[int]:
    """The unbounded integers that a value may stand for."""
    if isinstance(value, Wrapped):
        return (value.unbounded,)
    return (_signed(value), value) if value >= SIGN_BIT else (value,)


class Arithmetic:
    """One op, evaluated both in words and in unbounded integers."""

    def __init__(self, op: Operation, row: IntegerOp) -> None:
        if row.symbol in ("<<", ">>"):
            shift = row.exact
            row = row._replace(exact=lambda number, places: shift(number, min(max(places, 0), 2 * WIDTH)))
        self._op, self._row, self._exact = op, row, row.exact
        self._can_wrap = can_wrap(op) or isinstance(op, scf.ForOp)

    def __call__(self, lhs: Any, rhs: Any) -> Word:
        is_plain = type(lhs) is not Wrapped and type(rhs) is not Wrapped and (lhs | rhs) < SIGN_BIT
        if is_plain and 0 <= (result := self._exact(lhs, rhs)) < SIGN_BIT:
            return result
        return self._twice(lhs, rhs)

    def select(self, condition: Word, if_true: Word, if_false: Word) -> Word:
        if isinstance(condition, Wrapped):
            return self._twice(condition, if_true, if_false)
        return if_true if condition else if_false

    def _twice(self, *operands: Word) -> Word:
        words = list(map(_word, operands))
        word = self._row.evaluate(*words, width=WIDTH) % WORD
        results = list(self._unbounded(operands)) or [word + WORD]
        result = next((each for each in (word, _signed(word)) if each in results), results[0])
        causes = [operand for operand in operands if isinstance(operand, Wrapped)]
        if not causes and max(words) >= SIGN_BIT and result in (word, _signed(word)):
            return word  # it has no more of a sign than the word that it came from
        if result == word < SIGN_BIT:
            return word
        if abs(result) >= _HUGE:
            result = result % _HUGE + (_HUGE if result > 0 else -2 * _HUGE)
        # A cause that is only too large to be signed has lost nothing yet.
        lost = [cause for cause in causes if cause.unbounded != cause.word]
        if not causes or (not lost and self._can_wrap and result != word):
            return Wrapped(word, result, self._op, result)
        return (lost or causes)[0]._replace(word=word, unbounded=result)

    def _unbounded(self, operands: Iterable[Word]) -> Iterator[int]:
        for readings in product(*map(_readings, operands)):
            with suppress(ZeroDivisionError):
                yield int(self._exact(*readings))


class Operand:
    """Checks a suspect operand of `op`, and gives the number that the simulated op takes."""

    def __init__(self, op: Operation, value: SSAValue) -> None:
        self._op, self._steers = op, value in wraps.steering_operands(op)
        self._is_count, self._is_signed = (
            value in wraps.count_operands(op),
            value in wraps.signed_operands(op),
        )
        # An address is a sum, in which a word with its sign bit set counts backwards.
        self._is_whole = not self._is_signed and (self._is_count or isinstance(op, noc.SemaphoreValueOp))

    def __call__(self, value: Word) -> int:
        if isinstance(value, int) and value < SIGN_BIT:
            return value
        word = _word(value)
        if isinstance(value, Wrapped):
            read = _signed(word) if self._is_signed else word
            if self._steers and (value.unbounded != read or (self._is_count and read >= SIGN_BIT)):
                report(_wrap(value, self._op))
        elif self._is_count:
            report(wraps.negative_count(self._op, word))
        return word if self._is_whole else _signed(word)


def _wrap(value: Wrapped, steered: Operation) -> Error:
    word = value.first % WORD
    return wraps.wrapped(value.origin, value.first, _signed(word) if word == value.first else word, steered)


class Counter:
    """The values that a loop with suspect bounds counts through."""

    def __init__(self, op: scf.ForOp) -> None:
        self._op, self._add = op, Arithmetic(op, OPS["arith.addi"])
        self._start, self._stop, self._step = (Operand(op, value) for value in (op.lb, op.ub, op.step))

    def __call__(self, lb: Word, ub: Word, step: Word) -> Iterable[Word]:
        start, stop, stride = map(_signed, (self._start(lb), self._stop(ub), self._step(step)))
        if stride >= 0:
            if (end := start + stride * count_trips(start, stop, stride)) >= SIGN_BIT:
                report(_wrap(Wrapped(end, end, self._op, end), self._op))
            elif start >= 0:
                return range(start, stop, stride)
        return self._one_by_one(lb, stop, step)

    def _one_by_one(self, counter: Word, stop: int, step: Word) -> Iterator[Word]:
        while _signed(_word(counter)) < stop:
            yield counter
            counter = self._add(counter, step)


class WordTranslator(Translator):
    def __init__(self) -> None:
        super().__init__()
        self._ranges = wraps.WordRanges(WIDTH)
        self._suspects: dict[SSAValue, bool] = {}

    def _is_suspect(self, value: SSAValue) -> bool:
        if value not in self._suspects:
            for each in definition_order(value, _made_from, self._suspects):
                self._suspects[each] = any(map(self._suspects.get, _made_from(each))) or self._may_leave(each)
        return self._suspects[value]

    def _may_leave(self, value: SSAValue) -> bool:
        """Whether a value may leave the range, though all that it is made from stays within it."""
        owner = value.owner
        if isinstance(owner, Block) and isinstance(loop := owner.parent_op(), scf.ForOp):
            end = self._ranges.bounds(loop.ub).most - 1 + self._ranges.bounds(loop.step).most
            return value is not owner.args[0] or end >= SIGN_BIT
        if isinstance(owner, scf.ForOp):
            return True
        if not _is_integer(value) or (_made_from(value) and not can_wrap(owner)):
            return False
        least, most = self._ranges.bounds(value)
        return least < 0 or most >= SIGN_BIT

    def literal(self, value: float) -> Expression:
        return super().literal(value % WORD)

    def operation(self, op: Operation, symbol: str, *operands: Expression) -> Expression:
        if symbol == "cast" or not self._is_suspect(op.results[0]):
            return super().operation(op, symbol, *operands)
        if symbol == "select" and not self._is_suspect(op.operands[0]):
            return self.choice(*operands)
        row = integer_op(op)
        assert row is not None
        compute = Arithmetic(op, row)
        function = compute.select if symbol == "select" else compute.__call__
        return Expression(f"{self.capture(function)}({self.arguments(operands)})")

    def print_op(self, op: Operation) -> None:
        check_types(op, WIDTH)
        if not isinstance(op, StatementOp | scf.IfOp):
            super().print_op(op)
            return
        suspects = {value: self[value] for value in op.operands if self._is_suspect(value)}
        for value, expression in suspects.items():
            self.define(value, f"{self.capture(Operand(op, value).__call__)}({expression})")
        super().print_op(op)
        self.expressions |= suspects

    def trip_count(self, op: scf.ForOp) -> str:
        return "0" if self._is_suspect(op.body.block.args[0]) else super().trip_count(op)

    def loop_of(self, op: scf.ForOp) -> AbstractContextManager[None]:
        return self._checked_loop(op) if self._is_suspect(op.body.block.args[0]) else super().loop_of(op)

    @contextmanager
    def _checked_loop(self, op: scf.ForOp) -> Generator[None]:
        body, bounds = op.body.block, self.arguments([op.lb, op.ub, op.step])
        with self.suite(f"for {self.name(body.args[0])} in {self.capture(Counter(op))}({bounds})"):
            self.count(body)
            yield


def _is_integer(value: SSAValue) -> bool:
    return isinstance(value.type, IndexType | IntegerType)


def _made_from(value: SSAValue) -> Sequence[SSAValue]:
    """The values whose wraps may reach this one. What a loop carries is suspect in any case."""
    if isinstance(value, OpResult) and isinstance(branch := value.op, scf.IfOp):
        return [yielded(region.block)[value.index] for region in branch.regions]
    if isinstance(block := value.owner, Block) and isinstance(loop := block.parent_op(), scf.ForOp):
        return loop.lb, loop.ub, loop.step
    return operands_of(value)
