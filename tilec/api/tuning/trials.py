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


@dataclass(frozen=True)
class Subject:
    """A program to try options on. It travels as text, since IR is too deeply linked for pickle."""

    text: str
    chip: Chip
    options: Mapping[str, Any] = field(default_factory=dict)
    layouts: tuple[str | None, ...] | None = None
    """Set if the program is one fused group of a model: see `KeepLayouts`."""
    sender: str = field(default_factory=release)

    @staticmethod
    def of_group(group: Group, chip: Chip) -> Subject:
        """Call it once the model is lowered, and its tensors have their layouts."""
        layouts = (alloc and tile.layout_of(alloc.result) for alloc in group.intermediates)
        return Subject(text_of(group.module), chip, layouts=tuple(it and it.format.data for it in layouts))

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
        return remaining.insert_after(_TILING, KeepLayouts(self.layouts))


@dataclass(frozen=True)
class KeepLayouts(ModulePass):
    """Tiles the arguments and results of a lone group that are tiled between it and its neighbours in the model."""

    name = "tile-keep-layouts"

    formats: tuple[str | None, ...]
    """For each argument and then each result, that of its `#tile.tiled`, or None to leave it."""

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        function = entry_function(op)
        returned = function.get_return_op()
        assert returned is not None
        for tensor, format in zip([*function.args, *returned.operands], self.formats, strict=True):
            if format is not None and tile.layout_of(tensor) is None:
                type = tile.tensor(tile.shape_of(tensor), tile.element_of(tensor), tile.TiledAttr(format))
                Rewriter.replace_value_with_new_type(tensor, type)
        function.update_function_type()
