"""A 0-1 minimisation problem, and its exact solution as an integer linear program.

The problem is a list of charges over bits. A charge is paid once if any of its conditions
holds, which is how one transposed copy serves every consumer that needs it. Without
transposes in the source this would be a minimum cut; an odd cycle of them, as in
`exp(x) + x.T`, makes it as hard as a maximum cut, and so does taking the busiest of several engines.
Hence HiGHS.
"""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass, field
from itertools import accumulate, zip_longest
from typing import NamedTuple

Assignment = Sequence[int]
"""The value of every bit."""


class BinaryChoice(NamedTuple):
    """A 0 or 1 that follows from an assignment: a bit, perhaps negated, or a constant."""

    bit: int | None
    flip: int = 0

    def flipped(self) -> "BinaryChoice":
        return BinaryChoice(self.bit, 1 - self.flip)

    def equals(self, value: int) -> "BinaryChoice":
        """The choice that is 1 exactly when this one is `value`."""
        return self if value else self.flipped()

    def under(self, assignment: Assignment) -> int:
        return self.flip if self.bit is None else assignment[self.bit] ^ self.flip


ZERO, ONE = BinaryChoice(None, 0), BinaryChoice(None, 1)

Condition = tuple[BinaryChoice, ...]
"""Holds when all of its choices are 1."""


@dataclass
class Charge:
    """A cost that is paid once if any of the conditions holds."""

    cost: int
    loads: Sequence[int]
    """Added to resources that work in parallel, of which only the busiest counts."""
    conditions: list[Condition] = field(default_factory=list[Condition])

    def is_due(self, assignment: Assignment) -> bool:
        return any(all(c.under(assignment) for c in each) for each in self.conditions)


@dataclass
class Problem:
    """Bits, and the charges that depend on them."""

    bits: int = 0
    charges: dict[Hashable, Charge] = field(default_factory=dict[Hashable, Charge])

    def choose(self) -> BinaryChoice:
        """A new free choice."""
        self.bits += 1
        return BinaryChoice(self.bits - 1)

    def charge(
        self, key: Hashable, cost: int, when: Iterable[BinaryChoice], loads: Sequence[int] = ()
    ) -> None:
        """Pay `cost` if all of `when` are 1. Charges with one key are paid at most once."""
        assert min([cost, *loads]) >= 0, "a reward would make the linear relaxation unsound"
        condition = tuple(dict.fromkeys(choice for choice in when if choice != ONE))
        if ZERO in condition or any(choice.flipped() in condition for choice in condition):
            return
        conditions = self.charges.setdefault(key, Charge(cost, loads)).conditions
        if condition not in conditions:
            conditions.append(condition)

    def cost(self, assignment: Assignment) -> int:
        due = [charge for charge in self.charges.values() if charge.is_due(assignment)]
        loads = zip_longest(*(charge.loads for charge in due), fillvalue=0)
        return sum(charge.cost for charge in due) + max(map(sum, loads), default=0)

    def solve(self) -> Assignment:
        """The cheapest assignment; among equals, one with the fewest bits set."""
        if not self.bits:
            return []
        program = _LinearProgram(costs=[1 / (2 * self.bits)] * self.bits)
        paid = {program.add(charge): charge for charge in self.charges.values()}
        program.add_busiest({variable: charge.loads for variable, charge in paid.items()})
        return program.minimise(integers=self.bits)


@dataclass
class _LinearProgram:
    """Minimise `costs @ x` over x in [0, 1], with each row's sum at least its floor."""

    costs: list[float]
    rows: list[dict[int, float]] = field(default_factory=list[dict[int, float]])
    floors: list[float] = field(default_factory=list[float])

    def add(self, charge: Charge) -> int:
        """A variable that pays the cost, which each condition forces to 1 when it holds."""
        paid = len(self.costs)
        self.costs.append(charge.cost)
        for condition in charge.conditions:
            # paid >= sum(choices) - (len(choices) - 1), where a flipped choice is 1 - bit.
            row = defaultdict[int, float](float, {paid: 1})
            for bit, flip in condition:
                assert bit is not None
                row[bit] += 1 if flip else -1
            self.rows.append(row)
            self.floors.append(1 - sum(1 - choice.flip for choice in condition))
        return paid

    def add_busiest(self, loads: dict[int, Sequence[int]]) -> None:
        """A variable no less than any resource's load, as a fraction of the most there can be."""
        resources = list(zip_longest(*loads.values(), fillvalue=0))
        if not (most := max(map(sum, resources), default=0)):
            return
        busiest = len(self.costs)
        self.costs.append(most)
        for amounts in resources:
            shares = {paid: -amount / most for paid, amount in zip(loads, amounts, strict=True) if amount}
            self.rows.append({busiest: 1} | shares)
            self.floors.append(0)

    def minimise(self, integers: int) -> Assignment:
        """The optimal values of the first `integers` variables, which are kept whole."""
        import highspy

        lp = highspy.HighsLp()
        lp.num_col_, lp.num_row_ = len(self.costs), len(self.rows)
        lp.col_cost_ = self.costs
        lp.col_lower_, lp.col_upper_ = [0.0] * lp.num_col_, [1.0] * lp.num_col_
        lp.row_lower_, lp.row_upper_ = self.floors, [highspy.kHighsInf] * lp.num_row_
        whole, real = highspy.HighsVarType.kInteger, highspy.HighsVarType.kContinuous
        lp.integrality_ = [whole] * integers + [real] * (lp.num_col_ - integers)
        lp.a_matrix_.format_ = highspy.MatrixFormat.kRowwise
        lp.a_matrix_.start_ = list(accumulate((len(row) for row in self.rows), initial=0))
        lp.a_matrix_.index_ = [column for row in self.rows for column in row]
        lp.a_matrix_.value_ = [weight for row in self.rows for weight in row.values()]

        highs = highspy.Highs()
        for option, value in _OPTIONS.items():
            highs.setOptionValue(option, value)
        highs.passModel(lp)
        # HiGHS keeps a pool of threads, on which a forked child would wait for ever. So use none, and leave none.
        highs.resetGlobalScheduler(True)
        highs.run()
        highs.resetGlobalScheduler(True)
        assert highs.getModelStatus() == highspy.HighsModelStatus.kOptimal, "always feasible"
        return [round(value) for value in highs.getSolution().col_value[:integers]]


# No gap and no time limit: the answer is the optimum, and the same on every run.
_OPTIONS = {"output_flag": False, "mip_rel_gap": 0.0, "threads": 1} | {
    # The relaxation is nearly tight, so hunting for good solutions takes longer than branching.
    f"mip_heuristic_run_{name}": False
    for name in ("feasibility_jump", "rins", "rens", "root_reduced_cost")
}
