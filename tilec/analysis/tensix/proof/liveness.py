"""Whether every kernel gets to its end, and leaves the buffers empty."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from xdsl.ir import Operation

from tilec.analysis.tensix import effects as fx
from tilec.analysis.tensix import queues
from tilec.analysis.tensix.faults import on_cores
from tilec.analysis.tensix.proof.actors import Actor, SharedState
from tilec.analysis.tensix.proof.network import ProcessNetwork
from tilec.analysis.tensix.proof.refinement import Abstraction, PossibleFault
from tilec.analysis.tensix.proof.scripts import Code, scripts_of
from tilec.analysis.tensix.proof.systems import Instance, System, quotient, semaphore_clusters, systems_of
from tilec.analysis.tensix.semaphores import Goal
from tilec.analysis.tensix.trace import CoreGroup, UndecidedError
from tilec.dialects import cb, tensix
from tilec.support.diagnostics import Error, Note

_CASES = 81
"""How many combinations of 0, 1 and more iterations are tried, for loops of unknown length that hold semaphores."""


class Stuck(NamedTuple):
    """An actor that waits for ever, and the cores that it stands for."""

    actor: Actor
    cores: list[tensix.Core]


class Outcome(NamedTuple):
    stuck: list[Stuck]
    leftover: Error | None
    """The fault, if pages are left in a buffer."""


class Liveness:
    def __init__(
        self, program: tensix.ProgramOp, groups: Sequence[CoreGroup], abstraction: Abstraction
    ) -> None:
        self._is_alone = len(program.cores) == 1
        self._needs = abstraction.needs
        scripts = [scripts_of(group, program, abstraction) for group in groups]
        self._systems = list(systems_of(groups, scripts))
        self._cases = 1 if abstraction.has_unread_tables else _CASES

    def run(self, pages: Mapping[cb.BufferOp, int]) -> Outcome:
        """What becomes of the program, with the capacities of some buffers overridden."""
        stuck: list[Stuck] = []
        leftovers: list[tuple[Error, list[tensix.Core]]] = []
        for system in self._systems:
            if stuck and len(system.parts) > 1 and stuck[0].actor.awaited() in ([], [stuck[0].actor]):
                break  # A kernel is stuck on a private buffer, which the systems from here on leave out.
            if _is_live_by_symmetry(system, pages):
                continue
            is_symbolic = any(script.is_symbolic for script, _ in system.parts)
            try:
                waiting, left = _every_case(system.parts, pages, self._cases)
            except Error as error:
                raise (self._possible_fault(error) if is_symbolic else error) from None
            if is_symbolic and (waiting or left):
                raise self._possible_fault(left[0][0] if left else _may_wait(waiting[0]))
            stuck += (Stuck(actor, system.alike or [actor.core]) for actor in waiting)
            leftovers += ((error, system.alike or [core]) for error, core in left)
        if not leftovers:
            return Outcome(stuck, None)
        first = leftovers[0][0]
        cores = [core for error, cores in leftovers if error.message == first.message for core in cores]
        first.notes += [] if self._is_alone else [Note(f"on {on_cores(cores)}", first.position)]
        return Outcome(stuck, first)

    def _possible_fault(self, error: Error) -> PossibleFault:
        """A hang on a symbolic path. Knowing which barriers run, or each table entry, may rule it out."""
        barriers = [
            op for op, needs in self._needs.items() if any(isinstance(e, fx.Barrier) for e in needs.effects)
        ]
        return PossibleFault(
            error, [*barriers, *(op for op in self._needs if isinstance(op, cb.ReadEntryOp))]
        )


def _may_wait(actor: Actor) -> Error:
    return Error(f"the {actor.kernel.engine} may wait here for ever", actor.line.op)


_Ending = tuple[list[Actor], list[tuple[Error, tensix.Core]]]


def _is_live_by_symmetry(system: System, pages: Mapping[cb.BufferOp, int]) -> bool:
    """A quick sufficient test for many cores that signal one another. If it fails, they are all run.

    First the semaphores are checked with the buffers left out: buffers only add order, so kernels that do not
    race without them do not race with them. With no race, any one schedule decides the rest. In the schedule
    where symmetric cores keep in step, one core can stand for each class.
    """
    if not system.signals or any(
        line.code is Code.CHOICE for script, _ in system.parts for line in script.lines
    ):
        return False
    try:
        return not any(
            any(_one_case(parts, pages, []))
            for parts in (*semaphore_clusters(system.signals), quotient(system.parts))
        )
    except Error:
        return False


def _every_case(parts: list[Instance], pages: Mapping[cb.BufferOp, int], cases: int) -> _Ending:
    """A depth-first search over the `choices` that `ProcessNetwork` asks for, up to the first bad ending."""
    choices: list[int] = []
    for _ in range(cases):
        if any(ending := _one_case(parts, pages, choices)):
            return ending
        while choices and choices[-1] == 2:
            choices.pop()
        if not choices:
            return ending
        choices[-1] += 1
    message = "too many loops with semaphores in them have a length that is only known at run time"
    raise UndecidedError(message, parts[0][0].kernel)


def _one_case(parts: list[Instance], pages: Mapping[cb.BufferOp, int], choices: list[int]) -> _Ending:
    """A run assumes that each wait orders its kernel after one update. It is repeated if some wait does not."""
    ambiguous: set[tuple[Operation, Goal]] = set()
    while True:
        shared = SharedState(pages, ambiguous)
        stuck = ProcessNetwork([Actor(*part, shared) for part in parts], shared, choices).run()
        watches = (watch for semaphore in shared.semaphores.values() for watch in semaphore.watches)
        found = {wait for watch in watches for wait in watch.ambiguous}
        if found <= ambiguous:
            break
        ambiguous |= found
    left = [
        (queues.pages_left(back.last_release, back), core)
        for (core, _), back in shared.backs.items()
        if back.last_release and back.held and not stuck
    ]
    return stuck, left
