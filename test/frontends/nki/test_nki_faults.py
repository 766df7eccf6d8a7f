"""A faulty kernel is refused at its own line, and the file is read as Python would."""

import json
import sys
import textwrap
import types

import numpy as np
import pytest
from neuroncore import normal

import tilec
from tilec.cli.main import main
from tilec.support.diagnostics import CompilerWarning

FRAME = """import nki
import nki.isa as nisa
import nki.language as nl, numpy as np
made = []
@nki.jit
def kernel(x):
    y = nl.ndarray(x.shape, x.dtype, nl.shared_hbm)
    t = nl.load(x)
    u = nl.ndarray(t.shape, t.dtype)
    p = nl.ndarray(t.shape, t.dtype, nl.psum)
{}
    return y
"""
X = normal(64, 64)


@pytest.fixture
def path(tmp_path):
    return tmp_path / "kernel.py"


def compiled(path, body, target="trn2", **options):
    path.write_text(FRAME.format(textwrap.indent(body, "    ")))
    return tilec.compile(path, target, example_inputs=[X], **options)


CORE = "core = nl.program_id(0)\n"
PLACED = "a, b = (nl.ndarray((64, 64), x.dtype, address=(0, at)) for at in (0, {}))\na[...] = t\nb[...] = t\ny[...] = a"
RULES = {
    "two inputs": ("start-partition", "nisa.tensor_tensor(u[:32], t[:32], t[{}], nl.add)", "32:", ":32"),
    "stepped partitions": ("start-partition", "nisa.memset(t[{}], 0)", "::2", ":32"),
    "a later iteration": ("start-partition", "for n in range(2): nisa.memset(t[nl.ds(n * {}, 8)], 0)", 8, 32),
    "pattern's partitions": ("start-partition", "u[:2, :4] = t.ap([[{}, 2], [1, 4]])", 4, 64),
    "slice": ("out-of-bounds", "y[...] = t[:, 0:{}]", 65, 64),
    "pattern": ("out-of-bounds", "u[:, :2] = t.ap([[64, 64], [{}, 2]])", 64, 63),
    "dimensions": (
        "free-size",
        "u[:, :32] = t.reshape((64, *[2] * 6))[..., 0].permute(({}))",
        "0,5,4,3,2,1",
        "0,1,2,3,4,5",
    ),
    "scalar engine": (
        "engine",
        "nisa.tensor_scalar(u, t, nl.{}, 1.0, engine=nisa.scalar_engine)",
        "maximum",
        "add",
    ),
    "gpsimd": ("engine", "nisa.tensor_scalar(u, t, nl.{}, 0.0, engine=nisa.gpsimd_engine)", "add", "rsqrt"),
    "transpose": ("alignment", "nisa.dma_transpose(u[:, nl.ds({}, 16)], x[:16])", 4, 8),
    "fp8 transpose": (
        "element-type",
        "nisa.nc_transpose(p.view(nl.float8_e4m3)[:, {}], t.view(nl.float8_e4m3)[:, :64])",
        ":64",
        ":128:2",
    ),
    "hardware descriptors": (
        "element-type",
        "nisa.dma_copy(nl.ndarray((64, 64), nl.{}), x, dge_mode=nisa.dge_mode.hwdge)",
        "bfloat16",
        "float32",
    ),
    "array tiling": (
        "matmul-size",
        "nisa.nc_matmul(p, t, t, tile_position=(0, 0), tile_size=({}, 128))",
        32,
        64,
    ),
    "search": ("free-size", "nisa.max8(u[:, :8], t[:, :{}])", 7, 8),
    "onto a fill": ("accumulation-group", "p[...] = 0\nnisa.nc_matmul(p, t, t, accumulate={})", None, False),
    "live tiles": (
        "sbuf-overflow",
        "kept = [nl.zeros((64, 8192), x.dtype) for _ in range({})]; [nl.store(y, k[:, :64]) for k in kept]",
        8,
        6,
    ),
    "addresses": ("address-overlap", PLACED, 252, 256),
    "a write with gaps": (
        "address-overlap",
        PLACED.format(0).replace("y[...]", "a[{0}] = t[{0}]\ny[...]"),
        ":, ::2",
        ":",
    ),
    "both write": ("race", CORE + "y[nl.ds(core * {}, 32)] = t[:32]", 31, 32),
    "columns": ("race", CORE + "y[:, nl.ds(core * {}, 32)] = t[:, :32]", 31, 32),
    "barrier on another tensor": (
        "race",
        CORE + "z = nl.ndarray((2, 8), x.dtype, nl.shared_hbm)\n"
        "[nl.store(y[core], t[0]), nisa.core_barrier({}, (0, 1)), nl.load(y[nl.ds(1 - core, 1)])]",
        "z",
        "y",
    ),
    "lone barrier": ("deadlock", CORE + "if core < {}: nisa.core_barrier(y, (0, 1))", 1, 2),
    "pipes": ("deadlock", CORE + "nisa.sendrecv(t, u, 1 - core, 1 - core, {})", "core", 0),
    "one core's loop": (
        "deadlock",
        CORE + "nisa.register_load(n := nisa.register_alloc(), x[0, :1])\n"
        "if core < {}: nl.fori_loop(0, n, lambda _: nisa.memset(u, 0))",
        1,
        2,
    ),
}


