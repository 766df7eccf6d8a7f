"""Waiting on a semaphore. `analysis.tensix.semaphores` has the rules, and says what a wait proves."""

from __future__ import annotations

from typing import Any, cast

from xdsl.ir import Operation

from tilec.analysis.tensix.semaphores import Goal, Semaphore, Update, Watch
from tilec.interpreter.tensix.thread import KernelThread


class Sleeper:
    """A kernel's watch on a semaphore, which blocks and wakes that kernel."""

    def __init__(self, semaphore: Semaphore, thread: KernelThread) -> None:
        self.semaphore, self._thread, self._goal = semaphore, thread, Goal(0, exact=True)
        semaphore.watches.append(cast(Any, self))

    def try_wait(self, goal: Goal, op: Operation) -> bool:
        """Whether the wait is over. If not, the kernel is blocked."""
        self._goal = goal
        if not (is_over := self._is_over(op)):
            self._thread.blocker = self
        return is_over

    def _is_over(self, op: Operation) -> bool:
        return self.semaphore.value in self._goal.values

    def look(self) -> None:
        """The semaphore has changed."""
        if self._thread.blocker is self and self.semaphore.value in self._goal.values:
            self._thread.wake(late=not self._goal.exact)

    def describe(self) -> str:
        return self.semaphore.describe_wait(self._goal)


class Waiter(Sleeper, Watch):
    """One that also checks for races, and learns the order that its waits create."""

    def __init__(self, semaphore: Semaphore, thread: KernelThread) -> None:
        Watch.__init__(self, semaphore)
        self._thread, self._goal = thread, Goal(0, exact=True)

    def _is_over(self, op: Operation) -> bool:
        return self.wait(self._goal, self._thread.clock.now(op))

    def notice(self, update: Update) -> None:
        Watch.notice(self, update)
        self.look()
