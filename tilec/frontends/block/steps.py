"""A kernel with every size known: steps on exact windows, in loops that have no guards and no ragged edge."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from enum import Enum, auto

from xdsl.dialects.builtin import IndexType
from xdsl.ir import Block, SSAValue

from tilec.dialects import tile
from tilec.dialects.tile import Index
from tilec.frontends.block.declarations import Copy
from tilec.frontends.block.statements import Partition
from tilec.support.diagnostics import Position


@dataclass(eq=False)
class Storage:
    """A tensor, or a local in one phase of its home loop. A ragged last iteration gives it another size."""

    name: str
    element: tile.Element
    shape: tile.Shape
    copy: Copy | None = None
    """None for what the compiler adds."""
    padded: tile.Shape | None = None
    """Its shape in DRAM, if that is larger."""
    address: int | None = None
    needs_zeros: bool = False
    """A local that is added to where it may be unwritten."""

    @property
    def is_local(self) -> bool:
        return self.copy is None or self.copy.is_local

    @property
    def stored_shape(self) -> tile.Shape:
        return self.padded or self.shape

    @property
    def whole(self) -> StorageWindow:
        return StorageWindow(self, tuple(AxisRange(Index(), size) for size in self.shape))

    def viewed(self, shape: tile.Shape) -> StorageWindow:
        """All of its memory, under another shape."""
        return StorageWindow(self, tuple(AxisRange(Index(), size) for size in shape), shape)


@dataclass(frozen=True)
class AxisRange:
    start: Index
    size: int
    step: int = 1

    def part(self, start: Index, size: int = 1, step: int = 1) -> AxisRange:
        return AxisRange(self.start + start * self.step, size, self.step * step if size > 1 else 1)


@dataclass(frozen=True)
class StorageWindow:
    storage: Storage
    slices: tuple[AxisRange, ...]
    view: tile.Shape | None = None
    """The shape under which the storage's memory is seen, if not its own."""

    @property
    def shape(self) -> tile.Shape:
        return tuple(each.size for each in self.slices)

    @property
    def long_axes(self) -> list[int]:
        """The axes before the last that span several indices. A window with at most one is a block."""
        return [axis for axis, size in enumerate(self.shape[:-1]) if size > 1]

    @property
    def block_shape(self) -> tile.Shape:
        return max(self.shape[:-1], default=1), self.shape[-1]

    def part(self, axis: int, start: Index, size: int = 1, step: int = 1) -> StorageWindow:
        slices = list(self.slices)
        slices[axis] = slices[axis].part(start, size, step)
        return replace(self, slices=tuple(slices))


class Contents(Enum):
    """How much of a window has been written since its storage began."""

    NONE = auto()
    SOME = auto()
    ALL = auto()


@dataclass(eq=False)
class Step:
    """An instruction, or `zero`. An `adjust_buffer` also stands at the start of each local's life."""

    name: str
    inputs: Sequence[StorageWindow]
    output: StorageWindow
    at: Position
    adds: bool = False
    stride: int = 1
    axis: int = -1
    finds: dict[Storage, Contents] = field(default_factory=dict)
    """How much of each window that it reads has been written, joined over all its executions."""

    @property
    def reads(self) -> list[StorageWindow]:
        return [*self.inputs, *[self.output] * self.adds]

    @property
    def windows(self) -> list[StorageWindow]:
        return [*self.inputs, self.output]

    @property
    def arithmetic(self) -> tile.Element:
        """The type that it computes in."""
        elements = [window.storage.element for window in self.windows]
        kind = "f" if any(map(tile.is_float, elements)) else "i"
        return tile.ELEMENT_TYPES[f"{kind}{max(32, *(each.bitwidth for each in elements))}"]

    def found_in(self, window: StorageWindow) -> Contents:
        return self.finds.get(window.storage, Contents.ALL)

    @property
    def writes(self) -> bool:
        return self.name != "adjust_buffer" or self.output.storage.needs_zeros


@dataclass(eq=False)
class Phase:
    """Consecutive iterations of a loop, which are all alike."""

    iterations: range
    body: list[Node] = field(default_factory=list)
    locals: list[Storage] = field(default_factory=list)
    """The locals that live for one iteration of this phase."""
    finds: dict[Storage, Contents] = field(default_factory=dict)
    """What each window holds as an iteration starts; the first one, for a window that does not move."""
    symbol: SSAValue = field(default_factory=lambda: Block(arg_types=[IndexType()]).args[0])
    """Stands for the index, which counts from the start of the phase, until there is IR for the loop."""

    @property
    def index(self) -> Index:
        return Index.of(self.symbol if len(self.iterations) > 1 else 0)


@dataclass(eq=False)
class PeeledLoop:
    name: str
    trip_count: int
    phases: list[Phase]
    at: Position
    partitions: Sequence[Partition] = ()

    def cuts(self, storage: Storage) -> list[Partition]:
        """The partitions that move the window of `storage`."""
        tensor = storage.copy and storage.copy.tensor
        return [each for each in self.partitions if each.tensor is tensor]

    def separates(self, storage: Storage) -> bool:
        """Whether no two iterations share an element of `storage`."""
        return self.trip_count == 1 or any(cut.filter <= cut.advance for cut in self.cuts(storage))


Node = Step | PeeledLoop


def phases_in(phase: Phase) -> Iterator[Phase]:
    yield phase
    for node in phase.body:
        for inner in node.phases if isinstance(node, PeeledLoop) else ():
            yield from phases_in(inner)


def steps_in(nodes: Sequence[Node]) -> Iterator[Step]:
    for node in nodes:
        if isinstance(node, Step):
            yield node
        else:
            yield from steps_in([inner for phase in node.phases for inner in phase.body])


def written_in(nodes: Sequence[Node]) -> set[Storage]:
    return {step.output.storage for step in steps_in(nodes) if step.writes}
