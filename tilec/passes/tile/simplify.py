"""Rewrites of whole-tensor ops that give every target less to do."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects import func
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Operation, SSAValue
from xdsl.passes import ModulePass
from xdsl.pattern_rewriter import PatternRewriter, RewritePattern
from xdsl.rewriter import Rewriter

from tilec.codegen.printer import Rules
from tilec.dialects import tile
from tilec.dialects.config import functions_of, options_of
from tilec.dialects.tile.composites import CHANNELS_FIRST, CHANNELS_LAST
from tilec.ir.formulas import Formula, uniform_value
from tilec.ir.rewriting import apply_patterns, erase_unused

_FEW_ROWS = 32
"""No matrix unit works on fewer at once."""

RULES = Rules()
"""Each gives a value that equals its op's result, or None."""


@RULES.on(tile.MatmulOp)
def _fold_batch_into_rows(op: tile.MatmulOp, lhs: Formula, rhs: Formula) -> Formula | None:
    """`[32, 1, K] @ [K, N]` would read the weights 32 times, each for one row."""
    *batch, rows, depth = lhs.shape
    if len(rhs.shape) > 2 or math.prod(batch) == 1 or rows >= _FEW_ROWS:
        return None
    stacked = lhs.reshape((math.prod(batch) * rows, depth))
    product = tile.MatmulOp(stacked.value, rhs.value, tile.element_of(op.result))
    product.properties.update(op.properties)
    return lhs.build(product).reshape(op.shape)


@RULES.on(tile.AttentionOp)
def _fold_heads_into_rows(
    op: tile.AttentionOp, q: Formula, k: Formula, v: Formula, *mask: Formula
) -> Formula | None:
    """Heads of one query each that share their keys would read them once for each head."""
    if (
        len(q.shape) < 3
        or q.shape[-2] > 1
        or (heads := q.shape[-3]) == 1
        or op.where is not None
        or not options_of(op).tuned
    ):
        return None
    if any(math.prod(x.shape[-3:-2]) > 1 for x in (k, v)) or any(tile.is_writable(x.value) for x in mask):
        return None
    folded = op.clone()
    for position, x in [(0, q), *((3, each) for each in mask)]:
        *batch, width = (*x.shape[:-3], 1, x.shape[-1])
        rows = x.reshape((*batch, math.prod(x.shape[-3:-2]), width))
        folded.operands[position] = rows.stretch((*batch, heads, width)).value
    type = tile.tensor((*op.shape[:-3], 1, heads, op.shape[-1]), q.element)
    Rewriter.replace_value_with_new_type(folded.result, type)
    return q.build(folded).reshape(op.shape)


@RULES.on(tile.TransposeOp)
def _join_transposes(op: tile.TransposeOp, x: Formula) -> Formula | None:
    if isinstance(inner := op.input.owner, tile.TransposeOp):
        order = [inner.permutation[axis] for axis in op.permutation]
        return x.build(tile.TransposeOp(inner.input, order))
    if (
        isinstance(inner, tile.ReshapeOp)
        and _is_made_channels_first(inner.input)
        and op.permutation == (0, 2, 1)
    ):
        # An image's pixels become tokens.
        image = Formula(inner.input.owner.operands[0], x.inserter)  # pyright: ignore[reportAttributeAccessIssue]
        return image.reshape(op.shape) if image.shape[::3] == op.shape[::2] else None
    moved = [axis for axis in op.permutation if x.shape[axis] > 1]
    return x.reshape(op.shape) if moved == sorted(moved) else None


@RULES.on(tile.ReduceOp)
def _pool_channels_last(op: tile.ReduceOp, x: Formula) -> Formula | None:
    if not (options_of(op).tuned and op.keepdims and op.axis > 1 and _is_made_channels_first(op.input)):
        return None
    image = x.build(tile.TransposeOp(x.value, CHANNELS_LAST))
    return x.build(tile.TransposeOp(image.reduce(op.kind.data, op.axis - 1).value, CHANNELS_FIRST))


@RULES.on(tile.SliceOp)
def _join_slices(op: tile.SliceOp, x: Formula) -> Formula | None:
    if isinstance(inner := op.input.owner, tile.SliceOp):
        starts = [first + at * by for first, at, by in zip(inner.starts, op.starts, inner.steps, strict=True)]
        steps = [outer * by for outer, by in zip(op.steps, inner.steps, strict=True)]
        return x.build(tile.SliceOp(inner.input, starts, op.shape, steps))
    return x if op.shape == x.shape and set(op.steps) <= {1} else None


