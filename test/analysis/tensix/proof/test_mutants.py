"""Compiled programs with one mistake in their synchronisation, their addresses or their arithmetic.

TILEC_SEEDS=n makes n mutants of each program, and `pytest -s` prints what became of them.
"""

import os
import random
import re
import warnings
from collections import Counter
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import pytest
from tensix_programs import normal
from xdsl.context import Context
from xdsl.dialects import arith
from xdsl.dialects.builtin import IndexType, IntegerAttr
from xdsl.rewriter import InsertPoint, Rewriter

import tilec
from tilec.analysis.proved import collect_proofs
from tilec.analysis.tensix import effects as fx
from tilec.analysis.tensix.faults import Fault
from tilec.analysis.tensix.semantics import effects_of
from tilec.dialects import cb, noc, tensix
from tilec.passes.tensix.prove import ProvePass
from tilec.support.diagnostics import CompilerWarning

SEEDS = range(int(os.environ.get("TILEC_SEEDS", "4")))
EXAMPLES = Path(__file__).parents[4] / "examples"
SYNCHRONISING = (fx.Queue, fx.Barrier, fx.Handover, fx.SemaphoreWait, fx.SemaphoreSet, fx.Increment)

ROUND_TRIP = """func.func @main(%x: tensor<3x40x45xf32>) -> tensor<40x135xf32> {
  %y = tile.alloc : tensor<40x135xf32>
  tile.launch (%i) in [3] {
    %a = tile.load %x[%i, 0, 0] : tensor<3x40x45xf32> -> tensor<40x45xf32>
    %b = tile.neg %a : tensor<40x45xf32>
    tile.store %b, %y[0, %i * 45] : tensor<40x45xf32> -> tensor<40x135xf32>
    %c = tile.load %y[0, %i * 45] : tensor<40x135xf32> -> tensor<40x45xf32>
    %d = tile.mul %c, %c : tensor<40x45xf32>
    tile.store %d, %y[0, %i * 45] : tensor<40x45xf32> -> tensor<40x135xf32>
  }
  func.return %y : tensor<40x135xf32>
}"""


def traced(function, *shapes, **options):
    inputs = [normal(shape, "bf16", seed) for seed, shape in enumerate(shapes)]
    return tilec.compile(function, example_inputs=inputs, **options), inputs


def written(source, shape, element="bf16", **options):
    return tilec.compile(source, **options), [normal(shape, element)]


def causal(q, k, v):
    return tilec.attention(q, k, v, lambda row, column: column <= row)


PROGRAMS = {
    "tilize": lambda: written(EXAMPLES / "tensix/tilize.mlir", (64, 128)),
    "handshake": lambda: written(EXAMPLES / "tensix/multicast.mlir", (96, 32)),
    "matmul at -O0": lambda: traced(np.matmul, (70, 64), (64, 40), opt=0),
    "multicast matmul": lambda: traced(np.matmul, (128, 128), (128, 192), grid=(2, 3), block=(32, 32, 32)),
    "ragged matmul": lambda: traced(np.matmul, (70, 100), (100, 75), grid=(2, 2), block=(32, 32, 32)),
    "split-K matmul": lambda: traced(np.matmul, (32, 256), (256, 32), grid=(1, 2), split_k=2),
    "unaligned slice": lambda: traced(lambda x: x[1:, 3:] * 2, (100, 70), grid=(1, 2)),
    "two launches": lambda: traced(lambda x: (x * 2).T + 1, (70, 40), grid=(1, 2), fuse=False),
    "round trip": lambda: written(ROUND_TRIP, (3, 40, 45), "f32", grid=(1, 2)),
    "softmax": lambda: traced(tilec.softmax, (160, 70), grid=(1, 2)),
    "causal attention": lambda: traced(causal, (96, 32), (96, 32), (96, 32), grid=(1, 2)),
}


# Each of these lists the mutations of one kind that an op allows, as functions of a random generator.


def deletions(op):
    return [lambda _: Rewriter.erase_op(op)] * synchronises(op)


def duplications(op):
    return [lambda _: Rewriter.insert_op(op.clone(), InsertPoint.after(op))] * synchronises(op)


