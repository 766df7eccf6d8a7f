"""Builds a module from launches: a `tensix.program` for each, in one function."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from xdsl.dialects import func
from xdsl.dialects.builtin import FunctionType, ModuleOp
from xdsl.ir import Block, Region, SSAValue

from tilec.dialects import noc, tensix, tile
from tilec.dialects.config import set_chip
from tilec.dialects.kernel import Engine
from tilec.dialects.tensix import Core
from tilec.frontends.metalium import release
from tilec.frontends.metalium.build import build
from tilec.frontends.metalium.compute import ComputeDecoder
from tilec.frontends.metalium.dataflow import DataflowDecoder
from tilec.frontends.metalium.habits import allow_habits
from tilec.frontends.metalium.kernels import KernelBuilder, Rolled, calls_in, rolled, shared_bodies
from tilec.frontends.metalium.launches import Kernel, Launch, Tensor
from tilec.frontends.metalium.memory import Base, Memory, Pointer
from tilec.frontends.metalium.memory import Region as Bytes
from tilec.frontends.metalium.statements import untraced
from tilec.frontends.metalium.tensors import type_of
from tilec.frontends.metalium.tracing import trace
from tilec.hardware.tensix import TensixChip
from tilec.ir.builder import Builder
from tilec.support.diagnostics import Error, warn


def import_launches(
    launches: Sequence[Launch],
    chip: TensixChip,
    keep_going: bool = False,
    progress: Callable[[float], None] = lambda _: None,
) -> ModuleOp:
    """With `keep_going`, a kernel that cannot be traced is a warning, and is left unproved."""
    function, done = _Function(), 0
    with ThreadPoolExecutor(
        os.process_cpu_count() if hasattr(os, "process_cpu_count") else os.cpu_count()
    ) as pool:
        kernels = dict.fromkeys(kernel for launch in launches for kernel in launch.kernels)
        builds = {kernel: pool.submit(build, kernel) for kernel in kernels}
        try:
            for launch in launches:
                memory, traces = Memory(launch), dict[Kernel, dict[Core, Rolled]]()
                for kernel, cores in launch.kernels.items():
                    try:
                        traces[kernel] = dict(_traces(builds[kernel].result(), kernel, memory, chip))
                    except Error as error:
                        if not keep_going or error.position is None:
                            raise
                        warn(error.message, error.position, "unproved")
                        traces[kernel] = dict.fromkeys(
                            cores, rolled([untraced(error.message, error.position)])
                        )
                    progress((done := done + 1) / sum(len(each.kernels) for each in launches))
                function.add(memory, traces)
        finally:
            pool.shutdown(cancel_futures=True)
    set_chip(module := ModuleOp([function.finish()]), chip)
    return module


def _traces(binary: Any, kernel: Kernel, memory: Memory, chip: TensixChip) -> Iterator[tuple[Core, Rolled]]:
    traces, known = trace(binary, kernel, memory.launch, release.MOCKS[chip.name]), dict[Any, Rolled]()
    for core, words in traces.words.items():
        if kernel.engine is not Engine.COMPUTE:
            yield (
                core,
                rolled(
                    DataflowDecoder(memory, core, release.noc_of(kernel), chip).decode(traces.events(core))
                ),
            )
            continue
        if (key := (words, *memory.queues[core].values())) not in known:
            decoder = ComputeDecoder(memory, core, kernel, traces.sites)
            known[key] = rolled(decoder.decode(traces.events(core)))
        yield core, known[key]


class _Function:
    """A tensor that an op makes and fills is allocated here. Any other is an argument, since the host may have filled it."""

    def __init__(self) -> None:
        self.block = Block()
        self.builder = Builder.at_end(self.block)
        self.tensors: dict[Tensor, SSAValue] = {}
        self.results: dict[Tensor, None] = {}
        """Written, and not read since."""

    def add(self, memory: Memory, traces: dict[Kernel, dict[Core, Rolled]]) -> None:
        launch = memory.launch
        self.builder.at = launch.position
        for tensor in [it for it in self.tensors if it not in launch.tensors]:
            self.results.pop(tensor, None)
            self.builder.insert(tile.FreeOp(self.tensors.pop(tensor)))
        kernels = [
            (kernel, cores, body) for kernel in traces for cores, body in shared_bodies(traces[kernel])
        ]
        if not kernels:
            return
        forms = dict.fromkeys(call.form for _, _, body in kernels for call in calls_in(body))
        used = list(
            dict.fromkeys(
                it.buffer if isinstance(it, Pointer) else it for form in forms for it in form.fixed.values()
            )
        )
        read = {form.fixed["tensor"] for form in forms if form.op is noc.AsyncReadOp}
        written = {form.fixed["tensor"] for form in forms if form.op is noc.AsyncWriteOp}
        regions = (it.region if isinstance(it, Base) else it for it in used)
        shards = {it.over for it in regions if isinstance(it, Bytes)}
        for tensor in (it for it in launch.tensors if it in read | written | shards):
            is_new = tensor not in self.tensors and tensor in launch.made and tensor not in read
            if tensor not in self.tensors:
                self._declare(tensor, is_new)
            self.results.pop(tensor, None)
            if is_new or tensor in written:
                self.results[tensor] = None

        cores = memory.reached.union(*(cores for _, cores, _ in kernels))
        settings = {
            release.settings_of(kernel)[:3] for kernel, _, _ in kernels if kernel.engine is Engine.COMPUTE
        }
        program = self.builder.insert(tensix.ProgramOp(cores, *min(settings, default=()), named=launch.name))
        builder = Builder.at_end(program.body.block, launch.position)
        values = memory.declare(used, cores, self.tensors, builder) | self.tensors
        for kernel, on, body in sorted(kernels, key=lambda each: list(Engine).index(each[0].engine)):
            op = builder.insert(
                tensix.KernelOp(kernel.engine, None if len(on) == len(cores) else on, kernel.name)
            )
            op.location = kernel.position.location
            if kernel.engine is not Engine.COMPUTE and tensix.noc_of(op) != release.noc_of(kernel):
                op.update(noc=release.noc_of(kernel))
            KernelBuilder(op, lambda it: values.get(it, it)).build(body)
        allow_habits(program)
        if len(settings) > 1:
            reason = "this launch's compute kernels differ in fidelity, or in the width of DST"
            Builder.at_end(program.kernels[0].body.block, launch.position).insert(tensix.UntracedOp(reason))

    def _declare(self, tensor: Tensor, is_new: bool) -> None:
        type = type_of(tensor)
        value = (
            self.builder.value(tile.AllocOp(type))
            if is_new
            else self.block.insert_arg(type, len(self.block.args))
        )
        value.name_hint = "made" if is_new else "given"
        self.tensors[tensor] = value

    def finish(self) -> func.FuncOp:
        results = [self.tensors[tensor] for tensor in self.results]
        self.builder.insert(func.ReturnOp(*results))
        type = FunctionType.from_lists(self.block.arg_types, [result.type for result in results])
        return func.FuncOp("main", type, Region(self.block))
