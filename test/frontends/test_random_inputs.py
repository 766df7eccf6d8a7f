"""Random inputs that serve as counts or indices are drawn in range, and the others as ever."""

import numpy as np
import pytest

import tilec

SEEDS = range(6)
ENTRY = """cb.reserve_back %chunk, 1
  %p = cb.get_write_ptr %chunk
  noc.async_read %t[0] -> %p, 32
  noc.async_read_barrier
  cb.push_back %chunk, 1
  cb.wait_front %chunk, 1
  %n = {}
  cb.pop_front %chunk, 1"""
READ_ENTRY = ENTRY.format("cb.read_entry %chunk, %t[0]")
COPY = """noc.async_read %x[{0}] -> %row, 32
  noc.async_read_barrier
  noc.async_write %row -> %y[{1}], 32
  noc.async_write_barrier"""
LOOP = "scf.for %i = %c0 to %n step %c1 {{ {} }}"


def launch(body):
    return f"""tensix.program {{
      %c0 = arith.constant 0 : index
      %c1 = arith.constant 1 : index
      %chunk = cb.buffer 1 x i32 page_bytes 32
      %row = cb.scratch 32
      tensix.kernel reader {{ {body} }}
    }}"""


def program(body, rows, results=1):
    source = f"""func.func @main(%x: tensor<{rows}x8xi32>, %t: tensor<8xi32>) -> tensor<{results}x8xi32> {{
      %y = tile.alloc : tensor<{results}x8xi32>
      {launch(body)}
      func.return %y : tensor<{results}x8xi32>
    }}"""
    return tilec.compile(source, verify=False)


def drawn(program, position=1):
    return {int(entry) for seed in SEEDS for entry in program.random_inputs(seed)[position].flat}


@pytest.mark.parametrize("rows", [3, 100])
def test_a_count_is_the_largest_that_stays_in_bounds(rows):
    copy = program(f"{READ_ENTRY}\n{LOOP.format(COPY.format('%i', '%i'))}", rows + 2, rows)
    assert drawn(copy) == {rows}
    x, table = copy.random_inputs()
    np.testing.assert_array_equal(copy(x, table), x[:rows])


def test_a_count_that_nothing_limits_is_small():
    assert drawn(program(f"{READ_ENTRY}\n{LOOP.format(COPY.format(0, 0))}", 1)) <= set(range(1, 8))


@pytest.mark.parametrize(
    ("body", "legal"),
    [
        (f"{READ_ENTRY}\n{COPY.format('%n', 0)}", {0, 1, 2}),
        (f"{READ_ENTRY}\n%m = arith.subi %n, %c1 : index\n{COPY.format('%m', 0)}", {1, 2, 3}),
        (f"{READ_ENTRY}\n%m = arith.addi %n, %n : index\n{COPY.format('%m', 0)}", {0, 1}),
        (ENTRY.format("noc.local_load %p") + f"\n{COPY.format('%n', 0)}", {0, 1, 2}),
    ],
)
def test_an_index_takes_every_legal_value(body, legal):
    assert drawn(program(body, 3)) == legal


def test_other_inputs_keep_their_values():
    x, _ = program(f"{READ_ENTRY}\n{COPY.format('%n', 0)}", 3).random_inputs(5)
    np.testing.assert_array_equal(x, np.random.default_rng(5).integers(-8, 8, (3, 8), np.int8))


def test_through_a_dispatch_and_a_view():
    types = "tensor<3x8xi32>, tensor<1x8xi32>, tensor<1x8xi32>"
    source = f"""func.func @main(%table: tensor<1x8xi32>, %rows: tensor<3x8xi32>) -> tensor<1x8xi32> {{
      %out = tile.alloc : tensor<1x8xi32>
      tile.dispatch @pick(%rows, %table, %out) : {types}
      func.return %out : tensor<1x8xi32>
    }}
    func.func private @pick(%x: tensor<3x8xi32>, %whole: tensor<1x8xi32>, %y: tensor<1x8xi32> {{tile.writable}})
        attributes {{tile.shared}} {{
      %t = tile.view %whole : tensor<1x8xi32> -> tensor<8xi32>
      {launch(READ_ENTRY + chr(10) + COPY.format("%n", 0))}
      func.return
    }}"""
    assert drawn(tilec.compile(source, verify=False), 0) == {0, 1, 2}


RUNS = """func.func @main(%x: tensor<6x32xf32>, %t: tensor<4xi32>) -> tensor<3x32xf32> {
  %y = tile.alloc : tensor<3x32xf32>
  tile.launch (%i) in [3] {
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %first = START
    %last = tile.lookup %t[%i + 1] : tensor<4xi32>
    %zero = tile.fill 0.0 : tensor<1x32xf32>
    %sum = scf.for %row = %first to %last step %c1 iter_args(%partial = %zero) -> (tensor<1x32xf32>) {
      %term = tile.load %x[ROW, 0] : tensor<6x32xf32> -> tensor<1x32xf32>
      %next = tile.add %partial, %term : tensor<1x32xf32>
      scf.yield %next : tensor<1x32xf32>
    }
    tile.store %sum, %y[%i, 0] : tensor<1x32xf32> -> tensor<3x32xf32>
  }
  func.return %y : tensor<3x32xf32>
}"""


@pytest.mark.parametrize("target", ["reference", "pto"])
def test_the_starts_of_runs_ascend(target):
    source = RUNS.replace("START", "tile.lookup %t[%i] : tensor<4xi32>").replace("ROW", "%row")
    sums = tilec.compile(source, target)
    for seed in SEEDS:
        x, t = sums.random_inputs(seed)
        assert (t[0], t[-1], list(t)) == (0, 6, sorted(t))
        np.testing.assert_allclose(sums(x, t), [x[t[i] : t[i + 1]].sum(0) for i in range(3)], atol=1e-5)


@pytest.mark.parametrize("target", ["reference", "wormhole", "trn2"])
def test_a_column_of_floats_holds_flags(target):
    source = RUNS.replace("START", "arith.constant 0 : index").replace("ROW", "%i")
    sums = tilec.compile(source.replace("4xi32", "4x1xf32").replace("%i + 1]", "%i, 0]"), target)
    assert drawn(sums) == {0, 1}
    x, flags = sums.random_inputs()
    np.testing.assert_allclose(sums(x, flags), x[:3] * flags[:3], atol=1e-2)
