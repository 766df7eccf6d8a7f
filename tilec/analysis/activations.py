"""The values that the option `activations` may round: those that a program computes and then multiplies."""

from __future__ import annotations

from collections.abc import Sequence

from xdsl.dialects import func
from xdsl.ir import Operation, SSAValue

from tilec.dialects import tile
from tilec.dialects.tile.shapes import RearrangeOp
from tilec.support.diagnostics import position_of
from tilec.support.storage import Storage

_MOVES = RearrangeOp | tile.PatchesOp | tile.ConversionOp | tile.ConcatOp


def activation_formats(function: func.FuncOp, storage: Storage) -> dict[SSAValue, str]:
    """Each takes the format for the layer that multiplies it. If several do, the last decides."""
    formats: dict[SSAValue, str] = {}
    for product in products_in(function):
        operands = product.operands[: _factors(product)]
        if format := storage.of(layer_of(product)):
            formats |= {value: format for operand in operands for value in _on_the_way_to(operand)}
    return formats


def products_in(function: func.FuncOp) -> list[tile.ScheduledOp]:
    return [op for op in function.body.ops if isinstance(op, tile.ScheduledOp)]


def layer_of(op: tile.TensorOp) -> str:
    return position.layer if (position := position_of(op)) else ""


def _on_the_way_to(operand: SSAValue) -> list[SSAValue]:
    """Back to the ops that compute it. Inputs, constants and what is gathered from them stay as they are."""
    found, waiting, is_computed = dict[SSAValue, None](), [operand], False
    while waiting:
        op = (value := waiting.pop()).owner
        if value in found or not isinstance(op, tile.TensorOp) or isinstance(op, tile.IndirectOp):
            continue
        if op.operands and tile.is_float(tile.element_of(value)) and tile.layout_of(value) is None:
            found[value], is_computed = None, is_computed or not _passed_on(op)
            waiting += _passed_on(op)
    return [x for x in found if is_computed and _is_only_summed(x)]


def _passed_on(op: Operation) -> Sequence[SSAValue]:
    """The operands whose values `op` only moves or hides."""
    if isinstance(op, tile.SelectOp) and isinstance(op.if_false.owner, tile.FillOp):
        return [op.if_true]
    return op.operands if isinstance(op, _MOVES) else ()


def _is_only_summed(value: SSAValue) -> bool:
    """By products, or as a residual. A result, a cache, an index or a mask must not be rounded."""
    waiting = [value]
    while waiting:
        for use in (x := waiting.pop()).uses:
            if x in _passed_on(op := use.operation) and tile.is_float(tile.element_of(op.results[0])):
                waiting += op.results
            elif not (
                isinstance(op, tile.AddOp) or (isinstance(op, tile.ScheduledOp) and use.index < _factors(op))
            ):
                return False
    return True


def _factors(product: tile.ScheduledOp) -> int:
    return 3 if isinstance(product, tile.AttentionOp) else 2
