"""The inputs that a program holds by name, as a module does, and those that a call changes."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from functools import cache, partial
from typing import Any

import numpy as np
from xdsl.dialects import func
from xxhash import xxh3_128_digest

from tilec.dialects.recipes import RECIPE, follow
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
from tilec.interpreter.host import Resident
from tilec.support.diagnostics import Error


def with_weights(function: func.FuncOp, weights: Mapping[str, Array], inputs: Sequence[Any]) -> list[Any]:
    """All that the function takes. A weight that it does not change is a `Resident`."""
    named = weight_marks(function)
    expect_inputs(function, len(function.args) - len(named), len(inputs))
    _check_overlaps(function, [*inputs, *(weights.get(marks[WEIGHT].data) for marks in named.values())])

    def data_of(name: str) -> Array:
        if (array := weights.get(name)) is None:
            fix = f"start from a module that is not on the meta device, or in Python set program.weights[{name!r}]"
            raise Error(f"there is no data for '{name}'", function, fix=fix)
        return as_array(array)

    def made_of(marks: Mapping[str, Any], leaf: Callable[[str], Any], call: Callable[..., Any]) -> Any:
        if RECIPE in marks:
            return follow(marks[RECIPE], lambda each: leaf(each["weight"][0]), call)
        return leaf(marks[WEIGHT].data)

    def load(marks: Mapping[str, Any]) -> Array:
        array = made_of(marks, data_of, lambda function, *arguments: getattr(np, function)(*arguments))
        return array.transpose(marks[PERMUTATION].get_values()) if PERMUTATION in marks else array

    digest = cache(lambda name: _digest(data_of(name)))
    return [
        *inputs,
        *(
            load(marks)
            if UPDATED_BY in marks
            else Resident(made_of(marks, digest, lambda *call: call), partial(load, marks))
            for marks in named.values()
        ),
    ]


def _digest(array: Array) -> object:
    """The weights share memory with a module, which may change them at any time. This reads them at full speed."""
    data = b"" if array.dtype.hasobject else np.ascontiguousarray(array).reshape(-1).view(np.uint8).data
    return array.shape, array.dtype, xxh3_128_digest(data)


def _check_overlaps(function: func.FuncOp, given: Sequence[Any]) -> None:
    changed = [at for at in range(len(given)) if UPDATED_BY in argument_marks(function, at)]
    used = {
        at: as_array(x)
        for at, x in enumerate(given)
        if changed and (at in changed or function.args[at].first_use)
    }
    for position in changed:
        array, is_weight = used[position], WEIGHT in argument_marks(function, position)
        overlaps = any(np.shares_memory(array, x) for at, x in used.items() if at != position)
        if overlaps or not (is_weight or array.flags.writeable):
            what = f"{'weight' if is_weight else 'input'} '{input_names(function)[position]}'"
            fault = "it overlaps another input or weight" if overlaps else "it is read-only"
            raise Error(f"{what} is changed in place, but {fault}", function, fix="pass a copy")


def store_updates(
    function: func.FuncOp, weights: dict[str, Array], inputs: Sequence[Any], outputs: Sequence[Array]
) -> list[Array]:
    """Give the weights and the inputs their new values, which are the last outputs. Returns the others."""
    marked: dict[int, Any] = {at: argument_marks(function, at) for at in range(len(function.args))}
    updated = {at: marks for at, marks in marked.items() if UPDATED_BY in marks}
    for position, marks in updated.items():
        output = outputs[marks[UPDATED_BY].value.data]
        if WEIGHT in marks:
            weights[marks[WEIGHT].data] = np.asarray(output, order="C")
        else:
            np.copyto(as_array(inputs[position]), output, casting="same_kind")
    return list(outputs[: len(outputs) - len(updated)])
