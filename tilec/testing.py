"""Assertions for the authors of passes."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from xdsl.passes import ModulePass

from tilec.api import compiler
from tilec.api.accuracy import difference
from tilec.api.program import Program
from tilec.frontends.sources import Source
from tilec.hardware.catalog import TargetLike
from tilec.support.diagnostics import Error

__all__ = ["Change", "assert_preserves"]


@dataclass(frozen=True)
class Change:
    """One program, compiled without a pass and with it."""

    before: Program
    after: Program


def assert_preserves(
    tested: ModulePass,
    source: Source,
    target: TargetLike | None = None,
    *,
    after: str | None = None,
    inputs: Sequence[Any] | None = None,
    tolerance: float = 0.0,
    must_change: bool = True,
    **options: Any,
) -> Change:
    """Assert that a pass changes a program, and that the program stays legal and gives the same results.

    The pass runs `after` the named one, or else on the lowered IR. Results are compared on `inputs`, by
    default seeded random ones, and must agree within `tolerance` of their largest magnitude.
    """
    before = compiler.compile(source, target, example_inputs=inputs, **options)
    pipeline = compiler.pipeline(before.chip)
    pipeline = pipeline.append(tested) if after is None else pipeline.insert_after(after, tested)
    inputs = before.random_inputs() if inputs is None else inputs
    expected = before.run(*inputs).outputs
    try:
        changed = compiler.compile(source, example_inputs=inputs, pipeline=pipeline, **options)
        outputs = changed.run(*inputs).outputs
    except Error as error:
        raise AssertionError(f"pass '{tested.name}' makes the program illegal:\n{error}") from error
    if must_change and changed.module.is_structurally_equivalent(before.module):
        raise AssertionError(
            f"pass '{tested.name}' changes nothing here; if that is meant, pass must_change=False"
        )
    if [(each.shape, each.dtype) for each in outputs] != [(each.shape, each.dtype) for each in expected]:
        raise AssertionError(f"pass '{tested.name}' changes the types of the outputs")
    for position, (actual, wanted) in enumerate(zip(outputs, expected, strict=True)):
        if (error := difference(actual, wanted)[1]) > tolerance:
            raise AssertionError(
                f"pass '{tested.name}' changes output {position} by {error:.3g}, where {tolerance:.3g} is allowed"
            )
    return Change(before, changed)
