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
from tilec.ir.builder import Builder
from tilec.ir.rewriting import erase_unused, ops_in, values_from_outside
from tilec.passes.tile.accumulators import Accumulator, accumulators_in, dissolve_interrupted_accumulators
from tilec.passes.tile.cut_blocks.pieces import (
    Pieces,
    Window,
    extent,
    is_block,
    summed_extent,
    window_at_origin,
)
from tilec.passes.tile.cut_blocks.scratch import Scratch
from tilec.passes.tile.cut_blocks.shapes import Shape, best_piece, holds, multiplies
from tilec.passes.tile.target import BlockLimits
from tilec.support.diagnostics import Error, position_of

_DEEPEST_EXPRESSION = 64
"""Ops that may be recomputed in a row. Building a piece recurses through them."""

_COSTLY = tile.MatmulOp | tile.ReduceOp | scf.ForOp
_FREE = tile.LoadOp | tile.FillOp | tile.IotaOp | tile.CastOp | tile.TransposeOp | tile.BroadcastOp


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
    return cut, cutter.allocated


def _shape(value: SSAValue) -> Shape:
    rows, columns = tile.shape_of(value)
    return rows, columns


class _Cutter:
    def __init__(self, source: tile.LaunchOp, cut: tile.LaunchOp, limits: BlockLimits) -> None:
        self.cut = cut
        self.limits = limits
        self.builder = Builder.at_end(cut.body.block, position_of(source))
        self.pieces = Pieces(self.builder, limits, self)
        self.resident: dict[SSAValue, SSAValue] = {}
        self.scratch: dict[SSAValue, Scratch] = {}
        self.allocated: list[OpResult] = []
        self._depths: dict[SSAValue, int] = {}
        self._written = {tile.storage_of(store.tensor) for store in ops_in(source, tile.StoreOp)}
        self._piecewise_links: set[SSAValue] = set()
        self._piecewise_loops: set[Operation] = set()
        self._whole_links: set[SSAValue] = set()
        for chain in accumulators_in(source):
            self._plan_chain(chain)

    def _plan_chain(self, chain: Accumulator) -> None:
        """A sum too large for the accumulator is best finished for one piece before the next begins."""
        if all(map(self._accumulates_whole, chain.matmuls)):
            self._whole_links.update(chain.values)
        elif all(self._only_accumulates(loop, chain) for loop in chain.loops):
            self._piecewise_links.update(chain.values[:-1])
            self._piecewise_loops.update(chain.loops)
        else:
            chain.dissolve()

    def _accumulates_whole(self, op: tile.MatmulOp) -> bool:
        shape, depth = _shape(op.result), min(summed_extent(op), self.limits.granule)
        fits = holds(self.limits, shape, tile.element_of(op.result))
        return fits and multiplies(self.limits, *shape, depth, tile.element_of(op.lhs))

    def _only_accumulates(self, loop: scf.ForOp, chain: Accumulator) -> bool:
        return len(loop.results) == 1 and not any(
            isinstance(op, tile.StoreOp | scf.IfOp)
            or self._may_go_stale(op)
            or (isinstance(op, _COSTLY) and not any(result in chain.values for result in op.results))
            for op in loop.body.ops
        )

    def _may_go_stale(self, op: Operation | Block) -> bool:
        return isinstance(op, tile.LoadOp) and tile.storage_of(op.tensor) in self._written

    def has(self, value: SSAValue) -> bool:
        return value in self.resident or value in self.scratch

    def fetch(self, value: SSAValue, window: Window) -> SSAValue:
        if value in self.resident:
            if extent(window) == _shape(value):
                return self.resident[value]
            if self._is_free(value) and self.pieces.can_compute(value, extent(window)):
                return self.pieces.compute(value, window)
            if value not in self.scratch:
                self._spill(value)
        return self.scratch[value].load(self.builder, window)

    def _is_free(self, value: SSAValue) -> bool:
        """Whether any window of `value` can be had again for no more than a load."""
        op = value.owner
        if not isinstance(op, _FREE) or self._may_go_stale(op):
            return False
        return isinstance(op, tile.LoadOp) or all(map(self._is_free, filter(is_block, op.operands)))

    def _spill(self, value: SSAValue) -> None:
        block = self.resident[value]
        point = (
            InsertPoint.at_start(block.owner)
            if isinstance(block.owner, Block)
            else InsertPoint.after(block.owner)
        )
        self.scratch[value] = self._new_scratch(value)
        self.scratch[value].store(Builder(point, position_of(value)), block, window_at_origin(_shape(value)))

    def _new_scratch(self, value: SSAValue) -> Scratch:
        scratch = Scratch(self.cut, value, self.limits)
        self.allocated.append(scratch.tensor)
        return scratch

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
                    self._write(op.value, partial(self._store, op))
                case scf.YieldOp():
                    pass
                case _ if any(map(is_block, op.results)):
                    self._define(op, op.results[0])
                case _:
                    self.pieces.copy_scalar_op(op)

    def _store(self, op: tile.StoreOp, piece: SSAValue, window: Window) -> None:
        self.builder.insert(tile.StoreOp(piece, op.tensor, self.pieces.origin(op, window), op.row_axis))

    def _define(self, op: Operation, value: SSAValue) -> None:
        if value in self._piecewise_links:
            return
        if value in self._whole_links and isinstance(op, tile.MatmulOp) and not self._is_whole(value):
            self._save(op.lhs)
            self._save(op.rhs)
        if self._is_whole(value):
            self.resident[value] = self.pieces.compute(value, window_at_origin(_shape(value)))
            return
        self._depths[value] = 1 + max((self._depths.get(operand, 0) for operand in op.operands), default=0)
        is_repeated = isinstance(op, _COSTLY) and not _is_written_once(op)
        if is_repeated or self._may_go_stale(op) or self._depths[value] > _DEEPEST_EXPRESSION:
            self._save(value)

    def _is_whole(self, value: SSAValue) -> bool:
        return self.pieces.accepts(value, _shape(value))

    def _whole(self, value: SSAValue) -> SSAValue:
        """A value that local memory can hold, whether or not it could be computed in one piece."""
        if not is_block(value):
            return self.pieces.scalar(value)
        if not self.has(value):
            self._save(value)
        self.pieces.forget()
        return self.fetch(value, window_at_origin(_shape(value)))

    def _save(self, value: SSAValue) -> None:
        scratch = self._new_scratch(value)
        self._write(value, partial(scratch.store, self.builder))
        self.scratch[value] = scratch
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

        def write_piece(window: Window) -> Sequence[SSAValue]:
            put(self.pieces.get(value, window), window)
            return ()

        over = self.pieces.over
        over(
            rows,
            piece[0],
            lambda down, _: over(columns, piece[1], lambda across, _: write_piece((down, across))),
        )

    def _unbuilt(self, value: SSAValue) -> list[SSAValue]:
        """The blocks that must be computed to get a piece of `value`."""
        found = [] if self.has(value) else [value]
        for each in found:
            found += [read for read in _blocks_read(each) if read not in found and not self.has(read)]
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
        homes = {at: self._new_scratch(value) for at, value in enumerate(arguments) if self._is_large(value)}
        small = [at for at in range(len(arguments)) if at not in homes]
        for at, home in homes.items():
            self._write(op.iter_args[at], partial(home.store, self.builder))
            self.scratch[arguments[at]] = self.scratch[op.results[at]] = home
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
            (self.resident if is_block(value) else self.pieces.scalars)[value] = replacement

    def _updates_in_place(self, value: SSAValue, own: SSAValue, carried: set[SSAValue]) -> bool:
        """Whether each piece of `value` reads, of all that is carried, only the same piece of `own`."""
        if value in carried:
            return value is own
        unbuilt = self._unbuilt(value)
        moving = [each for each in unbuilt if not isinstance(each.owner, tile.ElementwiseOp)]
        read = {block for each in unbuilt for block in _blocks_read(each)}
        moved = {block for root in moving for each in self._unbuilt(root) for block in _blocks_read(each)}
        return own not in moved and read & carried <= {own}


def _blocks_read(value: SSAValue) -> list[SSAValue]:
    op = value.owner
    if isinstance(op, Block):
        return []
    in_dram = {access.tensor for access in tile.accesses(op)}
    return [read for read in values_from_outside(op) if is_block(read) and read not in in_dram]


def _is_written_once(op: Operation) -> bool:
    """Whether `op`'s result flows, element for element, into just one store or yield beside it."""
    sinks = set(_sinks(op.results[0]))
    return len(sinks) == 1 and all(
        isinstance(sink, tile.StoreOp | scf.YieldOp) and sink.parent is op.parent for sink in sinks
    )


def _sinks(value: SSAValue) -> Iterator[Operation]:
    pending, seen = [value], set[Operation]()
    while pending:
        for user in {use.operation for use in pending.pop().uses} - seen:
            seen.add(user)
            if isinstance(user, tile.ElementwiseOp | tile.TransposeOp):
                pending.append(user.result)
            else:
                yield user
