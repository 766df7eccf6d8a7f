"""The cycle estimate: AWS's formulas, exact counts, and a schedule that extrapolates faithfully."""

import itertools

import pytest
from neuroncore import CHIPS, random_blocks

import tilec
from tilec.analysis.estimate import Calibration
from tilec.analysis.nki import schedule
from tilec.frontends.arrays import random_inputs

TILES = {
    "a": "128x512xf32, sbuf",
    "h": "128x512xbf16, sbuf",
    "w": "128x128xbf16, sbuf",
    "f": "128x128xf32, sbuf",
    "r": "128x1024xf32, sbuf",
    "l": "128x2048xbf16, sbuf",
    "b": "128x1024xbf16, psum",
    "k": "128x1024xbf16, sbuf",
    "v": "128x1xf32, sbuf",
    "p": "128x512xf32, psum",
    "q": "128x128xf32, psum",
}


def looped(body, trips=1, target="trn1"):
    tiles = "\n".join(f"%{name} = nki.ndarray : !nki.tile<{type}>" for name, type in TILES.items())
    source = f"""func.func @main(%x: tensor<128x512xf32>, %y: tensor<128x1024xf32>) {{
      nki.kernel {{
        %c0 = arith.constant 0 : index
        %c1 = arith.constant 1 : index
        %trips = arith.constant {trips} : index
        scf.for %i = %c0 to %trips step %c1 {{
          {tiles}
          {body}
        }}
      }}
      func.return
    }}"""
    return tilec.compile(source, target).estimate()


GHZ = {"tensor": 2.8, "vector": 1.12, "scalar": 1.4}


@pytest.mark.parametrize(
    ("instruction", "engine", "cycles"),
    [
        ("nc_matmul(dst=%p, stationary=%w, moving=%h)", "tensor", 512),
        ("nc_matmul(dst=%p, stationary=%f, moving=%a)", "tensor", 4 * 512),
        ("nc_transpose(dst=%q, data=%f, engine=tensor)", "tensor", 128),
        ("tensor_copy(dst=%v, src=%v)", "vector", 64 + 100),
        ("memset(dst=%h, value=0.0)", "vector", 256),
        ("tensor_tensor(dst=%a, data1=%a, data2=%a, op=add)", "vector", 2 * 512),
        ("tensor_tensor(dst=%a, data1=%a, data2=%p, op=add)", "vector", 512),
        ("tensor_tensor(dst=%h, data1=%h, data2=%h, op=add)", "vector", 512),
        ("tensor_reduce(dst=%v, op=add, data=%a, axis=1)", "vector", 512),
        ("reciprocal(dst=%a, data=%a)", "vector", 8 * 512),
        ("activation(dst=%a, op=exp, data=%a)", "scalar", 512),
    ],
)
def test_published_formulas(instruction, engine, cycles):
    estimate = looped(f"nki.{instruction}")
    assert (estimate.bottleneck, estimate.calibration) == (engine, Calibration.PARTLY_CALIBRATED)
    assert estimate.seconds == pytest.approx(cycles / GHZ[engine] / 1e9, rel=0.01)


@pytest.mark.parametrize(("target", "bandwidth"), [("trn1", 272e9), ("trn2", 368e9), ("trn3", 528e9)])
def test_runs_of_4_kib_move_at_the_published_bandwidth(target, bandwidth):
    estimate = looped("nki.dma_copy(dst=%r, src=%y)", 10**9, target)
    busy_seconds = estimate.seconds * estimate.utilisation["dma"]
    assert estimate.counts["dram_read_bytes"] / busy_seconds == pytest.approx(bandwidth, rel=0.01)


def test_shorter_runs_take_longer_for_the_same_bytes():
    def cycles(sizes, strides, mode=""):
        view = f"%z = nki.view %y[0] sizes {sizes} strides {strides} : tensor<128x1024xf32>"
        copy = f"nki.dma_copy(dst=%f, src=%z{mode})"
        return looped(f"{view} -> tensor<{'x'.join(map(str, sizes))}xf32>\n{copy}", 1000, "trn2").cycles

    whole, halves = cycles([128, 128], [1024, 1]), cycles([128, 2, 64], [1024, 512, 1])
    assert whole == cycles([128, 2, 64], [1024, 64, 1]) < halves < cycles([128, 128], [1024, 2])
    assert cycles([128, 128], [1024, 1], ", dge_mode=hwdge") / 2.4 == pytest.approx(600_000, rel=0.01)


@pytest.mark.parametrize(
    ("instruction", "cycles"),
    [
        ("tensor_copy(dst=%l, src=%l)", 2048 / 4),
        ("tensor_scalar(dst=%l, data=%l, op0=add, operand0=1.0)", 2048 / 4),
        ("tensor_copy(dst=%k, src=%b)", 1024 / 2),
        ("tensor_tensor(dst=%l, data1=%l, data2=%l, op=maximum)", 2048),
        ("tensor_copy(dst=%k, src=%r)", 1024),
    ],
)
def test_the_16_bit_modes_of_trn2(instruction, cycles):
    assert looped(f"nki.{instruction}", target="trn2").seconds == pytest.approx(cycles / 0.96e9, rel=0.01)


LOAD_THEN_COMPUTE = "nki.dma_copy(dst=%a, src=%x)\nnki.reciprocal(dst=%h, data=%a)"


def test_engines_overlap_and_stalls_name_their_cause():
    estimate = looped(LOAD_THEN_COMPUTE, 1000)
    assert estimate.bottleneck == "vector"
    assert estimate.utilisation["vector"] > 0.99
    longest = estimate.stalls[0]
    assert (longest.unit, longest.reason) == ("dma", "the last readers of %a")
    assert "dma_copy" in longest.position.text
    assert 0.9 < longest.cycles / (estimate.cycles * (1 - estimate.utilisation["dma"])) <= 1


def test_extrapolation_equals_stepping_through(monkeypatch):
    stepped = looped(LOAD_THEN_COMPUTE, 200).cycles
    monkeypatch.setattr(schedule, "_MOST_STEPPED", 0)
    assert stepped == pytest.approx(looped(LOAD_THEN_COMPUTE, 200).cycles, rel=0.01)


@pytest.mark.parametrize("seed", range(6))
def test_counts_are_those_of_a_run(seed):
    program = tilec.compile(random_blocks(seed, 6, (1, 33, 130)), CHIPS[seed % 3])
    estimate, stats = program.estimate(), program.run(*random_inputs(program.function, seed)).stats
    for name in ("launches", "dram_read_bytes", "dram_write_bytes", "matmul_macs"):
        assert estimate.counts[name] == getattr(stats, name)
    assert all(stats.ops[name] == count for name, count in estimate.ops.items())
    assert 0 < estimate.bound_cycles <= estimate.cycles
    for track in estimate.timeline().tracks:
        assert all(a.start + a.cycles <= b.start for a, b in itertools.pairwise(track.slices))
