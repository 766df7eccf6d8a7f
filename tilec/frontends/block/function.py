"""Builds a kernel's function: its signature, its launches, and the fills that must come before them."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import groupby

from xdsl.dialects import func
from xdsl.dialects.builtin import ArrayAttr, DictionaryAttr, FunctionType

from tilec.dialects import tile
from tilec.dialects.signature import HOST_TYPE
from tilec.dialects.tile import Index
from tilec.frontends.block.contents import trace_contents
from tilec.frontends.block.dram import Dram, address_of, erase_unread
from tilec.frontends.block.launches import Launches, spreads
from tilec.frontends.block.parameters import Parameters
from tilec.frontends.block.steps import (
    Contents,
    Node,
    PeeledLoop,
    Phase,
    Step,
    Storage,
    phases_in,
    written_in,
)
from tilec.frontends.block.syntax import Word
from tilec.ir.builder import Builder
from tilec.support.diagnostics import Position

_FILLED_ROWS = 32


def build_function(name: Word, root: Phase, parameters: Parameters) -> func.FuncOp:
    for phase in phases_in(root):
        for local in phase.locals:
            trace_contents(local, phase)
    ends = {storage: trace_contents(storage, root) for storage in parameters.storages}

    function = _declare(name, parameters)
    dram = Dram(function.body.block, dict(zip(parameters.inputs, function.args, strict=True)), root.locals)
    host = Builder.at_end(function.body.block, name.at)
    launches = Launches(host, dram)
    views = {node for node in root.body if _moves_nothing(node, root.body, parameters)}
    for is_sequential, group in groupby(root.body, lambda node: node not in views and not spreads(node)):
        nodes = list(group)
        if is_sequential:
            launches.run_on_one_core(nodes)
            continue
        for node in nodes:
            if isinstance(node, PeeledLoop):
                launches.spread(node)
            else:
                dram.reshape(node, host)
    host.insert(func.ReturnOp(*map(dram.tensor, parameters.outputs)))

    start = Builder.before(next(op for op in function.body.ops if not isinstance(op, tile.AllocOp)))
    unfinished = [each for each in parameters.outputs if each.padded or ends[each] is not Contents.ALL]
    for storage in dict.fromkeys([*dram.needs_filling, *unfinished]):
        Launches(start, dram).spread(_fill(storage))
    erase_unread(function)
    return function


def _declare(name: Word, parameters: Parameters) -> func.FuncOp:
    inputs, outputs = parameters.inputs, parameters.outputs
    stored = ([tile.tensor(each.stored_shape, each.element) for each in side] for side in (inputs, outputs))
    function = func.FuncOp(name.text, FunctionType.from_lists(*stored))
    function.location = name.at.location
    if parameters.host_type != function.function_type:
        function.attributes[HOST_TYPE] = parameters.host_type
    if any(map(address_of, inputs)):
        function.arg_attrs = ArrayAttr(DictionaryAttr(address_of(each)) for each in inputs)
    for argument, storage in zip(function.args, inputs, strict=True):
        argument.name_hint, argument.location = storage.name, _declared_at(storage).location
    return function


def _declared_at(tensor: Storage) -> Position:
    assert tensor.copy is not None
    return tensor.copy.name.at


def _moves_nothing(node: Node, body: Sequence[Node], parameters: Parameters) -> bool:
    """Whether `node` is a reshape whose output can be its input's memory, for the rest of the kernel."""
    if not (isinstance(node, Step) and node.name == "reshape"):
        return False
    source, target, at = node.inputs[0].storage, node.output.storage, body.index(node)
    if source in written_in(body[at:]) or target in written_in([*body[:at], *body[at + 1 :]]):
        return False
    has_memory = node.finds[source] is not Contents.NONE or source in parameters.inputs
    needs_its_own = target.address is not None or (target.padded and target in parameters.outputs)
    return has_memory and not needs_its_own and _are_padded_alike(source, target)


def _are_padded_alike(*storages: Storage) -> bool:
    rows = {(each.shape[-1], each.stored_shape[-1]) for each in storages}
    return all(
        not each.padded or (len(rows) == 1 and each.padded[:-1] == each.shape[:-1]) for each in storages
    )


def _fill(storage: Storage) -> PeeledLoop:
    """A loop that gives a tensor its first contents, padding included."""
    whole, at = storage.viewed(storage.stored_shape), _declared_at(storage)
    rows = {1: whole.shape[0], 2: _FILLED_ROWS}.get(len(whole.shape), 1)
    count, rest = divmod(whole.shape[0], rows)
    phases = [Phase(run) for run in (range(count), range(count, count + bool(rest))) if run]
    for phase in phases:
        start = Index(phase.iterations.start * rows)
        part = whole.part(0, start + phase.index * rows, rest if phase.iterations.start == count else rows)
        phase.body = [Step("copy", [part], part, at, finds={storage: Contents.NONE})]
    return PeeledLoop("rows", count + bool(rest), phases, at)