def swaps(op):
    def swap(_):
        op.detach()
        Rewriter.insert_op(op, InsertPoint.after(after))

    return [swap] if synchronises(op) and (after := next_action(op)) else []


def miscounts(op):
    def miscount(rng):
        field = "pages" if isinstance(op, cb.QueueOp) else "value"
        count = getattr(op, field)
        op.update(**{field: abs(count + rng.choice((-1, 1))) if isinstance(count, int) else 1})

    return [miscount] * isinstance(op, cb.QueueOp | noc.SemaphoreValueOp)


def nudges(pattern, steps, op):
    """Add one of `steps` to a field whose name fits `pattern`, or take it away."""

    def nudge(field, rng):
        old, step = getattr(op, field), rng.choice(steps) * rng.choice((-1, 1))
        if isinstance(old, int):
            op.update(**{field: old + step if old + step >= 0 else old - step})
            return
        constant = arith.ConstantOp(IntegerAttr(abs(step), IndexType()))
        new = (arith.AddiOp if step > 0 else arith.SubiOp)(old, constant)
        Rewriter.insert_op([constant, new], InsertPoint.before(op))
        op.update(**{field: new.result})

    fields = op.fields() if isinstance(op, noc.NocOp | cb.ReadEntryOp) else {}
    # A step between runs means nothing to an op that has only one.
    idle = [name for name in fields if name.endswith(("step", "stride"))]
    idle = [name for name in idle if fields["rows" if "row_" in name else "count"] == 1]
    return [partial(nudge, name) for name in fields if re.fullmatch(pattern, name) and name not in idle]


def wrong_arguments(op):
    """One core is told another first page, count of blocks or position."""

    def change(rng):
        values = np.array(op.value)
        at = rng.randrange(values.size)
        values.flat[at] = abs(values.flat[at] + rng.choice((-1, 1)))
        op.update(value=values.tolist())

    return [change] * isinstance(op, tensix.RuntimeArgOp)


RIVALS = [
    (arith.AddiOp, arith.SubiOp),
    (arith.MinUIOp, arith.MinSIOp, arith.MaxUIOp, arith.MaxSIOp),
    (arith.DivUIOp, arith.CeilDivUIOp, arith.RemUIOp),
]
"""Ops that one might write for another. A kernel has no signed division."""


def wrong_signs(op):
    """Signed for unsigned, the maximum for the minimum, a difference for a sum, or a difference reversed."""
    makers = [kind for kinds in RIVALS if type(op) in kinds for kind in kinds if kind is not type(op)]
    if isinstance(op, arith.SubiOp):
        makers.append(lambda lhs, rhs: arith.SubiOp(rhs, lhs))
    if isinstance(op, arith.CmpiOp):
        old = arith.CMPI_COMPARISON_OPERATIONS[op.predicate.value.data]
        predicates = [sign + old[1:] for sign in "us"] if old[0] in "us" else ["ult", "slt", "ugt", "sgt"]
        makers += [partial(arith.CmpiOp, arg=each) for each in predicates if each != old]
    return [lambda rng: Rewriter.replace_op(op, rng.choice(makers)(*op.operands))] * bool(makers)


OF_SYNCHRONISATION = {"delete": deletions, "duplicate": duplications, "swap": swaps, "miscount": miscounts}
MUTATIONS = OF_SYNCHRONISATION | {
    "offset": partial(nudges, r".*(offset|stride)", (2, 16, 32, 64, 64, 2048)),
    "page": partial(nudges, r"page|.*page_step|entry", (1, 1, 2)),
    "size": partial(nudges, r"size", (2, 16, 32, 64)),
    "runs": partial(nudges, r"count|rows", (1,)),
    "core": partial(nudges, r"(row|column)(_end)?|dests", (1,)),
    "argument": wrong_arguments,
    "sign": wrong_signs,
}


def synchronises(op):
    effects = effects_of(op)
    return isinstance(op, noc.SemaphoreCopyOp) or (
        len(effects) == 1 and isinstance(effects[0], SYNCHRONISING)
    )


