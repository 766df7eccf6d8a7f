"""Passes from a user's file, and the description of passes in `--help`."""

from __future__ import annotations

import dataclasses
import importlib.util
import inspect
import sys
import textwrap
import traceback
from collections.abc import Callable, Mapping
from importlib.machinery import SourceFileLoader
from pathlib import Path

from xdsl.passes import ModulePass

from tilec.support.diagnostics import Error, Position
from tilec.support.options import all_options

PassLoaders = Mapping[str, Callable[[], type[ModulePass]]]


def load_passes(path: Path) -> PassLoaders:
    """Run a Python file, and return the named passes that it defines."""
    name = f"tilec_plugin_{path.stem}"
    loader = SourceFileLoader(name, str(path))
    spec = importlib.util.spec_from_loader(name, loader)
    assert spec is not None
    module = sys.modules[name] = importlib.util.module_from_spec(spec)
    try:
        loader.exec_module(module)
    except Exception as error:
        lines = [f.lineno for f in traceback.extract_tb(error.__traceback__) if f.filename == str(path)]
        line = getattr(error, "lineno", None) or (lines[-1] if lines else 0) or 0
        at = Position(str(path), line, 1)
        raise Error(f"cannot load this file: {type(error).__name__}: {error}", at) from None
    passes = [
        each
        for each in vars(module).values()
        if isinstance(each, type) and issubclass(each, ModulePass) and each.__module__ == name
    ]
    if not (named := [each for each in passes if hasattr(each, "name")]):
        raise Error("this file defines no pass", Position(str(path)), fix="subclass ModulePass with a `name`")
    return {each.name: lambda each=each: each for each in named}


def option_names(kind: type[ModulePass]) -> list[str]:
    names = [field.name for field in dataclasses.fields(kind)]
    return ["target", *all_options()] if "options" in names else names


def describe_passes(passes: PassLoaders) -> str:
    lines = ["tilec's passes:"]
    for name, loader in passes.items():
        kind = loader()
        summary = " ".join((inspect.getdoc(kind) or "").partition("\n\n")[0].split())
        options = option_names(kind)
        lines.append(f"  {name}")
        for text in (summary, *([f"Options: {', '.join(options)}"] if options else [])):
            lines += textwrap.wrap(text, 100, initial_indent=" " * 6, subsequent_indent=" " * 6)
    return "\n".join(lines)
