"""What the DMA engines do: transfers to and from HBM, and all that passes between two cores."""

from abc import ABC
from math import prod
from typing import ClassVar, cast

from xdsl.dialects.builtin import I32, ArrayAttr, IntegerAttr
from xdsl.ir import SSAValue
from xdsl.irdl import irdl_op_definition, operand_def, opt_operand_def, opt_prop_def, prop_def

from tilec.dialects.nki import rules
from tilec.dialects.nki.attributes import (
    BUFFER,
    Engine,
    Memory,
    Mode,
    ModeAttr,
    dimensions,
    element_of,
    element_size,
    extent,
    memory_of,
)
from tilec.dialects.nki.keywords import Instruction
from tilec.dialects.nki.windows import ViewOp, shape_of
from tilec.hardware.nki import NeuronCore

TRANSPOSED_AXES = {2: (1, 0), 3: (2, 1, 0), 4: (3, 1, 2, 0)}
"""How `dma_transpose` permutes a source of each rank."""


class TransferOp(Instruction, ABC):
    """Its sources have as many elements as `dst`. `offsets` has one index, or one for each row of an indirect view."""

    ENGINES: ClassVar = (Engine.DMA,)

    oob_mode = opt_prop_def(ModeAttr)

    def check(self, chip: NeuronCore) -> None:
        dst, offsets = self.buffers["dst"], self.buffers.get("offsets")
        for value in (value for keyword, value in self.buffers.items() if keyword != "offsets"):
            if (read := prod(extent(value))) != (written := prod(extent(dst))):
                raise self.fault(
                    "shape-mismatch",
                    f"{self.function} reads {read} elements ({rules.describe(value)}) "
                    f"but writes {written} ({rules.describe(dst)})",
                    "slice both sides to one shape",
                )
            if offsets is not None and isinstance(value.owner, ViewOp) and value.owner.indirection:
                self._check_offsets(offsets, shape_of(value)[0])

    def _check_offsets(self, offsets: SSAValue, rows: int) -> None:
        rules.check_type(self, "offsets", ("i32", "ui32"))
        if memory_of(offsets) is not Memory.SBUF:
            raise self.fault("memory-space", "the offsets of a DMA are in SBUF", "dma_copy them there first")
        if extent(offsets) != (1, 1):
            rules.check_extent(self, "offsets", (rows, 1), f"they must move each of {rows} rows")


@irdl_op_definition
class DmaCopyOp(TransferOp):
    """Copy between HBM and SBUF, in row-major order, converting through f32 if types differ.

    An offset that is out of range is a fault, unless `oob_mode=skip`.
    """

    name = "nki.dma_copy"
    KEYWORDS: ClassVar = ("dst", "src", "offsets", "oob_mode", "dge_mode")

    dst = operand_def(BUFFER)
    src = operand_def(BUFFER)
    offsets = opt_operand_def(BUFFER)
    dge_mode = opt_prop_def(ModeAttr)

    def check(self, chip: NeuronCore) -> None:
        super().check(chip)
        if self.argument("dge_mode") is Mode.HWDGE:
            if chip.generation < 3:
                raise self.fault(
                    "engine", f"{chip.name} has no hardware for descriptors", "leave out dge_mode"
                )
            rules.check_same_type(self, "src")


@irdl_op_definition
class DmaComputeOp(TransferOp):
    """`dst = src + addend`, in f32, as a transfer."""

    name = "nki.dma_compute"
    KEYWORDS: ClassVar = ("dst", "src", "addend", "offsets", "oob_mode")

    dst = operand_def(BUFFER)
    src = operand_def(BUFFER)
    addend = operand_def(BUFFER)
    offsets = opt_operand_def(BUFFER)


@irdl_op_definition
class DmaTransposeOp(Instruction):
    """Load a block from HBM or SBUF into SBUF, transposed. From trn2 on. Views of rank 3 or 4 need `axes`."""

    name = "nki.dma_transpose"
    KEYWORDS: ClassVar = ("dst", "src", "axes", "dge_mode")
    ENGINES: ClassVar = (Engine.DMA,)

    dst = operand_def(BUFFER)
    src = operand_def(BUFFER)
    axes = opt_prop_def(ArrayAttr[IntegerAttr[I32]])
    dge_mode = opt_prop_def(ModeAttr)

    def check(self, chip: NeuronCore) -> None:
        if not chip.has_dma_transpose:
            raise self.fault("engine", f"{chip.name} has no dma_transpose", "use dma_copy, then nc_transpose")
        if memory_of(self.dst) is not Memory.SBUF:
            raise self.fault(
                "memory-space",
                "dst of dma_transpose is in HBM, but it writes only SBUF",
                "transpose into a tile, then store that with dma_copy",
            )
        if self.axes is None:
            rules.check_transposed(self, "src")
        else:
            self._check_axes(cast(tuple[int, ...], self.argument("axes")), shape_of(self.src))
        rules.check_same_type(self, "src")
        if element_size(element_type := element_of(self.src)) == 1:
            raise self.fault(
                "element-type",
                f"dma_transpose moves elements of 2 or 4 bytes, but {element_type} has 1",
                "use dma_copy, then nc_transpose",
            )

    def _check_axes(self, axes: tuple[int, ...], shape: tuple[int, ...]) -> None:
        if axes != TRANSPOSED_AXES.get(len(shape)) or shape_of(self.dst) != tuple(shape[n] for n in axes):
            raise self.fault(
                "shape-mismatch",
                f"dma_transpose cannot turn {dimensions(shape)} into {dimensions(shape_of(self.dst))} by {axes}",
                f"permute the source by one of {', '.join(map(str, TRANSPOSED_AXES.values()))}",
            )


class RendezvousOp(Instruction, ABC):
    """It waits for the other core to reach one like it."""

    ENGINES: ClassVar = (Engine.DMA,)
    GENERATION: ClassVar = 3

    def meets(self, other: "RendezvousOp") -> bool:
        return type(self) is type(other)


@irdl_op_definition
class CoreBarrierOp(RendezvousOp):
    """What either core did to the tensor of `data` before it comes ahead of what both do to that after it."""

    name = "nki.core_barrier"
    KEYWORDS: ClassVar = ("data",)

    data = operand_def(BUFFER)

    @property
    def reads(self) -> list[SSAValue]:
        return []

    def check(self, chip: NeuronCore) -> None:
        if memory_of(self.data) is not Memory.HBM:
            raise self.fault("memory-space", "cores share only HBM", "give core_barrier a tensor there")


@irdl_op_definition
class SendrecvOp(RendezvousOp):
    """Each core's `src` goes to the `dst` of the other, within SBUF."""

    name = "nki.sendrecv"
    KEYWORDS: ClassVar = ("src", "dst", "pipe_id")

    dst = operand_def(BUFFER)
    src = operand_def(BUFFER)
    pipe_id = prop_def(IntegerAttr[I32])

    def meets(self, other: RendezvousOp) -> bool:
        is_alike = isinstance(other, SendrecvOp) and self.pipe_id == other.pipe_id
        return is_alike and self.src.type == other.buffers["dst"].type

    def check(self, chip: NeuronCore) -> None:
        if any(memory_of(each) is not Memory.SBUF for each in self.operands):
            raise self.fault("memory-space", "sendrecv reaches only SBUF", "use core_barrier to share HBM")
        rules.check_elementwise(self, "src")
        rules.check_same_type(self, "src")
