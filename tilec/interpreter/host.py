"""The host's side of a run, the same for every target: it owns DRAM tensors and starts launches."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Container, Mapping, MutableMapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any, Generic, NamedTuple, TypeVar

import numpy as np
from xdsl.dialects import arith, func
from xdsl.dialects.builtin import TensorType
from xdsl.ir import Operation, SSAValue

from tilec.codegen.translator import tensors_of
from tilec.dialects import tile
from tilec.dialects.tile.arrays import Array, array_of, dtype_of
from tilec.dialects.tile.dispatch import host_ops, is_shared
from tilec.dialects.tile.memory import accessors_of, is_writable, views_of
from tilec.interpreter.stats import Stats
from tilec.support.diagnostics import Error, Note, located
from tilec.support.options import Options
from tilec.support.progress import show_layer

Tensor = TypeVar("Tensor")
Progress = Callable[[float], None]
Observer = Callable[[Operation, Mapping[SSAValue, Any]], None]
"""Called after each launch or dispatch of the entry function, with its tensors."""


class Resident(NamedTuple):
    """An input that stays on the chip from run to run, for as long as its digest is the same."""

    digest: object
    load: Callable[[], Array]


@dataclass
class Run:
    """What a machine is given for one run."""

    chip: Any
    options: Options = field(default_factory=lambda: Options.of({}))
    stats: Stats = field(default_factory=Stats)
    cache: MutableMapping[Any, Any] = field(default_factory=dict)
    """Lasts from run to run of one program: the place for translated kernels, and for resident tensors."""
    progress: Progress = lambda fraction: None
    """To be called now and then with the fraction of the current launch that is done."""
    proved: Container[Operation] = ()
    """The launches that are known to keep the chip's rules on every schedule."""
    observe: Observer | None = None


class Machine(ABC, Generic[Tensor]):
    """A simulated chip with its DRAM. `Tensor` is its own handle for a tensor there."""

    def __init__(self, run: Run) -> None:
        self.run = run

    @abstractmethod
    def allocate(self, type: TensorType) -> Tensor:
        """A tensor whose memory is poisoned."""

    @abstractmethod
    def write(self, tensor: Tensor, array: Array) -> None:
        """Fill a tensor from the host, with an array of its shape and element type."""

    @abstractmethod
    def read(self, tensor: Tensor) -> Array:
        """A tensor's logical elements. It is an error if one was never written."""

    @abstractmethod
    def raw(self, tensor: Tensor) -> bytes:
        """A tensor's pages, in order."""

    @abstractmethod
    def view(self, tensor: Tensor, type: TensorType) -> Tensor: ...

    @abstractmethod
    def free(self, tensor: Tensor) -> None: ...

    @abstractmethod
    def launch(self, op: Operation, tensors: Mapping[SSAValue, Tensor]) -> None:
        """Run one launch to its end, or raise if `op` is not a launch for this machine."""


class FlatMachine(Machine[Array], ABC):
    """A machine whose tensors are plain row-major memory."""

    POISON = 0xFF  # NaN in every float format

    def allocate(self, type: TensorType) -> Array:
        memory = np.full(tile.bytes_of(type), self.POISON, np.uint8)
        return memory.view(dtype_of(tile.element_of(type))).reshape(tile.shape_of(type))

    def write(self, tensor: Array, array: Array) -> None:
        tensor[...] = array

    def read(self, tensor: Array) -> Array:
        return tensor

    def raw(self, tensor: Array) -> bytes:
        return tensor.tobytes()

    def view(self, tensor: Array, type: TensorType) -> Array:
        return tensor.reshape(tile.shape_of(type))

    def free(self, tensor: Array) -> None:
        pass


def peak_dram_bytes(function: func.FuncOp) -> int:
    """The most bytes that a function's tensors hold at once."""
    live = peak = sum(map(tile.bytes_of, function.args))
    for op, _ in host_ops(function):
        if isinstance(op, tile.FreeOp):
            live -= tile.bytes_of(op.tensor)
        elif isinstance(op, tile.AllocOp | tile.TensorOp):
            peak = max(peak, live := live + tile.bytes_of(op.result))
    return peak


