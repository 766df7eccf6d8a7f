"""Ascend's pipes, which each run their own ops in order, and the flags that order one after another."""

from __future__ import annotations

from abc import ABC
from collections.abc import Sequence
from enum import auto
from typing import Self

from xdsl.dialects.builtin import AffineMapAttr, IndexType
from xdsl.dialects.utils import EnumAttribute
from xdsl.ir import Attribute, SpacedOpaqueSyntaxAttribute, SSAValue
from xdsl.irdl import (
    IRDLOperation,
    irdl_attr_definition,
    irdl_op_definition,
    prop_def,
    result_def,
    traits_def,
    var_operand_def,
)
from xdsl.parser import Parser
from xdsl.printer import Printer
from xdsl.traits import MemoryWriteEffect, Pure
from xdsl.utils.str_enum import StrEnum

from tilec.dialects.tile.index import (
    Index,
    IndexLike,
    check_map,
    from_map,
    parse_indices,
    print_indices,
    to_map,
)
from tilec.support.diagnostics import Error, located


class Core(StrEnum):
    CUBE = auto()
    VECTOR = auto()


class Pipe(StrEnum):
    """Both kinds of core load through an MTE2 of their own."""

    CUBE_MTE2 = auto()
    MTE1 = auto()
    M = auto()
    FIX = auto()
    VEC_MTE2 = auto()
    V = auto()
    MTE3 = auto()

    @property
    def core(self) -> Core:
        return Core.VECTOR if self in (Pipe.VEC_MTE2, Pipe.V, Pipe.MTE3) else Core.CUBE


@irdl_attr_definition
class PipeAttr(EnumAttribute[Pipe], SpacedOpaqueSyntaxAttribute):
    name = "pto.pipe"


class NumberedOperation(IRDLOperation, ABC):
    """It ends in one number, which is linear in its index operands: `[%turn * 4096 + 512]`."""

    index_map = prop_def(AffineMapAttr)
    traits = traits_def(MemoryWriteEffect())

    def _init_numbered(
        self, operands: Sequence[SSAValue], number: IndexLike, **properties: Attribute
    ) -> None:
        index_map, indices = to_map([number])
        super().__init__(operands=[*operands, indices], properties={"index_map": index_map, **properties})

    @property
    def index_operands(self) -> list[SSAValue]:
        return [operand for operand in self.operands if isinstance(operand.type, IndexType)]

    @property
    def number(self) -> Index:
        return from_map(self.index_map, self.index_operands)[0]

    def verify_(self) -> None:
        with located(self):
            check_map(self.index_map, self.index_operands)
            if len(self.index_map.data.results) != 1:
                raise Error(f"{self.name} takes one number", fix="write it as [%turn + 2]")

    @classmethod
    def parse_number(cls, parser: Parser, operands: Sequence[SSAValue], **properties: Attribute) -> Self:
        index_map, indices = to_map(parse_indices(parser))
        return cls.create(
            operands=[*operands, *indices],
            properties={"index_map": index_map, **properties},
            attributes=parser.parse_optional_attr_dict(),
        )

    def print_number(self, printer: Printer) -> None:
        printer.print_string(" ")
        print_indices(printer, from_map(self.index_map, self.index_operands))
        printer.print_op_attributes(self.attributes)


class FlagOperation(NumberedOperation, ABC):
    """A flag is named by the pipe that sets it, the pipe that waits for it, and an id."""

    source_attr = prop_def(PipeAttr, prop_name="source")
    target_attr = prop_def(PipeAttr, prop_name="target")
    indices = var_operand_def(IndexType)

    def __init__(self, source: Pipe, target: Pipe, id: IndexLike) -> None:
        self._init_numbered([], id, source=PipeAttr(source), target=PipeAttr(target))

    @property
    def source(self) -> Pipe:
        return self.source_attr.data

    @property
    def target(self) -> Pipe:
        return self.target_attr.data

    @property
    def pipe(self) -> Pipe:
        """The one that runs this op."""
        return self.source if isinstance(self, SetFlagOp) else self.target

    @property
    def crosses_cores(self) -> bool:
        return self.source.core is not self.target.core

    def verify_(self) -> None:
        super().verify_()
        if self.source is self.target:
            raise Error(
                f"{self.source} keeps its own ops in order", self, fix="name two pipes, or drop the flag"
            )

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        source = Pipe(parser.parse_keyword_in(list(map(str, Pipe))))
        parser.parse_punctuation("->")
        target = Pipe(parser.parse_keyword_in(list(map(str, Pipe))))
        return cls.parse_number(parser, [], source=PipeAttr(source), target=PipeAttr(target))

    def print(self, printer: Printer) -> None:
        printer.print_string(f" {self.source} -> {self.target}")
        self.print_number(printer)


@irdl_op_definition
class SetFlagOp(FlagOperation):
    """Ascend: the first pipe sets a flag once its earlier ops are over: `pto.set_flag mte1 -> m [0]`.

    The pipes are `cube_mte2`, `mte1`, `m` and `fix` on the cube core, and `vec_mte2`, `v` and `mte3` on a
    vector core. A flag from the cube core reaches both vector cores, and one to it is set when both have set it.
    """

    name = "pto.set_flag"


@irdl_op_definition
class WaitFlagOp(FlagOperation):
    """Ascend: the second pipe waits for a flag and clears it: `pto.wait_flag mte1 -> m [%turn + 2]`."""

    name = "pto.wait_flag"


@irdl_op_definition
class SubblockOp(IRDLOperation):
    """Ascend: 0 or 1, for the two vector cores beside a cube core. Without it, only the first of them works."""

    name = "pto.subblock"
    result = result_def(IndexType)
    traits = traits_def(Pure())
    assembly_format = "attr-dict"

    def __init__(self) -> None:
        super().__init__(result_types=[IndexType()])
