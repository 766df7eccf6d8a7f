"""The proof against a search of every interleaving. TILEC_SEEDS=n tries n programs of each kind."""

import os
import re
from collections import Counter
from dataclasses import replace

from interleavings import random_queues, random_signals, search_queues, search_signals

import tilec

SEEDS = range(int(os.environ.get("TILEC_SEEDS", "80")))


def fault_of(sketch):
    try:
        tilec.compile(str(sketch))
    except tilec.Error as error:
        return error
    return None


def check_advice(sketch, fix):
    """The capacities that a deadlock's report gives must work, and no smaller one may."""
    advice = {int(buffer): int(pages) for buffer, pages in re.findall(r"%b(\d) (\d+) pages", fix)}

    def faults_with(changes):
        capacities = [changes.get(*old) for old in enumerate(sketch.capacities)]
        return search_queues(replace(sketch, capacities=capacities), paths=1)

    if not advice:
        assert faults_with(dict.fromkeys(range(3), 5040)), sketch
        return
    assert not faults_with(advice), sketch
    for buffer, pages in advice.items():
        assert all(
            faults_with(advice | {buffer: fewer}) for fewer in range(sketch.capacities[buffer], pages)
        ), sketch


def test_buffers_get_the_same_verdict():
    verdicts = Counter()
    for sketch in map(random_queues, SEEDS):
        error, found = fault_of(sketch), search_queues(sketch)
        verdicts[kind := error and error.kind] += 1
        # The proof also reports a kernel's own fault if a deadlock or another fault would come first.
        assert found == {kind} - {None} if kind in (None, "deadlock", "pages-left") else found, sketch
        if kind == "deadlock":
            check_advice(sketch, error.fix)
    print(dict(verdicts))
    assert "unproved" not in verdicts
    assert min(verdicts[kind] for kind in (None, "deadlock", "across-wrap")) >= len(SEEDS) // 20


def test_semaphores_get_the_same_verdict():
    verdicts = Counter()
    for sketch in map(random_signals, SEEDS):
        error, found = fault_of(sketch), search_signals(sketch)
        verdicts[kind := error and error.kind] += 1
        # A program with a race may hang as well, and then either name will do.
        either = kind == "deadlock" and "semaphore-race" in found
        assert (kind in found or either) if error else not found, f"{error}\n{sketch}"
    print(dict(verdicts))
    assert min(verdicts[kind] for kind in (None, "deadlock", "semaphore-race")) >= len(SEEDS) // 20
