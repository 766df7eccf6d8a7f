"""Piecewise evaluation and strided sets, against Python's integers and sets."""

import operator
import os
import random
from collections import Counter
from itertools import product

import numpy as np
import pytest

from tilec.analysis.strided import Strided, cells_of
from tilec.ir import affine
from tilec.ir.pieces import Pieces

SEEDS = range(int(os.environ.get("TILEC_SEEDS", "100")))
BY_CONSTANT = [(operator.mul,) * 2, (affine.quotient, operator.floordiv), (affine.remainder, operator.mod)]
COMBINING = [
    *[(operator.add,) * 2, (operator.sub,) * 2] * 3,
    (operator.mul,) * 2,
    (affine.minimum, min),
    (affine.maximum, max),
    (affine.bitwise_xor, operator.xor),
    (lambda a, b: affine.is_zero(a - b), operator.eq),
    (lambda a, b: affine.choice(affine.not_negative(a), b, a + 1), lambda a, b: b if a >= 0 else a + 1),
]


def random_number(rng, variables, depth):
    """As an affine expression, and as a function of the variables' values."""
    if not depth:
        at, shift = rng.randrange(len(variables)), rng.choice((0, 0, -7, 3))
        return variables[at] + shift, lambda point: point[at] + shift
    number, value = random_number(rng, variables, depth - 1)
    if rng.random() < 0.55:
        (symbolic, exact), constant = rng.choice(BY_CONSTANT), rng.choice((2, 3, 4, 7, 12))
        return symbolic(number, constant), lambda point: exact(value(point), constant)
    (symbolic, exact), (other, its) = (
        rng.choice(COMBINING),
        random_number(rng, variables, rng.randrange(depth)),
    )
    return symbolic(number, other), lambda point: exact(value(point), its(point))


def listed(sets):
    return [
        [start + sum(map(operator.mul, point, strides)) for point in product(*map(range, counts))]
        for start, strides, counts in zip(*(part.tolist() for part in sets), strict=True)
    ]


def test_every_point_has_its_value():
    for seed in SEEDS:
        rng = random.Random(seed)
        arguments, trips = [rng.randrange(40) for _ in range(3)], [rng.choice((2, 5, 31)) for _ in range(2)]
        variables = [affine.per_core(arguments), *map(affine.counter, range(2), trips)]
        (guard, holds), (number, value) = (random_number(rng, variables, depth) for depth in (2, 4))
        pieces = Pieces(np.ones((3, 0), int))
        for depth, count in enumerate(trips):
            pieces.add_loop(count, depth)
        pieces.keep(guard)
        points = product(arguments, *map(range, trips))
        expected = Counter(value(point) for point in points if holds(point) >= 0)
        assert Counter(each for row in listed(Strided.values(pieces, number)) for each in row) == expected, (
            seed
        )
        if expected:
            assert pieces.least(number).pin(number).tolist() == [min(expected)], seed


@pytest.mark.parametrize("run", (1001, 100_000_001))
def test_pieces_do_not_grow_with_a_loop(run):
    pieces = Pieces(np.ones((8, 0), int))
    pieces.add_loop(run, 0)
    item = affine.per_core(range(0, 8 * run, run)) + affine.counter(0, run)
    low, high = pieces.extent(affine.quotient(item, 37) * 100 + affine.minimum(item % 37, 30))
    assert (low.min(), high.max() // 100) == (0, (8 * run - 1) // 37)
    assert len(pieces) <= 8 * 6


def test_cells_are_where_sets_meet():
    for seed in SEEDS:
        rng = random.Random(seed)
        strides = [1, 1, 0, -1, *rng.sample((2, 4, 7, -8, 12, 24, 37, 74), 3)]
        sets = Strided.of(
            [
                (rng.randrange(1000, 1100), [(rng.randint(1, 9), rng.choice(strides)) for _ in range(3)])
                for _ in range(rng.randint(1, 5))
            ]
        )
        members = list(map(set, listed(sets)))

        def holders(address, members=members):
            return frozenset(at for at, each in enumerate(members) if address in each)

        cells = cells_of(sets)
        found = {cell: frozenset(cells.sets[cells.cells == cell].tolist()) for cell in set(cells.cells)}
        assert set(found.values()) == set(map(holders, set().union(*members))), seed
        assert all(holders(cells.addresses[cell]) == held for cell, held in found.items()), seed
