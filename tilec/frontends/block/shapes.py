"""The shape that each instruction gives, and the errors for shapes that do not go together."""

from __future__ import annotations

import math
from collections.abc import Sequence

from tilec.dialects.tile import Shape, broadcast_shape, spell_shape
from tilec.frontends.block.statements import Instruction
from tilec.support.diagnostics import Error

_BROADCASTING = ("copy", "add", "mul", "macc")


def result_shape(instruction: Instruction, inputs: Sequence[Shape]) -> Shape:
    """The shape of the result, with leading axes of 1 added or dropped to suit the output's rank."""
    first, rank = inputs[0], len(instruction.output.dimensions)
    match instruction.name:
        case "transpose":
            _check_ranks(instruction, inputs)
            shape = (*first[:-2], first[-1], first[-2])
        case "reduce":
            shape = (*first[: instruction.axis], *[1] * (rank >= len(first)), *first[instruction.axis + 1 :])
        case "matmul":
            _check_ranks(instruction, inputs)
            shape = _product(instruction, *inputs)
        case "conv":
            shape = _convolved(instruction, *inputs)
        case _:
            shape = broadcast_shape(*inputs)
    return (1,) * (rank - len(shape)) + shape if len(shape) <= rank else _trimmed(shape, rank)


def check_output(instruction: Instruction, result: Shape, output: Shape) -> None:
    stretches = instruction.name in _BROADCASTING and len(result) == len(output)
    if result != output and not (stretches and all(r in (1, o) for r, o in zip(result, output, strict=True))):
        raise Error(
            f"{instruction.name} gives {spell_shape(result)}, but {instruction.output} is {spell_shape(output)} here",
            fix="partition the output in step with the inputs",
            kind="shape-mismatch",
        )


def check_reshape(instruction: Instruction, source: Shape, target: Shape) -> None:
    (before,), after = instruction.inputs, instruction.output
    if math.prod(source) != math.prod(target):
        message = (
            f"{before.name} has {math.prod(source):,} elements, but {after.name} has {math.prod(target):,}"
        )
        raise Error(message, fix="make the two equal", kind="shape-mismatch")
    if before.element != after.element:
        message = f"{before.name} holds {before.element}, but {after.name} holds {after.element}"
        raise Error(message, fix="reshape keeps the type; convert with copy")


def _trimmed(shape: Shape, rank: int) -> Shape:
    while len(shape) > rank and shape[0] == 1:
        shape = shape[1:]
    return shape


def _check_ranks(instruction: Instruction, inputs: Sequence[Shape]) -> None:
    for copy, shape in zip([*instruction.inputs, instruction.output], [*inputs, None], strict=True):
        if len(shape or copy.dimensions) < 2:
            raise Error(f"{instruction.name} needs two axes, but {copy} has one", fix="add one of extent 1")


def _mismatch(instruction: Instruction, lhs: Shape, rhs: Shape, fix: str) -> Error:
    left, right = instruction.inputs
    shapes = f"{left}, which is {spell_shape(lhs)} here, and {right}, which is {spell_shape(rhs)}"
    return Error(f"{instruction.name} cannot take {shapes}", fix=fix, kind="shape-mismatch")


def _product(instruction: Instruction, lhs: Shape, rhs: Shape) -> Shape:
    if lhs[-1] != rhs[-2]:
        raise _mismatch(instruction, lhs, rhs, "give the left as many columns as the right has rows")
    if _trimmed(lhs[:-2], 0) != _trimmed(rhs[:-2], 0):
        raise _mismatch(instruction, lhs, rhs, "make the leading axes, which are a batch, equal")
    return (*lhs[:-1], rhs[-1])


def _convolved(instruction: Instruction, image: Shape, taps: Shape) -> Shape:
    if (
        len(image) != len(taps)
        or len(image) not in (1, 2, 4)
        or len(instruction.output.dimensions) != len(image)
    ):
        raise _mismatch(instruction, image, taps, "give all three operands rank 1, rank 2 or rank 4")
    has_channels = len(image) == 4
    if has_channels and image[3] != taps[3]:
        raise _mismatch(instruction, image, taps, "the layouts are NHWC and ORSC: make the two C equal")
    sides = list(zip(image, taps, strict=True))[slice(1, 3) if has_channels else slice(None)]
    if any(extent < reach for extent, reach in sides):
        raise _mismatch(
            instruction, image, taps, "give the input's partition a `filter` that covers the taps"
        )
    extents = tuple((extent - reach) // instruction.stride + 1 for extent, reach in sides)
    return (image[0], *extents, taps[0]) if has_channels else extents
