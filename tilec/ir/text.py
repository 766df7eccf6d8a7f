"""IR to and from text. Every parsed op knows its line and column."""

# pyright: reportPrivateUsage=false

from __future__ import annotations

import re
from bisect import bisect_right
from functools import cached_property
from io import StringIO
from typing import Any

from xdsl.context import Context
from xdsl.dialects.builtin import DenseIntOrFPElementsAttr, ModuleOp
from xdsl.ir import Attribute, Operation
from xdsl.printer import Printer
from xdsl.utils.exceptions import MultipleSpansParseError, ParseError

from tilec.dialects.dense import parse_dense, parse_resource, print_dense
from tilec.ir.locations import FullLocationParser
from tilec.support.diagnostics import Error, Position, SourceName, names_a_line, suggest
from tilec.support.options import Options

_BRACKET_OR_SKIPPED = re.compile(r'"(?:[^"\\\n]+|\\.)*"|//.*|->|[<>]=|[\[\](){}<>]')
_BLOB = re.compile(r'([\w$.-]+)"?\s*:\s*"0x((?:[0-9A-Fa-f]{2})*+)"')
_LOWER_FIRST = "lower it to linalg first, with iree-opt --iree-stablehlo-input-transformation-pipeline"


class Source:
    """A text, and the position of each offset in it."""

    def __init__(self, name: str, text: str) -> None:
        self.name = SourceName(name, text)
        self._line_starts = [0, *(match.end() for match in re.finditer("\n", text))]

    def position(self, offset: int) -> Position:
        line = bisect_right(self._line_starts, offset)
        return Position(self.name, line, offset - self._line_starts[line - 1] + 1)

    def check_nesting(self, limit: int) -> None:
        """Refuse deep nesting before a recursive parser meets it."""
        depth = 0
        for match in _BRACKET_OR_SKIPPED.finditer(self.name.text):
            if match.end() - match.start() == 1:
                depth = depth + 1 if match[0] in "([{<" else max(0, depth - 1)
            if depth > limit:
                raise Error(
                    f"brackets are nested more than {limit} deep",
                    self.position(match.start()),
                    fix="raise the limit with --max-nesting",
                )


class LocatingParser(FullLocationParser):
    def __init__(self, context: Context, source: Source) -> None:
        self.source = source
        super().__init__(context, source.name.text, source.name)

    def parse_operation(self) -> Operation:
        start = self.source.position(self._current_token.span.start)
        try:
            op = super().parse_operation()
        except (ParseError, RecursionError, MemoryError):
            raise
        except Error as error:
            raise error.locate(start) from None
        except Exception as error:  # xDSL reports some malformed ops through whatever fails first
            raise Error(f"this op is malformed: {error or type(error).__name__}", start) from None
        if not names_a_line(op.location):
            op.location = start.location
        return op

    def parse_dense_int_or_fp_elements_attr(self, type: Any) -> DenseIntOrFPElementsAttr:
        return parse_dense(self, type)

    def _parse_builtin_dense_resource_attr(self) -> Any:
        """As plain dense elements. xDSL would keep the bytes in one table for the whole process."""
        return parse_resource(self, self._blobs)

    @cached_property
    def _blobs(self) -> dict[str, str]:
        return dict(_BLOB.findall(self.source.name.text.rpartition("{-#")[2]))

    def _parse_resource(self, dialect_name: str, interface: Any) -> None:
        self.parse_identifier_or_str_literal()
        self.parse_punctuation(":")
        self.parse_str_literal()

    def _get_op_by_name(self, name: str) -> type[Operation]:
        if op_type := self.ctx.get_optional_op(name, dialect_stack=self._parser_state.dialect_stack):
            return op_type
        prefix = name.partition(".")[0] + "."
        if prefix in ("stablehlo.", "mhlo.", "chlo."):
            raise Error(f"{name} is StableHLO, which tilec does not read", fix=_LOWER_FIRST)
        siblings = [op.name for op in self.ctx.loaded_ops if op.name.startswith(prefix)]
        raise Error(f"unknown op '{name}'", fix=suggest(name, siblings) if siblings else None)


def parse_module(context: Context, text: str, name: str, options: Options | None = None) -> ModuleOp:
    source = Source(name, text)
    source.check_nesting((options or Options()).max_nesting)
    if not re.search(r"^\s*(?!//)\S", text, re.MULTILINE):
        raise Error("there is no IR here", Position(name), fix="write a func.func")
    try:
        module = LocatingParser(context, source).parse_module()
    except ParseError as error:
        span = error.refs[0][0] if isinstance(error, MultipleSpansParseError) and error.refs else error.span
        raise Error(error.msg.strip(), source.position(min(span.start, len(text)))) from None
    except RecursionError:
        raise Error("this IR is nested too deeply to parse", Position(name), fix="flatten it") from None
    if not names_a_line(module.location):
        module.location = Position(source.name, 1, 1).location
    return module


class ExactPrinter(Printer):
    def print_attribute(self, attribute: Attribute) -> None:
        if isinstance(attribute, DenseIntOrFPElementsAttr):
            print_dense(self, attribute)
        else:
            super().print_attribute(attribute)


def text_of(op: Operation, *, generic: bool = False, locations: bool = False) -> str:
    ExactPrinter(stream := StringIO(), print_generic_format=generic, print_debuginfo=locations).print_op(op)
    return stream.getvalue()


class _ModuleWithLocations(ModuleOp):
    def __str__(self) -> str:
        return text_of(self, locations=True)


def printing_locations(module: ModuleOp) -> ModuleOp:
    """`module`'s contents, moved into a module whose `str` shows each op's source location."""
    located = _ModuleWithLocations(module.detach_region(0), module.attributes, module.sym_name)
    located.location = module.location
    return located
