"""The forms in which torch-mlir and IREE write the layers of models."""

import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view

import tilec


def function(inputs, result, body):
    arguments = ", ".join(f"%{name}: tensor<{type}>" for name, type in zip("xy", inputs, strict=False))
    return f"func.func @main({arguments}) -> tensor<{result}> {{\n{body}\n return %r : tensor<{result}>\n}}"


def named(op, image, window, result, start="0.0"):
    return function(
        [image, window],
        result,
        f"""%start = arith.constant dense<{start}> : tensor<{result}>
        %r = linalg.{op} ins(%x, %y : tensor<{image}>, tensor<{window}>) outs(%start : tensor<{result}>)
            -> tensor<{result}>""",
    )


def generic(inputs, result, maps, body):
    """A parallel nest over (i, j), which reads the last input if it has a map for it."""
    ins = f"ins(%{'xy'[len(inputs) - 1]} : tensor<{inputs[-1]}>)" * (len(maps) > 1)
    element = result.rpartition("x")[2]
    argument = f"%a: {inputs[-1].rpartition('x')[2]}, " * bool(ins)
    return function(
        inputs,
        result,
        f"""%e = tensor.empty() : tensor<{result}>
        %r = linalg.generic {{indexing_maps = [{", ".join(f"affine_map<(i, j) -> ({each})>" for each in maps)}],
                             iterator_types = ["parallel", "parallel"]}} {ins} outs(%e : tensor<{result}>) {{
        ^bb0({argument}%o: {element}):
          %i = linalg.index 0 : index
          %j = linalg.index 1 : index
          {body}
          linalg.yield %v : {element}
        }} -> tensor<{result}>""",
    )


def extreme(result, type):
    return function(
        ["3x5xf32"],
        f"3x{type}",
        f"""%low = arith.constant dense<0xFF800000> : tensor<3xf32>
        %first = arith.constant dense<0> : tensor<3xi64>
        {result} = linalg.generic {{
            indexing_maps = [affine_map<(i, j) -> (i, j)>, affine_map<(i, j) -> (i)>, affine_map<(i, j) -> (i)>],
            iterator_types = ["parallel", "reduction"]}}
            ins(%x : tensor<3x5xf32>) outs(%low, %first : tensor<3xf32>, tensor<3xi64>) {{
        ^bb0(%term: f32, %most: f32, %at: i64):
          %j = linalg.index 1 : index
          %wide = arith.index_cast %j : index to i64
          %next = arith.maximumf %term, %most : f32
          %beats = arith.cmpf ogt, %term, %most : f32
          %moved = arith.select %beats, %wide, %at : i64
          linalg.yield %next, %moved : f32, i64
        }} -> (tensor<3xf32>, tensor<3xi64>)""",
    )


def windows(x, size, axes):
    return sliding_window_view(x, size, axes)


STEPS = "{strides = dense<[2, 1]> : vector<2xi64>, dilations = dense<[1, 2]> : vector<2xi64>}"
RESOURCE = function(["2xf32"], "2xf32", "%r = arith.constant dense_resource<w_1.bias> : tensor<2xf32>")
CASES = {
    "convolution": (
        named(f"conv_2d_nchw_fchw {STEPS}", "1x2x8x7xf32", "4x2x3x2xf32", "1x4x3x5xf32"),
        lambda x, w: np.einsum("nchwrs,fcrs->nfhw", windows(x, (3, 3), (2, 3))[:, :, ::2, :, :, ::2], w),
    ),
    "convolution in one dimension": (
        named("conv_1d_nwc_wcf", "2x6x3xf32", "2x3x4xf32", "2x5x4xf32"),
        lambda x, w: np.einsum("nwcs,scf->nwf", windows(x, 2, 1), w),
    ),
    "depthwise": (
        named("depthwise_conv_2d_nhwc_hwc", "1x4x5x3xf32", "2x2x3xf32", "1x3x4x3xf32"),
        lambda x, w: np.einsum("nhwcrs,rsc->nhwc", windows(x, (2, 2), (1, 2)), w),
    ),
    "pooling": (
        named(f"pooling_nchw_max {STEPS}", "1x2x6x5xf32", "2x2xf32", "1x2x3x3xf32", "0xFF800000"),
        lambda x, _: windows(x, (2, 3), (2, 3))[:, :, ::2, :, :, ::2].max((4, 5)),
    ),
    "reversing map": (
        generic(["3x8xf32"], "3x4xf32", ["2 - i, j * 2 + 1", "i, j"], "%v = arith.negf %a : f32"),
        lambda x: -x[::-1, 1::2],
    ),
    "embedding": (
        generic(
            ["9x4xf32", "3xi64"],
            "3x4xf32",
            ["i", "i, j"],
            "%at = arith.index_cast %a : i64 to index\n%v = tensor.extract %x[%at, %j] : tensor<9x4xf32>",
        ),
        lambda table, ids: table[ids],
    ),
    "flip": (
        generic(
            ["2x6xf32"],
            "2x6xf32",
            ["i, j"],
            """%five = arith.constant 5 : index
            %at = arith.subi %five, %j : index
            %v = tensor.extract %x[%i, %at] : tensor<2x6xf32>""",
        ),
        lambda x: x[:, ::-1],
    ),
    "f64 inside": (
        generic(
            ["2x3xf32"],
            "2x3xf32",
            ["i, j", "i, j"],
            "%w = arith.extf %a : f32 to f64\n%s = math.round %w : f64\n%v = arith.truncf %s : f64 to f32",
        ),
        lambda x: np.trunc(x + np.copysign(0.5, x)),
    ),
    "remainder": (
        generic(
            ["4x8xi32"],
            "4x8xi32",
            ["i, j", "i, j"],
            "%c = arith.constant -3 : i32\n%v = arith.remsi %a, %c : i32",
        ),
        lambda x: np.fmod(x, -3),
    ),
    "maximum": (extreme("%r, %unused", "f32"), lambda x: x.max(1)),
    "argmax": (extreme("%unused, %r", "i64"), lambda x: x.argmax(1)),
    "resource": (
        RESOURCE + '{-# dialect_resources: {builtin: {w_1.bias: "0x04000000000040C00000003F"}} #-}',
        lambda x: [-3, 0.5],
    ),
}


@pytest.mark.slow
@pytest.mark.parametrize("target", ["reference", "wormhole", "pto", "trn2"])
@pytest.mark.parametrize("name", CASES)
def test_equals_numpy(name, target):
    source, expected = CASES[name]
    program = tilec.compile(source, target)
    # Halves, so that every matrix unit is exact.
    inputs = [np.round(x * 2) / 2 if x.dtype.kind == "f" else x for x in program.random_inputs()]
    np.testing.assert_array_equal(program(*inputs), expected(*inputs))


def test_a_convolution_stays_one():
    assert "tile.conv2d" in str(tilec.compile(CASES["convolution"][0], "reference"))


@pytest.mark.parametrize(
    ("source", "message"),
    [
        (RESOURCE, "holds 0 of the 8 bytes of 'w_1.bias'"),
        (function(["2xf32"], "2xf32", "%r = stablehlo.abs %x : tensor<2xf32>"), "lower it to linalg first"),
        (named("conv_1d", "4xf32", "2xf32", "4xf32"), "reaches outside an axis of 4"),
    ],
)
def test_what_cannot_convert_says_why(source, message):
    with pytest.raises(tilec.Error, match=message):
        tilec.compile(source, "reference")
