"""Checks a kernel's statements, as far as that needs no sizes, and finds each local's home."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from tilec.frontends.block import syntax
from tilec.frontends.block.declarations import LEVELS, Copy, Declarations, Tensor
from tilec.frontends.block.names import Attributes, check_known, look_up
from tilec.support.diagnostics import Error, Position, warn


@dataclass(frozen=True)
class Signature:
    operands: tuple[int, ...]
    """How many it may take."""
    attributes: tuple[str, ...] = ()
    local_inputs: bool = False
    levels: tuple[str, ...] = ()
    """The levels of its operands, if the instruction implies them."""


_SIGNATURES = {
    "dma_in": Signature((1,), ("stride",), levels=("tensor", "buffer")),
    "adjust_buffer": Signature((1,), ("read", "write"), levels=("buffer",)),
    "copy": Signature((2,)),
    "transpose": Signature((2,)),
    "reshape": Signature((2,), levels=("tensor",)),
    "reduce": Signature((1, 2), ("dim",)),
    "conv": Signature((3,), ("stride",), local_inputs=True),
    **dict.fromkeys(("matmul", "add", "mul", "macc"), Signature((3,), local_inputs=True)),
}
_GUARDS = ("first_iter", "mid_iter", "last_iter")
_PARTITION = ("dim", "block", "step", "filter", "partial_contribution")


@dataclass(frozen=True)
class Partition:
    tensor: Tensor
    axis: int
    block: int
    step: int
    filter: int
    partial_contribution: bool
    at: Position

    def __str__(self) -> str:
        return f"{self.tensor.name} along {self.tensor.dimensions[self.axis]}"

    @property
    def advance(self) -> int:
        return self.step * self.block


@dataclass(eq=False)
class LoopStatement:
    partitions: list[Partition]
    at: Position
    body: list[Statement] = field(default_factory=list)

    def cuts(self, copy: Copy) -> list[Partition]:
        return [each for each in self.partitions if each.tensor is copy.tensor]


@dataclass(eq=False)
class Guard:
    keyword: str
    loop: LoopStatement
    body: list[Statement]


@dataclass(eq=False)
class Instruction:
    name: str
    inputs: list[Copy]
    output: Copy
    at: Position
    stride: int = 1
    axis: int = -1
    adds: bool = False
    """The result is added to the output, rather than written over it."""


Statement = LoopStatement | Guard | Instruction


def walk(body: Sequence[Statement]) -> Iterator[Statement]:
    for statement in body:
        yield statement
        if not isinstance(statement, Instruction):
            yield from walk(statement.body)


def instructions_in(body: Sequence[Statement]) -> list[Instruction]:
    return [each for each in walk(body) if isinstance(each, Instruction)]


@dataclass(frozen=True)
class _Nesting:
    loops: tuple[LoopStatement, ...] = ()
    unguarded: int | None = None
    """How many of the loops lie outside every guarded one."""
    last_guarded: LoopStatement | None = None
    """What a guard with no partition refers to."""


class Statements:
    """The statements of all of a kernel's compute sections."""

    def __init__(self, kernel: syntax.Kernel, declared: Declarations) -> None:
        self._declared = declared
        self._around: dict[Instruction, tuple[LoopStatement, ...]] = {}
        self.homes: dict[Copy, tuple[LoopStatement, ...]] = {}
        """For each local, the loops around the body that it lives in."""
        self.body = self._body(kernel.entries("compute", syntax.Statement), _Nesting())
        instructions = instructions_in(self.body)
        self.read = {copy for each in instructions for copy in each.inputs}
        self.read |= {each.output for each in instructions if each.name == "macc"}
        self.written = {each.output for each in instructions}
        for instruction in instructions:
            self._decide_whether_it_adds(instruction)

    def _body(self, statements: list[syntax.Statement], context: _Nesting) -> list[Statement]:
        body = list[Statement]()
        for statement in statements:
            keyword, loops = statement.keyword.text, context.loops
            if keyword == "loop":
                loop = self._loop(statement)
                inside = _Nesting((*loops, loop), context.unguarded, context.last_guarded)
                loop.body = self._body(statement.body, inside)
                body.append(loop)
            elif keyword in _GUARDS:
                loop = self._guarded_loop(statement, context)
                if keyword == "first_iter":
                    context = _Nesting(loops, context.unguarded, loop)
                inside = _Nesting(
                    loops, len(loops[: loops.index(loop)][: context.unguarded]), context.last_guarded
                )
                body.append(Guard(keyword, loop, self._body(statement.body, inside)))
            else:
                body += self._instruction(statement, context)
        return body

    def _loop(self, statement: syntax.Statement) -> LoopStatement:
        loop = LoopStatement([], statement.keyword.at)
        for clause in statement.clauses:
            tensor, axis, given = self._partitioned(clause, needs=("dim", "block"))
            block, at = given.number("block", 1), clause.operands[0].name.at
            sizes = block, given.number("step", 1), given.number("filter", block)
            new = Partition(tensor, axis, *sizes, given.flag("partial_contribution", False), at)
            if any((old.tensor, old.axis) == (tensor, axis) for old in loop.partitions):
                raise Error(f"this loop partitions {new} twice", at, fix="nest a second loop inside it")
            loop.partitions.append(new)
        return loop

    def _partitioned(
        self, clause: syntax.ArgumentList, needs: Sequence[str]
    ) -> tuple[Tensor, int, Attributes]:
        operand, *others = clause.operands
        name, given = operand.name, Attributes(clause.attributes, _PARTITION, self._declared.vars)
        if others:
            raise Error(
                "a partition names one tensor", others[0].name.at, fix="give each its own parentheses"
            )
        levels = look_up(name, self._declared.copies, "tensor")
        copy = self._copy(operand, next(iter(levels)))
        if copy.tensor is None:
            raise Error(f"{copy} is scratch, which cannot be partitioned", name.at, fix="partition a tensor")
        for attribute in needs:
            if attribute not in given:
                raise Error(f"this partition needs a {attribute}", name.at, fix=f"add `; {attribute} : ...`")
        return copy.tensor, copy.axis(given["dim"]), given

    def _guarded_loop(self, statement: syntax.Statement, context: _Nesting) -> LoopStatement:
        keyword = statement.keyword
        if not statement.clauses:
            if context.last_guarded is None:
                fix = f"name the loop, as in {keyword} (A; dim : k)"
                raise Error(f"no first_iter comes before this {keyword}", keyword.at, fix=fix)
            return context.last_guarded
        tensor, axis, given = self._partitioned(statement.clauses[0], needs=("dim",))
        for loop in reversed(context.loops):
            for partition in loop.partitions:
                if (partition.tensor, partition.axis) == (tensor, axis):
                    _check_matches(given, partition)
                    return loop
        raise Error(
            f"no loop around this {keyword} partitions {tensor.name} along {tensor.dimensions[axis]}",
            keyword.at,
            fix="name a partition of the loop that it guards",
        )

    def _instruction(self, statement: syntax.Statement, context: _Nesting) -> list[Instruction]:
        name, (clause,) = statement.keyword, statement.clauses
        check_known(name, [*_SIGNATURES, "loop", *_GUARDS], "instruction")
        signature = _SIGNATURES[name.text]
        given = Attributes(clause.attributes, signature.attributes, self._declared.vars)
        if len(clause.operands) not in signature.operands:
            wanted = " or ".join(map(str, signature.operands))
            message = f"{name} takes {wanted} operand{'s' * (wanted != '1')}, not {len(clause.operands)}"
            raise Error(message, name.at, fix="give the inputs, then the output")
        copies = [copy for operand in clause.operands for copy in self._copies(operand, name.text)]
        for operand, copy in zip(clause.operands[:-1], copies, strict=False):
            if signature.local_inputs and not copy.is_local:
                fix = f"dma_in({copy.name}), then use {copy.name}@buffer"
                message = f"{name} reads buffers and tachyons, not {copy}"
                raise Error(message, operand.name.at, fix=fix, kind="wrong-level")
        for copy in copies:
            self._move_home_around(copy, context.loops[: context.unguarded])
        instruction = Instruction(name.text, copies[:-1], copies[-1], name.at, given.number("stride", 1))
        if name.text == "reduce":
            instruction.name = "reduce" if instruction.inputs else "reduce_in_place"
            instruction.inputs = copies[:1]
            instruction.axis = (
                copies[0].axis(given["dim"]) if "dim" in given else len(copies[0].dimensions) - 1
            )
        self._around[instruction] = context.loops
        given.flag("write", True)  # A write is visible at once, so publishing it changes nothing.
        return [instruction] if given.flag("read", True) else []

    def _copies(self, operand: syntax.Operand, instruction: str) -> list[Copy]:
        if not (levels := _SIGNATURES[instruction].levels):
            return [self._copy(operand, None)]
        if operand.level and (copy := self._copy(operand, None)).level not in levels:
            message = f"{instruction} does not work on {copy}"
            raise Error(message, operand.level.at, fix=f"write just {copy.name}", kind="wrong-level")
        return [self._copy(syntax.Operand(operand.name), level) for level in levels]

    def _copy(self, operand: syntax.Operand, default: str | None) -> Copy:
        name, levels = operand.name, look_up(operand.name, self._declared.copies, "tensor")
        if operand.level:
            check_known(operand.level, LEVELS, "level")
        level = operand.level.text if operand.level else default
        if level in levels:
            return levels[level]
        choices = " or ".join(map(str, levels.values()))
        if level is None:
            raise Error(f"{name} needs a level here", name.at, fix=f"write {choices}", kind="wrong-level")
        fix = f"declare {name} under `{level}s`" + f", or use {choices}" * bool(operand.level)
        raise Error(f"{name} has no {level}", name.at, fix=fix, kind="wrong-level")

    def _move_home_around(self, copy: Copy, loops: tuple[LoopStatement, ...]) -> None:
        if copy.is_local:
            pairs = zip(self.homes.get(copy, loops), loops, strict=False)
            self.homes[copy] = tuple(old for old, new in pairs if old is new)

    def _decide_whether_it_adds(self, instruction: Instruction) -> None:
        output, instruction.adds = instruction.output, instruction.name == "macc"
        if instruction.name not in ("matmul", "conv", "reduce"):
            return
        inside_home = self._around[instruction][len(self.homes.get(output, ())) :]
        repeating = [loop for loop in inside_home if not loop.cuts(output)]
        instruction.adds = any(each.partial_contribution for loop in repeating for each in loop.partitions)
        forgotten = (cut for loop in repeating for copy in instruction.inputs for cut in loop.cuts(copy))
        if not instruction.adds and (cut := next(forgotten, None)):
            warn(
                f"each step of the loop over {cut} overwrites {output}; "
                "to add them up, give that partition `partial_contribution : 1`",
                instruction.at,
            )


def _check_matches(given: Attributes, partition: Partition) -> None:
    for name in _PARTITION[1:]:
        actual = int(getattr(partition, name))
        if (stated := given.number(name, actual, least=0)) != actual:
            message = f"the loop over {partition} has {name} {actual}, not {stated}"
            raise Error(message, given[name].at, fix=f"leave {name} out")
