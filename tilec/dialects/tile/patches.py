"""The windows that a convolution or a pooling slides over images, as the rows of a matrix."""

from __future__ import annotations

from typing import ClassVar, NamedTuple

from xdsl.dialects.builtin import DenseArrayBase, FloatAttr, TensorType, f64
from xdsl.ir import SSAValue
from xdsl.irdl import irdl_op_definition, operand_def, prop_def

from tilec.dialects.tile.base import TensorOp
from tilec.dialects.tile.syntax import FLOAT, INTEGERS, integers, integers_in
from tilec.dialects.tile.types import Shape, element_of, layout_of, shape_of, tensor
from tilec.hardware.tiles import TILE
from tilec.support.diagnostics import Error


class Slide(NamedTuple):
    """Along an axis of `length` pixels, tap t of window w is at `start + w * stride + t * dilation`."""

    length: int
    windows: int
    size: int
    start: int
    stride: int
    dilation: int = 1


@irdl_op_definition
class PatchesOp(TensorOp):
    """A row for each window over some images, with its taps side by side. The input has a row for each pixel.

        tile.patches %x down [8, 8, 3, -1, 1, 1] across [8, 8, 3, -1, 1, 1] value 0.0 : ... -> tensor<64x288xbf16>

    Each axis has its length, the windows, their size, where the first starts, the stride and the dilation. Taps outside
    the image are `value`. Like a view it is never stored: a `tile.load` of it gathers from the input.
    """

    name = "tile.patches"
    CLAUSES: ClassVar = {"down": INTEGERS, "across": INTEGERS, "value": FLOAT}
    input = operand_def(TensorType)
    down = prop_def(DenseArrayBase)
    across = prop_def(DenseArrayBase)
    value = prop_def(FloatAttr)

    def __init__(self, input: SSAValue, down: Slide, across: Slide, value: float) -> None:
        type = tensor(_gathered_shape(shape_of(input), down, across), element_of(input))
        super().__init__(
            [input], type, down=integers(down), across=integers(across), value=FloatAttr(value, f64)
        )

    @property
    def slides(self) -> tuple[Slide, Slide]:
        return Slide(*integers_in(self.down)), Slide(*integers_in(self.across))

    def check(self) -> None:
        self.expect_floats()
        self.expect_one_element_type(self.input, self.result)
        sizes = [integers_in(each) for each in (self.down, self.across)]
        if any(len(each) != len(Slide._fields) or min(*each[:3], *each[4:]) < 1 for each in sizes):
            raise Error(
                "an axis takes six numbers, all positive but the start", fix="see the op's description"
            )
        (down, across), shape = self.slides, shape_of(self.input)
        if len(shape) != 2 or shape[0] % (down.length * across.length) or layout_of(self.input):
            raise Error(f"{self.input.type} is not whole images", fix="give a row-major row for each pixel")
        if down.size * across.size > 1 and shape[1] % TILE:
            raise Error(
                f"taps of {shape[1]} channels are not whole tiles", fix=f"pad to a multiple of {TILE}"
            )
        self.expect_shape(_gathered_shape(shape, down, across))


def _gathered_shape(pixels: Shape, down: Slide, across: Slide) -> Shape:
    images = pixels[0] // (down.length * across.length)
    return images * down.windows * across.windows, down.size * across.size * pixels[1]
