"""The counts found without data, against those of a run."""

import numpy as np
import pytest

import tilec


@pytest.mark.parametrize(
    ("function", "shapes"),
    [
        (lambda a, b: np.tanh(a @ b), [(70, 45), (45, 101)]),
        (tilec.softmax, [(3, 2500)]),
        (lambda q: tilec.attention(q, q, q, mask=lambda i, j: j <= i), [(100, 24)]),
    ],
    ids=["ragged", "streamed", "table-driven"],
)
def test_counts_equal_a_run(function, shapes):
    inputs = [np.ones(shape, np.float32) for shape in shapes]
    program = tilec.compile(function, "pto", example_inputs=inputs)
    estimate, stats = program.estimate(), program.run(*inputs).stats
    assert estimate.counts == {name: getattr(stats, name) for name in estimate.counts}
    assert estimate.ops == stats.ops


def test_a_huge_matmul_is_counted_without_walking_it_and_gets_no_cycles():
    type = "tensor<16384x16384xf32>"
    source = f"""func.func @main(%a: {type}) -> {type} {{
      %c = tile.matmul %a, %a : {type}, {type} -> {type}
      func.return %c : {type}
    }}"""
    estimate = tilec.compile(source, "pto").estimate()
    assert estimate.counts["matmul_macs"] == 16384**3
    assert estimate.cycles is None and "no published timings" in estimate.notes[0]
