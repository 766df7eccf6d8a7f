"""Changing the types of a function's tensors, while the host goes on seeing the old ones."""

from __future__ import annotations

from collections.abc import Mapping

from xdsl.dialects import func
from xdsl.dialects.builtin import FunctionType, TensorType
from xdsl.ir import Attribute, Operation, SSAValue
from xdsl.rewriter import Rewriter

from tilec.dialects import tile
from tilec.dialects.signature import HOST_TYPE, host_type
from tilec.dialects.tile.sources import scalar_attr


def tensors_in(function: func.FuncOp) -> list[SSAValue]:
    """All but the tables that are only looked up."""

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


def retype(function: func.FuncOp, types: Mapping[SSAValue, Attribute]) -> None:
    """Give values other types, and the function the signature that its arguments and results then have."""
    signature = host_type(function)
    for value, type in types.items():
        _convert_literal(value.owner, type)
        Rewriter.replace_value_with_new_type(value, type)
    returned = function.get_return_op()
    assert returned is not None
    function.function_type = FunctionType.from_lists(function.body.block.arg_types, returned.operand_types)
    if function.function_type != signature:
        function.attributes[HOST_TYPE] = signature


def _convert_literal(op: Operation | object, type: Attribute) -> None:
    if isinstance(op, tile.FillOp):
        op.value = scalar_attr(op.number, tile.element_of(type))
    elif isinstance(op, tile.ConstantOp):
        from tilec.dialects.tile.arrays import array_of, as_stored, constant

        op.value = constant(as_stored(array_of(op), tile.element_of(type)), tile.layout_of(type)).value
