"""Whether every kernel gets to its end, and leaves the buffers empty."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple

from tilec.analysis.tensix.faults import on_cores
from tilec.analysis.tensix.proof.actors import Actor, SharedState
from tilec.analysis.tensix.proof.cases import every_case
from tilec.analysis.tensix.proof.refinement import Abstraction, PossibleFault
from tilec.analysis.tensix.proof.scripts import Code, Line, Script, scripts_of
from tilec.analysis.tensix.proof.systems import System, quotient, systems_of
from tilec.analysis.tensix.trace import CoreGroup
from tilec.dialects import cb, tensix
from tilec.dialects.kernel.fields import WORD
from tilec.support.diagnostics import Error, Note


class Stuck(NamedTuple):
    """An actor that waits for ever, and the cores that it stands for."""

    actor: Actor
    cores: list[tensix.Core]


class Outcome(NamedTuple):
    stuck: list[Stuck]
    leftovers: list[Error]
    """A fault for each buffer that pages are left in."""


class Liveness:
    def __init__(self, groups: Sequence[CoreGroup], abstraction: Abstraction, is_race_free: bool) -> None:
        """`is_race_free` says that no semaphore is raced for, even with the buffers left out."""
        self._is_race_free, self._abstraction, program = is_race_free, abstraction, abstraction.program
        self._allowed = abstraction.allowed
        self._is_alone = len(program.cores) == 1
        self._systems = list(systems_of(groups, scripts_of(groups, abstraction)))
        self._cases = abstraction.cases

    def run(self, pages: Mapping[cb.BufferOp, int]) -> Outcome:
        """What becomes of the program, with the capacities of some buffers overridden."""
        stuck: list[Stuck] = []
        leftovers: list[tuple[Error, list[tensix.Core]]] = []
        for system in self._systems:
            if stuck and len(system.parts) > 1 and stuck[0].actor.awaited() in ([], [stuck[0].actor]):
                break  # A kernel is stuck on a private buffer, which the systems from here on leave out.
            if self._is_race_free and _is_live_by_symmetry(system, pages):
                continue
            is_symbolic = any(script.is_symbolic for script, _ in system.parts)
            try:
                waiting, left = every_case(system.parts, partial(SharedState, pages), self._cases)
            except Error as error:
                raise (self._possible_fault(error) if is_symbolic else error) from None
            if is_symbolic and (waiting or not all(self._allowed.covers(error) for error, _ in left)):
                raise self._possible_fault(left[0][0] if left else may_wait(waiting[0]))
            stuck += (Stuck(actor, system.alike or [actor.core]) for actor in waiting)
            leftovers += ((error, system.alike or [core]) for error, core in left)
        alike: dict[str, tuple[Error, list[tensix.Core]]] = {}
        for error, cores in leftovers:
            alike.setdefault(error.message, (error, []))[1].extend(cores)
        for error, cores in () if self._is_alone else alike.values():
            error.notes.append(Note(f"on {on_cores(cores)}", error.position))
        return Outcome(stuck, [error for error, _ in alike.values()])

    def _possible_fault(self, error: Error) -> PossibleFault:
        """A hang on a symbolic path. Knowing which barriers run, or each table entry, may rule it out."""
        entries = (op for op in self._abstraction.needs if isinstance(op, cb.ReadEntryOp))
        return PossibleFault(error, [*self._abstraction.barriers, *entries])


def may_wait(actor: Actor) -> Error:
    return Error(f"the {actor.kernel.engine} may wait here for ever", actor.line.op)


class _RaceFree(SharedState):
    """Semaphores that are known not to be raced for are plain numbers."""

    checks_races = False

    def actor(self, script: Script, core: tensix.Core) -> Actor:
        return _RaceFreeActor(script, core, self)


class _RaceFreeActor(Actor):
    def signal(self, line: Line, targets: Any) -> None:
        adds = line.code in (Code.ADD, Code.RAISE)
        value = self.shared.semaphore(self.core, line.amount).value if line.code is Code.COPY else self.amount
        for semaphore, _ in targets:
            semaphore.value, semaphore.sets = (
                (value + semaphore.value * adds) % WORD,
                semaphore.sets + (not adds),
            )

    def finish_wait(self) -> bool:
        self.last_run[self.at] = self.shared.ordered_ops = self.shared.ordered_ops + 1
        return True


def _is_live_by_symmetry(system: System, pages: Mapping[cb.BufferOp, int]) -> bool:
    """A quick sufficient test for many cores that signal one another. If it fails, they are all run.

    With no race, any one schedule decides. In the one where symmetric cores keep in step, one core can stand for
    each class.
    """
    if system.alike or any(line.code is Code.CHOICE for script, _ in system.parts for line in script.lines):
        return False
    try:
        return not any(every_case(quotient(system.parts), partial(_RaceFree, pages), 1))
    except Error:
        return False
