"""Products whose work items come from a tile graph: masked, reordered, or split along K."""

from __future__ import annotations

import math

from xdsl.ir import SSAValue

from tilec.dialects import tile
from tilec.dialects.tile import Index
from tilec.ir.formulas import Formula
from tilec.passes.tile.target import MatmulPlan
from tilec.passes.tile.tiling.body import Body, Chunks
from tilec.passes.tile.tiling.interface import Blocks
from tilec.passes.tile.tiling.launches import Axis, Launcher, Output, batch_counts, batch_indices
from tilec.passes.tile.tiling.maps import fill_with_zeros
from tilec.passes.tile.tiling.masking import TileMasks, graph_for, insert_graph
from tilec.passes.tile.tiling.primitives import Product, product_tiling
from tilec.passes.tile.tiling.windows import Segment, Window


class GraphProduct:
    def __init__(self, launcher: Launcher, output: Output, op: Product, plan: MatmulPlan) -> None:
        self.launcher, self.output, self.op, self.plan = launcher, output, op, plan
        self.tiling = product_tiling(op)
        self.depth = Axis(self.tiling.extent, plan.block[2])
        self.partials: SSAValue | None = None
        self.masks: TileMasks | None = None

    def build(self, order: str) -> None:
        """Build the launches. With K in parts they fill `partials`, which is yet to be reduced."""
        launcher, op, (*batch, m, n) = self.launcher, self.op, self.op.shape
        graph = graph_for(op, (m, n, self.depth.extent), self.plan.block, order, self.plan.split_k)
        self.active_tiles = f"{len(graph) // self.plan.split_k} of {math.prod(graph.grid.counts)} tiles"
        if self.plan.split_k > 1:
            type = tile.tensor((self.plan.split_k, *op.shape), self.tiling.sum_type)
            self.partials = launcher.host.value(tile.AllocOp(type), "partials")
        if isinstance(op, tile.MaskedOp):
            fill_with_zeros(launcher, self.partials or self.output.tensor)
            if not len(graph):
                return
            self.masks = TileMasks.of(launcher, op, graph)
        tables = insert_graph(launcher, op, graph, in_waves=order == "wavefront")
        axes = [*map(Axis, batch), Axis(m, self.plan.block[0]), Axis(n, self.plan.block[1])]
        with launcher.launch(batch_counts(batch) | {"step": len(graph)}) as (builder, indices):
            entry = builder.insert(tile.EntryOp(tables, builder.index(indices[-1])))
            position = [*batch_indices(batch, indices), Index.of(entry.row), Index.of(entry.column)]

            def build(body: Body, window: Window) -> None:
                needed = self.masks.is_needed(builder, *position[-2:]) if self.masks else 1
                body.only_if(needed, [], lambda _: self._tile(body, window, entry) or [])

            launcher.at_edges(builder, axes, position, build, Chunks(*self.plan.block))

    def _tile(self, body: Body, window: Window, entry: tile.EntryOp) -> None:
        if self.partials is None:
            total = (
                self._masked(body, window, entry, body.block(self.op.result, window)) if self.masks else None
            )
            self.output.write(body, window, self.op.shape, total)
            return
        whole, rest = divmod(self.depth.extent, self.depth.size)
        if not rest:
            self._part(body, window, entry, Index.of(entry.k_end))
            return
        with body.builder.when(body.builder.compare("ule", entry.k_end, whole)) as branch:
            self._part(body.branch(), window, entry, Index.of(entry.k_end))
        with body.builder.otherwise(branch):
            self._part(
                body.branch(), window, entry, Index(whole), Segment(Index(whole * self.depth.size), rest)
            )

    def _part(
        self, body: Body, window: Window, entry: tile.EntryOp, stop: Index, tail: Segment | None = None
    ) -> None:
        tiling, size, tiles = self.tiling, self.depth.size, self.depth.count

        def step(k: Index, totals: Blocks) -> Blocks:
            return tiling.step(body, window, Segment(k * size, size), totals)

        totals = body.repeat(entry.k_start, stop, tiling.initial(body, window), step, "k")
        (total,) = totals if tail is None else tiling.step(body, window, tail, totals)
        # Part p starts at tile floor(p * tiles / parts), which this inverts.
        part = body.builder.divide(Index.of(entry.k_start) * self.plan.split_k + (tiles - 1), tiles)
        assert self.partials is not None
        body.store(self._masked(body, window, entry, total), self.partials, (Segment(part), *window))

    def _masked(self, body: Body, window: Window, entry: tile.EntryOp, total: Formula) -> Formula:
        if self.masks is None:
            return total
        total, mask = (
            total.widened(),
            self.masks.block(body, Index.of(entry.step), window[-2], window[-1]).widened(),
        )
        if mask.element != total.element:
            mask = mask.compare("ne", 0, mask.element).cast(total.element)
        return total.where(mask, 0)
