"""The NeuronCores of AWS Trainium, as the Neuron Kernel Interface (NKI) 0.6.0 sees them.

The figures are those of the architecture guides and the `nki.isa` reference in
https://github.com/aws-neuron/aws-neuron-sdk. None has been checked on a device.
"""

import math
from dataclasses import dataclass, replace
from typing import ClassVar, NamedTuple

from tilec.hardware.chip import KIB, Chip, check_field
from tilec.support.options import Options


class DataType(NamedTuple):
    """An element type: its name in `nki.language` and NumPy, and its size in bytes."""

    name: str
    size: int


DATA_TYPES = {
    "f32": DataType("float32", 4),
    "bf16": DataType("bfloat16", 2),
    "f16": DataType("float16", 2),
    "f8E4M3": DataType("float8_e4m3", 1),
    "f8E4M3FN": DataType("float8_e4m3fn", 1),
    "f8E5M2": DataType("float8_e5m2", 1),
    "i8": DataType("int8", 1),
    "i16": DataType("int16", 2),
    "i32": DataType("int32", 4),
    "ui8": DataType("uint8", 1),
    "ui16": DataType("uint16", 2),
    "ui32": DataType("uint32", 4),
    "f8E8M0FNU": DataType("float8_e8m0fnu", 1),
    "vector<4xf8E4M3FN>": DataType("float8_e4m3fn_x4", 4),
    "vector<4xf8E5M2>": DataType("float8_e5m2_x4", 4),
    "vector<4xf4E2M1FN>": DataType("float4_e2m1fn_x4", 2),
}
"""What tiles may hold, by the type's spelling in IR."""

ACTIVATION_DOMAINS = {
    "log": (2.0**-64, 2.0**64),
    "sqrt": (2.0**-116, 2.0**118),
    "rsqrt": (2.0**-87, 2.0**97),
    "reciprocal": (2.0**-42, 2.0**42),
    "sin": (-math.pi, math.pi),
    "arctan": (-math.pi / 2, math.pi / 2),
}
"""Where the Scalar Engine's polynomials hold. That of `reciprocal` is of magnitudes."""

MX_GROUP = (8, 4)
"""The partitions, and the values in each, that share a microscaling exponent."""


@dataclass(frozen=True, kw_only=True)
class EngineTiming:
    """Clocks, and the constants in the cycle formulas that AWS published for trn1."""

    tensor_ghz: float
    vector_ghz: float
    scalar_ghz: float
    gpsimd_ghz: float
    dma_bytes_per_ns: float
    """Of one DMA engine."""
    dma_run_ns: float
    """What a short contiguous run costs besides its bytes. Fitted to AWS's tutorial matmuls."""
    dma_saturating_run_bytes: int = 4 * KIB
    """The longer a run, the more of that cost it hides, and from this length all."""
    hardware_descriptor_ns: float = 600.0
    """The least that a transfer takes if it asks the hardware for its descriptors."""
    has_fast_16_bit_modes: bool = False
    partitions_per_dma_engine: int = 8
    dma_shortest_run_bytes: int = 256
    """A shorter run takes as long as one of this many bytes."""
    dma_latency_ns: float = 1300.0
    dma_transpose_speed_from_hbm: float = 0.9
    dma_transpose_speed_from_sbuf: float = 0.5
    shortest_instruction_cycles: int = 64
    small_vector_overhead_cycles: int = 100
    """What a Vector Engine instruction costs on top of the shortest, if it is too short to hide it."""
    f32_matmul_slowdown: int = 4
    reciprocal_cycles_per_element: int = 8
    gpsimd_elements_per_cycle: int = 8
    """One for each GpSimd core. An assumption: AWS gives no formula for this engine."""


