"""The linalg front end's parser. The pass `convert-linalg-to-tile` does the rest."""

from __future__ import annotations

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp

from tilec.ir.text import parse_module, text_of
from tilec.support.lazy import on_demand

DIALECTS = on_demand("tilec.dialects", {"linalg": "linalg:Linalg"})
"""Replacements for those of xDSL's dialects that misread what `mlir-opt` prints."""


def adopt(context: Context, module: ModuleOp) -> ModuleOp:
    """A copy of `module`, in which any of xDSL's linalg ops have become tilec's."""
    if not any(type(op).__module__.startswith("xdsl.dialects.linalg") for op in module.walk()):
        return module.clone()
    return parse_module(context, text_of(module, generic=True, locations=True), "<module>")
