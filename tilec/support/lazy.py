"""Imports on first use. `tilec-opt` starts once per lit test, so it loads only what a run needs."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from importlib import import_module
from typing import Any


def load(reference: str) -> Any:
    """The object that `package.module:name` refers to."""
    module, name = reference.split(":")
    return getattr(import_module(module), name)


def on_demand(package: str, references: Mapping[str, str]) -> dict[str, Callable[[], Any]]:
    """For each name, a function that imports its `module:name` from `package`, as xDSL's registries want."""
    return {name: partial(load, f"{package}.{reference}") for name, reference in references.items()}


def lazy_exports(names: Mapping[str, str], submodules: Sequence[str] = ()) -> Callable[[str], Any]:
    """A module `__getattr__` for the space-separated names that each module in `names` defines."""
    homes = {name: module for module, listed in names.items() for name in listed.split()}
    children = {module.rpartition(".")[2]: module for module in submodules}

    def getter(name: str) -> Any:
        if name in homes:
            return load(f"{homes[name]}:{name}")
        if name in children:
            return import_module(children[name])
        raise AttributeError(f"tilec exports no {name!r} here")

    return getter
