"""The instructions, one method each, with the keywords of their ops."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from tilec.analysis.nki.accumulation import Writer, record_matmul
from tilec.dialects import nki
from tilec.dialects.nki import Engine, Operator
from tilec.dialects.nki.attributes import BITWISE
from tilec.dialects.nki.movement import KEEP_PARTITION
from tilec.dialects.tile.arrays import Array
from tilec.hardware.nki import NeuronCore
from tilec.interpreter.nki.operators import ACTIVATIONS, BINARY
from tilec.interpreter.stats import Stats


@dataclass(slots=True)
class View:
    """Part or all of a tile or tensor. In PSUM, `writers` tracks accumulation groups."""

    values: Array
    writers: Array | None = None
    in_hbm: bool = False

    def read(self) -> Array:
        return self.values.astype(np.float32, copy=False)

    def write(self, values: Any) -> None:
        """Round to the element type. Integers round to nearest and saturate."""
        dtype = self.values.dtype
        if dtype.kind in "iu" and np.asarray(values).dtype.kind not in "iub":
            limits = np.iinfo(dtype)
            values = np.clip(np.rint(np.asarray(values, np.float64)), limits.min, limits.max)
        self.values[...] = values
        if self.writers is not None:
            self.writers[...] = Writer.OTHER


Operand = View | float


def _input(operand: Operand, operator: Operator | None = None) -> Any:
    """Bitwise operators take integers as they are, and all others take f32."""
    if operator in BITWISE:
        return operand.values if isinstance(operand, View) else np.int64(operand)
    return operand.read() if isinstance(operand, View) else np.float32(operand)


def _stage(data: Array, operator: Operator, operand: Operand, reverse: bool = False) -> Array:
    other = _input(operand, operator)
    result = BINARY[operator](*((other, data) if reverse else (data, other)))
    return result if operator in BITWISE else result.astype(np.float32, copy=False)


def _reduce(operator: Operator, data: View, axis: int) -> Array:
    return BINARY[operator].reduce(_input(data, operator), axis, keepdims=True)


class Engines:
    def __init__(self, chip: NeuronCore, stats: Stats) -> None:
        self.chip, self.stats = chip, stats

    def _transfer(self, dst: View, src: View, values: Array) -> None:
        self.stats.dram_read_bytes += src.values.nbytes * src.in_hbm
        self.stats.dram_write_bytes += dst.values.nbytes * dst.in_hbm
        dst.write(values if values.dtype == dst.values.dtype else values.astype(np.float32))

    def dma_copy(self, dst: View, src: View) -> None:
        self._transfer(dst, src, src.values.reshape(dst.values.shape))

    def dma_transpose(self, dst: View, src: View) -> None:
        self._transfer(dst, src, src.values.reshape(dst.values.shape[::-1]).T)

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
        dst.write(np.float32(value))

    def iota(
        self, dst: View, pattern: tuple[tuple[int, int], ...], offset: int = 0, channel_multiplier: int = 0
    ) -> None:
        steps, counts = zip(*pattern, strict=True)
        along_free = np.array(steps) @ np.indices(counts).reshape(len(counts), -1)
        values = offset + channel_multiplier * np.arange(len(dst.values))[:, None] + along_free
        dst.write(values.astype(np.int32 if dst.values.dtype.kind in "iu" else np.float32))

    def nc_matmul(
        self,
        op: nki.NcMatmulOp,
        dst: View,
        stationary: View,
        moving: View,
        accumulate: bool | None = None,
    ) -> None:
        assert dst.writers is not None
        product = stationary.read().T @ moving.read()
        if accumulate:
            product += dst.read()
        elif accumulate is None:
            product += np.where(dst.writers == Writer.NOTHING, 0, dst.read())
        record_matmul(op, accumulate, dst.writers, self.chip)
        dst.values[...] = product
        self.stats.matmul_macs += product.size * len(moving.values)

    def tensor_tensor(
        self, dst: View, data1: View, data2: View, op: Operator, engine: Engine | None = None
    ) -> None:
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

    def tensor_reduce(self, dst: View, op: Operator, data: View, axis: int, negate: bool = False) -> None:
        dst.write(_reduce(op, data, axis) * (-1 if negate else 1))

    def tensor_partition_reduce(self, dst: View, op: Operator, data: View) -> None:
        dst.write(_reduce(op, data, 0))

    def activation(
        self,
        dst: View,
        op: Operator,
        data: View,
        bias: Operand | None = None,
        scale: Operand | None = None,
        reduce_op: Operator | None = None,
        reduce_res: View | None = None,
    ) -> None:
        values = data.read() if scale is None else data.read() * _input(scale)
        values = ACTIVATIONS[op](values if bias is None else values + _input(bias))
        if reduce_res is not None:
            reduce_res.write(values.sum(axis=1, keepdims=True))
        dst.write(values)

    def reciprocal(self, dst: View, data: View) -> None:
        dst.write(1 / data.read())
