"""Modelled cycles of a Block gemm over those of `tile.matmul`, at the compiler's own blocks on one core."""

import re
from pathlib import Path

import tilec

GEMM = Path(__file__).resolve().parents[1] / "examples" / "block" / "gemm.block"
GOAL = 1.1
SIZES = [(256, 256, 256), (1024, 1024, 1024), (2048, 512, 4096), (1000, 900, 700), (300, 260, 200)]


def matmul(m, n, k):
    a, b, c = (f"tensor<{rows}x{columns}xbf16>" for rows, columns in ((m, k), (k, n), (m, n)))
    return f"""func.func @main(%a: {a}, %b: {b}) -> {c} {{
      %c = tile.matmul %a, %b : {a}, {b} -> {c}
      func.return %c : {c}
    }}"""


def compare(target, size):
    """The compiler's block, and the cycles of each program."""
    options = {"grid": "1x1", "split_k": 1}
    plain = tilec.compile(matmul(*size), target, **options)
    block = re.search(r"blocks of (\d+)x(\d+)x(\d+)", str(plain.remarks)).groups()
    arguments = dict(zip(("m", "n", "k", "bM", "bN", "bK"), (*size, *block), strict=True))
    written = tilec.compile(GEMM, target, arguments=arguments, **options)
    return block, plain.estimate().cycles, written.estimate().cycles


if __name__ == "__main__":
    print(f"{'target':10}{'m x n x k':16}{'block':14}{'tile.matmul':>14}{'Block':>14}  ratio (goal {GOAL})")
    for target in ("wormhole", "blackhole"):
        for size in SIZES:
            block, plain, written = compare(target, size)
            names = f"{target:10}{'x'.join(map(str, size)):16}{'x'.join(block):14}"
            print(f"{names}{plain:14,.0f}{written:14,.0f}  {written / plain:.3f}")
