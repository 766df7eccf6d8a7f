"""What a tile takes: a register, and bytes up to a cap, with the advice that comes with breaking it."""

from collections.abc import Sequence
from math import prod

from xdsl.ir import Operation
from xdsl.traits import EffectInstance

from tilec.dialects.config import chip_of
from tilec.dialects.tile import spell_shape
from tilec.dialects.traits import AllocatesResult
from tilec.hardware.pto import DataType, PtoChip, PtoFamilyChip
from tilec.support.diagnostics import Error


def in_draft(op: Operation) -> bool:
    """Whether `op` is in a draft kernel, where tiles may be too large or too many."""
    parent = op.parent_op()
    return "draft" in op.properties or (parent is not None and in_draft(parent))


def capped_by(op: Operation) -> PtoChip | None:
    """The chip whose caps `op` must keep. Ascend has none, and a draft is exempt."""
    chip = chip_of(op, PtoFamilyChip)
    return chip if isinstance(chip, PtoChip) and not in_draft(op) else None


class TakesRegister(AllocatesResult):
    """Merging or hoisting a tile keeps it live for longer, and only a draft may overflow a hand."""

    @classmethod
    def get_effects(cls, op: Operation) -> set[EffectInstance]:
        return set() if in_draft(op) else super().get_effects(op)


def check_bytes(
    op: Operation,
    what: str,
    shape: Sequence[int],
    data_type: DataType,
    limit: int,
    limit_name: str,
    kind: str,
) -> None:
    """Refuse `what` if the normative byte formula puts it over `limit`."""
    size = data_type.bytes(*shape)
    if size <= limit:
        return
    factors = " * ".join(map(str, (*shape, data_type.bits)))
    shapes = largest_shapes(shape, limit * 8 // data_type.bits)
    raise Error(
        f"{what} is ceil({factors} / 8) = {size} B, over {limit_name} of {limit} B",
        at=op,
        fix=f"the largest {data_type.name} shapes that fit are {', '.join(map(spell_shape, shapes))}; "
        "or mark the kernel `draft`, and tilec will split it",
        kind=kind,
    )


def largest_shapes(shape: Sequence[int], elements: int) -> list[tuple[int, ...]]:
    """Shapes within `elements` that cannot grow: one extent shrunk at a time, then all evenly."""
    shrunk_alone = [_fill(shape, axis, elements, shape) for axis in reversed(range(len(shape)))]
    side = 1
    while prod(min(extent, side + 1) for extent in shape) <= elements:
        side += 1
    even = tuple(min(extent, side) for extent in shape)
    for axis in range(len(shape)):
        even = _fill(even, axis, elements, shape)
    return [each for each in dict.fromkeys([*shrunk_alone, even]) if all(each)]


def _fill(shape: Sequence[int], axis: int, elements: int, bound: Sequence[int]) -> tuple[int, ...]:
    """`shape` with its extent along `axis` as large as `elements` and `bound` allow."""
    others = max(1, prod(shape) // max(1, shape[axis]))
    return (*shape[:axis], min(bound[axis], elements // others), *shape[axis + 1 :])
