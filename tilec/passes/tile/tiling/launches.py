"""Building a launch: work items, ragged edges, and trying block sizes until one fits."""

from __future__ import annotations

import math
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

from xdsl.ir import Operation, SSAValue
from xdsl.rewriter import Rewriter

from tilec.dialects import tile
from tilec.dialects.tile import Index
from tilec.ir.builder import Builder
from tilec.ir.formulas import Formula
from tilec.ir.rewriting import erase_unused, ops_between
from tilec.passes.tile.target import BlockTarget
from tilec.passes.tile.tiling.body import Body, Chunks
from tilec.passes.tile.tiling.windows import Segment, Window, reshaped
from tilec.support.diagnostics import Error
from tilec.support.rounding import ceil_div, round_up


@dataclass(frozen=True)
class Axis:
    """An axis of `extent` elements, cut into blocks of `size`."""

    extent: int
    size: int = 1

    @property
    def count(self) -> int:
        return ceil_div(self.extent, self.size)

    def segment(self, index: Index) -> Segment:
        return Segment(size=self.extent) if self.count == 1 else Segment(index * self.size, self.size)


@dataclass(frozen=True)
class Output:
    """A value to be written into a DRAM tensor, at an offset if it is one part of a concatenation."""

    value: SSAValue
    tensor: SSAValue
    offsets: tuple[int, ...]
    siblings: tuple[Output, ...] = ()
    """Other results of the same op, which the same launch writes."""

    @staticmethod
    def whole(value: SSAValue, tensor: SSAValue) -> Output:
        return Output(value, tensor, (0,) * len(tile.shape_of(tensor)))

    @property
    def shape(self) -> tile.Shape:
        """What the work items share out."""
        return tile.shape_of(self.value)

    @property
    def reaches_far_edges(self) -> bool:
        ends = (offset + size for offset, size in zip(self.offsets, tile.shape_of(self.value), strict=True))
        return tuple(ends) == tile.shape_of(self.tensor)

    def write(self, body: Body, window: Window, frame: Sequence[int], block: Formula | None = None) -> None:
        """Store one window of `frame`, a shape that differs from the value's only in its unit axes."""
        window = reshaped(window, frame, tile.shape_of(self.value))
        placed = tuple(
            Segment(s.start + offset, s.size) for s, offset in zip(window, self.offsets, strict=True)
        )
        body.store(block or body.block(self.value, window), self.tensor, placed)
        for sibling in self.siblings:
            sibling.write(body, window, tile.shape_of(self.value))


class TooMuchCode(Exception):
    """The ops that are fused into a launch make a larger binary than the chip holds."""


class Launcher:
    """Builds launches, and the tables that they read, ahead of one whole-tensor op."""

    def __init__(self, target: BlockTarget, before: Operation) -> None:
        self.target = target
        self.limits = target.limits
        self.options = target.options
        self.before = before
        self.host = Builder.before(before)
        self.is_fused = False
        """Whether the launch being built could be split in two, so that `attempt` may raise `TooMuchCode`."""

    @contextmanager
    def launch(
        self,
        counts: dict[str, int],
        spread: Sequence[int] | None = None,
        cores: Sequence[int] | None = None,
    ) -> Generator[tuple[Builder, list[Index]]]:
        """A builder for the body of a new launch, with its indices by name."""
        launch = self.host.insert(tile.LaunchOp(list(counts.values()), spread, cores))
        for index, name in zip(launch.indices, counts, strict=True):
            index.name_hint = name
        yield Builder.at_end(launch.body.block, self.host.at), [Index.of(index) for index in launch.indices]
        erase_unused(launch)

    def at_edges(
        self,
        builder: Builder,
        axes: Sequence[Axis],
        indices: Sequence[Index],
        build: Callable[[Body, Window], None],
        chunks: Chunks,
        exact: bool = False,
    ) -> None:
        """Build the body for the blocks at `indices`: once, or again for each ragged edge that needs it."""

        def version(window: Window) -> None:
            if len(window) == len(axes):
                build(Body(builder, self.limits.granule, chunks), window)
                return
            axis, index = axes[len(window)], indices[len(window)]
            whole, rest = divmod(axis.extent, axis.size)
            if not (whole and rest) or (self.limits.overhang and not exact):
                version((*window, axis.segment(index)))
                return
            with builder.when(builder.compare("ult", index, whole)) as branch:
                version((*window, axis.segment(index)))
            with builder.otherwise(branch):
                version((*window, Segment(Index(whole * axis.size), rest)))

        version(())

    def check_given_block(self, op: Operation) -> None:
        granule, given = self.limits.granule, self.options.block
        if given is not None and any(size % granule for size in given):
            raise Error(
                f"block {tile.spell_shape(given)} is not made of whole {granule}x{granule} tiles",
                op,
                fix=f"use multiples of {granule} on {self.target.chip.name}",
            )

    def attempt(self, build: Callable[[], object], force: bool = False) -> bool:
        """Build some launches, and keep them if they fit. What is not kept leaves no trace."""
        last_kept, kept = self.before.prev_op, False
        try:
            build()
            built = [op for op in ops_between(last_kept, self.before) if isinstance(op, tile.LaunchOp)]
            fits = force or all(map(self.target.fits, built))
            if fits and self.is_fused and not all(map(self.target.code_fits, built)):
                raise TooMuchCode  # Smaller blocks would save little of it.
            kept = fits
        finally:
            for op in () if kept else reversed(ops_between(last_kept, self.before)):
                Rewriter.erase_op(op, safe_erase=False)
        return kept

    def then_halved(
        self, proposals: Iterable[tuple[int, ...]], extents: Sequence[int]
    ) -> Iterator[tuple[int, ...]]:
        """The proposed block sizes, then the last with its longest side halved, down to one granule."""
        granule, sizes = self.limits.granule, tuple(extents)
        for sizes in proposals:
            yield sizes
        halved = [min(size, round_up(extent, granule)) for size, extent in zip(sizes, extents, strict=True)]
        while max(halved) > granule:
            longest = max(range(len(halved)), key=lambda side: (halved[side], side))
            halved[longest] = round_up(ceil_div(halved[longest], 2), granule)
            yield tuple(halved)


def batch_counts(batch: Sequence[int]) -> dict[str, int]:
    """Launch indices for the batch axes that are longer than 1."""
    return {f"batch{axis}": size for axis, size in enumerate(batch) if size > 1}


def batch_indices(batch: Sequence[int], indices: Sequence[Index]) -> list[Index]:
    remaining = iter(indices)
    return [next(remaining) if size > 1 else Index() for size in batch]


def unravelled(builder: Builder, index: Index, counts: Sequence[int]) -> list[Index]:
    """The position on each axis of an index that counts through them all."""
    first, *others = (builder.divide(index, math.prod(counts[axis + 1 :])) for axis in range(len(counts)))
    return [first, *map(builder.remainder, others, counts[1:])]
