"""`tilec-opt`: expectations, loaded passes, locations and help."""

import subprocess
import sys
from pathlib import Path

import pytest

from tilec.passes.registry import all_passes

GOOD = """\
func.func @f(%x: tensor<4xf32>) -> tensor<4xf32> {
  %y = tile.gelu %x : tensor<4xf32>
  func.return %y : tensor<4xf32>
}
"""
BAD = GOOD.replace("f32", "i32")
PLUG_IN = """
from xdsl.passes import ModulePass

class Crash(ModulePass):
    name = "crash"
    def apply(self, ctx, module):
        raise KeyError("oops")

class Reverse(ModulePass):
    name = "reverse"
    def apply(self, ctx, module):
        block = module.ops.first.body.block
        block.insert_op_before(block.detach_op(block.last_op.prev_op), block.first_op)
"""


@pytest.mark.parametrize(
    "text, status, complaint",
    [
        ("// expected-error @+2 {{defined on floats}}\n" + BAD, 0, ""),
        ("// expected-error-re @+2 {{not on {{i[0-9]+}}}}\n" + BAD, 0, ""),
        ("// expected-error @+1 {{defined on floats}}\n" + BAD, 1, "was not produced"),
        ("// expected-error @+2 {{another message}}\n" + BAD, 1, "unexpected error"),
        ("// expected-error @+2 {{defined on floats}}\n" + GOOD, 1, "was not produced"),
        (BAD, 1, "unexpected error"),
        (GOOD + "// -----\n// expected-error @+2 {{floats}}\n" + BAD, 0, ""),
    ],
)
def test_verify_diagnostics(command, text, status, complaint):
    Path("t.mlir").write_text(text)
    outcome = command("tilec-opt t.mlir --verify-diagnostics --split-input-file")
    assert outcome.status == status
    assert complaint in outcome.err


@pytest.mark.parametrize(
    "name, cause", [("crash", "KeyError: 'oops'"), ("reverse", "used before it is defined")]
)
def test_a_failing_pass_is_named_with_the_ir_before_it(command, name, cause):
    Path("t.mlir").write_text(GOOD)
    Path("mine.py").write_text(PLUG_IN)
    outcome = command(f"tilec-opt t.mlir --load mine.py -p tile-decompose,{name}")
    assert outcome.status == 1
    assert f"pass '{name}'" in outcome.err and cause in outcome.err
    assert "tile.sigmoid" in outcome.err


@pytest.mark.parametrize("target", ["wormhole", "pto", "trn2"])
def test_locations_survive_lowering(command, target):
    Path("t.mlir").write_text(GOOD)
    lines = command("tilec-opt t.mlir -p", f"tilec-lower{{target={target} locations=true}}").out.splitlines()
    computing = [line for line in lines if "sigmoid" in line or "pto.texp" in line]
    assert computing
    assert all('loc("t.mlir":2:3)' in line for line in computing)


def test_help_lists_the_passes_with_their_options(command):
    help = command("tilec-opt --help").out
    assert all(f"\n  {name}\n" in help for name in all_passes())
    assert "Options: target, opt, block" in help and "fidelity" in help


def test_stock_xdsl_opt_sees_tilec():
    xdsl_opt = Path(sys.executable).with_name("xdsl-opt")
    lowered = subprocess.run(
        [xdsl_opt, "-p", "tilec-lower{target=pto}"], input=GOOD, capture_output=True, text=True
    )
    assert "pto.tload" in lowered.stdout


def test_an_installed_plug_in_is_found(command, tmp_path, monkeypatch):
    Path("t.mlir").write_text(GOOD)
    Path("my_passes.py").write_text(
        PLUG_IN
        + "from xdsl.universe import Universe\nUNIVERSE = Universe(all_passes={'crash': lambda: Crash})"
    )
    (metadata := Path("my_passes-1.0.dist-info")).mkdir()
    (metadata / "METADATA").write_text("Name: my_passes\nVersion: 1.0\n")
    (metadata / "entry_points.txt").write_text("[xdsl.universe]\nmy_passes = my_passes:UNIVERSE\n")
    assert "unknown pass 'crash'" in command("tilec-opt t.mlir -p crash").err
    monkeypatch.syspath_prepend(tmp_path)
    assert "pass 'crash' failed" in command("tilec-opt t.mlir -p crash").err
