"""Decides where the tensors between launches live, and how weights lie over the banks of DRAM."""

from collections import defaultdict
from collections.abc import Collection, Iterable
from dataclasses import dataclass, replace
from itertools import chain

from xdsl.context import Context
from xdsl.dialects import func
from xdsl.dialects.builtin import ModuleOp, TensorType
from xdsl.ir import Operation, SSAValue
from xdsl.passes import ModulePass
from xdsl.rewriter import Rewriter

from tilec.analysis.tensix.cycles.banks import OnCore, pages_reached
from tilec.analysis.tensix.paging import paging_of, paging_of_type
from tilec.analysis.tensix.semantics import pages_of
from tilec.dialects import noc, tensix, tile
from tilec.dialects.config import chip_of, functions_of, options_of
from tilec.dialects.kernel.cores import Cores
from tilec.dialects.signature import weight_marks
from tilec.dialects.tile.dispatch import is_shared, launches_of, users_through_dispatches
from tilec.dialects.tile.syntax import integer
from tilec.hardware.tensix import TILE, TensixChip, TensixOptions
from tilec.ir import affine
from tilec.passes.tensix.allocate import HELD, least_bytes
from tilec.passes.tensix.distribute import SHARD, uses_whole_chip
from tilec.passes.tensix.utils.buffers import slots_attribute
from tilec.passes.tensix.utils.kernel_pass import top_level
from tilec.passes.tile.share_launches import SharedLaunches
from tilec.support.diagnostics import remark
from tilec.support.intervals import Interval
from tilec.support.rounding import ceil_div, round_up

_L1 = tile.Place(tile.Space.L1)
_Programs = dict[Operation, list[tensix.ProgramOp]]
"""What each op of a function launches."""


@dataclass(frozen=True)
class PlaceTensorsPass(ModulePass):
    """Keeps each intermediate in L1 if it fits beside the launches' buffers: in shards if they agree, else interleaved.

    L1 is allocated over the whole function as ttnn will: first fit, from the top down. A remark explains each tensor
    that is left in DRAM. A weight that cores read bank by bank is sharded by columns over those banks.
    """

    name = "tensix-place-tensors"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        chip, shared = chip_of(op, TensixChip), SharedLaunches(op)
        is_ours = uses_whole_chip(chip, options_of(op, TensixOptions)) and not _is_laid_out_by_hand(op)
        for function in (each for each in functions_of(op) if is_ours and not is_shared(each)):
            _shard_weights(function, chip)
            held = _keep_in_l1(function, _programs_in(function), chip)
            for site in held:
                if isinstance(site, tile.DispatchOp):
                    shared.specialise(site)
            for program, site in launches_of(function, tensix.ProgramOp):
                program.attributes[HELD] = integer(max(held[site], slots_attribute(program, HELD) or 0))
        shared.erase_unused()
        for program in top_level(op, tensix.ProgramOp):
            program.attributes.pop(SHARD, None)


def _is_laid_out_by_hand(module: ModuleOp) -> bool:
    """Whether kernels that came lowered have tensors in L1, or buffers at addresses of their choice."""
    memories = (memory for program in top_level(module, tensix.ProgramOp) for memory in program.memories)
    made = (op.results[0] for kind in (tile.AllocOp, tile.ConstantOp) for op in top_level(module, kind))
    tensors = chain(made, *(function.args for function in functions_of(module)))
    return any(each.address for each in memories) or any(paging_of(each).in_l1 for each in tensors)


def _programs_in(function: func.FuncOp) -> _Programs:
    programs: _Programs = defaultdict(list)
    for program, site in launches_of(function, tensix.ProgramOp):
        programs[site].append(program)
    return dict(programs)


def _transfers_of(tensor: SSAValue) -> list[noc.PageOp] | None:
    """None if it has any other use, such as being returned."""
    users = [op for op in users_through_dispatches(tensor) if not isinstance(op, tile.FreeOp)]
    transfers = [op for op in users if isinstance(op, noc.PageOp)]
    return transfers if len(transfers) == len(users) else None


def _placed(tensor: SSAValue, place: tile.Place) -> TensorType[tile.Element]:
    return tile.tensor(tile.shape_of(tensor), tile.element_of(tensor), tile.layout_of(tensor), place)


