"""The ILP finds the optimum, always the same one, and applying it keeps a launch's meaning."""

import itertools
import random

import pytest
from neuroncore import CHIPS, random_blocks

import tilec
from tilec.api.accuracy import Expectation
from tilec.dialects import tile
from tilec.dialects.config import set_chip
from tilec.frontends.arrays import random_inputs
from tilec.hardware.catalog import named_chip
from tilec.ir.rewriting import ops_in
from tilec.passes.nki.convert.launch import convert
from tilec.passes.nki.expand_division import expand_division
from tilec.passes.nki.fuse_instructions import fuse_instructions
from tilec.passes.nki.layout.arrange import arrange
from tilec.passes.nki.layout.model import LayoutModel
from tilec.passes.nki.layout.solver import BinaryChoice, Problem

SQUARISH = (1, 32, 128, 128, 128, 200)


def brute_force(problem):
    return min(map(problem.cost, itertools.product((0, 1), repeat=problem.bits)))


def model_of(module, seed):
    set_chip(module, chip := named_chip(CHIPS[seed % 3]))
    (launch,) = ops_in(module, tile.LaunchOp)
    expand_division(launch)
    return LayoutModel(launch, chip)


def has_odd_cycle(model):
    """Whether no renaming of bits makes every demand ask for equal ones: then min-cut cannot solve it."""
    edges = [
        (made.bit, demand.layout.bit, made.flip ^ demand.layout.flip)
        for value, made in model.layouts.items()
        for demand in model.demands[value]
        if None not in (made.bit, demand.layout.bit)
    ]
    colourings = itertools.product((0, 1), repeat=model.problem.bits)
    return not any(all(bits[a] ^ bits[b] == parity for a, b, parity in edges) for bits in colourings)


def test_cost_equals_brute_force_on_random_launches():
    models = [model_of(random_blocks(seed, 4, SQUARISH), seed) for seed in range(90)]
    small = [model for model in models if model.problem.bits <= 9]
    for model in small:
        assert model.problem.cost(model.problem.solve()) == brute_force(model.problem)
    assert len(small) >= 25
    assert sum(map(has_odd_cycle, small)) >= 3


@pytest.mark.parametrize("seed", range(20))
def test_cost_equals_brute_force_on_dense_problems(seed):
    """Many odd cycles at once, with costs from one cycle to a million, and three engines."""
    rng, problem = random.Random(seed), Problem(bits=8)
    for key in range(24):
        cost = rng.randrange(1, 10 ** rng.randint(1, 6))
        loads = [rng.randrange(3 * cost) for _ in range(3)]
        for _ in range(rng.randint(1, 3)):
            problem.charge(
                key, cost, [BinaryChoice(bit, rng.randrange(2)) for bit in rng.sample(range(8), 2)], loads
            )
    assert problem.cost(problem.solve()) == brute_force(problem)


def test_ties_keep_the_first_dimension():
    problem = Problem()
    a, b = problem.choose(), problem.choose()
    problem.charge("copy", 5, [a, b.flipped()])
    problem.charge("copy", 5, [a.flipped(), b])
    assert problem.solve() == [0, 0]


def test_lowering_is_deterministic():
    first, second = (str(tilec.compile(random_blocks(7, 12, SQUARISH), "trn2")) for _ in range(2))
    assert first == second


@pytest.mark.parametrize("seed", range(7))
def test_any_assignment_keeps_the_meaning(seed):
    """Not only the best one: random layouts reach every case of the lowering."""
    module = random_blocks(seed, 6, (1, 7, 33, 130))
    original = tilec.compile(module.clone(), "reference")
    inputs, rng = random_inputs(original.function, seed), random.Random(seed)
    model = model_of(module, seed)
    arrange(model, [rng.randrange(2) for _ in range(model.problem.bits)])
    lowered = module.clone()
    for launch in ops_in(lowered, tile.LaunchOp):
        fuse_instructions(convert(launch))
    del module.attributes["tile.target"]
    expectation = Expectation(original, inputs)
    for program in (tilec.compile(module, "reference"), tilec.compile(lowered)):
        comparison = expectation.compare(program.run(*inputs).outputs)
        assert comparison.ok, comparison
