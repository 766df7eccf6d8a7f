"""Records the target and the options in the module, where every later pass reads them."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Self

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Operation
from xdsl.passes import ModulePass
from xdsl.utils.arg_spec import ArgSpec

from tilec.dialects import tile
from tilec.dialects.config import declared_chip, set_chip, set_options
from tilec.hardware import catalog
from tilec.hardware.chip import Chip
from tilec.support.diagnostics import Error
from tilec.support.options import read_options

_FAMILY_OF_DIALECT = {**dict.fromkeys(("stage", "cb", "noc", "tensix"), "tensix"), "pto": "pto", "nki": "nki"}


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
        set_chip(op, chip_for(op, self.target))
        set_options(op, self.options)


def chip_for(module: ModuleOp, target: catalog.TargetLike | None) -> Chip:
    """The chip to compile for: `target`, else the module's own, else the default for the ops in it."""
    declared = declared_chip(module)
    family, evidence = _lowered_for(module)
    own = declared or catalog.chips_of(family or catalog.DEFAULT_FAMILY)[0]
    wanted = own if target is None else catalog.chip(target)
    if family is not None and (wanted.family != family or (declared and wanted != declared)):
        lowered_for = own.name if own.family == family else family
        raise Error(
            f"this IR is already lowered for {lowered_for}, so it cannot be compiled for {wanted.name}",
            evidence,
            fix="leave the target out, or start from the tile program",
        )
    return wanted


def _lowered_for(module: ModuleOp) -> tuple[str | None, Operation | None]:
    for op in module.walk():
        types = (type for region in op.regions for block in region.blocks for type in block.arg_types)
        for name in (op.name, *(type.name for type in types)):
            if family := _FAMILY_OF_DIALECT.get(name.partition(".")[0]):
                return family, op
    return None, None


def needs_lowering(module: ModuleOp) -> bool:
    """Whether anything in `module` is above the level of a target's own dialects."""
    in_target_form = (tile.AllocOp, tile.ConstantOp, tile.ViewOp, tile.FreeOp, tile.LookupOp)
    return _lowered_for(module)[0] is None or any(
        op.dialect_name() in ("tile", "stage") and not isinstance(op, in_target_form) for op in module.walk()
    )
