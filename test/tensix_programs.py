"""Single `tile` ops as programs, and a look into what they lower to."""

import numpy as np
from ml_dtypes import bfloat16

import tilec
from tilec.dialects import tensix
from tilec.ir.rewriting import ops_in

CHIPS = ("wormhole", "blackhole")
DTYPES = {"bf16": bfloat16, "f32": np.float32}


def spell(shape, element="f32", layout=""):
    """A tensor type. `layout` is empty, `tiled` or, say, `tiled<bfp8_b>`."""
    return f"tensor<{''.join(f'{size}x' for size in shape)}{element}{layout and f', #tile.{layout}'}>"


def compile_op(op, operands, result, target="wormhole", **options):
    """`op` is the text before the colon, with its operands called %a and %b."""
    arguments = ", ".join(f"%{name}: {type}" for name, type in zip("ab", operands, strict=False))
    body = f"%c = tile.{op} : {', '.join(operands)} -> {result}\nfunc.return %c : {result}"
    return tilec.compile(f"func.func @main({arguments}) -> {result} {{\n{body}\n}}", target, **options)


def normal(shape, element="f32", seed=0):
    return np.random.default_rng(seed).standard_normal(shape, np.float32).astype(DTYPES[element])


def whole_numbers(shape, seed=0):
    """Values that every format holds exactly, as it does sums of some hundreds of their products."""
    return np.random.default_rng(seed).integers(-2, 3, shape).astype(np.float32)


def only_launch(program):
    (launch,) = ops_in(program.module, tensix.ProgramOp)
    return launch
