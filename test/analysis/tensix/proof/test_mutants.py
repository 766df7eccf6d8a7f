"""Compiled programs with one synchronisation op deleted, duplicated, swapped or miscounted.

TILEC_SEEDS=n makes n mutants of each program, and `pytest -s` prints what became of them.
"""

import os
import random
from collections import Counter
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import pytest
from tensix_programs import normal
from xdsl.context import Context
from xdsl.rewriter import InsertPoint, Rewriter

import tilec
from tilec.analysis.tensix import effects as fx
from tilec.analysis.tensix.faults import Fault
from tilec.analysis.tensix.semantics import effects_of
from tilec.dialects import cb, noc
from tilec.passes.tensix.prove import ProvePass

SEEDS = range(int(os.environ.get("TILEC_SEEDS", "4")))
EXAMPLES = Path(__file__).parents[4] / "examples"
SYNCHRONISING = (fx.Queue, fx.Barrier, fx.Handover, fx.SemaphoreWait, fx.SemaphoreSet, fx.Increment)


def traced(function, *shapes, **options):
    inputs = [normal(shape, "bf16", seed) for seed, shape in enumerate(shapes)]
    return tilec.compile(function, example_inputs=inputs, **options), inputs


def written(name, shape, **options):
    return tilec.compile(EXAMPLES / name, **options), [normal(shape, "bf16")]


def causal(q, k, v):
    return tilec.attention(q, k, v, lambda row, column: column <= row)


PROGRAMS = {
    "tilize": lambda: written("tensix/tilize.mlir", (64, 128)),
    "handshake": lambda: written("tensix/multicast.mlir", (96, 32)),
    "matmul at -O0": lambda: traced(np.matmul, (70, 64), (64, 40), opt=0),
    "multicast matmul": lambda: traced(np.matmul, (128, 128), (128, 192), grid=(2, 3), block=(32, 32, 32)),
    "unaligned slice": lambda: traced(lambda x: x[1:, 3:] * 2, (100, 70), grid=(1, 2)),
    "softmax": lambda: traced(tilec.softmax, (160, 70), grid=(1, 2)),
    "causal attention": lambda: traced(causal, (96, 32), (96, 32), (96, 32), grid=(1, 2)),
}


def synchronises(op):
    effects = effects_of(op)
    return isinstance(op, noc.SemaphoreCopyOp) or (
        len(effects) == 1 and isinstance(effects[0], SYNCHRONISING)
    )


def mutate(module, rng):
    ops = [op for op in module.walk() if synchronises(op)]
    how = rng.choice(("delete", "duplicate", "swap", "miscount"))
    if how == "miscount":
        op = rng.choice([op for op in ops if isinstance(op, cb.QueueOp | noc.SemaphoreValueOp)])
        field = "pages" if isinstance(op, cb.QueueOp) else "value"
        count = getattr(op, field)
        op.update(**{field: abs(count + rng.choice((-1, 1))) if isinstance(count, int) else 1})
    elif how == "swap":
        op = rng.choice([op for op in ops if next_action(op)])
        after = next_action(op)
        op.detach()
        Rewriter.insert_op(op, InsertPoint.after(after))
    elif how == "duplicate":
        Rewriter.insert_op((op := rng.choice(ops)).clone(), InsertPoint.after(op))
    else:
        Rewriter.erase_op(op := rng.choice(ops))
    return f"{how} {op.name}"


def next_action(op):
    """The next op in the block that does more than compute a number."""
    while (op := op.next_op) is not None:
        if op.regions or effects_of(op):
            return op
    return None


def outcome(action):
    try:
        return action()
    except tilec.Error as error:
        assert error.kind in set(Fault) - {Fault.UNPROVED}, error
        return error


def runs(program, inputs):
    """The bytes of the result, or the fault, under each of several schedules."""
    for seed in (None, 1, 2):
        program.options = replace(program.options, schedule_seed=seed)
        yield outcome(lambda: program.run(*inputs).outputs[0].tobytes())


@pytest.mark.parametrize("name", PROGRAMS)
def test_no_mutant_is_silently_wrong(name):
    program, inputs = PROGRAMS[name]()
    expected, fates = program(*inputs).tobytes(), Counter()
    for seed in SEEDS:
        module = program.module.clone()
        change = f"seed {seed}: {mutate(module, random.Random(f'{name} {seed}'))}"
        mutant = tilec.compile(module, verify=False)
        if verdict := outcome(partial(ProvePass().apply, Context(), mutant.module)):
            assert isinstance(next(runs(mutant, inputs)), tilec.Error), (
                f"{change} is a false alarm: {verdict}"
            )
            fates["rejected"] += 1
            continue
        results = list(runs(mutant, inputs))
        if kinds := {result.kind for result in results if isinstance(result, tilec.Error)}:
            # The proof leaves these to the interpreter. A hang is not among them.
            assert kinds <= {"race", "uninitialised-read", "wrong-entry"}, f"{change}: {results}"
            fates[f"stopped by {min(kinds)}"] += 1
        else:
            assert results == [expected] * len(results), f"{change} is silently wrong"
            fates["right"] += 1
    print(f"\n{name}: {dict(fates)}")
    assert fates["rejected"]
