"""How far a program's results are from the oracle's, and how far its formats allow them to be."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from xdsl.dialects.builtin import TensorType

from tilec.api.program import Program
from tilec.dialects import tile
from tilec.dialects.signature import host_type
from tilec.dialects.tile.arrays import Array
from tilec.support.backend import backend_of

# Bits of agreement to expect, a little under what each format keeps.
_BITS = {"f64": 30, "f32": 12, "f16": 7, "bf16": 5, "bfp8_b": 4, "bfp4_b": 1}
_CHUNK = 1 << 20


@dataclass(frozen=True)
class Comparison:
    absolute: float
    relative: float
    """The largest error of an output over that output's largest magnitude."""
    tolerance: float

    @property
    def ok(self) -> bool:
        return self.relative <= self.tolerance

    def __str__(self) -> str:
        return (
            f"{self.absolute:.3g} against NumPy; relative {self.relative:.3g}, allowed {self.tolerance:.3g}"
        )


def tolerance_of(program: Program) -> float:
    """The relative error that the coarsest format in the source, and the chip's arithmetic, can explain."""
    assert program.reference is not None
    function = program.reference.function
    types = [*function.function_type.inputs, *(type for op in function.walk() for type in op.result_types)]
    formats = [_format_of(type) for type in types if isinstance(type, TensorType)]
    bits = [_BITS[name] for name in formats if name in _BITS]
    if bits and (kept := backend_of(program.chip).precision_bits(program.options)):
        bits.append(kept)
    return 2.0 ** -min(bits) if bits else 0.0


def _format_of(type: TensorType) -> str:
    layout = tile.layout_of(type)
    return (layout and layout.block_format) or str(type.element_type)


def compare(
    program: Program, inputs: Sequence[Any], outputs: Sequence[Array], tolerance: float | None = None
) -> Comparison | None:
    """`outputs` against the `reference` target's; None if the program has no reference."""
    if program.reference is None:
        return None
    oracle = program.reference
    expected = oracle.run(*inputs).outputs
    absolute, relative = _worst_difference(outputs, expected)
    if tolerance is None and relative > (tolerance := tolerance_of(program)) > 0:
        tolerance = max(tolerance, _sensitivity(oracle, inputs, expected, tolerance))
    return Comparison(absolute, relative, tolerance)


def _sensitivity(
    oracle: Program, inputs: Sequence[Any], expected: Sequence[Array], tolerance: float
) -> float:
    """How far the oracle itself moves when its inputs do, by a rounding error. Cancellation makes that large."""
    generator, step = np.random.default_rng(0), min(tolerance / 4, 2.0**-7)
    types = host_type(oracle.function).inputs

    def nudged(array: Any, type: Any) -> Any:
        signs = generator.choice([-1, 1], np.shape(array)).astype(np.float32)
        return array * (1 + step * signs) if tile.is_float(tile.element_of(type)) else array

    moves = (
        _worst_difference(oracle.run(*map(nudged, inputs, types)).outputs, expected)[1] for _ in range(4)
    )
    return max(filter(math.isfinite, moves), default=0.0)


def _worst_difference(outputs: Sequence[Array], expected: Sequence[Array]) -> tuple[float, float]:
    errors = [difference(actual, wanted) for actual, wanted in zip(outputs, expected, strict=True)]
    return max((each[0] for each in errors), default=0.0), max((each[1] for each in errors), default=0.0)


def difference(actual: Array, expected: Array) -> tuple[float, float]:
    """The largest absolute error, and that over the largest finite magnitude. Specials must match."""
    error = scale = 0.0
    actual, expected = actual.reshape(-1), expected.reshape(-1)
    for start in range(0, expected.size, _CHUNK):
        got, wanted = (array[start : start + _CHUNK].astype(np.float64) for array in (actual, expected))
        differs = (got != wanted) & ~(np.isnan(got) & np.isnan(wanted))
        gaps = np.nan_to_num(np.abs(got[differs] - wanted[differs]), nan=np.inf, posinf=np.inf)
        error = max(error, float(gaps.max(initial=0)))
        scale = max(scale, float(np.abs(wanted[np.isfinite(wanted)]).max(initial=0)))
    return error, error / scale if scale and math.isfinite(error) else error
