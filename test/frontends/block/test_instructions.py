"""Every instruction and attribute, on each family of chips, against NumPy."""

import numpy as np
import pytest
from block_kernels import check, kernel, whole_numbers
from ml_dtypes import bfloat16
from numpy.lib.stride_tricks import sliding_window_view

import tilec

on_every_family = pytest.mark.parametrize("target", ["wormhole", "pto", "trn2"])
ROWS = "loop (A; dim : m; block : 4) (O; dim : m; block : 4)"


def convolved(x, w, stride):
    if x.ndim < 4:
        windows = sliding_window_view(x, w.shape)[(slice(None, None, stride),) * x.ndim]
        return np.tensordot(windows, w, x.ndim)
    windows = sliding_window_view(x, w.shape[1:3], (1, 2))[:, ::stride, ::stride]
    return np.einsum("nhwcrs,orsc->nhwo", windows, w)


CASES = {
    "copy": ("A:m,n O:m,n", f"{ROWS} {{ copy(A@tensor; A@tachyon) copy(A@tachyon; O@tensor) }}", np.copy),
    "copy broadcasts": ("A:n O:b,m,n", "copy(A@tensor; O@tensor)", lambda a: np.tile(a, (2, 10, 1))),
    "dma_in with a stride": (
        "A:m,n O:m,third",
        f"{ROWS} {{ dma_in(A; stride : 3) copy(A@buffer; O@tensor) }}",
        lambda a: a[:, ::3],
    ),
    "adjust_buffer": (
        "A:m,n O:m,n",
        """dma_in(A) macc(A@buffer; A@buffer; O@buffer) adjust_buffer(O) adjust_buffer(A; read : 0)
           macc(A@buffer; A@buffer; O@buffer) copy(O@buffer; O@tensor)""",
        np.square,
    ),
    "transpose": (
        "A:b,m,n O:b,n,m",
        f"{ROWS} {{ transpose(A@tensor; O@tensor) }}",
        lambda a: a.swapaxes(1, 2),
    ),
    "reshape": ("A:b,m,n O:n,bm", "reshape(A; O)", lambda a: a.reshape(7, 20)),
    "reshape in a loop": (
        "A:b,m,n B:k O:n,bm",
        "loop (B; dim : k; block : 2) { dma_in(B) reshape(A; O) }",
        lambda a, b: a.reshape(7, 20),
    ),
    "reduce": ("A:b,m,n O:b,m", f"{ROWS} {{ reduce(A@tensor; O@tensor) }}", lambda a: a.sum(2)),
    "reduce keeps an axis": (
        "A:b,m,n O:b,one,n",
        "loop (A; dim : m; block : 4; partial_contribution : 1) { reduce(A@tensor; O@tensor; dim : m) }",
        lambda a: a.sum(1, keepdims=True),
    ),
    "reduce in place": ("O:m,n", "reduce(O@tensor; dim : 0)", lambda o: np.tile(o.sum(0), (10, 1))),
    "matmul": (
        "A:b,m,k B:b,k,n O:b,m,n",
        f"dma_in(B) {ROWS} {{ dma_in(A) matmul(A@buffer; B@buffer; O@tensor) }}",
        np.matmul,
    ),
    "matmul with k outermost": (
        "A:m,k B:k,n O:m,n",
        f"""loop (A; dim : k; block : 2; partial_contribution : 1) (B; dim : k; block : 2) {{
              dma_in(B) {ROWS} {{ dma_in(A) matmul(A@buffer; B@buffer; O@tensor) }} }}""",
        np.matmul,
    ),
    "conv of rank 1": (
        "A:bm B:k O:eight",
        """dma_in(B) loop (A; dim : bm; block : 3; step : 2; filter : 9) (O; dim : eight; block : 3) {
             dma_in(A) conv(A@buffer; B@buffer; O@tensor; stride : 2) }""",
        lambda a, b: convolved(a, b, 2),
    ),
    "conv of rank 2": (
        "A:m,n B:third,k O:eight,third",
        "dma_in(A) dma_in(B) conv(A@buffer; B@buffer; O@tensor)",
        lambda a, b: convolved(a, b, 1),
    ),
    "conv of rank 4": (
        "A:b,n,m,k B:eight,third,b,k O:b,third,k,eight",
        """loop (A; dim : k; block : 3; partial_contribution : 1) (B; dim : k; block : 3) {
             dma_in(A) dma_in(B) conv(A@buffer; B@buffer; O@tensor; stride : 2) }""",
        lambda a, b: convolved(a, b, 2),
    ),
    "add": ("A:m,n B:n O:m,n", f"dma_in(B) {ROWS} {{ dma_in(A) add(A@buffer; B@buffer; O@tensor) }}", np.add),
    "mul": (
        "A:m,one B:b,one,n O:b,m,n",
        "dma_in(A) dma_in(B) mul(A@buffer; B@buffer; O@tensor)",
        np.multiply,
    ),
    "macc": (
        "A:m,n O:m,n",
        f"{ROWS} {{ dma_in(A) macc(A@buffer; A@buffer; O@tensor) }}",
        lambda a, o: o + a * a,
    ),
    "guards": (
        "A:m,n O:m,n",
        """loop (A; dim : m; block : 3) (O; dim : m; block : 3) { dma_in(A)
             first_iter (A; dim : m; block : 3) { copy(A@buffer; O@tensor) }
             mid_iter { add(A@buffer; A@buffer; O@tensor) }
             last_iter { mul(A@buffer; A@buffer; O@tensor) } }""",
        lambda a: np.concatenate([a[:3], 2 * a[3:9], a[9:] ** 2]),
    ),
    "a step skips blocks": (
        "A:m,n O:m,n",
        "loop (A; dim : m; block : 2; step : 2) (O; dim : m; block : 2; step : 2) { copy(A@tensor; O@tensor) }",
        lambda a: a * (np.arange(10) % 4 < 2)[:, None],
    ),
    "one loop cuts two axes": (
        "A:m,m O:m,m",
        """loop (A; dim : 0; block : 1) (A; dim : 1; block : 1) (O; dim : 0; block : 1) (O; dim : 1; block : 1) {
             copy(A@tensor; O@tensor) }""",
        lambda a: np.diag(np.diag(a)),
    ),
    "a buffer is partitioned again": (
        "O:m,n",
        "dma_in(O) loop (O@buffer; dim : m; block : 4) { add(O@buffer; O@buffer; O@buffer) } copy(O@buffer; O@tensor)",
        lambda o: 2 * o,
    ),
}


