"""Executes a kernel's file, and finds the kernel in it and the arguments to trace it with."""

from __future__ import annotations

import inspect
import linecache
import sys
from collections.abc import Callable, Generator, Mapping, Sequence
from contextlib import contextmanager, redirect_stdout, suppress
from pathlib import Path
from types import ModuleType
from typing import Any

from xdsl.dialects.builtin import ModuleOp

from tilec.dialects.config import set_options
from tilec.frontends.nki.function import trace_kernel
from tilec.frontends.nki.package import Kernel, Launched, installed
from tilec.frontends.positions import position_of_fault, position_of_function
from tilec.frontends.spec import check_examples
from tilec.hardware.chip import Chip
from tilec.hardware.nki import CHIPS, NeuronCore
from tilec.support.diagnostics import Error, Position, UsageError, located, suggest
from tilec.support.options import Options


def import_kernel(
    text: str, path: Path, options: Options, examples: Sequence[Any] | None, chip: Chip | None
) -> ModuleOp:
    """Examples that are no arrays, and the `arguments` of the options, reach the kernel as they are."""
    if not isinstance(chip := chip or CHIPS[0], NeuronCore):
        fix = f"use target {' or '.join(each.name for each in CHIPS)}"
        raise UsageError(
            f"a Python file is an NKI kernel, which {chip.name} cannot run", Position(str(path)), fix=fix
        )
    with located(Position(str(path))), installed(chip), _executed(text, path) as namespace:
        function = _entry(namespace, options.entry)
        with located(position_of_function(function)):
            arguments = _bind(function, examples, options.arguments or {})
            module = trace_kernel(function, arguments, chip, chip.cores_for(options))
    used = {"grid": options.grid, "opt": None if options.tuned else 0}
    set_options(module, {name: value for name, value in used.items() if value is not None})
    return module


@contextmanager
def _executed(text: str, path: Path) -> Generator[dict[str, Any]]:
    """The file as a module that can import its neighbours. What it prints goes to standard error."""
    module, folder = ModuleType(f"{path.stem} (traced)"), str(path.resolve().parent)
    before = set(sys.modules)
    module.__file__, sys.modules[module.__name__] = str(path.resolve()), module
    linecache.cache[str(path)] = len(text), None, text.split("\n"), str(path)  # for errors to quote
    sys.path.insert(0, folder)
    try:
        with redirect_stdout(sys.stderr), _blaming_the_source():
            with suppress(Launched):
                exec(compile(text, str(path), "exec", dont_inherit=True), vars(module))
            yield vars(module)
    finally:
        sys.path.remove(folder)
        # Another kernel may have other neighbours of the same names.
        neighbours = {module.__name__, *(each.stem for each in Path(folder).iterdir())}
        for name in sys.modules.keys() - before:
            if {name, name.partition(".")[0]} & (neighbours - before):
                del sys.modules[name]


@contextmanager
def _blaming_the_source() -> Generator[None]:
    try:
        yield
    except Error as error:
        error.position = position_of_fault(error) or error.position
        raise
    except SyntaxError as error:
        at = Position(error.filename or "", error.lineno or 0, error.offset or 1)
        raise Error(f"this is not Python: {error.msg}", at, fix="mend the syntax") from None
    except ImportError as error:
        at = position_of_fault(error)
        if (error.name or "").partition(".")[0] == "neuronxcc":
            fix = "move the kernel to the current API, which is imported as nki"
            raise Error(
                "tilec cannot import kernels for neuronxcc.nki", at, fix=fix, kind="unsupported"
            ) from None
        raise Error(
            str(error), at, fix="install it, or import it only where the kernel is launched"
        ) from None
    except (Exception, SystemExit) as error:
        if (at := position_of_fault(error)) is None:
            raise
        fix = "give arguments that it accepts" if isinstance(error, AssertionError) else "mend this line"
        raise Error(f"tracing raised {type(error).__name__}: {error}".rstrip(": "), at, fix=fix) from error


def _entry(namespace: Mapping[str, Any], name: str | None) -> Callable[..., Any]:
    """The function called `name`, or else the file's only kernel, or else `main`."""
    kernels = {key: each for key, each in namespace.items() if isinstance(each, Kernel)}
    own = {
        key: each for key, each in kernels.items() if each.function.__module__ == namespace["__name__"]
    } or kernels
    if name is None and len({each.function for each in own.values()}) == 1:
        name = next(iter(own))
    if name is None and "main" not in own:
        message = "there are several kernels and no main" if own else "this file has no @nki.jit kernel"
        raise Error(
            message, fix=f"pick with --entry: {', '.join(own)}" if own else "name its function with --entry"
        )
    found = namespace.get(name or "main")
    if not isinstance(found, Kernel) and not inspect.isfunction(found):
        raise Error(f"there is no kernel '{name}'", fix=suggest(name or "", own))
    function = Kernel(found).function
    function.__name__ = name or "main"
    return function


def _bind(
    function: Callable[..., Any], examples: Sequence[Any] | None, given: Mapping[str, int]
) -> dict[str, Any]:
    """The examples go, in order, to the parameters that are not set by name."""
    signature = inspect.signature(function)
    for name in given.keys() - signature.parameters:
        raise UsageError(
            f"{function.__name__} has no parameter '{name}'", fix=suggest(name, signature.parameters)
        )
    check_examples(examples := () if examples is None else examples)
    left = {name: each for name, each in signature.parameters.items() if name not in given}
    try:
        return signature.replace(parameters=list(left.values())).bind(*examples).arguments | dict(given)
    except TypeError:
        raise UsageError(
            f"{function.__name__} takes {', '.join(left) or 'nothing'}, but it is given {len(examples)}",
            fix="give a --shape such as 512x96xf32 or an -i file for each tensor, and --set NAME=N for each number; "
            "in Python, give example_inputs",
        ) from None
