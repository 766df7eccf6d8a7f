"""A structured op as whole-tensor ops: its body is evaluated once, on tensors in place of scalars."""

from __future__ import annotations

import math
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import NamedTuple, NoReturn

from xdsl.dialects import tensor
from xdsl.dialects.builtin import TensorType, i32
from xdsl.ir import Operation, SSAValue
from xdsl.ir.affine import AffineConstantExpr, AffineDimExpr, AffineExpr, AffineMap

from tilec.dialects import linalg, tile
from tilec.ir.formulas import uniform_value
from tilec.ir.integers import definition_order
from tilec.passes.linalg.scalars import ScalarTranslator, is_scalar_op, refuse, scalar_operands
from tilec.support.diagnostics import Error


class LoopTensor(NamedTuple):
    """A scalar of the body at every iteration: a tensor with an axis for each loop that it varies with."""

    value: SSAValue
    loops: Sequence[int]


def _loops_in(map: AffineMap) -> list[int]:
    return [each.position for each in map.results if isinstance(each, AffineDimExpr)]


class _Access(NamedTuple):
    """An axis's index: a start, and a step for each of at most two loops."""

    start: int
    steps: dict[int, int]

    @staticmethod
    def of(expression: AffineExpr, loops: int) -> _Access | None:
        if re.search("mod|div", str(expression)):
            return None
        start = expression.eval([0] * loops, [])
        moved = (expression.eval([int(at == loop) for at in range(loops)], []) for loop in range(loops))
        steps = {loop: index - start for loop, index in enumerate(moved) if index != start}
        return (
            _Access(start, steps) if len(steps) < 2 or (len(steps) == 2 and min(steps.values()) > 0) else None
        )


