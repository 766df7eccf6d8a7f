"""Matrix products over shapes, formats, blocks and grids."""

import random

import numpy as np
import pytest
from tensix_programs import CHIPS, compile_op, normal, only_launch, spell, whole_numbers

import tilec
from tilec.dialects import noc, tensix
from tilec.ir.rewriting import ops_in

TILED = ("bf16", "tiled")


def matmul(m, n, k, storage=(TILED,) * 3, target="wormhole", batch=(), **options):
    shapes = (*batch, m, k), (*batch, k, n), (*batch, m, n)
    *operands, result = (spell(shape, *each) for shape, each in zip(shapes, storage, strict=True))
    return compile_op("matmul %a, %b", operands, result, target, **options)


def check_exact(program, m, n, k, batch=()):
    a, b = whole_numbers((*batch, m, k)), whole_numbers((*batch, k, n), seed=1)
    result = program.run(a, b)
    np.testing.assert_array_equal(result.outputs[0].astype(np.float32), a @ b)
    return result.stats


@pytest.mark.parametrize("seed", range(8))
def test_random_products_are_exact(seed):
    draw = random.Random(seed)
    m, n, k = (draw.choice((1, 20, 32, 64, 70, 130, 200)) for _ in range(3))
    batch = draw.choice(((), (), (2,), (2, 3)))
    element = draw.choice(("bf16", "f32"))
    storage = [(element, draw.choice(("", "tiled", "tiled<bfp8_b>", "tiled<bfp4_b>"))) for _ in range(2)]
    storage.append((draw.choice(("bf16", "f32")), draw.choice(("", "tiled"))))
    options = {
        "opt": int(seed % 4 > 0),
        "dest": draw.choice(("f32", "bf16")),
        "grid": draw.choice(((1, 1), (1, 3), (2, 2), (3, 2))),
        "block": draw.choice((None, (32, 32, 32), (64, 96, 64), (160, 128, 32))),
    }
    check_exact(matmul(m, n, k, storage, draw.choice(CHIPS), batch, **options), m, n, k, batch)


@pytest.mark.parametrize("layout", ["", "tiled"])
def test_dirty_padding_stays_out_of_the_sum(layout):
    """https://github.com/tenstorrent/tt-metal/issues/22012. The interpreter leaves padding undefined."""
    program = matmul(1, 16, 1, [("f32", layout)] * 3, batch=(12,))
    result = program(np.ones((12, 1, 1), np.float32), np.full((12, 1, 16), 2, np.float32))
    np.testing.assert_array_equal(result, np.full((12, 1, 16), 2))


@pytest.mark.parametrize(("grid", "multicasts"), [((4, 4), 2), ((1, 4), 1), ((4, 1), 1), ((1, 1), 0)])
def test_multicast_reads_each_operand_once_along_the_grid(grid, multicasts):
    m, n = 64 * grid[0], 64 * grid[1]
    program = matmul(m, n, 256, grid=grid, block=(64, 64, 64))
    assert len(ops_in(program.module, noc.AsyncWriteMulticastOp)) == multicasts
    assert check_exact(program, m, n, 256).dram_read_bytes == 2 * 256 * (m + n)


def test_the_packer_sums_in_the_output_buffer():
    program = matmul(160, 128, 200, dest="bf16", block=(160, 128, 64), grid=(1, 1))
    assert ops_in(program.module, tensix.PackL1AccOp)
    sums = [pack.output.owner for pack in ops_in(program.module, tensix.PackOp) if pack.tile is not None]
    assert {buffer.index for buffer in sums} == {16}
    check_exact(program, 160, 128, 200)


@pytest.mark.parametrize(
    ("shape", "block"), [((3072, 4096, 3072), (384, 512, 192)), ((4096,) * 3, (256, 256, 512))]
)
def test_published_blocks_fit_double_buffered(shape, block):
    """The blocks of tt-metal's GEMM_FLOPS report."""
    pages = {
        buffer.index: buffer.pages for buffer in only_launch(matmul(*shape, block=block, dest="bf16")).buffers
    }
    m, n, k = (size // 32 for size in block)
    assert (pages[0], pages[1], len(pages)) == (2 * m * k, 2 * k * n, 3)


def test_a_block_that_cannot_fit_is_refused_with_what_takes_the_room():
    with pytest.raises(tilec.Error) as refusal:
        matmul(4096, 4096, 4096, block=(1024, 1024, 512))
    assert refusal.value.kind == "l1-overflow"
    assert "buffer %a_in takes 1,048,576 bytes" in [note.message for note in refusal.value.notes]


def test_a_chip_with_few_buffers_numbers_them_all_below_its_limit():
    program = matmul(32, 32, 32, [("bf16", "")] * 3, tilec.chip("wormhole", circular_buffers=8))
    check_exact(program, 32, 32, 32)


def test_fidelity_and_dest_cost_precision():
    a, b = normal((32, 512), "bf16"), normal((512, 32), "bf16", seed=1)
    storage = TILED, TILED, ("f32", "tiled")
    best, short_dst, lofi = (
        np.abs(matmul(32, 32, 512, storage, **options)(a, b) - a.astype(float) @ b.astype(float)).max()
        for options in ({}, {"dest": "bf16"}, {"fidelity": "lofi"})
    )
    assert 100 * best < min(short_dst, lofi)
