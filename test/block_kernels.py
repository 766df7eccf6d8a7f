"""Block kernels from a line of shorthand, and a way to check them against NumPy."""

import numpy as np

from tilec.dialects import tile
from tilec.dialects.signature import host_type

SIZES = {"one": 1, "b": 2, "third": 3, "k": 5, "n": 7, "eight": 8, "m": 10, "bm": 20}


def kernel(parameters, compute, temporaries="", **sections):
    """`parameters` is like `A:m,n O:m:i32`. Each has a buffer and a tachyon, and is spread along m and n."""
    declared, shapes, placed = [], [], []
    for name, axes, dtype, *_ in (f"{each}:f32".split(":") for each in f"{parameters} {temporaries}".split()):
        dimensions = "; ".join(f"{{{axis}}}" for axis in axes.split(","))
        grid = {"m": "(0,)", "n": "(1,)"}
        declared.append(
            f"{name} = {{{dimensions}; elem : {int(dtype.lstrip('bfiu')) // 8}; dtype : {dtype}}}"
        )
        shapes.append(f"{name} = {{{dimensions}}}")
        placed.append(f"{name} = {{{'; '.join(grid.pop(axis, '()') for axis in axes.split(','))}}}")
    defaults = {"tensors": declared, "distribution": placed, "buffers": shapes, "tachyons": shapes}
    defaults["arguments"] = [f"var {name} = {size}" for name, size in SIZES.items()]
    sections = {key: " ".join(entries) for key, entries in defaults.items()} | sections
    names = "; ".join(each.partition(":")[0] for each in parameters.split())
    lines = (f"{key} {{ {text} }}" for key, text in (sections | {"compute": compute}).items())
    return "\n".join([f"kernel test({names}) {{", *lines, "}"])


def whole_numbers(shape, seed=0):
    """Small enough that every target computes on them exactly."""
    return np.random.default_rng(seed).integers(-3, 4, shape).astype(np.float32)


def check(program, numpy):
    types = host_type(program.function).inputs
    inputs = [whole_numbers(tile.shape_of(type), seed) for seed, type in enumerate(types)]
    result = program.run(*inputs)
    (output,) = result.outputs
    expected = numpy(*inputs).astype(output.dtype)
    np.testing.assert_array_equal(output, expected, strict=True)
    return result
