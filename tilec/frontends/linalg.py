"""The linalg front end's parser. The pass `convert-linalg-to-tile` does the rest."""

from __future__ import annotations

from io import StringIO

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.printer import Printer

from tilec.ir.text import parse_module
from tilec.universe import on_demand

DIALECTS = on_demand({"linalg": "tilec.dialects.linalg:Linalg"})
"""Replacements for those of xDSL's dialects that misread what `mlir-opt` prints."""


def adopt(context: Context, module: ModuleOp) -> ModuleOp:
    """A copy of `module`, in which any of xDSL's linalg ops have become tilec's."""
    if not any(type(op).__module__.startswith("xdsl.dialects.linalg") for op in module.walk()):
        return module.clone()
    text = StringIO()
    Printer(text, print_generic_format=True, print_debuginfo=True).print_op(module)
    return parse_module(context, text.getvalue(), "<module>")
