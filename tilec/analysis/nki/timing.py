"""What each instruction costs on its engine, in cycles of the Tensor Engine's clock.

The formulas are the ones that AWS published for trn1, at each chip's own clocks. Only what a run of DMA costs is
fitted to measurements. The layout solver and the estimate both take their figures from here.
"""

import math
from collections.abc import Iterable
from dataclasses import dataclass

from xdsl.dialects.builtin import bf16, f16, f32
from xdsl.ir import Attribute, SSAValue

from tilec.dialects import nki
from tilec.dialects.nki import Engine, Memory, Operator, element_bytes, element_of, extent, memory_of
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

    def dma(self, partitions: int, run_bytes: float, runs: float = 1, speed: float = 1.0) -> int:
        """DMA engines work side by side, each taking the `runs` of its own few partitions in turn."""
        timing, run_bytes = self.chip.timing, max(run_bytes, self.chip.timing.dma_shortest_run_bytes)
        exposed = timing.dma_run_ns * max(0, 1 - run_bytes / timing.dma_saturating_run_bytes)
        each = exposed + run_bytes / (timing.dma_bytes_per_ns * speed)
        return self.of_nanoseconds(min(partitions, timing.partitions_per_dma_engine) * runs * each)

    def copy_speed(
        self, elements: Iterable[Attribute], in_psum: bool = False, is_strided: bool = False
    ) -> int:
        """How many elements the Vector Engine copies in a cycle."""
        is_narrow = self.chip.timing.has_fast_16_bit_modes and all(each in (bf16, f16) for each in elements)
        return 4 >> in_psum + is_strided if is_narrow else 1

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
                return self.matmul(partitions, free, element_of(op.moving))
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
                halved = op.argument("value") == 0 and element_bytes(dst) == 2
                return self.stream(op.runs_on, free / (1 + halved))
            case nki.TensorTensorOp() | nki.ScalarTensorTensorOp() | nki.TensorCopyPredicatedOp():
                return self.stream(op.runs_on, free * self._sbuf_passes(op))
            case nki.TensorCopyOp() | nki.TensorScalarOp() if op.runs_on is Engine.VECTOR:
                sides = dst, op.buffers.get("src") or op.buffers["data"]
                in_psum, is_strided = Memory.PSUM in map(memory_of, sides), 1 in map(_run, sides)
                return self.stream(
                    op.runs_on, free / self.copy_speed(map(element_of, sides), in_psum, is_strided)
                )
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
        size = max(element_bytes(side) for side in (dst, src))
        elements = math.prod(extent(dst)) / partitions
        run = min(elements, *map(_run, [dst] if isinstance(op, nki.DmaTransposeOp) else [dst, src]))
        cycles = self.dma(partitions, run * size, elements / run, speed) * (1 + ("addend" in op.buffers))
        is_generated = op.argument("dge_mode") is nki.Mode.HWDGE
        return max(cycles, self.of_nanoseconds(timing.hardware_descriptor_ns * is_generated))

    def _sbuf_passes(self, op: nki.Instruction) -> int:
        """Two full inputs from SBUF take two cycles an element, except in 16 bits."""
        if self.chip.timing.has_fast_16_bit_modes:
            packed = isinstance(op, nki.TensorTensorOp) and self.copy_speed(map(element_of, op.operands)) > 1
        else:
            is_simple = op.argument("op") in (Operator.ADD, Operator.SUBTRACT, Operator.MULTIPLY)
            packed = is_simple and _all_bf16(op)
        from_psum = any(memory_of(value) is Memory.PSUM for value in op.reads)
        return 1 if from_psum or packed else 2


def _run(value: SSAValue) -> int:
    """How many of its elements lie together."""
    access = nki.Access.of(value)
    stride, count = access.merged(int(memory_of(value) is not Memory.HBM))[-1]
    return count if stride == access.element_size else 1


def _all_bf16(op: nki.Instruction) -> bool:
    return all(element_of(value) == bf16 for value in op.buffers.values())
