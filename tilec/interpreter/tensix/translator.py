"""A kernel as a Python generator, which yields where it must wait. `rules` holds a rule for each op."""

from __future__ import annotations

from collections.abc import Callable, Hashable
from contextlib import nullcontext
from enum import Enum, auto
from typing import Any, NamedTuple

from xdsl.ir import Operation, SSAValue

from tilec.analysis.footprints import pattern
from tilec.analysis.tensix import effects as fx
from tilec.analysis.tensix import transfers
from tilec.analysis.tensix.engine import EngineState, operands_that_matter
from tilec.analysis.tensix.layout import start_of
from tilec.analysis.tensix.semantics import local_declarations
from tilec.analysis.tensix.threads import Link, links_of
from tilec.dialects import cb, noc, tensix, tile
from tilec.dialects.kernel import Engine
from tilec.hardware.tensix import TRANSACTIONS
from tilec.interpreter.tensix.checked_noc import CheckedNoc
from tilec.interpreter.tensix.cores import LaunchState, Worker
from tilec.interpreter.tensix.dst import Registers
from tilec.interpreter.tensix.matrix_unit import MatrixUnit
from tilec.interpreter.tensix.network import Noc
from tilec.interpreter.tensix.sharing import Sharing
from tilec.interpreter.tensix.thread import KernelThread
from tilec.interpreter.tensix.words import WordTranslator
from tilec.ir.rewriting import ops_in


class Transitions(dict[Any, "Transitions"]):
    """A state of the compute engine that remembers, by `(op, *operands)`, which state each op led to."""

    def __init__(self, state: EngineState, seen: dict[EngineState, Transitions]) -> None:
        super().__init__()
        self.state, self._seen = state, seen

    def __missing__(self, key: Any) -> Transitions:
        step, *values = key if isinstance(key, tuple) else (key,)
        state = self.state.after(step.op, dict(zip(step.operands, values, strict=True)).__getitem__)
        if state not in self._seen:
            self._seen[state] = Transitions(state, self._seen)
        self[key] = self._seen[state]
        return self[key]


class _EngineKey:
    """An op as a key that hashes quickly."""

    def __init__(self, op: tensix.ComputeOp) -> None:
        self.op, self.operands = op, operands_that_matter(op)


def has_integers(within: Operation) -> bool:
    """Whether an op in there puts integers in DST."""
    return any(
        cb.buffer_of(op.input).format.is_integer if isinstance(op, tensix.UnaryOp) else op.target.is_integer
        for op in ops_in(within, Operation)
        if isinstance(op, tensix.UnaryOp | tensix.TypecastOp)
    )


class Way(Enum):
    """How kernels run."""

    CHECKED = auto()
    """With clocks, and with each transfer in flight until its barrier."""
    SHUFFLED = auto()
    """The same, and each gives way to the others wherever it can."""
    PROVED = auto()
    """Without those checks, as every schedule is known to pass them."""


class Context(NamedTuple):
    """Where a translated kernel finds the things that it names."""

    launch: LaunchState
    core: Worker
    thread: KernelThread
    network: Noc


