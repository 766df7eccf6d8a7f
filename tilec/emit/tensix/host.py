"""`host.py`: a description of each program, and a `run` that allocates tensors and launches them in order."""

from __future__ import annotations

import base64
import json
import pprint
import zlib
from collections import defaultdict
from collections.abc import Generator, Mapping
from contextlib import contextmanager
from importlib.resources import files
from itertools import combinations, count
from string import Template

from xdsl.dialects import arith, func
from xdsl.ir import Attribute, Operation, SSAValue

from tilec.analysis.tensix.capacity import check_resources
from tilec.analysis.tensix.layout import (
    Memory,
    Placement,
    number_semaphores,
    owner_of,
    place_memories,
    start_of,
    tensor_under,
)
from tilec.analysis.tensix.paging import paging_of, paging_of_type
from tilec.analysis.tensix.semantics import route_of
from tilec.codegen.printer import identifier
from tilec.codegen.python import PythonPrinter
from tilec.dialects import cb, noc, tensix, tile
from tilec.dialects.config import chip_of
from tilec.dialects.kernel import Engine
from tilec.dialects.signature import host_type, in_halves, input_names, weight_marks
from tilec.dialects.tile.arrays import array_of, dtype_of
from tilec.dialects.tile.dispatch import launches_of
from tilec.emit.tensix.dataflow import CORES_HEADER, L1_HEADER, NOC_HEADER
from tilec.emit.tensix.kernel import COMPACT_HEADER, Argument, KernelSource, print_kernel, tensor_name
from tilec.emit.tensix.vector import VECTOR_HEADER
from tilec.hardware.tensix import Fidelity, Format, TensixChip
from tilec.ir.rewriting import ops_in
from tilec.support.diagnostics import Error, located
from tilec.support.rounding import round_up

_RUNTIME = files("tilec.emit.tensix") / "runtime"
_DTYPES = {
    Format.F32: "ttnn.float32",
    Format.BF16: "ttnn.bfloat16",
    Format.BFP8_B: "ttnn.bfloat8_b",
    Format.BFP4_B: "ttnn.bfloat4_b",
    Format.I32: "ttnn.int32",
    Format.U32: "ttnn.uint32",
    Format.U16: "ttnn.uint16",
    Format.U8: "ttnn.uint8",
}
_FIDELITIES = dict(zip(Fidelity, ("LoFi", "HiFi2", "HiFi3", "HiFi4"), strict=True))
_RESERVED = ("ttnn", "device", "check", "constant", "sharded", "Spec")
"""An input with one of these names is renamed in `INPUTS`, so a change here would break callers."""


def emit(function: func.FuncOp) -> dict[str, str]:
    """Every file that runs a lowered function on Tenstorrent's runtime, by name."""
    return _HostWriter(function).files


class _Pool:
    """The DRAM tensors that stay on a device. Intermediates of one type take turns in them."""

    def __init__(self) -> None:
        self.specs: list[str] = []
        self.taken: dict[str, int] = {}
        self.free = defaultdict[str, list[int]](list)

    def take(self, name: str, spec: str) -> int:
        if not self.free[spec]:
            self.free[spec].append(len(self.specs))
            self.specs.append(spec)
        self.taken[name] = self.free[spec].pop()
        return self.taken[name]

    def give_back(self, name: str) -> None:
        """Inputs are the caller's, and constants stay for the next call."""
        if (slot := self.taken.pop(name, None)) is not None:
            self.free[self.specs[slot]].append(slot)


