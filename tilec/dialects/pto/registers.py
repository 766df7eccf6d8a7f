"""The rules that span a kernel: live tiles per hand, and one accumulator chain at a time."""

from collections.abc import Iterator
from dataclasses import dataclass

from xdsl.dialects import scf
from xdsl.ir import Block, Operation, SSAValue

from tilec.dialects.pto.matmul import TMatmulAccOp, TMatmulOp
from tilec.dialects.pto.memory import TLoadOp
from tilec.dialects.pto.types import Location, TileType, tile_of
from tilec.hardware.pto import PtoChip
from tilec.support.diagnostics import Error, Note


@dataclass(frozen=True)
class Overflow:
    """More `tiles` are live as `op` finishes than their `hands` can hold."""

    op: Operation
    tiles: list[SSAValue]
    what: str
    hands: tuple[str, ...]


def find_overflow(body: Block, chip: PtoChip) -> Overflow | None:
    """The first place where a group of hands overflows.

    Loads must land in the load hands, and matmul results in the matmul hands. Any other tile may
    use any register. An operand's register is free for the result of the op that last reads it.
    """
    for op, live in reversed(list(_live_after(body, {}))):
        loaded = [tile for tile in live if _is_loaded(tile)]
        products = [tile for tile in live if tile_of(tile).location is Location.ACC]
        for tiles, what, hands in (
            (loaded, "loaded tiles", chip.load_hands),
            (products, "matmul results", chip.matmul_hands),
            (live, "tiles", chip.load_hands + chip.matmul_hands),
        ):
            if len(tiles) > len(hands) * chip.hand_depth:
                return Overflow(op, tiles, what, hands)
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


def _is_loaded(tile: SSAValue) -> bool:
    return isinstance(tile.owner, TLoadOp)


def _tiles(values: Iterator[SSAValue] | tuple[SSAValue, ...]) -> dict[SSAValue, None]:
    """An ordered set, so that choices among live tiles repeat from run to run."""
    return {value: None for value in values if isinstance(value.type, TileType)}


def _live_after(block: Block, outer: dict[SSAValue, None]) -> Iterator[tuple[Operation, list[SSAValue]]]:
    """Each op with the tiles that hold a register as it finishes, last op first."""
    live = dict(outer)
    for op in reversed(block.ops):
        yield op, list(live | _tiles(tuple(op.results)))
        for result in op.results:
            live.pop(result, None)
        captured = _tiles(_captured_by(op))
        for inner in (block for region in op.regions for block in region.blocks):
            # What a loop reads from outside must survive for the next iteration.
            yield from _live_after(inner, live | captured if isinstance(op, scf.ForOp) else live)
        live |= captured | _tiles(tuple(op.operands))


def _captured_by(op: Operation) -> Iterator[SSAValue]:
    for inner in op.walk():
        if inner is not op:
            yield from (value for value in inner.operands if not op.is_ancestor(value.owner))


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
    """A chain survives a loop as an iter_arg that is in the accumulator on entry and at the yield."""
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


def _check_continues(op: Operation, link: SSAValue, current: SSAValue | None) -> None:
    if link is not current:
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
    if not link.has_one_use():
        raise Error(
            f"{op.name} overwrites a partial sum that is also used elsewhere",
            at=op,
            fix="read the accumulator only at the end of its chain",
            kind="accumulator-chain",
        )
