"""Rules for matrix products and the contractions that come down to one."""

from __future__ import annotations

import string
from collections.abc import Sequence
from typing import Any

import numpy as np

from tilec.dialects import tile
from tilec.frontends.numpy.graph import Graph
from tilec.frontends.numpy.promotion import BOOL, common_dtype, lift
from tilec.frontends.numpy.shapes import axes_of
from tilec.frontends.numpy.traced import Traced, rule, unsupported
from tilec.ir.algebra import Labels
from tilec.support.diagnostics import Error


def factors(graph: Graph, *operands: Any) -> list[Traced]:
    if (dtype := common_dtype(*operands)) == BOOL:
        unsupported("a product of Boolean matrices", fix="convert them with astype")
    return [lift(graph, x, dtype) for x in operands]


@rule(np.matmul, getattr(np.linalg, "matmul", np.matmul))
def matmul(graph: Graph, a: Any, b: Any, order: str | None = None, split_k: int | None = None) -> Traced:
    a, b = factors(graph, a, b)
    lhs, rhs = graph.matmul_operands(a.value, b.value)
    lhs = graph.reshape(lhs, (1, a.size)) if a.ndim == 1 else lhs
    rhs = graph.reshape(rhs, (b.size, 1)) if b.ndim == 1 else rhs
    op = tile.MatmulOp(lhs, rhs, graph.element(a.dtype))
    op.schedule(order, split_k)
    *batch, rows, columns = op.shape
    return a.like(graph.reshape(graph.emit(op), [*batch, *[rows] * (a.ndim > 1), *[columns] * (b.ndim > 1)]))


@rule(np.dot)
def _dot(graph: Graph, a: Any, b: Any) -> Any:
    a, b = factors(graph, lift(graph, a), lift(graph, b))  # here, even Python's numbers are strong
    if not (a.ndim and b.ndim):
        return a * b
    return matmul(graph, a, b) if b.ndim <= 2 else _tensordot(graph, a, b, (-1, -2))


rule(np.vdot)(lambda graph, a, b: _dot(graph, np.ravel(a), np.ravel(b)))


@rule(np.inner)
def _inner(graph: Graph, a: Any, b: Any) -> Any:
    return _tensordot(graph, a, b, (-1, -1)) if np.ndim(a) and np.ndim(b) else _dot(graph, a, b)


@rule(np.outer)
def _outer(graph: Graph, a: Any, b: Any) -> Any:
    return lift(graph, a).reshape(-1, 1) * lift(graph, b).reshape(1, -1)


@rule(np.tensordot)
def _tensordot(graph: Graph, a: Any, b: Any, axes: Any = 2) -> Traced:
    a, b = factors(graph, a, b)
    of_a, of_b = (range(-axes, 0), range(axes)) if isinstance(axes, int) else axes
    paired = dict(zip(axes_of(of_b, b.ndim), axes_of(of_a, a.ndim), strict=True))
    left, right = [*range(a.ndim)], [paired.get(axis, a.ndim + axis) for axis in range(b.ndim)]
    return _contract(a, left, b, right, [label for label in left + right if label not in paired.values()])


def _contract(a: Traced, left: Labels, b: Traced, right: Labels, result: Labels) -> Traced:
    for label in set(left) & set(right) - set(result):
        if (ours := a.shape[left.index(label)]) != (theirs := b.shape[right.index(label)]):
            raise Error(f"cannot contract an axis of {ours} with one of {theirs}", fix="make the two equal")
    return a.like(a.graph.contract(a.value, left, b.value, right, result))


def _sum_unused(x: Traced, labels: Labels, needed: Labels) -> tuple[Traced, Labels]:
    unused = [axis for axis, label in enumerate(labels) if label not in needed]
    return x.like(x.graph.reduce("sum", x.value, unused)), [label for label in labels if label in needed]


def _read_subscripts(subscripts: str, ranks: Sequence[int]) -> tuple[list[Labels], Labels]:
    """The labels of each operand and of the result. Axes under an ellipsis are numbered from the right."""
    inputs, arrow, output = subscripts.replace(" ", "").partition("->")
    terms = inputs.split(",")
    if not arrow:
        output = "..." + "".join(c for c in sorted(inputs) if c.isalpha() and inputs.count(c) == 1)

    def labels(term: str, hidden: int) -> Labels:
        before, ellipsis, after = term.partition("...")
        return [*before, *range(-hidden if ellipsis else 0, 0), *after]

    hidden = [rank - len(term.replace("...", "")) for term, rank in zip(terms, ranks, strict=False)]
    operands, result = [*map(labels, terms, hidden)], labels(output, max(hidden))
    known = {label for each in operands for label in each}
    letters = {label for label in known if isinstance(label, str)}
    fits = len(terms) == len(ranks) and [*map(len, operands)] == [*ranks] and known - letters <= {*result}
    if not fits or not known >= {*result} or not letters <= {*string.ascii_letters}:
        raise Error(f"'{subscripts}' does not fit operands of rank {[*ranks]}", fix="give each axis a letter")
    if any(len({*each}) < len(each) for each in (*operands, result)):
        unsupported("np.einsum over a diagonal", fix="multiply by np.eye and sum")
    return operands, result


@rule(np.einsum)
def _einsum(graph: Graph, subscripts: Any, *operands: Any, optimize: Any = False) -> Traced:
    if not isinstance(subscripts, str):
        unsupported("np.einsum with lists of axes", fix="give the subscripts as a string")
    product, *others = arrays = factors(graph, *operands)
    (labels, *pending), result = _read_subscripts(subscripts, [x.ndim for x in arrays])
    for factor in others:
        right = pending.pop(0)
        later = [*result, *(label for each in pending for label in each)]
        product, labels = _sum_unused(product, labels, [*later, *right])
        factor, right = _sum_unused(factor, right, [*later, *labels])
        kept = [label for label in dict.fromkeys(later) if label in (*labels, *right)]
        product, labels = _contract(product, labels, factor, right, kept), kept
    if not others and isinstance(only := operands[0], Traced) and len(labels) == len(result) > 0:
        return only.view(graph.arrange(only.value, labels, result))
    product, labels = _sum_unused(product, labels, result)
    return product.like(graph.arrange(product.value, labels, result))
