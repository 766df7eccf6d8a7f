"""Verifying only what changed finds what verifying everything does."""

import pytest
from xdsl.dialects import arith
from xdsl.dialects.builtin import FunctionType, IntegerAttr, f32, i32
from xdsl.rewriter import InsertPoint, Rewriter

import tilec
from tilec.dialects import tile
from tilec.dialects.tile.syntax import integers
from tilec.frontends.sources import new_context
from tilec.ir.rewriting import ops_in
from tilec.ir.text import parse_module
from tilec.ir.verify import Verifier

TEXT = """
func.func @main(%x: tensor<8x8xf32>) -> tensor<8x8xf32> {
  %y = tile.alloc : tensor<8x8xf32>
  tile.launch (%i) in [2] {
    %one = arith.constant 1 : index
    %two = arith.addi %one, %one : index
    %three = arith.addi %two, %one : index
    %t = tile.load %x[%i * 4, 0] : tensor<8x8xf32> -> tensor<4x8xf32>
    %u = tile.exp %t : tensor<4x8xf32>
    %v = tile.exp %u : tensor<4x8xf32>
    tile.store %v, %y[%i * 4, 0] : tensor<4x8xf32> -> tensor<8x8xf32>
  }
  func.return %y : tensor<8x8xf32>
}
func.func @other(%x: tensor<8x8xf32>) -> tensor<8x8xf32> {
  func.return %x : tensor<8x8xf32>
}
"""


def last(module, kind):
    return ops_in(module, kind)[-1]


def move(op, point):
    op.detach()
    Rewriter.insert_op(op, point)


BREAKAGES = {
    "property": lambda m: last(m, arith.ConstantOp).properties.update(value=IntegerAttr(1, i32)),
    "type": lambda m: Rewriter.replace_value_with_new_type(last(m, arith.AddiOp).result, f32),
    "operand": lambda m: last(m, tile.ExpOp).operands.__setitem__(0, last(m, tile.AllocOp).result),
    "order": lambda m: move(last(m, arith.ConstantOp), InsertPoint.after(last(m, arith.AddiOp))),
    "erased definition": lambda m: Rewriter.erase_op(last(m, tile.LoadOp), safe_erase=False),
    "erased terminator": lambda m: Rewriter.erase_op(m.ops.first.get_return_op()),
    "emptied block": lambda m: Rewriter.erase_op(m.ops.last.get_return_op()),
    "enclosing op": lambda m: last(m, tile.LaunchOp).properties.update(counts=integers([3])),
    "other function": lambda m: m.ops.last.get_return_op().operands.__setitem__(0, m.ops.first.args[0]),
    "result types": lambda m: m.ops.last.properties.update(
        function_type=FunctionType.from_lists(m.ops.last.function_type.inputs.data, [])
    ),
    "same symbol": lambda m: m.ops.last.properties.update(sym_name=m.ops.first.sym_name),
}


@pytest.mark.parametrize("breakage", BREAKAGES)
def test_any_change_is_verified(breakage):
    verifier = Verifier(module := parse_module(new_context(), TEXT, "m.mlir"))
    assert verifier.verify() and not verifier.verify()
    BREAKAGES[breakage](module)
    with pytest.raises(tilec.Error):
        verifier.verify()


def test_unchanged_ops_are_not_verified_again(monkeypatch):
    verifier, checked = Verifier(module := parse_module(new_context(), TEXT, "m.mlir")), []
    verifier.verify()
    monkeypatch.setattr(tile.ExpOp, "check", lambda op: checked.append(op))
    (changed := last(module, tile.ExpOp)).operands = [last(module, tile.LoadOp).result]
    assert verifier.verify()
    assert checked == [changed]
