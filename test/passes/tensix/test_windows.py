"""Hand-written launches whose origins are hard to follow: they come out right, or are refused."""

import numpy as np
import pytest
from tensix_programs import normal, spell

import tilec

BLOCK = spell((32, 32))
LOAD = "%a = tile.load %x[{}, 0] : TENSOR -> BLOCK"
STORE = "tile.store %a, %y[%i * 32, 0] : BLOCK -> TENSOR"


def launch(body, shape=(128, 32)):
    """Four items on four cores, from the tiled `%x` to the tiled `%y`."""
    constants = "\n".join(f"%c{n} = arith.constant {n} : index" for n in (0, 1, 3, 32))
    source = f"""func.func @main(%x: TENSOR) -> TENSOR {{
      %y = tile.alloc : TENSOR
      tile.launch (%i) in [4] {{ {constants} {body} }}
      func.return %y : TENSOR
    }}"""
    source = source.replace("TENSOR", spell(shape, layout="tiled")).replace("BLOCK", BLOCK)
    return tilec.compile(source, grid=(2, 2))


def check(program):
    x = normal((128, 32))
    np.testing.assert_array_equal(program(x), program.reference(x))


@pytest.mark.parametrize(("row", "unit"), [("%i * 16", 16), ("%i * 32 + 5", 1), ("8", 8)])
def test_a_block_may_not_start_inside_a_tile(row, unit):
    with pytest.raises(tilec.Error, match=f"first row is only known to be a multiple of {unit}\\b"):
        launch(f"{LOAD.format(row)} {STORE}")


def test_a_store_may_stop_inside_a_tile_only_at_the_edge():
    body = "%a = tile.fill 7.0 : tensor<32x20xf32> " + STORE.replace("BLOCK", "tensor<32x20xf32>")
    assert (launch(body, (128, 20))(normal((128, 20))) == 7).all()
    with pytest.raises(tilec.Error, match="a store of 20 columns stops inside a tile"):
        launch(body, (128, 21))


@pytest.mark.parametrize(
    "row",
    [
        """%row = scf.for %k = %c0 to %c3 step %c1 iter_args(%last = %c0) -> (index) {
             %next = arith.addi %last, %c32 : index
             %capped = arith.minui %next, %own : index
             scf.yield %capped : index
           }""",
        """%row = scf.if %always -> (index) { scf.yield %own : index } else { scf.yield %c0 : index }""",
    ],
)
def test_cores_do_not_share_a_load_whose_origin_differs_through_a_region(row):
    before = "%own = arith.muli %i, %c32 : index %always = arith.cmpi ult, %c0, %c1 : index"
    check(
        launch(f"{before} {row} {LOAD.format('%row')} %n = tile.neg %a : BLOCK {STORE.replace('%a', '%n')}")
    )


def test_a_load_stays_in_a_loop_that_may_make_no_trip():
    body = f"""%zero = tile.fill 0.0 : BLOCK
      %a = scf.for %k = %c0 to %i step %c1 iter_args(%sum = %zero) -> (BLOCK) {{
        %above = tile.load %x[%i * 32 - 32, 0] : TENSOR -> BLOCK
        %next = tile.maximum %sum, %above : BLOCK
        scf.yield %next : BLOCK
      }} {STORE}"""
    check(launch(body))


@pytest.mark.parametrize("layout", ["", "tiled"])
def test_a_core_that_repeats_an_item_to_stay_in_step_does_not_write_it_again(layout):
    tensor = spell((90, 160), layout=layout)
    program = tilec.compile(f"""func.func @main(%x: {tensor}) -> {tensor} {{
      %y = tile.alloc : {tensor}
      tile.launch (%i, %j) in [3, 5] spread [0, 1] over [2, 2] {{
        %top = tile.load %x[0, %j * 32] : {tensor} -> {BLOCK}
        %left = tile.load %x[%i * 32, 0] : {tensor} -> {BLOCK}
        %sum = tile.add %top, %left : {BLOCK}
        tile.store %sum, %y[%i * 32, %j * 32] : {BLOCK} -> {tensor}
      }}
      func.return %y : {tensor}
    }}""")
    x = normal((90, 160))
    result = program.run(x)
    np.testing.assert_array_equal(result.outputs[0], np.tile(x[:32], (3, 1))[:90] + np.tile(x[:, :32], 5))
    assert result.stats.ops["noc.async_write_multicast"]
    assert result.stats.dram_write_bytes == len(result.raw[0])
