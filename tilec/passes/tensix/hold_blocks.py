"""Decides which blocks rest in L1. The others only ever exist in DST."""

from dataclasses import dataclass

from xdsl.dialects import arith, scf
from xdsl.dialects.builtin import TensorType, bf16
from xdsl.ir import Block, Operation, SSAValue
from xdsl.rewriter import Rewriter

from tilec.dialects import stage, tensix, tile
from tilec.dialects.config import chip_of
from tilec.dialects.stage import HoldOp, Sums
from tilec.dialects.tile.elementwise import function_of
from tilec.dialects.tile.functions import STEP
from tilec.hardware.tensix import Format, TensixChip
from tilec.passes.tensix.utils import blocks
from tilec.passes.tensix.utils.blocks import is_exact_in_bf16, is_tiled, uncast, users_of
from tilec.passes.tensix.utils.builder import KernelBuilder
from tilec.passes.tensix.utils.expressions import (
    RELAXED,
    branches_of,
    in_order_of_need,
    nodes_of,
    on_matrix_unit,
    slots_for,
)
from tilec.passes.tensix.utils.kernel_pass import KernelPass
from tilec.passes.tile.accumulators import Accumulator, accumulators_in
from tilec.support.diagnostics import Error

_MOST_LEAVES = 8
"""Each leaf may keep a buffer busy until the whole tree is computed, and buffers are few."""

_HUGE = 0.4
"""A block that would take this share of L1 is worth computing twice, whatever that costs."""


@dataclass(frozen=True)
class HoldBlocksPass(KernelPass):
    """Puts a `stage.hold` on each block that must be in L1, and picks its format.

    Those are what is loaded, stored, reduced, multiplied, broadcast, transposed, rounded or carried
    round a loop, what would be costly to compute twice, and what does not fit DST.
    """

    name = "tensix-hold-blocks"

    def rewrite(self, kernel: tensix.KernelOp) -> None:
        _Holder(kernel).visit(kernel.body.block)


