"""Brings table entries from DRAM to the kernels whose loops and addresses depend on them."""

from dataclasses import dataclass
from typing import ClassVar

from xdsl.ir import Operation, SSAValue
from xdsl.rewriter import Rewriter

from tilec.analysis.tensix.paging import paging_of
from tilec.dialects import cb, noc, stage, tensix
from tilec.dialects.config import chip_of
from tilec.dialects.kernel import Engine
from tilec.dialects.tile import Index
from tilec.hardware.tensix import Format, TensixChip
from tilec.ir.rewriting import ops_in
from tilec.passes.tensix.split_kernels import slice_for
from tilec.passes.tensix.utils.builder import KernelBuilder
from tilec.passes.tensix.utils.kernel_pass import SPLIT_ENGINES, KernelPass

_ENTRIES_AHEAD = 16
"""How far the reader may run ahead of the compute kernel, so that entries never hold blocks up."""


@dataclass(frozen=True)
class ForwardLookupsPass(KernelPass):
    """Has the reader fetch the table entries that the compute kernel needs, as that cannot read DRAM."""

    name = "tensix-forward-lookups"

    def rewrite(self, kernel: tensix.KernelOp) -> None:
        lookups = ops_in(kernel, stage.LookupOp)
        needed = slice_for(kernel, Engine.COMPUTE) if lookups else set[Operation]()
        if lookups := [lookup for lookup in lookups if lookup in needed]:
            buffer = _declare(kernel, _ENTRIES_AHEAD)
            for lookup in lookups:
                _fetch(KernelBuilder.before(lookup), lookup, buffer)
                lookup.update(via=buffer)

    def reserve(self, kernel: tensix.KernelOp) -> None:
        """For this pass, and for the reader's and the writer's own buffers after the split."""
        for pages in (_ENTRIES_AHEAD, 1, 1) if ops_in(kernel, stage.LookupOp) else ():
            _declare(kernel, pages)


@dataclass(frozen=True)
class LowerLookupsPass(KernelPass):
    """Turns each `stage.lookup` into a `cb.read_entry`. The reader and the writer fetch their own."""

    name = "tensix-lower-lookups"
    ENGINES: ClassVar = SPLIT_ENGINES

    def rewrite(self, kernel: tensix.KernelOp) -> None:
        lookups = ops_in(kernel, stage.LookupOp)
        own = _declare(kernel, 1) if lookups and kernel.engine is not Engine.COMPUTE else None
        for lookup in lookups:
            code, buffer = KernelBuilder.before(lookup), own or lookup.via
            assert buffer is not None, f"{ForwardLookupsPass.name} must run before the split"
            if own is not None:
                _fetch(code, lookup, own)
            with code.consuming(buffer, 1):
                read = code.add(
                    cb.ReadEntryOp(buffer, lookup.table, lookup.entry, lookup.below), lookup.result.name_hint
                )
            Rewriter.replace_op(lookup, (), read.results)


def _declare(kernel: tensix.KernelOp, pages: int) -> SSAValue:
    owner = "compute" if kernel.engine is Engine.SEQUENTIAL else kernel.engine
    buffer = cb.BufferOp(pages, Format.I32, page_bytes=chip_of(kernel, TensixChip).dram_alignment)
    return KernelBuilder.declaring(kernel).add(buffer, f"{owner}_entries").result


def _fetch(code: KernelBuilder, lookup: stage.LookupOp, buffer: SSAValue) -> None:
    """Push the aligned chunk of DRAM around the entry. A page is padded to a whole number of chunks."""
    chunk, paging = cb.buffer_of(buffer).page_size, paging_of(lookup.table)
    if paging.format is Format.I32:
        page, offset = Index(), code.divide(lookup.entry, chunk * 8 // paging.format.bits) * chunk
    else:
        page, offset = Index.of(lookup.entry), Index()
    with code.producing(buffer, 1):
        code.call(noc.AsyncReadOp, lookup.table, page, code.write_pointer(buffer), chunk, offset)
        code.add(noc.AsyncReadBarrierOp())
