"""What is worked out once for a program and kept from run to run."""

from __future__ import annotations

from collections import defaultdict

from xdsl.ir import SSAValue

from tilec.analysis.tensix import effects as fx
from tilec.analysis.tensix.layout import Memory, check_resources, owner_of, place_memories
from tilec.analysis.tensix.queues import check_owners
from tilec.analysis.tensix.semantics import effects_of
from tilec.dialects import cb, tensix, tile
from tilec.hardware.tensix import TensixChip
from tilec.interpreter.tensix.translate import KernelTranslator


class Plan:
    def __init__(self, program: tensix.ProgramOp, chip: TensixChip, shuffled: bool) -> None:
        tensix.check_split(program)
        check_resources(program, chip)
        self.owners = check_owners(program)
        self.cores, self.buffers, self.semaphores = program.cores, program.buffers, program.semaphores
        self.memories = {
            memory: (owner_of(memory), at.address, memory.size)
            for memory, at in place_memories(program, chip).items()
        }
        self.translators = {kernel: KernelTranslator(kernel, chip, shuffled) for kernel in program.kernels}
        threads = [(core, kernel) for kernel in program.kernels for core in kernel.cores]
        self.threads = {thread: number for number, thread in enumerate(threads)}

        uses = _Uses(program)
        self.written = list(uses.written)
        self.contended = uses.contended()
        """L1 that the windows of one buffer do not keep kernels apart in."""
        needs_clocks = self.contended or self.semaphores or uses.shares_tensors()
        self.ordering_buffers = {
            buffer for buffer in self.buffers if needs_clocks and self._joins_kernels(buffer)
        }
        """Buffers whose pushes and pops must carry clocks."""
        self.groups = [list(self.cores)] if uses.crosses_cores else [[core] for core in self.cores]
        """Cores that must run together. Those that never talk run one by one, in the memory of one."""

    def _joins_kernels(self, buffer: cb.BufferOp) -> bool:
        return (
            len({kernel for is_back in (False, True) for kernel in self.owners.get((buffer, is_back), ())})
            > 1
        )


class _Uses:
    """Which kernels use which memory."""

    def __init__(self, program: tensix.ProgramOp) -> None:
        self.crosses_cores = False
        self.written: dict[SSAValue, None] = {}
        self._remote: set[Memory] = set()
        self._memories: dict[Memory, set[tuple[Memory, tensix.KernelOp]]] = defaultdict(set)
        self._tensors: dict[SSAValue, set[tensix.KernelOp]] = defaultdict(set)
        for kernel in program.kernels:
            for effect in (effect for op in kernel.body.walk() for effect in effects_of(op)):
                match effect:
                    case fx.Touch(span):
                        self._note(span, kernel, False)
                    case fx.Read(source, target) | fx.Write(source, target):
                        self._note(source, kernel, False)
                        self._note(target, kernel, True)
                    case fx.Increment():
                        self.crosses_cores = True

    def _note(self, place: object, kernel: tensix.KernelOp, writes: bool) -> None:
        match place:
            case fx.Span(memory):
                self._memories[owner_of(memory)].add((memory, kernel))
            case fx.Remote(far):
                self.crosses_cores = True
                if isinstance(far, fx.Span):
                    self._remote.add(owner_of(far.memory))
            case fx.Pages(tensor):
                self._tensors[tile.storage_of(tensor)].add(kernel)
                if writes:
                    self.written[tile.storage_of(tensor)] = None

    def contended(self) -> set[Memory]:
        found = set(self._remote)
        for owner, users in self._memories.items():
            memories, kernels = ({*column} for column in zip(*users, strict=True))
            if len(kernels) > 1 and (len(memories) > 1 or isinstance(owner, cb.ScratchOp)):
                found.add(owner)
        return found

    def shares_tensors(self) -> bool:
        return any(len(self._tensors[tensor]) > 1 for tensor in self.written)
