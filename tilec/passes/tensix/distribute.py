"""Deals a launch's work items to cores."""

import math
from contextlib import ExitStack
from dataclasses import dataclass
from itertools import product

from xdsl.context import Context
from xdsl.dialects import arith, func
from xdsl.dialects.builtin import DenseArrayBase, ModuleOp, UnitAttr, f32
from xdsl.ir import Block, Operation
from xdsl.passes import ModulePass
from xdsl.rewriter import InsertPoint, Rewriter

from tilec.analysis.tensix.capacity import check_tensors
from tilec.analysis.tensix.paging import paging_of
from tilec.dialects import tensix, tile
from tilec.dialects.config import chip_of, copy_options, options_of
from tilec.dialects.kernel import Engine
from tilec.dialects.tile import Index
from tilec.dialects.tile.syntax import integers_in
from tilec.hardware.tensix import Fidelity, Format, TensixChip, TensixOptions
from tilec.ir.rewriting import ops_in
from tilec.passes.tensix.planning.streaming import beside_banks
from tilec.passes.tensix.utils.blocks import format_in_dram, updated_tensors
from tilec.passes.tensix.utils.builder import KernelBuilder
from tilec.passes.tensix.utils.indices import bounds_of
from tilec.passes.tensix.utils.kernel_pass import top_level
from tilec.passes.tensix.utils.windows import REPEATS
from tilec.passes.tile.keep_nans import asks_about_nan
from tilec.passes.tile.target import IN_TEAMS
from tilec.support.diagnostics import Error, located
from tilec.support.rounding import ceil_div

SHARD, BESIDE_BANKS = "stage.shard", "stage.beside_banks"
"""On a launch: the columns of its weight in each bank of DRAM, and the cores for a bank and the items of each."""

_MOVES = (tile.TransposeOp, tile.BroadcastOp, tile.LoadOp, tile.FillOp)
_CASTS = (tile.CastOp, tile.RoundBf16Op)


@dataclass(frozen=True)
class DistributePass(ModulePass):
    """Turns each `tile.launch` into a `tensix.program` with one sequential kernel.

    The kernel loops over the items of its core, which runtime arguments name. Items go to the
    cores in equal runs, and the last core takes what is left.
    """

    name = "tensix-distribute"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        for launch in top_level(op, tile.LaunchOp):
            distribute(launch)


def usable_grid(chip: TensixChip, options: TensixOptions) -> tuple[int, int]:
    """The rows and columns of cores that the options allow, from `options.core` on."""
    room = chip.grid[0] - options.core[0], chip.grid[1] - options.core[1]
    rows, columns = options.grid or (room if options.tuned and min(room) > 0 else (1, 1))
    if rows > room[0] or columns > room[1]:
        raise Error(
            f"{rows}x{columns} cores from core {options.core[0]},{options.core[1]} do not fit "
            f"{chip.name}, whose grid is {chip.grid[0]}x{chip.grid[1]}",
            fix="use a smaller --grid, or a --core nearer to 0,0",
            kind="no-such-core",
        )
    return rows, columns


def uses_whole_chip(chip: TensixChip, options: TensixOptions) -> bool:
    """If not, the other cores and their L1 may be someone else's."""
    return options.tuned and options.core == (0, 0) and options.grid in (None, chip.grid)


def distribute(launch: tile.LaunchOp) -> tensix.KernelOp:
    options = options_of(launch, TensixOptions)
    chip = chip_of(launch, TensixChip)
    with located(launch):
        grid = usable_grid(chip, options)
    _check_addressable(launch, chip)
    dest = _dst_format(launch, options)
    default = chip.safe_fidelity(dest) if ops_in(launch, tile.MatmulOp) else Fidelity.HIFI4
    program = tensix.ProgramOp(fidelity=Fidelity(options.fidelity or default), dest=dest)
    copy_options(launch, program)
    KernelBuilder.before(launch).add(program)
    program.attributes |= {SHARD: launch.attributes[SHARD]} if SHARD in launch.attributes else {}
    code = KernelBuilder(InsertPoint.at_end(program.body.block), launch)

    # A core that repeats an item to keep step with its neighbours must not see its own results.
    is_spread = launch.spread is not None and not updated_tensors(launch)
    with code.kernel(Engine.SEQUENTIAL) as kernel, ExitStack() as loops:
        dealer = _Dealer(launch, code, loops)
        cores, indices = dealer.spread(grid) if is_spread else dealer.in_runs(grid)
        values = [code.index(index, name) for index, name in zip(indices, dealer.names, strict=True)]
        body: Block = launch.body.detach_block(0)
        Rewriter.inline_block(body, code.point, values)
    program.update(on=[(options.core[0] + row, options.core[1] + column) for row, column in cores])
    Rewriter.erase_op(launch)
    return kernel


def _check_addressable(launch: tile.LaunchOp, chip: TensixChip) -> None:
    """The pages of a tensor that DRAM cannot hold might not be counted in a kernel's 32 bits either."""
    sizes = (paging_of(access.tensor).bank_bytes(chip) for access in tile.accesses(launch))
    function = launch.parent_op()
    if max(sizes, default=0) > chip.dram_bank_bytes and isinstance(function, func.FuncOp):
        check_tensors(function, chip)


