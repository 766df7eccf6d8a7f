"""Tensors in L1 and in shards, either NoC and transaction ids, as the interpreter runs them."""

import re
from pathlib import Path

import numpy as np
import pytest
from ml_dtypes import bfloat16
from tensix_programs import CHIPS, normal, whole_numbers

import tilec

TESTS = Path(__file__).parents[2]
PROVED = {
    case.split("\nfunc.func")[0].rpartition("// ")[2]: case
    for name in ("placement", "routes")
    for case in (TESTS / f"passes/tensix/prove/{name}.mlir").read_text().split("// -----")
}


@pytest.mark.parametrize("text", PROVED.values(), ids=PROVED)
def test_a_run_finds_what_the_proof_does(text):
    def run(seed):
        program = tilec.compile(text, verify=False, schedule_seed=seed)
        program.run(*program.random_inputs())

    fault = re.search(r"\[([\w-]+)\]}}", text)
    is_unknown = re.search(r"tensix.untraced|noc.local_opaque", text)
    for seed in (None, 1):
        if not fault and not is_unknown:
            run(seed)
            continue
        with pytest.raises(tilec.Error, match="cannot be run" if is_unknown else re.escape(f"[{fault[1]}]")):
            run(seed)


def outputs(name, chip, *inputs):
    """Of a program that the vendor's runtime runs too."""
    return tilec.compile(TESTS / f"vendor/Inputs/{name}.mlir", chip).run(*inputs).outputs


@pytest.mark.parametrize("chip", CHIPS)
def test_shards_are_added_where_they_are(chip):
    a, b = (whole_numbers((64, 128), seed).astype(bfloat16) for seed in (0, 1))
    np.testing.assert_array_equal(outputs("shards", chip, a, b)[0], a + b)


@pytest.mark.parametrize("chip", CHIPS)
def test_each_core_holds_its_shard_and_pages_are_numbered_by_rows(chip):
    x, w, d = normal((40, 24)), normal((4, 32), seed=1), normal((4, 48), seed=2)
    held, x_pages, d_pages = outputs("places", chip, x, w, d)
    blocks = [x[top : top + 8, left : left + 8] for left in (0, 16) for top in (0, 32)]
    columns = [w[:, left : left + 8] for left in (16, 24, 0, 8)]
    np.testing.assert_array_equal(held, np.concatenate(blocks + columns))
    np.testing.assert_array_equal(x_pages, x.reshape(40, 3, 8)[:, ::2].reshape(80, 8))
    np.testing.assert_array_equal(d_pages, d.reshape(12, 16)[:, :8])


@pytest.mark.parametrize(("name", "rows"), [("transactions", 6), ("flags", 2)])
def test_rows_are_copied(name, rows):
    np.testing.assert_array_equal(outputs(name, "wormhole", x := normal((rows, 64)))[0], x)


def test_rows_reach_buffers_that_their_sender_lacks():
    (y,) = outputs("signals", "wormhole", x := normal((2, 64)))
    np.testing.assert_array_equal(y, np.pad(x, [(0, 0), (0, 64)]))


def test_transfers_of_pages_see_what_is_written_over_a_shard_and_the_reverse():
    type = "tensor<4x8xf32, #tile.placed<l1, height [2, 8] on [0, 0:2]>>"
    source = f"""func.func @main(%x: {type}) -> {type} {{
      tensix.program {{
        %shard = cb.scratch 64 over %x
        %l1 = cb.scratch 64
        tensix.kernel reader {{
          noc.local_fill 0 -> %shard, 16
          noc.async_read %x[0] -> %l1, 32 count 2 stride 32 page_step 2
          noc.async_read_barrier
          noc.async_write %l1 -> %x[3], 32
          noc.async_write %l1 + 32 -> %x[1], 32
          noc.async_write_barrier
          noc.local_copy %shard + 32 -> %shard, 8
        }}
      }}
      func.return %x : {type}
    }}"""
    x = normal((4, 8))
    expected = x.copy()
    expected[0, :4] = 0
    expected[3], expected[1] = expected[0], expected[2]
    expected[0, :2] = expected[1, :2]
    np.testing.assert_array_equal(tilec.compile(source, verify=False)(x), expected)
