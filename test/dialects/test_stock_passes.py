"""xDSL's own passes go by effect traits, and must leave every lowered program legal and right."""

from pathlib import Path

import numpy as np
import pytest
from random_launches import RandomLaunch, oversized_launch
from random_programs import check, random_program
from xdsl.dialects.builtin import FileLineColLoc
from xdsl.traits import MemoryEffect
from xdsl.transforms import get_all_passes

import tilec
from tilec.universe import UNIVERSE

EXAMPLES = Path(__file__).resolve().parents[2] / "examples"
STOCK = [get_all_passes()[name]()() for name in ("licm", "cse", "canonicalize", "licm", "cse", "dce")]
TARGETS = ("wormhole", "pto", "trn2")


def with_stock_passes(target):
    return tilec.pipeline(target).append(*STOCK)


@pytest.mark.parametrize("dialect", ["stage", "cb", "noc", "tensix", "pto", "nki"])
def test_every_op_declares_its_effects(dialect):
    assert all(op.has_trait(MemoryEffect) for op in UNIVERSE.all_dialects[dialect]().operations)


@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize("seed", range(2))
def test_random_programs(seed, target):
    program = check(random_program(seed), target, pipeline=with_stock_passes(target))
    kernel_ops = (op for op in program.module.walk() if op.dialect_name() in ("cb", "noc", "pto", "nki"))
    assert all(isinstance(op.location, FileLineColLoc) for op in kernel_ops)


@pytest.mark.parametrize("target", ["wormhole", tilec.chip("pto", hand_depth=2), "trn2"], ids=TARGETS)
def test_loops_branches_and_spills(target):
    case = RandomLaunch(1) if target == "wormhole" else oversized_launch(2)
    case.check(tilec.compile(case.source, pipeline=with_stock_passes(target)))


def test_a_kernel_written_by_hand():
    program = tilec.compile(EXAMPLES / "tensix" / "multicast.mlir", pipeline=with_stock_passes("wormhole"))
    (x,) = program.random_inputs()
    np.testing.assert_array_equal(program(x), np.tile(x, (1, 4)))


@pytest.mark.parametrize("name", ["tensix/tilize.mlir", "pto/matmul.mlir", "nki/matmul.mlir"])
def test_examples_give_the_same_bits(name):
    before = tilec.compile(EXAMPLES / name)
    after = tilec.compile(EXAMPLES / name, pipeline=with_stock_passes(before.chip))
    inputs = before.random_inputs()
    assert after.run(*inputs).raw == before.run(*inputs).raw
