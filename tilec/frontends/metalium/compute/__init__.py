"""Turns the calls of a compute kernel into statements.

A call with no rule stands for the calls that it makes, if it does nothing else. Any other is untraced.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Mapping
from functools import cache, partial
from typing import Any

from tilec.dialects import cb, tensix
from tilec.dialects.kernel.fields import WORD_BYTES
from tilec.dialects.tensix import Along, Arithmetic, Broadcast, Core, Pool
from tilec.frontends.metalium import branches, release
from tilec.frontends.metalium.compute.calls import Callee, Step
from tilec.frontends.metalium.compute.order import in_order
from tilec.frontends.metalium.compute.rules import RULES, Context, Rule, nothing
from tilec.frontends.metalium.compute.runs import merged
from tilec.frontends.metalium.compute.vector import ALONG, POOLS, VectorDecoder, is_vector, raw_init
from tilec.frontends.metalium.compute.views import Views
from tilec.frontends.metalium.decoder import Decoder
from tilec.frontends.metalium.launches import Kernel
from tilec.frontends.metalium.memory import Memory, Pointer, Queue
from tilec.frontends.metalium.statements import Statement, UntraceableError
from tilec.frontends.metalium.tracing import Event, Site
from tilec.hardware.tensix import TILE, Format

_THREADS = ("UNPACK", "MATH", "PACK")
_QUEUE_THREADS = {"reserve_back": "PACK", "push_back": "PACK", "wait_front": "UNPACK", "pop_front": "UNPACK"}
_BUFFERS = {"srca", "srcb", "buffer", "input", "scaler", "output", "lhs", "rhs"}

_MAY_BE_EMPTY = r"UNPACK|MATH|PACK|(set|restore)_fp32_dest_acc"
"""They stand for what happens within them, even if that is nothing."""


class ComputeDecoder(Decoder):
    def __init__(self, memory: Memory, core: Core, kernel: Kernel, sites: Mapping[int, Site]) -> None:
        super().__init__(memory, core)
        self._sites, self._rules = sites, dict[Site, Rule | None]()
        self._callers = {sites[site.parent] for site in sites.values() if site.parent}
        self._tiles = release.tiles_of(kernel)
        self._vector = VectorDecoder(release.settings_of(kernel).approximate)
        self._views = Views(memory, self.windows)
        self._missing_threads = cache(self._threads_missed_by)
        self._context = Context(self._tiles, memory.tokens)

    def decode(self, events: Iterable[Event]) -> list[Statement]:
        return self._views.around(list(merged(in_order(super().decode(events)))))

    def event(self, site: Site, words: list[int]) -> None:
        if missing := self._missing_threads(site):
            raise UntraceableError(f"this call needs the {min(missing)} thread, which does not make it")
        if site.label == "pointers":
            for is_back, address in enumerate(words[1:]):
                self._views.move(Pointer(self.memory.queue(self.core, words[0]), bool(is_back)), address)
            return None
        if site.label == "push_back":
            del self._views.packed[self.memory.queue(self.core, words[0])]
        if site.label == "load":
            return self._read_word(words[0])
        if not site.label.startswith("["):
            return super().event(site, words)
        for op, fields in rule(*words) if (rule := self._rule(site)) else ():
            if not issubclass(op, tensix.VectorOp | cb.QueueOp):
                fields = fields | {
                    name: self._buffer(op, fields[name]) for name in fields if name in _BUFFERS
                }
            self.add(op, **self._views.placed(op, fields, site.position))
        return None

    def _threads_missed_by(self, site: Site) -> set[str]:
        """Those that have a part in a call, but that a section or a branch around it leaves out."""
        callee = Callee.of(site.label, "", "") if site.label.startswith("[") else None
        parts = [callee.name, *callee.sections] if callee else [_QUEUE_THREADS.get(site.label, "")]
        needed = {thread for thread in _THREADS for part in parts if re.match(rf"{thread}\b", part)}
        running = set(_THREADS).intersection(*branches.threads_at(site.lines))
        while site.parent:
            site = self._sites[site.parent]
            running &= {Callee.of(site.label, "", "").name} & set(_THREADS) or running
        return needed - running

    def _read_word(self, address: int) -> None:
        if not isinstance(queue := self.memory.region_at(self.core, address), Queue):
            raise UntraceableError("this reads L1 that belongs to no buffer")
        window = self.windows.get(Pointer(queue, False))
        tile, byte = divmod(
            (address - (window.start if window else queue.address)) % queue.size, queue.layout.page_bytes
        )
        self.add(tensix.ReadTileValueOp, input=queue, tile=tile, word=byte // WORD_BYTES)

    def _rule(self, site: Site) -> Rule | None:
        """None for a call that stands for those within it."""
        if site not in self._rules:
            caller = self._sites.get(site.parent)
            if caller and self._rule(caller):
                self._rules[site] = nothing
            else:
                outer = Callee.of(caller.label, "", "").name if caller else ""
                self._rules[site] = self._find(site, Callee.of(site.label, site.signature, outer))
        return self._rules[site]

    def _find(self, site: Site, callee: Callee) -> Rule | None:
        for pattern, rule in RULES.items():
            if match := re.fullmatch(pattern, callee.name):
                return partial(rule, self._context, callee, *match.groups())
        if re.fullmatch(_MAY_BE_EMPTY, callee.name) and not callee.sections:
            return None
        if callee.name == "PACK" and "get_packer_dest_offset" in "".join(callee.sections):
            return nothing  # It points the vector unit at the packer's section, as `packer` implies.
        if vector := callee if callee.name not in _THREADS and is_vector(callee) else raw_init(callee):
            return lambda *words: self._vector.decode(vector, list(words))
        return None if site in self._callers and not callee.sections else partial(_unknown, callee)

    def _buffer(self, op: type, index: int) -> Queue:
        queue, tiles = self.memory.queue(self.core, index), self._tiles[index]
        if not issubclass(op, tensix.HwStartupOp | tensix.ReconfigOp):
            if tiles.format not in tuple(Format):
                raise UntraceableError(f"buffer {index} holds {tiles.format}, which tilec does not know")
            if tiles.shape != (TILE, TILE):
                raise UntraceableError(f"buffer {index} has tiles smaller than {TILE}x{TILE}")
        return queue


def _unknown(callee: Callee, *_: int) -> Iterable[Step]:
    name = f"this {callee.name}(...)" if callee.name in _THREADS else callee.name
    raise UntraceableError(f"tilec does not know what {name} does")
