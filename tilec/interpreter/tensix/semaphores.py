"""Waiting on a semaphore. `analysis.tensix.semaphores` has the rules, and says what a wait proves."""

from __future__ import annotations

from xdsl.ir import Operation

from tilec.analysis.tensix.faults import name_of
from tilec.analysis.tensix.semaphores import Goal, Semaphore, Update, Watch
from tilec.interpreter.tensix.ordering import Event
from tilec.interpreter.tensix.thread import Thread


class Waiter(Watch[Event]):
    """A kernel's watch on a semaphore, which blocks and wakes that kernel."""

    def __init__(self, semaphore: Semaphore[Event], thread: Thread) -> None:
        super().__init__(semaphore)
        self._thread, self._goal = thread, Goal(0, exact=True)

    def try_wait(self, goal: Goal, op: Operation) -> bool:
        """Whether the wait is over. If not, the kernel is blocked."""
        self._goal, clock = goal, self._thread.clock
        needed = self.wait(goal, clock.now(op))
        if needed is None:
            self._thread.blocker = self
            return False
        for update in needed:
            assert update.stamp is not None
            clock.learn(update.stamp)
            clock.witness(update)
        return True

    def notice(self, update: Update[Event]) -> None:
        Watch.notice(self, update)
        if self._thread.blocker is self and update.after in self._goal.values:
            self._thread.wake(late=not self._goal.exact)

    def describe(self) -> str:
        return f"for {name_of(self.semaphore.declaration)} to {self._goal}; it is {self.semaphore.value}"
