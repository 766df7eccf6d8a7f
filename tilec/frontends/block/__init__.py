"""Block: a kernel language whose author chooses the loops and the data movement. See docs/block.md.

| Stage | Modules |
|---|---|
| Text to a tree | `syntax` |
| Names, types and levels | `declarations`, `statements` |
| Exact windows, in loops with no guards | `unfold`, giving `steps` |
| What is written when | `contents` |
| Launches over blocks | `function`, `launches`, and `work_item` for their bodies |
"""

from __future__ import annotations

from collections.abc import Mapping

from xdsl.dialects import func
from xdsl.dialects.builtin import ModuleOp

from tilec.frontends.block import syntax
from tilec.frontends.block.declarations import Declarations
from tilec.frontends.block.function import build_function
from tilec.frontends.block.names import by_name
from tilec.frontends.block.parameters import Parameters
from tilec.frontends.block.statements import Statements
from tilec.frontends.block.unfold import Unfolded
from tilec.ir.text import Source
from tilec.support.diagnostics import Error, Position, UsageError, located, suggest
from tilec.support.options import Options

__all__ = ["parse"]


def parse(text: str, name: str, options: Options) -> ModuleOp:
    """Block text as `tile` on blocks, with a function for each kernel or only for `options.entry`."""
    source, overrides = Source(name, text), options.arguments or {}
    source.check_nesting(options.max_nesting)
    try:
        kernels = _kernels(source, options.entry)
        _check_overrides(kernels, overrides)
        module = ModuleOp([_lower(kernel, overrides) for kernel in kernels])
    except RecursionError:
        raise Error("this kernel is nested too deeply", Position(name), fix="flatten it") from None
    module.location = kernels[0].name.at.location
    return module


def _kernels(source: Source, entry: str | None) -> list[syntax.Kernel]:
    found = (each for each in syntax.read(source) if isinstance(each, syntax.Kernel))
    kernels = by_name(((kernel.name, kernel) for kernel in found), "kernel")
    if not kernels:
        raise Error("there is no kernel here", source.position(0), fix="write kernel NAME(A; B) { ... }")
    if entry is not None and entry not in kernels:
        raise Error(f"there is no kernel '{entry}'", Position(source.name), fix=suggest(entry, kernels))
    return list(kernels.values()) if entry is None else [kernels[entry]]


def _check_overrides(kernels: list[syntax.Kernel], overrides: Mapping[str, int]) -> None:
    arguments = [
        each.name.text for kernel in kernels for each in kernel.entries("arguments", syntax.Definition)
    ]
    for name in overrides:
        if name not in arguments:
            fix = suggest(name, arguments) if arguments else "declare it under `arguments`"
            raise UsageError(f"there is no argument '{name}' to set", kernels[0].name.at, fix=fix)


def _lower(kernel: syntax.Kernel, overrides: Mapping[str, int]) -> func.FuncOp:
    with located(kernel.name.at):
        declared = Declarations(kernel, overrides)
        statements = Statements(kernel, declared)
        unfolded = Unfolded(declared, statements)
        return build_function(kernel.name, unfolded.root, Parameters(declared, statements, unfolded))
