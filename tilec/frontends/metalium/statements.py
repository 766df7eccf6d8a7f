"""Ops before they are IR: what a kernel does at one moment, on one core."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cache, lru_cache
from typing import Any, NamedTuple

from tilec.dialects import tensix
from tilec.dialects.kernel import StatementOp
from tilec.dialects.kernel.fields import Dynamic
from tilec.support.diagnostics import Position


@dataclass(frozen=True, eq=False)
class Form:
    """What the statements of one op share, in all iterations and on all cores. Equal ones are one object."""

    op: type[StatementOp]
    position: Position
    fixed: dict[str, Any]
    """The literal fields, and the operands as `memory` names them."""
    varying: tuple[str, ...]
    """The fields that may be computed."""


class Statement(NamedTuple):
    form: Form
    numbers: tuple[int, ...]


def statement(op: type[StatementOp], position: Position, /, **fields: Any) -> Statement:
    dynamic = _dynamic_fields(op)
    numbers = {name: value for name, value in fields.items() if name in dynamic and value is not None}
    fixed = tuple(item for item in fields.items() if item[0] not in numbers)
    return Statement(_form(op, position, fixed, tuple(numbers)), tuple(numbers.values()))


def untraced(reason: str, position: Position) -> Statement:
    return statement(tensix.UntracedOp, position, reason=reason)


class UntraceableError(Exception):
    """Its message says, of the event at hand, why the IR cannot express it."""


@cache
def _dynamic_fields(op: type[StatementOp]) -> set[str]:
    return {name for name, field in op.declared_fields().items() if isinstance(field, Dynamic)}


@lru_cache(maxsize=1 << 16)
def _form(
    op: type[StatementOp], position: Position, fixed: tuple[Any, ...], varying: tuple[str, ...]
) -> Form:
    return Form(op, position, dict(fixed), varying)
