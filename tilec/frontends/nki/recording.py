"""One instruction, checked against its op and added to the trace."""

import re
from enum import Enum
from functools import cache
from typing import Any

import numpy as np
from xdsl.irdl import OptionalDef

from tilec.dialects import nki
from tilec.dialects.nki import Operator
from tilec.dialects.nki.attributes import MEMBERS
from tilec.frontends.nki.tensor import NkiTensor
from tilec.frontends.nki.trace import Call, Window, current, refusal
from tilec.frontends.positions import current_position
from tilec.support.diagnostics import Error

FLAG = re.compile(r"accumulate|reverse|is_|.*negate")
_INDICES = ("accumulate", "offset", "range_start")
REDUCTIONS = {
    "sum": Operator.ADD,
    "prod": Operator.MULTIPLY,
    "max": Operator.MAXIMUM,
    "min": Operator.MINIMUM,
}
_MEMBERS = MEMBERS | REDUCTIONS


def issue(kind: type[nki.Instruction], **arguments: Any) -> None:
    """Record one instruction. None stands for an argument that is not given."""
    trace, tensors = current(), _tensors(kind, arguments)
    given = {
        keyword: each for keyword, each in arguments.items() if each is not None and keyword not in tensors
    }
    literals = {keyword: literal_of(each, keyword) for keyword, each in given.items()}
    _check_keywords(kind, tuple(tensors), tuple(literals))
    indices = {key: literals.pop(key) for key in _INDICES if isinstance(literals.get(key), int)}
    for keyword, literal in literals.items():
        if not kind.accepts(keyword, literal):
            message = f"{keyword} of {_spelt(kind)} cannot be {literal}"
            raise Error(message, fix="give what NKI documents", kind="operator")
    windows: list[tuple[str, Window]] = []
    for keyword, tensor in tensors.items():
        if tensor.storage.loop not in trace.loops:
            raise Error(
                "this tile is made inside a loop that the chip runs, and is used after it",
                fix="make it before the loop, and write into it there",
                kind="run-time-index",
            )
        window, numbers = tensor.recorded()
        windows.append((keyword, window))
        trace.numbers += numbers
        tensor.storage.is_written |= keyword in kind.OUTPUTS
    for keyword in sorted(tensors, key=kind.OUTPUTS.__contains__):
        trace.addresses.use(tensors[keyword], keyword in kind.OUTPUTS)
    trace.numbers += indices.values()
    parts = tuple(literals.items()), tuple(windows), tuple(indices)
    trace.symbols.append(Call(current_position(), kind, *parts, repr(literals)))


def _spelt(kind: type[nki.Instruction]) -> str:
    return kind.name.replace("nki", "nisa")


def _tensors(kind: type[nki.Instruction], arguments: dict[str, Any]) -> dict[str, NkiTensor]:
    """With the offsets of any that is indirect."""
    tensors = {keyword: each for keyword, each in arguments.items() if isinstance(each, NkiTensor)}
    offsets = [each.indirection.offsets for each in tensors.values() if each.indirection]
    if offsets and ("offsets" not in kind.KEYWORDS or len({each.recorded() for each in offsets}) > 1):
        raise refusal(f"{_spelt(kind)} with these indirect arguments")
    return tensors | {"offsets": offsets[0]} if offsets else tensors


def literal_of(value: Any, keyword: str) -> Any:
    if isinstance(value, Enum | str) or callable(value):
        name = value.name.lower() if isinstance(value, Enum) else str(getattr(value, "__name__", value))
        if name not in _MEMBERS:
            raise refusal(f"{keyword}={name}")
        return _MEMBERS[name]
    if isinstance(value, list | tuple):
        return tuple(literal_of(each, keyword) for each in value)
    if not isinstance(value := value.item() if isinstance(value, np.generic) else value, int | float):
        raise Error(
            f"{keyword} cannot be this {type(value).__name__}", fix="give what NKI documents", kind="operator"
        )
    if FLAG.match(keyword):
        return bool(value)
    if isinstance(value, int) and not -(2**31) <= value < 2**32:
        if keyword in _INDICES or abs(value) > np.finfo(np.float32).max.item():
            raise Error(
                f"{keyword} cannot be as large as {value}", fix="keep it within 32 bits", kind="operator"
            )
        return float(value)
    return int(value) if isinstance(value, bool) else value


@cache
def _check_keywords(kind: type[nki.Instruction], tensors: tuple[str, ...], others: tuple[str, ...]) -> None:
    definition, function = kind.get_irdl_definition(), _spelt(kind)
    fields = dict(definition.operands) | definition.properties
    for keyword in (*tensors, *others):
        if keyword not in kind.KEYWORDS:
            raise refusal(f"{keyword} of {function}")
        takes_tensor = keyword in dict(definition.operands) and keyword not in _INDICES
        takes_literal = {keyword, f"{keyword}_literal"} & definition.properties.keys()
        if not (takes_tensor if keyword in tensors else takes_literal):
            wanted = "a constant" if keyword in tensors else "a tensor"
            raise Error(f"{keyword} of {function} takes {wanted}", fix=f"give it {wanted}", kind="operator")
    for keyword in kind.KEYWORDS:
        if keyword not in (*tensors, *others) and not isinstance(fields[keyword], OptionalDef):
            raise Error(f"{function} needs the argument '{keyword}'", fix="give it", kind="missing-argument")
