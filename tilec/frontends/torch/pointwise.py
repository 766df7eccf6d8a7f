"""Rules for elementwise ops. They get their operands in the type that PyTorch computes in."""

from __future__ import annotations

import operator
from functools import partial
from typing import Any

import numpy as np
import torch
from torch.fx import Node
from torch.fx.node import map_arg

from tilec.dialects import tile
from tilec.dialects.tile import expansions
from tilec.dialects.tile.functions import BY_NUMPY
from tilec.frontends.numpy.elementwise import in_full_precision
from tilec.frontends.numpy.promotion import is_float, lift
from tilec.frontends.numpy.traced import Traced
from tilec.frontends.torch.rules import Rule, numpy_dtype, rule

POINTWISE: set[Rule] = set()


def pointwise(names: str, function: Rule) -> None:
    POINTWISE.add(rule(names)(function))


def apply_pointwise(function: Rule, node: Node, args: Any, kwargs: dict[str, Any]) -> Any:
    examples: Any = map_arg(node.args, lambda each: each.meta["val"])
    dtype = node.meta["val"].dtype
    if dtype is torch.bool and function is not np.where:
        dtype = torch.result_type(*examples[:2]) if len(examples) > 1 else examples[0].dtype
    elif function in (np.multiply, np.floor_divide, _divide) and _is_too_fine(examples[1], dtype):
        dtype = torch.float32

    def promoted(position: int, x: Any) -> Any:
        if isinstance(x, int | float) and _is_too_fine(x, dtype):
            return torch.tensor(float(x)).to(dtype).item()
        is_condition = function is np.where and position == 0
        return lift(x.graph, x, numpy_dtype(dtype)) if isinstance(x, Traced) and not is_condition else x

    return function(*map(promoted, range(len(args)), args), **kwargs)


def _is_too_fine(x: Any, dtype: torch.dtype) -> bool:
    """PyTorch rounds a scalar to the 16 bits of the tensor that it meets, unless it multiplies or divides by it."""
    if not (dtype.is_floating_point and dtype.itemsize == 2):
        return False
    if isinstance(x, torch.Tensor):
        return x.ndim == 0 and x.dtype != dtype
    with np.errstate(over="ignore"):
        return isinstance(x, int | float) and float(np.array(float(x)).astype(numpy_dtype(dtype))) != x


def _formula(expansion: expansions.Expansion, x: Traced) -> Any:
    return in_full_precision(partial(expansion, np), x.graph, x)


def _divide(x: Any, y: Any, rounding_mode: str | None = None) -> Any:
    if rounding_mode != "trunc":
        return x // y if rounding_mode else x / y
    return np.trunc(x / y) if is_float(np.result_type(x, y)) else (x - np.fmod(x, y)) // y


def _gelu(x: Traced, approximate: str = "none") -> Any:
    return x.like(x.graph.emit(tile.GeluOp(x.value, exact=approximate != "tanh")))


def _clamp(x: Any, min: Any = None, max: Any = None) -> Any:
    x = x if min is None else np.maximum(x, min)
    return x if max is None else np.minimum(x, max)


_RENAMED = """abs:absolute neg:negative mul:multiply pow:power eq:equal ne:not_equal lt:less le:less_equal gt:greater
ge:greater_equal asin:arcsin acos:arccos atan:arctan atan2:arctan2 asinh:arcsinh acosh:arccosh atanh:arctanh
bitwise_not:invert bitwise_left_shift:left_shift bitwise_right_shift:right_shift __lshift__:left_shift
__rshift__:right_shift"""
_SAME = "where logical_and logical_or logical_xor logical_not bitwise_and bitwise_or bitwise_xor"
for _name in (*_RENAMED.split(), *_SAME.split(), *(name for name in BY_NUMPY if hasattr(np, name))):
    pointwise(_name.partition(":")[0], getattr(np, _name.rpartition(":")[2]))
for _name, _operator in (("add", operator.add), ("sub", operator.sub)):
    pointwise(_name, lambda x, y, alpha=1, join=_operator: join(x, y if alpha == 1 else y * alpha))
pointwise("div", _divide)
pointwise("gelu", _gelu)
pointwise("clamp", _clamp)
pointwise("hardtanh", lambda x, min_val=-1, max_val=1: _clamp(x, min_val, max_val))
pointwise("relu", lambda x: np.maximum(x, 0))
pointwise("rsqrt", lambda x: x.like(x.graph.emit(tile.RsqrtOp(x.value))))
pointwise("sigmoid", lambda x: x.like(x.graph.emit(tile.SigmoidOp(x.value))))
pointwise("erf", partial(_formula, expansions.erf))
pointwise("erfc", partial(_formula, expansions.erfc))
pointwise("round.decimals", lambda x, decimals: np.round(x, decimals))
pointwise("round.default", lambda x: np.round(x))
pointwise("sign", lambda x: np.where(np.isnan(x), 0, np.sign(x)) if is_float(x.dtype) else np.sign(x))
pointwise("logit", lambda x, eps=None: np.log((z := x if eps is None else _clamp(x, eps, 1 - eps)) / (1 - z)))
