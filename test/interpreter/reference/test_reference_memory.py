"""A value keeps the elements that it had when it was made, although NumPy would give a view."""

import itertools

import numpy as np
import pytest
from oracles import normal

import tilec
from tilec.api.accuracy import compare

OVERWRITTEN = """
!t = tensor<32x32xf32>
func.func @main(%x: !t) -> {type} {{
  %a = tile.alloc : !t
  %same = tile.view %a : !t -> !t
  tile.launch (%i) in [1] {{
    %s = tile.load %x[0, 0] : !t -> !t
    tile.store %s, %a[0, 0] : !t -> !t
  }}
  %v = {op} : !t -> {type}
  tile.launch (%i) in [1] {{
    %s = tile.load %x[0, 0] : !t -> !t
    %u = tile.add %s, %s : !t
    tile.store %u, %a[0, 0] : !t -> !t
  }}
  func.return %v : {type}
}}"""


@pytest.mark.parametrize(
    ("op", "numpy"),
    [
        ("tile.transpose %a permutation [1, 0]", np.transpose),
        ("tile.transpose %same permutation [1, 0]", np.transpose),
        ("tile.reshape %a", lambda x: x.reshape(16, 64)),
        ("tile.slice %a starts [1, 2]", lambda x: x[1:, 2:]),
        ("tile.broadcast %a", lambda x: np.stack([x, x])),
    ],
)
@pytest.mark.parametrize("target", ["reference", "pto"])
def test_a_later_store_changes_no_earlier_value(target, op, numpy):
    (x,) = normal((32, 32))
    expected = numpy(x)
    type = f"tensor<{'x'.join(map(str, expected.shape))}xf32>"
    program = tilec.compile(OVERWRITTEN.format(op=op, type=type), target)
    np.testing.assert_array_equal(program(x), expected)
    assert compare(program, [x], [expected]).ok


def test_results_share_no_memory():
    x = np.arange(6, dtype=np.int32).reshape(2, 3)
    outputs = tilec.compile(lambda x: (x, x, x.reshape(6), x[1:]), "reference", example_inputs=[x])(x)
    assert not any(np.shares_memory(*pair) for pair in itertools.combinations([x, *outputs], 2))
