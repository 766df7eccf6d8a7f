"""Two or three cores that follow one of the usual protocols, most often with a slip or two."""

import random

from .sketch import Counted, Sketch
from .slips import disturb

READY, ARRIVED, ONE, ROUND = range(4)
"""Semaphores. The last two are only sent: a constant, and the number of the iteration."""
OUTBOX, INBOX = ("scratch", 1), ("scratch", 4)
BACK, FRONT = ("back", 0), ("front", 0)


def random_signals(seed):
    """Semaphores alone."""
    rng = random.Random(seed)
    others, trips = range(1, rng.randint(2, 3)), rng.choice((1, 2, 3, 6))
    wait = rng.choice(("wait", "wait", "wait_min"))
    match rng.choice(("handshake", "handshake", "count", "ring")):
        case "handshake":
            answer = rng.choice((("inc", 1), ("set_remote", 2)))
            first = [(wait, 0, len(others)), ("set", 0, 0), *((answer[0], 1, n, answer[1]) for n in others)]
            bodies = [first, *([("set", 1, 0), ("inc", 0, 0, 1), (wait, 1, 1)] for _ in others)]
            kernels = [[("for", trips, body)] for body in bodies]
        case "count":
            totals = range(rng.choice((1, len(others))), len(others) * min(trips, 2) + 1, len(others))
            kernels = [[*((wait, 0, total) for total in totals), *[("set", 0, 0)] * rng.randint(0, 1)]]
            kernels += [[("for", min(trips, 2), [("inc", 0, 0, 1)])] for _ in others]
        case _:
            take, cores = [(wait, 0, 1), ("set", 0, 0)], len(others) + 1
            bodies = [[("inc", 0, 1, 1), *take], *([*take, ("inc", 0, (n + 1) % cores, 1)] for n in others)]
            kernels = [[("for", trips, body)] for body in bodies]
    for _ in range(rng.choice((0, 1, 1, 2))):
        disturb(rng.choice(kernels), rng)
    return Sketch({(n, "reader"): [*ops, ("barrier",)] for n, ops in enumerate(kernels)}, initials=[0, 0, 1])


def random_transfers(seed, trips=None):
    """Data and semaphores. A seed gives the same protocol and the same slips whatever `trips` is."""
    rng = random.Random(seed)
    usual = rng.choice((1, 2, 3, 3))
    author = _Author(rng)
    protocols = author.handshake, author.mailbox, author.ring, author.gather, author.pull, author.through_dram
    bodies = rng.choice(protocols)()
    kernels = {at: [("for", trips or usual, body), ("barrier",)] for at, body in bodies.items()}
    for _ in range(rng.choice((0, 1, 1, 2))):
        ops = rng.choice(list(kernels.values()))
        loops = [op[2] for op in ops if op[0] == "for"]
        disturb(rng.choice(loops) if loops and rng.random() < 0.8 else ops, rng)
    if rng.random() < 0.25:
        ops = rng.choice(list(kernels.values()))
        ops[1:] = rng.choice(([], [], [("write_barrier",)], [("atomic_barrier",)], [("flush",)]))
    return Sketch(kernels, [author.capacity], [author.credit, 0, 1, 0])


