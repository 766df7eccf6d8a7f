"""Which launches a proof has passed with no warning, so that a run need not check them again.

This is never written into the IR, where an edit could outlive it.
"""

from __future__ import annotations

from collections.abc import Generator, Iterable
from contextlib import contextmanager
from contextvars import ContextVar

from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Operation

from tilec.ir.verify import Verifier

_collected: ContextVar[list[Proof] | None] = ContextVar("proofs", default=None)


class Proof:
    def __init__(self, module: ModuleOp, launches: Iterable[Operation]) -> None:
        self._launches, self._snapshots = frozenset(launches), [Verifier(op) for op in module.ops]
        for snapshot in self._snapshots:
            snapshot.assume_valid()

    def launches(self) -> frozenset[Operation]:
        """There are none once a later pass or the user has changed the IR."""
        if any(snapshot.assume_valid() for snapshot in self._snapshots):
            self._launches = frozenset()
        return self._launches


def note_proved(module: ModuleOp, launches: Iterable[Operation]) -> None:
    if (collected := _collected.get()) is not None:
        collected.append(Proof(module, launches))


@contextmanager
def collect_proofs() -> Generator[list[Proof]]:
    token = _collected.set(collected := list[Proof]())
    try:
        yield collected
    finally:
        _collected.reset(token)
