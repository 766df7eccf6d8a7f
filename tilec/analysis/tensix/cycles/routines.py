"""Which routine each op of the vector unit calls, and what that takes."""

from tilec.dialects import tensix
from tilec.dialects.tensix import Function
from tilec.dialects.tile.columns import Column
from tilec.dialects.tile.functions import SERIES
from tilec.hardware.tensix import Format
from tilec.hardware.tensix_routines import DIES, ROUTINE_CYCLES
from tilec.hardware.tensix_timing import Timing

_SERIES = {Function(name).routine for name, row in Column.of("tensix").ops() if row.cost is SERIES}


def routine_of(op: tensix.VectorOp) -> str:
    """Its key in `ROUTINE_CYCLES`, if it was counted."""
    match op:
        case tensix.OpaqueOp():
            return op.routine
        case tensix.SfpuScalarOp():
            return f"{op.function}_unary_tile"
        case tensix.SfpuReduceOp():
            return f"{Function.REDUCE.routine} {op.pool} {op.along}"
        case tensix.TypecastOp():
            return "typecast_tile"
        case _:
            return (op.FAMILY or op.fields()["function"]).routine


def routine_cycles(timing: Timing, routine: str, dest: Format, approximate: bool = False) -> float:
    """For one whole tile."""
    if routine not in ROUTINE_CYCLES:
        return timing.series_cycles
    counts = ROUTINE_CYCLES[routine][DIES.index(timing.die)]
    scale = (
        timing.series_cycles / Timing.series_cycles
        if routine in _SERIES
        else timing.vector_cycles / Timing.vector_cycles
    )
    return scale * counts[2 * approximate + (dest is Format.F32)]


def vector_cycles(timing: Timing, op: tensix.VectorOp, dest: Format) -> float:
    match op:
        case tensix.FillOp(value=0):
            dest = Format.F32  # Zeros need no rounding.
        case tensix.TypecastOp() if not _converts(op.source, op.target):
            return op.count * timing.call_cycles
    tiles = op.count if op.manner.part is tensix.Part.ALL else op.count / 2
    return tiles * routine_cycles(timing, routine_of(op), dest, op.manner.approximate)


def _converts(source: Format, target: Format) -> bool:
    """Other casts between floats are left to the packer."""
    return source.is_integer or target.is_integer or (source, target) == (Format.F32, Format.BF16)
