"""An op's mask as data for its kernel, so that another pattern changes tables and never code."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from xdsl.dialects.builtin import f32
from xdsl.ir import SSAValue

from tilec import ttg
from tilec.dialects import tile
from tilec.dialects.tile import Index, IndexLike
from tilec.dialects.tile.arrays import Array, array_of, constant, dtype_of
from tilec.ir.builder import Builder
from tilec.ir.formulas import Formula
from tilec.passes.tile.tiling.body import Body, Chunks
from tilec.passes.tile.tiling.launches import Axis, Launcher
from tilec.passes.tile.tiling.primitives import batched
from tilec.passes.tile.tiling.windows import Segment, Window
from tilec.ttg.coverage import element_masks
from tilec.ttg.masks import Mask, Opaque, as_mask


def table(launcher: Launcher, words: Any, name: str) -> SSAValue:
    return launcher.host.value(constant(np.asarray(words, np.int32).reshape(-1)), name)


def look_up(builder: Builder, table: SSAValue, position: Sequence[IndexLike], name: str) -> Index:
    return Index.of(builder.value(tile.LookupOp(table, position), name))


def _boolean_mask(op: tile.TensorOp) -> SSAValue | None:
    return None if getattr(op, "bias", None) else getattr(op, "mask", None)


def run_time_mask(op: tile.TensorOp) -> SSAValue | None:
    """A constant counts as one if it has batch axes, since a tile graph is the same for the whole batch."""
    mask = _boolean_mask(op)
    return (
        None
        if mask is None or (isinstance(mask.owner, tile.ConstantOp) and len(mask.owner.shape) == 2)
        else mask
    )


def known_mask(op: tile.TensorOp, shape: tuple[int, int]) -> Mask:
    """What is known of the mask while compiling. An op with none, or with a run-time one, may need every tile."""
    if isinstance(op, tile.MaskedOp) and op.where is not None:
        return as_mask(op.where.data, shape)
    if (mask := _boolean_mask(op)) and isinstance(mask.owner, tile.ConstantOp) and not run_time_mask(op):
        kept = array_of(mask.owner) != 0
        return Opaque(lambda rows, columns: kept[rows, columns])
    return as_mask(None, shape)


def graph_for(
    op: tile.TensorOp, shape: Sequence[int], block: Sequence[int], order: str, parts: int = 1
) -> ttg.TileGraph:
    graph = ttg.build(shape, block, known_mask(op, (shape[0], shape[1])), order, parts)
    return graph if run_time_mask(op) is None else graph.speculative()


def insert_graph(
    launcher: Launcher,
    op: tile.TensorOp,
    graph: ttg.TileGraph,
    in_waves: bool = False,
    listed: int | None = None,
) -> SSAValue:
    where = op.where.data if isinstance(op, tile.MaskedOp) and op.where is not None else None
    return launcher.host.value(tile.GraphOp(graph, where, in_waves, listed), "graph")


@dataclass(frozen=True)
class TileMasks:
    """Where a kernel finds the element mask of each step, and whether a Speculative tile is needed."""

    elements: SSAValue
    """The run-time mask itself, or a stack of the distinct masks of tiles."""
    pattern_of_step: SSAValue | None = None
    flags: SSAValue | None = None
    tiles_across: int = 0

    @staticmethod
    def of(
        launcher: Launcher, op: tile.MaskedOp, graph: ttg.TileGraph, values: tuple[float, float] = (0, 1)
    ) -> TileMasks:
        """A mask that is known now holds `values` for what it hides and for what it keeps."""
        if (mask := run_time_mask(op)) is not None:
            flags = _compute_flags(launcher, mask, graph) if launcher.limits.reads_flags else None
            return TileMasks(mask, flags=flags, tiles_across=graph.grid.counts[1])
        patterns, which = tile_patterns(op, graph)
        types = ("i8", "bf16", "f32")[values != (0, 1) :]
        dtype = dtype_of(next(tile.ELEMENT_TYPES[t] for t in types if t in launcher.limits.element_types))
        on_tiles = launcher.limits.paged and all(
            size % launcher.limits.granule == 0 for size in graph.tile[:2]
        )
        stack = constant(
            np.array(values, dtype)[patterns.astype(np.uint8)], tile.TiledAttr() if on_tiles else None
        )
        return TileMasks(launcher.host.value(stack, "masks"), table(launcher, which, "mask_of_step"))

    def block(
        self, body: Body, step: Index | None, rows: Segment, columns: Segment, batch: Window = ()
    ) -> Formula:
        if self.pattern_of_step is None or step is None:
            return body.read(batched(self.elements, (*batch, rows, columns)))
        pattern = look_up(body.builder, self.pattern_of_step, [step], "pattern")
        return body.block(
            self.elements, (Segment(pattern), Segment(size=rows.size), Segment(size=columns.size))
        )

    def is_needed(self, builder: Builder, row: Index, column: Index) -> IndexLike:
        """0 for a tile that turns out to be wholly masked, and otherwise 1."""
        if self.flags is None:
            return 1
        return look_up(builder, self.flags, [row * self.tiles_across + column, 0], "is_needed")


def tile_patterns(op: tile.MaskedOp, graph: ttg.TileGraph) -> tuple[Array, Array]:
    """The distinct element masks, the first of which keeps everything, and the one for each step."""
    masked = graph.entries["role"] != ttg.Role.MAIN
    rows, columns = (positions[masked] for positions in graph.positions)
    patterns, numbers = element_masks(graph.grid, known_mask(op, graph.grid.shape), rows, columns)
    which = np.zeros(len(graph), np.int64)
    which[masked] = numbers + 1
    return np.concatenate([np.ones((1, *graph.grid.tile), np.bool_), patterns]), which


def _compute_flags(launcher: Launcher, mask: SSAValue, graph: ttg.TileGraph) -> SSAValue:
    """A launch that finds, for each tile, whether the run-time mask keeps anything in it, in any plane."""
    axes = [Axis(extent, size) for extent, size in zip(graph.grid.shape, graph.grid.tile, strict=True)]
    rows, columns = graph.grid.counts
    flags = launcher.host.value(tile.AllocOp(tile.tensor((rows * columns, 1), f32)), "flags")
    with launcher.launch({"row": rows, "column": columns}) as (builder, (row, column)):

        def build(body: Body, window: Window) -> None:
            def any_kept(plane: Window, state: list[Formula]) -> list[Formula]:
                if batch := tile.shape_of(mask)[len(plane) : -2]:
                    state = state or [body.fill(0, (1, 1), f32)]
                    return body.repeat(
                        0, batch[0], state, lambda at, state: any_kept((*plane, Segment(at)), state), "plane"
                    )
                kept = body.block(mask, (*plane, *window)).cast(f32).compare("ne", 0, f32)
                found = kept.reduce("max", 1).reduce("max", 0)
                return [found.apply(tile.MaximumOp, state[0]) if state else found]

            body.store(any_kept((), [])[0], flags, (Segment(row * columns + column), Segment()))

        launcher.at_edges(builder, axes, (row, column), build, Chunks(), exact=True)
    return flags
