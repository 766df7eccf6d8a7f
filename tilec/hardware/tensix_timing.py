"""How long things take on a Tensix chip, in cycles of its clock. Only the cycle model reads these.

Each figure is *published* by Tenstorrent, *fitted* to Tenstorrent's measurements by
`benchmarks/calibration.py` and `measured_ops.py`, or *assumed*. docs/cycle-model.md gives the sources, and
docs/performance-tensix.md the errors.
"""

import math
from dataclasses import dataclass

from tilec.hardware.tensix_routines import DIES
from tilec.support.diagnostics import Error, suggest


@dataclass(frozen=True)
class Route:
    """One kind of NoC transfer on an idle chip. Fitted."""

    latency: float
    """From starting a transfer of no size to passing its barrier."""
    issue: float
    """The processor's time to start one packet."""
    bytes_per_cycle: float


@dataclass(frozen=True, kw_only=True)
class Timing:
    clock_hertz: float

    dram: Route
    """Between a core and one DRAM bank."""
    l1_read: Route
    l1_write: Route
    multicast: Route
    hop_cycles: float = 9.0
    """From one router to the next. The routes' latencies are for two ends in different rows and columns. Published."""
    request_cycles: float
    """The least that a bank of DRAM takes for a request, however small. Published."""

    dram_read_rates: tuple[float, float]
    """Bytes a cycle if cores all over the grid each read from many banks, on NoC 0 and on NoC 1."""
    dram_write_rates: tuple[float, float]
    """The same for writes. Each direction has one NoC that crowds its data into the columns of DRAM."""
    column_rate: float
    """Bytes a cycle between DRAM and one column of cores, which share the column's links. Published."""

    multiply_cycles: float = 16.0
    """One product of two tiles, for each phase of fidelity. Published."""
    elementwise_cycles: float = 8.0
    """One pass of the matrix unit over a tile. Published."""
    unpack_rates: tuple[float, float] = (64.0, 80.0)
    """Bytes a cycle from L1 through one unpacker, and through both. Published."""
    pack_rate: float = 64.0
    """Published for Wormhole."""
    unpack_exposed: float
    """The share of unpacking that the matrix unit cannot hide behind its own work. Fitted."""
    tilize_cycles: tuple[float, float]
    """To unpack and to pack one bf16 tile. Published."""
    untilize_cycles: tuple[float, float]
    die: str
    """Whose vector unit and floorplan the chip has."""
    vector_cycles: float = 128.0
    """A load, an instruction or two and a store, for each of a tile's 32 vectors. Short routines scale with it."""
    series_cycles: float = 850.0
    """Assumed for a routine that was not counted. Those that iterate, such as exp, scale with it."""

    call_cycles: float = 8.0
    """An init, a change of format, or taking a section of DST. Fitted."""
    page_cycles: float = 33.0
    """To work out the bank and the address of a page, unless the kernel keeps to one bank. Fitted."""
    queue_cycles: float = 16.0
    """For a reader or a writer to reserve, push, wait for or pop pages that are there. Fitted."""
    start_cycles: float = 711.0
    """For the kernels of a launch to fetch their first code and their arguments. Fitted."""
    word_cycles: float = 5.0
    """One load or store in L1 by a processor. Assumed."""
    launch_cycles: float
    """From the end of one launch's kernels to the start of the next one's, which is already queued on the chip."""

    @property
    def launch_overhead(self) -> int:
        """What a launch takes even if its kernels do nothing."""
        return math.ceil(self.launch_cycles + self.start_cycles)

    @property
    def page_issue(self) -> float:
        """To start the transfer of a page that may be in any bank of DRAM."""
        return self.dram.issue + self.page_cycles

    @property
    def multicast_setup(self) -> float:
        """The part of a multicast's latency that goes to reserving its path."""
        return max(self.multicast.latency - self.l1_write.latency, 0)

    def __post_init__(self) -> None:
        if self.die not in DIES:
            raise Error(
                f"chip field 'die' cannot be {self.die!r}",
                fix=suggest(self.die, DIES),
            )


TIMED_LAUNCHES = ("blackhole",)
"""The dies whose `launch_cycles` were measured. The others are assumed to take as many microseconds."""

WORMHOLE_TIMING = Timing(
    clock_hertz=1.0e9,
    dram=Route(392.0, 21.1, 22.3),
    l1_read=Route(291.0, 24.8, 28.6),
    l1_write=Route(300.0, 21.9, 30.8),
    multicast=Route(586.0, 22.3, 29.1),
    request_cycles=6.8,
    dram_read_rates=(190.0, 80.0),
    dram_write_rates=(55.0, 122.0),  # Writing alone was measured at 145, but ops read meanwhile.
    column_rate=44.0,
    unpack_exposed=0.767,
    tilize_cycles=(52.0, 45.0),
    untilize_cycles=(38.0, 57.0),
    die="wormhole",
    launch_cycles=2070.0,
)

# The faster reads are the 363 GB/s that attention reaches on a card with 7 of the 8 banks. The other rates of DRAM are
# fitted to whole ops, and a column is taken to have Wormhole's share of a link's rate.
BLACKHOLE_TIMING = Timing(
    clock_hertz=1.35e9,
    dram=Route(484.0, 22.1, 45.8),
    l1_read=Route(370.0, 34.9, 61.5),
    l1_write=Route(359.0, 23.6, 60.7),
    multicast=Route(726.0, 23.4, 59.1),
    request_cycles=19.6,
    dram_read_rates=(307.0, 164.0),
    dram_write_rates=(110.0, 233.0),
    column_rate=89.0,
    unpack_rates=(82.0, 110.0),
    unpack_exposed=0.817,
    tilize_cycles=(25.0, 39.0),
    untilize_cycles=(28.0, 82.0),
    die="blackhole",
    launch_cycles=2793.0,
)
