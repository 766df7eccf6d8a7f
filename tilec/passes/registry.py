"""Passes by name. Each folder lists its own as strings, so that only the passes in use are imported."""

from __future__ import annotations

from importlib import import_module
from types import ModuleType

FOLDERS = ("linalg", "tile", "tensix", "pto", "nki")


def folder(name: str) -> ModuleType:
    return import_module(f"tilec.passes.{name}")


def all_passes() -> dict[str, str]:
    """Each pass's name, with a reference to its class."""
    passes = {
        "tilec-configure": "tilec.passes.configure:Configure",
        "tilec-lower": "tilec.passes.pipeline:Lower",
    }
    for name in FOLDERS:
        passes |= {key: f"tilec.passes.{name}.{where}" for key, where in folder(name).PASSES.items()}
    return passes
