"""Linear combinations: an op's indices over SSA values, and the integer analysis's expressions over atoms."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Mapping
from typing import Any, Generic, TypeVar

Variable = TypeVar("Variable", bound=Hashable)


class Linear(Generic[Variable]):
    """`constant`, plus a multiple of each variable. No coefficient is 0, and neither field ever changes."""

    constant: int
    coefficients: Mapping[Variable, int]

    def __eq__(self, other: Any) -> bool:
        is_alike = type(other) is type(self)
        return is_alike and self.constant == other.constant and self.coefficients == other.coefficients

    def __hash__(self) -> int:
        return hash((self.constant, frozenset(self.coefficients.items())))

    def coefficient(self, value: Variable) -> int:
        return self.coefficients.get(value, 0)

    def evaluate(self, value_of: Callable[[Variable], Any]) -> Any:
        """The sum in whatever `value_of` gives: integers, arrays, intervals or symbols."""
        total: Any = self.constant
        for variable, coefficient in self.coefficients.items():
            total = (value_of(variable) if coefficient == 1 else value_of(variable) * coefficient) + total
        return total

    def _added(self, other: Linear[Variable]) -> dict[Variable, int]:
        """The coefficients of `self + other`."""
        sums = dict(self.coefficients)
        for variable, coefficient in other.coefficients.items():
            if total := sums.get(variable, 0) + coefficient:
                sums[variable] = total
            else:
                del sums[variable]
        return sums

    def _scaled(self, factor: int) -> dict[Variable, int]:
        """The coefficients of `self * factor`."""
        return {variable: each * factor for variable, each in self.coefficients.items()} if factor else {}
