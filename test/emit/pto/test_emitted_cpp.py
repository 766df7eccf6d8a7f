"""Compiles and runs the emitted C++.

By default that is against the stand-in headers in `include/`. `TILEC_PTO_CXX` is a whole compiler command
that finds the vendors' headers instead; pick the API that it serves with `-k linx`, or `-k "pto-isa or ascend"`.
"""

import os
import re
import shlex
import shutil
import subprocess
from pathlib import Path

import ml_dtypes
import numpy as np
import pytest
from random_launches import oversized_launch

import tilec
from tilec.api.accuracy import difference
from tilec.emit.pto.apis import APIS
from tilec.support.diagnostics import CompilerWarning

HERE = Path(__file__).parent
STAND_IN = f"g++ -std=c++17 -Wall -Werror -Wno-unused-variable -I {shlex.quote(str(HERE / 'include'))}"
COMPILER = shlex.split(os.environ.get("TILEC_PTO_CXX") or STAND_IN)
RANDOM = np.random.default_rng(0)

pytestmark = pytest.mark.skipif(not shutil.which(COMPILER[0]), reason=f"needs {COMPILER[0]}")
each_api = pytest.mark.parametrize("api", APIS)


def floats(*shape, dtype=np.float32):
    return RANDOM.uniform(-2, 2, shape).astype(dtype)


def integers(*shape, dtype=np.int32):
    return RANDOM.integers(-100, 100, shape).astype(dtype)


def compile_cpp(directory, *arguments):
    return subprocess.run(
        [*COMPILER, "-DPTO_HOST_SIM=1", *arguments], cwd=directory, capture_output=True, text=True
    )


def build(directory, *flags):
    built = compile_cpp(directory, *flags, "kernel.cpp", "main.cpp", "-o", "driver")
    assert built.returncode == 0, built.stderr[:4000]


def drive(directory, *files):
    return subprocess.run(["./driver", *files], cwd=directory, capture_output=True, text=True)


def check(program, inputs, expected, directory, tolerance=0.0, flags=()):
    program.emit(directory)
    build(directory, *flags)
    for at, array in enumerate(inputs):
        array.tofile(directory / f"in{at}")
    outputs = [f"out{at}" for at in range(len(expected))]
    run = drive(directory, *(f"in{at}" for at in range(len(inputs))), *outputs)
    assert run.returncode == 0, run.stdout + run.stderr
    for name, wanted in zip(outputs, expected, strict=True):
        assert difference(np.fromfile(directory / name, wanted.dtype), wanted)[1] <= tolerance, name


def check_function(function, inputs, api, directory, tolerance=0.0):
    """For an API of Linx's chip, or for an Ascend chip. That gets one core, whose blocks are then large."""
    target, options = (
        ("pto", {"api": api}) if api in APIS else (api.removeprefix("ascend-"), {"grid": (1, 1)})
    )
    program = tilec.compile(function, target, example_inputs=inputs, **options)
    check(program, inputs, function(*inputs), directory, tolerance, ["-DSTAND_IN_A5"] * (target == "a5"))


def test_linx_integer_matmul_and_add(tmp_path):
    """This much is right on Linx's own host simulator too."""
    check_function(
        lambda a, b, c: (a @ b + c,), (integers(70, 37), integers(37, 45), integers(70, 45)), "linx", tmp_path
    )


@pytest.mark.slow
@pytest.mark.parametrize("api", [*APIS, "ascend-a2a3"])
def test_every_float_primitive(api, tmp_path):
    def function(x, y, w):
        positive = np.abs(x) + 0.5
        unary = np.exp(x) + np.log(positive) + np.sqrt(positive) * np.tanh(-y) + 1 / np.sqrt(positive + 1)
        binary = (
            np.minimum(x, y) / positive - np.maximum(x, y) + np.maximum(x, 0) / 3 + np.where(x < y, x, 2 * y)
        )
        centred = x - x.max(0) + x.sum(0) + x.max(1, keepdims=True) * x.sum(1, keepdims=True)
        return unary, binary, centred, (x * y).T @ y, x @ w.T, x[::2, ::3] + 1, (x * 50).astype(np.int32)

    check_function(function, (floats(13, 21), floats(13, 21), floats(50, 21)), api, tmp_path, 1e-5)


