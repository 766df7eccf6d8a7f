"""Races between Ascend's AI cores, which no flag can order: an element that one writes is that core's alone."""

from __future__ import annotations

import numpy as np

from tilec.dialects import pto, tile
from tilec.interpreter.pto.memory import StridedTransfer, describe
from tilec.support.diagnostics import Error

_NOBODY, _SEVERAL = -1, -2


class Ownership:
    """Who has touched each element of one tensor in this launch."""

    def __init__(self, elements: int) -> None:
        self._readers, self._writers = np.full((2, elements), _NOBODY, np.int16)
        self._subblocks = np.full(elements, _NOBODY, np.int8)
        """Which vector core wrote it, if one did."""

    def claim(self, transfer: StridedTransfer, offset: int, core: int, subblock: int | None) -> None:
        readers, writers, subblocks = (
            transfer.window(each, offset) for each in (self._readers, self._writers, self._subblocks)
        )
        clashes = (writers != _NOBODY) & (writers != core)
        if isinstance(transfer.op, pto.TLoadOp):
            readers[...] = np.where((readers == _NOBODY) | (readers == core), core, _SEVERAL)
        else:
            clashes |= (readers != _NOBODY) & (readers != core)
            writers[...] = core
            if subblock is not None:
                clashes |= subblocks == 1 - subblock
                subblocks[...] = subblock
        if clashes.any():
            first = offset + int(np.dot(np.argwhere(clashes)[0], transfer.steps))
            element = describe(first, tile.shape_of(transfer.op.tensor))
            message = f"two cores use {element} of this tensor, and one of them writes it"
            raise Error(
                message, transfer.op, fix="give each core its own part, or use two kernels", kind="race"
            )
