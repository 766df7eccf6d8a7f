"""The arithmetic of the chips' ops, from the table of functions. The oracle has its own."""

from collections.abc import Callable

import numpy as np

from tilec.dialects.tile.arrays import Array
from tilec.dialects.tile.columns import Column
from tilec.dialects.tile.functions import COMPARISON, Primitive


def arithmetic(row: Primitive) -> Callable[..., Array]:
    """A function on arrays. Its result has their type, so a comparison gives 1 or 0."""
    function = row.on_arrays(np)
    return (lambda x, y: function(x, y).astype(x.dtype)) if row.domain is COMPARISON else function


def arithmetic_of(family: str) -> dict[str, Callable[..., Array]]:
    """For each op in a family's column, by its spelling."""
    return {spelling: arithmetic(row) for spelling, row in Column.of(family).ops()}
