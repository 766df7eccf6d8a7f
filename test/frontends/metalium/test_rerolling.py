"""Rolled traces unroll to what was traced."""

import operator
import random

import numpy as np
import pytest
from xdsl.dialects import arith, scf

from tilec.dialects import noc, tensix
from tilec.dialects.kernel import Engine
from tilec.frontends.metalium.fitting import Formula, Jump, Term, fit
from tilec.frontends.metalium.kernels import KernelBuilder, rolled, shared_bodies
from tilec.frontends.metalium.statements import statement
from tilec.frontends.rolling import Repeat, roll
from tilec.support.diagnostics import Position

ARITHMETIC = {
    arith.AddiOp: operator.add,
    arith.SubiOp: operator.sub,
    arith.MuliOp: operator.mul,
    arith.DivUIOp: operator.floordiv,
}


def test_repeats_nest():
    assert roll("xabbbabbby") == ("x", Repeat(2, ("a", Repeat(3, ("b",)))), "y")


def test_a_wrap_is_a_jump_with_a_phase_for_each_core():
    pages = [np.array([(start + i) % 5 * 100 + (start + i) // 5 for i in range(12)]) for start in (0, 3)]
    assert fit(pages) == Formula((0, 300), (Term(range(1), 100, (Jump(5, -499, (0, 3)),)),))


def read(line, page, offset, size):
    return statement(
        noc.AsyncReadOp, Position("k.cpp", line), tensor="t", pointer="p", page=page, offset=offset, size=size
    )


def random_trace(seed, core):
    """The same nest of loops for every core, with counts, starts and wraps of its own."""

    def nest(path, counters):
        choose = random.Random(f"{seed} {path}")
        for at in range(choose.randint(1, 2)):
            steps, period, times = (
                [choose.choice([0, 1, 1, 7, -2]) for _ in counters],
                choose.choice([3, 4, 99]),
                choose.randint(1, 5),
            )
            is_ragged, is_scattered = choose.random() < 0.3, choose.random() < 0.15
            if len(counters) < 3 and choose.random() < 0.6:
                for index in range(times + is_ragged * (core % 2)):
                    yield from nest((*path, at), (*counters, index))
                continue
            flat = 100 + 5 * core + sum(map(operator.mul, steps, counters))
            page = flat**2 % 83 if is_scattered else flat % period * 50 + flat // period
            yield read(
                hash((*path, at)) % 1000,
                page,
                32 * sum(counters[-1:]),
                32 + 32 * (is_ragged and counters[-1:] == (0,)),
            )

    return list(nest((), ()))


def unrolled(block, core, values):
    """The line and the numbers of each single read."""
    for op in block.ops:
        operands = [values.get(operand) for operand in op.operands]
        if isinstance(op, scf.ForOp):
            for values[op.body.block.args[0]] in range(*operands):
                yield from unrolled(op.body.block, core, values)
        elif isinstance(op, noc.AsyncReadOp):
            it = {name: values.get(field, field) for name, field in op.fields().items()}
            for row, step in np.ndindex(it["rows"], it["count"]):
                page = it["page"] + row * it["row_page_step"] + step * it["page_step"]
                yield (
                    op.location.line.data,
                    (page, it["offset"] + row * it["row_stride"] + step * it["stride"], it["size"]),
                )
        elif isinstance(op, tensix.ArgumentOp):
            values[op.result] = op.by_core()[core]
        elif isinstance(op, arith.ConstantOp):
            values[op.result] = op.value.value.data
        elif op.results:
            values[op.results[0]] = ARITHMETIC.get(type(op), operator.getitem)(*operands)


@pytest.mark.parametrize("seed", range(60))
def test_kernels_do_what_each_core_did(seed):
    traces = {(0, core): random_trace(seed, core) for core in range(4)}
    operand, checked = arith.ConstantOp.from_int_and_width(0, 32).result, []
    for cores, body in shared_bodies({core: rolled(trace) for core, trace in traces.items()}):
        KernelBuilder(kernel := tensix.KernelOp(Engine.READER, cores), lambda _: operand).build(body)
        for core in cores:
            expected = [(form.position.line, numbers) for form, numbers in traces[core]]
            assert list(unrolled(kernel.body.block, core, {})) == expected
        checked += cores
    assert sorted(checked) == list(traces)
