"""The range and the congruence of integer SSA values, by abstract interpretation over affine expressions."""

from __future__ import annotations

import math
from collections.abc import Callable, Container, Iterable, Sequence

from xdsl.dialects import arith, scf
from xdsl.ir import Block, BlockArgument, OpResult, SSAValue

from tilec.dialects.tile.index import Index, IndexLike, constant_value
from tilec.ir import affine
from tilec.ir.affine import Number, least, most
from tilec.ir.arithmetic import Sign, integer_op
from tilec.support.intervals import Interval

_UNBOUNDED = 1 << 96
_OPTIMISTIC_ROUNDS = 8


class Integers:
    """Gives each value an affine expression, on demand, for words of `width` bits as in `arithmetic`.

    Answers are kept, so take a new one after changing a loop's bounds or an op's operands.
    """

    def __init__(self, width: int | None = None) -> None:
        self.width = width
        self._numbers: dict[SSAValue, Number] = {}

    def __getitem__(self, index: IndexLike) -> Number:
        if not isinstance(index, SSAValue):
            return Index.of(index).evaluate(self.__getitem__)
        if index not in self._numbers:
            self._solve(index)
        return self._numbers[index]

    def bounds(self, index: IndexLike) -> Interval:
        return affine.bounds(self[index])

    def unit(self, index: IndexLike) -> int:
        """A number that always divides `index`; 0 if the index is always 0."""
        return affine.unit(self[index])

    def source(self, value: SSAValue) -> Number:
        """A value that neither `arith` nor `scf` computes. Override it to tell of a dialect's own ops."""
        return affine.unknown(0, (1 << (self.width or 64)) - 1)

    def _solve(self, root: SSAValue) -> None:
        """An optimistic fixed point: assume that each carried value keeps its first divisor, and weaken that."""
        numbers, order, pending = self._numbers, list[SSAValue](), [root]
        while pending:
            for value in definition_order(pending.pop(), _inputs_of, numbers):
                numbers[value] = 0
                order.append(value)
                pending += carried(value)[1:]
        # A loop that is still being built yields nothing yet, so nothing is assumed of what it carries.
        units = {value: int(len(ends) < 2) for value in order if (ends := carried(value))}
        for attempt in range(_OPTIMISTIC_ROUNDS + 1):
            for value in order:
                if value in units:
                    start = numbers[carried(value)[0]]
                    units[value] = math.gcd(units[value], affine.unit(start), attempt == _OPTIMISTIC_ROUNDS)
                    numbers[value] = affine.unknown(-_UNBOUNDED, _UNBOUNDED) * units[value]
                else:
                    numbers[value] = self._transfer(value, [numbers[each] for each in _inputs_of(value)])
            assumed = units
            units = {value: math.gcd(unit, self.unit(carried(value)[-1])) for value, unit in units.items()}
            if units == assumed:
                return

    def _transfer(self, value: SSAValue, inputs: Sequence[Number]) -> Number:
        if row := integer_op(value.owner):
            return row.analyze(*inputs, width=self.width)
        if (constant := constant_value(value)) is not None:
            return constant
        if isinstance(value.owner, scf.IfOp):
            return affine.choice(*inputs)
        if _loop_of(value) is None:
            return self.source(value)
        start, stop, step = (Sign.SIGNED.read(number, self.width) for number in inputs)
        first, spacing = affine.congruence(start)
        spacing = math.gcd(spacing, affine.unit(step)) or 1
        low, high = -((first - least(start)) // spacing), (most(stop) - 1 - first) // spacing
        return first + spacing * affine.unknown(low, max(low, high))


def _loop_of(value: SSAValue) -> scf.ForOp | None:
    """The loop of which `value` is an argument or a result."""
    op = owner.parent_op() if isinstance(owner := value.owner, Block) else owner
    return op if isinstance(op, scf.ForOp) else None


def carried(value: SSAValue) -> Sequence[SSAValue]:
    """If a loop carries `value` or ends with it: what it starts as, and what each iteration yields."""
    if (loop := _loop_of(value)) is None or value is loop.body.block.args[0]:
        return ()
    assert isinstance(value, BlockArgument | OpResult)
    position = value.index - isinstance(value, BlockArgument)
    return loop.iter_args[position], *yielded(loop.body.block)[position : position + 1]


def _inputs_of(value: SSAValue) -> Sequence[SSAValue]:
    """The values that `value` is computed from, but for those that come round a loop."""
    if operands := operands_of(value):
        return operands
    if isinstance(value, OpResult) and isinstance(branch := value.op, scf.IfOp):
        return branch.cond, *(yielded(region.block)[value.index] for region in branch.regions)
    if loop := _loop_of(value):
        return carried(value)[:1] or (loop.lb, loop.ub, loop.step)
    return ()


def yielded(block: Block) -> Sequence[SSAValue]:
    return block.last_op.operands if isinstance(block.last_op, scf.YieldOp) else ()


def operands_of(value: SSAValue) -> Sequence[SSAValue]:
    """The operands of the integer op that gives `value`, if one does."""
    return value.op.operands if isinstance(value, OpResult) and integer_op(value.op) else ()


def definition_order(
    root: SSAValue, inputs_of: Callable[[SSAValue], Iterable[SSAValue]], known: Container[SSAValue] = ()
) -> list[SSAValue]:
    """`root` and all that it is computed from, short of what is `known`, with each value after its inputs."""
    order, seen = list[SSAValue](), set[SSAValue]()
    stack = [(root, iter([root]))]
    while stack:
        for value in stack[-1][1]:
            if value not in seen and value not in known:
                seen.add(value)
                stack.append((value, iter(inputs_of(value))))
                break
        else:
            order.append(stack.pop()[0])
    return order[:-1]


def linear(index: IndexLike) -> Index:
    """`index` with the sums and the constant multiples that compute it written out."""
    index = Index.of(index)
    sums: dict[SSAValue, dict[SSAValue, int]] = {}
    for root in index.values:
        sums |= {value: _summands(value) for value in definition_order(root, _summands, sums)}
    # Coefficients flow from each sum down to its summands, so a value that is used twice is visited once.
    constant, coefficients = index.constant, dict.fromkeys(sums, 0) | dict(index.coefficients)
    for value, summands in reversed(sums.items()):
        if (number := constant_value(value)) is not None:
            constant += coefficients.pop(value) * number
        elif summands:
            factor = coefficients.pop(value)
            for summand, coefficient in summands.items():
                coefficients[summand] += factor * coefficient
    return Index(constant, (term for term in coefficients.items() if term[1]))


def _summands(value: SSAValue) -> dict[SSAValue, int]:
    match op := value.owner:
        case arith.AddiOp() | arith.SubiOp():
            sign = 1 if isinstance(op, arith.AddiOp) else -1
            return {op.lhs: 1 + sign} if op.lhs is op.rhs else {op.lhs: 1, op.rhs: sign}
        case arith.MuliOp() if (factor := constant_value(op.rhs)) is not None:
            return {op.lhs: factor}
        case arith.MuliOp() if (factor := constant_value(op.lhs)) is not None:
            return {op.rhs: factor}
        case _:
            return {}
