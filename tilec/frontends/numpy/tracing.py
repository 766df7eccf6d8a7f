"""Runs a function on stand-in arrays, and wraps what they recorded as a module."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from xdsl.dialects.builtin import ModuleOp

from tilec.frontends.numpy.graph import Graph
from tilec.frontends.numpy.promotion import dtype_of, is_weak, lift
from tilec.frontends.numpy.traced import Traced
from tilec.frontends.positions import position_of_fault, position_of_function
from tilec.frontends.spec import Spec, check_examples
from tilec.ir.builder import as_hint
from tilec.support.diagnostics import Error, Position, located


def trace(function: Callable[..., Any], example_inputs: Sequence[Any]) -> ModuleOp:
    """`function` as `tile` ops on whole tensors, for inputs of the shapes and dtypes of the examples."""
    check_examples(example_inputs)
    graph, at = Graph(), position_of_function(function)
    with located(at):
        names = _input_names(function, len(example_inputs))
        inputs = [_stand_in(graph, x, name, at) for x, name in zip(example_inputs, names, strict=True)]
        try:
            results = [lift(graph, result).value for result in _results(_call(function, inputs))]
        finally:
            graph.finished = True
    return graph.finish(results, at)


def _input_names(function: Callable[..., Any], count: int) -> list[str]:
    try:
        signature = inspect.signature(function)
    except ValueError:  # some built-in functions have none
        return [f"arg{index}" for index in range(count)]
    try:
        bound = signature.bind(*range(count)).arguments
    except TypeError as error:
        raise Error(
            f"{count} example input{'s' * (count != 1)} cannot be passed to this function: {error}",
            fix="give one example for each parameter",
        ) from None
    single = {index: name for name, index in bound.items()}
    return [single.get(index, f"arg{index}") for index in range(count)]


def _stand_in(graph: Graph, example: Any, name: str, at: Position | None) -> Traced:
    try:
        like = example if isinstance(example, Spec) else Spec(np.shape(example), dtype_of(example), None)
        argument = graph.argument(like.shape, dtype := like.dtype, like.layout)
    except ValueError as error:
        raise Error(f"input '{name}' is not an array: {error}", fix="give a NumPy array") from None
    except Error as error:
        raise Error(f"input '{name}': {error.message}", fix=error.fix) from None
    argument.name_hint = as_hint(name)
    if not is_weak(example):
        graph.warn_if_narrowed(f"input '{name}'", dtype, at)
    stand_in = Traced(graph, argument, dtype, is_weak(example))
    return stand_in.as_array() if isinstance(example, np.ndarray | Spec) else stand_in


def _call(function: Callable[..., Any], inputs: Sequence[Traced]) -> Any:
    try:
        return function(*inputs)
    except Error as error:
        raise error.locate(position_of_fault(error)) from None
    except Exception as error:
        if isinstance(cause := error.__cause__, Error):  # NumPy rewraps a refused conversion
            raise cause.locate(position_of_fault(error)) from None
        raise Error(f"tracing raised {type(error).__name__}: {error}", position_of_fault(error)) from error


def _results(returned: Any) -> list[Any]:
    results = list(returned) if isinstance(returned, tuple | list) and returned else [returned]
    for result in results:
        if not isinstance(result, Traced | np.ndarray | np.generic | int | float):
            what = "nothing" if result is None else f"a {type(result).__name__}"
            raise Error(f"this function returns {what}", fix="return an array, or a tuple of arrays")
    return results
