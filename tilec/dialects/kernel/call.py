"""Ops that are declared as a list of fields and a line of syntax.

    @irdl_op_definition
    class ReserveBackOp(StatementOp):
        name = "cb.reserve_back"
        SYNTAX: ClassVar = "$buffer, $pages"
        buffer = buffer_field()
        pages = Dynamic[Index]()

`ReserveBackOp(buffer, 4)` builds one, from fields in the order of declaration or by
keyword, and `op.pages` reads one. In `SYNTAX`, a group in parentheses is left out
when its field has the default. A field that `SYNTAX` does not mention is an option,
which follows as `name value` unless it has the default.
"""

import re
import sys
from abc import ABC, ABCMeta
from enum import StrEnum
from functools import cache, lru_cache
from typing import Any, ClassVar, NamedTuple, Self, cast

from xdsl.dialects.builtin import DictionaryAttr, UnitAttr
from xdsl.ir import Attribute, Block, Operation, Region, SSAValue
from xdsl.irdl import InferenceContext, IRDLOperation, prop_def, traits_def, var_operand_def
from xdsl.parser import Parser
from xdsl.printer import Printer
from xdsl.traits import EffectInstance, MemoryAllocEffect, MemoryEffect, MemoryEffectKind, OpTraitInvT

from tilec.dialects.kernel.fields import REQUIRED, Field, Flag, arguments_of, stored_fields
from tilec.support.diagnostics import Error

_PLAIN = (int, str)
"""Literals that can be a cache's key. A float cannot, since 0.0 equals -0.0."""


class _Piece(NamedTuple):
    """Part of a syntax line: fixed text, then perhaps a field."""

    text: str
    field: str | None
    optional: bool

    @property
    def tokens(self) -> list[str]:
        return re.findall(r"->|\w+|\S", self.text)


@cache
def _pieces(syntax: str) -> list[_Piece]:
    pattern = r"\(([^$]*)\$(\w+)\)|([^$(]*)\$(\w+)|([^$(]+)"
    return [
        _Piece(lead or text or tail, optional or field or None, bool(optional))
        for lead, optional, text, field, tail in re.findall(pattern, syntax)
    ]


@cache
def _declared_fields(op_class: type) -> dict[str, Field[Any]]:
    return {
        name: cast(Field[Any], value)
        for base in reversed(op_class.__mro__)
        for name, value in vars(base).items()
        if isinstance(value, Field)
    }


@cache
def _result_types(op_class: type[IRDLOperation]) -> list[Attribute]:
    """Each result has a single possible type, which its definition gives."""
    results = op_class.get_irdl_definition().results
    return [each for _, result in results for each in result.constr.infer(InferenceContext(), length=1)]


@lru_cache(maxsize=4096)
def _stored(op_class: type, *entries: Any) -> DictionaryAttr:
    """The `fields` property, shared by ops that are alike. An entry is a literal, an attribute or `SSAValue`."""
    stored: dict[str, Attribute] = {}
    for (name, field), entry in zip(_declared_fields(op_class).items(), entries, strict=True):
        if entry is SSAValue:
            stored[name] = UnitAttr()
        elif entry != field.default:
            stored[name] = entry if isinstance(entry, Attribute) else field.encode(entry)
    return DictionaryAttr(stored)


class _NoVirtualSubclasses(ABCMeta):
    """Passes and analyses dispatch with `isinstance`, which is several times slower through `ABCMeta`."""

    __instancecheck__ = type.__instancecheck__


