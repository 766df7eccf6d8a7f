"""The mistakes that a kernel's author might make."""

from .sketch import BARRIERS, Counted


def disturb(ops, rng):
    """Swap two neighbours, or drop, repeat or alter one op."""
    if not ops:
        return
    at = rng.randrange(len(ops))
    op, how = ops[at], rng.choice(("swap", "swap", "drop", "repeat", "alter"))
    if op[0] == "for" and rng.random() < 0.6:
        disturb(op[2], rng)
    elif how == "swap":
        ops[at : at + 2] = ops[at : at + 2][::-1]
    elif how == "alter":
        ops[at] = _altered(op, rng)
    else:
        ops[at : at + 1] = [op] * (2 if how == "repeat" else 0)


def _altered(op, rng):
    """The op with another count, cell or barrier, or with a signal that travels another way."""

    def nudged(number):
        number += rng.choice((-1, 1))
        return number if isinstance(number, Counted) else max(0, number)

    def moved(memory, cell):
        return memory, nudged(cell) if memory in ("scratch", "dram") else cell

    match op:
        case "for", trips, body:
            return "for", nudged(trips), body
        case (_,):
            return (rng.choice(list(BARRIERS)),)
        case "set_remote", semaphore, column, _:
            return "inc", semaphore, column, 1
        case "set_multicast", semaphore, columns, source:
            return "set_remote", semaphore, columns[0], source
        case name, place:
            return (
                (name, moved(*place)) if rng.random() < 0.5 else ({"load": "store"}.get(name, "load"), place)
            )
        case name, source, target, *rest if isinstance(source, tuple):
            ends = (moved(*source), target) if rng.random() < 0.5 else (source, moved(*target))
            return name, *ends, *rest
    return *op[:-1], nudged(op[-1])
