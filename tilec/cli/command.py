"""What the subcommands share. Each is a module with `add_arguments(parser)` and `run(args) -> Report`.

`args.warnings` lists the warnings so far.
"""

from __future__ import annotations

import argparse
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

import tilec
from tilec.cli.flags import add_option_flags, given_options
from tilec.hardware.catalog import stock_chips
from tilec.support.diagnostics import Error, Note, UsageError
from tilec.support.files import is_python
from tilec.support.lazy import load
from tilec.support.options import STORAGE

if TYPE_CHECKING:
    from tilec.api.program import Program


@dataclass(frozen=True)
class Report:
    """A command's outcome, for people and for `--json`."""

    text: str = ""
    data: Mapping[str, Any] = field(default_factory=dict)
    remarks: Sequence[Note] = ()
    error: Error | None = None


def add_program_arguments(parser: argparse.ArgumentParser) -> None:
    kinds = (
        ".mlir at any level, .block, a model's .pt2, an NKI kernel's .py (both may run code), or - for stdin"
    )
    parser.add_argument("file", type=Path, metavar="FILE", help=kinds)
    each = {"action": "append", "default": []}
    parser.add_argument(
        "--shape", **each, metavar="512x96xf32", help="once per tensor that an NKI kernel takes"
    )
    parser.add_argument(
        "-i", "--input", **each, type=Path, metavar="A.npy", help="once per input; else they are random"
    )
    names = list(stock_chips())
    parser.add_argument("--target", help=f"{', '.join(names)} or a TOML file (default {names[0]})")
    parser.add_argument(
        "--tuning", type=Path, metavar="T.json", help="each launch's options, from tilec tune"
    )
    parser.add_argument("--weights", metavar=STORAGE.placeholder, help="storage of a model's matrices")
    add_option_flags(parser)


def compile_program(args: argparse.Namespace) -> Program:
    return tilec.compile(
        args.file,
        args.target,
        example_inputs=_examples(args),
        weights=args.weights,
        tuning=args.tuning,
        **given_options(args),
    )


def _examples(args: argparse.Namespace) -> list[Any] | None:
    """IR has its shapes. An NKI kernel gets them from --shape or else from the input files."""
    if not is_python(args.file):
        if args.shape:
            raise UsageError("only an NKI kernel takes its shapes from outside", fix="drop --shape")
        if args.input and "seed" not in args:
            raise UsageError("only a run or an NKI kernel needs input files", fix="drop -i")
        return None
    return [*map(_spec, args.shape)] or [*map(load("tilec.frontends.arrays:read_npy"), args.input)]


def _spec(text: str) -> Any:
    if not (match := re.fullmatch(r"((?:[1-9]\d*x)+)([A-Za-z]\w*)", text)):
        raise UsageError(f"'{text}' is not a shape", fix="write the sizes and the type, as 512x96xf32")
    try:
        return tilec.spec([*map(int, match[1].split("x")[:-1])], match[2])
    except Error as error:
        raise UsageError(error.message, fix=error.fix) from None


def aligned(rows: Mapping[str, Any]) -> str:
    width = max(map(len, rows))
    return "\n".join(f"{name:<{width}}  {value}" for name, value in rows.items())
