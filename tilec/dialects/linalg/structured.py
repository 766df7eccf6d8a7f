"""Ops that are a loop nest: an indexing map for each operand, and a scalar body."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import ClassVar, Self

from xdsl.dialects.builtin import (
    I64,
    AffineMapAttr,
    ArrayAttr,
    DenseArrayBase,
    DictionaryAttr,
    IndexType,
    IntegerAttr,
    StringAttr,
    TensorType,
    i32,
)
from xdsl.dialects.utils import AbstractYieldOperation
from xdsl.ir import Attribute, Block, Data, Region, SSAValue
from xdsl.ir.affine import AffineDimExpr, AffineMap
from xdsl.irdl import (
    IRDLOperation,
    irdl_attr_definition,
    irdl_op_definition,
    opt_prop_def,
    prop_def,
    region_def,
    result_def,
    traits_def,
    var_operand_def,
    var_result_def,
)
from xdsl.parser import AttrParser, Parser
from xdsl.printer import Printer
from xdsl.traits import IsTerminator, Pure

from tilec.dialects.linalg import syntax
from tilec.dialects.tile.syntax import integers_in
from tilec.support.diagnostics import Error


class WordAttr(Data[str], ABC):
    """A case of an enumeration, in angle brackets."""

    @classmethod
    def parse_parameter(cls, parser: AttrParser) -> str:
        with parser.in_angle_brackets():
            return parser.parse_identifier()

    def print_parameter(self, printer: Printer) -> None:
        printer.print_string(f"<{self.data}>")


@irdl_attr_definition
class IteratorTypeAttr(WordAttr):
    name = "linalg.iterator_type"


@irdl_attr_definition
class TypeFunctionAttr(WordAttr):
    name = "linalg.type_fn"


@irdl_attr_definition
class ElementwiseKindAttr(WordAttr):
    name = "linalg.elementwise_kind"


@irdl_op_definition
class YieldOp(AbstractYieldOperation[Attribute]):
    """Ends a body, with one scalar for each output."""

    name = "linalg.yield"
    traits = traits_def(IsTerminator())


@irdl_op_definition
class IndexOp(IRDLOperation):
    """The index of one of the enclosing op's loops."""

    name = "linalg.index"
    dim = prop_def(IntegerAttr[I64])
    result = result_def(IndexType)
    traits = traits_def(Pure())
    assembly_format = "$dim attr-dict `:` type($result)"


def scalar_type(value: SSAValue) -> Attribute:
    return value.type.element_type if isinstance(value.type, TensorType) else value.type


def rank_of(value: SSAValue) -> int:
    return value.type.get_num_dims() if isinstance(value.type, TensorType) else 0


def projection(loops: int, kept: Sequence[int]) -> AffineMap:
    return AffineMap(loops, 0, tuple(map(AffineDimExpr, kept)))


def _expect_tensors(name: str, outputs: Sequence[SSAValue]) -> None:
    if not outputs or not all(isinstance(value.type, TensorType) for value in outputs):
        raise Error(f"{name} must have tensors as outputs", fix="give the IR as it is before bufferization")


