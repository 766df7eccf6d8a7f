"""Structured IR as C++."""

from __future__ import annotations

import math
import re
from collections.abc import Generator, Mapping
from contextlib import AbstractContextManager, contextmanager
from typing import ClassVar

from xdsl.dialects import arith
from xdsl.dialects.builtin import AnyFloat, i1
from xdsl.ir import Operation, SSAValue

from tilec.codegen.printer import Binding, Expression, SourcePrinter, infix
from tilec.ir.arithmetic import is_signed

_KEYWORDS = """alignas alignof and and_eq asm assert auto bitand bitor bool break case catch char char8_t
char16_t char32_t class co_await co_return co_yield compl concept const const_cast consteval constexpr
constinit continue decltype default delete do double dynamic_cast else enum errno explicit export extern false
float for friend goto if inline int int8_t int16_t int32_t int64_t linux long main mutable namespace new
noexcept not not_eq nullptr operator or or_eq private protected public register reinterpret_cast requires
return short signed size_t sizeof static static_assert static_cast std stderr stdin stdout struct switch
template this thread_local throw true try typedef typeid typename typeof uint8_t uint16_t uint32_t uint64_t
union unix unsigned using virtual void volatile wchar_t while xor xor_eq"""


class CppPrinter(SourcePrinter):
    RESERVED: ClassVar = frozenset(_KEYWORDS.split())
    INDEX: ClassVar[str] = "int32_t"
    """The C++ type of an index."""

    def fresh(self, hint: str) -> str:
        return super().fresh(hint.lower())  # upper-case names may be macros

    def type_of(self, value: SSAValue) -> str:
        """The C++ type of a value. Override it for a dialect's own types."""
        return "bool" if value.type == i1 else "float" if isinstance(value.type, AnyFloat) else self.INDEX

    def literal(self, value: float) -> Expression:
        if not isinstance(value, float):
            text = str(value).lower()
        elif math.isfinite(value):
            text = f"{value!r}f"
        else:
            text = '__builtin_nanf("")' if math.isnan(value) else "-" * (value < 0) + "__builtin_inff()"
        return Expression(text, Binding.SUM if text.startswith("-") else Binding.ATOM)

    def choice(self, condition: Expression, if_true: Expression, if_false: Expression) -> Expression:
        parts = (part.within(Binding.SUM) for part in (condition, if_true, if_false))
        return Expression("{} ? {} : {}".format(*parts), Binding.LOOSE)

    def extreme(self, op: Operation, which: str, lhs: Expression, rhs: Expression) -> Expression:
        """Needs `<algorithm>`."""
        type = "int32_t" if is_signed(op) else self.INDEX
        return Expression(f"std::{which}<{type}>({lhs}, {rhs})")

    def comparison(self, op: arith.CmpiOp, symbol: str, lhs: Expression, rhs: Expression) -> Expression:
        if is_signed(op) and self.INDEX.startswith("u"):
            lhs, rhs = (
                e if e.text.lstrip("-").isdigit() else Expression(f"int32_t({e})") for e in (lhs, rhs)
            )
        return infix(lhs, symbol, rhs)

    def define(self, value: SSAValue, expression: Expression | str) -> None:
        self.line(f"const {self.type_of(value)} {self.name(value)} = {expression};")

    def define_variable(self, value: SSAValue, initial: Expression | None) -> None:
        self.line(f"{self.type_of(value)} {self.name(value)}{'{}' if initial is None else f' = {initial}'};")

    def assign(self, values: Mapping[str, Expression]) -> None:
        staged: dict[str, Expression | str] = {}
        for variable, value in values.items():
            if set(re.findall(r"\w+", value.text)) & staged.keys():  # it reads one that is assigned before it
                staged[variable] = self.fresh(f"next_{variable}")
                self.line(f"const auto {staged[variable]} = {value};")
            else:
                staged[variable] = value
        for variable, value in staged.items():
            self.line(f"{variable} = {value};")

    @contextmanager
    def suite(self, header: str) -> Generator[None]:
        self.line(f"{header} {{".lstrip())
        with self.indented():
            yield
        self.line("}")

    def else_suite(self) -> AbstractContextManager[None]:
        return self.suite(f"{self.lines.pop().strip()} else")

    def loop(
        self, index: str, start: Expression, stop: Expression, step: Expression
    ) -> AbstractContextManager[None]:
        advance = f"++{index}" if step.text == "1" else f"{index} += {step}"
        return self.suite(
            f"for ({self.INDEX} {index} = {start}; {index} < {stop.within(Binding.SUM)}; {advance})"
        )

    def if_header(self, condition: Expression) -> str:
        return f"if ({condition})"