@pytest.mark.parametrize("rule", RULES)
def test_rules(rule, path):
    kind, body, wrong, right = RULES[rule]
    compiled(path, body.format(right))
    with pytest.raises(tilec.Error) as error:
        compiled(path, body.format(wrong))
    assert error.value.kind == kind
    assert (error.value.position.file, error.value.position.line) == (str(path), 11 + body.count("\n"))


@pytest.mark.parametrize("rule", ["two inputs", "transpose", "pattern", "lone barrier", "pipes"])
def test_a_run_finds_them_too(rule, path):
    kind, body, wrong, _ = RULES[rule]
    with pytest.raises(tilec.Error) as error:
        compiled(path, body.format(wrong), verify=False)(X)
    assert error.value.kind == kind


@pytest.mark.parametrize("rule", ["both write", "live tiles"])
def test_what_may_be_allowed(rule, path):
    kind, body, wrong, _ = RULES[rule]
    with pytest.warns(CompilerWarning, match=kind):
        compiled(path, body.format(wrong), allow=kind)


def test_cores_that_do_just_the_same_do_not_race(path):
    np.testing.assert_array_equal(compiled(path, "nl.num_programs()\ny[...] = t")(X), X)


def test_a_scatter_from_both_cores_is_left_to_its_data(path):
    with pytest.warns(CompilerWarning, match="only the data can tell"):
        compiled(path, CORE + "y.select(0, nl.load(x[core, :1], nl.int32))[...] = x[0]")


def test_a_barrier_in_a_run_time_loop_does_not_part_its_iterations(path):
    body = CORE + textwrap.dedent("""\
        nisa.register_load(n := nisa.register_alloc(), x[0, :1])
        for _ in nl.dynamic_range(n):
            y[core] = t[0]
            nisa.core_barrier(y, (0, 1))
            u[0] = y[1 - core]
        """)
    compiled(path, body + "    nisa.core_barrier(y, (0, 1))")
    with pytest.raises(tilec.Error, match=r"\[race\]"):
        compiled(path, body)


def test_a_barrier_in_another_run_time_loop_may_be_skipped(path):
    body = CORE + textwrap.dedent("""\
        nl.fori_loop(0, t[0, :1], lambda _: [nisa.core_barrier(y, (0, 1)), nl.store(y[core], t[0])])
        nl.fori_loop(0, t[0, 1:2], lambda _: nisa.core_barrier(y, (0, 1)))
        u[0] = y[1 - core]
        """)
    with pytest.raises(tilec.Error, match=r"\[race\]"):
        compiled(path, body)


