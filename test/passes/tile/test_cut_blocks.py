"""The cutter, under limits like those of each family, against the reference target."""

import itertools

import pytest
from random_launches import oversized_launch
from xdsl.rewriter import Rewriter

import tilec
from tilec.dialects import tile
from tilec.ir.rewriting import ops_in
from tilec.passes.tile.accumulators import accumulators_in
from tilec.passes.tile.cut_blocks.cutter import cut_launch
from tilec.passes.tile.cut_blocks.shapes import best_piece
from tilec.passes.tile.target import BlockLimits, BlockTarget

LIMITS = {
    "bytes and volume": BlockLimits((), 0, max_block_bytes=2048, max_matmul_volume=2048),
    "uneven sides": BlockLimits((), 0, max_block=(16, 64), max_matmul=(16, 32, 16)),
    "granules on many cores": BlockLimits((), 0, granule=16, max_block_bytes=4096, grid=(2, 2)),
}


class Limited(BlockTarget):
    limits = None

    def __init__(self, limits):
        self.limits = limits


@pytest.mark.parametrize(("seed", "name"), list(enumerate([*LIMITS] * 3)))
def test_cut_launches_are_within_the_limits_and_mean_the_same(seed, name):
    case, limits = oversized_launch(seed), LIMITS[name]
    module = tilec.compile(case.source, "reference").module
    (launch,) = ops_in(module, tile.LaunchOp)
    cut, scratch = cut_launch(launch, limits)
    Rewriter.erase_op(launch)
    assert all(map(Limited(limits).allows, cut.walk()))
    assert not any(each.is_interrupted for each in accumulators_in(cut))
    for access in tile.accesses(cut):
        if access.tensor in scratch:
            *item, row, column = access.origin
            assert row.alignment % limits.granule == column.alignment % limits.granule == 0
            assert len(item) == (limits.cores > 1)
    case.check(tilec.compile(module, "reference"))


@pytest.mark.parametrize("shape", [(256, 256), (100, 100), (16, 768), (1, 3000), (33, 31), (500, 7)])
def test_no_legal_piece_of_a_product_loads_less(shape):
    def is_legal(piece):
        return piece[0] * piece[1] <= 1024 and max(piece) <= 255

    def loaded(piece):
        return -(-shape[1] // piece[1]) * shape[0] + -(-shape[0] // piece[0]) * shape[1]

    least = min(map(loaded, filter(is_legal, itertools.product(range(1, 256), repeat=2))))
    chosen = best_piece(shape, 1, is_legal, is_product=True)
    assert is_legal(chosen) and loaded(chosen) == least
