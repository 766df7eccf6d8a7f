"""The emitters as `tilec-opt -t` targets, which print every file after a line that names it."""

from __future__ import annotations

from dataclasses import dataclass, field, fields, make_dataclass, replace
from typing import IO, ClassVar

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.utils.target import Target

from tilec.dialects.config import entry_function, options_of
from tilec.support.backend import Backend
from tilec.support.options import Options, Stage, read_options


@dataclass(frozen=True)
class SourceTarget(Target):
    backend: ClassVar[Backend]
    entry: str | None = None

    def emit(self, ctx: Context, module: ModuleOp, output: IO[str]) -> None:
        options = replace(options_of(module), **read_options(vars(self)))
        for name, text in self.backend.emit(entry_function(module, options.entry), options).items():
            comment = "#" if name.endswith("py") else "//"
            shown = (
                text
                if isinstance(text, str)
                else f"{comment} {len(text):,} bytes, which `tilec emit` writes\n"
            )
            output.write(f"{comment} ===== {name}\n{shown}")


def source_target(backend: Backend) -> type[Target]:
    """A back end's emitter, which takes those of its options that apply when emitting."""
    own = (each.name for each in fields(backend.options or Options) if each.metadata["stage"] is Stage.EMIT)
    return make_dataclass(
        "SourceTarget",
        [(name, str | None, field(default=None)) for name in own],
        bases=(SourceTarget,),
        namespace={"name": backend.language, "backend": backend},
        frozen=True,
    )
