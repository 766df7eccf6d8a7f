"""Launches become kernels: work items become loops, and each primitive its instructions."""

from contextlib import ExitStack
from dataclasses import dataclass, replace

from xdsl.context import Context
from xdsl.dialects import scf
from xdsl.dialects.builtin import ModuleOp, f32
from xdsl.ir import Block, Operation, SSAValue
from xdsl.passes import ModulePass
from xdsl.rewriter import InsertPoint

from tilec.analysis.nki.iterations import Iterations, is_run_time
from tilec.dialects import nki, tile
from tilec.dialects.nki import Engine, EngineAttr
from tilec.ir.builder import Builder
from tilec.ir.integers import yielded
from tilec.ir.rewriting import erase_unused, gather_constants, ops_in
from tilec.passes.nki.blocks import (
    MOVED_BY,
    block_of,
    check_lowerable,
    fits_psum,
    is_widening,
    psum_accumulators,
)
from tilec.passes.nki.convert import elementwise, transfers
from tilec.passes.nki.convert.matmul import Operands, PsumAccumulator, add_product, product
from tilec.passes.nki.convert.tiles import OnChip, Strips, TileBuilder
from tilec.passes.tile.rebuild import Rebuilder
from tilec.support.diagnostics import Error


@dataclass(frozen=True)
class ConvertTileToNki(ModulePass):
    """Replaces each `tile.launch` by a `nki.kernel`. Run `nki-assign-layouts` first.

    A block's first dimension goes on the partitions, in as many tiles as that takes. Constants and
    broadcasts along the free dimension become operands of `tensor_scalar`, and widening casts vanish.
    """

    name = "convert-tile-to-nki"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        for launch in ops_in(op, tile.LaunchOp):
            convert(launch)


def convert(launch: tile.LaunchOp) -> nki.KernelOp:
    check_lowerable(launch)
    kernel = Builder.before(launch).insert(nki.KernelOp())
    builder = TileBuilder(kernel)
    converter = _NkiConverter(builder, Iterations(launch))
    with ExitStack() as loops:
        indices = [
            loops.enter_context(builder.loop(count)).index if count > 1 else builder.constant(0)
            for count in launch.counts
        ]
        converter.rebuild_launch(launch, indices)
    gather_constants(kernel, InsertPoint.at_start(kernel.body.block))
    erase_unused(kernel)
    return kernel


def _mover(op: Operation | None) -> Engine | None:
    engine = op.attributes.get(MOVED_BY) if isinstance(op, tile.TransposeOp) else None
    return engine.data if isinstance(engine, EngineAttr) else None


def _is_handed_on(value: SSAValue, user: Operation) -> bool:
    """Whether a loop carries `value` in tiles that `user` may overwrite."""
    owner = value.owner
    is_carried = isinstance(owner.parent_op() if isinstance(owner, Block) else owner, scf.ForOp)
    return is_carried and value.has_one_use() and block_of(value) is user.parent


def _not_arranged(op: Operation) -> Error:
    return Error(f"this {op.name} has no layout yet", op, fix="run nki-assign-layouts first")