@RULES.on(tile.SelectOp)
def _choose_now(op: tile.SelectOp, condition: Formula, *choices: Formula) -> Formula | None:
    holds = uniform_value(condition.value)
    return (
        _keep_channels_last(op, condition, *choices)
        if holds is None
        else choices[not holds].stretch(op.shape)
    )


@RULES.on(tile.ElementwiseOp, tile.ConcatOp)
def _keep_channels_last(op: tile.TensorOp, *operands: Formula) -> Formula | None:
    """A model's images are channels-first. Its transposes sink from one convolution to the next, and cancel there."""
    if len(op.shape) != 4 or not any(_is_made_channels_first(x.value) for x in operands):
        return None
    padded = (x.reshape((1,) * (4 - len(x.shape)) + x.shape) if x.shape else x for x in operands)
    moved = [x.build(tile.TransposeOp(x.value, CHANNELS_LAST)).value if x.shape else x.value for x in padded]
    type = tile.tensor([op.shape[axis] for axis in CHANNELS_LAST], tile.element_of(op.result))
    if isinstance(op, tile.ConcatOp):
        image = tile.ConcatOp(moved, CHANNELS_FIRST[op.axis])
    else:
        image = op.create(operands=moved, result_types=[type], properties={**op.properties})
    return operands[0].build(tile.TransposeOp(operands[0].build(image).value, CHANNELS_FIRST))


def _is_made_channels_first(x: SSAValue) -> bool:
    op = x.owner
    return isinstance(op, tile.TransposeOp) and op.permutation == CHANNELS_FIRST and _is_computed(op.input)


def _is_computed(x: SSAValue) -> bool:
    return isinstance(x.owner, tile.Conv2dOp | tile.ElementwiseOp | tile.ConcatOp | tile.ReduceOp) or (
        isinstance(x.owner, tile.ReshapeOp) and isinstance(x.owner.input.owner, tile.Conv2dOp)
    )


class SimplifyOp(RewritePattern):
    def match_and_rewrite(self, op: Operation, rewriter: PatternRewriter, /) -> None:
        if not (isinstance(op, tile.TensorOp) and op.operands and _is_plain(op)):
            return
        if all(isinstance(each.owner, tile.ConstantOp | tile.FillOp) for each in op.operands):
            from tilec.passes.tile.fold_constants import fold

            fold(op, rewriter)
        if not rewriter.has_done_action and (rule := RULES.find(type(op))):
            simpler = rule(op, *(Formula(each, rewriter) for each in op.operands))
            if simpler is not None:
                rewriter.replace(op, [], [simpler.value])


def _is_plain(op: tile.TensorOp) -> bool:
    """A rewrite must lose no layout, and must not delay the read of a tensor that a launch may yet change."""
    if (
        not isinstance(op.parent_op(), func.FuncOp)
        or {*op.attributes} - {tile.AttentionOp.FINITE_VALUES}
        or getattr(op, "into", None)
    ):
        return False
    read = op.operands[:1] if isinstance(op, tile.ScheduledOp) else op.operands
    earlier = [each for x in read for each in _rearranged(x)]
    return not any(map(tile.is_writable, earlier)) and not any(
        tile.layout_of(x) or (tile.is_writable(x) and not isinstance(op, tile.ScheduledOp))
        for x in (*read, *earlier, op.result)
    )


def _rearranged(x: SSAValue) -> Iterator[SSAValue]:
    """What `x` was before each op that a rewrite may look through."""
    yield from x.owner.operands if isinstance(x.owner, tile.TransposeOp | tile.SliceOp) else ()
    while isinstance(x.owner, tile.ReshapeOp):
        yield (x := x.owner.input)


@dataclass(frozen=True)
class Simplify(ModulePass):
    """Folds constants, joins transposes and slices, and keeps images channels-last between convolutions.

    It also folds a batch of few rows into the rows of a matmul whose weights have no batch, and likewise
    heads of one query that share their keys.
    """

    name = "tile-simplify"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        for function in functions_of(op):
            apply_patterns(function, SimplifyOp())
            erase_unused(function)
