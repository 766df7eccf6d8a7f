"""Writes a repeated launch once, so that compile time hardly grows with a model's depth."""

from __future__ import annotations

from collections import Counter
from collections.abc import Hashable
from dataclasses import dataclass
from itertools import count

from xdsl.context import Context
from xdsl.dialects import func
from xdsl.dialects.builtin import ModuleOp, StringAttr, SymbolRefAttr
from xdsl.ir import Attribute
from xdsl.passes import ModulePass
from xdsl.rewriter import Rewriter
from xdsl.transforms.dead_code_elimination import is_trivially_dead

from tilec.dialects import tile
from tilec.dialects.config import functions_of, options_of
from tilec.dialects.tile.dispatch import is_shared
from tilec.ir.builder import Builder
from tilec.ir.rewriting import ops_in
from tilec.passes.tile.outlining import Outline


class SharedLaunches:
    """A module's shared functions, by the outline of the launch in each."""

    def __init__(self, module: ModuleOp) -> None:
        self._module = module
        taken = {str(each.properties.get("sym_name")).strip('"') for each in module.ops}
        self._names = (name for number in count(1) if (name := f"shared_{number}") not in taken)
        self._originals: dict[func.FuncOp, func.FuncOp] = {}
        self._versions: dict[tuple[func.FuncOp, tuple[Attribute, ...]], func.FuncOp] = {}
        self.functions: dict[Hashable, func.FuncOp] = {}
        for function in filter(is_shared, functions_of(module)):
            outlines = _launches_in(function)
            if len(outlines) == 1 and outlines[0].parameters == list(function.args):
                self.functions[outlines[0].key] = function

    def dispatch(self, outline: Outline) -> None:
        """Replace a launch by a dispatch of its equal. What it captured may be left unused."""
        if (callee := self.functions.get(outline.key)) is None:
            callee = self.functions[outline.key] = outline.as_function(next(self._names))
            self._module.body.block.add_op(callee)
        Builder.before(outline.ops[0]).insert(tile.DispatchOp(callee, outline.parameters))
        Rewriter.erase_op(outline.ops[0])

    def specialise(self, dispatch: tile.DispatchOp) -> func.FuncOp:
        """Point a dispatch whose tensors have changed layout at a version of its callee that takes them."""
        original, types = self._originals.get(callee := dispatch.callee, callee), dispatch.tensors.types
        self._versions.setdefault((original, original.function_type.inputs.data), original)
        if (version := self._versions.get((original, types))) is None:
            version = self._versions[original, types] = original.clone()
            version.sym_name, self._originals[version] = StringAttr(next(self._names)), original
            for argument, type in zip(version.args, types, strict=True):
                Rewriter.replace_value_with_new_type(argument, type)
            version.update_function_type()
            self._module.body.block.add_op(version)
        dispatch.symbol = SymbolRefAttr(version.sym_name)
        return version

    def erase_unused(self) -> None:
        """Erase the versions that no dispatch is left with."""
        used = {op.symbol.root_reference for op in ops_in(self._module, tile.DispatchOp)}
        for function in (each for each in self._versions.values() if each.sym_name not in used):
            Rewriter.erase_op(function)


def _launches_in(function: func.FuncOp) -> list[Outline]:
    return [Outline(op) for op in function.body.ops if isinstance(op, tile.LaunchOp)]


@dataclass(frozen=True)
class ShareLaunches(ModulePass):
    """Moves each launch that has an equal into a function, and puts a `tile.dispatch` in the place of each.

    Every later step then lowers, proves, estimates and emits it once, at the source lines of the first.
    """

    name = "tile-share-launches"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        if not options_of(op).share:
            return
        shared = SharedLaunches(op)
        outlines = [
            each for caller in functions_of(op) if not is_shared(caller) for each in _launches_in(caller)
        ]
        equals = Counter([*shared.functions, *(outline.key for outline in outlines)])
        for outline in outlines:
            if equals[outline.key] > 1:
                shared.dispatch(outline)
                for captured in reversed(outline.captured):
                    if is_trivially_dead(captured):
                        Rewriter.erase_op(captured)
