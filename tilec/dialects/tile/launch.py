"""Launches: the same body run for each of a set of independent work items."""

from __future__ import annotations

import math
from abc import ABC
from collections.abc import Sequence
from typing import Self

from xdsl.dialects.builtin import DenseArrayBase, IndexType
from xdsl.dialects.func import FuncOp
from xdsl.ir import Attribute, Block, BlockArgument, Region
from xdsl.irdl import IRDLOperation, irdl_op_definition, opt_prop_def, prop_def, region_def, traits_def
from xdsl.parser import Parser
from xdsl.printer import Printer
from xdsl.traits import HasParent, NoTerminator, RecursiveMemoryEffect

from tilec.dialects.tile.block_rules import verify_blocks
from tilec.dialects.tile.origins import Counters
from tilec.dialects.tile.syntax import integers, integers_in, parse_integers
from tilec.dialects.tile.types import Shape
from tilec.support.diagnostics import Error
from tilec.support.intervals import Interval


class WorkItemsOp(IRDLOperation, ABC):
    """A body with one index for each count, which runs once for each combination of them."""

    item_counts = prop_def(DenseArrayBase, prop_name="counts")
    body = region_def("single_block")
    traits = traits_def(NoTerminator(), RecursiveMemoryEffect(), HasParent(FuncOp))

    def __init__(self, counts: Sequence[int], **properties: Attribute | None) -> None:
        super().__init__(
            properties={"counts": integers(counts), **properties},
            regions=[Region(Block(arg_types=[IndexType()] * len(counts)))],
        )

    @property
    def counts(self) -> Shape:
        return integers_in(self.item_counts)

    @property
    def indices(self) -> Sequence[BlockArgument]:
        return self.body.block.args

    def verify_(self) -> None:
        if min(self.counts, default=0) < 1 or self.body.block.arg_types != (IndexType(),) * len(self.counts):
            noun = self.name.partition(".")[2]
            raise Error(f"a {noun} needs an index for each count, and counts of at least 1", self)

    @staticmethod
    def parse_header(parser: Parser) -> tuple[list[Parser.Argument], dict[str, Attribute]]:
        """`(%i, %j) in [4, 8]`, as the indices and the properties."""
        names = parser.parse_comma_separated_list(
            Parser.Delimiter.PAREN, lambda: parser.parse_argument(expect_type=False)
        )
        parser.parse_keyword("in")
        return [name.resolve(IndexType()) for name in names], {"counts": integers(parse_integers(parser))}

    @classmethod
    def parse_body(
        cls, parser: Parser, indices: list[Parser.Argument], properties: dict[str, Attribute]
    ) -> Self:
        attributes = parser.parse_optional_attr_dict_with_keyword()
        body = parser.parse_region(indices)
        return cls.create(
            properties=properties, attributes=attributes.data if attributes else {}, regions=[body]
        )

    def print_header(self, printer: Printer) -> None:
        printer.print_string(" (")
        printer.print_list(self.indices, lambda index: printer.print_block_argument(index, print_type=False))
        printer.print_string(f") in {list(self.counts)}")

    def print_body(self, printer: Printer) -> None:
        printer.print_op_attributes(self.attributes, print_keyword=True)
        printer.print_string(" ")
        printer.print_region(self.body, print_entry_block_args=False, print_empty_block=False)


@irdl_op_definition
class LaunchOp(WorkItemsOp):
    """Runs its body once per work item: `tile.launch (%i, %j) in [4, 8] { ... }`.

    Items go to cores in row-major order, in equal runs. With `spread [0, 1] over [8, 8]`, index 0 is
    dealt over 8 rows of cores and index 1 over 8 columns, so a load that ignores one can be multicast.
    """

    name = "tile.launch"
    spread_indices = opt_prop_def(DenseArrayBase, prop_name="spread")
    core_grid = opt_prop_def(DenseArrayBase, prop_name="cores")

    def __init__(
        self, counts: Sequence[int], spread: Sequence[int] | None = None, cores: Sequence[int] | None = None
    ) -> None:
        super().__init__(
            counts,
            spread=None if spread is None else integers(spread),
            cores=None if cores is None else integers(cores),
        )

    @property
    def items(self) -> int:
        return math.prod(self.counts)

    @property
    def counters(self) -> Counters:
        return {index: Interval(0, count - 1) for index, count in zip(self.indices, self.counts, strict=True)}

    @property
    def spread(self) -> Shape | None:
        """Which index goes over core rows, and which over core columns."""
        return None if self.spread_indices is None else integers_in(self.spread_indices)

    @property
    def cores(self) -> Shape | None:
        """The rows and columns of cores that `spread` uses."""
        return None if self.core_grid is None else integers_in(self.core_grid)

    def verify_(self) -> None:
        super().verify_()
        spread, cores = self.spread or (), self.cores or ()
        spread_indices = set(spread) & set(range(len(self.counts)))
        if (spread or cores) and not (
            len(cores) == len(spread) == len(spread_indices) == 2 and min(cores) > 0
        ):
            raise Error("spread takes two different indices, over rows and columns of cores", self)
        verify_blocks(self, self.counters)

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        indices, properties = cls.parse_header(parser)
        if parser.parse_optional_keyword("spread"):
            properties["spread"] = integers(parse_integers(parser))
            parser.parse_keyword("over")
            properties["cores"] = integers(parse_integers(parser))
        return cls.parse_body(parser, indices, properties)

    def print(self, printer: Printer) -> None:
        self.print_header(printer)
        if self.spread and self.cores:
            printer.print_string(f" spread {list(self.spread)} over {list(self.cores)}")
        self.print_body(printer)
