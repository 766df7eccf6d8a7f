"""Says what an address belongs to in one launch, and declares the buffers, scratch and semaphores that kernels use."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from functools import cache, cached_property
from typing import Any, NamedTuple

import numpy as np
from xdsl.ir import SSAValue

from tilec.dialects import cb, noc
from tilec.dialects.kernel.fields import WORD
from tilec.dialects.tensix import Core
from tilec.frontends.metalium import release
from tilec.frontends.metalium.launches import Buffer, Launch, Tensor
from tilec.frontends.metalium.statements import UntraceableError
from tilec.frontends.metalium.tables import Tables
from tilec.hardware.tensix import Format
from tilec.ir.builder import Builder

_OVERRUN = 64
"""An address in nothing, but less than this past the end of a region, is out of that region's bounds."""


@dataclass(eq=False)
class Region:
    """Bytes of L1, at the same address on some cores."""

    name: str
    address: int
    size: int
    cores: set[Core] = field(default_factory=set[Core], kw_only=True)
    over: Tensor | None = field(default=None, kw_only=True)

    def holds(self, address: int) -> bool:
        return self.address <= address < self.address + self.size


@dataclass(eq=False)
class Queue(Region):
    """As an operand it is a `cb.buffer`."""

    index: int
    layout: Buffer
    tiles: release.Tiles


class Pointer(NamedTuple):
    """Where one end of a buffer is now."""

    buffer: Queue
    is_back: bool


class Base(NamedTuple):
    """A pointer to the first byte of a region, with no window to keep to."""

    region: Region


class Semaphore(NamedTuple):
    index: int  # pyright: ignore[reportIncompatibleMethodOverride]


def tensor_under(operand: object) -> Tensor | None:
    """The tensor that an operand of a statement is, or lies in."""
    if isinstance(operand, Pointer | Base):
        operand = operand[0]
    return operand.over if isinstance(operand, Region) else operand if isinstance(operand, Tensor) else None


