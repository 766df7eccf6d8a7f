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
        origin_of = {at: source.origin for at, source in enumerate(self.sources) if source.origin}
        written = {step.work for step in self.steps if not callable(step.work)}
        results = {
            at: self._as_found(it.tensor, tensors, it.tensor in written) for at, it in enumerate(self.sources)
        }

        def part_of(piece: Piece) -> Block:
            whole = results[piece.result]
            if whole.undefined is None or not np.count_nonzero(marks := piece.take(whole.undefined)):
                return Block(piece.take(whole.values))
            part = Block(piece.take(whole.values), marks)
            return origins.attribute(part, origin_of[piece.result]) if piece.result in origin_of else part

        for number, (work, operands, last_uses) in enumerate(self.steps, len(self.sources)):
            if callable(work):
                results[number] = work(*[collect(it, part_of) for it in operands]).moved(np.ascontiguousarray)
            else:
                _write(tensors[work].contents(), operands[0], part_of)
            for finished in last_uses:
                del results[finished]
            if number % _STEPS_PER_REPORT == _STEPS_PER_REPORT - 1:
                progress((number - len(self.sources)) / len(self.steps))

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
