"""Liveness, and addresses in flat memory."""

from tilec.analysis.dram_map import map_dram
from tilec.analysis.liveness import liveness, peak_size
from tilec.dialects import tile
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
