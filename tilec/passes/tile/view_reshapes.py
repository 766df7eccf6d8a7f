"""Turns reshapes of tensors that are already in DRAM into views."""

from __future__ import annotations

from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects import func
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Operation, SSAValue
from xdsl.passes import ModulePass

from tilec.dialects import tile
from tilec.dialects.config import functions_of
from tilec.dialects.tile.memory import views_of
from tilec.ir.builder import Builder
from tilec.ir.rewriting import replace
from tilec.passes.tile.target import BlockLimits, target_of
from tilec.passes.tile.whole_ops import is_pending, users_of
from tilec.passes.tile.writes import Writes


@dataclass(frozen=True)
class ViewReshapes(ModulePass):
    """Between launches, makes a reshape cost nothing where the target can view one shape as the other.

    The result becomes a view of the input. If it is returned, or only the reverse view is legal, the launches
    that fill the input write through a view of the result instead. Any other reshape is left to be copied.

    An op whose value outlives a write to its operand first gets a copy to read, so that neither a view nor
    a later fold makes it an alias. Fusion makes that copy free wherever it is not needed.
    """

    name = "tile-view-reshapes"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        limits = target_of(op).limits
        for function in functions_of(op):
            for view in (inner for inner in function.body.ops if isinstance(inner, tile.ViewOp)):
                view.operands = [tile.storage_of(view.base)]  # so that no later pass meets a view of a view
            _copy_overwritten_operands(function)
            ops = list(function.body.ops)
            if not any(isinstance(inner, tile.LaunchOp) for inner in ops):
                continue
            for reshape in (inner for inner in ops if isinstance(inner, tile.ReshapeOp)):
                is_row_major = not (tile.layout_of(reshape.input) or tile.layout_of(reshape.result))
                if is_row_major and not is_pending(reshape.input.owner):
                    _view(reshape, limits)


def _copy_overwritten_operands(function: func.FuncOp) -> None:
    writes, needed_until = Writes(function), dict[Operation, int]()
    copies: list[tuple[Operation, int]] = []
    for op in reversed(list(function.body.ops)):
        if not isinstance(op, tile.TensorOp | tile.ViewOp):
            continue
        needed_until[op] = max([writes.last_use(op), *(needed_until.get(user, 0) for user in users_of(op))])
        for position, tensor in enumerate(op.operands):
            may_alias = is_pending(op) and not isinstance(op, tile.ScheduledOp)
            if may_alias and writes.next_write(tensor, op) <= needed_until[op]:
                copies.append((op, position))
    for op, position in copies:
        tensor = op.operands[position]
        op.operands[position] = Builder.before(op).value(tile.CastOp(tensor, tile.element_of(tensor)))


def _view(reshape: tile.ReshapeOp, limits: BlockLimits) -> None:
    def stays_in_rows(view: SSAValue, base: SSAValue) -> bool:
        return limits.can_view(base, tile.shape_of(view))

    def can_move(base: SSAValue) -> bool:
        return all(stays_in_rows(each, result) and not _is_returned(each) for each in views_of(base))

    base, result = tile.storage_of(reshape.input), reshape.result
    if not _is_returned(result) and all(stays_in_rows(each, base) for each in views_of(result)):
        replace(reshape, Builder.before(reshape).value(tile.ViewOp(base, reshape.shape)))
    elif isinstance(alloc := base.owner, tile.AllocOp) and not alloc.attributes and can_move(base):
        builder = Builder.before(alloc)
        owner = builder.value(tile.AllocOp(result.type))
        replace(reshape, owner)
        replace(alloc, builder.value(tile.ViewOp(owner, tile.shape_of(base))))


def _is_returned(tensor: SSAValue) -> bool:
    return any(isinstance(use.operation, func.ReturnOp) for use in tensor.uses)