@dataclass(frozen=True, kw_only=True)
class NeuronCore(Chip):
    """One NeuronCore: two partitioned memories, four compute engines and DMA."""

    family: ClassVar[str] = "nki"

    generation: int
    """The version of the NeuronCore, from which its instructions follow."""
    logical_cores: int = 1
    """How many cores the runtime starts on one kernel unless it is told otherwise. They share HBM."""
    partitions: int = 128
    quadrant_partitions: int = 32
    """Compute accesses start on a quadrant, and Vector Engine shuffles stay inside one."""
    sbuf_bytes: int
    """Per partition."""
    usable_sbuf_bytes: int
    """What AWS's compiler leaves to a kernel, according to github.com/leanprover/KLR."""
    psum_banks: int = 8
    psum_bank_bytes: int = 2 * KIB
    """Per partition."""
    banks_per_psum_tile: int = 1
    free_elements: int = 65535
    """The longest row that a compute engine can walk: its access patterns count in 16 bits."""
    free_dimensions: int = 4
    searched_elements: int = 16384
    """The longest row for `max8` and the instructions that find its values."""
    statistics_elements: int = 512
    transpose_alignment: int = 32
    """In bytes, of where `dma_transpose` writes."""
    stationary_free: int = 128
    matmul_result_types: tuple[str, ...] = ("f32",)
    matmul_operand_types: tuple[str, ...] = ("f32", "bf16", "f16", "f8E4M3", "f8E5M2")
    has_dma_transpose: bool
    has_exact_tensor_transpose: bool
    """Without it, the Tensor Engine multiplies by an identity: f32 out, and inf spreads NaN."""
    has_scalar_engine_copy: bool
    has_constant_bias: bool
    accumulates_onto_any_write: bool = False
    """Whether `nc_matmul` may add onto PSUM values that another instruction wrote."""
    timing: EngineTiming

    def __post_init__(self) -> None:
        """A bank holds at least one sum, and a product can fill the partitions."""
        for field in ("psum_bank_bytes", "sbuf_bytes", "usable_sbuf_bytes"):
            check_field(field, getattr(self, field), DATA_TYPES["f32"].size)
        check_field("stationary_free", self.stationary_free, self.partitions)
        check_field("logical_cores", self.logical_cores, 1, 2)

    @property
    def sbuf_budget(self) -> int:
        """The bytes of each partition that a kernel can count on."""
        return min(self.sbuf_bytes, self.usable_sbuf_bytes)

    @property
    def psum_tile_bytes(self) -> int:
        """The most that one PSUM tile holds in a partition. It caps a matmul's moving tile."""
        return self.banks_per_psum_tile * self.psum_bank_bytes

    @property
    def psum_bank_elements(self) -> int:
        """The f32 values of one partition of a bank: a matmul width legal on every chip."""
        return self.psum_bank_bytes // DATA_TYPES["f32"].size

    def cores_for(self, options: Options) -> int:
        return (
            min(self.logical_cores, math.prod(options.grid or (self.logical_cores,))) if options.tuned else 1
        )

    def start_partitions(self, count: int) -> range:
        """Where a compute access over `count` partitions may begin."""
        span = self.quadrant_partitions
        while span < count:
            span *= 2
        return range(0, self.partitions, span)


TRN1 = NeuronCore(
    name="trn1",
    generation=2,
    sbuf_bytes=192 * KIB,
    usable_sbuf_bytes=180224,
    has_dma_transpose=False,
    has_exact_tensor_transpose=False,
    has_scalar_engine_copy=False,
    has_constant_bias=False,
    timing=EngineTiming(
        tensor_ghz=2.8,
        vector_ghz=1.12,
        scalar_ghz=1.4,
        gpsimd_ghz=1.4,
        dma_bytes_per_ns=17.0,
        dma_run_ns=90.0,
    ),
)

TRN2 = NeuronCore(
    name="trn2",
    generation=3,
    logical_cores=2,
    sbuf_bytes=224 * KIB,
    usable_sbuf_bytes=212984,
    has_dma_transpose=True,
    has_exact_tensor_transpose=True,
    has_scalar_engine_copy=True,
    has_constant_bias=True,
    timing=EngineTiming(
        tensor_ghz=2.4,
        vector_ghz=0.96,
        scalar_ghz=1.2,
        gpsimd_ghz=1.2,
        dma_bytes_per_ns=23.0,
        dma_run_ns=28.0,
        has_fast_16_bit_modes=True,
    ),
)

TRN3 = replace(
    TRN2,
    name="trn3",
    generation=4,
    sbuf_bytes=256 * KIB,
    usable_sbuf_bytes=245752,
    banks_per_psum_tile=8,
    matmul_result_types=("f32", "bf16"),
    matmul_operand_types=(*TRN2.matmul_operand_types, "f8E4M3FN"),
    accumulates_onto_any_write=True,
    timing=replace(TRN2.timing, vector_ghz=1.2, dma_bytes_per_ns=33.0),
)

CHIPS = (TRN1, TRN2, TRN3)
