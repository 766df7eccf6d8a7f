"""Shared launches: one that a function repeats is written once, and dispatched with each set of tensors."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import TypeVar

from xdsl.dialects import func
from xdsl.dialects.builtin import FlatSymbolRefAttrConstr, SymbolRefAttr, TensorType
from xdsl.ir import Operation, SSAValue
from xdsl.irdl import IRDLOperation, irdl_op_definition, prop_def, traits_def, var_operand_def
from xdsl.traits import HasParent

from tilec.dialects.tile.memory import SHARED, is_writable, storage_of
from tilec.support.diagnostics import Error

OpT = TypeVar("OpT", bound=Operation)


@irdl_op_definition
class DispatchOp(IRDLOperation):
    """Runs a shared launch on these tensors: `tile.dispatch @launch_1(%x, %y) : tensor<8xf32>, tensor<8xf32>`.

    The callee is a function marked `tile.shared`, which returns nothing and dispatches nothing. It may store
    to the arguments marked `tile.writable`. It is proved once, so its tensors are whole and all different.
    """

    name = "tile.dispatch"
    symbol = prop_def(FlatSymbolRefAttrConstr, prop_name="callee")
    tensors = var_operand_def(TensorType)
    traits = traits_def(HasParent(func.FuncOp))
    assembly_format = "$callee `(` $tensors `)` attr-dict (`:` type($tensors)^)?"

    def __init__(self, callee: func.FuncOp, tensors: Sequence[SSAValue]) -> None:
        super().__init__(operands=[tensors], properties={"callee": SymbolRefAttr(callee.sym_name)})

    @property
    def callee(self) -> func.FuncOp:
        # SymbolTable.lookup_symbol searches the traits of each op that it passes, which is ten times slower.
        name, caller = self.symbol.root_reference.data, self.parent_op()
        siblings = caller.parent.ops if caller is not None and caller.parent is not None else ()
        found = next(
            (op for op in siblings if isinstance(op, func.FuncOp) and op.sym_name.data == name), None
        )
        if not (found and is_shared(found) and len(found.body.blocks) == 1):
            fix = f"define it in this module, with the attribute {SHARED}"
            raise Error(f"{self.symbol} is not a shared launch", self, fix=fix)
        return found

    def verify_(self) -> None:
        callee = self.callee
        if is_shared(self.parent_op()):
            raise Error("a shared launch cannot dispatch another", self, fix="dispatch both from the entry")
        if callee.function_type.inputs.data != self.tensors.types or callee.function_type.outputs:
            fix = "give it tensors of those types, and let it return nothing"
            raise Error(f"{self.symbol} has the type {callee.function_type}", self, fix=fix)
        if len({*self.tensors}) < len(self.tensors) or any(storage_of(t) is not t for t in self.tensors):
            fix = "pass each tensor once, and take views inside the callee"
            raise Error("the tensors of a dispatch must be whole and all different", self, fix=fix)
        if any(is_writable(a) and not is_writable(t) for a, t in zip(callee.args, self.tensors, strict=True)):
            raise Error("inputs and constants are read-only", self, fix="pass a tile.alloc")


def is_shared(function: Operation | None) -> bool:
    return function is not None and SHARED in function.attributes


def callees(function: func.FuncOp) -> list[func.FuncOp]:
    """The shared launches that `function` dispatches, each once."""
    return list(dict.fromkeys(op.callee for op in function.body.ops if isinstance(op, DispatchOp)))


def host_ops(function: func.FuncOp) -> Iterator[tuple[Operation, Operation]]:
    """What the host runs, in order and through dispatches, each op with the one of `function` that runs it."""
    for site in function.body.ops:
        ops = list(site.callee.body.ops)[:-1] if isinstance(site, DispatchOp) else [site]
        yield from ((op, site) for op in ops)


def launches_of(function: func.FuncOp, kind: type[OpT]) -> list[tuple[OpT, Operation]]:
    """Those of `host_ops` that are of one kind. A shared launch is listed each time that it runs."""
    return [(op, site) for op, site in host_ops(function) if isinstance(op, kind)]


def users_through_dispatches(tensor: SSAValue) -> Iterator[Operation]:
    """The ops that use `tensor`, with those of a shared launch in the place of its dispatch."""
    for use in tensor.uses:
        if isinstance(user := use.operation, DispatchOp):
            yield from users_through_dispatches(user.callee.args[use.index])
        else:
            yield user
