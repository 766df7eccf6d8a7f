"""One Ascend AI core: buffers of bytes, and pipes that nothing but flags keeps in order.

The scalar program runs first, and only queues ops. The pipes then take turns, each running as far ahead as its
flags allow. Vector clocks also watch the queues fill, so a missing flag is a fault whichever pipe goes first.
"""

from __future__ import annotations

import random
from collections import Counter, defaultdict, deque
from collections.abc import Callable, Generator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial
from typing import Any, ClassVar, NamedTuple

import numpy as np
from xdsl.ir import Operation, SSAValue

from tilec.analysis.footprints import Extent, pattern
from tilec.analysis.pto.order import Flag, PipeOrder, Use, flag_of, use_of
from tilec.codegen.printer import Rules
from tilec.codegen.translator import Translator
from tilec.dialects import pto, tile
from tilec.dialects.pto import Core, Location, Pipe, pipe_of, tile_of
from tilec.dialects.pto.buffers import address_of, origin_of
from tilec.dialects.pto.work import contended_tensors
from tilec.dialects.tile.arrays import Array
from tilec.hardware.ascend import AscendChip
from tilec.interpreter.pto.arithmetic import dtype_of, function_of
from tilec.interpreter.pto.memory import StridedTransfer, TensorMemory, poisoned
from tilec.interpreter.pto.ownership import Ownership
from tilec.interpreter.pto.translate import translate_lookup
from tilec.support.diagnostics import Error

_Queue = tuple[Pipe, int]
"""A pipe, and which of the vector cores has it. The cube's are those of subblock 0."""


class _Tile(NamedTuple):
    valid: Array
    """The valid region, as a view of the buffer."""
    use: Use


class _Queued(NamedTuple):
    op: Operation
    work: Callable[[], None] | Flag


class AiCore:
    def __init__(
        self,
        index: int,
        chip: AscendChip,
        subblocks: int,
        written: Mapping[SSAValue, Ownership],
        shuffle: random.Random,
    ) -> None:
        self._index, self._written = index, written
        self._chip, self._subblocks, self._shuffle = chip, subblocks, shuffle
        self._buffers: dict[tuple[Location, int], Array] = {}
        self._tiles: dict[tuple[SSAValue, int, int], _Tile] = {}
        self._queues = defaultdict[_Queue, deque[_Queued]](deque)

    @contextmanager
    def issuing(self, subblock: int) -> Generator[None]:
        """Queue the ops of one vector core, and with the first those of the cube."""
        self._subblock, self._order = subblock, PipeOrder(self._chip)
        yield
        self._order.finish()

    def _queue(self, op: Operation, pipe: Pipe, work: Callable[[], None] | Flag) -> None:
        if pipe.core is Core.VECTOR or not self._subblock:
            self._queues[pipe, self._subblock].append(_Queued(op, work))

    def tile(self, value: SSAValue, address: int) -> _Tile:
        if (key := (value, address, self._subblock)) not in self._tiles:
            type = tile_of(value)
            assert isinstance(value.owner, Operation)
            use, home = use_of(value, address, value.owner, self._chip), (type.location, self._subblock)
            if home not in self._buffers:
                self._buffers[home] = poisoned((self._chip.capacity(type.location),), np.dtype(np.uint8))
            whole = np.ndarray(type.shape, dtype_of(type), self._buffers[home], address)
            self._tiles[key] = _Tile(whole[: type.valid[0], : type.valid[1]], use._replace(writes=False))
        return self._tiles[key]

    def signal(self, op: pto.FlagOperation, id: int) -> None:
        flag = flag_of(op, id, self._chip)
        self._order.signal(op, flag)
        self._queue(op, op.pipe, flag)

    def compute(
        self, op: Operation, pipe: Pipe, function: Callable[..., Array], result: _Tile, *operands: Any
    ) -> None:
        reads = [each.use for each in operands if isinstance(each, _Tile)]
        self._order.access(op, pipe, [*reads, result.use._replace(writes=True)])
        arguments = [each.valid if isinstance(each, _Tile) else each for each in operands]
        self._queue(op, pipe, lambda: np.copyto(result.valid, function(*arguments)))

    def transfer(self, transfer: _Transfer, tile: _Tile, memory: TensorMemory, offset: int) -> None:
        loads = isinstance(transfer.op, pto.TLoadOp)
        self._order.access(
            transfer.op, transfer.pipe, [tile.use._replace(writes=loads), *transfer.uses(offset)]
        )
        self._queue(
            transfer.op, transfer.pipe, partial(self._move, transfer, tile, memory, offset, self._subblock)
        )

    def _move(
        self, transfer: _Transfer, tile: _Tile, memory: TensorMemory, offset: int, subblock: int
    ) -> None:
        if isinstance(transfer.op, pto.TLoadOp):
            np.copyto(tile.valid, transfer.load(memory, offset))
        else:
            transfer.store(memory, offset, tile.valid)
        if owners := self._written.get(transfer.storage):
            owners.ai_cores.claim(transfer, offset, self._index)
            if self._subblocks > 1 and transfer.pipe.core is Core.VECTOR:
                owners.vector_cores.claim(transfer, offset, self._index * self._subblocks + subblock)

    def run(self) -> None:
        """No wait blocks for good, since the order of issue was one in which none does."""
        sets = Counter[tuple[Flag, int]]()
        while ready := [name for name, queue in self._queues.items() if queue]:
            self._shuffle.shuffle(ready)
            for name in ready:
                self._drain(name, sets)

    def _drain(self, name: _Queue, sets: Counter[tuple[Flag, int]]) -> None:
        queue, (pipe, subblock) = self._queues[name], name
        partners = range(self._subblocks) if pipe.core is Core.CUBE else [subblock]
        while queue:
            op, work = queue[0]
            if isinstance(work, Flag):
                crosses_cores = work.source.core is not work.target.core
                flags = [(work, each) for each in (partners if crosses_cores else [subblock])]
                if isinstance(op, pto.SetFlagOp):
                    sets.update(flags)
                elif all(map(sets.__getitem__, flags)):
                    sets.subtract(flags)
                else:
                    return
            else:
                try:
                    work()
                except Error as error:
                    raise error.locate(op) from None
            queue.popleft()


