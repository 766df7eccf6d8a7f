"""The closed form's choices, judged by the cycle model."""

import re

import numpy as np
import pytest
from tensix_programs import compile_op, spell, whole_numbers
from xdsl.dialects.builtin import bf16

from tilec.dialects import tile
from tilec.hardware.tensix import WORMHOLE
from tilec.passes.tensix.planning.matmul_plan import matmul_plans
from tilec.passes.tile.target import MatmulProblem
from tilec.support.options import Options


def plans(m, k, n, batch=1, grid=(8, 8), **options):
    types = (tile.tensor(shape, bf16, tile.TiledAttr()) for shape in ((m, k), (k, n), (m, n)))
    return matmul_plans(MatmulProblem(batch, m, n, k, *types), WORMHOLE, Options.of(options), grid)


def compiled(m, k, n, layout="tiled", **options):
    a, b, c = (spell(shape, "bf16", layout) for shape in ((m, k), (k, n), (m, n)))
    return compile_op("matmul %a, %b", [a, b], c, verify=False, **options)


@pytest.mark.parametrize("dest", ["f32", "bf16"])
@pytest.mark.parametrize("fidelity", ["lofi", "hifi2", "hifi3", "hifi4"])
def test_1024_cubed_gives_each_core_one_block_so_that_inputs_are_read_once(dest, fidelity):
    plan = next(plans(1024, 1024, 1024, dest=dest, fidelity=fidelity))
    assert (plan.block[:2], plan.cores, plan.split_k) == ((128, 128), (8, 8), 1)


@pytest.mark.parametrize(
    ("options", "block"),
    [({"block": (96, 64, 32)}, (96, 64, 32)), ({"opt": 0}, (32, 32, 32)), ({"low_perf": True}, (32, 32, 32))],
)
def test_options_fix_the_block(options, block):
    assert {(plan.block, plan.split_k) for plan in plans(512, 8192, 64, **options)} == {(block, 1)}


def test_k_is_split_only_when_the_result_cannot_fill_the_grid_or_on_request():
    assert next(plans(64, 16384, 64)).split_k > 1
    assert next(plans(64, 16384, 64, batch=64)).split_k == 1
    assert next(plans(64, 16384, 64, grid=(1, 1))).split_k == 1
    assert next(plans(2048, 2048, 2048, split_k=3)).split_k == 3


def test_plans_that_are_turned_down_shrink_to_one_tile():
    assert [plan.block for plan in plans(2048, 2048, 2048)][-1] == (32, 32, 32)


@pytest.mark.parametrize(
    "shape",
    [(1024, 1024, 1024), (32, 4096, 4096), (4096, 1024, 64), (64, 16384, 64), (128, 768, 3072, "")],
    ids=str,
)
def test_the_closed_form_is_near_the_model_and_says_what_it_chose(shape):
    program = compiled(*shape)
    said = re.search(
        r"blocks of \d+x\d+x\d+.*multicast.* about ([\d,]+) modelled", program.remarks[0].message
    )
    assert int(said[1].replace(",", "")) == pytest.approx(program.estimate().cycles, rel=0.25)


@pytest.mark.parametrize("shape", [(32, 4096, 4096), (4096, 4096, 32), (1, 2048, 8192)], ids=str)
def test_a_skinny_matmul_runs_near_the_speed_of_reading_its_large_operand(shape):
    m, k, n = shape
    reading = 2 * k * max(m, n) / WORMHOLE.timing.dram_read_rates[0]
    assert compiled(*shape).estimate().cycles < 1.35 * reading


def test_the_default_is_no_slower_than_the_published_block():
    default, published = (
        compiled(3072, 3072, 4096, dest="bf16", fidelity="hifi2", block=block).estimate().cycles
        for block in (None, (384, 512, 192))
    )
    assert default <= published


def test_a_skinny_matmul_multicasts_its_small_operand_to_the_whole_grid():
    a, b = whole_numbers((32, 512)), whole_numbers((512, 384), seed=1)
    types = [spell(shape, "bf16", "tiled") for shape in (a.shape, b.shape)]
    program = compile_op("matmul %a, %b", types, spell((32, 384), "f32", "tiled"), grid=(2, 3))
    assert "one-dimensional multicast on 6 cores" in program.remarks[0].message
    result = program.run(a, b)
    np.testing.assert_array_equal(result.outputs[0], a @ b)
    assert result.stats.dram_read_bytes == 2 * (a.size + b.size)
