"""The inputs that a program holds by name, as a module does, and those that a call changes."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from xdsl.dialects import func

from tilec.dialects.signature import (
    PERMUTATION,
    UPDATED_BY,
    WEIGHT,
    argument_marks,
    input_names,
    weight_marks,
)
from tilec.dialects.tile.arrays import Array
from tilec.frontends.arrays import as_array, expect_inputs
from tilec.support.diagnostics import Error


def with_weights(function: func.FuncOp, weights: Mapping[str, Array], inputs: Sequence[Any]) -> list[Any]:
    """All that the function takes."""
    named = weight_marks(function).values()
    expect_inputs(function, len(function.args) - len(named), len(inputs))
    arrays = list(inputs)
    for position in (at for at in range(len(inputs)) if UPDATED_BY in argument_marks(function, at)):
        others = (
            as_array(x) for at, x in enumerate(inputs) if at != position and function.args[at].first_use
        )
        changed = as_array(inputs[position])
        if not changed.flags.writeable or any(np.shares_memory(changed, x) for x in others):
            message = f"input '{input_names(function)[position]}' is changed in place"
            raise Error(f"{message}, but it is read-only or overlaps another", function, fix="pass a copy")
    for marks in named:
        if (array := weights.get(name := marks[WEIGHT].data)) is None:
            fix = f"compile a module that is not on the meta device, or set program.weights[{name!r}]"
            raise Error(f"there is no data for '{name}'", function, fix=fix)
        array = as_array(array)
        arrays.append(array.transpose(marks[PERMUTATION].get_values()) if PERMUTATION in marks else array)
    return arrays


def store_updates(
    function: func.FuncOp, weights: dict[str, Array], inputs: Sequence[Any], outputs: Sequence[Array]
) -> list[Array]:
    """Give the weights and the inputs their new values, which are the last outputs. Returns the others."""
    marked: dict[int, Any] = {at: argument_marks(function, at) for at in range(len(function.args))}
    updated = {at: marks for at, marks in marked.items() if UPDATED_BY in marks}
    for position, marks in updated.items():
        output = outputs[marks[UPDATED_BY].value.data]
        if WEIGHT in marks:
            weights[marks[WEIGHT].data] = output
        else:
            np.copyto(as_array(inputs[position]), output, casting="same_kind")
    return list(outputs[: len(outputs) - len(updated)])
