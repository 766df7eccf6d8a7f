"""Whole-tensor algebra over `tile` primitives, shared by the NumPy and linalg front ends."""

from __future__ import annotations

import math
from collections.abc import Hashable, Iterable, Sequence

from xdsl.dialects.builtin import f32
from xdsl.ir import SSAValue

from tilec.dialects import tile
from tilec.dialects.tile import Element, element_of, shape_of
from tilec.ir.builder import Builder
from tilec.ir.formulas import Formula, Functions, uniform_value
from tilec.support.diagnostics import Error, located

Labels = Sequence[Hashable]
"""A name for each axis of a tensor, as in an einsum."""

_LONGEST_STATISTIC = 8
_ALWAYS_EVEN = 2**53
"""No float from here on is odd."""


class Algebra:
    """Builds checked ops. It builds no op twice, and like `Formula` leaves out those that change nothing."""

    def __init__(self, builder: Builder) -> None:
        self.builder = builder
        self._built: dict[Hashable, tile.TensorOp] = {}

    def insert(self, op: tile.TensorOp) -> tile.TensorOp:
        key = (op.name, tuple(op.operands), op.result.type, tuple(op.properties.items()))
        if (built := self._built.get(key)) is not None:
            op.drop_all_references()
            return built
        self._add(op)
        self._built[key] = op
        return op

    def _add(self, op: tile.TensorOp) -> None:
        """Its constructor has made it well formed, and its operands were checked when they were made."""
        with located(self.builder.at):
            tile.check_tensor(op.result)
            op.check()
        self.builder.insert(op)

    def emit(self, op: tile.TensorOp) -> SSAValue:
        return self.insert(op).result

    def fill(self, number: float, element: Element, shape: Sequence[int] = ()) -> SSAValue:
        return self.emit(tile.FillOp(number, tile.tensor(shape, element)))

    def iota(self, axis: int, shape: Sequence[int], element: Element) -> SSAValue:
        """Indices along `axis`, in a shape that broadcasts to `shape`."""
        line = [size if each == axis else 1 for each, size in enumerate(shape)]
        return self.emit(tile.IotaOp(axis, tile.tensor(line, element)))

    def cast(self, x: SSAValue, element: Element) -> SSAValue:
        if (number := uniform_value(x)) is not None and tile.is_float(element) and element != element_of(x):
            return self.fill(number, element, shape_of(x))
        return Formula(x, self).cast(element).value

    def broadcast(self, x: SSAValue, shape: Sequence[int]) -> SSAValue:
        return Formula(x, self).stretch(shape).value

    def reshape(self, x: SSAValue, shape: Sequence[int]) -> SSAValue:
        if shape_of(x) == (*shape,):
            return x
        source = x.owner.input if isinstance(x.owner, tile.ReshapeOp) else x
        if _is_statistic(source, (*shape,)):
            return self._with_axis_kept(source, shape)
        return Formula(source, self).reshape(shape).value

    def _with_axis_kept(self, x: SSAValue, shape: Sequence[int]) -> SSAValue:
        """A statistic computed in `shape` from the start, so that no reshape stands in the way of fusion."""
        op = x.owner
        assert isinstance(op, tile.TensorOp)
        operands = [self.reshape(each, shape) if shape_of(each) == op.shape else each for each in op.operands]
        type = tile.tensor(shape, element_of(x))
        kept = op.create(
            operands=operands, result_types=[type], properties=op.properties, location=op.location
        )
        return self.emit(kept)

    def transpose(self, x: SSAValue, permutation: Sequence[int]) -> SSAValue:
        if isinstance(inner := x.owner, tile.TransposeOp):
            x, permutation = inner.input, [inner.permutation[axis] for axis in permutation]
        moved = [axis for axis in permutation if shape_of(x)[axis] > 1]
        if moved == sorted(moved):
            return self.reshape(x, [shape_of(x)[axis] for axis in permutation])
        return self.emit(tile.TransposeOp(x, permutation))

    def window(self, x: SSAValue, ranges: Sequence[range]) -> SSAValue:
        """The elements of `x` at one range of indices per axis."""
        if list(ranges) == [range(size) for size in shape_of(x)]:
            return x
        steps = [each.step if len(each) > 1 else 1 for each in ranges]
        return self.emit(tile.SliceOp(x, [each.start for each in ranges], [*map(len, ranges)], steps))

    def concat(self, parts: Sequence[SSAValue], axis: int) -> SSAValue:
        return parts[0] if len(parts) == 1 else self.emit(tile.ConcatOp(parts, axis))

    def overwrite(self, x: SSAValue, ranges: Sequence[range], patch: SSAValue) -> SSAValue:
        """`x`, with `patch` in place of a `window`."""
        ranges = list(ranges)
        for axis, each in enumerate(ranges):
            if len(each) > 1 and each.step != 1:
                lines = self.window(x, [*ranges[:axis], range(shape_of(x)[axis]), *ranges[axis + 1 :]])
                positions = Formula(self.iota(0, [len(each)], f32), self) * each.step + each.start
                patch, each = self.put(lines, positions.value, patch, axis), range(shape_of(x)[axis])
            ranges[axis] = range(each.start, each.start + len(each))
        for axis, size in reversed([*enumerate(shape_of(x))]):
            before, after = (
                [self.window(x, [*ranges[:axis], side, *ranges[axis + 1 :]])] if side else []
                for side in (range(ranges[axis].start), range(ranges[axis].stop, size))
            )
            patch, ranges[axis] = self.concat([*before, patch, *after], axis), range(size)
        return patch

    def take(self, x: SSAValue, indices: SSAValue, axis: int) -> SSAValue:
        """`np.take`, with no counting from the end."""
        shape, flat = shape_of(x), self.reshape(indices, [math.prod(shape_of(indices))])
        taken = self.emit(tile.GatherOp(x, flat, axis))
        return self.reshape(taken, (*shape[:axis], *shape_of(indices), *shape[axis + 1 :]))

    def put(self, x: SSAValue, indices: SSAValue, updates: SSAValue, axis: int) -> SSAValue:
        """`x`, with `updates` in place of what `take` gives."""
        shape, count = shape_of(x), math.prod(shape_of(indices))
        updates = self.broadcast(updates, (*shape[:axis], *shape_of(indices), *shape[axis + 1 :]))
        updates = self.reshape(updates, (*shape[:axis], count, *shape[axis + 1 :]))
        return self.emit(tile.ScatterOp(x, self.reshape(indices, [count]), updates, axis))

    def flat_index(self, indices: Sequence[SSAValue], sizes: Sequence[int], wraps: bool) -> SSAValue:
        """`np.ravel_multi_index` in f32. It is -1 if an index is out of range. With `wraps`, -1 is the last."""
        np, parts = Functions(on_blocks=False), [Formula(self.cast(each, f32), self) for each in indices]
        if wraps:
            parts = [np.where(np.less(it, 0), it + size, it) for it, size in zip(parts, sizes, strict=True)]
        flat = parts[0]
        for part, size in zip(parts[1:], sizes[1:], strict=True):
            flat = np.where(
                np.minimum(np.greater_equal(part, 0), np.less(part, size)), flat * size + part, -1
            )
        return flat.value

    def taps(self, x: SSAValue, axis: int, size: int, stride: int = 1, dilation: int = 1) -> list[SSAValue]:
        """For each position in a window that slides along an axis, the elements that it meets."""
        ranges, reach = [*map(range, shape_of(x))], (size - 1) * dilation
        if (room := shape_of(x)[axis] - reach) < 1:
            message = f"a window of {reach + 1} does not fit an axis of {shape_of(x)[axis]}"
            raise Error(message, fix="add padding, or use a smaller window")
        return [
            self.window(x, [*ranges[:axis], range(start, start + room, stride), *ranges[axis + 1 :]])
            for start in range(0, reach + 1, dilation)
        ]

    def windows(self, x: SSAValue, axis: int, size: int, stride: int = 1, dilation: int = 1) -> SSAValue:
        """`sliding_window_view`. The taps are stored one after another, so that each moves in whole rows."""
        taps = [self.reshape(tap, (1, *shape_of(tap))) for tap in self.taps(x, axis, size, stride, dilation)]
        return self.transpose(self.concat(taps, 0), [*range(1, len(shape_of(x)) + 1), 0])

    def pad(self, x: SSAValue, widths: Iterable[Sequence[int]], scalar: SSAValue) -> SSAValue:
        """`x` with `scalar` added before and after it on each axis."""
        for axis, sides in enumerate(widths):
            shape = shape_of(x)
            before, after = (
                [self.broadcast(scalar, (*shape[:axis], width, *shape[axis + 1 :]))] if width else []
                for width in sides
            )
            x = self.concat([*before, x, *after], axis)
        return x

    def reduce(self, kind: str, x: SSAValue, axes: Iterable[int], keepdims: bool = False) -> SSAValue:
        axes, element = sorted(axes, reverse=True), element_of(x)
        if len(axes) > 1 and kind in ("sum", "mean"):  # partial sums must not round
            x = self.cast(x, tile.compute_type(element))
        for axis in axes:
            x = self.emit(tile.ReduceOp(kind, x, axis, keepdims))
        return self.cast(x, element)

    def reciprocal(self, x: SSAValue) -> SSAValue:
        """`1 / x`, as one primitive where `x` is a square root or `1 + exp(-y)`."""
        if isinstance(op := x.owner, tile.SqrtOp):
            return self.emit(tile.RsqrtOp(op.input))
        for one, other in [(op.lhs, op.rhs), (op.rhs, op.lhs)] if isinstance(op, tile.AddOp) else []:
            if uniform_value(one) == 1 and isinstance(power := other.owner, tile.ExpOp):  # noqa: SIM102
                if isinstance(negated := power.input.owner, tile.NegOp):
                    return self.broadcast(self.emit(tile.SigmoidOp(negated.input)), shape_of(x))
        return self.emit(tile.ReciprocalOp(x))

    def divide(self, x: SSAValue, y: SSAValue) -> SSAValue:
        if uniform_value(x) == 1 and not shape_of(x):
            return self.reciprocal(y)
        return self.emit(tile.DivOp(x, y))

    def power(self, x: SSAValue, exponent: float) -> SSAValue:
        """C's `pow`, except that an exponent of 1/2 gives the square root, as it does in NumPy."""
        np, base = Functions(on_blocks=False), Formula(x, self)
        is_huge = abs(exponent) >= _ALWAYS_EVEN and tile.is_float(base.element)
        if float(exponent).is_integer() and not is_huge:
            return x if exponent == 1 else self.emit(tile.PowOp(x, int(exponent)))
        if exponent == 0.5:
            return np.sqrt(base).value
        if is_huge:
            base = abs(base)
        elif not _is_never_negative(x):  # -inf and -0.0 have the powers of their magnitudes
            base = np.where(np.equal(base, -math.inf), math.inf, base + 0.0)
        if exponent == -0.5:
            return base.apply(tile.RsqrtOp).value
        result = np.exp(np.log(base.widened()) * exponent)
        if not math.isfinite(exponent):
            result = np.where(np.equal(base, 1), 1, result)
        return result.cast(base.element).value

    def matmul_operands(self, lhs: SSAValue, rhs: SSAValue) -> tuple[SSAValue, SSAValue]:
        """Both operands as they were before being widened, since a matrix unit widens for free."""
        narrow = _before_widening(lhs), _before_widening(rhs)
        return narrow if element_of(narrow[0]) == element_of(narrow[1]) else (lhs, rhs)

    def arrange(self, x: SSAValue, labels: Labels, wanted: Labels) -> SSAValue:
        """`x` with its axes in the order of `wanted`, and an axis of size 1 for each label that it lacks."""
        sizes = dict(zip(labels, shape_of(x), strict=True))
        ordered = self.transpose(x, [labels.index(label) for label in wanted if label in sizes])
        return self.reshape(ordered, [sizes.get(label, 1) for label in wanted])

    def contract(self, lhs: SSAValue, left: Labels, rhs: SSAValue, right: Labels, result: Labels) -> SSAValue:
        """An einsum of two tensors, as one matmul. Every label must appear in two of the three lists."""
        element = element_of(lhs)
        lhs, rhs = self.matmul_operands(lhs, rhs)
        batch = [label for label in result if label in left and label in right]
        rows = [label for label in left if label not in right]
        columns = [label for label in right if label not in left]
        summed = [label for label in left if label not in result]
        sizes = dict(zip([*left, *right], [*shape_of(lhs), *shape_of(rhs)], strict=True))

        def as_matrices(x: SSAValue, labels: Labels, down: Labels, across: Labels) -> SSAValue:
            x = self.arrange(x, labels, [*batch, *down, *across])
            matrix = (math.prod(sizes[label] for label in group) for group in (down, across))
            return self.reshape(x, [*shape_of(x)[: len(batch)], *matrix])

        operands = as_matrices(lhs, left, rows, summed), as_matrices(rhs, right, summed, columns)
        product = self.emit(tile.MatmulOp(*operands, element))
        unfolded = self.reshape(product, [*shape_of(product)[:-2], *(sizes[each] for each in rows + columns)])
        return self.arrange(unfolded, batch + rows + columns, result)


