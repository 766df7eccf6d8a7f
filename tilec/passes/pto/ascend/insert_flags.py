"""Orders the pipes of a kernel whose tiles have addresses."""

from collections import defaultdict
from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Operation, SSAValue
from xdsl.passes import ModulePass
from xdsl.rewriter import InsertPoint

from tilec.dialects import pto, tile
from tilec.dialects.config import chip_of
from tilec.dialects.pto import Core, Pipe, SetFlagOp, WaitFlagOp, pipe_of, tile_of
from tilec.dialects.pto.ascend import check_kernel
from tilec.dialects.pto.buffers import address_of
from tilec.dialects.pto.work import contended_tensors
from tilec.dialects.tile import Index, IndexLike
from tilec.hardware.ascend import AscendChip
from tilec.ir.builder import Builder
from tilec.ir.integers import Integers
from tilec.ir.rewriting import gather_constants, ops_in
from tilec.passes.pto.ascend.drafts import is_exchange
from tilec.passes.pto.ascend.handovers import Handover, handovers
from tilec.support.diagnostics import Error

_SLOTS = 2
_FIRST_FREE_SLOT = {Core.CUBE: _SLOTS, Core.VECTOR: 3 * _SLOTS}
"""Cross-core ids, by the core that stores. Those just below say that a slot of an exchange is full."""
_DRAM_PAIRS = ({Pipe.FIX, Pipe.VEC_MTE2}, {Pipe.MTE3, Pipe.CUBE_MTE2}, {Pipe.FIX, Pipe.MTE3})
"""The pipes of different cores that can meet in a tensor. They take the ids after those of the exchanges."""


@dataclass(frozen=True)
class InsertFlags(ModulePass):
    """Put flags between the pipes of each draft kernel that has none, which is then no longer a draft.

    A slot that passes between pipes has a flag that says it is free: the writer waits for it, and the reader
    sets it after its last use. These are set once at the start and awaited at the end. Another says that it is
    full. A slot of an exchange has such a pair too, and any other tensor that pipes share is ordered as a whole.
    """

    name = "pto-insert-flags"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        for kernel in ops_in(op, pto.KernelOp):
            if kernel.draft is not None:
                check_kernel(kernel, chip := chip_of(kernel, AscendChip))
                if not ops_in(kernel, pto.FlagOperation):
                    _Flags(kernel, chip).insert()
                gather_constants(kernel, InsertPoint.at_start(kernel.body.block))
                kernel.draft = None


def _after(op: Operation) -> Builder:
    return Builder.after(op.next_op if isinstance(op.next_op, pto.TAssignOp) else op)


class _Flags:
    def __init__(self, kernel: pto.KernelOp, chip: AscendChip) -> None:
        self.kernel, self.chip, self.integers = kernel, chip, Integers()
        self.slots = defaultdict[tuple[Pipe, Pipe], dict[object, int]](dict)
        """The id of each slot's flag, from its reader to its writer."""

    def insert(self) -> None:
        for each in handovers(self.kernel):
            self._guard_slot(each)
        for tensor, transfers in contended_tensors(self.kernel).items():
            for op in transfers:
                self._guard_exchange(op) if is_exchange(tensor) else self._guard_tensor(op, transfers)
        body = self.kernel.body.block
        start, end = Builder(InsertPoint.at_start(body), self.kernel), Builder.at_end(body, self.kernel)
        for (reader, writer), ids in self.slots.items():
            for id in ids.values():
                start.insert(SetFlagOp(reader, writer, id))
                end.insert(WaitFlagOp(reader, writer, id))

    def _guard_slot(self, handover: Handover) -> None:
        """Both flags have the slot's id, so neither can be set again until the other pipe has cleared it."""
        for reader in handover.readers:
            writer, id = handover.writer, self._slot_id(handover, self.slots[reader, handover.writer])
            Builder.before(handover.first).insert(WaitFlagOp(reader, writer, id))
            _after(handover.last).insert(SetFlagOp(reader, writer, id))
            for value in handover.tiles:
                if any(pipe_of(use.operation) is reader for use in value.uses):
                    made = value.owner
                    builder = _after(made) if isinstance(made, Operation) else Builder.after_definition(value)
                    builder.insert(SetFlagOp(writer, reader, id))
                    builder.insert(WaitFlagOp(writer, reader, id))

    def _slot_id(self, handover: Handover, ids: dict[object, int]) -> Index:
        """An address is fixed, or one of two."""
        address, location = address_of(handover.tiles[0]), tile_of(handover.tiles[0]).location
        turn, stride = address.terms[0] if address.terms else (None, 0)
        if len(address.terms) > 1 or (turn is not None and not self._is_bit(turn)):
            fix = "choose between two addresses by an index that is 0 or 1, or write the flags by hand"
            raise Error(
                "tilec cannot tell which slot this tile takes", handover.first, fix=fix, kind="tile-address"
            )
        first, second = (ids.setdefault((location, address.constant + at), len(ids)) for at in (0, stride))
        if len(ids) >= self.chip.flags:
            message = f"{handover.writer} hands tiles over at more than {self.chip.flags - 1} addresses"
            raise Error(message, handover.first, fix="let tiles share addresses", kind="flag-id")
        return Index(first) if turn is None else Index.of(turn) * (second - first) + first

    def _is_bit(self, value: SSAValue) -> bool:
        least, most = self.integers.bounds(value)
        return least >= 0 and most <= 1

    def _meet(self, builder: Builder, *pipes: Pipe) -> None:
        """Two pipes wait for each other. With one flag, its setter could run ahead and set it again."""
        (one, other), id = sorted(pipes), self.chip.flags - 1
        if one.core is not other.core:
            id = max(_FIRST_FREE_SLOT.values()) + _SLOTS + _DRAM_PAIRS.index({one, other})
        for source, target in ((one, other), (other, one)):
            builder.insert(SetFlagOp(source, target, id))
            builder.insert(WaitFlagOp(source, target, id))

    def _guard_tensor(self, op: pto.TransferOperation, transfers: list[pto.TransferOperation]) -> None:
        pipe, writes = pipe_of(op), isinstance(op, pto.TStoreOp)
        others = {pipe_of(other) for other in transfers if writes or isinstance(other, pto.TStoreOp)}
        for other in Pipe:
            if pipe and other in others and other is not pipe:
                self._meet(Builder.before(op), other, pipe)

    def _guard_exchange(self, op: pto.TransferOperation) -> None:
        from_cube = pipe_of(op) in (Pipe.FIX, Pipe.VEC_MTE2)
        writer, reader = (Pipe.FIX, Pipe.VEC_MTE2) if from_cube else (Pipe.MTE3, Pipe.CUBE_MTE2)
        first = _FIRST_FREE_SLOT[writer.core]
        self.slots[reader, writer] = {slot: first + slot for slot in range(tile.shape_of(op.tensor)[0])}
        free: tuple[Pipe, Pipe, IndexLike] = reader, writer, op.origin[0] + first
        full: tuple[Pipe, Pipe, IndexLike] = writer, reader, op.origin[0] + (first - _SLOTS)
        before, after = (free, full) if isinstance(op, pto.TStoreOp) else (full, free)
        Builder.before(op).insert(WaitFlagOp(*before))
        _after(op).insert(SetFlagOp(*after))
