"""Huawei's Ascend chips: PTO with buffers, fractals and pipes in place of Linx's registers and cap.

Capacities, types and rates are those of the headers and the cost model at
https://github.com/hw-native-sys/pto-isa/tree/3186c38.
"""

from dataclasses import dataclass, field, replace

from tilec.hardware.chip import KIB, check_field
from tilec.hardware.pto import PtoFamilyChip
from tilec.support.diagnostics import Error

BLOCK_BYTES = 32
"""Addresses, and the rows of a `vec` tile, are whole blocks."""
FRACTAL_ROWS = 16
"""A fractal is this many blocks."""
REPEAT_BYTES = 256
"""What the vector unit takes at once."""
SUBBLOCKS = 2
"""The vector cores beside each cube core."""


@dataclass(frozen=True)
class Buffers:
    """The bytes for the tiles of each location, on one core."""

    vec: int = 184 * KIB
    """The unified buffer, less the last 8 KiB, in which the vendor's own ops keep temporaries."""
    mat: int = 512 * KIB
    left: int = 64 * KIB
    right: int = 64 * KIB
    acc: int = 128 * KIB


@dataclass(frozen=True)
class OpTypes:
    """The element types that each group of ops takes."""

    move: tuple[str, ...] = ("f32", "f16", "bf16", "i32", "i16", "i8", "ui32", "ui16", "ui8")
    add: tuple[str, ...] = ("f32", "f16", "i32", "i16")
    """Also subtraction, maximum and minimum."""
    multiply: tuple[str, ...] = ("f32", "f16", "i32", "i16")
    function: tuple[str, ...] = ("f32", "f16")
    """Division, exp, log and the roots."""
    magnitude: tuple[str, ...] = ("f32", "f16")
    reduce: tuple[str, ...] = ("f32", "f16", "i32", "i16")
    equal: tuple[str, ...] = ("f32", "f16", "i32")
    """Also select, relu and `tci`."""
    order: tuple[str, ...] = ("f32", "f16")
    matmul: tuple[str, ...] = ("f32", "f16", "bf16", "i8")
    convert: tuple[str, ...] = (
        *("f32 f16", "f32 bf16", "f32 i32", "f32 i16", "f16 f32", "f16 i32", "f16 i16", "f16 i8", "f16 ui8"),
        *("bf16 f32", "bf16 i32", "i32 f32", "i16 f32", "i16 f16", "i8 f16", "ui8 f16"),
    )
    """Each is from one type to another."""
    store: tuple[str, ...] = ("f32 f16", "f32 bf16")
    """The conversions that a store from the accumulator can make."""


@dataclass(frozen=True)
class VectorCost:
    """An op takes `start + per_row * rows + per_repeat * repeats` cycles."""

    start: int
    per_repeat: float
    per_row: int = 0


@dataclass(frozen=True)
class Timing:
    """The vendor's cost model of A2 and A3. Rates are for one core, in GiB/s."""

    ghz: float = 1.85
    launch_cycles: int = 10_905
    """From the vendor's model of its flash attention."""
    vec_load_rate: float = 100.9
    mat_load_rate: float = 135.0
    vec_store_rate: float = 188.46
    acc_store_rate: float = 70.0
    left_rate: float = 441.0
    right_rate: float = 220.5
    matmul_start: int = 6
    """Then a cycle for each product of two fractals."""
    f32_matmul_slowdown: int = 2
    # The vendor gives a line for each width of tile. Each of these follows an op's lines for f32.
    scalar: VectorCost = VectorCost(42, 1.0)
    binary: VectorCost = VectorCost(42, 2.0)
    function: VectorCost = VectorCost(31, 2.0)
    divide: VectorCost = VectorCost(62, 5.0)
    row_reduce: VectorCost = VectorCost(100, 1.5, 5)
    column_reduce: VectorCost = VectorCost(30, 2.0, 18)
    row_expand: VectorCost = VectorCost(37, 1.0, 13)


@dataclass(frozen=True)
class AscendChip(PtoFamilyChip):
    """AI cores, each a cube core and two vector cores that share only DRAM and flags."""

    cores: int = 24
    buffers: Buffers = field(default_factory=Buffers)
    types: OpTypes = field(default_factory=OpTypes)
    extent: int = 4095
    """The most for each of a matmul's m, n and k, and for the rows of a transfer."""
    mat_pitch: int = 65_535
    """The most elements between the lines of a load into `mat`."""
    flags: int = 8
    """Ids from one pipe to another of its core."""
    cross_core_flags: int = 11
    """Ids from a cube core to its vector cores, and as many back. The vendor's barrier has the rest."""
    cross_core_count: int = 15
    """Each of those is a counter, which holds this many sets that have not been awaited."""
    timing: Timing = field(default_factory=Timing)

    def __post_init__(self) -> None:
        check_field("cores", self.cores, 1, 1 << 10)
        check_field("extent", self.extent, BLOCK_BYTES)
        for name, size in vars(self.buffers).items():
            check_field(name, size, 4 * KIB, 1 << 30)
        check_field("cross_core_count", self.cross_core_count, 2, 64)
        for group, entries in vars(self.types).items():
            if unknown := {*" ".join(entries).split()} - {*OpTypes.move}:
                message = f"chip field 'types.{group}' cannot hold '{min(unknown)}'"
                raise Error(message, fix=f"choose from {', '.join(OpTypes.move)}")
        if "f32" not in self.types.matmul:
            raise Error("an Ascend chip must multiply f32", fix="add f32 to types.matmul")

    def capacity(self, location: str) -> int:
        return getattr(self.buffers, location)

    def bytes_per_cycle(self, rate: float) -> float:
        return rate * (1 << 30) / (self.timing.ghz * 1e9)


def fractal_side(element_bytes: int) -> int:
    """Both sides of a matmul's operand are multiples of this, so that it may be transposed on its way to L0."""
    return max(FRACTAL_ROWS, BLOCK_BYTES // element_bytes)


A2A3 = AscendChip("a2a3")
A5 = AscendChip(
    "a5",
    cores=32,
    buffers=Buffers(vec=256 * KIB, acc=256 * KIB),
    types=replace(
        A2A3.types,
        add=A2A3.types.move,
        multiply=(*A2A3.types.multiply, "bf16", "ui32", "ui16"),
        magnitude=("f32", "f16", "i32", "i16", "i8"),
        order=A2A3.types.equal,
        convert=(*A2A3.types.convert, "bf16 f16", "i16 i32", "i8 i16", "i8 i32"),
    ),
)
CHIPS = (A2A3, A5)
