"""What each instruction costs on its engine, in cycles of the Tensor Engine's clock.

The formulas are the ones that AWS published for trn1, at each chip's own clocks. They have not
been calibrated. The layout solver and the estimate both take their figures from here.
"""

import math
from dataclasses import dataclass

from xdsl.dialects.builtin import bf16, f32
from xdsl.ir import Attribute

from tilec.dialects import nki
from tilec.dialects.nki import Engine, Memory, Operator, element_size, extent, memory_of, shaped
from tilec.dialects.nki.matmul import ProductOp
from tilec.hardware.nki import NeuronCore


@dataclass(frozen=True)
class EngineCosts:
    chip: NeuronCore

    def of_nanoseconds(self, nanoseconds: float) -> int:
        return math.ceil(round(nanoseconds * self.chip.timing.tensor_ghz, 6))

    def stream(self, engine: Engine, cycles: float) -> int:
        """An instruction that walks the free dimension, in `cycles` of its engine's own clock."""
        timing = self.chip.timing
        overhead = timing.small_vector_overhead_cycles * (engine is Engine.VECTOR)
        cycles = max(cycles, timing.shortest_instruction_cycles + overhead)
        return self.of_nanoseconds(cycles / getattr(timing, f"{engine}_ghz"))

    def matmul(self, stationary_free: int, moving_free: int, operands: Attribute) -> int:
        timing = self.chip.timing
        cycles = max(min(timing.shortest_instruction_cycles, stationary_free), moving_free)
        return cycles * (timing.f32_matmul_slowdown if operands == f32 else 1)

    def tensor_transpose(self, partitions: int, free: int) -> int:
        return max(partitions, min(self.chip.timing.shortest_instruction_cycles, free))

    def reciprocal(self, free: int, engine: Engine = Engine.VECTOR) -> int:
        return self.stream(engine, free * self.chip.timing.reciprocal_cycles_per_element)

    def partition_reduce(self, partitions: int, free: int) -> int:
        rate = self.chip.timing.gpsimd_elements_per_cycle
        return self.stream(Engine.GPSIMD, partitions * free / rate)

    def dma(self, partitions: int, bytes_per_partition: float, speed: float = 1.0) -> int:
        """DMA engines work side by side, each serving its own few partitions in turn."""
        timing = self.chip.timing
        runs = min(partitions, timing.partitions_per_dma_engine)
        run_bytes = max(bytes_per_partition, timing.dma_shortest_run_bytes)
        return self.of_nanoseconds(runs * run_bytes / (timing.dma_bytes_per_ns * speed))

    def instruction(self, op: nki.Instruction) -> int:
        """How long `op` keeps its engine busy."""
        if isinstance(op, nki.CoreBarrierOp):
            return self.of_nanoseconds(self.chip.timing.dma_latency_ns)
        dst = op.buffers["dst"]
        partitions, free = extent(dst)
        match op:
            case _ if op.runs_on is Engine.DMA:
                return self._transfer(op)
            case ProductOp():
                return self.matmul(partitions, free, shaped(op.moving).element_type)
            case nki.NcTransposeOp() if op.runs_on is Engine.TENSOR:
                return self.tensor_transpose(*extent(op.data))
            case nki.NcTransposeOp():
                return self.stream(Engine.VECTOR, extent(op.data)[1])
            case nki.ReciprocalOp():
                return self.reciprocal(free)
            case nki.TensorScalarOp() if {Operator.RSQRT, Operator.RECIPROCAL} & {*op.stages}:
                return self.reciprocal(free, op.runs_on)
            case nki.TensorPartitionReduceOp():
                return self.partition_reduce(*extent(op.data))
            case nki.TensorReduceOp():
                halved = _all_bf16(op) and op.op.data in (Operator.ADD, Operator.MAXIMUM)
                return self.stream(Engine.VECTOR, extent(op.data)[1] / (1 + halved))
            case nki.MemsetOp():
                halved = op.argument("value") == 0 and element_size(shaped(dst).element_type) == 2
                return self.stream(op.runs_on, free / (1 + halved))
            case nki.TensorTensorOp() | nki.ScalarTensorTensorOp() | nki.TensorCopyPredicatedOp():
                return self.stream(op.runs_on, free * _sbuf_passes(op))
            case nki.TensorTensorScanOp():
                return self.stream(op.runs_on, 2 * free)
            case _:
                return self.stream(op.runs_on, max(extent(each)[1] for each in op.buffers.values()))

    def _transfer(self, op: nki.Instruction) -> int:
        timing, speed, dst, src = self.chip.timing, 1.0, op.buffers["dst"], op.buffers["src"]
        if isinstance(op, nki.DmaTransposeOp):
            from_hbm = memory_of(src) is Memory.HBM
            speed = timing.dma_transpose_speed_from_hbm if from_hbm else timing.dma_transpose_speed_from_sbuf
        sides = [side for side in (dst, src) if memory_of(side) is Memory.SBUF]
        partitions = extent(sides[0])[0] if sides else self.chip.partitions
        size = max(element_size(shaped(side).element_type) for side in (dst, src))
        return self.dma(partitions, math.prod(extent(dst)) * size / partitions, speed)


def _all_bf16(op: nki.Instruction) -> bool:
    return all(shaped(value).element_type == bf16 for value in op.buffers.values())


def _sbuf_passes(op: nki.Instruction) -> int:
    """Two full inputs from SBUF take two cycles an element, except in plain bf16 arithmetic."""
    packed = op.argument("op") in (Operator.ADD, Operator.SUBTRACT, Operator.MULTIPLY)
    from_psum = any(memory_of(value) is Memory.PSUM for value in op.reads)
    return 1 if from_psum or (packed and _all_bf16(op)) else 2
