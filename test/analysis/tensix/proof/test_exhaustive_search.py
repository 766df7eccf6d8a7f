"""The proof against a search of every interleaving. TILEC_SEEDS=n tries n programs of each kind."""

import os
import re
import warnings
from collections import Counter
from dataclasses import replace
from itertools import count, product

import pytest
from interleavings import (
    Sketch,
    random_queues,
    random_signals,
    random_transfers,
    search_queues,
    search_transfers,
)

import tilec
from tilec.support.diagnostics import CompilerWarning

SEEDS = range(int(os.environ.get("TILEC_SEEDS", "40")))
OF_DATA = {"race", "unacknowledged-write", "write-in-flight", "read-in-flight"}
OF_ORDER = {*OF_DATA, "in-flight-at-exit", "semaphore-race", "deadlock"}
OF_BUFFERS = {"pages-left", "push-without-reserve", "pop-without-wait", "outside-window", "across-wrap"}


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


def test_what_is_proved_for_any_table_holds_for_each():
    proved = 0
    for sketch in map(random_queues, SEEDS):
        text = sketch.text(table=(3, 11))
        if "to %entry" in text and not findings(text):
            proved += 1
            for first, second in product((0, 1, 2, 7), repeat=2):
                assert not search_queues(sketch.resized({3: first, 11: second}), paths=1), sketch
    print(proved)
    assert proved >= len(SEEDS) // 40


def test_semaphores_get_the_same_verdict():
    verdicts = Counter()
    for sketch in map(random_signals, SEEDS):
        error, found = fault_of(sketch), search_transfers(sketch)
        verdicts[kind := error and error.kind] += 1
        # A program with a race may hang as well, and then either name will do.
        either = kind == "deadlock" and "semaphore-race" in found
        assert (kind in found or either) if error else not found, f"{error}\n{sketch}"
    print(dict(verdicts))
    assert min(verdicts[kind] for kind in (None, "deadlock", "semaphore-race")) >= len(SEEDS) // 20


def findings(text):
    """The kinds of all the proof's faults, and then of its warnings."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", CompilerWarning)
        error = fault_of(text)
    faults = [each.kind for each in (error, *error.others)] if error else []
    return faults + [f"warning of {each.message.note.kind}" for each in caught]


def agrees(kinds, found):
    """Of several faults the proof and the search may each meet another first, so any of the names will do."""
    return bool(kinds) == bool(found) and set(kinds) <= OF_ORDER | OF_BUFFERS


def faults_of_runs(sketch):
    """A run stops at a load of bytes that nothing wrote, which the search allows. So each load becomes a copy."""
    sinks = count(0, 4)
    text = re.sub(
        r"%v\d+ = noc.local_load (.*)",
        lambda load: f"noc.local_copy {load[1]} -> %sink + {next(sinks)}, 4",
        str(sketch).replace("%scratch = ", "%sink = cb.scratch 256\n%scratch = "),
    )
    program = tilec.compile(text, verify=False)
    for seed in (None, 1, 2):
        program.options = replace(program.options, schedule_seed=seed)
        try:
            program.run(*program.random_inputs())
            yield []
        except tilec.Error as error:
            yield [error.kind]


OUTBOX, INBOX, END = ("scratch", 0), ("scratch", 1), ("barrier",)
WRITE, TELL, SEND = ("write", OUTBOX, INBOX, 1, 1), ("inc", 0, 1, 1), ("set_remote", 0, 1, 1)
ANSWERED = ("wait", 0, 1)


@pytest.mark.parametrize(
    ("sender", "faults"),
    [
        ([WRITE, ("write_barrier",), TELL, END], set()),
        ([WRITE, ("flush",), TELL, END], {"race"}),
        ([WRITE, SEND, END], set()),
        ([("multicast", OUTBOX, INBOX, range(1, 2), 1), SEND, END], {"race"}),
        ([WRITE, SEND, ("store", OUTBOX), END], {"race"}),
        ([WRITE, SEND, ("flush",), ("store", OUTBOX), END], set()),
        ([WRITE, SEND, ANSWERED, ("store", OUTBOX)], set()),
        ([WRITE, SEND, ("flush",)], {"in-flight-at-exit"}),
        ([("read", INBOX, OUTBOX, 1, 1), ("load", OUTBOX), SEND, END], {"race"}),
        ([WRITE, ANSWERED, SEND, END], {"deadlock"}),
        ([TELL, SEND, END], {"semaphore-race"}),
    ],
)
def test_the_search_follows_the_model_of_the_hardware(sender, faults):
    receiver = [("wait_min", 0, 1), ("load", INBOX), ("inc", 0, 0, 1), END]
    assert (
        search_transfers(Sketch({(0, "reader"): sender, (1, "reader"): receiver}, initials=[0, 1])) == faults
    )


def test_transfers_get_the_same_verdict():
    verdicts, disagreements = Counter(), []
    for seed in SEEDS:
        sketch = random_transfers(seed)
        found, proof, runs = search_transfers(sketch), findings(str(sketch)), list(faults_of_runs(sketch))
        verdicts.update({*proof} or [None])
        if not all(agrees(kinds, found) for kinds in (proof, *runs)):
            disagreements.append(f"seed {seed}: search {found}, proof {proof}, runs {runs}")
    print(dict(verdicts))
    assert not disagreements, "\n".join(disagreements)
    assert min(verdicts[None], sum(verdicts[kind] for kind in OF_DATA)) >= len(SEEDS) // 10


def test_long_loops_of_transfers_get_the_verdict_of_short_ones():
    """Both lengths are multiples of every buffer's capacity and every cycle of slots."""
    verdicts, disagreements = Counter(), []
    for seed in SEEDS[::3]:
        found = search_transfers(random_transfers(seed, trips=6), one_fault=True)
        proof = findings(str(random_transfers(seed, trips=600_000)))
        verdicts[bool(found)] += 1
        if not agrees(proof, found):
            disagreements.append(f"seed {seed}: search {found}, proof {proof}")
    print(dict(verdicts))
    assert not disagreements, "\n".join(disagreements)
    assert min(verdicts[False], verdicts[True]) >= len(SEEDS) // 20


def test_loops_of_transfers_over_a_table_get_the_verdict_of_all_short_ones():
    verdicts, disagreements = Counter(), []
    for seed in SEEDS[1::3]:
        sketch = random_transfers(seed, trips=5)
        searches = (search_transfers(sketch.resized({5: trips}), one_fault=True) for trips in range(6))
        found = next(filter(None, searches), None)
        proof = findings(sketch.text(table=(5,)))
        verdicts[proof[0] if proof else None] += 1
        if not (agrees(proof, found) or (found and "unproved" in proof)):
            disagreements.append(f"seed {seed}: search {found}, proof {proof}")
    print(dict(verdicts))
    assert not disagreements, "\n".join(disagreements)
    assert len(SEEDS) // 20 <= verdicts[None] < verdicts.total()
