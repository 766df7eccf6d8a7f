"""A structured op as whole-tensor ops: its body is evaluated once, on tensors in place of scalars."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from typing import NamedTuple, NoReturn

from xdsl.dialects.builtin import TensorType, i1, i32
from xdsl.ir import Operation, SSAValue
from xdsl.ir.affine import AffineConstantExpr, AffineDimExpr, AffineMap

from tilec.dialects import linalg, tile
from tilec.ir.formulas import uniform_value
from tilec.ir.integers import definition_order
from tilec.passes.linalg.scalars import ScalarTranslator, is_scalar_op, refuse, scalar_operands
from tilec.support.diagnostics import Error

# The op that joins a value to the accumulator, with the reduction that it makes and that one's identity.
_COMBINERS: dict[str, tuple[str, float]] = {
    **dict.fromkeys(("arith.addf", "arith.addi"), ("sum", 0)),
    **dict.fromkeys(("arith.maximumf", "arith.maxnumf", "arith.maxsi"), ("max", -math.inf)),
    **dict.fromkeys(("arith.minimumf", "arith.minnumf", "arith.minsi"), ("min", math.inf)),
    "arith.ori": ("max", 0),
    "arith.andi": ("min", 1),
}


class LoopTensor(NamedTuple):
    """A scalar of the body at every iteration: a tensor with an axis for each loop that it varies with."""

    value: SSAValue
    loops: Sequence[int]


def _loops_in(map: AffineMap) -> list[int]:
    return [each.position for each in map.results if isinstance(each, AffineDimExpr)]


class LoopNest:
    def __init__(self, op: linalg.StructuredOp, out: ScalarTranslator) -> None:
        self.op, self.out = op, out
        self.maps = op.maps
        self.sizes = self._loop_sizes()
        self.kept = _loops_in(self.maps[-1])
        self.reduced = [loop for loop in sorted(self.sizes) if loop not in self.kept]
        # Axes keep the order of the largest operand, which then needs no transpose.
        largest = max(map(_loops_in, reversed(self.maps)), key=len)
        self.order = list(dict.fromkeys([*largest, *self.kept, *self.reduced]))
        self.fields: dict[SSAValue, LoopTensor] = {}
        self._check_outputs()

    def _loop_sizes(self) -> dict[int, int]:
        sizes: dict[int, int] = {}
        for operand, map in zip(self.op.operands, self.maps, strict=True):
            plain = all(isinstance(each, AffineDimExpr | AffineConstantExpr) for each in map.results)
            if not plain or len({*_loops_in(map)}) < len(_loops_in(map)):
                refuse(
                    self.op, f" with the map {map}", fix="index each axis by its own loop, or by a constant"
                )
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
            if {*_loops_in(map)} != {*self.kept} or not covered:
                refuse(
                    self.op, f" with the output map {map}", fix="write each output whole, in the same loops"
                )

    def results(self) -> list[SSAValue]:
        block, first = self.op.body.block, len(self.op.inputs)
        assert block.last_op is not None
        results = []
        for at, yielded in enumerate(block.last_op.operands, first):
            field = self._reduction(yielded, block.args[at]) if self.reduced else self._field(yielded)
            spread = self._spread(field, _loops_in(self.maps[at]))
            results.append(self.out.reshape(spread, tile.shape_of(self.op.operands[at])))
        return results

    def _operand(self, at: int) -> LoopTensor:
        value, map = self.op.operands[at], self.maps[at]
        if not isinstance(value.type, TensorType):
            return LoopTensor(self.out.scalar(value), [])
        if (number := uniform_value(value)) is not None:
            return LoopTensor(self.out.fill(number, tile.element_of(value)), [])
        ranges = [
            range(each.value, each.value + 1) if isinstance(each, AffineConstantExpr) else range(size)
            for each, size in zip(map.results, tile.shape_of(value), strict=True)
        ]
        loops = _loops_in(map)
        return LoopTensor(
            self.out.reshape(self.out.window(value, ranges), [self.sizes[n] for n in loops]), loops
        )

    def _field(self, scalar: SSAValue) -> LoopTensor:
        for each in definition_order(scalar, self._operands_in_body, self.fields):
            self.fields[each] = self._evaluate(each)
        return self.fields[scalar]

    def _operands_in_body(self, scalar: SSAValue) -> Sequence[SSAValue]:
        return scalar_operands(scalar) if scalar.owner.parent is self.op.body.block else ()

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
        if not is_scalar_op(op):
            refuse(op)
        return self._apply(op, [self.fields[operand] for operand in op.operands])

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

    def _reduction(self, yielded: SSAValue, accumulator: SSAValue) -> LoopTensor:
        combiner = yielded.owner
        if not isinstance(combiner, Operation) or list(combiner.operands).count(accumulator) != 1:
            self._refuse_reduction()
        is_logical = combiner.name in ("arith.ori", "arith.andi")
        if combiner.name not in _COMBINERS or is_logical != (accumulator.type == i1):
            refuse(combiner, " as a reduction", fix="reduce with an add, max or min")
        kind, identity = _COMBINERS[combiner.name]
        (term,) = (operand for operand in combiner.operands if operand is not accumulator)
        total = (kind == "sum" and self._contraction(term)) or self._reduce(combiner, self._field(term))
        start = self._operand(self.op.body.block.args.index(accumulator))
        return total if uniform_value(start.value) == identity else self._apply(combiner, [total, start])

    def _reduce(self, combiner: Operation, field: LoopTensor) -> LoopTensor:
        kind, identity = _COMBINERS[combiner.name]
        loops = list(dict.fromkeys([*field.loops, *self.reduced]))
        terms = self._spread(field, loops)
        if combiner.name.endswith("numf"):
            terms = self.out.unless_nan(terms, self.out.fill(identity, tile.element_of(terms)))
            terms = self.out.broadcast(terms, [self.sizes[loop] for loop in loops])
        total = self.out.reduce(kind, terms, map(loops.index, self.reduced))
        return LoopTensor(total, [loop for loop in loops if loop in self.kept])

    def _contraction(self, term: SSAValue) -> LoopTensor | None:
        """The sum of `term` as a matmul, if it is a product in which one factor is reused."""
        product = term.owner
        if not isinstance(product, Operation) or product.name not in ("arith.mulf", "arith.muli"):
            return None
        lhs, rhs = (self._field(factor) for factor in product.operands)
        shared = {*lhs.loops} & {*rhs.loops}
        if not shared >= {*self.reduced} or {*lhs.loops} == {*rhs.loops}:
            return None
        loops = [loop for loop in self.kept if loop in (*lhs.loops, *rhs.loops)]
        return LoopTensor(self.out.contract(*lhs, *rhs, loops), loops)
