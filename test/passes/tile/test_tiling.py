"""The tiler alone: its launches, run at the block level, equal the program that they came from."""

import numpy as np
import pytest
from block_targets import assert_equals_source, to_blocks, use_limits
from oracles import normal
from random_programs import random_program

from tilec.frontends.arrays import random_inputs


@pytest.mark.parametrize("limits, dtypes", [("paged", ("f32",)), ("flat", ("f32",)), ("flat", ("i32", "i8"))])
@pytest.mark.parametrize("seed", range(15))
def test_random_programs(monkeypatch, limits, dtypes, seed):
    use_limits(monkeypatch, limits)
    case = random_program(seed, dtypes, steps=6)
    program = to_blocks(case.function, case.inputs, opt=int(seed % 5 > 0))
    assert_equals_source(program, *case.inputs, tolerance=1e-4)


@pytest.mark.parametrize(
    "op, result",
    [
        ("tile.slice %x starts [1, 3, 5]", "1x30x40"),
        ("tile.slice %x starts [0, 39, 69] steps [1, -1, -2]", "2x40x35"),
        ("tile.transpose %x permutation [1, 2, 0]", "40x70x2"),
        ("tile.reshape %x", "50x112"),
        ("tile.reduce max %x axis 0", "40x70"),
        ("tile.reduce sum %x axis 1", "2x70"),
        ("tile.reduce min %x axis 2", "2x40"),
        ("tile.concat %x, %x axis 1", "2x80x70"),
    ],
)
def test_every_op_takes_and_gives_tiles(monkeypatch, op, result):
    use_limits(monkeypatch, "paged")
    given, made = (f"tensor<{shape}xf32, #tile.tiled>" for shape in ("2x40x70", result))
    program = to_blocks(
        f"func.func @f(%x: {given}) -> {made} {{\n%y = {op} : {given} -> {made}\nfunc.return %y : {made}\n}}"
    )
    assert_equals_source(program, *random_inputs(program.function))


def test_results_never_share_memory(monkeypatch):
    use_limits(monkeypatch, "flat")
    (x,) = normal((4, 6))

    def function(x):
        y = x + 1
        return x, y, y, y.reshape(6, 4)

    outputs = assert_equals_source(to_blocks(function, (x,)), x).outputs
    assert not any(np.shares_memory(a, b) for at, a in enumerate(outputs) for b in outputs[:at])


def test_a_long_chain_over_many_tensors_is_cut(monkeypatch):
    use_limits(monkeypatch, "flat")
    inputs = normal(*[(4, 6)] * 40)

    def function(*xs):
        total = xs[0]
        for x in xs * 5:
            total = np.tanh(total) + x
        return total

    assert 1 < assert_equals_source(to_blocks(function, inputs), *inputs).stats.launches < 20
