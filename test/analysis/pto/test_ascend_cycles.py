"""The cycle model of Ascend, against the vendor's formulas worked by hand."""

import math

import numpy as np
import pytest

import tilec
from tilec.analysis.estimate import Activity
from tilec.reports.page import as_page

LAUNCH = 10_905


def transfer(size, gibibytes_per_second):
    return math.ceil(size / (gibibytes_per_second * 2**30) * 1.85e9)


def estimate(m, k, n, dtype=np.float16, **options):
    inputs = [tilec.spec((m, k), dtype), tilec.spec((k, n), dtype)]
    return tilec.compile(np.matmul, "a2a3", example_inputs=inputs, block=(m, n, 64), **options).estimate()


@pytest.mark.parametrize(
    ("dtype", "multiply"), [(np.float16, 6 + 4 * 4 * 4), (np.float32, 6 + 2 * 4 * 4 * 8)]
)
def test_one_step_passes_through_each_pipe_in_turn(dtype, multiply):
    size = 64 * 64 * np.dtype(dtype).itemsize
    moves = sum(transfer(size, rate) for rate in (135, 135, 220.5, 70))
    assert estimate(64, 64, 64, dtype).cycles == LAUNCH + moves + transfer(size, 441) + multiply


def test_with_two_slots_a_long_sum_takes_as_long_as_its_loads():
    loads = 2 * transfer(64 * 64 * 2, 135)
    short, long = estimate(64, 64 * 10, 64), estimate(64, 64 * 1010, 64)
    assert long.cycles - short.cycles == 1000 * loads and long.bottleneck == "cube_mte2"
    assert estimate(64, 64 * 1010, 64, opt=0).cycles > long.cycles
    assert long.minimum_cycles <= long.bound_cycles <= long.cycles
    assert long.stalls[0].reason.startswith("a flag from")
    slices = [each for track in long.timeline().tracks for each in track.slices]
    assert max(each.start + each.cycles for each in slices) == long.cycles
    assert any(each.activity is Activity.EXTRAPOLATED for each in slices)
    assert "cube_mte2" in as_page("matmul", long, long.timeline())