def test_an_activation_outside_its_domain_gives_no_result(path):
    x = abs(X)
    x[2, 3] = 0
    with pytest.warns(
        CompilerWarning, match=r"kernel.py:11.*sqrt is valid from .* so of 0 .*activation-domain"
    ):
        y = compiled(path, "y[...] = nl.sqrt(t)")(x)
    np.testing.assert_allclose(y, np.where(x == 0, np.nan, np.sqrt(x)), 1e-6)


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("nisa.dropout(u, t, 0.5)", "cannot import nki.isa.dropout"),
        ("nisa.activation(u, nl.silu_dx, t)", "cannot import op=silu_dx"),
        ("nl.ndarray((4, 4), nl.tfloat32)", "cannot import the element type tfloat32"),
        (
            "nisa.tensor_scalar_reduce(u, t, nl.add, 1.0, nl.add, reduce_res_negate=True)",
            "reduce_res_negate of",
        ),
        ("t[nl.mgrid[0:4]]", "cannot import nki.language.mgrid"),
        ("import neuronxcc.nki", "kernels for neuronxcc.nki"),
        ("nl.tile_size.psum_min_align", "cannot import nl.tile_size.psum_min_align"),
        ("nisa.tensor_tensor(u, t, t, 3)", "op of nisa.tensor_tensor cannot be 3"),
        ("nisa.iota(u, [[1, 64]], 2**70)", "offset cannot be as large as"),
        ("x.select(0, t[:1, :1]).ap([[1, 4]])", "at most one dynamic index"),
        ("x.vector_select(0, t[:, :1]).permute((1, 0))", "the rows that offsets choose"),
        ("t.slice(5, 0, 1)", "has no dimension 5"),
        ("nl.shared_constant(np.full(4, nl.program_id(0), 'f4'))", "gives it other values"),
        ("nl.fori_loop(0, t[0, :1], lambda _: made.append(nl.exp(t))); y[...] = made[0]", "is used after it"),
        (
            "n = nisa.register_alloc(1); nl.fori_loop(0, t[0, :1], lambda _: nisa.register_move(n, 2))",
            "not loaded",
        ),
        ("nisa.tensor_copy(dest=u, src=t)", "did you mean 'dst'"),
        ("nisa.tensor_copy(u)", "needs the argument 'src'"),
        ("nisa.tensor_copy(u, 3)", "src of nisa.tensor_copy takes a tensor"),
        ("t[:, ::2].reshape((32, 64))", "cannot change the partition dimension"),
        ("x[:, :8].reshape((512,))", "do not lie so that it can be reshaped"),
        ("assert x.shape[0] == 8, 'eight rows'", "AssertionError: eight rows"),
        ("raise SystemExit(3)", "SystemExit: 3"),
        ("y[...] = (", "this is not Python"),
    ],
)
def test_anything_else_is_refused_by_name(body, message, path):
    with pytest.raises(tilec.Error) as error:
        compiled(path, body)
    assert message in str(error.value)
    assert error.value.position.line == 11


def test_neighbours_are_imported_anew_and_an_installed_package_is_left_alone(path, monkeypatch):
    monkeypatch.setitem(sys.modules, "nki", installed := types.ModuleType("nki"))
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    for name in ("exp", "tanh"):
        path.with_name("neighbour.py").write_text(f"from nki.language import {name} as function")
        program = compiled(path, "from neighbour import function\ny[...] = function(t)")
        np.testing.assert_allclose(program(X), getattr(np, name)(X), 1e-6)
    assert sys.modules["nki"] is installed
    assert "neighbour" not in sys.modules


TWO = """import nki, nki.language as nl
print("hello")
@nki.jit
def first(x): return x
@nki.jit()
def scaled(x, by):
    y = nl.ndarray(x.shape, x.dtype, nl.shared_hbm)
    y[...] = nl.multiply(nl.load(x), by)
    return y
raise SystemExit(nki.simulate(first[2])(None))
"""


def test_the_commands(path, tmp_path, capsys):
    def command(*arguments):
        status = main([*map(str, arguments), "--json"])
        return status, json.loads(capsys.readouterr().out)

    path.write_text(TWO, encoding="utf-16")
    np.save(x := tmp_path / "x.npy", X)
    chosen = [path, "--target", "trn2", "--entry", "scaled", "--set", "by=3"]
    assert command("run", *chosen, "-i", x, "-o", tmp_path / "y.npy")[0] == 0
    np.testing.assert_array_equal(np.load(tmp_path / "y.npy"), 3 * X)
    assert command("check", *chosen, "-i", x)[1]["proved"]
    assert command("estimate", *chosen, "--shape", "16x8xbf16")[1]["counts"]["dram_read_bytes"] == 256
    for arguments, status, message in [
        ([path, "--shape", "4x4xf32"], 1, "pick with --entry: first, scaled"),
        (chosen, 2, "scaled takes x, but it is given 0"),
        ([*chosen, "--shape", "4x4"], 2, "is not a shape"),
        ([path, "--target", "pto"], 2, "use target trn1 or trn2 or trn3"),
    ]:
        given, report = command("check", *arguments)
        assert (given, message in json.dumps(report)) == (status, True), report
