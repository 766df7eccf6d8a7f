"""Ops of the vector unit (SFPU), which computes in f32 from DST to DST.

Each works on `count` consecutive slots, all of which must have been written. Some have these options:

- `approximate` lets the chip use a shorter and coarser routine.
- `part` leaves half of each tile as it is.
- `packer` has the pack thread issue the op, on the section that it has waited for, while math fills the other.
"""

import math
from abc import ABC
from typing import Any, ClassVar, NamedTuple

from xdsl.irdl import irdl_op_definition

from tilec.dialects.kernel import Index
from tilec.dialects.kernel.fields import Choice, Dynamic, Flag, Number, Real, Text
from tilec.dialects.tensix.functions import PLAIN
from tilec.dialects.tensix.matrix import MathOp
from tilec.dialects.tensix.setup import (
    Along,
    Function,
    InitOp,
    OpaqueInitOp,
    Part,
    Pool,
    SfpuInitOp,
    TypecastInitOp,
    verify_manner,
)
from tilec.hardware.tensix import Format
from tilec.support.diagnostics import Error


class Manner(NamedTuple):
    """The options of a vector op."""

    approximate: bool = False
    part: Part = Part.ALL
    packer: bool = False


class VectorOp(MathOp, ABC):
    """An op whose result goes to the slots from `dst`."""

    INIT: ClassVar = SfpuInitOp
    FUNCTIONS: ClassVar[tuple[Function, ...]] = ()
    FAMILY: ClassVar[Function | None] = None
    """What its `tensix.sfpu_init` names, if not the op's own `function`."""

    dst = Dynamic[Index]()
    count = Number[int](1, minimum=1)

    @property
    def manner(self) -> Manner:
        return Manner(**{name: getattr(self, name) for name in Manner._fields if hasattr(self, name)})

    @property
    def takes_any_init(self) -> bool:
        return self.init_fields().get("function") in PLAIN

    def init_fields(self) -> dict[str, Any]:
        return super().init_fields() if self.FAMILY is None else {"function": self.FAMILY}

    def verify_fields(self) -> None:
        if self.FUNCTIONS and (function := self.fields()["function"]) not in self.FUNCTIONS:
            raise Error(
                f"{self.name} cannot compute {function}",
                at=self,
                fix=f"use one of {', '.join(self.FUNCTIONS)}",
            )
        if self.FUNCTIONS:
            verify_manner(self, self.fields()["function"])


@irdl_op_definition
class SfpuUnaryOp(VectorOp):
    """Applies a function of one value in place: `tensix.sfpu_unary exp dst[0] count 4`."""

    name = "tensix.sfpu_unary"
    SYNTAX: ClassVar = "$function dst[$dst]"
    FUNCTIONS: ClassVar = tuple(each for each in Function if each.operands == 1)

    function = Choice[Function](Function)
    approximate = Flag()
    part = Choice[Part](Part, Part.ALL)
    packer = Flag()


@irdl_op_definition
class SfpuBinaryOp(VectorOp):
    """Applies arithmetic or a comparison to pairs of slots. A step of 0 repeats a slot."""

    name = "tensix.sfpu_binary"
    SYNTAX: ClassVar = "$function dst[$lhs], dst[$rhs] -> dst[$dst]"
    FUNCTIONS: ClassVar = tuple(each for each in Function if each.operands == 2)

    function = Choice[Function](Function)
    lhs = Dynamic[Index]()
    rhs = Dynamic[Index]()
    lhs_step = Number[int](1)
    rhs_step = Number[int](1)
    part = Choice[Part](Part, Part.ALL)


@irdl_op_definition
class SfpuScalarOp(VectorOp):
    """Adds, subtracts, multiplies or divides by a constant, in place."""

    name = "tensix.sfpu_scalar"
    SYNTAX: ClassVar = "$function dst[$dst], $value"
    FUNCTIONS: ClassVar = (Function.RSUB, Function.ADD, Function.SUB, Function.MUL, Function.DIV)
    FAMILY: ClassVar = Function.SCALAR

    function = Choice[Function](Function)
    value = Real()

    @property
    def operation(self) -> tuple[Function, float]:
        """What the chip does: it divides by multiplying with the reciprocal, and reads a denormal as zero."""
        if self.function is not Function.DIV:
            return self.function, self.value
        return Function.MUL, math.copysign(math.inf, self.value) if abs(
            self.value
        ) < 2**-126 else 1 / self.value


