"""The ways in which a Tensix program can be wrong, under names that stay the same."""

from collections.abc import Collection, Iterable, Sequence
from enum import StrEnum

from xdsl.ir import Operation, SSAValue

from tilec.dialects import cb, noc, tensix
from tilec.dialects.tensix import Core, Cores
from tilec.support.diagnostics import Error, Note, Place


class Fault(StrEnum):
    """The `kind` of an error. Calling one makes the error."""

    TWO_PRODUCERS = "two-producers"
    TWO_CONSUMERS = "two-consumers"
    DEADLOCK = "deadlock"
    PAGES_LEFT = "pages-left"
    PUSH_WITHOUT_RESERVE = "push-without-reserve"
    POP_WITHOUT_WAIT = "pop-without-wait"
    ACROSS_WRAP = "across-wrap"
    OUTSIDE_WINDOW = "outside-window"
    READ_IN_FLIGHT = "read-in-flight"
    WRITE_IN_FLIGHT = "write-in-flight"
    UNACKNOWLEDGED_WRITE = "unacknowledged-write"
    IN_FLIGHT_AT_EXIT = "in-flight-at-exit"
    MISALIGNED = "misaligned"
    OUT_OF_BOUNDS = "out-of-bounds"
    OVERLAP = "overlap"
    NO_SUCH_CORE = "no-such-core"
    NOT_ON_CORE = "not-on-core"
    BAD_MULTICAST = "bad-multicast"
    SEMAPHORE_RACE = "semaphore-race"
    RACE = "race"
    L1_OVERFLOW = "l1-overflow"
    DRAM_OVERFLOW = "dram-overflow"
    CODE_OVERFLOW = "code-overflow"
    OUT_OF_RESOURCES = "out-of-resources"
    DST_OVERFLOW = "dst-overflow"
    DST_ORDER = "dst-order"
    DST_UNDEFINED = "dst-undefined"
    DST_REUSE = "dst-reuse"
    STARTUP = "startup"
    MISSING_INIT = "missing-init"
    MISSING_UNINIT = "missing-uninit"
    WRONG_FORMAT = "wrong-format"
    WRONG_ENTRY = "wrong-entry"
    UNINITIALISED = "uninitialised-read"
    UNWRITTEN_OUTPUT = "unwritten-output"
    INTEGER_WRAP = "integer-wrap"
    NEGATIVE_COUNT = "negative-count"
    DIVISION_BY_ZERO = "division-by-zero"
    UNPROVED = "unproved"

    def __call__(self, message: str, at: Place, fix: str | None = None, notes: Sequence[Note] = ()) -> Error:
        return Error(message, at, fix=fix, kind=self.value, notes=notes)


_CLAIMS = {
    "hangs": {Fault.SEMAPHORE_RACE, Fault.INTEGER_WRAP, Fault.NEGATIVE_COUNT},
    "races on data or semaphores": {Fault.RACE, Fault.SEMAPHORE_RACE, Fault.UNACKNOWLEDGED_WRITE},
    "accesses out of bounds": {Fault.OUT_OF_BOUNDS, Fault.NEGATIVE_COUNT},
    "reads of unwritten DRAM": {Fault.UNINITIALISED, Fault.UNWRITTEN_OUTPUT},
    "wrapped integers": {Fault.INTEGER_WRAP},
}
"""What the proof rules out, each with the faults that it relies on being absent."""


def proved_free_of(warned: Collection[str]) -> list[str]:
    claims = _CLAIMS | {"misuse of buffers, the NoC or DST": set(Fault).difference(*_CLAIMS.values())}
    if Fault.WRONG_ENTRY in warned or Fault.OUTSIDE_WINDOW in warned:
        return []  # all of the proof takes an entry to be the table's, and the windows to keep two ends apart
    return [claim for claim, kinds in claims.items() if kinds.isdisjoint(warned)]


def name_of(thing: cb.BufferOp | cb.ScratchOp | noc.SemaphoreOp | SSAValue) -> str:
    """A buffer, semaphore or tensor in the user's terms: `buffer %in`."""
    value = thing if isinstance(thing, SSAValue) else thing.result
    noun = "tensor" if isinstance(thing, SSAValue) else thing.name.partition(".")[2]
    if value.name_hint:
        return f"{noun} %{value.name_hint}"
    if isinstance(thing, cb.BufferOp) and thing.index is not None:
        return f"buffer {thing.index}"
    return f"the {value.type}" if isinstance(thing, SSAValue) else f"the {noun}"


def not_executable(op: tensix.UntracedOp | noc.LocalOpaqueOp, verb: str) -> Error:
    """`verb` is "run" or "emitted"."""
    is_untraced = isinstance(op, tensix.UntracedOp)
    reason = op.reason if is_untraced else "the IR does not say which bytes this stores"
    return Error(
        f"this kernel cannot be {verb}: {reason}", op, fix=f"replace {op.name} with what the kernel does"
    )


def counted(count: object, noun: str) -> str:
    return f"{count} {noun}" if count == 1 else f"{count} {noun}s"


def on_cores(cores: Iterable[Core]) -> str:
    """`core [0, 0]`, or `cores [0:8, 1:8]`."""
    cores = Cores.of(cores)
    return f"{'core' if len(cores) == 1 else 'cores'} {cores}"


def describe_waits(waits: Iterable[tuple[Operation | None, str, str, Iterable[Core]]]) -> list[Note]:
    """Notes for a deadlock, from (op, engine, what it waits for, cores). Cores that wait alike share one."""
    alike: dict[tuple[Operation | None, str, str], list[Core]] = {}
    for op, who, what, cores in waits:
        alike.setdefault((op, who, what), []).extend(cores)
    return [
        Note(f"the {who} on {on_cores(cores)} waits {what}", op) for (op, who, what), cores in alike.items()
    ]
