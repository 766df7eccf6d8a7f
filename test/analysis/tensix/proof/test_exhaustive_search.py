"""The proof against a search of every interleaving. TILEC_SEEDS=n tries n programs of each kind."""

import os
import re
from collections import Counter
from dataclasses import replace
from itertools import product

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


def test_skipping_periods_changes_no_verdict():
    """Loops too long to search are run on one schedule, which the test above shows to be enough."""
    for seed in SEEDS[::2]:
        sketch = random_queues(seed, lengths=(12, 17, 24, 60), most_ops=20_000)
        error, found = fault_of(sketch), search_queues(sketch, paths=1)
        kind = error and error.kind
        assert found == {kind} - {None} if kind in (None, "deadlock", "pages-left") else found, sketch


def with_a_table(sketch):
    """The program with its loops of 3 and of 11 trips reading their lengths from a table instead."""
    text = str(sketch).replace("@main()", "@main(%table: tensor<2xi32>)")
    text = text.replace("to %c3 ", "to %first ").replace("to %c11 ", "to %second ")
    fetch = """%entries_\\1 = cb.buffer 1 x i32 page_bytes 32
    \\g<0>
    cb.reserve_back %entries_\\1, 1
    cb.push_back %entries_\\1, 1
    cb.wait_front %entries_\\1, 1
    %first = cb.read_entry %entries_\\1, %table[0]
    %second = cb.read_entry %entries_\\1, %table[1]
    cb.pop_front %entries_\\1, 1"""
    return re.sub(r"tensix.kernel (\w+) .*", fetch, text)


def resized(ops, lengths):
    return [
        ("for", lengths.get(op[1], op[1]), resized(op[2], lengths)) if op[0] == "for" else op for op in ops
    ]


def test_what_is_proved_for_any_table_holds_for_each():
    proved = 0
    for sketch in map(random_queues, SEEDS):
        if re.search("to %c(3|11) ", str(sketch)) and fault_of(with_a_table(sketch)) is None:
            proved += 1
            for first, second in product((0, 1, 2, 7), repeat=2):
                kernels = {at: resized(ops, {3: first, 11: second}) for at, ops in sketch.kernels.items()}
                assert not search_queues(replace(sketch, kernels=kernels), paths=1), sketch
    print(proved)
    assert proved >= len(SEEDS) // 40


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
