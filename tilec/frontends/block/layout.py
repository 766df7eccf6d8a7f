"""Where `align`, `stride` and `addr` put a tensor's elements in memory."""

from __future__ import annotations

import math
from dataclasses import dataclass

from tilec.dialects.tile import Shape
from tilec.support.rounding import round_up

DEFAULT_ALIGN = 32


@dataclass(frozen=True)
class DramLayout:
    shape: Shape
    element_bytes: int
    aligns: Shape
    strides: Shape
    address: int | None

    @property
    def stored_shape(self) -> Shape:
        """The shape of a dense tensor that has this layout: the elements lie in its first corner.

        Each axis is lengthened until the axis before it steps by its aligned and strided pitch. A stride on
        the last axis becomes one more axis, of which only index 0 is used.
        """
        stored, pitch = list[int](), self.element_bytes * self.strides[-1]
        for axis in reversed(range(1, len(self.shape))):
            padded = round_up(self.shape[axis] * pitch, math.lcm(self.aligns[axis], pitch))
            stored.insert(0, padded * self.strides[axis - 1] // pitch)
            pitch *= stored[0]
        return (self.shape[0], *stored, *(self.strides[-1:] if self.strides[-1] > 1 else ()))

    @property
    def size(self) -> int:
        """The bytes that the tensor claims, from its address on."""
        return round_up(math.prod(self.stored_shape) * self.element_bytes, self.aligns[0])
