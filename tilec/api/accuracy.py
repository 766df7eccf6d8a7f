"""Judges a program's outputs against the oracle's, each element by the bound that rounding gives it."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
from ml_dtypes import finfo
from xdsl.ir import Operation, SSAValue

from tilec.api.program import Program, simulator
from tilec.dialects import tile
from tilec.dialects.signature import host_type
from tilec.dialects.tile.arrays import Array, dtype_of
from tilec.frontends.arrays import check_inputs, corner
from tilec.frontends.weights import with_weights
from tilec.hardware.chip import REFERENCE
from tilec.interpreter.host import Progress, Run, execute, storages_of
from tilec.interpreter.reference.bounds import analyse
from tilec.interpreter.reference.errors import pieces
from tilec.interpreter.reference.rounding import MARGIN, Inexact, distance, finite
from tilec.support.backend import backend_of
from tilec.support.diagnostics import Error
from tilec.support.progress import progress_bar


@dataclass(frozen=True)
class Element:
    """One element of an output."""

    output: int
    index: tuple[int, ...]
    got: float
    expected: float
    bound: float
    share: float
    """The part of its bound that its error takes. It fails above 1."""

    def __str__(self) -> str:
        return (
            f"output {self.output} at {list(self.index)} is {self.got:.8g}, "
            f"where {self.expected:.8g} is expected to within {self.bound:.3g}"
        )


@dataclass(frozen=True)
class Comparison:
    elements: int = 0
    failures: int = 0
    unjudged: int = 0
    """Elements whose bound exceeds both their own size and their output's mean, so that noise would pass."""
    excused: int = 0
    """Elements that pass though they are out by half of that or more, as at a near tie or a pole."""
    absolute: float = 0.0
    relative: float = 0.0
    """The largest error of an output over that output's largest magnitude."""
    tolerance: float = 0.0
    """The largest bound, on the same scale."""
    worst: Element | None = None
    """None if every element is equal."""

    @property
    def ok(self) -> bool:
        return not self.failures

    @property
    def doubt(self) -> str | None:
        """Why a pass says little, if it does."""
        if self.worst is not None and 10 * self.unjudged > self.elements:
            return f"the comparison says little: rounding may swamp {self.unjudged:,} of {self.elements:,} elements"
        if self.excused:
            return f"{self.excused:,} of {self.elements:,} elements are far from NumPy's, as rounding allows"
        return None

    def __add__(self, other: Comparison) -> Comparison:
        return Comparison(
            self.elements + other.elements,
            self.failures + other.failures,
            self.unjudged + other.unjudged,
            self.excused + other.excused,
            max(self.absolute, other.absolute),
            max(self.relative, other.relative),
            max(self.tolerance, other.tolerance),
            max(filter(None, (self.worst, other.worst)), key=lambda each: each.share, default=None),
        )

    def __str__(self) -> str:
        if self.worst is None:
            return "0 against NumPy"
        if self.ok:
            return f"{self.absolute:.3g} against NumPy; the worst element takes {self.worst.share:.2f} of its bound"
        return f"{self.absolute:.3g} against NumPy; {self.failures:,} of {self.elements:,} elements are out of bounds"


