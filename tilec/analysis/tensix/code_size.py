"""How large the vendor's compiler makes a kernel, and whether a program's binaries fit a core.

An estimate is a weighted count of a kernel's parts. `benchmarks/code_size.py` fits the weights to real binaries, and
checks the two margins on others.
"""

from collections import Counter
from collections.abc import Collection
from functools import cache
from typing import NamedTuple

from xdsl.dialects import arith, scf
from xdsl.ir import Operation, SSAValue

from tilec.analysis.tensix.capacity import argument_words
from tilec.analysis.tensix.engine_effects import unpacks_to_dst
from tilec.analysis.tensix.faults import Fault
from tilec.dialects import cb, noc, tensix
from tilec.dialects.kernel import Engine
from tilec.dialects.kernel.fields import WORD_BYTES
from tilec.hardware.tensix import TensixChip
from tilec.ir.rewriting import ops_in
from tilec.support.diagnostics import warn

LEAST, MOST = 0.5, 1.6
"""A real size is between these multiples of its estimate."""

_PARTS = {
    "loop": scf.ForOp,
    "branch": scf.IfOp,
    "index": arith.SignlessIntegerBinaryOperation | arith.CmpiOp | arith.SelectOp,
    "queue": cb.QueueOp | cb.ReadEntryOp | tensix.ReadTileValueOp,
    "transfer": noc.PageOp | noc.UnicastOp | noc.MulticastOp,
    "fill": noc.LocalFillOp | noc.LocalIotaOp,
    "copy": noc.LocalCopyOp | noc.LocalFlagNansOp,
    "word": noc.NocOp,
    "vector": tensix.VectorOp | tensix.VectorInitOp,
    "layout": tensix.TilizeBlockOp | tensix.PackUntilizeBlockOp,
    "unpack": tensix.MathOp,
    "pack": tensix.PackOp,
    "format": tensix.ReconfigOp,
    "init": tensix.InitOp | tensix.UninitOp,
    "handover": tensix.ComputeOp,
}
"""The first that an op belongs to is its part."""

COMPUTE_WEIGHTS = {
    "mode": 1297,
    "layout": 638,
    "branch": 518,
    "loop": 481,
    "routine": 407,
    "first pack": 289,
    "unpack to DST": 263,
    "kernel": 222,
    "unpack loop": 133,
    "pack": 58,
    "queue": 44,
    "init": 41,
    "format": 22,
    "unpack": 22,
    "handover": 14,
    "vector": 13,
    "index": 6,
}
MOVER_WEIGHTS = {
    "kernel": 463,
    "fill": 205,
    "variable copy": 190,
    "branch": 90,
    "copy": 75,
    "transfer": 56,
    "loop": 52,
    "queue": 44,
    "word": 15,
    "index": 7,
}

KNEE, POWER = 20_000, 0.75
"""The longer a compute kernel, the fewer calls the compiler inlines. So its size is a power of the weighted count."""

COMPACT = 0.7
"""What is left of a compute kernel when its commonest calls are not inlined."""

_DESCRIPTOR_BYTES = 16
"""Each buffer and semaphore has this much beside the binaries."""


@cache
def _part_of(kind: type[Operation]) -> str | None:
    return next((part for part, kinds in _PARTS.items() if issubclass(kind, kinds)), None)


