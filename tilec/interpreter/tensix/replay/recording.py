"""What is kept of one execution of a launch, and doing the same again on other data."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import NamedTuple

import numpy as np
from xdsl.ir import SSAValue

from tilec.hardware.formats import Array
from tilec.interpreter.stats import Stats
from tilec.interpreter.tensix.memory import ShadowOrigins
from tilec.interpreter.tensix.replay.gather import Gather, Piece, collect
from tilec.interpreter.tensix.replay.graph import Source
from tilec.interpreter.tensix.tensors import PagedTensor
from tilec.interpreter.tensix.tiles import Block, Function

_STEPS_PER_REPORT = 64


class Guard(NamedTuple):
    """The bytes of a tensor that steered the kernels. With others they might do something else."""

    tensor: SSAValue
    positions: Array
    expected: bytes

    def holds(self, tensor: PagedTensor) -> bool:
        found = tensor.contents().part(self.positions)
        return found.undefined is None and found.values.tobytes() == self.expected


class Step(NamedTuple):
    work: Function | SSAValue
    """A function to call, or the tensor that the operand is written to."""
    operands: list[Gather]
    last_uses: list[int]
    """The results that no later step needs."""


class Recording(NamedTuple):
    sources: list[Source]
    steps: list[Step]
    constants: Block
    guards: list[Guard]
    stats: Stats

    def fits(self, tensors: Mapping[SSAValue, PagedTensor]) -> bool:
        return all(guard.holds(tensors[guard.tensor]) for guard in self.guards)

    def replay(
        self,
        tensors: Mapping[SSAValue, PagedTensor],
        origins: ShadowOrigins,
        progress: Callable[[float], None],
    ) -> None:
        sources, written = self.sources, {step.work for step in self.steps if isinstance(step.work, SSAValue)}
        results = {
            at: self._as_found(tensor, tensors, tensor in written) for at, (tensor, _) in enumerate(sources)
        }

        def part_of(piece: Piece) -> Block:
            whole = results[piece.result]
            marks = None if whole.undefined is None else piece.take(whole.undefined)
            part = Block(piece.take(whole.values), marks if marks is not None and marks.any() else None)
            origin = sources[piece.result].origin if piece.result < len(sources) else None
            return part if origin is None else origins.attribute(part, origin)

        for number, (work, operands, last_uses) in enumerate(self.steps):
            if isinstance(work, SSAValue):
                _write(tensors[work].contents(), operands[0], part_of)
            else:
                result = work(*[collect(gather, part_of) for gather in operands])
                results[len(sources) + number] = result.moved(np.ascontiguousarray)
            for finished in last_uses:
                del results[finished]
            if number % _STEPS_PER_REPORT == _STEPS_PER_REPORT - 1:
                progress(number / len(self.steps))

    def _as_found(
        self, tensor: SSAValue | None, tensors: Mapping[SSAValue, PagedTensor], changes: bool
    ) -> Block:
        contents = self.constants if tensor is None else tensors[tensor].contents()
        return contents.moved(np.copy) if changes else contents


def _write(tensor: Block, gather: Gather, part_of: Callable[[Piece], Block]) -> None:
    for piece in gather:
        part = part_of(piece)
        piece.put(tensor.values, part.values)
        assert tensor.undefined is not None
        piece.put(tensor.undefined, part.shadows)
