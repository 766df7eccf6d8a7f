"""`tilec run`."""

from __future__ import annotations

import argparse
import math
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

from tilec.api.accuracy import Comparison, Element, compare
from tilec.api.diagnosis import Diagnosis, Stored, diagnose
from tilec.api.program import Program
from tilec.cli.command import Report, add_program_arguments, aligned, compile_program
from tilec.dialects.signature import UPDATED_BY, argument_marks, host_type, input_names, weight_marks
from tilec.dialects.tile.arrays import Array
from tilec.frontends.arrays import check_input, expect_inputs, npy_bytes, read_npy
from tilec.frontends.weights import with_weights
from tilec.support.diagnostics import Error, Note, Position, UsageError, located, warn
from tilec.support.files import write_files

_LINES_SHOWN = 6


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_program_arguments(parser)
    files = {"action": "append", "default": [], "type": Path}
    parser.add_argument("-o", "--output", **files, metavar="OUT.npy", help="once per output")
    parser.add_argument("--seed", type=int, default=0, help="for the random inputs")
    parser.add_argument(
        "--tolerance",
        type=float,
        help="allow this fraction of an output's largest magnitude, in place of bounds",
    )
    parser.add_argument(
        "--diagnose", action="store_true", help="give each layer's error, and the first launch that is out"
    )


def run(args: argparse.Namespace) -> Report:
    program = compile_program(args)
    function = program.function
    updated = (at for at in range(len(function.args)) if UPDATED_BY in argument_marks(function, at))
    outputs = len(function.function_type.outputs) - (0 if program.weights is None else len([*updated]))
    if args.output and len(args.output) != outputs:
        raise UsageError(f"{len(args.output)} output files for {outputs} outputs", fix="give one -o for each")
    if args.diagnose and (program.reference is None or program.chip.family == "reference"):
        what = "lowered IR" if program.reference is None else "this target"
        raise UsageError(
            f"{what} has no reference to leave", fix="compile a source for a chip, or drop --diagnose"
        )
    if not 0 <= (args.tolerance or 0) < math.inf:
        raise UsageError(f"a tolerance cannot be {args.tolerance}", fix="give a fraction, such as 0.01")
    inputs = _read_inputs(program, args.input) if args.input else program.random_inputs(abs(args.seed))
    if (
        program.weights is not None
    ):  # As inputs they stay as they are, and what becomes of them is compared too.
        inputs, program.weights = with_weights(function, program.weights, inputs), None
    result = program.run(*inputs)
    comparison = compare(program, inputs, result.outputs, args.tolerance)
    stats = result.stats
    rows = {
        "target": program.chip.name + " (simulated)" * (program.chip.family != "reference"),
        "error": comparison or "not compared: lowered IR has no NumPy reference",
        "launches": f"{stats.launches:,}",
        "DRAM read": f"{stats.dram_read_bytes:,} bytes",
        "DRAM written": f"{stats.dram_write_bytes:,} bytes",
        "multiply-adds": f"{stats.matmul_macs:,}",
    }
    data = {"target": program.chip.name, "error": _as_json(comparison), "stats": vars(stats)}
    text, mismatch, notes = aligned(rows), None, list[Note]()
    if args.diagnose:
        diagnosis = diagnose(program, inputs, args.tolerance)
        text, notes = f"{text}\n\n{_table(diagnosis)}", _departure_notes(diagnosis)
        data |= {
            "stored": [*map(_stored_as_json, diagnosis.stored)],
            "departure": diagnosis.departure and _stored_as_json(diagnosis.departure),
        }
    if comparison is not None and comparison.ok and args.tolerance is None and (doubt := comparison.doubt):
        warn(f"{doubt}; use wider formats, or set a limit with --tolerance", function)
    if comparison is not None and not comparison.ok:
        fix = "use wider formats or a higher fidelity, or accept it with --tolerance"
        fix += "; --diagnose finds the launch" * (stats.launches > 1 and not args.diagnose)
        message = f"the result differs from NumPy's: {comparison.worst}"
        mismatch = Error(message, function, kind="mismatch", fix=fix, notes=notes)
    else:
        write_files(
            {path: npy_bytes(array) for path, array in zip(args.output, result.outputs, strict=False)}
        )
    return Report(text, data, program.remarks, mismatch)


def _departure_notes(diagnosis: Diagnosis) -> list[Note]:
    if (first := diagnosis.departure) is None or first.comparison is None:
        return []
    error = f"{first.comparison.relative:.1e} of its tensor's largest magnitude"
    named = first.position and (first.position.file, first.position.line)
    others = [at for at in diagnosis.lines_of(first) if (at.file, at.line) != named]
    return [
        Note(f"launch {first.launch} is the first to leave the reference, by {error}", first.position),
        *(Note("that launch computes this line too", at) for at in others[:_LINES_SHOWN]),
    ]


def _table(diagnosis: Diagnosis) -> str:
    rows = {"layer": "launch  error, of the largest magnitude"}
    for name, stored in diagnosis.by_layer.items():
        assert stored.comparison is not None
        verdict = "" if stored.comparison.ok else "  out of bounds"
        rows[name] = f"{stored.launch:6}  {stored.comparison.relative:.1e}{verdict}"
    return aligned(rows)


def _stored_as_json(stored: Stored) -> dict[str, Any]:
    return {
        "launch": stored.launch,
        **(asdict(stored.position) if stored.position else {}),
        "error": _as_json(stored.comparison),
    }


def _read_inputs(program: Program, paths: Sequence[Path]) -> list[Array]:
    arrays = [read_npy(path) for path in paths]
    function = program.function
    expect_inputs(
        function,
        len(function.args) - len(weight_marks(function)) * (program.weights is not None),
        len(arrays),
    )
    for path, array, type, name in zip(
        paths, arrays, host_type(function).inputs, input_names(function), strict=False
    ):
        with located(Position(str(path))):
            check_input(array, type, name)
    return arrays


def _as_json(value: Any) -> Any:
    """JSON has no infinity or NaN."""
    if isinstance(value, Comparison | Element):
        return {name: _as_json(field) for name, field in vars(value).items()}
    return None if isinstance(value, float) and not math.isfinite(value) else value
