"""`tilec estimate`."""

from __future__ import annotations

import argparse
from pathlib import Path

from tilec.cli.command import Report, add_program_arguments, compile_program
from tilec.reports.summary import as_data, as_text
from tilec.support.diagnostics import Error, UsageError
from tilec.support.files import display_name, write_files


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_program_arguments(parser)
    parser.add_argument("--trace", type=Path, metavar="T.json", help="write a timeline for ui.perfetto.dev")
    parser.add_argument("--report", type=Path, metavar="R.html", help="write a web page with pictures")


def run(args: argparse.Namespace) -> Report:
    paths = [path.resolve() for path in (args.file, args.trace, args.report) if path]
    if len(set(paths)) < len(paths):
        raise UsageError("one file is named twice", fix="give FILE, --trace and --report different names")
    program = compile_program(args)
    estimate = program.estimate()
    timeline = estimate.timeline() if estimate.timeline and (args.trace or args.report) else None
    files: dict[Path, str] = {}
    if args.trace:
        from tilec.reports.perfetto import as_trace

        if timeline is None:
            raise Error(
                f"target {estimate.target} has no published timings, so no timeline",
                fix="leave out --trace, or name a chip that has them, such as a2a3",
            )
        files[args.trace] = as_trace(estimate, timeline)
    if args.report:
        from tilec.reports.page import as_page

        files[args.report] = as_page(display_name(args.file), estimate, timeline, program.remarks)
    write_files(files)
    return Report(as_text(estimate), as_data(estimate), program.remarks)
