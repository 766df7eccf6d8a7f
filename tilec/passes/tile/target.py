"""What a back end tells the shared tiler: its limits, whether a launch fits, and which blocks it likes."""

from __future__ import annotations

import math
import sys
from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Generic, cast
from weakref import WeakKeyDictionary

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp, TensorType
from xdsl.ir import Attribute, Operation, SSAValue

from tilec.analysis.liveness import peak_size
from tilec.dialects import tile
from tilec.dialects.config import ChipT, chip_of, options_of
from tilec.hardware.chip import Chip
from tilec.passes.pipeline import make_passes
from tilec.passes.tile.outlining import Outline
from tilec.support.backend import backend_of
from tilec.support.diagnostics import collect_remarks, without_warnings
from tilec.support.options import Options
from tilec.support.rounding import round_up

UNLIMITED = sys.maxsize
AS_GIVEN = "tile.as_given"
"""Marks a launch whose block the user chose. It is never cut: if it does not fit, that is an error."""
IN_TEAMS = "tile.in_teams"
"""Marks a launch whose last index counts the members of a team: neighbouring cores, which may share their loads."""


@dataclass(frozen=True)
class BlockLimits:
    element_types: tuple[str, ...]
    """The types that tensors may have, such as `bf16`. Others are widened to one of these, or refused."""
    local_bytes: int
    """Room on one core for all live blocks."""
    granule: int = 1
    """Blocks are stored padded to multiples of this, on both sides."""
    max_block: tuple[int, int] = (UNLIMITED, UNLIMITED)
    max_block_bytes: int = UNLIMITED
    max_matmul: tuple[int, int, int] = (UNLIMITED, UNLIMITED, UNLIMITED)
    """The largest m, n and k of one `tile.matmul`."""
    max_matmul_volume: int = UNLIMITED
    attention_keys: int = 128
    """The most keys in one step of attention with no mask."""
    max_tensors: int = 16
    """The most DRAM tensors that fusion lets one launch touch."""
    grid: tuple[int, int] = (1, 1)
    """The rows and columns of cores that a launch may use."""
    splits_reductions: bool = True
    """A launch costs little enough that a second one pays, to spread a few long rows over the cores."""
    overhang: bool = False
    """The last block on an axis that is not reduced may pass the tensor's edge, rather than be peeled."""
    paged: bool = False
    """DRAM is cut into pages of one row or one tile, so `#tile.tiled` exists and few reshapes are free."""
    gathers_patches: bool = False
    """`tile.load` can read a `tile.patches`."""
    reads_flags: bool = False
    """`tile.lookup` can read what an earlier launch computed."""
    inexact_casts: tuple[str, ...] = ()
    """The types, of bf16 and f16, to which a `tile.cast` alone would not round to nearest even."""
    exact_integers: int = 1 << 24
    """Up to which a float in a register holds every whole number."""
    byte_types: tuple[str, ...] = ()
    """Those of ui8 and i8 that can be loaded, copied and cast to f32, even if they are no `element_types`."""
    loses_nan: tuple[str, ...] = ()
    """The element types and the functions that turn a NaN into a number. If there are any, so does a matmul."""
    masked_attention_keys: int = 128
    keys_worth_a_step: int = 64
    """Rescaling the running sums of attention costs about as much as so many keys."""
    keeps_blocks: bool = False
    """It keeps what an outer loop loads again, so masked attention gives each axis of the batch a loop."""
    scales_in_exp: bool = False
    """Its `exp` also scales, so attention masks its scores before that."""

    @property
    def cores(self) -> int:
        return math.prod(self.grid)

    def can_view(self, tensor: SSAValue, shape: tile.Shape) -> bool:
        """Whether the memory behind `tensor` can be read as `shape`, with no row or tile crossing a page."""
        stored = tile.shape_of(tile.storage_of(tensor))
        if tile.layout_of(tensor) is not None:
            return stored[-2:] == shape[-2:]
        return not self.paged or math.prod(stored[-1:]) % math.prod(shape[-1:]) == 0


@dataclass(frozen=True)
class MapProblem:
    """A launch with no matmul: `batch` planes of `rows` by `columns` elements."""

    batch: int
    rows: int
    columns: int
    inputs: tuple[TensorType, ...]
    outputs: tuple[TensorType, ...]
    reduces_rows: bool = False
    """Some op reduces along axis 0 of the blocks."""
    reduces_columns: bool = False
    """Some op reduces along axis 1. Whole rows are tried first, and narrower blocks stream."""


@dataclass(frozen=True)
class MatmulProblem:
    batch: int
    m: int
    n: int
    k: int
    lhs: TensorType
    rhs: TensorType
    result: TensorType
    is_stacked: bool = False
    """The whole batch has one right operand, so its blocks of m are spread as if they were one matrix's."""
    rhs_is_weight: bool = False
    """So the target may choose how it lies in memory."""
    passing: tuple[bool, bool] = (False, False)
    """Whether the left operand, and the result, only pass from one launch to others."""
    beside: tuple[TensorType, ...] = ()
    """The other intermediates that the launch reads, such as a residual."""
    run: int | None = None
    """How many elements along K lie together in the left operand, if it is gathered."""
    in_lines: bool = False
    """Whether neighbouring rows of such a run lie together too."""


