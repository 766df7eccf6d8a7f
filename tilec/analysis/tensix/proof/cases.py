"""Runs a network once for each case of the loops and branches that data decides."""

import math
from collections.abc import Callable, Sequence
from itertools import count
from operator import itemgetter
from typing import NamedTuple

from tilec.analysis.tensix import queues
from tilec.analysis.tensix.proof.actors import Actor, SharedState
from tilec.analysis.tensix.proof.network import Case, ProcessNetwork
from tilec.analysis.tensix.proof.systems import Instance
from tilec.analysis.tensix.semaphores import Ambiguities
from tilec.analysis.tensix.trace import UndecidedError
from tilec.dialects import tensix
from tilec.support.diagnostics import Error

_ATTEMPTS = 4
"""After so many runs, a wait that keeps proving less than was assumed is taken to prove nothing."""

MakeState = Callable[[Ambiguities], SharedState]


class Ending(NamedTuple):
    stuck: list[Actor]
    leftovers: list[tuple[Error, tensix.Core]]
    """A fault for each buffer that is not empty."""


def every_case(parts: Sequence[Instance], make_state: MakeState, limit: int) -> Ending:
    """A depth-first search over the cases that `ProcessNetwork` asks for, up to the first deadlock."""
    cases: list[Case] = []
    leftovers: list[tuple[Error, tensix.Core]] = []
    spent = 0
    for _ in range(limit):
        ending, spent = _one_case(parts, make_state, cases, spent)
        leftovers = leftovers or ending.leftovers
        while cases and cases[-1].taken >= cases[-1].last:
            cases.pop()
        if ending.stuck or not cases:
            return Ending(ending.stuck, [] if ending.stuck else leftovers)
        cases[-1].taken += 1
    message = "too many loops with semaphores in them have a length that is only known at run time"
    raise UndecidedError(message, parts[0][0].kernel)


def _one_case(
    parts: Sequence[Instance], make_state: MakeState, cases: list[Case], spent: int
) -> tuple[Ending, int]:
    """A run assumes that each wait orders its kernel after the updates that ended it. It is repeated if not."""
    ambiguous, stuck, shared = Ambiguities(), list[Actor](), None
    for attempt in count():
        shared = make_state(ambiguous)
        network = ProcessNetwork([shared.actor(*part) for part in parts], shared, cases, spent)
        stuck, spent = network.run(), network.spent
        watches = (watch for semaphore in shared.semaphores.values() for watch in semaphore.watches)
        found = sorted((it for watch in watches for it in watch.ambiguous.items()), key=itemgetter(1))
        if not (worse := {key: lag for key, lag in found if lag > ambiguous.get(key, -1)}):
            break
        ambiguous = ambiguous | (worse if attempt < _ATTEMPTS else dict.fromkeys(worse, math.inf))
    assert shared is not None
    backs = ((core, back) for (core, _), back in shared.backs.items() if not stuck)
    left = [
        (queues.pages_left(back.last_release, back), core)
        for core, back in backs
        if back.last_release and queues.has_pages_left(back)
    ]
    return Ending(stuck, left), spent
