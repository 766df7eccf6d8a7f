"""The `tilec` command."""

from __future__ import annotations

import argparse
import json
import sys
from collections.abc import Sequence
from importlib import import_module

import tilec
from tilec.cli.command import Report
from tilec.cli.reporting import collect_warnings, exit_status, print_error
from tilec.support.diagnostics import Error

COMMANDS = {
    "run": "compile and interpret a program, and compare it with NumPy",
    "check": "prove a program legal without running it",
    "estimate": "model a program's cycles and find its bottleneck",
    "tune": "search for the options that make a program fastest",
    "emit": "write source for the vendor's toolchain",
    "capture": "run a ttnn script with no card, and write its launches as IR",
    "lower": "print a program's lowered IR",
    "ttg": "build a tile graph, count its tiles and draw it",
    "examples": "list the examples, or copy them out",
}


def _parser(chosen: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="tilec", description=tilec.__doc__)
    parser.add_argument("--version", action="version", version=f"tilec {tilec.__version__}")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    for name, summary in COMMANDS.items():
        command = commands.add_parser(name, help=summary, description=summary, allow_abbrev=False)
        if name == chosen:
            import_module(f"tilec.cli.{name}").add_arguments(command)
            command.add_argument("--json", action="store_true", help="print one JSON object")
    return parser


def main(arguments: Sequence[str] | None = None) -> int:
    arguments = sys.argv[1:] if arguments is None else arguments
    args = argparse.Namespace(json=False)

    with collect_warnings() as warnings:

        def finish(report: Report) -> None:
            if args.json:
                errors = (
                    [each.to_json() for each in (report.error, *report.error.others)] if report.error else []
                )
                diagnostics = [*errors, *(note.to_json() for note in (*warnings, *report.remarks))]
                print(json.dumps({"ok": not errors, **report.data, "diagnostics": diagnostics}, indent=2))
                return
            for message in (*warnings, *dict.fromkeys(note.headline for note in report.remarks)):
                print(message, file=sys.stderr)
            if report.text:
                print(report.text, flush=True)
            if report.error:
                print_error(report.error)

        def run() -> int:
            command = next(iter(arguments), None)
            end = arguments.index("--") if command == "capture" and "--" in arguments else len(arguments)
            args.passed_on = arguments[end + 1 :]
            _parser(command).parse_args(arguments[:end], args)
            args.warnings = warnings
            report = import_module(f"tilec.cli.{args.command}").run(args)
            finish(report)
            return int(report.error is not None)

        def fail(error: Error) -> None:
            finish(Report(error=error))
            if args.json:
                print_error(error)

        return exit_status(run, fail)
