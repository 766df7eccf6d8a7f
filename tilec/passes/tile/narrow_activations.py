"""Stores what products read in the format that the user chose."""

from __future__ import annotations

from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp, StringAttr, bf16, f32
from xdsl.ir import SSAValue
from xdsl.passes import ModulePass

from tilec.analysis.activations import activation_formats, layer_of, products_in
from tilec.dialects import tile
from tilec.dialects.config import functions_of, options_of
from tilec.ir.builder import Builder
from tilec.passes.tile.fuse import STORED
from tilec.passes.tile.whole_ops import is_pending, needs_own_launch, users_of
from tilec.support.storage import Storage

BLOCK_FORMAT = "tile.block_format"
"""On a stored op, and then on its tensor: the format to use if that is tiled."""


@dataclass(frozen=True)
class NarrowActivations(ModulePass):
    """With the option `activations`, narrows each stored value that a product reads. It adds no launch.

    Such a value is stored as bf16, and in a block format if `tile-choose-layouts` tiles it.
    """

    name = "tile-narrow-activations"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        for function in functions_of(op) if (storage := Storage(options_of(op).activations or "")) else ():
            storage.warn_of_misses(map(layer_of, products_in(function)), "layer with a product")
            for value, format in activation_formats(function, storage).items():
                if STORED in value.owner.attributes:  # pyright: ignore[reportAttributeAccessIssue]
                    _narrow(value, format)


def _narrow(value: SSAValue, format: str) -> None:
    op = value.owner
    assert isinstance(op, tile.TensorOp)
    if tile.element_of(value) == f32 and not needs_own_launch(op) and all(map(is_pending, users_of(op))):
        builder, stored = Builder.after(op), op.attributes.pop(STORED)
        op = builder.insert(tile.CastOp(value, bf16))
        value.replace_uses_with_if(
            builder.value(tile.CastOp(op.result, f32)), lambda use: use.operation is not op
        )
        op.attributes[STORED], op.result.name_hint = stored, value.name_hint
    if format != "bf16":
        op.attributes[BLOCK_FORMAT] = StringAttr(format)
