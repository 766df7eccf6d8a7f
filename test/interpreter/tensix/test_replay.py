"""The fast way against the plain way, and which launches take which."""

import os
import pickle
import random
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pytest
from ml_dtypes import bfloat16
from random_launches import RandomLaunch
from random_programs import random_program
from tensix_programs import normal
from xdsl.passes import ModulePass
from xdsl.rewriter import Rewriter

import tilec
from tilec.analysis.footprints import pattern
from tilec.dialects import noc
from tilec.interpreter.tensix.memory import Runs
from tilec.interpreter.tensix.replay import Recording, batches
from tilec.interpreter.tensix.replay.cells import CellMemory, Cells
from tilec.ir.rewriting import ops_in

SEEDS = range(int(os.environ.get("TILEC_SEEDS", "6")))
TESTS = Path(__file__).parents[2]
TILIZE = TESTS.parent / "examples/tensix/tilize.mlir"
OPTIONS = ({}, {"dest": "bf16"}, {"fidelity": "lofi", "grid": (2, 2)}, {"opt": 0}, {"fidelity": "hifi4"})


@pytest.fixture
def replays(monkeypatch):
    """The recording of each launch that takes the fast way."""
    made, replay = [], Recording.replay
    monkeypatch.setattr(Recording, "replay", lambda self, *given: made.append(self) or replay(self, *given))
    return made


def assert_same_both_ways(program, inputs, replays):
    """A second run, on other data, replays what the first recorded."""
    others = [np.flip(each) for each in inputs]
    fast = [program.run(*inputs), program.run(*others)]
    assert len(replays) == 2 * fast[0].stats.launches
    program.options = replace(program.options, schedule_seed=0)
    for quick, plain in zip(fast, [program.run(*inputs), program.run(*others)], strict=True):
        assert quick.raw == plain.raw
        assert quick.stats == plain.stats
    assert len(replays) == 2 * fast[0].stats.launches


@pytest.mark.parametrize("seed", SEEDS)
def test_random_programs_give_the_same_bits_and_counters(seed, replays):
    case = random_program(seed, ("f32", "bf16"))
    options = OPTIONS[seed % len(OPTIONS)]
    program = tilec.compile(
        case.function, ("wormhole", "blackhole")[seed % 2], example_inputs=case.inputs, **options
    )
    assert_same_both_ways(program, case.inputs, replays)


@pytest.mark.parametrize("seed", SEEDS)
def test_random_launches_give_the_same_bits_and_counters(seed, replays):
    case = RandomLaunch(seed)
    inputs = [normal(each.shape, seed=at) for at, each in enumerate(case.inputs)]
    assert_same_both_ways(tilec.compile(case.source), inputs, replays)


@pytest.mark.parametrize(
    ("function", "shapes", "options"),
    [
        (np.matmul, [(130, 200), (200, 190)], {"grid": (2, 3), "block": (64, 64, 64)}),
        (lambda x, y: x @ y.T, [(70, 64), (40, 64)], {"exact": True}),
        (np.matmul, [(3, 40, 64), (3, 64, 33)], {"dest": "bf16"}),
        (lambda q, k: tilec.attention(q, k, k, lambda i, j: j <= i), [(2, 130, 32)] * 2, {}),
    ],
)
def test_infinities_and_small_batches_change_nothing(function, shapes, options, replays, monkeypatch):
    monkeypatch.setattr(batches, "_BATCH_BYTES", 1 << 14)
    inputs = [normal(shape, "bf16", seed) for seed, shape in enumerate(shapes)]
    inputs[0].flat[::1009] = np.inf
    assert_same_both_ways(tilec.compile(function, example_inputs=inputs, **options), inputs, replays)


@pytest.mark.parametrize("name", ["shards", "places"])
def test_buffers_over_shards_are_replayed(name, replays):
    program = tilec.compile(TESTS / f"vendor/Inputs/{name}.mlir")
    assert_same_both_ways(program, program.random_inputs(), replays)


TWO_NAMES = """func.func @main(%x: tensor<2x16xf32>) -> tensor<2x16xf32> {
  %y = tile.alloc : tensor<2x16xf32>
  %v = tile.view %y : tensor<2x16xf32> -> tensor<1x2x16xf32>
  tensix.program on [0, 0] {
    %l1 = cb.scratch 192
    tensix.kernel reader {
      noc.async_read %x[0] -> %l1, 64 count 2 stride 64
      noc.async_read_barrier
      noc.async_write %l1 -> %v[0], 64 count 2 stride 64
      noc.async_write_barrier
      noc.async_write %l1 + 64 -> %v[0], 32
      noc.async_write_barrier
      ENDING
    }
  }
  func.return %y : tensor<2x16xf32>
}"""
READ_BACK = """noc.async_read %y[0] -> %l1 + 128, 64
      noc.async_read_barrier
      noc.async_write %l1 + 128 -> %y[1], 64
      noc.async_write_barrier"""


@pytest.mark.parametrize("ending", ["", READ_BACK])
def test_the_last_write_counts_whichever_view_it_goes_through(ending, replays):
    program, x = tilec.compile(TWO_NAMES.replace("ENDING", ending)), normal((2, 16))
    first = [*x[1, :8], *x[0, 8:]]
    np.testing.assert_array_equal(program(x), [first, first if ending else x[1]])
    replays.clear()
    assert_same_both_ways(program, [x], replays)


def test_a_ragged_row_is_not_recorded_element_by_element(replays):
    x = normal((64, 1003), "bf16")
    np.testing.assert_array_equal(tilec.compile(np.negative, example_inputs=[x])(x), -x)
    pieces = [piece for step in replays[0].steps for gather in step.operands for piece in gather]
    assert sum(np.size(piece.starts) for piece in pieces) < x.size / 10


