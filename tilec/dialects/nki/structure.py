"""Kernels, and the tiles that they allocate."""

from typing import Self, cast

from xdsl.dialects.builtin import I64, IndexType, IntegerAttr
from xdsl.dialects.func import FuncOp
from xdsl.ir import Block, Region
from xdsl.irdl import IRDLOperation, irdl_op_definition, opt_prop_def, region_def, result_def, traits_def
from xdsl.parser import Parser
from xdsl.printer import Printer
from xdsl.traits import HasParent, NoTerminator, RecursiveMemoryEffect

from tilec.dialects.config import chip_of
from tilec.dialects.nki.attributes import TileType
from tilec.dialects.tile.syntax import integer
from tilec.dialects.traits import AllocatesResult
from tilec.hardware.nki import NeuronCore
from tilec.support.diagnostics import Error


@irdl_op_definition
class KernelOp(IRDLOperation):
    """A launch on one NeuronCore or, as `nki.kernel (%core) {...}`, on both of a logical core.

    Its body reaches the function's tensors, in HBM, by DMA. As in NKI, loops, branches and `tile.lookup` are
    evaluated when the kernel is traced. Only a loop up to a `nki.register_load` is left for the chip to run.
    """

    name = "nki.kernel"
    body = region_def("single_block")
    traits = traits_def(NoTerminator(), RecursiveMemoryEffect(), HasParent(FuncOp))

    def __init__(self, cores: int = 1) -> None:
        super().__init__(regions=[Region(Block(arg_types=[IndexType()] * (cores > 1)))])
        for core in self.body.block.args:
            core.name_hint = "core"

    @property
    def counts(self) -> tuple[int, ...]:
        """The values that each argument of its body takes."""
        return (2,) * len(self.body.block.args)

    @property
    def cores(self) -> int:
        return max(self.counts, default=1)

    def verify_(self) -> None:
        chip = chip_of(self, NeuronCore)
        if self.body.block.arg_types not in ((), (IndexType(),)):
            raise Error("a kernel's only argument is its core", self, fix="write nki.kernel (%core) {...}")
        if self.cores > chip.logical_cores:
            raise Error(f"{chip.name} runs a kernel on one core", self, fix="use trn2 or trn3", kind="engine")

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        cores = parser.parse_optional_comma_separated_list(
            Parser.Delimiter.PAREN, lambda: parser.parse_argument(expect_type=False).resolve(IndexType())
        )
        attributes = parser.parse_optional_attr_dict_with_keyword()
        body = parser.parse_region(cores)
        return cls.create(
            attributes=attributes.data if attributes else {},
            regions=[body if body.blocks else Region(Block())],
        )

    def print(self, printer: Printer) -> None:
        for core in self.body.block.args:
            printer.print_string(" ")
            with printer.in_parens():
                printer.print_block_argument(core, print_type=False)
        printer.print_op_attributes(self.attributes, print_keyword=True)
        printer.print_string(" ")
        printer.print_region(self.body, print_entry_block_args=False, print_empty_block=False)


@irdl_op_definition
class NdarrayOp(IRDLOperation):
    """A fresh, uninitialised tile: `%t = nki.ndarray : !nki.tile<128x512xf32, sbuf>`.

    It takes space from its first use to its last. AWS's compiler picks the address. `nki.ndarray list 8` is
    eight such tiles, of which a `nki.view` picks one.
    """

    name = "nki.ndarray"
    result = result_def(TileType)
    length = opt_prop_def(IntegerAttr[I64])
    traits = traits_def(AllocatesResult())
    assembly_format = "(`list` $length^)? attr-dict `:` type($result)"

    def __init__(self, type: TileType, length: int | None = None) -> None:
        super().__init__(
            result_types=[type], properties={"length": None if length is None else integer(length)}
        )

    @property
    def members(self) -> int | None:
        """None if it is no list."""
        return None if self.length is None else self.length.value.data

    @property
    def bytes(self) -> int:
        type = cast(TileType, self.result.type)
        return (self.members or 1) * type.partitions * type.bytes_per_partition

    def verify_(self) -> None:
        if self.members is not None and self.members < 1:
            raise Error(f"a list cannot have {self.members} tiles", self, fix="give it at least 1")
