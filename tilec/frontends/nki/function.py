"""Traces a kernel for each core, and wraps it as a function."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
from xdsl.dialects import func
from xdsl.dialects.builtin import ModuleOp, UnitAttr
from xdsl.ir import SSAValue

from tilec.dialects import tile
from tilec.dialects.config import set_chip
from tilec.dialects.nki.attributes import element_named
from tilec.dialects.signature import mark_argument
from tilec.dialects.tile.arrays import DTYPES, constant
from tilec.dialects.tile.memory import WRITABLE
from tilec.frontends.nki.addresses import Addresses
from tilec.frontends.nki.lifting import lift, name_at
from tilec.frontends.nki.tensor import NkiTensor, dtype_named, sizes_of
from tilec.frontends.nki.trace import SIZES, MemoryRegion, Storage, Trace, refusal
from tilec.frontends.positions import position_of_function
from tilec.hardware.nki import NeuronCore
from tilec.ir.builder import Builder, as_hint
from tilec.support.diagnostics import Error, Position, remark


def trace_kernel(
    function: Callable[..., Any], arguments: Mapping[str, Any], chip: NeuronCore, cores: int
) -> ModuleOp:
    at, inputs = position_of_function(function), list[Storage]()

    def stand_in(name: str, example: Any) -> Any:
        if type(example) in (tuple, list):
            return type(example)(stand_in(f"{name}{n}", each) for n, each in enumerate(example))
        if not hasattr(example, "shape") or isinstance(example, np.generic | type):
            return example
        dtype = dtype_named(str(example.dtype).removeprefix("torch."))
        inputs.append(Storage(sizes_of(example.shape), dtype, MemoryRegion.private_hbm, name, at))
        return NkiTensor.of(inputs[-1])

    call = inspect.signature(function).bind_partial()
    call.arguments |= {name: stand_in(name, each) for name, each in arguments.items()}
    traces, results = [Trace(chip, Addresses(chip), cores)], list[list[NkiTensor]]()
    for trace in traces:
        with trace.active():
            results.append(_results(function(*call.args, **call.kwargs)))
        if trace.is_sharded and len(traces) < cores:
            traces.append(Trace(chip, Addresses(chip), cores, 1, trace.shared, trace.tiles))
    if len(traces) < chip.logical_cores:
        remark("this kernel is taken to run on one core, for which NEURON_LOGICAL_NC_CONFIG must be 1", at)
    if [each.storage for each in results[0]] != [each.storage for each in results[-1]]:
        raise Error(
            "the two cores return different tensors",
            fix="allocate results in nl.shared_hbm",
            kind="memory-space",
        )
    outputs = results[0] or [NkiTensor.of(each) for each in inputs if each.is_written]
    module = ModuleOp([_function(function.__name__, inputs, outputs, traces, at)])
    set_chip(module, chip)
    return module


def _results(returned: Any) -> list[NkiTensor]:
    if isinstance(returned, tuple | list):
        return [result for each in returned for result in _results(each)]
    if returned is not None and (not isinstance(returned, NkiTensor) or returned.on_chip):
        what = "a tile" if isinstance(returned, NkiTensor) else f"a {type(returned).__name__}"
        raise Error(f"this kernel returns {what}", fix="return tensors in nl.shared_hbm", kind="memory-space")
    if returned is not None and not (
        returned.is_contiguous()
        and (returned.size, returned.dtype) == (NkiTensor.of(returned.storage).size, returned.storage.dtype)
    ):
        raise refusal("a result that is part of a tensor, or has another type than it")
    return [] if returned is None else [returned]


def _type(tensor: Storage | NkiTensor) -> Any:
    """Packed values cross to the host as unsigned words."""
    is_word = tensor.dtype.endswith(("_x4", "fnu"))
    return tile.tensor(
        tensor.shape, element_named(f"uint{8 * SIZES[tensor.dtype]}" if is_word else tensor.dtype)
    )


def _function(
    name: str,
    inputs: Sequence[Storage],
    outputs: Sequence[NkiTensor],
    traces: Sequence[Trace],
    at: Position | None,
) -> func.FuncOp:
    function = func.FuncOp(name, ([*map(_type, inputs)], [*map(_type, outputs)]))
    host = Builder.at_end(function.body.block, at)
    function.location = at.location if at else function.location
    tensors: dict[Storage, SSAValue] = dict(zip(inputs, function.args, strict=True))
    for position, (storage, argument) in enumerate(tensors.items()):
        argument.name_hint = as_hint(storage.name)
        if storage.is_written:
            mark_argument(function, position, WRITABLE, UnitAttr())
    for storage in dict.fromkeys(each for trace in traces for each in trace.tensors):
        host.at, data = storage.position, storage.constant
        if data is None:
            op = tile.AllocOp(_type(next((each for each in outputs if each.storage is storage), storage)))
        else:
            op = constant(data if data.dtype in DTYPES.values() else data.view(f"i{data.itemsize}"))
        tensors[storage] = host.value(op, name_at(storage.position))
    host.at = at
    lift(traces, tensors, host)
    returned = ((tensors[each.storage], each.shape) for each in outputs)
    results = [
        value if tile.shape_of(value) == shape else host.value(tile.ViewOp(value, shape))
        for value, shape in returned
    ]
    host.insert(func.ReturnOp(*results))
    return function
