"""IR as a Python function, which runs far faster than walking the ops and can suspend with `yield`.

No text from the user's file reaches `exec`: variables are numbered, and anything that is not a number
is passed as an object with `capture`.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Generator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from xdsl.dialects import scf
from xdsl.dialects.builtin import TensorType
from xdsl.ir import Block, Operation, SSAValue

from tilec.codegen.printer import Expression
from tilec.codegen.python import PythonPrinter
from tilec.ir.rewriting import values_from_outside
from tilec.support.diagnostics import Error

_FILE_NAME = "<translated IR>"
_DEEPEST_PYTHON = 19


@dataclass
class Translation:
    """A translated block. `function` takes the parameters that `translate` was given."""

    function: Callable[..., Any]
    source: str
    _op_of_line: list[Operation | None]
    _blocks: list[Block]
    _entries: list[int]

    def take_executions(self) -> list[tuple[Operation, int]]:
        """Each op that has executed since the last call, and how often."""
        blocks = zip(self._blocks, self._entries, strict=True)
        executions = [(op, entries) for block, entries in blocks if entries for op in block.ops]
        self._entries[:] = [0] * len(self._entries)
        return executions

    def take_counts(self) -> Counter[str]:
        """`take_executions`, by the name of the op."""
        counts = Counter[str]()
        for op, times in self.take_executions():
            counts[op.name] += times
        return counts

    def blame(self, error: BaseException) -> Operation | None:
        """The op that was executing when `error` was raised."""
        op, trace = None, error.__traceback__
        while trace is not None:
            if trace.tb_frame.f_globals is self.function.__globals__:
                op = self._op_of_line[trace.tb_lineno - 1]
            trace = trace.tb_next
        return op

    @contextmanager
    def locating_errors(self) -> Generator[None]:
        """Give errors that the function raises the position of their op."""
        try:
            yield
        except Error as error:
            error.locate(self.blame(error))
            raise
        except ZeroDivisionError as error:
            raise Error("an index is divided by zero", self.blame(error), kind="division-by-zero") from None


def tensors_of(launch: Operation) -> list[SSAValue]:
    """The DRAM tensors that a launch uses, which its translation takes as parameters."""
    return [value for value in values_from_outside(launch) if isinstance(value.type, TensorType)]


def count_trips(start: int, stop: int, step: int) -> int:
    if step < 1:
        raise Error(f"a loop's step is {step}, so it would never end", fix="use a step of at least 1")
    return len(range(start, stop, step))


class Translator(PythonPrinter):
    """Subclass it with `rules` that print calls into a machine, and call `translate` once."""

    def __init__(self) -> None:
        super().__init__()
        self._captured: dict[str, Any] = {}
        self._op: Operation | None = None
        self._op_of_line: list[Operation | None] = []
        self._blocks: list[Block] = []
        self._variables = 0
        self._loops = 0

    def fresh(self, hint: str = "") -> str:
        self._variables += 1
        return f"v{self._variables}"

    def capture(self, value: Any) -> str:
        """A name by which the translated code reaches a Python object."""
        name = f"k{len(self._captured)}"
        self._captured[name] = value
        return name

    def line(self, text: str = "") -> None:
        super().line(text)
        self._op_of_line.append(self._op)

    def print_op(self, op: Operation) -> None:
        outer, self._op = self._op, op
        super().print_op(op)
        self._op = outer

    def count(self, block: Block, times: Expression | str = "1") -> None:
        """Count each op directly in `block` as executed, as a rule must when it runs a loop as a batch."""
        self.line(f"entries[{len(self._blocks)}] += {times}")
        self._blocks.append(block)

    def trip_count(self, op: scf.ForOp) -> str:
        """An expression for the number of iterations."""
        start, stop, step = bounds = [self[bound] for bound in (op.lb, op.ub, op.step)]
        if all(bound.text.isdigit() for bound in bounds):
            return str(count_trips(*(int(bound.text) for bound in bounds)))
        return f"trip_count({start}, {stop}, {step})"

    def print_for(self, op: scf.ForOp) -> None:
        if self._loops == _DEEPEST_PYTHON:
            raise Error(
                f"the interpreter runs loops nested {_DEEPEST_PYTHON} deep at most", fix="merge loops"
            )
        self.count(op.body.block, self.trip_count(op))
        self._loops += 1
        super().print_for(op)
        self._loops -= 1

    def print_block(self, block: Block) -> None:
        if not isinstance(block.parent_op(), scf.ForOp):
            self.count(block)
        super().print_block(block)

    def translate(
        self, block: Block, parameters: Sequence[SSAValue | str], *, generator: bool = False
    ) -> Translation:
        """`block` as a function. A value in `parameters` is given by the caller; a string is a name for rules."""
        names = [p if isinstance(p, str) else self.name(p) for p in parameters]
        with self.suite(f"def translated({', '.join(names)})"):
            self.print_block(block)
            if generator:
                self.line("yield from ()")
        entries = [0] * len(self._blocks)
        namespace = {**self._captured, "entries": entries, "trip_count": count_trips}
        exec(compile(self.text, _FILE_NAME, "exec"), namespace)
        return Translation(namespace["translated"], self.text, self._op_of_line, self._blocks, entries)
