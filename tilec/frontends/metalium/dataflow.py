"""Turns the events of a reader or a writer into statements."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from functools import cache
from typing import Any, NamedTuple

from tilec.analysis.tensix.paging import paging_of_type
from tilec.dialects import noc
from tilec.dialects.kernel import StatementOp
from tilec.dialects.kernel.fields import WORD, WORD_BYTES
from tilec.dialects.tensix import Core
from tilec.frontends.metalium import release
from tilec.frontends.metalium.decoder import GIVEN_UP, Decoder
from tilec.frontends.metalium.launches import Tensor
from tilec.frontends.metalium.memory import Base, Memory, Pointer, Semaphore
from tilec.frontends.metalium.statements import Statement, UntraceableError, statement
from tilec.frontends.metalium.tensors import type_of
from tilec.frontends.metalium.tracing import Event, Site
from tilec.hardware.tensix import Format, TensixChip

_BARRIERS = {
    "read_barrier": noc.AsyncReadBarrierOp,
    "write_barrier": noc.AsyncWriteBarrierOp,
    "writes_flushed": noc.AsyncWritesFlushedOp,
    "posted_writes_flushed": noc.AsyncWritesFlushedOp,
    "atomic_barrier": noc.AsyncAtomicBarrierOp,
    "full_barrier": noc.AsyncFullBarrierOp,
}
_SEMAPHORE_OPS = {
    op.name.partition(".")[2]: op
    for op in (noc.SemaphoreWaitOp, noc.SemaphoreWaitMinOp, noc.SemaphoreUpOp, noc.SemaphoreDownOp)
}
_CONSTANT, _COMPUTED, _ADDED = range(3)
"""The source of a store that copies nothing."""


class _Command(NamedTuple):
    """What the NoC is told to do. `near` is an address in the local L1, or the value to send."""

    noc: int
    transaction: int
    posted: int
    cast: int
    """1 for a multicast, and 2 for one that includes its sender."""
    dests: int
    nodes: int
    far: int
    near: int
    size: int  # type: ignore


class DataflowDecoder(Decoder):
    def __init__(self, memory: Memory, core: Core, own_noc: int, chip: TensixChip) -> None:
        super().__init__(memory, core)
        self.own_noc, self.chip, self.mock = own_noc, chip, release.MOCKS[chip.name]
        self._banks = cache(self._banks_of)

    def decode(self, events: Iterable[Event]) -> list[Statement]:
        return super().decode(
            _whole_runs(_without_copied_loads(_whole_transfers(events, self.chip.noc_packet_bytes)))
        )

    def event(self, site: Site, words: list[int]) -> None:
        match label := site.label:
            case "read" | "write" | "increment" | "inline":
                self._command(label, _Command(*words))
            case "load":
                self._load(*words)
            case "store":
                self._store(*words)
            case "iota":
                self.add(
                    noc.LocalIotaOp, axis=words[1], **self._span("target", words[0], Format.BF16.tile_bytes)
                )
            case "flag_nans":
                self.add(noc.LocalFlagNansOp, **self._span("target", words[0], words[1]), size=words[1])
            case _ if label in _BARRIERS:
                fields = self._route(words[0], label.startswith("posted")) | (
                    {"transaction": words[1] - 1} if words[1] else {}
                )
                self.add(_BARRIERS[label], **fields)
            case _ if label in _SEMAPHORE_OPS:
                self.add(
                    _SEMAPHORE_OPS[label], semaphore=self._semaphore(words[0], [self.core]), value=words[1]
                )
            case _:
                super().event(site, words)

    def _route(self, network: int, posted: int) -> dict[str, Any]:
        return ({} if network == self.own_noc else {"noc": network}) | ({"posted": True} if posted else {})

    def _semaphore(self, address: int, cores: list[Core]) -> Semaphore:
        if (semaphore := self.memory.semaphore(address, cores)) is None:
            raise UntraceableError("this uses a word of plain L1 as a semaphore")
        return semaphore

    def _pointer(
        self, address: int, size: int, is_written: bool, core: Core | None = None
    ) -> tuple[Pointer | Base, int]:
        """From the end of a buffer whose window has these bytes, or else from the start of what has them on `core`."""
        found, core = None, core or self.core
        for pointer, window in self.windows.items():
            if window.start <= address <= window.start + window.size - size and core in pointer.buffer.cores:
                found = pointer, address - window.start
                if pointer.is_back == is_written:
                    break
        if found:
            return found
        if (region := self.memory.region_at(core, address)) is None:
            raise UntraceableError("this touches L1 that belongs to no buffer or shard")
        return Base(region), address - region.address

    def _span(self, role: str, address: int, size: int, core: Core | None = None) -> dict[str, Any]:
        pointer, offset = self._pointer(address, size, role == "target", core)
        return {role: pointer, f"{role}_offset": offset}

    def _load(self, address: int, size: int) -> None:
        if address in release.SEMAPHORES:
            raise UntraceableError("this reads a semaphore without waiting on it")
        width = _widest(address, size)
        for at in range(address, address + size, width):
            self.add(noc.LocalLoadOp, **self._span("source", at, width), width=width)

    def _store(self, address: int, width: int, value: int, source: int, size: int) -> None:
        if semaphore := self.memory.semaphore(address, [self.core]):
            if source == _ADDED:
                return self._add_to(semaphore, value)
            if source != _CONSTANT:
                raise UntraceableError("this sets a semaphore to a value that depends on data")
            return self.add(noc.SemaphoreSetOp, semaphore=semaphore, value=value)
        target = self._span("target", address, size)
        if source in (_COMPUTED, _ADDED):
            return self.add(noc.LocalOpaqueOp, **target, size=size)
        if source != _CONSTANT:
            return self.add(noc.LocalCopyOp, **self._span("source", source, size), **target, size=size)
        if size == width:
            return self.add(noc.LocalStoreOp, value=value, **target, width=width)
        return self.add(noc.LocalFillOp, value=value, **target, size=size, width=width)

    def _add_to(self, semaphore: Semaphore, value: int) -> None:
        if value < WORD // 2:
            return self.add(noc.SemaphoreUpOp, semaphore=semaphore, value=value)
        fields = {"semaphore": semaphore, "value": WORD - value}
        last = self.statements[-1:]
        if (
            last != [statement(noc.SemaphoreWaitMinOp, each.form.position, **fields) for each in last]
            or not last
        ):
            raise UntraceableError("this subtracts from a semaphore without waiting for as much")
        self.statements.pop()
        return self.add(noc.SemaphoreDownOp, **fields)

    def _command(self, kind: str, command: _Command) -> None:
        fields = self._route(command.noc, command.posted) | (
            {"transaction": command.transaction} if command.transaction else {}
        )
        x, y = command.nodes & 63, command.nodes >> 6 & 63
        if y == release.DRAM_ROW and not command.cast and kind in ("read", "write"):
            return self._pages(kind, command, x, fields)
        if command.cast:
            cores, where = self._rectangle(command)
        elif core := self.mock.core_at(x, y):
            cores, where = [core], {"row": core[0], "column": core[1]}
            if kind in ("read", "write") and self._is_paged(command, core):
                return self._pages(kind, command, core, fields)
        else:
            raise UntraceableError(f"this addresses node {x}-{y} of the NoC, which is no worker and no bank")
        self.memory.reached.update(cores)
        fields |= where
        if kind in ("increment", "inline"):
            ops = (
                (noc.SemaphoreIncOp, noc.SemaphoreIncMulticastOp)
                if kind == "increment"
                else (noc.SemaphoreWriteOp, None)
            )
            return self._add_if_known(
                ops[bool(command.cast)],
                semaphore=self._semaphore(command.far, cores),
                value=command.near,
                **fields,
            )
        if kind == "write" and command.far in release.SEMAPHORES:
            source, target = self._semaphore(command.near, [self.core]), self._semaphore(command.far, cores)
            return self._add_if_known(
                noc.SemaphoreSetMulticastOp if command.cast else noc.SemaphoreSetRemoteOp,
                source=source,
                target=target,
                **fields,
            )
        roles = ("target", "source") if kind == "read" else ("source", "target")
        other = next(
            (core for core in self.memory.holders(cores, command.far) if core != self.core), cores[0]
        )
        spans = self._span(roles[0], command.near, command.size) | self._span(
            roles[1], command.far, command.size, other
        )
        op = (
            noc.AsyncReadL1Op
            if kind == "read"
            else noc.AsyncWriteMulticastOp
            if command.cast
            else noc.AsyncWriteL1Op
        )
        return self._add_if_known(op, **spans, size=command.size, **fields)

    def _add_if_known(self, op: type[StatementOp] | None, /, **fields: Any) -> None:
        if op is None or not fields.keys() <= op.declared_fields().keys():
            raise UntraceableError(GIVEN_UP["command"])
        self.add(op, **fields)

    def _rectangle(self, command: _Command) -> tuple[list[Core], dict[str, Any]]:
        last_x, last_y, first_x, first_y = (command.nodes >> shift & 63 for shift in (0, 6, 12, 18))
        # NoC 1 runs the other way, and a rectangle that is given backwards wraps round the chip.
        (left, right), (top, bottom) = (
            (first_x, last_x)[:: 1 - 2 * command.noc],
            (first_y, last_y)[:: 1 - 2 * command.noc],
        )
        start, end = self.mock.core_at(left, top), self.mock.core_at(right, bottom)
        if not (start and end and left <= right and top <= bottom):
            raise UntraceableError(
                f"on NoC {command.noc}, the rectangle from {first_x}-{first_y} to {last_x}-{last_y} leaves the workers"
            )
        cores = [
            (row, column) for row in range(start[0], end[0] + 1) for column in range(start[1], end[1] + 1)
        ]
        fields = {
            "row": start[0],
            "row_end": end[0] + 1,
            "column": start[1],
            "column_end": end[1] + 1,
            "dests": command.dests,
        }
        return cores, fields | ({"loopback": True} if command.cast == 2 and self.core in cores else {})

    def _is_paged(self, command: _Command, core: Core) -> bool:
        """Whether to name a page of a tensor in L1, rather than bytes of its shard."""
        tensor = self.memory.tensor_at(command.far, in_dram=False)
        if tensor is None or tensor.sharding is None:
            return tensor is not None
        is_buffered = any(queue.over is tensor for queue in self.memory.queues[core].values())
        stride = paging_of_type(type_of(tensor)).page_stride(self.chip)
        return not is_buffered and (command.far - tensor.address) % stride + command.size <= stride

    def _banks_of(self, tensor: Tensor) -> tuple[Any, dict[Any, int], int]:
        paging = paging_of_type(type_of(tensor))
        return (
            paging,
            {bank: at for at, bank in enumerate(paging.banks(self.chip))},
            paging.page_stride(self.chip),
        )

    def _pages(self, kind: str, command: _Command, bank: int | Core, fields: dict[str, Any]) -> None:
        if (tensor := self.memory.tensor_at(command.far, isinstance(bank, int))) is None:
            raise UntraceableError("this touches DRAM that belongs to no tensor of this launch")
        (paging, banks, stride), done = self._banks(tensor), 0
        op = noc.AsyncReadOp if kind == "read" else noc.AsyncWriteOp
        while done < command.size:
            offset = command.far + done - tensor.address
            found = paging.page_at(banks[bank], offset, self.chip) if bank in banks else None
            page, byte = found or (
                max(paging.pages, offset // stride * len(banks) + banks.get(bank, 0)),
                offset % stride,
            )
            size = min(command.size - done, stride - byte)
            pointer, at = self._pointer(command.near + done, size, kind == "read")
            self.add(
                op,
                tensor=tensor,
                page=page,
                page_offset=byte,
                pointer=pointer,
                offset=at,
                size=size,
                **fields,
            )
            done += size


def _widest(address: int, size: int) -> int:
    return next(width for width in (4, 2, 1) if address % width == size % width == 0)


def _whole_transfers(events: Iterable[Event], packet: int) -> Iterator[Event]:
    """The API cuts a long transfer into packets."""
    held: Event | None = None
    for site, words in events:
        if held is not None:
            *kind, far, near, size = held[1]
            if (site.label, site.position) == (held[0].label, held[0].position) and words[:-1] == [
                *kind,
                far + size,
                near + size,
            ]:
                site, words = held[0], [*kind, far, near, size + words[-1]]
            else:
                yield held
        held = (site, words) if site.label in ("read", "write") and words[-1] % packet == 0 else None
        if held is None:
            yield site, words
    yield from [held] if held else ()


def _without_copied_loads(events: Iterable[Event]) -> Iterator[Event]:
    """A load whose bytes the next event stores is part of that copy."""
    held: Event | None = None
    for site, words in events:
        if held and not (
            site.label == "store"
            and held[1][0]
            == (words[0] if words[3] == _ADDED and words[0] in release.SEMAPHORES else words[3])
        ):
            yield held
        held = (site, words) if site.label == "load" else None
        if held is None:
            yield site, words
    yield from [held] if held else ()


def _whole_runs(events: Iterable[Event]) -> Iterator[Event]:
    """Stores to consecutive words that fill them, or copy, as one. Each gains its size."""
    held: Event | None = None
    for site, words in events:
        if held and site is held[0] and _continues(held[1], *words):
            held[1][4] += words[1]
            continue
        yield from [held] if held else ()
        held = (site, [*words, words[1]]) if site.label == "store" else None
        if held is None:
            yield site, words
    yield from [held] if held else ()


def _continues(run: list[int], address: int, width: int, value: int, source: int) -> bool:
    start, _, first_value, first_source, size = run
    if address != start + size:
        return False
    if first_source > _ADDED:
        return source == first_source + size and abs(start - first_source) >= size + width
    # A fill stores whole words, and is modelled so.
    return source == first_source and (source != _CONSTANT or (value, width) == (first_value, WORD_BYTES))
