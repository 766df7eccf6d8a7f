"""Which kernels of a program share which memory, and so where the interpreter must look for races."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Hashable

from xdsl.ir import Operation, SSAValue

from tilec.analysis.tensix import effects as fx
from tilec.analysis.tensix.layout import Memory, aliased_in, owner_of, tensor_under
from tilec.analysis.tensix.queues import check_owners
from tilec.analysis.tensix.semantics import effects_of, spans_of
from tilec.analysis.tensix.threads import is_packers
from tilec.dialects import cb, tensix, tile
from tilec.dialects.kernel import Engine


class Sharing:
    def __init__(self, program: tensix.ProgramOp) -> None:
        self.owners = check_owners(program)
        self.partial = program.partial_declarations
        self.crosses_cores = self.waits_for_minimum = False
        self.written: dict[SSAValue, None] = {}
        """The tensors that the program writes to."""
        self.contended: set[Memory] = set()
        """L1 that several kernels reach other than through the two ends of one buffer, so that it may be raced for."""
        self.receiving: set[Memory] = set()
        """The buffers that a transfer from L1 writes to."""
        self._watched: set[Memory] = set()
        """Contended L1 where pushes and pops do not stand for the consumer's reads."""
        self._sent, self._changed = set[Memory](), set[Memory]()
        """Buffers that the producer sends from, and those that the consumer writes to."""
        self._users: dict[Memory | SSAValue, set[Hashable]] = defaultdict(set)
        self.effects: dict[Operation, list[fx.Effect]] = {}
        for kernel in program.kernels:
            for op in kernel.body.walk():
                self.effects[op] = effects_of(op)
                for effect in self.effects[op]:
                    self._note_effect(effect, kernel)
        self.resident = {it.over for it in program.memories if it.over in self.written}
        """The written tensors that buffers lie over. Transfers of their pages go to those shards."""
        aliased = aliased_in(program)
        for owner in dict.fromkeys(map(owner_of, program.memories)):
            if owner.over is not None and owner.over not in self.written:
                continue
            if owner in aliased or isinstance(owner, cb.ScratchOp) or owner in self._sent & self._changed:
                self._watched.add(owner)
                is_paged = owner.over is not None and self._users[owner.over]
                self.contended.update([owner] if len(self._users[owner]) > 1 or is_paged else [])

        self.private = {buffer for buffer in program.buffers if len(self._ends(buffer)) < 2}
        """Buffers that have the same kernel at both ends."""
        is_intricate = self.contended & self._watched or any(len(self._users[t]) > 1 for t in self.written)
        may_race = is_intricate or self.contended or program.semaphores
        self.clocked = set(program.buffers) - (set() if is_intricate else self.private) if may_race else set()
        """Buffers whose pushes and pops must carry clocks."""

    def is_recorded(self, touch: fx.Touch) -> bool:
        owner = owner_of(touch.span.memory)
        return owner in self.contended and (touch.writes or touch.span.is_back or owner in self._watched)

    def _ends(self, buffer: cb.BufferOp) -> set[tensix.KernelOp]:
        return {kernel for is_back in (False, True) for kernel in self.owners.get((buffer, is_back), ())}

    def _note_effect(self, effect: fx.Effect, kernel: tensix.KernelOp) -> None:
        for span, writes in spans_of([effect]):
            if writes and (under := tensor_under(span.memory)) is not None:
                self.written[under] = None
        match effect:
            case fx.Touch(span, writes) | fx.Transfer(span, _, writes):
                if writes and not span.is_back:
                    self._changed.add(owner_of(span.memory))
                elif not writes and span.is_back:
                    self._sent.add(owner_of(span.memory))
        match effect:
            case fx.Touch(span):
                is_packer = kernel.engine is Engine.COMPUTE and is_packers(effect)
                self._users[owner_of(span.memory)].add((kernel, "packer") if is_packer else kernel)
            case fx.Transfer(near, fx.Pages(tensor), reads):
                self._users[owner_of(near.memory)].add(kernel)
                self._users[storage := tile.storage_of(tensor)].add(kernel)
                if not reads:
                    self.written[storage] = None
            case fx.Transfer(near, fx.L1Slice(far) as span, reads):
                self.receiving.update([] if reads else [far])
                self._watched.update([] if reads or span.is_back else [owner_of(far)])
                self._users[owner_of(near.memory)].add(kernel)
                self.contended.add(owner_of(far))
                self.crosses_cores = True
            case fx.SemaphoreWait(exact=False):
                self.waits_for_minimum = True
            case fx.SemaphoreCopy() | fx.SemaphoreWrite() | fx.Increment():
                self.crosses_cores = True
