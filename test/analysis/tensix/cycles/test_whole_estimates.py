"""What must hold for the estimate of any compiled program."""

from itertools import pairwise

import numpy as np
import pytest
from ml_dtypes import bfloat16
from random_programs import random_program
from tensix_programs import compile_op, spell

import tilec
from tilec.analysis.estimate import Activity
from tilec.analysis.tensix.cycles.program import estimate
from tilec.analysis.tensix.cycles.threads import Thread
from tilec.frontends.arrays import random_inputs


def matmul(m, k, n, layout="tiled", **options):
    a, b, c = (spell(shape, "bf16", layout) for shape in ((m, k), (k, n), (m, n)))
    return compile_op("matmul %a, %b", [a, b], c, verify=False, **options)


def tilize(*shape, **options):
    return compile_op(
        "tilize %a", [spell(shape, "bf16")], spell(shape, "bf16", "tiled"), verify=False, **options
    )


def traced(function, *shapes, **options):
    inputs = [np.zeros(shape, bfloat16) for shape in shapes]
    return tilec.compile(function, example_inputs=inputs, verify=False, **options)


LONG = {
    "one core": lambda: tilize(4096, 1024, opt=0),
    "ragged rivals": lambda: tilize(9000, 3000, grid=(2, 4)),
    "multicast": lambda: matmul(1024, 2048, 512, block=(64, 64, 64), grid=(2, 2)),
    "packer sums": lambda: matmul(2560, 512, 512, block=(160, 128, 32), grid=(2, 2), dest="bf16"),
    "rows": lambda: matmul(500, 1000, 500, "", block=(32, 64, 32), grid=(2, 1), target="blackhole"),
    "two launches": lambda: matmul(64, 16384, 64, block=(64, 64, 32), split_k=4),
    "tables": lambda: traced(
        lambda q, k, v: tilec.attention(q, k, v, mask=lambda q, k: q >= k),
        *[(768, 32)] * 3,
        grid=(1, 2),
        block=(32, 32, 32),
    ),
}


@pytest.mark.slow
@pytest.mark.parametrize("name", LONG)
def test_skipping_agrees_with_playing_every_iteration(name):
    function = LONG[name]().function
    quick, full = estimate(function), estimate(function, extrapolating=False)
    assert quick.cycles == pytest.approx(full.cycles, rel=0.03)
    assert quick.utilisation == pytest.approx(full.utilisation, abs=0.03)
    assert quick.stalls[0].cycles == pytest.approx(full.stalls[0].cycles, rel=0.1)
    assert quick.bound_cycles <= quick.cycles
    activities = {each.activity for track in check_timeline(quick).tracks for each in track.slices}
    assert activities == set(Activity)


def check_timeline(estimate):
    timeline = estimate.timeline()
    for track in timeline.tracks:
        assert all(first.start + first.cycles <= second.start for first, second in pairwise(track.slices))
    end = max(each.start + each.cycles for track in timeline.tracks for each in track.slices)
    assert 0.97 * estimate.cycles <= end <= estimate.cycles
    for gauge in timeline.gauges:
        assert all(level >= 0 for _, level in gauge.samples)
        assert all(first[0] <= second[0] for first, second in pairwise(gauge.samples))
    return timeline


@pytest.mark.parametrize("seed", range(8))
def test_counts_are_the_interpreters_and_cycles_are_above_the_roofline(seed):
    case = random_program(seed)
    target, grid = ("wormhole", "blackhole")[seed % 2], (1 + seed % 3, 2)
    program = tilec.compile(case.function, target, example_inputs=case.inputs, grid=grid, verify=False)
    modelled, stats = program.estimate(), program.run(*random_inputs(program.function, seed)).stats
    assert modelled.counts == {name: getattr(stats, name) for name in modelled.counts}
    assert 0 < modelled.bound_cycles <= modelled.cycles == sum(launch.cycles for launch in modelled.launches)
    assert modelled.utilisation[modelled.bottleneck] == max(modelled.utilisation.values())
    assert modelled.seconds == modelled.cycles / program.chip.timing.clock_hertz
    check_timeline(modelled)


@pytest.mark.parametrize(
    "build",
    [
        lambda scale: matmul(1024 * scale, 1024 * scale, 1024 * scale, block=(64, 64, 32), grid=(2, 2)),
        lambda scale: matmul(*[2048 * scale - 33] * 3, "", block=(64, 64, 64), grid=(2, 2)),
        lambda scale: tilize(8192 * scale, 4096 * scale, grid=(2, 2)),
        lambda scale: tilize(2048 * scale, 16384 * scale, grid=(1, 1)),
    ],
    ids=["matmul", "ragged matmul", "tilize", "tilize on one core"],
)
def test_a_larger_problem_plays_no_more_events(build, monkeypatch):
    handed, hand_over = [], Thread.hand_over
    monkeypatch.setattr(Thread, "hand_over", lambda *args: handed.append(hand_over(*args)))
    small = build(1).estimate()
    played = len(handed)
    assert build(8).estimate().cycles > 50 * small.cycles
    assert len(handed) - played < 2 * played


def test_a_published_matmul_is_within_a_tenth_of_its_time_on_silicon():
    """3072x3072x4096 at HiFi4 took 1,638,430 ns (see benchmarks/data), and was held out of the fit."""
    program = matmul(3072, 3072, 4096, block=(384, 512, 192), dest="bf16")
    assert program.estimate().seconds == pytest.approx(1_638_430e-9, rel=0.1)
