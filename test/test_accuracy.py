"""What `tilec run` calls a mismatch."""

import numpy as np
from oracles import normal

import tilec
from tilec.api.accuracy import compare, difference


def test_specials_must_match():
    expected = np.array([np.inf, np.nan, 4.0])
    assert difference(np.array([np.inf, np.nan, 5.0]), expected) == (1, 0.25)
    assert difference(np.array([np.inf, 0.0, 4.0]), expected) == (np.inf, np.inf)
    assert difference(np.array([-np.inf, np.nan, 4.0]), expected) == (np.inf, np.inf)


def test_cancellation_is_allowed_for_but_a_wrong_answer_is_not():
    a, b = normal((1, 64), (64, 1))
    a[0, 0] -= (a @ b).item() / b[0, 0] - 1e-3
    program = tilec.compile(np.matmul, example_inputs=(a, b))
    output = program(a, b)
    assert not compare(program, (a, b), [output], tolerance=2**-7).ok
    assert compare(program, (a, b), [output]).ok
    assert not compare(program, (a, b), [output + 0.2]).ok
