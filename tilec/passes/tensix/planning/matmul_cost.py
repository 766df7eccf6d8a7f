"""The cycle model in closed form, for the kernels that a matmul lowers to. Sizes are in tiles.

A core works through its blocks of the result one by one. Each takes some steps along K, in which loading
the next operands overlaps multiplying these, so a step costs what the slowest unit takes.
"""

from __future__ import annotations

from functools import cache
from math import gcd
from typing import NamedTuple

from xdsl.dialects.builtin import TensorType

from tilec.analysis.tensix.cycles import rates
from tilec.analysis.tensix.cycles.routines import routine_cycles
from tilec.dialects import tile
from tilec.dialects.tensix import Function
from tilec.hardware.tensix import TILE, Fidelity, Format, TensixChip, TensixOptions
from tilec.passes.tensix.distribute import uses_whole_chip
from tilec.passes.tensix.lower_matmuls import sub_block
from tilec.passes.tensix.utils.blocks import packer_sums, tiles_in
from tilec.passes.tile.target import MatmulProblem

_sub_block = cache(sub_block)
_HELD = 0.6
"""The share of L1 that a launch leaves to tensors, at most."""


class Schedule(NamedTuple):
    block: tuple[int, int, int]
    split: int
    cores: tuple[int, int]
    """The rows and columns in use. Unless spread, the last row may not be full."""
    busy_cores: int
    blocks_per_core: int
    spread: bool
    """Whether rows of blocks go to rows of cores and columns to columns, rather than in runs."""