def _shard_weights(function: func.FuncOp, chip: TensixChip) -> None:
    for weight in [function.args[position] for position in weight_marks(function)]:
        readers = (tensix.kernel_of(op).program for op in _transfers_of(weight) or ())
        width, *others = {slots_attribute(program, SHARD) for program in readers} or {None}
        if width is None or others or tile.layout_of(weight) is None or len(tile.shape_of(weight)) != 2:
            continue
        rows, columns = tile.shape_of(weight)
        if (banks := ceil_div(columns, width)) <= chip.dram_banks:
            cores = Cores.of([(0, bank) for bank in range(banks)])
            place = tile.Place(sharding=tile.Sharding(tile.Cut.WIDTH, (round_up(rows, TILE), width), cores))
            Rewriter.replace_value_with_new_type(weight, _placed(weight, place))
    function.update_function_type()


def _keep_in_l1(function: func.FuncOp, programs: _Programs, chip: TensixChip) -> dict[Operation, int]:
    """Gives, for each op that launches, how far down from the top of L1 tensors then reach."""
    needs = {program: least_bytes(program, chip, True) for program in {*chain(*programs.values())}}
    ops, held, taken = list(function.body.ops), dict[Operation, int](), dict[SSAValue, range]()
    positions = {op: position for position, op in enumerate(ops)}
    rooms = [chip.l1_capacity - max(map(needs.__getitem__, programs.get(op, ())), default=0) for op in ops]
    for position, op in enumerate(ops):
        if op in programs:
            held[op] = max((each.stop for each in taken.values()), default=0)
        elif isinstance(op, tile.FreeOp):
            taken.pop(op.tensor, None)
        elif isinstance(op, tile.AllocOp) and (free := _freed_by(op)):
            taken |= _move_to_l1(op, taken.values(), min(rooms[position : positions[free]]), chip)
    return held


def _move_to_l1(
    alloc: tile.AllocOp, taken: Collection[range], room: int, chip: TensixChip
) -> dict[SSAValue, range]:
    """Gives the moved tensor with its bytes, or nothing if they would end beyond `room`."""
    size = start = 0
    # Shards may leave cores out, so a tensor that is too large for them can still fit interleaved.
    for place in filter(None, (_agreed_shards(alloc.result, chip), _L1)):
        type = _placed(alloc.result, place)
        size = round_up(paging_of_type(type).bank_bytes(chip), chip.dram_alignment)
        if (start := _first_fit(taken, size)) + size <= room:
            return {Rewriter.replace_value_with_new_type(alloc.result, type): range(start, start + size)}
    why = f"it needs {size:,} bytes of each core's L1, and buffers and other tensors leave"
    remark(f"{alloc.result.type} stays in DRAM: {why} {max(room - start, 0):,}", alloc)
    return {}


def _freed_by(alloc: tile.AllocOp) -> tile.FreeOp | None:
    """None unless it is an intermediate, which kernels reach only by its pages."""
    frees = (use.operation for use in alloc.result.uses if isinstance(use.operation, tile.FreeOp))
    is_movable = not alloc.attributes and tile.place_of(alloc.result) == tile.Place()
    return next(frees, None) if is_movable and _transfers_of(alloc.result) else None


def _agreed_shards(tensor: SSAValue, chip: TensixChip) -> tile.Place | None:
    """Bands of rows, if every launch has each core keep to the same one. Then none of it crosses the NoC."""
    paging, transfers = paging_of(tensor), _transfers_of(tensor) or []
    (down, across), cores = paging.grid, tensix.kernel_of(transfers[0]).cores
    if any(tensix.kernel_of(op).cores != cores for op in transfers) or len(cores) == 1:
        return None
    # The second core's first page tells how tall a band is.
    rows = max(_pages_on(sorted(cores)[1], transfers[0]).least // across, 1)
    for number, core in enumerate(sorted(cores)):
        reached = (_pages_on(core, op) for op in transfers)
        if any(
            it.least < number * rows * across or min(it.most // across, down - 1) >= (number + 1) * rows
            for it in reached
        ):
            return None
    shape = rows * paging.page_shape[0], across * paging.page_shape[1]
    place = tile.Place(tile.Space.L1, tile.Sharding(tile.Cut.HEIGHT, shape, cores))
    holders = replace(paging, place=place).banks(chip) if rows * len(cores) >= down else ()
    return place if list(holders) == sorted(cores) else None


def _pages_on(core: tensix.Core, op: noc.PageOp) -> Interval:
    return affine.bounds(pages_reached(pages_of(op), OnCore(core)))


def _first_fit(taken: Iterable[range], size: int) -> int:
    start = 0
    for each in sorted(taken, key=lambda each: each.start):
        start = start if each.start - start >= size else max(start, each.stop)
    return start
