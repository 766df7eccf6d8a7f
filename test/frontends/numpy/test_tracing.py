"""Traced functions give NumPy's values, shapes and dtypes, and faults point at the user's line."""

import inspect
import math
import re
import warnings

import numpy as np
import pytest
from ml_dtypes import bfloat16

import tilec
from tilec.support.diagnostics import CompilerWarning, position_of

random = np.random.default_rng(0)
X, Y = random.standard_normal((2, 4, 6), np.float32)
T = random.standard_normal((2, 3, 4), np.float32)
V = random.standard_normal(6, np.float32)
N = random.integers(-9, 9, (4, 6), np.int8)
ARRAYS = {"x": X, "y": Y, "t": T, "v": V, "n": N, "h": X.astype(np.float16), "u": N.astype(np.uint8)}
NARROWED = {np.dtype(np.float64): np.float32, np.dtype(np.int64): np.int32, np.dtype(np.uint64): np.int32}


def traced(function, *inputs):
    return tilec.compile(function, "reference", example_inputs=inputs)


def inputs_of(function):
    return [ARRAYS[name].copy() for name in inspect.signature(function).parameters]


def op_names(function, *inputs):
    return [op.name.removeprefix("tile.") for op in traced(function, *inputs).function.body.ops][:-1]


def in_place(x, y):
    total = first = x.sum()
    total += y.sum()
    z = alias = x * 2
    z += y
    z[1:3, ::1] *= 3
    z[0][2:4] = 7
    z[z < -1] = 0
    np.maximum(z, -0.5, out=z)
    return alias, total, first


def filled_in(x):
    out = np.zeros_like(x, shape=(3, 6))
    for row in range(3):
        out[row] = x[row] - x[row + 1]
    return out


