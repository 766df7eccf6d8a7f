"""Replaces each call by the body of the function that it calls."""

from __future__ import annotations

from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects import func
from xdsl.dialects.builtin import ModuleOp, StringAttr
from xdsl.ir import Operation, SSAValue
from xdsl.passes import ModulePass
from xdsl.rewriter import Rewriter

from tilec.dialects.config import functions_of
from tilec.dialects.tile import DispatchOp
from tilec.ir.builder import Builder
from tilec.ir.rewriting import replace
from tilec.support.diagnostics import Error
from tilec.support.recursion import Recursive, trampoline


@dataclass(frozen=True)
class InlineCalls(ModulePass):
    """Inlines every `func.call` and `tile.dispatch`, and drops the private functions that they called."""

    name = "tile-inline-calls"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        functions = {function.sym_name.data: function for function in functions_of(op)}
        called = {name for _, name in _calls(op)}
        finished: dict[str, bool] = {}
        for name in functions:
            trampoline(_inline_into(name, functions, finished))
        for name in called:
            if functions[name].sym_visibility == StringAttr("private"):
                Rewriter.erase_op(functions[name])


def _calls(root: Operation) -> list[tuple[Operation, str]]:
    calls = (op for op in root.walk() if isinstance(op, func.CallOp | DispatchOp))
    return [(op, (op.symbol if isinstance(op, DispatchOp) else op.callee).string_value()) for op in calls]


def _inline_into(
    caller: str, functions: dict[str, func.FuncOp], finished: dict[str, bool]
) -> Recursive[None]:
    """Depth first, so that a callee has no calls of its own. A function is unfinished while it is on the stack."""
    if caller in finished:
        return
    finished[caller] = False
    for call, name in _calls(functions[caller]):
        if not finished.get(name, True):
            raise Error(f"@{name} calls itself", call, fix="write the repetition out")
        if name not in functions or len(functions[name].body.blocks) > 1:
            raise Error(f"@{name} cannot be inlined", call, fix="give it a body with no branches")
        yield _inline_into(name, functions, finished)
        *body, returned = functions[name].body.ops
        values: dict[SSAValue, SSAValue] = dict(zip(functions[name].args, call.operands, strict=True))
        for inner in body:
            Builder.before(call).insert(inner.clone(values))
        replace(call, *(values[result] for result in returned.operands))
    finished[caller] = True
