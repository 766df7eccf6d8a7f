"""What printing IR as C++ and as Python have in common: names, expressions, lines and dispatch."""

from __future__ import annotations

import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Generator, Iterable, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from enum import IntEnum
from typing import Any, ClassVar, TypeVar

from xdsl.dialects import arith, scf
from xdsl.dialects.builtin import FloatAttr, IntegerAttr, i1
from xdsl.ir import Block, Operation, SSAValue

from tilec.dialects.tile import Index, IndexLike
from tilec.ir.arithmetic import integer_op
from tilec.support.diagnostics import Error, located

Rule = TypeVar("Rule", bound=Callable[..., Any])


class Rules:
    """What to do for each kind of op. A rule for a base class serves its subclasses."""

    def __init__(self, inherited: Rules | None = None) -> None:
        self._rules: dict[type, Callable[..., Any]] = {} if inherited is None else dict(inherited._rules)

    def on(self, *kinds: type) -> Callable[[Rule], Rule]:
        def register(rule: Rule) -> Rule:
            self._rules |= dict.fromkeys(kinds, rule)
            return rule

        return register

    def find(self, kind: type) -> Callable[..., Any] | None:
        return next((self._rules[base] for base in kind.__mro__ if base in self._rules), None)


class Binding(IntEnum):
    """How tightly an expression binds. Operators on which C++ and Python disagree are all `LOOSE`."""

    LOOSE = 0
    SUM = 1
    PRODUCT = 2
    ATOM = 3


@dataclass(frozen=True)
class Expression:
    text: str
    binding: Binding = Binding.ATOM

    def __str__(self) -> str:
        return self.text

    def within(self, binding: int) -> str:
        """The text, in parentheses if it binds less tightly than `binding`."""
        return self.text if self.binding >= binding else f"({self.text})"


def infix(lhs: Expression, symbol: str, rhs: Expression) -> Expression:
    binding = Binding.SUM if symbol in ("+", "-") else Binding.PRODUCT
    if symbol not in ("+", "-", "*", "/", "//", "%"):
        least = Binding.ATOM if symbol in ("&", "|", "^", "<<", ">>") else Binding.SUM
        return Expression(f"{lhs.within(least)} {symbol} {rhs.within(least)}", Binding.LOOSE)
    return Expression(f"{lhs.within(binding)} {symbol} {rhs.within(binding + 1)}", binding)


def identifier(text: str) -> str:
    """`text` reduced to something that is a plain name in C++ and in Python."""
    name = re.sub(r"[^A-Za-z0-9]+", "_", text).strip("_")[:48]
    return name if name[:1].isalpha() else f"v{name}"