class _Holder:
    def __init__(self, kernel: tensix.KernelOp) -> None:
        self.chip = chip_of(kernel, TensixChip)
        self.dest = kernel.program.dest
        self.working = Format.BF16 if RELAXED in kernel.attributes else self.dest
        """The format of what rests between two ops."""
        self.capacity = blocks.dst_capacity(kernel)
        self.keeps_order = bool(blocks.updated_tensors(kernel))
        self.final_sums = {accumulator.values[-1]: accumulator for accumulator in accumulators_in(kernel)}
        self.partial_sums = {
            value for accumulator in self.final_sums.values() for value in accumulator.values[:-1]
        }

    def visit(self, block: Block) -> None:
        for op in list(block.ops):
            self._hold_operands(op)
            for region in op.regions:
                for inner in region.blocks:
                    self.visit(inner)
            for result in op.results:
                if isinstance(result.type, TensorType):
                    self._hold_result(result)

    def _hold_operands(self, op: Operation) -> None:
        match op:
            case tile.MatmulOp():
                self._feed_matrix_unit(op)
            case tile.TensorOp() if on_matrix_unit(op.result):
                self._rest_narrow(op)
            case tile.BroadcastOp() | tile.TransposeOp() if blocks.constant_in(op.input) is None:
                self._rest(op.input)
                if isinstance(op, tile.BroadcastOp):
                    self._prepare_row_broadcast(op)
            case tile.StoreOp() if not isinstance(op.value.owner, tile.LoadOp):
                if is_tiled(op):
                    self._dedicate(op, 1, blocks.format_in_dram(op))
                else:
                    self._feed_untilize(op)
            case scf.ForOp() | scf.YieldOp():
                for position, operand in enumerate(op.operands):
                    if isinstance(operand.type, TensorType) and operand not in self.partial_sums:
                        self._dedicate(op, position, self._carried_format(operand))
            case _:
                pass

    def _hold_result(self, block: SSAValue) -> None:
        match op := block.owner:
            case tile.LoadOp() if not self._goes_straight_to_writer(op):
                if not isinstance(block.get_user_of_unique_use(), HoldOp):
                    blocks.hold(block, blocks.format_in_dram(op))
            case tile.CastOp() if not tile.is_float(tile.element_of(op.input)):
                blocks.hold(block, Format.BF16)  # Only a copy can read bytes.
            case tile.CastOp() if tile.element_of(block) == bf16 and not is_exact_in_bf16(op.input):
                self._round(op)
            case tile.MatmulOp(into=None):
                blocks.hold(block, self.working)
            case _ if block in self.final_sums:
                self._hold_end_of(self.final_sums[block])
            case tile.ElementwiseOp() | tile.ReduceOp() | stage.MaskOp() if not isinstance(op, tile.CastOp):
                self._trim(block)
                if isinstance(op, tile.ReduceOp) or not self._is_worth_repeating(block):
                    self._rest(block)
            case _:
                pass

    def _rest(self, block: SSAValue) -> None:
        if not _is_resting(block):
            blocks.hold(uncast(block), self._exact_format(block))

    def _rest_narrow(self, op: tile.TensorOp) -> None:
        """Hold the operands of arithmetic on the matrix unit, in 16 bits or less."""
        for position in range(len(op.operands)):
            if on_matrix_unit(x := uncast(op.operands[position])) and isinstance(x.owner, tile.BroadcastOp):
                continue
            self._rest(op.operands[position])
            if self._format_of(op.operands[position]) is Format.F32:
                self._hold_as(op, position, Format.BF16)

    def _hold_as(self, user: Operation, position: int, format: Format) -> None:
        """Have a resting operand packed in another format, or else copied into it."""
        hold = uncast(user.operands[position]).owner
        if isinstance(hold, HoldOp) and _has_one_use(hold.result) and _can_pack_as(hold, format):
            hold.set(format=format)
        else:
            self._copy_for(user, position, format)

    def _copy_for(self, user: Operation, position: int, format: Format) -> None:
        copy = KernelBuilder.before(user).add(HoldOp(user.operands[position], format))
        user.operands[position] = copy.result

    def _format_of(self, resting: SSAValue) -> Format:
        hold = uncast(resting).owner
        return hold.format if isinstance(hold, HoldOp) else self._carried_format(uncast(resting))

    def _carried_format(self, block: SSAValue) -> Format:
        return Format.BF16 if tile.element_of(block) == bf16 else self.dest

    def _trim(self, block: SSAValue) -> None:
        """Hold branches of the tree under `block` until it fits DST, and the matrix unit finds its slot empty."""
        if len(branches := branches_of(block)) > 1 or isinstance(block.owner, tile.ReduceOp):
            for branch in (each for each in branches if any(map(on_matrix_unit, nodes_of(each)))):
                self._rest(branch)
        while (slots := slots_for(block)) > self.capacity:
            if all(slots_for(branch) == 1 for branch in branches_of(block)):
                message = f"this needs {slots} tiles of DST at once, and {self.chip.name} has {self.capacity}"
                raise Error(message, block, fix="give the chip a larger dst_bytes")
            self._rest(in_order_of_need(block)[0])
        while _leaves(block) > _MOST_LEAVES:
            self._rest(max(branches_of(block), key=_leaves))

    def _is_worth_repeating(self, block: SSAValue) -> bool:
        """Whether to compute `block` at each use, which saves a buffer, a pack and the copies back."""
        op, users = block.owner, users_of(block)
        if any(user.parent is not op.parent for user in users):
            return False
        if on_matrix_unit(block):
            return len(users) == 1
        is_cheap = _is_one_step(op) and not any(map(branches_of, branches_of(block)))
        is_huge = blocks.tile_count(block) * self.dest.tile_bytes > _HUGE * self.chip.l1_capacity
        return len(users) <= (2 if is_cheap or (is_huge and len(nodes_of(block)) <= _MOST_LEAVES) else 1)

    def _round(self, cast: tile.CastOp) -> None:
        """Hold the result of a cast to bf16, since only the packer rounds."""
        hold = cast.input.owner
        if isinstance(hold, HoldOp) and hold.result.has_one_use() and _can_pack_as(hold, Format.BF16):
            hold.set(format=Format.BF16)
        else:
            blocks.hold(cast.result, Format.BF16)

    def _dedicate(self, user: Operation, position: int, format: Format) -> None:
        """Give `user` a hold of its own, which will be the writer's buffer or a loop's."""
        hold = uncast(user.operands[position]).owner
        is_store = isinstance(user, tile.StoreOp)
        if isinstance(user, scf.ForOp) and _passes_between_loops(user.operands[position], user):
            return
        if (
            isinstance(hold, HoldOp)
            and hold.parent is user.parent
            and _has_one_use(hold.result)
            and not (is_store and self.keeps_order)
            and (_can_pack_as(hold, format) or (is_store and _sums_in_place(hold, format)))
        ):
            hold.set(format=format)
        else:
            self._copy_for(user, position, format)

    def _feed_untilize(self, store: tile.StoreOp) -> None:
        """Give a row-major store a hold of its own, since untilizing pops tiles as it goes."""
        resting = uncast(store.value)
        is_here = isinstance(resting.owner, Operation) and resting.owner.parent is store.parent
        if not (_is_resting(resting) and is_here and _has_one_use(resting)):
            self._copy_for(store, 1, self._exact_format(store.value))

    def _exact_format(self, block: SSAValue) -> Format:
        return Format.BF16 if is_exact_in_bf16(block) else self.working

    def _feed_matrix_unit(self, matmul: tile.MatmulOp) -> None:
        """Hold both operands. The matrix unit cannot mix f32 with narrower formats, or read what unpacks to DST."""
        for position in (0, 1):
            self._rest(matmul.operands[position])
        formats = [self._format_of(operand) for operand in matmul.operands[:2]]
        for position, format in enumerate(formats):
            resting = uncast(matmul.operands[position])
            is_private = (
                isinstance(hold := resting.owner, HoldOp)
                and hold.sums_in is not Sums.RELOAD
                and all(isinstance(user, tile.MatmulOp) for user in users_of(resting))
            )
            if Format.F32 in formats and not (format is Format.F32 and is_private):
                self._copy_for(matmul, position, Format.F32)

    def _prepare_row_broadcast(self, op: tile.BroadcastOp) -> None:
        """Hold a row as f32, since the chip broadcasts a 16-bit row into a 32-bit DST as zeros."""
        rows, columns = tile.shape_of(op.input)
        if rows > 1 or columns == 1 or self.dest is not Format.F32 or self._format_of(op.input) is Format.F32:
            return
        self._hold_as(op, 0, Format.F32)

    def _goes_straight_to_writer(self, load: tile.LoadOp) -> bool:
        """A copy in one layout and format does not need the compute engine."""
        store = load.next_op
        while store is not None and store.dialect_name() == arith.Arith.name:
            store = store.next_op
        return (
            isinstance(store, tile.StoreOp)
            and store is load.result.get_user_of_unique_use()
            and tile.layout_of(store.tensor) == tile.layout_of(load.tensor)
            and not self.keeps_order
        )

    def _hold_end_of(self, accumulator: Accumulator) -> None:
        hold = blocks.hold(accumulator.values[-1], self.dest)
        if len(accumulator.values) == 2:
            (product,) = accumulator.matmuls
            product.operands = product.operands[:2]
            Rewriter.erase_op(accumulator.start)
        else:
            hold.set(sums=self._place_for_sums(accumulator))

    def _place_for_sums(self, accumulator: Accumulator) -> Sums:
        tiles = blocks.tile_count(accumulator.start.result)
        if accumulator.matmuls and tiles <= self.capacity and not _may_use_dst_during(accumulator):
            return Sums.DST
        return Sums.PACKER if blocks.packer_sums(tiles, self.capacity, self.dest) else Sums.RELOAD


