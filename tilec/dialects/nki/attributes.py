"""The tile type, and the names of memories, engines and operators."""

from collections.abc import Sequence
from enum import auto
from functools import cache
from math import prod
from typing import cast

from xdsl.context import Context
from xdsl.dialects.builtin import ArrayAttr, IntAttr, ShapedType, TensorType
from xdsl.dialects.utils import EnumAttribute
from xdsl.ir import (
    Attribute,
    Operation,
    ParametrizedAttribute,
    SpacedOpaqueSyntaxAttribute,
    SSAValue,
    TypeAttribute,
)
from xdsl.irdl import base, irdl_attr_definition
from xdsl.parser import AttrParser, Parser
from xdsl.printer import Printer
from xdsl.utils.str_enum import StrEnum

from tilec.dialects.config import ChipChecked, chip_of
from tilec.hardware.nki import DATA_TYPES, NeuronCore
from tilec.support.diagnostics import Error


class Memory(StrEnum):
    """Where values live. Tiles are in SBUF or PSUM; builtin tensors are in HBM."""

    SBUF = auto()
    PSUM = auto()
    HBM = auto()


class Engine(StrEnum):
    """The members of `nki.isa.engine` that execute instructions."""

    TENSOR = auto()
    VECTOR = auto()
    SCALAR = auto()
    GPSIMD = auto()
    DMA = auto()


class Operator(StrEnum):
    """The functions of `nki.language` that instructions take as their `op`."""

    ADD = auto()
    SUBTRACT = auto()
    MULTIPLY = auto()
    MAXIMUM = auto()
    MINIMUM = auto()
    POWER = auto()
    EQUAL = auto()
    NOT_EQUAL = auto()
    GREATER = auto()
    GREATER_EQUAL = auto()
    LESS = auto()
    LESS_EQUAL = auto()
    LOGICAL_AND = auto()
    LOGICAL_OR = auto()
    LOGICAL_XOR = auto()
    BITWISE_AND = auto()
    BITWISE_OR = auto()
    BITWISE_XOR = auto()
    LEFT_SHIFT = auto()
    RIGHT_SHIFT = auto()

    COPY = auto()
    ABS = auto()
    SIGN = auto()
    SQUARE = auto()
    SQRT = auto()
    RSQRT = auto()
    RECIPROCAL = auto()
    EXP = auto()
    LOG = auto()
    SIN = auto()
    ARCTAN = auto()
    ERF = auto()
    TANH = auto()
    SIGMOID = auto()
    RELU = auto()
    SILU = auto()
    SOFTPLUS = auto()
    MISH = auto()
    GELU = auto()
    GELU_APPRX_TANH = auto()
    GELU_APPRX_SIGMOID = auto()


_FIRST_ACTIVATION = list(Operator).index(Operator.COPY)
BINARY = tuple(Operator)[:_FIRST_ACTIVATION]
ACTIVATIONS = tuple(Operator)[_FIRST_ACTIVATION:]
BITWISE = BINARY[BINARY.index(Operator.BITWISE_AND) :]
ARITHMETIC = BINARY[: -len(BITWISE)]
COMPARISONS = BINARY[BINARY.index(Operator.EQUAL) : BINARY.index(Operator.LOGICAL_AND)]
UNARY = (Operator.ABS, Operator.SQUARE, Operator.RELU, Operator.RSQRT, Operator.RECIPROCAL)
"""What a stage of `tensor_scalar` can do without its operand."""


class Mode(StrEnum):
    """The members of the other enums of `nki.isa`."""

    IDLE = auto()
    RESET = auto()
    REDUCE = auto()
    RESET_REDUCE = auto()
    SKIP = auto()
    NONE = auto()
    SWDGE = auto()
    HWDGE = auto()
    DOUBLE_ROW = auto()


MEMBERS = {str(member): member for member in (*Operator, *Engine, *Mode)}

MODES = {
    "reduce_cmd": (Mode.IDLE, Mode.RESET, Mode.REDUCE, Mode.RESET_REDUCE),
    "oob_mode": (Mode.SKIP,),
    "dge_mode": (Mode.NONE, Mode.SWDGE, Mode.HWDGE),
    "perf_mode": (Mode.DOUBLE_ROW,),
}
"""What each keyword takes."""


@irdl_attr_definition
class MemoryAttr(EnumAttribute[Memory], SpacedOpaqueSyntaxAttribute):
    """The memory that holds a tile."""

    name = "nki.memory"


@irdl_attr_definition
class EngineAttr(EnumAttribute[Engine], SpacedOpaqueSyntaxAttribute):
    """The engine that runs an instruction."""

    name = "nki.engine"


@irdl_attr_definition
class OperatorAttr(EnumAttribute[Operator], SpacedOpaqueSyntaxAttribute):
    """The arithmetic that an instruction applies."""

    name = "nki.operator"


@irdl_attr_definition
class ModeAttr(EnumAttribute[Mode], SpacedOpaqueSyntaxAttribute):
    """How an instruction reduces, transfers or multiplies."""

    name = "nki.mode"


