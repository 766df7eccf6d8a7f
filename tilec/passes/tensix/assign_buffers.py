"""Turns held blocks into one sequential program over circular buffers."""

import math
from collections import defaultdict
from dataclasses import dataclass

from xdsl.dialects import arith, scf
from xdsl.ir import Block, Operation, SSAValue
from xdsl.rewriter import InsertPoint, Rewriter

from tilec.dialects import cb, stage, tensix, tile
from tilec.dialects.config import chip_of, options_of
from tilec.dialects.kernel import Engine
from tilec.dialects.stage import HoldOp, Sharers, Sums
from tilec.dialects.tile import Index
from tilec.dialects.tile.memory import lies_in_lines
from tilec.hardware.tensix import TILE, Format, TensixChip
from tilec.ir.rewriting import ops_in
from tilec.passes.tensix.distribute import SHARD
from tilec.passes.tensix.utils import blocks
from tilec.passes.tensix.utils.blocks import is_tiled, name_of, readers_of, tile_count, tile_shape, uncast
from tilec.passes.tensix.utils.buffers import ROW_BYTES, BufferKind, BufferPool, BufferRole
from tilec.passes.tensix.utils.builder import KernelBuilder
from tilec.passes.tensix.utils.kernel_pass import KernelPass, drop_carried
from tilec.passes.tensix.utils.rows import Rows
from tilec.passes.tensix.utils.windows import REPEATS, window_of
from tilec.passes.tile.accumulators import accumulators_in


@dataclass(frozen=True)
class AssignBuffersPass(KernelPass):
    """Gives each held block a circular buffer, from when it is made until it is last read.

    Loads and stores become `stage.read` and `stage.write`, with a tilize or an untilize for a
    row-major tensor. Blocks of one size and format that are never alive together share a buffer.
    """

    name = "tensix-assign-buffers"

    def rewrite(self, kernel: tensix.KernelOp) -> None:
        assigner = _Assigner(kernel)
        assigner.visit(kernel.body.block)
        assigner.pool.set_depths()
        blocks.erase_unused_blocks(kernel)
        for clamp in ops_in(kernel, arith.MinUIOp):
            clamp.attributes.pop(REPEATS, None)


