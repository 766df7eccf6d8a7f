"""How weights are stored: permuted on the host, once, and as tiles if only a matrix unit reads them."""

from __future__ import annotations

from collections.abc import Mapping
from fnmatch import fnmatchcase
from typing import Any

from xdsl.dialects import func
from xdsl.dialects.builtin import ArrayAttr, DictionaryAttr, FunctionType, bf16
from xdsl.ir import SSAValue
from xdsl.rewriter import Rewriter

from tilec.dialects import tile
from tilec.dialects.signature import PERMUTATION, UPDATED_BY, WEIGHT, argument_marks
from tilec.dialects.tile.syntax import integers
from tilec.dialects.tile.types import BLOCK_FORMATS, TiledAttr
from tilec.ir.builder import Builder
from tilec.ir.rewriting import replace
from tilec.support.diagnostics import UsageError, suggest

_STORAGES = ("bf16", *BLOCK_FORMATS)


def lay_out_weights(function: func.FuncOp, storage: str | Mapping[str, str] | None, tiled: bool) -> None:
    """A weight that is read in two orders, as a tied embedding is, becomes two arguments."""
    patterns = {"*": storage} if isinstance(storage, str) else storage or {}
    if unknown := [each for each in patterns.values() if each not in _STORAGES]:
        raise UsageError(f"weights cannot be stored as '{unknown[0]}'", fix=suggest(unknown[0], _STORAGES))
    block = function.body.block
    marks: dict[Any, dict[str, Any]] = {it: argument_marks(function, it.index) for it in block.args}
    for weight in [it for it in block.args if WEIGHT in marks[it] and UPDATED_BY not in marks[it]]:
        for op in [use.operation for use in weight.uses if isinstance(use.operation, tile.TransposeOp)]:
            permuted = block.insert_arg(op.result.type, len(block.args))
            marks[permuted] = marks[weight] | {PERMUTATION: integers(op.permutation)}
            op.result.name_hint = weight.name_hint
            replace(op, permuted)
        if weight.first_use is None:
            del marks[weight]
            block.erase_arg(weight)
    function.arg_attrs = ArrayAttr(DictionaryAttr(marks[each]) for each in block.args)
    for weight in [it for it in block.args if WEIGHT in marks[it] and UPDATED_BY not in marks[it]]:
        name = marks[weight][WEIGHT].data
        _store(
            weight, tiled, next((it for pattern, it in patterns.items() if fnmatchcase(name, pattern)), None)
        )
    function.function_type = FunctionType.from_lists(block.arg_types, function.function_type.outputs.data)


def _store(weight: SSAValue, tiled: bool, storage: str | None) -> None:
    uses, element = list(weight.uses), tile.element_of(weight)
    if not tile.is_float(element) or not all(
        isinstance(it.operation, tile.MatmulOp | tile.Conv2dOp) for it in uses
    ):
        return
    is_matrix = all(isinstance(use.operation, tile.MatmulOp) for use in uses)
    block_format = storage if storage in BLOCK_FORMATS else None
    layout = TiledAttr(block_format) if is_matrix and (tiled or block_format) else None
    type = tile.tensor(tile.shape_of(weight), bf16 if storage else element, layout)
    stored = Rewriter.replace_value_with_new_type(weight, type)
    for use in uses if type.element_type != element else ():
        use.operation.operands[use.index] = Builder.before(use.operation).value(tile.CastOp(stored, element))
