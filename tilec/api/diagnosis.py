"""Where a run leaves the reference: each tensor that a launch stores, against the value of the source it stands for.

The run is the program's own, so no fusion or layout differs. A tensor stands for the value with its position and
size that it is nearest to. Some stand for none, such as partial sums, and may be taken for wrong ones. So a wrong
tensor counts only if a wrong result comes of it, through no tensor that is right.
"""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import islice, permutations
from typing import Any

import numpy as np
from xdsl.dialects import func
from xdsl.ir import Operation, SSAValue

from tilec.api.accuracy import Comparison, Oracle
from tilec.api.program import Program, simulator
from tilec.dialects import tile
from tilec.dialects.tile.arrays import Array
from tilec.frontends.arrays import check_inputs
from tilec.interpreter.host import Machine, execute, storages_of
from tilec.interpreter.reference.rounding import Inexact
from tilec.support.diagnostics import Error, Position, position_of
from tilec.support.progress import progress_bar
from tilec.support.reachability import reachable

_SAMPLE, _ORDERS_TRIED = 251, 120
_UNLIKE = 0.1
"""A tensor that is this far out, and yet does no harm, was never that value."""
_NUMBERED_LAYER = re.compile(r"(?:[^.]+\.)*?\d+(?=\.|$)")


@dataclass(eq=False)
class Stored:
    """A tensor as one launch left it."""

    launch: int
    """Counted from 1."""
    position: Position | None
    comparison: Comparison | None = None
    """None if no value of the source is known to be this one."""
    made_from: list[Stored] = field(default_factory=list, repr=False)
    value: SSAValue | None = field(default=None, repr=False)


@dataclass(frozen=True)
class Diagnosis:
    stored: list[Stored]
    departure: Stored | None
    """The first wrong tensor that a wrong result comes of."""

    def lines_of(self, stored: Stored) -> list[Position]:
        """The source lines that are fused into its launch, from the last back."""
        others = {each.value for each in self.stored if each is not stored}

        def fused(value: SSAValue) -> list[SSAValue]:
            operands = value.owner.operands if isinstance(value.owner, Operation) else ()
            return [it for it in operands if it not in others and isinstance(it.owner, Operation)]

        positions = filter(None, map(position_of, reachable(filter(None, [stored.value]), fused)))
        return sorted({(it.file, it.line): it for it in sorted(positions)}.values(), reverse=True)

    @property
    def by_layer(self) -> dict[str, Stored]:
        """The last tensor of each numbered layer, such as `layers.3`, or else of each module or line."""
        rows: dict[str, Stored] = {}
        for each in self.stored:
            if each.comparison is not None and (at := each.position) is not None:
                name = match[0] if (match := _NUMBERED_LAYER.match(at.layer)) else at.layer or str(at)
                rows.pop(name, None)
                rows[name] = each
        return rows


def diagnose(program: Program, inputs: Sequence[Any], tolerance: float | None = None) -> Diagnosis:
    """`program` must have a reference, and hold no weights. `tolerance` is that of `accuracy.compare`."""
    watcher = _Watcher(Oracle(program, tolerance))
    with progress_bar("running") as progress:
        watcher.machine = machine = simulator(program, progress, watcher.note_launch)
        execute(program.function, machine, check_inputs(program.function, inputs))
    with progress_bar("comparing") as progress:
        watcher.oracle.results(inputs, progress, watcher.note_value)
    returned = program.function.get_return_op()
    assert isinstance(returned, func.ReturnOp)
    ends = [watcher.latest[it] for it in map(tile.storage_of, returned.operands) if it in watcher.latest]
    suspects = reachable(
        filter(_is_wrong, ends), lambda it: [each for each in it.made_from if _is_doubtful(each)]
    )
    for each in watcher.stored:
        if (
            each.comparison
            and _is_wrong(each)
            and each not in suspects
            and each.comparison.relative > _UNLIKE
        ):
            each.comparison = each.value = None
    wrong = (each for each in watcher.stored if each in suspects and _is_wrong(each))
    return Diagnosis(watcher.stored, next(wrong, None))


def _is_doubtful(stored: Stored) -> bool:
    return stored.comparison is None or not stored.comparison.ok


def _is_wrong(stored: Stored) -> bool:
    return stored.comparison is not None and not stored.comparison.ok


def _key(position: Position | None, size: int) -> tuple[object, ...]:
    return position and position.in_layer, size


class _Watcher:
    machine: Machine[Any]

    def __init__(self, oracle: Oracle) -> None:
        self.oracle, self.stored = oracle, list[Stored]()
        self.latest: dict[SSAValue, Stored] = {}
        self._digests: dict[SSAValue, int] = {}
        self._waiting = defaultdict[object, dict[SSAValue, Array]](dict)
        """By position and size, each tensor as it is when no launch changes it any more."""

    def note_launch(self, site: Operation, tensors: Mapping[SSAValue, Any]) -> None:
        used = storages_of(site)
        causes = [self.latest[it] for it in used if it in self.latest]
        for value in filter(tile.is_writable, used):
            if self._digests.get(value) == (digest := hash(self.machine.raw(tensors[value]))):
                continue
            self._digests[value] = digest
            self.latest[value] = stored = Stored(
                self.machine.run.stats.launches, position_of(site), None, causes
            )
            self.stored.append(stored)
            with suppress(Error):  # Another launch may have yet to write the rest.
                array = np.array(self.machine.read(tensors[value]))
                position = position_of(value if isinstance(value.owner, tile.AllocOp) else site)
                self._waiting[_key(position, array.size)][value] = array

    def note_value(self, source: SSAValue, x: Inexact) -> None:
        for value, array in self._waiting.get(_key(position_of(source), x.value.size), {}).items():
            expected, stored = _arranged_like(array, x), self.latest[value]
            comparison = self.oracle.judge(array.reshape(expected.value.shape), expected)
            is_nearer = stored.comparison is None or _distance(comparison) < _distance(stored.comparison)
            if is_nearer and (comparison.ok or _leaves_its_line(source)):
                stored.comparison, stored.value = comparison, source


def _leaves_its_line(value: SSAValue) -> bool:
    """The compiler may take other steps within a line, but must come to its result."""
    line, users = _key(position_of(value), 0), (use.operation for use in value.uses)
    return any(isinstance(it, func.ReturnOp) or _key(position_of(it), 0) != line for it in users)


def _arranged_like(array: Array, x: Inexact) -> Inexact:
    """The compiler may store a value with its axes in another order. A sample of the elements tells which."""
    x, sample = x.moved(np.squeeze), np.linspace(0, array.size - 1, _SAMPLE, dtype=int)
    got = array.flat[sample].astype(np.float64)

    def gap(axes: tuple[int, ...]) -> float:
        return float(np.nan_to_num(np.abs(got - x.value.transpose(axes).flat[sample])).sum())

    with np.errstate(all="ignore"):
        axes = min(islice(permutations(range(x.value.ndim)), _ORDERS_TRIED), key=gap)
    return x.moved(lambda values: values.transpose(axes))


def _distance(comparison: Comparison) -> tuple[bool, float]:
    return not comparison.ok, comparison.relative