class StructuredOp(IRDLOperation, ABC):
    """The inputs come first, then one operand for each result, which gives its first value."""

    AXES: ClassVar[str | None] = None
    """The list of axes that follows the operands, in the ops that have one."""
    SEGMENTED: ClassVar[bool] = True
    """False for the ops whose generic form has no segment sizes, and whose custom form has no result types."""

    arguments = var_operand_def()
    tensors = var_result_def(TensorType)
    body = region_def("single_block")
    segments = opt_prop_def(DenseArrayBase, prop_name="operandSegmentSizes")
    indexing_maps = opt_prop_def(ArrayAttr[AffineMapAttr])

    @property
    def inputs(self) -> Sequence[SSAValue]:
        return self.operands[: -len(self.results)]

    @property
    def outputs(self) -> Sequence[SSAValue]:
        return self.operands[-len(self.results) :]

    @property
    def maps(self) -> list[AffineMap]:
        return self.default_maps() if self.indexing_maps is None else [m.data for m in self.indexing_maps]

    def default_maps(self) -> list[AffineMap]:
        loops = rank_of(self.outputs[0])
        return [projection(loops, range(loops if rank_of(value) else 0)) for value in self.operands]

    def axes(self, rank: int) -> tuple[int, ...]:
        listed = self.properties[self.AXES or ""]
        assert isinstance(listed, DenseArrayBase)
        axes = integers_in(listed)
        if len({*axes} & {*range(rank)}) != len(axes):
            raise Error(
                f"{self.AXES} = {[*axes]} does not fit rank {rank}", fix="name each axis at most once"
            )
        return axes

    def verify_(self) -> None:
        _expect_tensors(self.name, self.outputs if self.results else [])
        if [value.type for value in self.outputs] != [*self.result_types]:
            raise Error(f"the results of {self.name} differ from its outs", fix="give them the same types")
        if [*self.body.block.arg_types] != [*map(scalar_type, self.operands)]:
            raise Error(f"the body of {self.name} must take one element of each operand")
        last = self.body.block.last_op
        if not isinstance(last, YieldOp) or [*last.operand_types] != [*map(scalar_type, self.outputs)]:
            raise Error(f"the body of {self.name} must yield one element of each output")
        maps, ranks = self.maps, [*map(rank_of, self.operands)]
        if [len(each.results) for each in maps] != ranks or len({each.num_dims for each in maps}) != 1:
            raise Error(
                f"operands of rank {ranks} do not fit the indexing maps of {self.name}: "
                + ", ".join(map(str, maps)),
                fix="give each operand one axis for each result of its map",
            )

    @classmethod
    def parse_head(cls, parser: Parser) -> dict[str, Attribute]:
        """What comes before `ins`."""
        head: dict[str, Attribute] = {}
        while (keyword := parser.parse_optional_keyword_in(("kind", "indexing_maps"))) is not None:
            parser.parse_punctuation("=")
            head[keyword] = parser.parse_attribute()
        return head | parser.parse_optional_attr_dict()

    def print_head(self, printer: Printer) -> None:
        rest = {**self.properties, **self.attributes}
        for keyword in ("kind", "indexing_maps"):
            if keyword in rest:
                printer.print_string(f" {keyword} = ")
                printer.print_attribute(rest.pop(keyword))
        hidden = ("operandSegmentSizes", "linalg.memoized_indexing_maps", self.AXES)
        printer.print_op_attributes({key: value for key, value in rest.items() if key not in hidden})

    @classmethod
    def parse_body(cls, parser: Parser, scalars: Sequence[Attribute], named: dict[str, Attribute]) -> Region:
        """The body, whether it is written or implied."""
        block = Block(arg_types=scalars)
        block.add_op(YieldOp(block.args[0]))
        return Region(block)

    def print_body(self, printer: Printer) -> None:
        pass

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        named = cls.parse_head(parser)
        inputs, outputs = syntax.parse_group(parser, "ins"), syntax.parse_group(parser, "outs")
        _expect_tensors(cls.name, outputs)
        if cls.AXES and (axes := syntax.parse_integers(parser, cls.AXES)) is not None:
            named[cls.AXES] = axes
        if cls.SEGMENTED:
            named["operandSegmentSizes"] = DenseArrayBase.from_list(i32, [len(inputs), len(outputs)])
        else:
            named |= parser.parse_optional_attr_dict()
        body = cls.parse_body(parser, [*map(scalar_type, (*inputs, *outputs))], named)
        known = cls.get_irdl_definition().properties
        return cls.create(
            operands=[*inputs, *outputs],
            result_types=syntax.parse_results(parser) if cls.SEGMENTED else [each.type for each in outputs],
            properties={key: value for key, value in named.items() if key in known},
            attributes={key: value for key, value in named.items() if key not in known},
            regions=[body],
        )

    def print(self, printer: Printer) -> None:
        if self.SEGMENTED:
            self.print_head(printer)
        syntax.print_group(printer, "ins", self.inputs)
        syntax.print_group(printer, "outs", self.outputs)
        if self.AXES:
            syntax.print_integers(printer, self.AXES, self.properties[self.AXES])
        if not self.SEGMENTED:
            self.print_head(printer)
        self.print_body(printer)
        if self.SEGMENTED:
            syntax.print_results(printer, self.result_types)


