"""Turns each launch into a kernel, and each of its blocks into one tile."""

from __future__ import annotations

from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects import scf
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Operation, SSAValue
from xdsl.passes import ModulePass

from tilec.dialects import pto, tile
from tilec.dialects.config import chip_of
from tilec.dialects.pto import Layout, Location, tile_of
from tilec.hardware.pto import PtoFamilyChip
from tilec.ir.builder import Builder
from tilec.ir.rewriting import erase_unused, ops_in
from tilec.passes.pto.arithmetic import RULES, vec_type
from tilec.passes.pto.transfers import Transfers
from tilec.passes.tile.accumulators import accumulators_in
from tilec.passes.tile.cut_blocks.pieces import is_block
from tilec.passes.tile.rebuild import Rebuilder
from tilec.support.diagnostics import Error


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
    _PtoConverter(launch, kernel).rebuild_launch(launch, kernel.indices)
    erase_unused(kernel)
    return kernel


class _PtoConverter(Rebuilder[Builder]):
    def __init__(self, launch: tile.LaunchOp, kernel: pto.KernelOp) -> None:
        super().__init__(Builder.at_end(kernel.body.block))
        self.transfers = Transfers(self.builder, kernel, chip_of(kernel, PtoFamilyChip))
        self.tiles: dict[SSAValue, SSAValue] = {}
        self.unfinished = {
            value for accumulator in accumulators_in(launch) for value in accumulator.values[:-1]
        }

    def __getitem__(self, value: SSAValue) -> SSAValue:
        return self.tiles.get(value, value)

    def rebuild_loop(self, op: scf.ForOp) -> None:
        self.copy_loop(op, self._carried_by, self._define)

    def _carried_by(self, op: Operation) -> list[SSAValue]:
        return [self[value] for value in (op.iter_args if isinstance(op, scf.ForOp) else op.operands)]

    def _define(self, old: SSAValue, new: SSAValue) -> None:
        if is_block(old):
            self._bind(old, new)
        else:
            old.replace_all_uses_with(new)

    def rebuild_primitive(self, op: Operation) -> None:
        match op:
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


def _location_of(user: Operation, operand: int) -> Location:
    return (
        (Location.LEFT, Location.RIGHT, Location.VEC)[operand]
        if isinstance(user, tile.MatmulOp)
        else Location.VEC
    )
