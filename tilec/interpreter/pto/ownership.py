"""Races between Ascend's cores: an element that one writes in a kernel is that core's alone.

No flag passes between AI cores, nor between two vector cores.
"""

from __future__ import annotations

from functools import cached_property

import numpy as np

from tilec.dialects import pto
from tilec.interpreter.pto.memory import StridedTransfer
from tilec.support.diagnostics import Error

_NOBODY, _SEVERAL = -1, -2


class _Owners:
    def __init__(self, elements: int) -> None:
        self._readers, self._writers = np.full((2, elements), _NOBODY, np.int16)

    def claim(self, transfer: StridedTransfer, offset: int, core: int) -> None:
        readers, writers = (transfer.window(each, offset) for each in (self._readers, self._writers))
        clashes = (writers != _NOBODY) & (writers != core)
        if isinstance(transfer.op, pto.TLoadOp):
            readers[...] = np.where((readers == _NOBODY) | (readers == core), core, _SEVERAL)
        else:
            clashes |= (readers != _NOBODY) & (readers != core)
            writers[...] = core
        if clashes.any():
            element = transfer.first_of(clashes, offset, transfer.steps)
            message = f"two cores use {element} of this tensor, and one of them writes it"
            raise Error(
                message, transfer.op, fix="give each core its own part, or use two kernels", kind="race"
            )


class Ownership:
    """Who has touched each element of one tensor in this launch."""

    def __init__(self, elements: int) -> None:
        self._elements, self.ai_cores = elements, _Owners(elements)

    @cached_property
    def vector_cores(self) -> _Owners:
        return _Owners(self._elements)