def _needs_f32(op: Operation) -> bool:
    """A 16-bit DST would round an index or an f16, and lose a NaN on the way in or out."""
    is_nan = isinstance(op, tile.FillOp) and math.isnan(op.number)
    return is_nan or isinstance(op, tile.IotaOp | tile.RoundF16Op) or asks_about_nan(op)


def _dst_format(launch: tile.LaunchOp, options: TensixOptions) -> Format:
    """A launch that only moves data takes the narrowest DST that keeps it exact."""
    ops = [op for op in launch.walk() if isinstance(op, tile.TensorOp | tile.LoadOp)]
    if any(isinstance(op, tile.CastOp) and not tile.is_float(tile.element_of(op.input)) for op in ops):
        return Format.F32  # Only there can integers be unpacked.
    if not all(isinstance(op, (*_MOVES, *_CASTS)) for op in ops):
        return Format.F32 if any(map(_needs_f32, ops)) else Format(options.dest)
    loads_f32 = any(format_in_dram(load) is Format.F32 for load in ops_in(launch, tile.LoadOp))
    fills_f32 = any(tile.element_of(fill.result) == f32 for fill in ops_in(launch, tile.FillOp))
    return Format.F32 if loads_f32 or fills_f32 else Format.BF16


_Deal = tuple[list[tensix.Core], list[Index]]


class _Dealer:
    """Opens the loops over one core's items. Each method gives the cores used and the item's indices."""

    def __init__(self, launch: tile.LaunchOp, code: KernelBuilder, loops: ExitStack) -> None:
        self.launch, self.code, self.loops = launch, code, loops
        self.names = [index.name_hint or "ijklmn"[min(n, 5)] for n, index in enumerate(launch.indices)]

    def in_runs(self, grid: tuple[int, int]) -> _Deal:
        """Each member of a team takes the team's run."""
        counts, order = self.launch.counts, [divmod(core, grid[1]) for core in range(math.prod(grid))]
        team = counts[-1] if IN_TEAMS in self.launch.attributes and counts[-1] <= len(order) else 1
        items, counts = self.launch.items // team, counts[: len(counts) - (team > 1)]
        run = ceil_div(items, len(order) // team)
        if isinstance(given := self.launch.attributes.get(BESIDE_BANKS), DenseArrayBase):
            count, run = integers_in(given)
            order = beside_banks(chip_of(self.launch, TensixChip), count)
        dealt = sorted(zip(order, product(range(0, items, run), range(team)), strict=False))
        cores, firsts = [core for core, _ in dealt], [first for _, (first, _) in dealt]
        if len(cores) == 1:
            return cores, [self._loop(name, n) for name, n in zip(self.names, counts, strict=True)]
        member = [self._argument("member", [member for _, (_, member) in dealt])] if team > 1 else []
        if run == 1:
            return cores, [*self._unravel(self._argument("item", firsts), counts), *member]
        first = self._argument("first_item", firsts)
        end = self._argument("end_item", [min(start + run, items) for start in firsts])
        return cores, [*self._unravel(self._loop("item", end, first), counts), *member]

    def spread(self, grid: tuple[int, int]) -> _Deal:
        counts, spread = self.launch.counts, self.launch.spread or ()
        lines = map(min, self.launch.cores or (), grid)
        runs = [ceil_div(counts[position], line) for position, line in zip(spread, lines, strict=True)]
        rows, columns = (ceil_div(counts[position], run) for position, run in zip(spread, runs, strict=True))
        cores = [(row, column) for row in range(rows) for column in range(columns)]
        firsts = {
            position: self._argument(
                self.names[position] if runs[axis] == 1 else f"first_{self.names[position]}",
                [core[axis] * runs[axis] for core in cores],
            )
            for axis, position in enumerate(spread)
        }
        indices: list[Index] = []
        for position, (name, count) in enumerate(zip(self.names, counts, strict=True)):
            if position in firsts:
                # Multicast needs every core at every step, so a short last core repeats its last item.
                step = self._loop(f"{name}_step", runs[spread.index(position)])
                indices.append(self._at_most(firsts[position] + step, count - 1, name))
            else:
                indices.append(self._loop(name, count))
        return cores, indices

    def _at_most(self, index: Index, last: int, name: str) -> Index:
        if bounds_of(index).most <= last:
            return index
        clamp = self.code.add(arith.MinUIOp(self.code.index(index), self.code.index(last)), name)
        clamp.attributes[REPEATS] = UnitAttr()
        return Index.of(clamp.result)

    def _argument(self, name: str, by_core: list[int]) -> Index:
        if len(set(by_core)) == 1:
            return Index(by_core[0])
        return Index.of(self.code.add(tensix.RuntimeArgOp(name, by_core), name).result)

    def _loop(self, name: str, stop: Index | int, start: Index | int = 0) -> Index:
        return self.loops.enter_context(self.code.repeat(name, stop, start))

    def _unravel(self, item: Index, counts: tile.Shape) -> list[Index]:
        return [
            self.code.remainder(self.code.divide(item, math.prod(counts[axis + 1 :])), counts[axis])
            for axis in range(len(counts))
        ]
