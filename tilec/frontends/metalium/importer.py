"""From launches to a module: builds and traces their kernels, and hands the rolled traces to `function`."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from typing import Any

from xdsl.dialects.builtin import ModuleOp

from tilec.dialects.config import set_chip
from tilec.dialects.kernel import Engine
from tilec.dialects.tensix import Core, ProgramOp
from tilec.frontends.metalium import release
from tilec.frontends.metalium.build import build
from tilec.frontends.metalium.compute import ComputeDecoder
from tilec.frontends.metalium.dataflow import DataflowDecoder
from tilec.frontends.metalium.function import Function
from tilec.frontends.metalium.habits import allow_habits
from tilec.frontends.metalium.kernels import Rolled, rolled
from tilec.frontends.metalium.launches import Kernel, Launch
from tilec.frontends.metalium.memory import Memory
from tilec.frontends.metalium.statements import untraced
from tilec.frontends.metalium.tables import Tables
from tilec.frontends.metalium.tracing import trace
from tilec.hardware.tensix import TensixChip
from tilec.ir.rewriting import ops_in
from tilec.support.collector import collector_paused
from tilec.support.diagnostics import Error, warn

_MOST_ROUNDS = 3
"""Of tracing a launch again, since one kernel has handed part of a table to another."""


def import_launches(
    launches: Sequence[Launch],
    chip: TensixChip,
    keep_going: bool = False,
    progress: Callable[[float], None] = lambda _: None,
) -> ModuleOp:
    """With `keep_going`, a kernel that cannot be traced is a warning, and is left unproved."""
    function, pool = Function(), ThreadPoolExecutor(os.cpu_count())
    kernels = dict.fromkeys(kernel for launch in launches for kernel in launch.kernels)
    builds = {kernel: pool.submit(build, kernel) for kernel in kernels}
    total, done = sum(len(launch.kernels) for launch in launches), set[tuple[int, Kernel]]()
    try:
        for number, launch in enumerate(launches):
            tables = Tables((it for it in launch.tensors if it not in function.written), chip)
            memory, traces = Memory(launch, tables), dict[Kernel, dict[Core, Rolled]]()
            for _ in range(_MOST_ROUNDS):
                known = len(tables.bytes)
                for kernel in sorted(launch.kernels, key=lambda it: it.engine is Engine.COMPUTE):
                    traces[kernel] = _traced(builds[kernel], kernel, memory, chip, keep_going)
                    done.add((number, kernel))
                    progress(len(done) / total)
                if len(tables.bytes) == known:
                    break
            function.add(memory, traces)
    finally:
        pool.shutdown(cancel_futures=True)
    set_chip(module := ModuleOp([function.finish()]), chip)
    for program in ops_in(module, ProgramOp):
        allow_habits(program)
    return module


def _traced(
    binary: Future[Path], kernel: Kernel, memory: Memory, chip: TensixChip, keep_going: bool
) -> dict[Core, Rolled]:
    try:
        with collector_paused():
            return dict(_decoded(binary.result(), kernel, memory, chip))
    except Error as error:
        if not keep_going or error.position is None:
            raise
        warn(error.message, error.position, "unproved")
        return dict.fromkeys(memory.launch.kernels[kernel], rolled([untraced(error.message, error.position)]))


def _decoded(binary: Path, kernel: Kernel, memory: Memory, chip: TensixChip) -> Iterator[tuple[Core, Rolled]]:
    traces = trace(binary, kernel, memory.launch, release.MOCKS[chip.name], memory.tables.packed())
    known: dict[Any, Rolled] = {}
    for core, words in traces.words.items():
        # What a compute kernel's events mean does not depend on where it runs.
        is_compute = kernel.engine is Engine.COMPUTE
        if (key := (words, *memory.queues[core].values()) if is_compute else core) not in known:
            decoder = (
                ComputeDecoder(memory, core, kernel, traces.sites)
                if is_compute
                else DataflowDecoder(memory, core, release.noc_of(kernel), chip)
            )
            known[key] = rolled(decoder.decode(traces.events(core)))
        yield core, known[key]
