"""Long runs of ops, deep formulas and high ranks: each works, or gets one error with a position and a fix."""

import numpy as np
import pytest

import tilec
from tilec.cli import main as command_line
from tilec.passes.tile.fuse import Fusion

TARGETS = ["wormhole", "pto", "trn2"]
SQUARE = "tensor<8x8xf32>"
DEEPER_THAN_PYTHON = 1100


def whole_numbers(*shape):
    return np.random.default_rng(0).integers(-4, 5, shape).astype(np.float32)


def repeated(step, count):
    def function(x):
        result = x
        for number in range(count):
            result = step(result, x, number)
        return result

    return function


STEPS = {
    "slices": ((408, 8), lambda y, x, n: y[1:]),
    "adds": ((8, 8), lambda y, x, n: y + x),
    "transposes": ((3, 4, 5), lambda y, x, n: y.transpose(1, 2, 0)),
    "reshapes": ((8, 12), lambda y, x, n: y.reshape([(4, 24), (96, 1), (12, 8)][n % 3])),
    "casts": ((8, 8), lambda y, x, n: y.astype([np.float16, np.float32][n % 2])),
    "concats": ((1, 8), lambda y, x, n: np.concatenate([y, x])),
}


@pytest.mark.slow
@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize("name", STEPS)
def test_400_ops_in_a_row(name, target):
    shape, step = STEPS[name]
    x, function = whole_numbers(*shape), repeated(step, 400)
    np.testing.assert_array_equal(tilec.compile(function, target, example_inputs=(x,))(x), function(x))


def shared_slices(count):
    def function(x):
        total = x[:8]
        for _ in range(count):
            x = x[1:]
            total = total + x[:8]
        return total

    return function


@pytest.mark.parametrize(
    "program",
    [lambda n: repeated(STEPS["slices"][1], n), lambda n: repeated(STEPS["adds"][1], n), shared_slices],
    ids=["slices", "adds", "shared slices"],
)
def test_fusion_does_work_in_proportion_to_the_program(program, monkeypatch):
    visits, fused = [], Fusion.fused
    monkeypatch.setattr(Fusion, "fused", lambda self, value: visits.append(value) or fused(self, value))

    def work(count):
        module = tilec.compile(program(count), "reference", example_inputs=(whole_numbers(900, 8),)).module
        visits.clear()
        Fusion(module.body.block.first_op, most_tensors=16).run()
        return len(visits)

    assert work(800) < 5 * work(200)


def in_a_row(line, count=DEEPER_THAN_PYTHON):
    """`line` again and again, from %v0 to %last."""
    names = [*(f"%v{number}" for number in range(count)), "%last"]
    return "\n".join(line.replace("%in", names[n]).replace("%out", names[n + 1]) for n in range(count))


def main(body, result="%result", type=SQUARE):
    return f"func.func @main(%x: {type}) -> {type} {{\n{body}\nfunc.return {result} : {type}\n}}"


def assert_equals_reference(source, target):
    program = tilec.compile(source, target)
    x = whole_numbers(8, 8) + 5
    np.testing.assert_allclose(program(x), program.reference(x), rtol=1e-6)


@pytest.mark.slow
@pytest.mark.parametrize("target", ["pto", "trn2"])
@pytest.mark.parametrize(
    ("op", "user"), [("transpose", "add"), ("transpose", "matmul"), ("cast", "mul"), ("broadcast", "div")]
)
def test_a_long_run_inside_a_launch(op, user, target):
    body = f"""%result = tile.alloc : {SQUARE}
      tile.launch (%i) in [1] {{
        %v0 = tile.load %x[0, 0] : {SQUARE} -> {SQUARE}
        {in_a_row(f"%out = tile.{op} %in : {SQUARE}")}
        %y = tile.{user} %v0, %last : {SQUARE}
        tile.store %y, %result[0, 0] : {SQUARE} -> {SQUARE}
      }}"""
    assert_equals_reference(main(body), target)


@pytest.mark.parametrize("target", TARGETS)
def test_a_long_run_of_views(target):
    views = in_a_row(f"%out = tile.view %in : {SQUARE} -> {SQUARE}").replace("%v0", "%x")
    assert_equals_reference(main(f"{views}\n%result = tile.neg %last : {SQUARE}"), target)


