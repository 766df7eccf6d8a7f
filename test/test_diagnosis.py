"""Finding the launch at which a run leaves the reference."""

import json
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pytest
from xdsl.passes import ModulePass
from xdsl.rewriter import Rewriter

import tilec
from tilec.api.diagnosis import diagnose
from tilec.cli.main import main
from tilec.dialects import tile
from tilec.ir.rewriting import ops_in

X = np.random.default_rng(0).standard_normal((2, 40, 40), np.float32) / 4


def layers(x, w):
    x = np.tanh(x @ w)
    x = x @ w - 1
    x = np.exp(x @ w)
    return x @ w


@dataclass(frozen=True)
class AddInPlaceOfSubtracting(ModulePass):
    name = "add-in-place-of-subtracting"

    def apply(self, ctx, op):
        for old in ops_in(op, tile.SubOp):
            Rewriter.replace_op(
                old, new := tile.AddOp.create(operands=old.operands, result_types=old.result_types)
            )
            new.location = old.location


@pytest.mark.parametrize("tolerance", [None, 0.02])
@pytest.mark.parametrize("target", ["wormhole", "pto", "trn2"])
def test_the_first_wrong_launch_is_named(target, tolerance):
    faulty = tilec.pipeline(target).insert_after("tile-to-blocks", AddInPlaceOfSubtracting())
    found = diagnose(tilec.compile(layers, example_inputs=[*X], pipeline=faulty), X, tolerance)
    assert (found.departure.launch, found.departure.position.text.strip()) == (2, "x = x @ w - 1")
    assert [at.text.strip() for at in found.lines_of(found.departure)] == ["x = x @ w - 1"]
    assert [each.comparison.ok for each in found.stored] == [True, False, False, False]


def test_every_line_of_a_fused_launch_is_named():
    def fused(x, w):
        y = x @ w
        y = y - 1
        return np.tanh(y)

    faulty = tilec.pipeline().insert_after("tile-to-blocks", AddInPlaceOfSubtracting())
    found = diagnose(tilec.compile(fused, example_inputs=[*X], pipeline=faulty), X)
    lines = [at.text.strip() for at in found.lines_of(found.departure)]
    assert lines == ["return np.tanh(y)", "y = y - 1", "y = x @ w"]


def test_partial_sums_are_not_taken_for_a_fault():
    x, w = np.tile(X[0], 8), np.tile(X[1], (8, 1))
    found = diagnose(tilec.compile(np.matmul, example_inputs=(x, w), split_k=2), (x, w))
    assert [each.comparison and each.comparison.ok for each in found.stored] == [None, True]
    assert found.departure is None


def test_the_command_gives_the_line_at_which_precision_is_lost(tmp_path, capsys):
    f32, narrow = "tensor<64x64xf32, #tile.tiled>", "tensor<64x64xf32, #tile.tiled<bfp4_b>>"
    (path := tmp_path / "three.mlir").write_text(f"""func.func @main(%x: {f32}, %w: {narrow}) -> {f32} {{
      %a = tile.matmul %x, %x : {f32}, {f32} -> {f32}
      %b = tile.matmul %a, %w : {f32}, {narrow} -> {f32}
      %c = tile.matmul %b, %x : {f32}, {f32} -> {f32}
      func.return %c : {f32}
    }}""")
    arguments = ["run", str(path), "--tolerance", "0.01"]
    assert main(arguments) == 1
    assert "--diagnose finds the launch" in capsys.readouterr().err
    assert main([*arguments, "--diagnose"]) == 1
    out, err = capsys.readouterr()
    assert "three.mlir:3:7: note: launch 2 is the first to leave the reference" in err
    assert [row.endswith("out of bounds") for row in out.splitlines()[-3:]] == [False, True, True]
    main([*arguments, "--diagnose", "--json"])
    report = json.loads(capsys.readouterr().out)
    assert report["departure"] == report["stored"][1]
    assert report["departure"]["line"] == 3


@pytest.mark.parametrize("target", ["wormhole", "pto"])
def test_a_block_kernel_is_compared_tensor_by_tensor(target):
    program = tilec.compile(Path(__file__).parents[1] / "examples/block/gemm.block", target)
    (row,) = diagnose(program, program.random_inputs()).by_layer.values()
    assert row.comparison.ok


def test_lowered_ir_cannot_be_diagnosed(tmp_path, capsys):
    (path := tmp_path / "lowered.mlir").write_text(
        str(tilec.compile(np.negative, "pto", example_inputs=[X[0]]))
    )
    assert main(["run", str(path), "--diagnose"]) == 2
    assert "no reference" in capsys.readouterr().err
