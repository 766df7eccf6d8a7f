"""Routes each tile to where it is needed, along the paths that the chip has."""

from dataclasses import dataclass

from xdsl.dialects.builtin import UnitAttr
from xdsl.ir import Operation, SSAValue
from xdsl.rewriter import Rewriter

from tilec.dialects import pto, tile
from tilec.dialects.pto import Core, Layout, Location, TileType, tile_of
from tilec.hardware.ascend import AscendChip, fractal_side
from tilec.ir import rewriting
from tilec.ir.builder import Builder
from tilec.ir.rewriting import erase_unused, ops_in
from tilec.passes.pto.ascend.drafts import EXCHANGE, DraftPass, Turns, buffering, move_origin
from tilec.passes.pto.transfers import Transfers
from tilec.support.diagnostics import Error
from tilec.support.rounding import round_up


@dataclass(frozen=True)
class StageOperands(DraftPass):
    """Load the operands of matmuls into `mat`, and extract them in steps along K that fill half of L0.

    A sum that is only stored, or rounded and stored, leaves straight from the accumulator. Any other tile that
    passes between the cube core and the vector cores goes through an exchange: two slots of DRAM for each core.
    """

    name = "pto-stage-operands"

    def rewrite(self, kernel: pto.KernelOp, chip: AscendChip) -> None:
        router = _Router(kernel, chip)
        for op in ops_in(kernel, pto.MatmulOperation):
            router.stage(op)
        erase_unused(kernel)
        for op in ops_in(kernel, pto.TMovOp):
            if tile_of(op.input).location is Location.ACC:
                router.drain(op)
        router.alternate_slots()


class _Router:
    def __init__(self, kernel: pto.KernelOp, chip: AscendChip) -> None:
        self.kernel, self.chip = kernel, chip
        self.staged: dict[SSAValue, SSAValue] = {}
        self.loads: dict[Operation, pto.TLoadOp] = {}
        """The load that follows each store to an exchange."""

    def stage(self, op: pto.MatmulOperation) -> None:
        left, right, builder = self._in_mat(op.lhs), self._in_mat(op.rhs), Builder.before(op)
        (m, k), n, element = tile_of(left).valid, tile_of(right).valid[1], tile_of(left).element_type
        total, step = op.accumulator if isinstance(op, pto.TMatmulAccOp) else None, self._step(op)
        for start in range(0, k, step):
            depth = min(step, k - start)
            lhs = builder.value(
                pto.TExtractOp(left, (0, start), TileType((m, depth), element, Location.LEFT))
            )
            rhs = builder.value(
                pto.TExtractOp(right, (start, 0), TileType((depth, n), element, Location.RIGHT))
            )
            type = tile_of(op.result)
            total = builder.value(
                pto.TMatmulOp(lhs, rhs, type) if total is None else pto.TMatmulAccOp(lhs, rhs, total)
            )
        assert total is not None
        rewriting.replace(op, total)

    def _step(self, op: pto.MatmulOperation) -> int:
        size, buffers = tile_of(op.lhs).data_type.bytes(1), self.chip.buffers
        side = fractal_side(size)
        m, n = (round_up(extent, side) for extent in tile_of(op.result).valid)
        depth = min(buffers.left // m, buffers.right // n) // (size * buffering(op))
        return max(depth // side, 1) * side

    def _in_mat(self, operand: SSAValue) -> SSAValue:
        source = operand.owner.input if isinstance(operand.owner, pto.TMovOp) else operand
        if source not in self.staged:
            self.staged[source] = self._load_mat(source)
        return self.staged[source]

    def _load_mat(self, source: SSAValue) -> SSAValue:
        type, load, builder = tile_of(source), source.owner, Builder.after_definition(source)
        if isinstance(load, pto.TLoadOp):
            descriptor = load.descriptor
            if descriptor.pitch <= self.chip.mat_pitch:
                staged = TileType(type.valid, type.element_type, Location.MAT, descriptor.order)
                return builder.value(
                    pto.TLoadOp(load.tensor, load.origin, staged, descriptor), source.name_hint
                )
            source = builder.value(pto.TLoadOp(load.tensor, load.origin, type.at(Location.VEC), descriptor))
        elif type.location not in (Location.VEC, Location.ACC):
            fix = "carry it as a vec tile, and move it just before the matmul"
            raise Error(
                f"a loop on {self.chip.name} cannot carry {type}", source, fix=fix, kind="tile-location"
            )
        elif type.location is Location.ACC:
            source = builder.value(pto.TMovOp(source, type.at(Location.VEC)))
        return self._exchanged(builder, source, TileType(type.valid, type.element_type, Location.MAT))

    def drain(self, move: pto.TMovOp) -> None:
        """Give the users of a sum that has moved to `vec` the sum itself, or else its copy on the vector cores."""
        if tile_of(move.result).location is not Location.VEC:
            return
        for user in [use.operation for use in move.result.uses]:
            rounds = isinstance(user, pto.TCvtOp) and self._store_can_round(user)
            for store in [use.operation for use in user.results[0].uses] if rounds else [user]:
                if isinstance(store, pto.TStoreOp) and store.descriptor.order is Layout.ROW_MAJOR:
                    store.operands[1] = move.input
            if rounds and user.results[0].first_use is None:
                Rewriter.erase_op(user)
        if move.result.first_use is not None:
            rewriting.replace(move, self._exchanged(Builder.before(move), move.input, tile_of(move.result)))

    def _store_can_round(self, op: pto.TCvtOp) -> bool:
        return f"{tile_of(op.input).element_type} {tile_of(op.result).element_type}" in self.chip.types.store

    def _exchanged(self, builder: Builder, value: SSAValue, type: TileType) -> SSAValue:
        transfers, origin = Transfers(builder, self.kernel, self.chip), (0, self.kernel.indices[0], 0, 0)
        tensor = transfers.scratch(type, (buffering(self.kernel), *self.kernel.counts))
        assert isinstance(tensor.owner, tile.AllocOp)
        tensor.name_hint, tensor.owner.attributes[EXCHANGE] = "exchange", UnitAttr()
        store = transfers.store(value, tensor, origin, type.valid[1])
        result = transfers.load(tensor, origin, type, type.valid[1])
        assert isinstance(result.owner, pto.TLoadOp)
        self.loads[store] = result.owner
        return result

    def alternate_slots(self) -> None:
        turns = Turns(self.kernel)
        for core in Core if buffering(self.kernel) > 1 else ():
            stores = [op for op in self.loads if (pipe := pto.pipe_of(op)) and pipe.core is core]
            for store, turn in turns.of(stores).items():
                assert isinstance(store, pto.TStoreOp)
                move_origin(store, 0, turn)
                move_origin(self.loads[store], 0, turn)