def _is_one_step(op: Operation | Block) -> bool:
    function = function_of(op) if isinstance(op, tile.UnaryOp | tile.BinaryOp) else None
    return function is not None and function.cost is STEP


def _is_resting(block: SSAValue) -> bool:
    return isinstance(uncast(block).owner, HoldOp | Block | scf.ForOp)


def _has_one_use(block: SSAValue) -> bool:
    user = block.get_user_of_unique_use()
    return user is not None and (not isinstance(user, tile.CastOp) or _has_one_use(user.result))


def _passes_between_loops(block: SSAValue, loop: scf.ForOp) -> bool:
    """Whether `loop` can carry `block` in the buffer in which the loop before it did."""
    return isinstance(block.owner, scf.ForOp) and block.owner.parent is loop.parent and block.has_one_use()


def _leaves(block: SSAValue) -> int:
    return len({node for node in nodes_of(block) if not branches_of(node)})


def _can_pack_as(hold: HoldOp, format: Format) -> bool:
    """Whether the packer fills `hold` once, and would round no less in another format."""
    if _holds_tiled_load(hold) or hold.sums_in in (Sums.RELOAD, Sums.PACKER):
        return False
    source = uncast(hold.input)
    return format.bits <= hold.format.bits or is_exact_in_bf16(source)


def _sums_in_place(hold: HoldOp, format: Format) -> bool:
    """The packer can sum in the writer's buffer, as only the finished block is pushed."""
    return hold.sums_in is Sums.PACKER and hold.format is format


def _may_use_dst_during(accumulator: Accumulator) -> bool:
    """Whether anything but products of tiled loads happens from the accumulator's first product to its last."""
    last, top = accumulator.values[-1].owner, blocks.first_step(accumulator)
    while top is not None and top.prev_op is not last:
        for op in top.walk():
            is_tiled_load = isinstance(op, HoldOp) and _holds_tiled_load(op)
            is_work = isinstance(op, tile.TensorOp | tile.StoreOp) and not is_tiled_load
            if is_work and not isinstance(op, tile.CastOp | tile.MatmulOp):
                return True
        top = top.next_op
    return False


def _holds_tiled_load(hold: HoldOp) -> bool:
    return isinstance(load := hold.input.owner, tile.LoadOp) and is_tiled(load)
