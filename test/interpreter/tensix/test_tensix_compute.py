"""Each compute op, in a hand-written kernel, against NumPy."""

import numpy as np
import pytest
from dst_programs import dst_program
from ml_dtypes import bfloat16

import tilec

RANDOM = np.random.default_rng(0)


def compute(math, a, b=None, *, tiles=None, format="f32", **fields):
    """Run one DST section on the tiles of buffers %a and %b, and return the first `tiles` slots."""
    b = a if b is None else b
    program = dst_program([math], (len(a), len(b)), tiles or len(a), format=format, **fields)
    dtype = bfloat16 if format == "bf16" else np.float32
    return program(a.astype(dtype), b.astype(dtype)).astype(np.float32)


def normal(tiles):
    return RANDOM.standard_normal((tiles, 32, 32), np.float32)


def whole(tiles):
    """Small integers, on which every format and fidelity is exact."""
    return RANDOM.integers(-4, 5, (tiles, 32, 32)).astype(np.float32)


def keep(values, bits):
    """`values` cut toward zero to `bits` bits after the leading one."""
    fraction, exponent = np.frexp(values.astype(np.float64))
    return np.ldexp(np.trunc(fraction * 2 ** (bits + 1)), exponent - bits - 1)


COPY = "tensix.copy_init %a\ntensix.copy %a[0] -> dst[0] count 2\n"
COPY_BOTH = COPY + "tensix.copy %b[0] -> dst[2] count 2\n"
equal = np.testing.assert_array_equal


def test_f32_is_cut_to_tf32_unless_it_is_unpacked_to_dst():
    x = normal(2)
    equal(compute(COPY, x), keep(x, 10))
    equal(compute(COPY, x, direct=True), x)
    equal(compute(COPY, x, config="dest bf16"), keep(x, 7))


def test_block_formats_pass_through_dst():
    x = whole(2)
    equal(compute(COPY, x, format="bfp8_b", output="bf16"), x)
    equal(compute(COPY, x, format="bf16", output="bfp8_b"), x)


UNARY = {
    "neg": np.negative,
    "abs": np.abs,
    "exp": np.exp,
    "log": np.log,
    "sqrt": np.sqrt,
    "rsqrt": lambda x: x**-0.5,
    "reciprocal": lambda x: 1 / x,
    "tanh": np.tanh,
    "sigmoid": lambda x: (1 + np.tanh(x / 2)) / 2,
    "relu": lambda x: x * (x > 0),
    "square": lambda x: x * x,
}
ARITHMETIC = {
    "add": np.add,
    "sub": np.subtract,
    "mul": np.multiply,
    "div": np.divide,
    "rsub": lambda x, y: y - x,
}
TESTS = {
    "eq": "equal",
    "ne": "not_equal",
    "lt": "less",
    "le": "less_equal",
    "gt": "greater",
    "ge": "greater_equal",
}
UNARY |= {f"{name}z": lambda x, test=test: getattr(np, test)(x, 0) for name, test in TESTS.items()}
BINARY = ARITHMETIC | {"max": np.maximum, "min": np.minimum} | {n: getattr(np, t) for n, t in TESTS.items()}


@pytest.mark.parametrize("name", UNARY)
def test_sfpu_unary(name):
    x = whole(2)
    with np.errstate(all="ignore"):
        expected = UNARY[name](x.astype(np.float64))
    result = compute(f"{COPY}tensix.sfpu_init {name}\ntensix.sfpu_unary {name} dst[0] count 2", x)
    np.testing.assert_allclose(result, expected, rtol=1e-6)


@pytest.mark.parametrize("name", BINARY)
def test_sfpu_binary(name):
    a, b = whole(2), np.abs(whole(2)) + 1
    math = f"tensix.sfpu_init {name}\ntensix.sfpu_binary {name} dst[0], dst[3] -> dst[0] count 2 rhs_step 0"
    equal(compute(COPY_BOTH + math, a, b), BINARY[name](a, b[1]))


