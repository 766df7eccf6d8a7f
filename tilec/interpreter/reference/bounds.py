"""The oracle with a running error analysis: how far a chip may be from each element of each result."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from xdsl.dialects.builtin import TensorType, bf16
from xdsl.dialects.func import FuncOp
from xdsl.ir import Operation, SSAValue

from tilec.analysis.activations import activation_formats
from tilec.dialects import tile
from tilec.dialects.tile.arrays import Array
from tilec.dialects.tile.composites import NormalizeOp
from tilec.dialects.tile.shapes import RearrangeOp
from tilec.dialects.tile.types import Typed
from tilec.interpreter.host import Resident, Run, execute
from tilec.interpreter.reference.errors import FORMATS, RULES, pieces
from tilec.interpreter.reference.machine import Evaluator, Machine, window_of
from tilec.interpreter.reference.rounding import EXACT, Arithmetic, Format, Inexact, finite, root_of_squares
from tilec.interpreter.reference.semantics import evaluate, meaning
from tilec.support.backend import Precision
from tilec.support.storage import Storage

_BLOCK_FORMATS = {"bfp8_b": Format(6), "bfp4_b": Format(2)}
_SHARE_AN_EXPONENT = 16
_ONE_ROUNDING = (
    *(tile.AddOp, tile.SubOp, tile.MulOp, tile.NegOp, tile.AbsOp, tile.MaximumOp, tile.MinimumOp),
    *(tile.SelectOp, tile.CompareOp, tile.ConversionOp, tile.ReduceOp, tile.FloorOp),
)
"""Their rules leave one rounding at most, which changes nothing if the result fits its format."""
_SHARE_THE_VALUE = (tile.MatmulOp, tile.MaskedMatmulOp, tile.Conv2dOp, tile.BinaryOp)
"""On floats, their rules compute just what the oracle does."""


def analyse(
    function: FuncOp,
    inputs: Sequence[Array | Resident],
    precision: Precision,
    activations: str | None,
    run: Run,
) -> list[Inexact]:
    """The oracle's results, unrounded, with the errors that a chip of this precision may make in them."""
    types = {*function.function_type.inputs, *(type for op in function.walk() for type in op.result_types)}
    formats = (_block_format(type) or _format(type) for type in types if isinstance(type, TensorType))
    stored = activation_formats(function, Storage(activations or ""))
    stored = stored if precision.has_block_formats else dict.fromkeys(stored, "bf16")
    formats = (*formats, *((FORMATS | _BLOCK_FORMATS)[name] for name in stored.values()))
    chip = Arithmetic(precision, max((format.unit for format in formats if format), default=0))
    with np.errstate(all="ignore"):
        return [tensor for _, tensor in execute(function, _Analyser(run, chip, stored), inputs)]


def _format(typed: Typed) -> Format | None:
    return FORMATS.get(str(tile.element_of(typed)))


def _block_format(typed: Typed) -> Format | None:
    layout = tile.layout_of(typed)
    return _BLOCK_FORMATS.get((layout and layout.block_format) or "")