class _NkiConverter(Rebuilder[TileBuilder]):
    def __init__(self, builder: TileBuilder, iterations: Iterations) -> None:
        super().__init__(builder)
        self.in_psum = psum_accumulators(iterations)
        self.blocks: dict[SSAValue, OnChip] = {}
        self.sums: dict[SSAValue, PsumAccumulator] = {}
        self.open_sums: dict[SSAValue, int] = {}
        """The last value of each accumulator that is in PSUM now, and the banks that it holds."""

    def _block(self, value: SSAValue, user: Operation) -> OnChip:
        if value not in self.blocks:
            raise _not_arranged(user)
        return self.blocks[value]

    def _viewed(self, value: SSAValue) -> SSAValue | None:
        """What `value` is the transpose of, if that transpose moves nothing."""
        op = value.owner
        return op.input if isinstance(op, tile.TransposeOp) and _mover(op) is None else None

    def rebuild(self, op: Operation) -> None:
        if isinstance(op, tile.LookupOp) and op.table is None:
            op.result.replace_all_uses_with(transfers.load_register(self.builder, op))
        else:
            super().rebuild(op)

    def rebuild_primitive(self, op: Operation) -> None:
        b = self.builder
        b.hint = next((result.name_hint for result in op.results), None) or op.name.removeprefix("tile.")
        match op:
            case tile.LoadOp():
                self._load(op)
            case tile.StoreOp():
                self._store(op)
            case tile.AccumulatorOp():
                self._start_sum(op)
            case tile.MatmulOp():
                self._matmul(op)
            case tile.TransposeOp():
                if (engine := _mover(op)) is not None and op.result not in self.blocks:
                    self.blocks[op.result] = b.transpose(b.strips(self._block(op.input, op)), engine)
            case tile.IotaOp():
                self.blocks[op.result] = elementwise.iota(b, op)
            case tile.TensorOp():
                self.blocks[op.result] = self._compute(op, [self._block(each, op) for each in op.operands])

    def _compute(self, op: tile.TensorOp, operands: list[OnChip]) -> OnChip:
        b, element, extent = self.builder, tile.element_of(op.result), nki.extent(op.result)
        match op:
            case tile.FillOp():
                return b.constant_block(extent, op.number)
            case tile.CastOp():
                b.hint = op.result.name_hint or "result"
                return operands[0] if is_widening(op) else b.strips(operands[0], element)
            case tile.BroadcastOp():
                return elementwise.broadcast(b, operands[0], extent)
            case tile.ReduceOp():
                return elementwise.reduce(b, op, operands[0])
            case tile.SelectOp():
                return elementwise.select(b, op, *operands)
            case tile.ElementwiseOp():
                return elementwise.function(b, op, *operands)
            case _:
                raise Error(f"{op.name} is not a block primitive", op, fix="use it outside a launch")

    def _load(self, op: tile.LoadOp) -> None:
        user = op.result.get_user_of_unique_use()
        transposed = user is not None and _mover(user) is Engine.DMA
        result = user.results[0] if user is not None and transposed else op.result
        self.builder.hint = result.name_hint or f"{op.tensor.name_hint or 'input'}_tile"
        self.blocks[result] = transfers.load(self.builder, op, int(transposed))

    def _store(self, op: tile.StoreOp) -> None:
        vector = self._viewed(op.value) if 1 in tile.shape_of(op.value) else None
        block = self._block(op.value if vector is None else vector, op)
        strips = self.builder.strips(block, tile.element_of(op.value))
        transfers.store(self.builder, op, int(vector is not None), strips)

    def _start_sum(self, op: tile.AccumulatorOp) -> None:
        b, extent, values = self.builder, nki.extent(op.result), self.in_psum.get(op)
        if values and fits_psum(*extent, b.chip, sum(self.open_sums.values())):
            self.sums[op.result] = PsumAccumulator.allocate(b, extent)
            self.open_sums[values[-1]] = len(self.sums[op.result].banks)
        else:
            self.blocks[op.result] = b.constant_block(extent, 0.0)

    def _extend_sum(self, value: SSAValue, accumulator: PsumAccumulator) -> None:
        if self.open_sums.pop(value, None):
            self.builder.hint = value.name_hint or "product"
            self.blocks[value] = accumulator.evict(self.builder)
        else:
            self.sums[value] = accumulator

    def _matmul(self, op: tile.MatmulOp) -> None:
        if (stationary := self._viewed(op.lhs)) is None:
            raise _not_arranged(op)
        b = self.builder
        operands = Operands.of(
            b, self._block(stationary, op), self._block(op.rhs, op), tile.element_of(op.rhs)
        )
        if op.into is not None and op.into in self.sums:
            self._extend_sum(op.result, self.sums[op.into].plus(b, operands))
        else:
            into = None if op.into is None else self._block(op.into, op)
            is_own = op.into is not None and _is_handed_on(op.into, op)
            if is_own and isinstance(into, Strips) and into.element == f32:
                self.blocks[op.result] = add_product(b, operands, into)
            else:
                self.blocks[op.result] = product(b, operands, into)

    def rebuild_loop(self, op: scf.ForOp) -> None:
        """Carried blocks live in tiles made before the loop, which each iteration ends by updating."""
        b, (index, *arguments) = self.builder, op.body.block.args
        carried = list(zip(op.iter_args, arguments, yielded(op.body.block), op.results, strict=True))
        updates: list[tuple[Strips, SSAValue]] = []
        for initial, argument, following, result in carried:
            if initial not in self.sums:
                b.hint = argument.name_hint or "carried"
                home = self._block(initial, op)
                if not isinstance(home, Strips) or not _is_handed_on(initial, op):
                    home = b.copy(home, tile.element_of(initial))
                self.blocks[argument] = self.blocks[result] = home
                updates.append((home, following))
        with b.loop(op.ub, start=op.lb, step=op.step, name=index.name_hint) as loop:
            # A flag's loop runs at most once, so its index is known although its bound is not.
            index.replace_all_uses_with(op.lb if is_run_time(op) else loop.index)
            for initial, argument, _, _ in carried:
                if initial in self.sums:
                    self.sums[argument] = self.sums[initial].in_iteration(b, loop.index, op.lb)
            self.rebuild_block(op.body.block)
            b.at = op
            self._update([(home, self._block(following, op)) for home, following in updates])
        for initial, _, _, result in carried:
            if initial in self.sums:
                self._extend_sum(result, replace(self.sums[initial], started=True))

    def _update(self, updates: list[tuple[Strips, OnChip]]) -> None:
        """Assign all at once: a new value that lies in a carried tile is set aside first."""
        b, homes = self.builder, {tile for home, _ in updates for tile in home.tiles}
        staged: list[tuple[Strips, OnChip]] = []
        for home, block in updates:
            sources = block.tiles if isinstance(block, Strips) else block.operands
            aliased = any(isinstance(each, SSAValue) and nki.base_of(each) in homes for each in sources)
            if block is not home:
                staged.append((home, b.copy(block, home.element) if aliased else block))
        for home, block in staged:
            b.write(home, block)