class _Storage(NamedTuple):
    format: Format
    tiled: bool
    tile_bytes: int
    in_l1: bool = False
    """Whether it is an intermediate that `tensix-place-tensors` is likely to keep there."""
    run: int | None = None
    """The most tiles of a row that lie together."""
    in_lines: bool = False

    @classmethod
    def of(cls, format: Format, tiled: bool = True) -> _Storage:
        return cls(format, tiled, format.tile_bytes)

    @classmethod
    def of_type(cls, type: TensorType) -> _Storage:
        layout = tile.layout_of(type)
        name = (layout and layout.block_format) or str(tile.element_of(type))
        return cls.of(Format(name) if name in tuple(Format) else Format.F32, layout is not None)

    def transfers(self, rows: int, columns: int) -> int:
        piece = gcd(columns, self.run or 0)
        return rows * (
            columns if self.tiled else columns // piece * (2 if self.in_lines and piece == self.run else TILE)
        )

    def barriers(self, rows: int, columns: int) -> int:
        return 1 if self.tiled else rows * (-(-columns // self.run) if self.in_lines and self.run else 1)

    @property
    def dram_bytes(self) -> int:
        return 0 if self.in_l1 else self.tile_bytes

    def held(self, rows: int, columns: int, depth: int) -> int:
        """The L1 that blocks take on their way in or out. Rows pass through a small buffer of their own."""
        return (depth * rows if self.tiled else rows + 2) * columns * self.tile_bytes


class _Step(NamedTuple):
    """What each unit takes for one step along K."""

    math: float
    dram: float
    loaders: float


class MatmulCost:
    def __init__(self, problem: MatmulProblem, chip: TensixChip, options: TensixOptions) -> None:
        self.chip, self.timing = chip, chip.timing
        self.stack = problem.batch if problem.is_stacked else 1
        self.batch = problem.batch // self.stack
        self.m, self.n, self.k = map(tiles_in, (problem.m, problem.n, problem.k))
        self._lhs, self._rhs, self._result = map(_Storage.of_type, (problem.lhs, problem.rhs, problem.result))
        self.held = 0
        """The bytes of each core's L1 to leave to tensors."""
        if uses_whole_chip(chip, options):
            self._lhs = self._placed(self._lhs, problem.lhs, problem.passing[0])
            self._result = self._placed(self._result, problem.result, problem.passing[1])
            for type in problem.beside:
                self._placed(_Storage.of_type(type), type, True)
        self.run = tiles_in(problem.run or 1)
        self._lhs = self._lhs._replace(run=problem.run and tiles_in(problem.run), in_lines=problem.in_lines)
        self._sums = _Storage.of(Format(options.dest))
        self._partial = _Storage.of(Format.F32)
        self._fidelity = Fidelity(options.fidelity or chip.safe_fidelity(self._sums.format))
        self._depth, self._tuned = options.depth, options.tuned
        self._dst_tiles = chip.dst_tiles(self._sums.format)
        self._tile_product = self._fidelity.phases * chip.timing.multiply_cycles

    def _placed(self, storage: _Storage, type: TensorType, is_passing: bool) -> _Storage:
        size = tile.bytes_of(type) * storage.format.bits // tile.element_of(type).bitwidth // self.chip.cores
        if (
            not is_passing
            or size > self.chip.l1_capacity // 3
            or self.held + size > self.chip.l1_capacity * _HELD
        ):
            return storage
        self.held += size
        return storage._replace(in_l1=True)

    def depth(self, schedule: Schedule) -> int:
        """Blocks in an input buffer. A second lets loading overlap math, and a third gains nothing."""
        loads = schedule.blocks_per_core * self.steps(schedule)
        return self._depth or (2 if self._tuned and loads > 1 else 1)

    def l1_bytes(self, schedule: Schedule) -> int:
        (m, n, k), output, depth = schedule.block, self._output(schedule), self.depth(schedule)
        in_place = self._stays_in_dst(schedule) or (self._packer_sums(m, n) and output == self._sums)
        sums = 0 if in_place else self._sums.held(m, n, 1)
        return self._lhs.held(m, k, depth) + self._rhs.held(k, n, depth) + sums + output.held(m, n, 1)

    def readers(self, schedule: Schedule) -> tuple[int, int]:
        """How many cores read the left operand from DRAM, and how many the right."""
        (m, n, _), (rows, columns), busy = schedule.block, schedule.cores, schedule.busy_cores
        if schedule.spread:
            return rows, columns
        # If every core of a rectangle has one block and needs the same operand, one reads it for all.
        alike = busy == rows * columns and self.batch == schedule.split == schedule.blocks_per_core == 1
        return 1 if alike and m >= self.m and self.stack == 1 else busy, 1 if alike and n >= self.n else busy

    def multicasts(self, schedule: Schedule) -> int:
        """How many of the operands are multicast."""
        return sum(readers < schedule.busy_cores for readers in self.readers(schedule))

    def dram_bytes(self, schedule: Schedule) -> float:
        """What all cores read."""
        return schedule.blocks_per_core * self.steps(schedule) * self._step_bytes(schedule)

    def roofline(self, schedule: Schedule) -> float:
        """Never above `cycles`, and far quicker to find."""
        m, n, k = schedule.block
        math = schedule.blocks_per_core * self.steps(schedule) * m * n * k * self._tile_product
        return self.timing.launch_overhead + max(
            math, self.dram_bytes(schedule) / self.timing.dram_read_rates[0]
        )

    def limit(self, schedule: Schedule) -> str:
        step = self._step(schedule)
        loaders = "the multicast" if self.multicasts(schedule) else "the readers"
        if step.math >= max(step.dram, step.loaders):
            return "math"
        return "DRAM" if 2 * step.dram > step.loaders else loaders

    def cycles(self, schedule: Schedule) -> float:
        step, steps, store = self._step(schedule), self.steps(schedule), self._store(schedule)
        load = max(step.dram, step.loaders)
        pace = step.math + load if self.depth(schedule) == 1 else max(step.math, load)
        sums = (steps - 1) * pace + step.math + self._finish(schedule)
        first = step.loaders + sums + max(store, step.dram - step.loaders)
        if self.multicasts(schedule) == 2:
            # The writers load the left operand, and only once all in their row have stored. If that operand
            # is the larger, rows drift apart by the steps' spare time, and store one after another.
            m, n, _ = schedule.block
            drift = min(max(step.math - step.loaders, 0), 1.5 * step.loaders, 0.7 * store) if m >= n else 0
            wait = store + step.loaders - drift
            further = sums + max(wait, step.dram, 2 * step.dram - store)
        else:
            further = sums + pace - step.math
        further = max(further, steps * step.dram + store)
        latency = self.timing.dram.latency + self.timing.multicast.latency * (self.multicasts(schedule) > 0)
        return (
            self.timing.launch_overhead
            + latency
            + self._combine(schedule)
            + first
            + (schedule.blocks_per_core - 1) * further
        )

    def math_for_a_row(self, columns: int, depth: int) -> float:
        """For one step on a block that is one tile high."""
        return self._math(Schedule((1, columns, depth), 1, (1, 1), 1, 1, False))

    def steps(self, schedule: Schedule) -> float:
        return max(-(-self.k // schedule.split) / schedule.block[2], 1)

    def _output(self, schedule: Schedule) -> _Storage:
        return self._result if schedule.split == 1 else self._partial

    def _stays_in_dst(self, schedule: Schedule) -> bool:
        """Whether each part of the block is summed to the end before it is packed."""
        m, n, _ = schedule.block
        return self.steps(schedule) == 1 or (m * n <= self._dst_tiles and self._lhs.tiled and self._rhs.tiled)

    def _packer_sums(self, m: int, n: int) -> bool:
        return packer_sums(m * n, self._dst_tiles, self._sums.format)

    def _step_bytes(self, schedule: Schedule) -> int:
        m, n, k = schedule.block
        lefts, rights = self.readers(schedule)
        return (lefts * m * self._lhs.dram_bytes + rights * n * self._rhs.tile_bytes) * k

    def _step(self, schedule: Schedule) -> _Step:
        timing, (m, n, k), rows = self.timing, schedule.block, schedule.cores[0]
        sizes = m * k * self._lhs.tile_bytes, k * n * self._rhs.tile_bytes
        shared = [readers < schedule.busy_cores for readers in self.readers(schedule)]
        sends = [
            is_shared * (timing.multicast_setup + size / timing.multicast.bytes_per_cycle)
            for size, is_shared in zip(sizes, shared, strict=True)
        ]
        left, right = self._read(self._lhs, m, k) + sends[0], self._read(self._rhs, k, n) + sends[1]
        near, far = timing.dram_read_rates
        dram, math = self._step_bytes(schedule) / near, self._math(schedule)
        sizes = sizes[0] * (not self._lhs.in_l1), sizes[1]
        if all(shared):  # The left operand goes by the writers' NoC, and the right by the readers'.
            return _Step(math, max(dram, rows * sizes[0] / far), max(left, right))
        column = sum(size * (1 if is_shared else rows) for size, is_shared in zip(sizes, shared, strict=True))
        dram = max(dram, column / timing.column_rate)
        # DRAM idles while the cores wait at the two barriers.
        return _Step(math, dram, max(left + right, dram + 2 * timing.dram.latency))

    def _math(self, schedule: Schedule) -> float:
        timing, (m, n, k), sums = self.timing, schedule.block, self._sums.format
        packs = not self._stays_in_dst(schedule)
        reloads = packs and not self._packer_sums(m, n)
        height, width = _sub_block(m, n, self._dst_tiles, reloads)
        section = rates.matmul_stream(
            timing, self._fidelity, (height, width, k), self._lhs.format, self._rhs.format
        ).cycles
        section += timing.call_cycles * packs
        pack = (
            height * width * rates.pack_cycles(timing, sums) * (1 if reloads else rates.ACCUMULATING * packs)
        )
        if reloads:
            section += rates.copy_stream(timing, sums, height * width).cycles + 4 * timing.call_cycles
        sections = m * n // (height * width)
        tilize = sum(
            tiles * max(rates.relayout_cycles(timing.tilize_cycles, operand.format, operand.format))
            for operand, tiles in ((self._lhs, m * k), (self._rhs, k * n))
            if not operand.tiled
        )
        return (section + pack if reloads and sections == 1 else sections * max(section, pack)) + tilize

    def _finish(self, schedule: Schedule) -> float:
        """What a block takes besides its steps: clearing the sums, and converting them for the output."""
        timing, (m, n, _), output = self.timing, schedule.block, self._output(schedule)
        each = 0.0
        if not self._stays_in_dst(schedule):
            each += routine_cycles(timing, Function.FILL.routine, Format.F32)
            if not (self._packer_sums(m, n) and output == self._sums):
                each += rates.copy_stream(timing, self._sums.format).cycles
        if not output.tiled:
            each += max(rates.relayout_cycles(timing.untilize_cycles, output.format, output.format))
        return m * n * each

    def _read(self, operand: _Storage, rows: int, columns: int) -> float:
        """For one core to read one block, with nobody in its way."""
        timing = self.timing
        bytes = rows * columns * operand.tile_bytes / timing.l1_read.bytes_per_cycle
        return operand.barriers(rows, columns) * timing.dram.latency + max(
            bytes, operand.transfers(rows, columns) * timing.page_issue
        )

    def _store(self, schedule: Schedule) -> float:
        """For every core to write one block."""
        timing, (m, n, _), output = self.timing, schedule.block, self._output(schedule)
        shared = max(schedule.busy_cores / timing.dram_write_rates[1], schedule.cores[0] / timing.column_rate)
        per_byte = max(shared * (not output.in_l1), 1 / timing.l1_write.bytes_per_cycle)
        return max(m * n * output.tile_bytes * per_byte, output.transfers(m, n) * timing.page_issue)

    def _combine(self, schedule: Schedule) -> float:
        """The launch that adds up the parts of a split K."""
        if schedule.split == 1:
            return 0
        timing, tiles, size = self.timing, self.batch * self.stack * self.m * self.n, self._partial.tile_bytes
        one_part = timing.dram.latency + size / timing.dram.bytes_per_cycle
        parts = max(-(-tiles // self.chip.cores) * one_part, tiles * size / timing.dram_read_rates[0])
        return timing.launch_overhead + 2 * timing.dram.latency + schedule.split * parts