class _HostWriter:
    def __init__(self, function: func.FuncOp) -> None:
        self.function = function
        self.chip = chip_of(function, TensixChip)
        self.files: dict[str, str] = {}
        self.constants: dict[str, str] = {}
        self.headers: set[str] = set()
        self.programs = PythonPrinter()
        self.run = PythonPrinter(_RESERVED)
        self.launches = list(dict(launches_of(function, tensix.ProgramOp)))
        self.described: dict[tensix.ProgramOp, tuple[str, dict[str, SSAValue]]] = {}
        """Each program's variable, and its tensors by the names that they had when it first ran."""
        self.stacked: dict[Memory, Placement] = {}
        """Where Metalium will put the buffers of the program that is being described."""
        self.steps = count()
        self.specs: dict[str, int] = {}
        """The types of what `run` allocates or uploads itself, numbered."""
        self.pool = _Pool()
        self.returned = {
            tile.storage_of(value) for op in ops_in(function, func.ReturnOp) for value in op.operands
        }
        self.freed_from_l1: list[str] = []
        self.write_run()
        self.files["host.py"] = Template(_RUNTIME.joinpath("host.py.in").read_text()).substitute(
            name=identifier(function.sym_name.data),
            chip=identifier(self.chip.name),
            dram_alignment=self.chip.dram_alignment,
            grid=", ".join(map(str, self.grid())),
            weights=len(weight_marks(function)),
            freed=json.dumps(self.freed_from_l1),
            generated=f"{self.programs.text}{self.tables()}{self.signature()}\n\n\n{self.run.text}".replace(
                "'", '"'
            ),
        )
        for header in sorted(
            self.headers & {COMPACT_HEADER, CORES_HEADER, L1_HEADER, NOC_HEADER, VECTOR_HEADER}
        ):
            self.files[header] = _RUNTIME.joinpath(header).read_text()
        if self.constants:
            self.files["constants.json"] = json.dumps(self.constants, indent=1) + "\n"

    def grid(self) -> list[int]:
        """The rows and the columns of cores that a device must have."""
        rectangles = [each for program in self.launches for each in program.cores.rectangles]
        return [max((sides[axis].stop for sides in rectangles), default=0) for axis in (0, 1)]

    def tables(self) -> str:
        tables = {"INTERMEDIATES": self.pool.specs, "SPECS": self.specs}
        rows = {name: "".join(f"    {spec},\n" for spec in specs) for name, specs in tables.items()}
        return "".join(f"{name} = [\n{text}]\n" if text else f"{name} = []\n" for name, text in rows.items())

    def signature(self) -> str:
        specs = "".join(
            f"    {str(self.run[value])!r}: {_spec(value.type)},\n" for value in self.function.args
        )
        on_host = host_type(self.function)
        sides = zip((on_host.inputs, on_host.outputs), in_halves(self.function), strict=True)
        inputs, outputs = (", ".join(map(_file, *side)) for side in sides)
        return f"INPUTS = {{\n{specs}}}\nINPUT_FILES = [{inputs}]\nOUTPUT_FILES = [{outputs}]"

    def write_run(self) -> None:
        run, arguments = self.run, self.function.args
        for argument, name in zip(arguments, input_names(self.function), strict=True):
            run.bind(argument, run.fresh(name.lower()))
        parameters = run.arguments(["device", *arguments])
        with run.suite(f"def run({parameters})"):
            run.line('"""Run on an open device. Inputs are tensors as INPUTS describes them."""')
            run.line(f"check({parameters})")
            run.line("_kept = Kept.on(device)")  # No tensor's name starts with an underscore.
            for op in self.function.body.ops:
                with located(op):
                    self.write_step(op)

    def write_step(self, op: Operation) -> None:
        run = self.run
        match op:
            case tile.AllocOp() if op.result in self.returned or paging_of(op.result).in_l1:
                run.line(f"{self.name(op.result)} = {self.spec(op.result)}.allocate(device)")
            case tile.AllocOp():
                name = self.name(op.result)
                run.line(f"{name} = _kept.intermediates[{self.pool.take(name, _spec(op.result.type))}]")
            case tile.ConstantOp() if op.result not in run.expressions:
                name = self.name(op.result)
                self.constants[name] = _encoded(op)
                run.line(f"{name} = _kept.constant({name!r}, {self.spec(op.result)})")
            case tile.FreeOp() if paging_of(op.tensor).in_l1:
                # Even an input or a constant goes, since buffers may need its L1.
                run.line(f"ttnn.deallocate({(name := self.tensor(op.tensor))})")
                if name in self.constants or name in (str(run[each]) for each in self.function.args):
                    self.freed_from_l1.append(name)
            case tile.FreeOp():
                self.pool.give_back(self.tensor(op.tensor))
            case tensix.ProgramOp():
                self.write_launch(op)
            case tile.DispatchOp():
                for argument, tensor in zip(op.callee.args, op.tensors, strict=True):
                    run.bind(argument, run[tensor])
                for inner in list(op.callee.body.ops)[:-1]:
                    self.write_step(inner)
            case func.ReturnOp():
                run.line(f"return {', '.join(map(self.result, op.operands)) or '()'}")
            case tile.ViewOp() | tile.ConstantOp() | arith.ConstantOp():
                pass  # Kernels address the pages under a view, and have constants folded in.
            case _:
                raise Error(
                    f"{op.name} cannot be emitted for {self.chip.name}", fix="lower the program first"
                )

    def name(self, tensor: SSAValue) -> str:
        name = self.run.fresh(tensor_name(tensor))  # Lower case: the programs have the upper-case names.
        self.run.bind(tensor, name)
        return name

    def spec(self, tensor: SSAValue) -> str:
        return f"SPECS[{self.specs.setdefault(_spec(tensor.type), len(self.specs))}]"

    def tensor(self, value: SSAValue) -> str:
        return str(self.run[tile.storage_of(value)])

    def result(self, value: SSAValue) -> str:
        if value.type == tile.storage_of(value).type:
            return self.tensor(value)
        return f"ttnn.reshape({self.tensor(value)}, {list(tile.shape_of(value))})"

    def write_launch(self, program: tensix.ProgramOp) -> None:
        if program not in self.described:
            self.described[program] = self.describe(program)
        variable, tensors = self.described[program]
        keywords = (f"{name}={self.tensor(tensor)}" for name, tensor in tensors.items())
        self.run.line(f"_kept.launch({', '.join([str(next(self.steps)), variable, *keywords])})")

    def describe(self, program: tensix.ProgramOp) -> tuple[str, dict[str, SSAValue]]:
        tensix.check_split(program)
        check_resources(program, self.chip)
        placements = place_memories(program, self.chip)
        self.stacked = place_memories(program, self.chip, restack=True)
        stem = f"{identifier(program.named or 'launch').lower()}_{self.launches.index(program)}"
        is_alone = len(self.launches) == 1
        variable = "PROGRAM" if is_alone else stem.upper()
        sources = [print_kernel(kernel, placements) for kernel in program.kernels]
        out = self.programs
        with self.nested(f"{variable} = Program(", ")"):
            out.line(f"cores={_cores(program.cores)},")
            with self.nested("buffers=[", "],"):
                for memory in (it for it in program.memories if placements[it].index is not None):
                    out.line(f"Buffer({', '.join(self.buffer(memory, placements) + _on(memory))}),")
            if numbers := number_semaphores(program):
                with self.nested("semaphores=[", "],"):
                    for it, number in numbers.items():
                        out.line(f"Semaphore({', '.join([str(number), f'initial={it.initial}', *_on(it)])}),")
            with self.nested("kernels=[", "],"):
                for kernel, source in zip(program.kernels, sources, strict=True):
                    self.write_kernel(kernel, source, "" if is_alone else f"{stem}_")
        out.line()
        addresses = (value for source in sources for value in source.runtime.values())
        tensors = {value for value in addresses if isinstance(value, SSAValue)}
        tensors |= {memory.over for memory in program.memories}
        return variable, {self.tensor(value): value for value in self.run.expressions if value in tensors}

    @contextmanager
    def nested(self, opening: str, closing: str) -> Generator[None]:
        self.programs.line(opening)
        with self.programs.indented():
            yield
        self.programs.line(closing)

    def buffer(self, memory: Memory, placements: Mapping[Memory, Placement]) -> list[str]:
        at, alignment = placements[memory], self.chip.l1_alignment
        if memory.over is None and at.address % self.chip.dram_alignment:
            raise Error(
                f"Metalium starts every buffer on a multiple of {self.chip.dram_alignment}, not at {at.address}",
                memory,
                fix="leave the address out",
            )
        if isinstance(memory, cb.ScratchOp):
            return [
                str(at.index),
                "ttnn.bfloat16",
                "pages=1",
                f"page_bytes={round_up(memory.size, alignment)}",
            ]
        if memory.page_size % alignment:
            raise Error(
                f"Metalium needs pages of a multiple of {alignment} bytes, not {memory.page_size}",
                memory,
                fix=f"use page_bytes {round_up(memory.page_size, alignment)}",
            )
        fields = [
            str(at.index),
            _DTYPES[memory.format],
            f"pages={memory.pages}",
            f"page_bytes={memory.page_size}",
        ]
        if memory.over is not None:
            return [*fields, f"over=Address({self.tensor(memory.over)!r}, {memory.offset})"]
        if memory.shares is None:
            return fields
        if _on(memory) != _on(owner := owner_of(memory)):
            raise Error(
                "Metalium puts buffers that share memory on the same cores", memory, fix="leave out `on`"
            )
        return [*fields, f"shares={placements[owner].index}"]

    def write_kernel(self, kernel: tensix.KernelOp, source: KernelSource, prefix: str) -> None:
        out = self.programs
        if source.runtime_words > self.chip.runtime_arguments:
            raise Error(
                f"with its constant tables, the emitted kernel takes {source.runtime_words} runtime arguments, "
                f"but the limit is {self.chip.runtime_arguments}",
                kernel,
                fix="read long tables from DRAM",
            )
        file = out.fresh(prefix + (kernel.named or kernel.engine).lower()) + ".cpp"
        self.files[file] = source.text
        self.headers |= source.headers
        with self.nested("Kernel(", "),"):
            out.line(f"{file!r},")
            out.line(f"{self.config(kernel)},")
            out.line(f"cores={_cores(kernel.cores)},")
            if source.compile_time:
                out.line(f"compile_time={source.compile_time},")
            if source.accessors:
                out.line(f"accessors={[self.tensor(tensor) for tensor in source.accessors]},")
            if source.runtime:
                with self.nested("runtime={", "},"):
                    for name, argument in source.runtime.items():
                        self.write_argument(name, argument)

    def write_argument(self, name: str, argument: Argument) -> None:
        if isinstance(argument, SSAValue):
            text = f"Address({self.tensor(argument)!r})"
        elif isinstance(argument, Memory) and (tensor := tensor_under(argument)) is not None:
            text = f"Address({self.tensor(tensor)!r}, {start_of(argument)})"
        elif isinstance(argument, Memory):
            text = f"Address(None, {self.stacked[argument].address - self.chip.l1_base})"
        else:
            text = pprint.pformat(argument, compact=True, width=72)
        for line in f"{name!r}: {text},".splitlines():
            self.programs.line(line)

    def config(self, kernel: tensix.KernelOp) -> str:
        if kernel.engine is not Engine.COMPUTE:
            return _mover_config(kernel)
        program = kernel.program
        settings = [
            f"ttnn.MathFidelity.{_FIDELITIES[program.fidelity]}",
            f"f32_dst={program.dest is Format.F32}",
        ]
        if program.full_sync:
            settings.append("full_sync=True")
        if direct := [self.stacked[buffer].index for buffer in program.buffers if buffer.unpack_to_dst]:
            settings.append(f"unpack_to_dst={direct}")
        return f"compute_config({', '.join(settings)})"


