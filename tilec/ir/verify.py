"""xDSL's verifier, with positions, plus two checks that it lacks: dominance, and types against the chip."""

from __future__ import annotations

from xdsl.dialects.builtin import FunctionType
from xdsl.ir import Operation, Region, SSAValue
from xdsl.utils.exceptions import VerifyException

from tilec.dialects.config import ChipChecked, declared_chip, options_of
from tilec.support.diagnostics import Error, located

Fingerprints = dict[Operation, tuple[object, ...]]


def verify(root: Operation, unchanged: Fingerprints | None = None) -> None:
    """Raise a located error for the first op in `root` that is ill-formed.

    Given the same `unchanged` again, it skips the verifiers of ops that look as they did last time.
    """
    declared_chip(root)
    options_of(root)
    _verify(root, set(), {} if unchanged is None else unchanged)


def _verify(op: Operation, defined: set[SSAValue], unchanged: Fingerprints) -> None:
    operands = tuple(op.operands)
    if not defined.issuperset(operands):
        hint = next(operand for operand in operands if operand not in defined).name_hint
        raise Error(
            f"{f'%{hint}' if hint else 'a value'} is used before it is defined, or outside its region",
            op,
            fix="move its definition above this op",
            kind="use-before-definition",
        )
    types = [value.type for value in (*operands, *op.results)]
    fingerprint = (
        op.parent,
        op.next_op is None,
        *operands,
        *types,
        *op.properties.values(),
        *op.attributes.values(),
    )
    if op.regions or unchanged.get(op) != fingerprint:
        with located(op):
            _check_types(op)
            for region in op.regions:
                _verify_region(region, defined, unchanged)
            _verify_alone(op)
        unchanged[op] = fingerprint
    defined.update(op.results)


def _verify_region(region: Region, defined: set[SSAValue], unchanged: Fingerprints) -> None:
    scope: list[SSAValue] = []
    for block in region.blocks:
        defined.update(block.args)
        scope += block.args
        for op in block.ops:
            _verify(op, defined, unchanged)
            scope += op.results
    defined.difference_update(scope)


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
