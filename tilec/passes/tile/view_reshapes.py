"""Turns reshapes of tensors that are already in DRAM into views."""

from __future__ import annotations

from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects import func
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import SSAValue
from xdsl.passes import ModulePass

from tilec.dialects import tile
from tilec.dialects.config import functions_of
from tilec.ir.builder import Builder
from tilec.ir.rewriting import ops_in, replace
from tilec.passes.tile.fuse import is_pending
from tilec.passes.tile.target import BlockLimits, target_of


@dataclass(frozen=True)
class ViewReshapes(ModulePass):
    """Between launches, makes a reshape cost nothing where the target can view one shape as the other.

    The result becomes a view of the input. If it is returned, or only the reverse view is legal, the launches
    that fill the input write through a view of the result instead. Any other reshape is left to be copied.
    """

    name = "tile-view-reshapes"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        for function in functions_of(op):
            for reshape in ops_in(function, tile.ReshapeOp) if ops_in(function, tile.LaunchOp) else ():
                is_row_major = not (tile.layout_of(reshape.input) or tile.layout_of(reshape.result))
                if is_row_major and reshape.parent_op() is function and not is_pending(reshape.input.owner):
                    _view(reshape, target_of(op).limits)


def _view(reshape: tile.ReshapeOp, limits: BlockLimits) -> None:
    def stays_in_rows(view: SSAValue, base: SSAValue) -> bool:
        return limits.can_view(base, tile.shape_of(view))

    base, result = tile.storage_of(reshape.input), reshape.result
    can_move = all(stays_in_rows(each, result) and not _is_returned(each) for each in _views_of(base))
    if not _is_returned(result) and all(stays_in_rows(each, base) for each in _views_of(result)):
        replace(reshape, Builder.before(reshape).value(tile.ViewOp(base, reshape.shape)))
    elif can_move and isinstance(alloc := base.owner, tile.AllocOp) and not alloc.attributes:
        builder = Builder.before(alloc)
        owner = builder.value(tile.AllocOp(result.type))
        replace(reshape, owner)
        replace(alloc, builder.value(tile.ViewOp(owner, tile.shape_of(base))))


def _is_returned(tensor: SSAValue) -> bool:
    return any(isinstance(use.operation, func.ReturnOp) for use in tensor.uses)


def _views_of(tensor: SSAValue) -> list[SSAValue]:
    """`tensor`, and the views of its memory."""
    users = (use.operation for use in tensor.uses)
    return [tensor, *(view for op in users if isinstance(op, tile.ViewOp) for view in _views_of(op.result))]
