"""Imported kernels give what NumPy does, as they are, as printed IR, and emitted and imported again."""

from pathlib import Path

import ml_dtypes
import numpy as np
import pytest
from neuroncore import imported_back, normal

import tilec
from tilec.dialects import nki

KERNELS = Path(__file__).with_name("Inputs") / "kernels.py"
EXAMPLES = Path(__file__).parents[3] / "examples" / "nki"


def check(entry, inputs, expected, constants=(), target="trn2", source=KERNELS):
    program = tilec.compile(source, target, example_inputs=(*inputs, *constants), entry=entry)
    for each in (program, tilec.compile(str(program)), imported_back(program, *inputs)):
        result = each.run(*inputs)
        for actual, wanted in zip(result.outputs, expected, strict=True):
            tolerance = 0 if actual.dtype.kind in "iu" else 1e-5
            np.testing.assert_allclose(actual.astype(float), np.asarray(wanted, float), tolerance, tolerance)
    assert program.estimate().counts["launches"] == 1
    return program


def small_integers(*shape, dtype, seed=0):
    return np.rint(2 * normal(*shape, seed=seed)).astype(dtype)


def test_every_op_is_in_a_test():
    texts = KERNELS.read_text() + (Path(__file__).parents[2] / "dialects" / "nki" / "ops.mlir").read_text()
    kinds = (kind for kind in nki.NKI.operations if issubclass(kind, nki.Instruction))
    assert not [kind.name for kind in kinds if f"{kind.name.removeprefix('nki')}(" not in texts]


def test_views():
    x = normal(8, 4, 6)
    expected = [
        x.swapaxes(1, 2),
        x[:, 3, ::2],
        x.reshape(8, 4, 3, 2).transpose(0, 3, 1, 2).reshape(8, 2, 12),
        x[:, 2, :, None].repeat(3, axis=2),
        x.reshape(8, 2, 12).max(axis=2),
        x.view(np.uint16)[:, 0],
        x.reshape(4, 48)[:, 5:8],
        x[1::3],
    ]
    check("views", [x], expected)


@pytest.mark.parametrize("target", ["trn1", "trn2"])
def test_functions_of_the_language(target):
    x, row = normal(40, 16), normal(1, 16)
    expected = [(x - x.mean(1, keepdims=True)) * row, np.exp(x), x @ x.T, x[:, :1].repeat(3, 1), np.eye(8)]
    check("functions", [x, row], expected, target=target)


def test_scans_searches_and_reductions():
    x = normal(8, 32)
    i, j = np.indices((32, 32))
    order, rest = np.argsort(-x, axis=1)[:, :8], x.copy()
    np.put_along_axis(rest, order, -9, axis=1)
    expected = [
        x @ np.where(i <= j, 0.5 ** (j - i), 0) + 0.5 ** (1 + j[0]),
        np.where(j[:8] <= i[:8] + 2, x, -7),
        np.stack([x.mean(1), x.var(1)], axis=1),
        *(np.take_along_axis(x, order, axis=1), order, rest, order),
        *(each[:, None] for each in (np.exp(x).sum(1), abs(x).min(1), x[:, 2:10].max(1))),
    ]
    check("rows", [x], expected)


def test_int32_is_exact_unless_the_vector_engine_is_named():
    a, b = np.random.default_rng(0).integers(2**28, 2**29, (2, 4, 8), np.int32)
    expected = [
        a + b,
        a.astype(np.float32) + b.astype(np.float32),
        a & 0x7FFF0001,
        np.full((4, 8), 2**31 - 1),
    ]
    assert (expected[0] != expected[1]).any()
    check("words", [a, b], expected)


def test_indirect_dma_gathers_scatters_and_skips():
    table, ids = normal(10, 2, 8), np.array([[7], [10], [0], [-1]], np.int32)
    gathered, updated = np.zeros((4, 16)), table.copy()
    gathered[::2], updated[[7, 0]] = table[[7, 0]].reshape(2, 16), 2 * table[[7, 0]]
    program = check("indirect", [table, ids], [gathered, table[7], updated])
    with pytest.raises(tilec.Error, match="offset 10 is not from 0 to 9") as error:
        program(table, ids[[1, 0, 2, 3]])
    assert "table.select" in error.value.position.text


@pytest.mark.parametrize("count", [0, 3])
def test_a_loop_that_the_chip_runs(count):
    x = normal(4, 6)
    check("repeat", [x, np.array([count], np.int32)], [x * 2**count])
    x = normal(6, 8)
    check("advance", [x, np.array([count], np.int32)], [x[:count].sum(axis=0, keepdims=True)])


def test_fp8():
    a, b = (small_integers(32, 2, size, dtype=ml_dtypes.float8_e4m3) for size in (16, 24))
    check("bytes_wide", [a, b], [np.einsum("krm,krn->mn", a.astype(float), b.astype(float)), a[:, 0].T])


def test_transposes_move_bits():
    x = normal(16, 2, 32, dtype=ml_dtypes.bfloat16)
    x[3, 1, 5] = np.inf
    check("transposes", [x], [x.T, x[:, 1].T])


def test_microscaling_keeps_each_groups_own_scale():
    rng = np.random.default_rng(0)
    # Three bits each, and sizes that no single scale could hold in fp8.
    a = small_integers(64, 16, 4, dtype=float) * 2.0 ** rng.integers(-20, 20, (1, 16, 1))
    b = small_integers(64, 8, 4, dtype=float) * 2.0 ** rng.integers(-3, 3, (8, 8, 1)).repeat(8, axis=0)
    inputs = [each.astype(ml_dtypes.bfloat16) for each in (a, b)]
    check("microscaled", inputs, [np.einsum("kml,knl->mn", a, b)], target="trn3")


def test_two_cores_exchange_and_meet():
    x = normal(2, 4, 8)
    check("exchange", [x], [2 * x + 4 * x[::-1] + np.array([1, 0])[:, None, None]])


@pytest.mark.parametrize("seed", range(6))
def test_any_order_of_addresses_rolls(seed):
    rng, x = np.random.default_rng(seed), normal(12, 8, 4)
    order = [rng.permutation(12), np.arange(12).reshape(3, 4).T.ravel(), np.arange(12).clip(0, 5)][seed % 3]
    rows = x[order]
    expected = rows + np.concatenate([np.zeros((1, 8, 4)), rows[:-1]])
    program = check("pipelined", [x], [expected], constants=[order.tolist()])
    assert str(program).count("nki.dma_copy") <= 4


@pytest.mark.parametrize(("options", "cores"), [({}, 2), ({"grid": (1, 1)}, 1)])
def test_the_example(options, cores):
    a, b = (small_integers(256, size, dtype=np.float32) for size in (384, 1024))
    program = tilec.compile(EXAMPLES / "matmul.py", "trn2", example_inputs=(a, b), **options)
    np.testing.assert_array_equal(program(a, b), a.T @ b)
    assert len(program.estimate().launches[0].cores) == cores


def test_the_ir_does_not_grow_with_the_trace():
    def size(n):
        square = tilec.spec((n, n), "bf16")
        return len(
            list(tilec.compile(EXAMPLES / "matmul.py", "trn2", example_inputs=[square] * 2).module.walk())
        )

    assert size(2048) <= size(1024) + 2
