"""Everything that a user's program can name, one line each, with the parameters of what it can call.

`python test/public_names.py > test/compatibility/Inputs/VERSION/names.txt` records a release.
"""

import ast
import contextlib
import dataclasses
import inspect
import io
import re
from importlib import import_module
from pathlib import Path

from xdsl.ir import Attribute, Operation

import tilec
from tilec.analysis.estimate import Estimate
from tilec.analysis.tensix.faults import Fault
from tilec.cli import main, opt
from tilec.interpreter.stats import Stats
from tilec.support.options import all_options
from tilec.universe import UNIVERSE

MODULES = ("tilec", "tilec.passes", "tilec.testing", "tilec.ttg")
DIALECTS = ("tile", "stage", "cb", "noc", "tensix", "pto", "nki")
CHIPS = ("wormhole", "blackhole", "pto", "a2a3", "a5", "trn1", "trn2", "trn3", "reference")


def parameters(function):
    """Such as `(source, target=, *, **options)`: names, kinds and which are optional, but no types."""
    try:
        signature = inspect.signature(function)
    except (TypeError, ValueError):
        return ""
    plain = [
        each.replace(annotation=each.empty, default=each.default if each.default is each.empty else ...)
        for each in signature.parameters.values()
    ]
    return str(inspect.Signature(plain)).replace("Ellipsis", "")


def described(name, thing):
    yield name + (parameters(thing) if callable(thing) else "")
    if inspect.isclass(thing) and thing.__module__.startswith("tilec"):
        owners = [each for each in thing.__mro__ if each.__module__.startswith("tilec")]
        for member in {key for each in owners for key in (*vars(each), *inspect.get_annotations(each))}:
            if not member.startswith("_"):
                value = getattr(thing, member, None)
                yield f"{name}.{member}" + (parameters(value) if inspect.isroutine(value) else "")


def python_names():
    for module in map(import_module, MODULES):
        for name in module.__all__:
            yield from described(f"{module.__name__}.{name}", getattr(module, name))
    for returned in (Estimate, Stats):
        yield from (line for line in described(returned.__name__, returned) if "." in line)
    for module in (import_module(f"tilec.dialects.{name}") for name in DIALECTS):
        for name, kind in inspect.getmembers(module, inspect.isclass):
            if issubclass(kind, Operation | Attribute) and kind.__module__.startswith(module.__name__):
                yield f"{module.__name__}.{name}{parameters(kind)}"


def ir_names():
    for dialect in (loader() for loader in UNIVERSE.all_dialects.values()):
        for op in dialect.operations:
            parts = op.get_irdl_definition()
            fields = [*dict([*parts.operands, *parts.results, *parts.regions]), *parts.properties]
            yield from (f"op {op.name} {field}".strip() for field in ("", *fields))
        yield from (f"attribute {each.name}" for each in dialect.attributes)
    for noun, loaders in (("pass", UNIVERSE.all_passes), ("target", UNIVERSE.all_targets)):
        for name, loader in loaders.items():
            yield f"{noun} {name}"
            yield from (f"{noun} {name} {field.name}" for field in dataclasses.fields(loader()))


def help_of(command, *arguments):
    with contextlib.redirect_stdout(text := io.StringIO()), contextlib.suppress(SystemExit):
        command([*arguments, "--help"])
    return text.getvalue()


def flags():
    pages = {f"tilec {name}": help_of(main.main, name) for name in main.COMMANDS}
    for command, page in (pages | {"tilec": help_of(main.main), "tilec-opt": help_of(opt.main)}).items():
        for line in re.findall(r"^  (-\S.*?)(?:  |$)", page, re.MULTILINE):
            yield from (f"flag {command} {flag}" for flag in re.findall(r"(?:^|, )(--?[\w-]+)", line))
    yield from (f"option {name}" for name in all_options())


def chip_fields():
    def fields(prefix, table):
        for name, value in table.items():
            yield from fields(f"{prefix} {name}", value) if isinstance(value, dict) else [f"{prefix} {name}"]

    for name in CHIPS:
        yield from fields(f"chip {name}", dataclasses.asdict(tilec.chip(name)))


def faults():
    yield from (f"fault {each}" for each in Fault)
    for path in Path(tilec.__file__).parent.rglob("*.py"):
        for call in (node for node in ast.walk(ast.parse(path.read_bytes())) if isinstance(node, ast.Call)):
            for keyword in call.keywords:
                named = keyword.arg == "kind" and isinstance(keyword.value, ast.Constant)
                if named and "sort" not in ast.unparse(call.func):
                    yield f"fault {keyword.value.value}"


def public_names():
    return sorted({*python_names(), *ir_names(), *flags(), *chip_fields(), *faults()})


if __name__ == "__main__":
    print(*public_names(), sep="\n")
