"""A program on one row of cores, as plain data, and its spelling in IR.

A kernel is a list of ops, each a tuple:

    ("for", trips, body)
    ("reserve_back" | "push_back" | "wait_front" | "pop_front", buffer, pages)
    ("set" | "wait" | "wait_min", semaphore, value)
    ("inc", semaphore, column, value)
    ("set_remote", semaphore, column, source), ("set_multicast", semaphore, columns, source)
    ("load" | "store", place)
    ("read" | "write", source, target, column, cells), ("multicast", source, target, columns, cells)
    (barrier,)

A place is ("scratch" | "dram" | "back" | "front", cell), where the last two are the ends of buffer 0.
A page of a buffer or of DRAM is one cell.
"""

from dataclasses import dataclass, field, replace
from itertools import count

CELL = 32
CELLS = 16
BARRIERS = {
    "flush": "writes_flushed",
    "read_barrier": "read_barrier",
    "write_barrier": "write_barrier",
    "atomic_barrier": "atomic_barrier",
    "barrier": "full_barrier",
}


@dataclass(frozen=True)
class Counted:
    """A value or a cell that follows the innermost loop: `base + step * i`, with `i` modulo any period."""

    base: int
    step: int = 1
    period: int | None = None

    def __add__(self, change):
        return replace(self, base=max(0, self.base + change))

    def at(self, i):
        return self.base + self.step * (i % self.period if self.period else i)


@dataclass
class Sketch:
    kernels: dict
    """Ops by (column, engine)."""
    capacities: list = field(default_factory=list)
    initials: list = field(default_factory=list)

    @property
    def columns(self):
        return 1 + max(column for column, _ in self.kernels)

    def resized(self, lengths):
        """The same program with other trips: `lengths` maps the old to the new."""

        def resize(ops):
            return [("for", lengths.get(op[1], op[1]), resize(op[2])) if op[0] == "for" else op for op in ops]

        return replace(self, kernels={at: resize(ops) for at, ops in self.kernels.items()})

    def text(self, table=()):
        """The IR. A loop whose trips are listed in `table` reads them from that entry of `%table` instead."""
        return "\n".join(_Speller(self, table).lines)

    __str__ = text


def unrolled(ops, i=0):
    def exact(value):
        if isinstance(value, tuple):
            return tuple(map(exact, value))
        return value.at(i) if isinstance(value, Counted) else value

    flat = []
    for op in ops:
        flat += [each for i in range(op[1]) for each in unrolled(op[2], i)] if op[0] == "for" else [exact(op)]
    return flat


class _Speller:
    def __init__(self, sketch, table):
        self.table, self.names, self.counters = table, count(), []
        self.lines = [
            f"func.func @main(%dram: tensor<{CELLS}x{CELL // 4}xf32>, %table: tensor<2xi32>) {{",
            f"tensix.program on [0, 0:{sketch.columns}] {{",
            f"%scratch = cb.scratch {CELLS * CELL}",
            *(
                f"%b{n} = cb.buffer {size} x bf16 page_bytes {CELL}"
                for n, size in enumerate(sketch.capacities)
            ),
            *(f"%s{n} = noc.semaphore initial {value}" for n, value in enumerate(sketch.initials)),
        ]
        engines = sorted({engine for _, engine in sketch.kernels}) if table else []
        self.lines += [f"%for_{engine} = cb.buffer 1 x i32 page_bytes 32" for engine in engines]
        for (column, engine), ops in sketch.kernels.items():
            self.lines.append(f"tensix.kernel {engine} on [0, {column}] {{")
            if table:
                self.look_up(engine, serves_compute=engine == "reader" and "compute" in engines)
            self.block(ops)
            self.lines.append("}")
        self.lines += ["}", "return", "}"]

    def look_up(self, engine, serves_compute):
        for user in [engine] * (engine != "compute") + ["compute"] * serves_compute:
            self.lines.append(f"cb.reserve_back %for_{user}, 1")
            page = self.let(f"cb.get_write_ptr %for_{user}")
            self.lines += [f"noc.async_read %table[0] -> {page}, 8", "noc.async_read_barrier"]
            self.lines.append(f"cb.push_back %for_{user}, 1")
        self.lines.append(f"cb.wait_front %for_{engine}, 1")
        self.lines += [
            f"%entry{n} = cb.read_entry %for_{engine}, %table[{n}]" for n in range(len(self.table))
        ]
        self.lines.append(f"cb.pop_front %for_{engine}, 1")

    def let(self, text):
        self.lines.append(f"{(name := f'%v{next(self.names)}')} = {text}")
        return name

    def constant(self, value):
        return self.let(f"arith.constant {value} : index")

    def number(self, value, unit=1):
        if not isinstance(value, Counted):
            return value * unit
        name = self.counters[-1]
        for op, operand in ("remui", value.period), ("muli", value.step * unit), ("addi", value.base * unit):
            if operand is not None:
                name = self.let(f"arith.{op} {name}, {self.constant(operand)} : index")
        return name

    def place(self, memory, cell):
        if memory == "dram":
            return f"%dram[{self.number(cell)}]"
        end = {"back": "write", "front": "read"}.get(memory)
        return f"{self.let(f'cb.get_{end}_ptr %b0') if end else '%scratch'} + {self.number(cell, CELL)}"

    def block(self, ops):
        for op in ops:
            self.lines.append(self.statement(op))

    def statement(self, op):
        match op:
            case "for", trips, body:
                stop = f"%entry{self.table.index(trips)}" if trips in self.table else self.constant(trips)
                self.counters.append(i := f"%i{len(self.counters)}")
                self.lines.append(f"scf.for {i} = {self.constant(0)} to {stop} step {self.constant(1)} {{")
                self.block(body)
                self.counters.pop()
                return "}"
            case "inc", semaphore, column, value:
                return f"noc.semaphore_inc %s{semaphore} on [0, {column}], {value}"
            case "set_remote", semaphore, column, source:
                return f"noc.semaphore_set_remote %s{source} -> %s{semaphore} on [0, {column}]"
            case "set_multicast", semaphore, columns, source:
                cores = f"[0:1, {columns.start}:{columns.stop}] dests {len(columns)}"
                return f"noc.semaphore_set_multicast %s{source} -> %s{semaphore} on {cores}"
            case (("set" | "wait" | "wait_min") as name, semaphore, value):
                return f"noc.semaphore_{name} %s{semaphore}, {self.number(value)}"
            case "load", place:
                return f"%v{next(self.names)} = noc.local_load {self.place(*place)}"
            case "store", place:
                return f"noc.local_fill 7 -> {self.place(*place)}, {CELL}"
            case name, source, target, column, cells:
                return self.transfer(name, self.place(*source), self.place(*target), column, cells * CELL)
            case (barrier,):
                return f"noc.async_{BARRIERS[barrier]}"
            case name, buffer, pages:
                return f"cb.{name} %b{buffer}, {pages}"

    def transfer(self, name, source, target, far, size):
        if far is None:
            return f"noc.async_{name} {source} -> {target}, {size}"
        if name == "read":
            return f"noc.async_read_l1 {source} on [0, {far}] -> {target}, {size}"
        if name == "write":
            return f"noc.async_write_l1 {source} -> {target} on [0, {far}], {size}"
        cores = f"[0:1, {far.start}:{far.stop}]"
        return f"noc.async_write_multicast {source} -> {target} on {cores}, {size} dests {len(far)}"
