"""The C++ printer that the rules for `cb`, `noc` and `tensix` ops write to."""

from __future__ import annotations

import re
from collections.abc import Generator, Iterable
from contextlib import AbstractContextManager, contextmanager
from typing import ClassVar

from xdsl.dialects import arith, scf
from xdsl.dialects.builtin import i1
from xdsl.ir import Operation, SSAValue

from tilec.analysis.tensix.integers import KernelIntegers
from tilec.analysis.tensix.wraps import SIGN_BIT
from tilec.codegen.cpp import CppPrinter
from tilec.codegen.printer import Expression, Rules, infix
from tilec.dialects import cb, tensix
from tilec.dialects.kernel import Index
from tilec.dialects.kernel.fields import WIDTH, WORD
from tilec.dialects.tile.index import constant_value
from tilec.ir.arithmetic import can_wrap, check_types

Term = Index | Expression
RULES = Rules()

_VENDOR_MACROS = "get_ct_arg sfpi_inline tt_l1_ptr tt_reg_ptr v_block v_else v_endblock v_endif"
_COMPACT_MACROS = """cb_reserve_back cb_push_back cb_wait_front cb_pop_front tile_regs_commit tile_regs_release
pack_reconfig_data_format pack_tile"""
_OPENERS = (cb.WaitFrontOp, cb.ReserveBackOp, tensix.TileRegsAcquireOp)
_CLOSERS = ("cb_push_back(", "cb_pop_front(", "tile_regs_release(")
_ZERO, _ONE = Expression("0"), Expression("1")


