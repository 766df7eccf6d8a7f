"""Lets scatters change the inputs that the caller has donated."""

from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects import func
from xdsl.dialects.builtin import ModuleOp, UnitAttr
from xdsl.ir import SSAValue
from xdsl.passes import ModulePass

from tilec.dialects import tile
from tilec.dialects.config import functions_of, options_of
from tilec.dialects.signature import UPDATED_BY, argument_marks, mark_argument
from tilec.dialects.tile.dispatch import is_shared
from tilec.dialects.tile.memory import WRITABLE
from tilec.support.diagnostics import UsageError

IN_PLACE = "tile.in_place"


@dataclass(frozen=True)
class Donate(ModulePass):
    """Marks each scatter that can write into a donated input, and makes that input writable.

    It can if nothing else uses the old value, and the new one is returned. State that a call updates is donated.
    """

    name = "tile-donate"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        for function in (each for each in functions_of(op) if not is_shared(each)):
            updated = [at for at in range(len(function.args)) if UPDATED_BY in argument_marks(function, at)]
            self._donate(function, {*options_of(op).donate, *updated})

    def _donate(self, function: func.FuncOp, positions: set[int]) -> None:
        for position in sorted(positions):
            if position >= len(function.args):
                message = f"there is no input {position} to donate, of {len(function.args)}"
                raise UsageError(message, function, fix="count the inputs from 0")
            scatters = _scatters_into(function.args[position])
            if scatters and any(isinstance(use.operation, func.ReturnOp) for use in scatters[-1].result.uses):
                mark_argument(function, position, WRITABLE, UnitAttr())
                for scatter in scatters:
                    scatter.attributes[IN_PLACE] = UnitAttr()


def _scatters_into(value: SSAValue) -> list[tile.ScatterOp]:
    scatters: list[tile.ScatterOp] = []
    while isinstance(user := value.get_user_of_unique_use(), tile.ScatterOp) and user.input is value:
        if tile.layout_of(value) or tile.layout_of(user.result):
            break
        scatters.append(user)
        value = user.result
    return scatters
