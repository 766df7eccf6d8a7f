"""Replaces the element types that a target lacks, or refuses them."""

from __future__ import annotations

from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects import func
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Attribute, SSAValue
from xdsl.passes import ModulePass

from tilec.dialects import tile
from tilec.dialects.config import functions_of
from tilec.dialects.signature import host_type, weight_marks, weight_names
from tilec.passes.tile.integer_ranges import IntegerRanges, contains, exact_range, is_truncation
from tilec.passes.tile.narrow_weights import keep_narrow
from tilec.passes.tile.retyping import retype, tensors_in
from tilec.passes.tile.target import BlockLimits, BlockTarget, target_of
from tilec.support.diagnostics import Error, remark

_STAND_INS = {
    "i1": ("i8", "bf16", "f32"),
    "i8": ("i32", "bf16", "f32"),
    "ui8": ("i32", "bf16", "f32"),
    "i16": ("i32", "f32"),
    "i32": ("f32",),
    "f16": ("f32",),
    "bf16": ("f32",),
    **dict.fromkeys(map(str, tile.FP8_TYPES), ("bf16", "f32")),
}
_COMPUTE = tile.ElementwiseOp | tile.ReduceOp | tile.ScheduledOp


@dataclass(frozen=True)
class LegalizeTypes(ModulePass):
    """Widens each element type that the target lacks to one that holds every value exactly, or refuses it.

    Integers may become floats where their bounds show that nothing wraps or rounds. The function keeps its
    first type as `tile.host_type`, and the host converts on the way in and out. An 8-bit input or constant that is
    only read as floats stays in bytes, and is decoded after each load.
    """

    name = "tile-legalize-types"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        for function in functions_of(op):
            _legalize(function, target_of(op))


def _legalize(function: func.FuncOp, target: BlockTarget) -> None:
    ranges, limits = IntegerRanges(), target.limits
    types = keep_narrow(function, limits)
    for value in (value for value in tensors_in(function) if value not in types):
        types[value] = _legal_type(value, limits, target.chip.name, ranges)
    retype(function, {value: type for value, type in types.items() if type != value.type})
    for position, marks in weight_marks(function).items():
        given, stored = map(
            tile.element_of, (host_type(function).inputs.data[position], function.args[position])
        )
        if given.bitwidth == 8 < stored.bitwidth:
            reason = "it is not just moved and cast to floats"
            remark(
                f"the weight '{weight_names(marks)[0]}' is widened from {given} to {stored}, since {reason}",
                function,
            )


def _legal_type(value: SSAValue, limits: BlockLimits, chip: str, ranges: IntegerRanges) -> Attribute:
    element, layout, available = tile.element_of(value), tile.layout_of(value), limits.element_types
    if layout is not None and not limits.paged:
        raise Error(
            f"#tile.tiled is the layout of Tensix chips, and {chip} does not have it",
            value,
            fix="use row-major tensors, or target wormhole or blackhole",
        )
    if str(element) in available:
        return value.type
    if element in tile.FP8_TYPES and isinstance(op := value.owner, _COMPUTE):
        fix = "compute in bf16 or f32, and round the result on the host"
        raise Error(
            f"{op.name} gives {element}, which is only for storage", op, fix=fix, kind="unsupported-type"
        )
    bounds = None if tile.is_float(element) else ranges[value]
    stand_in = next(
        (tile.ELEMENT_TYPES[name] for name in _STAND_INS.get(str(element), ()) if name in available), None
    )
    is_truncated = bounds and stand_in and tile.is_float(stand_in) and is_truncation(value)
    if (
        stand_in is None
        or is_truncated
        or (bounds and not all(contains(exact_range(t), bounds) for t in (element, stand_in)))
    ):
        raise Error(
            f"{chip} has no {element}, and none of its types gives exactly the same result here",
            value,
            fix=f"use {' or '.join(available)}, or another target",
            kind="unsupported-type",
        )
    return tile.tensor(tile.shape_of(value), stand_in, layout)
