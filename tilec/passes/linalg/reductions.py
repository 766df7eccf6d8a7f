"""The loop nests that reduce: sums, extremes and where they are, products and convolutions."""

from __future__ import annotations

import math
from typing import Any

from xdsl.dialects import arith
from xdsl.dialects.builtin import i1, i32
from xdsl.ir import Operation, OpResult, SSAValue
from xdsl.ir.affine import AffineDimExpr

from tilec.dialects import tile
from tilec.ir.formulas import Formula, Functions, uniform_value
from tilec.passes.linalg.loop_nests import LoopNest, LoopTensor
from tilec.passes.linalg.scalars import refuse

# The op that joins a value to the accumulator, with the reduction that it makes and that one's identity.
_COMBINERS: dict[str, tuple[str, float]] = {
    **dict.fromkeys(("arith.addf", "arith.addi"), ("sum", 0)),
    **dict.fromkeys(("arith.maximumf", "arith.maxnumf", "arith.maxsi"), ("max", -math.inf)),
    **dict.fromkeys(("arith.minimumf", "arith.minnumf", "arith.minsi"), ("min", math.inf)),
    "arith.ori": ("max", 0),
    "arith.andi": ("min", 1),
}


class ReducingNest(LoopNest):
    def _yielded(self, scalar: SSAValue, accumulator: SSAValue) -> LoopTensor:
        if not self.reduced:
            return super()._yielded(scalar, accumulator)
        combiner = scalar.owner
        if not isinstance(combiner, Operation) or list(combiner.operands).count(accumulator) != 1:
            self._refuse_reduction()
        if isinstance(combiner, arith.SelectOp) and combiner.rhs is accumulator:
            return self._where_extreme(combiner)
        is_logical = combiner.name in ("arith.ori", "arith.andi")
        if combiner.name not in _COMBINERS or is_logical != (accumulator.type == i1):
            refuse(combiner, " as a reduction", fix="reduce with an add, max or min")
        kind, identity = _COMBINERS[combiner.name]
        (term,) = (operand for operand in combiner.operands if operand is not accumulator)
        total = (kind == "sum" and self._contraction(term)) or self._reduce(combiner, self._field(term))
        start = self._operand(self.op.body.block.args.index(accumulator))
        return total if uniform_value(start.value) == identity else self._apply(combiner, [total, start])

    def _where_extreme(self, choice: arith.SelectOp) -> LoopTensor:
        """An argmax or an argmin: the index changes when a term beats the extreme that another output keeps."""
        block, test = self.op.body.block, choice.cond.owner
        if not isinstance(test, arith.CmpfOp | arith.CmpiOp) or len(self.reduced) != 1 or not block.last_op:
            self._refuse_reduction()
        names = (
            arith.CMPF_COMPARISON_OPERATIONS
            if test.name == "arith.cmpf"
            else arith.CMPI_COMPARISON_OPERATIONS
        )
        kind = {"ogt": "max", "sgt": "max", "olt": "min", "slt": "min"}.get(
            names[test.predicate.value.data], "other"
        )
        keeper = dict[SSAValue, Any](
            zip(block.args[len(self.op.inputs) :], block.last_op.operands, strict=True)
        ).get(test.rhs)
        if (
            not isinstance(keeper, OpResult)
            or _COMBINERS.get(keeper.owner.name, [""])[0] != kind
            or {*keeper.owner.operands} != {*test.operands}
        ):
            self._refuse_reduction()
        loops, out, np = [*self.kept, *self.reduced], self.out, Functions(on_blocks=False)
        starts = (self._operand(block.args.index(each)) for each in (test.rhs, choice.rhs))
        terms, labels, start, unbeaten = (
            Formula(self._spread(field, loops), out)
            for field in (self._field(test.lhs), self._field(choice.lhs), *starts)
        )
        size = terms.shape[-1]
        step = Formula(out.iota(len(self.kept), terms.shape, i32), out)

        def first(holds: Formula) -> Formula:
            return np.where(holds, step, size).reduce("min", len(self.kept))

        if tile.is_float(
            terms.element
        ):  # Nothing beats a NaN, and it stays the extreme unless that ignores it.
            is_nan = np.isnan(terms)
            terms = np.where(
                is_nan if "numf" in keeper.owner.name else np.greater_equal(step, first(is_nan)), start, terms
            )
        beats = terms.compare("gt" if kind == "max" else "lt", start)
        winner = first(np.minimum(beats, np.equal(terms, terms.reduce(kind, len(self.kept)))))
        label = np.where(np.equal(step, winner), labels, 0).reduce("sum", len(self.kept))
        result = np.where(np.less(winner, size), label, unbeaten.reduce("max", len(self.kept)))
        return LoopTensor(out.reshape(result.value, terms.shape[:-1]), self.kept)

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
        if convolution := self._convolution(*product.operands):
            return convolution
        lhs, rhs = (self._field(factor) for factor in product.operands)
        shared = {*lhs.loops} & {*rhs.loops}
        if not shared >= {*self.reduced} or {*lhs.loops} == {*rhs.loops}:
            return None
        loops = [loop for loop in self.kept if loop in (*lhs.loops, *rhs.loops)]
        return LoopTensor(self.out.contract(*lhs, *rhs, loops), loops)

    def _convolution(self, image: SSAValue, filters: SSAValue) -> LoopTensor | None:
        """As `tile.conv2d`, which never stores the windows, if the operands have its axes in some order."""
        block = self.op.body.block
        if image not in block.args or filters not in block.args:
            return None
        accesses, weights = self.accesses[at := block.args.index(image)], self._field(filters)
        windows = [
            sorted(each.steps, key=self.reduced.__contains__) for each in accesses if len(each.steps) == 2
        ]
        plain = sorted(
            (each.position for each in self.maps[at].results if isinstance(each, AffineDimExpr)),
            key=self.reduced.__contains__,
        )
        if (len(accesses), len(windows), len(plain), len(weights.loops)) != (4, 2, 2, 4):
            return None
        (batch, channel), (places, taps), outputs = (
            plain,
            zip(*windows, strict=True),
            {*weights.loops} - {*self.reduced},
        )
        if {*self.reduced} != {*taps, channel} or len(outputs) != 1 or outputs & {batch, *places}:
            return None
        steps = {loop: step for each in accesses for loop, step in each.steps.items()}
        axes = [min(each.steps, key=self.reduced.__contains__) for each in accesses]
        x = self.out.arrange(self._reached(at), axes, [batch, *places, channel])
        w = self.out.arrange(*weights, [*outputs, *taps, channel])
        stride, dilation = (tuple(steps[loop] for loop in each) for each in (places, taps))
        return LoopTensor(
            self.out.emit(tile.Conv2dOp(x, w, stride, (0, 0), dilation)), [batch, *places, *outputs]
        )
