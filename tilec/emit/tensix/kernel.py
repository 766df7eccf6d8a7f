"""One kernel as a `.cpp` file: its arguments, its declarations, and then its statements."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

from xdsl.dialects import func
from xdsl.ir import SSAValue

from tilec.analysis.tensix.capacity import tensors_of
from tilec.analysis.tensix.layout import Memory, Placement, number_semaphores
from tilec.codegen.printer import Expression
from tilec.dialects import cb, noc, tensix, tile
from tilec.dialects.kernel import Engine
from tilec.emit.tensix import dataflow, matrix, vector  # noqa: F401 (they register their rules)
from tilec.emit.tensix.printer import RULES, KernelPrinter

Argument = int | list[int] | list[list[int]] | SSAValue | Memory
"""A runtime argument: the same on every core, one a core, an array a core, or the address of a tensor or a buffer."""

COMPACT_HEADER = "tilec_compact.h"

_ROUTINES_HEADING = """\
// The vector unit's routines are long and a program has little room for code, so each is compiled only once.
#define ROUTINE MATH([[gnu::noinline, gnu::noclone, gnu::flatten]]) static
namespace vector {"""


@dataclass
class KernelSource:
    """A kernel's text, and what the host must pass to it, in order."""

    text: str = ""
    headers: set[str] = field(default_factory=set)
    compile_time: dict[str, int] = field(default_factory=dict)
    accessors: list[SSAValue] = field(default_factory=list)
    """The tensors whose layouts follow the other compile-time arguments."""
    runtime: dict[str, Argument] = field(default_factory=dict)
    runtime_words: int = 0


def tensor_name(tensor: SSAValue) -> str:
    is_result = any(isinstance(use.operation, func.ReturnOp) for use in tensor.uses)
    role = "constants" if isinstance(tensor.owner, tile.ConstantOp) else "output" if is_result else "tensor"
    return (tensor.name_hint or role).lower()


def print_kernel(kernel: tensix.KernelOp, placements: Mapping[Memory, Placement]) -> KernelSource:
    writer = _KernelWriter(kernel, placements)
    # A variable that the user named may shadow a function. If so, print again with those names reserved.
    while hidden := writer.k.variables & writer.k.functions:
        writer = _KernelWriter(kernel, placements, writer.k.functions | hidden)
    return writer.source


class _KernelWriter:
    def __init__(
        self, kernel: tensix.KernelOp, placements: Mapping[Memory, Placement], taken: Iterable[str] = ()
    ) -> None:
        self.kernel, self.placements = kernel, placements
        self.k = k = KernelPrinter(kernel, taken)
        self.source = KernelSource(headers=k.headers)
        self.used = {operand for op in kernel.body.walk() for operand in op.operands}
        self.addresses: dict[SSAValue, str] = {}
        if kernel.program.compact and kernel.engine is Engine.COMPUTE:
            k.headers.add(COMPACT_HEADER)
        with k.suite("void kernel_main()"):
            for declare in (self.compile_time_arguments, self.runtime_arguments, self.tensors, self.memories):
                declare()
                if len(k.lines) > 1 and k.lines[-1]:
                    k.line()
            k.print_block(kernel.body.block)
        self.source.text = "\n".join([self.summary(), "", *self.includes(), "", *self.routines(), k.text])

    def summary(self) -> str:
        cores = self.kernel.cores
        return (
            f"// The {self.kernel.engine} kernel of core{'s' * (len(cores) > 1)} {cores}. Written by tilec."
        )

    def includes(self) -> list[str]:
        is_compute = self.kernel.engine is Engine.COMPUTE
        first = matrix.api("common") if is_compute else "api/dataflow/dataflow_api.h"
        system = sorted(header for header in self.k.headers if header.startswith("<"))
        # The compact header renames functions, so it comes after all that use them.
        others = sorted(self.k.headers.difference(system), key=lambda each: (each == COMPACT_HEADER, each))
        quoted = [f'"{header}"' for header in (first, *others)]
        return [f"#include {header}" for header in (*system, *quoted)]

    def routines(self) -> list[str]:
        definitions = [f"ROUTINE {definition}" for _, definition in sorted(self.k.routines.items())]
        return [_ROUTINES_HEADING, *definitions, "}  // namespace vector", ""] if definitions else []

    def compile_time_arguments(self) -> None:
        for op in self.kernel.body.ops:
            if isinstance(op, tensix.CompileArgOp):
                self.compile_time_argument(op.result, op.label, op.value)
            elif isinstance(op, tensix.BufferArgOp):
                self.compile_time_argument(op.value, op.label, self.index(cb.buffer_of(op.value)))

    def compile_time_argument(self, value: SSAValue, label: str, number: int) -> None:
        name, position = self.k.fresh(label), len(self.source.compile_time)
        self.k.line(f"constexpr uint32_t {name} = {self.k.apply('get_compile_time_arg_val', position)};")
        self.k.bind(value, name)
        self.source.compile_time[name] = number

