"""The state of the chip during a launch: each core's L1, and what all the cores share."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cache, partial

from xdsl.ir import SSAValue

from tilec.analysis.tensix import queues
from tilec.analysis.tensix.layout import Memory, owned_bytes, owner_of, place_memories, start_of
from tilec.analysis.tensix.semaphores import Semaphore
from tilec.dialects import cb, tensix
from tilec.dialects.tensix import Core
from tilec.hardware.tensix import TensixChip
from tilec.interpreter.stats import Stats
from tilec.interpreter.tensix.datapath import Datapath
from tilec.interpreter.tensix.l1 import Allocation, Area, Region
from tilec.interpreter.tensix.memory import ShadowOrigins, unwritten
from tilec.interpreter.tensix.ports import BufferPort
from tilec.interpreter.tensix.shards import Shards
from tilec.interpreter.tensix.sharing import Sharing
from tilec.ir.rewriting import ops_in
from tilec.support.findings import report


class CoreSetup:
    """What a program sets up, read from the IR once. A core gets even what it lacks, but may not use that."""

    def __init__(self, program: tensix.ProgramOp, chip: TensixChip, origins: ShadowOrigins) -> None:
        self.cores, self.sharing, self.semaphores = program.cores, Sharing(program), program.semaphores
        placed = place_memories(program, chip)
        self.areas = {memory: (owner_of(memory), start_of(memory), memory.size) for memory in placed}
        self.allocations = {
            memory: Allocation(
                memory,
                at.address - memory.offset,
                owned_bytes(memory, chip),
                0
                if isinstance(memory, cb.ScratchOp) and memory.zeros
                else origins.number(unwritten(memory.over or memory, memory)),
            )
            for memory, at in placed.items()
            if owner_of(memory) is memory
        }
        self.buffers = {buffer: (buffer.pages, buffer.page_size) for buffer in program.buffers}
        kernels = [(kernel, kernel.cores) for kernel in program.kernels]
        ends = cache(partial(queues.open_ends, buffers=program.buffers))
        self.open_ends = {
            core: ends(tuple(it for it, cores in kernels if core in cores)) for core in self.cores
        }


class Worker:
    """The L1 of one core, and what its kernels share there."""

    def __init__(self, core: Core, declared: CoreSetup, regions: Mapping[Memory, Region]) -> None:
        """`regions` are by owner."""
        self._core, self._declared, self._open_ends = core, declared, declared.open_ends[core]
        self._own = [region for owner, region in regions.items() if owner.over is None]
        self.areas = {
            memory: Area(regions[owner], memory, *bytes) for memory, (owner, *bytes) in declared.areas.items()
        }
        self.semaphores = {semaphore: Semaphore(semaphore, core) for semaphore in declared.semaphores}
        self.ports: dict[tuple[cb.BufferOp, bool], BufferPort] = {}
        for buffer in declared.buffers:
            front, back = self.new_port(buffer, False), self.new_port(buffer, True)
            self.ports[buffer, False], self.ports[buffer, True] = front, back.connect(front)

    def new_port(self, buffer: cb.BufferOp, is_back: bool) -> BufferPort:
        port = BufferPort(buffer, *self._declared.buffers[buffer], is_back, self.areas[buffer].region)
        if (buffer, is_back) in self._open_ends:
            port.resume(0, port.capacity, 0)
        return port

    def close(self) -> None:
        """Break the reference cycles among its parts, so that their memory is freed now."""
        for part in (*self._own, *self.ports.values(), *self.semaphores.values()):
            vars(part).clear()

    def check_empty(self) -> None:
        for (buffer, is_back), back in self.ports.items():
            if is_back and queues.has_pages_left(back):
                pushes = (
                    op
                    for op in ops_in(buffer.parent_op() or buffer, cb.PushBackOp)
                    if op.buffer is buffer.result
                )
                *_, last = (op for op in pushes if self._core in tensix.kernel_of(op).cores)
                report(queues.pages_left(last, back))


@dataclass
class LaunchState:
    chip: TensixChip
    stats: Stats
    declared: CoreSetup
    path: Datapath
    workers: dict[Core, Worker] = field(default_factory=dict[Core, Worker])
    """The cores that are running now."""
    shards: dict[SSAValue, Shards] = field(default_factory=dict[SSAValue, Shards])
    """Of the tensors that buffers lie over."""