@pytest.mark.parametrize("api", [*APIS, "ascend-a2a3"])
def test_every_integer_primitive(api, tmp_path):
    def function(x, y, a, b):
        edges = np.minimum(x, y) + np.maximum(x, y) * np.abs(x) - np.where(x > y, -x, y + 3)
        return edges, x.sum(0, dtype=np.int32) + x.max(0), (x * 3).astype(np.int8), tilec.matmul(a, b)

    x = integers(9, 11)
    x[0, 0] = np.iinfo(np.int32).min
    check_function(
        function,
        (x, integers(9, 11), integers(35, 6, dtype=np.int8), integers(6, 40, dtype=np.int8)),
        api,
        tmp_path,
    )


@each_api
def test_norms_and_masked_attention(api, tmp_path):
    def function(q, k, v, weight):
        attended = tilec.attention(q, k, v, mask=lambda i, j: (j <= i) & (i - j < 12))
        return tilec.layer_norm(attended, weight, weight, 1e-5), tilec.softmax(q)

    check_function(
        function, (floats(16, 16), floats(16, 16), floats(16, 16), floats(16)), api, tmp_path, 1e-4
    )


@pytest.mark.parametrize("api", ["linx", "pto-isa"])
def test_shared_launches_with_tables_and_views(api, tmp_path):
    def layers(x, w):
        for _ in range(3):
            heads = np.tanh(x @ w).reshape(20, 2, 8).swapaxes(0, 1)
            x = x + tilec.attention(heads, heads, heads, mask=lambda q, k: k <= q).swapaxes(0, 1).reshape(
                20, 16
            )
        return [x]

    check_function(layers, [floats(20, 16), floats(16, 16) / 4], api, tmp_path, 1e-4)
    assert "launch_shared_1" in (tmp_path / "kernel.cpp").read_text()


@each_api
def test_a_gather_and_a_scatter_into_a_donated_input(api, tmp_path):
    def step(cache, table, at):
        cache[at] = table[at + 1]
        return cache

    inputs = [floats(8, 16), floats(9, 16), np.array([7, 2], np.int32)]
    program = tilec.compile(step, "pto", example_inputs=inputs, api=api, donate=0)
    check(program, inputs, [step(inputs[0].copy(), *inputs[1:])], tmp_path)


def test_ascend_cores_hand_tiles_to_one_another(tmp_path):
    """Attention in a pipelined loop and from tables, on several cores, each of which is a thread."""

    def function(q, k, v):
        return tilec.attention(q, k, v), tilec.attention(q, q, q, mask=lambda i, j: j <= i)

    inputs = [floats(rows, 16, dtype=np.float16) for rows in (64, 768, 768)]
    program = tilec.compile(function, "a5", example_inputs=inputs)
    check(program, inputs, function(*inputs), tmp_path, 2**-9, ["-DSTAND_IN_A5"])
    kernel = (tmp_path / "kernel.cpp").read_text()
    assert 'extern "C" __global__ AICORE void tilec_main_kernel_0(' in kernel
    assert "tilec::wait_cross_flag<PIPE_MTE2>" in kernel
    assert kernel.count("tilec::store<") == len(re.findall("barrier<PIPE_(MTE3|FIX)>", kernel)) > 0


@pytest.mark.parametrize("api", ["pto-isa"])
def test_a_square_root_divides_by_nothing(api, tmp_path):
    x = np.array([[np.inf, 0, 4, 1e-40]], np.float32)
    check_function(lambda x: (np.sqrt(x),), (x,), api, tmp_path)


def test_linx_cut_blocks_and_carried_tiles(tmp_path):
    case = oversized_launch(14, ("f32",))
    check(tilec.compile(case.source, "pto"), case.inputs, case.expected, tmp_path)


@each_api
def test_padded_tiles_and_swapped_loop_values(api, tmp_path):
    a, b = floats(13, 6), floats(6, 7)
    program = tilec.compile(HERE / "Inputs" / "padded.mlir", api=api)
    check(program, (a, b), (a @ b, (a @ b).T * 2), tmp_path, 1e-6)


@pytest.mark.parametrize("dtype", [np.float16, ml_dtypes.bfloat16], ids=["pto-isa-f16", "pto-isa-bf16"])
def test_narrow_floats(dtype, tmp_path):
    def function(a, b):
        return ((a.astype(np.float32) @ b.astype(np.float32)).astype(dtype),)

    inputs = floats(20, 9, dtype=dtype), floats(9, 70, dtype=dtype)
    program = tilec.compile(lambda a, b: a @ b, "pto", example_inputs=inputs, api="pto-isa")
    check(program, inputs, function(*inputs), tmp_path, float(ml_dtypes.finfo(dtype).eps))


