"""The emitters as `tilec-opt -t` targets, which print every file after a line that names it."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import IO, ClassVar

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.utils.target import Target

from tilec.dialects.config import entry_function, options_of
from tilec.support.lazy import load
from tilec.support.options import read_options


@dataclass(frozen=True)
class SourceTarget(Target):
    family: ClassVar[str]
    entry: str | None = None

    def overrides(self) -> dict[str, str | None]:
        return {}

    def emit(self, ctx: Context, module: ModuleOp, output: IO[str]) -> None:
        options = replace(options_of(module), **read_options(self.overrides()))
        files = load(f"tilec.emit.{self.family}:emit")(entry_function(module, self.entry), options)
        for name, text in files.items():
            output.write(f"{'#' if name.endswith('.py') else '//'} ===== {name}\n{text}")


@dataclass(frozen=True)
class MetaliumTarget(SourceTarget):
    name = "metalium"
    family = "tensix"


@dataclass(frozen=True)
class PtoTarget(SourceTarget):
    name = "pto-cpp"
    family = "pto"
    api: str | None = None

    def overrides(self) -> dict[str, str | None]:
        return {"api": self.api}


@dataclass(frozen=True)
class NkiTarget(SourceTarget):
    name = "nki-python"
    family = "nki"
