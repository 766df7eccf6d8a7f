"""The kernel: PTO's launch."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Self

from xdsl.dialects.builtin import DenseArrayBase, IndexType, UnitAttr
from xdsl.dialects.func import FuncOp
from xdsl.ir import Attribute, Block, BlockArgument, Region
from xdsl.irdl import IRDLOperation, irdl_op_definition, opt_prop_def, prop_def, region_def, traits_def
from xdsl.parser import Parser
from xdsl.printer import Printer
from xdsl.traits import HasParent, NoTerminator, RecursiveMemoryEffect

from tilec.dialects import tile
from tilec.dialects.config import chip_of
from tilec.dialects.pto.registers import check_accumulator, check_hands
from tilec.dialects.pto.types import TileType
from tilec.dialects.tile.launch import parse_indices_header, print_indices_header
from tilec.dialects.tile.syntax import integers, integers_in, parse_integers
from tilec.hardware.pto import PtoChip
from tilec.support.diagnostics import Error

WORK_ITEMS = "pto.work_items"
"""Marks an `scf.for` whose iterations are work items, so that a smoke run stops after the first."""


@irdl_op_definition
class KernelOp(IRDLOperation):
    """Runs its body once per work item, in row-major order: `pto.kernel (%i, %j) in [8, 8] { ... }`.

    In `pto.kernel draft (...)` tiles may be too large or too many. Compiling it splits and spills them.
    """

    name = "pto.kernel"
    item_counts = prop_def(DenseArrayBase, prop_name="counts")
    draft = opt_prop_def(UnitAttr)
    body = region_def("single_block")
    traits = traits_def(NoTerminator(), RecursiveMemoryEffect(), HasParent(FuncOp))

    def __init__(self, counts: Sequence[int], *, draft: bool = False) -> None:
        super().__init__(
            properties={"counts": integers(counts), "draft": UnitAttr() if draft else None},
            regions=[Region(Block(arg_types=[IndexType()] * len(counts)))],
        )

    @property
    def counts(self) -> tuple[int, ...]:
        return integers_in(self.item_counts)

    @property
    def indices(self) -> Sequence[BlockArgument]:
        return self.body.block.args

    def verify_(self) -> None:
        if min(self.counts, default=0) < 1 or self.body.block.arg_types != (IndexType(),) * len(self.counts):
            raise Error("a kernel needs an index for each count, and counts of at least 1", self)
        self._verify_contents()
        check_accumulator(self.body.block)
        if self.draft is None:
            check_hands(self.body.block, chip_of(self, PtoChip))

    def _verify_contents(self) -> None:
        for op in self.body.walk():
            if op.dialect_name() not in ("pto", "arith", "scf") and not isinstance(op, tile.LookupOp):
                fix = "use pto ops, scf, arith and tile.lookup"
                raise Error(f"{op.name} cannot run inside a pto.kernel", op, fix=fix)
            for operand in op.operands:
                if isinstance(operand.type, TileType) and not self.is_ancestor(operand.owner):
                    raise Error("tiles do not outlive a work item", op, fix="pass the data in a tensor")

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        properties: dict[str, Attribute] = (
            {"draft": UnitAttr()} if parser.parse_optional_keyword("draft") else {}
        )
        indices = parse_indices_header(parser)
        properties["counts"] = integers(parse_integers(parser))
        attributes = parser.parse_optional_attr_dict_with_keyword()
        body = parser.parse_region(indices)
        return cls.create(
            properties=properties, attributes=attributes.data if attributes else {}, regions=[body]
        )

    def print(self, printer: Printer) -> None:
        printer.print_string("" if self.draft is None else " draft")
        print_indices_header(printer, self.indices)
        printer.print_string(str(list(self.counts)))
        printer.print_op_attributes(self.attributes, print_keyword=True)
        printer.print_string(" ")
        printer.print_region(self.body, print_entry_block_args=False, print_empty_block=False)
