"""`tilec capture`."""

import argparse
from pathlib import Path

from tilec.cli.command import Report
from tilec.dialects import tensix
from tilec.frontends.metalium.importer import import_launches
from tilec.frontends.metalium.mock import launches_of
from tilec.hardware.tensix import CHIPS
from tilec.ir.locations import with_aliases
from tilec.ir.rewriting import ops_in
from tilec.ir.text import text_of
from tilec.support.files import write_files
from tilec.support.progress import progress_bar

_CHIPS = {chip.name: chip for chip in CHIPS}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("script", type=Path, metavar="SCRIPT", help="a Python file that uses ttnn")
    parser.add_argument(
        "-o", "--output", type=Path, required=True, metavar="FILE", help="where to write the IR"
    )
    parser.add_argument(
        "--target", choices=_CHIPS, default=CHIPS[0].name, help="the mock chip (default %(default)s)"
    )
    parser.add_argument(
        "--keep-going", action="store_true", help="leave a kernel that cannot be traced unproved"
    )
    parser.add_argument(
        "--constant-tables",
        action="store_true",
        help="take the integer tensors that the script uploads as constants",
    )
    parser.usage = "tilec capture SCRIPT -o FILE [options] [-- ARGUMENTS...]"


def run(args: argparse.Namespace) -> Report:
    launches = launches_of(args.script, args.passed_on, args.target, args.constant_tables)
    with progress_bar("building and tracing kernels") as progress:
        module = import_launches(launches, _CHIPS[args.target], args.keep_going, progress)
    write_files({args.output: with_aliases(text_of(module, locations=True))})
    programs = ops_in(module, tensix.ProgramOp)
    untraced = sum(bool(ops_in(program, tensix.UntracedOp)) for program in programs)
    text = f"wrote {len(programs)} launch{'es' * (len(programs) != 1)} to {args.output}"
    data = {"target": args.target, "file": str(args.output), "launches": len(programs), "untraced": untraced}
    return Report(text + (f", of which {untraced} could not be traced in full" if untraced else ""), data)
