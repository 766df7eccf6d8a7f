"""Small random Tensix programs, and a search of all their interleavings that shares nothing with the proof.

A kernel is a list of ops, each a tuple such as ("push_back", buffer, pages) or ("for", trips, body).
"""

import random
from dataclasses import dataclass, field

ENGINES = ("reader", "compute", "writer")


@dataclass
class Sketch:
    kernels: dict
    """Ops by (column, engine)."""
    capacities: list = field(default_factory=list)
    initials: list = field(default_factory=list)

    def __str__(self):
        counts = sorted(
            {0, 1, *(op[1] for ops in self.kernels.values() for op in _nested(ops) if op[0] == "for")}
        )
        lines = [f"%c{count} = arith.constant {count} : index" for count in counts]
        lines += [
            f"%b{n} = cb.buffer {pages} x bf16 page_bytes 16" for n, pages in enumerate(self.capacities)
        ]
        lines += [f"%s{n} = noc.semaphore initial {value}" for n, value in enumerate(self.initials)]
        for (column, engine), ops in self.kernels.items():
            lines += [f"tensix.kernel {engine} on [0, {column}] {{", *_spelled(ops, 0), "}"]
        columns = 1 + max(column for column, _ in self.kernels)
        return "\n".join(
            ["func.func @main() {", f"tensix.program on [0, 0:{columns}] {{", *lines, "}", "return", "}"]
        )


def _nested(ops):
    for op in ops:
        yield op
        if op[0] == "for":
            yield from _nested(op[2])


def _spelled(ops, depth):
    for op in ops:
        match op:
            case "for", trips, body:
                yield from (
                    f"scf.for %i{depth} = %c0 to %c{trips} step %c1 {{",
                    *_spelled(body, depth + 1),
                    "}",
                )
            case "inc", semaphore, column, value:
                yield f"noc.semaphore_inc %s{semaphore} on [0, {column}], {value}"
            case "set_remote", semaphore, column, source:
                yield f"noc.semaphore_set_remote %s{source} -> %s{semaphore} on [0, {column}]"
            case (("set" | "wait" | "wait_min") as name, semaphore, value):
                yield f"noc.semaphore_{name} %s{semaphore}, {value}"
            case ("barrier",):
                yield "noc.async_full_barrier"
            case name, buffer, pages:
                yield f"cb.{name} %b{buffer}, {pages}"


def _unrolled(ops):
    return [each for op in ops for each in (_unrolled(op[2]) * op[1] if op[0] == "for" else [op])]


def _disturb(ops, rng):
    """Swap two neighbours, drop or repeat one op, or change a count."""
    if not ops:
        return
    at = rng.randrange(len(ops))
    op, how = ops[at], rng.choice(("swap", "swap", "drop", "repeat", "count"))
    if op[0] == "for" and rng.random() < 0.6:
        _disturb(op[2], rng)
    elif how == "swap":
        ops[at : at + 2] = ops[at : at + 2][::-1]
    elif how != "count" or op[0] in ("barrier", "set_remote"):
        ops[at : at + 1] = [op] * (2 if how == "repeat" else 0)
    else:
        which = 1 if op[0] == "for" else len(op) - 1
        ops[at] = (*op[:which], max(0, op[which] + rng.choice((-1, 1))), *op[which + 1 :])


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
    while sum(len(_unrolled(ops)) for ops in kernels.values()) > most_ops:
        kernels = phase(0)
    for _ in range(rng.choice((0, 0, 1, 2))):
        _disturb(kernels[rng.choice(ENGINES)], rng)
    return Sketch({(0, engine): ops for engine, ops in kernels.items()}, capacities)


def random_signals(seed):
    """Two or three cores that follow one of the usual protocols, most often with a slip or two."""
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
        _disturb(rng.choice(kernels), rng)
    return Sketch({(n, "reader"): [*ops, ("barrier",)] for n, ops in enumerate(kernels)}, initials=[0, 0, 1])


