"""How the host works an argument out from a checkpoint's tensors: a tree of NumPy calls, kept as JSON."""

from __future__ import annotations

import json
from collections.abc import Callable
from typing import Any

from xdsl.dialects.builtin import StringAttr

from tilec.support.diagnostics import Error

RECIPE = "tile.recipe"
Recipe = dict[str, Any]
"""`{"weight": names, "shape": ..., "dtype": ...}`, or `{"call": function, "on": recipes and plain arguments}`."""

CALLS = {
    *("add", "subtract", "multiply", "divide", "negative", "reciprocal", "sqrt", "exp", "log"),
    *("arange", "astype", "broadcast_to", "full", "pad", "reshape", "take", "transpose"),
}


def call(function: str, *arguments: Any) -> Recipe:
    return {"call": function, "on": arguments}


def follow(mark: StringAttr, weight: Callable[[Recipe], Any], apply: Callable[..., Any]) -> Any:
    """Work through a recipe. `apply` takes the name of a function, and then its arguments."""

    def visit(node: Recipe) -> Any:
        if "weight" in node:
            return weight(node)
        if node["call"] not in CALLS:
            raise ValueError(f"it cannot call {node['call']}")
        return apply(node["call"], *node["on"])

    try:
        return json.loads(mark.data, object_hook=visit)
    except (ValueError, LookupError, TypeError) as error:
        raise Error(
            f"a weight's {RECIPE} cannot be followed: {error}", fix="compile the model again"
        ) from None
