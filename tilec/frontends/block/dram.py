"""The DRAM tensors behind storages. Each is allocated when it is first needed."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from xdsl.dialects.builtin import IntegerAttr, i64
from xdsl.ir import Attribute, Block, Operation, SSAValue
from xdsl.rewriter import InsertPoint, Rewriter
from xdsl.transforms.dead_code_elimination import is_trivially_dead

from tilec.dialects import tile
from tilec.dialects.tile.memory import ADDRESS, accessors_of
from tilec.frontends.block.steps import Contents, Step, Storage
from tilec.ir.builder import Builder


def address_of(storage: Storage) -> dict[str, Attribute]:
    return {} if storage.address is None else {ADDRESS: IntegerAttr(storage.address, i64)}


class Dram:
    def __init__(
        self, function: Block, inputs: Mapping[Storage, SSAValue], outermost: Sequence[Storage]
    ) -> None:
        self._function = function
        self._tensors: dict[tuple[Storage, tile.Shape], SSAValue] = {}
        self._inputs = inputs
        self._outermost = outermost
        self.needs_filling: dict[Storage, None] = {}
        """The tensors that are read while partly written, and so must start as zeros or as a copy of their input."""

    def items(self, storage: Storage, launch: tile.LaunchOp) -> tile.Shape:
        """The work items that each need room of their own for `storage`: a local whose home is inside them."""
        is_private = storage.is_local and storage not in self._outermost and launch.items > 1
        return launch.counts if is_private else ()

    def tensor(self, storage: Storage, items: tile.Shape = ()) -> SSAValue:
        """Where `storage` is written. With `items`, leading axes give each work item a part of its own."""
        if (storage, items) not in self._tensors:
            alloc = tile.AllocOp(tile.tensor((*items, *storage.stored_shape), storage.element))
            alloc.attributes |= address_of(storage)
            builder = Builder(InsertPoint.at_start(self._function), storage.copy and storage.copy.name.at)
            self._tensors[storage, items] = builder.value(alloc, storage.name)
        return self._tensors[storage, items]

    def source(self, storage: Storage, finds: Contents, items: tile.Shape = ()) -> SSAValue | None:
        """Where to read a window of `storage` that holds `finds`; None if it is still all zeros."""
        if finds is Contents.NONE:
            return self._inputs.get(storage)
        if finds is Contents.SOME and not storage.is_local:
            self.needs_filling[storage] = None
        return self.tensor(storage, items)

    def reshape(self, step: Step, host: Builder) -> None:
        """Make a reshape's output the input's own memory, where the target can view it so."""
        (source,), target, host.at = step.inputs, step.output.storage, step.at
        tensor = self.source(source.storage, step.found_in(source))
        assert tensor is not None
        self._tensors[target, ()] = host.value(tile.ReshapeOp(tensor, target.stored_shape), target.name)


def erase_unread(function: Operation) -> None:
    """Erase the tensors that are only ever stored to, and all that was computed for them."""
    while sum(map(_erase_if_dead, list(function.walk(reverse=True, region_first=True)))):
        pass


def _erase_if_dead(op: Operation) -> bool:
    match op:
        case tile.StoreOp():
            is_dead = all(isinstance(user, tile.StoreOp) for user in accessors_of(tile.storage_of(op.tensor)))
        case tile.AllocOp() | tile.AccumulatorOp():
            is_dead = op.result.first_use is None
        case _:
            is_dead = is_trivially_dead(op)
    if is_dead:
        Rewriter.erase_op(op)
    return is_dead
