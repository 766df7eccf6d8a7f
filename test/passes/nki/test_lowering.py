"""Whole programs on Trainium: the simulated core and the emitted Python both agree with NumPy."""

import functools

import ml_dtypes
import numpy as np
import pytest
from neuroncore import CHIPS, assert_matches, normal, random_blocks, run_emitted
from random_programs import check, random_program

import tilec


@pytest.mark.parametrize("seed", range(6))
def test_random_blocks(seed):
    program = tilec.compile(random_blocks(seed, 6), CHIPS[seed % 3])
    assert_matches(program, program.random_inputs(seed))


@pytest.mark.parametrize("seed", range(12))
def test_random_programs(seed):
    case = random_program(seed, dtypes=("f32", "bf16", "f16"))
    program = check(case, CHIPS[seed % 3])
    assert_matches(program, case.inputs)


def compiled(function, target, *inputs, rtol=None, **options):
    """`function` on `target`, after checking it against itself on plain arrays."""
    program = tilec.compile(function, target, example_inputs=inputs, **options)
    assert_matches(program, inputs, [function(*(each.astype(np.float32) for each in inputs))], rtol)
    return program


@pytest.mark.parametrize(
    ("target", "dtype", "m", "k", "n"),
    [
        ("trn1", np.float16, 530, 141, 35),
        ("trn2", ml_dtypes.bfloat16, 130, 641, 45),
        ("trn3", np.float32, 530, 641, 515),
    ],
)
def test_ragged_matmul(target, dtype, m, k, n):
    a, b = normal(m, k, dtype=dtype), normal(k, n, dtype=dtype)
    stats = compiled(np.matmul, target, a, b).run(a, b).stats
    assert stats.matmul_macs == m * k * n


def test_an_accumulator_too_large_for_psum_sums_in_sbuf():
    a, b = normal(1100, 70), normal(70, 600)
    assert compiled(np.matmul, "trn2", a, b, block=(1100, 600, 32)).run(a, b).stats.ops["nki.tensor_tensor"]


ROWS = {
    "softmax": lambda x: tilec.softmax(x),
    "layer_norm": lambda x: tilec.layer_norm(x, normal(x.shape[-1]), normal(x.shape[-1], seed=1), 1e-5),
    "rms_norm": lambda x: tilec.rms_norm(x, normal(x.shape[-1]), 1e-5),
}


@pytest.mark.parametrize("name", ROWS)
def test_fused_rows_stay_on_chip(name):
    x = normal(300, 3000)
    stats = compiled(ROWS[name], "trn2", x).run(x).stats
    assert (stats.launches, stats.dram_write_bytes) == (1, x.nbytes)
    assert stats.dram_read_bytes < 1.05 * x.nbytes


@pytest.mark.parametrize("columns", [40_001, 70_001])
def test_rows_too_wide_for_sbuf_stream(columns):
    compiled(ROWS["softmax"], "trn1", normal(3, columns))


@pytest.mark.parametrize(
    ("target", "mask"),
    [("trn1", None), ("trn3", None), ("trn2", lambda q, k: (k <= q) & (q - k < 40))],
    ids=["dense-trn1", "dense-trn3", "window-trn2"],
)
def test_attention(target, mask):
    q, k, v = (normal(2, 200, 48, seed=seed) for seed in range(3))
    compiled(lambda q, k, v: tilec.attention(q, k, v, mask=mask), target, q, k, v)


@pytest.mark.parametrize("target", CHIPS[:2])
def test_convolution(target):
    x, w = normal(2, 9, 11, 5), normal(7, 3, 3, 5)
    compiled(lambda x, w: tilec.conv2d(x, w, stride=2, padding=1), target, x, w)


def test_transposing_keeps_infinities_on_trn1():
    x = normal(130, 130)
    x[3, 5], x[129, 7], x[64, 64] = np.inf, -np.inf, np.nan
    compiled(lambda x: np.maximum(x, x.T), "trn1", x, rtol=0)


