"""A launch apart from its function: what it needs from there, whether it equals another, and a copy."""

from __future__ import annotations

from collections.abc import Hashable
from functools import cached_property

from xdsl.dialects import arith, func
from xdsl.dialects.builtin import ArrayAttr, DictionaryAttr, UnitAttr
from xdsl.ir import Block, Operation, Region, SSAValue

from tilec.dialects import tile
from tilec.dialects.tile.memory import SHARED, WRITABLE
from tilec.support.diagnostics import position_of


class Outline:
    """The `ops` that go with a launch, itself last, and the tensors that are left as their `parameters`."""

    def __init__(self, launch: tile.LaunchOp) -> None:
        self.launch, self._body = launch, list(launch.walk())
        self._tables = {tile.storage_of(op.tensor) for op in self._body if isinstance(op, tile.LookupOp)}
        self._seen = {value for op in self._body for value in _defined_by(op)}
        self.ops: list[Operation] = []
        self.parameters: list[SSAValue] = []
        for op in self._body:
            self._capture_operands(op)
        self.ops.append(launch)

    def _capture_operands(self, user: Operation) -> None:
        """Back ends read views, numbers and tables as they compile, so these go with the launch."""
        for value in (value for value in user.operands if value not in self._seen):
            self._seen.add(value)
            is_table = value in self._tables and isinstance(value.owner, tile.ConstantOp)
            if is_table or isinstance(value.owner, tile.ViewOp | tile.GraphOp | arith.ConstantOp):
                assert isinstance(value.owner, Operation)
                self._capture_operands(value.owner)
                self.ops.append(value.owner)
            else:
                self.parameters.append(value)

    @cached_property
    def key(self) -> Hashable:
        """Equal for launches that differ only in which tensors they take, in names and in locations."""
        ops = [*self.ops[:-1], *self._body]
        values = [*self.parameters, *(value for op in ops for value in _defined_by(op))]
        numbers: dict[object, int] = {value: number for number, value in enumerate(values)}

        def shape(op: Operation) -> Hashable:
            nesting = [[sum(1 for _ in block.ops) for block in region.blocks] for region in op.regions]
            operands = tuple(numbers[operand] for operand in op.operands)
            fields = frozenset(op.properties.items()), frozenset(op.attributes.items())
            return type(op), operands, len(op.results), *fields, *map(tuple, nesting)

        writable = map(tile.is_writable, self.parameters)
        return *map(shape, ops), *(value.type for value in values), *writable

    def as_function(self, name: str) -> func.FuncOp:
        """A copy, as a function for `tile.dispatch`."""
        types = [value.type for value in self.parameters]
        body = Block(arg_types=types)
        for value, argument in zip(self.parameters, body.args, strict=True):
            argument.name_hint = value.name_hint
            if (position := position_of(value)) is not None:
                argument.location = position.location
        copies = dict[SSAValue, SSAValue](zip(self.parameters, body.args, strict=True))
        body.add_ops([*(op.clone(copies) for op in self.ops), func.ReturnOp()])
        marks = ({WRITABLE: UnitAttr()} if tile.is_writable(value) else {} for value in self.parameters)
        arg_attrs = ArrayAttr(map(DictionaryAttr, marks))
        function = func.FuncOp(name, (types, ()), Region(body), "private", arg_attrs=arg_attrs)
        function.attributes[SHARED] = UnitAttr()
        function.location = self.launch.location
        return function


def _defined_by(op: Operation) -> tuple[SSAValue, ...]:
    return *op.results, *(value for region in op.regions for block in region.blocks for value in block.args)
