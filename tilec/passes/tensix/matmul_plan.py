"""Chooses a matmul's cores, blocks and split along K, by a closed form of the cycle model.

A core works through its blocks of the result one by one. Each takes some steps along K, in which loading
the next operands overlaps multiplying these, so a step costs what the slowest unit takes. Sizes are in tiles.
"""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from itertools import product

from xdsl.dialects.builtin import TensorType

from tilec.analysis.tensix.cycles import rates
from tilec.dialects import tile
from tilec.hardware.tensix import TILE, Fidelity, Format, TensixChip
from tilec.options import Options
from tilec.passes.tile.target import MatmulPlan, MatmulProblem

_LONGEST_SIDE = 32
_SIDES = (1, 2, 4, 8, 12, 16, 24, _LONGEST_SIDE)
_CLOSE_ENOUGH = 1.02
"""Among schedules this close to the fastest, the one with the fewest cores wins."""
_CROWDING = 0.1
"""The share of DRAM's time that shows even when it is not the limit, since cores queue for it together."""
_SPLIT_GAIN = 1.2
"""Splitting K changes the order of the sum and adds a launch, so it has to be this much faster."""


def matmul_plans(
    problem: MatmulProblem, chip: TensixChip, options: Options, grid: tuple[int, int]
) -> Iterator[MatmulPlan]:
    """Schedules on at most `grid` cores, fastest first. Each comes with its modelled cycles as the reason."""
    model = MatmulModel(problem, chip, options, grid)
    for schedule in model.ranked():
        m, n, k = (TILE * size for size in schedule.block)
        yield MatmulPlan(
            options.block or (m, n, k),
            schedule.cores if schedule.multicast else None,
            schedule.split,
            reason=model.explain(schedule),
        )


@dataclass(frozen=True)
class Schedule:
    block: tuple[int, int, int]
    split: int
    cores: tuple[int, int]
    """The rows and columns in use. Without multicast, the last row may not be full."""
    multicast: bool
    """Whether each row of cores shares its left operand, and each column its right."""
    blocks_per_core: int
    busy_cores: int


@dataclass(frozen=True)
class _Storage:
    format: Format
    tiled: bool

    @classmethod
    def of(cls, type: TensorType) -> _Storage:
        layout = tile.layout_of(type)
        name = (layout and layout.block_format) or str(tile.element_of(type))
        return cls(Format(name) if name in tuple(Format) else Format.F32, layout is not None)

    def size(self, rows: int, columns: int) -> int:
        return rows * columns * self.format.tile_bytes

    def transfers(self, rows: int, columns: int) -> int:
        return rows * (columns if self.tiled else TILE)

    def held(self, rows: int, columns: int, depth: int) -> int:
        """The L1 that blocks take on their way in or out. Rows pass through a small buffer of their own."""
        if self.tiled:
            return depth * self.size(rows, columns)
        return self.size(rows, columns) + self.size(2, columns)


