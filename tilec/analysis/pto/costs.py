"""The cycles of one op on Ascend, by the vendor's cost model."""

import math

from xdsl.ir import Operation

from tilec.analysis.estimate import Basis
from tilec.dialects import pto
from tilec.dialects.pto import Location, Pipe, pipe_of, tile_of, tiles_of
from tilec.dialects.pto.buffers import bytes_of, is_column, reduces_lines, transposes
from tilec.hardware.ascend import BLOCK_BYTES, FRACTAL_ROWS, REPEAT_BYTES, AscendChip, Timing, VectorCost
from tilec.support.rounding import ceil_div

_UNPUBLISHED = (pto.TCmpOp, pto.TSelOp, pto.TCIOp, pto.TCvtOp, pto.TTransOp, pto.TMovOp, pto.TExpandSOp)
_UNPUBLISHED += (pto.TColExpandOp, pto.RowExpandBinaryOperation)
"""The vendor's table has no line for these or their like, so each is costed as the ops nearest to its steps."""


def matmul_cycles(chip: AscendChip, m: int, n: int, k: int, element_bytes: int) -> int:
    products = (
        ceil_div(m, FRACTAL_ROWS) * ceil_div(n, FRACTAL_ROWS) * ceil_div(k * element_bytes, BLOCK_BYTES)
    )
    return chip.timing.matmul_start + products * (
        chip.timing.f32_matmul_slowdown if element_bytes == 4 else 1
    )


def transfer_rates(timing: Timing) -> dict[Pipe, float]:
    return {
        Pipe.CUBE_MTE2: timing.mat_load_rate,
        Pipe.FIX: timing.acc_store_rate,
        Pipe.VEC_MTE2: timing.vec_load_rate,
        Pipe.MTE3: timing.vec_store_rate,
    }


def transfer_cycles(chip: AscendChip, path: Pipe | Location, size: int) -> float:
    """For `size` bytes, through a pipe that reaches DRAM, or from `mat` into `left` or `right`."""
    extracts = {Location.LEFT: chip.timing.left_rate, Location.RIGHT: chip.timing.right_rate}
    return size / chip.bytes_per_cycle((transfer_rates(chip.timing) | extracts)[path])


def basis_of(op: Operation) -> Basis:
    return Basis.ASSUMED if isinstance(op, _UNPUBLISHED) else Basis.DERIVED


def cycles_of(op: Operation, chip: AscendChip) -> int:
    timing, type, pipe = chip.timing, tile_of(tiles_of(op)[-1]), pipe_of(op)
    match op:
        case pto.MatmulOperation():
            lhs = tile_of(op.lhs)
            return matmul_cycles(chip, *type.valid, lhs.valid[1], lhs.data_type.bytes(1))
        case pto.TransferOperation() if pipe:
            return math.ceil(transfer_cycles(chip, pipe, op.descriptor.bytes))
        case pto.TExtractOp():
            return math.ceil(transfer_cycles(chip, type.location, bytes_of(op.result)))
    widest = max(map(tile_of, tiles_of(op)), key=lambda each: each.data_type.bytes(*each.valid))
    rows = 1 if is_column(widest) else widest.valid[0]
    repeats = max(rows, ceil_div(widest.data_type.bytes(*widest.valid), REPEAT_BYTES))
    return math.ceil(
        sum(it.start + it.per_row * rows + it.per_repeat * repeats for it in _vector_steps(op, timing))
    )


def _vector_steps(op: Operation, timing: Timing) -> list[VectorCost]:
    match op:
        case pto.TDivOp() | pto.TDivSOp() | pto.TRecipOp():
            return [timing.divide]
        case pto.TRsqrtOp():
            return [timing.function, timing.divide]
        case pto.TExpOp() | pto.TLogOp() | pto.TSqrtOp():
            return [timing.function]
        case pto.RowExpandBinaryOperation():
            expansion = VectorCost(timing.scalar.start, 0)
            return [expansion, timing.divide if isinstance(op, pto.TRowExpandDivOp) else timing.binary]
        case pto.ReduceOperation():
            return [timing.row_reduce if reduces_lines(op) else timing.column_reduce]
        case pto.TRowExpandOp() | pto.TCIOp():
            return [timing.row_expand]
        case pto.TCmpOp() | pto.TSelOp():
            # The last waits after every row, as they do.
            return [timing.scalar, timing.binary, timing.column_reduce]
        case pto.BinaryOperation() | pto.TCvtOp():
            return [timing.binary]
    return [timing.binary, timing.scalar] if transposes(op) else [timing.scalar]
