"""A function as `kernel.py`: its constants, a helper for each launch, and one `@nki.jit` entry."""

import io
import textwrap
from collections import Counter
from collections.abc import Iterable, Sequence
from contextlib import nullcontext

import numpy as np
from xdsl.dialects import arith, func
from xdsl.dialects.builtin import TensorType
from xdsl.ir import Operation, SSAValue

from tilec.analysis.nki.iterations import Iterations
from tilec.analysis.nki.legality import check_expressible, unrolled_instructions
from tilec.codegen.printer import identifier
from tilec.codegen.translator import tensors_of
from tilec.dialects import nki, tile
from tilec.dialects.config import chip_of
from tilec.dialects.nki.attributes import check_element_type, dtype_name
from tilec.dialects.nki.dma import RendezvousOp
from tilec.dialects.signature import HALF, host_type, in_halves
from tilec.dialects.tile.arrays import ML_FLOATS, Array, array_of
from tilec.dialects.tile.dispatch import callees, launches_of
from tilec.dialects.tile.memory import accessors_of
from tilec.emit.nki.kernel import LINE_LENGTH, KernelPrinter
from tilec.hardware.catalog import base_of
from tilec.hardware.nki import NeuronCore
from tilec.ir.rewriting import ops_in
from tilec.support.diagnostics import Error, located


def emit(function: func.FuncOp) -> dict[str, str | bytes]:
    with located(function):
        printer = _ProgramPrinter(function)
        source = printer.print_program()
    return {"kernel.py": source} | {
        f"{name.lower()}.npy": _npy(value) for value, name in printer.arrays.items()
    }


