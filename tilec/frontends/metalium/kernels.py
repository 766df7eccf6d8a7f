"""Builds `tensix.kernel`s from each core's statements: one for all the cores whose loops have the same bodies."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from xdsl.dialects import arith
from xdsl.ir import Block, SSAValue
from xdsl.rewriter import InsertPoint, Rewriter

from tilec.dialects import cb, noc, tensix
from tilec.dialects.tile import Index
from tilec.frontends.metalium.fitting import ByCore, Formula, Term, fit
from tilec.frontends.metalium.memory import Pointer
from tilec.frontends.metalium.statements import Form, Statement
from tilec.frontends.rolling import Repeat, roll
from tilec.hardware.formats import Array
from tilec.ir.builder import Builder

_SHAPING = ("pages", "size", "width")
"""Iterations that differ in these go in different loops, since the proof needs them exact."""

_COPY = {"source_offset": "source_stride", "target_offset": "target_stride"}
_PAGES = [
    ("count", {"page": "page_step", "offset": "stride"}),
    ("rows", {"page": "row_page_step", "offset": "row_stride"}),
]
_FILL = [("count", {"target_offset": "target_stride"})]
_OWN_LOOPS: dict[type, list[tuple[str, dict[str, str]]]] = {
    noc.AsyncReadOp: _PAGES,
    noc.AsyncWriteOp: _PAGES,
    noc.LocalCopyOp: [
        ("count", _COPY),
        ("rows", {name: stride.replace("_", "_row_") for name, stride in _COPY.items()}),
    ],
    noc.LocalFillOp: _FILL,
    noc.LocalOpaqueOp: _FILL,
}
"""The loops that an op can hold itself, innermost first: the field for the count, and those for the strides."""


class Call(NamedTuple):
    form: Form
    numbers: dict[str, Formula]


class Loop(NamedTuple):
    times: ByCore
    body: list[Loop | Call]


class Rolled(NamedTuple):
    """One core's trace. `numbers` are those of all its statements, one after another."""

    nodes: tuple[Any, ...]
    numbers: Array


def rolled(statements: Sequence[Statement]) -> Rolled:
    shaping = cache(lambda form: [at for at, name in enumerate(form.varying) if name in _SHAPING])
    nodes = roll((form, *(numbers[at] for at in shaping(form))) for form, numbers in statements)
    return Rolled(nodes, np.array([number for _, numbers in statements for number in numbers], np.int64))


def shared_bodies(
    traces: Mapping[tensix.Core, Rolled],
) -> Iterator[tuple[list[tensix.Core], list[Loop | Call]]]:
    alike = defaultdict[Hashable, list[tensix.Core]](list)
    for core in sorted(traces):  # The order of a kernel's arguments.
        alike[_outline(traces[core].nodes)].append(core)
    for cores in (cores for outline, cores in alike.items() if outline):
        yield cores, _merged([traces[core] for core in cores], 0)


def _outline(nodes: tuple[Any, ...]) -> tuple[Hashable, ...]:
    return tuple(_outline(node.body) if isinstance(node, Repeat) else node[0] for node in nodes)


def _width(node: Any) -> int:
    return node.times * sum(map(_width, node.body)) if isinstance(node, Repeat) else len(node[0].varying)


def _merged(traces: list[Rolled], depth: int) -> list[Loop | Call]:
    """The numbers have an axis for each of the `depth` loops around these nodes, and a last one that runs over them."""
    body, starts = list[Loop | Call](), [0] * len(traces)
    for nodes in zip(*(trace.nodes for trace in traces), strict=True):
        stops = [start + _width(node) for start, node in zip(starts, nodes, strict=True)]
        parts = [
            trace.numbers[..., start:stop] for trace, start, stop in zip(traces, starts, stops, strict=True)
        ]
        if isinstance(nodes[0], Repeat):
            body.append(_loop(nodes, parts, depth))
        else:
            form: Form = nodes[0][0]
            body.append(
                Call(
                    form,
                    {name: fit([part[..., at] for part in parts]) for at, name in enumerate(form.varying)},
                )
            )
        starts = stops
    return body


