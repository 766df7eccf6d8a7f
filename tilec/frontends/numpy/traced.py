"""The stand-in array, which turns NumPy's calls into calls of rules."""

from __future__ import annotations

import inspect
import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any, NoReturn, TypeVar

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin
from xdsl.ir import SSAValue

from tilec.dialects import tile
from tilec.frontends.numpy.graph import DType, Graph
from tilec.support.diagnostics import Error

Rule = TypeVar("Rule", bound=Callable[..., Any])

RULES: dict[Any, Callable[..., Any]] = {}
"""By NumPy function, or by the name of a method that has no function. A rule takes the graph first."""

_METHODS_LIKE_FUNCTIONS = """all any argmax argmin argsort clip cumprod cumsum dot max mean min prod ravel repeat
squeeze std sum swapaxes take var"""
_SEE_THE_LIST = "write it with the operations listed in docs/numpy.md, or compute it outside the function"


def rule(*keys: Any) -> Callable[[Rule], Rule]:
    def register(function: Rule) -> Rule:
        RULES.update(dict.fromkeys(keys, function))
        return function

    return register


def unsupported(what: str, fix: str = _SEE_THE_LIST) -> NoReturn:
    raise Error(f"{what} is not supported in a traced function", fix=fix, kind="unsupported")


@cache
def _parameters(function: Callable[..., Any]) -> frozenset[str]:
    return frozenset(inspect.signature(function).parameters)


@dataclass
class _SharedMemory:
    """What an array would share with its views in NumPy."""

    writes: int = 0


class Traced(NDArrayOperatorsMixin):
    """An array whose shape and dtype are known, and whose values are not.

    `dtype` is what NumPy would give; the IR may hold it in fewer bits. A `weak` one stands for a Python number.
    One with no axes stands for a NumPy scalar, which has no memory to share or change, unless it is `mutable`.
    """

    def __init__(self, graph: Graph, value: SSAValue, dtype: DType, weak: bool = False) -> None:
        self.graph = graph
        self.dtype = dtype
        self.weak = weak
        self.shape = tile.shape_of(value)
        self.ndim = len(self.shape)
        self.size = math.prod(self.shape)
        self.itemsize = dtype.itemsize
        self.nbytes = self.size * dtype.itemsize
        self.mutable = self.ndim > 0
        self.slice_of: tuple[Traced, Sequence[range]] | None = None
        self._value = value
        self._memory = _SharedMemory()
        self._writes_seen = 0

    @property
    def value(self) -> SSAValue:
        if self._writes_seen != self._memory.writes:
            raise Error(
                "this array shares memory with one that has since been changed in place",
                fix="write `a = a + b` for `a += b`, or change a .copy()",
            )
        return self._value

    def like(self, value: SSAValue) -> Traced:
        return Traced(self.graph, value, self.dtype)

    def as_array(self) -> Traced:
        """For the functions that give an array even if it has no axes."""
        self.mutable = True
        return self

    def copied(self, value: SSAValue) -> Traced:
        return self.like(value).as_array() if self.mutable else self.like(value)

    def view(self, value: SSAValue, ranges: Sequence[range] | None = None) -> Traced:
        """`value` in this array's memory: at `ranges`, if it is a dense slice."""
        view = self.copied(value)
        if self.mutable:
            view._memory, view._writes_seen = self._memory, self._memory.writes
            view.slice_of = None if ranges is None else (self, ranges)
        return view

    def write(self, value: SSAValue) -> None:
        """Change this array in place. The arrays that it is a slice of follow; other views go stale."""
        array: Traced = self
        changes: list[tuple[Traced, SSAValue]] = [(array, value)]
        while array.slice_of is not None:
            array, ranges = array.slice_of
            patch = self.graph.reshape(value, [*map(len, ranges)])
            value = self.graph.overwrite(array.value, ranges, patch)
            changes.append((array, value))
        self._memory.writes += 1
        for array, value in changes:
            array._value, array._writes_seen = value, self._memory.writes

    def _apply(self, key: Any, name: str, *args: Any, **options: Any) -> Any:
        if key not in RULES:
            unsupported(name)
        if self.graph.finished:
            raise Error("this array belongs to a trace that has ended", fix="return it from that function")
        for option in options.keys() - _parameters(RULES[key]):
            if options.pop(option) is not None:
                unsupported(f"{name} with `{option}`", fix=f"leave `{option}` out")
        return RULES[key](self.graph, *args, **options)

    def __array_function__(self, function: Any, types: Any, args: Any, options: Any) -> Any:
        name = f"{function.__module__.replace('numpy', 'np')}.{function.__name__}"
        return self._apply(function, name, *args, **options)

    def __array_ufunc__(self, ufunc: Any, method: str, *inputs: Any, out: Any = None, **options: Any) -> Any:
        name = f"np.{ufunc.__name__}" if hasattr(np, ufunc.__name__) else ufunc.__name__
        if method != "__call__":
            return self._apply((ufunc, method), f"{name}.{method}", *inputs, out=out, **options)
        # `dtype` is that of the result, so a predicate's operands keep their own.
        dtype = options.pop("dtype", None)
        if dtype is not None and not all(signature[-1] in "?O" for signature in ufunc.types):
            inputs = tuple(RULES["astype"](self.graph, each, dtype) for each in inputs)
        result = self._apply(ufunc, name, *inputs, **options)
        # NumPy's scalars are immutable, so `total += x` makes a new one.
        if out is None or (out[0] is inputs[0] and not out[0].mutable):
            return result
        return self._apply("out", name, out[0], result)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or not hasattr(np.ndarray, name):
            raise AttributeError(f"an array has no attribute '{name}'")
        key = getattr(np, name) if name in _METHODS_LIKE_FUNCTIONS.split() else name
        if key not in RULES:
            unsupported(f"ndarray.{name}")
        if not callable(getattr(np.ndarray, name)):
            return self._apply(key, name, self)
        return lambda *args, **options: self._apply(key, f"ndarray.{name}", self, *args, **options)

    def __pow__(self, exponent: Any) -> Any:
        """NumPy's operator takes `** 2` to `np.square`, whose dtype for Booleans is not that of `np.power`."""
        is_square = self.dtype == np.bool_ and type(exponent) is int and exponent == 2
        return self._apply(np.square, "**", self) if is_square else super().__pow__(exponent)

    def __getitem__(self, key: Any) -> Traced:
        return self._apply("getitem", "indexing", self, key)

    def __setitem__(self, key: Any, value: Any) -> None:
        self._apply("setitem", "assignment", self, key, value)

    def __len__(self) -> int:
        if not self.ndim:
            raise TypeError("a scalar has no length")
        return self.shape[0]

    def __iter__(self) -> Iterator[Traced]:
        return (self[index] for index in range(len(self)))

    def __bool__(self) -> NoReturn:
        raise Error("Python cannot branch on a traced array, whose values come later", fix="use np.where")

    def __float__(self) -> NoReturn:
        raise Error(
            "a traced array cannot become a Python number, since its values come later",
            fix="keep it an array: np.sqrt for math.sqrt, astype for float",
        )

    __int__ = __index__ = __complex__ = __float__

    def __array__(self, *args: Any, **options: Any) -> NoReturn:
        raise Error(
            "a traced array cannot become a plain array, index one or be stored in one",
            fix="drop np.array or np.asarray; use astype, np.stack, or np.zeros_like(x, shape=...) to fill in; "
            "pass a table that it indexes as an argument",
        )

    def __repr__(self) -> str:
        return f"<traced {self.dtype} array of shape {self.shape}>"
