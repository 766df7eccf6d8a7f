"""Structured ops whose name implies their body, such as `linalg.matmul` and `linalg.exp`."""

from __future__ import annotations

from abc import ABC
from collections.abc import Callable, Sequence
from typing import Any, ClassVar, NoReturn, Self

from xdsl.builder import ImplicitBuilder
from xdsl.dialects import arith, math
from xdsl.dialects.builtin import AffineMapAttr, ArrayAttr, DenseIntElementsAttr, FloatAttr, i1
from xdsl.ir import Attribute, Block, Region, SSAValue
from xdsl.ir.affine import AffineDimExpr, AffineMap
from xdsl.irdl import IRDLOperation, irdl_op_definition, opt_prop_def, prop_def
from xdsl.parser import Parser

from tilec.dialects.linalg.structured import (
    ElementwiseKindAttr,
    StructuredOp,
    TypeFunctionAttr,
    YieldOp,
    projection,
)
from tilec.dialects.tile.types import is_float
from tilec.support.diagnostics import Error, suggest


def _by_type(on_floats: Any, on_integers: Any, on_booleans: Any = None) -> Callable[..., Any]:
    def build(lhs: SSAValue, rhs: SSAValue) -> Any:
        op = on_floats if is_float(lhs.type) else (lhs.type == i1 and on_booleans) or on_integers
        return op(lhs, rhs).result

    return build


_add = _by_type(arith.AddfOp, arith.AddiOp, arith.OrIOp)
_multiply = _by_type(arith.MulfOp, arith.MuliOp, arith.AndIOp)

_FUNCTIONS: dict[str, Callable[..., Any]] = {
    "abs": math.AbsFOp,
    "ceil": math.CeilOp,
    "erf": math.ErfOp,
    "exp": math.ExpOp,
    "floor": math.FloorOp,
    "log": math.LogOp,
    "negf": arith.NegfOp,
    "reciprocal": lambda x: arith.DivfOp(arith.ConstantOp(FloatAttr(1.0, x.type)), x),
    "round": math.RoundOp,
    "rsqrt": math.RsqrtOp,
    "sqrt": math.SqrtOp,
    "square": lambda x: _multiply(x, x),
    "tanh": math.TanhOp,
    "add": _add,
    "sub": _by_type(arith.SubfOp, arith.SubiOp),
    "mul": _multiply,
    "div": _by_type(arith.DivfOp, arith.DivSIOp),
    "div_unsigned": arith.DivUIOp,
    "max_signed": _by_type(arith.MaximumfOp, arith.MaxSIOp),
    "min_signed": _by_type(arith.MinimumfOp, arith.MinSIOp),
    "powf": math.PowFOp,
    "select": arith.SelectOp,
}
_PRODUCTS = {
    "dot": "k,k->",
    "matvec": "mk,k->m",
    "vecmat": "k,kn->n",
    "matmul": "mk,kn->mn",
    "batch_matvec": "bmk,bk->bm",
    "batch_vecmat": "bk,bkn->bn",
    "batch_matmul": "bmk,bkn->bmn",
    "batch_reduce_matmul": "bmk,bkn->mn",
    "contract": ",->",  # it always gives its maps
}
_WINDOWED = """
    conv_1d conv_1d_ncw_fcw conv_1d_nwc_wcf conv_2d conv_2d_nchw_fchw conv_2d_ngchw_fgchw conv_2d_ngchw_gfchw
    conv_2d_nhwc_fhwc conv_2d_nhwc_hwcf conv_2d_nhwgc_gfhwc conv_3d conv_3d_ncdhw_fcdhw conv_3d_ndhwc_dhwcf
    depthwise_conv_2d_nchw_chw depthwise_conv_2d_nhwc_hwc depthwise_conv_2d_nhwc_hwcm pooling_nchw_max
    pooling_nchw_sum pooling_nhwc_max pooling_nhwc_min pooling_nhwc_sum
    depthwise_conv_1d_ncw_cw depthwise_conv_1d_nwc_wc pooling_ncw_max pooling_ncw_sum pooling_nwc_max pooling_nwc_sum
"""
_REFUSED = "quantized_batch_matmul quantized_matmul mmt4d batch_mmt4d fill_rng_2d"


def _convert(x: Any, type: Any, unsigned: bool) -> SSAValue:
    if x.type == type:
        return x
    if is_float(x.type) != is_float(type):
        conversions = (arith.SIToFPOp, arith.UIToFPOp) if is_float(type) else (arith.FPToSIOp, arith.FPToUIOp)
        return conversions[unsigned](x, type).result
    if x.type.bitwidth == type.bitwidth:
        raise Error(f"linalg cannot convert {x.type} to {type}", fix="use one type, or a wider result")
    if x.type.bitwidth > type.bitwidth:
        return (arith.TruncFOp if is_float(type) else arith.TruncIOp)(x, type).result
    return (arith.ExtFOp if is_float(type) else arith.ExtUIOp if unsigned else arith.ExtSIOp)(x, type).result


