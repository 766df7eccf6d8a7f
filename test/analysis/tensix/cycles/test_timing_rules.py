"""Small hand-written programs whose cycles can be worked out on paper."""

import pytest

import tilec
from tilec.hardware.tensix import WORMHOLE
from tilec.hardware.tensix_routines import ROUTINE_CYCLES

TIMING = WORMHOLE.timing
TILE_BYTES = 2048


def program(kernels, declarations="", cores="[0, 0]", settings="", chip="wormhole", verify=False):
    source = f"""
func.func @main(%x: tensor<1536x32xbf16, #tile.tiled>) {{
  %y = tile.alloc : tensor<1536x32xbf16, #tile.tiled>
  tensix.program on {cores} {settings} {{
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %l1 = cb.scratch 131072
    {declarations}
    {kernels}
  }}
  func.return
}}"""
    return tilec.compile(source, chip, verify=verify)


def cycles(*args, **kwargs):
    return program(*args, **kwargs).estimate().cycles - TIMING.launch_overhead


def kernel(engine, body, on=""):
    return f"tensix.kernel {engine} {on and f'on {on}'} {{\n{body}\n}}\n"


def loop(count, body, step=1):
    return f"""%count = arith.constant {count * step} : index
%step = arith.constant {step} : index
scf.for %i = %c0 to %count step %step {{\n{body}\n}}\n"""


def reads(count, size=TILE_BYTES, step=1):
    return f"noc.async_read %x[0] -> %l1, {size} count {count} page_step {step}\nnoc.async_read_barrier"


def near(expected, tolerance=0.02):
    return pytest.approx(expected, rel=tolerance)


def test_small_transfers_cost_their_issue_and_large_ones_their_bytes():
    dram, port = TIMING.dram, TIMING.l1_read.bytes_per_cycle
    assert cycles(kernel("reader", reads(48, 32))) == near(
        dram.latency + 47 * (dram.issue + TIMING.page_cycles)
    )
    assert cycles(kernel("reader", reads(48))) == near(dram.latency + 48 * TILE_BYTES / port)


def test_a_barrier_for_each_read_pays_the_latency_each_time():
    one = TIMING.dram.latency + TILE_BYTES / TIMING.dram.bytes_per_cycle
    assert cycles(kernel("reader", loop(1000, reads(1)))) == near(1000 * one)


@pytest.mark.parametrize(
    "body",
    [
        reads(4, step=12),
        loop(4, "noc.async_read %x[%i] -> %l1, 2048", step=12) + "noc.async_read_barrier",
    ],
    ids=["one op", "a loop"],
)
def test_pages_twelve_apart_queue_for_one_bank(body):
    expected = TIMING.dram.latency + 8 * 4 * TILE_BYTES / TIMING.dram.bytes_per_cycle
    assert cycles(kernel("reader", body), cores="[0, 0:8]") == near(expected)


@pytest.mark.parametrize(
    ("engine", "cores", "count", "rate", "unit"),
    [
        ("reader", "[0:8, 0:8]", 64, 190, "DRAM"),
        ("writer", "[0:8, 0:8]", 64, 80, "NoC"),
        ("reader", "[0:8, 0]", 8, 44, "NoC"),
    ],
)
def test_cores_share_the_published_read_rates(engine, cores, count, rate, unit):
    estimate = program(kernel(engine, loop(100, reads(48))), cores=cores).estimate()
    assert estimate.cycles == near(count * 100 * 48 * TILE_BYTES / rate, 0.04)
    assert estimate.bottleneck == unit


def test_writes_to_one_core_share_its_port():
    write = "noc.async_write_l1 %l1 -> %l1 on [0, 0], 65536\nnoc.async_write_barrier"
    expected = 3 * 65536 / TIMING.l1_write.bytes_per_cycle + TIMING.l1_write.latency
    assert cycles(kernel("writer", write, "[1, 0:3]"), cores="[0:2, 0:3]") == near(expected)


