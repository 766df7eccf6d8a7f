"""The oracle, which evaluates `tile` with plain NumPy."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, NoReturn

from tilec.hardware.chip import REFERENCE
from tilec.support.backend import Backend
from tilec.support.diagnostics import Error

if TYPE_CHECKING:
    from tilec.interpreter.host import Machine, Run


class ReferenceBackend(Backend):
    chips = (REFERENCE,)

    def block_target(self, chip: Any, options: Any) -> NoReturn:
        raise Error("the reference target is NumPy, which has no blocks", fix="name a chip as the target")

    def machine(self, run: Run) -> Machine[Any]:
        from tilec.interpreter.reference import Machine

        return Machine(run)

    def estimate(self, function: Any) -> NoReturn:
        raise Error("the reference target is NumPy, which has no cycles", fix="name a chip as the target")

    def emit(self, function: Any, options: Any) -> NoReturn:
        raise Error("the reference target is NumPy, so there is nothing to emit", fix="name a chip")


BACKEND = ReferenceBackend()