class SourcePrinter(ABC):
    """Prints structured IR. A subclass gives the language, and `rules` print every op of a dialect.

    A rule is called as `rule(printer, op)`. Index arithmetic that has no name and one use is folded into
    the expression that uses it; constants always are.
    """

    rules: ClassVar[Rules] = Rules()
    RESERVED: ClassVar[frozenset[str]] = frozenset()
    DIVIDE: ClassVar[str] = "/"

    def __init__(self, taken: Iterable[str] = ()) -> None:
        self.lines: list[str] = []
        self.depth = 0
        self.expressions: dict[SSAValue, Expression] = {}
        self._taken = {*self.RESERVED, *taken}

    @property
    def text(self) -> str:
        return "\n".join([*self.lines, ""])

    def line(self, text: str = "") -> None:
        self.lines.append("    " * self.depth + text if text else "")

    @contextmanager
    def indented(self) -> Generator[None]:
        self.depth += 1
        yield
        self.depth -= 1

    def fresh(self, hint: str) -> str:
        """A name like `hint` that nothing in scope has."""
        base = name = identifier(hint)
        count = 1
        while name in self._taken:
            name = f"{base}_{(count := count + 1)}"
        self._taken.add(name)
        return name

    @contextmanager
    def scope(self) -> Generator[None]:
        """Names given inside are free again afterwards."""
        outer = set(self._taken)
        yield
        self._taken = outer

    def name(self, value: SSAValue, default: str = "v") -> str:
        """Give `value` a variable, named after it."""
        name = self.fresh(value.name_hint or default)
        self.bind(value, name)
        return name

    def bind(self, value: SSAValue, expression: Expression | str) -> None:
        """Let `value` print as `expression`. A string must need no parentheses."""
        self.expressions[value] = Expression(expression) if isinstance(expression, str) else expression

    def __getitem__(self, value: IndexLike) -> Expression:
        if isinstance(value, SSAValue):
            if value not in self.expressions and isinstance(value.owner, arith.ConstantOp):
                return self._arithmetic(value.owner) or Expression("")
            return self.expressions[value]
        index = Index.of(value)
        terms = [self[v] if by == 1 else infix(self[v], "*", Expression(str(by))) for v, by in index.terms]
        total = terms[0] if terms else Expression(str(index.constant))
        for term in terms[1:]:
            total = infix(total, "+", term)
        if terms and index.constant:
            total = infix(total, "+" if index.constant > 0 else "-", Expression(str(abs(index.constant))))
        return total

    def print_block(self, block: Block) -> None:
        for op in block.ops:
            self.print_op(op)

    def print_op(self, op: Operation) -> None:
        with located(op):
            if rule := self.rules.find(type(op)):
                rule(self, op)
            elif isinstance(op, scf.ForOp):
                self.print_for(op)
            elif isinstance(op, scf.IfOp):
                self.print_if(op)
            elif isinstance(op, scf.YieldOp):
                self._print_yield(op)
            elif expression := self._arithmetic(op):
                self.compute(op.results[0], expression, always_fold=isinstance(op, arith.ConstantOp))
            else:
                raise Error(
                    f"{op.name} is not supported here", fix="use scf.for, scf.if and index arithmetic"
                )

    def compute(self, value: SSAValue, expression: Expression, always_fold: bool = False) -> None:
        """Let `value` be a pure `expression`: a variable, or folded into its only use."""
        user = value.get_user_of_unique_use()
        used_beside = user is not None and user.parent is value.owner.parent and not user.regions
        foldable = used_beside and value.name_hint is None and len(expression.text) < 60
        if always_fold or (foldable and not isinstance(user, scf.YieldOp)):
            self.bind(value, expression)
        elif value.first_use is not None:
            self.define(value, expression)

    def _arithmetic(self, op: Operation) -> Expression | None:
        match op:
            case arith.ConstantOp(value=IntegerAttr(type=type_) as attr):
                return self.literal(bool(attr.value.data) if type_ == i1 else attr.value.data)
            case arith.ConstantOp(value=FloatAttr() as attr):
                return self.literal(attr.value.data)
        if (row := integer_op(op)) is None:
            return None
        return self.operation(op, row.symbol, *(self[operand] for operand in op.operands))

    def operation(self, op: Operation, symbol: str, *operands: Expression) -> Expression:
        """An op of `arithmetic`, by the symbol of its row."""
        match symbol:
            case "cast":
                return operands[0]
            case "select":
                return self.choice(*operands)
            case "min" | "max":
                return self.extreme(op, symbol, *operands)
            case "ceildiv":  # rounding the dividend up first could overflow
                lhs, rhs = operands
                is_ragged = infix(infix(lhs, "%", rhs), "!=", Expression("0"))
                return infix(infix(lhs, self.DIVIDE, rhs), "+", is_ragged)
            case _ if isinstance(op, arith.CmpiOp):
                return self.comparison(op, symbol, *operands)
            case _:
                return infix(operands[0], self.DIVIDE if symbol == "/" else symbol, operands[1])

    def comparison(self, op: arith.CmpiOp, symbol: str, lhs: Expression, rhs: Expression) -> Expression:
        return infix(lhs, symbol, rhs)

    def print_for(self, op: scf.ForOp) -> None:
        for argument, initial, result in zip(op.body.block.args[1:], op.iter_args, op.results, strict=True):
            self.define_variable(argument, self[initial])
            self.bind(result, self[argument])
        with self.scope(), self.loop_of(op):
            self.print_block(op.body.block)

    def loop_of(self, op: scf.ForOp) -> AbstractContextManager[None]:
        return self.loop(self.name(op.body.block.args[0], "i"), self[op.lb], self[op.ub], self[op.step])

    def print_if(self, op: scf.IfOp) -> None:
        for result in op.results:
            self.define_variable(result, None)
        with self.scope(), self.suite(self.if_header(self[op.cond])):
            self.print_block(op.true_region.block)
        if any(len(block.ops) > 1 or op.results for block in op.false_region.blocks):
            with self.scope(), self.else_suite():
                self.print_block(op.false_region.block)

    def _print_yield(self, op: scf.YieldOp) -> None:
        parent = op.parent_op()
        assert parent is not None
        pairs = (
            (self[result], self[value]) for result, value in zip(parent.results, op.operands, strict=True)
        )
        if changed := {variable.text: value for variable, value in pairs if variable != value}:
            self.assign(changed)

    @abstractmethod
    def literal(self, value: float) -> Expression: ...

    @abstractmethod
    def choice(self, condition: Expression, if_true: Expression, if_false: Expression) -> Expression: ...

    @abstractmethod
    def extreme(self, op: Operation, which: str, lhs: Expression, rhs: Expression) -> Expression: ...

    @abstractmethod
    def define(self, value: SSAValue, expression: Expression | str) -> None:
        """Declare a variable for `value` that never changes."""

    @abstractmethod
    def define_variable(self, value: SSAValue, initial: Expression | None) -> None:
        """Declare a variable for `value` that a loop or a branch assigns to."""

    @abstractmethod
    def assign(self, values: Mapping[str, Expression]) -> None:
        """Assign to several variables at once."""

    @abstractmethod
    def suite(self, header: str) -> Any:
        """A context in which lines are the body of the statement that `header` opens."""

    @abstractmethod
    def else_suite(self) -> Any: ...

    @abstractmethod
    def loop(self, index: str, start: Expression, stop: Expression, step: Expression) -> Any: ...

    @abstractmethod
    def if_header(self, condition: Expression) -> str: ...

    def arguments(self, values: Sequence[IndexLike | Expression | str]) -> str:
        """A comma-separated list."""
        return ", ".join(str(v if isinstance(v, Expression | str) else self[v]) for v in values)
