"""The table of ATen ops, and what their rules share."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, NoReturn

import torch

from tilec.dialects.tile.arrays import DTYPES
from tilec.frontends.numpy.graph import DType
from tilec.frontends.numpy.traced import Traced
from tilec.support.diagnostics import Error

Rule = Callable[..., Any]
RULES: dict[str, Rule] = {}
"""By an op's name, with its overload if that matters. A result that may never be asked for can be a function."""
KEPT: set[str] = set()
"""The ops that must not be decomposed."""
TAKE_CONSTANTS: set[Rule] = set()
"""These get a constant as a plain array."""
_DTYPES = {f"torch.{dtype.name}": dtype for dtype in DTYPES.values()}


def rule(names: str, *, kept: bool = False, takes_constants: bool = False) -> Callable[[Rule], Rule]:
    def register(function: Rule) -> Rule:
        RULES.update(dict.fromkeys(names.split(), function))
        KEPT.update(names.split() * kept)
        TAKE_CONSTANTS.update([function] * takes_constants)
        return function

    return register


def name_of(op: Any) -> str:
    return str(op).removeprefix("aten.")


def refuse(what: str, fix: str = "write it with the ops listed in docs/torch-ops.md") -> NoReturn:
    raise Error(f"{what} is not supported", fix=fix, kind="unsupported")


def numpy_dtype(dtype: torch.dtype) -> DType:
    if (found := _DTYPES.get(str(dtype))) is None:
        refuse(f"the type {dtype}", fix="use float32, bfloat16, float16, integers or bool")
    return found


def graph_of(*operands: Any) -> Any:
    return next(each.graph for each in operands if isinstance(each, Traced))


def at_axis(x: Any, dim: int, key: Any) -> tuple[Any, ...]:
    """The key that takes all of the axes before `dim`."""
    return *[slice(None)] * (dim % x.ndim), key


def each_of(given: int | Sequence[int], count: int) -> list[int]:
    numbers = [given] if isinstance(given, int) else list(given)
    return numbers * count if len(numbers) == 1 else numbers
