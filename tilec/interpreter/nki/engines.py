"""The instructions, one method each, with the keywords of their ops."""

from typing import Any, cast

import numpy as np

from tilec.analysis.nki.accumulation import Writer, record_matmul
from tilec.dialects import nki
from tilec.dialects.nki import Engine, Mode, Operator
from tilec.dialects.nki.attributes import BITWISE
from tilec.dialects.nki.matmul import ProductOp
from tilec.dialects.nki.movement import KEEP_PARTITION
from tilec.dialects.nki.reductions import FOUND
from tilec.dialects.tile.arrays import Array
from tilec.hardware.nki import ACTIVATION_DOMAINS, NeuronCore
from tilec.interpreter.nki import microscaling
from tilec.interpreter.nki.memory import IndirectView, View
from tilec.interpreter.nki.operators import ACTIVATIONS, BINARY
from tilec.interpreter.stats import Stats
from tilec.support.diagnostics import warn

Operand = View | float
Side = View | IndirectView
Pattern = tuple[tuple[int, int], ...]

_IDENTITIES = {Operator.ADD: 0, Operator.MULTIPLY: 1, Operator.MAXIMUM: -np.inf, Operator.MINIMUM: np.inf}


def _input(operand: Operand, operator: Operator | None = None) -> Any:
    """Bitwise operators take the bits of integers, and all others take f32."""
    if operator not in BITWISE:
        return operand.read() if isinstance(operand, View) else np.float32(operand)
    return (
        operand.values.view(f"u{operand.elements.itemsize}")
        if isinstance(operand, View)
        else np.int64(operand)
    )


def _stage(data: Array, operator: Operator, operand: Operand, reverse: bool = False) -> Array:
    if operator not in BINARY:
        return ACTIVATIONS[operator](data)
    other = _input(operand, operator)
    result = BINARY[operator](*((other, data) if reverse else (data, other)))
    return result if operator in BITWISE else result.astype(np.float32, copy=False)


def _affine(dst: View, pattern: Pattern, offset: int, channel_multiplier: int) -> Array:
    steps, counts = zip(*pattern, strict=True)
    along_free = np.array(steps) @ np.indices(counts).reshape(len(counts), -1)
    return offset + channel_multiplier * np.arange(len(dst.elements))[:, None] + along_free


def _places(data: Array, wanted: Array) -> Array:
    """Where each wanted value is in its row, or -1. A place is found only once."""
    places, free, rows = np.full(wanted.shape, -1), np.ones(data.shape, bool), np.arange(len(data))
    for column, values in enumerate(wanted.T):
        first = (matches := (data == values[:, None]) & free).argmax(axis=1)
        found = matches[rows, first]
        places[found, column], free[rows[found], first[found]] = first[found], False
    return places


