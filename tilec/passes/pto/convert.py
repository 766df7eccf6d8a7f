"""Turns each launch into a kernel, and each of its blocks into one tile."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects import scf
from xdsl.dialects.builtin import ModuleOp, TensorType
from xdsl.ir import Block, Operation, SSAValue
from xdsl.passes import ModulePass
from xdsl.rewriter import Rewriter

from tilec.dialects import pto, tile
from tilec.dialects.config import chip_of
from tilec.dialects.pto import Layout, Location, tile_of
from tilec.hardware.pto import PtoChip
from tilec.ir.builder import Builder
from tilec.ir.rewriting import erase_unused, ops_in
from tilec.passes.pto.arithmetic import RULES, vec_type
from tilec.passes.pto.transfers import Transfers
from tilec.passes.tile.accumulators import accumulators_in
from tilec.support.diagnostics import Error, position_of


@dataclass(frozen=True)
class ConvertTileToPto(ModulePass):
    """Turn each `tile.launch` into a draft `pto.kernel`, with a tile of its exact shape for each block.

    A block that only a matmul reads is loaded straight into `left` or `right`, and a transposed load becomes
    a column-major one. Needs `pto-expand-functions` and `pto-peel-chains` first.
    """

    name = "convert-tile-to-pto"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        for launch in ops_in(op, tile.LaunchOp):
            convert_launch(launch)


def convert_launch(launch: tile.LaunchOp) -> pto.KernelOp:
    kernel = Builder.before(launch).insert(pto.KernelOp(launch.counts, draft=True))
    converter = _Converter(launch, kernel)
    for old, new in zip(launch.indices, kernel.indices, strict=True):
        new.name_hint = old.name_hint
        old.replace_all_uses_with(new)
    converter.convert_block(launch.body.block)
    Rewriter.erase_op(launch)
    erase_unused(kernel)
    return kernel


class _Converter:
    """Index ops move into the kernel as they are; block ops are rebuilt there."""

    def __init__(self, launch: tile.LaunchOp, kernel: pto.KernelOp) -> None:
        self.builder = Builder.at_end(kernel.body.block)
        self.transfers = Transfers(self.builder, kernel, chip_of(kernel, PtoChip))
        self.tiles: dict[SSAValue, SSAValue] = {}
        self.unfinished = {
            value for accumulator in accumulators_in(launch) for value in accumulator.values[:-1]
        }

    def __getitem__(self, value: SSAValue) -> SSAValue:
        return self.tiles.get(value, value)

    def convert_block(self, block: Block) -> None:
        for op in list(block.ops):
            self.builder.at = position_of(op)
            match op:
                case scf.YieldOp():
                    pass
                case scf.ForOp():
                    self._convert_loop(op)
                case scf.IfOp():
                    self._convert_branches(op)
                case tile.LoadOp():
                    self._convert_load(op)
                case tile.StoreOp():
                    self.transfers.store_block(op, self[op.value])
                case tile.MatmulOp():
                    self._convert_matmul(op)
                case tile.AccumulatorOp():
                    self._convert_accumulator(op)
                case tile.TensorOp() if op.result not in self.tiles:
                    self._convert_arithmetic(op)
                case _ if not isinstance(op, tile.TensorOp):
                    op.detach()
                    self.builder.insert(op)

    def _bind(self, block: SSAValue, value: SSAValue) -> None:
        """A finished sum leaves the accumulator at once."""
        value.name_hint = value.name_hint or block.name_hint
        is_finished = tile_of(value).location is Location.ACC and block not in self.unfinished
        self.tiles[block] = self._moved(value, Location.VEC) if is_finished else value

    def _moved(self, value: SSAValue, location: Location) -> SSAValue:
        type = tile_of(value)
        return (
            value if type.location is location else self.builder.value(pto.TMovOp(value, type.at(location)))
        )

    def _convert_arithmetic(self, op: tile.TensorOp) -> None:
        rule = RULES.find(type(op))
        if rule is None:
            raise Error(f"PTO has no op for {op.name} on blocks", op, fix="lower it with tilec-lower")
        self._bind(op.result, rule(self, op))

    def _convert_load(self, op: tile.LoadOp) -> None:
        block, order = op.result, Layout.ROW_MAJOR
        user = block.get_user_of_unique_use()
        if isinstance(user, tile.TransposeOp):
            block, order = user.result, Layout.COL_MAJOR
        wanted = {_location_of(use.operation, use.index) for use in block.uses}
        location = wanted.pop() if len(wanted) == 1 else Location.VEC
        self._bind(block, self.transfers.load_block(op, vec_type(block).at(location), order))

    def _convert_accumulator(self, op: tile.AccumulatorOp) -> None:
        if op.result not in self.unfinished:
            self._bind(op.result, self.builder.value(pto.TExpandSOp(0, vec_type(op.result))))
        elif any(isinstance(use.operation, scf.ForOp) for use in op.result.uses):
            raise Error(
                "PTO cannot start a loop with an empty accumulator", op, fix="run pto-peel-chains first"
            )

    def _convert_matmul(self, op: tile.MatmulOp) -> None:
        lhs, rhs = self._moved(self[op.lhs], Location.LEFT), self._moved(self[op.rhs], Location.RIGHT)
        if op.into is None or isinstance(op.into.owner, tile.AccumulatorOp):
            product = pto.TMatmulOp(lhs, rhs, vec_type(op.result).at(Location.ACC))
        else:
            product = pto.TMatmulAccOp(lhs, rhs, self[op.into])
        self._bind(op.result, self.builder.value(product))

    def _convert_loop(self, op: scf.ForOp) -> None:
        body = op.body.block
        assert body.last_op is not None
        index, *arguments = body.args
        carried = [self[value] for value in op.iter_args]
        with self.builder.loop(
            op.ub, start=op.lb, step=op.step, carried=carried, name=index.name_hint
        ) as loop:
            index.replace_all_uses_with(loop.index)
            self._bind_all(arguments, loop.carried)
            self.convert_block(body)
            loop.carried = [self[value] for value in body.last_op.operands]
        self.builder.at = position_of(op)
        self._bind_all(op.results, loop.results)

    def _bind_all(self, old: Sequence[SSAValue], new: Sequence[SSAValue]) -> None:
        for value, replacement in zip(old, new, strict=True):
            if isinstance(value.type, TensorType):
                self._bind(value, replacement)
            else:
                value.replace_all_uses_with(replacement)

    def _convert_branches(self, op: scf.IfOp) -> None:
        if op.results:
            raise Error("an scf.if on blocks has no results", op, fix="store from inside its branches")
        with self.builder.when(op.cond) as branch:
            self.convert_block(op.true_region.block)
        for block in op.false_region.blocks:
            with self.builder.otherwise(branch):
                self.convert_block(block)


def _location_of(user: Operation, operand: int) -> Location:
    return (
        (Location.LEFT, Location.RIGHT, Location.VEC)[operand]
        if isinstance(user, tile.MatmulOp)
        else Location.VEC
    )