def test_a_run_of_calls_sees_what_the_earlier_ones_wrote():
    a, b = whole(2), whole(2)
    math = "tensix.sfpu_init add\ntensix.sfpu_binary add dst[0], dst[1] -> dst[1] count 3"
    equal(compute(COPY_BOTH + math, a, b, tiles=4), np.cumsum([*a, *b], axis=0))


@pytest.mark.parametrize("name", ARITHMETIC)
def test_sfpu_scalar(name):
    x = whole(2)
    math = f"tensix.sfpu_init scalar\ntensix.sfpu_scalar {name} dst[0], 0.1 count 2"
    equal(compute(COPY + math, x), ARITHMETIC[name](x, np.float32(0.1)))


def test_fill_and_where():
    a = whole(2)
    math = """tensix.sfpu_init fill
    tensix.fill -inf -> dst[2]
    tensix.fill_index %n -> dst[3]
    tensix.sfpu_init where
    tensix.where dst[0], dst[2], dst[3] -> dst[0]"""
    equal(compute(COPY + math, a), [np.where(a[0], -np.inf, 2), a[1]])


def test_typecast_rounds_ties_to_even_where_the_packer_does_not():
    ties = np.full((2, 32, 32), 1 + 2**-8, np.float32)
    math = "tensix.typecast_init f32 to bf16\ntensix.typecast f32 to bf16 dst[0]"
    assert compute(COPY + math, ties, output="bf16")[:, 0, 0].tolist() == [1, 1 + 2**-7]


PARTS = {"none": np.s_[:], "row": np.s_[:, :1], "column": np.s_[:, :, :1], "scalar": np.s_[:, :1, :1]}


@pytest.mark.parametrize("broadcast", PARTS)
@pytest.mark.parametrize("name", ["add", "sub", "mul"])
def test_binary(name, broadcast):
    a, b = whole(3), whole(2)
    math = f"""tensix.binary_init {name} %a, %b broadcast {broadcast}
    tensix.binary {name} %a[0], %b[1] -> dst[0] broadcast {broadcast} count 3 rhs_step 0"""
    equal(compute(math, a, b, format="bf16"), ARITHMETIC[name](a, b[1:][PARTS[broadcast]]))


@pytest.mark.parametrize("part", ["row", "column", "scalar"])
def test_broadcast(part):
    x = normal(2)
    math = f"tensix.broadcast_init {part} %a\ntensix.broadcast {part} %a[0] -> dst[0] count 2"
    equal(compute(math, x, direct=True), np.broadcast_to(x[PARTS[part]], x.shape))


def test_transpose():
    x = whole(4)
    math = "tensix.transpose_init %a\ntensix.transpose %a[1] -> dst[0] count 2 step 2"
    equal(compute(math, x, tiles=2), x[1::2].swapaxes(1, 2))


@pytest.mark.parametrize(("along", "axes"), [("row", (0, 2)), ("column", (0, 1)), ("scalar", (0, 1, 2))])
@pytest.mark.parametrize("pool", ["sum", "max"])
def test_reduce_scales_and_packs_zeros_around_the_result(pool, along, axes):
    x = whole(3) - 5 * (pool == "max")  # An empty slot must not count as zero.
    math = f"""tensix.reduce_init {pool} {along} %a, %b -> %out
    tensix.reduce {pool} {along} %a[0], %b[0] -> dst[0] count 2
    tensix.reduce {pool} {along} %a[2], %b[0] -> dst[0]"""
    line = getattr(x, pool)(axes, keepdims=True) * (0.25 if along == "scalar" else 0.5)
    expected = np.pad(line, [(0, 0), (0, 32 - line.shape[1]), (0, 32 - line.shape[2])])
    equal(compute(math, x, np.full((1, 32, 32), 0.5), tiles=1), expected)


