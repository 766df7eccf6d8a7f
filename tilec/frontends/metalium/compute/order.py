"""Puts the packer's statements where they take effect, since it runs the kernel at a pace of its own."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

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