def parts_of(kernel: tensix.KernelOp) -> Counter[str]:
    """`_PARTS`, what makes some of them longer, and the routines and modes whose code their calls share."""
    ops = ops_in(kernel, Operation)
    parts = Counter(filter(None, ["kernel", *(_part_of(type(op)) for op in ops)]))
    routines, modes = set[object](), set[object]()
    for op in ops:
        if isinstance(op, tensix.VectorOp):
            routines.add((op.name, getattr(op, "function", None), getattr(op, "along", None)))
        elif isinstance(op, tensix.MathOp):
            modes.add((op.name, getattr(op, "broadcast", None)))
            if isinstance(op, tensix.UnaryOp):
                parts["unpack to DST"] += unpacks_to_dst(cb.buffer_of(op.input))
                parts["unpack loop"] += op.count != 1
        elif isinstance(op, noc.PageOp):
            parts["loop"] += (op.rows != 1) + (op.count != 1)
        elif isinstance(op, tensix.PackOp):
            parts["first pack"] += not isinstance(op.prev_op, tensix.PackOp)
        elif isinstance(op, noc.LocalCopyOp):
            parts["variable copy"] += any(
                isinstance(n, SSAValue) for n in (op.size, op.count, op.source_offset)
            )
    return parts + Counter(routine=len(routines), mode=len(modes))


def code_bytes(kernel: tensix.KernelOp) -> int:
    """The estimate for one kernel. A compute kernel's is for its three binaries together."""
    is_compute = kernel.engine is Engine.COMPUTE
    weights = COMPUTE_WEIGHTS if is_compute else MOVER_WEIGHTS
    total = sum(weights.get(part, 0) * count for part, count in parts_of(kernel).items())
    if not is_compute:
        return total
    return round(KNEE * (total / KNEE) ** POWER * (COMPACT if kernel.program.compact else 1))


class Room(NamedTuple):
    """A limit on code, and the estimates for the kernels that share it."""

    bytes: int
    purpose: str
    sizes: dict[tensix.KernelOp, int]

    @property
    def fullness(self) -> float:
        return sum(self.sizes.values()) / max(self.bytes, 1)


def tightest_room(program: tensix.ProgramOp, chip: TensixChip) -> Room:
    """The limit that `program` comes nearest to, on any core."""
    sizes = {kernel: code_bytes(kernel) for kernel in program.kernels}
    descriptors = _DESCRIPTOR_BYTES * (len(program.memories) + len(program.semaphores))

    def of_core(kernels: Collection[tensix.KernelOp]) -> Room:
        left = chip.program_bytes - descriptors - WORD_BYTES * sum(map(argument_words, kernels))
        return Room(left, "a core's kernels", {kernel: sizes[kernel] for kernel in kernels})

    rooms = [of_core(sizes)]
    if MOST * rooms[0].fullness > 1:  # But perhaps no core runs them all.
        together = (tuple(kernel for kernel in sizes if core in kernel.cores) for core in program.cores)
        rooms = [*map(of_core, dict.fromkeys(together))]
    rooms += (Room(chip.reader_bytes, "a reader", {k: sizes[k]}) for k in sizes if k.engine is Engine.READER)
    return max(rooms, key=lambda room: room.fullness)


def surely_fits(program: tensix.ProgramOp, chip: TensixChip) -> bool:
    return MOST * tightest_room(program, chip).fullness <= 1


def check_code(program: tensix.ProgramOp, chip: TensixChip) -> None:
    """Refuse a program whose binaries cannot fit, and warn of one whose binaries may not.

    A compact program was known to be near the limit, so only a likely overflow is worth a warning.
    """
    room = tightest_room(program, chip)
    if room.fullness * (1 if program.compact else MOST) <= 1:
        return
    largest = max(room.sizes, key=room.sizes.__getitem__)
    problem = (
        f"the code takes about {round(sum(room.sizes.values()), -2):,} bytes, "
        f"and {chip.name} has {room.bytes:,} for {room.purpose}"
    )
    if program.compact:
        fix = "split the launch in two, or use sizes that leave no ragged edges, since each has its own code"
    else:
        fix = "put repeated statements in a loop, or split the launch in two"
        fix += ", or mark the program `compact`" * (largest.engine is Engine.COMPUTE)
    if LEAST * room.fullness > 1:
        raise Fault.CODE_OVERFLOW(problem, largest, fix)
    warn(f"{problem}, so ttnn may refuse it; if it does, {fix}", largest)
