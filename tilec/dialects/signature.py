"""A function's inputs and outputs as the host sees them, which may differ from what the chip stores."""

from typing import Any, cast

from xdsl.dialects.builtin import ArrayAttr, DenseArrayBase, DictionaryAttr, FunctionType
from xdsl.dialects.func import FuncOp
from xdsl.ir import Attribute, BlockArgument, SSAValue

HOST_TYPE, HALVES = "tile.host_type", "tile.halves"
HALF = 1 << 16
WEIGHT, PERMUTATION, UPDATED_BY = "tile.weight", "tile.permutation", "tile.updated_by"
"""On an argument: its name in a checkpoint, the order of its axes, and the result that is its value after a call."""
TIED_TO = "tile.tied_to"
"""A weight's other names. A checkpoint may hold it under any one."""


def host_type(function: FuncOp) -> FunctionType:
    """The function's type before any element type was changed for the target, or any shape was padded."""
    recorded = function.attributes.get(HOST_TYPE)
    return recorded if isinstance(recorded, FunctionType) else function.function_type


def in_halves(function: FuncOp) -> tuple[list[bool], list[bool]]:
    """For each input, and each result, whether the chip holds its integers `x` as `np.stack(divmod(x, HALF))`."""
    listed = function.attributes.get(HALVES)
    positions, signature = (
        listed.get_values() if isinstance(listed, DenseArrayBase) else (),
        function.function_type,
    )
    flags = [at in positions for at in range(len(signature.inputs) + len(signature.outputs))]
    return flags[: len(signature.inputs)], flags[len(signature.inputs) :]


def input_names(function: FuncOp) -> list[str]:
    return [argument.name_hint or f"arg{argument.index}" for argument in function.args]


def argument_marks(function: FuncOp, position: int) -> dict[str, Attribute]:
    marks = function.arg_attrs.data if function.arg_attrs else ()
    return dict(marks[position].data) if position < len(marks) else {}


def weight_marks(function: FuncOp) -> dict[int, dict[str, Any]]:
    """Those of each weight, by its position. The weights come last."""
    marks = (argument_marks(function, position) for position in range(len(function.args)))
    return {position: each for position, each in enumerate(marks) if WEIGHT in each}


def weight_names(marks: dict[str, Any]) -> list[str]:
    return [name.data for name in (marks[WEIGHT], *marks.get(TIED_TO, ()))]


def mark_argument(function: FuncOp, position: int, name: str, value: Attribute) -> None:
    marks = [*(function.arg_attrs.data if function.arg_attrs else ())]
    marks += [DictionaryAttr({})] * (len(function.args) - len(marks))
    marks[position] = DictionaryAttr({**marks[position].data, name: value})
    function.arg_attrs = ArrayAttr(marks)


def is_weight(value: SSAValue) -> bool:
    function = value.block.parent_op() if isinstance(value, BlockArgument) else None
    return isinstance(function, FuncOp) and WEIGHT in argument_marks(
        function, cast(BlockArgument, value).index
    )
