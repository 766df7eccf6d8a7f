"""xDSL's verifier, with positions, plus two checks that it lacks: dominance, and types against the chip."""

# pyright: reportPrivateUsage=false

from __future__ import annotations

from typing import Any

from xdsl.dialects.builtin import FunctionType
from xdsl.ir import Block, Operation, SSAValue
from xdsl.utils.exceptions import VerifyException

from tilec.dialects.config import ChipChecked, declared_chip, options_of
from tilec.support.diagnostics import Error, located


def verify(root: Operation) -> None:
    """Raise a located error for the first op in `root` that is ill-formed."""
    Verifier(root).verify()


class Verifier:
    """Verifies `root` again and again, each time only the ops that have changed and the ops around those.

    A pass may change IR by any means, so changes are found by comparing each op with a snapshot of it.
    """

    def __init__(self, root: Operation) -> None:
        self._root, self._checking = root, True
        self._snapshots: dict[Operation | Block, tuple[Any, ...]] = {}

    def assume_valid(self) -> None:
        self._checking = False
        self.verify()
        self._checking = True

    def verify(self) -> bool:
        """Raise a located error for the first op that is ill-formed. Tell whether anything had changed."""
        declared_chip(self._root)
        options_of(self._root)
        return self._verify_ops([self._root], set())

    def _verify_ops(self, ops: list[Operation], defined: set[SSAValue]) -> bool:
        changed = False
        for op in ops:
            if not defined.issuperset(op._operands):
                raise _undefined_operand(op, defined)
            now = op.parent, op is ops[-1], op._operands, op.results, op.regions, op.properties, op.attributes
            differs = self._snapshots.get(op) != now
            if differs and self._checking:
                _check_types(op)
            if (op.regions and self._verify_regions(op, defined)) or differs:
                if self._checking:
                    _check_alone(op)
                self._snapshots[op], changed = (*now[:-2], op.properties.copy(), op.attributes.copy()), True
            defined.update(op.results)
        return changed

    def _verify_regions(self, op: Operation, defined: set[SSAValue]) -> bool:
        changed = False
        for region in op.regions:
            scope: list[SSAValue] = []
            for block in region.blocks:
                ops = list(block.ops)
                defined.update(block.args)
                changed |= self._verify_ops(ops, defined)
                changed |= self._snapshots.get(block) != (now := (region, block.args, ops))
                self._snapshots[block] = now
                scope += block.args
                scope += (result for inner in ops for result in inner.results)
            defined.difference_update(scope)
            changed |= not region.blocks
        return changed


def _undefined_operand(op: Operation, defined: set[SSAValue]) -> Error:
    hint = next(operand for operand in op.operands if operand not in defined).name_hint
    return Error(
        f"{f'%{hint}' if hint else 'a value'} is used before it is defined, or outside its region",
        op,
        fix="move its definition above this op",
        kind="use-before-definition",
    )


def _check_alone(op: Operation) -> None:
    try:
        op.verify(verify_nested_ops=False)
        for block in (block for region in op.regions for block in region.blocks):
            if block.is_empty:
                block.verify()
    except VerifyException as error:
        raise Error(f"{op.name} is ill-formed: {' '.join(str(error).split())}", op) from None
    except Error as error:
        error.locate(op)
        raise


def _check_types(op: Operation) -> None:
    types = [*op.result_types, *(type for r in op.regions for block in r.blocks for type in block.arg_types)]
    if isinstance(signature := op.properties.get("function_type"), FunctionType):
        types += [*signature.inputs, *signature.outputs]
    for type in types:
        if isinstance(type, ChipChecked):
            with located(op):
                type.verify_for_chip(op)
