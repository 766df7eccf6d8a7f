"""Waiting on a semaphore. `analysis.tensix.semaphores` has the rules, and says what a wait proves."""

from __future__ import annotations

from xdsl.ir import Operation

from tilec.analysis.tensix.semaphores import Goal, Semaphore, Update, Watch
from tilec.interpreter.tensix.thread import KernelThread


class Waiter(Watch):
    """A kernel's watch on a semaphore, which blocks and wakes that kernel."""

    def __init__(self, semaphore: Semaphore, thread: KernelThread) -> None:
        super().__init__(semaphore)
        self._thread, self._goal = thread, Goal(0, exact=True)

    def try_wait(self, goal: Goal, op: Operation) -> bool:
        """Whether the wait is over. If not, the kernel is blocked."""
        self._goal = goal
        if not (is_over := self.wait(goal, self._thread.clock.now(op))):
            self._thread.blocker = self
        return is_over

    def notice(self, update: Update) -> None:
        Watch.notice(self, update)
        if self._thread.blocker is self and update.after in self._goal.values:
            self._thread.wake(late=not self._goal.exact)

    def describe(self) -> str:
        return self.semaphore.describe_wait(self._goal)
