"""Where a translated kernel finds the things that it names."""

from dataclasses import dataclass

from xdsl.ir import SSAValue

from tilec.dialects import cb
from tilec.interpreter.tensix.cores import LaunchState, Worker
from tilec.interpreter.tensix.dram import Tensor
from tilec.interpreter.tensix.network import Network
from tilec.interpreter.tensix.ports import Port, Scratch
from tilec.interpreter.tensix.semaphores import Waiter
from tilec.interpreter.tensix.thread import Thread


@dataclass
class Context:
    launch: LaunchState
    core: Worker
    thread: Thread
    network: Network

    def port(self, buffer: cb.BufferOp, is_back: bool) -> Port:
        """A kernel that does not own that end gets an unconnected port, so any access through it is a fault."""
        if self.thread.kernel in self.launch.declared.sharing.owners.get((buffer, is_back), ()):
            return self.core.ports[buffer, is_back]
        return Port(buffer, buffer.pages, buffer.page_size, is_back, self.core.regions[buffer])

    def scratch(self, scratch: cb.ScratchOp) -> Scratch:
        return Scratch(self.core.regions[scratch])

    def tensor(self, tensor: SSAValue) -> Tensor:
        return self.launch.tensors[tensor]

    def waiter(self, semaphore: int) -> Waiter:
        return Waiter(self.core.semaphores[semaphore], self.thread)
