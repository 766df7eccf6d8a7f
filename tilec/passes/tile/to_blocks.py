"""Turns whole-tensor ops into launches over blocks."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from functools import partial

from xdsl.context import Context
from xdsl.dialects import func
from xdsl.dialects.builtin import ModuleOp, TensorType
from xdsl.ir import Operation, SSAValue
from xdsl.passes import ModulePass

from tilec.dialects import tile
from tilec.dialects.config import functions_of
from tilec.ir.builder import Builder
from tilec.ir.formulas import Formula
from tilec.ir.rewriting import erase_unused
from tilec.passes.tile.donate import IN_PLACE
from tilec.passes.tile.fuse import STORED
from tilec.passes.tile.narrow_activations import BLOCK_FORMAT
from tilec.passes.tile.target import BlockTarget, target_of
from tilec.passes.tile.tiling.indirect import Scattered
from tilec.passes.tile.tiling.launches import Launcher, Output, TooMuchCode
from tilec.passes.tile.tiling.maps import MapLaunch, frame_of
from tilec.passes.tile.tiling.memo import Stored, TilingMemo
from tilec.passes.tile.tiling.primitives import Product
from tilec.passes.tile.tiling.products import ProductLaunch
from tilec.passes.tile.tiling.split_rows import SplitRows
from tilec.passes.tile.tiling.windows import NeedsRows, Unreachable
from tilec.passes.tile.whole_ops import (
    is_free,
    is_pending,
    is_written_by_user,
    may_be_a_view,
    needs_own_launch,
    regroups,
    users_of,
)
from tilec.support.diagnostics import located
from tilec.support.progress import show_layer
from tilec.support.recursion import Recursive, trampoline


def fused_ops(value: SSAValue) -> list[tile.TensorOp]:
    """The whole-tensor ops between DRAM and `value`, each after those that it uses."""
    ops: dict[tile.TensorOp, None] = {}

    def visit(op: object) -> Recursive[None]:
        if isinstance(op, tile.TensorOp) and is_pending(op) and op not in ops:
            for operand in op.operands:
                yield visit(operand.owner)
            ops[op] = None

    trampoline(visit(value.owner))
    return list(ops)


def _waist(candidates: list[tile.TensorOp], ops: list[tile.TensorOp]) -> tile.TensorOp:
    """Where to cut `ops` in two: near the middle, and past few values, which both parts would have to compute."""
    order = {op: at for at, op in enumerate[Operation](ops)}
    spans = [(order[op], max(order.get(user, 0) for user in users_of(op))) for op in candidates]

    def cost(n: int) -> float:
        passed = sum(first < spans[n][0] < last for first, last in spans)
        return passed + 4 * abs((n + 0.5) / len(spans) - 0.5)

    return candidates[min(range(len(spans)), key=cost)]


class Materialiser:
    """Puts values into DRAM, with launches built ahead of one op."""

    def __init__(self, target: BlockTarget, before: Operation) -> None:
        self.launcher = Launcher(target, before)
        self.host = self.launcher.host
        self.limits = self.launcher.limits
        self.tensors: Stored = {}

    def allocate(self, type: TensorType, like: SSAValue) -> SSAValue:
        alloc, marks = tile.AllocOp(type), getattr(like.owner, "attributes", {})
        alloc.attributes |= {BLOCK_FORMAT: marks[BLOCK_FORMAT]} if BLOCK_FORMAT in marks else {}
        return self.host.value(alloc, like.name_hint)

    def row_major(self, value: SSAValue) -> SSAValue:
        """A new row-major tensor that holds `value`."""
        tensor = self.allocate(tile.tensor(tile.shape_of(value), tile.element_of(value)), value)
        self.write(Output.whole(value, tensor))
        return tensor

    def stored(self, value: SSAValue) -> SSAValue:
        """`value` in DRAM. Its other users read it from there too."""
        if isinstance(op := value.owner, tile.PatchesOp):
            return self.row_major(value)
        return self.materialise(op)[value] if isinstance(op, tile.TensorOp) and is_pending(op) else value

    def materialise(self, op: tile.TensorOp) -> Stored:
        """Replace each result of `op` that is used by a tensor in DRAM. Gives all that are replaced so far."""
        show_layer(op)
        outer, self.host.at = self.host.at, op
        with located(op):
            view = self._scatter(op, op.operands[0]) if IN_PLACE in op.attributes else self._as_view(op)
            tensors: Stored = self._write_results(op) if view is None else {op.results[0]: view}
        self.host.at = outer
        for result, tensor in tensors.items():
            result.replace_all_uses_with(tensor)
        self.tensors |= tensors
        return self.tensors

    def _write_results(self, op: tile.TensorOp) -> Stored:
        used: list[SSAValue] = [result for result in op.results if result.first_use is not None]
        tensors = {result: self.allocate(tile.type_of(result), result) for result in used}
        first, *others = (Output.whole(result, tensor) for result, tensor in tensors.items())
        # A tiled result may have to go through rows, and so needs a launch of its own.
        apart = any(map(tile.layout_of, used))
        for output in (first, *others) if apart else (replace(first, siblings=tuple(others)),):
            self.write(output)
        return tensors

    def _as_view(self, op: tile.TensorOp) -> SSAValue | None:
        if not isinstance(op, tile.ReshapeOp) or not may_be_a_view(op):
            return None
        if tile.layout_of(op.input) != tile.layout_of(op.result) or not self.limits.can_view(
            op.input, op.shape
        ):
            return None
        return self._view(self.stored(op.input), op.shape)

    def _view(self, tensor: SSAValue, shape: tile.Shape) -> SSAValue:
        base = tile.storage_of(tensor)
        return base if tile.shape_of(base) == shape else self.host.value(tile.ViewOp(base, shape))

    def write(self, output: Output) -> None:
        op = output.value.owner
        if isinstance(op, tile.AttentionOp | tile.MaskedMatmulOp) and op.mask is not None:
            repeated = op.mask.owner if isinstance(op, tile.AttentionOp) else None
            self.stored(repeated.input if isinstance(repeated, tile.BroadcastOp) else op.mask)
        if isinstance(op, tile.GatherOp):
            self._store_operands(op, 0, 1)
        if (regroups(op) or isinstance(op, tile.ConcatOp | tile.ScatterOp)) and tile.layout_of(output.tensor):
            self._write_through_rows(output)
        elif isinstance(op, tile.ScatterOp):
            self.write(Output.whole(self._fusible(op.input), output.tensor))
            self._scatter(op, output.tensor)
        elif isinstance(op, tile.ConcatOp):
            trampoline(self._write_parts(op, output))
        elif isinstance(op, tile.ReshapeOp) and regroups(op):
            self._write_regrouped(op, output.tensor)
        else:
            self._write_fused(output)

    def _store_operands(self, op: tile.IndirectOp, *positions: int) -> None:
        """As rows, since an index may choose any of them."""
        for at in positions:
            value = self.stored(op.operands[at])
            op.operands[at] = self.row_major(value) if tile.layout_of(value) else value

    def _scatter(self, op: tile.TensorOp, tensor: SSAValue) -> SSAValue:
        assert isinstance(op, tile.ScatterOp)
        self._store_operands(op, 1, 2)
        self.launcher.is_fused = False
        self._launch(Scattered(op.updates, tensor, (), op=op), [], last_resort=True)
        return tensor

    def _write_through_rows(self, output: Output) -> None:
        self.write(Output(self.row_major(output.value), output.tensor, output.offsets))

    def _fusible(self, value: SSAValue) -> SSAValue:
        """`value`, in a form that a launch which is not its own can compute."""
        op = value.owner
        return self.stored(value) if isinstance(op, tile.TensorOp) and needs_own_launch(op) else value

    def _write_parts(self, op: tile.ConcatOp, output: Output) -> Recursive[None]:
        offsets = list(output.offsets)
        for position in range(len(op.operands)):
            part = op.operands[position]  # writing an earlier part may have replaced it
            if isinstance(part.owner, tile.ConcatOp):
                yield self._write_parts(part.owner, Output(part, output.tensor, tuple(offsets)))
            else:
                self.write(Output(self._fusible(part), output.tensor, tuple(offsets)))
            offsets[op.axis] += tile.shape_of(part)[op.axis]

    def _write_regrouped(self, op: tile.ReshapeOp, tensor: SSAValue) -> None:
        source = (
            op.input
            if isinstance(inner := op.input.owner, Operation) and is_written_by_user(inner)
            else self._fusible(op.input)
        )
        if self.limits.can_view(tensor, tile.shape_of(source)):
            self.write(Output.whole(source, self._view(tensor, tile.shape_of(source))))
            return
        # Rows of either shape are made of runs of this length, so no run crosses a page on either side.
        source = self.stored(source) if tile.layout_of(source) is None else self.row_major(source)
        run = math.gcd(tile.shape_of(tile.storage_of(source))[-1], op.shape[-1])
        runs = (math.prod(op.shape) // run, run)
        self.write(Output.whole(self._view(source, runs), self._view(tensor, runs)))

    def _write_fused(self, output: Output) -> None:
        """Build one launch if possible; otherwise store what is in the way, and try again."""
        for op in fused_ops(output.value)[:-1]:
            if needs_own_launch(op) and users_of(op):
                self.materialise(op)
        while True:
            ops = fused_ops(output.value)
            earlier = [op for op in ops[:-1] if op.operands]
            self.launcher.is_fused = not all(map(is_free, earlier))
            try:
                if self._launch(output, ops, last_resort=not earlier):
                    return
            except NeedsRows as blocked:
                if blocked.tensor is output.tensor:
                    self._write_through_rows(output)
                    return
                copy = self.row_major(blocked.tensor)
                for op in ops:
                    op.operands = [copy if operand is blocked.tensor else operand for operand in op.operands]
                continue
            except TooMuchCode:
                self.materialise(_waist([op for op in earlier if not is_free(op)], ops))
                continue
            except Unreachable:
                if not earlier:
                    raise
            self.materialise(earlier[len(earlier) // 2])

    def _launch(self, output: Output, ops: list[tile.TensorOp], last_resort: bool) -> bool:
        if ops and isinstance(ops[-1], tile.AttentionOp):
            from tilec.passes.tile.tiling.attention import AttentionLaunch
            from tilec.passes.tile.tiling.split_keys import SplitKeys

            if (split := SplitKeys.of(self.launcher, ops[-1])) and (joined := split.build()):
                self.write(self._replacing(ops[-1], joined, output))
            else:
                AttentionLaunch(self.launcher, output, ops[-1]).build()
            return True
        products = [op for op in ops if isinstance(op, Product)]
        operands = [operand for op in ops for operand in op.operands] if ops else [output.value]
        inputs = [value for value in dict.fromkeys(operands) if not is_pending(value.owner)]
        if not products:
            if (split := SplitRows.of(self.launcher, output, ops)) and self._write_split(split, output):
                return True
            return MapLaunch(self.launcher, output, ops, inputs).build(last_resort)
        if frame_of(output, products[-1:]) != products[-1].shape:
            raise Unreachable
        self.host.at = products[-1]  # Its time goes to the product, not to the epilogue.
        product = ProductLaunch(self.launcher, output, products[-1], inputs)
        if not product.build(last_resort):
            return False
        if product.partials is not None:
            self._combine_parts(output, product.op, product.partials)
        return True

    def _combine_parts(self, output: Output, product: Product, partials: SSAValue) -> None:
        """Finish a split-K product: sum its parts in order, and only then run the epilogue."""
        total = Formula(partials, Builder.before(product)).reduce("sum", 0).reshape(product.shape)
        rounded = total if output.value is product.result else total.as_type(product.result.type)
        self.write(self._replacing(product, rounded, output))

    def _write_split(self, split: SplitRows, output: Output) -> bool:
        """False, with nothing changed, if not even the first launch fits."""
        for op in split.reductions:
            if (total := split.reduce_parts(op)) is not None:
                output = self._replacing(op, total, output)
            elif op is split.reductions[0]:
                return False
        if split.write(output):
            return True
        if split.reductions:
            self.write(output)
        return bool(split.reductions)

    def _replacing(self, op: tile.TensorOp, value: Formula, output: Output) -> Output:
        """`output`, with `value` in the place of one of the ops that compute it. Like a block, it may be wider."""
        if output.value is op.result:
            return replace(output, value=value.value)
        op.result.replace_all_uses_with(value.value)
        return output


def _materialise(op: tile.TensorOp) -> Stored:
    """The target is looked up for each group, since a tuned one has its own options."""
    return Materialiser(target_of(op), op).materialise(op)


def _give_results_own_memory(function: func.FuncOp) -> None:
    """Copy a result that is an input, a constant or another result, since the caller owns each separately."""
    returned, seen = function.get_return_op(), set[SSAValue]()
    assert returned is not None
    for position, value in enumerate(returned.operands):
        storage = tile.storage_of(value)
        if storage in seen or not (is_pending(value.owner) or isinstance(storage.owner, tile.AllocOp)):
            copy = tile.CastOp(value, tile.element_of(value), tile.layout_of(value))
            returned.operands[position] = Builder.before(returned).value(copy)
        seen.add(storage)


@dataclass(frozen=True)
class ToBlocks(ModulePass):
    """Gives each `tile.stored` value a DRAM tensor and a launch that fills it, a block at a time.

    The target proposes block sizes and says which fit. A row that is too wide streams, and a fused group
    that cannot fit at any size, or has too much code, is cut in two. A group that repeats is tiled once, and its
    launches are shared.
    """

    name = "tile-to-blocks"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        memo = TilingMemo(op)
        for function in functions_of(op):
            _give_results_own_memory(function)
            for inner in list(function.body.ops):
                if not (isinstance(inner, tile.TensorOp) and is_pending(inner)):
                    continue
                users = users_of(inner)
                if users and (STORED in inner.attributes or not all(map(is_pending, users))):
                    memo.tile(fused_ops(inner.result), partial(_materialise, inner))
            erase_unused(function)
