"""Tiles with leading dimensions of size 1 become two-dimensional."""

from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Operation
from xdsl.passes import ModulePass
from xdsl.pattern_rewriter import TypeConversionPattern, attr_type_rewrite_pattern

from tilec.dialects.nki import TileType
from tilec.ir.rewriting import apply_patterns, defined_by


class _KeepLastTwo(TypeConversionPattern):
    @attr_type_rewrite_pattern
    def convert_type(self, typ: TileType) -> TileType | None:
        if typ.get_num_dims() == 2:
            return None
        return TileType((typ.partitions, typ.free), typ.element_type, typ.memory)


def _defines_a_longer_shape(op: Operation) -> bool:
    return any(isinstance(each.type, TileType) and len(each.type.shape) > 2 for each in defined_by([op]))


@dataclass(frozen=True)
class DropUnitDims(ModulePass):
    """Rewrites `!nki.tile<1x1x128x64xf32, sbuf>` as `!nki.tile<128x64xf32, sbuf>`, in signatures too.

    NKI takes a tile's first dimension as its partitions, so nothing may come before them.
    """

    name = "nki-drop-unit-dims"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        if any(map(_defines_a_longer_shape, op.walk())):  # converting types is slow, and lowering makes none
            apply_patterns(op, _KeepLastTwo(recursive=True), repeat=False)
