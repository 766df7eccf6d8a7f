"""`tilec lower`."""

import argparse
from pathlib import Path

from tilec.cli.command import Report, add_program_arguments, compile_program
from tilec.support.files import write_files


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_program_arguments(parser)
    parser.add_argument("-o", "--output", type=Path, metavar="OUT.mlir", help="write the IR here")


def run(args: argparse.Namespace) -> Report:
    program = compile_program(args)
    text = str(program)
    if args.output:
        write_files({args.output: text + "\n"})
    return Report("" if args.output else text, {"target": program.chip.name, "ir": text}, program.remarks)
