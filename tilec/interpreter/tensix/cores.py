"""The state of the chip during a launch: each core's L1, and what all the cores share."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field

from xdsl.ir import SSAValue

from tilec.analysis.tensix import queues
from tilec.analysis.tensix.faults import name_of, on_cores
from tilec.analysis.tensix.layout import Memory, owner_of, place_memories
from tilec.analysis.tensix.races import History, Races
from tilec.analysis.tensix.semaphores import Semaphore
from tilec.dialects import cb, tensix
from tilec.dialects.tensix import Core
from tilec.hardware.tensix import TensixChip
from tilec.interpreter.stats import Stats
from tilec.interpreter.tensix.contents import Recent
from tilec.interpreter.tensix.dram import DramTensor
from tilec.interpreter.tensix.l1 import Region
from tilec.interpreter.tensix.memory import ShadowOrigins
from tilec.interpreter.tensix.ports import BufferPort
from tilec.interpreter.tensix.sharing import Sharing
from tilec.support.findings import report


class CoreSetup:
    """What a program sets up on each of its cores, read from the IR once."""

    def __init__(self, program: tensix.ProgramOp, chip: TensixChip) -> None:
        self.cores, self.sharing, self.semaphores = program.cores, Sharing(program), program.semaphores
        placements = place_memories(program, chip)
        self.regions = {
            memory: (owner_of(memory), at.address, memory.size) for memory, at in placements.items()
        }
        self.buffers = {buffer: (buffer.pages, buffer.page_size) for buffer in program.buffers}


class Worker:
    """The L1 of one core, and what its kernels share there."""

    def __init__(self, core: Core, declared: CoreSetup, origins: Mapping[Memory, int], races: Races) -> None:
        self.regions: dict[Memory, Region] = {}
        for memory, (owner, address, size) in declared.regions.items():
            region = self.regions.get(owner) or Region(memory, address, size, origins[memory])
            self.regions[memory] = region
            if memory in declared.sharing.contended:
                region.history = History(
                    lambda memory=memory: f"{name_of(memory)} on {on_cores([core])}", races
                )
        self.semaphores = {semaphore: Semaphore(semaphore, core) for semaphore in declared.semaphores}
        self.ports: dict[tuple[cb.BufferOp, bool], BufferPort] = {}
        for buffer, size in declared.buffers.items():
            front, back = (
                BufferPort(buffer, *size, is_back, self.regions[buffer]) for is_back in (False, True)
            )
            self.ports[buffer, False], self.ports[buffer, True] = front, back.connect(front)

    def close(self) -> None:
        """Break the reference cycles among its parts, so that their memory is freed now."""
        for part in (*self.regions.values(), *self.ports.values(), *self.semaphores.values()):
            vars(part).clear()

    def check_empty(self) -> None:
        for (buffer, is_back), back in self.ports.items():
            if is_back and back.held:
                report(queues.pages_left(buffer, back))


@dataclass
class LaunchState:
    chip: TensixChip
    stats: Stats
    declared: CoreSetup
    tensors: Mapping[SSAValue, DramTensor]
    origins: ShadowOrigins
    workers: dict[Core, Worker] = field(default_factory=dict[Core, Worker])
    """The cores that are running now."""
    blocks: Recent = field(default_factory=Recent)
    """Blocks that were read from tensors which the launch does not write."""