def test_calls_do_not_grow_with_the_cores_or_the_loops(replays):
    x = normal((256, 256), "bf16")
    result = tilec.compile(np.matmul, example_inputs=(x, x), grid=(2, 2), block=(32, 32, 256)).run(x, x)
    assert result.stats.ops["tensix.matmul_block"] == 64
    assert len(replays[0].steps) < 20


def test_a_recording_is_kept_for_the_indices_that_steered_it(replays):
    table, ids = normal((50, 40)), np.array([[3, 49], [7, 0], [3, 49]], np.int32)
    program = tilec.compile(lambda table, ids: table[ids], example_inputs=(table, ids[0]))
    steered = []
    for scale, each in enumerate(ids, 1):
        np.testing.assert_array_equal(program(scale * table, each), scale * table[each])
        steered.append(replays[-1])
    assert steered[0] is steered[2] is not steered[1]
    with pytest.raises(tilec.Error, match="50"):
        program(table, [3, 50])


def test_undefined_bytes_are_found_in_every_run(replays):
    source = TILIZE.read_text().replace("noc.async_read %x", "// ")
    program, x = tilec.compile(source), normal((64, 128), "bf16")
    errors = []
    for seed in (None, None, 0):
        program.options = replace(program.options, schedule_seed=seed)
        with pytest.raises(tilec.Error, match="depend on uninitialized memory") as raised:
            program(x)
        errors.append(str(raised.value))
    assert len(replays) == 2
    assert len(set(errors)) == 1


@dataclass(frozen=True)
class DropBarriers(ModulePass):
    name = "drop-barriers"

    def apply(self, ctx, op):
        for barrier in ops_in(op, noc.AsyncReadBarrierOp):
            Rewriter.erase_op(barrier)


def edited(first=repr):
    first(program := tilec.compile(TILIZE))
    DropBarriers().apply(None, program.module)
    return program


@pytest.mark.parametrize(
    "mutant",
    [
        edited,
        lambda: edited(pickle.dumps),
        lambda: pickle.loads(pickle.dumps(edited(lambda it: it(*it.random_inputs())))),
        lambda: pickle.loads(pickle.dumps(edited())),
        lambda: tilec.compile(str(edited()), verify=False),
        lambda: tilec.compile(TILIZE, pipeline=tilec.pipeline().insert_after("tensix-prove", DropBarriers())),
    ],
)
def test_a_mutant_that_the_proof_has_not_seen_is_caught(mutant, replays):
    program = mutant()
    replays.clear()
    with pytest.raises(tilec.Error) as raised:
        program(normal((64, 128), "bf16"))
    assert raised.value.kind == "read-in-flight"
    assert not replays


@pytest.mark.filterwarnings("ignore:.*in-flight-at-exit")
def test_a_launch_with_a_warning_takes_the_plain_way(replays):
    with pytest.warns(UserWarning, match="read-in-flight"):
        program = tilec.compile(str(edited()), allow=["read-in-flight", "in-flight-at-exit"])
    with pytest.warns(UserWarning, match="read-in-flight"), pytest.raises(tilec.Error, match="uninitialized"):
        program(normal((64, 128), "bf16"))
    assert not replays


def test_a_proof_survives_pickling_and_locations(replays):
    program = pickle.loads(pickle.dumps(tilec.compile(TILIZE, locations=True)))
    np.testing.assert_array_equal(program(x := normal((64, 128), "bf16")), x)
    assert len(replays) == 1


def strided(chance, memory, size, loops):
    strides = tuple((count, chance.choice([-8, 0, 4, 6, 16])) for count in loops)
    runs = Runs(memory, chance.randint(48, 68), pattern(size, strides))
    return runs, [
        start + byte for start in (runs.pattern.starts + runs.start).tolist() for byte in range(size)
    ]


def test_cells_follow_the_bytes():
    chance = random.Random(0)
    for _ in range(300):
        memory, addresses = CellMemory(Cells.of(1000, 192, 48)), np.arange(1000, 1192)
        for _ in range(3):
            shape = chance.choice([2, 4, 6, 16]), [chance.randint(1, 3) for _ in range(chance.randint(0, 2))]
            (source, read), (target, written) = (strided(chance, memory, *shape) for _ in range(2))
            if not target.pattern.overlaps_itself:
                target.store(source.load())
                addresses[written] = addresses[read]
        cells = Runs(memory, 0, pattern(192)).load()
        np.testing.assert_array_equal(np.add.outer(cells.array, range(cells.width)).ravel(), addresses)


def test_overlap_of_strided_runs_is_exact():
    chance = random.Random(0)
    for _ in range(2000):
        (first, mine), (second, theirs) = (
            strided(
                chance,
                None,
                chance.randint(1, 6),
                [chance.randint(1, 4) for _ in range(chance.randint(0, 2))],
            )
            for _ in range(2)
        )
        assert first.overlaps(second) == bool({*mine} & {*theirs})
        assert not first.covers(second) or {*mine} >= {*theirs}


@pytest.mark.parametrize("verify", [False, True])
def test_progress_rises_to_one(verify):
    x = np.ones((64, 32 * 200), bfloat16)
    program = tilec.compile(np.negative, example_inputs=[x], grid=(1, 1), low_perf=True, verify=verify)
    fractions = []
    program.run(x, progress=fractions.append)
    assert fractions == sorted(fractions)
    assert 0 < fractions[len(fractions) // 2] < fractions[-1] == 1
