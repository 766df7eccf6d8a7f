"""No chip has 64-bit types, but PyTorch and NumPy use them by default."""

from __future__ import annotations

from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects import func
from xdsl.dialects.builtin import ModuleOp, TensorType, f32, f64, i32, i64
from xdsl.ir import SSAValue
from xdsl.passes import ModulePass

from tilec.dialects import tile
from tilec.dialects.config import functions_of
from tilec.dialects.tile.arrays import array_of
from tilec.dialects.tile.sources import scalar_attr
from tilec.passes.tile.integer_ranges import exact_range
from tilec.passes.tile.retyping import retype, tensors_in
from tilec.passes.tile.target import target_of
from tilec.support.diagnostics import Error, remark


@dataclass(frozen=True)
class NarrowTypes(ModulePass):
    """Computes i64 as i32, and f64 as f32 if the function neither takes nor returns it.

    Constants must fit, and the host checks the inputs.
    """

    name = "tile-narrow-types"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        available = target_of(op).limits.element_types
        for function in functions_of(op):
            for wide, narrow in ((i64, i32), (f64, f32)):
                values = [value for value in tensors_in(function) if tile.element_of(value) == wide]
                if values and str(wide) not in available and not (wide == f64 and _shows_f64(function)):
                    remark(f"{wide} is computed as {narrow}", values[0])
                    retype(function, {value: _narrowed(value, narrow) for value in values})


def _shows_f64(function: func.FuncOp) -> bool:
    signature = function.function_type
    types = (*signature.inputs, *signature.outputs)
    return any(isinstance(type, TensorType) and type.element_type == f64 for type in types)


def _narrowed(value: SSAValue, element: tile.Element) -> TensorType:
    op, limits = value.owner, exact_range(i32)
    if element == i32 and isinstance(op, tile.FillOp) and op.number in exact_range(i64):
        op.value = scalar_attr(limits[op.number > 0], i32)  # It stands for an infinity.
    elif element == i32 and isinstance(op, tile.FillOp | tile.ConstantOp):
        numbers = [op.number] if isinstance(op, tile.FillOp) else [array_of(op).min(), array_of(op).max()]
        if lost := [number for number in numbers if not limits[0] <= number <= limits[1]]:
            message = f"{lost[0]} does not fit in i32, and no chip has i64"
            raise Error(message, op, fix="keep integers within 32 bits", kind="unsupported-type")
    return tile.tensor(tile.shape_of(value), element, tile.layout_of(value))
