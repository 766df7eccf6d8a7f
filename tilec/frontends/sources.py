"""Whatever a user hands to `tilec.compile`, as a verified module."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.universe import Universe

from tilec.dialects import divisions
from tilec.dialects.config import chip_for, set_chip
from tilec.frontends import linalg
from tilec.hardware.chip import Chip
from tilec.ir.text import parse_module
from tilec.ir.verify import verify
from tilec.support.diagnostics import Error, Position, UsageError
from tilec.support.files import check_size, display_name, is_python, plain_text, read_text
from tilec.support.lazy import load
from tilec.support.options import Options

Source = str | os.PathLike[str] | ModuleOp | Callable[..., Any]

_STARTS_A_BLOCK_KERNEL = re.compile(r"(?:\s|//[^\n]*\n)*kernel\b")
_FILE_NAME = re.compile(r"[^\n{}]*\.(mlir|block|py)", re.IGNORECASE)


def new_context() -> Context:
    """A context that knows xDSL's dialects, tilec's, and those of installed plug-ins."""
    context = Context()
    dialects = Universe.get_multiverse().all_dialects | linalg.DIALECTS | divisions.DIALECTS
    for name, factory in dialects.items():
        context.register_dialect(name, factory)
    return context


def parse_source(context: Context, text: str, name: str, options: Options) -> ModuleOp:
    """MLIR or Block text, told apart by the file's extension or else by its first word."""
    if name.lower().endswith(".block") or _STARTS_A_BLOCK_KERNEL.match(text):
        return load("tilec.frontends.block:parse")(text, name, options)
    if options.arguments:
        raise UsageError("only a Block or NKI kernel has arguments to set", Position(name), fix="drop --set")
    return parse_module(context, text, name, options)


def load_source(
    context: Context,
    source: Source,
    options: Options,
    example_inputs: Sequence[Any] | None = None,
    target: Chip | None = None,
    own: bool = False,
) -> ModuleOp:
    """`target` is recorded before verifying, since hand-written kernels must fit it. Our `own` module is not copied."""
    if isinstance(source, str) and _FILE_NAME.fullmatch(source):
        source = Path(source)
    match source:
        case ModuleOp():
            module = source if own else linalg.adopt(context, source)
        case str():
            check_size(len(source), options.max_source, Position("<string>"))
            module = parse_source(context, plain_text(source), "<string>", options)
        case os.PathLike() if is_python(path := Path(source)):
            text = read_text(path, options.max_source)
            module = load("tilec.frontends.nki:import_kernel")(text, path, options, example_inputs, target)
        case os.PathLike():
            path = Path(source)
            module = parse_source(context, read_text(path, options.max_source), display_name(path), options)
        case _ if callable(source):
            if example_inputs is None:
                raise Error("a function needs example inputs", fix="pass example_inputs=(a, b, ...)")
            module = load("tilec.frontends.numpy:trace")(source, example_inputs)
        case _:
            raise Error(
                f"cannot compile a {type(source).__name__}",
                fix="give a Path, IR text, a ModuleOp or a NumPy function",
            )
    if target is not None:
        set_chip(module, chip_for(module, target))
    verify(module)
    return module
