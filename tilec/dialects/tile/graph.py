"""Tile graphs in the IR: tables that tell a launch which tiles to compute, and in which order."""

from __future__ import annotations

from collections.abc import Sequence
from functools import lru_cache
from typing import TYPE_CHECKING, Any

from xdsl.dialects.builtin import (
    I64,
    ArrayAttr,
    BytesAttr,
    DenseIntOrFPElementsAttr,
    IndexType,
    IntAttr,
    IntegerAttr,
    StringAttr,
    TensorType,
    UnitAttr,
    i32,
)
from xdsl.ir import Attribute, BlockArgument, ParametrizedAttribute, SSAValue, TypeAttribute
from xdsl.irdl import (
    IRDLOperation,
    irdl_attr_definition,
    irdl_op_definition,
    operand_def,
    opt_prop_def,
    prop_def,
    result_def,
    traits_def,
)
from xdsl.parser import AttrParser
from xdsl.printer import Printer
from xdsl.traits import Pure

from tilec.dialects.tile.launch import LaunchOp
from tilec.dialects.tile.memory import StoreOp
from tilec.dialects.tile.syntax import integer
from tilec.dialects.tile.types import Shape, element_of, shape_of, spell_shape
from tilec.support.diagnostics import Error, located

if TYPE_CHECKING:
    from tilec.ttg import TileGraph

ENTRY_WORDS = 5


@irdl_attr_definition
class GraphType(ParametrizedAttribute, TypeAttribute):
    """The problem and the tile that a graph is built for: `!tile.graph<4096x4096x64 by 128x128x64>`."""

    name = "tile.graph"
    extents: ArrayAttr[IntAttr]
    sizes: ArrayAttr[IntAttr]

    def __init__(self, shape: Sequence[int], tile: Sequence[int]) -> None:
        super().__init__(ArrayAttr(map(IntAttr, shape)), ArrayAttr(map(IntAttr, tile)))

    @property
    def shape(self) -> Shape:
        return tuple(each.data for each in self.extents)

    @property
    def tile(self) -> Shape:
        return tuple(each.data for each in self.sizes)

    @classmethod
    def parse_parameters(cls, parser: AttrParser) -> Sequence[Attribute]:
        def parse_sizes() -> ArrayAttr[IntAttr]:
            sizes = parser.parse_dimension_list()
            if len(sizes) != 3 or min(sizes) < 1:
                parser.raise_error("a graph's sizes are M, N and K, and must be at least 1")
            return ArrayAttr(map(IntAttr, sizes))

        with parser.in_angle_brackets():
            shape = parse_sizes()
            parser.parse_keyword("by")
            return [shape, parse_sizes()]

    def print_parameters(self, printer: Printer) -> None:
        printer.print_string(f"<{spell_shape(self.shape)} by {spell_shape(self.tile)}>")


@irdl_op_definition
class GraphOp(IRDLOperation):
    """An L1 map, from each step to an entry, and an L2 table of (row, column, k_start, k_end, role).

    The verifier checks the tables against the formula in `where`. With `in_waves`, a tile may read what the
    tiles above it and to its left stored: each anti-diagonal finishes before the next begins. With `listed N`, only
    the first N steps are looked up, so that only those go to the chip.
    """

    name = "tile.graph"
    l1_map = prop_def(DenseIntOrFPElementsAttr)
    l2_table = prop_def(DenseIntOrFPElementsAttr)
    where = opt_prop_def(StringAttr)
    in_waves = opt_prop_def(UnitAttr)
    listed = opt_prop_def(IntegerAttr[I64])
    result = result_def(GraphType)
    traits = traits_def(Pure())
    assembly_format = (
        "(`in_waves` $in_waves^)? (`where` $where^)? (`listed` $listed^)? "
        "`map` $l1_map `table` $l2_table attr-dict `->` type($result)"
    )

    def __init__(
        self, graph: TileGraph, where: str | None = None, in_waves: bool = False, listed: int | None = None
    ) -> None:
        def words(array: Any, shape: Shape) -> DenseIntOrFPElementsAttr:
            return DenseIntOrFPElementsAttr(TensorType(i32, shape), BytesAttr(array.tobytes()))

        super().__init__(
            result_types=[GraphType(graph.shape, graph.tile)],
            properties={
                "l1_map": words(graph.l1_map, (len(graph),)),
                "l2_table": words(graph.l2_table, (len(graph), ENTRY_WORDS)),
                "where": None if where is None else StringAttr(where),
                "in_waves": UnitAttr() if in_waves else None,
                "listed": None if listed is None else integer(listed),
            },
        )

    @property
    def graph(self) -> TileGraph:
        return _graph(self.result.type, self.l1_map, self.l2_table)

    def verify_(self) -> None:
        tables = self.l1_map.type, self.l2_table.type
        if [(element_of(t), shape_of(t)[1:]) for t in tables] != [(i32, ()), (i32, (ENTRY_WORDS,))]:
            raise Error(
                f"a graph's tables must be Nxi32 and Nx{ENTRY_WORDS}xi32", self, kind="bad-tile-graph"
            )
        if self.listed is not None and not 0 < self.listed.value.data <= (steps := shape_of(tables[0])[0]):
            raise Error(
                f"a graph of {steps} steps cannot list {self.listed.value.data}", self, kind="bad-tile-graph"
            )
        with located(self):
            _check(self.result.type, self.l1_map, self.l2_table, self.where, self.in_waves is not None)


