"""What the subcommands share. Each is a module with `add_arguments(parser)` and `run(args) -> Report`.

`args.warnings` lists the warnings so far.
"""

from __future__ import annotations

import argparse
import sys
import time
from collections.abc import Callable, Generator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

import tilec
from tilec.cli.flags import add_option_flags, given_options
from tilec.hardware.catalog import stock_chips
from tilec.support.diagnostics import Error, Note

if TYPE_CHECKING:
    from tilec.api.program import Program

_PATIENCE_SECONDS = 1.0


@dataclass(frozen=True)
class Report:
    """A command's outcome, for people and for `--json`."""

    text: str = ""
    data: Mapping[str, Any] = field(default_factory=dict)
    remarks: Sequence[Note] = ()
    error: Error | None = None


def add_program_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", type=Path, metavar="FILE", help=".mlir at any level, .block, or - for stdin")
    names = list(stock_chips())
    parser.add_argument("--target", help=f"{', '.join(names)} or a TOML file (default {names[0]})")
    parser.add_argument(
        "--tuning", type=Path, metavar="T.json", help="each launch's options, from tilec tune"
    )
    add_option_flags(parser)


def compile_program(args: argparse.Namespace) -> Program:
    return tilec.compile(args.file, args.target, tuning=args.tuning, **given_options(args))


def aligned(rows: Mapping[str, Any]) -> str:
    width = max(map(len, rows))
    return "\n".join(f"{name:<{width}}  {value}" for name, value in rows.items())


@contextmanager
def progress_bar(description: str) -> Generator[Callable[[float], None]]:
    """Gives a function to call with the fraction done. The bar shows on a terminal, once work takes a while."""
    started, shown = time.monotonic(), list[Callable[[float], None]]()
    on_terminal = sys.stderr.isatty()

    with ExitStack() as stack:

        def update(fraction: float) -> None:
            if not shown and on_terminal and time.monotonic() - started > _PATIENCE_SECONDS:
                from rich.console import Console
                from rich.progress import Progress

                bar = stack.enter_context(Progress(console=Console(stderr=True), transient=True))
                task = bar.add_task(description, total=1.0)
                shown.append(lambda done: bar.update(task, completed=done))
            for show in shown:
                show(fraction)

        yield update
