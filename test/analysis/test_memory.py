"""Liveness, and addresses in flat memory."""

import pytest

from tilec.analysis.dram_map import map_dram
from tilec.analysis.liveness import liveness, peak_size
from tilec.dialects import tile
from tilec.dialects.liveness import LiveIntervals
from tilec.frontends.sources import new_context
from tilec.ir.rewriting import ops_in
from tilec.ir.text import parse_module


def function_of(text):
    return parse_module(new_context(), text, "test").ops.first


def test_given_addresses_are_kept_and_freed_space_is_reused():
    function = function_of("""func.func @f(%x: tensor<16xf32> {tile.address = 128}) {
      %a = tile.alloc : tensor<20xf32>
      %b = tile.alloc : tensor<16xf32>
      tile.free %a : tensor<20xf32>
      %c = tile.alloc : tensor<32xf32>
      %d = tile.alloc {tile.address = 1024} : tensor<1xf32>
      func.return
    }""")
    placed = map_dram(function, [*function.args, *(op.result for op in ops_in(function, tile.AllocOp))])
    assert {value.name_hint: at for value, at in placed.addresses.items()} == {
        "x": 128,
        "a": 0,
        "b": 192,
        "c": 0,
        "d": 1024,
    }
    assert placed.size == 1028


def test_a_value_lives_until_its_last_use():
    function = function_of("""func.func @f(%x: tensor<4xf32>) -> tensor<4xf32> {
      %a = tile.exp %x : tensor<4xf32>
      %b = tile.exp %a : tensor<4xf32>
      %c = tile.add %b, %x : tensor<4xf32>
      func.return %c : tensor<4xf32>
    }""")
    first, _, third, _ = function.body.ops
    live = liveness(function.body.block)[function.args[0]]
    assert (live.first_use, live.last_use) == (first, third)
    assert peak_size(function, tile.bytes_of) == 3 * 16


def live_names(body, **rules):
    """The values that are live at each `test.op` with a `here`."""
    function = function_of(f"func.func @f(%n: index, %flag: i1) {{\n{body}\nfunc.return\n}}")
    live = LiveIntervals(function.body.block, lambda op: op.operands, **rules)
    points = (point for point, op in enumerate(live.ops) if "here" in op.attributes)
    return [{value.name_hint for value in live.live_at(point)} - {"n", "flag"} for point in points]


BRANCHES = """
  %a, %b, %c = "test.op"() {here} : () -> (i32, i32, i32)
  scf.if %flag {
    "test.op"(%a) {here} : (i32) -> ()
    "test.op"() {here} : () -> ()
  } else {
    "test.op"(%b) {here} : (i32) -> ()
  }
  scf.for %i = %n to %n step %n {
    "test.op"() {here} : () -> ()
    "test.op"(%c) : (i32) -> ()
    "test.op"() {here} : () -> ()
  }
  "test.op"() {here} : () -> ()
"""


@pytest.mark.parametrize(
    ("rules", "expected"),
    [
        ({}, ["abc", "ac", "c", "bc", "c", "c", ""]),
        ({"in_place": True}, ["abc", "c", "c", "c", "c", "c", ""]),
        ({"from_first_use": True}, ["", "a", "", "b", "c", "c", ""]),
    ],
)
def test_a_value_is_live_on_the_paths_to_its_uses(rules, expected):
    assert live_names(BRANCHES, **rules) == list(map(set, expected))
