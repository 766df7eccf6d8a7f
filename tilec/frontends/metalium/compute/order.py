"""Puts the packer's statements where they take effect, since it runs the kernel at a pace of its own."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from itertools import groupby

from tilec.dialects import cb, tensix
from tilec.frontends.metalium.statements import Statement

_PACKERS = {
    cb.ReserveBackOp,
    cb.PushBackOp,
    tensix.TileRegsWaitOp,
    tensix.TileRegsReleaseOp,
    tensix.PackOp,
    tensix.PackRowsOp,
    tensix.PackRowsInitOp,
    tensix.PackUntilizeUninitOp,
    tensix.ReduceUninitOp,
    tensix.ReconfigPackOp,
    tensix.PackL1AccOp,
    tensix.PackReluOp,
    tensix.PackMaskOp,
}


def in_order(statements: Iterable[Statement]) -> Iterator[Statement]:
    return _pops_first(_after_commits(statements))


def _pops_first(statements: Iterable[Statement]) -> Iterator[Statement]:
    """While the packer waits for room in a buffer, the unpacker goes on to the pop that makes it."""
    for _, run in groupby(statements, lambda each: each.form.op in (cb.ReserveBackOp, cb.PopFrontOp)):
        held = list[Statement]()
        for each in run:
            is_pop = each.form.op is cb.PopFrontOp
            if is_pop and any(
                it.form.fixed == each.form.fixed for it in held if it.form.op is cb.ReserveBackOp
            ):
                yield each
            else:
                held.append(each)
        yield from held


def _after_commits(statements: Iterable[Statement]) -> Iterator[Statement]:
    """Once the packer waits for the section that math still holds, it does nothing until the commit."""
    held, is_acquired, committed = list[Statement](), False, 0
    for each in statements:
        op = each.form.op
        is_blocked = held or (op is tensix.TileRegsWaitOp and is_acquired and not committed)
        committed += (op is tensix.TileRegsCommitOp) - (op is tensix.TileRegsReleaseOp)
        if is_blocked and (op in _PACKERS or each.form.fixed.get("packer")):
            held.append(each)
            continue
        yield each
        if op in (tensix.TileRegsAcquireOp, tensix.TileRegsCommitOp):
            is_acquired = op is tensix.TileRegsAcquireOp
            yield from held
            held = []
    yield from held
