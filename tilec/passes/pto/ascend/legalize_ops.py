"""Writes the vector ops that a chip lacks for a type in terms of those that it has."""

from dataclasses import dataclass

import numpy as np
from xdsl.dialects.builtin import f32, i32
from xdsl.ir import Attribute, Operation, SSAValue

from tilec.dialects import pto
from tilec.dialects.pto import TileType, tile_of
from tilec.dialects.pto.ascend import types_for
from tilec.dialects.pto.types import DATA_TYPES
from tilec.hardware.ascend import AscendChip
from tilec.ir.builder import Builder
from tilec.ir.rewriting import ops_in, replace
from tilec.passes.pto.ascend.drafts import DraftPass

_ELEMENTS = {str(element): element for element in DATA_TYPES}
_ROUTES = ((), ("f32",), ("f16",), ("f32", "f16"), ("f16", "f32"))
"""The types that a conversion may pass through."""
_ORDERS: dict[str, tuple[str, type[pto.BinaryOperation]]] = {
    "le": ("eq", pto.TMinOp),
    "gt": ("ne", pto.TMinOp),
    "ge": ("eq", pto.TMaxOp),
    "lt": ("ne", pto.TMaxOp),
}
"""For integers, `a <= b` is `a == min(a, b)`, and so on."""


@dataclass(frozen=True)
class LegalizeOps(DraftPass):
    """Compose the conversions, integer comparisons and magnitudes that the chip lacks.

    A conversion passes through types that lose nothing, and wraps or clamps first where the chip would do
    otherwise. `pto.tci` fills one row, and is then expanded.
    """

    name = "pto-legalize-ops"

    def rewrite(self, kernel: pto.KernelOp, chip: AscendChip) -> None:
        for op in ops_in(kernel, Operation):
            if pto.pipe_of(op) is pto.Pipe.V and (value := _Composer(op, chip).compose()) is not None:
                replace(op, value)


def _transposed(type: TileType) -> TileType:
    return TileType(type.valid[::-1], type.element_type)


class _Composer:
    def __init__(self, op: Operation, chip: AscendChip) -> None:
        self.op, self.chip, self.emit = op, chip, Builder.before(op).value

    def compose(self) -> SSAValue | None:
        op, emit, type = self.op, self.emit, tile_of(self.op.results[0])
        is_lacking = not type.data_type.is_float and str(type.element_type) not in types_for(op, self.chip)
        match op:
            case pto.TCvtOp():
                return self._convert(op.input, type.element_type)
            case pto.TAbsOp() if is_lacking:
                return emit(pto.TMaxOp(op.input, emit(pto.TNegOp(op.input))))
            case pto.TCmpOp() if is_lacking and op.predicate.data in _ORDERS:
                predicate, extreme = _ORDERS[op.predicate.data]
                return emit(pto.TCmpOp(predicate, op.lhs, emit(extreme(op.lhs, op.rhs))))
            case pto.TCIOp() if type.valid[0] > 1:
                row = emit(pto.TCIOp(op.start, TileType((1, type.valid[1]), type.element_type)))
                return emit(pto.TColExpandOp(row, type))
            case pto.ReduceOperation() | pto.ExpandOperation() if op.input.type == type:
                return op.input
            case pto.ReduceOperation() if op.AXIS == 0 and not type.data_type.is_float:
                # The vendor's CPU simulator lacks these.
                along_rows = pto.TRowSumOp if isinstance(op, pto.TColSumOp) else pto.TRowMaxOp
                rows = emit(pto.TTransOp(op.input, _transposed(tile_of(op.input))))
                return emit(pto.TTransOp(emit(along_rows(rows, _transposed(type))), type))
        return None

    def _convert(self, value: SSAValue, element: Attribute) -> SSAValue:
        source, target = tile_of(value).data_type, DATA_TYPES[element]
        if source.is_float and not target.is_float:
            value = self._exactly(value, i32)
        if target.is_float or target.bits >= 32 or tile_of(value).element_type == element:
            return self._exactly(value, element)
        bounds = np.iinfo(np.dtype(target.name.lower()))
        if source.is_float:
            value = self.emit(pto.TMinSOp(self.emit(pto.TMaxSOp(value, bounds.min)), bounds.max))
            return self._exactly(value, element)
        # Multiplying drops the high bits. What is left is exact in f32, where it can be scaled back.
        shift, middle = 1 << 32 - target.bits, (bounds.min + bounds.max + 1) // 2
        high = self.emit(pto.TMulSOp(self._plus(self._exactly(value, i32), -middle), shift))
        return self._exactly(
            self._plus(self.emit(pto.TMulSOp(self._exactly(high, f32), 1 / shift)), middle), element
        )

    def _plus(self, value: SSAValue, number: int) -> SSAValue:
        return self.emit(pto.TAddSOp(value, number)) if number else value

    def _exactly(self, value: SSAValue, element: Attribute) -> SSAValue:
        """By the shortest route. f16 is on it only to or from a byte, all of whose values it holds."""
        type = tile_of(value)
        has_byte = 8 in (type.data_type.bits, DATA_TYPES[element].bits)
        routes = (
            [str(type.element_type), *via, str(element)] for via in _ROUTES if has_byte or "f16" not in via
        )
        is_native = self.chip.types.convert.__contains__
        route = next((it for it in routes if all(map(is_native, map("{} {}".format, it, it[1:])))), None)
        for name in [] if type.element_type == element else (route or ["", str(element)])[1:]:
            value = self.emit(pto.TCvtOp(value, type.of(_ELEMENTS[name])))
        return value
