"""Evaluates whole-tensor ops one by one, and launches block by block."""

from __future__ import annotations

import itertools
from abc import abstractmethod
from collections import Counter
from collections.abc import Mapping, MutableMapping
from copy import deepcopy
from typing import Any, ClassVar, cast

import numpy as np
from xdsl.ir import Operation, SSAValue

from tilec.codegen.printer import Rules
from tilec.codegen.translator import Translator, tensors_of
from tilec.dialects import tile
from tilec.dialects.tile.arrays import Array, dtype_of
from tilec.dialects.tile.indexing import checked_index
from tilec.interpreter import host
from tilec.interpreter.host import Tensor
from tilec.interpreter.reference.semantics import evaluate
from tilec.support.diagnostics import Error


class BlockTranslator(Translator):
    rules: ClassVar[Rules] = Rules()


@BlockTranslator.rules.on(tile.TensorOp, tile.AccumulatorOp)
def _translate_compute(out: BlockTranslator, op: Operation) -> None:
    out.define(op.results[0], f"machine.compute({out.arguments([out.capture(op), *op.operands])})")


@BlockTranslator.rules.on(tile.IndexedOp)
def _translate_access(out: BlockTranslator, op: tile.IndexedOp) -> None:
    access = f"{out.capture(op)}, {out[op.tensor]}, [{out.arguments(op.origin)}]"
    if isinstance(op, tile.StoreOp):
        out.line(f"machine.store({access}, {out[op.value]})")
    else:
        out.define(op.results[0], f"machine.{'load' if isinstance(op, tile.LoadOp) else 'lookup'}({access})")


@BlockTranslator.rules.on(tile.EntryOp)
def _translate_entry(out: BlockTranslator, op: tile.EntryOp) -> None:
    graph = op.graph_op.graph
    entries = graph.entries
    depth = [entries["k_start"] // graph.tile[2], -(-entries["k_end"].astype(int) // graph.tile[2])]
    table = np.stack([*graph.positions, *depth, entries["role"]], axis=1).tolist()
    out.line(f"{', '.join(map(out.name, op.results))} = {out.capture(table)}[{out[op.step]}]")


class Evaluator(host.Machine[Tensor]):
    """Walks a `tile` program. Translated launches also call `load`, `store` and `lookup`."""

    def __init__(self, run: host.Run) -> None:
        super().__init__(run)
        self._reads = Counter[SSAValue]()

    @abstractmethod
    def compute(self, op: Operation, *operands: Any) -> Tensor: ...

    def launch(self, op: Operation, tensors: Mapping[SSAValue, Tensor]) -> None:
        if isinstance(op, tile.TensorOp):
            self._run_op(op, cast(MutableMapping[SSAValue, Tensor], tensors))
        elif isinstance(op, tile.LaunchOp):
            self._run_items(op, tensors)
        else:
            raise Error(
                f"the reference target evaluates tile ops, not {op.name}", fix="name a chip as target"
            )

    def _run_op(self, op: tile.TensorOp, tensors: MutableMapping[SSAValue, Tensor]) -> None:
        # NumPy's result may be a view of its operand, which a later launch must not change.
        operands = [deepcopy(tensors[v]) if tile.is_writable(v) else tensors[v] for v in op.operands]
        tensors[op.result] = self.compute(op, *operands)
        self.run.stats.ops[op.name] += 1
        for value in op.operands:
            self._reads[value] += 1
            if self._reads[value] == value.uses.get_length():
                del tensors[value], self._reads[value]

    def _run_items(self, op: tile.LaunchOp, tensors: Mapping[SSAValue, Tensor]) -> None:
        used = tensors_of(op)
        body = BlockTranslator().translate(op.body.block, ["machine", *op.indices, *used])
        with body.locating_errors():
            for item in itertools.product(*map(range, op.counts)):
                body.function(self, *item, *(tensors[value] for value in used))
        self.run.stats.ops += body.take_counts()


class Machine(Evaluator[Array], host.FlatMachine):
    def read(self, tensor: Array) -> Array:
        """Read-only, so that the host copies it: results may share memory here."""
        return np.broadcast_to(tensor, tensor.shape)

    def compute(self, op: Operation, *operands: Any) -> Array:
        result = evaluate(op, *operands)
        if isinstance(op, tile.MatmulOp):
            self.run.stats.matmul_macs += result.size * operands[0].shape[-1]
        return result

    def load(self, op: tile.LoadOp, tensor: Array, origin: list[int]) -> Array:
        window = window_of(op, tensor, origin)
        block = self.allocate(tile.type_of(op.result))
        block[: window.shape[0], : window.shape[1]] = window
        self.run.stats.dram_read_bytes += window.size * dtype_of(tile.element_of(op.result)).itemsize
        return block

    def store(self, op: tile.StoreOp, tensor: Array, origin: list[int], block: Array) -> None:
        window = window_of(op, tensor, origin)
        with np.errstate(all="ignore"):
            window[...] = block[: window.shape[0], : window.shape[1]]
        self.run.stats.dram_write_bytes += window.nbytes

    def lookup(self, op: tile.LookupOp, tensor: Array, position: list[int]) -> int:
        _check_inside(tensor, position)
        entry = tensor[tuple(position)]
        return checked_index(float(entry), op.below) if op.below else int(entry)


def _check_inside(tensor: Array, origin: list[int]) -> None:
    if not all(0 <= index < size for index, size in zip(origin, tensor.shape, strict=True)):
        raise Error(f"{origin} is outside a tensor of {tile.spell_shape(tensor.shape)}", kind="out-of-bounds")


def window_of(op: tile.BlockAccessOp, tensor: Array, origin: list[int]) -> Array:
    """The part of `tensor` under a block, as a view with two axes."""
    _check_inside(tensor, origin)
    missing = max(0, 2 - tensor.ndim)
    index: list[Any] = [0] * missing + origin
    for axis, size, step in zip((op.row_axis or 0, -1), tile.shape_of(op.block), op.steps, strict=True):
        index[axis] = slice(index[axis], index[axis] + size * step, step)
    return tensor[(np.newaxis,) * missing][tuple(index)]
