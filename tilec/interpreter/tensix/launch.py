"""One launch: what is kept of it from run to run, and which way it runs."""

from __future__ import annotations

from collections import deque
from collections.abc import Mapping

import numpy as np
from xdsl.ir import SSAValue

from tilec.analysis.tensix.capacity import check_resources
from tilec.dialects import tensix
from tilec.dialects.config import allowance_of
from tilec.hardware.tensix import TensixChip
from tilec.interpreter.host import Progress, Run, storages_of
from tilec.interpreter.stats import Stats
from tilec.interpreter.tensix.cores import CoreSetup, LaunchState
from tilec.interpreter.tensix.datapath import Datapath
from tilec.interpreter.tensix.exact import ExactMatrixUnit
from tilec.interpreter.tensix.matrix_unit import MatrixUnit
from tilec.interpreter.tensix.memory import ShadowOrigins
from tilec.interpreter.tensix.replay import Recorder, Recording, UnrecordableError
from tilec.interpreter.tensix.rules import TensixTranslator
from tilec.interpreter.tensix.scheduler import Scheduler
from tilec.interpreter.tensix.tensors import PagedTensor
from tilec.interpreter.tensix.translator import Way, has_integers
from tilec.support.collector import collector_paused
from tilec.support.diagnostics import Error
from tilec.support.findings import Allowance, Findings

_RECORDINGS_KEPT = 4
"""Of one launch, for different contents of the tables that steer it."""


class Launch:
    def __init__(
        self, program: tensix.ProgramOp, chip: TensixChip, origins: ShadowOrigins, exact: bool
    ) -> None:
        tensix.check_split(program)
        check_resources(program, chip)
        self.tensors = storages_of(program)
        self._program, self._chip, self._origins = program, chip, origins
        self._declared, self._allowed = CoreSetup(program, chip, origins), allowance_of(program)
        self._unit = (ExactMatrixUnit if exact else MatrixUnit)(chip, program.fidelity, program.dest)
        self._translators: dict[Way, list[TensixTranslator]] = {}
        self._recordings = deque[Recording](maxlen=_RECORDINGS_KEPT)
        self._is_recordable = not has_integers(program)  # The slots of DST would differ in type.

    def run(self, run: Run, tensors: Mapping[SSAValue, PagedTensor]) -> None:
        seed, written = run.options.schedule_seed, [tensors[it] for it in self._declared.sharing.written]
        for tensor in written:
            tensor.make_writable()
        with np.errstate(all="ignore"), collector_paused():
            is_fast = seed is None and self._program in run.proved and self._is_recordable
            if is_fast and (recording := self._recording(tensors, lambda done: run.progress(done / 2))):
                recording.replay(tensors, self._origins, lambda done: run.progress((1 + done) / 2))
                run.stats += recording.stats
            else:
                way, path = Way.CHECKED if seed is None else Way.SHUFFLED, Datapath(tensors, self._origins)
                self._execute(way, path, run.stats, run.progress, seed)
        for tensor in written:
            tensor.drop_shadow_if_defined()

    def _recording(self, tensors: Mapping[SSAValue, PagedTensor], progress: Progress) -> Recording | None:
        """None leaves the launch to the plain way, which also reports a fault with all that it knows."""
        if recording := next((each for each in self._recordings if each.fits(tensors)), None):
            return recording
        recorder, stats = Recorder(tensors, self._origins), Stats()
        try:
            self._execute(Way.PROVED, recorder, stats, progress)
            recording = recorder.finish(stats)
        except UnrecordableError:
            self._is_recordable = False
            return None
        except Error:
            return None
        self._recordings.appendleft(recording)
        return recording

    def _execute(
        self, way: Way, path: Datapath, stats: Stats, progress: Progress, seed: int | None = None
    ) -> None:
        if way not in self._translators:
            kernels, sharing = self._program.kernels, self._declared.sharing
            self._translators[way] = [TensixTranslator(it, self._unit, sharing, way) for it in kernels]
        translators, state = self._translators[way], LaunchState(self._chip, stats, self._declared, path)
        is_checked = way is not Way.PROVED
        findings = Findings(self._allowed if is_checked else Allowance())
        try:
            Scheduler(state, translators, findings, is_checked, seed).run(progress)
        finally:
            for translator in translators:
                stats.ops.update(translator.translation.take_counts())