@irdl_attr_definition
class TileType(ParametrizedAttribute, TypeAttribute, ShapedType, ChipChecked):
    """A tile on chip, such as `!nki.tile<128x512xf32, sbuf>`: partitions, then free elements.

    Dimensions before the last two must be 1; `nki-drop-unit-dims` removes them. A `nki.view` gives a tile more
    free dimensions.
    """

    name = "nki.tile"

    shape: ArrayAttr[IntAttr]
    element_type: Attribute
    buffer: MemoryAttr

    def __init__(self, shape: Sequence[int], element_type: Attribute, memory: Memory = Memory.SBUF) -> None:
        super().__init__(ArrayAttr(map(IntAttr, shape)), element_type, MemoryAttr(memory))

    def get_num_dims(self) -> int:
        return len(self.shape)

    def get_shape(self) -> tuple[int, ...]:
        return tuple(size.data for size in self.shape)

    @property
    def memory(self) -> Memory:
        return self.buffer.data

    @property
    def partitions(self) -> int:
        return self.shape.data[-2].data

    @property
    def free(self) -> int:
        return self.shape.data[-1].data

    @property
    def bytes_per_partition(self) -> int:
        return self.free * element_size(self.element_type)

    @classmethod
    def parse_parameters(cls, parser: AttrParser) -> Sequence[Attribute]:
        with parser.in_angle_brackets():
            shape, element_type = parser.parse_ranked_shape()
            parser.parse_punctuation(",", " and the tile's memory, sbuf or psum")
            memory = parser.parse_str_enum(Memory)
        return ArrayAttr(map(IntAttr, shape)), element_type, MemoryAttr(memory)

    def print_parameters(self, printer: Printer) -> None:
        with printer.in_angle_brackets():
            printer.print_string(f"{dimensions(self.get_shape())}x")
            printer.print_attribute(self.element_type)
            printer.print_string(f", {self.memory}")

    def verify_for_chip(self, user: Operation) -> None:
        chip = chip_of(user, NeuronCore)
        self._check_parameters()
        if self.partitions > chip.partitions:
            raise Error(
                f"{self} has {self.partitions} partitions, but {chip.name} has {chip.partitions}",
                fix=f"split the first dimension into tiles of at most {chip.partitions}, "
                "or make the other dimension the partition dimension",
                kind="partition-count",
            )
        in_sbuf = self.memory is Memory.SBUF
        capacity = chip.sbuf_bytes if in_sbuf else chip.psum_tile_bytes
        if self.bytes_per_partition > capacity:
            holder = "SBUF" if in_sbuf else "a PSUM tile"
            raise Error(
                f"{self} takes {self.bytes_per_partition} bytes per partition, "
                f"but {holder} holds {capacity} on {chip.name}",
                fix=f"split the {self.free} free elements into tiles of at most "
                f"{capacity // element_size(self.element_type)}",
                kind=f"{self.memory}-overflow",
            )

    def _check_parameters(self) -> None:
        shape = self.get_shape()
        if len(shape) < 2 or min(shape) < 1:
            raise Error(
                f"{self} needs a partition and a free dimension, with static sizes of 1 or more",
                fix="write a vector as Nx1 or 1xN",
                kind="tile-rank",
            )
        for axis, size in enumerate(shape[:-2]):
            if size != 1:
                raise Error(
                    f"dimension {axis} of {self} has size {size}, "
                    "but only the last two dimensions may exceed 1",
                    fix="loop over that dimension, or merge it into the free dimension and take a nki.view",
                    kind="tile-rank",
                )
        if self.memory is Memory.HBM:
            raise Error(
                f"{self} is not on chip",
                fix="use sbuf or psum; data in HBM has a builtin tensor type",
                kind="memory-space",
            )
        check_element_type(self.element_type)


@cache  # printing a type is slow, and every rule asks
def check_element_type(element_type: Attribute) -> None:
    if str(element_type) not in DATA_TYPES:
        raise Error(
            f"a NeuronCore cannot hold {element_type}",
            fix=f"use one of {', '.join(DATA_TYPES)}",
            kind="element-type",
        )


def dimensions(shape: Sequence[int]) -> str:
    return "x".join(str(size) if size >= 0 else "?" for size in shape)


@cache
def element_size(element_type: Attribute) -> int:
    check_element_type(element_type)
    return DATA_TYPES[str(element_type)].size


@cache
def element_named(name: str) -> Attribute:
    """The type that `nki.language` calls `name`."""
    (spelling,) = (spelling for spelling, type in DATA_TYPES.items() if type.name == name)
    return Parser(Context(), spelling).parse_type()


def dtype_name(element_type: Attribute) -> str:
    return DATA_TYPES[str(element_type)].name


def element_of(value: SSAValue) -> Attribute:
    return shaped(value).element_type


def element_bytes(value: SSAValue) -> int:
    return element_size(element_of(value))


def shaped(value: SSAValue) -> TileType | TensorType:
    """The type of a tile, or of a tensor in HBM."""
    return cast(TileType | TensorType, value.type)


def memory_of(value: SSAValue) -> Memory:
    return value.type.memory if isinstance(value.type, TileType) else Memory.HBM


def extent(value: SSAValue) -> tuple[int, int]:
    """Partitions and free elements. A tensor counts as rows of its last dimension."""
    *leading, free = shaped(value).get_shape() or (1,)
    return prod(leading), free


BUFFER = base(TileType) | base(TensorType)
"""Instructions accept any memory here, so that the wrong one gets an error that explains it."""
