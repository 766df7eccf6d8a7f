"""`tilec.jit`: a NumPy function that compiles itself when it is called."""

from __future__ import annotations

import functools
import inspect
from collections.abc import Callable, Hashable, Iterator
from typing import Any, overload

import numpy as np

from tilec.api.compiler import compile
from tilec.api.program import Program
from tilec.frontends.numpy.traced import Traced
from tilec.frontends.positions import current_position
from tilec.support.diagnostics import Error


class JitFunction:
    """Compiles once for each combination of its arrays' shapes and dtypes and its other arguments' values."""

    def __init__(self, function: Callable[..., Any], options: dict[str, Any]) -> None:
        functools.update_wrapper(self, function)
        self._function = function
        self._options = options
        self._compiled: dict[Hashable, tuple[Program, Any]] = {}

    def __get__(self, instance: Any, owner: type | None = None) -> Any:
        return self if instance is None else functools.partial(self, instance)

    def __call__(self, *args: Any, **keywords: Any) -> Any:
        arrays = [array for _, array in _arrays_in((args, keywords))]
        if any(isinstance(array, Traced) for array in arrays):
            return self._function(*args, **keywords)
        program, results = self._specialize(args, keywords)
        return _with_arrays(results, iter(program.run(*arrays).outputs))

    def compile(self, *args: Any, **keywords: Any) -> Program:
        """The program that a call with these arguments runs. Its inputs are the arrays among them, in order."""
        return self._specialize(args, keywords)[0]

    def _specialize(self, args: tuple[Any, ...], keywords: dict[str, Any]) -> tuple[Program, Any]:
        key = _signature((args, keywords))
        if key not in self._compiled:
            self._compiled[key] = self._compile(args, keywords)
        return self._compiled[key]

    def _compile(self, args: tuple[Any, ...], keywords: dict[str, Any]) -> tuple[Program, Any]:
        results = None

        @functools.wraps(self._function)
        def on_arrays(*arrays: Traced) -> Any:
            nonlocal results
            traced_args, traced_keywords = _with_arrays((args, keywords), iter(arrays))
            results = self._function(*traced_args, **traced_keywords)
            return [array for _, array in _arrays_in(results)] or results

        examples = [array for _, array in _arrays_in((args, keywords))]
        on_arrays.__signature__ = self._flat_signature(args, keywords)  # pyright: ignore[reportAttributeAccessIssue]
        return compile(on_arrays, example_inputs=examples, **self._options), results

    def _flat_signature(self, args: tuple[Any, ...], keywords: dict[str, Any]) -> inspect.Signature:
        """One parameter for each array, under the user's name for it where it has one."""
        code = getattr(self._function, "__code__", None)
        positional = dict(enumerate(code.co_varnames[: code.co_argcount] if code else ()))
        given = {positional.get(at, at): value for at, value in enumerate(args)}, keywords
        paths = [path[1:] for path, _ in _arrays_in(given)]
        names = [p[0] if len(p) == 1 and isinstance(p[0], str) else f"arg{at}" for at, p in enumerate(paths)]
        return inspect.Signature(
            [inspect.Parameter(name, inspect.Parameter.POSITIONAL_ONLY) for name in names]
        )


def _is_array(x: Any) -> bool:
    return isinstance(x, np.ndarray | np.generic | Traced)


def _children(x: Any) -> list[tuple[Any, Any]] | None:
    if isinstance(x, dict):
        return list(x.items())
    return list(enumerate(x)) if isinstance(x, tuple | list) else None


def _arrays_in(x: Any, path: tuple[Any, ...] = ()) -> Iterator[tuple[tuple[Any, ...], Any]]:
    """The arrays in nested tuples, lists and dictionaries, each with the keys that lead to it."""
    if _is_array(x):
        yield path, x
    for key, child in _children(x) or ():
        yield from _arrays_in(child, (*path, key))


def _with_arrays(x: Any, arrays: Iterator[Any]) -> Any:
    """`x` with each array in it replaced by the next of `arrays`."""
    if (children := _children(x)) is None:
        return next(arrays) if _is_array(x) else x
    rebuilt = {key: _with_arrays(child, arrays) for key, child in children}
    return rebuilt if isinstance(x, dict) else getattr(x, "_make", type(x))(rebuilt.values())


def _signature(x: Any) -> Hashable:
    if _is_array(x):
        return x.shape, x.dtype
    if (children := _children(x)) is not None:
        return type(x), tuple((key, _signature(child)) for key, child in children)
    if not isinstance(x, Hashable):
        raise Error(
            f"a jit function cannot take a {type(x).__name__}, which is neither an array nor hashable",
            current_position(),
            fix="pass arrays, or tuples, lists and dictionaries of them",
        )
    return type(x), x.hex() if isinstance(x, float) else x  # so that -0.0 is not 0.0, and NaN is itself


@overload
def jit(function: Callable[..., Any], /, **options: Any) -> JitFunction: ...
@overload
def jit(**options: Any) -> Callable[[Callable[..., Any]], JitFunction]: ...
def jit(function: Callable[..., Any] | None = None, /, **options: Any) -> Any:
    """Decorate a NumPy function so that calling it runs it compiled. The options are those of `compile`."""
    if function is None:
        return functools.partial(jit, **options)
    if not callable(function):
        raise Error(
            f"jit takes a function, not {function!r}", current_position(), fix="write jit(target=...)"
        )
    return JitFunction(function, options)