class Memory:
    def __init__(self, launch: Launch, tables: Tables) -> None:
        self.launch, self.tables = launch, tables
        self.queues = defaultdict[Core, dict[int, Queue]](dict)
        self._plain = defaultdict[Core, list[Region]](list)
        self._shards = [
            Region("shard", it.address, it.bank_bytes, over=it)
            for it in launch.tensors
            if not it.in_dram and it.sharding
        ]
        self._zeros = Region("zeros", release.ZEROS.start, len(release.ZEROS))
        self._extra: dict[object, Queue] = {}
        self._first_values: dict[Semaphore, int] = {}
        self.reached = set[Core]()
        """The cores that other cores address."""
        queues, scratch = dict[Any, Queue](), dict[Any, Region]()
        # A compute kernel knows most about a buffer, so it comes last.
        for kernel in sorted(launch.kernels, key=lambda kernel: release.ENGINES.index(kernel.engine)):
            names, tiles = release.buffer_names(kernel), release.tiles_of(kernel)
            for core, arguments in launch.kernels[kernel].items():
                for index, layout in launch.cores[core].buffers.items():
                    over = next((it.over for it in self._shards if it.holds(layout.address)), None)
                    new = Queue(
                        f"cb{index}", layout.address, layout.size, index, layout, tiles[index], over=over
                    )
                    queue = self.queues[core][index] = queues.setdefault(
                        (index, layout, tiles[index].format), new
                    )
                    queue.name, queue.tiles = names.get(index, queue.name), tiles[index]
                    queue.cores.add(core)
                for key in release.scratchpads(kernel, arguments):
                    self._plain[core].append(region := scratch.setdefault(key[1:], Region(*key)))
                    region.cores.add(core)
        self.region_at = cache(self._region_at)

    def tensor_at(self, address: int, in_dram: bool) -> Tensor | None:
        """The one that has these bytes, if the kernels are told of it. In DRAM, the gap after it counts as its own."""
        for it in self._from_the_top:
            if it.in_dram == in_dram and 0 <= address - it.address < (WORD if in_dram else it.bank_bytes):
                if it in self._named:
                    return it
                if in_dram:
                    break
        return None

    @cached_property
    def _from_the_top(self) -> list[Tensor]:
        return sorted(self.launch.tensors, key=lambda it: (-it.address, it not in self._named))

    @cached_property
    def _named(self) -> set[Tensor]:
        kernels = self.launch.kernels
        words = {
            word for cores in kernels.values() for each in cores.values() for part in each for word in part
        }
        words |= {queue.address for queues in self.queues.values() for queue in queues.values()}
        text = " ".join(part for kernel in kernels for part in (*kernel.flags, *kernel.generated.values()))
        words = np.array([*words, *map(int, re.findall(r"(?<!\d)\d{5,10}(?!\d)", text))])
        return {
            it
            for it in self.launch.tensors
            if ((words >= it.address) & (words < it.address + it.bank_bytes)).any()
        }

    def queue(self, core: Core, index: int) -> Queue:
        if (queue := self.queues[core].get(index)) is None:
            raise UntraceableError(f"this uses buffer {index}, which its core does not have")
        return queue

    def tokens(self, semaphore: int) -> Queue:
        """A buffer that stands for one of the compute engine's own semaphores, which count to 15."""
        layout, tiles = Buffer(-1 - semaphore, 15 * 32, 15, 32), release.Tiles("u8", (0, 0), False)
        queue = Queue(
            f"signal{semaphore}", layout.address, layout.size, 0, layout, tiles, cores=set(self.queues)
        )
        return self._added(semaphore, queue)

    def view(self, end: Pointer) -> Queue:
        """A second buffer over the bytes of one, for the accesses at one of its ends."""
        name = f"{end.buffer.name}_{'written' if end.is_back else 'read'}"
        return self._extra.get(end) or self._added(end, replace(end.buffer, name=name))

    def _added(self, key: object, queue: Queue) -> Queue:
        """It gets an index that no kernel uses."""
        if key not in self._extra:
            taken = {it.index for queues in (self._extra, *self.queues.values()) for it in queues.values()}
            self._extra[key] = replace(queue, index=min(set(range(len(taken) + 1)) - taken))
        return self._extra[key]

    def _region_at(self, core: Core, address: int) -> Region | None:
        regions = (*self.queues[core].values(), *self._plain[core], *self._shards, self._zeros)
        holders = (
            it for slack in (0, _OVERRUN) for it in regions if 0 <= address - it.address < it.size + slack
        )
        if found := next(holders, None):
            found.cores.add(core)
        return found

    def holders(self, cores: list[Core], address: int) -> list[Core]:
        """Those of `cores` that have something at `address`. A multicast may cover idle ones too, which gain it."""
        regions = {core: region for core in cores if (region := self.region_at(core, address))}
        for region in set(regions.values()):
            region.cores.update(
                core for core in cores if core not in regions and core not in self.launch.cores
            )
        return list(regions)

    def semaphore(self, address: int, cores: list[Core]) -> Semaphore | None:
        """The one at `address`, if any, which is about to be used on `cores`."""
        if address not in release.SEMAPHORES:
            return None
        semaphore = Semaphore(release.SEMAPHORES.index(address))
        setups = (self.launch.cores.get(core) for core in cores)
        if not (
            values := {
                it.semaphores[semaphore.index] for it in setups if it and semaphore.index in it.semaphores
            }
        ):
            raise UntraceableError(
                f"this uses semaphore {semaphore.index}, which the host does not set up there"
            )
        if values != {self._first_values.setdefault(semaphore, min(values))}:
            raise UntraceableError(
                f"semaphore {semaphore.index} starts with different values on different cores"
            )
        return semaphore

    def declare(
        self, operands: Iterable[Any], cores: set[Core], tensors: dict[Tensor, SSAValue], builder: Builder
    ) -> dict[Any, SSAValue]:
        """The values of those operands that a program declares. `cores` are the program's."""
        values: dict[Any, SSAValue] = {}
        used = dict.fromkeys(it.buffer if isinstance(it, Pointer) else it for it in operands)

        def place(region: Region) -> dict[str, Any]:
            on = region.cores & cores
            where = (
                {"over": tensors[region.over], "offset": region.address - region.over.address}
                if region.over
                else {}
            )
            return where | {"on": None if on == cores else on}

        def owner(region: Region) -> SSAValue | None:
            same = (
                it
                for it in values
                if isinstance(it, Queue) and (it.address, it.size) == (region.address, region.size)
            )
            return (
                next((values[it] for it in same if it.cores >= region.cores & cores), None)
                if not region.over
                else None
            )

        for queue in sorted((it for it in used if isinstance(it, Queue)), key=lambda it: it.index):
            format = Format(queue.tiles.format) if queue.tiles.format in tuple(Format) else Format.U8
            page_bytes = None if queue.layout.page_bytes == format.tile_bytes else queue.layout.page_bytes
            buffer = cb.BufferOp(
                queue.layout.pages,
                format,
                queue.index,
                page_bytes,
                unpack_to_dst=queue.tiles.unpacks_to_dst,
                shares=owner(queue),
                **place(queue),
            )
            values[queue] = builder.value(buffer, queue.name)
        for base in (it for it in used if isinstance(it, Base)):
            region = base.region
            scratch = cb.ScratchOp(
                region.size, shares=(shared := owner(region)), zeros=region is self._zeros, **place(region)
            )
            values[base] = builder.value(
                scratch, f"{region.name}_bytes" if shared or region in values else region.name
            )
        for semaphore in sorted(it for it in used if isinstance(it, Semaphore)):
            values[semaphore] = builder.value(
                noc.SemaphoreOp(self._first_values[semaphore]), f"semaphore{semaphore.index}"
            )
        return values
