"""Tile graphs as plain tables, which every back end can read."""

from __future__ import annotations

from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import SSAValue
from xdsl.passes import ModulePass
from xdsl.rewriter import InsertPoint, Rewriter

from tilec.dialects import tile
from tilec.dialects.tile import Index
from tilec.dialects.tile.graph import ENTRY_WORDS
from tilec.dialects.tile.syntax import integers
from tilec.ir.builder import Builder
from tilec.ir.rewriting import erase_unused, ops_in, replace
from tilec.support.diagnostics import Error, position_of


@dataclass(frozen=True)
class LowerGraphs(ModulePass):
    """Turns each `tile.graph` into two constant tables, and each `tile.entry` into lookups in them.

    A launch over a graph `in_waves` becomes one launch per wave, which is what orders the waves.
    """

    name = "tile-lower-graphs"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        graphs = ops_in(op, tile.GraphOp)
        for graph in graphs:
            if graph.in_waves is not None:
                _split_into_waves(graph)
            l1_map, l2_table = _tables(graph)
            for entry in _entries(graph):
                _look_up(entry, l1_map, l2_table)
        if graphs:
            erase_unused(op)


def _entries(graph: tile.GraphOp) -> list[tile.EntryOp]:
    return [use.operation for use in graph.result.uses if isinstance(use.operation, tile.EntryOp)]


def _tables(op: tile.GraphOp) -> list[SSAValue]:
    import numpy as np

    from tilec.dialects.tile.arrays import constant

    graph = op.graph
    used, l1_map = np.unique(graph.l1_map[: op.listed and op.listed.value.data], return_inverse=True)
    tables = {"l1_map": l1_map.astype(np.int32), "l2_table": graph.l2_table[used].view(np.int32)}
    return [Builder.before(op).value(constant(words), name) for name, words in tables.items()]


def _look_up(entry: tile.EntryOp, l1_map: SSAValue, l2_table: SSAValue) -> None:
    builder, (rows, columns, depth) = Builder.before(entry), entry.graph_op.result.type.tile
    first_word = Index.of(builder.value(tile.LookupOp(l1_map, [entry.step]), "entry")) * ENTRY_WORDS
    words = [Index.of(builder.value(tile.LookupOp(l2_table, [first_word + at]))) for at in range(ENTRY_WORDS)]
    words[3] += depth - 1  # a ragged end of K is still a tile
    sizes = (rows, columns, depth, depth, 1)
    replace(
        entry, *(builder.index(builder.divide(word, size)) for word, size in zip(words, sizes, strict=True))
    )


def _split_into_waves(graph: tile.GraphOp) -> None:
    import numpy as np

    steps: dict[tile.LaunchOp, int] = {}
    for entry in _entries(graph):
        if entry.launch is None:
            raise Error(
                "waves need one work item per entry", entry, fix="use an index of the launch as the step"
            )
        steps.update([entry.launch])
    _, starts, lengths = np.unique(np.add(*graph.graph.positions), return_index=True, return_counts=True)
    for launch, position in steps.items():
        for start, length in zip(starts.tolist(), lengths.tolist(), strict=True):
            wave = Builder.before(launch).insert(launch.clone())
            wave.item_counts = integers([*launch.counts[:position], length, *launch.counts[position + 1 :]])
            index = wave.indices[position]
            uses = set(index.uses)
            builder = Builder(InsertPoint.at_start(wave.body.block), position_of(launch))
            if start:
                index.replace_uses_with_if(builder.index(Index.of(index) + start), uses.__contains__)
        Rewriter.erase_op(launch)
