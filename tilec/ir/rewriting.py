"""xDSL's rewriting, with source locations kept."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from functools import cache
from typing import TypeVar, cast

from xdsl.dialects import arith
from xdsl.ir import Attribute, Operation, SSAValue
from xdsl.pattern_rewriter import (
    GreedyRewritePatternApplier,
    PatternRewriter,
    PatternRewriteWalker,
    RewritePattern,
)
from xdsl.rewriter import InsertPoint, Rewriter
from xdsl.transforms.dead_code_elimination import is_trivially_dead

from tilec.support.diagnostics import located, names_a_line

OpT = TypeVar("OpT", bound=Operation)


def ops_in(root: Operation, kind: type[OpT]) -> list[OpT]:
    """The ops of one kind under `root`, in program order. It is safe to rewrite while iterating."""
    ops = _collect(root, [root])
    wanted = {each for each in set(map(type, ops)) if _is_subclass(each, kind)}
    return cast(list[OpT], [op for op in ops if type(op) in wanted])


_is_subclass = cache(issubclass)  # which is slow on abstract classes


def _collect(parent: Operation, ops: list[Operation]) -> list[Operation]:
    """`Operation.walk`, without passing each op up through three generators for each level of nesting."""
    for region in parent.regions:
        for block in region.blocks:
            op = block.first_op
            while op is not None:
                ops.append(op)
                if op.regions:
                    _collect(op, ops)
                op = op._next_op  # pyright: ignore[reportPrivateUsage]
    return ops


def ops_between(previous: Operation | None, following: Operation) -> list[Operation]:
    """The ops ahead of `following`, back to `previous` or else to the start of their block."""
    ops, op = list[Operation](), following.prev_op
    while op is not None and op is not previous:
        ops.append(op)
        op = op.prev_op
    return ops[::-1]


def ancestors(op: Operation) -> Iterator[Operation]:
    """The ops around `op`, innermost first."""
    while (parent := op.parent_op()) is not None:
        yield (op := parent)


def inherit_location(op: Operation, source: Operation) -> None:
    """Give `op` the location of `source`, unless it has its own."""
    if not names_a_line(op.location):
        op.location = source.location


def replace(op: Operation, *values: SSAValue) -> None:
    """Erase `op`, with `values` taking over the uses and the names of its results."""
    Rewriter.replace_op(op, [], values)


def erase_unused(root: Operation) -> None:
    """Erase the ops that have no effect and whose results nothing uses."""
    for op in reversed(_collect(root, [])):
        if op.results and is_trivially_dead(op):
            Rewriter.erase_op(op)


def gather_constants(root: Operation, point: InsertPoint) -> None:
    """Leave one `arith.constant` of each value under `root`, at `point`, which must come before them all."""
    kept: dict[Attribute, arith.ConstantOp] = {}
    for op in ops_in(root, arith.ConstantOp):
        if op is point.insert_before:
            point = InsertPoint.after(op)
        if (first := kept.setdefault(op.value, op)) is not op:
            replace(op, first.result)
        else:
            op.detach()
            Rewriter.insert_op(op, point)


class _KeepLocations(RewritePattern):
    def __init__(self, pattern: RewritePattern) -> None:
        self.pattern = pattern

    def match_and_rewrite(self, op: Operation, rewriter: PatternRewriter, /) -> None:
        rewriter.operation_insertion_handler.append(lambda new: inherit_location(new, op))
        try:
            with located(op):
                self.pattern.match_and_rewrite(op, rewriter)
        finally:
            rewriter.operation_insertion_handler.pop()


def apply_patterns(root: Operation, *patterns: RewritePattern, repeat: bool = True) -> None:
    """Apply `patterns` under `root`, until none matches or else once. New ops take the matched op's location."""
    pattern = _KeepLocations(GreedyRewritePatternApplier(list(patterns), dce_enabled=False))
    for region in root.regions:
        PatternRewriteWalker(pattern, apply_recursively=repeat).rewrite_region(region)


def defined_by(ops: Iterable[Operation]) -> list[SSAValue]:
    """The results of each op, and then the arguments of its blocks."""
    values: list[SSAValue] = []
    for op in ops:
        values += op.results
        if op.regions:
            values += (value for region in op.regions for block in region.blocks for value in block.args)
    return values


def values_from_outside(op: Operation) -> list[SSAValue]:
    """The values that `op` and the ops in it use but do not define, in order of first use."""
    used = (operand for inner in _collect(op, [op]) for operand in inner.operands)
    return [value for value in dict.fromkeys(used) if not op.is_ancestor(value.owner)]
