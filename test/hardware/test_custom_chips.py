"""A description that no program could be lowered for is refused when it is made."""

import math

import numpy as np
import pytest

import tilec


@pytest.mark.parametrize(
    ("target", "field", "least"),
    [("pto", "tile_bytes", 4), ("trn2", "psum_bank_bytes", 4), ("trn1", "stationary_free", 128)],
)
def test_the_least_that_a_field_may_be(target, field, least):
    assert getattr(tilec.chip(target, **{field: least}), field) == least
    with pytest.raises(tilec.Error, match=f"'{field}' cannot be {least - 1}"):
        tilec.chip(target, **{field: least - 1})


@pytest.mark.parametrize(
    ("target", "changes", "fix"),
    [
        ("wormhole", {"dst_bytes": 2**62}, "at most 67,108,864"),
        ("wormhole", {"grid": (8, 2**31)}, "at most 1,024"),
        ("wormhole", {"l1_bytes": 10**400}, "at most"),
        ("wormhole", {"l1_alignment": 2**20}, "at most 32"),
        ("wormhole", {"timing": {"pack_rate": 1e-320}}, "at least 1e-100"),
        ("wormhole", {"timing": {"pack_rate": math.nan}}, "positive number"),
        ("wormhole", {"timing": {"dram": {"latency": math.inf}}}, "at most 1e+100"),
        ("pto", {"min_size_code": 2**40}, "at most 58"),
    ],
)
def test_absurd_values(target, changes, fix):
    with pytest.raises(tilec.Error, match="chip field") as raised:
        tilec.chip(target, **changes)
    assert fix in raised.value.fix


@pytest.mark.parametrize(
    "chip",
    [
        tilec.chip("wormhole", l1_bytes=2**62, dram_bank_bytes=2**62),
        tilec.chip("wormhole", timing={"pack_rate": math.inf, "call_cycles": 1e100}),
        tilec.chip("trn2", timing={"vector_ghz": 1e-100, "f32_matmul_slowdown": 2**62}),
    ],
)
def test_the_extremes_that_are_allowed_work(chip):
    x = np.eye(32, dtype=np.float32)
    program = tilec.compile(lambda x: x @ x.T + x, chip, example_inputs=(x,))
    np.testing.assert_array_equal(program(x), 2 * x)
    assert 0 < program.estimate().cycles < math.inf


@pytest.mark.parametrize(
    ("dst_bytes", "message"), [(4096, "no room for a tile"), (8192, "needs 2 tiles of DST")]
)
def test_too_little_dst(dst_bytes, message):
    x = np.eye(32, dtype=np.float32)
    with pytest.raises(tilec.Error, match=message):
        tilec.compile(lambda x, y: x * y, tilec.chip("wormhole", dst_bytes=dst_bytes), example_inputs=(x, x))


@pytest.mark.parametrize("name", ["加法 ×→", "Größe × 2", "────", "😀"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_name_is_read_as_it_was_saved(name, encoding, tmp_path):
    (path := tmp_path / "chip.toml").write_text(f'name = "{name}"\nbase = "pto"\n', encoding)
    assert tilec.chip(path).name == name
