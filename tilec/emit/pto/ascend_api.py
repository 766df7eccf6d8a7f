"""How an Ascend kernel spells its tiles and ops."""

from __future__ import annotations

from xdsl.ir import Operation

from tilec.dialects import pto
from tilec.dialects.config import chip_of
from tilec.dialects.pto import Layout, Location, TileType, tile_of
from tilec.dialects.pto.buffers import is_column, transposes
from tilec.emit.pto.apis import PtoIsa, mnemonic
from tilec.hardware.ascend import AscendChip
from tilec.hardware.catalog import base_of

_HELPERS = {
    "TROWSUM": "row_sum",
    "TROWMAX": "row_max",
    "TTRANS": "transpose",
    "TCMP": "compare",
    "TSEL": "select",
}
_HELPERS |= {"TCI": "count", "TCVT": "convert", "TEXTRACT": "extract", "TLOAD": "load", "TSTORE": "store"}
"""The ops that the header wraps."""


class Ascend(PtoIsa):
    """Upstream PTO in its manual mode. A column is declared as the row that it lies as."""

    header = "tilec_ascend.hpp"
    includes = ("tilec_launch.hpp",)

    def preamble(self, function: Operation) -> str:
        chip = base_of(chip_of(function, AscendChip))
        return f"#define TILEC_ARCH {chip.name.upper()}\n{super().preamble(function)}"

    def tile(self, type: TileType) -> str:
        if is_column(type):
            return self._spell("Vec", type, type.shape[::-1], type.valid[::-1])
        by_columns = type.location is Location.MAT and type.layout is Layout.COL_MAJOR
        return self._spell(type.location.title() + "ByColumns" * by_columns, type, type.shape, type.valid)

    def column(self, type: TileType) -> str:
        return self._spell("Column", type, type.shape, type.valid)

    def _spell(self, alias: str, type: TileType, shape: tuple[int, ...], valid: tuple[int, ...]) -> str:
        extents = shape if valid == shape else (*shape, *valid)
        return f"tilec::{alias}<{self.element(type.element_type)}, {', '.join(map(str, extents))}>"

    def call(self, op: Operation) -> str:
        name = mnemonic(op)
        if isinstance(op, pto.TMovOp | pto.TTransOp):
            name = "TTRANS" if transposes(op) else "TMOV"
        elif _runs_along_a_column(op):
            name = name.replace("COL", "ROW")
        return f"tilec::{_HELPERS[name]}" if name in _HELPERS else name


def _runs_along_a_column(op: Operation) -> bool:
    is_down = isinstance(op, pto.ReduceOperation | pto.ExpandOperation) and op.AXIS == 0
    return is_down and any(is_column(tile_of(each)) for each in pto.tiles_of(op))
