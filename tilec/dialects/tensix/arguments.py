"""What a kernel is told by its host: named arguments, and where it runs.

Arguments keep the order of their ops. Each takes a place in that order, so an unused one stays.
"""

from abc import ABC
from collections.abc import Sequence
from typing import Any, ClassVar, TypeVar, cast

from xdsl.dialects.builtin import ArrayAttr, DenseArrayBase, IndexType, IntegerAttr, i64
from xdsl.ir import Attribute, ParametrizedAttribute, SSAValue, TypeAttribute
from xdsl.irdl import irdl_attr_definition, irdl_op_definition, result_def, traits_def
from xdsl.parser import Parser
from xdsl.traits import AlwaysSpeculatable, EffectInstance, MemoryEffectKind

from tilec.dialects.cb import buffer_field, tensor_field
from tilec.dialects.kernel import Index, StatementOp
from tilec.dialects.kernel.cores import Core
from tilec.dialects.kernel.fields import WORD, Dynamic, Field, Flag, Number, Text, Value
from tilec.dialects.tensix.program import KernelOp, kernel_of
from tilec.support.diagnostics import Error

T = TypeVar("T")


class _Words(Field[T]):
    """A 32-bit word, or lists of them nested to one of the given depths."""

    def __init__(self, expected: str, depths: tuple[int, ...]) -> None:
        super().__init__(f"{expected}, from 0 to {WORD - 1}")
        self.depths = depths

    def encode(self, value: Any) -> Attribute:
        if not hasattr(value, "__len__"):
            return IntegerAttr(int(value), i64)
        if any(hasattr(item, "__len__") for item in value):
            return ArrayAttr(self.encode(item) for item in value)
        return DenseArrayBase.from_list(i64, [int(item) for item in value])

    def decode(self, attribute: Attribute) -> T | None:
        value = self._literal(attribute)
        return value if any(self._fits(value, depth) for depth in self.depths) else None

    def _literal(self, attribute: Attribute) -> Any:
        if isinstance(attribute, ArrayAttr):
            return [self._literal(item) for item in cast(ArrayAttr, attribute)]
        if isinstance(attribute, DenseArrayBase) and attribute.elt_type == i64:
            return list(attribute.iter_values())
        return attribute.value.data if isinstance(attribute, IntegerAttr) else None

    def _fits(self, value: Any, depth: int) -> bool:
        if depth == 0:
            return isinstance(value, int) and 0 <= value < WORD
        items = cast(list[Any], value)
        return isinstance(value, list) and all(self._fits(item, depth - 1) for item in items)

    def parse(self, parser: Parser) -> T:
        start = parser.pos

        def nested() -> Any:
            items = parser.parse_optional_comma_separated_list(parser.Delimiter.SQUARE, nested)
            return parser.parse_integer(allow_boolean=False) if items is None else items

        value = nested()
        if not any(self._fits(value, depth) for depth in self.depths):
            parser.raise_error(f"expected {self.expected}", start)
        return value


@irdl_attr_definition
class WordsType(ParametrizedAttribute, TypeAttribute):
    """A run of runtime arguments that a kernel can index."""

    name = "tensix.words"


class ArgumentOp(StatementOp, ABC):
    """A named argument of the kernel."""

    SYNTAX: ClassVar = "$label = $value"
    EFFECTS: ClassVar = frozenset({EffectInstance(MemoryEffectKind.ALLOC)})

    label = Text()

    def verify_placement(self) -> None:
        if not isinstance(self.parent_op(), KernelOp):
            raise Error(f"{self.name} must be directly inside a tensix.kernel", at=self)

    def verify_one_a_core(self, values: Sequence[object]) -> None:
        if len(values) != (cores := len(kernel_of(self).cores)):
            raise Error(
                f"the kernel runs on {cores} cores, but this argument has {len(values)} entries",
                at=self,
                fix="give one entry a core, in row-major order",
            )


@irdl_op_definition
class CompileArgOp(ArgumentOp):
    """A compile-time argument, which is the same on every core."""

    name = "tensix.compile_arg"

    value = Number[int]()
    result = result_def(IndexType)


@irdl_op_definition
class BufferArgOp(ArgumentOp):
    """Makes a buffer's index a compile-time argument, in this place among them."""

    name = "tensix.buffer_arg"

    value: Value[SSAValue] = buffer_field()


@irdl_op_definition
class AddressArgOp(ArgumentOp):
    """Names and places the runtime argument that carries a tensor's address.

    A tensor that the kernel uses without one gets its argument after all the others.
    """

    name = "tensix.address_arg"

    value: Value[SSAValue] = tensor_field()


@irdl_op_definition
class RuntimeArgOp(ArgumentOp):
    """A runtime argument: one number for all cores, or one a core in row-major order.

    %rows = tensix.runtime_arg "rows" = [4, 4, 3]
    """

    name = "tensix.runtime_arg"

    value = _Words[int | list[int]]("a number or a list of numbers", (0, 1))
    result = result_def(IndexType)

    def by_core(self) -> dict[Core, int]:
        cores, value = kernel_of(self).cores, self.value
        if isinstance(value, int):
            return dict.fromkeys(cores, value)
        return dict(zip(cores, value, strict=True))

    def verify_fields(self) -> None:
        if isinstance(value := self.value, list):
            self.verify_one_a_core(value)


@irdl_op_definition
class ArrayArgOp(ArgumentOp):
    """A list of runtime arguments for each core, in row-major order. Lengths may differ.

    %items = tensix.array_arg "items" = [[0, 5, 2], [7, 1]]

    A `constant` one stands for a table in the kernel's code, and does not count against the limit on arguments.
    """

    name = "tensix.array_arg"

    value = _Words[list[list[int]]]("a list of lists of numbers", (2,))
    constant = Flag()
    result = result_def(WordsType)

    def by_core(self) -> dict[Core, list[int]]:
        return dict(zip(kernel_of(self).cores, self.value, strict=True))

    def verify_fields(self) -> None:
        self.verify_one_a_core(self.value)


class IndexOp(StatementOp, ABC):
    """A number that any kernel can ask for."""

    EFFECTS: ClassVar = frozenset()

    result = result_def(IndexType)


@irdl_op_definition
class ArrayGetOp(IndexOp):
    """One entry of this core's list in a `tensix.array_arg`. It is not speculatable: a guard may keep it in range."""

    name = "tensix.array_get"
    SYNTAX: ClassVar = "$array[$position]"

    array = Value[SSAValue]("a tensix.array_arg", lambda v: isinstance(v.owner, ArrayArgOp))
    position = Dynamic[Index]()


@irdl_op_definition
class CoreRowOp(IndexOp):
    """The logical row of this core in the chip's worker grid."""

    name = "tensix.core_row"

    traits = traits_def(AlwaysSpeculatable())


@irdl_op_definition
class CoreColumnOp(IndexOp):
    """The logical column of this core in the chip's worker grid."""

    name = "tensix.core_column"

    traits = traits_def(AlwaysSpeculatable())
