"""Memoises the tiling of fused groups, since each layer of a model repeats those of the layer before."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass

from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Block, Operation, SSAValue
from xdsl.rewriter import InsertPoint, Rewriter

from tilec.dialects import tile
from tilec.dialects.config import options_of
from tilec.ir.rewriting import ops_between
from tilec.passes.tile.outlining import Outline, block_like
from tilec.passes.tile.share_launches import SharedLaunches
from tilec.passes.tile.tiling.tuned import Stored, tile_as_tuned
from tilec.passes.tile.whole_ops import is_pending, may_be_a_view


@dataclass(frozen=True)
class _Template:
    """The host ops that one group became. The block's arguments stand for the values of its outline."""

    block: Block
    stored: Stored
    group: Sequence[Operation]

    def instantiate(self, outline: Outline) -> None:
        copies = dict[SSAValue, SSAValue](zip(self.block.args, outline.values, strict=True))
        locations = {old.location: new.location for old, new in zip(self.group, outline.ops, strict=True)}
        for op in self.block.ops:
            Rewriter.insert_op(copy := op.clone_without_regions(copies), InsertPoint.before(outline.ops[-1]))
            copy.location = locations.get(op.location, outline.ops[-1].location)
        for value, tensor in self.stored.items():
            copies[value].replace_all_uses_with(copies[tensor])
            if isinstance(tensor.owner, tile.AllocOp):
                copies[tensor].name_hint = copies[value].name_hint


class TilingMemo:
    """The second of some equal groups has its launches shared, and the later ones only dispatch those."""

    def __init__(self, module: ModuleOp) -> None:
        self._shared = SharedLaunches(module)
        self._templates: dict[Hashable, _Template | None] = {}

    def tile(self, group: Sequence[Operation], build: Callable[[], Stored]) -> None:
        """Put the last op of `group` into DRAM, by `build` unless an equal group has shown how."""
        outline, root = Outline(*group), group[-1]
        key = outline.key, *map(_how_used, group)
        if (template := self._templates.get(key)) is not None:
            template.instantiate(outline)
            return
        previous, stored = root.prev_op, tile_as_tuned(outline, build)
        is_repeated = key in self._templates and options_of(root).share
        self._templates[key] = self._template(outline, previous, stored) if is_repeated else None

    def _template(self, outline: Outline, previous: Operation | None, stored: Stored) -> _Template:
        root = outline.ops[-1]
        for op in ops_between(previous, root):
            if isinstance(op, tile.LaunchOp):
                self._shared.dispatch(Outline(op))
        block, copies = block_like(outline.values)
        block.add_ops(op.clone(copies) for op in ops_between(previous, root) if not is_pending(op))
        in_block = {copies[value]: copies[tensor] for value, tensor in stored.items() if value in copies}
        return _Template(block, in_block, outline.ops)


def _how_used(op: Operation) -> Hashable:
    """Only results that are used get a tensor, and only a reshape that other ops use can be a view."""
    return may_be_a_view(op), *(result.first_use is None for result in op.results)
