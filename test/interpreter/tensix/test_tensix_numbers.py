"""The interpreter's numbers against those of Tenstorrent's simulator, and the default that avoids the erratum."""

import warnings
from pathlib import Path

import numpy as np
import pytest
from dst_programs import dst_program
from ml_dtypes import bfloat16
from tensix_programs import CHIPS, DTYPES, compile_op, normal, only_launch, spell

pytestmark = pytest.mark.filterwarnings("ignore:(?s).*erratum")

PRODUCTS, FUNCTIONS = (
    dict(np.load(Path(__file__).parent / f"Inputs/ttsim_{name}.npz")) for name in ("matmul", "sfpu")
)
ROW_MAJOR = {"layout": "", "result": ("bf16", "")}
equal = np.testing.assert_array_equal


def product(a, b, chip, element="bf16", layout="tiled", result=("f32", "tiled"), **options):
    operands = [spell(each.shape, element, layout) for each in (a, b)]
    program = compile_op("matmul %a, %b", operands, spell((len(a), b.shape[1]), *result), chip, **options)
    return program(a.astype(DTYPES[element]), b.astype(DTYPES[element])).astype(np.float32)


def as_recorded(name, chip, **options):
    match name.split("_"):
        case "fault", fidelity, chip:
            a, b, form = PRODUCTS["fault_a"], PRODUCTS["fault_b"], ROW_MAJOR
        case fidelity, _, "f32", "operands":
            a, b, form = PRODUCTS["fa"], PRODUCTS["fb"], {"element": "f32"}
        case fidelity, _, format, "operands":
            a, b, form = PRODUCTS["a"][:, :32], PRODUCTS["b"][:32], {"element": "f32"}
            form["layout"] = f"tiled<{format}_b>"
        case fidelity, dest, depth:
            a, b = PRODUCTS["a"][:, : int(depth[1:])], PRODUCTS["b"][: int(depth[1:])]
            form = {"dest": dest, "result": (dest, "tiled")}
    return product(a, b, chip, fidelity=fidelity, grid=(1, 1), block=(32, 32, len(b)), **form, **options)


RESULTS = [name for name in PRODUCTS if "fi" in name]


@pytest.mark.parametrize("chip", CHIPS)
@pytest.mark.parametrize("name", RESULTS)
def test_exact_products_have_the_chips_bits(name, chip):
    assert as_recorded(name, chip, exact=True).tobytes() == PRODUCTS[name].tobytes()


@pytest.mark.parametrize("name", [name for name in RESULTS if name != "fault_hifi4_wormhole"])
def test_fast_products_are_near_the_chips(name):
    bound = 2.0**-5 if "bf16" in name else 2.0**-7 if "fault" in name else 2.0**-10
    error = np.abs(as_recorded(name, "wormhole") - PRODUCTS[name])
    assert error.max() <= bound * np.abs(PRODUCTS[name]).max()


def test_the_default_avoids_the_erratum():
    a, b = PRODUCTS["fault_a"], PRODUCTS["fault_b"]
    assert product(a, b, "wormhole", exact=True, fidelity="hifi4", **ROW_MAJOR)[18, 9] == -65.5
    for chip in CHIPS:
        np.testing.assert_allclose(product(a, b, chip, exact=True), a @ b, atol=0.02)


@pytest.mark.parametrize(
    ("chip", "options", "fidelity", "warns"),
    [
        ("wormhole", {}, "hifi3", False),
        ("wormhole", {"fidelity": "hifi4"}, "hifi4", True),
        ("wormhole", {"fidelity": "hifi2"}, "hifi2", False),
        ("wormhole", {"dest": "bf16"}, "hifi4", False),
        ("blackhole", {}, "hifi4", False),
        ("blackhole", {"fidelity": "hifi4"}, "hifi4", False),
    ],
)
def test_only_hifi4_into_wormholes_f32_dst_warns(chip, options, fidelity, warns):
    with warnings.catch_warnings(record=True, action="always") as seen:
        program = compile_op("matmul %a, %b", [spell((64, 64))] * 2, spell((64, 64)), chip, **options)
    assert only_launch(program).fidelity == fidelity
    assert ["erratum" in str(each.message) for each in seen] == [True] * warns


def test_a_stored_program_that_names_no_fidelity_is_still_hifi4():
    math = "tensix.matmul_init %a, %b\ntensix.matmul_block %a[0], %b[0] -> dst[0]"
    program = dst_program([math], (1, 1), 1, target="wormhole", exact=True)
    equal(program(PRODUCTS["fa"][None], PRODUCTS["fb"][None])[0], PRODUCTS["hifi4_f32_f32_operands"])


@pytest.mark.parametrize("exact", [False, True])
@pytest.mark.parametrize("dest", ["f32", "bf16"])
def test_to_the_matrix_unit_infinity_is_a_number_and_a_denormal_is_zero(dest, exact):
    a, b = np.zeros((2, 32, 32), np.float32)
    a[:5, :2] = [[np.inf, 0], [np.inf, -np.inf], [np.nan, 0], [1e-39, 0], [2.0**-126, 0]]
    b[:2, :4] = [[1, 0, 0.25, 16], [1, 0, 0.25, 0]]
    expected = [
        [np.inf, 0, 2.0**126, np.inf],
        [0, 0, 0, np.inf],
        [np.inf, 0, 1.5 * 2.0**126, np.inf],
        [0, 0, 0, 0],
        [2.0**-126, 0, 0, 2.0**-122],
    ]
    equal(product(a, b, "blackhole", dest=dest, exact=exact)[:5, :4], expected)


@pytest.mark.parametrize("seed", range(3))
def test_exact_products_of_many_blocks_are_near_numpys(seed):
    m, k, n = np.random.default_rng(seed).integers(1, 150, 3)
    a, b = (
        normal((m, k), "bf16", seed).astype(np.float32),
        normal((k, n), "bf16", seed + 9).astype(np.float32),
    )
    actual = product(a, b, "blackhole", layout="", result=("f32", ""), exact=True, grid=(2, 2))
    assert (np.abs(actual - a @ b) <= 2.0**-9 * np.abs(a).max(1, keepdims=True) * np.abs(b).sum(0)).all()


@pytest.mark.parametrize("name", [name for name in FUNCTIONS if not name.startswith("x_")])
def test_the_vector_unit_is_within_two_ulp_and_equal_on_special_values(name):
    function, format, chip = name.replace("recip", "reciprocal").split("_")
    math = f"""tensix.copy_init %a
    tensix.copy %a[0] -> dst[0]
    tensix.sfpu_init {function}
    tensix.sfpu_unary {function} dst[0]"""
    program = dst_program([math], (1, 1), 1, format=format, direct=format == "f32", target=chip)
    x = FUNCTIONS[f"x_{format}"][None].astype(bfloat16 if format == "bf16" else np.float32)
    actual, expected = program(x, x)[0], FUNCTIONS[name]
    is_special = ~np.isfinite(expected) | (expected == 0)
    assert list(map(str, actual[is_special])) == list(map(str, expected[is_special]))
    np.testing.assert_array_max_ulp(actual[~is_special], expected[~is_special], 2)