@dataclass(frozen=True)
class MatmulPlan:
    block: tuple[int, int, int]
    """m, n and k, in elements."""
    cores: tuple[int, int] | None = None
    """Spread blocks of m over this many rows of cores, and blocks of n over this many columns."""
    split_k: int = 1
    attributes: Mapping[str, Attribute] = field(default_factory=dict)
    """Set on the launch, for the back end's own passes."""
    reason: str = ""
    """Told to the user in a remark."""
    columns_first: bool = False
    """Whether work items go down a column of blocks before the next, rather than along a row."""


class BlockTarget(ABC, Generic[ChipT]):
    """What `Backend.block_target` gives.

    The tiler builds a launch for each proposal in turn and keeps the first that `fits`. When proposals run
    out it keeps halving the last one. With the option `block`, a plan must have that block.
    """

    def __init__(self, chip: ChipT, options: Options) -> None:
        self.chip = chip
        self.options = options
        self._verdicts: dict[Hashable, bool] = {}

    @property
    @abstractmethod
    def limits(self) -> BlockLimits: ...

    def fits(self, launch: tile.LaunchOp) -> bool:
        """Whether this back end can lower `launch`, which is already in its function."""
        return (
            all(map(self.allows, launch.walk()))
            and peak_size(launch, self.block_bytes) <= self.limits.local_bytes
        )

    def code_fits(self, launch: tile.LaunchOp) -> bool:
        """Whether the chip has room for the code of `launch`. If not, the tiler splits what it has fused."""
        return True

    def fits_when_lowered(
        self, launch: tile.LaunchOp, before: str, has_room: Callable[[ModuleOp], bool]
    ) -> bool:
        """Take a copy of `launch` through the pipeline as far as a pass, and judge it. Equals are tried once."""
        outline = Outline(launch)
        if (verdict := self._verdicts.get((before, outline.key))) is None:
            names = ["tile-lower-graphs", *backend_of(self.chip).passes]
            try_passes(module := trial_module(launch, outline), names[: names.index(before)])
            verdict = self._verdicts[before, outline.key] = has_room(module)
        return verdict

    def allows(self, op: Operation) -> bool:
        """Whether one op's blocks are within the limits."""
        limits = self.limits
        if isinstance(op, tile.MatmulOp):
            sizes = (*op.shape, tile.shape_of(op.lhs)[1])
            if math.prod(sizes) > limits.max_matmul_volume or _exceeds(sizes, limits.max_matmul):
                return False
        return not any(
            _exceeds(tile.shape_of(type), limits.max_block) or tile.bytes_of(type) > limits.max_block_bytes
            for type in op.result_types
            if isinstance(type, TensorType)
        )

    def block_bytes(self, value: SSAValue) -> int:
        """The local memory that a value takes."""
        if not isinstance(value.type, TensorType):
            return 0
        padded = (round_up(size, self.limits.granule) for size in tile.shape_of(value))
        return math.prod(padded) * tile.element_of(value).compile_time_size

    def map_blocks(self, problem: MapProblem) -> Iterator[tuple[int, int]]:
        """Rows and columns of a block, best first."""
        rows, columns = self.limits.max_block
        yield min(problem.rows, rows, 128), min(problem.columns, columns, 2048)

    def matmul_plans(self, problem: MatmulProblem) -> Iterator[MatmulPlan]:
        """Schedules for a matmul, best first."""
        sizes = zip((problem.m, problem.n, problem.k), self.limits.max_matmul, strict=True)
        m, n, k = (min(round_up(size, self.limits.granule), most, 128) for size, most in sizes)
        yield MatmulPlan(self.options.block or (m, n, k))


def trial_module(launch: tile.LaunchOp, outline: Outline) -> ModuleOp:
    return ModuleOp([outline.as_function("trial")], cast(ModuleOp, launch.get_toplevel_object()).attributes)


def try_passes(module: ModuleOp, names: Iterable[str]) -> None:
    """Remarks and warnings are dropped: the real lowering makes them again."""
    with collect_remarks(), without_warnings():
        for each in make_passes(names):
            each.apply(Context(), module)


def _exceeds(sizes: tuple[int, ...], limits: tuple[int, ...]) -> bool:
    return any(size > limit for size, limit in zip(sizes, limits, strict=False))


_TARGETS = WeakKeyDictionary[object, BlockTarget[Chip]]()
"""A module keeps its target, so that one pass need not try a launch that another has."""


def target_of(op: Operation) -> BlockTarget[Chip]:
    """The back end that the module around `op` is being compiled for."""
    module, chip, options = op.get_toplevel_object(), chip_of(op, Chip), options_of(op)
    if (target := _TARGETS.get(module)) is None or (target.chip, target.options) != (chip, options):
        target = _TARGETS[module] = backend_of(chip).block_target(chip, options)
    return target
