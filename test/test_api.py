"""`tilec.compile`, pipelines, chip descriptions and `tilec.testing`."""

from dataclasses import dataclass

import numpy as np
import pytest
from oracles import normal
from xdsl.passes import ModulePass

import tilec
from tilec.dialects import cb, tile
from tilec.ir.rewriting import ops_in, replace
from tilec.passes import Builder

ADD = """
func.func @main(%a: tensor<40x600xf32>, %b: tensor<40x600xf32>) -> tensor<40x600xf32> {
  %c = tile.add %a, %b : tensor<40x600xf32>
  func.return %c : tensor<40x600xf32>
}
"""
A, B = normal((40, 600), (40, 600))


@pytest.mark.parametrize("target", ["wormhole", "pto", "trn1"])
def test_a_module_compiles_again_as_text_or_as_it_is(target):
    program = tilec.compile(ADD, target)
    for again in (tilec.compile(str(program.module)), tilec.compile(program.module)):
        assert again.chip.name == target
        result = again.run(A, B)
        np.testing.assert_array_equal(result.outputs[0], A + B)
        assert result.raw == [(A + B).tobytes()]


@pytest.mark.parametrize(
    "source, options, message",
    [
        (ADD, {"gird": (2, 2)}, "did you mean 'grid'"),
        (ADD, {"opt": 2}, "option 'opt' cannot be 2"),
        (ADD, {"block": (32, 32)}, "3 whole numbers"),
        (ADD, {"target": 7}, "unknown target 7"),
        (ADD.replace("main", "f") + ADD.replace("main", "g"), {}, "pick with --entry: f, g"),
        (42, {}, "cannot compile a int"),
        (np.exp, {}, "needs example inputs"),
        ("// nothing", {}, "there is no IR here"),
    ],
)
def test_faults_raise_error(source, options, message):
    with pytest.raises(tilec.Error) as raised:
        tilec.compile(source, **options)
    assert message in str(raised.value)


def test_a_chip_of_ones_own_travels_with_the_ir(tmp_path):
    (path := tmp_path / "small.toml").write_text(
        'base = "wormhole"\nname = "small"\nl1_bytes = 180_000\ngrid = [1, 2]\n'
    )
    small = tilec.chip("wormhole", name="small", l1_bytes=180_000, grid=(1, 2))
    program = tilec.compile(ADD, path)
    assert program.chip == small == tilec.compile(str(program.module)).chip
    assert small.l1_base + sum(buffer.size for buffer in ops_in(program.module, cb.BufferOp)) <= 180_000
    np.testing.assert_array_equal(program(A, B), A + B)


@pytest.mark.parametrize(
    "text, message",
    [
        ("l1_bytes = 5", "must name the chip that it starts from"),
        ('base = "wormhole"\nl1_byte = 5', "did you mean 'l1_bytes'"),
        ('base = "wormhole"\nl1_bytes = "big"', "cannot be 'big'"),
        ('base = "wormhole"\ngrid = [0, 2]', "give a positive number"),
        ('base = "wormhole"\ngrid = [2]', "cannot be [2]"),
        ("base = ", "not valid TOML"),
    ],
)
def test_bad_chip_descriptions(tmp_path, text, message):
    (path := tmp_path / "chip.toml").write_text(text)
    with pytest.raises(tilec.Error, match="chip.toml") as raised:
        tilec.chip(str(path))
    assert message in str(raised.value)


@dataclass(frozen=True)
class Replace(ModulePass):
    """Each `a + b` becomes `b` combined with `a` by another op."""

    name = "replace"
    kind: type

    def apply(self, ctx, module):
        for add in ops_in(module, tile.AddOp):
            replace(add, Builder.before(add).value(self.kind(add.rhs, add.lhs)))


class DropPushes(ModulePass):
    name = "drop-pushes"

    def apply(self, ctx, module):
        push = ops_in(module, cb.PushBackOp)[0]
        push.parent.erase_op(push)


def test_a_pass_is_inserted_by_name_into_a_new_pipeline():
    default = tilec.pipeline("pto")
    changed = default.insert_after("tile-decompose", Replace(tile.SubOp))
    assert "tile-decompose,replace," in str(changed) and changed.without("replace") == default
    np.testing.assert_array_equal(tilec.compile(ADD, pipeline=changed)(A, B), B - A)
    with pytest.raises(tilec.Error, match="did you mean 'tile-fuse'"):
        default.insert_before("tile-fuze", Replace(tile.SubOp))


def test_assert_preserves():
    tilec.testing.assert_preserves(Replace(tile.AddOp), ADD, "pto", after="tile-decompose")
    with pytest.raises(AssertionError, match="changes output 0"):
        tilec.testing.assert_preserves(Replace(tile.SubOp), ADD, "pto", after="tile-decompose")
    with pytest.raises(AssertionError, match="changes nothing"):
        tilec.testing.assert_preserves(Replace(tile.SubOp), ADD, "pto")
    with pytest.raises(AssertionError, match="makes the program illegal"):
        tilec.testing.assert_preserves(DropPushes(), ADD)


def test_locations_print_on_request_and_are_read_back():
    assert "loc(" not in str(tilec.compile(ADD, "pto").module)
    text = str(tilec.compile(ADD, "pto", locations=True).module)
    for printed in (text, str(tilec.compile(text, locations=True))):
        assert all(
            line.endswith('loc("<string>":3:3)') for line in printed.splitlines() if "pto.tadd" in line
        )
        assert "pto.tadd" in printed


def test_calls_are_inlined_and_zero_keeps_its_sign():
    source = """
    func.func @zero_added(%x: tensor<2xf32>) -> tensor<2xf32> {
      %zero = tile.fill 0.0 : tensor<2xf32>
      %y = tile.add %x, %zero : tensor<2xf32>
      func.return %y : tensor<2xf32>
    }
    func.func @main(%x: tensor<2xf32>) -> tensor<2xf32> {
      %y = func.call @zero_added(%x) : (tensor<2xf32>) -> tensor<2xf32>
      func.return %y : tensor<2xf32>
    }"""
    x = np.array([-0.0, 3], np.float32)
    program = tilec.compile(source, "pto")
    assert program(x).tobytes() == program.reference(x).tobytes() == (x + 0).tobytes()
