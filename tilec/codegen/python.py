"""Structured IR as Python."""

from __future__ import annotations

import builtins
import keyword
import math
from collections.abc import Generator, Mapping
from contextlib import AbstractContextManager, contextmanager
from typing import ClassVar

from xdsl.ir import Operation, SSAValue

from tilec.codegen.printer import Binding, Expression, SourcePrinter


class PythonPrinter(SourcePrinter):
    RESERVED: ClassVar = frozenset([*keyword.kwlist, *dir(builtins)])
    DIVIDE: ClassVar = "//"

    def literal(self, value: float) -> Expression:
        text = repr(value) if math.isfinite(value) else f'float("{value}")'
        return Expression(text, Binding.SUM if text.startswith("-") else Binding.ATOM)

    def choice(self, condition: Expression, if_true: Expression, if_false: Expression) -> Expression:
        parts = (part.within(Binding.SUM) for part in (if_true, condition, if_false))
        return Expression("{} if {} else {}".format(*parts), Binding.LOOSE)

    def extreme(self, op: Operation, which: str, lhs: Expression, rhs: Expression) -> Expression:
        return Expression(f"{which}({lhs}, {rhs})")

    def define(self, value: SSAValue, expression: Expression | str) -> None:
        self.line(f"{self.name(value)} = {expression}")

    def define_variable(self, value: SSAValue, initial: Expression | None) -> None:
        self.define(value, initial or "None")

    def assign(self, values: Mapping[str, Expression]) -> None:
        self.line(f"{', '.join(values)} = {', '.join(map(str, values.values()))}")

    @contextmanager
    def suite(self, header: str) -> Generator[None]:
        self.line(f"{header}:")
        length = len(self.lines)
        with self.indented():
            yield
            if all(line.lstrip()[:1] in ("", "#") for line in self.lines[length:]):
                self.line("pass")

    def else_suite(self) -> AbstractContextManager[None]:
        return self.suite("else")

    def loop(
        self, index: str, start: Expression, stop: Expression, step: Expression
    ) -> AbstractContextManager[None]:
        bounds = [start, stop, step] if step.text != "1" else [start, stop] if start.text != "0" else [stop]
        return self.suite(f"for {index} in range({self.arguments(bounds)})")

    def if_header(self, condition: Expression) -> str:
        return f"if {condition}"