class _ProgramPrinter(KernelPrinter):
    def __init__(self, function: func.FuncOp) -> None:
        super().__init__()
        self.function, self.kernels = function, [kernel for kernel, _ in launches_of(function, nki.KernelOp)]
        self.entry = self.claim(function.sym_name.data)
        self.returned = [value for op in ops_in(function, func.ReturnOp) for value in op.operands]
        self.arrays: dict[SSAValue, str] = {}
        """The variable with the path of each constant that goes to HBM. Earlier versions of NKI lose an array."""
        self.cores = max((kernel.cores for kernel in self.kernels), default=1)
        self.helpers: dict[func.FuncOp | nki.KernelOp, str] = {}

    def print_program(self) -> str:
        for kernel in dict.fromkeys(self.kernels):
            check_expressible(kernel)
        self._choose_names()
        self._print_header()
        for value, name in self.tables.items():
            self._print_table(value, name)
        for name in self.arrays.values():
            self.line()
            self.call("os.path.join", ["os.path.dirname(__file__)", f'"{name.lower()}.npy"'], f"{name} = ")
        for helper, name in self.helpers.items():
            self._blank_lines()
            with self.scope(), self.suite(f"def {name}({self.arguments(self._parameters(helper))})"):
                if isinstance(helper, func.FuncOp):
                    self._print_host_ops(list(helper.body.ops)[:-1])
                else:
                    self.print_kernel(helper, self.cores)
        self._print_entry()
        return self.text

    def _choose_names(self) -> None:
        """A tensor has one name throughout, in the helpers too."""
        functions = (self.function, *callees(self.function))
        for argument in (argument for function in functions for argument in function.args):
            _check_storable(argument)
            self.name(argument, f"input{argument.index}")
        looked_up = {tile.storage_of(op.tensor) for each in functions for op in ops_in(each, tile.LookupOp)}
        for op in (op for function in functions for op in function.body.ops):
            if isinstance(op, tile.AllocOp | tile.ViewOp | tile.ConstantOp):
                _check_storable(op.result)
                name = self.name(
                    op.result, "output" if op.result in self.returned else op.name.removeprefix("tile.")
                )
                if op.result in looked_up:
                    self.tables[op.result] = self.fresh(name.upper())
                if isinstance(op, tile.ConstantOp) and _reaches_hbm(op.result):
                    self.arrays[op.result] = self.fresh(f"{name.upper()}_DATA")
        if len(self.kernels) > 1 or functions[1:]:
            launches = (*ops_in(self.function, nki.KernelOp), *functions[1:])
            self.helpers = {launch: self.fresh(f"launch_{n}") for n, launch in enumerate(launches, 1)}

    def _parameters(self, helper: Operation) -> list[SSAValue]:
        if isinstance(helper, func.FuncOp):
            return list(helper.args)
        return list(filter(_reaches_hbm, tensors_of(helper)))

    def _print_header(self) -> None:
        chip = chip_of(self.function, NeuronCore)
        target, platform = identifier(chip.name), base_of(chip).name
        size = sum(
            runs * unrolled_instructions(Iterations(each)) for each, runs in Counter(self.kernels).items()
        )
        self.line(
            f'"""A kernel for {target}, written by tilec for NKI 0.6.0. It unrolls to {size:,} instructions.'
        )
        self.line()
        self.line(f"Set NEURON_PLATFORM_TARGET_OVERRIDE={platform}.")
        launch = f"{self.entry}[{self.cores}]" if chip.logical_cores > 1 else self.entry
        if chip.logical_cores > 1:
            self.line(
                f"Set NEURON_LOGICAL_NC_CONFIG={self.cores} and call {launch}(...): the two must agree."
            )
        if self.cores > 1 and not any(ops_in(kernel, RendezvousOp) for kernel in self.kernels):
            self.line("With 1 in both places, one core does all of the work.")
        self.line(f"To run on a CPU, use nki.simulate({launch}).")
        self.line('"""')
        for modules in (["os"] * bool(self.arrays), ["nki", "nki.isa as nisa", "nki.language as nl"]):
            for line in [""] * bool(modules) + [f"import {module}" for module in modules]:
                self.line(line)

    def _blank_lines(self) -> None:
        self.line()
        self.line()

    def _print_table(self, value: SSAValue, name: str) -> None:
        self.line()
        self.line(f"{name} = (")
        with self.indented():
            numbers = " ".join(f"{self.literal(number)}," for number in _data(value).ravel().tolist())
            for row in textwrap.wrap(numbers, LINE_LENGTH - 8, break_on_hyphens=False):
                self.line(row)
        self.line(")")

    def _print_entry(self) -> None:
        self._blank_lines()
        self.line("@nki.jit")
        with self.suite(f"def {self.entry}({self.arguments(self.function.args)})"):
            self.line('"""')
            inputs, results = in_halves(self.function)
            elements = map(tile.element_of, host_type(self.function).inputs)
            for argument, halves, given in zip(self.function.args, inputs, elements, strict=True):
                is_code = given in tile.FP8_TYPES and str(tile.element_of(argument)) == "ui8"
                bits = f" (the bits of {given})" * is_code
                self.line(f"{self[argument]}: {_describe(argument, halves)}{bits}")
            self.line(f"Returns {', '.join(map(_describe, self.returned, results)) or 'nothing'}.")
            self.line('"""')
            self._print_host_ops(self.function.body.ops)

    def _print_host_ops(self, ops: Iterable[Operation]) -> None:
        """A launch ends for both cores at once, so a barrier goes ahead of each use that must follow another."""
        pending: dict[SSAValue, bool] = {}
        for op in ops:
            accesses = _accesses(op) if self.cores > 1 else {}
            if isinstance(op, func.ReturnOp) and self.cores > 1:
                accesses = {tile.storage_of(value): False for value in self._copied(op.operands).values()}
            if due := [
                each for each, writes in accesses.items() if each in pending and (writes or pending[each])
            ]:
                with self.suite("if nl.num_programs() > 1"):
                    for tensor in due:
                        self.call("nisa.core_barrier", [f"data={self[tensor]}", "cores=(0, 1)"])
            pending |= accesses
            with located(op):
                self._print_host_op(op)

    def _print_host_op(self, op: Operation) -> None:
        match op:
            case tile.AllocOp():
                self._print_alloc(op.result)
            case tile.ConstantOp() if op.result in self.arrays:
                is_bits = _data(op.result).dtype in ML_FLOATS.values()
                view = f".view(nl.{dtype_name(tile.element_of(op.result))})" * is_bits
                self.line(f"{self[op.result]} = nl.shared_constant({self.arrays[op.result]}){view}")
            case tile.ViewOp() if op.result is not self._result_in(op.result) and _reaches_hbm(op.result):
                self._print_view(op.result, op.base)
            case nki.KernelOp() if op in self.helpers:
                self.call(self.helpers[op], [str(self[value]) for value in self._parameters(op)])
            case tile.DispatchOp():
                self.call(self.helpers[op.callee], [str(self[value]) for value in op.tensors])
            case nki.KernelOp():
                self.print_kernel(op, self.cores)
            case func.ReturnOp():
                self.line(f"return {', '.join(self._returnable(op.operands))}".rstrip())
            case tile.ConstantOp() | tile.ViewOp() | tile.FreeOp() | arith.ConstantOp():
                pass
            case _:
                raise Error(
                    f"{op.name} has not been lowered to NKI", fix="compile for trn1, trn2 or trn3 first"
                )

    def _result_in(self, value: SSAValue) -> SSAValue | None:
        """The result that is allocated as such, and whose memory `value` shares."""
        storage = tile.storage_of(value)
        sharing = (result for result in self.returned if tile.storage_of(result) is storage)
        return next(sharing, None) if isinstance(storage.owner, tile.AllocOp) else None

    def _print_alloc(self, value: SSAValue) -> None:
        result = self._result_in(value)
        made, buffer = result or value, "private_hbm" if result is None and self.cores == 1 else "shared_hbm"
        self.ndarray(str(self[made]), tile.shape_of(made), tile.element_of(made), buffer)
        if made is not value:
            self._print_view(value, made)

    def _print_view(self, view: SSAValue, base: SSAValue) -> None:
        self.line(f"{self[view]} = {self[base]}.reshape({tile.shape_of(view) or (1,)})")

    def _copied(self, results: Sequence[SSAValue]) -> dict[int, SSAValue]:
        """Each result must be a tensor of its own in shared HBM, so repeats are copied, and inputs unless donated."""
        return {
            at: value
            for at, value in enumerate(results)
            if value in results[:at]
            or not (
                value is self._result_in(value) or (value in self.function.args and tile.is_writable(value))
            )
        }

    def _returnable(self, results: Sequence[SSAValue]) -> list[str]:
        names = [str(self[value]) for value in results]
        for at, value in self._copied(results).items():
            names[at] = self.fresh("output")
            self.ndarray(names[at], tile.shape_of(value), tile.element_of(value), "shared_hbm")
            with self.suite("if nl.program_id(0) == 0") if self.cores > 1 else nullcontext():
                self.call("nisa.dma_copy", [f"dst={names[at]}", f"src={self[value]}"])
        return names


