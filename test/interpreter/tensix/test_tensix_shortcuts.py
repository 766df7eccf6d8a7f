"""The interpreter's shortcuts, each against the slow and obvious way."""

import random

import numpy as np
import pytest
from ml_dtypes import bfloat16

import tilec
from tilec.analysis.footprints import pattern
from tilec.hardware.formats import Rounding, encode, to_faces
from tilec.hardware.tensix import Format
from tilec.interpreter.tensix import translator
from tilec.interpreter.tensix.contents import ALL_BITS, Copied, Packed
from tilec.interpreter.tensix.l1 import Region
from tilec.interpreter.tensix.memory import Runs
from tilec.interpreter.tensix.tiles import Block, decode_tiles


def test_overlap_of_strided_runs_is_exact():
    chance = random.Random(0)

    def draw():
        loops = tuple(
            (chance.randint(1, 4), chance.choice([-8, 0, 4, 6, 16])) for _ in range(chance.randint(0, 2))
        )
        runs = Runs(None, chance.randint(0, 20), pattern(chance.randint(1, 6), loops))
        starts = [runs.start]
        for count, stride in loops:
            starts = [start + n * stride for start in starts for n in range(count)]
        return runs, {start + byte for start in starts for byte in range(runs.pattern.size)}

    for _ in range(2000):
        (first, mine), (second, theirs) = draw(), draw()
        assert first.overlaps(second) == bool(mine & theirs)
        assert not first.covers(second) or mine >= theirs


@pytest.mark.parametrize("format", [Format.BF16, Format.F32, Format.BFP8_B])
def test_l1_held_by_reference_equals_plain_bytes(format):
    chance, numbers, tile = random.Random(0), np.random.default_rng(0), format.tile_bytes
    region = Region(None, 0, 8 * tile, origin=7)
    data, shadow = np.full(8 * tile, 255, np.uint8), np.full(8 * tile, 7, np.uint8)
    for _ in range(600):
        action = chance.choice(["pack", "pack", "copy", "store", "bytes", "numbers"])
        unit = tile if action in ("pack", "numbers") else chance.choice([tile, tile, 16])
        low, high = (unit * n for n in sorted(chance.sample(range(8 * tile // unit + 1), 2)))
        if action == "pack":
            values = numbers.standard_normal(((high - low) // tile, 32, 32), np.float32)
            region.put(low, Packed(Block(values), format, high - low))
            data[low:high], shadow[low:high] = encode(to_faces(values), format, Rounding.PACKER).ravel(), 0
        elif action in ("copy", "store"):
            fresh = numbers.integers(0, 256, high - low, np.uint8)
            data[low:high], shadow[low:high] = fresh, 0
            if action == "copy":
                region.put(low, Copied(fresh, None))
            else:
                Runs(region, low, pattern(high - low)).store(fresh)
        elif action == "bytes":
            held, undefined = region.get(low, high).bytes()
            assert held.tobytes() == data[low:high].tobytes()
            assert (bytes(high - low) if undefined is None else undefined.tobytes()) == shadow[
                low:high
            ].tobytes()
        else:
            width = chance.choice([1, (high - low) // tile])
            block = region.get(low, high).numbers(format, ALL_BITS, width)
            plain = decode_tiles(data[low:high], shadow[low:high], format, width)
            assert block.values.tobytes() == plain.values.astype(np.float32).tobytes()
            assert np.array_equal(block.shadows, plain.undefined)


def chain(x, y):
    return np.where(x > 0, np.exp(x), y[:1] * x) + y[:, :1]


@pytest.mark.parametrize(
    ("function", "shapes", "options"),
    [
        (chain, [(100, 500), (100, 500)], {}),
        (np.matmul, [(130, 200), (200, 128)], {"block": (128, 128, 64)}),
        (np.matmul, [(64, 96), (96, 400)], {"block": (64, 384, 32), "dest": "bf16"}),
        (lambda x, y: x @ y.T, [(160, 64), (128, 64)], {"block": (160, 128, 32)}),
    ],
)
def test_a_widened_loop_equals_its_iterations(function, shapes, options, monkeypatch):
    inputs = [np.random.default_rng(0).integers(-3, 4, shape).astype(bfloat16) for shape in shapes]
    program = tilec.compile(function, example_inputs=inputs, grid=(1, 1), verify=False, **options)
    widen, widened = translator.widen, []
    monkeypatch.setattr(translator, "widen", lambda *given: widened.append(widen(*given)) or widened[-1])
    fast = program.run(*inputs)
    assert any(widened)
    monkeypatch.setattr(translator, "widen", lambda *given: None)
    slow = tilec.compile(str(program), verify=False).run(*inputs)
    assert fast.outputs[0].tobytes() == slow.outputs[0].tobytes()
    assert fast.stats == slow.stats


def test_progress_rises_to_one():
    x = np.ones((64, 32 * 200), bfloat16)
    program = tilec.compile(np.negative, example_inputs=[x], grid=(1, 1), low_perf=True, verify=False)
    fractions = []
    program.run(x, progress=fractions.append)
    assert fractions == sorted(fractions)
    assert 0 < fractions[len(fractions) // 2] < fractions[-1] == 1