FUNCTIONS = [
    lambda x, y: (x + y, x - 1, 2 * x, x / y, 1 / x, -x, +x, abs(x), x**3, x**-2, x**0, 2**x),
    lambda x: (abs(x) ** 0.5, abs(x) ** -0.5, abs(x) ** 1.7, np.square(x), np.reciprocal(x), np.sign(x)),
    lambda x: (np.exp(x), np.tanh(x), np.exp2(x), np.expm1(x), 1 / (1 + np.exp(-x)), 1 / np.sqrt(x * x)),
    lambda x, y: (np.log(x * x), np.log2(x * x), np.log10(x * x), np.log1p(x * x), np.logaddexp(x, y)),
    lambda x, y: (x < y, x >= 0, x == x, (x > 0) & (y > 0), (x > 0) | (y > 0), (x > 0) ^ (y > 0), ~(x > 0)),
    lambda x, n: (np.logical_and(x, n), np.logical_not(n), (x > 0) + (n > 0), (x > 0) * x, n < 1000),
    lambda x: [
        f(np.where(x > 1, np.inf, np.where(x < 0, np.nan, x))) for f in (np.isnan, np.isinf, np.isfinite)
    ],
    lambda x, v: (np.where(x > 0, x, 0), np.where(v > 0, 1, -1), np.clip(x, -1, v), x.clip(max=0.5)),
    lambda n, h, u, x: (
        n + 1,
        n * 0.5,
        n / 2,
        n + u,
        n * h,
        h * 2.5,
        h + x,
        h * np.float32(2),
        x / np.sqrt(4),
    ),
    lambda n, x: (np.exp(n / 9), np.tanh(n), n.astype(bool), (x * 9).astype(np.int16), x.astype("float16")),
    lambda t: (t.sum(), t.sum((0, 2)), np.max(t, -1, keepdims=True), t.min(axis=0), np.mean(t, (1, 2))),
    lambda t: (t.var(), t.var(1, ddof=1), np.std(t, (0, 1), keepdims=True), np.linalg.norm(t, axis=-1)),
    lambda n, u: (
        n.sum(0),
        u.sum(),
        n.mean(1),
        n.var(),
        (n > 0).sum(),
        n.any(0),
        (n > -9).all(),
        np.add.reduce(n),
    ),
    lambda t: (t.T, t.mT, t.transpose(1, 0, 2), t.transpose(), t.swapaxes(0, -1), np.moveaxis(t, 0, -1)),
    lambda t: (
        t.reshape(-1, 4),
        t.reshape((24,)),
        t.ravel(),
        t.flatten(),
        np.expand_dims(t, (0, -1)).squeeze(),
    ),
    lambda t: (t[1], t[-1, 2, 3], t[..., 1::2], t[:, None, ::-1], t[1:, -2:, 3:0:-2], t[None, ..., 0], *t),
    lambda x, n, v: (np.concatenate([x, n], 1), np.stack([x, Y], -1), np.vstack([x, v]), np.hstack([v, v])),
    lambda x: (
        *np.split(x, 3, 1),
        *np.split(x, [1, 3]),
        *np.array_split(x, 4, -1),
        np.flip(x),
        np.flip(x, 0),
    ),
    lambda x: (
        np.roll(x, 2, 1),
        np.roll(x, -5),
        x.repeat(2, 0),
        np.tile(x, (2, 1, 2)),
        np.pad(x, ((1, 0), (2, 3))),
    ),
    lambda x, v: (
        np.tril(x),
        np.triu(x, 1),
        np.ones_like(x, int),
        np.full_like(x, 3),
        np.broadcast_to(v, (2, 6)),
    ),
    lambda x, v, t: (
        x @ v,
        v @ x.T,
        v @ v,
        t @ x,
        x.dot(v),
        np.dot(t, np.stack([x, x])),
        np.outer(v, x),
        Y @ v,
    ),
    lambda x, y, t: (np.einsum("ij,kj", x, y), np.einsum("...k,kn->n...", t, x), np.tensordot(x, y.T, 1)),
    lambda x, t, n: (
        np.einsum("bij,jk,lk->lb", t, x, x),
        np.einsum("ij,ij->i", x, x),
        n @ n.T,
        np.einsum("ij->j", x),
    ),
    lambda x: (x, x * Y, x + np.arange(6), x * np.ones(6, np.float32), x + [1, 2, 3, 5, 8, 13], Y),  # noqa: RUF005
    lambda x: (np.log1p(x * 1e-9) * 1e9, np.expm1(x / 50) * 50, np.sinh(x), np.cosh(x)),
    lambda x, y: (np.fmax(np.where(x > 0, x, np.nan), y), np.fmin(x, np.nan), np.less(x, y, dtype=bool)),
    lambda x, v, h: (np.inner(x, v), np.vdot(x, x), np.dot(h, 2.5), np.count_nonzero(x > 0, 1)),
    lambda x: (np.diff(x, 2), np.diff(x > 0, axis=0), np.fliplr(x), np.flipud(x), *np.hsplit(x, 2)),
    lambda x, v: (np.atleast_2d(v), np.append(v, x), *np.vsplit(x, 2), x.astype("f2", order="C") * x.nbytes),
    in_place,
    filled_in,
]


@pytest.mark.parametrize("function", FUNCTIONS, ids=lambda f: f"line {f.__code__.co_firstlineno}")
def test_equals_numpy(function):
    expected = function(*inputs_of(function))
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        outputs = traced(function, *inputs_of(function)).run(*inputs_of(function)).outputs
    for actual, wanted in zip(
        outputs, expected if type(expected) in (tuple, list) else [expected], strict=True
    ):
        wanted = np.asarray(wanted).astype(NARROWED.get(wanted.dtype, wanted.dtype))
        tolerance = 2e-3 if wanted.dtype == np.float16 else 1e-5
        np.testing.assert_allclose(actual, wanted, rtol=tolerance, atol=tolerance, strict=True)


@pytest.mark.parametrize("function", [np.log1p, np.expm1, np.sinh, np.tanh])
def test_small_arguments_keep_their_relative_accuracy(function):
    x = np.float32([[1], [-1]]) * np.geomspace(2e-45, 0.9, 400, dtype=np.float32)
    np.testing.assert_allclose(tilec.jit(function, target="pto")(x), function(x), rtol=1e-5)


