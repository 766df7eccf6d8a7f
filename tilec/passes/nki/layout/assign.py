"""The layout pass: state the problem, solve it, explain the answer and apply it."""

import math
from dataclasses import dataclass
from functools import partial

from xdsl.context import Context
from xdsl.dialects import scf
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Operation, SSAValue
from xdsl.passes import ModulePass

from tilec.analysis.nki.liveness import fits_sbuf
from tilec.analysis.nki.report import KernelModel
from tilec.dialects import nki, tile
from tilec.dialects.config import chip_of, options_of
from tilec.dialects.nki.rules import ENGINE_TITLES
from tilec.hardware.nki import NeuronCore
from tilec.ir.rewriting import ops_in
from tilec.passes.nki.blocks import psum_banks
from tilec.passes.nki.layout.arrange import arrange
from tilec.passes.nki.layout.model import LayoutModel, is_vector
from tilec.passes.nki.layout.solver import Assignment
from tilec.passes.tile.outlining import Outline
from tilec.passes.tile.target import trial_module, try_passes
from tilec.support.backend import backend_of
from tilec.support.diagnostics import position_of, remark

_CLOSE = 2
_MOST_TRIED = 5_000
"""In a launch that executes more ops, the steady state that the objective describes is nearly all."""
_LONGEST_TRIED = 150
"""In pieces of blocks, which the time to lower a launch follows."""


@dataclass(frozen=True)
class AssignLayouts(ModulePass):
    """Chooses each block's partition dimension, for the fewest modelled cycles, and puts it first.

    The result is still `tile` and means the same. A `tile.transpose` that moves data names its engine;
    one that does not is the view that turns a stationary KxM tile into a matmul's left operand, or a
    vector into what is stored. A remark explains each transpose that moves data.
    """

    name = "nki-assign-layouts"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        for launch in ops_in(op, tile.LaunchOp):
            model = LayoutModel(launch, chip_of(launch, NeuronCore))
            assignment = _choose(model)
            for value in model.layouts:
                _explain(value, model, assignment)
            arrange(model, assignment)


def _choose(model: LayoutModel) -> Assignment:
    """The objective sees neither fusion nor stalls, so where a simple rule comes close, the estimate decides."""
    problem, launch = model.problem, model.launch
    best = problem.solve()
    ops = ops_in(launch, tile.TensorOp)
    executions = sum(model.iterations.executions(op.parent) for op in ops)
    is_long = sum(psum_banks(*nki.extent(op.result), model.chip) for op in ops) > _LONGEST_TRIED
    if not options_of(launch).tuned or executions > _MOST_TRIED or is_long:
        return best
    rivals = (
        each for each in model.simple_assignments() if problem.cost(each) <= _CLOSE * problem.cost(best)
    )
    candidates = list(dict.fromkeys(map(tuple, (best, *rivals))))
    return min(candidates, key=partial(_estimate, model)) if candidates[1:] else best


def _estimate(model: LayoutModel, assignment: Assignment) -> float:
    module, chip = trial_module(model.launch, Outline(model.launch)), model.chip
    arrange(LayoutModel(ops_in(module, tile.LaunchOp)[0], chip), assignment)
    names = list(backend_of(chip).passes)
    try_passes(module, names[names.index(AssignLayouts.name) + 1 : names.index("nki-drop-unit-dims")])
    (kernel,) = ops_in(module, nki.KernelOp)
    return KernelModel(kernel, chip).cycles if fits_sbuf(kernel, chip) else math.inf


def _explain(value: SSAValue, model: LayoutModel, assignment: Assignment) -> None:
    layout, executions = model.layouts[value].under(assignment), model.executions(value)
    block = f"this {tile.spell_shape(tile.shape_of(value))} block"
    times = "once" if executions == 1 else f"{executions:,} times"
    if layout and isinstance(value.owner, tile.LoadOp) and not is_vector(value):
        users = model.wanting(value, layout, assignment)
        needs = _needs(users, layout) if users else "more partitions keep more DMA engines busy"
        remark(f"{block} is transposed by DMA as it loads, {times}: {needs}", value)
    if users := model.wanting(value, 1 - layout, assignment):
        engine = model.transposer(value, layout, users)
        cycles = model.transpose(value, layout, engine).sum()
        remark(
            f"{block} is transposed by {ENGINE_TITLES[engine]}, {times} at {cycles:,} modelled cycles: "
            f"{_needs(users, 1 - layout)}",
            value,
        )


def _needs(users: list[Operation], layout: int) -> str:
    first, *others = dict.fromkeys(users)
    where = f" at line {position.line}" if (position := position_of(first)) else ""
    match first:
        case tile.MatmulOp():
            why = "to contract over it"
        case tile.StoreOp():
            why = "to write whole rows"
        case tile.ReduceOp():
            why = "where reducing is cheaper"
        case scf.ForOp() | scf.YieldOp():
            why = "the layout in which the loop carries it"
        case _:
            why = "to match its other operands and its users"
    shared = f" (shared with {len(others)} more)" if others else ""
    return f"{first.name}{where} needs dimension {layout} on the partitions, {why}{shared}"
