"""Recursion on the heap, for walks that go as deep as a program is long."""

from collections.abc import Generator
from typing import Any, TypeAlias, TypeVar

T = TypeVar("T")

Recursive: TypeAlias = Generator["Recursive[Any]", Any, T]
"""A call that makes its own recursive calls by yielding them: `left = yield visit(node.left)`."""


def trampoline(call: Recursive[T]) -> T:
    """Run `call` to its end. An exception leaves at once, without passing through the suspended callers."""
    stack: list[Recursive[Any]] = [call]
    result: Any = None
    while stack:
        try:
            stack.append(stack[-1].send(result))
            result = None
        except StopIteration as returned:
            stack.pop()
            result = returned.value
    return result