class KernelPrinter(CppPrinter):
    """Prints one kernel. Numbers are `uint32_t`, as in the kernel API, and signed only where it matters."""

    rules: ClassVar = RULES
    RESERVED: ClassVar = CppPrinter.RESERVED | {*_VENDOR_MACROS.split(), *_COMPACT_MACROS.split()}
    INDEX: ClassVar = "uint32_t"

    def __init__(self, kernel: tensix.KernelOp, taken: Iterable[str] = ()) -> None:
        super().__init__(taken)
        self.kernel = kernel
        self.headers: set[str] = set()
        self.functions: set[str] = set()
        self.variables: set[str] = set()
        self.routines: dict[str, str] = {}
        """The definition of each function in the namespace `vector`."""
        self.elsewhere: dict[SSAValue, tuple[str, str]] = {}
        """For a buffer that cores lack: the variables for whether this one has it (if any does), and for its base."""
        self._integers = KernelIntegers(WIDTH)
        self._ints: set[SSAValue] = set()
        """Values that are folded into expressions of type `int`, which must stay below the sign bit."""

    def fresh(self, hint: str) -> str:
        name = super().fresh(hint)
        self.variables.add(name)
        return name

    def print_op(self, op: Operation) -> None:
        """Each use of the buffers, from the first wait to the last pop, is a paragraph."""
        check_types(op, WIDTH)
        opens = isinstance(op, _OPENERS) or op.regions or op.dialect_name() == "arith"
        if opens and not isinstance(op, arith.ConstantOp) and self.lines[-1].lstrip().startswith(_CLOSERS):
            self.line()
        super().print_op(op)

    def compute(self, value: SSAValue, expression: Expression, always_fold: bool = False) -> None:
        user = value.get_user_of_unique_use()
        if isinstance(user, scf.ForOp) and value in (user.lb, user.ub) and value.name_hint is None:
            always_fold |= value.owner.parent is user.parent
        super().compute(value, expression, always_fold)

    def define(self, value: SSAValue, expression: Expression | str) -> None:
        self._ints.discard(value)
        super().define(value, expression)

    def operation(self, op: Operation, symbol: str, *operands: Expression) -> Expression:
        """Literals and truths are `int` in C++, so they are cast where the result needs a word."""
        is_shift, (result,) = symbol in ("<<", ">>"), op.results
        typed = op.operands[:1] if is_shift else op.operands[1:] if symbol == "select" else op.operands
        if symbol not in ("min", "max") and all(map(self._is_int, typed)):
            if can_wrap(op) and self._is_signed(result):
                operands = Expression(f"uint32_t({operands[0]})"), *operands[1:]
            else:
                self._ints.add(result)
        expression = super().operation(op, symbol, *operands)
        if is_shift and not self._is_below(op.operands[1], WIDTH):  # C++ leaves a longer shift undefined
            return self.choice(infix(operands[1], "<", self[WIDTH]), expression, _ZERO)
        return expression

    def term(self, term: Term) -> Expression:
        return term if isinstance(term, Expression) else self[term]

    def apply(self, function: str, *arguments: Term | str, header: str | None = None) -> Expression:
        """A call as an expression. `header` declares the function, unless every kernel has it."""
        self.functions.add(function.partition("<")[0])
        if header is not None:
            self.headers.add(header)
        return Expression(f"{function}({self.arguments(arguments)})")

    def call(self, function: str, *arguments: Term | str, header: str | None = None) -> None:
        self.line(f"{self.apply(function, *arguments, header=header)};")

    def call_routine(
        self,
        function: str,
        header: str,
        words: Iterable[str] = (),
        extra: Iterable[str] = (),
        /,
        **arguments: Term | str,
    ) -> None:
        """Call a function of the vector unit through a wrapper, so that its code is there only once.

        `words` tell one wrapper of a function from another, and `extra` are constant arguments.
        """
        choices = re.findall(r"(?:PoolType::|REDUCE_)(\w+)", function)
        name = "_".join([function.partition("<")[0], *choices, *words]).lower()
        parameters = ", ".join(f"uint32_t {parameter}" for parameter in arguments)
        self.routines[name] = (
            f"void {name}({parameters}) {{ ::{function}({', '.join([*arguments, *extra])}); }}"
        )
        self.call(f"vector::{name}", *arguments.values(), header=header)

    def sum(self, *terms: Term | tuple[Term, Term]) -> Expression:
        """The sum of `terms`, of which a pair is a product, without the zeros and ones."""
        total = _ZERO
        for term in terms:
            part = self._product(*term) if isinstance(term, tuple) else self.term(term)
            if part != _ZERO:
                total = part if total == _ZERO else infix(total, "+", part)
        return total

    def _product(self, lhs: Term, rhs: Term) -> Expression:
        left, right = self.term(lhs), self.term(rhs)
        if _ZERO in (left, right):
            return _ZERO
        return left if right == _ONE else infix(left, "*", right)

    @contextmanager
    def repeat(self, count: Index, hint: str = "tile") -> Generator[Expression]:
        """A loop of `count` steps, or none if that is 1. It gives the loop's index."""
        if self[count] == _ONE:
            yield _ZERO
            return
        with self.scope():
            index = self.fresh(hint)
            with self.loop(index, _ZERO, self[count], _ONE):
                yield Expression(index)

    def loop_of(self, op: scf.ForOp) -> AbstractContextManager[None]:
        end = self._integers.bounds(op.ub).most - 1 + self._integers.bounds(op.step).most
        if not self._is_signed(op.lb, op.ub, op.step) and end < SIGN_BIT:
            return super().loop_of(op)
        index, start, stop = self.name(op.body.block.args[0], "i"), self[op.lb], self[op.ub]
        return self.suite(
            f"for (uint32_t {index} = {start}; int32_t({index}) < int32_t({stop}); {index} += {self[op.step]})"
        )

    def literal(self, value: float) -> Expression:
        if 0 <= value < SIGN_BIT:
            return super().literal(value)
        return Expression(f"uint32_t({value})" if -SIGN_BIT <= value < 0 else f"{value % WORD}u")

    def extreme(self, op: Operation, which: str, lhs: Expression, rhs: Expression) -> Expression:
        self.headers.add("<algorithm>")
        if isinstance(op, arith.MinSIOp | arith.MaxSIOp) and self._is_signed(*op.operands):
            return Expression(f"uint32_t(std::{which}<int32_t>({lhs}, {rhs}))")
        return Expression(f"std::{which}<uint32_t>({lhs}, {rhs})")

    def comparison(self, op: arith.CmpiOp, symbol: str, lhs: Expression, rhs: Expression) -> Expression:
        if self._is_signed(*op.operands):
            return super().comparison(op, symbol, lhs, rhs)
        return infix(lhs, symbol, rhs)

    def _is_signed(self, *values: SSAValue) -> bool:
        """Whether one of `values` may have its sign bit set."""
        return not all(self._is_below(value, SIGN_BIT) for value in values)

    def _is_below(self, value: SSAValue, limit: int) -> bool:
        least, most = self._integers.bounds(value)
        return least >= 0 and most < limit

    def _is_int(self, value: SSAValue) -> bool:
        if constant_value(value) is not None:
            return not self._is_signed(value)
        return value.type == i1 or value in self._ints
