"""Breaks a step into loops over simpler ones, until each is one operation on blocks with two axes."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import replace

from tilec.dialects.tile import Index
from tilec.frontends.block.steps import Node, PeeledLoop, Phase, Step, Storage, StorageWindow


def simpler(step: Step) -> Sequence[Node]:
    """What to do in place of `step`; nothing if it works on blocks as it is."""
    match step.name:
        case "conv":
            return _by_output_row(step) or _by_tap(step)
        case "reshape":
            return _by_run(step)
        case "reduce" | "reduce_in_place":
            return _by_reduced_plane(step)
        case "matmul" | "transpose":
            batch = step.output.shape[:-2]
            return _by_plane(step, [axis for axis, size in enumerate(batch) if size > 1])
        case _:
            shortest_first = sorted(step.output.long_axes, key=step.output.shape.__getitem__)
            return _by_plane(step, shortest_first[:-1])


def _repeat(step: Step, name: str, trip_count: int, body: Callable[[Index], Sequence[Node]]) -> list[Node]:
    phase = Phase(range(trip_count))
    phase.body = list(body(phase.index))
    return [PeeledLoop(name, trip_count, [phase], step.at)]


def _by_plane(step: Step, axes: Sequence[int]) -> list[Node]:
    """A loop over the first of these axes of the output, with the inputs aligned as in broadcasting."""
    if not axes:
        return []
    axis = axes[0] - len(step.output.shape)

    def plane(index: Index) -> list[Step]:
        *inputs, output = (
            window.part(axis, index) if window.shape[axis : axis + 1] > (1,) else window
            for window in step.windows
        )
        return [replace(step, inputs=inputs, output=output)]

    return _repeat(step, "plane", step.output.shape[axis], plane)


def _by_reduced_plane(step: Step) -> list[Node]:
    (source,), rank = step.inputs, len(step.inputs[0].shape)
    axis = next((each for each in source.long_axes if each != min(step.axis, rank - 2)), None)
    if axis is None:
        return []
    moves_right = len(step.output.shape) < rank and axis < step.axis

    def plane(index: Index) -> list[Step]:
        output = step.output.part(axis - rank + moves_right, index)
        return [replace(step, inputs=[source.part(axis, index)], output=output)]

    return _repeat(step, "plane", source.shape[axis], plane)


def _by_output_row(step: Step) -> list[Node]:
    (image, taps), output = step.inputs, step.output
    if len(output.shape) < 4 or output.shape[:2] == (1, 1):
        return []
    if taps.storage is output.storage:  # Every row needs the taps as they were.
        kept = Storage("taps", taps.storage.element, taps.shape).whole
        return [Step("copy", [taps], kept, step.at), replace(step, inputs=[image, kept])]

    def row(n: Index, y: Index) -> list[Step]:
        rows = image.part(0, n).part(1, y * step.stride, taps.shape[1])
        return [replace(step, inputs=[rows, taps], output=output.part(0, n).part(1, y))]

    images, height = output.shape[:2]
    return _repeat(step, "image", images, lambda n: _repeat(step, "row", height, lambda y: row(n, y)))


def _by_tap(step: Step) -> list[Node]:
    """A sum of shifted inputs, each times one weight or, with channels, one matrix of weights."""
    output, has_channels = step.output, len(step.output.shape) == 4
    total = Storage("sum", step.arithmetic, output.shape[-2:]).whole

    def taps_along(axes: Sequence[int], image: StorageWindow, taps: StorageWindow) -> Sequence[Node]:
        if axes:
            axis, *rest = axes
            return _repeat(
                step,
                "tap",
                taps.shape[axis],
                lambda i: taps_along(
                    rest, image.part(axis, i, output.shape[axis], step.stride), taps.part(axis, i)
                ),
            )
        if not has_channels:
            return [Step("macc", [image, taps], total, step.at, adds=True)]
        weights = Storage("weights", taps.storage.element, taps.block_shape[::-1]).whole
        return [
            Step("transpose", [taps], weights, step.at),
            Step("matmul", [image, weights], total, step.at, adds=True),
        ]

    return [
        Step("zero", [], total, step.at),
        *taps_along((1, 2) if has_channels else range(len(output.shape)), *step.inputs),
        replace(step, name="copy", inputs=[total]),
    ]


def _by_run(step: Step) -> list[Node]:
    """A copy between dense tensors, in runs that cross the end of a row in neither."""
    source, target = step.inputs[0].storage, step.output.storage
    run = math.gcd(source.shape[-1], target.shape[-1])
    runs = (math.prod(source.shape) // run, run)
    dense = [Storage("dense", each.element, each.shape) if each.padded else each for each in (source, target)]
    copies = [(dense[0].viewed(runs), dense[1].viewed(runs))]
    if source.padded:
        copies.insert(0, (source.whole, dense[0].whole))
    if target.padded:
        copies.append((dense[1].whole, target.whole))
    return [replace(step, name="copy", inputs=[before], output=after) for before, after in copies]
