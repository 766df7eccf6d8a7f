"""A search of every interleaving of kernels, signals and data in flight.

A transfer may touch its source and its target at any time from its start, so two accesses can happen in
either order exactly if one starts while the other is in flight, and no lane holds both. No kernel branches on
data, so data stays in flight for as long as it can: until a barrier, or until a signal behind it lands.
Signals land at every possible moment.
"""

from typing import NamedTuple

from .sketch import unrolled
from .states import Buffer, explore, with_item

NOTHING = frozenset()
AWAITED = {
    "flush": (),
    "read_barrier": ("read",),
    "write_barrier": ("unicast", "multicast", "dram"),
    "atomic_barrier": ("atomic",),
    "barrier": ("read", "unicast", "multicast", "dram", "atomic"),
}


class Flight(NamedTuple):
    """A transfer to one destination. A cell is (column, memory, index), and DRAM has no column."""

    kernel: int
    kind: str
    far: object
    """The core or the page that it goes to. A kernel's writes of one kind to one of these form a lane."""
    line: int
    """Which op started it. A lane's flights land in this order."""
    reads: frozenset = NOTHING
    """The cells of its source, until it is known to have left them."""
    writes: frozenset = NOTHING
    signal: tuple | None = None
    """(semaphore's cell, value), for one that sets a semaphore or adds to it."""

    def is_ahead_of(self, other):
        if self.kernel != other.kernel or self.line >= other.line or self.kind == "read":
            return False
        if self.kind == "dram" and other.kind == "read":
            return bool(self.writes & other.reads)
        return (self.kind, self.far) == (other.kind, other.far)


class State(NamedTuple):
    lines: tuple
    semaphores: tuple
    buffers: tuple
    """Buffer 0 of each core."""
    flights: frozenset = NOTHING


class Broken(Exception):
    """A step commits the fault that it names."""


def search_transfers(sketch, one_fault=False):
    """The faults that some schedule ends in, or only the first. Every conflict over data is a `race`."""
    search = _Search(sketch)
    buffers = (Buffer(*sketch.capacities or [1]),) * sketch.columns
    start = State((0,) * len(sketch.kernels), tuple(sketch.initials) * sketch.columns, buffers)
    return explore(start, search.successors, one_fault)


def _landed(flights, landing):
    """What is in flight once `landing` and all that is ahead of it have landed, and so left their sources.

    A read sees the kernel's own write to DRAM, but only the write barrier ends that write.
    """
    lanes = [each for each in landing if each.kind != "read"]
    gone = {each for each in flights if each in landing or any(map(each.is_ahead_of, lanes))}
    ops = {(each.kernel, each.line) for each in gone}
    return _left(flights - gone, lambda each: (each.kernel, each.line) in ops)


def _left(flights, has_left):
    return frozenset(each._replace(reads=NOTHING) if has_left(each) else each for each in flights)


def _touch(flights, reads=NOTHING, writes=NOTHING):
    if any(each.writes & (reads | writes) or each.reads & writes for each in flights):
        raise Broken("race")


