"""The values that the option `activations` may round: those that a program computes and then multiplies."""

from __future__ import annotations

from xdsl.dialects import func
from xdsl.ir import SSAValue

from tilec.dialects import tile
from tilec.dialects.tile.shapes import RearrangeOp
from tilec.support.diagnostics import position_of
from tilec.support.storage import Storage

_PASS_ON = RearrangeOp | tile.ConversionOp | tile.ConcatOp


def activation_formats(function: func.FuncOp, storage: Storage) -> dict[SSAValue, str]:
    """Each takes the format for the layer that multiplies it. If several do, the last decides."""
    formats: dict[SSAValue, str] = {}
    for product in products_in(function):
        operands = product.operands[: 3 if isinstance(product, tile.AttentionOp) else 2]
        if format := storage.of(layer_of(product)):
            formats |= {value: format for operand in operands for value in _on_the_way_to(operand)}
    return formats


def products_in(function: func.FuncOp) -> list[tile.ScheduledOp]:
    return [op for op in function.body.ops if isinstance(op, tile.ScheduledOp)]


def layer_of(op: tile.TensorOp) -> str:
    return position.layer if (position := position_of(op)) else ""


def _on_the_way_to(operand: SSAValue) -> list[SSAValue]:
    """Back to the ops that compute it. Inputs, constants, results and what is gathered from them stay as they are."""
    found, waiting, is_computed = dict[SSAValue, None](), [operand], False
    while waiting:
        op = (value := waiting.pop()).owner
        if value in found or not isinstance(op, tile.TensorOp) or isinstance(op, tile.IndirectOp):
            continue
        if op.operands and tile.is_float(tile.element_of(value)) and tile.layout_of(value) is None:
            found[value], is_computed = None, is_computed or not isinstance(op, _PASS_ON)
            waiting += op.operands if isinstance(op, _PASS_ON) else ()
    return [
        x for x in found if is_computed and not any(isinstance(u.operation, func.ReturnOp) for u in x.uses)
    ]
