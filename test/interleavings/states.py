"""What the searches have in common: the walk over states, and a circular buffer's counters."""

from typing import NamedTuple


def explore(start, successors, one_fault=False):
    """The names of the faults that some path from `start` ends in. A successor is a state or such a name."""
    faults, seen, pending = set(), {start}, [start]
    while pending and not (one_fault and faults):
        for state in successors(pending.pop()):
            if isinstance(state, str):
                faults.add(state)
            elif state not in seen:
                seen.add(state)
                pending.append(state)
    return faults


def with_item(values, at, value):
    return (*values[:at], value, *values[at + 1 :])


class Buffer(NamedTuple):
    capacity: int
    held: int = 0
    back: int = 0
    front: int = 0
    reserved: int = 0
    awaited: int = 0

    def after(self, name, pages):
        """The buffer after an op, or the op's fault, or False while the op must wait."""
        capacity, held, back, front, reserved, awaited = self
        if name == "reserve_back":
            return capacity - held >= pages and Buffer(*self[:4], max(reserved, pages), awaited)
        if name == "wait_front":
            return held >= pages and Buffer(*self[:5], max(awaited, pages))
        if name == "push_back":
            fault = "push-without-reserve" * (pages > reserved) or "across-wrap" * (back + pages > capacity)
            back, held, reserved = (back + pages) % capacity, held + pages, reserved - pages
        else:
            fault = "pop-without-wait" * (pages > awaited) or "across-wrap" * (front + pages > capacity)
            front, held, awaited = (front + pages) % capacity, held - pages, awaited - pages
        return fault or Buffer(capacity, held, back, front, reserved, awaited)

    def holds(self, page):
        return (page - self.front) % self.capacity < self.held
