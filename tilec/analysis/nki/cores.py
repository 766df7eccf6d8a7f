"""Two cores on one kernel: they meet each other, and between barriers neither touches what the other writes."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import combinations, zip_longest
from typing import NamedTuple, cast

import numpy as np
from xdsl.dialects import scf
from xdsl.ir import Operation, SSAValue

from tilec.analysis.nki.iterations import Iterations, is_run_time
from tilec.analysis.strided import Strided, cells_of
from tilec.dialects import nki, tile
from tilec.dialects.nki.dma import RendezvousOp
from tilec.dialects.nki.windows import dense_strides
from tilec.dialects.tile.arrays import Array
from tilec.ir.rewriting import OpT, ops_in
from tilec.support.diagnostics import Error, Note, warn
from tilec.support.findings import report

Barriers = dict[SSAValue, list[tuple[int, int]]]
"""For each tensor, the times at which the two cores pass each barrier on it."""


class Race(NamedTuple):
    write: nki.Instruction
    other: nki.Instruction
    core: int
    """The one that makes `write`."""
    tensor: SSAValue
    byte: int
    is_certain: bool
    """Not if data chooses an address."""


def check_cores(kernel: nki.KernelOp) -> None:
    meetings = ops_in(kernel, RendezvousOp)
    if kernel.cores == 1:
        check_meeting(next(iter(meetings), None), None)
        return
    iterations = Iterations(kernel)
    loops = [loop for loop in ops_in(kernel, scf.ForOp) if is_run_time(loop)]
    fewer, more = sorted((_in_order(loops, iterations, core) for core in range(2)), key=len)
    if len(fewer) < len(more):
        raise diverging(more[len(fewer)][1])
    # A barrier in a loop on data may be skipped, and it does not part one iteration from the next. A race is of
    # two accesses, so it is enough to run each two such loops, with those around them, and skip the others.
    parting = [loop for loop in loops if any(map(loop.is_ancestor, meetings))]
    found: dict[SSAValue, Race] = {}
    for running in (each for count in range(3) for each in combinations(parting, count)):
        trips = {loop: 2 if any(map(loop.is_ancestor, running)) else 0 for loop in parting}
        found |= {
            race.tensor: race
            for race in races(Iterations(kernel, trips))
            if race.is_certain or race.tensor not in found
        }
    for race in found.values():
        error = _explained(race)
        if race.is_certain:
            report(error)
        else:
            warn(f"only the data can tell whether {error.message}", race.write, error.kind)


def diverging(loop: Operation) -> Error:
    return Error(
        "the two cores do not run this loop alike, which is undefined where the chip itself branches",
        loop,
        fix="give both cores the same run-time loops with the same bounds, or use one core",
        kind="deadlock",
    )


def check_meeting(*ops: RendezvousOp | None) -> None:
    """Of where each core has stopped. None is a core that has ended."""
    first, second = sorted(ops, key=lambda op: op is None)
    if first is not None and not (second is not None and first.meets(second) and second.meets(first)):
        raise Error(
            f"this {first.function} waits for ever, as no other core reaches one like it",
            first,
            fix="run two cores through the same barriers and exchanges, in the same order",
            kind="deadlock",
            notes=[] if second is None else [Note("the other core waits here", second)],
        )


def _core(iterations: Iterations) -> Array:
    return iterations.value(iterations.launch.body.block.args[0])


def _in_order(ops: list[OpT], iterations: Iterations, core: int) -> list[tuple[int, OpT]]:
    """Each execution of `ops` on one core, with its time."""
    executions: list[tuple[int, OpT]] = []
    for op in ops:
        cores, times = iterations.rows(op, _core(iterations), iterations.time(op))
        executions += ((time, op) for time in times[cores == core].tolist())
    return sorted(executions, key=lambda each: each[0])


def _barriers(iterations: Iterations) -> Barriers:
    meetings = ops_in(iterations.launch, RendezvousOp)
    barriers = defaultdict[SSAValue, list[tuple[int, int]]](list)
    for stops in zip_longest(*(_in_order(meetings, iterations, core) for core in range(2))):
        check_meeting(*(each and each[1] for each in stops))
        (one, op), (another, other) = cast(list[tuple[int, RendezvousOp]], stops)
        tensor = nki.storage_of(op.data) if isinstance(op, nki.CoreBarrierOp) else None
        if tensor is not None and tensor is nki.storage_of(other.buffers["data"]):
            barriers[tensor].append((one, another))
    return barriers


def races(iterations: Iterations) -> Iterator[Race]:
    """One for each tensor that has any."""
    barriers, uses = _barriers(iterations), defaultdict[SSAValue, list[_Use]](list)
    for op in ops_in(iterations.launch, nki.Instruction):
        for value, writes in (*((each, False) for each in op.reads), *((each, True) for each in op.writes)):
            if nki.memory_of(value) is nki.Memory.HBM:
                uses[nki.storage_of(value)].append(_Use(op, value, writes))
    for tensor, all_uses in uses.items():
        direct = [use for use in all_uses if use.jumps is None]
        for some in [direct] if direct == all_uses else [direct, all_uses]:
            if any(use.writes for use in some) and (
                race := _race(tensor, some, barriers[tensor], iterations)
            ):
                yield race
                break


class _Use(NamedTuple):
    op: nki.Instruction
    window: SSAValue
    writes: bool

    @property
    def jumps(self) -> tuple[int, int] | None:
        """The count and the stride, in bytes, of the places among which an index chooses."""
        size = nki.element_bytes(self.window)
        match view := self.window.owner:
            case nki.ViewOp(indirection=(stride, count)):
                return count, stride * size
            case nki.SliceOp(indirect_axis=int(axis)):
                return view.spans[axis].size, size * dense_strides(tile.shape_of(view.tensor))[axis]
            case _:
                return None


def _race(
    tensor: SSAValue, uses: list[_Use], barriers: list[tuple[int, int]], iterations: Iterations
) -> Race | None:
    """The stretch after each barrier gets addresses of its own, so that only accesses of one stretch can meet."""
    size, passed = tile.bytes_of(tensor), np.array(barriers, np.int64).reshape(-1, 2).T
    parts, cores, which = list[Strided](), list[Array](), list[Array]()
    for number, use in enumerate(uses):
        access, time = nki.Access.of(use.window), iterations.time(use.op) if barriers else np.array(0)
        core, address, time = iterations.rows(
            use.op, _core(iterations), iterations.index(access.address), time
        )
        stretch = np.choose(core, [np.searchsorted(each, time) for each in passed])
        starts, core = np.unique([address + stretch * size, core], axis=1)
        loops = [
            *zip(access.sizes, access.strides, strict=True),
            (access.element_size, 1),
            use.jumps or (1, 0),
        ]
        counts, strides = (np.tile(each, (len(starts), 1)) for each in zip(*loops, strict=True))
        parts.append(Strided(starts, strides, counts))
        cores.append(core)
        which.append(np.full(len(core), number))
    core, user = np.concatenate(cores), np.concatenate(which)
    writes = np.array([use.writes for use in uses])[user]
    if len(np.unique(core)) < 2:
        return None
    # Cores that cannot tell themselves apart write the same values.
    conflicts = ~writes if iterations.launch.body.block.args[0].first_use is None else True
    cells = cells_of(Strided.joined(parts))
    for writer in range(2):
        sides = writes & (core == writer), conflicts & (core != writer)
        for cell in np.flatnonzero(cells.any(sides[0]) & cells.any(sides[1]))[:1]:
            holders = cells.sets[cells.cells == cell]
            write, other = (uses[user[holders[side[holders]][0]]] for side in sides)
            byte = int(cells.addresses[cell]) % size
            return Race(write.op, other.op, writer, tensor, byte, not (write.jumps or other.jumps))
    return None


def _explained(race: Race) -> Error:
    tensor = race.tensor
    element = np.unravel_index(race.byte // nki.element_bytes(tensor), nki.shape_of(tensor))
    return Error(
        f"core {race.core} writes element {list(map(int, element))} of %{tensor.name_hint or 'tensor'} "
        f"while core {1 - race.core} uses it",
        race.write,
        fix="give each core its own part, by its program_id, or put a core_barrier on this tensor between the two",
        kind="race",
        notes=[Note(f"core {1 - race.core} uses it here", race.other)],
    )