class _Assigner:
    def __init__(self, kernel: tensix.KernelOp) -> None:
        self.pool = BufferPool(kernel)
        self.dest = kernel.program.dest
        self.tuned = options_of(kernel).tuned
        self.updated = blocks.updated_tensors(kernel)
        self.streams = SHARD in kernel.program.attributes
        self.sharers = {hold.sharers for hold in ops_in(kernel, HoldOp)}
        self.final_users = {
            accumulator.start: accumulator.values[-1].get_user_of_unique_use()
            for accumulator in accumulators_in(kernel)
        }
        self.promised: dict[Operation | tuple[Operation, int], SSAValue] = {}
        """Buffers taken ahead of the op that ends their use: a store, a final sum, a loop's value."""
        self.last_read_at: defaultdict[Operation, list[tuple[SSAValue, int]]] = defaultdict(list)
        self.scratches: dict[Engine, cb.ScratchOp] = {}
        self.token: SSAValue | None = None

    def visit(self, block: Block) -> None:
        for op in list(block.ops):
            after = KernelBuilder.after(op)
            match op:
                case HoldOp():
                    self._fill(op)
                case tile.LoadOp() if isinstance(store := op.result.get_user_of_unique_use(), tile.StoreOp):
                    self.promised[store] = self._read(op, BufferRole.COPY)
                case tile.StoreOp():
                    self._store(op)
                case tile.AccumulatorOp() if isinstance(end := self.final_users[op], HoldOp):
                    if end.sums_in is not Sums.DST:
                        self.promised[end] = self._buffer_for(end)
                case tile.LookupOp():
                    self._look_up(op)
                case scf.ForOp():
                    self._carry(op)
                case _:
                    for inner in (inner for region in op.regions for inner in region.blocks):
                        self.visit(inner)
            for buffer, pages in self.last_read_at.pop(op, ()):
                if pages:
                    after.add(cb.PopFrontOp(buffer, pages))
                self.pool.give_back(buffer)

    def _fill(self, hold: HoldOp) -> None:
        code, load = KernelBuilder.before(hold), hold.input.owner
        if not isinstance(load, tile.LoadOp):
            buffer = self.promised.pop(hold, None) or self._buffer_for(hold)
            code.add(stage.PutOp(hold.input, buffer, hold.sums_in or Sums.DST))
        elif is_tiled(load):
            buffer = self._read(load, BufferRole.INPUT, hold)
        else:
            rows, buffer = self._read(load, BufferRole.INPUT, hold), self._buffer_for(hold)
            code.add(stage.TilizeOp(rows, buffer, *tile_shape(hold.result)))
            self.pool.give_back(rows)
        self._hand_on(buffer, hold.result, code)
        Rewriter.erase_op(hold)
        if isinstance(load, tile.LoadOp):
            Rewriter.erase_op(load)

    def _hand_on(self, buffer: SSAValue, block: SSAValue, code: KernelBuilder) -> None:
        """`block` has been pushed to `buffer`, for the writer, a loop or the expressions that use it."""
        if (owner := _dedicated_to(block)) is None:
            self._read_from(buffer, block, code)
        else:
            block.replace_all_uses_with(code.add(stage.FrontOp(buffer, block.type)).result)
            self.promised[owner] = buffer

    def _buffer_for(self, hold: HoldOp) -> SSAValue:
        """The buffer that the compute engine packs `hold` into."""
        owner, tiles = _dedicated_to(hold.result), tile_count(hold.result)
        if isinstance(owner, tile.StoreOp):
            return self.pool.take(
                BufferKind(BufferRole.OUTPUT, hold.format, tiles), _tensor_name(owner, "out"), hold
            )
        if owner is not None and owner in self.promised:
            return self.promised[owner]
        role = BufferRole.LOCAL if owner is None else BufferRole.CARRIED
        name = name_of(hold.result if owner is None else _carried(*owner))
        return self.pool.take(
            BufferKind(role, hold.format, tiles, False, self._is_direct(hold.format, hold)), name, hold
        )

    def _is_direct(self, format: Format, hold: HoldOp | None = None) -> bool:
        """Whether to unpack straight to DST. Only that keeps f32, and only the matrix unit cannot use it."""
        users = blocks.users_of(hold.result) if hold and hold.format is Format.F32 else []
        only_multiplied = users and all(isinstance(user, tile.MatmulOp) for user in users)
        return format is Format.F32 and self.dest is Format.F32 and not only_multiplied

    def _read_from(self, buffer: SSAValue, block: SSAValue, code: KernelBuilder) -> None:
        """Wait for `block` in `buffer`, and see that it is popped after its last reader."""
        home, pages = code.point.block, tile_count(block)
        readers = {home.find_ancestor_op_in_block(reader) for reader in readers_of(block)}
        last = next((op for op in reversed(home.ops) if op in readers), None)
        # Untilizing waits and pops as it goes, but a later store must not overtake this block's load.
        is_untilized = isinstance(last, tile.StoreOp)
        if not is_untilized or self.updated:
            code.add(cb.WaitFrontOp(buffer, pages))
        front = code.add(stage.FrontOp(buffer, block.type), block.name_hint)
        block.replace_all_uses_with(front.result)
        if last is None:
            code.add(cb.PopFrontOp(buffer, pages))
            self.pool.give_back(buffer)
        else:
            self.last_read_at[last].append((buffer, 0 if is_untilized else pages))

    def _read(self, load: tile.LoadOp, role: BufferRole, hold: HoldOp | None = None) -> SSAValue:
        code = KernelBuilder.before(load)
        if tile.storage_of(load.tensor) in self.updated:
            code.add(stage.FenceOp(self._token(load)))
        sharers = hold.sharers if hold else Sharers.NONE
        is_direct = hold is not None and self._is_direct(blocks.format_in_dram(load), hold)
        buffer = self._transfer_buffer(load, role, is_direct, sharers)
        # Each processor multicasts along the axis that suits its NoC, and neither waits for the other.
        is_crossed = sharers is Sharers.ROW and Sharers.COLUMN in self.sharers
        # A weight that streams from one bank has the reader and its NoC to itself.
        engine = Engine.WRITER if is_crossed or (self.streams and not is_tiled(load)) else Engine.READER
        zeroed = hold.zeroed_axes if hold else ()
        fields = window_of(load, code) | {"zero_rows": 0 in zeroed, "zero_columns": 1 in zeroed}
        fields["nan_flags"] = hold is not None and hold.flags is not None
        self._align(code.call(stage.ReadOp, buffer=buffer, shared=sharers, by=engine, **fields), engine)
        return buffer

    def _store(self, store: tile.StoreOp) -> None:
        code, block = KernelBuilder.before(store), store.value
        if (buffer := self.promised.pop(store, None)) is None:
            front = uncast(block).owner
            assert isinstance(front, stage.FrontOp)
            buffer = self._transfer_buffer(store, BufferRole.OUTPUT)
            code.add(stage.UntilizeOp(buffer, front.buffer, *tile_shape(block)))
        self._align(code.call(stage.WriteOp, buffer=buffer, **window_of(store, code)), Engine.WRITER)
        self.pool.give_back(buffer)
        Rewriter.erase_op(store)
        if isinstance(block.owner, tile.LoadOp):
            Rewriter.erase_op(block.owner)

    def _transfer_buffer(
        self,
        access: tile.BlockAccessOp,
        role: BufferRole,
        is_direct: bool = False,
        sharers: Sharers = Sharers.NONE,
    ) -> SSAValue:
        (height, width), format = tile_shape(access.block), blocks.format_in_dram(access)
        name = _tensor_name(access, "out" if role is BufferRole.OUTPUT else "in")
        if is_tiled(access):
            slot, slots = height * width, 1
        else:
            slot = min(width, ROW_BYTES * TILE // format.tile_bytes) if self.tuned else width
            if isinstance(patches := access.tensor.owner, tile.PatchesOp) and lies_in_lines(access.tensor):
                slot = min(slot, tile_shape(patches.input)[1])  # It is then a run of pixels.
            slots = height * math.ceil(width / slot)
        kind = BufferKind(role, format, slot, not is_tiled(access), is_direct, sharers)
        return self.pool.take(kind, name, access, slots)

    def _align(self, transfer: stage.TransferOp, engine: Engine) -> None:
        """Route rows that the NoC cannot align through the scratch area of their engine."""
        if tile.layout_of(transfer.tensor) is None and (size := Rows(transfer).scratch_bytes):
            if engine not in self.scratches:
                scratch = cb.ScratchOp(size)
                self.scratches[engine] = KernelBuilder.declaring(transfer).add(scratch, f"{engine}_scratch")
            scratch = self.scratches[engine]
            scratch.update(size=max(size, scratch.size))
            transfer.update(through=scratch.result)

    def _token(self, user: Operation) -> SSAValue:
        if self.token is None:
            token = cb.BufferOp(1, Format.I32, page_bytes=chip_of(user, TensixChip).dram_alignment)
            self.token = KernelBuilder.declaring(user).add(token, "written").result
        return self.token

    def _look_up(self, lookup: tile.LookupOp) -> None:
        code = KernelBuilder.before(lookup)
        entry = lookup.origin[0] if lookup.origin else Index()
        result = code.call(stage.LookupOp, lookup.tensor, entry, below=lookup.below).result
        result.name_hint = lookup.result.name_hint
        lookup.result.replace_all_uses_with(result)
        Rewriter.erase_op(lookup)

    def _carry(self, loop: scf.ForOp) -> None:
        """A carried block is at the front of its buffer at the start of each iteration, and after the last."""
        body, after = loop.body.block, KernelBuilder.after(loop)
        assert body.last_op is not None
        carried = [
            (position, self.promised[loop, position])
            for position in range(len(loop.iter_args))
            if (loop, position) in self.promised
        ]
        start = KernelBuilder(InsertPoint.at_start(body), loop)
        for position, buffer in carried:
            block = _carried(loop, position)
            start.add(cb.WaitFrontOp(buffer, tile_count(block)))
            block.replace_all_uses_with(start.add(stage.FrontOp(buffer, block.type), block.name_hint).result)
        self.visit(body)
        for position, buffer in carried:
            KernelBuilder.before(body.last_op).add(cb.PopFrontOp(buffer, tile_count(loop.results[position])))
            self._hand_on(buffer, loop.results[position], after)
        if carried:
            drop_carried(loop, [position for position, _ in carried])


def _dedicated_to(block: SSAValue) -> tile.StoreOp | tuple[scf.ForOp, int] | None:
    """The tiled store, or the loop and position, that `block` exists for."""
    while (use := block.get_unique_use()) is not None:
        match user := use.operation:
            case tile.CastOp():
                block = user.result
            case tile.StoreOp() if is_tiled(user):
                return user
            case scf.ForOp():
                return user, user.iter_args.index(block)
            case scf.YieldOp() if isinstance(loop := user.parent_op(), scf.ForOp):
                return loop, use.index
            case _:
                break
    return None


def _carried(loop: scf.ForOp, position: int) -> SSAValue:
    return loop.body.block.args[position + 1]


def _tensor_name(access: tile.BlockAccessOp, suffix: str) -> str:
    name = access.tensor.name_hint or tile.storage_of(access.tensor).name_hint
    return f"{name}_{suffix}" if name else suffix
