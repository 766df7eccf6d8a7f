"""Programs at every level, lowered for PTO and run against NumPy."""

from pathlib import Path

import ml_dtypes
import numpy as np
import pytest
from random_launches import oversized_launch
from random_programs import check, random_program

import tilec
from tilec.api.accuracy import compare
from tilec.dialects import pto
from tilec.ir.rewriting import ops_in

EXAMPLES = Path(__file__).parents[3] / "examples" / "pto"
RANDOM = np.random.default_rng(0)


def numbers(*shape, dtype=np.float32):
    return (
        RANDOM.integers(-99, 99, shape) if np.dtype(dtype).kind == "i" else RANDOM.normal(size=shape)
    ).astype(dtype)


def run(function, *inputs, target="pto", **options):
    program = tilec.compile(function, target, example_inputs=inputs, **options)
    result = program.run(*inputs)
    assert compare(program, inputs, result.outputs).ok
    return result


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("dtypes", [("f32", "f16", "bf16"), ("i32", "i8")], ids=["floats", "integers"])
def test_random_programs(dtypes, seed):
    check(random_program(seed, dtypes=dtypes), "pto")


@pytest.mark.parametrize("seed", range(4))
def test_blocks_of_any_size_on_any_chip(seed):
    changes = ({}, {"hand_depth": 1}, {"tile_bytes": 1000})[seed % 3]
    case = oversized_launch(seed)
    program = tilec.compile(case.source, tilec.chip("pto", **changes))
    case.check(program)
    assert str(tilec.compile(str(program))) == str(program)


def split_from_draft(source, **options):
    """Code for a chip with room for everything is an oversized draft for the real one."""
    module = tilec.compile(source, tilec.chip("pto", tile_bytes=1 << 22), **options).module
    del module.attributes["tile.chip"]
    return tilec.compile(str(module).replace("pto.kernel", "pto.kernel draft"))


@pytest.mark.parametrize("seed", range(1, 3))
def test_a_draft_means_the_same_once_split(seed):
    case = oversized_launch(seed)
    case.check(split_from_draft(case.source))


def test_a_draft_may_have_strides_that_do_not_divide_its_tensors():
    def function(x, v):
        return x[::2], v[1::3]

    inputs = numbers(81, 41), numbers(4001)
    for actual, wanted in zip(
        split_from_draft(function, example_inputs=inputs)(*inputs), function(*inputs), strict=True
    ):
        np.testing.assert_array_equal(actual, wanted)


@pytest.mark.parametrize("dtype", [np.float32, np.float16, ml_dtypes.bfloat16, np.int32, np.int8])
def test_a_ragged_matmul_in_each_type(dtype):
    stats = run(lambda a, b: a @ b, numbers(45, 37, dtype=dtype), numbers(37, 70, dtype=dtype)).stats
    assert stats.matmul_macs == 45 * 37 * 70


def test_matmul_counts():
    stats = run(lambda a, b: a @ b, numbers(256, 256), numbers(256, 256)).stats
    assert stats.ops["pto.tmatmul"] + stats.ops["pto.tmatmul_acc"] == 256**3 // 1024
    assert stats.dram_read_bytes * 2 == 256**3 // 1024 * (16 * 4 + 4 * 16) * 4


@pytest.mark.parametrize("shape", [(64, 768), (201, 100)], ids=["even", "ragged"])
def test_work_items_share_their_weights(shape):
    x, weight = numbers(*shape), numbers(shape[1])
    stats = run(lambda x, w, b: tilec.layer_norm(x, w, b, 1e-5), x, weight, weight).stats
    assert stats.dram_read_bytes <= x.nbytes + 4 * weight.nbytes


def test_a_fused_row_stays_in_registers():
    x = numbers(40, 100)
    stats = run(lambda x: tilec.softmax(np.tanh(x) * x), x).stats
    assert (stats.launches, stats.dram_read_bytes, stats.dram_write_bytes) == (1, x.nbytes, x.nbytes)


@pytest.mark.parametrize(
    "options",
    [{}, {"opt": 0}, {"block": (128, 512, 128)}, {"block": (7, 5, 3)}, {"split_k": 2}, {"order": "z"}],
    ids=str,
)
def test_no_option_leaves_an_oversized_operand(options):
    """https://github.com/hw-native-sys/pypto/issues/2872: a 128x512 f32 right operand reached the hardware."""
    a, b = numbers(16, 128), numbers(128, 512)
    program = tilec.compile(lambda a, b: a @ b, "pto", example_inputs=(a, b), **options)
    assert all(
        np.prod(pto.tile_of(op.rhs).shape) <= 1024 for op in ops_in(program.module, pto.MatmulOperation)
    )
    np.testing.assert_allclose(program(a, b), a @ b, atol=1e-4)