def test_sfpu_reduce_leaves_the_rest_of_the_slot_undefined():
    math = COPY + "tensix.sfpu_init reduce\ntensix.sfpu_reduce max row dst[0]"
    with pytest.raises(
        tilec.Error, match=r"992 of the 2,048 .* the first is \[0, 0, 1\](?s:.*)outside this reduction"
    ):
        compute(math, whole(2))


def matrix(tiles, rows):
    return np.block([list(row) for row in tiles.reshape(rows, -1, 32, 32)])


@pytest.mark.parametrize("transpose", ["", "transpose"])
@pytest.mark.parametrize("config", ["", "dest bf16"])
def test_matmul_block_with_strides(config, transpose):
    a, b = np.sign(whole(6)), np.sign(whole(6))
    math = f"""tensix.matmul_init %a, %b rows 2 columns 2 lhs_stride 3 {transpose}
    tensix.matmul_block %a[1], %b[1] -> dst[0] rows 2 columns 2 depth 2 lhs_stride 3 rhs_stride 3 {transpose}"""
    right = matrix(b.swapaxes(1, 2) if transpose else b, 2)
    result = compute(math, a, b, tiles=4, format="bf16", config=config)
    equal(matrix(result, 2), matrix(a, 2)[:, 32:] @ right[:, 32:])


LOOP = """tensix.matmul_init %a, %b
scf.for %k = %c0 to %n step %c1 {
  tensix.matmul_block %a[%k], %b[%k] -> dst[0]
}"""


def test_a_long_loop_of_matmuls_adds_to_what_was_there():
    a, b = whole(150), whole(150)
    equal(compute(COPY + LOOP, a, b, tiles=2, format="bf16"), [a[0] + (a @ b).sum(axis=0), a[1]])


@pytest.mark.parametrize(("phases", "fidelity"), [(1, "lofi"), (2, "hifi2"), (3, "hifi3"), (4, "hifi4")])
def test_each_fidelity_multiplies_the_bits_that_the_chip_does(phases, fidelity):
    lhs, rhs = normal(2), normal(2)
    a_high, b_high = keep(rhs, 4), keep(lhs, 6)
    a_low, b_low = keep(rhs, 9) - a_high, keep(lhs, 10) - b_high
    terms = [b_high @ a_high, b_high @ a_low, b_low @ a_high, b_low @ a_low]
    result = compute(LOOP, lhs, rhs, tiles=1, config=f"fidelity {fidelity}")
    np.testing.assert_allclose(result[0], sum(terms[:phases]).sum(axis=0), atol=2e-5)


def test_a_16_bit_dst_stops_growing_when_its_steps_are_too_small():
    ones = np.ones((200, 32, 32), np.float32)
    assert compute(LOOP, ones, tiles=1, format="bf16")[0, 0, 0] == 6400
    eighths = np.concatenate([ones[:1] * 128, ones[1:] / 8])
    assert compute(LOOP, eighths, ones, tiles=1, format="bf16")[0, 0, 0] == 4096 + 199 * 4
    assert compute(LOOP, eighths, ones, tiles=1, format="bf16", config="dest bf16")[0, 0, 0] == 4096


def test_packing_in_order_out_of_order_and_onto_l1():
    x = whole(2)
    pack = """tensix.pack dst[1] -> %out
    tensix.pack dst[0] -> %out
    tensix.pack dst[3] -> %out at 2
    tensix.pack_l1_acc 1
    tensix.pack dst[0] -> %out at 0 rows 2 row_stride 2"""
    equal(compute(COPY, x, tiles=3, pack=pack), [x[1] + x[0], x[0], x[1]])


def test_the_packer_may_wait_early_and_twice():
    x = whole(2)
    pack = "tensix.tile_regs_wait\ntensix.pack dst[0] -> %out count 2"
    equal(compute("tensix.tile_regs_wait\n" + COPY, x, pack=pack), x)


