"""`tilec check`."""

import argparse

from tilec.cli.command import Report, add_program_arguments, compile_program

add_arguments = add_program_arguments


def run(args: argparse.Namespace) -> Report:
    program = compile_program(args)
    proved = program.options.verify
    verdict = "legal" if proved else "well-formed, though not proved,"
    text = f"@{program.function.sym_name.data} is {verdict} on {program.chip.name}"
    return Report(text, {"target": program.chip.name, "proved": proved}, program.remarks)
