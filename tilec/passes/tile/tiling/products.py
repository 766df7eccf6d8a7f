"""Launches built around a matmul or a convolution, with the elementwise ops after it as their epilogue."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

from xdsl.dialects import func
from xdsl.dialects.builtin import TensorType, UnitAttr
from xdsl.ir import SSAValue

from tilec.dialects import tile
from tilec.dialects.signature import is_weight
from tilec.dialects.tile.memory import lies_in_lines
from tilec.passes.tile.choose_layouts import likely_layout
from tilec.passes.tile.target import AS_GIVEN, MatmulPlan, MatmulProblem
from tilec.passes.tile.tiling.body import Chunks
from tilec.passes.tile.tiling.launches import Axis, Launcher, Output, batch_counts, batch_indices, unravelled
from tilec.passes.tile.tiling.primitives import Product, product_tiling
from tilec.support.diagnostics import remark


@dataclass
class ProductLaunch:
    launcher: Launcher
    output: Output
    op: Product
    inputs: Sequence[SSAValue] = ()

    partials: SSAValue | None = None
    """Set when K was split: the launch has written one sum per part here, and nothing to the output."""
    choices: list[str] = field(default_factory=list)

    @property
    def depth(self) -> int:
        return product_tiling(self.op).extent

    @property
    def is_stacked(self) -> bool:
        is_plain = (
            isinstance(self.op, tile.MatmulOp)
            and self.launcher.options.tuned
            and self.launcher.limits.cores > 1
        )
        return is_plain and math.prod(tile.shape_of(self.op.operands[1])[:-2]) == 1 < math.prod(
            self.op.shape[:-2]
        )

    @property
    def order(self) -> str | None:
        return self.launcher.options.order if self.op.order is None else self.op.order.data

    def build(self, last_resort: bool) -> bool:
        """Build the launch, unless no block fits. The user's own block is built whether it fits or not."""
        launcher, given = self.launcher, self.launcher.options.block is not None
        plans = self._plans()
        plan = next(plans)
        while not launcher.attempt(lambda plan=plan: self._launch(plan), force=given):
            if (smaller := next(plans, None)) is None:
                return last_resort and launcher.attempt(lambda plan=plan: self._launch(plan), force=True)
            plan = smaller
        # A target reasons about a plain grid of blocks, or about its own split of K.
        reason = "" if self.order or not isinstance(self.op, tile.MatmulOp) else plan.reason
        remark(f"{self.op.name} uses {', '.join(self.choices)}{reason and ': '}{reason}", self.op)
        return True

    def _plans(self) -> Iterator[MatmulPlan]:
        op, launcher = self.op, self.launcher
        *batch, m, n = op.shape
        lhs, rhs = map(_loaded_from, op.operands[:2])
        users = {type(use.operation) for use in self.output.value.uses}
        others = {*map(tile.storage_of, self.inputs)} - {tile.storage_of(lhs)}
        is_gathered = isinstance(op.operands[0].owner, tile.PatchesOp)
        problem = MatmulProblem(
            *(math.prod(batch), m, n, self.depth),
            self._type_of(lhs, is_gathered),
            self._type_of(rhs),
            self._type_of(self.output.tensor, bool(users & {func.ReturnOp, tile.PatchesOp})),
            is_stacked=self.is_stacked,
            rhs_is_weight=is_weight(rhs),
            passing=(isinstance(tile.storage_of(lhs).owner, tile.AllocOp), func.ReturnOp not in users),
            beside=tuple(self._type_of(x) for x in others if isinstance(x.owner, tile.AllocOp)),
            run=tile.shape_of(lhs)[-1] if is_gathered else None,
            in_lines=lies_in_lines(op.operands[0]),
        )
        launcher.check_given_block(op)
        asked = launcher.options.split_k if op.split_k is None else op.split_k.value.data
        plan = MatmulPlan((m, n, problem.k))
        for plan in launcher.target.matmul_plans(problem):
            yield self._with_parts(plan, asked)
        for block in list(launcher.then_halved([plan.block], (m, n, problem.k)))[1:]:
            yield self._with_parts(replace(plan, block=block, reason="the largest that fits"), asked)

    def _type_of(self, tensor: SSAValue, keeps_rows: bool = False) -> TensorType:
        """Layouts are chosen only when all launches are built."""
        layout = tile.layout_of(tensor) or (
            None if keeps_rows else likely_layout(tensor, self.launcher.limits)
        )
        return tile.tensor(tile.shape_of(tensor), tile.element_of(tensor), layout)

    def _with_parts(self, plan: MatmulPlan, asked: int | None) -> MatmulPlan:
        (m, n, k), depth, parts = plan.block, self.depth, asked or plan.split_k
        granule = self.launcher.limits.granule
        if parts > 1 and self.launcher.options.block is None:
            k = min(k, max(granule, depth // parts // granule * granule))
        return replace(plan, block=(m, n, k), split_k=max(1, min(parts, depth // k)))

    def _launch(self, plan: MatmulPlan) -> None:
        self.partials, self.choices = None, [f"blocks of {tile.spell_shape(plan.block)}"]
        if self.order is not None or plan.split_k > 1 or isinstance(self.op, tile.MaskedOp):
            self._launch_over_graph(plan)
        else:
            self._launch_over_grid(plan)
        launch = self.launcher.before.prev_op
        assert launch is not None
        launch.attributes |= plan.attributes
        if self.launcher.options.block and all(map(self.launcher.target.allows, launch.walk())):
            launch.attributes[AS_GIVEN] = UnitAttr()

    def _launch_over_graph(self, plan: MatmulPlan) -> None:
        from tilec.passes.tile.tiling.graph_products import GraphProduct

        product = GraphProduct(self.launcher, self.output, self.op, plan)
        product.build(self.order or "row")
        self.partials = product.partials
        order = f"{self.order} order" if self.order else "row order, since no cache outlives a work item"
        self.choices += [f"K in {plan.split_k} parts"] * (plan.split_k > 1)
        self.choices.append(f"a graph of {product.active_tiles} in {order}")

    def _launch_over_grid(self, plan: MatmulPlan) -> None:
        frame, batch = self.op.shape, self.op.shape[:-2]
        rows, columns = (Axis(extent, size) for extent, size in zip(frame[-2:], plan.block, strict=False))
        order = -1 if plan.columns_first else 1
        counts = batch_counts(batch) | dict([("row", rows.count), ("column", columns.count)][::order])
        if is_stacked := self.is_stacked and plan.cores:
            counts = {"row": math.prod(batch) * rows.count, "column": columns.count}
        cores = plan.cores and (min(plan.cores[0], counts["row"]), min(plan.cores[1], columns.count))
        self.choices += [f"{tile.spell_shape(cores)} cores"] if cores else []
        spread = (len(counts) - 2, len(counts) - 1) if cores else None
        with self.launcher.launch(counts, spread, cores) as (builder, indices):
            indices = [*indices[:-2], *indices[-2:][::order]]
            stack = unravelled(builder, indices[0], [*batch, rows.count]) if is_stacked else None
            self.launcher.at_edges(
                builder,
                [*map(Axis, batch), rows, columns],
                [*(stack or [*batch_indices(batch, indices), indices[-2]]), indices[-1]],
                lambda body, window: self.output.write(body, window, frame),
                Chunks(*plan.block),
                exact=not self.output.reaches_far_edges,
            )


def _loaded_from(value: SSAValue) -> SSAValue:
    """The DRAM tensor behind an operand, whose type tells a target what a block costs to load."""
    while isinstance(op := value.owner, tile.TensorOp) and op.operands:
        value = op.operands[0]
    return value
