"""Readers that keep to one bank of DRAM, against the bandwidth that Tenstorrent measured for them.

The figures are from the ISA documentation's page on DRAM tiles, from tt-metal's report on saturating Blackhole's
DRAM, and from its issue 55898.
"""

import random
import statistics

import pytest

import tilec

BESIDE = {
    "wormhole": [
        (7, 0),
        (0, 0),
        (4, 0),
        (5, 0),
        (0, 4),
        (7, 7),
        (1, 4),
        (7, 5),
        (6, 4),
        (2, 4),
        (4, 4),
        (5, 4),
    ],
    "blackhole": [(9, 0), (0, 0), (7, 0), (3, 0), (9, 7), (1, 7), (6, 7), (4, 7)],
}
"""For each bank, a core that its answers reach on NoC 0 by links that no other bank's need."""

STREAM = """
func.func @main(%x: {type}) {{
  tensix.program on [0:{grid[0]}, 0:{grid[1]}] {{
    %l1 = cb.scratch 524288
    tensix.kernel reader noc {noc} {{
      %first = tensix.runtime_arg "first" = {firsts}
      %last = tensix.runtime_arg "last" = {lasts}
      %step = arith.constant {step} : index
      scf.for %page = %first to %last step %step {{
        {body}
      }}
      noc.async_read_barrier
    }}
  }}
  func.return
}}"""
ONE_AT_A_TIME = "noc.async_read %x[%page] -> %l1, {size}\nnoc.async_read_barrier"
TWO_IN_FLIGHT = "\n".join(
    f"noc.async_read %x[%page] -> %l1, {{size}} {{each}} transaction {this}\n"
    f"noc.async_read_barrier transaction {3 - this}"
    for this in (1, 2)
)
ROUNDS = 200


def gigabytes(target, cores, body=TWO_IN_FLIGHT, size=8192, count=1, noc=0, sharded=False):
    """A second, with core n of `cores` reading bank n."""
    chip, banks = tilec.chip(target), len(cores)
    everywhere = [(row, column) for row in range(chip.grid[0]) for column in range(chip.grid[1])]
    place = f", #tile.placed<dram, width [{ROUNDS + count}, {size // 2}] on [0, 0:{banks}]>"
    source = STREAM.format(
        type=f"tensor<{ROUNDS + count}x{banks * size // 2}xbf16{place}>"
        if sharded
        else f"tensor<{banks * (ROUNDS + count)}x{size // 2}xbf16>",
        grid=chip.grid,
        noc=noc,
        firsts=[cores.index(core) if core in cores else 0 for core in everywhere],
        lasts=[banks * ROUNDS * (core in cores) for core in everywhere],
        step=banks,
        body=body.format(size=size, each=f"count {count} page_step {banks}"),
    )
    estimate = tilec.compile(source, chip, verify=False).estimate()
    on_the_device = (estimate.cycles - chip.timing.launch_overhead) / chip.timing.clock_hertz
    return estimate.counts["dram_read_bytes"] / on_the_device / 1e9


@pytest.mark.parametrize("sharded", [False, True])
@pytest.mark.parametrize(
    ("target", "size", "measured"), [("wormhole", 8192, 265.5), ("blackhole", 16384, 500)]
)
def test_a_reader_beside_its_bank_saturates_it(target, size, measured, sharded):
    assert gigabytes(target, BESIDE[target], size=size, sharded=sharded) == pytest.approx(measured, rel=0.06)


def test_the_first_eight_cores_of_blackhole_share_a_link():
    first = [(0, column) for column in range(8)]
    assert gigabytes("blackhole", first, size=16384) == pytest.approx(344, rel=0.06)
    assert gigabytes("blackhole", first, ONE_AT_A_TIME, 16384) == pytest.approx(186, rel=0.15)


@pytest.mark.parametrize(("noc", "measured"), [(0, 189.8), (1, 82.1)])
def test_readers_placed_at_random_crowd_the_links(noc, measured):
    everywhere = [(row, column) for row in range(8) for column in range(8)]
    rates = [gigabytes("wormhole", random.Random(seed).sample(everywhere, 12), noc=noc) for seed in range(8)]
    # The source does not give its places. The rate goes in steps, by how many banks share the busiest link.
    low, _, high = statistics.quantiles(rates)
    assert low < measured < 1.05 * high < 265.5


def test_small_requests_leave_a_bank_of_blackhole_idle():
    issuing_freely = tilec.chip("blackhole", timing={"dram": {"issue": 1}})
    bfp4, bf16 = (gigabytes(issuing_freely, BESIDE["blackhole"], size=size, count=64) for size in (576, 2048))
    assert (bfp4 / 512, bf16 / 512) == pytest.approx((0.62, 0.98), abs=0.03)
