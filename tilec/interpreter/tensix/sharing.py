"""Which kernels of a program share which memory, and so where the interpreter must look for races."""

from __future__ import annotations

from collections import defaultdict

from xdsl.ir import Operation, SSAValue

from tilec.analysis.tensix import effects as fx
from tilec.analysis.tensix.layout import Memory, owner_of
from tilec.analysis.tensix.queues import check_owners
from tilec.analysis.tensix.semantics import effects_of
from tilec.dialects import cb, tensix, tile


class Sharing:
    def __init__(self, program: tensix.ProgramOp) -> None:
        self.owners = check_owners(program)
        self.crosses_cores = False
        self.written: dict[SSAValue, None] = {}
        """The tensors that the program writes to."""
        self.contended: set[Memory] = set()
        """L1 that several kernels reach other than through the two ends of one buffer, so that it may be raced for."""
        self._users: dict[Memory | SSAValue, set[tensix.KernelOp]] = defaultdict(set)
        self.effects: dict[Operation, list[fx.Effect]] = {}
        for kernel in program.kernels:
            for op in kernel.body.walk():
                self.effects[op] = effects_of(op)
                for effect in self.effects[op]:
                    self._note_effect(effect, kernel)
        for memory in program.memories:
            owner = owner_of(memory)
            if (owner is not memory or isinstance(memory, cb.ScratchOp)) and len(self._users[owner]) > 1:
                self.contended.add(owner)

        self.private = {buffer for buffer in program.buffers if len(self._ends(buffer)) < 2}
        """Buffers that have the same kernel at both ends."""
        may_race = self.contended or program.semaphores or any(len(self._users[t]) > 1 for t in self.written)
        self.clocked = set(program.buffers) - self.private if may_race else set()
        """Buffers whose pushes and pops must carry clocks."""

    def _ends(self, buffer: cb.BufferOp) -> set[tensix.KernelOp]:
        return {kernel for is_back in (False, True) for kernel in self.owners.get((buffer, is_back), ())}

    def _note_effect(self, effect: fx.Effect, kernel: tensix.KernelOp) -> None:
        match effect:
            case fx.Touch(span):
                self._users[owner_of(span.memory)].add(kernel)
            case fx.Transfer(near, fx.Pages(tensor), reads):
                self._users[owner_of(near.memory)].add(kernel)
                self._users[storage := tile.storage_of(tensor)].add(kernel)
                if not reads:
                    self.written[storage] = None
            case fx.Transfer(near, fx.L1Slice(far)):
                self._users[owner_of(near.memory)].add(kernel)
                self.contended.add(owner_of(far))
                self.crosses_cores = True
            case fx.SemaphoreCopy() | fx.Increment():
                self.crosses_cores = True
