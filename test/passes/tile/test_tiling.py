"""The tiler alone: its launches, run at the block level, equal the program that they came from."""

import numpy as np
import pytest
from block_targets import assert_equals_source, to_blocks, use_limits
from oracles import normal
from random_programs import random_program
from xdsl.dialects import func
from xdsl.dialects.builtin import ModuleOp, TensorType, f32
from xdsl.ir import Block, Region
from xdsl.irdl import irdl_op_definition, operand_def, result_def

import tilec
from tilec.dialects import tile
from tilec.frontends.arrays import random_inputs
from tilec.ir.builder import Builder
from tilec.ir.formulas import Formula
from tilec.passes.tile.tiling.interface import TILINGS, Tiling


@pytest.mark.parametrize("limits, dtypes", [("paged", ("f32",)), ("flat", ("f32",)), ("flat", ("i32", "i8"))])
@pytest.mark.parametrize("seed", range(15))
def test_random_programs(monkeypatch, limits, dtypes, seed):
    use_limits(monkeypatch, limits)
    case = random_program(seed, dtypes, steps=6)
    program = to_blocks(case.function, case.inputs, opt=int(seed % 5 > 0))
    assert_equals_source(program, *case.inputs)


@pytest.mark.parametrize(
    "op, result",
    [
        ("tile.slice %x starts [1, 3, 5]", "1x30x40"),
        ("tile.slice %x starts [0, 39, 69] steps [1, -1, -2]", "2x40x35"),
        ("tile.transpose %x permutation [1, 2, 0]", "40x70x2"),
        ("tile.reshape %x", "50x112"),
        ("tile.reduce max %x axis 0", "40x70"),
        ("tile.reduce sum %x axis 1", "2x70"),
        ("tile.reduce min %x axis 2", "2x40"),
        ("tile.concat %x, %x axis 1", "2x80x70"),
    ],
)
def test_every_op_takes_and_gives_tiles(monkeypatch, op, result):
    use_limits(monkeypatch, "paged")
    given, made = (f"tensor<{shape}xf32, #tile.tiled>" for shape in ("2x40x70", result))
    program = to_blocks(
        f"func.func @f(%x: {given}) -> {made} {{\n%y = {op} : {given} -> {made}\nfunc.return %y : {made}\n}}"
    )
    assert_equals_source(program, *random_inputs(program.function))


def test_results_never_share_memory(monkeypatch):
    use_limits(monkeypatch, "flat")
    (x,) = normal((4, 6))

    def function(x):
        y = x + 1
        return x, y, y, y.reshape(6, 4)

    outputs = assert_equals_source(to_blocks(function, (x,)), x).outputs
    assert not any(np.shares_memory(a, b) for at, a in enumerate(outputs) for b in outputs[:at])


def test_a_long_chain_over_many_tensors_is_cut(monkeypatch):
    use_limits(monkeypatch, "flat")
    inputs = normal(*[(4, 6)] * 40)

    def function(*xs):
        total = xs[0]
        for x in xs * 5:
            total = np.tanh(total) + x
        return total

    assert 1 < assert_equals_source(to_blocks(function, inputs), *inputs).stats.launches < 20


def test_ops_fuse_on_both_sides_of_a_hand_written_launch(monkeypatch):
    use_limits(monkeypatch, "flat")
    program = to_blocks("""func.func @main(%x: tensor<8x8xf32>) -> tensor<8x8xf32> {
      %a = tile.exp %x : tensor<8x8xf32>
      %b = tile.add %a, %x : tensor<8x8xf32>
      %c = tile.alloc : tensor<8x8xf32>
      tile.launch (%i) in [1] {
        %block = tile.load %b[0, 0] : tensor<8x8xf32> -> tensor<8x8xf32>
        %flipped = tile.transpose %block : tensor<8x8xf32>
        tile.store %flipped, %c[0, 0] : tensor<8x8xf32> -> tensor<8x8xf32>
      }
      %d = tile.tanh %c : tensor<8x8xf32>
      %e = tile.mul %d, %x : tensor<8x8xf32>
      func.return %e : tensor<8x8xf32>
    }""")
    assert assert_equals_source(program, *normal((8, 8))).stats.launches == 3


def test_a_read_is_not_fused_past_a_launch_that_overwrites_it(monkeypatch):
    use_limits(monkeypatch, "flat")
    fill = """tile.launch (%i) in [1] {
        %block = tile.fill NUMBER : tensor<8x8xf32>
        tile.store %block, %c[0, 0] : tensor<8x8xf32> -> tensor<8x8xf32>
      }"""
    program = to_blocks(f"""func.func @main() -> tensor<8x8xf32> {{
      %c = tile.alloc : tensor<8x8xf32>
      {fill.replace("NUMBER", "2.0")}
      %before = tile.neg %c : tensor<8x8xf32>
      {fill.replace("NUMBER", "7.0")}
      %sum = tile.add %before, %c : tensor<8x8xf32>
      func.return %sum : tensor<8x8xf32>
    }}""")
    assert (program() == 5).all()


@irdl_op_definition
class SumAndDifferenceOp(tile.TensorOp):
    name = "toy.sum_and_difference"
    lhs = operand_def(TensorType)
    rhs = operand_def(TensorType)
    result = result_def(TensorType)
    difference = result_def(TensorType)


@TILINGS.on(SumAndDifferenceOp)
class SumAndDifferenceTiling(Tiling):
    def build(self, tiler, window, operands):
        lhs, rhs = operands
        return [lhs + rhs, lhs - rhs]


@pytest.mark.parametrize("target", ["wormhole", "pto", "trn2"])
@pytest.mark.parametrize(
    ("uses", "launches"),
    [
        (lambda total, difference: [total, difference], 1),
        (lambda total, difference: [total * difference], 1),
        (lambda total, difference: [-difference], 1),
        (lambda total, difference: [total, -difference], 2),
    ],
    ids=["both stored", "both fused", "the second alone", "one stored and one used"],
)
def test_an_op_with_two_results_is_tiled(uses, launches, target):
    block = Block(arg_types=[type := tile.tensor((150, 70), f32)] * 2)
    builder = Builder.at_end(block)
    op = builder.insert(SumAndDifferenceOp(block.args, type, type))
    results = [each.value for each in uses(*(Formula(result, builder) for result in op.results))]
    builder.insert(func.ReturnOp(*results))
    module = ModuleOp([func.FuncOp("main", ([type] * 2, [type] * len(results)), Region(block))])
    x, y = normal((150, 70), (150, 70))
    result = tilec.compile(module, target).run(x, y)
    np.testing.assert_allclose(result.outputs, uses(x + y, x - y), atol=1e-5)
    assert result.stats.launches == launches
