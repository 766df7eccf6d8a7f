"""A compiled program: run it, estimate it, or write it out for the vendor's toolchain."""

# pyright: reportPrivateUsage=false

from __future__ import annotations

import os
import sys
from collections.abc import Callable, Sequence
from copy import copy
from functools import cached_property, partial
from itertools import compress
from pathlib import Path
from typing import TYPE_CHECKING, Any

from xdsl.dialects import func
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Operation

from tilec.analysis.proved import Proof
from tilec.dialects import tile
from tilec.dialects.config import entry_function, functions_of
from tilec.dialects.signature import WEIGHT, argument_marks
from tilec.frontends.sources import new_context
from tilec.hardware.chip import REFERENCE, Chip
from tilec.interpreter.stats import Stats
from tilec.ir.text import parse_module, printing_locations, text_of
from tilec.support.backend import backend_of
from tilec.support.diagnostics import Error, Note, located
from tilec.support.files import write_files
from tilec.support.options import Options
from tilec.support.progress import progress_bar

if TYPE_CHECKING:
    from tilec.analysis.estimate import Estimate
    from tilec.dialects.tile.arrays import Array
    from tilec.interpreter.host import Machine, Observer, Progress

_PATIENCE_SECONDS = 2
"""A bar would take the line on which a decoding loop prints its tokens."""


class Result:
    """What one run gave."""

    def __init__(self, outputs: Sequence[Array], stats: Stats, read_raw: Callable[[], list[bytes]]) -> None:
        self.outputs = list(outputs)
        self.stats = stats
        self._read_raw = read_raw

    @cached_property
    def raw(self) -> list[bytes]:
        """Each output as the chip holds it: its pages, in order."""
        return self._read_raw()

    def __reduce__(self) -> tuple[Any, ...]:
        return Result, (self.outputs, self.stats, partial(list, self.raw))


