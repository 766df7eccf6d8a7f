"""When 32-bit arithmetic is a fault: the rule that the proof and the interpreter share.

Think of a kernel as evaluated twice, in unbounded integers and in words. A wrap is a fault only if an operand
that steers differs between the two. A loop's bounds and a transfer's strides are signed, in the emitted C++
too, so `n - 2` may be a bound of -1. All else is unsigned. Constants, arguments and loaded words have no sign
of their own, so no reading of one is a wrap, but a count that is such a word must be below 2 ** 31.
"""

from xdsl.dialects import scf
from xdsl.ir import Operation, SSAValue

from tilec.analysis.tensix.faults import Fault
from tilec.analysis.tensix.integers import KernelIntegers
from tilec.dialects import noc, tensix
from tilec.dialects.kernel import StatementOp
from tilec.dialects.kernel.fields import WIDTH, WORD, Dynamic, arguments_of
from tilec.ir import affine
from tilec.ir.arithmetic import Sign
from tilec.support.diagnostics import Error, Note

SIGN_BIT = WORD // 2
_COUNTS = ("pages", "size", "count", "rows", "dests", "width")
_TAKE_DATA = noc.LocalStoreOp | noc.LocalFillOp | tensix.FillIndexOp


def _index_fields(op: Operation) -> dict[str, SSAValue]:
    if not isinstance(op, StatementOp):
        return {}
    declared, positions = op.declared_fields(), arguments_of(op).positions
    return {name: op.operands[at] for name, at in positions.items() if isinstance(declared[name], Dynamic)}


def steering_operands(op: Operation) -> list[SSAValue]:
    """The integers that decide what `op` does, and are not just data. What is yielded steers where it is used."""
    if isinstance(op, scf.ForOp):
        return [op.lb, op.ub, op.step]
    if isinstance(op, scf.IfOp):
        return [op.cond]
    data = "value" if isinstance(op, _TAKE_DATA) else None
    return [value for name, value in _index_fields(op).items() if name != data]


def count_operands(op: Operation) -> list[SSAValue]:
    """Those of `steering_operands` that are a loop's end or step, a size, or a number of pages, runs or cores."""
    if isinstance(op, scf.ForOp):
        return [op.ub, op.step]
    return [value for name, value in _index_fields(op).items() if name in _COUNTS]


def signed_operands(op: Operation) -> list[SSAValue]:
    """Those of `steering_operands` that may be computed as negative with no wrap."""
    if isinstance(op, scf.ForOp):
        return [bound for bound in (op.lb, op.ub) if bound is not op.step]
    fields = _index_fields(op)
    unsigned = [value for name, value in fields.items() if not name.endswith(("stride", "step"))]
    return [value for value in fields.values() if value not in unsigned]


def wrapped(origin: Operation, value: object, word: object, steered: Operation) -> Error:
    """`origin` gives `value`, which is later read as `word`. Either may be a range. A loop wraps as it steps."""
    if isinstance(origin, scf.ForOp):
        what, fix = "this loop's counter steps to", "keep the upper bound plus the step below 2^31"
    elif str(value).startswith("-"):
        what, fix = f"{origin.name} gives", "add before subtracting, or compare and clamp with signed ops"
    else:
        what, fix = f"{origin.name} gives", "keep the result below 2^31, as by dividing before multiplying"
    notes = [] if steered is origin else [Note(f"that changes what this {steered.name} does", steered)]
    return Fault.INTEGER_WRAP(f"{what} {value}, which wraps to {word} in {WIDTH} bits", origin, fix, notes)


def negative_count(op: Operation, value: object) -> Error:
    """`value` is a word, a negative number or a range."""
    number = Sign.SIGNED.read(value, WIDTH) if isinstance(value, int) else value
    what = (
        "the end or the step of this loop"
        if isinstance(op, scf.ForOp)
        else f"a count or size of this {op.name}"
    )
    fix = "give it a number from 0 to 2^31 - 1, or clamp it with arith.maxsi"
    return Fault.NEGATIVE_COUNT(f"{what} is {number}", op, fix)


class WordRanges(KernelIntegers):
    """Also knows the ranges of coordinates, of lists of arguments and of narrow loads."""

    def source(self, value: SSAValue) -> affine.Number:
        match op := value.owner:
            case tensix.CoreRowOp() | tensix.CoreColumnOp():
                axis = isinstance(op, tensix.CoreColumnOp)
                return affine.per_core(core[axis] for core in tensix.kernel_of(op).cores)
            case tensix.ArrayGetOp() if isinstance(array := op.array.owner, tensix.ArrayArgOp):
                words = [word for each in array.value for word in each] or [0]
                return affine.unknown(min(words), max(words))
            case noc.LocalLoadOp():
                return affine.unknown(0, 256**op.width - 1)
        return super().source(value)
