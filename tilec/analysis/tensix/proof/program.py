"""The proof of one program, refining its traces until the verdict is certain."""

from __future__ import annotations

from contextlib import suppress

from tilec.analysis.tensix.faults import Fault
from tilec.analysis.tensix.layout import check_resources
from tilec.analysis.tensix.proof.deadlocks import Capacities, deadlock, smallest_capacities
from tilec.analysis.tensix.proof.kernels import KernelRules
from tilec.analysis.tensix.proof.liveness import Liveness
from tilec.analysis.tensix.proof.refinement import Abstraction, PossibleFault
from tilec.analysis.tensix.queues import check_owners
from tilec.analysis.tensix.trace import UndecidedError, summarize
from tilec.dialects import tensix
from tilec.hardware.tensix import TensixChip
from tilec.support.diagnostics import Error, Note

_ASSUMPTIONS = (0, 1, 2, 3, 1000)
"""Entries to try in the tables that only a run can read, in search of a fault that is really there."""


def prove(program: tensix.ProgramOp, chip: TensixChip) -> None:
    """Raise the program's first fault, or `unproved` if there may be one. If it returns, there is none."""
    tensix.check_split(program)
    check_resources(program, chip)
    check_owners(program)
    abstraction = Abstraction(chip)
    if (obstacle := _refined(program, abstraction)) is None:
        return
    if unknown := " and ".join(sorted({str(table) for table in abstraction.tables if table.entries is None})):
        for entry in _ASSUMPTIONS:
            try:
                _refined(program, Abstraction(chip, entry))
            except Error as error:
                error.notes.append(Note(f"that is when {unknown} are {entry}", program))
                raise
    raise obstacle


def _refined(program: tensix.ProgramOp, abstraction: Abstraction) -> Error | None:
    """Raise a fault that is certain. Otherwise return what stops the proof, if anything does."""
    possible: Error | None = None
    while True:
        try:
            _check(program, abstraction)
        except PossibleFault as raised:
            possible = raised.error
            if not abstraction.refine(raised.ops):
                return _unproved(possible, None)
        except UndecidedError as undecided:
            if undecided.number is None or not abstraction.read_tables():
                return _unproved(possible, undecided)
        else:
            return None


def _unproved(possible: Error | None, undecided: UndecidedError | None) -> Error:
    fix = "pass --no-verify to leave this to the interpreter, which checks the same rules as it runs"
    if possible is None or possible.kind in (None, Fault.UNPROVED):
        cause = possible or undecided
        assert cause is not None
        return Error(
            f"cannot prove that this program ends: {cause.message}",
            cause.position,
            fix=fix,
            kind=Fault.UNPROVED.value,
            notes=cause.notes,
        )
    reason = Note(undecided.message, undecided.position) if undecided else None
    notes = [*possible.notes, reason or Note("what runs here depends on data", possible.position)]
    message = f"cannot rule out `{possible.kind}`: it may be that {possible.message}"
    return Error(message, possible.position, fix=fix, kind=Fault.UNPROVED.value, notes=notes)


def _check(program: tensix.ProgramOp, abstraction: Abstraction) -> None:
    chip, rules = abstraction.chip, KernelRules(program, abstraction)
    groups = summarize(program, abstraction)
    rules.check(groups)
    liveness = Liveness(program, groups, abstraction)
    outcome = liveness.run({})
    if not outcome.stuck:
        if outcome.leftover:
            raise outcome.leftover
        return

    def is_legal(pages: Capacities) -> bool:
        with suppress(Error, PossibleFault):
            rules.check(groups, pages)
            return True
        return False

    capacities: Capacities = {}
    with suppress(Error, PossibleFault):
        capacities = smallest_capacities(outcome, liveness.run, is_legal, chip)
    top = max((at.address + memory.size for memory, at in rules.placed.items()), default=0)
    raise deadlock(outcome.stuck, capacities, chip.l1_bytes - top)
