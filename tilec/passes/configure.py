"""Records the target and the options in the module, where every later pass reads them."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Self

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.passes import ModulePass
from xdsl.utils.arg_spec import ArgSpec

from tilec.dialects import tile
from tilec.dialects.config import chip_for, lowered_for, set_chip, set_options
from tilec.hardware import catalog
from tilec.support.options import read_options


@dataclass(frozen=True)
class TakesOptions(ModulePass):
    """A pass whose options are tilec's own: `target` and those of `tilec.compile`."""

    target: catalog.TargetLike | None = None
    options: Mapping[str, Any] = field(default_factory=dict)

    @classmethod
    def from_spec(cls, spec: ArgSpec) -> Self:
        given = {
            name: ",".join(map(str, values)) if values else True
            for name, values in spec.normalize_parameter_names().parameters.items()
        }
        target = given.pop("target", None)
        return cls(None if target is None else catalog.chip(str(target)), read_options(given))


@dataclass(frozen=True)
class Configure(TakesOptions):
    """Sets the module's target and options, so that the passes after it can be run one at a time."""

    name = "tilec-configure"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        set_chip(op, chip_for(op, None if self.target is None else catalog.chip(self.target)))
        set_options(op, self.options)


def needs_lowering(module: ModuleOp) -> bool:
    """Whether anything in `module` is above the level of a target's own dialects."""
    in_target_form = (tile.AllocOp, tile.ConstantOp, tile.ViewOp, tile.FreeOp, tile.LookupOp, tile.DispatchOp)
    return lowered_for(module)[0] is None or any(
        op.dialect_name() in ("tile", "stage") and not isinstance(op, in_target_form) for op in module.walk()
    )