def _is_statistic(x: SSAValue, shape: tile.Shape, depth: int = _LONGEST_STATISTIC) -> bool:
    """Whether `x` is a reduction, or a short formula of one, that would have `shape` had it kept its axis."""
    if len(shape) != len(shape_of(x)) + 1:
        return False
    if isinstance(op := x.owner, tile.ReduceOp):
        return not op.keepdims and shape == (*op.shape[: op.axis], 1, *op.shape[op.axis :])
    if not (depth and isinstance(op, tile.ElementwiseOp)):
        return False
    varying = {operand for operand in op.operands if shape_of(operand)}
    alike = all(shape_of(operand) == op.shape for operand in varying)
    return alike and any(_is_statistic(operand, shape, depth - 1) for operand in varying)


def _is_never_negative(x: SSAValue, depth: int = _LONGEST_STATISTIC) -> bool:
    """Whether a short formula shows that `x` is a float with no minus sign, as a variance plus epsilon is."""
    if not (depth and tile.is_float(element_of(x))):
        return False
    match op := x.owner:
        case tile.FillOp():
            return math.copysign(1, op.number) > 0
        case tile.PowOp():
            return op.exponent.value.data % 2 == 0
        case tile.MulOp() if op.lhs is op.rhs:
            return True
        case tile.AddOp() | tile.MulOp() | tile.DivOp() | tile.ReduceOp() | tile.CastOp() | tile.ReshapeOp():
            return all(_is_never_negative(operand, depth - 1) for operand in op.operands)
    return isinstance(op, tile.AbsOp | tile.ExpOp)


def _before_widening(x: SSAValue) -> SSAValue:
    if not isinstance(x.owner, tile.CastOp):
        return x
    narrow, wide = element_of(x.owner.input), element_of(x)
    same_kind = tile.is_float(narrow) == tile.is_float(wide) and narrow not in tile.FP8_TYPES
    return x.owner.input if same_kind and 1 < narrow.bitwidth < wide.bitwidth else x
