"""Rebuilding a launch op by op, and deciding where each of its blocks is kept.

A block is *resident* if it can be computed whole. Any other is computed piece by piece inside the loops of
each store that needs it, unless that would repeat costly work or read memory that has since changed. Then it
goes to *scratch* at once.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from functools import partial

from xdsl.dialects import scf
from xdsl.ir import Block, Operation, OpResult, SSAValue
from xdsl.rewriter import InsertPoint, Rewriter

from tilec.dialects import tile
from tilec.ir.rewriting import erase_unused, ops_in, values_from_outside
from tilec.passes.tile.accumulators import Accumulator, accumulators_in, dissolve_interrupted_accumulators
from tilec.passes.tile.cut_blocks.pieces import Pieces, is_block
from tilec.passes.tile.cut_blocks.shapes import Shape, best_piece, holds, multiplies
from tilec.passes.tile.target import BlockLimits
from tilec.passes.tile.tiling.interface import Blocks, is_reduction
from tilec.passes.tile.tiling.windows import Segment, Window, window_at_origin
from tilec.support.diagnostics import Error, position_of

_DEEPEST_EXPRESSION = 64
"""Ops that may be recomputed in a row. It bounds the code for a piece, and the search for its shape."""

_CHEAP = tile.LoadOp | tile.FillOp | tile.IotaOp | tile.CastOp | tile.TransposeOp | tile.BroadcastOp


def cut_launch(launch: tile.LaunchOp, limits: BlockLimits) -> tuple[tile.LaunchOp, list[OpResult]]:
    """Insert a copy of `launch` whose blocks are within `limits`. Returns it and its scratch tensors."""
    source, cut = launch.clone(), launch.clone_without_regions()
    Rewriter.insert_op([source, cut], InsertPoint.before(launch))
    cut.body.add_block(Block(arg_types=launch.body.block.arg_types))
    cutter = _Cutter(source, cut, limits)
    cutter.cut_block(source.body.block, cut.indices)
    Rewriter.erase_op(source)
    dissolve_interrupted_accumulators(cut)
    erase_unused(cut)
    return cut, cutter.pieces.allocated


def _shape(value: SSAValue) -> Shape:
    rows, columns = tile.shape_of(value)
    return rows, columns


class _Cutter:
    def __init__(self, source: tile.LaunchOp, cut: tile.LaunchOp, limits: BlockLimits) -> None:
        self.limits = limits
        self.pieces = Pieces(cut, limits)
        self.builder = self.pieces.builder
        self._depths: dict[SSAValue, int] = {}
        self._written = {tile.storage_of(store.tensor) for store in ops_in(source, tile.StoreOp)}
        self._piecewise_sums: set[SSAValue] = set()
        self._piecewise_loops: set[Operation] = set()
        self._whole_sums: set[SSAValue] = set()
        for accumulator in accumulators_in(source):
            self._plan(accumulator)

    def _plan(self, accumulator: Accumulator) -> None:
        """A sum too large for the matrix unit is best finished for one piece before the next begins."""
        sums = set(accumulator.values)
        if all(map(self._accumulates_whole, accumulator.matmuls)):
            self._whole_sums |= sums
        elif all(self._only_accumulates(loop, sums) for loop in accumulator.loops):
            self._piecewise_sums.update(accumulator.values[:-1])
            self._piecewise_loops.update(accumulator.loops)
        else:
            accumulator.dissolve()

    def _accumulates_whole(self, op: tile.MatmulOp) -> bool:
        shape, depth = _shape(op.result), min(_shape(op.lhs)[1], self.limits.granule)
        fits = holds(self.limits, shape, tile.element_of(op.result))
        return fits and multiplies(self.limits, *shape, depth, tile.element_of(op.lhs))

    def _only_accumulates(self, loop: scf.ForOp, sums: set[SSAValue]) -> bool:
        return len(loop.results) == 1 and not any(
            isinstance(op, tile.StoreOp | scf.IfOp)
            or self._may_go_stale(op)
            or (is_reduction(op) and sums.isdisjoint(op.results))
            for op in loop.body.ops
        )

    def _may_go_stale(self, op: Operation | Block) -> bool:
        return isinstance(op, tile.LoadOp) and tile.storage_of(op.tensor) in self._written

    def cut_block(self, block: Block, indices: Sequence[SSAValue]) -> None:
        for old, new in zip(block.args, indices, strict=False):
            self.pieces.scalars[old] = new
            new.name_hint = old.name_hint
        for op in block.ops:
            self.builder.at = position_of(op)
            self.pieces.forget()
            match op:
                case scf.ForOp() if op not in self._piecewise_loops:
                    self._cut_loop(op)
                case scf.IfOp():
                    self._cut_branches(op)
                case tile.StoreOp():
                    self._write(op.value, partial(self.pieces.store_piece, op))
                case scf.YieldOp():
                    pass
                case _ if any(map(is_block, op.results)):
                    for result in op.results:
                        self._define(op, result)
                case _:
                    self.builder.insert(op.clone(self.pieces.scalars))

    def _define(self, op: Operation, value: SSAValue) -> None:
        if self._is_cheap(op):
            self.pieces.cheap.add(value)
        if value in self._piecewise_sums:
            return
        if value in self._whole_sums and isinstance(op, tile.MatmulOp) and not self._is_whole(value):
            self._save(op.lhs)
            self._save(op.rhs)
        if self._is_whole(value):
            self.pieces.resident[value] = self.pieces.block(value, window_at_origin(_shape(value))).value
            return
        self._depths[value] = 1 + max((self._depths.get(operand, 0) for operand in op.operands), default=0)
        is_repeated = is_reduction(op) and not _is_written_once(op)
        if is_repeated or self._may_go_stale(op) or self._depths[value] > _DEEPEST_EXPRESSION:
            self._save(value)

    def _is_cheap(self, op: Operation) -> bool:
        if not isinstance(op, _CHEAP) or self._may_go_stale(op):
            return False
        return isinstance(op, tile.LoadOp) or self.pieces.cheap.issuperset(filter(is_block, op.operands))

    def _is_whole(self, value: SSAValue) -> bool:
        return self.pieces.accepts(value, _shape(value))

    def _whole(self, value: SSAValue) -> SSAValue:
        """A value that local memory can hold, whether or not it could be computed in one piece."""
        if not is_block(value):
            return self.pieces.scalar(value)
        if not self.pieces.has(value):
            self._save(value)
        self.pieces.forget()
        return self.pieces.block(value, window_at_origin(_shape(value))).value

    def _save(self, value: SSAValue) -> None:
        scratch = self.pieces.new_scratch(value)
        self._write(value, partial(scratch.store, self.builder))
        self.pieces.scratch[value] = scratch
        self._depths[value] = 0
        self.pieces.forget()

    def _write(self, value: SSAValue, put: Callable[[SSAValue, Window], None]) -> None:
        """Build `put` for every piece of `value`."""
        self.pieces.forget()
        rows, columns = shape = _shape(value)
        is_product = any(isinstance(read.owner, tile.MatmulOp | scf.ForOp) for read in self._unbuilt(value))
        piece = best_piece(
            shape, self.limits.granule, partial(self.pieces.accepts, value), is_product=is_product
        )
        if piece is None:
            raise Error(
                f"no piece of this {tile.spell_shape(shape)} block is small enough for the target", value
            )

        height, width = piece

        def write_row(down: Segment, _: Blocks) -> Blocks:
            def write_piece(across: Segment, _: Blocks) -> Blocks:
                put(self.pieces.block(value, (down, across)).value, (down, across))
                return []

            return self.pieces.sweep(columns, width, [], write_piece, "piece")

        self.pieces.sweep(rows, height, [], write_row, "piece")

    def _unbuilt(self, *values: SSAValue) -> set[SSAValue]:
        """The blocks that must be computed to get a piece of each of `values`."""
        found, waiting = set[SSAValue](), list(values)
        while waiting:
            if (value := waiting.pop()) not in found and not self.pieces.has(value):
                found.add(value)
                waiting += _blocks_read(value)
        return found

    def _cut_branches(self, op: scf.IfOp) -> None:
        if op.results:
            raise Error("an scf.if with results cannot be cut", op, fix="store from inside its branches")
        with self.builder.when(self.pieces.scalar(op.cond)) as branch:
            self.cut_block(op.true_region.block, ())
        for block in op.false_region.blocks:
            with self.builder.otherwise(branch):
                self.cut_block(block, ())

    def _cut_loop(self, op: scf.ForOp) -> None:
        """What the loop carries stays in local memory if it can, and else lives in scratch."""
        body = op.body.block
        assert body.last_op is not None
        index, *arguments = body.args
        homes = {
            at: self.pieces.new_scratch(value) for at, value in enumerate(arguments) if self._is_large(value)
        }
        small = [at for at in range(len(arguments)) if at not in homes]
        for at, home in homes.items():
            self._write(op.iter_args[at], partial(home.store, self.builder))
            self.pieces.scratch[arguments[at]] = self.pieces.scratch[op.results[at]] = home
        start, stop, step = map(self.pieces.scalar, (op.lb, op.ub, op.step))
        carried = [self._whole(op.iter_args[at]) for at in small]
        with self.builder.loop(stop, start=start, step=step, carried=carried, name=index.name_hint) as loop:
            self._bind([arguments[at] for at in small], loop.carried)
            self.cut_block(body, [loop.index])
            yielded = body.last_op.operands
            loop.carried = [self._whole(yielded[at]) for at in small]
            large: set[SSAValue] = {arguments[at] for at in homes}
            for at in homes:
                if not self._updates_in_place(yielded[at], arguments[at], large):
                    self._save(yielded[at])
            for at, home in homes.items():
                self._write(yielded[at], partial(home.store, self.builder))
        self._bind([op.results[at] for at in small], loop.results)

    def _is_large(self, value: SSAValue) -> bool:
        return is_block(value) and not holds(self.limits, _shape(value), tile.element_of(value))

    def _bind(self, old: Sequence[SSAValue], new: Sequence[SSAValue]) -> None:
        for value, replacement in zip(old, new, strict=True):
            (self.pieces.resident if is_block(value) else self.pieces.scalars)[value] = replacement

    def _updates_in_place(self, value: SSAValue, own: SSAValue, carried: set[SSAValue]) -> bool:
        """Whether each piece of `value` reads, of all that is carried, only the same piece of `own`."""
        if value in carried:
            return value is own
        unbuilt = self._unbuilt(value)
        moving = [each for each in unbuilt if not isinstance(each.owner, tile.ElementwiseOp)]
        read = {block for each in unbuilt for block in _blocks_read(each)}
        moved = {block for each in self._unbuilt(*moving) for block in _blocks_read(each)}
        return own not in moved and read & carried <= {own}


def _blocks_read(value: SSAValue) -> list[SSAValue]:
    op = value.owner
    if isinstance(op, Block):
        return []
    in_dram = {access.tensor for access in tile.accesses(op)}
    return [read for read in values_from_outside(op) if is_block(read) and read not in in_dram]


def _is_written_once(op: Operation) -> bool:
    """Whether what `op` gives flows, element for element, into just one store or yield beside it."""
    sinks = set(_sinks(op))
    return len(sinks) == 1 and all(
        isinstance(sink, tile.StoreOp | scf.YieldOp) and sink.parent is op.parent for sink in sinks
    )


def _sinks(op: Operation) -> Iterator[Operation]:
    pending, seen = list[SSAValue](op.results), set[Operation]()
    while pending:
        for user in {use.operation for use in pending.pop().uses} - seen:
            seen.add(user)
            if isinstance(user, tile.ElementwiseOp | tile.TransposeOp):
                pending.append(user.result)
            else:
                yield user
