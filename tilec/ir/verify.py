"""xDSL's verifier, with positions, plus two checks that it lacks: dominance, and types against the chip."""

# pyright: reportPrivateUsage=false

from __future__ import annotations

import inspect
from collections.abc import Callable, Hashable, Sequence
from functools import cache
from operator import attrgetter
from typing import Any

from xdsl.dialects.builtin import FunctionType
from xdsl.ir import Block, Operation
from xdsl.traits import IsolatedFromAbove, OpTrait
from xdsl.utils.exceptions import VerifyException

from tilec.dialects.config import ChipChecked, declared_chip, options_of
from tilec.ir.rewriting import ops_in
from tilec.support.diagnostics import Error, located

_type = attrgetter("_type")


def verify(root: Operation) -> None:
    """Raise a located error for the first op in `root` that is ill-formed."""
    Verifier(root).verify()


class Verifier:
    """Verifies `root` again and again, each time only the ops that have changed and the ops around those.

    A pass may change IR by any means, so changes are found by comparing each op with a snapshot of it. Ops
    and values are known by `id`, since xDSL hashes them in Python; a snapshot keeps its op alive.
    """

    def __init__(self, root: Operation) -> None:
        self._root, self._checking = root, True
        self._snapshots: dict[int, tuple[Any, ...]] = {}
        self._signatures: set[Hashable] = set()
        """Those that are known to meet their op's declared constraints."""

    def assume_valid(self) -> bool:
        """Tell whether anything had changed."""
        self._checking = False
        try:
            return self._verify_ops([self._root], set())
        except Error:
            return True
        finally:
            self._checking = True

    def verify_all(self) -> None:
        """After `verify`: a change to one op can make an unchanged one illegal where it stands."""
        for op in ops_in(self._root, Operation):
            if checks := _checks_in_context(type(op)):
                _check(op, checks)
            _check_types(op)

    def verify(self) -> bool:
        """Raise a located error for the first op that is ill-formed. Tell whether anything had changed."""
        declared_chip(self._root)
        options_of(self._root)
        return self._verify_ops([self._root], set())

    def _verify_ops(self, ops: list[Operation], defined: set[int]) -> bool:
        changed, snapshots = False, self._snapshots
        for op in ops:
            if not defined.issuperset(map(id, op._operands)):
                raise _undefined_operand(op, defined)
            now = (
                op,
                op.parent,
                op is ops[-1] and _what_ends(op),
                op._operands,
                op.results,
                op.regions,
                op.properties,
                op.attributes,
            )
            differs = snapshots.get(id(op)) != now
            if differs and self._checking:
                _check_types(op)
            if (op.regions and self._verify_regions(op, defined)) or differs:
                if self._checking:
                    self._check_alone(op)
                snapshots[id(op)], changed = (*now[:-2], op.properties.copy(), op.attributes.copy()), True
            defined.update(map(id, op.results))
        return changed

    def _verify_regions(self, op: Operation, outside: set[int]) -> bool:
        changed = False
        for region in op.regions:
            defined = set[int]() if _is_isolated(type(op)) else outside
            scope = list[tuple[Block, list[Operation]]]()
            block = region.first_block
            changed |= self._snapshots.get(id(region)) != (now := (region, block))
            self._snapshots[id(region)] = now
            while block is not None:
                scope.append((block, ops := _ops_of(block)))
                defined.update(map(id, block._args))
                changed |= self._verify_ops(ops, defined)
                changed |= self._snapshots.get(id(block)) != (now := (block, region, block._args, ops))
                self._snapshots[id(block)], block = now, block.next_block
            for block, ops in scope:
                defined.difference_update(
                    map(id, block._args), [id(r) for inner in ops for r in inner.results]
                )
        return changed

    def _check_alone(self, op: Operation) -> None:
        """Most of xDSL's time goes to declared constraints, which hold for all ops of one signature or none."""
        if (signature := _signature(op)) in self._signatures and not op._successors:
            _check(op, _checks_in_context(type(op)))
        else:
            _check(op, [_verify_in_full])
            self._signatures.add(signature)


def _check(op: Operation, checks: Sequence[Callable[[Any], None]]) -> None:
    try:
        for check in checks:
            check(op)
    except VerifyException as error:
        raise Error(f"{op.name} is ill-formed: {' '.join(str(error).split())}", op) from None
    except Error as error:
        error.locate(op)
        raise


def _verify_in_full(op: Operation) -> None:
    op.verify(verify_nested_ops=False)
    for block in (block for region in op.regions for block in region.blocks if block.is_empty):
        block.verify()


def _what_ends(terminator: Operation) -> Hashable:
    """A terminator is checked against its parent, as `func.return` is against the function's type."""
    parent = terminator.parent_op()
    return parent and (parent.results, *parent.properties.values())


def _ops_of(block: Block) -> list[Operation]:
    ops, op = list[Operation](), block._first_op
    while op is not None:
        ops.append(op)
        op = op._next_op
    return ops


def _signature(op: Operation) -> Hashable:
    """All that the declared constraints and the rule of terminators can see."""
    types = tuple(map(_type, op._operands)), tuple(map(_type, op.results))
    signature = type(op), *types, tuple(op.properties.items()), tuple(op.attributes.items())
    if op._next_op is None and (region := op.parent_region()):
        signature += type(region.parent), len(region.blocks)
    for region in op.regions:
        signature += (tuple((block.arg_types, block.is_empty) for block in region.blocks),)
    return signature


@cache
def _is_isolated(kind: type[Operation]) -> bool:
    return kind.has_trait(IsolatedFromAbove, value_if_unregistered=False)


@cache
def _checks_in_context(kind: type[Operation]) -> list[Callable[[Any], None]]:
    """What is left of an op's verifier: its traits, and the `verify_` that `irdl_op_definition` wrapped."""
    wrapped = inspect.getclosurevars(kind.verify_).nonlocals
    own = wrapped.get("custom_verify") if "op_def" in wrapped else kind.verify_
    skipped = (OpTrait.verify, IsolatedFromAbove.verify)  # isolation is checked with dominance
    return [*(each.verify for each in kind.traits if type(each).verify not in skipped), *filter(None, [own])]


def _undefined_operand(op: Operation, defined: set[int]) -> Error:
    hint = next(operand for operand in op.operands if id(operand) not in defined).name_hint
    return Error(
        f"{f'%{hint}' if hint else 'a value'} is used before it is defined, or outside its region",
        op,
        fix="move its definition above this op",
        kind="use-before-definition",
    )


def _check_types(op: Operation) -> None:
    types = list(map(_type, op.results))
    if op.regions:
        types += (type for region in op.regions for block in region.blocks for type in block.arg_types)
        if isinstance(signature := op.properties.get("function_type"), FunctionType):
            types += [*signature.inputs, *signature.outputs]
    for type in types:
        if isinstance(type, ChipChecked):
            with located(op):
                type.verify_for_chip(op)