def test_a_long_run_of_moves_before_a_matmul_in_a_pto_loop():
    vec, left, right, acc = (f"!pto.tile<8x8xf32{where}>" for where in ("", ", left", ", right", ", acc"))
    body = f"""%result = tile.alloc : {SQUARE}
      %c1 = arith.constant 1 : index
      %c3 = arith.constant 3 : index
      pto.kernel (%i) in [1] {{
        %a = pto.tload %x[0, 0] : {SQUARE} -> {left}
        %b = pto.tload %x[0, 0] : {SQUARE} -> {right}
        %first = pto.tmatmul %a, %b : {left}, {right} -> {acc}
        %total = scf.for %k = %c1 to %c3 step %c1 iter_args(%sum = %first) -> ({acc}) {{
          %v0 = pto.tload %x[0, 0] : {SQUARE} -> {vec}
          {in_a_row(f"%out = pto.tmov %in : {vec} -> {vec}", 400)}
          %moved = pto.tmov %last : {vec} -> {left}
          %next = pto.tmatmul_acc %moved, %b into %sum : {left}, {right} -> {acc}
          scf.yield %next : {acc}
        }}
        pto.tstore %total, %result[0, 0] : {acc} -> {SQUARE}
      }}"""
    x = whole_numbers(8, 8)
    np.testing.assert_array_equal(tilec.compile(main(body), "pto")(x), 3 * x @ x)


def test_a_long_body_and_a_long_scalar_in_linalg():
    outside = in_a_row("%out = arith.mulf %in, %in : f32").replace("%v", "%s").replace("%last", "%one")
    body = f"""%s0 = arith.constant 1.0 : f32
      {outside}
      %result = linalg.map ins(%x : {SQUARE}) outs(%x : {SQUARE}) (%v0: f32, %unused: f32) {{
        {in_a_row("%out = arith.addf %in, %one : f32")}
        linalg.yield %last : f32
      }}"""
    x = whole_numbers(8, 8)
    np.testing.assert_array_equal(tilec.compile(main(body), "pto")(x), x + DEEPER_THAN_PYTHON)


def test_a_write_through_many_slices():
    def function(x):
        y = x.copy()
        repeated(lambda view, y, n: view[:], DEEPER_THAN_PYTHON)(y)[2:4] = 1
        return y

    x = whole_numbers(8, 8)
    np.testing.assert_array_equal(tilec.compile(function, "reference", example_inputs=(x,))(x), function(x))


def masked(formula):
    return main(f'%result = tile.masked_matmul %x, %x where "{formula}" : {SQUARE}')


@pytest.mark.parametrize("target", TARGETS)
def test_a_mask_of_900_additions(target):
    def mask(q, k):
        return repeated(lambda total, start, n: total + 1, 900)(q - k) < 902

    x = whole_numbers(8, 8)
    traced = tilec.compile(lambda x: tilec.matmul(x, x, mask=mask), target, example_inputs=(x,))
    for program in (traced, tilec.compile(masked(f"q-k{'+1' * 900} < 902"), target)):
        np.testing.assert_array_equal(program(x), np.triu(x @ x, -1))


@pytest.mark.parametrize(("term", "status"), [("+1", 0), (" + 1", 1)])
def test_a_mask_of_900_additions_on_the_command_line(term, status, capsys):
    assert command_line.main(["ttg", "--shape", "64x64", "--mask", f"q-k{term * 900}<902"]) == status
    assert ("fix: shorten the formula" in capsys.readouterr().err) == bool(status)


@pytest.mark.parametrize("formula", [f"q < k + 3{' * 999999999' * 9}", f"q{' * 999999999' * 3} < k"])
def test_a_mask_that_wraps_keeps_the_tiles_that_its_elements_need(formula):
    source = masked(formula).replace("8x8", "200x200")
    program, x = tilec.compile(source, "pto"), whole_numbers(200, 200)
    np.testing.assert_array_equal(program(x), program.reference(x))


HIGH = f"tensor<{'1x' * 70}64xf32>"
BLOCK = f"kernel f(A) {{ arguments {{ var n = 1 }} tensors {{ A = {{{'{n}; ' * 71} elem : 4}} }} }}"
REFUSED = {
    "long mask": (masked(f"q - k{' + 1' * 900} < 905"), "3611 characters"),
    "nested mask": (masked(f"{'(' * 300}q < k{')' * 300}"), "nests brackets"),
    "argument": (main("", "%x", HIGH), "71 axes"),
    "tile": (main(f"%result = tile.exp %x : {HIGH}", type=HIGH), "71 axes"),
    "view": (main(f"%view = tile.view %x : {SQUARE} -> {HIGH}", "%x"), "71 axes"),
    "linalg": (
        main(f"%result = linalg.exp ins(%x : {HIGH}) outs(%x : {HIGH}) -> {HIGH}", type=HIGH),
        "71 axes",
    ),
    "Block": (BLOCK, "over 16 axes"),
    "traced reshape": (lambda x: x.reshape(*[1] * 70, 64), "71 axes"),
    "traced index": (lambda x: x[(None,) * 69], "71 axes"),
}


@pytest.mark.parametrize("name", REFUSED)
def test_what_is_too_deep_gets_one_error(name):
    source, cause = REFUSED[name]
    with pytest.raises(tilec.Error, match=cause) as raised:
        tilec.compile(source, "pto", example_inputs=(whole_numbers(8, 8),) if callable(source) else None)
    assert raised.value.position.line and raised.value.fix