class MatmulModel:
    """The schedules of one matmul, and what each would take."""

    def __init__(
        self, problem: MatmulProblem, chip: TensixChip, options: Options, grid: tuple[int, int]
    ) -> None:
        self.chip, self.timing, self.options, self.grid = chip, chip.timing, options, grid
        self.batch = problem.batch
        self.m, self.n, self.k = (_ceil(size, TILE) for size in (problem.m, problem.n, problem.k))
        self.lhs, self.rhs, self.result = map(_Storage.of, (problem.lhs, problem.rhs, problem.result))
        self.sums = _Storage(Format(options.dest), tiled=True)
        self.fidelity = Fidelity(options.fidelity)
        self.dst_tiles = chip.dst_tiles(self.sums.format)
        self.tiled_inputs = self.lhs.tiled and self.rhs.tiled

    def ranked(self) -> list[Schedule]:
        schedules = list(self._schedules())
        fitting = [each for each in schedules if self.l1_bytes(each) <= self.chip.l1_capacity] or schedules
        costs = {each: self.cycles(each) * (_SPLIT_GAIN if each.split > 1 else 1) for each in fitting}
        good = min(costs.values()) * _CLOSE_ENOUGH
        return sorted(costs, key=lambda each: (max(costs[each], good), each.busy_cores, costs[each]))

    def explain(self, schedule: Schedule) -> str:
        step = self._step(schedule)
        rows, columns = schedule.cores
        sharing = "no multicast"
        if schedule.multicast:
            sharing = f"{'two' if min(rows, columns) > 1 else 'one'}-dimensional multicast"
        limit = max(step, key=step.__getitem__)
        return f"{sharing}; about {self.cycles(schedule):,.0f} modelled cycles, limited by {limit}"

    def _schedules(self) -> Iterator[Schedule]:
        rows, columns = self.grid
        for m, n in self._output_blocks():
            down, across = _ceil(self.m, m), _ceil(self.n, n)
            for split in self._splits(self.batch * down * across):
                planes = self.batch * split
                each = _ceil(planes * down * across, rows * columns)
                busy = _ceil(planes * down * across, each)
                each_down, each_across = _ceil(down, rows), _ceil(across, columns)
                cores = _ceil(down, each_down), _ceil(across, each_across)
                for k in self._step_sizes(_ceil(self.k, split)):
                    yield Schedule(
                        (m, n, k), split, (_ceil(busy, columns), min(busy, columns)), False, each, busy
                    )
                    if cores != (1, 1):
                        shared = planes * each_down * each_across
                        yield Schedule((m, n, k), split, cores, True, shared, math.prod(cores))

    @property
    def _given_block(self) -> tuple[int, ...] | None:
        if self.options.block:
            return tuple(_ceil(size, TILE) for size in self.options.block)
        return (1, 1, 1) if self.options.low_perf or not self.options.tuned else None

    def _output_blocks(self) -> Iterator[tuple[int, int]]:
        if given := self._given_block:
            return iter([(given[0], given[1])])
        return product(_sides(self.m, self.grid[0]), _sides(self.n, self.grid[1]))

    def _step_sizes(self, length: int) -> list[int]:
        if given := self._given_block:
            return [given[2]]
        # A step that does not divide K leaves a second copy of the loop's body to compile.
        sizes = {max(k for k in range(1, most + 1) if length % k == 0) for most in (1, 2, 4, 8, 16, 32)}
        return sorted(sizes if max(sizes) >= min(length, 4) else sizes | {4, 8})

    def _splits(self, blocks: int) -> list[int]:
        if self.options.split_k or self._given_block:
            return [self.options.split_k or 1]
        most = min(math.prod(self.grid) // blocks, self.k // 8)
        return [1 << power for power in range(max(most, 1).bit_length())]

    def _sums_stay_in_dst(self, m: int, n: int) -> bool:
        return m * n <= self.dst_tiles and self.tiled_inputs

    def _packer_accumulates(self, m: int, n: int) -> bool:
        return self.sums.format is Format.BF16 and m * n > 2 * self.dst_tiles

    def _output(self, schedule: Schedule) -> _Storage:
        return self.result if schedule.split == 1 else _Storage(Format.F32, tiled=True)

    def l1_bytes(self, schedule: Schedule) -> int:
        m, n, k = schedule.block
        depth, output = self.options.depth or 2, self._output(schedule)
        sums = 0 if self._sums_stay_in_dst(m, n) or output == self.sums else self.sums.size(m, n)
        return self.lhs.held(m, k, depth) + self.rhs.held(k, n, depth) + sums + output.held(m, n, 1)

    def cycles(self, schedule: Schedule) -> float:
        timing, (m, n, k) = self.timing, schedule.block
        step, output = self._step(schedule), self._output(schedule)
        steps = _ceil(self.k, schedule.split) / k
        compute, load = step.pop("math"), max(step.values())
        store = self._drain(schedule, output)
        finish = (
            m * n * rates.copy_stream(timing, self.sums.format).cycles * (not self._sums_stay_in_dst(m, n))
        )
        if not output.tiled:
            finish += m * n * max(rates.relayout_cycles(timing.untilize_cycles, output.format, output.format))
        if schedule.multicast:  # The writers also pass the left operand round, so loading waits for them.
            block = max(steps * compute + finish, (steps - 1) * max(compute, load) + load + store)
        else:
            block = max(steps * compute + finish, steps * load, steps * step["DRAM"] + store)
        alone = load + (steps - 1) * max(compute, load) + compute + finish + store + timing.dram.latency
        overlapped = alone + (schedule.blocks_per_core - 1) * block
        crowding = _CROWDING * schedule.blocks_per_core * steps * step["DRAM"]
        return timing.launch_cycles + overlapped + crowding + self._combine(schedule)

    def _step(self, schedule: Schedule) -> dict[str, float]:
        """What each unit takes for one step along K."""
        timing, (m, n, k), (rows, columns) = self.timing, schedule.block, schedule.cores
        lhs, rhs = self.lhs.size(m, k), self.rhs.size(k, n)
        near, far = timing.dram_read_rates
        if not schedule.multicast:
            dram = max(schedule.busy_cores / near, rows / timing.column_rate) * (lhs + rhs)
            reader = self._read(self.lhs, m, k) + self._read(self.rhs, k, n)
            return {"math": self._compute(m, n, k), "DRAM": dram, "the reader": reader}
        dram = (rows * lhs + columns * rhs) / near
        if min(rows, columns) > 1:
            left = max(self._read(self.lhs, m, k), timing.dram.latency + rows * lhs / far) + self._send(lhs)
            right = max(self._read(self.rhs, k, n), timing.dram.latency + columns * rhs / near)
            senders = max(left, right + self._send(rhs))
        else:
            dram = max(dram, (rows * lhs + rhs) / timing.column_rate)
            reads = max(dram, self._read(self.lhs, m, k) + self._read(self.rhs, k, n))
            senders = reads + self._send(lhs if columns > 1 else rhs)
        return {"math": self._compute(m, n, k), "DRAM": dram, "the multicast": senders}

    def _compute(self, m: int, n: int, k: int) -> float:
        timing, (height, width) = self.timing, _sub_block(m, n, self.dst_tiles)
        shape = height, width, k
        section = rates.matmul_stream(timing, self.fidelity, shape, self.lhs.format, self.rhs.format).cycles
        if not self._sums_stay_in_dst(m, n):
            if not self._packer_accumulates(m, n):
                section += rates.copy_stream(timing, self.sums.format, height * width).cycles
                section += 4 * timing.call_cycles
            section = max(section, height * width * rates.pack_cycles(timing, self.sums.format))
        tilize = sum(
            tiles * max(rates.relayout_cycles(timing.tilize_cycles, operand.format, operand.format))
            for operand, tiles in ((self.lhs, m * k), (self.rhs, k * n))
            if not operand.tiled
        )
        return m * n // (height * width) * section + tilize

    def _read(self, operand: _Storage, rows: int, columns: int) -> float:
        timing = self.timing
        issue = operand.transfers(rows, columns) * timing.dram.issue
        waits = 1 if operand.tiled else rows
        return waits * timing.dram.latency + max(
            issue, operand.size(rows, columns) / timing.l1_read.bytes_per_cycle
        )

    def _send(self, size: int) -> float:
        return self.timing.multicast.latency + size / self.timing.multicast.bytes_per_cycle

    def _drain(self, schedule: Schedule, output: _Storage) -> float:
        """For every core to write one block."""
        timing, (m, n, _) = self.timing, schedule.block
        per_byte = max(
            schedule.busy_cores / timing.dram_write_rates[1],
            schedule.cores[0] / timing.column_rate,
            1 / timing.l1_write.bytes_per_cycle,
        )
        return max(output.size(m, n) * per_byte, output.transfers(m, n) * timing.dram.issue)

    def _combine(self, schedule: Schedule) -> float:
        """The launch that adds up the parts of a split K."""
        if schedule.split == 1:
            return 0
        timing, tiles, size = self.timing, self.batch * self.m * self.n, Format.F32.tile_bytes
        one_part = timing.dram.latency + size / timing.dram.bytes_per_cycle
        parts = max(_ceil(tiles, math.prod(self.grid)) * one_part, tiles * size / timing.dram_read_rates[0])
        return timing.launch_cycles + timing.dram.latency + schedule.split * parts


def _ceil(size: int, step: int) -> int:
    return -(-size // step)


def _sides(length: int, cores: int) -> list[int]:
    """Sides of a block that cut `length` into nearly equal parts, for `cores` or regardless of them."""
    share = _ceil(length, cores)
    even = {_ceil(whole, _ceil(whole, side)) for side in _SIDES for whole in (share, length)}
    return sorted(even | {min(share + share % 2, length, _LONGEST_SIDE)})


@cache
def _sub_block(rows: int, columns: int, room: int) -> tuple[int, int]:
    """The largest part of a block that DST holds at once."""
    heights = (h for h in range(1, room + 1) if rows % h == 0)
    parts = ((h, w) for h in heights for w in range(1, room // h + 1) if columns % w == 0)
    return max(parts, key=lambda part: (part[0] * part[1], -part[0] - part[1]))