class _Search:
    def __init__(self, sketch):
        self.kernels = [unrolled(ops) for ops in sketch.kernels.values()]
        self.columns = [column for column, _ in sketch.kernels]
        self.each = len(sketch.initials)

    def successors(self, state):
        running = [n for n, ops in enumerate(self.kernels) if state.lines[n] < len(ops)]
        if any(each.kernel not in running for each in state.flights):
            return ["in-flight-at-exit"]
        signals = [each for each in state.flights if each.signal]
        due = [each for each in signals if not any(other.is_ahead_of(each) for other in signals)]
        if self.semaphores_race(state, running, due):
            return ["semaphore-race"]
        try:
            moves = [*(self.land(state, each) for each in due), *(self.step(state, n) for n in running)]
        except Broken as fault:
            return fault.args
        if not running:
            return ["pages-left"] * any(buffer.held for buffer in state.buffers)
        return [move for move in moves if move] or ["deadlock"]

    def semaphore(self, column, number):
        return column * self.each + number

    def semaphores_race(self, state, running, due):
        """Whether two updates are ready that do not commute, or one that would stop a wait from returning."""
        updates = [(*each.signal, each.kind == "atomic") for each in due]
        waits = []
        for n in running:
            match self.kernels[n][state.lines[n]]:
                case "set", number, value:
                    updates.append((self.semaphore(self.columns[n], number), value, False))
                case (("wait" | "wait_min") as name, number, goal):
                    waits.append((self.semaphore(self.columns[n], number), name, goal))
        for at, (cell, value, adds) in enumerate(updates):
            old = state.semaphores[cell]
            if any(cell == other and not (adds and too) for other, _, too in updates[:at]):
                return True
            for other, *wait in waits:
                if cell == other and _returns(*wait, old) and not _returns(*wait, value + old * adds):
                    return True
        return False

    def land(self, state, flight):
        cell, value = flight.signal
        value += state.semaphores[cell] * (flight.kind == "atomic")
        return self.set(state._replace(flights=_landed(state.flights, {flight})), cell, value)

    def set(self, state, cell, value):
        _touch(state.flights, writes={cell})
        return state._replace(semaphores=with_item(state.semaphores, cell, value))

    def step(self, state, n):
        """The state after kernel `n`'s next op, or nothing while it must wait."""
        here, line = self.columns[n], state.lines[n]
        state = state._replace(lines=with_item(state.lines, n, line + 1))
        match op := self.kernels[n][line]:
            case "set", number, value:
                return self.set(state, self.semaphore(here, number), value)
            case (("wait" | "wait_min") as name, number, goal):
                return _returns(name, goal, state.semaphores[self.semaphore(here, number)]) and state
            case "load", place:
                _touch(state.flights, reads=self.cells(state, n, place, here))
                return state
            case "store", place:
                _touch(state.flights, writes=self.cells(state, n, place, here))
                return state
            case (barrier,):
                return self.barrier(state, n, barrier)
            case name, _, pages:
                return self.queue(state, n, name, pages)
        started = list(self.flights(state, n, line, op))
        for flight in started:
            _touch(
                [each for each in state.flights if not each.is_ahead_of(flight)], flight.reads, flight.writes
            )
            if any(
                memory == "buffer" and state.buffers[at].holds(page) for at, memory, page in flight.writes
            ):
                raise Broken("race")
        return state._replace(flights=state.flights.union(started))

    def barrier(self, state, n, name):
        landing = {each for each in state.flights if each.kernel == n and each.kind in AWAITED[name]}
        if any(each.signal for each in landing):
            return None
        flights = _landed(state.flights, landing)
        if name == "flush":
            flights = _left(flights, lambda each: each.kernel == n and each.kind != "read")
        return state._replace(flights=flights)

    def queue(self, state, n, name, pages):
        here = self.columns[n]
        if isinstance(new := state.buffers[here].after(name, pages), str):
            raise Broken(new)
        if name == "push_back":
            _touch(state.flights, reads=self.cells(state, n, ("back", 0), here, pages))
        elif name == "pop_front":
            own = [each for each in state.flights if each.kernel == n]
            _touch(own, writes=self.cells(state, n, ("front", 0), here, pages))
        return new and state._replace(buffers=with_item(state.buffers, here, new))

    def cells(self, state, n, place, column, size=1):
        """An end of the buffer is where kernel `n`'s own core has it, whichever core is addressed."""
        (memory, first), buffer = place, state.buffers[self.columns[n]]
        if memory in ("back", "front"):
            window = buffer.reserved if memory == "back" else buffer.awaited
            if column == self.columns[n] and first + size > window:
                raise Broken("outside-window")
            memory, first = "buffer", first + getattr(buffer, memory)
        return frozenset((column, memory, first + k) for k in range(size))

    def flights(self, state, n, line, op):
        here = self.columns[n]
        match op:
            case "inc", number, column, value:
                yield Flight(n, "atomic", column, line, signal=(self.semaphore(column, number), value))
            case name, number, far, source:
                source, kind = (
                    self.semaphore(here, source),
                    "unicast" if name == "set_remote" else "multicast",
                )
                for column in [far] if kind == "unicast" else far:
                    signal = self.semaphore(column, number), state.semaphores[source]
                    yield Flight(n, kind, column, line, frozenset([source]), signal=signal)
            case "read", source, target, far, size:
                reads, writes = (
                    self.cells(state, n, source, far, size),
                    self.cells(state, n, target, here, size),
                )
                yield Flight(n, "read", None, line, reads, writes)
            case "write", source, ("dram", page), None, 1:
                reads = self.cells(state, n, source, here)
                yield Flight(n, "dram", page, line, reads, frozenset([(None, "dram", page)]))
            case name, source, target, far, size:
                reads, kind = self.cells(state, n, source, here, size), "unicast" if name == "write" else name
                for column in [far] if kind == "unicast" else far:
                    yield Flight(n, kind, column, line, reads, self.cells(state, n, target, column, size))


def _returns(name, goal, value):
    return value == goal if name == "wait" else value >= goal
