"""`tilec check`."""

import argparse

from tilec.cli.command import Report, add_program_arguments, compile_program
from tilec.support.backend import backend_of

add_arguments = add_program_arguments


def run(args: argparse.Namespace) -> Report:
    program = compile_program(args)
    name, chip = f"@{program.function.sym_name.data}", program.chip
    if not program.options.verify:
        text = f"{name} is well-formed, though not proved, on {chip.name}"
        return Report(text, {"target": chip.name, "proved": False}, program.remarks)
    free_of = list(backend_of(chip).proves)
    exceptions = sorted({note.kind for note in args.warnings if note.kind})
    lines = [f"{name} is legal on {chip.name}"]
    if exceptions:
        lines[0] += f", apart from the warnings of {', '.join(exceptions)}"
    if free_of:
        lines.append(f"{'otherwise ' * bool(exceptions)}proved free of: {'; '.join(free_of)}")
    data = {"target": chip.name, "proved": True, "free_of": free_of, "except": exceptions}
    return Report("\n".join(lines), data, program.remarks)
