"""How weights are stored: permuted on the host, once, and as tiles if only a matrix unit reads them."""

from __future__ import annotations

from typing import Any

from xdsl.dialects import func
from xdsl.dialects.builtin import ArrayAttr, DictionaryAttr, FunctionType, bf16
from xdsl.ir import Operation, SSAValue
from xdsl.rewriter import Rewriter

from tilec.dialects import tile
from tilec.dialects.recipes import RECIPE
from tilec.dialects.signature import PERMUTATION, UPDATED_BY, WEIGHT, argument_marks, weight_names
from tilec.dialects.tile.shapes import RearrangeOp
from tilec.dialects.tile.syntax import integers
from tilec.dialects.tile.types import BLOCK_FORMATS, TiledAttr
from tilec.frontends.torch.preparation import Preparation
from tilec.ir.builder import Builder
from tilec.ir.formulas import Formula
from tilec.ir.rewriting import replace
from tilec.support.storage import Storage


def lay_out_weights(function: func.FuncOp, storage: Storage, tiled: bool, tuned: bool) -> None:
    """A weight that is read in two orders, as a tied embedding is, becomes two arguments."""
    block = function.body.block
    marks: dict[Any, dict[str, Any]] = {it: argument_marks(function, it.index) for it in block.args}

    def weights() -> list[Any]:
        return [
            it for it in block.args if WEIGHT in marks[it] and not marks[it].keys() & {UPDATED_BY, RECIPE}
        ]

    storage.warn_of_misses((name for it in weights() for name in weight_names(marks[it])), "weight")
    if tiled and tuned:
        Preparation(block, marks, storage).run(function)
    for weight in weights():
        for op in [op for op in _readers(weight) if isinstance(op, tile.TransposeOp)]:
            permuted = block.insert_arg(tile.tensor(op.shape, tile.element_of(weight)), len(block.args))
            marks[permuted] = marks[weight] | {PERMUTATION: integers(op.permutation)}
            permuted.name_hint, source = weight.name_hint, op.input
            replace(op, Formula(permuted, Builder.before(op)).as_type(op.result.type).value)
            if isinstance(source.owner, tile.CastOp) and source.first_use is None:
                Rewriter.erase_op(source.owner)
        if weight.first_use is None:
            del marks[weight]
            block.erase_arg(weight)
    function.arg_attrs = ArrayAttr(DictionaryAttr(marks[each]) for each in block.args)
    for weight in weights():
        _store(weight, tiled, storage.of(*weight_names(marks[weight])))
    function.function_type = FunctionType.from_lists(block.arg_types, function.function_type.outputs.data)


def _readers(weight: SSAValue) -> list[Operation]:
    """The ops that use it, as it is or cast, as quantised weights are."""
    users = (use.operation for use in weight.uses)
    return [
        it
        for op in users
        for it in ([u.operation for u in op.result.uses] if isinstance(op, tile.CastOp) else [op])
    ]


def _is_only_multiplied(value: SSAValue) -> bool:
    """As it is, or after ops that only move its elements, as a part of a packed weight and an expert are."""
    return all(
        _is_only_multiplied(op.result)
        if isinstance(op := use.operation, RearrangeOp | tile.CastOp | tile.GatherOp) and use.index == 0
        else isinstance(op, tile.MatmulOp | tile.Conv2dOp)
        for use in value.uses
    )


def _store(weight: SSAValue, tiled: bool, storage: str | None) -> None:
    uses, readers, element = list(weight.uses), _readers(weight), tile.element_of(weight)
    is_byte = element.bitwidth == 8
    if not (_is_only_multiplied(weight) and (is_byte or tile.is_float(element))):
        return
    storage = None if is_byte else storage
    block_format = storage if storage in BLOCK_FORMATS else None
    is_matrix = all(isinstance(op, tile.MatmulOp) for op in readers)
    layout = TiledAttr(block_format) if is_matrix and (tiled or block_format) else None
    type = tile.tensor(tile.shape_of(weight), bf16 if storage else element, layout)
    stored = Rewriter.replace_value_with_new_type(weight, type)
    for use in uses if type.element_type != element else ():
        use.operation.operands[use.index] = Builder.before(use.operation).value(tile.CastOp(stored, element))