def execute(
    function: func.FuncOp, machine: Machine[Tensor], inputs: Sequence[Array | Resident]
) -> list[tuple[SSAValue, Tensor]]:
    """Run a function on a machine, and return each result beside the tensor that holds it."""
    run, whole_progress = machine.run, machine.run.progress
    if (launches := run.cache.get(function)) is None:
        ops = (op for op, _ in host_ops(function))
        launches = run.cache[function] = sum(bool(op.regions) or _computes(op) for op in ops) or 1
    run.progress = lambda fraction: whole_progress((run.stats.launches + fraction) / launches)
    tensors: dict[SSAValue, Tensor] = {
        value: _place(machine, value, array) for value, array in zip(function.args, inputs, strict=True)
    }
    return [(value, tensors[value]) for value in _run_body(function, machine, tensors)]


def storages_of(site: Operation) -> list[SSAValue]:
    """The tensors behind those that a launch or a dispatch uses."""
    return [*dict.fromkeys(map(tile.storage_of, tensors_of(site) if site.regions else site.operands))]


def _computes(op: Operation) -> bool:
    """On the `reference` target, each such op is a launch."""
    return isinstance(op, tile.TensorOp) and not isinstance(op, tile.ConstantOp)


def _place(machine: Machine[Tensor], value: SSAValue, data: Array | Resident | None = None) -> Tensor:
    if isinstance(data, Resident):
        return _resident(machine, value, data)
    with located(value):
        tensor = machine.allocate(tile.type_of(value))
        if data is not None:
            machine.write(tensor, data)
    return tensor


def _resident(machine: Machine[Tensor], value: SSAValue, data: Resident) -> Tensor:
    cache = machine.run.cache
    if value in cache and cache[value][0] == data.digest:
        return cache[value][1]
    cache.pop(value, None)
    with located(value):
        tensor = _place(machine, value, data.load())
    # The caller may change a result, and that may be the tensor's own memory.
    if not (is_writable(value) or any(isinstance(op, func.ReturnOp) for op in accessors_of(value))):
        cache[value] = data.digest, tensor
    return tensor


def _run_body(
    function: func.FuncOp, machine: Machine[Tensor], tensors: dict[SSAValue, Tensor]
) -> Sequence[SSAValue]:
    run, is_entry = machine.run, not is_shared(function)
    for op in function.body.ops:
        launches = run.stats.launches
        if is_entry:
            show_layer(op)
        with located(op):
            match op:
                case func.ReturnOp():
                    return op.operands
                case tile.AllocOp():
                    tensors[op.result] = _place(machine, op.result)
                case tile.ConstantOp():
                    tensors[op.result] = _place(machine, op.result, Resident(None, partial(array_of, op)))
                case tile.ViewOp():
                    tensors[op.result] = machine.view(tensors[op.base], tile.type_of(op.result))
                case tile.FreeOp():
                    machine.free(tensors[freed := tile.storage_of(op.tensor)])
                    for view in views_of(freed):
                        tensors.pop(view, None)
                case tile.DispatchOp():
                    _dispatch(op, machine, [tensors[value] for value in op.tensors])
                case arith.ConstantOp() | tile.GraphOp():
                    pass  # read by the launches that use it
                case _:
                    machine.launch(op, tensors)
                    run.progress(1.0)
                    run.stats.launches += 1
        if run.observe and is_entry and run.stats.launches > launches:
            run.observe(op, tensors)
    raise Error("the function never returns", function, fix="end it with func.return")


def _dispatch(op: tile.DispatchOp, machine: Machine[Tensor], tensors: Sequence[Tensor]) -> None:
    if (callee := machine.run.cache.get(op)) is None:
        callee = machine.run.cache[op] = op.callee
    try:
        _run_body(callee, machine, dict(zip(callee.args, tensors, strict=True)))
    except Error as error:
        names = ((given.name_hint, own.name_hint) for given, own in zip(op.tensors, callee.args, strict=True))
        others = ", ".join(f"%{given} for %{own}" for given, own in names if given and own and given != own)
        error.notes.append(Note(f"the launch is dispatched here{others and f', with {others}'}", op))
        raise
