"""Makes a draft kernel's tiles fit the register file."""

from collections.abc import Callable
from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Operation, SSAValue, Use
from xdsl.passes import ModulePass
from xdsl.rewriter import Rewriter

from tilec.dialects import pto, tile
from tilec.dialects.config import chip_of
from tilec.dialects.pto import Location, tile_of
from tilec.dialects.pto.memory import written_by
from tilec.dialects.pto.registers import Overflow, find_overflow
from tilec.hardware.pto import PtoChip
from tilec.ir.builder import Builder
from tilec.ir.rewriting import erase_unused, ops_in
from tilec.passes.pto.transfers import Transfers
from tilec.support.diagnostics import Error


@dataclass(frozen=True)
class SpillTiles(ModulePass):
    """Relieve every hand that overflows in a draft kernel, which is then no longer a draft.

    The tile whose next use is furthest away moves to another hand. When all are full, it is loaded or made
    again at each use if it can be, and otherwise goes through scratch in DRAM.
    """

    name = "pto-spill-tiles"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        for kernel in ops_in(op, pto.KernelOp):
            if kernel.draft is not None:
                spill_tiles(kernel)
                kernel.verify_sizes()  # a tile that is still too large is the program's fault, not this pass's


def spill_tiles(kernel: pto.KernelOp) -> None:
    chip = chip_of(kernel, PtoChip)
    short_lived: set[SSAValue] = set()
    while overflow := find_overflow(kernel.body.block, chip):
        victim = _furthest_used(overflow, short_lived)
        short_lived.add(victim)
        if len(overflow.hands) * chip.hand_depth < chip.registers or tile_of(victim).location is Location.ACC:
            _change_hands(victim)
        else:
            short_lived.update(_evict(victim, kernel, chip))
        erase_unused(kernel)
    kernel.draft = None


def _furthest_used(overflow: Overflow, short_lived: set[SSAValue]) -> SSAValue:
    """Belady's rule: evict the tile whose next use is furthest away."""
    needed_now = {*overflow.op.results, *short_lived}
    candidates = [value for value in overflow.tiles if value not in needed_now and _can_leave(value)]
    if not candidates:
        raise Error(
            f"{len(overflow.tiles)} {overflow.what} are needed at once here, and none can be spilled",
            overflow.op,
            fix="carry fewer tiles round the loop",
            kind="hand-overflow",
        )
    return max(candidates, key=overflow.tiles.__getitem__)


def _can_leave(value: SSAValue) -> bool:
    location = tile_of(value).location
    if location is Location.ACC:
        return all(isinstance(use.operation, pto.TStoreOp | pto.TMovOp) for use in value.uses)
    return location is Location.VEC or isinstance(value.owner, pto.TLoadOp | pto.TMovOp)


def _change_hands(value: SSAValue) -> None:
    """Only loads and matmuls are tied to their hands, so a copy may live anywhere."""
    type = tile_of(value)
    if type.location is Location.ACC:
        type = type.at(Location.VEC)
    elif type.location is not Location.VEC:
        value = Rewriter.replace_value_with_new_type(value, type.at(Location.VEC))
    move = Builder.after_definition(value).insert(pto.TMovOp(value, type))
    value.replace_uses_with_if(move.result, lambda use: use.operation is not move)


def _evict(value: SSAValue, kernel: pto.KernelOp, chip: PtoChip) -> list[SSAValue]:
    """Give each user of `value` a fresh copy, made just before it. Returns the copies."""
    uses, owner, type = list(value.uses), value.owner, tile_of(value)
    if isinstance(owner, Operation) and _can_repeat(owner, kernel):
        return _before_each(uses, lambda builder: builder.value(owner.clone()))
    spill = Transfers(Builder.after_definition(value), kernel, chip)
    scratch, pitch = spill.scratch(type), type.valid[1]
    if type.location is not Location.VEC:
        value = Rewriter.replace_value_with_new_type(value, type.at(Location.VEC))
    spill.store(value, scratch, (0, 0), pitch)
    return _before_each(
        uses, lambda builder: Transfers(builder, kernel, chip).load(scratch, (0, 0), type, pitch)
    )


def _can_repeat(op: Operation, kernel: pto.KernelOp) -> bool:
    if isinstance(op, pto.TLoadOp):
        return tile.storage_of(op.tensor) not in written_by(kernel)
    return isinstance(op, pto.TExpandSOp | pto.TCIOp)


def _before_each(uses: list[Use], make: Callable[[Builder], SSAValue]) -> list[SSAValue]:
    copies = {user: make(Builder.before(user)) for user in dict.fromkeys(use.operation for use in uses)}
    for use in uses:
        use.operation.operands[use.index] = copies[use.operation]
    return list(copies.values())