def next_action(op):
    """The next op in the block that does more than compute a number."""
    while (op := op.next_op) is not None:
        if op.regions or effects_of(op):
            return op
    return None


def mutate(module, rng):
    """Make one change, and give its kind and the name of the op."""
    ops = [op for kernel in module.walk() if isinstance(kernel, tensix.KernelOp) for op in kernel.walk()]
    for how in rng.sample(list(MUTATIONS), len(MUTATIONS)):
        if choices := [(op, change) for op in ops for change in MUTATIONS[how](op)]:
            op, change = rng.choice(choices)
            change(rng)
            return how, op.name
    raise AssertionError("there is nothing to mutate")


def outcome(action):
    try:
        return action()
    except tilec.Error as error:
        assert error.kind in set(Fault), error
        return error


def runs(program, inputs):
    """The bytes of the result, or the fault, under each of several schedules."""
    for seed in (None, 1, 2):
        program.options = replace(program.options, schedule_seed=seed)
        yield outcome(lambda: program.run(*inputs).outputs[0].tobytes())


def is_undefined_l1(error):
    """The proof does not follow bytes that are undefined in L1, as they were there or came from padding."""
    origins = "from (bytes of (the )?(buffer|scratch)|the padding of an input)"
    return error.kind == "uninitialised-read" and re.search(origins, str(error))


def fate_of(mutant, inputs, expected):
    """A fate in capitals is a failure. Without `expected` bytes, the schedules need only agree."""
    with warnings.catch_warnings(record=True) as warned, collect_proofs() as proofs:
        warnings.simplefilter("always", CompilerWarning)
        refusal = outcome(partial(ProvePass().apply, Context(), mutant.module))
    if refusal:
        kinds = {error.kind for error in (refusal, *refusal.others)}
        if kinds == {"unproved"}:
            return "UNPROVED"
        if any(isinstance(result, tilec.Error) for result in runs(mutant, inputs)):
            return "refused"
        # A run minds undefined bytes only if they reach a result.
        return "refused for an idle read" if kinds == {"uninitialised-read"} else f"FALSE ALARM: {min(kinds)}"
    proved = tilec.Program(mutant.module, mutant.chip, mutant.options, None, (), proof=proofs[0])
    fast, results = next(runs(proved, inputs)), list(runs(mutant, inputs))
    if str(fast) != str(results[0]):
        return "OTHERWISE THE FAST WAY"
    if faults := [result for result in results if isinstance(result, tilec.Error)]:
        if missed := [fault.kind for fault in faults if not is_undefined_l1(fault)]:
            return "warned, and stopped" if warned and "deadlock" not in missed else f"MISSED: {missed[0]}"
        return "stopped for undefined L1"
    if results != [expected or results[0]] * len(results):
        return "SILENTLY WRONG"
    return "warned, and ran" if warned else "ran"


def mutant_of(name, program, seed):
    module = program.module.clone()
    how, op = mutate(module, random.Random(f"{name} {seed}"))
    return tilec.compile(module, verify=False), how, op


@pytest.mark.parametrize("name", PROGRAMS)
def test_no_mutant_is_silently_wrong(name):
    with warnings.catch_warnings(action="error", category=CompilerWarning):
        program, inputs = PROGRAMS[name]()
    original, fates, failures = program(*inputs).tobytes(), Counter(), []
    for seed in SEEDS:
        mutant, how, op = mutant_of(name, program, seed)
        fate = fate_of(mutant, inputs, original if how in OF_SYNCHRONISATION else None)
        fates[fate] += 1
        if fate[0].isupper():
            failures.append(f"seed {seed}, {how} of {op}: {fate}")
    print(f"\n{name}: {dict(sorted(fates.items()))}")
    assert not failures, "\n".join(failures)
    assert fates["refused"]


def test_a_repeated_wait_for_dst_changes_no_order():
    program, inputs = PROGRAMS["round trip"]()
    repeated = re.sub(r".*tile_regs_wait\n", r"\g<0>\g<0>", str(program))
    assert repeated != str(program)
    np.testing.assert_array_equal(tilec.compile(repeated)(*inputs), np.hstack(inputs[0] ** 2))
