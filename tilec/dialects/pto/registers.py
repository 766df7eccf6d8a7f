"""The rules that span a kernel: live tiles per hand, and one sum in the accumulator at a time."""

from collections.abc import Callable
from dataclasses import dataclass

from xdsl.dialects import scf
from xdsl.ir import Block, Operation, SSAValue

from tilec.dialects.liveness import LiveIntervals
from tilec.dialects.pto.matmul import TMatmulAccOp, TMatmulOp
from tilec.dialects.pto.memory import TLoadOp
from tilec.dialects.pto.types import Location, tile_of, tiles_of
from tilec.hardware.pto import PtoChip
from tilec.support.diagnostics import Error, Note


@dataclass(frozen=True)
class Overflow:
    """More `tiles` are live as `op` finishes than their `hands` can hold."""

    op: Operation
    tiles: dict[SSAValue, int]
    """Each tile, with the program point of its next use."""
    what: str
    hands: tuple[str, ...]


def find_overflow(body: Block, chip: PtoChip) -> Overflow | None:
    """The first place where a group of hands overflows.

    Loads must land in the load hands, and matmul results in the matmul hands. Any other tile may
    use any register. An operand's register is free for the result of the op that last reads it.
    """
    tiles = {id(tile) for op in body.walk() for tile in tiles_of(op)}
    if len(tiles) <= min(len(chip.load_hands), len(chip.matmul_hands)) * chip.hand_depth:
        return None
    live = LiveIntervals(body, tiles_of, in_place=True)
    groups: list[tuple[Callable[[SSAValue], bool], str, tuple[str, ...]]] = [
        (lambda tile: isinstance(tile.owner, TLoadOp), "loaded tiles", chip.load_hands),
        (lambda tile: tile_of(tile).location is Location.ACC, "matmul results", chip.matmul_hands),
        (lambda tile: True, "tiles", chip.load_hands + chip.matmul_hands),
    ]
    for point, counts in enumerate(zip(*(live.pressure(belongs) for belongs, _, _ in groups), strict=True)):
        for count, (belongs, what, hands) in zip(counts, groups, strict=True):
            if count > len(hands) * chip.hand_depth:
                uses = {tile: live.next_use(tile, point) for tile in live.live_at(point) if belongs(tile)}
                return Overflow(live.ops[point], uses, what, hands)
    return None


def check_hands(body: Block, chip: PtoChip) -> None:
    if overflow := find_overflow(body, chip):
        hands = overflow.hands
        raise Error(
            f"{len(overflow.tiles)} {overflow.what} are live here, but hands {', '.join(hands)} "
            f"hold {len(hands)} * {chip.hand_depth} = {len(hands) * chip.hand_depth}",
            at=overflow.op,
            fix="use each tile sooner after it is made, or mark the kernel `draft` and tilec will spill some",
            kind="hand-overflow",
        )


def check_accumulator(block: Block, current: SSAValue | None = None) -> SSAValue | None:
    """Follow which value the one accumulator holds, from `current` on entry to the block's end."""
    for op in block.ops:
        if isinstance(op, TMatmulAccOp):
            _check_continues(op, op.accumulator, current)
        if isinstance(op, TMatmulOp | TMatmulAccOp):
            current = op.result
        elif _multiplies(op) and isinstance(op, scf.ForOp):
            current = _accumulator_after(op, current)
        elif _multiplies(op):
            for inner in (block for region in op.regions for block in region.blocks):
                check_accumulator(inner, current)
            current = None
    return current


def _multiplies(op: Operation) -> bool:
    return any(isinstance(inner, TMatmulOp | TMatmulAccOp) for inner in op.walk())


def _accumulator_after(loop: scf.ForOp, current: SSAValue | None) -> SSAValue | None:
    """A sum survives a loop as an iter_arg that is in the accumulator on entry and at the yield."""
    body = loop.body.block
    if current is None or current not in loop.iter_args or not current.has_one_use():
        check_accumulator(body)
        return None
    position = list(loop.iter_args).index(current)
    assert body.last_op is not None
    if check_accumulator(body, body.args[1 + position]) is body.last_op.operands[position]:
        return loop.results[position]
    # The second iteration starts with something else in the accumulator.
    check_accumulator(body)
    return None


def _check_continues(op: Operation, partial: SSAValue, current: SSAValue | None) -> None:
    if partial is not current:
        holder = current.owner if current is not None else None
        raise Error(
            f"{op.name} continues a chain that the accumulator may no longer hold",
            at=op,
            fix="there is one accumulator: start a chain with pto.tmatmul, and finish it before "
            "the next matmul; to add onto another tile, use pto.tadd",
            kind="accumulator-chain",
            notes=[Note("the accumulator holds this result", holder)]
            if isinstance(holder, Operation)
            else [],
        )
    if not partial.has_one_use():
        raise Error(
            f"{op.name} overwrites a partial sum that is also used elsewhere",
            at=op,
            fix="read the accumulator only at the end of its chain",
            kind="accumulator-chain",
        )