@pytest.mark.parametrize("name", ["add", "sub", "mul"])
def test_the_matrix_unit_takes_what_dst_holds(name):
    a, b, function = whole(2), whole(2), ARITHMETIC[name]
    math = f"tensix.binary_init {name} %a, %b accumulate\n"
    math += f"tensix.binary {name} %a[0], %b[0] -> dst[1] count 2 accumulate"
    equal(compute(COPY + math, a, b, tiles=3), [a[0], a[1] + function(a[0], b[0]), function(a[1], b[1])])
    for flag, expected in (("", function(a, b)), ("swapped", function(b, a))):
        math = (
            f"tensix.binary_dst_init {name} %b {flag}\ntensix.binary_dst {name} dst[0], %b[0] count 2 {flag}"
        )
        equal(compute(COPY + math, a, b), expected)


def test_transpose_in_dst():
    x = normal(2)
    math = "tensix.transpose_dst_init\ntensix.transpose_dst dst[0] count 2"
    equal(compute(COPY + math, x, direct=True), x.swapaxes(1, 2))


def test_a_tile_may_be_reloaded_under_the_mask_of_a_reduction():
    x, ones = whole(2), np.ones((1, 32, 32))
    init = "tensix.reduce_init sum column %a, %b -> %out\n"
    math = init + COPY + init + "tensix.reduce sum column %a[1], %b[0] -> dst[0]"
    expected = np.zeros((1, 32, 32))
    expected[0, 0] = x[0, 0] + x[1].sum(0)
    equal(compute(math, x, ones, tiles=1), expected)
    equal(compute(math + "\ntensix.copy_init %a", x, ones, tiles=1), expected)


def test_the_packer_masks_and_rectifies():
    x = whole(2)
    equal(compute(COPY + "tensix.pack_relu 1", x), np.maximum(x, 0))
    equal(compute(COPY + "tensix.pack_mask row %out", x), x * (np.arange(32) % 16 == 0))


def test_rows_from_dst():
    x = whole(2)
    pack = "tensix.pack_rows_init %out, 1 of 2\n"
    pack += "\n".join(f"tensix.pack_rows dst[{n}] -> %out, 1 of 2 block {n}" for n in range(2))
    stored = compute(COPY, x, pack=pack).reshape(2, 2, 16, 2, 16).swapaxes(2, 3)  # in the order of faces
    equal(stored.reshape(32, 64), np.hstack(x))


def test_parts_of_tiles_and_the_pack_thread():
    a, b = whole(2), whole(2)
    top = np.arange(32)[:, None] < 16
    math = "tensix.sfpu_init max\ntensix.sfpu_binary max dst[0], dst[2] -> dst[0] count 2 part row"
    equal(compute(COPY_BOTH + math, a, b), np.where(top, np.maximum(a, b), a))
    pack = "tensix.sfpu_unary exp dst[0] count 2 part column packer\ntensix.pack dst[0] -> %out count 2"
    result = compute(COPY + "tensix.sfpu_init exp packer", a, pack=pack)
    np.testing.assert_allclose(result, np.where(top.T, np.exp(a), a), rtol=1e-6)


def integers(math, x, format, output):
    return dst_program([math], (len(x), len(x)), len(x), format=format, output=output)(x, x)


def cast(source, target):
    return f"{COPY}tensix.typecast_init {source} to {target}\ntensix.typecast {source} to {target} dst[0] count 2"


@pytest.mark.parametrize(("format", "dtype"), [("i32", np.int32), ("u16", np.int16), ("u8", np.uint8)])
def test_integers_pass_through_dst(format, dtype):
    x = RANDOM.integers(0, np.iinfo(dtype).max, (2, 32, 32), dtype)
    math = "tensix.transpose_init %a\ntensix.transpose %a[0] -> dst[0] count 2"
    equal(integers(math, x, format, format), x.swapaxes(1, 2))
    equal(integers(cast(format, "f32"), x, format, "f32"), x.astype(np.float32))
    equal(integers(cast(format, "i32"), x, format, "i32"), x)