def _graph(type: Any, l1_map: DenseIntOrFPElementsAttr, l2_table: DenseIntOrFPElementsAttr) -> TileGraph:
    import numpy as np

    from tilec.ttg import ENTRY, TileGraph

    tables = np.frombuffer(l1_map.data.data, np.uint32), np.frombuffer(l2_table.data.data, ENTRY)
    return TileGraph(type.shape, type.tile, *tables)


@lru_cache(maxsize=32)  # the IR is verified after every pass, and the tables rarely change
def _check(type: Any, l1_map: Any, l2_table: Any, where: StringAttr | None, in_waves: bool) -> None:
    from tilec.ttg.checks import check_graph
    from tilec.ttg.predicates import Predicate

    check_graph(_graph(type, l1_map, l2_table), where and Predicate.parse(where.data), in_waves)


@irdl_op_definition
class EntryOp(IRDLOperation):
    """The entry at one step of a graph: its row, column and range of K, counted in tiles, and its role.

    `%row, %column, %first, %end, %role = tile.entry %graph[%step] : !tile.graph<...>`. The type states the
    shape and tile that the launch is written for, so a graph built for others is refused.
    """

    name = "tile.entry"
    graph = operand_def(GraphType)
    step = operand_def(IndexType)
    row = result_def(IndexType)
    column = result_def(IndexType)
    k_start = result_def(IndexType)
    k_end = result_def(IndexType)
    role = result_def(IndexType)
    traits = traits_def(Pure())
    assembly_format = "$graph `[` $step `]` attr-dict `:` type($graph)"

    def __init__(self, graph: SSAValue, step: SSAValue) -> None:
        super().__init__(operands=[graph, step], result_types=[IndexType()] * ENTRY_WORDS)
        for result, name in zip(self.results, ("row", "column", "k_start", "k_end", "role"), strict=True):
            result.name_hint = name

    @property
    def graph_op(self) -> GraphOp:
        if not isinstance(op := self.graph.owner, GraphOp):
            raise Error("the graph must come straight from a tile.graph", self)
        return op

    @property
    def launch(self) -> tuple[LaunchOp, int] | None:
        """The launch that has one work item per step, and which of its indices the step is."""
        op = self.step.owner.parent_op()
        if isinstance(op, LaunchOp) and isinstance(self.step, BlockArgument):
            return op, self.step.index
        return None

    def verify_(self) -> None:
        steps, type = shape_of(self.graph_op.l1_map.type)[0], self.graph_op.result.type
        if self.launch and (items := self.launch[0].counts[self.launch[1]]) != steps:
            self._mismatch(f"the launch has {items} work items, but its graph has {steps} entries")
        for store in (use.operation for use in self.row.uses if isinstance(use.operation, StoreOp)):
            if [index.values for index in store.origin[-2:]] != [(self.row,), (self.column,)]:
                continue
            tile = tuple(index.terms[0][1] for index in store.origin[-2:])
            sides = zip(shape_of(store.tensor)[-2:], store.origin[-2:], strict=True)
            room = tuple(extent - index.constant for extent, index in sides)
            if tile != type.tile[:2] or room != type.shape[:2]:
                written = f"{spell_shape(room)} in tiles of {spell_shape(tile)}"
                self._mismatch(f"the launch writes {written}, but its graph is {type}")

    def _mismatch(self, message: str) -> None:
        raise Error(message, self, kind="bad-tile-graph", fix="build the graph for this launch")