@pytest.mark.parametrize(
    ("function", "shapes"),
    [
        (lambda x, w: tilec.layer_norm(x, w, w, 1e-5), [(5, 1500), (1500,)]),
        (lambda x, w: tilec.rms_norm(x, w, 1e-5), [(37, 50), (50,)]),
        (lambda x: tilec.softmax(x, axis=0), [(1100, 3)]),
        (tilec.attention, [(2, 50, 64), (2, 70, 64), (2, 70, 64)]),
        (lambda q: tilec.attention(q, q, q, mask=lambda i, j: abs(i - j) < 20), [(130, 16)]),
        (lambda x, w: tilec.conv2d(x, w, stride=2, padding=1), [(1, 9, 11, 5), (40, 3, 3, 5)]),
    ],
    ids=["layer_norm", "rms_norm", "softmax", "attention", "window", "conv2d"],
)
def test_composites(function, shapes):
    run(function, *(numbers(*shape) for shape in shapes))


def test_tanh_is_accurate_at_every_scale():
    sizes = np.concatenate([np.logspace(-30, 30, 500), np.linspace(0, 12, 4000), [np.inf, np.nan]])
    x = np.concatenate([sizes, -sizes]).astype(np.float32)
    actual = tilec.compile(np.tanh, "pto", example_inputs=(x,))(x)
    np.testing.assert_allclose(actual, np.tanh(x.astype(np.float64)), rtol=5e-7)
    assert np.nanmax(np.abs(actual)) <= 1


def test_the_examples():
    a, b = numbers(64, 64, dtype=np.int32), numbers(64, 64, dtype=np.int32)
    np.testing.assert_array_equal(tilec.compile(EXAMPLES / "matmul.mlir")(a, b), a @ b)
    a, b = numbers(128, 48), numbers(48, 96)
    np.testing.assert_allclose(tilec.compile(EXAMPLES / "draft.mlir")(a, b), np.maximum(a @ b, 0), atol=1e-4)


def all_live_at_once(count, mark=""):
    """Sums `count` rows, none of them before the last is loaded."""
    tensor, row = f"tensor<{count}x8xi32>", "!pto.tile<1x8xi32>"
    lines = [f"%x{at} = pto.tload %a[{at}, 0] : {tensor} -> {row}" for at in range(count)]
    lines += [
        f"%s{at} = pto.tadd %{'s' if at > 1 else 'x'}{at - 1}, %x{at} : {row}" for at in range(1, count)
    ]
    lines += [f"pto.tstore %s{count - 1}, %out[0] : {row} -> tensor<8xi32>"]
    return f"""func.func @main(%a: {tensor}) -> tensor<8xi32> {{
      %out = tile.alloc : tensor<8xi32>
      pto.kernel {mark} (%i) in [1] {{ {" ".join(lines)} }}
      func.return %out : tensor<8xi32>
    }}"""


def test_the_register_file_is_checked_at_compile_time():
    """https://github.com/PTO-ISA/SuperNPUBench/issues/116: only the timing simulator saw it overflow."""
    tilec.compile(all_live_at_once(16))
    with pytest.raises(tilec.Error, match=r"17 loaded tiles are live here, but hands T, U hold 2 \* 8 = 16"):
        tilec.compile(all_live_at_once(17))
    a = numbers(40, 8, dtype=np.int32)
    np.testing.assert_array_equal(tilec.compile(all_live_at_once(40, "draft"))(a), a.sum(0))


def test_a_sum_of_no_products_is_zero():
    source = """func.func @main(%x: tensor<8x8xf32>) -> tensor<24x8xf32> {
      %y = tile.alloc : tensor<24x8xf32>
      tile.launch (%i) in [3] {
        %c0 = arith.constant 0 : index
        %c1 = arith.constant 1 : index
        %a = tile.load %x[0, 0] : tensor<8x8xf32> -> tensor<8x8xf32>
        %zero = tile.accumulator : tensor<8x8xf32>
        %sum = scf.for %k = %c0 to %i step %c1 iter_args(%p = %zero) -> (tensor<8x8xf32>) {
          %next = tile.matmul %a, %a into %p : tensor<8x8xf32>
          scf.yield %next : tensor<8x8xf32>
        }
        tile.store %sum, %y[%i * 8, 0] : tensor<8x8xf32> -> tensor<24x8xf32>
      }
      func.return %y : tensor<24x8xf32>
    }"""
    x = np.arange(64, dtype=np.float32).reshape(8, 8)
    np.testing.assert_array_equal(tilec.compile(source, "pto")(x), np.vstack([n * x @ x for n in range(3)]))