class Program:
    """What `tilec.compile` returns. Call it with arrays to run the lowered IR on a simulated chip."""

    def __init__(
        self,
        module: ModuleOp,
        chip: Chip,
        options: Options,
        source: ModuleOp | None,
        remarks: Sequence[Note],
        weights: dict[str, Any] | None = None,
        proof: Proof | None = None,
    ) -> None:
        self.module = module
        """The lowered IR. Its text compiles again."""
        self.chip = chip
        self.options = options
        self.remarks = list(remarks)
        """What the compiler chose, and why."""
        self.weights = weights
        """A PyTorch model's parameters and buffers, by name. A call replaces those that the model changes."""
        self._source, self._proof = source, proof
        self._cache: dict[Any, Any] = {}

    def __str__(self) -> str:
        return str(self.module)

    def __repr__(self) -> str:
        return f"<tilec.Program @{self.function.sym_name.data} for {self.chip.name}>"

    def __reduce__(self) -> tuple[Any, ...]:
        """IR is too deeply linked for pickle, so it travels as text. Translated kernels stay behind."""
        source = None if self._source is None else text_of(self._source, locations=True)
        launches = self._proof.launches() if self._proof else ()
        proved = [op in launches for op in _launches(self.module)]
        return _from_text, (
            text_of(self.module, locations=True),
            self.chip,
            self.options,
            source,
            proved,
            self.remarks,
            self.weights,
        )

    @property
    def function(self) -> func.FuncOp:
        return entry_function(self.module)

    @cached_property
    def reference(self) -> Program | None:
        """The same program on the `reference` target; None if it was given already lowered."""
        if self._source is None:
            return None
        return Program(self._source, REFERENCE, self.options, self._source, (), copy(self.weights))

    def __call__(self, *inputs: Any) -> Any:
        """The output, or a tuple if there are several."""
        outputs = self.run(*inputs).outputs
        return outputs[0] if len(outputs) == 1 else tuple(outputs)

    def run(self, *inputs: Any, progress: Callable[[float], None] | None = None) -> Result:
        """Interpret the program. `progress` is called with the fraction that is done, in place of the bar."""
        from tilec.frontends.arrays import check_inputs, for_host
        from tilec.frontends.weights import store_updates, with_weights
        from tilec.interpreter.host import execute

        function = self.function
        arrays = inputs if self.weights is None else with_weights(function, self.weights, inputs)
        try:
            with progress_bar("running", _PATIENCE_SECONDS) as bar:
                machine = simulator(self, progress or bar)
                results = execute(function, machine, check_inputs(function, arrays))
            outputs = []
            for position, (value, tensor) in enumerate(results):
                with located(value):
                    outputs.append(for_host(function, position, machine.read(tensor)))
        except MemoryError:
            raise Error("this computer ran out of memory", function, fix="use smaller tensors") from None
        if self.weights is not None:
            outputs = store_updates(function, self.weights, inputs, outputs)
        return Result(
            outputs, machine.run.stats, lambda: [machine.raw(it) for _, it in results[: len(outputs)]]
        )

    def random_inputs(self, seed: int = 0) -> list[Array]:
        """Arrays of the shapes and types that the program takes: standard normal floats, and small integers."""
        from tilec.frontends.arrays import random_inputs

        _ = self._simulated_bytes  # refuses what is too large before any of it is drawn
        inputs = enumerate(random_inputs(self.function, seed))
        return [
            x for at, x in inputs if self.weights is None or WEIGHT not in argument_marks(self.function, at)
        ]

    @cached_property
    def _proved(self) -> frozenset[Operation]:
        return frozenset() if self._proof is None else self._proof.launches()

    @cached_property
    def _simulated_bytes(self) -> int:
        """The most that the tensors take at once. Raises unless this computer can pass and hold them."""
        from tilec.interpreter.host import peak_dram_bytes

        function = self.function
        with located(function):
            for type in (*function.function_type.inputs, *function.function_type.outputs):
                tile.check_tensor(type, anywhere=True)
        needed, limit = peak_dram_bytes(function), self.options.max_memory or _default_memory_limit()
        if needed > limit:
            raise Error(
                f"the tensors take {needed:,} bytes, over this computer's limit of "
                f"{limit:,} for simulated memory",
                function,
                fix="raise the limit with --max-memory; `check` and `estimate` need no data",
            )
        return needed

    def estimate(self) -> Estimate:
        """Modelled cycles, the roofline bound and the bottleneck. It needs no data."""
        from tilec.analysis.speed import estimate

        return estimate(self.module, self._source)

    def emit(self, directory: str | os.PathLike[str]) -> list[Path]:
        """Write source for the vendor's toolchain, and return the files' paths."""
        from tilec.emit.weights import weights_loader

        files = {**backend_of(self.chip).emit(self.function, self.options), **weights_loader(self.function)}
        contents = {Path(directory) / name: text for name, text in files.items()}
        write_files(contents)
        return list(contents)


def simulator(program: Program, progress: Progress, observe: Observer | None = None) -> Machine[Any]:
    """The chip for one run of a program, with what earlier runs have left."""
    from tilec.interpreter.host import Run

    stats = Stats(peak_dram_bytes=program._simulated_bytes)
    run = Run(program.chip, program.options, stats, program._cache, progress, program._proved, observe)
    return backend_of(program.chip).machine(run)


def _from_text(
    text: str, chip: Chip, options: Options, source: str | None, proved: list[bool], *others: Any
) -> Program:
    parse = partial(parse_module, new_context(), name="<pickle>", options=Options(max_nesting=sys.maxsize))
    module = printing_locations(parse(text)) if options.locations else parse(text)
    proof = Proof(module, compress(_launches(module), proved))
    return Program(module, chip, options, None if source is None else parse(source), *others, proof=proof)


def _launches(module: ModuleOp) -> list[Operation]:
    return [op for function in functions_of(module) for op in function.body.ops if op.regions]


def _default_memory_limit() -> int:
    """A run holds each tensor in several forms, so the tensors may take a quarter of this computer's memory."""
    if not hasattr(os, "sysconf"):
        return 4 << 30
    return os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") // 4