class _Transfer(StridedTransfer):
    def __init__(self, op: pto.TransferOperation, is_contended: bool) -> None:
        super().__init__(op, may_change=False)
        descriptor, pipe = op.descriptor, pipe_of(op)
        assert pipe is not None
        self.pipe, self._size = pipe, descriptor.data_type.bytes(1)
        self._lines = pattern(descriptor.lb0 * self._size, ((descriptor.lb1, descriptor.stride),))
        self.storage = tile.storage_of(op.tensor)
        self._contended = [self.storage] * is_contended

    def uses(self, offset: int) -> Sequence[Use]:
        writes = isinstance(self.op, pto.TStoreOp)
        return [Use(tensor, Extent(offset * self._size, self._lines), writes) for tensor in self._contended]


class AscendTranslator(Translator):
    """Its function takes the `core` and the `subblock` first. A tile is a place, which loops pass on."""

    rules: ClassVar[Rules] = Rules()

    def __init__(self, kernel: pto.KernelOp) -> None:
        super().__init__()
        self.contended = contended_tensors(kernel)

    def place(self, result: SSAValue) -> None:
        if origin_of(result) is result:
            self.define(result, f"core.tile({self.capture(result)}, {self[address_of(result)]})")
        else:
            assert isinstance(result.owner, pto.TMatmulAccOp)
            self.bind(result, self[result.owner.accumulator])


@AscendTranslator.rules.on(
    pto.ElementwiseOperation, pto.MovementOperation, pto.MatmulOperation, pto.RowExpandBinaryOperation
)
def _translate_compute(out: AscendTranslator, op: Operation) -> None:
    out.place(op.results[0])
    fixed = map(out.capture, (op, pipe_of(op), function_of(op)))
    out.line(f"core.compute({out.arguments([*fixed, op.results[0], *op.operands])})")


@AscendTranslator.rules.on(pto.TransferOperation)
def _translate_transfer(out: AscendTranslator, op: pto.TransferOperation) -> None:
    if isinstance(op, pto.TLoadOp):
        out.place(op.result)
    transfer = out.capture(_Transfer(op, tile.storage_of(op.tensor) in out.contended))
    out.line(f"core.transfer({out.arguments([transfer, op.tile, op.tensor, op.offset])})")


@AscendTranslator.rules.on(pto.FlagOperation)
def _translate_flag(out: AscendTranslator, op: pto.FlagOperation) -> None:
    out.line(f"core.signal({out.capture(op)}, {out[op.number]})")


@AscendTranslator.rules.on(pto.TAssignOp)
def _translate_assign(out: AscendTranslator, op: pto.TAssignOp) -> None:
    """The op before it has placed the tile."""


@AscendTranslator.rules.on(pto.SubblockOp)
def _translate_subblock(out: AscendTranslator, op: pto.SubblockOp) -> None:
    out.bind(op.result, "subblock")


AscendTranslator.rules.on(tile.LookupOp)(translate_lookup)
