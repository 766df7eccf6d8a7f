"""Writes the pages that are made from the code: `make docs`. A test fails when they are stale."""

import dataclasses
import inspect
import textwrap
from importlib import import_module
from pathlib import Path

from tilec.cli.flags import flags_of
from tilec.cli.plugins import option_names
from tilec.passes.pipeline import Pipeline
from tilec.passes.registry import all_passes
from tilec.support.backend import all_backends, backends
from tilec.support.options import all_options, spell
from tilec.universe import UNIVERSE

NOTICE = "<!-- Generated from the code by `make docs`. -->\n"


def title(backend):
    """A variant of a family goes by its chips."""
    return (
        backend.family if backend in backends().values() else ", ".join(chip.name for chip in backend.chips)
    )


CHIPS = {title(backend): backend.chips for backend in all_backends() if backend.passes}


def described(thing):
    """A docstring as Markdown: its indented paragraphs are examples."""
    assert thing.__doc__, f"{thing} needs a docstring"
    paragraphs = inspect.cleandoc(thing.__doc__).split("\n\n")
    return "\n\n".join(
        f"```mlir\n{textwrap.dedent(p)}\n```" if p.startswith("    ") else p for p in paragraphs
    )


def ops():
    yield "# Ops\n"
    yield " · ".join(f"[{name}](#{name})" for name in UNIVERSE.all_dialects) + "\n"
    for name, loader in UNIVERSE.all_dialects.items():
        dialect, module = loader(), import_module(f"tilec.dialects.{name}").__doc__
        yield f"## {name}\n\n{inspect.cleandoc(module)}\n"
        for attribute in dialect.attributes:
            sigil = "!" if any(base.__name__ == "TypeAttribute" for base in attribute.__mro__) else "#"
            if attribute.__doc__:  # the others are enumerations that only appear inside a type or an op
                yield f"### `{sigil}{attribute.name}`\n\n{described(attribute)}\n"
        for op in dialect.operations:
            yield f"### `{op.name}`\n\n{described(op)}\n"


def passes():
    yield "# Passes\n"
    yield "Run any of them with `tilec-opt FILE -p 'tilec-configure{target=CHIP},PASS,PASS'`.\n"
    yield "`tilec-lower` first inlines calls and converts linalg, if there are any.\n"
    yield "| Family | Then it runs |\n|---|---|"
    for family, chips in CHIPS.items():
        yield f"| {family} | {', '.join(f'`{name}`' for name in Pipeline.default(chips[0]).names)} |"
    for name, loader in all_passes().items():
        kind = loader()
        yield f"\n## `{name}`\n\n{described(kind)}"
        if names := option_names(kind):
            yield f"\nOptions: {', '.join(f'`{each}`' for each in names)}."


def options():
    yield "# Options and chips\n"
    yield "An option is a keyword of `tilec.compile`, a flag of `tilec`, and an option of `tilec-lower{...}`.\n"
    yield "| Keyword | Flag | Default | Meaning |\n|---|---|---|---|"
    yield "| `target` | `--target` | wormhole | a chip below, a TOML file, or `reference`; lowered IR names its own |"
    for name, option in all_options().items():
        flag = f"{flags_of(name)[0]} {option.metadata['syntax'].placeholder}".strip().replace("|", "\\|")
        default = "" if option.default is None else spell(name, option.default)
        yield f"| `{name}` | `{flag}` | {default} | {option.metadata['help']} |"
    yield "\nA flag that is on by default has a `--no-` form. These are the fields that a"
    yield "[description of your own](getting-started.md#a-chip-of-your-own) can change."
    for family, chips in CHIPS.items():
        yield f"\n## {family}\n\n| Field | {' | '.join(chip.name for chip in chips)} |\n|---|{'---|' * len(chips)}"
        tables = [dict(fields(chip)) for chip in chips]
        yield from (f"| `{key}` | {' | '.join(str(table[key]) for table in tables)} |" for key in tables[0])


def fields(description, prefix=""):
    for field in dataclasses.fields(description):
        value = getattr(description, field.name)
        if dataclasses.is_dataclass(value):
            yield from fields(value, f"{prefix}{field.name}.")
        elif field.name != "name":
            yield prefix + field.name, ", ".join(map(str, value)) if isinstance(value, tuple) else value


def pages():
    return {f"{page.__name__}.md": "\n".join([NOTICE, *page(), ""]) for page in (ops, passes, options)}


if __name__ == "__main__":
    for name, text in pages().items():
        Path(__file__).with_name(name).write_text(text, encoding="utf-8")
