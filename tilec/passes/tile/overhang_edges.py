"""Drops the second body that a launch has for a ragged edge, on targets whose blocks may overhang."""

from __future__ import annotations

from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects import arith, scf
from xdsl.dialects.builtin import IndexType, ModuleOp
from xdsl.ir import Operation, SSAValue
from xdsl.passes import ModulePass
from xdsl.rewriter import InsertPoint, Rewriter

from tilec.dialects import tile
from tilec.dialects.tile import Index
from tilec.dialects.tile.index import to_map
from tilec.dialects.tile.origins import extreme_origins
from tilec.ir.builder import Builder, constant_value
from tilec.ir.rewriting import defined_by, erase_unused, ops_in
from tilec.passes.tile.target import target_of
from tilec.support.diagnostics import Error

_UNSIGNED_LESS = arith.CMPI_COMPARISON_OPERATIONS.index("ult")


@dataclass(frozen=True)
class OverhangEdges(ModulePass):
    """Where a target allows overhang, runs the body for whole blocks on the last, ragged work item too.

    It matches `scf.if` on a launch index being below its last value, whose `else` differs only in having blocks
    that stop at a tensor's edge, along axes that nothing reduces. Other targets refuse a block that is
    sure to overhang.
    """

    name = "tile-overhang-edges"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        target = target_of(op)
        for launch in ops_in(op, tile.LaunchOp):
            if not target.limits.overhang:
                _refuse_overhang(launch, target.chip.name)
            elif ops_in(launch, scf.IfOp):
                merged = Builder.before(launch).insert(launch.clone())
                changes = [_merge(branch, merged) for branch in reversed(ops_in(merged, scf.IfOp))]
                # A block that is cut into pieces must not overhang: a piece could start beyond the edge.
                Rewriter.erase_op(launch if any(changes) and target.fits(merged) else merged)


def _refuse_overhang(launch: tile.LaunchOp, chip: str) -> None:
    for access, axis, start in extreme_origins(launch, launch.counters):
        shape = tile.shape_of(access.tensor)
        if isinstance(access, tile.BlockAccessOp) and axis in (axes := (access.row_axis, len(shape) - 1)):
            side = axes.index(axis)
            last = start + (tile.shape_of(access.block)[side] - 1) * access.steps[side]
            if last >= shape[axis]:
                raise Error(
                    f"{access.name} runs from {start} to {last} on axis {axis}, which has {shape[axis]} "
                    f"elements, and on {chip} a block may not pass the edge",
                    access,
                    fix="give the ragged edge a smaller block, in an scf.if or after the loop",
                    kind="out-of-bounds",
                )


def _merge(branch: scf.IfOp, launch: tile.LaunchOp) -> bool:
    test = branch.cond.owner
    if not (isinstance(test, arith.CmpiOp) and test.predicate.value.data == _UNSIGNED_LESS):
        return False
    counts = dict[SSAValue, int](zip(launch.indices, launch.counts, strict=True))
    last = counts.get(test.lhs, 0) - 1
    wholes, edges = list(branch.true_region.walk()), list(branch.false_region.walk())
    if last < 1 or constant_value(test.rhs) != last or len(wholes) != len(edges):
        return False
    twins = dict[SSAValue, SSAValue]()
    origins = dict[tile.IndexedOp, list[Index]]()
    for whole, edge in zip(wholes, edges, strict=True):
        if _outline(whole, {}) != _outline(edge, twins):
            return False
        twins |= zip(defined_by([edge]), defined_by([whole]), strict=True)
        if isinstance(whole, tile.IndexedOp) and isinstance(edge, tile.IndexedOp):
            pairs = zip(whole.origin, edge.origin, strict=True)
            origin = [_through_both(ours, _renamed(theirs, twins), test.lhs, last) for ours, theirs in pairs]
            origins[whole] = [index for index in origin if index is not None]
            if None in origin or not _stops_at_the_edge(whole, edge):
                return False
    for access, origin in origins.items():
        access.index_map, indices = to_map(origin)
        access.operands = [*_data_operands(access), *indices]
    Rewriter.erase_op(wholes[-1])
    Rewriter.inline_block(branch.true_region.detach_block(0), InsertPoint.before(branch))
    Rewriter.erase_op(branch)
    erase_unused(launch)
    return True


def _outline(op: Operation, twins: dict[SSAValue, SSAValue]) -> tuple[object, ...]:
    """All that matters about `op` but its origin and the sizes that overhang may change."""
    match op:
        case tile.MatmulOp():
            mixed = tile.shape_of(op.lhs)[1]
        case tile.ReduceOp():
            mixed = tile.shape_of(op.input)[op.axis]
        case tile.BroadcastOp():
            mixed = [before != after for before, after in zip(tile.shape_of(op.input), op.shape, strict=True)]
        case _:
            mixed = [len(block.ops) for region in op.regions for block in region.blocks]
    operands = _data_operands(op) if isinstance(op, tile.IndexedOp) else op.operands
    elements = [getattr(type, "element_type", type) for type in op.result_types]
    properties = op.properties | {"index_map": None}
    return op.name, properties, [twins.get(each, each) for each in operands], elements, mixed


def _data_operands(op: Operation) -> list[SSAValue]:
    return [operand for operand in op.operands if not isinstance(operand.type, IndexType)]


def _renamed(index: Index, twins: dict[SSAValue, SSAValue]) -> Index:
    return Index(index.constant, tuple((twins.get(value, value), factor) for value, factor in index.terms))


def _through_both(whole: Index, edge: Index, item: SSAValue, last: int) -> Index | None:
    """An index that is `whole` while `item` is below `last`, and `edge` when it gets there."""
    gap = edge - whole
    missing = gap - (Index.of(item) - last) * gap.coefficient(item)
    if missing.terms or (missing.constant and last > 1):
        return None
    return whole + Index.of(item) * missing.constant


def _stops_at_the_edge(whole: tile.IndexedOp, edge: tile.IndexedOp) -> bool:
    """Whether all that the block of `whole` has beyond that of `edge` lies outside the tensor."""
    if not (isinstance(whole, tile.BlockAccessOp) and isinstance(edge, tile.BlockAccessOp)):
        return True
    sides = zip((edge.row_axis, -1), tile.shape_of(whole.block), tile.shape_of(edge.block), strict=True)
    return all(
        full == size
        or (
            axis is not None
            and full > size
            and edge.origin[axis] + size == Index(tile.shape_of(edge.tensor)[axis])
        )
        for axis, full, size in sides
    )
