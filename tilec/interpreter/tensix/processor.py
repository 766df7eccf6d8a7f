"""What a processor does to local L1 by itself: words, fills, copies and table entries."""

import numpy as np
from xdsl.ir import Operation

from tilec.analysis.footprints import pattern
from tilec.analysis.tensix import transfers
from tilec.analysis.tensix.faults import Fault, name_of
from tilec.dialects import cb
from tilec.dialects.tile.indexing import checked_index
from tilec.hardware.formats import DTYPES, Rounding, encode, to_faces
from tilec.hardware.tensix import TILE, Format
from tilec.interpreter.tensix.datapath import Datapath
from tilec.interpreter.tensix.memory import Runs
from tilec.interpreter.tensix.tensors import PagedTensor
from tilec.interpreter.tensix.tiles import Block, shadows_of_bytes, shadows_of_values
from tilec.support.findings import report


def _check_words(runs: Runs, width: int, op: Operation) -> None:
    if (runs.start | runs.pattern.size | runs.pattern.grain) % width:
        raise transfers.misaligned_words(op, width, runs.start, runs.pattern.size)


def load(path: Datapath, source: Runs, op: Operation) -> int:
    """An unsigned word."""
    _check_words(source, source.pattern.size, op)
    return path.word(source, op)


def fill(path: Datapath, target: Runs, value: int, width: int, op: Operation) -> None:
    _check_words(target, width, op)
    word = (value % (1 << 8 * width)).to_bytes(width, "little")
    target.store(path.constant(word * (target.pattern.bytes // width)))


def copy(source: Runs, target: Runs, op: Operation) -> None:
    if source.memory is target.memory and source.overlaps(target):
        report(transfers.copy_overlaps(op))
    target.store(source.load())


def iota(path: Datapath, target: Runs, axis: int, op: Operation) -> None:
    _check_words(target, Format.BF16.bits // 8, op)
    tile = to_faces(np.indices((TILE, TILE), np.float32)[axis])
    target.store(path.constant(encode(tile, Format.BF16, Rounding.HOST).tobytes()))


def flag_nans(path: Datapath, target: Runs, op: Operation) -> None:
    _check_words(target, Format.BF16.bits // 8, op)
    target.store(path.bytes(_nan_flags, target.pattern.bytes, target.load()))


def _nan_flags(stored: Block) -> Block:
    values, marks = stored.values.view(DTYPES[Format.BF16]), stored.undefined
    marks = None if marks is None else shadows_of_bytes(shadows_of_values(marks, Format.BF16), Format.BF16)
    return Block(np.isnan(values).astype(values.dtype).view(np.uint8), marks)


def read_entry(path: Datapath, page: Runs, table: PagedTensor, entry: int, op: cb.ReadEntryOp) -> int:
    """An entry of a table from a page of L1, which must really hold it: the proof relies on that."""
    paging = table.paging
    columns, is_flag = paging.shape[2], paging.format is not Format.I32
    if error := transfers.unfit_table(op):
        raise error
    if not 0 <= entry < paging.elements:
        raise transfers.no_such_entry(op, entry)
    width = DTYPES[paging.format].itemsize
    offset = 0 if is_flag else width * entry % page.pattern.size
    word = load(path, Runs(page.memory, page.start + offset, pattern(width)), op)
    start = entry // columns * table.stride + entry % columns * width
    if word != (true := int.from_bytes(table.data[start : start + width], "little")):
        message = (
            f"entry {entry} of {name_of(op.table)} is {true}, but the front page holds {word} in its place"
        )
        report(Fault.WRONG_ENTRY(message, op, "read the part of the table around that entry into the page"))
    if op.below:
        return checked_index(float(np.uint32(word).view(np.float32)), op.below)
    return int(word % (1 << 8 * width - 1) != 0) if is_flag else word