class CallOp(IRDLOperation, ABC, metaclass=_NoVirtualSubclasses):
    """An op whose arguments are named fields, each a literal or an operand."""

    SYNTAX: ClassVar[str] = ""

    inputs = var_operand_def()
    stored = prop_def(DictionaryAttr, prop_name="fields")

    __hash__ = object.__hash__  # xDSL's is the same, but in Python

    def __init__(self, *positional: Any, **named: Any) -> None:
        fields = _declared_fields(type(self))
        if len(positional) > len(fields):
            raise TypeError(f"{self.name} has only {len(fields)} fields")
        named.update(zip(fields, positional, strict=False))
        operands, stored = self._encode(named)
        Operation.__init__(
            self,
            operands=operands,
            result_types=_result_types(type(self)),
            properties={"fields": stored},
            regions=[Region(Block()) for _ in self.get_irdl_definition().regions],
        )

    @classmethod
    def declared_fields(cls) -> dict[str, Field[Any]]:
        return _declared_fields(cls)

    @classmethod
    @cache
    def get_traits_of_type(cls, trait_type: type[OpTraitInvT]) -> list[OpTraitInvT]:  # pyright: ignore[reportIncompatibleMethodOverride]
        """xDSL's passes ask this of every op, several times."""
        return super().get_traits_of_type(trait_type)

    def fields(self) -> dict[str, Any]:
        """Every field's value, by name: `type(op)(**op.fields())` is a copy."""
        return {name: getattr(self, name) for name in self.declared_fields()}

    def update(self, **changes: Any) -> None:
        """Change some fields in place."""
        self.operands, self.properties["fields"] = self._encode(self.fields() | changes)

    def _encode(self, values: dict[str, Any]) -> tuple[list[SSAValue], DictionaryAttr]:
        fields = _declared_fields(type(self))
        if unknown := values.keys() - fields.keys():
            raise TypeError(f"{self.name} has no field {min(unknown)}")
        operands: list[SSAValue] = []
        entries: list[Any] = []
        for name, field in fields.items():
            value = values.get(name, field.default)
            if value is REQUIRED:
                raise TypeError(f"{self.name} needs {name}")
            if value is None or isinstance(value, _PLAIN):
                entries.append(value)
            elif isinstance(value, SSAValue | Operation):
                operands.append(SSAValue.get(cast(SSAValue, value)))
                entries.append(SSAValue)
            else:
                entries.append(field.default if value == field.default else field.encode(value))
        return operands, _stored(type(self), *entries)

    def verify_(self) -> None:
        fields, operands = _declared_fields(type(self)), [*self._operands]
        _, positions, invalid = arguments_of(self)
        if len(positions) != len(operands) or not all(map(fields.__contains__, stored_fields(self))):
            raise Error(
                f"the fields of {self.name} do not match its operands and arguments",
                at=self,
                fix=f"mark each operand with a unit entry; the fields are: {', '.join(fields) or 'none'}",
            )
        refused = [name for name, at in positions.items() if not fields[name].accepts(operands[at])]
        if name := next(iter(refused + invalid), None):
            raise Error(f"{self.name} needs {fields[name].expected} as its {name}", at=self)
        self.verify_placement()
        self.verify_fields()

    def verify_placement(self) -> None:
        """Check that the op stands where it may."""

    def verify_fields(self) -> None:
        """Check what must hold among the fields, each of which is valid alone."""

    @classmethod
    def _options(cls) -> list[str]:
        positional = {piece.field for piece in _pieces(cls.SYNTAX)}
        return [name for name in cls.declared_fields() if name not in positional]

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        fields = cls.declared_fields()
        values: dict[str, Any] = {}
        for piece in _pieces(cls.SYNTAX):
            tokens = piece.tokens
            if piece.optional and not parser.parse_optional_characters(tokens.pop(0)):
                continue
            for token in tokens:
                parser.parse_characters(token, f" in {cls.name}")
            if piece.field is not None:
                values[piece.field] = fields[piece.field].parse(parser)
        options = cls._options()
        while (name := parser.parse_optional_keyword_in(options)) is not None:
            values[name] = fields[name].parse(parser)
            options.remove(name)
        for name in options:
            if fields[name].default is REQUIRED:
                parser.raise_error(f"{cls.name} needs `{name}`: {fields[name].expected}")
        op = cls(**values)
        op.parse_tail(parser)
        return op

    def parse_tail(self, parser: Parser) -> None:
        if not self.regions:
            self.attributes |= parser.parse_optional_attr_dict()
            return
        if (attributes := parser.parse_optional_attr_dict_with_keyword()) is not None:
            self.attributes |= attributes.data
        if (region := parser.parse_region()).blocks:
            self.detach_region(0)
            self.add_region(region)

    def print(self, printer: Printer) -> None:
        present = stored_fields(self)
        if self.SYNTAX:
            printer.print_string(" ")
        for piece in _pieces(self.SYNTAX):
            if piece.optional and piece.field not in present:
                continue
            printer.print_string(piece.text)
            if piece.field is not None:
                self._print_field(printer, piece.field)
        for name in self._options():
            if name in present:
                printer.print_string(f" {name}")
                if not isinstance(self.declared_fields()[name], Flag):
                    printer.print_string(" ")
                    self._print_field(printer, name)
        printer.print_op_attributes(self.attributes, print_keyword=bool(self.regions))
        for region in self.regions:
            printer.print_string(" ")
            printer.print_region(region, print_empty_block=False)

    def _print_field(self, printer: Printer, name: str) -> None:
        value = getattr(self, name)
        if isinstance(value, SSAValue):
            printer.print_ssa_value(cast(SSAValue, value))
        else:
            self.declared_fields()[name].print(printer, value)


