"""`tilec run`."""

from __future__ import annotations

import argparse
import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from tilec.api.accuracy import Comparison, Element, compare
from tilec.api.program import Program
from tilec.cli.command import Report, add_program_arguments, aligned, compile_program, progress_bar
from tilec.dialects.signature import host_type, input_names
from tilec.dialects.tile.arrays import Array
from tilec.frontends.arrays import check_input, npy_bytes, read_npy
from tilec.support.diagnostics import Error, Position, UsageError, located, warn
from tilec.support.files import write_files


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


def run(args: argparse.Namespace) -> Report:
    program = compile_program(args)
    outputs = len(program.function.function_type.outputs)
    if args.output and len(args.output) != outputs:
        raise UsageError(f"{len(args.output)} output files for {outputs} outputs", fix="give one -o for each")
    inputs = _read_inputs(program, args.input) if args.input else program.random_inputs(abs(args.seed))
    with progress_bar("running") as progress:
        result = program.run(*inputs, progress=progress)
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
    mismatch = None
    if comparison is not None and comparison.ok and args.tolerance is None and (doubt := comparison.doubt):
        warn(f"{doubt}; use wider formats, or set a limit with --tolerance", program.function)
    if comparison is not None and not comparison.ok:
        fix = "use wider formats or a higher fidelity, or accept it with --tolerance"
        mismatch = Error(
            f"the result differs from NumPy's: {comparison.worst}", program.function, kind="mismatch", fix=fix
        )
    else:
        write_files(
            {path: npy_bytes(array) for path, array in zip(args.output, result.outputs, strict=False)}
        )
    return Report(aligned(rows), data, program.remarks, mismatch)


def _read_inputs(program: Program, paths: Sequence[Path]) -> list[Array]:
    arrays = [read_npy(path) for path in paths]
    function = program.function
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
