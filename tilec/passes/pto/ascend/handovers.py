"""Tiles that one pipe writes and another reads, and the copies that keep each to one reader."""

from collections import defaultdict
from dataclasses import dataclass

from xdsl.dialects import scf
from xdsl.ir import Block, Operation, SSAValue

from tilec.dialects import pto
from tilec.dialects.liveness import LiveIntervals
from tilec.dialects.pto import Location, Pipe, pipe_of, tile_of, tiles_of
from tilec.dialects.pto.buffers import may_overwrite, origin_of
from tilec.ir.builder import Builder
from tilec.ir.rewriting import ops_in
from tilec.passes.pto.ascend.drafts import last_user, tiles_in


@dataclass(frozen=True)
class Handover:
    """A place that `writer` fills at `first`, and that is free again once `readers` are past `last`."""

    tiles: list[SSAValue]
    """Those that lie there, in order. A sum is several."""
    first: Operation
    last: Operation
    writer: Pipe
    readers: tuple[Pipe, ...]

    @property
    def route(self) -> tuple[Pipe, tuple[Pipe, ...]]:
        return self.writer, self.readers


def handovers(kernel: pto.KernelOp) -> list[Handover]:
    """In program order."""
    places = defaultdict[SSAValue, list[SSAValue]](list)
    for value in tiles_in(kernel):
        places[origin_of(value)].append(value)
    found: list[Handover] = []
    for origin, tiles in places.items():
        first = origin.owner
        if isinstance(first, Operation) and first.parent and (writer := pipe_of(first)):
            pipes = {pipe_of(use.operation) for value in tiles for use in value.uses}
            if readers := tuple(pipe for pipe in Pipe if pipe in pipes and pipe is not writer):
                found.append(Handover(tiles, first, last_user(tiles, first.parent), writer, readers))
    return found


def insert_copies(kernel: pto.KernelOp, most_live: int) -> None:
    """Copy `vec` tiles, until a loop carries only those of the vector pipe and others have one reader.

    Each place that is handed over takes flags, so beyond `most_live` at once, tiles only pass through one.
    """
    for op in ops_in(kernel, pto.TStoreOp):
        if _is_vec(op.value) and not _can_store_directly(op.value):
            _copy_operand(op, 1)
    for loop in ops_in(kernel, scf.ForOp):
        _own_what_is_carried(loop)
    live, ends = LiveIntervals(kernel.body.block, tiles_of), defaultdict[object, list[int]](list)
    for each in handovers(kernel):
        others = [end for end in ends[each.route] if end > live.entry[each.first]]
        if len(others) < most_live or not _is_vec(each.tiles[0]):
            ends[each.route] = [*others, live.exit[each.last]]
        elif each.readers == (Pipe.V,):
            copy = Builder.after(each.first).insert(pto.TMovOp(each.tiles[0], tile_of(each.tiles[0])))
            copy.input.replace_uses_with_if(copy.result, lambda use, copy=copy: use.operation is not copy)
        elif each.writer is Pipe.V:
            for use in list(each.tiles[0].uses):
                if isinstance(use.operation, pto.TStoreOp):
                    _copy_operand(use.operation, use.index)


def _is_vec(value: SSAValue) -> bool:
    return isinstance(value.type, pto.TileType) and value.type.location is Location.VEC


def _is_computed_in(block: Block | None, value: SSAValue) -> bool:
    return isinstance(op := value.owner, Operation) and op.parent is block and pipe_of(op) is Pipe.V


def _can_store_directly(value: SSAValue) -> bool:
    users = [use.operation for use in value.uses]
    if isinstance(value.owner, pto.TLoadOp):
        return all(isinstance(op, pto.TStoreOp) for op in users)
    return origin_of(value) is value and not any(isinstance(op, scf.ForOp | scf.YieldOp) for op in users)


def _copy_operand(op: Operation, position: int) -> None:
    value = op.operands[position]
    op.operands[position] = Builder.before(op).value(pto.TMovOp(value, tile_of(value)))


def _own_what_is_carried(loop: scf.ForOp) -> None:
    """The first value and each later one share a place, so nothing else may need it."""
    body, end = loop.body.block, loop.body.block.last_op
    assert end is not None
    for position, value in enumerate(loop.operands):
        if _is_vec(value) and not (_is_computed_in(loop.parent, value) and value.has_one_use()):
            _copy_operand(loop, position)
    changed = [
        at for at, value in enumerate(end.operands) if _is_vec(value) and value is not body.args[at + 1]
    ]
    misplaced = [at for at in changed if not _can_replace(body.args[at + 1], end.operands[at], end)]
    for at in misplaced:
        if end.operands[at].owner is body:  # Its own place is about to be overwritten.
            _copy_operand(end, at)
    for at in misplaced:
        _copy_operand(end, at)


def _can_replace(old: SSAValue, new: SSAValue, end: Operation) -> bool:
    op, body = new.owner, end.parent
    if not _is_computed_in(body, new) or list(end.operands).count(new) > 1:
        return False
    assert isinstance(op, Operation) and body is not None
    if old.first_use is None:
        return True
    last = last_user([old], body)
    return may_overwrite(op, old) if last is op else last.is_before_in_block(op)
