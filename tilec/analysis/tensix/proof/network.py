"""Runs the scripts of some cores to the end, as a process network on a demand-driven schedule.

An actor starts an iteration of a loop only when another waits for it. Buffers then stay as empty as they can, so
the state soon recurs and `periods` can skip the rest.

A loop whose trip count is a symbol is proved by induction. All kernels with a loop of that length meet at its top
and run one iteration together. If that leaves every buffer as full as it was, so does any number of iterations.
"""

from __future__ import annotations

from collections.abc import Container, Hashable, Sequence

from xdsl.ir import Operation

from tilec.analysis.tensix.faults import Fault, name_of
from tilec.analysis.tensix.proof.actors import Actor, Frame, SharedState
from tilec.analysis.tensix.proof.periods import Periods, Ties
from tilec.analysis.tensix.proof.scripts import Code, Fork, Line
from tilec.analysis.tensix.trace import AffineExpr, UndecidedError
from tilec.ir.affine import CORES
from tilec.support.diagnostics import Error, Note

_BUDGET = 1_000_000
"""Lines run and actors looked at, before the proof gives up."""

_SIGNALS = (Code.AWAIT, Code.SET, Code.ADD, Code.COPY)


class ProcessNetwork:
    def __init__(self, actors: Sequence[Actor], shared: SharedState, choices: list[int]) -> None:
        """`choices` has the case to take at each symbolic loop or branch that holds semaphore ops.

        The cases of a loop are 0, 1 and 2 or more iterations. A 0 is appended for each further one that is met.
        """
        self.actors, self.shared, self.choices = actors, shared, choices
        self._chosen = 0
        self._ties = Ties()
        self._budget = _BUDGET + 100 * sum(len(actor.script) for actor in actors)

    def run(self) -> list[Actor]:
        """Returns the actors that wait for ever."""
        stuck = self._run(self.actors)
        for actor in stuck:
            if actor.line.code is Code.AWAIT:
                actor.finish_wait()
        return stuck

    def _run(self, actors: Sequence[Actor]) -> list[Actor]:
        periods, everyone = Periods(actors, self.shared, self._ties), dict.fromkeys(actors)
        self.shared.woken |= everyone
        while True:
            self._run_woken(everyone)
            stopped = [(actor, actor.script[actor.at].code) for actor in actors]
            paused = [actor for actor, code in stopped if code is Code.HEADER]
            blocked = [actor for actor, code in stopped if code is not Code.HEADER and code is not Code.STOP]
            self._budget -= len(actors)
            if self._budget < 0:
                message = "the kernels do not fall into a period, and run too long to follow step by step"
                raise UndecidedError(message, (paused or actors)[0].line.op)
            if paused:
                if periods.skip():
                    self.shared.woken |= everyone
                for actor in _wanted(blocked, paused):
                    actor.start_iteration()
            elif self._meet([actor for actor in blocked if actor.line.code is Code.CHOICE]):
                self.shared.woken |= everyone
            else:
                return blocked

    def _run_woken(self, actors: Container[object]) -> None:
        """Run until each actor has ended, must wait, or is at the top of a loop."""
        while woken := [actor for actor in self.shared.woken if actor is not None and actor in actors]:
            self.shared.woken.clear()
            for actor in woken:
                self._budget -= actor.run()

    def _meet(self, waiting: list[Actor]) -> bool:
        """Take the actors that are at the same symbolic loop or branch past it together. False if none is at one."""
        by_symbol: dict[Hashable, list[Actor]] = {}
        for actor in waiting:
            symbol, _, bodies = _choice(actor)
            counters = tuple(frame.done for frame in _counting(actor))
            core = actor.core if CORES in symbol.depths else None
            by_symbol.setdefault((symbol, len(bodies), counters, core), []).append(actor)
        problem = None
        for members in by_symbol.values():
            counters = zip(*map(_counting, members), strict=True)
            self._ties.append([{frame.serial for frame in frames} for frames in counters])
            if any(line.code in _SIGNALS for actor in members for line in _bodies(actor)):
                self._take_one_case(members)
                return True
            if (failure := self._take_all_cases(members)) is None:
                return True
            problem = problem or failure
        if problem:
            for other, *_ in list(by_symbol.values())[1:3]:
                depends = f"the {other.kernel.engine} depends on {_choice(other).symbol.source} here"
                problem.notes.append(Note(f"{depends}, which is not known to be the same", other.line.op))
            raise problem
        return False

    def _run_body(self, members: list[Actor], which: int) -> Error | None:
        """Run the members through a body, and put them back at the top. Returns what stops them."""
        tops, first = [(actor.at, len(actor.frames)) for actor in members], members[0]
        op, symbol = first.line.op, _choice(first).symbol
        arbitrary = -next(self.shared.serials)  # An iteration number that no concrete loop has.
        for actor in members:
            actor.frames.append(Frame(arbitrary, 0, _choice(actor).depth, arbitrary))
            actor.at += _choice(actor).bodies[which]
        if stuck := self._run(members):
            note = Note(f"the {stuck[0].kernel.engine} then waits here", stuck[0].line.op)
            return _unproved(op, symbol, "no kernel is seen to keep step with it", [note])
        for actor, (at, depth) in zip(members, tops, strict=True):
            actor.at, actor.frames = at, actor.frames[:depth]
        return None

    def _take_all_cases(self, members: list[Actor]) -> Error | None:
        """An iteration must leave each buffer as full as it was, and both sides of a branch equally full."""
        op, (symbol, _, bodies) = members[0].line.op, _choice(members[0])
        ends = [end for actor in members for end in actor.ends]
        restores = [actor.checkpoint() for actor in members]
        outcomes = [[(end.total, end.available) for end in ends]] if len(bodies) == 1 else []
        for which in range(len(bodies)):
            try:
                failure = self._run_body(members, which)
            except UndecidedError:
                raise
            except Error as inner:
                failure = inner
            outcomes.append([(end.total, end.available) for end in ends])
            for restore in restores:
                restore()
            if failure:
                return failure
        for end, (_, one), (_, other) in zip(ends, *outcomes, strict=True):
            if one != other:
                return _unproved(op, symbol, f"so does how full {name_of(end.buffer)} is afterwards")
        for end, (total, _) in zip(ends, outcomes[0], strict=True):
            end.total = total
        _step_over(members)
        return None

    def _take_one_case(self, members: list[Actor]) -> None:
        """The order that semaphores create differs from case to case, so each gets a run of its own."""
        self._ties.append(None)
        self._chosen += 1
        if len(self.choices) < self._chosen:
            self.choices.append(0)
        case, (symbol, _, bodies) = self.choices[self._chosen - 1], _choice(members[0])
        iterations = min(max(case, min(symbol.least, 2)), symbol.most)
        for which in [min(case, 1)] if len(bodies) > 1 else [0] * iterations:
            before = self._state()
            if failure := self._run_body(members, which):
                raise failure
            if len(bodies) == 1 and symbol.most > 2 and self._state() != before:
                raise _unproved(members[0].line.op, symbol, "so do the buffers or semaphores afterwards")
        _step_over(members)

    def _state(self) -> Hashable:
        levels = [back.available for back in self.shared.backs.values()]
        return *levels, *(semaphore.value for semaphore in self.shared.semaphores.values())


def _wanted(blocked: list[Actor], paused: list[Actor]) -> list[Actor]:
    """The paused actors to start: those awaited, or else the most deeply nested, and all at the same loops."""
    awaited = {peer for actor in blocked for peer in actor.awaited()}
    deepest = max(len(actor.frames) for actor in paused)
    loops = {actor.line.op for actor in paused if actor in awaited}
    loops = loops or {actor.line.op for actor in paused if len(actor.frames) == deepest}
    return [actor for actor in paused if actor.line.op in loops]


def _choice(actor: Actor) -> Fork:
    return actor.line.subject


def _counting(actor: Actor) -> list[Frame]:
    """The loops whose counters the symbol depends on."""
    return [frame for frame in actor.frames if frame.depth in _choice(actor).symbol.depths]


def _bodies(actor: Actor) -> Sequence[Line]:
    return actor.script[actor.at : actor.at + actor.line.amount]


def _step_over(members: list[Actor]) -> None:
    for actor in members:
        actor.at += actor.line.amount


def _unproved(op: Operation, symbol: AffineExpr, problem: str, notes: Sequence[Note] = ()) -> Error:
    return Fault.UNPROVED(f"how often this runs depends on {symbol.source}, and {problem}", op, notes=notes)
