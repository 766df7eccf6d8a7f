"""The options of `tilec.compile` as command-line flags."""

from __future__ import annotations

import argparse
from collections.abc import Iterable
from typing import Any

from tilec.support.options import FLAG, all_options, spell

_SPELLINGS = {"opt": ("-O", "--opt"), "arguments": ("--set", "--arguments")}


def flags_of(name: str) -> tuple[str, ...]:
    return _SPELLINGS.get(name, (f"--{name.replace('_', '-')}",))


def add_option_flags(parser: argparse.ArgumentParser, names: Iterable[str] = ()) -> None:
    group = parser.add_argument_group("compiler options")
    for name in names or all_options():
        option = all_options()[name]
        syntax, help = option.metadata["syntax"], option.metadata["help"]
        flags = flags_of(name)
        if syntax is FLAG:
            group.add_argument(*flags, dest=name, action=argparse.BooleanOptionalAction, help=help)
            continue
        if option.default not in (None, ()):
            help += f" (default {spell(name, option.default)})"
        action = "append" if name in ("arguments", "allow") else "store"
        group.add_argument(*flags, dest=name, action=action, metavar=syntax.placeholder, help=help)


def given_options(args: argparse.Namespace) -> dict[str, Any]:
    return {name: value for name in all_options() if (value := getattr(args, name, None)) is not None}