@pytest.mark.parametrize("dtype", [np.float32, np.float16])
def test_the_special_cases_of_powers(dtype):
    def powers(x):
        exponents = [0, -1, -3, 40, 2049, -1.5, 0.1, 1e30, -1e30, -np.inf, np.nan]
        signed = [(x * y) ** -0.5 for y in (x, abs(x), -1)]
        return [*(x**each for each in exponents), *(each**x for each in (0.1, np.inf, np.nan)), *signed]

    x = np.array([np.nan, *np.outer([1, -1], [0, 0.5, 1, 1.1, 3, 100, np.inf]).flat], dtype)
    with np.errstate(all="ignore"):
        np.testing.assert_allclose(
            tilec.jit(powers, target="pto")(x),
            powers(x),
            rtol=max(1e-5, np.finfo(dtype).eps),
            atol=np.finfo(dtype).smallest_subnormal,
        )


def test_mixed_types_give_numpys_dtype():
    def calls(b, n, u, h):
        logic = [b**2, np.power(b, 2), b**True, np.square(b), np.fmax(b, 2), np.isinf(n), np.logaddexp(n, u)]
        return [*logic, np.clip(h, 0, 1), np.clip(h, h, n), np.clip(h, 0, None), np.clip(n, u, 9)]

    inputs = N > 0, N, N.astype(np.uint8), X.astype(bfloat16)
    expected = [NARROWED.get(each.dtype, each.dtype) for each in calls(*inputs)]
    assert [each.dtype for each in traced(calls, *inputs)(*inputs)] == expected


SHARING = """
    x.T; x.mT; x[1]; x[::2]; x[None]; x[...]; x[1, 2]; x[1, 2, ...]; x.ravel(); x.flatten(); x.reshape(6, 4)
    x[:1, :1].reshape(()); x[:1, :1].squeeze(); x[1, 2, ...][None]; x[1, 2][None]; np.expand_dims(x[1, 2, ...], ())
    x.copy(); np.copy(x); +x; x ** 1; x.astype(x.dtype); x.astype(x.dtype, copy=False); x.clip(None, None)
    np.einsum("ij->ji", x); np.einsum("ij", x); np.einsum("...", x); np.einsum("ij->i", x[:, :1]); x.sum(())
    np.flip(x); np.moveaxis(x, 0, 1); np.atleast_2d(x); np.split(x, 2)[1]; np.diff(x, 0); np.roll(x, 0)
    np.tile(x, 1); x.repeat(1, 0); np.pad(x, 0); np.concatenate([x]); np.where(True, x, x); np.full_like(x, x)
"""
WITHOUT_AXES = """
    s; s.copy(); s.T; s.astype("f2"); np.sign(s); +s[...]; s[...]; np.copy(s); np.zeros_like(s)
    np.where(s, s, s); s[...].copy(); s[...].astype("f2"); s[None].reshape(()); a
"""


@pytest.mark.parametrize("call", re.split(r"[;\n] *", SHARING.strip()))
@pytest.mark.parametrize("changed", [0, 1], ids=["argument", "result"])
def test_a_write_is_seen_where_numpy_shares_memory_or_else_is_refused(call, changed):
    def function(x):
        pair = [x, eval(call)]
        pair[changed] += 1
        return pair

    try:
        outputs = traced(function, X)(X)
    except tilec.Error as error:
        assert "shares memory" in error.message
        assert np.shares_memory(X, eval(call, {"np": np, "x": X}))
    else:
        np.testing.assert_equal(outputs, function(X.copy()))


@pytest.mark.parametrize("call", re.split(r"[;\n] *", WITHOUT_AXES.strip()))
def test_an_array_with_no_axes_changes_in_place_but_a_scalar_does_not(call):
    def function(s, a):
        changed = alias = eval(call)
        changed += 1
        return alias, s

    np.testing.assert_equal(traced(function, V[0], np.array(V[1]))(*V[:2]), function(V[0], np.array(V[1])))


def test_a_write_does_not_revive_a_stale_view():
    def function(x):
        flipped = x.T
        row = flipped[0]
        x += 1
        np.exp(x[:, 0], out=row)
        return flipped

    with pytest.raises(tilec.Error, match="changed in place"):
        traced(function, X)


