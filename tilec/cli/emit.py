"""`tilec emit`."""

import argparse
from pathlib import Path

from tilec.cli.command import Report, add_program_arguments, compile_program


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_program_arguments(parser)
    parser.add_argument("-o", "--output", type=Path, required=True, metavar="DIR", help="where to write")


def run(args: argparse.Namespace) -> Report:
    program = compile_program(args)
    files = [str(path) for path in program.emit(args.output)]
    return Report("\n".join(files), {"target": program.chip.name, "files": files}, program.remarks)
