"""The builder against brute force over every element."""

import itertools
import tracemalloc

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import tilec
from tilec import ttg
from tilec.support.options import ORDERS
from tilec.ttg.checks import check_graph
from tilec.ttg.masks import as_mask
from tilec.ttg.predicates import Predicate


def roles_by_brute_force(kept, tile):
    roles = {}
    for top, left in itertools.product(*(range(0, n, t) for n, t in zip(kept.shape, tile, strict=True))):
        part = kept[top : top + tile[0], left : left + tile[1]]
        if part.any():
            roles[top, left] = ttg.Role.MAIN if part.all() and part.shape == tile else ttg.Role.BOUNDARY
    return roles


def roles_of(graph):
    return {(entry["region_m"], entry["region_n"]): entry["role"] for entry in graph.l2_table}


@pytest.mark.parametrize("size, exact, band", [(32, 2104, 1864), (64, 556, 436), (128, 154, 94)])
def test_a_window_of_256_over_4096(size, exact, band):
    masks = {exact: [lambda q, k: abs(q - k) < 256, ttg.window(255)], band: [ttg.tile_band(256)]}
    for count, spellings in masks.items():
        assert {len(ttg.build((4096, 4096), (size, size), mask).l1_map) for mask in spellings} == {count}


def test_an_entry_is_five_words():
    table = ttg.build((64, 40, 100), (32, 32, 32), split_k=2).l2_table
    assert table.dtype.names == ("region_m", "region_n", "k_start", "k_end", "role")
    assert table.itemsize == 20
    assert table[:4].tolist() == [
        (0, 0, 0, 64, 0),
        (0, 0, 64, 100, 0),
        (0, 32, 0, 64, 1),
        (0, 32, 64, 100, 1),
    ]


numbers = st.recursive(
    st.sampled_from("qk") | st.integers(-20, 40).map(str),
    lambda inner: (
        st.builds("({} {} {})".format, inner, st.sampled_from("+-*"), inner)
        | st.builds("({} {} {})".format, inner, st.sampled_from(["//", "%"]), st.integers(1, 9))
        | st.builds("abs({})".format, inner)
        | st.builds("{}({}, {})".format, st.sampled_from(["min", "max"]), inner, inner)
    ),
    max_leaves=4,
)
comparisons = st.builds(
    "({} {} {})".format, numbers, st.sampled_from(["<", "<=", ">", ">=", "==", "!="]), numbers
)
formulas = comparisons | st.builds(
    "({} {} (not {}))".format, comparisons, st.sampled_from(["and", "or"]), comparisons
)
pairs = st.tuples(st.integers(1, 30), st.integers(1, 30))


@settings(max_examples=150, derandomize=True, deadline=None, database=None)
@given(formulas, pairs, st.tuples(st.integers(1, 8), st.integers(1, 8)), st.sampled_from(ORDERS))
def test_any_formula_keeps_exactly_the_tiles_that_it_touches(formula, shape, tile, order):
    holds = eval(f"lambda q, k: {formula}")
    kept = np.array([[holds(q, k) for k in range(shape[1])] for q in range(shape[0])])
    assert Predicate.parse(str(Predicate.parse(formula))) == Predicate.parse(formula)
    for mask in (formula, kept):
        graph = ttg.build(shape, tile, mask, order)
        assert roles_of(graph) == roles_by_brute_force(kept, tile)
        check_graph(graph, as_mask(mask, shape), in_waves=order == "wavefront")


def test_block_sparse_masks_need_not_share_the_tile_size():
    blocks = np.random.default_rng(0).random((7, 5)) < 0.4
    kept = blocks.repeat(6, 0).repeat(10, 1)[:40, :47]
    assert roles_of(ttg.build((40, 47), (4, 4), ttg.block_sparse(blocks, (6, 10)))) == roles_by_brute_force(
        kept, (4, 4)
    )
    assert roles_of(ttg.build((40, 47), (6, 10), blocks)) == roles_by_brute_force(kept, (6, 10))