TABLE_AND_FLAGS = """
func.func @main(%x: tensor<6x8xf32>, %flags: tensor<3x1xf32>) -> tensor<3x8xf32> {
  %y = tile.alloc : tensor<3x8xf32>
  %table = tile.constant dense<[0, 2, 5, 5, 1, 6]> : tensor<6xi32>
  tile.launch (%i) in [3] {
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %first = tile.lookup %table[%i * 2] : tensor<6xi32>
    %last = tile.lookup %table[%i * 2 + 1] : tensor<6xi32>
    %zero = tile.fill 0.0 : tensor<1x8xf32>
    %sum = scf.for %row = %first to %last step %c1 iter_args(%partial = %zero) -> (tensor<1x8xf32>) {
      %term = tile.load %x[%row, 0] : tensor<6x8xf32> -> tensor<1x8xf32>
      %next = tile.add %partial, %term : tensor<1x8xf32>
      scf.yield %next : tensor<1x8xf32>
    }
    %flag = tile.lookup %flags[%i, 0] : tensor<3x1xf32>
    %result = scf.for %once = %c0 to %flag step %c1 iter_args(%kept = %sum) -> (tensor<1x8xf32>) {
      %changed = tile.exp %kept : tensor<1x8xf32>
      scf.yield %changed : tensor<1x8xf32>
    }
    tile.store %result, %y[%i, 0] : tensor<1x8xf32> -> tensor<3x8xf32>
  }
  func.return %y : tensor<3x8xf32>
}"""


def test_loops_bounded_by_tables_and_by_flags():
    x, flags = normal(6, 8), np.array([[1], [1], [0]], np.float32)
    expected = np.stack([np.exp(x[0:2].sum(axis=0)), np.ones(8), x[1:6].sum(axis=0)])
    assert_matches(tilec.compile(TABLE_AND_FLAGS, "trn2"), [x, flags], [expected])


def test_lowered_text_compiles_again():
    program = tilec.compile(random_blocks(3, 6), "trn1")
    assert str(tilec.compile(str(program))) == str(program)


def test_the_ir_does_not_grow_with_the_tensors():
    def size(n):
        square = f"tensor<{n}x{n}xbf16>"
        source = f"""func.func @main(%a: {square}, %b: {square}) -> {square} {{
          %c = tile.matmul %a, %b : {square}, {square} -> {square}
          func.return %c : {square}
        }}"""
        return len(list(tilec.compile(source, "trn2").module.walk()))

    assert max(size(16384), size(32768)) <= 1.5 * size(2048)  # Each has its own blocks.


def test_a_mask_known_only_at_run_time_skips_its_empty_tiles():
    q, k, v, mask = normal(200, 16), normal(260, 16), normal(260, 8), normal(200, 260) > 0
    mask[:128, 128:] = False
    program = compiled(lambda q, k, v, mask: tilec.attention(q, k, v, mask=mask != 0), "trn2", q, k, v, mask)
    assert program.run(q, k, v, mask).stats.matmul_macs < program.estimate().counts["matmul_macs"]


def test_blocks_shrink_to_fit_unless_the_user_chose_them():
    small, x = tilec.chip("trn2", sbuf_bytes=2048), normal(256, 256)
    compiled(np.matmul, small, x, x)
    with pytest.raises(tilec.Error, match="bytes of each SBUF partition here, but .* has 2048"):
        tilec.compile(np.matmul, small, example_inputs=[x, x], block=(256, 256, 256))


@pytest.mark.parametrize("name", ["sqrt", "log", "rsqrt"])
def test_functions_hold_outside_the_scalar_engines_domains(name):
    powers = np.ldexp(np.float32([[1], [1.7]]), np.arange(-149, 128)).ravel()
    x = np.float32([*powers, 0, -0.0, -1, -1e-40, np.inf, -np.inf, np.nan, 1 + 2**-23, 9])
    function = (lambda x: 1 / np.sqrt(x)) if name == "rsqrt" else getattr(np, name)
    vector = f"tensor<{len(x)}xf32>"
    source = f"""func.func @main(%x: {vector}) -> {vector} {{
      %y = tile.{name} %x : {vector}
      func.return %y : {vector}
    }}"""
    with np.errstate(all="ignore"):
        assert_matches(tilec.compile(source, "trn2"), [x], [function(x.astype(float))], 2e-7)


