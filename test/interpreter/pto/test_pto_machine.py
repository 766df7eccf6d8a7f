"""The PTO machine on hand-written kernels: its checks, its padding, and its batched sums."""

import numpy as np
import pytest

import tilec
from tilec.interpreter.pto import translate

RANDOM = np.random.default_rng(0)
SQUARE = "tensor<8x8xf32>"


def kernel(body, inputs=f"%a: {SQUARE}", output=SQUARE, items=1):
    return f"""
func.func @main({inputs}) -> {output} {{
  %out = tile.alloc : {output}
  pto.kernel (%i) in [{items}] {{
    {body}
  }}
  func.return %out : {output}
}}"""


def load(name, where, type):
    return f"%{name} = pto.tload {where} : {SQUARE} -> !pto.tile<{type}>\n"


def store(name, where, type):
    return f"pto.tstore %{name}, {where} : !pto.tile<{type}> -> {SQUARE}\n"


PADDED = "8x8xf32, valid 8x5"
WHOLE = "descriptor <FP32, size_code = 5, lb0 = 8, lb1 = 8>"


@pytest.mark.parametrize(
    ("body", "kind", "line", "message"),
    [
        (load("x", "%a[1, 0]", "8x8xf32"), "out-of-bounds", 5, "from element 8 to 71, but .* has 64"),
        (load("x", "%a[-1, 0]", "1x8xf32"), "out-of-bounds", 5, "from element -8"),
        (load("x", "%a[0, 0]", "8x8xf32") + store("x", "%out[0, 1]", "8x8xf32"), "out-of-bounds", 6, "to 64"),
        (load("x", "%out[2, 3]", "1x1xf32"), "uninitialised-read", 5, r"element \[2, 3\]"),
        (
            load("x", "%a[0, 0]", "7x8xf32") + store("x", "%out[0, 0]", "7x8xf32"),
            "unwritten-output",
            3,
            "8 of",
        ),
        (
            load("a8", "%a[0, 0]", "8x8xf32")
            + store("a8", "%out[0, 0]", "8x8xf32")
            + load("x", "%a[0, 0]", PADDED)
            + store("x", f"%out[0, 0] {WHOLE}", PADDED),
            "unwritten-output",
            3,
            r"24 of .* element \[0, 5\]",
        ),
    ],
    ids=["past the end", "before the start", "store", "uninitialised", "unwritten", "stored padding"],
)
def test_faults_name_their_line(body, kind, line, message):
    with pytest.raises(tilec.Error, match=message) as fault:
        tilec.compile(kernel(body))(np.ones((8, 8), np.float32))
    assert (fault.value.kind, fault.value.position.line) == (kind, line)


def test_padding_is_poison():
    """Only memory that no output covers may take it, so look there."""
    body = load("x", "%a[0, 0]", PADDED) + store("x", f"%out[0, 0] {WHOLE}", PADDED)
    program = tilec.compile(kernel(body))
    machine = tilec.interpreter.pto.Machine(tilec.interpreter.host.Run(program.chip))
    ((_, out),) = tilec.interpreter.host.execute(program.function, machine, [np.ones((8, 8), np.float32)])
    stored = np.frombuffer(machine.raw(out), np.float32).reshape(8, 8)
    assert (stored[:, :5] == 1).all() and np.isnan(stored[:, 5:]).all()


def test_strips_of_a_taller_accumulator():
    """https://github.com/hw-native-sys/pto-isa/issues/200: the stride came from valid rows, not physical ones."""
    left, right = "!pto.tile<128x1xf32, left, valid 16x1>", "!pto.tile<1x8xf32, right, valid 1x5>"
    acc, vec = "!pto.tile<128x8xf32, acc, valid 16x5>", "!pto.tile<16x5xf32, col_major>"
    body = f"""%l = pto.tload %a[%i * 16, 0] : tensor<128x1xf32> -> {left}
    %r = pto.tload %b[0, 0] : tensor<1x5xf32> -> {right}
    %p = pto.tmatmul %l, %r : {left}, {right} -> {acc}
    %v = pto.tmov %p : {acc} -> {vec}
    pto.tstore %v, %out[%i * 16, 0] : {vec} -> tensor<128x5xf32>"""
    source = kernel(body, "%a: tensor<128x1xf32>, %b: tensor<1x5xf32>", "tensor<128x5xf32>", items=8)
    a, b = RANDOM.normal(size=(128, 1)).astype(np.float32), RANDOM.normal(size=(1, 5)).astype(np.float32)
    result = tilec.compile(source).run(a, b)
    np.testing.assert_array_equal(result.outputs[0], a * b)
    assert result.stats.matmul_macs == 8 * 128 * 8


def test_legacy_descriptors_walk_memory_as_the_defaults_say():
    body = """%x = pto.tload %a[3] descriptor <size_code = 5> : tensor<200xi32> -> !pto.tile<8x16xi32>
    pto.tstore %x, %out[0, 0] : !pto.tile<8x16xi32> -> tensor<8x16xi32>"""
    a = np.arange(200, dtype=np.int32)
    actual = tilec.compile(kernel(body, "%a: tensor<200xi32>", "tensor<8x16xi32>"))(a)
    np.testing.assert_array_equal(actual, a[3:131].reshape(8, 16))


@pytest.mark.parametrize(
    ("narrow", "expected"),
    [
        ("i4", [0, 0, 2, -2, 7, -8, 7, 0]),
        ("f4E2M1FN", [0, 0.5, 3, -3, 6, -6, 6]),
        ("ui8", [0, 0, 2, 0, 9, 0, 255, 0]),
    ],
)
def test_conversions_round_and_saturate(narrow, expected):
    wide, small = "!pto.tile<8x8xf32>", f"!pto.tile<8x8x{narrow}>"
    body = load("x", "%a[0, 0]", "8x8xf32") + f"%y = pto.tcvt %x : {wide} -> {small}\n"
    body += f"%z = pto.tcvt %y : {small} -> {wide}\n" + store("z", "%out[0, 0]", "8x8xf32")
    a = np.tile(np.float32([0, 0.6, 2.9, -2.9, 9, -9, 1e9, np.nan]), (8, 1))
    assert tilec.compile(kernel(body))(a)[0, : len(expected)].tolist() == expected


@pytest.mark.parametrize(("m", "n", "k"), [(32, 32, 200), (1, 1, 3000), (1, 2, 3000), (5, 9, 400)])
def test_a_batched_sum_has_the_bits_of_a_stepped_one(m, n, k, monkeypatch):
    a, b = RANDOM.normal(size=(m, k)).astype(np.float32), RANDOM.normal(size=(k, n)).astype(np.float32)

    def run():
        return tilec.compile(lambda a, b: a @ b, "pto", example_inputs=(a, b)).run(a, b)

    batched = run()
    monkeypatch.setattr(translate, "_lone_matmul", lambda loop: None)
    stepped = run()
    in_order = sum(a[:, [at]] * b[[at]] for at in range(k))
    assert batched.raw == stepped.raw == [in_order.tobytes()]
    assert batched.stats == stepped.stats