class Engine(StrEnum):
    """What runs a kernel. Reader and writer are alike, but each has its own NoC."""

    READER = "reader"
    COMPUTE = "compute"
    WRITER = "writer"
    SEQUENTIAL = "sequential"
    """All three in one: the form of a program before it is split."""


class KernelRegion:
    """Marks the op whose region is a kernel."""

    def runs(self, engine: Engine) -> bool:
        """Whether ops meant for `engine` can stand in this kernel."""
        raise NotImplementedError


READS = frozenset({EffectInstance(MemoryEffectKind.READ)})
READS_AND_WRITES = READS | {EffectInstance(MemoryEffectKind.WRITE)}


class _DeclaredEffects(MemoryEffect):
    """Traits only add up down a hierarchy, so a statement that does less than its base says so in `EFFECTS`."""

    @classmethod
    def get_effects(cls, op: Operation) -> frozenset[EffectInstance]:
        return cast(StatementOp, op).EFFECTS


class StatementOp(CallOp, ABC):
    """A statement of a kernel."""

    ENGINE: ClassVar[Engine | None] = None
    """Where the op goes when a sequential kernel is split; None if its users decide."""
    EFFECTS: ClassVar[frozenset[EffectInstance]] = READS_AND_WRITES
    """What xDSL's passes must respect. A wait counts as a write, since it lets other kernels' writes in."""

    traits = traits_def(_DeclaredEffects())

    def verify_placement(self) -> None:
        kernel = self.parent_op()
        while kernel is not None and not isinstance(kernel, KernelRegion):
            kernel = kernel.parent_op()
        if kernel is None:
            raise Error(f"{self.name} must be inside a tensix.kernel", at=self)
        if self.ENGINE is not None and not kernel.runs(self.ENGINE):
            home = "compute" if self.ENGINE is Engine.COMPUTE else "reader or writer"
            raise Error(
                f"{self.name} cannot run in this kernel",
                at=self,
                fix=f"move it to a {home} kernel",
                kind="wrong-engine",
            )


class ProgramRegion:
    """Marks the op whose region is a program."""


class DeclarationOp(CallOp, ABC):
    """Something that a program sets up on its cores before any kernel starts. It stays even if unused."""

    traits = traits_def(MemoryAllocEffect())

    def verify_placement(self) -> None:
        if not isinstance(self.parent_op(), ProgramRegion):
            raise Error(f"{self.name} must be directly inside a tensix.program", at=self)


def ops_defined_in(*modules: str) -> list[type[Operation]]:
    """The concrete ops of some modules, in order of definition: a dialect's list of ops."""
    members = ((module, each) for module in modules for each in vars(sys.modules[module]).values())
    classes = (each for module, each in members if isinstance(each, type) and each.__module__ == module)
    return [each for each in classes if issubclass(each, Operation) and "name" in vars(each)]
