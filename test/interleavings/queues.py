"""Producers and consumers on one core, which move no data."""

import random

from .sketch import Sketch, unrolled
from .slips import disturb
from .states import Buffer, explore, with_item

ENGINES = ("reader", "compute", "writer")


def random_queues(seed, lengths=(2, 3, 6, 11), most_ops=600):
    """Three kernels on one core. Each buffer's two ends move the same pages, in blocks of their own sizes."""
    rng = random.Random(seed)
    ends = [(rng.choice(ENGINES), rng.choice(ENGINES)) for _ in range(rng.randint(1, 3))]
    capacities = [rng.choice((1, 2, 2, 3, 4, 4, 6, 6, 12, 24)) for _ in ends]

    def moving(buffer, total, claim, release):
        size = rng.choice([n for n in (1, 1, 2, 3, 4) if total % n == 0])
        claims = rng.choice(([size], [size], [size], [1, size], [size + 1]))
        block = [*((claim, buffer, pages) for pages in claims), (release, buffer, size)]
        return block if size == total else [("for", total // size, block)]

    def phase(depth):
        kernels = {engine: [] for engine in ENGINES}
        for _ in range(rng.randint(1, 2)):
            if depth < 2 and rng.random() < 0.5:
                trips = rng.choice(lengths)
                for engine, body in phase(depth + 1).items():
                    peeled = body if rng.random() < 0.25 else []
                    kernels[engine] += [*peeled, ("for", trips - bool(peeled), body)] if body else []
            else:
                buffer, total = rng.randrange(len(ends)), rng.choice((1, 2, 2, 4, 6, 12))
                kernels[ends[buffer][0]] += moving(buffer, total, "reserve_back", "push_back")
                kernels[ends[buffer][1]] += moving(buffer, total, "wait_front", "pop_front")
        return kernels

    kernels = phase(0)
    while sum(len(unrolled(ops)) for ops in kernels.values()) > most_ops:
        kernels = phase(0)
    for _ in range(rng.choice((0, 0, 1, 2))):
        disturb(kernels[rng.choice(ENGINES)], rng)
    return Sketch({(0, engine): ops for engine, ops in kernels.items()}, capacities)


def search_queues(sketch, paths=None):
    """The faults that some schedule ends in. `paths=1` takes one schedule only."""
    kernels = [unrolled(ops) for ops in sketch.kernels.values()]

    def successors(state):
        lines, buffers = state
        running, moves = [n for n, ops in enumerate(kernels) if lines[n] < len(ops)], []
        for n in running:
            name, buffer, pages = kernels[n][lines[n]]
            if isinstance(new := buffers[buffer].after(name, pages), str):
                moves.append(new)
            elif new:
                moves.append((with_item(lines, n, lines[n] + 1), with_item(buffers, buffer, new)))
        if not running:
            return ["pages-left"] * any(buffer.held for buffer in buffers)
        return moves[:paths] or ["deadlock"]

    return explore(((0,) * len(kernels), tuple(map(Buffer, sketch.capacities))), successors)
