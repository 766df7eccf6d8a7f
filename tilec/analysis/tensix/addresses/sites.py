"""Each op of a trace with the iterations in which it runs, and the search for one in which a rule fails."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import cache, cached_property
from typing import Any, NamedTuple

import numpy as np
from xdsl.ir import Operation

from tilec.analysis.tensix.faults import Fault, on_cores
from tilec.analysis.tensix.semantics import effects_of
from tilec.analysis.tensix.trace import AffineExpr, Branch, CoreGroup, Loop, Number
from tilec.dialects import tensix
from tilec.hardware.tensix import TensixChip
from tilec.ir import affine
from tilec.ir.pieces import Pieces, TooLargeError
from tilec.support.diagnostics import Error, Note
from tilec.support.findings import Findings

ValueOf = Callable[[Number], int]


class Witness(NamedTuple):
    """A core and an iteration. With no `value_of`, it may never come to pass."""

    core: tensix.Core
    value_of: ValueOf | None = None


class Scope:
    """Some iterations of one kernel, on a group of cores."""

    def __init__(self, kernel: tensix.KernelOp, cores: Sequence[tensix.Core]) -> None:
        self.kernel, self.cores = kernel, cores
        self.limits: tuple[Number, ...] = ()
        """The trip counts and the conditions that select them."""
        self._make = lambda: Pieces(np.ones((len(cores), 0), np.int64))

    @cached_property
    def pieces(self) -> Pieces:
        return self._make()

    def depth_of(self, loop: Loop) -> int:
        """A depth for its counter, which an uncounted loop then shares with none around it."""
        return loop.depth if loop.depth >= 0 else loop.depth - len(self.limits)

    def loop(self, trip_count: Number, depth: int) -> Scope:
        return self._within(trip_count, lambda pieces: pieces.add_loop(trip_count, depth))

    def where(self, *numbers: Number) -> Scope:
        """The iterations in which none of the numbers is negative."""
        scope = self
        for number in numbers:
            if affine.least(number) < 0:
                scope = scope._within(number, lambda pieces, number=number: pieces.keep(number))
        return scope

    def witness(self, number: Number) -> Witness | None:
        """An iteration in which `number` is negative."""
        if affine.least(number) >= 0:
            return None
        with suppress(TooLargeError):
            pieces = self.pieces if affine.is_known(number) else self.pieces.copy()
            if not len(pieces) or pieces.extent(number)[0].min() >= 0:
                return None
            if pieces.is_exact:
                point = pieces.least(number)
                return Witness(self.cores[point.origins[0]], point.value)
        return Witness(self.cores[0])

    def _within(self, limit: Number, narrow: Callable[[Pieces], object]) -> Scope:
        def make() -> Pieces:
            if affine.is_known(limit):
                self.pieces.form(limit)  # for the other scopes that need its atoms
            narrow(pieces := self.pieces.copy())
            return pieces

        inner = Scope(self.kernel, self.cores)
        inner.limits, inner._make = (*self.limits, limit), make
        return inner


class Site(NamedTuple):
    """A leaf of a trace, which has an `op`."""

    event: Any
    scope: Scope

    @property
    def numbers(self) -> tuple[Number, ...]:
        return *self.event.values.values(), *self.scope.limits


def branches_of(node: Loop | Branch, scope: Scope) -> list[tuple[Sequence[Any], Scope]]:
    if isinstance(node, Loop):
        return [(node.body, scope.loop(node.trip_count, node.depth))]
    return [(node.then, scope.where(node.condition - 1)), (node.otherwise, scope.where(-node.condition))]


def sites_in(trace: Sequence[Any], scope: Scope) -> Iterator[Site]:
    for node in trace:
        if isinstance(node, Loop | Branch):
            for body, inner in branches_of(node, scope):
                yield from sites_in(body, inner)
        else:
            yield Site(node, scope)


class Launch:
    """A program's undivided trace, and where its faults go."""

    def __init__(self, program: tensix.ProgramOp, chip: TensixChip, findings: Findings) -> None:
        self.program, self.chip, self.findings = program, chip, findings
        self.effects = cache(effects_of)
        self.groups: list[CoreGroup] = []
        self.has_wraps = False
        self.stray: set[Operation] = set()
        """The ops that may reach out of bounds."""

    @cached_property
    def sites(self) -> list[Site]:
        scopes = ((trace, Scope(kernel, g.cores)) for g in self.groups for kernel, trace in g.traces.items())
        return [site for trace, scope in scopes for site in sites_in(trace, scope)]

    def require(
        self,
        op: Operation,
        scope: Scope,
        numbers: Sequence[Number],
        fault: Callable[[Any], Error],
        doubt: str,
    ) -> bool:
        """Whether no number is ever negative. `fault` takes a `ValueOf`; `doubt` says what is at stake."""
        for number in numbers:
            if witness := scope.witness(number):
                if witness.value_of:
                    self.refuse(fault(witness.value_of), scope.kernel, witness.core)
                else:
                    self.leave(op, doubt, fault(affine.least).kind, (number, *scope.limits))
                return False
        return True

    def refuse(self, error: Error, kernel: tensix.KernelOp, core: tensix.Core) -> None:
        if len(self.program.cores) > 1:
            error.notes.append(Note(f"in the {kernel.engine} on {on_cores([core])}", kernel))
        self.findings.add(error)

    def leave(
        self, op: Operation, doubt: str, kind: Fault | str | None, numbers: Sequence[Number] = ()
    ) -> None:
        """Warn of what the proof leaves to the interpreter, with the data that `numbers` depend on."""
        sources = (number.source for number in numbers if isinstance(number, AffineExpr) and number.has_data)
        cause = f"it depends on {source}" if (source := next(sources, None)) else "the proof cannot follow it"
        self.findings.leave(f"{doubt}: {cause}", op, kind and str(kind))
