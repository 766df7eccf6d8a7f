"""Tilize and untilize, from whole tensors to bytes."""

import random
from pathlib import Path

import numpy as np
import pytest
from tensix_programs import CHIPS, compile_op, normal, only_launch, spell

from tilec.dialects import tensix
from tilec.ir.rewriting import ops_in

VENDOR_DATA = Path(__file__).parents[2] / "hardware" / "data"


def tilize(shape, source="bf16", result=None, target="wormhole", **options):
    types = [spell(shape, source)], spell(shape, result or source, "tiled")
    return compile_op("tilize %a", *types, target, **options)


def untilize(shape, element, target="wormhole", **options):
    return compile_op(
        "untilize %a", [spell(shape, element, "tiled")], spell(shape, element), target, **options
    )


def tiled_bytes(array):
    """Each matrix padded with zeros, as tiles in row-major order, each four faces of 16x16."""
    matrices = array.reshape(-1, *(1, 1, *array.shape)[-2:])
    _, rows, columns = matrices.shape
    padded = np.pad(matrices, [(0, 0), (0, -rows % 32), (0, -columns % 32)])
    faces = padded.reshape(-1, 2, 16, padded.shape[2] // 32, 2, 16)
    return faces.transpose(0, 3, 1, 4, 2, 5).tobytes()


@pytest.mark.parametrize("name", ["index_64x64", "normal_64x96"])
@pytest.mark.parametrize(("element", "opt"), [("bf16", 0), ("f32", 1)])
def test_tilize_gives_the_vendors_bytes(name, element, opt):
    vendor = np.load(VENDOR_DATA / f"ttnn_host_{name}.npz")
    result = tilize(vendor["input"].shape, element, opt=opt).run(vendor["input"])
    assert result.raw[0] == vendor[f"{element}_bytes"].tobytes()


@pytest.mark.parametrize("seed", range(8))
def test_random_layout_changes_are_exact_and_pad_with_zeros(seed):
    draw = random.Random(seed)
    shape = [draw.choice((1, 2, 3)) for _ in range(seed % 3)]
    shape += [draw.choice((1, 31, 32, 70, 200)), draw.choice((1, 17, 64, 333, 37 * 32))][seed % 7 == 6 :]
    element, target = draw.choice(("bf16", "f32")), draw.choice(CHIPS)
    options = {"opt": seed % 2, "low_perf": seed % 5 == 0, "grid": draw.choice(((1, 1), (2, 3), (7, 1)))}
    array = normal(shape, element, seed)
    assert tilize(shape, element, None, target, **options).run(array).raw[0] == tiled_bytes(array)
    assert untilize(shape, element, target, **options)(array).tobytes() == array.tobytes()


@pytest.mark.parametrize(
    ("target", "element", "tiles_across", "options", "block"),
    [
        ("wormhole", "bf16", 157, {}, 157),
        ("wormhole", "bf16", 158, {}, 79),
        ("wormhole", "f32", 160, {}, 40),
        ("blackhole", "bf16", 163, {}, 163),
        ("wormhole", "bf16", 163, {}, 1),
        ("wormhole", "bf16", 8, {"low_perf": True}, 1),
    ],
)
def test_plain_block_is_the_largest_divisor_that_fits_half_of_l1(
    target, element, tiles_across, options, block
):
    launch = only_launch(tilize((64, 32 * tiles_across), element, None, target, opt=0, **options))
    assert [(buffer.index, buffer.pages) for buffer in launch.buffers] == [(0, block), (16, block)]


def test_plain_tilize_reads_rows_by_the_block_and_flushes_each_tile():
    program = tilize((96, 128), opt=0, core=(2, 5))
    assert list(only_launch(program).cores) == [(2, 5)]
    ops = program.run(normal((96, 128), "bf16")).stats.ops
    assert (ops["noc.async_read"], ops["noc.async_read_barrier"]) == (96, 3)
    assert (ops["noc.async_write"], ops["noc.async_writes_flushed"], ops["noc.async_write_barrier"]) == (
        12,
        12,
        1,
    )


def test_tuned_tilize_keeps_wide_double_buffered_blocks_on_a_prime_width():
    program = tilize((64, 32 * 211), grid=(1, 1))
    (block,) = ops_in(program.module, tensix.TilizeBlockOp)
    assert block.width >= 16
    assert [buffer.pages for buffer in only_launch(program).buffers] == [2 * block.width] * 2
    assert program.run(normal((64, 32 * 211), "bf16")).stats.ops["noc.async_writes_flushed"] <= 2 * 211 / 16


def test_the_ir_does_not_grow_with_the_tensor():
    small, large = (len(list(tilize((size, size)).module.walk())) for size in (4096, 32768))
    assert large <= small


def test_a_very_wide_row_is_cut_into_blocks():
    """https://github.com/tenstorrent/tt-metal/issues/38364"""
    row = normal((1, 1, 1, 1 << 20), "bf16").astype(np.float32)
    np.testing.assert_array_equal(tilize(row.shape, "f32", "bf16", grid=(2, 2))(row).astype(np.float32), row)


@pytest.mark.parametrize(("shape", "cropped"), [((1, 128, 1056), (1, 128, 512)), ((64, 8192), (60, 8000))])
def test_untilize_with_a_crop(shape, cropped):
    """https://github.com/tenstorrent/tt-metal/pull/56502"""
    op = f"slice %a starts {[0] * len(shape)}"
    array = normal(shape, "bf16")
    result = compile_op(op, [spell(shape, "bf16", "tiled")], spell(cropped, "bf16"), grid=(2, 2))(array)
    assert result.tobytes() == array[tuple(map(slice, cropped))].tobytes()


@pytest.mark.parametrize("dest", ["f32", "bf16"])
def test_f32_keeps_every_bit_through_both_changes_whatever_dest_says(dest):
    """https://github.com/tenstorrent/tt-metal/issues/23405"""
    array = normal((1, 1000))
    array[0, :4] = 1.9908e-05, np.inf, -0.0, np.finfo(np.float32).max
    rows = untilize(array.shape, "f32", dest=dest)(array)
    assert tilize(array.shape, "f32", dest=dest)(rows).tobytes() == array.tobytes()
