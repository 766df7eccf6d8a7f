"""Tiles that a compute kernel reaches outside a buffer's windows.

It may pack in place, move a pointer, or read a constant that some other wait shows to have arrived.
Such an access goes through a second buffer over the same bytes, all of which stays claimed. The proof then checks it
for races, as it does any two buffers that share memory.
"""

from __future__ import annotations

from collections import Counter
from typing import Any

from tilec.dialects import cb, tensix
from tilec.frontends.metalium.decoder import Window
from tilec.frontends.metalium.memory import Memory, Pointer, Queue
from tilec.frontends.metalium.statements import Statement, UntraceableError, statement
from tilec.support.diagnostics import Position

_TILES = {"input": "tile", "lhs": "lhs_tile", "rhs": "rhs_tile", "scaler": "scaler_tile", "output": "tile"}
"""The field that has the index into each buffer."""
_INDEXED = tensix.UnaryOp | tensix.PairOp | tensix.PackOp


class Views:
    def __init__(self, memory: Memory, windows: dict[Pointer, Window]) -> None:
        self._memory, self._windows = memory, windows
        self._loose = set[Pointer]()
        self._used: dict[Pointer, Position] = {}
        self.has_signals = False
        """Whether the threads have used a semaphore, which may stand in for a wait on a buffer."""
        self.packed = Counter[Queue]()
        """The tiles packed in order since the last push."""

    def move(self, pointer: Pointer, address: int) -> None:
        window = self._windows.setdefault(pointer, Window(pointer.buffer.address))
        if address != window.start:
            window.start = address
            self._loose.add(pointer)

    def placed(self, op: type, fields: dict[str, Any], at: Position) -> dict[str, Any]:
        """`fields`, with a view in place of each buffer that needs one."""
        self.has_signals |= issubclass(op, cb.QueueOp)
        if not issubclass(op, tensix.MathOp | tensix.PackOp) or issubclass(op, tensix.VectorOp):
            return fields
        for name in _TILES.keys() & fields.keys():
            queue, first = fields[name], fields.get(_TILES[name], 0)
            pointer, page = Pointer(queue, name == "output"), queue.layout.page_bytes
            window = self._windows.get(pointer) or Window(queue.address)
            if op is tensix.PackOp and fields.get("tile") is None:
                first = self.packed[queue]
                self.packed[queue] += fields["count"]
            is_own = Pointer(queue, not pointer.is_back) in self._windows
            is_in_place = is_own and (op is tensix.PackOp or self.has_signals) and first * page >= window.size
            is_unawaited = not (is_own or pointer.is_back or pointer in self._windows)
            if issubclass(op, _INDEXED) and (is_in_place or is_unawaited):
                self._loose.add(pointer)
            if pointer in self._loose:
                pages, rest = divmod(window.start - queue.address, page)
                if rest or not queue.holds(window.start) or not issubclass(op, _INDEXED):
                    raise UntraceableError(f"the kernel has moved a pointer of buffer {queue.index} by hand")
                self._used.setdefault(pointer, at)
                fields = fields | {name: self._memory.view(pointer), _TILES[name]: pages + first}
        return fields

    def around(self, statements: list[Statement]) -> list[Statement]:
        """With the claims of the views."""

        def on_each(*ops: type[cb.QueueOp]) -> list[Statement]:
            return [
                statement(op, at, buffer=self._memory.view(pointer), pages=pointer.buffer.layout.pages)
                for pointer, at in self._used.items()
                for op in ops
                if op is cb.ReserveBackOp or not pointer.is_back
            ]

        return [
            *on_each(cb.ReserveBackOp, cb.PushBackOp, cb.WaitFrontOp),
            *statements,
            *on_each(cb.PopFrontOp),
        ]
