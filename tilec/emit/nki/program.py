"""A function as `kernel.py`: its constants, a helper for each launch, and one `@nki.jit` entry."""

import base64
import math
import textwrap
from collections import Counter
from collections.abc import Iterable, Sequence

from xdsl.dialects import arith, func
from xdsl.dialects.builtin import TensorType, bf16
from xdsl.ir import Operation, SSAValue

from tilec.analysis.nki.iterations import Iterations
from tilec.analysis.nki.legality import check_expressible, unrolled_instructions
from tilec.codegen.printer import identifier
from tilec.codegen.translator import tensors_of
from tilec.dialects import nki, tile
from tilec.dialects.config import chip_of
from tilec.dialects.nki.attributes import check_element_type
from tilec.dialects.signature import HALF, host_type, in_halves
from tilec.dialects.tile.arrays import Array, array_of
from tilec.dialects.tile.dispatch import callees, launches_of
from tilec.dialects.tile.memory import accessors_of
from tilec.emit.nki.kernel import LINE_LENGTH, KernelPrinter, dtype_name
from tilec.hardware.catalog import base_of
from tilec.hardware.nki import NeuronCore
from tilec.ir.rewriting import ops_in
from tilec.support.diagnostics import Error, located

_MOST_LISTED_ELEMENTS = 256


def emit(function: func.FuncOp) -> dict[str, str]:
    with located(function):
        return {"kernel.py": _ProgramPrinter(function).print_program()}


class _ProgramPrinter(KernelPrinter):
    def __init__(self, function: func.FuncOp) -> None:
        super().__init__()
        self.function, self.kernels = function, [kernel for kernel, _ in launches_of(function, nki.KernelOp)]
        self.entry = self.claim(function.sym_name.data)
        self.returned = [value for op in ops_in(function, func.ReturnOp) for value in op.operands]
        self.arrays: dict[SSAValue, str] = {}
        """The NumPy array behind each constant that goes to HBM."""
        self.helpers: dict[Operation, str] = {}

    def print_program(self) -> str:
        for kernel in dict.fromkeys(self.kernels):
            check_expressible(kernel)
        self._choose_names()
        self._print_header()
        for value, name in self.tables.items():
            self._print_wrapped(f"{name} = (", _listed(value), ")")
        for value, name in self.arrays.items():
            self._print_array(value, name)
        for helper, name in self.helpers.items():
            self._blank_lines()
            with self.scope(), self.suite(f"def {name}({self.arguments(self._parameters(helper))})"):
                if isinstance(helper, func.FuncOp):
                    self._print_host_ops(list(helper.body.ops)[:-1])
                else:
                    self.print_block(helper.regions[0].block)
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
        self.line(
            f"Set NEURON_PLATFORM_TARGET_OVERRIDE={platform}. To run on a CPU, use nki.simulate({self.entry})."
        )
        self.line('"""')
        if any(math.prod(tile.shape_of(value)) > _MOST_LISTED_ELEMENTS for value in self.arrays):
            self.line()
            self.line("import base64")
        self.line()
        if any(tile.element_of(value) == bf16 for value in self.arrays):
            self.line("import ml_dtypes")
        for module in ("nki", "nki.isa as nisa", "nki.language as nl", *["numpy as np"] * bool(self.arrays)):
            self.line(f"import {module}")

    def _blank_lines(self) -> None:
        self.line()
        self.line()

    def _print_wrapped(self, opening: str, text: str, closing: str, quote: str = "") -> None:
        self.line()
        self.line(opening)
        width = LINE_LENGTH - 8
        rows = (
            (text[n : n + width] for n in range(0, len(text), width))
            if quote
            else textwrap.wrap(text, width, break_on_hyphens=False)
        )
        with self.indented():
            for row in rows:
                self.line(f"{quote}{row}{quote}")
        self.line(closing)

    def _print_array(self, value: SSAValue, name: str) -> None:
        element, shape = tile.element_of(value), tile.shape_of(value) or (1,)
        dtype = f"{'ml_dtypes' if element == bf16 else 'np'}.{dtype_name(element)}"
        if math.prod(shape) <= _MOST_LISTED_ELEMENTS:
            self._print_wrapped(f"{name} = np.array([", _listed(value), f"], {dtype}).reshape({shape})")
        else:
            encoded = base64.b64encode(_data(value).tobytes()).decode()
            opening = f"{name} = np.frombuffer(base64.b64decode("
            self._print_wrapped(opening, encoded, f"), {dtype}).reshape({shape})", quote='"')

    def _print_entry(self) -> None:
        self._blank_lines()
        self.line("@nki.jit")
        with self.suite(f"def {self.entry}({self.arguments(self.function.args)})"):
            self.line('"""')
            inputs, results = in_halves(self.function)
            for argument, halves, given in zip(
                self.function.args, inputs, host_type(self.function).inputs, strict=True
            ):
                is_code = (element := tile.element_of(given)) in tile.FP8_TYPES and str(
                    tile.element_of(argument)
                ) == "ui8"
                self.line(
                    f"{self[argument]}: {_describe(argument, halves)}{f' (the bits of {element})' * is_code}"
                )
            self.line(f"Returns {', '.join(map(_describe, self.returned, results)) or 'nothing'}.")
            self.line('"""')
            self._print_host_ops(self.function.body.ops)

    def _print_host_ops(self, ops: Iterable[Operation]) -> None:
        for op in ops:
            with located(op):
                self._print_host_op(op)

    def _print_host_op(self, op: Operation) -> None:
        match op:
            case tile.AllocOp():
                self._print_alloc(op.result)
            case tile.ConstantOp() if op.result in self.arrays:
                self.line(f"{self[op.result]} = nl.shared_constant({self.arrays[op.result]})")
            case tile.ViewOp() if op.result is not self._result_in(op.result) and _reaches_hbm(op.result):
                self._print_view(op.result, op.base)
            case nki.KernelOp() if op in self.helpers:
                self.call(self.helpers[op], [str(self[value]) for value in self._parameters(op)])
            case tile.DispatchOp():
                self.call(self.helpers[op.callee], [str(self[value]) for value in op.tensors])
            case nki.KernelOp():
                self.print_block(op.body.block)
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
        made, buffer = (value, "private_hbm") if result is None else (result, "shared_hbm")
        self.ndarray(str(self[made]), tile.shape_of(made), tile.element_of(made), buffer)
        if made is not value:
            self._print_view(value, made)

    def _print_view(self, view: SSAValue, base: SSAValue) -> None:
        self.line(f"{self[view]} = {self[base]}.reshape({tile.shape_of(view) or (1,)})")

    def _returnable(self, results: Sequence[SSAValue]) -> list[str]:
        """Each result must be a tensor of its own in shared HBM, so repeats are copied, and inputs unless donated."""
        names: list[str] = []
        for value in results:
            name = str(self[value])
            is_donated = value in self.function.args and tile.is_writable(value)
            if not (is_donated or value is self._result_in(value)) or name in names:
                source, name = name, self.fresh("output")
                self.ndarray(name, tile.shape_of(value), tile.element_of(value), "shared_hbm")
                self.call("nisa.dma_copy", [f"dst={name}", f"src={source}"])
            names.append(name)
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


def _listed(constant: SSAValue) -> str:
    printer = KernelPrinter()
    return " ".join(f"{printer.literal(number)}," for number in _data(constant).ravel().tolist())


def _describe(value: SSAValue, halves: bool) -> str:
    form = f" (integers x, as np.stack(np.divmod(x, {HALF})))" * halves
    return f"{dtype_name(tile.element_of(value))} of shape {tile.shape_of(value) or (1,)}{form}"