@on_every_family
@pytest.mark.parametrize("case", CASES)
def test_instruction(case, target):
    tensors, compute, numpy = CASES[case]
    check(tilec.compile(kernel(tensors, compute), target), numpy)


@on_every_family
def test_null_axes_and_scratch(target):
    source = kernel(
        "A:m,n O:m",
        """loop (A; dim : m; block : 1) (O; dim : m; block : 1) {
             dma_in(A) mul(A@buffer; A@buffer; Square@tachyon) reduce(Square@tachyon; O@tensor) }""",
        buffers="A = {{NULL}; {n}}",
        tachyons="Square = {{NULL}; {NULL}; elem : 4}",
    )
    check(tilec.compile(source, target), lambda a: (a * a).sum(1))


@on_every_family
def test_a_block_too_large_for_the_target_is_cut(target):
    source = kernel("A:m,n O:m,n", "dma_in(A) add(A@buffer; A@buffer; O@tensor)")
    sizes = {"wormhole": (640, 640), "pto": (70, 90), "trn2": (2048, 4096)}[target]
    program = tilec.compile(source, target, arguments=dict(zip("mn", sizes, strict=True)))
    assert "cut into pieces" in str(program.remarks)
    check(program, lambda a: 2 * a)


def converted(target, before, after, values):
    source = kernel(f"A:n:{before} O:n:{after}", "copy(A@tensor; O@tensor)")
    return tilec.compile(source, target, arguments={"n": len(values)})(np.array(values)).tolist()


@pytest.mark.parametrize("target", ["reference", "pto"])
def test_conversions(target):
    assert converted(target, "f32", "i8", [1.9, -1.9, 300, -300, np.nan]) == [1, -1, 127, -128, 0]
    assert converted(target, "i32", "u8", [257, -1]) == [1, 255]
    assert converted(target, "f32", "bf16", [257, 259]) == [256, 260]


@on_every_family
def test_a_local_of_its_own_type_rounds(target):
    source = kernel("A:m,n O:m,n", "dma_in(A) copy(A@buffer; O@tensor)", buffers="A = {{m}; {n}; elem : 2}")
    a = np.random.default_rng(0).standard_normal((10, 7), np.float32)
    np.testing.assert_array_equal(tilec.compile(source, target)(a), a.astype(bfloat16).astype(np.float32))


def test_a_float_sum_into_integers_truncates_at_every_step():
    compute = """loop (A; dim : k; block : 1; partial_contribution : 1) (B; dim : k; block : 1) {
        dma_in(A) dma_in(B) matmul(A@buffer; B@buffer; O@tensor) }"""
    program = tilec.compile(kernel("A:m,k B:k,n O:m,n:i32", compute), "pto")
    assert (program(np.full((10, 5), 1.5), np.ones((5, 7))) == 5).all()


def test_eight_byte_types_widen_the_arithmetic():
    source = kernel("A:n:i32 O:n:i64", "dma_in(A) mul(A@buffer; A@buffer; O@tensor)")
    assert (tilec.compile(source, "reference")(np.full(7, 1 << 20)) == 1 << 40).all()


@on_every_family
def test_a_missing_type_is_widened_where_that_is_exact(target):
    source = kernel("A:m,n:i8 B:n O:m,n", "dma_in(A) dma_in(B) add(A@buffer; B@buffer; O@tensor)")
    a, b = (np.arange(70).reshape(10, 7) * 3 - 128).astype(np.int8), whole_numbers((7,))
    np.testing.assert_array_equal(tilec.compile(source, target)(a, b), a + b)


@pytest.mark.parametrize(("target", "dtype"), [("wormhole", "i32"), ("trn2", "i32"), ("pto", "f64")])
def test_a_missing_type_is_otherwise_refused(target, dtype):
    source = kernel(f"A:n:{dtype} O:n:{dtype}", "dma_in(A) mul(A@buffer; A@buffer; O@tensor)")
    with pytest.raises(tilec.Error, match=f"<string>:.*{target} has no {dtype}"):
        tilec.compile(source, target)
