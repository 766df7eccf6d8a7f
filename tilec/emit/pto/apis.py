"""How the two C++ APIs, and the driver's plain loops, spell tiles and ops, and what each lacks."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import ClassVar

from xdsl.dialects import func
from xdsl.dialects.builtin import TensorType, bf16
from xdsl.ir import Attribute, Operation, SSAValue

from tilec.dialects import pto
from tilec.dialects.pto import Layout, Location, TileType, tile_of
from tilec.hardware.pto import ACCUMULATOR_TYPE, DataType
from tilec.support.diagnostics import Error


class Api(ABC):
    name: ClassVar[str]
    header: ClassVar[str]
    includes: ClassVar[tuple[str, ...]] = ()
    """The other headers of tilec's that this one alone needs."""
    standard: ClassVar[str]
    ELEMENTS: ClassVar[Mapping[str, str]]
    NATIVE: ClassVar[frozenset[str]]
    """The ops that are called as they are. The header composes the others, in the namespace `tilec`."""

    def element(self, type: Attribute) -> str:
        if str(type) not in self.ELEMENTS:
            others = [f"--api {api.name}" for api in APIS.values() if str(type) in api.ELEMENTS]
            raise self.lacks(f"type for {type}", f"use {' or '.join(others or self.ELEMENTS)}")
        return self.ELEMENTS[str(type)]

    def preamble(self, function: Operation) -> str:
        return f'#include "{self.header}"'

    @abstractmethod
    def tile(self, type: TileType) -> str:
        """The C++ type that holds a tile's valid region."""

    def call(self, op: Operation) -> str:
        """The function that does `op`. It takes the result first."""
        name = mnemonic(op)
        return name if name in self.NATIVE else f"tilec::{name}"

    def copy(self, target: str, source: str, type: TileType) -> str:
        return f"{target} = {source};"

    def lacks(self, what: str, fix: str) -> Error:
        return Error(f"the {self.name} API has no {what}", fix=fix, kind="not-in-api")


def element_types(function: Operation) -> dict[Attribute, SSAValue]:
    """Each that the tensors and tiles of its module have, with the first value that has it."""
    module, found = function.get_toplevel_object(), dict[Attribute, SSAValue]()
    for op in module.walk():
        for value in (*(op.args if isinstance(op, func.FuncOp) and op.body.blocks else ()), *op.results):
            if isinstance(value.type, TileType | TensorType):
                found.setdefault(value.type.element_type, value)
    return found


def mnemonic(op: Operation) -> str:
    return op.name.removeprefix("pto.").upper()


def _matmul_types(op: pto.MatmulOperation) -> tuple[DataType, DataType]:
    return tile_of(op.lhs).data_type, tile_of(op.result).data_type


def _narrows_to_integer(op: pto.TCvtOp) -> bool:
    source, result = tile_of(op.input).data_type, tile_of(op.result).data_type
    return not result.is_float and (source.is_float or source.bits >= result.bits)


_SHARED = "TADD TSUB TMUL TMAX TEXP TRECIP TMULS TEXPANDS TMATMUL TMATMUL_ACC"


class Linx(Api):
    """Linx takes a matmul's n and k from the physical shape, so every tile is exactly its valid region."""

    name = "linx"
    header = "tilec_linx.hpp"
    standard = "c++17"
    ELEMENTS = {
        "f32": "float",
        "f64": "double",
        "i8": "signed char",
        "i16": "short",
        "i32": "int",
        "i64": "long long",
        "ui8": "unsigned char",
        "ui16": "unsigned short",
        "ui32": "unsigned",
        "ui64": "unsigned long long",
    }
    NATIVE = frozenset(f"{_SHARED} TCVT TMOV TROWSUM TROWMAX".split())

    def tile(self, type: TileType) -> str:
        parameters = f"{self.element(type.element_type)}, {type.valid[0]}, {type.valid[1]}"
        if type.location is not Location.VEC:
            return f"Tile{type.location.title()}<{parameters}>"
        return f"Tile<Location::Vec, {parameters}{', BLayout::ColMajor' * (type.layout is Layout.COL_MAJOR)}>"

    def call(self, op: Operation) -> str:
        if isinstance(op, pto.MatmulOperation) and _matmul_types(op)[1].bits != ACCUMULATOR_TYPE.bits:
            raise self.lacks(f"{mnemonic(op)} into {_matmul_types(op)[1].name}", "accumulate in 32 bits")
        if isinstance(op, pto.TMovOp) and op.input.type != op.result.type:
            return "TCVT"  # as Linx's own kernels move between locations
        if isinstance(op, pto.TCvtOp) and _narrows_to_integer(op):
            return "tilec::TCVT"
        return super().call(op)


class PtoIsa(Api):
    """The header's aliases pad each valid region to whole blocks and fractals."""

    name = "pto-isa"
    header = "tilec_pto_isa.hpp"
    standard = "c++20"
    ELEMENTS = {
        "f32": "float",
        "f16": "half",
        "bf16": "bfloat16_t",
        **{f"i{bits}": f"int{bits}_t" for bits in (8, 16, 32)},
        **{f"ui{bits}": f"uint{bits}_t" for bits in (8, 16, 32)},
    }
    NATIVE = frozenset(
        f"{_SHARED} TDIV TMIN TLOG TRSQRT TRELU TNEG TABS TADDS TMAXS TDIVS "
        "TCOLSUM TCOLMAX TROWEXPAND TCOLEXPAND".split()
    )
    _MATMULS = (
        (DataType.INT8, DataType.INT32),
        *((operand, DataType.FP32) for operand in (DataType.FP16, DataType.BF16, DataType.FP32)),
    )

    def preamble(self, function: Operation) -> str:
        strict = "#define PTO_CPU_SIM_ENABLE_BF16  // Or the CPU simulator might take bf16 for f16.\n"
        return strict * (bf16 in element_types(function)) + super().preamble(function)

    def tile(self, type: TileType) -> str:
        return f"tilec::{type.location.title()}<{self.element(type.element_type)}, {type.valid[0]}, {type.valid[1]}>"

    def call(self, op: Operation) -> str:
        if isinstance(op, pto.MatmulOperation) and (types := _matmul_types(op)) not in self._MATMULS:
            raise self.lacks(
                f"{mnemonic(op)} of {types[0].name} into {types[1].name}",
                "multiply i8 into i32, or f16, bf16 or f32 into f32; or use --api linx",
            )
        if isinstance(op, pto.ReduceOperation) and not tile_of(op.input).data_type.is_float:
            return f"tilec::{mnemonic(op)}"
        return super().call(op)

    def copy(self, target: str, source: str, type: TileType) -> str:
        if type.location is not Location.VEC:
            raise self.lacks(
                f"TMOV from {type.location} to {type.location}", "carry a vec tile round the loop"
            )
        return f"tilec::TMOV({target}, {source});"


class Scalar(Api):
    """Ordinary loops over another API's element types."""

    def __init__(self, api: Api) -> None:
        self.api = api

    def element(self, type: Attribute) -> str:
        return self.api.element(type)

    def tile(self, type: TileType) -> str:
        return f"scalar::Tile<{self.element(type.element_type)}, {type.valid[0]}, {type.valid[1]}>"

    def call(self, op: Operation) -> str:
        return f"scalar::{mnemonic(op)}"


APIS: dict[str, Api] = {api.name: api for api in (Linx(), PtoIsa())}
