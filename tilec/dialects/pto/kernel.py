"""The kernel: PTO's launch."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Self

from xdsl.dialects.builtin import UnitAttr
from xdsl.irdl import irdl_op_definition, opt_prop_def
from xdsl.parser import Parser
from xdsl.printer import Printer

from tilec.dialects import tile
from tilec.dialects.config import chip_of
from tilec.dialects.pto import ascend
from tilec.dialects.pto.matmul import MatmulOperation
from tilec.dialects.pto.memory import TransferOperation
from tilec.dialects.pto.movement import RowExpandBinaryOperation
from tilec.dialects.pto.pipes import NumberedOperation, SubblockOp
from tilec.dialects.pto.registers import check_accumulator, check_hands
from tilec.dialects.pto.types import Location, TileType, tile_of, tiles_of
from tilec.dialects.tile.launch import WorkItemsOp
from tilec.hardware.ascend import AscendChip
from tilec.hardware.pto import PtoChip, PtoFamilyChip
from tilec.support.diagnostics import Error, located

WORK_ITEMS = "pto.work_items"
"""Marks an `scf.for` whose iterations are work items, so that a smoke run stops after the first."""


@irdl_op_definition
class KernelOp(WorkItemsOp):
    """Runs its body once per work item, in row-major order: `pto.kernel (%i, %j) in [8, 8] { ... }`.

    In `pto.kernel draft (...)` tiles may be too large or too many. Compiling it splits and spills them.

    On Ascend each work item has a core to itself. A draft has any number, and needs no staging, padding,
    addresses or flags.
    """

    name = "pto.kernel"
    draft = opt_prop_def(UnitAttr)

    def __init__(self, counts: Sequence[int], *, draft: bool = False) -> None:
        super().__init__(counts, draft=UnitAttr() if draft else None)

    def verify_(self) -> None:
        super().verify_()
        self._verify_contents()
        if not isinstance(chip := chip_of(self, PtoFamilyChip), AscendChip):
            self._verify_linx()
        elif self.draft is None:
            ascend.check_kernel(self, chip)

    def _verify_linx(self) -> None:
        for op in self.body.walk():
            is_staged = any(tile_of(each).location is Location.MAT for each in tiles_of(op))
            if is_staged or isinstance(op, NumberedOperation | SubblockOp | RowExpandBinaryOperation):
                what = "the location mat" if is_staged else op.name
                raise Error(f"only Ascend has {what}", op, fix="use target a2a3 or a5")
        check_accumulator(self.body.block)
        if self.draft is None:
            check_hands(self.body.block, chip_of(self, PtoChip))

    def verify_sizes(self) -> None:
        """The rules on the size of tiles, transfers and matmuls, from which a draft is exempt."""
        for op in self.body.walk():
            with located(op):
                for type in op.result_types:
                    if isinstance(type, TileType):
                        type.verify_for_chip(op)
                if isinstance(op, TransferOperation | MatmulOperation):
                    op.verify_size(chip_of(op, PtoChip))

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
        draft = {"draft": UnitAttr()} if parser.parse_optional_keyword("draft") else {}
        indices, properties = cls.parse_header(parser)
        return cls.parse_body(parser, indices, properties | draft)

    def print(self, printer: Printer) -> None:
        printer.print_string("" if self.draft is None else " draft")
        self.print_header(printer)
        self.print_body(printer)
