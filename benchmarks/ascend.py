"""Modelled times on a2a3, against those that the vendor publishes for its own kernels on silicon.

The GEMM is f16 into f32 on the 24 cores of an A3. The flash attention has one head of 128 in f16, on a 910B2.
Both are from kernels/manual in https://github.com/hw-native-sys/pto-isa/tree/3186c38.

    python benchmarks/ascend.py
"""

import sys

import numpy as np

import tilec

GEMM_MICROSECONDS = {1536: 38.8, 3072: 206.7, 6144: 1506.0, 7680: 3168.0}
ATTENTION_MICROSECONDS = {1024: 20.96, 2048: 32.46, 4096: 88.90, 8192: 292.6, 16384: 909.1, 32768: 3262.6}


def gemm(size):
    operand, result = f"tensor<{size}x{size}xf16>", f"tensor<{size}x{size}xf32>"
    source = f"""
func.func @main(%a: {operand}, %b: {operand}) -> {result} {{
  %c = tile.matmul %a, %b : {operand}, {operand} -> {result}
  func.return %c : {result}
}}"""
    return tilec.compile(source, "a2a3")


def attention(length):
    inputs = [tilec.spec((length, 128), np.float16)] * 3
    return tilec.compile(lambda q, k, v: tilec.attention(q, k, v), "a2a3", example_inputs=inputs)


def compare(name, program, published, goal):
    """Print one row, and say whether the ratio is between the two ends of `goal`, if there is one."""
    estimate = program.estimate()
    modelled = estimate.seconds * 1e6
    is_met = goal is None or goal[0] <= modelled / published <= goal[1]
    print(
        f"{name:16} {modelled:8.1f} us modelled, {published:7.1f} published: {modelled / published:.2f}, "
        f"bound by {estimate.bottleneck}{'' if is_met else '  MISSED'}"
    )
    return is_met


def main():
    met = [
        compare(f"GEMM {size}", gemm(size), time, (0.85, 1.15)) for size, time in GEMM_MICROSECONDS.items()
    ]
    for length, time in ATTENTION_MICROSECONDS.items():
        met.append(
            compare(f"attention {length}", attention(length), time, (0, 2) if length >= 4096 else None)
        )
    return int(not all(met))


if __name__ == "__main__":
    sys.exit(main())
