"""Work on weights alone that the host does once: folding norms into filters, and laying those out as matrices."""

from __future__ import annotations

import json
import math
from typing import Any

from xdsl.dialects.builtin import StringAttr, bf16, f32
from xdsl.ir import Block, Operation, SSAValue

from tilec.dialects import tile
from tilec.dialects.recipes import CALLS, RECIPE, Recipe, call
from tilec.dialects.signature import UPDATED_BY, WEIGHT, weight_names
from tilec.dialects.tile.arrays import dtype_of
from tilec.dialects.tile.composites import CHANNELS_LAST
from tilec.dialects.tile.elementwise import function_of
from tilec.dialects.tile.types import BLOCK_FORMATS
from tilec.hardware.tiles import TILE
from tilec.ir.builder import Builder
from tilec.ir.formulas import Formula
from tilec.ir.rewriting import erase_unused, ops_in, replace
from tilec.support.storage import Storage

Marks = dict[Any, dict[str, Any]]
_SHORTEST_RUN = 16
"""Pixels that move together. Fewer would not be aligned in DRAM, and more would multiply more zeros."""
_LONGEST = 32
"""Steps from a weight. A recipe is a tree, so shared steps would be repeated without limit."""


class Preparation:
    """Adds an argument with a `tile.recipe` for each thing that it takes off the chip."""

    def __init__(self, block: Block, marks: Marks, storage: Storage) -> None:
        self.block, self.marks, self.storage = block, marks, storage
        self.recipes: dict[SSAValue, tuple[Recipe, SSAValue | None, int]] = {}
        """For each value that needs no input: its recipe, its first weight, and its steps."""

    def run(self, function: Operation) -> None:
        for weight in (it for it in self.block.args if WEIGHT in self.marks[it]):
            if UPDATED_BY not in self.marks[weight] and tile.element_of(weight) in (bf16, f32):
                saved = {"shape": tile.shape_of(weight), "dtype": _dtype(weight)}
                self.recipes[weight] = {"weight": weight_names(self.marks[weight]), **saved}, weight, 0
        ops = ops_in(function, tile.TensorOp)
        for op in (op for op in ops if all(x in self.recipes for x in op.operands)):
            parts = [self.recipes[x] for x in op.operands]
            recipe, steps = _step(op, *(each[0] for each in parts)), 1 + sum(each[2] for each in parts)
            if recipe and steps <= _LONGEST:
                self.recipes[op.result] = recipe, next((each[1] for each in parts if each[1]), None), steps
        for op in ops:
            if isinstance(op, tile.Conv2dOp) and self._weight_of(op.filters):
                self._lay_out_filters(op)
        erase_unused(function)
        for op in ops_in(function, tile.BinaryOp):
            if self._weight_of(op.result) and self._is_last_of_a_vector(op.result):
                replace(op, self._argument(op, self.recipes[op.result][0], op.shape, op.result).value)
        erase_unused(function)

    def _weight_of(self, value: SSAValue) -> SSAValue | None:
        return self.recipes[value][1] if value in self.recipes else None

    def _is_last_of_a_vector(self, value: SSAValue) -> bool:
        users = [use.operation for use in value.uses]
        is_last = any(isinstance(op, tile.BinaryOp) and op.result not in self.recipes for op in users)
        return is_last and max(shape := (1, *tile.shape_of(value))) == math.prod(shape)

    def _format(self, value: SSAValue) -> str | None:
        return self.storage.of(*weight_names(self.marks[self._weight_of(value)]))

    def _argument(
        self, before: Operation, recipe: Recipe, shape: tile.Shape, like: SSAValue, is_matrix: bool = False
    ) -> Formula:
        format, weight, element = self._format(like), self._weight_of(like), tile.element_of(like)
        layout = tile.TiledAttr(format if format in BLOCK_FORMATS else None) if is_matrix else None
        type = tile.tensor(shape, bf16 if format else element, layout)
        argument = self.block.insert_arg(type, len(self.block.args))
        argument.name_hint = weight and weight.name_hint
        self.marks[argument] = self.marks[weight] | {RECIPE: StringAttr(json.dumps(recipe))}
        return Formula(argument, Builder.before(before)).cast(element)

    def _lay_out_filters(self, op: tile.Conv2dOp) -> None:
        filters, x = self._with_scale(op, self.recipes[op.filters][0]), Formula(op.input, Builder.before(op))
        shape, stride, padding = tile.shape_of(op.filters), op.stride, op.padding
        if pixels := _pixels_to_fold(op):
            x, (filters, shape) = _folded_images(x, pixels), _folded_filters(filters, op, pixels)
            stride, padding = (stride[0], 1), (padding[0], shape[2] // 2)
        flat = math.prod(shape[1:]), shape[0]
        recipe = call("reshape", call("transpose", filters, (1, 2, 3, 0)), flat)
        matrix = self._argument(op, recipe, flat, op.filters, is_matrix=True)
        restored = matrix.build(tile.TransposeOp(matrix.reshape((*shape[1:], shape[0])).value, (3, 0, 1, 2)))
        replace(
            op,
            x.build(tile.Conv2dOp(x.value, restored.value, stride, padding, op.dilation))
            .reshape(op.shape)
            .value,
        )

    def _with_scale(self, op: tile.Conv2dOp, filters: Recipe) -> Recipe:
        """Take a batch norm's factor into the filters, unless they would then be rounded where they were exact."""
        scaled = op.result
        if (
            isinstance(cast := scaled.get_user_of_unique_use(), tile.CastOp)
            and tile.element_of(cast.result) == f32
        ):
            scaled = cast.result
        product = scaled.get_user_of_unique_use()
        if not (isinstance(product, tile.MulOp) and self._weight_of(product.rhs)):
            return filters
        if tile.shape_of(product.rhs) != op.shape[3:] or not (
            self._format(op.filters) or scaled is op.result
        ):
            return filters
        factors = call("reshape", self.recipes[product.rhs][0], (-1, 1, 1, 1))
        replace(product, scaled)
        return call("multiply", call("astype", filters, "float32"), factors)


def _dtype(value: SSAValue) -> str:
    return dtype_of(tile.element_of(value)).name


def _step(op: tile.TensorOp, *operands: Recipe) -> Recipe | None:
    match op:
        case _ if tile.element_of(op.result) not in (bf16, f32):
            return None
        case tile.FillOp() if math.isfinite(op.number):
            return call("full", op.shape, op.number, _dtype(op.result))
        case tile.CastOp():
            return call("astype", *operands, _dtype(op.result))
        case tile.ReshapeOp():
            return call("reshape", *operands, op.shape)
        case tile.BroadcastOp():
            return call("broadcast_to", *operands, op.shape)
        case tile.TransposeOp():
            return call("transpose", *operands, op.permutation)
        case tile.RsqrtOp():
            return call("reciprocal", call("sqrt", *operands))
        case tile.ElementwiseOp() if (row := function_of(op)) and row.numpy in CALLS:
            return call(str(row.numpy), *operands)
        case _:
            return None


def _pixels_to_fold(op: tile.Conv2dOp) -> int | None:
    """A model's first convolution has too few channels to fill a tile, but so many pixels of a line together do."""
    source, (_, _, width, channels) = op.input.owner, tile.shape_of(op.input)
    pixels = math.lcm(_SHORTEST_RUN, op.stride[1])
    is_stem = (
        isinstance(source, tile.TransposeOp) and source.permutation == CHANNELS_LAST and channels < TILE // 2
    )
    is_even = width % pixels == 0 and op.shape[2] * op.stride[1] == width and op.dilation[1] == 1
    return pixels if is_stem and is_even and math.prod(tile.shape_of(op.filters)[1:3]) > 1 else None


def _blank_channels(channels: int, pixels: int) -> int:
    return -channels % (TILE // math.gcd(pixels, TILE))


def _folded_images(x: Formula, pixels: int) -> Formula:
    """Each channel's `pixels` stay together, as they are in the channels-first input."""
    (batch, height, width, channels), source = x.shape, x.value.owner
    assert isinstance(source, tile.TransposeOp)
    runs = Formula(source.input, x.inserter).reshape((batch, channels, height, width // pixels, pixels))
    moved = runs.build(tile.TransposeOp(runs.value, (0, 2, 3, 1, 4))).padded(
        3, 0, _blank_channels(channels, pixels)
    )
    return moved.reshape((*moved.shape[:3], moved.shape[3] * pixels))


def _folded_filters(filters: Recipe, op: tile.Conv2dOp, pixels: int) -> tuple[Recipe, tile.Shape]:
    """A copy of the filters for each window that starts among `pixels`, shifted to its place among zeros."""
    (outputs, rows, taps, channels), stride, padding = tile.shape_of(op.filters), op.stride[1], op.padding[1]
    reach, blanks = (
        math.ceil(max(padding, taps - padding - stride) / pixels),
        _blank_channels(channels, pixels),
    )
    copies, groups, margin = pixels // stride, 2 * reach + 1, (reach + 1) * pixels
    shifts = call("reshape", call("arange", 0, pixels, stride), (copies, 1))
    tap = call("subtract", call("arange", pixels + padding, (groups + 1) * pixels + padding), shifts)
    padded = call("pad", filters, ((0, 0), (0, 0), (margin, 2 * margin + padding), (0, blanks)))
    spread = call("reshape", call("take", padded, tap, 2), (outputs, rows, copies, groups, pixels, -1))
    shape = copies * outputs, rows, groups, (channels + blanks) * pixels
    return call("reshape", call("transpose", spread, (2, 0, 1, 3, 5, 4)), shape), shape
