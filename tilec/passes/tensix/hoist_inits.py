"""Removes the set-up of the compute engine that is repeated for nothing."""

from collections.abc import Hashable
from dataclasses import dataclass
from typing import ClassVar

from xdsl.dialects import scf
from xdsl.ir import Block, Operation
from xdsl.rewriter import InsertPoint, Rewriter

from tilec.analysis.tensix.effects import Configure, Converter
from tilec.analysis.tensix.engine import Mode, format_of
from tilec.analysis.tensix.semantics import effects_of
from tilec.dialects import tensix
from tilec.dialects.kernel import Engine
from tilec.ir.rewriting import ops_in
from tilec.passes.tensix.utils.kernel_pass import KernelPass, move

_MATRIX, _VECTOR = "matrix", "vector"

_State = dict[Converter | str, Hashable]
"""What each converter and unit is set to. None, or no entry, means that it is not known."""


@dataclass(frozen=True)
class HoistInitsPass(KernelPass):
    """Hoists formats and inits out of loops that agree on them, then drops those that change nothing.

    An init that needs an uninit leaves a loop only if the loop computes nothing else.
    """

    name = "tensix-hoist-inits"
    ENGINES: ClassVar = (Engine.COMPUTE,)

    def rewrite(self, kernel: tensix.KernelOp) -> None:
        for loop in reversed(ops_in(kernel, scf.ForOp)):
            _hoist_from(loop)
        _drop_repeats(kernel.body.block, {})


def _settings(op: Operation) -> _State:
    """What `op` sets. An init reads the formats, so it does not outlive a change of the sources'."""
    match op:
        case tensix.HwStartupOp() | tensix.ReconfigOp():
            changes = (effect for effect in effects_of(op) if isinstance(effect, Configure))
            return {each.converter: format_of(each.buffer, each.converter) for each in changes}
        case tensix.InitOp():
            unit = _VECTOR if isinstance(op, tensix.VectorInitOp) else _MATRIX
            return {unit: Mode.of(type(op), op.fields(), lambda value: value)}
        case tensix.UninitOp():
            return {_MATRIX: None}
        case _:
            return {}


def _hoist_from(loop: scf.ForOp) -> None:
    setters: dict[Converter | str, list[tuple[Operation, Hashable]]] = {}
    for op in ops_in(loop, tensix.ComputeOp):
        if not isinstance(op, tensix.UninitOp):
            for part, setting in _settings(op).items():
                setters.setdefault(part, []).append((op, setting))
    for part in (*Converter, _VECTOR, _MATRIX):
        ops, settings = zip(*setters.get(part, [(loop, None)]), strict=True)
        if ops[0] is loop or len(set(settings)) > 1:
            continue
        if any(loop.is_ancestor(operand.owner) for operand in ops[0].operands):
            continue
        if part == _MATRIX and not _hoist_uninits(loop, ops[0]):
            continue
        move(ops[0], InsertPoint.before(loop))
        for op in ops[1:]:
            Rewriter.erase_op(op)


def _hoist_uninits(loop: scf.ForOp, init: tensix.InitOp) -> bool:
    """Move the uninit of `init` after `loop`, if it has one. False if the init must stay."""
    has_uninit = init.UNINIT is not None
    reconfigs = ops_in(loop, tensix.ReconfigOp)
    if any(has_uninit or not isinstance(op, tensix.ReconfigPackOp) for op in reconfigs):
        return False
    if has_uninit:
        if ops_in(loop, tensix.VectorOp):
            return False
        first, *others = ops_in(loop, tensix.UninitOp)
        move(first, InsertPoint.after(loop))
        for op in others:
            Rewriter.erase_op(op)
    return True


def _drop_repeats(block: Block, state: _State) -> _State:
    """Erase what `state` makes redundant in `block`, and give the state at its end."""
    for op in list(block.ops):
        if op.regions:
            state = _drop_repeats_inside(op, state)
        elif (settings := _settings(op)) and not isinstance(op, tensix.UninitOp) and _holds(settings, state):
            Rewriter.erase_op(op)
        elif settings:
            changes_source = Converter.SRCA in settings or Converter.SRCB in settings
            state = state | settings | ({_MATRIX: None} if changes_source else {})
    return state


def _drop_repeats_inside(op: Operation, state: _State) -> _State:
    if isinstance(op, scf.ForOp):
        # Only what no op of the loop changes is known at the start of every iteration.
        for inner in ops_in(op, tensix.ComputeOp):
            state = _agreed(state, state | _settings(inner))
    ends = [_drop_repeats(block, state) for region in op.regions for block in region.blocks]
    for end in ends:
        state = _agreed(state, end)
    return state


def _holds(settings: _State, state: _State) -> bool:
    return all(state.get(part) == setting for part, setting in settings.items())


def _agreed(one: _State, other: _State) -> _State:
    return {part: setting for part, setting in one.items() if other.get(part) == setting}
