"""A launch apart from its function: what it needs from there, whether it equals another, and a copy."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from functools import cached_property

from xdsl.dialects import arith, func
from xdsl.dialects.builtin import ArrayAttr, DictionaryAttr, UnitAttr
from xdsl.ir import Block, Operation, Region, SSAValue

from tilec.dialects import tile
from tilec.dialects.tile.memory import SHARED, WRITABLE
from tilec.ir.rewriting import defined_by, ops_in
from tilec.support.diagnostics import location_of


class Outline:
    """Some ops, the `captured` ones from outside that go with them, and the tensors left as `parameters`.

    Views, patches, numbers, tables and masks are captured, since passes read them while compiling.
    """

    def __init__(self, *ops: Operation) -> None:
        self.ops = ops
        self.captured: list[Operation] = []
        self.parameters: list[SSAValue] = []
        self._body = [inner for op in ops for inner in (ops_in(op, Operation) if op.regions else [op])]
        self._tables = {tile.storage_of(table) for op in self._body for table in _tables_of(op)}
        self._seen = set(defined_by(self._body))
        for op in self._body:
            self._capture_operands(op)

    def _capture_operands(self, user: Operation) -> None:
        for value in (value for value in user.operands if value not in self._seen):
            self._seen.add(value)
            is_table = value in self._tables and isinstance(value.owner, tile.ConstantOp)
            if is_table or isinstance(
                value.owner, tile.ViewOp | tile.PatchesOp | tile.GraphOp | arith.ConstantOp
            ):
                assert isinstance(value.owner, Operation)
                self._capture_operands(value.owner)
                self.captured.append(value.owner)
            else:
                self.parameters.append(value)

    @cached_property
    def values(self) -> list[SSAValue]:
        """All that the ops use or define, in an order that equal outlines share."""
        return [*self.parameters, *defined_by([*self.captured, *self._body])]

    @cached_property
    def key(self) -> Hashable:
        """Equal for outlines that differ only in which tensors they take, in names and in locations."""
        numbers = {id(value): number for number, value in enumerate(self.values)}

        def structure(op: Operation) -> Hashable:
            nesting = (tuple(len(block.ops) for block in region.blocks) for region in op.regions)
            operands = tuple(numbers[id(operand)] for operand in op.operands)
            fields = frozenset(op.properties.items()), frozenset(op.attributes.items())
            return type(op), operands, len(op.results), *fields, *nesting

        types, writable = (value.type for value in self.values), map(tile.is_writable, self.parameters)
        return *map(structure, [*self.captured, *self._body]), *types, *writable

    def as_function(self, name: str) -> func.FuncOp:
        """A copy, as a function for `tile.dispatch`."""
        body, copies = block_like(self.parameters)
        body.add_ops([*(op.clone(copies) for op in (*self.captured, *self.ops)), func.ReturnOp()])
        marks = ({WRITABLE: UnitAttr()} if tile.is_writable(value) else {} for value in self.parameters)
        arg_attrs = ArrayAttr(map(DictionaryAttr, marks))
        function = func.FuncOp(name, (body.arg_types, ()), Region(body), "private", arg_attrs=arg_attrs)
        function.attributes[SHARED] = UnitAttr()
        function.location = self.ops[-1].location
        return function


def block_like(values: Sequence[SSAValue]) -> tuple[Block, dict[SSAValue, SSAValue]]:
    """An empty block with an argument that stands for each of `values`, and the map from those to these."""
    block = Block(arg_types=[value.type for value in values])
    for value, argument in zip(values, block.args, strict=True):
        argument.name_hint, argument.location = value.name_hint, location_of(value) or argument.location
    return block, dict(zip(values, block.args, strict=True))


def _tables_of(op: Operation) -> list[SSAValue]:
    if isinstance(op, tile.LookupOp) and not op.below:
        return [op.tensor]
    return [op.mask] if isinstance(op, tile.AttentionOp | tile.MaskedMatmulOp) and op.mask is not None else []
