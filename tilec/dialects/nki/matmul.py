"""The Tensor Engine's products, and the microscaled operands of one of them."""

from abc import ABC
from typing import ClassVar, cast

from xdsl.dialects.builtin import I32, ArrayAttr, BoolAttr, IntegerAttr, f32, i1
from xdsl.irdl import irdl_op_definition, operand_def, opt_operand_def, opt_prop_def

from tilec.dialects.nki import rules
from tilec.dialects.nki.attributes import (
    BUFFER,
    Engine,
    Memory,
    ModeAttr,
    element_bytes,
    element_of,
    element_size,
    extent,
    memory_of,
)
from tilec.dialects.nki.keywords import Instruction
from tilec.dialects.nki.windows import shape_of
from tilec.hardware.nki import DATA_TYPES, MX_GROUP, NeuronCore

_BOTH_E4M3 = {"f8E4M3", "f8E4M3FN"}
_PACKED = [spelling for spelling in DATA_TYPES if spelling.startswith("vector")]


class ProductOp(Instruction, ABC):
    """`dst[M, N] = stationary[K, M].T @ moving[K, N]`. `tile_size` confines it to part of the array."""

    ENGINES: ClassVar = (Engine.TENSOR,)
    PAIRED: ClassVar = ("stationary", "moving")

    dst = operand_def(BUFFER)
    stationary = operand_def(BUFFER)
    moving = operand_def(BUFFER)
    accumulate = opt_operand_def(i1)
    accumulate_literal = opt_prop_def(BoolAttr)
    tile_position = opt_prop_def(ArrayAttr[IntegerAttr[I32]])
    tile_size = opt_prop_def(ArrayAttr[IntegerAttr[I32]])

    @property
    def rows(self) -> int:
        """How many elements of K lie side by side in a partition."""
        return 1

    @property
    def depth(self) -> int:
        """K."""
        return extent(self.moving)[0] * self.rows

    def check(self, chip: NeuronCore) -> None:
        (k, m), (moving_k, n) = ((p, f // self.rows) for p, f in map(extent, (self.stationary, self.moving)))
        if k != moving_k:
            raise self.fault(
                "matmul-layout",
                f"{self.function} contracts over partitions, but stationary ({k}x{m}) has {k} "
                f"and moving ({moving_k}x{n}) has {moving_k}",
                "pass KxM and KxN: transpose the operand whose K is its free dimension",
            )
        if m > chip.stationary_free:
            raise self.fault(
                "matmul-size",
                f"stationary has {m} free elements, but the Tensor Engine holds {chip.stationary_free}",
                f"multiply slices of at most {chip.stationary_free}, or swap the operands",
            )
        result_type = element_of(self.dst)
        if n > (widest := chip.psum_tile_bytes // element_size(result_type)):
            raise self.fault(
                "matmul-size",
                f"moving has {n} free elements, but {chip.name} takes {widest} for a result in {result_type}",
                f"multiply slices of at most {widest}",
            )
        rules.check_extent(self, "dst", (m, n), f"stationary.T @ moving is {m}x{k} @ {k}x{n}")
        rules.check_together(self, "tile_position", "tile_size")
        if self.tile_size is not None:
            self._check_tiling((k, m), chip)

    def _check_tiling(self, used: tuple[int, int], chip: NeuronCore) -> None:
        starts, sizes = (
            cast(tuple[int, ...], self.argument(each)) for each in ("tile_position", "tile_size")
        )
        if not len(starts) == len(sizes) == 2 or any(
            need > size or start not in range(0, chip.partitions, size)
            for need, start, size in zip(used, starts, sizes, strict=True)
        ):
            raise self.fault(
                "matmul-size",
                f"a stationary of {used[0]}x{used[1]} has no place in a tile of {list(sizes)} at {list(starts)}",
                "make tile_size hold it, and tile_position a multiple of tile_size",
            )


@irdl_op_definition
class NcMatmulOp(ProductOp):
    """`dst[M, N] = stationary[K, M].T @ moving[K, N]`, from SBUF into PSUM.

    `accumulate=false` starts a group and `true` adds to it; an i1 value chooses at trace time.
    Without the argument, the first matmul into a place overwrites and later ones add.
    With `perf_mode=double_row`, the operands are fp8 of Kx2xM and Kx2xN. With `is_transpose`, `moving` is a
    permutation, and values pass bit for bit.
    """

    name = "nki.nc_matmul"
    KEYWORDS: ClassVar = (
        *("dst", "stationary", "moving", "is_transpose"),
        *("accumulate", "tile_position", "tile_size", "perf_mode"),
    )

    is_transpose = opt_prop_def(BoolAttr)
    perf_mode = opt_prop_def(ModeAttr)

    @property
    def rows(self) -> int:
        return 1 if self.perf_mode is None else 2

    def check(self, chip: NeuronCore) -> None:
        self._check_types(chip)
        for keyword in self.PAIRED if self.perf_mode is not None else ():
            value = self.buffers[keyword]
            if chip.generation < 3 or shape_of(value)[1] != 2 or element_bytes(value) != 1:
                raise self.fault(
                    "matmul-layout",
                    f"{keyword} cannot be multiplied by double rows on {chip.name}",
                    "from trn2 on, give it fp8 with a first free dimension of 2",
                )
        super().check(chip)

    def _check_types(self, chip: NeuronCore) -> None:
        left, right = map(element_of, (self.stationary, self.moving))
        keeps_type = self.argument("is_transpose") and chip.has_exact_tensor_transpose
        for keyword, value in self.buffers.items():
            results = [str(left)] if keeps_type else chip.matmul_result_types
            if str(element_of(value)) not in (
                allowed := results if keyword == "dst" else chip.matmul_operand_types
            ):
                raise self.fault(
                    "element-type",
                    f"{keyword} of nc_matmul cannot be {element_of(value)} on {chip.name}",
                    f"use {' or '.join(allowed)}",
                )
        if left != right and (f32 in (left, right) or {str(left), str(right)} == _BOTH_E4M3):
            raise self.fault(
                "element-type",
                f"nc_matmul cannot pair {left} with {right}",
                "convert one operand with tensor_copy",
            )


def scale_partitions(partitions: int, chip: NeuronCore) -> list[int]:
    """Where the scale of each group of partitions lies: at the top of the group's own quadrant."""
    groups = (divmod(first, chip.quadrant_partitions) for first in range(0, partitions, MX_GROUP[0]))
    return [quadrant * chip.quadrant_partitions + lane // MX_GROUP[0] for quadrant, lane in groups]


def _check_scaled(op: Instruction, keyword: str, chip: NeuronCore) -> None:
    rules.check_type(op, keyword, _PACKED)
    rules.check_type(op, scale := f"{keyword}_scale", ("ui8", "f8E8M0FNU"))
    (partitions, free), (rows, columns) = extent(op.buffers[keyword]), extent(op.buffers[scale])
    least = scale_partitions(partitions, chip)[-1] + 1
    if partitions % chip.quadrant_partitions or rows < least or columns != free:
        raise op.fault(
            "shape-mismatch",
            f"{keyword} of {op.function} is {partitions}x{free}, and {scale} {rows}x{columns}",
            f"give it whole quadrants of {chip.quadrant_partitions}, and scales of at least {least}x{free}",
        )


@irdl_op_definition
class NcMatmulMxOp(ProductOp):
    """As `nki.nc_matmul`, of elements that pack four values of K. Each 8 partitions of one have a scale."""

    name = "nki.nc_matmul_mx"
    KEYWORDS: ClassVar = (
        *("dst", "stationary", "moving", "stationary_scale", "moving_scale"),
        *("tile_position", "tile_size", "accumulate"),
    )
    GENERATION: ClassVar = 4

    stationary_scale = operand_def(BUFFER)
    moving_scale = operand_def(BUFFER)

    @property
    def depth(self) -> int:
        return super().depth * MX_GROUP[1]

    def check(self, chip: NeuronCore) -> None:
        rules.check_type(self, "dst", chip.matmul_result_types)
        for keyword in self.PAIRED:
            _check_scaled(self, keyword, chip)
        super().check(chip)


@irdl_op_definition
class QuantizeMxOp(Instruction):
    """Round 16-bit floats to packed fp8, with a scale for each group: the operands of `nki.nc_matmul_mx`."""

    name = "nki.quantize_mx"
    KEYWORDS: ClassVar = ("dst", "src", "dst_scale")
    OUTPUTS: ClassVar = ("dst", "dst_scale")
    ENGINES: ClassVar = (Engine.VECTOR,)
    GENERATION: ClassVar = 4

    dst = operand_def(BUFFER)
    src = operand_def(BUFFER)
    dst_scale = operand_def(BUFFER)

    def check(self, chip: NeuronCore) -> None:
        rules.check_type(self, "src", ("bf16", "f16"))
        rules.check_type(self, "dst", _PACKED[:2])
        _check_scaled(self, "dst", chip)
        partitions, free = extent(self.dst)
        rules.check_extent(self, "src", (partitions, free * MX_GROUP[1]), f"dst packs {free} fours")
        if any(memory_of(each) is Memory.PSUM for each in self.operands):
            raise self.fault("memory-space", "quantize_mx does not reach PSUM", "use tiles in SBUF")
