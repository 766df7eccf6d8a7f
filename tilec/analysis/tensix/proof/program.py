"""The proof of a module: each program, with its traces refined until the verdict is certain, and then its tensors."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from functools import partial

from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Operation, SSAValue

from tilec.analysis.proved import note_proved
from tilec.analysis.tensix import addresses
from tilec.analysis.tensix.capacity import check_resources
from tilec.analysis.tensix.faults import Fault
from tilec.analysis.tensix.layout import place_memories, top_of
from tilec.analysis.tensix.proof.deadlocks import Capacities, deadlock, smallest_capacities
from tilec.analysis.tensix.proof.kernels import KernelRules
from tilec.analysis.tensix.proof.liveness import Liveness, Outcome
from tilec.analysis.tensix.proof.race_check import RaceCheck
from tilec.analysis.tensix.proof.refinement import Abstraction, PossibleFault
from tilec.analysis.tensix.proof.timelines import by_semaphores
from tilec.analysis.tensix.queues import check_owners
from tilec.analysis.tensix.trace import CoreGroup, UndecidedError, summarize
from tilec.dialects import tensix
from tilec.dialects.config import allowance_of, chip_of, functions_of
from tilec.dialects.kernel import StatementOp
from tilec.dialects.kernel.fields import WIDTH
from tilec.dialects.tile.dispatch import is_shared
from tilec.hardware.tensix import TensixChip
from tilec.ir.arithmetic import check_types
from tilec.ir.rewriting import ops_in
from tilec.support.diagnostics import Error, Note, Position, position_of
from tilec.support.findings import Findings
from tilec.support.progress import show_layer

_ASSUMPTIONS = (0, 1, 2, 3, 1000)
"""Entries to try in the tables that only a run can read, in search of a fault that is really there."""

_RACES = (Fault.RACE, Fault.UNACKNOWLEDGED_WRITE)

_Uses = dict[SSAValue, addresses.TensorUse]


def prove(module: ModuleOp) -> None:
    """Raise the faults, or `unproved` if there may be one. If it returns, there is none but those it warns of."""
    findings, programs = Findings(allowance_of(module)), ops_in(module, tensix.ProgramOp)
    uses: dict[Operation, _Uses | None] = {}
    proved: list[Operation] = []
    for program in programs:
        show_layer(program)
        tensix.check_split(program)
        doubts = findings.doubts
        with findings.going_on(findings.stop_at):
            uses[program] = _Proof(program, findings).run()
        proved += [program] * (findings.doubts == doubts)
    for function in functions_of(module) if programs else ():
        if not is_shared(function):
            addresses.check_initialised(function, uses, chip_of(function, TensixChip), findings)
    findings.conclude()
    note_proved(module, proved)


class _Proof:
    def __init__(self, program: tensix.ProgramOp, findings: Findings) -> None:
        self.program, self.findings, self.chip = program, findings, chip_of(program, TensixChip)
        self.launch = addresses.Launch(program, self.chip, findings)

    def run(self) -> _Uses | None:
        program, findings = self.program, self.findings
        if untraced := ops_in(program, tensix.UntracedOp):
            _report_untraced(untraced, findings)
            return None
        check_resources(program, self.chip)
        check_owners(program)
        place_memories(program, self.chip)
        for op in ops_in(program, Operation):
            if not isinstance(op, StatementOp):
                check_types(op, WIDTH)
        launch, known = self.launch, len(findings)
        try:
            launch.groups = addresses.WordTracer(program).run()
        except UndecidedError as undecided:
            launch.leave(undecided.op, "the addresses from here on are right", Fault.UNPROVED)
        # A wrap comes first, as it explains the hang or the stray access that follows from it.
        warn_of_wraps = addresses.check_words(launch)
        with findings.going_on(findings.stop_at):
            obstacle = self._synchronisation(reads_tables=launch.has_wraps)
            if obstacle and len(findings) == known:
                findings.add(obstacle)
        is_live = len(findings) == known
        addresses.check_bounds(launch)
        warn_of_wraps()
        addresses.check_entries(launch)
        uses = addresses.uses_of(launch)
        for use in uses.values():
            addresses.check_races(use, partial(by_semaphores, launch), is_live)
        return uses if launch.groups and len(findings) == known else None

    def _synchronisation(self, reads_tables: bool) -> Error | None:
        """Report the faults that are certain. Returns what stops the proof, if anything does."""
        abstraction = Abstraction(self.launch)
        abstraction.reads_tables = reads_tables
        if (obstacle := self._refined(abstraction, self.findings)) is None:
            return None
        unread = sorted({str(table) for table in abstraction.tables if table.entries is None})
        if unknown := " and ".join(unread):
            for entry in _ASSUMPTIONS:
                self._refined(Abstraction(self.launch, entry), found := self.findings.apart())
                for error in found.errors:
                    error.notes.append(Note(f"that is when {unknown} are {entry}", self.program))
                    self.findings.add(error)
                if found:
                    return None
            if self._refined(Abstraction(self.launch, peels=True), self.findings) is None:
                return None
        if not abstraction.is_live:
            return obstacle
        doubt = obstacle.message if obstacle.kind in _RACES else f"there is a race, since {obstacle.message}"
        self.findings.leave(f"{doubt}: the proof cannot follow it", obstacle.position, Fault.RACE.value)
        return None

    def _refined(self, abstraction: Abstraction, findings: Findings) -> Error | None:
        possible: Error | None = None
        while True:
            try:
                self._check(abstraction, findings)
            except PossibleFault as raised:
                possible = raised.error
                if not abstraction.refine(raised.ops):
                    return possible if abstraction.is_live else _unproved(possible, None)
            except UndecidedError as undecided:
                if undecided.number is None or not abstraction.read_tables():
                    return (possible or undecided) if abstraction.is_live else _unproved(possible, undecided)
            except Error as error:
                return findings.stop_at(error)
            else:
                return None

    def _check(self, abstraction: Abstraction, findings: Findings) -> None:
        program, rules = self.program, KernelRules(abstraction)
        groups = summarize(program, abstraction)
        rules.check(groups, findings)
        races = RaceCheck(groups, abstraction, rules.doubts)
        liveness = Liveness(groups, abstraction, races.signals_pass_without_buffers)
        if (outcome := liveness.run({})).stuck:
            raise self._deadlock(outcome, liveness, rules, groups)
        for error in outcome.leftovers:
            findings.add(error)
        # Without an answer for these, the program is no better off than if it had not waited at all.
        abstraction.is_live = not rules.doubts.unflushed
        try:
            races.check(findings)
        except Error as error:
            for each in rules.doubts.unflushed.values() if error.kind else ():
                findings.add(each)
            raise

    def _deadlock(
        self, outcome: Outcome, liveness: Liveness, rules: KernelRules, groups: list[CoreGroup]
    ) -> Error:
        def is_legal(pages: Capacities) -> bool:
            with suppress(Error, PossibleFault):
                rules.check(groups, found := self.findings.apart(), pages)
                return not found
            return False

        capacities: Capacities = {}
        with suppress(Error, PossibleFault):
            capacities = smallest_capacities(outcome, liveness.run, is_legal, self.chip)
        return deadlock(outcome.stuck, capacities, self.chip.l1_bytes - top_of(rules.placed))


def _report_untraced(ops: Sequence[tensix.UntracedOp], findings: Findings) -> None:
    """Any other fault might only be due to what the trace lacks."""
    alike: dict[Position | None, dict[str, Operation]] = {}
    for op in ops:
        alike.setdefault(position_of(op), {}).setdefault(op.reason, op)
    for reasons in alike.values():
        message = f"cannot prove this launch: {'; '.join(reasons)}"
        findings.add(Fault.UNPROVED(message, next(iter(reasons.values()))))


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
