"""`tilec examples`."""

from __future__ import annotations

import argparse
from pathlib import Path

from tilec.cli.command import Report, aligned
from tilec.support.diagnostics import Error, Position, UsageError, suggest
from tilec.support.files import write_files

_PACKAGE = Path(__file__).resolve().parents[1]


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("names", nargs="*", metavar="NAME", help="the examples to copy (default: all)")
    parser.add_argument("-o", "--output", type=Path, metavar="DIR", help="copy into this folder")


def run(args: argparse.Namespace) -> Report:
    # A wheel carries the examples inside the package; a checkout keeps them beside it.
    folder = next(path for path in (_PACKAGE / "examples", _PACKAGE.parent / "examples") if path.is_dir())
    paths = sorted(path for path in folder.rglob("*") if path.suffix in (".mlir", ".block", ".py", ".toml"))
    examples = {path.relative_to(folder).as_posix(): path.read_text(encoding="utf-8") for path in paths}
    for name in args.names:
        if name not in examples:
            raise UsageError(f"there is no example '{name}'", fix=suggest(name, examples))
    if not args.names and args.output is None:
        summaries = {name: _summary(text) for name, text in examples.items()}
        return Report(
            f"{aligned(summaries)}\n\nCopy them with: tilec examples -o DIR", {"examples": summaries}
        )
    copies = {(args.output or Path()) / name: examples[name] for name in args.names or examples}
    for path, text in copies.items():
        if path.is_file() and path.read_bytes() != text.encode():
            raise Error("a different file is here already", Position(str(path)), fix="copy to another folder")
    write_files(copies)
    return Report("\n".join(map(str, copies)), {"files": list(map(str, copies))})


def _summary(text: str) -> str:
    """The opening comment, without the command that it suggests."""
    return text.partition("\n")[0].strip('/#" ').partition(": tilec")[0].rstrip(".")
