"""Rewrites of whole-tensor ops that give every target less to do."""

from __future__ import annotations

import math
from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects import func
from xdsl.dialects.builtin import ModuleOp
from xdsl.passes import ModulePass
from xdsl.pattern_rewriter import PatternRewriter, RewritePattern, op_type_rewrite_pattern

from tilec.dialects import tile
from tilec.ir.rewriting import apply_patterns

_FEW_ROWS = 32
"""No matrix unit works on fewer at once."""


class FoldBatchIntoRows(RewritePattern):
    """`[32, 1, K] @ [K, N]` would read the weights 32 times, each for one row."""

    @op_type_rewrite_pattern
    def match_and_rewrite(self, op: tile.MatmulOp, rewriter: PatternRewriter) -> None:
        *batch, rows, depth = tile.shape_of(op.lhs)
        is_plain = isinstance(op.parent_op(), func.FuncOp) and len(op.operands) == 2 and not op.attributes
        is_shared = len(tile.shape_of(op.rhs)) == 2 and math.prod(batch) > 1
        if is_plain and is_shared and rows < _FEW_ROWS and not any(map(tile.layout_of, (op.lhs, op.result))):
            lhs = tile.ReshapeOp(op.lhs, (math.prod(batch) * rows, depth))
            product = tile.MatmulOp(lhs.result, op.rhs, tile.element_of(op.result))
            product.properties.update(op.properties)
            rewriter.replace(op, [lhs, product, tile.ReshapeOp(product.result, op.shape)])


@dataclass(frozen=True)
class Simplify(ModulePass):
    """Folds a batch of few rows into the rows of a matmul whose weights have no batch."""

    name = "tile-simplify"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        apply_patterns(op, FoldBatchIntoRows(), repeat=False)