class _Author:
    """Each protocol gives the body of every kernel's loop. Core 0 leads, and `others` follow."""

    def __init__(self, rng):
        self.rng, self.others = rng, range(1, rng.randint(2, 3))
        self.capacity, self.credit = rng.choice((1, 2, 3)), 0
        self.counts = rng.random() < 0.5
        self.route = rng.choice(("inc", "unicast", "multicast"))
        self.engine = rng.choice(("reader", "writer"))
        self.wait = rng.choice(("wait_min", "wait_min", "wait") if self.counts else ("wait", "wait_min"))

    def maybe(self, *ops):
        return list(ops) * self.rng.randint(0, 1)

    def take(self, semaphore, signals=1):
        if self.counts:
            return [(self.wait, semaphore, Counted(signals, signals))]
        return [(self.wait, semaphore, signals), ("set", semaphore, 0)]

    def tell(self, semaphore, columns):
        if self.route == "inc":
            return [("inc", semaphore, column, 1) for column in columns]
        source, ops = (ROUND, [("set", ROUND, Counted(1))]) if self.counts else (ONE, [])
        if self.route == "multicast":
            return [*ops, ("set_multicast", semaphore, columns, source)]
        return [*ops, *(("set_remote", semaphore, column, source) for column in columns)]

    def deliver(self, source, target, columns, cells=1):
        """Data and then its signal. Without the flush, only an answer frees the source."""
        if self.route == "multicast":
            writes = [("multicast", source, target, columns, cells)]
        else:
            writes = [("write", source, target, column, cells) for column in columns]
        writes += [("write_barrier",)] * (self.route == "inc")
        return [*writes, *self.tell(ARRIVED, columns), *self.maybe(("flush",))]

    def produce(self, place):
        fetch = [("read", ("dram", 13), place, None, 1), ("read_barrier",)]
        return self.rng.choice(([("store", place)], fetch))

    def consume(self, place, column):
        put = [("write", place, ("dram", 8 + column), None, 1), ("flush",)]
        return self.rng.choice(([("load", place)], put))

    def slots(self, memory, first, step=1):
        """One slot, or two used in turn, which lets a counting sender run an iteration ahead."""
        self.credit = int(self.counts and self.rng.random() < 0.5)
        return memory, Counted(first, step, 2) if self.credit else first

    def handshake(self):
        reserve, push = ("reserve_back", 0, 1), ("push_back", 0, 1)
        send = [*self.take(READY, len(self.others)), *self.deliver(BACK, BACK, self.others)]
        bodies = {(0, "reader"): [reserve, *self.produce(BACK), *send, push]}
        for n in self.others:
            bodies[n, "reader"] = [reserve, ("inc", READY, 0, 1), *self.take(ARRIVED), push]
        # Each further kernel multiplies the states to search, so only one of three cores gets a writer.
        with_writers = self.rng.sample([0, *self.others], 3 - len(self.others))
        for n in 0, *self.others:
            use = [("wait_front", 0, 1), *self.consume(FRONT, n), ("pop_front", 0, 1)]
            if n in with_writers and self.rng.random() < 0.8:
                bodies[n, "writer"] = use
            else:
                bodies[n, "reader"] += use
        return bodies

    def mailbox(self):
        cells = self.rng.randint(1, 2)
        slot = self.slots("scratch", 4, cells)
        send = [*self.produce(OUTBOX), *self.deliver(OUTBOX, slot, self.others, cells)]
        bodies = {(0, "reader"): [*send, *self.take(READY, len(self.others))]}
        for n in self.others:
            bodies[n, self.engine] = [*self.take(ARRIVED), *self.consume(slot, n), ("inc", READY, 0, 1)]
        return bodies

    def ring(self):
        cores, bodies, is_token = len(self.others) + 1, {}, self.rng.random() < 0.5
        for n in range(cores):
            after = range((n + 1) % cores, (n + 1) % cores + 1)
            send = [*self.produce(OUTBOX), *self.deliver(OUTBOX, INBOX, after)]
            receive = [*self.take(ARRIVED), *self.consume(INBOX, n)]
            if is_token:
                bodies[n, "reader"] = [*receive, *send] if n else [*send, *receive]
            else:
                bodies[n, "reader"] = [*send, *receive, ("inc", READY, (n - 1) % cores, 1), *self.take(READY)]
        return bodies

    def gather(self):
        loads = [("load", ("scratch", 3 + n)) for n in self.others]
        bodies = {(0, "reader"): [*self.take(ARRIVED, len(loads)), *loads, *self.tell(READY, self.others)]}
        for n in self.others:
            send = [("write", OUTBOX, ("scratch", 3 + n), 0, 1), ("write_barrier",), ("inc", ARRIVED, 0, 1)]
            bodies[n, self.engine] = [*self.produce(OUTBOX), *send, *self.take(READY)]
        return bodies

    def pull(self):
        slot = self.slots("scratch", 1)
        return self.offer(self.produce(slot), slot, 0)

    def through_dram(self):
        page = self.slots("dram", 1)
        put = [*self.produce(OUTBOX), ("write", OUTBOX, page, None, 1)]
        put += self.maybe(("read", page, INBOX, None, 1), ("read_barrier",))
        return self.offer([*put, ("write_barrier",)], page, None)

    def offer(self, put, place, column):
        """Core 0 puts data in a place, from which the others read it."""
        answers = self.take(READY, len(self.others))
        bodies = {(0, "reader"): [*put, *self.tell(ARRIVED, self.others), *answers]}
        for n in self.others:
            fetch = [("read", place, INBOX, column, 1), ("read_barrier",), ("inc", READY, 0, 1)]
            bodies[n, self.engine] = [*self.take(ARRIVED), *fetch, *self.consume(INBOX, n)]
        return bodies
