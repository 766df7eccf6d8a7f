"""`tilec check`."""

import argparse

from tilec.cli.command import Report, add_program_arguments, compile_program
from tilec.dialects.config import allowance_of
from tilec.support.backend import backend_of

add_arguments = add_program_arguments


def run(args: argparse.Namespace) -> Report:
    program = compile_program(args)
    chip, allowance = program.chip, allowance_of(program.module)
    warned = sorted({note.kind for note in args.warnings if note.kind})
    left = {note.kind for note in args.warnings if not allowance.covers(note)}
    allowed = {note.kind for note in args.warnings if allowance.covers(note)}
    proved = program.options.verify and "unproved" not in warned
    lists = {
        "proved free of": backend_of(chip).proved_free_of(warned) if proved else [],
        "not proved free of": list(backend_of(chip).leaves) if proved else [],
        "left to a run": [kind for kind in warned if kind in left and kind != "unproved"],
        "allowed": [kind for kind in warned if kind in allowed],
    }
    verdict = "legal" if proved else "well-formed, though not proved,"
    exception = ", except as warned" if proved and warned else ""
    lines = [f"@{program.function.sym_name.data} is {verdict} on {chip.name}{exception}"]
    lines += (f"{title}: {'; '.join(items)}" for title, items in lists.items() if items)
    data = {title.replace(" ", "_"): items for title, items in lists.items()}
    return Report("\n".join(lines), {"target": chip.name, "proved": proved, **data}, program.remarks)