def test_a_narrow_column_is_widened_before_it_is_an_operand():
    x, column = (normal(64, size, dtype=ml_dtypes.bfloat16) for size in (300, 1))
    compiled(lambda x, column: x * column + x, "trn2", x, column)


def causal(q, k, v):
    return tilec.attention(q, k, v, mask=lambda q, k: k <= q)


@pytest.mark.parametrize(("heads", "most_reads"), [(2, 1), (3, 1.3)])
def test_keys_and_values_stay_in_sbuf(heads, most_reads):
    q, k, v = (normal(heads, size, 32, seed=seed) for seed, size in enumerate((384, 1100, 1100)))
    stats = compiled(tilec.attention, "trn2", q, k, v).run(q, k, v).stats
    assert stats.dram_read_bytes <= most_reads * (q.nbytes + k.nbytes + v.nbytes)


@pytest.mark.slow
def test_masked_attention_takes_long_steps_on_both_cores_or_on_one():
    q, k, v = (normal(3, 1100, 16, seed=seed) for seed in range(3))
    k[:, -1] = np.nan
    program = tilec.compile(causal, "trn2", example_inputs=(q, k, v))
    assert any("tiles of 128x512" in remark.message for remark in program.remarks)
    expected = causal(q[:, :-1], k[:, :-1], v[:, :-1])
    for result in (program(q, k, v), *run_emitted(program, q, k, v), *run_emitted(program, q, k, v, cores=1)):
        np.testing.assert_allclose(result[:, :-1], expected, atol=1e-5)


@pytest.mark.slow
@pytest.mark.parametrize("dtype", ["bf16", "f32"])
def test_a_large_matmul_reads_its_operands_a_few_times(dtype):
    a, b = tilec.spec((4096, 8192), dtype), tilec.spec((8192, 8192), dtype)
    counts = tilec.compile(np.matmul, "trn2", example_inputs=(a, b)).estimate().counts
    assert counts["dram_read_bytes"] <= 3.5 * 3 * counts["dram_write_bytes"]


def test_a_panel_and_a_broadcast_bias_are_made_once():
    a, b, bias = normal(768, 256), normal(256, 384), normal(384)
    program = compiled(lambda a, b, bias: a @ b + bias, "trn1", a, b, bias, block=(128, 128, 128))
    stats = program.run(a, b, bias).stats
    assert stats.dram_read_bytes == a.nbytes + b.nbytes + bias.nbytes
    assert stats.matmul_macs == (768 * 256 + 128) * 384


def test_more_broadcasts_than_banks_are_kept():
    x, rows = normal(640, 40), normal(9, 40)
    program = compiled(
        lambda x, rows: functools.reduce(lambda x, n: x * rows[n], range(9), x), "trn1", x, rows
    )
    assert program.run(x, rows).stats.matmul_macs == 9 * 128 * 40


def test_launches_of_two_cores_are_parted_by_barriers(tmp_path):
    x = normal(300, 300)
    program = compiled(lambda x: np.tanh(x).T @ np.tanh(x).sum(axis=0), "trn2", x)
    path, *_ = program.emit(tmp_path)
    path.write_text(path.read_text().replace("if nl.num_programs() > 1", "if False"))
    with pytest.raises(tilec.Error, match=r"\[race\]"):
        tilec.compile(path, "trn2", example_inputs=[x])


@pytest.mark.parametrize("options", [{"grid": (1, 1)}, {"opt": 0}])
def test_one_core_on_request(options, tmp_path):
    program = compiled(np.tanh, "trn2", normal(300, 8), **options)
    assert "NEURON_LOGICAL_NC_CONFIG=1 and call main[1]" in program.emit(tmp_path)[0].read_text()