def test_a_multicast_costs_one_write_whatever_the_receivers():
    def to(width):
        send = f"noc.async_write_multicast %l1 -> %l1 on [0:1, 1:{width}], 8192 dests {width - 1}"
        return cycles(kernel("writer", f"{send}\nnoc.async_write_barrier", "[0, 0]"), cores="[0, 0:8]")

    assert to(2) == to(8) == near(TIMING.multicast.latency + 8192 / TIMING.multicast.bytes_per_cycle)


def test_a_multicast_sets_up_its_path_again_after_a_flag():
    send = "noc.async_write_multicast %l1 -> %l1 on [0:1, 1:8], 2048 dests 7\n"
    flag = "noc.semaphore_set_multicast %s -> %s on [0:1, 1:8] dests 7\n"

    def twice(body):
        kernels = kernel("writer", 2 * body + "noc.async_write_barrier", "[0, 0]")
        return cycles(kernels, "%s = noc.semaphore", cores="[0, 0:8]")

    assert twice(send + flag) - twice(send) == near(TIMING.multicast.latency - TIMING.l1_write.latency)


FILL = f"cb.reserve_back %in, 4\n{reads(4)}\ncb.push_back %in, 4"
DRAIN = "cb.wait_front %in, 4\nnoc.local_fill 0 -> %l1, 400\ncb.pop_front %in, 4"


@pytest.mark.parametrize(("pages", "combine"), [(4, sum), (8, max)])
def test_kernels_overlap_only_if_the_buffer_holds_two_blocks(pages, combine):
    fill = TIMING.dram.latency + 4 * TILE_BYTES / TIMING.l1_read.bytes_per_cycle
    kernels = kernel("reader", loop(10**9, FILL)) + kernel("writer", loop(10**9, DRAIN))
    # With one block, each kernel's claim overlaps with the other's work.
    queueing = TIMING.queue_cycles * pages / 4
    expected = 10**9 * combine((fill + queueing, 100 * TIMING.word_cycles + queueing))
    assert cycles(kernels, f"%in = cb.buffer {pages} x bf16") == near(expected)


def test_a_stall_names_its_line_and_its_buffer():
    kernels = kernel("reader", loop(50, FILL)) + kernel("writer", loop(50, DRAIN))
    estimate = program(kernels, "%in = cb.buffer 4 x bf16").estimate()
    stall = estimate.stalls[0]
    assert (stall.unit, stall.reason) == ("writer", "pages in buffer %in")
    assert stall.position.text == "cb.wait_front %in, 4"
    assert stall.cycles == near(
        estimate.utilisation["reader"] * estimate.cycles - 50 * 2 * TIMING.queue_cycles
    )
    assert estimate.bottleneck == "reader"


def section(math):
    return f"""tensix.tile_regs_acquire
{math}
tensix.tile_regs_commit
tensix.tile_regs_wait
tensix.pack dst[0] -> %out at 0 count 4
tensix.tile_regs_release"""


def per_section(math, settings="", format="bf16", before=""):
    buffers = f"%a = cb.buffer 16 x {format}\n%out = cb.buffer 4 x f32"
    return (
        cycles(kernel("compute", before + loop(10_000, section(math))), buffers, settings=settings) / 10_000
    )


MATMUL = "tensix.matmul_block %a[0], %a[0] -> dst[0] rows 2 columns 2 depth 8"


def test_each_phase_of_fidelity_adds_16_cycles_a_product():
    assert per_section(MATMUL, "fidelity hifi4") - per_section(MATMUL, "fidelity lofi") == near(32 * 3 * 16)


def test_narrower_formats_unpack_faster():
    f32, bf16, bfp8 = (per_section(MATMUL, "fidelity lofi", name) for name in ("f32", "bf16", "bfp8_b"))
    assert f32 > bf16 > bfp8 > 32 * 16


def test_math_and_pack_overlap_unless_dst_is_one_section():
    fill, pack = "tensix.fill 0.0 -> dst[0]", 4 * 4096 / 64
    math = ROUTINE_CYCLES["fill_tile"][0][1] + TIMING.call_cycles
    assert per_section(fill) == near(max(math, pack))
    assert per_section(fill, "full_sync") == near(math + pack)
    assert per_section(fill, before="tensix.pack_l1_acc 1\n") == near(2 * pack)


