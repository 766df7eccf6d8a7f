"""Which ops of an Ascend core happen before which, by vector clocks. The proof and the interpreter share it.

Ops are given in program order, as the scalar unit issues them. Each flag must be set and awaited by turns in that
order. Then that order is itself a schedule in which every wait returns, so none can hang. A flag between cores
is a small counter, so the core that sets it must also not get too far ahead.
"""

from __future__ import annotations

from collections.abc import Hashable, Iterable
from functools import cache
from typing import NamedTuple

from xdsl.ir import Operation, SSAValue

from tilec.analysis.clocks import Channel, Clock, Components, Epoch, Stamp
from tilec.analysis.footprints import Extent, pattern
from tilec.analysis.races import Access, AccessHistory, Races
from tilec.dialects import pto
from tilec.dialects.pto import Location, Pipe
from tilec.dialects.pto.buffers import bytes_of
from tilec.hardware.ascend import BLOCK_BYTES, AscendChip
from tilec.support.diagnostics import Error, Note


class Flag(NamedTuple):
    source: Pipe
    target: Pipe
    id: int

    def __str__(self) -> str:
        return f"flag {self.id} from {self.source} to {self.target}"


Memory = Location | SSAValue | Flag
"""A buffer or a tensor. Or a flag between cores, whose waits count as reads, each at the byte that is its age."""

_REACHED_BY: dict[Memory, tuple[Pipe, ...]] = {
    Location.MAT: (Pipe.CUBE_MTE2, Pipe.MTE1),
    Location.LEFT: (Pipe.MTE1, Pipe.M),
    Location.RIGHT: (Pipe.MTE1, Pipe.M),
    Location.ACC: (Pipe.M, Pipe.FIX),
    Location.VEC: (Pipe.VEC_MTE2, Pipe.V, Pipe.MTE3),
}


class Use(NamedTuple):
    memory: Memory
    bytes: Extent
    writes: bool


class Fact(NamedTuple):
    """An access that a later one could race with, and the pipes and the set flags that come after it."""

    op: Operation
    pipe: Pipe
    use: Use
    followers: frozenset[Pipe | Flag]


class State(NamedTuple):
    """All that matters of the ops so far, with no times in it, so that it recurs in a loop."""

    flags: frozenset[Flag] = frozenset()
    facts: frozenset[Fact] = frozenset()


@cache
def span(start: int, size: int) -> Extent:
    """Equal spans are one object, so that states compare."""
    return Extent(start, pattern(size))


def use_of(tile: SSAValue, address: int, op: Operation, chip: AscendChip) -> Use:
    location, size = pto.tile_of(tile).location, bytes_of(tile)
    check_address(location, address, size, op, chip)
    return Use(location, span(address, size), tile.owner is op)


def check_address(location: Location, address: int, size: int, op: Operation, chip: AscendChip) -> None:
    room = chip.capacity(location)
    if not 0 <= address <= room - size:
        message = f"this uses bytes {address:,} to {address + size - 1:,} of {location}, which has {room:,}"
        raise Error(message, op, fix="keep it inside, at another address or smaller", kind="buffer-overflow")
    if address % BLOCK_BYTES:
        raise Error(
            f"this tile starts at byte {address}",
            op,
            fix=f"use a multiple of {BLOCK_BYTES}",
            kind="misaligned",
        )


def flag_of(op: pto.FlagOperation, id: int, chip: AscendChip) -> Flag:
    count = chip.cross_core_flags if op.crosses_cores else chip.flags
    if not 0 <= id < count:
        raise Error(
            f"there is no {Flag(op.source, op.target, id)}", op, fix=f"use 0 to {count - 1}", kind="flag-id"
        )
    return Flag(op.source, op.target, id)


class _History(AccessHistory):
    @property
    def accesses(self) -> list[Access]:
        return self._accesses

    def _race(self, earlier: Access, later: Access) -> Error:
        (old, wrote, first), (new, writes, second) = earlier, later
        one, other, verbs = first.clock.owner, second.clock.owner, ("reads", "writes")
        return Error(
            f"{other} {verbs[writes]} bytes of {self._name()} that {one} {verbs[wrote]}, from "
            f"{max(old.low, new.low):,} on, and no flag orders the two",
            second.op,
            fix=f"put pto.set_flag and pto.wait_flag {one} -> {other} between them",
            kind="race",
            notes=[Note(f"{one} {verbs[wrote]} them here", first.op)],
        )


