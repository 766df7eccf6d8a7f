"""The table of `arith` against NumPy's sized integers, and the analysis against running the code."""

import itertools
import random
import sys

import numpy as np
import pytest
from xdsl.dialects import arith, scf
from xdsl.dialects.builtin import IndexType
from xdsl.ir import Block, Region

from tilec.dialects.tile import Index
from tilec.ir import affine
from tilec.ir.arithmetic import COMPARISONS, OPS, Sign, integer_op
from tilec.ir.builder import Builder
from tilec.ir.integers import Integers, linear
from tilec.support.intervals import Interval

ORDERINGS = {"lt": np.less, "le": np.less_equal, "gt": np.greater, "ge": np.greater_equal}
IN_NUMPY = {
    arith.AddiOp: ("u", np.add),
    arith.SubiOp: ("u", np.subtract),
    arith.MuliOp: ("u", np.multiply),
    arith.DivUIOp: ("u", np.floor_divide),
    arith.RemUIOp: ("u", np.remainder),
    arith.CeilDivUIOp: ("u", lambda a, b: a // b + (a % b != 0)),
    arith.MinSIOp: ("i", np.minimum),
    arith.MinUIOp: ("u", np.minimum),
    arith.MaxSIOp: ("i", np.maximum),
    arith.MaxUIOp: ("u", np.maximum),
    arith.AndIOp: ("u", np.bitwise_and),
    arith.OrIOp: ("u", np.bitwise_or),
    arith.XOrIOp: ("u", np.bitwise_xor),
    arith.ShLIOp: ("u", np.left_shift),
    arith.ShRUIOp: ("u", np.right_shift),
    "eq": ("u", np.equal),
    "ne": ("u", np.not_equal),
    **{"s" + name: ("i", function) for name, function in ORDERINGS.items()},
    **{"u" + name: ("u", function) for name, function in ORDERINGS.items()},
}
DIVISIONS = (arith.DivUIOp, arith.RemUIOp, arith.CeilDivUIOp)
SHIFTS = (arith.ShLIOp, arith.ShRUIOp)


def in_numpy(kind, lhs, rhs, width):
    """The unsigned word that an op gives, or None if that is undefined."""
    lhs, rhs = lhs % 2**width, rhs % 2**width
    if (kind in DIVISIONS and rhs == 0) or (kind in SHIFTS and rhs >= width):
        return None
    sign, function = IN_NUMPY[kind]
    operands = np.array([[lhs], [rhs]], f"u{width // 8}").view(f"{sign}{width // 8}")
    return int(function(*operands)[0]) % 2**width


def test_every_row_is_checked():
    names = {kind if isinstance(kind, str) else kind.name for kind in IN_NUMPY}
    assert {*OPS, *COMPARISONS} == names | {arith.SelectOp.name, arith.IndexCastOp.name}


@pytest.mark.parametrize("width", [8, 32, 64])
def test_rows_on_boundary_values(width):
    half = 2 ** (width - 1)
    values = (0, 1, 2, 3, width - 1, half - 1, half, half + 1, 2 * half - 1, 2 * half + 3, -1, -2, -half)
    for kind, lhs, rhs in itertools.product(IN_NUMPY, values, values):
        row = COMPARISONS[kind] if isinstance(kind, str) else OPS[kind.name]
        if (expected := in_numpy(kind, lhs, rhs, width)) is None:
            continue
        found = [row.evaluate(lhs, rhs, width=width), row.analyze(lhs, rhs, width=width)]
        if width == 8:
            found += row.evaluate(np.array([lhs]), np.array([rhs]), width=width).tolist()
        assert {Sign.UNSIGNED.read(each, width) for each in found} == {expected}, (kind, lhs, rhs)


class Arguments(Integers):
    """Knows that a block argument is from 0 to 3."""

    def source(self, value):
        return affine.unknown(0, 3)


def random_nest(seed):
    generator, block = random.Random(seed), Block(arg_types=[IndexType()] * 2)
    code = Builder.at_end(block)

    def operand(values):
        if generator.random() < 0.35:
            return code.constant(generator.choice([0, 1, 2, 3, 4, 6, 7, 12, 32, 127, 240, -1, -4, -128]))
        return generator.choice(values[-6:])

    def fill(values, depth):
        for _ in range(generator.randint(2, 6)):
            kind = generator.choice([*IN_NUMPY, *[arith.AddiOp, arith.MuliOp, scf.ForOp] * 4])
            a, b = operand(values), operand(values)
            if kind is scf.ForOp:
                if depth < 2:
                    step, count = generator.choice([1, 2, 6]), generator.randint(0, 3)
                    stop = b if generator.random() < 0.2 else Index.of(a) + step * count
                    with code.loop(stop, start=a, step=step, carried=[b, operand(values)]) as loop:
                        inner = fill([*values, loop.index, *loop.carried], depth + 1)
                        loop.carried = [operand(inner), operand(inner)]
                    values += loop.results
            elif isinstance(kind, str):
                test, arms = code.compare(kind, a, b), [operand(values), operand(values)]
                regions = [Region(Block([scf.YieldOp(arm)])) for arm in arms]
                choices = arith.SelectOp(test, *arms), scf.IfOp(test, [IndexType()], *regions)
                values += (
                    code.value(arith.IndexCastOp(test, IndexType())),
                    code.value(generator.choice(choices)),
                )
            else:
                values.append(code.value(kind(a, b)))
        return values

    fill(list(block.args), 0)
    return block


class Undefined(Exception):
    pass


def run(block, words, seen, width):
    """Runs a block on unsigned words, and records each that a value takes."""

    def assign(values, numbers):
        for value, number in zip(values, numbers, strict=True):
            if number is None or len(seen) > 3000:
                raise Undefined
            words[value] = number % 2**width
            seen.append((value, words[value]))

    for op in block.ops:
        given = [words[operand] for operand in op.operands]
        if isinstance(op, scf.YieldOp):
            return given
        if isinstance(op, scf.ForOp):
            results = given[3:]
            for index in range(*np.array(given[:3], f"u{width // 8}").view(f"i{width // 8}").tolist()):
                assign(op.body.block.args, [index, *results])
                results = run(op.body.block, words, seen, width)
        elif isinstance(op, scf.IfOp):
            results = run(op.regions[not given[0]].block, words, seen, width)
        elif isinstance(op, arith.ConstantOp):
            results = [op.value.value.data]
        elif isinstance(op, arith.SelectOp | arith.IndexCastOp):
            results = [given[-1] if len(given) == 1 or not given[0] else given[1]]
        elif isinstance(op, arith.CmpiOp):
            results = [in_numpy(arith.CMPI_COMPARISON_OPERATIONS[op.predicate.value.data], *given, width)]
        else:
            results = [in_numpy(type(op), *given, width)]
        assign(op.results, results)
    return []


def allows(number, word, width):
    """Whether `number` can take a value that is congruent to `word`."""
    first, spacing = affine.congruence(number)
    low, high = affine.bounds(number)
    congruent = range(low + (word - low) % 2**width, high + 1, 2**width)
    if not spacing:
        return first in congruent
    common = np.gcd(spacing % 2**width, 2**width)
    if len(congruent[:50]) == 50:
        return (word - first) % int(common) == 0
    return any((each - first) % spacing == 0 for each in congruent)


@pytest.mark.parametrize("width", [8, 32])
def test_the_analysis_allows_every_value_that_a_run_gives(width, seeds=range(150)):
    for seed in seeds:
        block, integers, seen = random_nest(seed), Arguments(width), []
        for arguments in itertools.product(range(4), repeat=2):
            try:
                run(block, dict(zip(block.args, arguments, strict=True)), seen, width)
            except Undefined:
                continue
        for value, word in reversed(dict.fromkeys(seen)):
            assert allows(integers[value], word, width), (seed, value, word)


def test_what_is_known_of_a_loop():
    code = Builder.at_end(Block())
    with code.loop(100, start=4, step=12, carried=[code.constant(64), code.constant(96)]) as loop:
        left = code.index(Index(100) - loop.index)
        rest = code.index(Index.of(left) - code.minimum(left, 32))
        loop.carried = [loop.carried[1], code.index(Index.of(loop.carried[0]) + 160)]
    integers = Integers(32)
    assert (integers.bounds(loop.index), affine.congruence(integers[loop.index])) == (
        Interval(4, 88),
        (4, 12),
    )
    assert integers.bounds(rest) == Interval(0, 64)
    assert [integers.unit(result) for result in loop.results] == [32, 32]


@pytest.mark.parametrize("kind", [arith.AddiOp, arith.MinSIOp, arith.XOrIOp, arith.MuliOp, arith.RemUIOp])
def test_long_chains_take_bounded_work_for_each_op(kind):
    """Each step uses the one before it twice, and a new unknown."""
    length = sys.getrecursionlimit() + 100
    block = Block(arg_types=[IndexType()] * length)
    code, value, steps = Builder.at_end(block), block.args[0], []
    for argument in block.args:
        value = code.value(kind(value, code.value(arith.SubiOp(argument, value))))
        steps.append(value)
    integers = Arguments(32)
    assert affine.least(integers[value]) <= affine.most(integers[value])
    assert all(len(getattr(integers[each], "coefficients", ())) <= 256 for each in steps)
    assert linear(value) == Index.of(block.args[-1] if kind is arith.AddiOp else value)
    assert integer_op(value.owner) is OPS[kind.name]