def stale_view(x):
    flipped = x.T
    x += 1
    return flipped * 2


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (lambda x: np.spacing(x), "np.spacing is not supported"),
        (lambda x: np.linalg.inv(x), "np.linalg.inv is not supported"),
        (lambda x: x.nonzero(), "ndarray.nonzero is not supported"),
        (lambda x: np.add.accumulate(x), "np.add.accumulate is not supported"),
        (lambda x: x.sum(where=Y > 0), "sum with `where`"),
        (lambda x: x[[0, 4]], "index 4 is outside axis 0"),
        (lambda x: x[x > 0], "indexing with a traced mask"),
        (lambda n: V[n], "index one"),
        (lambda n: n & 1, "bitwise_and on int8"),
        (lambda n: n**n, "a traced exponent of an integer"),
        (lambda x: np.clip(x, 0, 1, x), "positional arguments"),
        (lambda x: x if x.sum() > 0 else -x, "cannot branch"),
        (lambda x: math.sqrt(x.sum()), "cannot become a Python number"),
        (lambda x: np.asarray(x), "cannot become a plain array"),
        (lambda x: x + x.T, "4x6 and 6x4 do not broadcast"),
        (lambda x: x @ x, "6 columns and the right has 4 rows"),
        (lambda x: x.reshape(5, -1), "cannot reshape"),
        (lambda x: x.ravel("F"), "reshaping in order 'F'"),
        (lambda x: x.sum(2), "no axis 2"),
        (lambda x: x[4], "index 4 is outside"),
        (lambda x: x[2:2], "is empty"),
        (lambda n: n + 300, "300 does not fit in i8"),
        (lambda x: x * 1j, "complex128 are not supported"),
        (lambda x: x.shape[2], "IndexError"),
        (lambda x: tilec.layer_norm(x, V[:5], V), "do not broadcast"),
        (lambda x: None, "returns nothing"),
    ],
)
def test_faults_point_at_the_users_line(function, message):
    with pytest.raises(tilec.Error, match=message) as caught:
        traced(function, *inputs_of(function))
    at = caught.value.position
    assert (at.file, at.line) == (__file__, function.__code__.co_firstlineno)


def test_a_view_of_a_changed_array_is_refused():
    with pytest.raises(tilec.Error, match="changed in place") as caught:
        traced(stale_view, X)
    assert caught.value.position.text == "    return flipped * 2"


def test_every_op_is_located_at_its_expression():
    def function(x):
        y = np.exp(x)
        return x + y.var(0)

    first, *others, _ = map(position_of, traced(function, X).function.body.ops)
    assert first.text[first.column - 1 :] == "np.exp(x)"
    assert {at.text.strip() for at in others} == {"return x + y.var(0)"}


def test_float64_is_computed_as_f32_with_one_warning():
    with pytest.warns(CompilerWarning, match="input 'x' is float64") as caught:
        program = traced(lambda x, y: x * y + np.linspace(0, 1, 6), X.astype(float), Y.astype(float))
    assert len(caught) == 1
    assert program(X, Y).dtype == np.float32


def test_bfloat16_stays_bfloat16():
    b = X.astype(bfloat16)
    outputs = traced(lambda x: (x * 0.5 + 1, x @ x.T, x.var(1), np.where(x > 0, x, 0.1)), b)(b)
    assert {output.dtype for output in outputs} == {b.dtype}


def test_non_contiguous_inputs():
    inputs = X.T[::2], np.broadcast_to(V[:4], (3, 4))
    np.testing.assert_array_equal(traced(np.add, *inputs)(*inputs), np.add(*inputs))


def test_idioms_become_single_primitives():
    assert op_names(lambda x: 1 / (1 + np.exp(-x)), X) == ["sigmoid"]
    assert op_names(lambda x: 1 / np.sqrt(x), X) == ["rsqrt"]
    assert "select" not in op_names(lambda x: [(y + 1e-5) ** -0.5 for y in (x.var(1), (x**2).mean())], X)
    assert op_names(lambda a, b: a.astype(np.int32) @ b.astype(np.int32), N, N.T) == ["matmul"]
    assert op_names(lambda x: x.mean(1, keepdims=True) + x.var(1, keepdims=True), X).count("reduce") == 2