@irdl_op_definition
class FillOp(VectorOp):
    """Sets every element to a constant. The slots need not have been written."""

    name = "tensix.fill"
    SYNTAX: ClassVar = "$value -> dst[$dst]"
    FAMILY: ClassVar = Function.FILL

    value = Real()


@irdl_op_definition
class FillIndexOp(VectorOp):
    """Sets every element to a whole number, converted to a float."""

    name = "tensix.fill_index"
    SYNTAX: ClassVar = "$value -> dst[$dst]"
    FAMILY: ClassVar = Function.FILL

    value = Dynamic[Index]()


@irdl_op_definition
class WhereOp(VectorOp):
    """Takes `on_true` where `condition` has any bit set (so -0.0 counts), and `on_false` elsewhere."""

    name = "tensix.where"
    SYNTAX: ClassVar = "dst[$condition], dst[$on_true], dst[$on_false] -> dst[$dst]"
    FAMILY: ClassVar = Function.WHERE

    condition = Dynamic[Index]()
    on_true = Dynamic[Index]()
    on_false = Dynamic[Index]()


@irdl_op_definition
class SfpuReduceOp(VectorOp):
    """Reduces each row of a tile into column 0, or each column into row 0, in place and in full f32.

    The rest of the slot becomes undefined.
    """

    name = "tensix.sfpu_reduce"
    SYNTAX: ClassVar = "$pool $along dst[$dst]"
    FAMILY: ClassVar = Function.REDUCE

    pool = Choice[Pool](Pool)
    along = Choice[Along](Along)

    def verify_fields(self) -> None:
        if self.along is Along.SCALAR:
            raise Error(
                "the vector unit reduces one axis at a time", at=self, fix="reduce rows, then columns"
            )


@irdl_op_definition
class TypecastOp(VectorOp):
    """Converts slots in place, for the packer to write in the format `target`.

    f32 rounds to bf16 with ties to even, where the packer takes them away from zero. Other floats are left to the
    packer. A float is cut toward zero for i32 and u32.
    """

    name = "tensix.typecast"
    SYNTAX: ClassVar = "$source to $target dst[$dst]"
    INIT: ClassVar = TypecastInitOp

    source = Choice[Format](Format)
    target = Choice[Format](Format)


@irdl_op_definition
class OpaqueOp(VectorOp):
    """A routine whose arithmetic tilec does not know. It can be proved and estimated, but not run or emitted.

        tensix.opaque "atan2_binary_tile" from 0, 1 -> dst[0] needs "atan2_binary"

    It reads the slots after `from`. `needs` names its init: a function of `tensix.sfpu_init`, or the family of a
    `tensix.opaque_init`. Without that, any init of the vector unit will do.
    """

    name = "tensix.opaque"
    SYNTAX: ClassVar = "$routine( from $first)(, $second)(, $third) -> dst[$dst]"

    routine = Text()
    first = Dynamic[Index | None](None)
    second = Dynamic[Index | None](None)
    third = Dynamic[Index | None](None)
    needs = Text("")
    approximate = Flag()
    part = Choice[Part](Part, Part.ALL)
    packer = Flag()

    @property
    def sources(self) -> list[Index]:
        return [slot for slot in (self.first, self.second, self.third) if slot is not None]

    @property
    def takes_any_init(self) -> bool:
        return not self.needs or super().takes_any_init

    def init_kind(self) -> type[InitOp]:
        return SfpuInitOp if self.needs in tuple(Function) else OpaqueInitOp

    def init_fields(self) -> dict[str, Any]:
        named = (
            {"function": Function(self.needs)} if self.init_kind() is SfpuInitOp else {"family": self.needs}
        )
        return named | {"packer": self.packer}

    def verify_fields(self) -> None:
        if self.sources != [self.first, self.second, self.third][: len(self.sources)]:
            raise Error("the slots that this reads must start with `from`", at=self)