def test_a_long_window_needs_no_square_array():
    tracemalloc.start()
    graph = ttg.build((131072, 131072), (128, 128), lambda q, k: abs(q - k) < 256)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert len(graph) == 5 * 1024 - 6
    assert peak < 131072**2 / 100


def path(rows, columns, order):
    return list(zip(*ttg.build((rows, columns), (1, 1), order=order).positions, strict=True))


@pytest.mark.parametrize("order", ORDERS)
def test_every_order_visits_each_tile_once(order):
    """A swizzle once left tiles out on ragged grids: https://github.com/NVIDIA/cutlass/issues/3497"""
    for rows, columns in itertools.product(range(1, 18), repeat=2):
        visited = path(rows, columns, order)
        assert sorted(visited) == list(itertools.product(range(rows), range(columns)))
        if order == "hilbert":
            steps = np.abs(np.diff(visited, axis=0))
            assert steps.max(initial=1) == 1
            assert (steps.sum(1) == 2).sum() <= (max(rows, columns) % 2 == 1 and min(rows, columns) % 2 == 0)


def test_the_shapes_of_the_orders():
    assert path(2, 2, "column") == [(0, 0), (1, 0), (0, 1), (1, 1)]
    assert path(2, 4, "z") == [(0, 0), (0, 1), (1, 0), (1, 1), (0, 2), (0, 3), (1, 2), (1, 3)]
    assert path(2, 3, "wavefront") == [(0, 0), (0, 1), (1, 0), (0, 2), (1, 1), (1, 2)]
    assert path(4, 4, "hilbert")[:8] == [(0, 0), (0, 1), (1, 1), (1, 0), (2, 0), (3, 0), (3, 1), (2, 1)]


@pytest.mark.parametrize(
    "arguments, message",
    [
        (((64, 0), (8, 8)), "a shape cannot be"),
        (((64, 64), 8), "a tile cannot be"),
        (((64, 64), (8, 8), None, "hilbret"), "did you mean 'hilbert'"),
        (((64, 64), (8, 8), None, "row", 2), "split_k cuts K"),
        (((64, 64), (8, 8), np.ones((128, 128), bool)), "128x128 entries, which does not match 64x64"),
        (((64, 64), (8, 8), np.full((64, 64), 0.5)), "holds float64"),
        (((64, 64), (8, 8), lambda q, k: q - k), "not Booleans"),
        (((64, 64), (8, 8), lambda q, k: 0 <= q - k < 5), "with & and |"),
    ],
)
def test_bad_arguments(arguments, message):
    with pytest.raises(tilec.Error) as raised:
        ttg.build(*arguments)
    assert message in str(raised.value)


@pytest.mark.parametrize(
    "text",
    [
        "q - k" + "+1" * 900 + " < 905",
        "-" * 1000 + "q - k < 5",
        "not " * 400 + "q - k < 5",
        "abs(" * 150 + "q" + ")" * 150 + " - k < 5",
        " or ".join(["q-k<5"] * 200),
        "q-k<5" + "<=5" * 600,
    ],
    ids=range(6),
)
def test_a_deeply_nested_formula_works(text):
    x = np.eye(64, dtype=np.float32) + 1
    rows, columns = np.indices(x.shape)
    program = tilec.compile(lambda a: tilec.matmul(a, a, mask=text), "reference", example_inputs=(x,))
    np.testing.assert_array_equal(program(x), np.where(rows - columns < 5, x @ x, 0))
    graphs = [ttg.build((256, 256), (32, 32), mask) for mask in (text, "q - k < 5")]
    np.testing.assert_array_equal(graphs[0].l2_table, graphs[1].l2_table)


@pytest.mark.parametrize("text", ["q" + "+1" * 5000 + "<k", "(" * 900 + "q<k" + ")" * 900], ids=range(2))
def test_a_formula_that_is_too_large_gets_one_error(text):
    with pytest.raises(tilec.Error, match="the mask"):
        ttg.build((64, 64), (32, 32), text)
