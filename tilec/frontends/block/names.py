"""Looking names up, and the values of vars and attributes."""

from __future__ import annotations

import operator
from collections.abc import Collection, Iterable, Iterator, Mapping
from graphlib import CycleError, TopologicalSorter
from typing import TypeVar

from tilec.frontends.block.syntax import Definition, Expression, Infix, Numeral, Word
from tilec.support.diagnostics import Error, Note, suggest

T = TypeVar("T")

_OPERATORS = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": operator.floordiv,
    "%": operator.mod,
}


def check_known(name: Word, known: Collection[str], what: str) -> None:
    if name.text not in known:
        fix = suggest(name.text, known) if known else f"there is no {what} to choose from"
        raise Error(f"undefined {what} '{name}'", name.at, fix=fix, kind="undefined-name")


def look_up(name: Word, known: Mapping[str, T], what: str) -> T:
    check_known(name, known, what)
    return known[name.text]


def by_name(entries: Iterable[tuple[Word, T]], what: str) -> dict[str, T]:
    """A table of `entries`, in which no name may repeat."""
    names, table = dict[str, Word](), dict[str, T]()
    for name, entry in entries:
        if (first := names.setdefault(name.text, name)) is not name:
            notes = [Note("the first is here", first.at)]
            raise Error(f"{what} '{name}' is given twice", name.at, fix="keep one", notes=notes)
        table[name.text] = entry
    return table


class Vars:
    """A kernel's vars. They share one namespace, and may be used before they are defined."""

    def __init__(self, bindings: Iterable[Definition], overrides: Mapping[str, int]) -> None:
        defined = by_name(((each.name, each) for each in bindings), "variable")
        needs = {
            name: [look_up(word, defined, "variable").name.text for word in _words(each.value)]
            for name, each in defined.items()
        }
        self._values: dict[str, int] = {}
        try:
            for name in TopologicalSorter(needs).static_order():
                given = Numeral(overrides[name], defined[name].name.at) if name in overrides else None
                self._values[name] = self.value(given or defined[name].value)
        except CycleError as error:
            cycle = error.args[1][::-1]
            raise Error(
                f"variable '{cycle[0]}' depends on itself: {' -> '.join(cycle)}",
                defined[cycle[0]].name.at,
                fix="vars never change, so give the new value a new name",
            ) from None

    def value(self, expression: Expression) -> int:
        if isinstance(expression, Word):
            return look_up(expression, self._values, "variable")
        if isinstance(expression, Numeral):
            return _in_64_bits(expression.value, expression)
        total = self.value(expression.first)
        for sign, operand in expression.rest:
            number = self.value(operand)
            if number == 0 and sign.text in "/%":
                raise Error("division by zero", sign.at, fix="make the divisor at least 1")
            total = _in_64_bits(_OPERATORS[sign.text](total, number), sign)
        return total

    def at_least(self, least: int, expression: Expression, what: str) -> int:
        if (number := self.value(expression)) < least:
            raise Error(f"{what} cannot be {number}", expression.at, fix=f"make it at least {least}")
        return number


def _in_64_bits(number: int, source: Numeral | Word) -> int:
    if number.bit_length() > 63:
        raise Error("this number does not fit in 64 bits", source.at, fix="use a smaller one")
    return number


def _words(expression: Expression) -> Iterator[Word]:
    if isinstance(expression, Word):
        yield expression
    elif isinstance(expression, Infix):
        for operand in (expression.first, *(operand for _, operand in expression.rest)):
            yield from _words(operand)


class Attributes(dict[str, Expression]):
    """The attributes written in one place."""

    def __init__(self, given: list[Definition], allowed: Collection[str], vars: Vars) -> None:
        super().__init__(by_name(((each.name, each.value) for each in given), "attribute"))
        self._vars = vars
        for each in given:
            check_known(each.name, allowed, "attribute")

    def number(self, name: str, default: int, least: int = 1) -> int:
        return self._vars.at_least(least, self[name], f"'{name}'") if name in self else default

    def flag(self, name: str, default: bool) -> bool:
        if (number := self.number(name, default, least=0)) > 1:
            raise Error(f"'{name}' cannot be {number}", self[name].at, fix="give 0 or 1")
        return bool(number)