    def runtime_arguments(self) -> None:
        for op in self.kernel.body.ops:
            if isinstance(op, tensix.RuntimeArgOp):
                self.k.bind(op.result, self.runtime_argument(op.label, op.value))
            elif isinstance(op, tensix.ArrayArgOp):
                self.k.bind(op.result, self.array_argument(op.label, op.value))
            elif isinstance(op, tensix.AddressArgOp):
                tensor = tile.storage_of(op.value)
                self.addresses[tensor] = self.runtime_argument(op.label, tensor)
        for tensor in map(tile.storage_of, tensors_of(self.kernel)):
            if tensor not in self.addresses:
                self.addresses[tensor] = self.runtime_argument(f"{tensor_name(tensor)}_addr", tensor)
        for memory in self.kernel.program.memories:
            self.address_elsewhere(memory)

    def address_elsewhere(self, memory: Memory) -> None:
        """A core cannot ask where a buffer that it lacks is, so the host says."""
        if memory.result not in self.used or (
            isinstance(memory, cb.ScratchOp) and (memory.zeros or memory.over)
        ):
            return
        cores = tensix.cores_of(_indexed(memory))
        if not all(here := [int(core in cores) for core in self.kernel.cores]):
            name = memory.result.name_hint or "buffer"
            moves = any(here) and isinstance(memory, cb.BufferOp)
            is_here = self.runtime_argument(f"{name}_is_here", here) if moves else ""
            self.k.elsewhere[memory.result] = is_here, self.runtime_argument(f"{name}_base", memory)

    def runtime_argument(self, label: str, argument: Argument) -> str:
        name = self.k.fresh(label)
        self.k.line(
            f"const uint32_t {name} = {self.k.apply('get_arg_val<uint32_t>', self.source.runtime_words)};"
        )
        self.source.runtime[name] = argument
        self.source.runtime_words += 1
        return name

    def array_argument(self, label: str, arrays: list[list[int]]) -> str:
        name, length = self.k.fresh(label), max(map(len, arrays))
        self.k.line(
            f"constexpr uint32_t {name} = {self.source.runtime_words};  // The first of {length} arguments."
        )
        self.source.runtime[name] = [array + [0] * (length - len(array)) for array in arrays]
        self.source.runtime_words += length
        return name

    def tensors(self) -> None:
        if self.kernel.engine is Engine.COMPUTE:
            return
        position = str(len(self.source.compile_time))
        users = (op for op in self.kernel.body.walk() if isinstance(op, noc.PageOp | tensix.AddressArgOp))
        paged = {tile.storage_of(op.tensor if isinstance(op, noc.PageOp) else op.value) for op in users}
        for tensor, address in (each for each in self.addresses.items() if each[0] in paged):
            name = self.k.fresh(tensor_name(tensor))
            self.k.bind(tensor, name)
            layout = self.k.fresh(f"{name}_args")
            self.k.line(f"constexpr auto {layout} = TensorAccessorArgs<{position}>();")
            self.k.line(f"const auto {name} = TensorAccessor({layout}, {address});")
            self.source.accessors.append(tensor)
            position = f"{layout}.next_compile_time_args_offset()"

    def memories(self) -> None:
        k, program = self.k, self.kernel.program
        for memory in program.memories:
            value, index = memory.result, self.placements[memory].index
            if value not in self.used or value in k.expressions:
                continue
            if isinstance(memory, cb.ScratchOp):
                k.line(f"const uint32_t {k.name(value, 'scratch')} = {self.scratch_address(memory)};")
            else:
                k.bind(value, k.fresh(f"cb_{(value.name_hint or str(index)).removeprefix('cb_')}"))
                k.line(f"constexpr uint32_t {k[value]} = {index};  // {memory.pages} x {memory.format}")
        for semaphore, number in number_semaphores(program).items():
            if semaphore.result in self.used:
                name = k.name(semaphore.result, "semaphore")
                k.line(f"const uint32_t {name} = {k.apply('get_semaphore', number)};")

    def scratch_address(self, scratch: cb.ScratchOp) -> Expression | str:
        """Before the first statement, a buffer's pointer is at its base."""
        if scratch.zeros:
            return "MEM_ZEROS_BASE"
        if scratch.over is not None:
            return self.k.sum(Expression(self.addresses[scratch.over]), scratch.offset)
        if scratch.result in self.k.elsewhere:
            return self.k.elsewhere[scratch.result][1]
        return self.k.apply("get_write_ptr", self.index(_indexed(scratch)))

    def index(self, memory: Memory) -> int:
        index = self.placements[memory].index
        assert index is not None
        return index


def _indexed(memory: Memory) -> Memory:
    """The declaration by whose index Metalium knows these bytes."""
    return cb.buffer_of(memory.shares) if isinstance(memory, cb.ScratchOp) and memory.shares else memory


@RULES.on(tensix.ArgumentOp)
def _argument(k: KernelPrinter, op: tensix.ArgumentOp) -> None:
    """Arguments are all declared before the first statement."""


@RULES.on(tensix.ArrayGetOp)
def _array_get(k: KernelPrinter, op: tensix.ArrayGetOp) -> None:
    k.compute(op.result, k.apply("get_arg_val<uint32_t>", k.sum(op.array, op.position)))


@RULES.on(tensix.CoreRowOp, tensix.CoreColumnOp)
def _core(k: KernelPrinter, op: tensix.IndexOp) -> None:
    k.define(op.result, k.apply(f"get_absolute_logical_{'y' if isinstance(op, tensix.CoreRowOp) else 'x'}"))