@irdl_op_definition
class GenericOp(StructuredOp):
    """A loop nest with its maps and its body written out."""

    name = "linalg.generic"
    iterator_types = prop_def(ArrayAttr[IteratorTypeAttr])
    doc = opt_prop_def(StringAttr)
    library_call = opt_prop_def(StringAttr)

    def default_maps(self) -> list[AffineMap]:
        raise Error("linalg.generic has no indexing_maps", fix="give one for each operand")

    @classmethod
    def parse_head(cls, parser: Parser) -> dict[str, Attribute]:
        head = parser.parse_optional_attr_dict()
        if isinstance(kinds := head.get("iterator_types"), ArrayAttr):
            head["iterator_types"] = ArrayAttr(IteratorTypeAttr(kind.data) for kind in kinds)
        return head

    def print_head(self, printer: Printer) -> None:
        head = {key: value for key, value in self.properties.items() if key != "operandSegmentSizes"}
        kinds = ArrayAttr(StringAttr(kind.data) for kind in self.iterator_types)
        printer.print_op_attributes(head | {"iterator_types": kinds})

    @classmethod
    def parse_body(cls, parser: Parser, scalars: Sequence[Attribute], named: dict[str, Attribute]) -> Region:
        if parser.parse_optional_keyword("attrs"):
            parser.parse_punctuation("=")
            named |= parser.parse_optional_attr_dict()
        return parser.parse_region()

    def print_body(self, printer: Printer) -> None:
        if self.attributes:
            printer.print_string(" attrs =")
            printer.print_op_attributes(self.attributes)
        printer.print_string(" ")
        printer.print_region(self.body)


class PayloadOp(StructuredOp, ABC):
    """An op whose body may be abbreviated to the name of its one op, as in `{ arith.addf }`."""

    SEGMENTED: ClassVar[bool] = False

    @classmethod
    @abstractmethod
    def payload_operands(cls, arguments: Sequence[SSAValue]) -> Sequence[SSAValue]: ...

    @classmethod
    def parse_head(cls, parser: Parser) -> dict[str, Attribute]:
        if not parser.parse_optional_punctuation("{"):
            return {}
        payload = [StringAttr(parser.parse_identifier()), DictionaryAttr(parser.parse_optional_attr_dict())]
        parser.parse_punctuation("}")
        return {"payload": ArrayAttr(payload)}

    @classmethod
    def parse_body(cls, parser: Parser, scalars: Sequence[Attribute], named: dict[str, Attribute]) -> Region:
        if not isinstance(payload := named.pop("payload", None), ArrayAttr):
            arguments = parser.parse_comma_separated_list(
                Parser.Delimiter.PAREN, lambda: syntax.parse_argument(parser)
            )
            return parser.parse_region(arguments)
        name, properties = payload.data
        block = Block(arg_types=scalars)
        op = parser.ctx.get_op(name.data).create(
            operands=cls.payload_operands(block.args), result_types=scalars[-1:], properties=properties.data
        )
        block.add_ops([op, YieldOp(*op.results)])
        return Region(block)

    def print_body(self, printer: Printer) -> None:
        printer.print_string(" (")
        printer.print_list(self.body.block.args, printer.print_block_argument)
        printer.print_string(") ")
        printer.print_region(self.body, print_entry_block_args=False)


@irdl_op_definition
class MapOp(PayloadOp):
    """A scalar function of tensors of one shape."""

    name = "linalg.map"

    @classmethod
    def payload_operands(cls, arguments: Sequence[SSAValue]) -> Sequence[SSAValue]:
        return arguments[:-1]


@irdl_op_definition
class ReduceOp(PayloadOp):
    """Combines the elements along `dimensions` into the output."""

    name = "linalg.reduce"
    AXES: ClassVar = "dimensions"
    dimensions = prop_def(DenseArrayBase)

    @classmethod
    def payload_operands(cls, arguments: Sequence[SSAValue]) -> Sequence[SSAValue]:
        return [arguments[-1], *arguments[:-1]]

    def default_maps(self) -> list[AffineMap]:
        loops = rank_of(self.operands[0])
        kept = projection(loops, [axis for axis in range(loops) if axis not in self.axes(loops)])
        return [AffineMap.identity(loops)] * len(self.inputs) + [kept] * len(self.outputs)


@irdl_op_definition
class BroadcastOp(StructuredOp):
    """Repeats the input along the output's `dimensions`."""

    name = "linalg.broadcast"
    AXES: ClassVar = "dimensions"
    SEGMENTED: ClassVar[bool] = False
    dimensions = prop_def(DenseArrayBase)

    def default_maps(self) -> list[AffineMap]:
        loops = rank_of(self.outputs[0])
        kept = [axis for axis in range(loops) if axis not in self.axes(loops)]
        return [projection(loops, kept), AffineMap.identity(loops)]


@irdl_op_definition
class TransposeOp(StructuredOp):
    """Permutes axes as `np.transpose` does."""

    name = "linalg.transpose"
    AXES: ClassVar = "permutation"
    SEGMENTED: ClassVar[bool] = False
    permutation = prop_def(DenseArrayBase)

    def default_maps(self) -> list[AffineMap]:
        loops = rank_of(self.outputs[0])
        return [AffineMap.identity(loops), projection(loops, self.axes(loops))]