class Engines:
    """Those of one core."""

    instruction: nki.Instruction
    """The one that is executing."""

    def __init__(self, chip: NeuronCore, stats: Stats, warned: set[nki.Instruction]) -> None:
        self.chip, self.stats, self._warned = chip, stats, warned
        self._registers = {engine: np.full((chip.partitions, 1), np.nan, np.float32) for engine in Engine}

    def _fetch(self, src: View) -> Array:
        self.stats.dram_read_bytes += src.elements.nbytes * src.in_hbm
        return src.elements

    def _deliver(self, dst: View, values: Array) -> None:
        self.stats.dram_write_bytes += dst.elements.nbytes * dst.in_hbm
        dst.write(values if values.dtype == dst.elements.dtype else values.astype(np.float32))

    def _transfer(self, dst: View, src: View, addend: View | None = None) -> None:
        values = self._fetch(src)
        if addend is not None:
            values = values.astype(np.float32) + self._fetch(addend).astype(np.float32).reshape(values.shape)
        self._deliver(dst, values)

    def dma_copy(
        self,
        dst: Side,
        src: Side,
        addend: Side | None = None,
        offsets: View | None = None,
        oob_mode: Mode | None = None,
        dge_mode: Mode | None = None,
    ) -> None:
        sides = [each for each in (dst, src, addend) if each is not None]
        if offsets is None:
            self._transfer(*cast(list[View], sides))
            return
        indirect = next(each for each in sides if isinstance(each, IndirectView))
        places, rows = indirect.rows(offsets, may_skip=oob_mode is not None)

        def by_rows(side: View) -> Array:
            return side.elements.reshape(indirect.places.shape[1], -1)

        chosen = [
            by_rows(each)[rows] if isinstance(each, View) else each.places[places, rows] for each in sides
        ]
        self._transfer(*(View(values, None, side.in_hbm) for values, side in zip(chosen, sides, strict=True)))
        if isinstance(dst, IndirectView):
            dst.places[places, rows] = chosen[0]
        else:
            (whole := by_rows(dst))[rows] = chosen[0]
            dst.write(whole)

    dma_compute = dma_copy

    def dma_transpose(
        self, dst: View, src: View, axes: tuple[int, ...] | None = None, dge_mode: Mode | None = None
    ) -> None:
        values = self._fetch(src)
        self._deliver(dst, values.transpose(axes) if axes else values.reshape(-1, len(dst.elements)).T)

    def nc_transpose(self, dst: View, data: View, engine: Engine) -> None:
        if engine is Engine.TENSOR and not self.chip.has_exact_tensor_transpose:
            dst.write(data.read().T @ np.eye(len(data.values), dtype=np.float32))
        else:
            dst.write(data.values.T)

    def nc_stream_shuffle(self, dst: View, src: View, shuffle_mask: tuple[int, ...]) -> None:
        partitions = np.arange(len(dst.values))
        lanes = partitions % self.chip.quadrant_partitions
        sources, shuffled = np.array(shuffle_mask)[lanes], dst.values.copy()
        moved = sources != KEEP_PARTITION
        shuffled[moved] = src.values[(partitions - lanes + sources)[moved]]
        dst.write(shuffled)

    def tensor_copy(self, dst: View, src: View, engine: Engine | None = None) -> None:
        dst.write(src.values if src.values.dtype == dst.values.dtype else src.read())

    def tensor_copy_predicated(
        self, dst: View, src: Operand, predicate: View, reverse_pred: bool = False
    ) -> None:
        chosen = src.values if isinstance(src, View) else np.float32(src).astype(dst.values.dtype)
        dst.write(np.where((predicate.values != 0) != reverse_pred, chosen, dst.values))

    def memset(self, dst: View, value: float, engine: Engine | None = None) -> None:
        dst.write(np.int64(value) if dst.elements.dtype.kind in "iu" else np.float32(value))

    def iota(self, dst: View, pattern: Pattern, offset: int = 0, channel_multiplier: int = 0) -> None:
        values = _affine(dst, pattern, offset, channel_multiplier)
        dst.write(values.astype(np.int32 if dst.elements.dtype.kind in "iu" else np.float32))

    def affine_select(
        self,
        dst: View,
        pattern: Pattern,
        on_true_tile: View,
        on_false_value: float,
        cmp_op: Operator,
        channel_multiplier: int = 0,
        offset: int = 0,
    ) -> None:
        kept = BINARY[cmp_op](_affine(dst, pattern, offset, channel_multiplier), 0)
        dst.write(np.where(kept, on_true_tile.read(), np.float32(on_false_value)))

    def _product(self, dst: View, product: Array, accumulate: bool | None) -> None:
        op = cast(ProductOp, self.instruction)
        assert dst.writers is not None
        if accumulate:
            product += dst.read()
        elif accumulate is None:
            product += np.where(dst.writers.reshape(product.shape) == Writer.NOTHING, 0, dst.read())
        record_matmul(op, accumulate, dst.writers, self.chip)
        dst.elements[...] = dst.rounded(product)
        self.stats.matmul_macs += product.size * op.depth

    def nc_matmul(
        self,
        dst: View,
        stationary: View,
        moving: View,
        accumulate: bool | None = None,
        is_transpose: bool = False,
        perf_mode: Mode | None = None,
        **tiling: tuple[int, int],
    ) -> None:
        depth = len(moving.elements) * (1 if perf_mode is None else 2)
        left, right = (each.read().reshape(depth, -1) for each in (stationary, moving))
        if is_transpose and self.chip.has_exact_tensor_transpose:
            self._product(dst, np.where(right.any(axis=0), left.T[:, right.argmax(axis=0)], 0), accumulate)
        else:
            self._product(dst, left.T @ right, accumulate)

    def nc_matmul_mx(
        self,
        dst: View,
        stationary: View,
        moving: View,
        stationary_scale: View,
        moving_scale: View,
        accumulate: bool | None = None,
        **tiling: tuple[int, int],
    ) -> None:
        op = cast(ProductOp, self.instruction)
        left = microscaling.dequantize(stationary, nki.element_of(op.stationary), stationary_scale, self.chip)
        right = microscaling.dequantize(moving, nki.element_of(op.moving), moving_scale, self.chip)
        self._product(dst, np.tensordot(left, right, ([0, 2], [0, 2])), accumulate)

    def quantize_mx(self, dst: View, src: View, dst_scale: View) -> None:
        microscaling.quantize(
            src.read(), dst, nki.element_of(self.instruction.buffers["dst"]), dst_scale, self.chip
        )

    def tensor_tensor(
        self, dst: View, data1: View, data2: View, op: Operator, engine: Engine | None = None
    ) -> None:
        if data1.elements.dtype.kind in "iu" and cast(nki.TensorTensorOp, self.instruction).is_exact:
            lhs, rhs = (each.values.astype(np.int64) for each in (data1, data2))
            dst.write(np.float_power(lhs, rhs) if op is Operator.POWER else BINARY[op](lhs, rhs))
        else:
            dst.write(_stage(_input(data1, op), op, data2))

    def tensor_scalar(
        self,
        dst: View,
        data: View,
        op0: Operator,
        operand0: Operand,
        reverse0: bool = False,
        op1: Operator | None = None,
        operand1: Operand = 0.0,
        reverse1: bool = False,
        engine: Engine | None = None,
    ) -> None:
        first = _stage(_input(data, op0), op0, operand0, reverse0)
        dst.write(first if op1 is None else _stage(first, op1, operand1, reverse1))

    scalar_tensor_tensor = tensor_scalar

    def tensor_tensor_scan(
        self,
        dst: View,
        data0: View,
        data1: View,
        initial: Operand,
        op0: Operator,
        op1: Operator,
        reverse0: bool = False,
        reverse1: bool = False,
    ) -> None:
        (first, second), results = (each.read().T for each in (data0, data1)), [np.ravel(_input(initial))]
        for left, right in zip(first, second, strict=True):
            partial = BINARY[op0](*(left, results[-1])[:: -1 if reverse0 else 1])
            results.append(BINARY[op1](*(partial, right)[:: -1 if reverse1 else 1], out=np.empty_like(left)))
        dst.write(np.stack(results[1:], axis=1))

    def tensor_reduce(self, dst: View, op: Operator, data: View, axis: int, negate: bool = False) -> None:
        reduced = BINARY[op].reduce(_input(data, op).reshape(dst.elements.size, -1), axis=1)
        dst.write(reduced * -1 if negate else reduced)

    def tensor_partition_reduce(self, dst: View, op: Operator, data: View) -> None:
        dst.write(BINARY[op].reduce(_input(data, op), axis=0))

    def bn_stats(self, dst: View, data: View) -> None:
        statistics: list[Array] = []
        for half in (data.read()[:, start::2] for start in range(2)):
            mean = half.sum(axis=1) / max(half.shape[1], 1)
            statistics += np.full(len(half), half.shape[1]), mean, np.square(half - mean[:, None]).sum(axis=1)
        dst.write(np.stack(statistics, axis=1))

    def bn_aggr(self, dst: View, data: View) -> None:
        counts, means, squares = (data.read()[:, start::3] for start in range(3))
        mean = (counts * means).sum(axis=1) / (count := counts.sum(axis=1))
        deviations = squares + counts * np.square(means - mean[:, None])
        dst.write(np.stack([mean, deviations.sum(axis=1) / count], axis=1))

    def max8(self, dst: View, src: View) -> None:
        dst.write(-np.sort(-src.read(), axis=1)[:, :FOUND])

    def nc_find_index8(self, dst: View, data: View, vals: View) -> None:
        dst.write(_places(data.read(), vals.read()))

    def nc_match_replace8(
        self, dst: View, data: View, vals: View, imm: float, dst_idx: View | None = None
    ) -> None:
        values = data.read().copy()
        places = _places(values, vals.read()[:, ::-1])[:, ::-1]
        values[np.nonzero(places >= 0)[0], places[places >= 0]] = imm
        dst.write(values)
        if dst_idx is not None:
            dst_idx.write(places)

    def _write_and_reduce(
        self,
        dst: View,
        values: Array,
        reduce_op: Operator | None = None,
        reduce_res: View | None = None,
        reduce_cmd: Mode = Mode.RESET_REDUCE,
    ) -> None:
        if reduce_op is not None:
            registers = self._registers[self.instruction.ENGINES[0]][: len(values)]
            if reduce_cmd in (Mode.RESET, Mode.RESET_REDUCE):
                registers[:] = _IDENTITIES[reduce_op]
            if reduce_cmd in (Mode.REDUCE, Mode.RESET_REDUCE):
                BINARY[reduce_op](
                    registers, BINARY[reduce_op].reduce(values, 1, keepdims=True), out=registers
                )
            if reduce_res is not None:
                reduce_res.write(registers)
        dst.write(values)

    def tensor_scalar_reduce(
        self, dst: View, data: View, op0: Operator, operand0: Operand, **reduction: Any
    ) -> None:
        self._write_and_reduce(dst, _stage(data.read(), op0, operand0), **reduction)

    def range_select(
        self,
        dst: View,
        on_true_tile: View,
        comp_op0: Operator,
        comp_op1: Operator,
        bound0: View,
        bound1: View,
        range_start: int = 0,
        **reduction: Any,
    ) -> None:
        values = on_true_tile.read()
        positions = range_start + np.arange(values.shape[1], dtype=np.float32)
        kept = BINARY[comp_op0](positions, bound0.read()) & BINARY[comp_op1](positions, bound1.read())
        self._write_and_reduce(dst, np.where(kept, values, np.finfo(np.float32).min), **reduction)

    def activation(
        self,
        dst: View,
        op: Operator,
        data: View,
        bias: Operand | None = None,
        scale: Operand | None = None,
        **reduction: Any,
    ) -> None:
        values = data.read() if scale is None else data.read() * _input(scale)
        values = self._within_domain(op, values if bias is None else values + _input(bias))
        self._write_and_reduce(dst, ACTIVATIONS[op](values), **reduction)

    def _within_domain(self, op: Operator, values: Array) -> Array:
        """Outside it the chip gives some wrong number, for which NaN stands."""
        if op not in ACTIVATION_DOMAINS:
            return values
        (least, most), sizes = ACTIVATION_DOMAINS[op], np.abs(values) if op is Operator.RECIPROCAL else values
        outside = (sizes < np.float32(least)) | (sizes > np.float32(most))
        if outside.any() and self.instruction not in self._warned:
            self._warned.add(self.instruction)
            warn(
                f"{op} is valid from {least:.3g} to {most:.3g}, so of {values[outside][0]:.3g} it gives no true result",
                self.instruction,
                "activation-domain",
            )
        return np.where(outside, np.float32(np.nan), values)

    def reciprocal(self, dst: View, data: View) -> None:
        dst.write(1 / data.read())
