"""Block text as a tree. The grammar is in `grammar.lark`."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache
from importlib import resources
from typing import Any, TypeVar

from lark import Lark, Token, Transformer, UnexpectedCharacters, UnexpectedToken, v_args

from tilec.ir.text import Source
from tilec.support.diagnostics import Error, Position, suggest

T = TypeVar("T")

_MOST_DIGITS = 40
_DESCRIPTIONS = {"NAME": "a name", "NUMBER": "a number", "$END": "the end of the file"}
_OPERATORS = {"PLUS", "MINUS", "STAR", "SLASH", "PERCENT"}


@dataclass(frozen=True)
class Word:
    """A name, a keyword or an operator."""

    text: str
    at: Position

    def __str__(self) -> str:
        return self.text


@dataclass(frozen=True)
class Numeral:
    value: int
    at: Position


@dataclass(frozen=True)
class Infix:
    """Operators of one precedence, applied from left to right."""

    first: Expression
    rest: list[tuple[Word, Expression]]

    @property
    def at(self) -> Position:
        return self.first.at


Expression = Word | Numeral | Infix


@dataclass(frozen=True)
class Definition:
    """`var name = value`, or the attribute `name : value`."""

    name: Word
    value: Expression


@dataclass(frozen=True)
class Dimension:
    name: Word
    attributes: list[Definition]


@dataclass(frozen=True)
class Declaration:
    name: Word
    dimensions: list[Dimension]
    attributes: list[Definition]


@dataclass(frozen=True)
class Distribution:
    """For each axis of a tensor, the axes of the core grid that it is spread over."""

    name: Word
    axes: list[list[Numeral]]


@dataclass(frozen=True)
class Operand:
    name: Word
    level: Word | None = None


@dataclass(frozen=True)
class ArgumentList:
    """What stands in parentheses: a loop's partition, or all that an instruction takes."""

    operands: list[Operand]
    attributes: list[Definition]


@dataclass(frozen=True)
class Statement:
    keyword: Word
    clauses: list[ArgumentList]
    body: list[Statement]


@dataclass(frozen=True)
class Section:
    keyword: Word
    entries: list[Any]


@dataclass(frozen=True)
class Kernel:
    name: Word
    parameters: list[Word]
    sections: list[Section]

    def entries(self, keyword: str, kind: type[T]) -> list[T]:
        sections = (section for section in self.sections if section.keyword.text == keyword)
        return [entry for section in sections for entry in _only(kind, section.entries)]


def _only(kind: type[T], items: Iterable[object]) -> list[T]:
    return [item for item in items if isinstance(item, kind)]


@v_args(inline=True)
class _ToTree(Transformer[Token, list[Kernel | Section | Definition]]):
    def __init__(self, source: Source) -> None:
        super().__init__()
        self.source = source

    def __default_token__(self, token: Token) -> Word:
        return Word(str(token), self.source.position(token.start_pos or 0))

    def _listed(self, *items: Any) -> list[Any]:
        return list(items)

    start = names = grid_axes = body = _listed
    var = attribute = staticmethod(Definition)
    operand = staticmethod(Operand)

    def name(self, word: Word) -> Word:
        return word

    def number(self, word: Word) -> Numeral:
        base = 16 if "x" in word.text.lower() else 10
        digits = word.text[2 * (base == 16) :].lstrip("0")[:_MOST_DIGITS]  # enough to be refused as too large
        return Numeral(int(digits or "0", base), word.at)

    def sum(self, first: Expression, *rest: Any) -> Infix:
        return Infix(first, list(zip(rest[::2], rest[1::2], strict=True)))

    product = sum

    def kernel(self, name: Word, parameters: list[Word], *sections: Section) -> Kernel:
        return Kernel(name, parameters, list(sections))

    def section(self, keyword: Word, *entries: Any) -> Section:
        return Section(keyword, list(entries))

    def declaration(self, name: Word, *parts: Any) -> Declaration:
        return Declaration(name, _only(Dimension, parts), _only(Definition, parts))

    def dimension(self, name: Word, *attributes: Definition) -> Dimension:
        return Dimension(name, list(attributes))

    def placement(self, name: Word, *axes: list[Numeral]) -> Distribution:
        return Distribution(name, list(axes))

    def clause(self, *parts: Any) -> ArgumentList:
        return ArgumentList(_only(Operand, parts), _only(Definition, parts))

    def statement(self, keyword: Word, *parts: Any) -> Statement:
        return Statement(keyword, list(parts[:-1]), parts[-1])

    def call(self, name: Word, clause: ArgumentList) -> Statement:
        return Statement(name, [clause], [])


@cache
def _parser() -> Lark:
    return Lark(
        resources.files("tilec.frontends.block").joinpath("grammar.lark").read_text("utf-8"), parser="lalr"
    )


def read(source: Source) -> list[Kernel | Section | Definition]:
    """The kernels in a text, or the pieces of a kernel if that is all it holds."""
    text = source.name.text
    try:
        return _ToTree(source).transform(_parser().parse(text))
    except UnexpectedCharacters as error:
        at = source.position(error.pos_in_stream or 0)
        raise Error(f"{error.char!r} means nothing in Block", at, fix="comments start with //") from None
    except UnexpectedToken as error:
        raise _unexpected(error, source) from None


def _unexpected(error: UnexpectedToken, source: Source) -> Error:
    def spell(terminal: str) -> str:
        return _DESCRIPTIONS.get(terminal) or f"'{_parser().get_terminal(terminal).pattern.value}'"

    token, ended = error.token, error.token.type == "$END"
    wanted = sorted(map(spell, (error.accepts or error.expected) - _OPERATORS))
    keywords = [each.strip("'") for each in wanted if each[1].isalpha() and each[0] == "'"]
    message = f"expected {' or '.join(wanted)}, not {spell('$END') if ended else repr(str(token)[:40])}"
    at = source.position((token.end_pos if ended else token.start_pos) or 0)
    misspelt = token.type == "NAME" and keywords
    return Error(message, at, fix=suggest(str(token), keywords) if misspelt else None, kind="syntax")