def _mover_config(kernel: tensix.KernelOp) -> str:
    """A core's two kernels count their transfers apart only while each keeps to a NoC of its own."""
    movers = [each for each in kernel.program.kernels if each.engine is not Engine.COMPUTE]
    shares = any(route_of(op).other_noc for op in ops_in(kernel.program, noc.RoutedOp)) or any(
        tensix.noc_of(one) == tensix.noc_of(other) and one.cores.meets(other.cores)
        for one, other in combinations(movers, 2)
    )
    if kernel.noc is None and not shares:
        return f"ttnn.{kernel.engine.capitalize()}ConfigDescriptor()"
    return f"mover_config({kernel.engine.value!r}, noc={tensix.noc_of(kernel)}, shares_nocs={shares})"


def _on(declaration: Memory | noc.SemaphoreOp) -> list[str]:
    """The field for its cores, unless they are the program's."""
    program, cores = declaration.parent_op(), tensix.cores_of(declaration)
    assert isinstance(program, tensix.ProgramOp)
    return [f"cores={_cores(tensix.Cores.of(cores))}"] * (len(cores) < len(program.cores))


def _place(place: tile.Place) -> str:
    if (sharding := place.sharding) is None:
        return f"ttnn.{place.space.name}_MEMORY_CONFIG"
    fields = (
        f"{list(sharding.shape)}, {_cores(sharding.cores)}{', column_major=True' * sharding.column_major}"
    )
    return f"sharded({place.space.name!r}, {sharding.cut.name!r}, {fields})"


def _spec(type: Attribute) -> str:
    paging = paging_of_type(type)
    layout = "TILE" if paging.tiled else "ROW_MAJOR"
    place = "" if paging.place == tile.Place() else f", {_place(paging.place)}"
    return f"Spec({list(tile.shape_of(type))}, {_DTYPES[paging.format]}, ttnn.{layout}_LAYOUT{place})"


def _file(type: Attribute, halves: bool) -> str:
    dtype = dtype_of(tile.element_of(type)).name.replace("bfloat16", "float32")
    return f"File({list(tile.shape_of(type))}, {dtype!r}{', halves=True' * halves})"


def _cores(cores: tensix.Cores) -> str:
    return str([(rows, columns) for rows, columns in cores.rectangles])


def _encoded(constant: tile.ConstantOp) -> str:
    element = tile.element_of(constant.result)
    words = array_of(constant).astype(
        "<f4" if tile.is_float(element) else "u1" if str(element) == "ui8" else "<i4"
    )
    return base64.b64encode(zlib.compress(words.tobytes())).decode()