class PipeOrder:
    def __init__(self, chip: AscendChip) -> None:
        self._most_sets = chip.cross_core_count
        self._setters: dict[Flag, Operation] = {}
        self._routes: dict[Hashable, Flag] = {}
        self.restore(State())

    def restore(self, state: State) -> None:
        """Each access and each flag becomes an event on a component of its own."""
        components, self._races = Components(), Races()
        self._clocks = {pipe: Clock(pipe, components) for pipe in Pipe}
        self._histories: dict[Memory, _History] = {}
        followers: dict[Pipe | Flag, Clock] = {flag: Clock(flag, components) for flag in state.flags}
        followers.update(self._clocks.items())
        for op, pipe, use, after in state.facts:
            event = Channel(self._clocks[pipe]).start(op)
            self._history(use.memory).accesses.append((use.bytes, use.writes, event))
            for follower in after:
                followers[follower].observe(event)
        self._stamps = {flag: followers[flag].publish() for flag in state.flags}

    @property
    def state(self) -> State:
        stamps: dict[Pipe | Flag, Stamp] = {pipe: clock.publish() for pipe, clock in self._clocks.items()}
        stamps.update(self._stamps.items())
        facts: list[Fact] = []
        for memory, history in self._histories.items():
            pipes = [memory.source] if isinstance(memory, Flag) else _REACHED_BY.get(memory, Pipe)
            rivals = [stamps[pipe] for pipe in pipes]
            for bytes, writes, event in history.accesses:
                if all(map(event.precedes, rivals)):
                    continue
                pipe = event.clock.owner
                assert isinstance(pipe, Pipe)
                followers = frozenset(name for name, stamp in stamps.items() if event.precedes(stamp))
                facts.append(Fact(event.op, pipe, Use(memory, bytes, writes), followers))
        return State(frozenset(self._stamps), frozenset(facts))

    def _history(self, memory: Memory) -> _History:
        if memory not in self._histories:
            name = f"tensor %{memory.name_hint or '?'}" if isinstance(memory, SSAValue) else memory
            self._histories[memory] = _History(name.__str__, self._races)
        return self._histories[memory]

    def access(self, op: Operation, pipe: Pipe, uses: Iterable[Use]) -> None:
        event: Epoch = self._clocks[pipe].now(op)
        for memory, bytes, writes in uses:
            self._history(memory).record(bytes, writes, event)
        for race in self._races.values():
            raise race

    def signal(self, op: pto.FlagOperation, flag: Flag) -> None:
        (self._set if isinstance(op, pto.SetFlagOp) else self._wait)(op, flag)

    def _set(self, op: pto.FlagOperation, flag: Flag) -> None:
        if flag in self._stamps:
            notes = [Note("it is first set here", self._setters[flag])]
            fix = "wait for it in between, or use another id"
            raise Error(f"{flag} is set while it is still set", op, fix=fix, kind="flag-overrun", notes=notes)
        if op.crosses_cores:
            # Between cores, only the id and the direction name a flag.
            other = self._routes.setdefault((flag.source.core, flag.id), flag)
            if other != flag:
                raise Error(f"{flag} is the same as {other}", op, fix="give each its own id", kind="flag-id")
            if any(age + 1 == self._most_sets for age, _ in self._unseen_waits(op, flag)):
                raise Error(
                    f"{flag} may be set {self._most_sets + 1} times before it is awaited, which overflows its counter",
                    op,
                    fix=f"answer each wait with a flag from {flag.target} to {flag.source}",
                    kind="flag-overrun",
                )
        self._setters[flag], self._stamps[flag] = op, self._clocks[flag.source].publish()

    def _wait(self, op: pto.FlagOperation, flag: Flag) -> None:
        if flag not in self._stamps:
            message = f"{flag.target} may wait for ever: {flag} is not set before this"
            raise Error(message, op, fix="set it earlier in the kernel, once for each wait", kind="deadlock")
        self._clocks[flag.target].merge(self._stamps.pop(flag))
        if op.crosses_cores:
            earlier = [(age + 1, wait) for age, wait in self._unseen_waits(op, flag)]
            waits = [(0, self._clocks[flag.target].now(op)), *earlier]
            self._history(flag).accesses[:] = [(span(age, 1), False, wait) for age, wait in waits]

    def _unseen_waits(self, op: Operation, flag: Flag) -> list[tuple[int, Epoch]]:
        """Those that the flag's source is not known to come after, each with how many have followed it."""
        now = self._clocks[flag.source].now(op)
        return [(age.low, wait) for age, _, wait in self._history(flag).accesses if not now.follows(wait)]

    def finish(self) -> None:
        """A flag that stays set would let a wait of the next kernel pass too soon."""
        for flag in sorted(self._stamps):
            message = f"{flag} is still set when the kernel ends"
            raise Error(message, self._setters[flag], fix="wait for it at the end", kind="flag-left")

    def setter_of(self, flag: Flag) -> Operation:
        return self._setters[flag]
