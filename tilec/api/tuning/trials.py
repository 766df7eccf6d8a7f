"""One trial: all that a worker is sent, and what it does."""

from __future__ import annotations

import sys
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.passes import ModulePass
from xdsl.rewriter import Rewriter

from tilec.api.compiler import compile
from tilec.api.tuning_file import release
from tilec.dialects import tile
from tilec.dialects.config import entry_function
from tilec.frontends.sources import new_context
from tilec.hardware.chip import Chip
from tilec.ir.text import parse_module, text_of
from tilec.passes.pipeline import Pipeline
from tilec.passes.tile.tiling.tuned import Choices, Group
from tilec.support.diagnostics import Error, without_warnings
from tilec.support.options import Options

_TILING = "tile-to-blocks"

_Layout = tuple[str | None, tile.Place]
"""The format of a tensor's `#tile.tiled`, if it has one, and where it lives."""


@dataclass(frozen=True)
class Subject:
    """A program to try options on. It travels as text, since IR is too deeply linked for pickle."""

    text: str
    chip: Chip
    options: Mapping[str, Any] = field(default_factory=dict)
    layouts: tuple[_Layout | None, ...] | None = None
    """Set if the program is one fused group of a model: see `KeepLayouts`."""
    sender: str = field(default_factory=release)

    @staticmethod
    def of_group(group: Group, chip: Chip) -> Subject:
        """Call it once the model is lowered, and its tensors have their layouts."""
        layouts = tuple(alloc and _layout_of(alloc) for alloc in group.intermediates)
        return Subject(text_of(group.module), chip, {"share": False}, layouts)

    def cycles(self, choices: Choices) -> int | None:
        """None if the block does not fit, or this program cannot take it."""
        if self.sender != release():
            fix = "install the same release on every worker"
            raise Error(f"a worker has tilec {release()}, not {self.sender}", fix=fix)
        module = parse_module(new_context(), self.text, "<trial>", Options(max_nesting=sys.maxsize))
        options = {**self.options, **choices, "verify": False}
        try:
            with without_warnings():
                return compile(module, self.chip, pipeline=self._pipeline(), **options).estimate().cycles
        except Error:
            return None

    def _pipeline(self) -> Pipeline:
        pipeline = Pipeline.default(self.chip)
        if self.layouts is None:
            return pipeline
        remaining = replace(pipeline, passes=pipeline.passes[pipeline.names.index(_TILING) :])
        # Only lowered IR can use a tensor outside DRAM.
        in_dram = tuple(it and (it[0], tile.Place()) for it in self.layouts)
        return remaining.insert_after(_TILING, KeepLayouts(in_dram)).append(KeepLayouts(self.layouts))


def _layout_of(alloc: tile.AllocOp) -> _Layout:
    tiled = tile.layout_of(alloc.result)
    return tiled and tiled.format.data, tile.place_of(alloc.result)


@dataclass(frozen=True)
class KeepLayouts(ModulePass):
    """Lays out and places the arguments and results of a lone group as they are in the model."""

    name = "tile-keep-layouts"

    layouts: tuple[_Layout | None, ...]
    """For each argument and then each result, or None to leave it."""

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        function = entry_function(op)
        returned = function.get_return_op()
        assert returned is not None
        for tensor, layout in zip([*function.args, *returned.operands], self.layouts, strict=True):
            if layout is not None:
                format, place = layout
                tiled = None if format is None else tile.TiledAttr(format)
                type = tile.tensor(tile.shape_of(tensor), tile.element_of(tensor), tiled, place)
                Rewriter.replace_value_with_new_type(tensor, type)
        function.update_function_type()
