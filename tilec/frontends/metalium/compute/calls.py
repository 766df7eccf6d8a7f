"""A compute kernel's calls as the tracer records them."""

from __future__ import annotations

import json
import re
from typing import Any, NamedTuple

from tilec.dialects.kernel import StatementOp

Step = tuple[type[StatementOp], dict[str, Any]]
"""An op and its fields, with buffers by their indices."""


class Callee(NamedTuple):
    """A function of the compute API, a routine below it, or a section such as `PACK(...)`."""

    name: str
    parameters: list[str]
    """A routine's have no names."""
    sections: list[str]
    """The text of what it gives to single threads, none of which has run."""
    templates: dict[str | int, Any]
    """By position and by name: a number, or an enumerator without its scope."""
    caller: str

    @classmethod
    def of(cls, label: str, signature: str, caller: str) -> Callee:
        name, parameters, sections = json.loads(label)
        templates: dict[str | int, Any] = {}
        bound = signature.partition(" [with ")[2].removesuffix("]")
        if pack := re.match(r"auto \.\.\.\w+ = \{(.*?)\}", bound):
            templates.update(enumerate(map(_constant, filter(None, pack[1].split(", ")))))
        for position, (parameter, value) in enumerate(re.findall(r" (\w+) = ([^;]*)", "" if pack else bound)):
            templates[position] = templates[parameter] = _constant(value)
        return cls(name, parameters, sections, templates, caller)


def _constant(text: str) -> int | str:
    word = re.sub(r"^\(.*\)|.*::", "", text)
    return int(word) if word.lstrip("-").isdigit() else {"true": 1, "false": 0}.get(word, word)
