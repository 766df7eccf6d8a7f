"""Keeps 8-bit weights in bytes, on a target that cannot compute in their type."""

from __future__ import annotations

from xdsl.dialects import func
from xdsl.dialects.builtin import bf16, f32, i1
from xdsl.ir import Attribute, SSAValue

from tilec.dialects import tile
from tilec.dialects.tile.shapes import RearrangeOp
from tilec.ir.builder import Builder
from tilec.passes.tile.target import BlockLimits


def narrow_weights(function: func.FuncOp, limits: BlockLimits) -> dict[SSAValue, list[SSAValue]]:
    """Each 8-bit input or constant that is only read as floats, with the values on the way to those, and those."""
    constants = [op.result for op in function.body.ops if isinstance(op, tile.ConstantOp)]
    elements = {value: getattr(value.type, "element_type", i1) for value in (*function.args, *constants)}
    lacking = (x for x, it in elements.items() if it.bitwidth == 8 and str(it) not in limits.element_types)
    return {weight: read for weight in lacking if limits.byte_types and (read := _reads(weight))}


def keep_narrow(function: func.FuncOp, limits: BlockLimits) -> dict[SSAValue, Attribute]:
    """Decode each narrow weight where it is loaded. Gives the types that follow from that."""
    types: dict[SSAValue, Attribute] = {}
    for weight, read in narrow_weights(function, limits).items():
        element = tile.element_of(weight)
        stored = element if str(element) in limits.byte_types else tile.ELEMENT_TYPES["ui8"]
        wide = bf16 if all(tile.element_of(each) in (element, bf16) for each in read) else f32
        codes = [weight, *(each for each in read if _gathers_rows_of(weight, each))]
        for value in (weight, *(each for each in read if tile.element_of(each) == element)):
            types[value] = tile.tensor(
                tile.shape_of(value), stored if value in codes else wide, tile.layout_of(value)
            )
        for value in codes:
            _decode(value, stored, wide, codes)
    return types


def _reads(weight: SSAValue) -> list[SSAValue]:
    """Nothing, if it has any other use than to be moved and cast to floats."""
    found, waiting = list[SSAValue](), [weight]
    while waiting:
        value = waiting.pop()
        for op in (use.operation for use in value.uses):
            is_moved = isinstance(op, RearrangeOp | tile.GatherOp) and op.operands[0] is value
            is_cast = isinstance(op, tile.CastOp | tile.DecodeOp) and tile.is_float(
                tile.element_of(op.result)
            )
            if not (is_moved or is_cast):
                return []
            found += op.results
            waiting += op.results * is_moved
    return found


def _gathers_rows_of(weight: SSAValue, value: SSAValue) -> bool:
    """Whole rows are copied as they are, so that a table is not decoded for the sake of a few of them."""
    return isinstance(op := value.owner, tile.GatherOp) and op.input is weight and op.axis < len(op.shape) - 1


def _decode(value: SSAValue, stored: tile.Element, wide: tile.Element, codes: list[SSAValue]) -> None:
    element, users = tile.element_of(value), (use.operation for use in value.uses)
    if readers := {op for op in users if not (op.results[0] in codes or isinstance(op, tile.DecodeOp))}:
        op = tile.CastOp(value, wide) if stored == element else tile.DecodeOp(value, str(element), wide)
        decoded = Builder.after_definition(value).value(op, value.name_hint)
        value.replace_uses_with_if(decoded, lambda use: use.operation in readers)
