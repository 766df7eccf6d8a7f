"""A launch reads only bytes of a tensor that have been written, and every element of a result is written."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import cache
from itertools import product
from typing import NamedTuple

import numpy as np
from xdsl.dialects import func
from xdsl.ir import Operation, SSAValue

from tilec.analysis.strided import Strided, cells_of
from tilec.analysis.tensix.addresses.sets import Transfers
from tilec.analysis.tensix.addresses.sites import Site
from tilec.analysis.tensix.addresses.tensors import TensorUse
from tilec.analysis.tensix.faults import Fault, name_of
from tilec.analysis.tensix.paging import Paging, paging_of
from tilec.dialects import tensix, tile
from tilec.dialects.tile.dispatch import host_ops
from tilec.hardware.formats import to_faces
from tilec.hardware.tensix import TILE, TensixChip
from tilec.ir.affine import is_known
from tilec.ir.pieces import Rows, TooLargeError
from tilec.support.diagnostics import Error
from tilec.support.findings import Findings

_EARLIER = -1 << 62
"""The rank of what an earlier launch wrote."""

_Ranked = tuple[Strided, Rows]


class _Unwritten(NamedTuple):
    """A read that may find nothing there, and the fault if one is sure to."""

    site: Site
    error: Error | None = None


def check_initialised(
    function: func.FuncOp,
    uses: Mapping[Operation, Mapping[SSAValue, TensorUse] | None],
    chip: TensixChip,
    findings: Findings,
) -> None:
    """`uses` has those of each program, or None where they are not known."""
    writers: dict[SSAValue, tuple[TensorUse, ...]] = {}
    """For each tensor that may still have gaps, the launches that have written to it."""
    is_full, check = cache(_is_full), cache(_check_reads)
    for op, site in host_ops(function):
        given: dict[SSAValue, SSAValue] = {}
        if isinstance(site, tile.DispatchOp):
            given.update(zip(site.callee.args, site.tensors, strict=True))
        if isinstance(op, tile.AllocOp):
            writers[op.result] = ()
        elif op.regions and uses.get(op) is None:
            writers.clear()
        elif isinstance(op, tensix.ProgramOp):
            for tensor, use in (uses[op] or {}).items():
                if (earlier := writers.get(tensor := given.get(tensor, tensor))) is not None:
                    if _is_read(use) and not is_full(earlier):
                        check(use, earlier)
                    writers[tensor] += (use,) * (bool(use.writers) and use not in earlier)
        elif isinstance(op, func.ReturnOp):
            for tensor in dict.fromkeys(map(tile.storage_of, op.operands)):
                if tensor in writers and not is_full(writers[tensor]):
                    _report_unwritten(tensor, writers[tensor], chip, findings)


def _is_read(use: TensorUse) -> bool:
    """What a launch reads over the shards that it also writes is like any other L1, which a run checks."""
    return bool(use.reads if use.writers else use.readers)


def _elements(paging: Paging, chip: TensixChip) -> Strided:
    """The bytes that hold elements, and not padding. In a block format, that is whole tiles."""
    stride, (matrices, rows, columns), (down, across) = paging.page_stride(chip), paging.shape, paging.tiles
    if not paging.tiled:
        (height, width), last = paging.grid, (columns - 1) % paging.page_shape[1] + 1
        down_rows = (height, width * stride)
        whole = [(0, [down_rows, (width - 1, stride), (paging.page_bytes, 1)])] * (width > 1)
        return Strided.of([*whole, ((width - 1) * stride, [down_rows, (last * paging.format.bits // 8, 1)])])
    if paging.format.is_block or not (rows % TILE or columns % TILE):
        return Strided.of([(0, [(paging.pages, stride), (paging.page_bytes, 1)])])
    sets, width = list[tuple[int, list[tuple[int, int]]]](), paging.format.bits // 8
    sides = (((0, size // TILE, TILE), (size // TILE, 1, size % TILE)) for size in (rows, columns))
    for (top, height, tall), (left, length, wide) in product(*sides):
        inside = to_faces(np.outer(np.arange(TILE) < tall, np.arange(TILE) < wide)).ravel()
        tiles = [(matrices, down * across * stride), (height, across * stride), (length, stride)]
        for start, stop in (
            np.flatnonzero(np.diff(inside, prepend=False, append=False)).reshape(-1, 2).tolist()
        ):
            first = (top * across + left) * stride + start * width
            sets += [(first, [*tiles, ((stop - start) * width, 1)])] * bool(height and length)
    return Strided.of(sets)


def _ranked(sets: Strided, rank: int) -> _Ranked:
    return sets, np.full(len(sets.starts), rank)


def _only(transfers: Transfers, chosen: Rows, ranks: Rows | int) -> _Ranked:
    return Strided(*(part[chosen] for part in transfers.bytes)), (ranks + np.zeros(len(chosen), int))[chosen]


def _written(uses: Sequence[TensorUse], surely: bool) -> list[_Ranked]:
    return [_only(use.written, use.written.is_exact | (not surely), _EARLIER) for use in uses]


def _gap(
    wanted: _Ranked, written: Sequence[_Ranked], within: Strided | None = None
) -> tuple[int, int] | None:
    """One of the wanted sets and an address in it that no write of a lower rank reaches."""
    parts = [wanted, *written, *([_ranked(within, 0)] if within else [])]
    cells = cells_of(Strided.joined([sets for sets, _ in parts]))
    ranks = np.concatenate([ranks for _, ranks in parts])
    part = np.repeat(np.arange(len(parts)), [len(ranks) for _, ranks in parts])
    first = cells.least(np.where((part > 0) & (part <= len(written)), ranks, -_EARLIER))
    counts = cells.any(part > len(written)) if within else np.ones(len(first), bool)
    is_gap = (part[cells.sets] == 0) & (ranks[cells.sets] < first[cells.cells]) & counts[cells.cells]
    if not is_gap.any():
        return None
    at = np.flatnonzero(is_gap)[cells.addresses[cells.cells[is_gap]].argmin()]
    return int(cells.sets[at]), int(cells.addresses[cells.cells[at]])


def _is_full(uses: tuple[TensorUse, ...]) -> bool:
    with suppress(TooLargeError):
        for use in uses[:1]:
            paging = paging_of(use.tensor)
            # Whole pages are the rule, and simpler sets than the elements of ragged tiles.
            pages = Strided.of(
                [(0, [(paging.pages, paging.page_stride(use.launch.chip)), (paging.page_bytes, 1)])]
            )
            wholes = (pages, _elements(paging, use.launch.chip))
            return any(_gap(_ranked(whole, 0), _written(uses, surely=True)) is None for whole in wholes)
    return False


def _check_reads(use: TensorUse, earlier: tuple[TensorUse, ...]) -> None:
    """A read is at fault if it finds nothing there whatever the data, and is left to a run if it may."""
    gaps: list[_Unwritten | None] = [_Unwritten(use.readers[0])]
    with suppress(TooLargeError):
        orders = [(it.transfers, it.ranks) for it in use.timelines if use.is_ordered]
        orders = orders or [(use.paged_reads if use.writers else use.read, 0)]
        gaps = [_unwritten_read(use, earlier, *order) for order in orders if not order[0].writes.all()]
    if (first := next(filter(None, gaps), None)) is None:
        return
    if first.error and all(gap and gap.error for gap in gaps):
        use.launch.findings.add(first.error)
    else:
        doubt = f"these bytes of {name_of(use.tensor)} have been written"
        use.leave(
            first.site, doubt, Fault.UNINITIALISED, *(it for each in (*earlier, use) for it in each.writers)
        )


def _unwritten_read(
    use: TensorUse, earlier: Sequence[TensorUse], transfers: Transfers, ranks: Rows | int
) -> _Unwritten | None:
    elements, reads = _elements(paging_of(use.tensor), use.launch.chip), ~transfers.writes
    own = _only(transfers, transfers.writes & transfers.is_exact, ranks)
    if not (gap := _gap(_only(transfers, reads, ranks), [own, *_written(earlier, surely=True)], elements)):
        return None
    site, exact = transfers.listed[transfers.sites[reads][gap[0]]], reads & transfers.is_exact
    maybe = _written([*earlier, *[use] * (not use.is_ordered)], surely=False)
    if not (certain := _gap(_only(transfers, exact, ranks), [own, *maybe], elements)):
        return _Unwritten(site)
    op, thread, _ = transfers.use(np.flatnonzero(exact)[certain[0]])
    message = f"{thread} reads {use.describe(certain[1])} of {name_of(use.tensor)}, which nothing has written"
    return _Unwritten(site, Fault.UNINITIALISED(message, op, "write it first, or read less"))


def _report_unwritten(
    tensor: SSAValue, uses: Sequence[TensorUse], chip: TensixChip, findings: Findings
) -> None:
    with suppress(TooLargeError):
        paging = paging_of(tensor)
        if gap := _gap(_ranked(_elements(paging, chip), 0), _written(uses, surely=False)):
            page, byte = divmod(gap[1], paging.page_stride(chip))
            message = f"{name_of(tensor)} is a result, but nothing writes byte {byte} of page {page}"
            return findings.add(Fault.UNWRITTEN_OUTPUT(message, tensor, "write every page"))
    sites = [(use, site) for use in uses for site in use.writers]
    use, site = next(((use, site) for use, site in sites if not all(map(is_known, site.numbers))), sites[0])
    return use.leave(site, f"this writes all that is left of {name_of(tensor)}", Fault.UNWRITTEN_OUTPUT)