def _loop(nodes: Sequence[Repeat], parts: list[Array], depth: int) -> Loop | Call:
    parts = [
        part.reshape(*part.shape[:-1], node.times, part.shape[-1] // node.times)
        for node, part in zip(nodes, parts, strict=True)
    ]
    loop = Loop(
        tuple(node.times for node in nodes),
        _merged([Rolled(node.body, part) for node, part in zip(nodes, parts, strict=True)], depth + 1),
    )
    if call := _as_one_op(loop, depth):
        return call
    # A block's rows show only in its numbers, since nothing else happens between one row and the next.
    first, *others = nodes[0].body
    if others or isinstance(first, Repeat) or first[0].op not in _OWN_LOOPS or min(loop.times) < 4:
        return loop
    bends = np.diff(parts[0], 2, axis=-2).any(axis=-1).reshape(-1, nodes[0].times - 2)[0]
    if not bends.any() or any(times % (row := int(bends.argmax()) + 2) for times in loop.times):
        return loop
    rows = [Repeat(node.times // row, (Repeat(row, node.body),)) for node in nodes]
    nested = _loop(rows, [part.reshape(*part.shape[:-2], -1) for part in parts], depth)
    return nested if isinstance(nested, Call) or isinstance(nested.body[0], Call) else loop


def _as_one_op(loop: Loop, depth: int) -> Call | None:
    call, *others = loop.body
    if others or not isinstance(call, Call):
        return None
    for count, strides in (each for each in _OWN_LOOPS.get(call.form.op, ()) if each[0] not in call.numbers):
        numbers, cores = {count: Formula(loop.times)}, len(loop.times)
        for name, (starts, terms) in call.numbers.items():
            step = 0
            if terms and depth in (last := terms[-1]).loops:
                if name not in strides or last != Term(range(depth, depth + 1), step := abs(last.step)):
                    return None
                terms = terms[:-1]
            numbers |= {name: Formula(starts, terms)} | (
                {strides[name]: Formula((step,) * cores)} if name in strides else {}
            )
        return Call(call.form, numbers)
    return None


def calls_in(body: list[Loop | Call]) -> Iterator[Call]:
    for node in body:
        yield from calls_in(node.body) if isinstance(node, Loop) else (node,)


def _moved_by(form: Form) -> Pointer | None:
    is_release = issubclass(op := form.op, cb.QueueOp) and not op.IS_CLAIM
    return Pointer(form.fixed["buffer"], op is cb.PushBackOp) if is_release else None


class KernelBuilder:
    """Fills one kernel. `operand` gives the value of a buffer, scratch, semaphore or tensor, and leaves a literal."""

    def __init__(self, kernel: tensix.KernelOp, operand: Callable[[Any], Any]) -> None:
        self._operand, self._block = operand, kernel.body.block
        self._builder, self._head = Builder.at_end(self._block), Builder.at_end(Block())
        self._constants = Builder.at_end(Block())
        self._builder.constant = self._constants.constant
        self._arguments: dict[Hashable, tuple[SSAValue, int]] = {}
        self._loops: list[tuple[SSAValue, ByCore]] = []
        self._pointers: dict[Pointer | None, SSAValue] = {}

    def build(self, body: list[Loop | Call]) -> None:
        """The arguments come first, and then the constants."""
        self._body(body)
        for part in (self._constants, self._head):
            Rewriter.inline_block(part.point.block, InsertPoint.at_start(self._block))

    def _body(self, body: list[Loop | Call]) -> None:
        for node in body:
            (self._loop if isinstance(node, Loop) else self._call)(node)  # pyright: ignore[reportArgumentType]

    def _loop(self, loop: Loop) -> None:
        forms = [call.form for call in calls_in(loop.body)]
        moved = {_moved_by(form) for form in forms}
        for pointer in (
            it for form in forms for it in form.fixed.values() if isinstance(it, Pointer) and it not in moved
        ):
            self._pointer(pointer)
        self._pointers = {pointer: value for pointer, value in self._pointers.items() if pointer not in moved}
        outer, name = dict(self._pointers), "ijklmn"[min(len(self._loops), 5)]
        with self._builder.loop(self._by_core(loop.times, "times"), name=name) as built:
            self._loops.append((built.index, loop.times))
            self._body(loop.body)
            self._loops.pop()
        self._pointers = outer

    def _call(self, call: Call) -> None:
        fields = {
            name: self._pointer(it) if isinstance(it, Pointer) else self._operand(it)
            for name, it in call.form.fixed.items()
        }
        for name, formula in call.numbers.items():
            index = sum(
                (self._term(term, name) for term in formula.terms), self._by_core(formula.starts, name)
            )
            fields[name] = self._builder.index(index, name) if index.terms else index.constant
        self._builder.insert(op := call.form.op(**fields))
        op.location = call.form.position.location
        self._pointers.pop(_moved_by(call.form), None)

    def _pointer(self, pointer: Pointer) -> SSAValue:
        if pointer not in self._pointers:
            op, name = (cb.GetWritePtrOp, "back") if pointer.is_back else (cb.GetReadPtrOp, "front")
            self._pointers[pointer] = self._builder.value(op(self._operand(pointer.buffer)), name)
        return self._pointers[pointer]

    def _term(self, term: Term, name: str) -> Index:
        counter = Index()
        for index, times in self._loops[term.loops.start : term.loops.stop]:
            counter = self._times(counter, times) + index
        if term.tables:
            table, _ = self._argument(
                term.tables, lambda label: tensix.ArrayArgOp(label, term.tables, constant=True), f"{name}s"
            )
            return Index.of(self._builder.value(tensix.ArrayGetOp(table, self._builder.index(counter))))
        jumps = (
            self._builder.divide(counter + self._by_core(it.phases, "phase"), it.period) * it.size
            for it in term.jumps
        )
        return sum(jumps, counter * term.step)

    def _times(self, index: Index, factors: ByCore) -> Index:
        if not (factor := self._by_core(factors, "times")).terms or not index.terms:
            return index * factor.constant
        return Index.of(
            self._builder.value(arith.MuliOp(self._builder.index(index), self._builder.index(factor)))
        )

    def _by_core(self, numbers: ByCore, name: str) -> Index:
        """Numbers that differ from others by a constant share their runtime argument."""
        if (least := min(numbers)) == max(numbers):
            return Index(least)
        key = tuple(number - least for number in numbers)
        value, offset = self._argument(
            key, lambda label: tensix.RuntimeArgOp(label, list(numbers)), name, least
        )
        return Index.of(value) + (least - offset)

    def _argument(
        self, key: Hashable, make: Callable[[str], tensix.ArgumentOp], name: str, least: int = 0
    ) -> tuple[SSAValue, int]:
        if key not in self._arguments:
            taken = sum((value.name_hint or "") == name for value, _ in self._arguments.values())
            op = make(f"{name}_{taken}" if taken else name)
            self._arguments[key] = self._head.value(op, name), least
        return self._arguments[key]