def _explore(start, successors):
    """The names of the faults that some path from `start` ends in. A successor is a state or such a name."""
    faults, seen, pending = set(), {start}, [start]
    while pending:
        for state in successors(pending.pop()):
            if isinstance(state, str):
                faults.add(state)
            elif state not in seen:
                seen.add(state)
                pending.append(state)
    return faults


def _with(values, at, value):
    return (*values[:at], value, *values[at + 1 :])


def search_queues(sketch, paths=None):
    """A buffer is (pages held, back, front, pages reserved, pages awaited). `paths=1` takes one schedule only."""
    kernels = [_unrolled(ops) for ops in sketch.kernels.values()]

    def after(name, pages, capacity, held, back, front, reserved, awaited):
        if name == "reserve_back":
            return capacity - held >= pages and (held, back, front, max(reserved, pages), awaited)
        if name == "wait_front":
            return held >= pages and (held, back, front, reserved, max(awaited, pages))
        if name == "push_back":
            fault = "push-without-reserve" * (pages > reserved) or "across-wrap" * (back + pages > capacity)
            return fault or (held + pages, (back + pages) % capacity, front, reserved - pages, awaited)
        fault = "pop-without-wait" * (pages > awaited) or "across-wrap" * (front + pages > capacity)
        return fault or (held - pages, back, (front + pages) % capacity, reserved, awaited - pages)

    def successors(state):
        lines, buffers = state
        running, moves = [n for n, ops in enumerate(kernels) if lines[n] < len(ops)], []
        for n in running:
            name, buffer, pages = kernels[n][lines[n]]
            if new := after(name, pages, sketch.capacities[buffer], *buffers[buffer]):
                moves.append(
                    new
                    if isinstance(new, str)
                    else (_with(lines, n, lines[n] + 1), _with(buffers, buffer, new))
                )
        return (
            (moves[:paths] or ["deadlock"]) if running else ["pages-left"] * any(held for held, *_ in buffers)
        )

    return _explore(((0,) * len(kernels), ((0,) * 5,) * len(sketch.capacities)), successors)


def search_signals(sketch):
    """Increments travel in a queue for each pair of cores, and sets in another.

    A race is two steps that are both ready and conflict.
    """
    kernels = [_unrolled(ops) for ops in sketch.kernels.values()]
    cores, each = len(kernels), len(sketch.initials)

    def successors(state):
        lines, values, queues = state
        moves, updates, waits = [], [], []
        for path, queue in enumerate(queues):
            if queue:
                cell, adds, value = queue[0]
                updates.append((cell, adds, value + values[cell] * adds))
                moves.append((lines, _with(values, cell, updates[-1][2]), _with(queues, path, queue[1:])))
        running = [n for n in range(cores) if lines[n] < len(kernels[n])]
        for n in running:
            (name, *operands), onward = kernels[n][lines[n]], _with(lines, n, lines[n] + 1)
            if name == "barrier":
                moves += (
                    [] if any(queues[2 * n * cores : 2 * (n + 1) * cores]) else [(onward, values, queues)]
                )
            elif name == "set":
                updates.append((n * each + operands[0], False, operands[1]))
                moves.append((onward, _with(values, n * each + operands[0], operands[1]), queues))
            elif name in ("inc", "set_remote"):
                semaphore, column, value = operands
                value = value if name == "inc" else values[n * each + value]
                path = 2 * (n * cores + column) + (name == "inc")
                signal = column * each + semaphore, name == "inc", value
                moves.append((onward, values, _with(queues, path, (*queues[path], signal))))
            elif (is_met := (int.__eq__ if name == "wait" else int.__le__))(
                operands[1], values[n * each + operands[0]]
            ):
                waits.append((n * each + operands[0], is_met, operands[1]))
                moves.append((onward, values, queues))
        for at, (cell, adds, value) in enumerate(updates):
            clashes = any(cell == other and not (adds and too) for other, too, _ in updates[:at])
            if clashes or any(cell == other and not is_met(goal, value) for other, is_met, goal in waits):
                return ["semaphore-race"]
        return moves or ["deadlock"] * bool(running)

    return _explore(((0,) * cores, tuple(sketch.initials) * cores, ((),) * 2 * cores**2), successors)