class Oracle:
    """The values that a program should compute, each element with its bound. The program must have a reference.

    A `tolerance` replaces each element's own bound with that fraction of its tensor's largest magnitude.
    """

    def __init__(self, program: Program, tolerance: float | None = None) -> None:
        assert program.reference is not None, "lowered IR has no reference"
        self._program, self._reference, self._tolerance = program, program.reference, tolerance
        precision = backend_of(program.chip).precision(program.chip, program.options)
        self._precision = replace(precision, approximates=program.options.approximate)

    def results(
        self,
        inputs: Sequence[Any],
        progress: Progress,
        note: Callable[[SSAValue, Inexact], None] | None = None,
    ) -> list[Inexact]:
        """`note` is called with each whole tensor that an op gives, or that a launch may have stored to."""
        function, weights, options = self._reference.function, self._program.weights, self._program.options
        arrays = check_inputs(
            function, inputs if weights is None else with_weights(function, weights, inputs)
        )

        def observe(op: Operation, tensors: Mapping[SSAValue, Any]) -> None:
            if note:
                for value in op.results or filter(tile.is_writable, storages_of(op)):
                    note(value, self._bounded(tensors[value]))

        if self._tolerance is None:
            results = analyse(
                function,
                arrays,
                self._precision,
                options.activations,
                Run(REFERENCE, progress=progress, observe=observe),
            )
        else:
            results = [
                array for _, array in execute(function, simulator(self._reference, progress, observe), arrays)
            ]
        return [
            self._bounded(result).moved(partial(corner, shape=tile.shape_of(type)))
            for result, type in zip(results, host_type(function).outputs, strict=True)
        ]

    def _bounded(self, x: Inexact | Array) -> Inexact:
        if isinstance(x, Inexact):
            return x
        return Inexact(x, np.broadcast_to((self._tolerance or 0) * _magnitudes(x)[1] / MARGIN, x.shape))

    @np.errstate(all="ignore")
    def judge(
        self, got: Array, x: Inexact, dtype: np.dtype[Any] | None = None, output: int = 0
    ) -> Comparison:
        """`dtype` is the one that `got` was stored in, if not its own."""
        expected, shape, dtype = x.value, got.shape, got.dtype if dtype is None else dtype
        errors, total = np.broadcast_to(x.error, shape), Comparison()
        mean, scale = _magnitudes(expected)
        for piece in pieces(shape):
            actual, wanted, bounds = got[*piece, ...], expected[*piece, ...], MARGIN * errors[*piece, ...]
            gaps = self._gaps(actual, wanted, dtype)
            shares = np.where(gaps > 0, np.fmin(gaps / bounds, np.where(np.isinf(bounds), 0, np.inf)), 0)
            at, worst = np.unravel_index(shares.argmax(), shares.shape), None
            if gaps.any():
                index = tuple(int(i) + (part.start or 0) for i, part in zip(at, piece, strict=True))
                worst = Element(
                    output, index, *(float(each[at]) for each in (actual, wanted, bounds, shares))
                )
            sizes = np.maximum(np.abs(wanted.astype(np.float64)), mean)
            unjudged = np.count_nonzero(np.isinf(bounds) | (bounds > sizes))
            excused = np.count_nonzero((shares <= 1) & (gaps > 0) & ~(gaps < sizes / 2))
            failures = np.count_nonzero(shares > 1)
            gap, bound = float(gaps.max()), float(bounds.max())
            total += Comparison(
                shares.size,
                int(failures),
                int(unjudged),
                int(excused),
                gap,
                gap / scale,
                bound / scale,
                worst,
            )
        return total

    def _gaps(self, got: Array, expected: Array, dtype: np.dtype[Any]) -> Array:
        is_right = got == expected.astype(dtype)
        if dtype.kind in "biu":  # f64 cannot tell all of them apart
            return np.where(is_right, 0, np.maximum(distance(got, expected), 1))
        got, expected = got.astype(np.float64), expected.astype(np.float64)
        if (is_infinite := np.isinf(got)).any():
            is_right |= is_infinite & np.isnan(expected) & (not self._precision.keeps_nan)
            # An infinity stands for every number past the largest, and the nearest of them counts.
            nearest = np.copysign(np.maximum(np.abs(expected), float(finfo(dtype).max)), got)
            got = np.where(is_infinite & np.isfinite(expected), nearest, got)
        return np.where(is_right, 0, distance(got, expected))


class Expectation:
    """What a program should give for some inputs."""

    def __init__(self, program: Program, inputs: Sequence[Any], tolerance: float | None = None) -> None:
        self._oracle = Oracle(program, tolerance)
        assert program.reference is not None
        self._types = host_type(program.reference.function).outputs.data
        with progress_bar("comparing") as progress:
            self._results = self._oracle.results(inputs, progress)

    def compare(self, outputs: Sequence[Any], expected: Sequence[Any] | None = None) -> Comparison:
        """`outputs` against the oracle's, or against other `expected` arrays with the same bounds."""
        values = [result.value for result in self._results] if expected is None else expected
        total = Comparison()
        for at, (got, value) in enumerate(
            zip(map(np.asarray, outputs), map(np.asarray, values), strict=True)
        ):
            shape, dtype = tile.shape_of(self._types[at]), dtype_of(tile.element_of(self._types[at]))
            if not got.shape == value.shape == shape:
                raise ValueError(f"output {at} is {shape}, but {got.shape} is compared with {value.shape}")
            total += self._oracle.judge(got, Inexact(value, self._results[at].error), dtype, at)
        return total


def compare(
    program: Program, inputs: Sequence[Any], outputs: Sequence[Array], tolerance: float | None = None
) -> Comparison | None:
    """`outputs` against the `reference` target's; None if the program has no reference."""
    if program.reference is None:
        return None
    try:
        return Expectation(program, inputs, tolerance).compare(outputs)
    except MemoryError:
        raise Error("this computer ran out of memory", program.function, fix="use smaller tensors") from None


def _magnitudes(array: Array) -> tuple[float, float]:
    """The mean and the largest, with zeros for infinities and NaN. The largest of zeros counts as 1."""
    total = largest = 0.0
    for piece in pieces(array.shape):
        sizes = np.abs(finite(array[piece]))
        total, largest = total + float(sizes.sum()), max(largest, float(sizes.max()))
    return total / array.size, largest or 1.0


def difference(actual: Array, expected: Array) -> tuple[float, float]:
    """The largest absolute error, and that over the largest finite magnitude. Specials must match."""
    actual, expected = actual.reshape(-1), expected.reshape(-1)
    with np.errstate(all="ignore"):
        error = max(float(distance(actual[piece], expected[piece]).max()) for piece in pieces(expected.shape))
    return error, error / _magnitudes(expected)[1]
