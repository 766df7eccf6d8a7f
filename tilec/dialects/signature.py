"""A function's inputs and outputs as the host sees them, which may be narrower than what the chip stores."""

from xdsl.dialects.builtin import FunctionType
from xdsl.dialects.func import FuncOp

HOST_TYPE = "tile.host_type"


def host_type(function: FuncOp) -> FunctionType:
    """The function's type before any element type was widened for the target, or any shape was padded."""
    recorded = function.attributes.get(HOST_TYPE)
    return recorded if isinstance(recorded, FunctionType) else function.function_type


def input_names(function: FuncOp) -> list[str]:
    return [argument.name_hint or f"arg{argument.index}" for argument in function.args]