def per_tile(op, dest="bf16", chip="wormhole"):
    return cycles(kernel("compute", loop(1000, op)), settings=f"dest {dest}", chip=chip) / 1000


@pytest.mark.parametrize(
    ("op", "dest", "chip", "published"),
    [
        ("sfpu_unary exp dst[0]", "f32", "wormhole", 1280),
        ("sfpu_unary sigmoid dst[0]", "bf16", "blackhole", 1247),
        ("sfpu_binary div dst[0], dst[1] -> dst[0]", "bf16", "wormhole", 1475),
        ('opaque "sin_tile" from 0 -> dst[0]', "bf16", "wormhole", 838),
        ('opaque "gelu_tile" from 0 -> dst[0] approximate', "bf16", "blackhole", 223),
    ],
)
def test_a_vector_routine_is_within_a_tenth_of_its_published_time(op, dest, chip, published):
    """The sources are listed in benchmarks/vector_costs.py."""
    assert per_tile(f"tensix.{op}", dest, chip) == near(published, 0.1)


def test_half_a_tile_takes_half_as_long():
    exp = "tensix.sfpu_unary exp dst[0]"
    assert per_tile(f"{exp} part column") == near(per_tile(exp) / 2)


def test_the_pack_thread_can_issue_a_routine_while_math_multiplies():
    exp, product = "tensix.sfpu_unary exp dst[0] count 2", per_section(MATMUL)
    body = section(MATMUL).replace("tensix.pack ", f"{exp} packer\ntensix.pack ")
    buffers = "%a = cb.buffer 16 x bf16\n%out = cb.buffer 4 x f32"
    assert per_section(f"{MATMUL}\n{exp}") == near(product + per_tile(exp, "f32"))
    assert cycles(kernel("compute", loop(1000, body)), buffers) / 1000 == near(
        per_tile(exp, "f32") + 4 * 4096 / 64
    )


def test_a_chip_description_scales_the_routines():
    chip = tilec.chip("wormhole", timing={"series_cycles": 1700, "vector_cycles": 64})
    for op, scale in (("tensix.sfpu_unary exp dst[0]", 2), ("tensix.sfpu_unary neg dst[0]", 0.5)):
        assert per_tile(op, chip=chip) == near(scale * per_tile(op))
    assert per_tile('tensix.opaque "unheard_of_tile" -> dst[0]', chip=chip) == near(1700)
    with pytest.raises(tilec.Error, match="'die' cannot be 'grayskull'"):
        tilec.chip("wormhole", timing={"die": "grayskull"})


def test_a_counting_semaphore_that_runs_ahead_does_not_hold_its_waiter_back():
    signal = loop(20, "noc.local_fill 0 -> %l1, 800\nnoc.semaphore_inc %count_ on [0, 1], 1")
    wait = "noc.semaphore_wait_min %count_, 2\nnoc.local_fill 0 -> %l1, 80000"
    kernels = kernel("reader", signal, "[0, 0]") + kernel("reader", wait, "[0, 1]")
    assert cycles(kernels, "%count_ = noc.semaphore", "[0, 0:2]") == near(2200 + 100_000, 0.005)


def test_a_number_read_at_run_time_is_assumed_and_reported():
    body = f"%flag = noc.local_load %l1\nscf.for %i = %c0 to %flag step %c1 {{\n{reads(1)}\n}}"
    estimate = program(kernel("reader", body)).estimate()
    assert estimate.counts["dram_read_bytes"] == TILE_BYTES
    assert "taken to be 1" in estimate.notes[0]


def test_a_deadlock_is_an_error_at_its_line():
    with pytest.raises(
        tilec.Error, match=r"writer on core \[0, 0\] waits for ever for pages in buffer %in"
    ) as error:
        cycles(
            kernel("reader", loop(99, FILL)) + kernel("writer", loop(100, DRAIN)), "%in = cb.buffer 8 x bf16"
        )
    assert (error.value.kind, error.value.position.text) == ("deadlock", "cb.wait_front %in, 4")