class LoopNest:
    def __init__(self, op: linalg.StructuredOp, out: ScalarTranslator) -> None:
        self.op, self.out = op, out
        self.maps = op.maps
        self.accesses = [*map(self._accesses, self.maps)]
        self.sizes = self._loop_sizes()
        self.kept = _loops_in(self.maps[-1])
        self.reduced = [loop for loop in sorted(self.sizes) if loop not in self.kept]
        # Axes keep the order of the largest operand, which then needs no transpose.
        largest = max(map(_loops_in, reversed(self.maps)), key=len)
        self.order = list(dict.fromkeys([*largest, *self.kept, *self.reduced]))
        self.fields: dict[SSAValue, LoopTensor] = {}
        self._check_outputs()

    def _accesses(self, map: AffineMap) -> list[_Access]:
        accesses = [access for each in map.results if (access := _Access.of(each, map.num_dims))]
        loops = [loop for each in accesses for loop in each.steps]
        if len(accesses) < len(map.results) or len({*loops}) < len(loops):
            refuse(self.op, f" with the map {map}", fix="index each axis by its own loops, two at most")
        return accesses

    def _loop_sizes(self) -> dict[int, int]:
        sizes: dict[int, int] = {}
        for operand, map in zip(self.op.operands, self.maps, strict=True):
            for each, size in zip(map.results, tile.shape_of(operand) if map.results else (), strict=True):
                if isinstance(each, AffineDimExpr) and sizes.setdefault(each.position, size) != size:
                    raise Error(
                        f"the operands of {self.op.name} disagree on the size of {each}: "
                        f"{sizes[each.position]} and {size}",
                        fix="make the two equal",
                    )
        if len(sizes) < self.maps[0].num_dims:
            refuse(self.op, " with a loop that indexes no operand", fix="drop that loop")
        return sizes

    def _check_outputs(self) -> None:
        for output, map in zip(self.op.outputs, self.maps[len(self.op.inputs) :], strict=True):
            covered = math.prod(self.sizes[loop] for loop in self.kept) == math.prod(tile.shape_of(output))
            is_plain = all(isinstance(each, AffineDimExpr | AffineConstantExpr) for each in map.results)
            if {*_loops_in(map)} != {*self.kept} or not covered or not is_plain:
                refuse(
                    self.op, f" with the output map {map}", fix="write each output whole, in the same loops"
                )

    def results(self) -> list[SSAValue]:
        block, first = self.op.body.block, len(self.op.inputs)
        assert block.last_op is not None
        results = []
        for at, yielded in enumerate(block.last_op.operands, first):
            if self.op.results[at - first].first_use is None:
                results.append(self.op.operands[at])
                continue
            field = self._yielded(yielded, block.args[at])
            spread = self._spread(field, _loops_in(self.maps[at]))
            results.append(self.out.reshape(spread, tile.shape_of(self.op.operands[at])))
        return results

    def _yielded(self, scalar: SSAValue, accumulator: SSAValue) -> LoopTensor:
        return self._field(scalar)

    def _operand(self, at: int) -> LoopTensor:
        value = self.op.operands[at]
        if not isinstance(value.type, TensorType):
            return LoopTensor(self.out.scalar(value), [])
        if (number := uniform_value(value)) is not None:
            return LoopTensor(self.out.fill(number, tile.element_of(value)), [])
        value, loops, tap_loops = self._reached(at), list[int](), list[int]()
        for axis, access in enumerate(self.accesses[at]):
            loop, tap = [*sorted(access.steps, key=self.reduced.__contains__), None, None][:2]
            loops += [loop] if loop is not None else []
            if loop is not None and tap is not None:
                value = self.out.windows(value, axis, self.sizes[tap], access.steps[loop], access.steps[tap])
                tap_loops.append(tap)
        loops += tap_loops
        return LoopTensor(self.out.reshape(value, [self.sizes[loop] for loop in loops]), loops)

    def _reached(self, at: int) -> SSAValue:
        """The part of an operand that the loops reach."""
        ranges = []
        for (start, steps), size in zip(self.accesses[at], tile.shape_of(self.op.operands[at]), strict=True):
            last = start + sum(step * (self.sizes[loop] - 1) for loop, step in steps.items())
            if not (0 <= start < size and 0 <= last < size):
                raise Error(
                    f"the map {self.maps[at]} reaches outside an axis of {size}", fix="pad that operand"
                )
            step = next(iter(steps.values())) if len(steps) == 1 else 1
            ranges.append(range(start, last + (1 if step > 0 else -1), step))
        return self.out.window(self.op.operands[at], ranges)

    def _field(self, scalar: SSAValue) -> LoopTensor:
        for each in definition_order(scalar, self._operands_in_body, self.fields):
            self.fields[each] = self._evaluate(each)
        return self.fields[scalar]

    def _operands_in_body(self, scalar: SSAValue) -> Sequence[SSAValue]:
        if (op := scalar.owner).parent is not self.op.body.block:
            return ()
        return op.indices if isinstance(op, tensor.ExtractOp) else scalar_operands(scalar)

    def _evaluate(self, scalar: SSAValue) -> LoopTensor:
        block, op = self.op.body.block, scalar.owner
        if op is block:
            at = block.args.index(scalar)
            if self.reduced and at >= len(self.op.inputs):
                self._refuse_reduction()
            return self._operand(at)
        if not isinstance(op, Operation) or op.parent is not block:
            return LoopTensor(self.out.scalar(scalar), [])
        if isinstance(op, linalg.IndexOp) and (loop := op.dim.value.data) in self.sizes:
            return LoopTensor(self.out.iota(0, [self.sizes[loop]], i32), [loop])
        if isinstance(op, tensor.ExtractOp):
            return self._extract(op)
        if not is_scalar_op(op):
            refuse(op)
        return self._apply(op, [self.fields[operand] for operand in op.operands])

    def _extract(self, op: tensor.ExtractOp) -> LoopTensor:
        """A gather. An axis that its own loop runs over moves whole, as the rows of an embedding do."""
        shape, fields = tile.shape_of(op.tensor), [self.fields[index] for index in op.indices]
        uses = Counter(loop for field in fields for loop in field.loops)
        whole = {
            axis: field.loops[0]
            for axis, (index, field) in enumerate(zip(op.indices, fields, strict=True))
            if isinstance(index.owner, linalg.IndexOp)
            and (uses[field.loops[0]], self.sizes[field.loops[0]]) == (1, shape[axis])
        }
        if not (chosen := [axis for axis in range(len(shape)) if axis not in whole]):
            return LoopTensor(op.tensor, [*whole.values()])
        loops, sizes = self._in_order(uses.keys() - whole.values()), [shape[axis] for axis in chosen]
        index = self.out.flat_index(
            [self._aligned(fields[axis], loops) for axis in chosen], sizes, wraps=False
        )
        rows = self.out.transpose(op.tensor, [*chosen, *whole])
        rows = self.out.reshape(rows, [math.prod(sizes), *(shape[axis] for axis in whole)])
        taken = self.out.take(rows, self.out.broadcast(index, [self.sizes[loop] for loop in loops]), 0)
        return LoopTensor(taken, [*loops, *whole.values()])

    def _apply(self, op: Operation, operands: Sequence[LoopTensor]) -> LoopTensor:
        varying = {tuple(field.loops) for field in operands if field.loops}
        loops = varying.pop() if len(varying) == 1 else self._in_order(n for each in varying for n in each)
        value = self.out.apply(op, [self._aligned(field, loops) for field in operands])
        if not tile.shape_of(value):
            return LoopTensor(value, [])
        return LoopTensor(self.out.broadcast(value, [self.sizes[loop] for loop in loops]), loops)

    def _in_order(self, loops: Iterable[int]) -> list[int]:
        return sorted({*loops}, key=self.order.index)

    def _aligned(self, field: LoopTensor, loops: Sequence[int]) -> SSAValue:
        """`field` in a shape that broadcasts over `loops`."""
        first = min(map(loops.index, field.loops), default=len(loops))
        return self.out.arrange(field.value, field.loops, loops[first:])

    def _spread(self, field: LoopTensor, loops: Sequence[int]) -> SSAValue:
        return self.out.broadcast(self._aligned(field, loops), [self.sizes[loop] for loop in loops])

    def _refuse_reduction(self) -> NoReturn:
        refuse(self.op, " with this reduction", fix="join one term to the output with an add, max or min")
