"""Tiles and tensors as bytes, and the views through which instructions read and write them."""

from dataclasses import dataclass
from functools import cache
from typing import Any

import ml_dtypes
import numpy as np
from xdsl.ir import Attribute

from tilec.analysis.nki.accumulation import Writer
from tilec.dialects.nki.attributes import dtype_name, element_size
from tilec.dialects.tile.arrays import Array
from tilec.support.diagnostics import Error


@cache
def dtype_of(element: Attribute) -> np.dtype[Any]:
    """Packed values are held as one unsigned word."""
    name = dtype_name(element)
    return np.dtype(f"u{element_size(element)}" if name.endswith("_x4") else getattr(ml_dtypes, name, name))


@dataclass(slots=True)
class Storage:
    """All of a tile, a list or a tensor. In PSUM, `writers` tracks accumulation groups."""

    memory: Array
    writers: Array | None = None
    in_hbm: bool = False


@dataclass(slots=True)
class View:
    elements: Array
    writers: Array | None = None
    in_hbm: bool = False

    @property
    def values(self) -> Array:
        """With the free dimensions as one."""
        return self.elements.reshape(len(self.elements), -1)

    def read(self) -> Array:
        return self.values.astype(np.float32, copy=False)

    def rounded(self, values: Any) -> Array:
        """In its shape, and ready for its element type. Integers round to nearest and saturate."""
        values, dtype = np.asarray(values), self.elements.dtype
        if dtype.kind in "iu" and values.dtype.kind not in "iub":
            limits = np.iinfo(dtype)
            values = np.clip(np.rint(values.astype(np.float64)), limits.min, limits.max)
        return values.reshape(self.elements.shape) if values.ndim else values

    def write(self, values: Any) -> None:
        self.elements[...] = self.rounded(values)
        if self.writers is not None:
            self.writers[...] = Writer.OTHER


@dataclass(slots=True)
class IndirectView:
    """A view in each of the places to which an offset can move it."""

    places: Array
    in_hbm: bool

    def rows(self, offsets: View, may_skip: bool) -> tuple[Array, Array]:
        """The place and the number of each row whose offset is in range."""
        count, rows = self.places.shape[:2]
        chosen = np.broadcast_to(offsets.values.ravel().astype(np.int64), rows)
        if not (inside := (chosen >= 0) & (chosen < count)).all() and not may_skip:
            raise Error(
                f"the offset {chosen[~inside][0]} is not from 0 to {count - 1}",
                fix="keep the offsets in range, or skip the others with oob_mode",
                kind="out-of-bounds",
            )
        return chosen[inside], np.flatnonzero(inside)