class KernelTranslator(WordTranslator):
    """Translates one kernel, for all its cores. What differs among them comes in through `inputs`."""

    def __init__(self, kernel: tensix.KernelOp, unit: MatrixUnit, sharing: Sharing, way: Way) -> None:
        super().__init__()
        self.kernel, self.program, self.unit, self.way = kernel, kernel.program, unit, way
        self.sharing, self.moves_data = sharing, kernel.engine is not Engine.COMPUTE
        self.checks_order = way is not Way.PROVED
        self.clocked = sharing.clocked if self.checks_order else set[cb.BufferOp]()
        self.has_integers = has_integers(kernel)
        self._inputs: dict[Hashable, tuple[str, Callable[[Context], Any]]] = {}
        self.start = Transitions(EngineState.at_start(self.program, unit.chip), {})
        parameters = ["thread", "clock", "network", "stats", "path", "registers", "engine", "inputs"]
        self.translation = self.translate(kernel.body.block, parameters, generator=True)

    def steps(self, launch: LaunchState, thread: KernelThread) -> Any:
        """The generator for one core."""
        network = (CheckedNoc if self.checks_order else Noc)(launch, thread)
        context, path = Context(launch, launch.workers[thread.core], thread, network), launch.path
        inputs = [find(context) for _, find in self._inputs.values()]
        return self.translation.function(
            thread, thread.clock, network, launch.stats, path, Registers(path), self.start, inputs
        )

    def print_block(self, block: Any) -> None:
        if block is not self.kernel.body.block:
            super().print_block(block)
            return
        heading = len(self.lines)
        self.line("pass")
        indent = self.lines[heading].removesuffix("pass")
        super().print_block(block)
        self.lines[heading] = f"{indent}[{', '.join(name for name, _ in self._inputs.values())}] = inputs"
        self.line("network.check_idle()")
        self.line(f"engine.state.check_finished({self.capture(self.kernel)})")

    def print_op(self, op: Operation) -> None:
        for declaration in local_declarations(self.sharing.effects[op]) if self.sharing.partial else ():
            if (cores := self.sharing.partial.get(declaration)) is not None:
                error = self.call(transfers.not_on_core, op, declaration, "thread.core")
                self.line(f"if thread.core not in {self.capture(cores)}: raise {error}")
        super().print_op(op)

    def check_engine(self, op: tensix.ComputeOp) -> None:
        step = _EngineKey(op)
        self.line(f"engine = engine[{', '.join([self.capture(step), *map(self.amount, step.operands)])}]")

    def input(self, key: Hashable, find: Callable[[Context], Any]) -> str:
        """A variable for something that each core has its own of."""
        if key not in self._inputs:
            self._inputs[key] = self.fresh(), find
        return self._inputs[key][0]

    def call(self, function: str | Callable[..., Any], *arguments: Any) -> str:
        """A call, with strings as source, amounts as their values, and other objects as themselves."""

        def source(argument: Any) -> str:
            if isinstance(argument, fx.Amount):
                return self.amount(argument)
            if isinstance(argument, fx.Rectangle):
                return self.call("", *argument)
            return argument if type(argument) is str else self.capture(argument)

        return f"{source(function)}({', '.join(map(source, arguments))})"

    def amount(self, amount: fx.Amount) -> str:
        return str(amount) if isinstance(amount, int) else f"({self[amount]})"

    def route(self, route: fx.Route, op: Operation) -> str:
        """With its transaction id as a number."""
        if not isinstance(route.transaction, SSAValue):
            return self.capture(route)

        def tagged(number: int) -> fx.Route:
            if not 0 <= number < TRANSACTIONS:
                raise transfers.no_such_transaction(op, number)
            return route._replace(transaction=number)

        return self.call(tagged, route.transaction)

    def variable(self, source: str) -> str:
        self.line(f"{(name := self.fresh())} = {source}")
        return name

    def port(self, buffer: cb.BufferOp, is_back: bool) -> str:
        """A kernel that does not own that end gets an unconnected port, which has no window unless it is open."""
        if self.kernel in self.sharing.owners.get(end := (buffer, is_back), ()):
            return self.input(end, lambda context: context.core.ports[end])
        return self.input(end, lambda context: context.core.new_port(*end))

    def tensor(self, tensor: SSAValue) -> str:
        storage = tile.storage_of(tensor)
        return self.input(storage, lambda context: context.launch.path.tensors[storage])

    def semaphore(self, semaphore: noc.SemaphoreOp) -> str:
        return self.input(semaphore, lambda context: context.core.semaphores[semaphore])

    def waiter(self, semaphore: noc.SemaphoreOp) -> str:
        key = semaphore, "waiter"
        return self.input(key, lambda context: context.network.waiter(context.core.semaphores[semaphore]))

    def pattern(self, size: fx.Amount, repeats: fx.Repeats) -> str:
        if all(isinstance(amount, int) for amount in (size, *(n for loop in repeats for n in loop))):
            return self.capture(pattern(size, repeats))  # pyright: ignore[reportArgumentType]
        loops = "".join(f"({self.amount(count)}, {self.amount(stride)})," for count, stride in repeats)
        return self.call(pattern, size, f"({loops})")

    def start_of(self, span: fx.L1Slice) -> str:
        """The first byte of a span, in its region."""
        origin, memory = span.origin, span.memory
        if isinstance(origin, cb.PointerOp):
            return self.amount(fx.plus(origin.result, span.offset))
        if isinstance(memory, cb.ScratchOp):
            return self.amount(fx.plus(span.offset, start_of(memory)))
        port = self.port(memory, span.is_back)
        packed = f" + {port}.cursor * {memory.page_size}" if origin is fx.End.CURSOR else ""
        return f"{port}.low{packed}" + (f" + {self.amount(span.offset)}" if span.offset != 0 else "")

    def locate(self, span: fx.L1Slice, op: Operation) -> str:
        """An expression for the `Runs` of a local span, which checks that `op` may reach them."""
        if isinstance(memory := span.memory, cb.ScratchOp):
            place = self.input(memory, lambda context: context.core.areas[memory])
        else:
            place = self.port(memory, span.is_back)
        return self.call(f"{place}.locate", self.start_of(span), self.pattern(span.size, span.repeats), op)

    def touch(self, op: Operation) -> list[str]:
        """Check the local L1 that `op` touches, and give a variable for each part."""
        touches = [effect for effect in self.sharing.effects[op] if isinstance(effect, fx.Touch)]
        if not self.checks_order:
            return [self.variable(self.locate(touch.span, op)) for touch in touches]
        parts: list[str] = []
        links = links_of(op, self.sharing.effects[op]) if self.clocked and not self.moves_data else []
        for touch in touches:
            parts.append(runs := self.variable(self.locate(touch.span, op)))
            if self.moves_data:
                self.line(self.call("thread.check_in_flight", runs, str(touch.writes), op))
            if touch.writes:
                self._follow(links)
            if self.sharing.is_recorded(touch):
                event = self.call(f"{self.clock(touch.writes)}.now", op)
                self.line(f"{runs}.memory.history.record({runs}, {touch.writes}, {event})")
        self._follow(links)
        return parts

    def _follow(self, links: list[Link]) -> None:
        while links:
            self.line(self.call("thread.clocks.follow", links.pop(0)))

    def clock(self, is_packers: bool) -> str:
        return self.input("packer", lambda context: context.thread.clocks.packer) if is_packers else "clock"

    def unless_empty(self, span: fx.L1Slice) -> Any:
        """A suite that is skipped when a loop of the span has no iterations."""
        counts = [f"{self.amount(count)} > 0" for count, _ in span.repeats]
        return self.suite(f"if {' and '.join(counts)}") if counts else nullcontext()

    def give_way(self, op: Operation) -> None:
        if self.way is Way.SHUFFLED:
            self.line(f"yield {self.capture(op)}")
