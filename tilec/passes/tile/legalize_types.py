"""Replaces the element types that a target lacks, or refuses them."""

from __future__ import annotations

from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects import func
from xdsl.dialects.builtin import FunctionType, ModuleOp, TensorType
from xdsl.ir import Attribute, Operation, SSAValue
from xdsl.passes import ModulePass
from xdsl.rewriter import Rewriter

from tilec.dialects import tile
from tilec.dialects.config import functions_of
from tilec.dialects.signature import HOST_TYPE, host_type
from tilec.dialects.tile.sources import scalar_attr
from tilec.passes.tile.integer_ranges import IntegerRanges, contains, exact_range
from tilec.passes.tile.target import BlockLimits, BlockTarget, target_of
from tilec.support.diagnostics import Error

_STAND_INS = {
    "i1": ("i8", "bf16", "f32"),
    "i8": ("i32", "bf16", "f32"),
    "ui8": ("i32", "bf16", "f32"),
    "i16": ("i32", "f32"),
    "i32": ("f32",),
    "i64": ("i32", "f32"),
    "f16": ("f32",),
    "bf16": ("f32",),
}


@dataclass(frozen=True)
class LegalizeTypes(ModulePass):
    """Widens each element type that the target lacks to one that holds every value exactly, or refuses it.

    Integers may become floats where their bounds show that nothing wraps or rounds. The function keeps its
    first type as `tile.host_type`, and the host converts on the way in and out.
    """

    name = "tile-legalize-types"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        for function in functions_of(op):
            _legalize(function, target_of(op))


def _legalize(function: func.FuncOp, target: BlockTarget) -> None:
    ranges, signature, limits = IntegerRanges(), host_type(function), target.limits
    replaced = {
        value: type
        for value in _tensors(function)
        if (type := _legal_type(value, limits, target.chip.name, ranges)) != value.type
    }
    for value, type in replaced.items():
        _convert_literal(value.owner, type)
        Rewriter.replace_value_with_new_type(value, type)
    returned = function.get_return_op()
    assert returned is not None
    function.function_type = FunctionType.from_lists(function.body.block.arg_types, returned.operand_types)
    if function.function_type != signature:
        function.attributes[HOST_TYPE] = signature


def _tensors(function: func.FuncOp) -> list[SSAValue]:
    def is_table(value: SSAValue) -> bool:
        users = [use.operation for use in value.uses]
        return isinstance(value.owner, tile.ConstantOp) and all(isinstance(u, tile.LookupOp) for u in users)

    values = (
        value
        for op in function.walk()
        for value in (
            *(a for region in op.regions for block in region.blocks for a in block.args),
            *op.results,
        )
    )
    return [value for value in values if isinstance(value.type, TensorType) and not is_table(value)]


def _legal_type(value: SSAValue, limits: BlockLimits, chip: str, ranges: IntegerRanges) -> Attribute:
    element, layout, available = tile.element_of(value), tile.layout_of(value), limits.element_types
    if layout is not None and not limits.paged:
        raise Error(
            f"#tile.tiled is the layout of Tensix chips, and {chip} does not have it",
            value,
            fix="use row-major tensors, or target wormhole or blackhole",
        )
    if str(element) in available:
        return value.type
    bounds = None if tile.is_float(element) else ranges[value]
    stand_in = next(
        (tile.ELEMENT_TYPES[name] for name in _STAND_INS.get(str(element), ()) if name in available), None
    )
    if stand_in is None or (
        bounds and not all(contains(exact_range(t), bounds) for t in (element, stand_in))
    ):
        raise Error(
            f"{chip} has no {element}, and none of its types gives exactly the same result here",
            value,
            fix=f"use {' or '.join(available)}, or another target",
            kind="unsupported-type",
        )
    return tile.tensor(tile.shape_of(value), stand_in, layout)


def _convert_literal(op: Operation | object, type: Attribute) -> None:
    if isinstance(op, tile.FillOp):
        op.value = scalar_attr(op.number, tile.element_of(type))
    elif isinstance(op, tile.ConstantOp):
        from tilec.dialects.tile.arrays import array_of, constant, dtype_of

        op.value = constant(array_of(op).astype(dtype_of(tile.element_of(type))), tile.layout_of(type)).value
