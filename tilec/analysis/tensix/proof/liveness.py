"""Whether every kernel gets to its end, and leaves the buffers empty."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from xdsl.ir import Operation

from tilec.analysis.tensix import effects as fx
from tilec.analysis.tensix import queues
from tilec.analysis.tensix.faults import on_cores
from tilec.analysis.tensix.proof.actors import Actor, Fabric
from tilec.analysis.tensix.proof.network import Network
from tilec.analysis.tensix.proof.precision import Doubt, Precision
from tilec.analysis.tensix.proof.scripts import Script, scripts_of
from tilec.analysis.tensix.semaphores import Goal
from tilec.analysis.tensix.trace import Group, UndecidedError
from tilec.diagnostics import Error, Note
from tilec.dialects import cb, tensix

_CASES = 81
"""How many combinations of 0, 1 and more trips are tried, for loops of unknown length that hold semaphores."""


class _System(NamedTuple):
    """Kernels that wait for one another and for nothing else. One core may stand for several that are alike."""

    parts: list[tuple[Script, tensix.Core]]
    alike: list[tensix.Core]


class Stuck(NamedTuple):
    actor: Actor
    cores: list[tensix.Core]


class Outcome(NamedTuple):
    stuck: list[Stuck]
    leftover: Error | None


class Liveness:
    def __init__(self, program: tensix.ProgramOp, groups: Sequence[Group], precision: Precision) -> None:
        self._is_alone = len(program.cores) == 1
        self._needs = precision.needs
        scripts = [scripts_of(group, program, precision) for group in groups]
        self._systems = [*_private_systems(groups, scripts), *_shared_systems(groups, scripts)]

    def run(self, pages: Mapping[cb.BufferOp, int]) -> Outcome:
        """What becomes of the program, with the capacities of some buffers overridden."""
        stuck: list[Stuck] = []
        leftovers: list[tuple[Error, list[tensix.Core]]] = []
        for system in self._systems:
            if stuck and len(system.parts) > 1 and stuck[0].actor.awaited() in ([], [stuck[0].actor]):
                break
            is_symbolic = any(script.is_open for script, _ in system.parts)
            try:
                waiting, left = _every_case(system, pages)
            except Error as error:
                raise (self._doubt(error) if is_symbolic else error) from None
            if is_symbolic and (waiting or left):
                raise self._doubt(left[0][0] if left else _may_wait(waiting[0]))
            stuck += (Stuck(actor, system.alike or [actor.core]) for actor in waiting)
            leftovers += ((error, system.alike or [core]) for error, core in left)
        if not leftovers:
            return Outcome(stuck, None)
        first = leftovers[0][0]
        cores = [core for error, cores in leftovers if error.message == first.message for core in cores]
        first.notes += [] if self._is_alone else [Note(f"on {on_cores(cores)}", first.position)]
        return Outcome(stuck, first)

    def _doubt(self, error: Error) -> Doubt:
        """Barriers may not have been decided, and table entries may be told apart better one by one."""
        barriers = [
            op for op, needs in self._needs.items() if any(isinstance(e, fx.Barrier) for e in needs.effects)
        ]
        return Doubt(error, [*barriers, *(op for op in self._needs if isinstance(op, cb.ReadEntryOp))])


def _may_wait(actor: Actor) -> Error:
    return Error(f"the {actor.kernel.engine} may wait here for ever", actor.line.op)


def _private_systems(groups: Sequence[Group], scripts: Sequence[list[Script]]) -> Iterator[_System]:
    """A buffer that only one kernel uses can be run apart from all else."""
    systems: dict[Script, _System] = {}
    for group, own in zip(groups, scripts, strict=True):
        for script in (script for script in own if script.private is not None):
            systems.setdefault(script, _System([(script, group.cores[0])], [])).alike.extend(group.cores)
    yield from systems.values()


def _shared_systems(groups: Sequence[Group], scripts: Sequence[list[Script]]) -> Iterator[_System]:
    shared: dict[tensix.Core, list[Script]] = {}
    linked = {core: {core} for group in groups for core in group.cores}
    for group, own in zip(groups, scripts, strict=True):
        shared |= dict.fromkeys(group.cores, own := [script for script in own if script.private is None])
        for targets in (line.targets for script in own for line in script.lines if line.targets):
            for sender, target in ((core, other) for core in targets for other in targets[core]):
                if target not in linked[sender]:
                    linked |= dict.fromkeys(both := linked[sender] | linked[target], both)
    for group in groups:
        if alone := [core for core in group.cores if len(linked[core]) == 1]:
            yield _System([(script, alone[0]) for script in shared[alone[0]]], alone)
    for core, cores in sorted(linked.items()):
        if len(cores) > 1 and core == min(cores):
            yield _System([(script, member) for member in sorted(cores) for script in shared[member]], [])


_Ending = tuple[list[Actor], list[tuple[Error, tensix.Core]]]


def _every_case(system: _System, pages: Mapping[cb.BufferOp, int]) -> _Ending:
    choices: list[int] = []
    for _ in range(_CASES):
        if any(ending := _one_case(system, pages, choices)):
            return ending
        while choices and choices[-1] == 2:
            choices.pop()
        if not choices:
            return ending
        choices[-1] += 1
    message = "too many loops with semaphores in them have a length that is only known at run time"
    raise UndecidedError(message, system.parts[0][0].kernel)


def _one_case(system: _System, pages: Mapping[cb.BufferOp, int], choices: list[int]) -> _Ending:
    unreliable: set[tuple[Operation, Goal]] = set()
    while True:
        fabric = Fabric(pages, unreliable)
        stuck = Network([Actor(*part, fabric) for part in system.parts], fabric, choices).run()
        watches = (watch for semaphore in fabric.semaphores.values() for watch in semaphore.watches)
        mistaken = {wait for watch in watches for wait in watch.mistaken}
        if mistaken <= unreliable:
            break
        unreliable |= mistaken
    left = [
        (queues.pages_left(back.last_op, buffer, back.total, back.other.total), core)
        for (core, buffer), back in fabric.backs.items()
        if back.last_op and back.total != back.other.total and not stuck
    ]
    return stuck, left
