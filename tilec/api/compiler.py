"""`tilec.compile` and `tilec.pipeline`."""

from __future__ import annotations

import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from xdsl.dialects import func
from xdsl.dialects.builtin import ModuleOp
from xdsl.rewriter import Rewriter

from tilec.analysis.proved import collect_proofs
from tilec.api.program import Program
from tilec.api.tuning_file import TuningFile
from tilec.dialects.config import chip_of, entry_function, options_of
from tilec.dialects.tile.dispatch import callees
from tilec.frontends.sources import Source, load_source, new_context
from tilec.hardware import catalog
from tilec.hardware.chip import Chip
from tilec.ir.rewriting import ops_in
from tilec.ir.text import printing_locations
from tilec.passes.configure import Configure, needs_lowering
from tilec.passes.pipeline import Pipeline, import_foreign_ops
from tilec.passes.tile.tiling.tuned import tuning_groups
from tilec.support.backend import backend_of
from tilec.support.collector import collector_paused
from tilec.support.diagnostics import (
    Error,
    Note,
    Position,
    UsageError,
    collect_remarks,
    warn,
    without_warnings,
)
from tilec.support.files import is_model
from tilec.support.lazy import load
from tilec.support.options import PATH, STORAGE, Options, Stage, all_options, read_options, read_value
from tilec.support.progress import progress_bar


def pipeline(target: catalog.TargetLike = "wormhole") -> Pipeline:
    """The passes that `compile` runs for a target, as a value to change and hand back to it."""
    return Pipeline.default(catalog.chip(target))


def compile(
    source: Source,
    target: catalog.TargetLike | None = None,
    *,
    example_inputs: Sequence[Any] | None = None,
    pipeline: Pipeline | None = None,
    weights: str | Mapping[str, str] | None = None,
    tuning: str | os.PathLike[str] | None = None,
    **options: Any,
) -> Program:
    """Compile a file, IR text, a module, a NumPy function or a PyTorch model, and prove the result legal.

    `target` is a chip's name, a TOML file or a `tilec.chip(...)`; lowered IR names its own, and the default
    is `wormhole`. The options are those of the command line. Faults raise `tilec.Error`.
    `weights` says how a model's matrices are stored: `bf16`, `bfp8_b` or `bfp4_b`, or those by `fnmatch` patterns.
    `tuning` is a file from `tilec tune`, with options for each launch.
    """
    given = read_options(options)
    chip = None if target is None else catalog.chip(target)
    if pipeline is not None:
        chip = chip or pipeline.chip
        if chip.family != pipeline.chip.family:
            raise UsageError(
                f"this pipeline is for {pipeline.chip.name}, not {chip.name}", fix="drop `target`"
            )
    context = new_context()
    model = _model_of(source)
    # Nothing reports progress while PyTorch exports, so a model's bar shows at once.
    bar = progress_bar("compiling", 1 if model is None else 0)
    with bar, collect_remarks() as remarks, collect_proofs() as proofs, collector_paused():
        data = None
        if model is not None:
            tiled = chip is None or chip.family == "tensix"
            source, data = load("tilec.frontends.torch:import_program")(
                model,
                example_inputs,
                read_value("weights", STORAGE, weights or ""),
                tiled,
                Options.of(given).tuned,
            )
        elif weights is not None:
            raise UsageError(
                "only a PyTorch model has named weights",
                fix="drop `weights`, and give the format in a type: #tile.tiled<bfp8_b>, or tilec.spec(..., tiled=)",
            )
        module = load_source(context, source, Options.of(given), example_inputs, chip, own=data is not None)
        entry = entry_function(module, given.get("entry"))
        _keep_only(entry, module)
        import_foreign_ops(context, module)
        _keep_only(entry, module)
        lowered = not needs_lowering(module)
        original = None if lowered else module.clone()
        ignored = _moot_options(given, options_of(module)) if lowered else []
        ignored += ["tuning"] * (lowered and tuning is not None)
        if ignored:
            warn(f"this IR is already lowered, so {', '.join(ignored)} cannot change it", module)
        Configure(chip, {k: v for k, v in given.items() if k not in ignored}).apply(context, module)
        chip = chip_of(module, Chip)
        lower = partial((pipeline or Pipeline.default(chip)).apply, context, checks=given.get("verify", True))
        if tuning is not None and not lowered and (tuned := _lower_tuned(module, lower, tuning)):
            module, tuned_remarks = tuned
            remarks += tuned_remarks
        else:
            lower(module)
    if given.get("locations"):
        module = printing_locations(module)
    given.pop("allow", None)  # the module has these, and its own too
    proof = proofs[-1] if proofs else None
    program = Program(module, chip, replace(options_of(module), **given), original, remarks, data, proof)
    if obstacle := backend_of(chip).obstacle_to_emit(program.function, program.options):
        warn(f"this runs, but cannot be emitted: {obstacle.message}; {obstacle.fix}", obstacle.position)
    return program


def _lower_tuned(
    module: ModuleOp, lower: Callable[..., None], tuning: str | os.PathLike[str]
) -> tuple[ModuleOp, list[Note]] | None:
    """A copy of `module`, lowered as a tuning file says, with its remarks. None if that would do harm."""
    file = TuningFile.read(read_value("tuning", PATH, tuning), chip_of(module, Chip))
    if mismatch := file.mismatch(options_of(module)):
        return warn(f"{mismatch}, so it is ignored", file.position)
    with collect_remarks(), without_warnings(), tuning_groups({}) as groups:
        lower(untuned := module.clone(), checks=False)
    file.warn_of_misses(groups)
    try:
        with collect_remarks() as remarks, tuning_groups(file.choices):
            lower(tuned := module.clone())
    except Error as error:
        return warn(f"this tuning is ignored, since with it {error.message}", file.position)
    estimate = load("tilec.analysis.speed:estimate")
    before, after = (estimate(each).cycles or 0 for each in (untuned, tuned))
    if after > before:
        return warn(f"this tuning is ignored, since it takes {after:,} cycles, not {before:,}", file.position)
    return tuned, remarks


def _model_of(source: Any) -> Any:
    """A PyTorch module, an `ExportedProgram` or the path of a saved one; None for any other source."""
    if isinstance(source, str | os.PathLike) and is_model(path := Path(source)):
        if find_spec("torch") is None:
            raise Error("a model needs PyTorch", Position(str(path)), fix="install tilec[torch]")
        return path
    return source if any(kind.__module__.startswith("torch.") for kind in type(source).__mro__) else None


def _keep_only(entry: func.FuncOp, module: ModuleOp) -> None:
    """Drop the other functions, unless there are calls, which may need them."""
    if not ops_in(entry, func.CallOp):
        needed = (entry, *callees(entry))
        for op in ops_in(module, func.FuncOp):
            if op not in needed:
                Rewriter.erase_op(op)


def _moot_options(given: dict[str, Any], recorded: Options) -> list[str]:
    shaping = (name for name in given if all_options()[name].metadata["stage"] is Stage.LOWER)
    return sorted(name for name in shaping if given[name] != getattr(recorded, name))