def _check_storable(value: SSAValue) -> None:
    with located(value):
        if not isinstance(value.type, TensorType):
            raise Error(
                f"a kernel's arguments are tensors in HBM, not {value.type}", fix="load tiles with dma_copy"
            )
        check_element_type(tile.element_of(value))


def _reaches_hbm(value: SSAValue) -> bool:
    """False for a table that is only looked up, which happens while the kernel is traced."""
    is_constant = isinstance(tile.storage_of(value).owner, tile.ConstantOp)
    return not (
        is_constant and all(isinstance(op, tile.LookupOp | tile.FreeOp) for op in accessors_of(value))
    )


def _data(constant: SSAValue) -> Array:
    assert isinstance(constant.owner, tile.ConstantOp)
    return array_of(constant.owner)


def _npy(constant: SSAValue) -> bytes:
    """A type that the format lacks is saved as its bits."""
    data, stream = np.atleast_1d(_data(constant)), io.BytesIO()
    np.save(stream, data.view(f"u{data.itemsize}") if data.dtype in ML_FLOATS.values() else data)
    return stream.getvalue()


def _accesses(launch: Operation) -> dict[SSAValue, bool]:
    """The tensors that can change which a launch uses, and whether it writes each."""
    if isinstance(launch, tile.DispatchOp):
        uses = list(zip(launch.tensors, map(tile.is_writable, launch.callee.args), strict=True))
    else:
        instructions = ops_in(launch, nki.Instruction) if isinstance(launch, nki.KernelOp) else []
        uses = [(nki.base_of(each), each in op.writes) for op in instructions for each in op.buffers.values()]
    uses = [(tile.storage_of(each), writes) for each, writes in uses if tile.is_writable(each)]
    return {tensor: (tensor, True) in uses for tensor, _ in uses}


def _describe(value: SSAValue, halves: bool) -> str:
    form = f" (integers x, as np.stack(np.divmod(x, {HALF})))" * halves
    return f"{dtype_name(tile.element_of(value))} of shape {tile.shape_of(value) or (1,)}{form}"
