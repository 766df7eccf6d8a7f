"""Whole kernels against NumPy: the examples, and random ones."""

import re
from pathlib import Path

import numpy as np
import pytest
from block_kernels import check
from numpy.lib.stride_tricks import sliding_window_view
from random_kernels import RandomKernel, Unwritten

import tilec

EXAMPLES = Path(__file__).resolve().parents[3] / "examples" / "block"
FAMILIES = ["wormhole", "pto", "trn2"]


def convolved(stride):
    return lambda x, w: np.tensordot(sliding_window_view(x, w.shape)[::stride, ::stride], w)


RUNS = [
    ("gemm", {}, np.matmul),
    ("gemm", {"m": 70, "n": 97, "k": 75, "bM": 32, "bK": 32}, np.matmul),
    ("gemm_int", {}, lambda a, b, c: c + a @ b),
    ("gemm_int", {"m": 37, "n": 21, "k": 50}, lambda a, b, c: c + a @ b),
    ("bias", {}, np.add),
    ("bias", {"rows": 35, "columns": 131}, np.add),
    ("halo_conv", {}, convolved(1)),
    ("halo_conv", {"h": 37, "w": 21, "s": 2, "band": 8}, convolved(2)),
    ("row_sums", {}, lambda x: x.sum(1)),
    ("row_sums", {"rows": 45, "columns": 300}, lambda x: x.sum(1)),
]


@pytest.mark.parametrize(
    ("name", "arguments", "numpy", "target"),
    [(*run, target) for run in RUNS for target in (["pto"] if run[0] == "gemm_int" else FAMILIES)],
)
def test_example(name, arguments, numpy, target):
    check(tilec.compile(EXAMPLES / f"{name}.block", target, arguments=arguments), numpy)


@pytest.mark.parametrize(("m", "n", "k"), [(512, 512, 2048), (300, 260, 200)])
def test_a_gemm_at_the_compilers_own_blocks_is_as_fast_as_tile_matmul(m, n, k):
    a, b, c = (f"tensor<{rows}x{columns}xbf16>" for rows, columns in ((m, k), (k, n), (m, n)))
    body = f"%c = tile.matmul %a, %b : {a}, {b} -> {c}\n func.return %c : {c}"
    plain = tilec.compile(f"func.func @main(%a: {a}, %b: {b}) -> {c} {{ {body} }}", grid="1x1")
    block = re.search(r"blocks of (\d+)x(\d+)x(\d+)", str(plain.remarks)).groups()
    arguments = dict(zip(("m", "n", "k", "bM", "bN", "bK"), (m, n, k, *block), strict=True))
    written = tilec.compile(EXAMPLES / "gemm.block", grid="1x1", arguments=arguments)
    assert written.estimate().cycles <= 1.1 * plain.estimate().cycles


@pytest.mark.filterwarnings("ignore::tilec.support.diagnostics.CompilerWarning")
@pytest.mark.parametrize(("target", "count"), [("reference", 60), ("wormhole", 5), ("pto", 8), ("trn2", 6)])
def test_random_kernels(target, count):
    compared = 0
    for seed in range(count):
        kernel = RandomKernel(seed)
        try:
            inputs, expected = kernel.expected()
        except Unwritten:
            with pytest.raises(tilec.Error, match="is read before"):
                tilec.compile(str(kernel), target)
            continue
        if kernel.peak <= 2048:  # Beyond that, a matrix unit may round.
            outputs = tilec.compile(str(kernel), target).run(*inputs).outputs
            for output, wanted in zip(outputs, expected, strict=True):
                np.testing.assert_array_equal(output, wanted, str(kernel))
            compared += 1
    assert compared > count // 2