class NamedOp(StructuredOp, ABC):
    CONVERTS: ClassVar[bool] = False
    """Whether inputs are converted to the output's element type first."""
    cast = opt_prop_def(TypeFunctionAttr)

    @classmethod
    def compute(cls, inputs: Sequence[SSAValue], output: SSAValue, named: dict[str, Attribute]) -> Any:
        kind = named.get("kind")
        word = kind.data if isinstance(kind, ElementwiseKindAttr) else cls.name.removeprefix("linalg.")
        if (function := _FUNCTIONS.get(word) or _FUNCTIONS.get(f"{word}_signed")) is None:
            raise Error(f"{cls.name} of kind '{word}' is not supported", fix=suggest(word, _FUNCTIONS))
        return function(*inputs)

    @classmethod
    def parse_body(cls, parser: Parser, scalars: Sequence[Attribute], named: dict[str, Attribute]) -> Region:
        block = Block(arg_types=scalars)
        *inputs, output = block.args
        unsigned = named.get("cast") == TypeFunctionAttr("cast_unsigned")
        with ImplicitBuilder(block):
            converted = [_convert(x, output.type, unsigned) if cls.CONVERTS else x for x in inputs]
            YieldOp(cls.compute(converted, output, named))
        return Region(block)


@irdl_op_definition
class ElementwiseOp(NamedOp):
    """The scalar function that `kind` names, with optional indexing maps."""

    name = "linalg.elementwise"
    kind = prop_def(ElementwiseKindAttr)

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        op = super().parse(parser)
        op.indexing_maps = ArrayAttr(map(AffineMapAttr, op.maps))  # MLIR's generic form demands them
        return op


class CopyingOp(NamedOp, ABC):
    CONVERTS: ClassVar[bool] = True

    @classmethod
    def compute(cls, inputs: Sequence[SSAValue], output: SSAValue, named: dict[str, Attribute]) -> Any:
        (only,) = inputs
        return only


class ProductOp(NamedOp, ABC):
    CONVERTS: ClassVar[bool] = True

    @classmethod
    def compute(cls, inputs: Sequence[SSAValue], output: SSAValue, named: dict[str, Attribute]) -> Any:
        return _add(output, _multiply(*inputs))

    def default_maps(self) -> list[AffineMap]:
        terms = _PRODUCTS[self.name.removeprefix("linalg.")].replace("->", ",").split(",")
        loops = [letter for letter in "bmnk" if letter in "".join(terms)]
        return [projection(len(loops), [*map(loops.index, term)]) for term in terms]


class WindowedOp(NamedOp, ABC):
    """A convolution or a pooling. Its name spells the axes of its operands."""

    CONVERTS: ClassVar[bool] = True
    strides = opt_prop_def(DenseIntElementsAttr)
    dilations = opt_prop_def(DenseIntElementsAttr)

    @classmethod
    def compute(cls, inputs: Sequence[SSAValue], output: SSAValue, named: dict[str, Attribute]) -> Any:
        if "conv" in cls.name:
            return _add(output, _multiply(*inputs))
        return _FUNCTIONS.get(f"{cls.name[-3:]}_signed", _add)(output, inputs[0])

    def default_maps(self) -> list[AffineMap]:
        *_, image, window = self.name.split("_")
        if window[0].isdigit():
            image = window = "dhw"[-int(window[0]) :]
        space = [letter for letter in image if letter in "dhw"]
        window = space if "pooling" in self.name else window
        result = image.replace("c", "f") if "f" in window else image + "m" * ("m" in window)
        taps = [letter.upper() if letter in space else letter for letter in window]
        loops = {letter: AffineDimExpr(at) for at, letter in enumerate(dict.fromkeys([*result, *taps]))}
        steps = (each.get_values() if each else [1] * len(space) for each in (self.strides, self.dilations))
        read = loops | {
            letter: loops[letter] * stride + loops[letter.upper()] * dilation
            for letter, stride, dilation in zip(space, *steps, strict=True)
        }
        terms = (read, image), (loops, taps), (loops, result)
        return [AffineMap(len(loops), 0, tuple(of[letter] for letter in term)) for of, term in terms]


class RefusedOp(IRDLOperation, ABC):
    """An op of MLIR's that tilec does not take. Knowing its name makes for a better error."""

    @classmethod
    def create(cls, *args: Any, **fields: Any) -> NoReturn:
        raise Error(
            f"{cls.name} is not supported", fix="use the ops listed in docs/linalg.md", kind="unsupported"
        )

    parse = create


def _define(base: type[IRDLOperation], words: Sequence[str]) -> list[type[IRDLOperation]]:
    def define(word: str) -> type[IRDLOperation]:
        fields = {"name": f"linalg.{word}", "__doc__": f"MLIR's `linalg.{word}`.", "__module__": __name__}
        return irdl_op_definition(type(word.title().replace("_", "") + "Op", (base,), fields))

    return [*map(define, words)]


NAMED_OPS = [
    *_define(NamedOp, [word.removesuffix("_signed") for word in _FUNCTIONS]),
    *_define(CopyingOp, ["fill", "copy"]),
    *_define(ProductOp, [*_PRODUCTS]),
    *_define(WindowedOp, _WINDOWED.split()),
]
REFUSED_OPS = _define(RefusedOp, _REFUSED.split())
