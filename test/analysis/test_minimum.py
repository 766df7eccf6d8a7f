"""The roofline of the source program, against work that is counted by hand."""

import numpy as np
import pytest
from ml_dtypes import bfloat16

import tilec


def compiled(function, *shapes, **options):
    inputs = [np.zeros(shape, bfloat16) for shape in shapes]
    return tilec.compile(function, example_inputs=inputs, verify=False, **options)


BAND = abs(np.arange(100)[:, None] - np.arange(130)) < 9
CASES = {
    "padding is not useful": (np.matmul, [(33, 50), (50, 70)], 33 * 50 * 70, 33 * 50 + 50 * 70 + 33 * 70),
    "an intermediate is free": (lambda x: tilec.softmax(x).T, [(40, 70)], 0, 2 * 40 * 70),
    "a slice reads its part": (lambda x, unused: -x[:10], [(64, 64), (64, 64)], 0, 2 * 10 * 64),
    "equal products count once": (lambda x: np.maximum(x @ x, x @ x), [(64, 64)], 64**3, 2 * 64 * 64),
    "a strided convolution skips pixels": (
        lambda x, w: tilec.conv2d(x, w, stride=2),
        [(1, 8, 8, 16), (32, 1, 1, 16)],
        16 * 32 * 16,
        16 * 16 + 32 * 16 + 16 * 32,
    ),
    "later keys are never seen": (
        lambda q, k, v: tilec.attention(q, k, v, mask=lambda q, k: k <= q),
        [(70, 32), (200, 32), (200, 32)],
        70 * 71 // 2 * 64,
        4 * 70 * 32,
    ),
    "a mask as an array": (
        lambda a, b: tilec.matmul(a, b, mask=BAND),
        [(100, 32), (32, 130)],
        BAND.sum() * 32,
        (100 + BAND.any(0).sum()) * 32 + BAND.size,
    ),
}


@pytest.mark.parametrize("name", CASES)
def test_the_least_work(name):
    function, shapes, macs, elements = CASES[name]
    estimate = compiled(function, *shapes, grid=(1, 2)).estimate()
    assert (estimate.minimum.macs, estimate.minimum.dram_bytes) == (macs, 2 * elements)
    assert estimate.minimum_cycles <= estimate.bound_cycles <= estimate.cycles


@pytest.mark.parametrize(
    ("options", "macs_a_cycle"),
    [({"grid": (1, 1), "fidelity": "hifi2"}, 64 * 32**3 / 32), ({"target": "trn1"}, 128 * 128)],
    ids=["wormhole", "trn1"],
)
def test_a_large_product_is_held_to_the_whole_chip(options, macs_a_cycle):
    estimate = compiled(np.matmul, (2048, 2048), (2048, 2048), **options).estimate()
    assert estimate.minimum_cycles == 2048**3 / macs_a_cycle
    assert not any("minimum" in note for note in estimate.notes)


def test_lowered_ir_reads_each_input_once_but_cannot_tell_padding():
    program = compiled(np.matmul, (100, 64), (64, 128), block=(32, 32, 32), grid=(1, 1))
    estimate = tilec.compile(str(program), verify=False).estimate()
    assert (
        estimate.minimum.dram_bytes
        == 2 * (100 * 64 + 64 * 128 + 100 * 128)
        < estimate.counts["dram_read_bytes"]
    )
    assert estimate.minimum.macs == 128 * 64 * 128
    assert "takes all of its multiply-adds to be useful" in estimate.notes[-1]


def test_a_chip_with_no_timings_has_no_minimum():
    assert compiled(np.matmul, (16, 16), (16, 16), target="pto").estimate().minimum_cycles is None