def _in_layout(x: Inexact, typed: Typed) -> Inexact:
    """In a block format, neighbours in a row are rounded beside the largest of them."""
    if (format := _block_format(typed)) is None:
        return x
    size = np.abs(np.atleast_1d(finite(x.value)))
    columns = np.arange(size.shape[-1])
    largest = np.maximum.reduceat(size, columns[::_SHARE_AN_EXPONENT], axis=-1)
    own = np.ldexp(format.unit * (largest > 0), np.frexp(largest)[1] - 1)[..., columns // _SHARE_AN_EXPONENT]
    return Inexact(x.value, root_of_squares(x.error, own.reshape(x.value.shape)))


@dataclass(slots=True)
class _Allocation(Inexact):
    type: Any = None


class _Analyser(Evaluator[Inexact]):
    def __init__(self, run: Run, chip: Arithmetic, activations: Mapping[SSAValue, str]) -> None:
        super().__init__(run)
        self.chip, self.activations, self.oracle = chip, activations, Machine(self.run)
        self._formats: dict[tile.Element, Format | None] = {}

    def _rounded(self, x: Inexact, typed: Typed, may_be_exact: bool) -> Inexact:
        """Whether a value is stored or stays in a register is the compiler's choice, so the coarser counts."""
        if (element := tile.element_of(typed)) not in self._formats:
            format, registers = _format(typed), self.chip.registers
            self._formats[element] = format and format._replace(bits=min(format.bits, registers.bits))
        return format.rounded(x, may_be_exact) if (format := self._formats[element]) else x

    def _given(self, array: Array, typed: Typed) -> Inexact:
        """Data is exact, unless it is too long for a register or so small that a chip flushes it."""
        x = Inexact(array)
        for piece in pieces(array.shape):
            if (error := self._rounded(Inexact(array[piece]), typed, True).error) is not EXACT:
                x.error = np.zeros(array.shape) if x.error is EXACT else x.error
                x.error[piece] = error
        return _in_layout(x, typed)

    def allocate(self, type: TensorType) -> Inexact:
        return _Allocation(self.oracle.allocate(type), np.zeros(tile.shape_of(type)), type)

    def write(self, tensor: Inexact, array: Array) -> None:
        assert isinstance(tensor, _Allocation)
        tensor.value, tensor.error = array, self._given(array, tensor.type).error

    def read(self, tensor: Inexact) -> Array:
        return tensor.value

    def raw(self, tensor: Inexact) -> bytes:
        return self.oracle.raw(tensor.value)

    def view(self, tensor: Inexact, type: TensorType) -> Inexact:
        return tensor.moved(lambda array: self.oracle.view(array, type))

    def free(self, tensor: Inexact) -> None:
        pass

    def load(self, op: tile.LoadOp, tensor: Inexact, origin: list[int]) -> Inexact:
        block = Inexact(self.oracle.load(op, tensor.value, origin))
        if tensor.error is not EXACT:
            block.error, window = np.zeros(block.value.shape), window_of(op, tensor.error, origin)
            block.error[: window.shape[0], : window.shape[1]] = window
        return block

    def store(self, op: tile.StoreOp, tensor: Inexact, origin: list[int], block: Inexact) -> None:
        self.oracle.store(op, tensor.value, origin, block.value)
        window = window_of(op, tensor.error, origin)
        stored = block[: window.shape[0], : window.shape[1]]
        window[...] = _in_layout(self._rounded(stored, op.tensor, True), op.tensor).error

    def lookup(self, op: tile.LookupOp, tensor: Inexact, position: list[int]) -> int:
        return self.oracle.lookup(op, tensor.value, position)

    def compute(self, op: Operation, *operands: Any) -> Inexact:
        x = self._computed(op, *operands)
        if (name := self.activations.get(op.results[0])) is None:
            return x
        layout = tile.TiledAttr(name if name in _BLOCK_FORMATS else None)
        return _in_layout(FORMATS["bf16"].rounded(x, True), tile.tensor(x.value.shape, bf16, layout))

    def _computed(self, op: Operation, *operands: Any) -> Inexact:
        result = op.results[0]
        if isinstance(op, tile.AccumulatorOp):
            return Inexact(evaluate(op))
        if not operands or isinstance(op, tile.IotaOp):
            return self._given(evaluate(op, *operands), result)
        assert isinstance(op, tile.TensorOp)
        if isinstance(op, RearrangeOp):
            return _in_layout(operands[0].moved(meaning(op)), result)
        if isinstance(op, tile.PatchesOp):
            (x,) = operands
            return Inexact(meaning(op)(x.value), EXACT if x.error is EXACT else meaning(op)(x.error, 0))
        if isinstance(op, tile.ConcatOp):
            errors = meaning(op)(*(np.broadcast_to(x.error, x.value.shape) for x in operands))
            return _in_layout(Inexact(evaluate(op, *(x.value for x in operands)), errors), result)
        if isinstance(op, tile.IndirectOp):
            errors = [np.broadcast_to(x.error, x.value.shape) for x in operands]
            moved = meaning(op)(errors[0], operands[1].value, *errors[2:])
            # If rounding may decide an index, anything may be in its place.
            error = np.full(op.shape, np.inf) if errors[1].any() else moved
            return _in_layout(Inexact(evaluate(op, *(x.value for x in operands)), error), result)
        if isinstance(op, tile.ElementwiseOp | NormalizeOp | tile.ReduceOp):
            return _in_layout(self._piecewise(op, operands), result)
        return _in_layout(self._apply(op, operands), result)

    def _piecewise(self, op: tile.TensorOp, operands: Sequence[Inexact]) -> Inexact:
        """The same as `_apply`, in less time and memory."""
        shape = np.broadcast_shapes(*(x.value.shape for x in operands))
        axis = None if isinstance(op, tile.ElementwiseOp) else getattr(op, "axis", len(shape) - 1)
        if len(windows := list(pieces(shape, axis))) == 1:
            return self._apply(op, operands)
        operands = [x.moved(lambda array: np.broadcast_to(array, shape)) for x in operands]
        result = None
        for window in windows:
            part = self._apply(op, [x[window] for x in operands])
            result = result or Inexact(np.empty(op.shape, part.value.dtype), np.empty(op.shape))
            kept = tuple(each for at, each in enumerate(window) if at != axis or len(op.shape) == len(shape))
            result.value[kept], result.error[kept] = part.value, part.error
        assert result is not None
        return result

    def _apply(self, op: tile.TensorOp, operands: Sequence[Inexact]) -> Inexact:
        values, is_float = [x.value for x in operands], tile.is_float(tile.element_of(op.result))
        if not is_float and not any(x.error.any() for x in operands):
            return Inexact(evaluate(op, *values))
        rule = RULES.find(type(op))
        assert rule is not None, f"{op.name} has no rule for its errors"
        result = rule(op, self.chip, *(x.widened() for x in operands))
        error = self._rounded(result, op.result, isinstance(op, _ONE_ROUNDING)).error
        value = result.value
        if not (is_float and isinstance(op, _SHARE_THE_VALUE)):
            value = evaluate(op, *values)
        if isinstance(op, tile.ReduceOp) and error.ndim:
            error = error.reshape(value.shape)
        return Inexact(value, np.broadcast_to(error, value.shape) if error.any() else EXACT)