def test_a_float_is_cut_to_an_integer():
    x = whole(2) * np.float32(1.75)
    equal(integers(cast("f32", "i32"), x, "f32", "i32"), np.trunc(x))


@pytest.mark.parametrize(
    ("math", "output", "message"),
    [
        (COPY, "f32", "does not model what this does to int32"),
        (COPY, "u16", "does not model what this does to int32"),
        (COPY + "tensix.sfpu_init abs\ntensix.sfpu_unary abs dst[0]", "i32", "as it expects f32"),
        (cast("i32", "u16"), "u16", "how the chip converts i32 to u16"),
        (
            COPY + 'tensix.opaque_init "gcd"\ntensix.opaque "gcd_tile" -> dst[0]',
            "i32",
            "what gcd_tile computes",
        ),
        (
            "tensix.binary_init add %a, %b\ntensix.binary add %a[0], %b[0] -> dst[0]",
            "i32",
            "computes with floats",
        ),
    ],
)
def test_what_is_not_modelled_is_refused(math, output, message):
    with pytest.raises(tilec.Error, match=message) as caught:
        integers(math, np.ones((2, 32, 32), np.int32), "i32", output)
    assert caught.value.position is not None


@pytest.mark.parametrize(
    ("kind", "math"),
    [
        ("missing-init", "tensix.copy %a[0] -> dst[0]"),
        ("missing-init", COPY + "tensix.sfpu_init exp\ntensix.sfpu_unary log dst[0]"),
        ("missing-init", "tensix.matmul_init %a, %b\ntensix.matmul_block %a[0], %b[0] -> dst[0] columns 2"),
        ("missing-uninit", "tensix.reduce_init sum row %a, %b -> %out\n" + COPY),
        ("missing-uninit", "tensix.pack_rows_init %out, 1 of 1\n" + COPY),
        ("missing-uninit", "tensix.reduce_init max row %a, %b -> %out fast\ntensix.reduce_uninit %a"),
        ("missing-init", COPY + "tensix.sfpu_init exp\ntensix.sfpu_unary exp dst[0] approximate"),
        (
            "missing-init",
            "tensix.binary_init add %a, %b\ntensix.binary add %a[0], %b[0] -> dst[0] accumulate",
        ),
        ("dst-order", COPY + "tensix.sfpu_init exp packer\ntensix.sfpu_unary exp dst[0] packer"),
        ("dst-order", "tensix.tile_regs_wait\ncb.wait_front %a, 1"),
        ("dst-undefined", "tensix.transpose_dst_init\ntensix.transpose_dst dst[0]"),
        ("startup", "tensix.hw_startup %a, %b -> %out"),
        ("wrong-format", "tensix.reconfig_srca %out\n" + COPY),
        ("wrong-format", "tensix.broadcast_init row %a\ntensix.broadcast row %a[0] -> dst[0]"),
        (
            "wrong-format",
            "tensix.reduce_init sum row %a, %b -> %out\ntensix.reduce sum row %a[0], %b[0] -> dst[0]",
        ),
        ("dst-overflow", COPY + "tensix.copy %a[0] -> dst[3] count 2"),
        ("dst-undefined", COPY + "tensix.sfpu_init exp\ntensix.sfpu_unary exp dst[1] count 2"),
        ("dst-reuse", COPY + "tensix.binary_init mul %a, %b\ntensix.binary mul %a[0], %b[0] -> dst[1]"),
        ("dst-order", "tensix.tile_regs_acquire"),
        ("dst-order", "tensix.pack dst[0] -> %out"),
        ("outside-window", COPY + "tensix.copy %a[%n] -> dst[0]"),
    ],
)
def test_faults_of_the_compute_engine(kind, math):
    with pytest.raises(tilec.Error) as caught:
        compute(math, whole(2), format="bf16")
    assert caught.value.kind == kind