def test_linx_intermediates_reuse_one_workspace(tmp_path):
    def function(x, w):
        for _ in range(2):
            x = (x.astype(np.float32) @ w).astype(np.int32)
            x = (x @ x.T).astype(np.float32)
        return (x,)

    x, w = integers(8, 8) // 50, np.identity(8, np.float32)
    program = tilec.compile(function, "pto", example_inputs=(x, w), opt=0)
    check(program, (x, w), function(x, w), tmp_path, flags=["-O2"])
    assert f"workspace[{2 * x.nbytes}]" in (tmp_path / "kernel.cpp").read_text()


def test_linx_driver_places_tensors_at_their_addresses(tmp_path):
    source = (HERE.parents[2] / "examples" / "block" / "gemm_int.block").read_text()
    source = source.replace("{k}; elem : 1", "{k}; elem : 1; addr : 0x800000000")
    source = source.replace("{n}; elem : 4", "{n}; elem : 4; addr : 0x800001000")
    (path := tmp_path / "placed.block").write_text(source)
    a, b, c = integers(32, 64, dtype=np.int8), integers(64, 48, dtype=np.int8), integers(32, 48)
    check(tilec.compile(path, "pto"), (a, b, c), [c + a.astype(np.int32) @ b], tmp_path)
    driver = (tmp_path / "main.cpp").read_text()
    assert "file(0), arena + 0x0)" in driver and "unwritten<int>(1536, arena + 0x1000)" in driver


def test_linx_smoke_runs_and_checks_only_the_first_work_item(tmp_path):
    batch, b = integers(2, 64, 64), integers(64, 64)
    tilec.compile(lambda a, b, c: a @ b + c, "pto", example_inputs=(batch, b, b)).emit(tmp_path)
    build(tmp_path, "-DPTO_QEMU_SMOKE=1")
    batch.tofile(tmp_path / "a")
    b.tofile(tmp_path / "b")
    assert drive(tmp_path).stdout == "output 0: 1024 of 8192 elements checked, 0 wrong\n"
    assert drive(tmp_path, "a", "b", "b", "c").returncode == 0
    right = np.fromfile(tmp_path / "c", np.int32).reshape(batch.shape) == batch @ b + b
    assert right[0, :32, :32].all() and right.sum() == 1024
    assert drive(tmp_path, "a").returncode == 2
    assert "b must hold exactly 32768 bytes" in drive(tmp_path, "b", "b", "b", "c").stderr


def test_linx_driver_fails_on_a_wrong_kernel(tmp_path):
    tilec.compile(lambda a, b: a + b, "pto", example_inputs=[integers(4, 4)] * 2).emit(tmp_path)
    kernel = tmp_path / "kernel.cpp"
    kernel.write_text(kernel.read_text().replace("TADD", "TSUB"))
    build(tmp_path)
    run = drive(tmp_path)
    assert run.returncode == 1 and "output 0[" in run.stdout


@pytest.mark.skipif("TILEC_PTO_CXX" in os.environ, reason="tests the stand-in itself")
def test_the_stand_in_asserts_the_rules(tmp_path):
    errors = compile_cpp(tmp_path, "-fsyntax-only", HERE / "Inputs" / "illegal.cpp").stderr
    for rule in ("at most 4096 bytes", "m * n * k words", "n and k are physical", "Acc = Left x Right"):
        assert rule in errors


@pytest.mark.skipif("TILEC_PTO_CXX" in os.environ, reason="tests the stand-in itself")
def test_the_stand_in_asserts_the_rules_of_a_chip(tmp_path):
    errors = compile_cpp(tmp_path, "-fsyntax-only", HERE / "Inputs" / "illegal_on_ascend.cpp").stderr
    for rule in (
        "a TEXTRACT that transposes",
        "TABS lacks this type",
        "TCVT lacks this pair",
        "stride too long",
    ):
        assert rule in errors


@pytest.mark.parametrize(
    ("api", "dtype", "message"),
    [
        ("linx", ml_dtypes.bfloat16, "no type for bf16"),
        ("pto-isa", np.int32, "no TMATMUL of INT32 into INT32"),
    ],
)
def test_what_an_api_lacks_is_warned_of_and_then_refused(api, dtype, message, tmp_path):
    with pytest.warns(CompilerWarning, match=f"cannot be emitted: .*{message}"):
        program = tilec.compile(lambda a: a @ a, "pto", example_inputs=(np.ones((4, 4), dtype),), api=api)
    with pytest.raises(tilec.Error, match=message):
        program.emit(tmp_path)
    assert not list(tmp_path.iterdir())
