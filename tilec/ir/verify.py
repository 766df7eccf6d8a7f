"""xDSL's verifier, with positions, plus two checks that it lacks: dominance, and types against the chip."""

from __future__ import annotations

from xdsl.dialects.builtin import FunctionType
from xdsl.ir import Operation, SSAValue
from xdsl.utils.exceptions import VerifyException

from tilec.diagnostics import Error, located
from tilec.dialects.config import ChipChecked, declared_chip, options_of


def verify(root: Operation) -> None:
    """Raise a located error for the first op in `root` that is ill-formed."""
    declared_chip(root)
    options_of(root)
    _verify(root, set())


def _verify(op: Operation, defined: set[SSAValue]) -> None:
    with located(op):
        for operand in op.operands:
            if operand not in defined:
                name = f"%{operand.name_hint}" if operand.name_hint else "a value"
                raise Error(
                    f"{name} is used before it is defined, or outside its region",
                    fix="move its definition above this op",
                    kind="use-before-definition",
                )
        _check_types(op)
        for region in op.regions:
            scope: list[SSAValue] = []
            for block in region.blocks:
                defined.update(block.args)
                scope += block.args
                for inner in block.ops:
                    _verify(inner, defined)
                    scope += inner.results
            defined.difference_update(scope)
        _verify_alone(op)
    defined.update(op.results)


def _verify_alone(op: Operation) -> None:
    try:
        op.verify(verify_nested_ops=False)
        for region in op.regions:
            for block in region.blocks:
                if block.is_empty:
                    block.verify()
    except VerifyException as error:
        raise Error(f"{op.name} is ill-formed: {' '.join(str(error).split())}") from None


def _check_types(op: Operation) -> None:
    types = [*op.result_types, *(t for r in op.regions for block in r.blocks for t in block.arg_types)]
    if isinstance(signature := op.properties.get("function_type"), FunctionType):
        types += [*signature.inputs, *signature.outputs]
    for type in types:
        if isinstance(type, ChipChecked):
            type.verify_for_chip(op)