def test_changed_timings_are_used_and_no_longer_called_calibrated():
    slow = tilec.chip("wormhole", timing={"dram": {"latency": 5000}})
    stock, changed = (
        program(kernel("reader", loop(100, reads(1))), chip=chip).estimate() for chip in ("wormhole", slow)
    )
    assert changed.cycles - stock.cycles == near(100 * (5000 - TIMING.dram.latency), 0.001)
    assert (stock.calibration, changed.calibration) == ("calibrated", "uncalibrated")
    assert {cost.basis for cost in changed.costs} == {"assumed"}


def test_an_estimate_says_how_each_cost_is_known():
    vector = 'tensix.sfpu_unary exp dst[0]\ntensix.opaque "unheard_of_tile" -> dst[0]'
    kernels = kernel("reader", reads(48)) + kernel("compute", loop(10, vector))
    estimate = program(kernels, settings="dest f32").estimate()
    costs = {cost.name: (cost.basis, cost.cycles) for cost in estimate.costs}
    assert costs["exp_tile"] == ("derived", near(10 * 1280, 0.05))
    assert costs["unheard_of_tile"] == ("assumed", 10 * TIMING.series_cycles)
    assert costs["DRAM transfers"][0] == "measured"
    assert estimate.calibration == "partly calibrated"


def test_a_launch_that_was_not_all_traced_is_incomplete():
    kernels = kernel("reader", 'tensix.untraced "a branch depends on data"') + kernel("writer", DRAIN)
    estimate = program(kernels, "%in = cb.buffer 4 x bf16").estimate()
    assert estimate.calibration == "incomplete"
    assert estimate.notes[0].endswith(":10 does, and whatever waits for it: a branch depends on data")


def test_a_barrier_waits_only_for_its_own_noc():
    def until_work_is_done(noc):
        read = f"noc.async_read %x[0] -> %l1, 2048 noc 1\nnoc.async_read_barrier noc {noc}"
        return cycles(kernel("reader", f"{read}\nnoc.local_fill 0 -> %l1, 4000"))

    assert until_work_is_done(1) - until_work_is_done(0) == near(
        cycles(kernel("reader", reads(1))) - TIMING.dram.issue
    )


@pytest.mark.parametrize(("core", "published"), [("[0, 0]", 70), ("[0, 5]", 170), ("[5, 0]", 154)])
def test_a_read_in_the_same_row_or_column_is_quicker(core, published):
    """tt-npe gives these latencies, against 270 cycles for any other core."""
    far, close = (
        cycles(kernel("reader", f"noc.async_read_l1 %l1 on {on} -> %l1, 32", "[0, 0]"))
        for on in ("[5, 5]", core)
    )
    assert far - close == pytest.approx(270 - published, abs=30)


def test_a_shard_in_l1_is_read_like_any_core_and_is_not_dram():
    shards = "tensor<64x32xbf16, #tile.placed<tiled, l1, height [32, 32] on [3, 2:4]>>"
    source = f"""func.func @main(%x: {shards}) {{
  tensix.program on [0, 0] {{
    %l1 = cb.scratch 2048
    {kernel("reader", "noc.async_read %x[1] -> %l1, 2048")}
  }}
  func.return
}}"""
    estimate = tilec.compile(source, verify=False).estimate()
    assert estimate.cycles == TIMING.launch_overhead + cycles(
        kernel("reader", "noc.async_read_l1 %l1 on [3, 3] -> %l1, 2048")
    )
    assert estimate.counts["dram_read_bytes"] == estimate.utilisation["DRAM"] == 0


def test_a_semaphore_goes_down_once_for_each_time_that_it_went_up():
    up = loop(1000, "noc.local_fill 0 -> %l1, 400\nnoc.semaphore_up %turns, 1")
    down = loop(500, "noc.semaphore_down %turns, 2") + "noc.local_fill 0 -> %l1, 400000"
    both = kernel("reader", up) + kernel("writer", down)
    assert cycles(both, "%turns = noc.semaphore") == near(200_000 * TIMING.word_cycles)
