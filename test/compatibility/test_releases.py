"""What a release offered still works. `Inputs/VERSION` was written by that release, and never changes."""

import re
from collections import Counter
from pathlib import Path

import numpy as np
import pytest
from public_names import public_names

import tilec
from tilec.cli import opt

INPUTS = Path(__file__).with_name("Inputs")


def stored(pattern):
    paths = sorted(INPUTS.glob(f"*/{pattern}"))
    assert paths
    return pytest.mark.parametrize("path", paths, ids=lambda path: f"{path.parent.name}/{path.name}")


def by_name(lines):
    return {name: re.findall(r"[^, )]+", rest) for name, _, rest in (line.partition("(") for line in lines)}


def accepts_every_call(old, new):
    """Parameters keep their names and positions, stay optional if they were, and new ones are optional."""

    def positional(parameters):
        names = [each.rstrip("=") for each in parameters]
        return names[: next((at for at, name in enumerate(names) if name[0] == "*"), None)]

    kept = all(each in new or f"{each}=" in new for each in old if each != "*")
    optional = all(each in old or each.endswith("=") or each[0] == "*" for each in new)
    return kept and optional and positional(new)[: len(positional(old))] == positional(old)


@pytest.mark.parametrize(
    ("new", "compatible"),
    [
        ("a b= c= * k= m=", True),
        ("a= b= k=", True),
        ("a b * k=", False),
        ("a * b= k=", False),
        ("a c= b= * k=", False),
        ("a b= * k= m", False),
        ("a b=", False),
    ],
)
def test_which_changes_of_parameters_are_compatible(new, compatible):
    assert accepts_every_call(["a", "b=", "*", "k="], new.split()) == compatible


@stored("names.txt")
def test_every_name_still_exists_and_takes_the_same_calls(path):
    released, current = by_name(path.read_text().splitlines()), by_name(public_names())
    assert not released.keys() - current.keys()
    assert not [name for name, old in released.items() if not accepts_every_call(old, current[name])]


def softmax(x):
    powers = np.exp(x - x.max(-1, keepdims=True))
    return powers / powers.sum(-1, keepdims=True)


def window(q, k, v):
    rows, columns = np.indices((len(q), len(k)))
    return softmax(np.where(abs(rows - columns) < 40, q @ k.T / np.sqrt(32), -np.inf)) @ v


MEANINGS = {
    "layer": lambda x, w: softmax(np.tanh(x @ w) + np.r_[0, -np.inf, np.arange(38) / 8]),
    "window": window,
    "product": np.matmul,
    "gemm": np.matmul,
    "bias": np.add,
}


def assert_computes(program, name):
    rng = np.random.default_rng(0)
    inputs = [(rng.integers(-4, 5, each.shape) / 8).astype(each.dtype) for each in program.random_inputs()]
    expected = MEANINGS[name](*(each.astype(np.float64) for each in inputs))
    actual = program(*inputs)
    np.testing.assert_allclose(
        actual.astype(float), expected.astype(actual.dtype).astype(float), rtol=2e-3, atol=2e-4
    )


@stored("[lpw]*.mlir")
def test_stored_ir_computes_what_it_did(path):
    assert_computes(tilec.compile(path), path.name.partition(".")[0])


@stored("*.generic.mlir")
def test_both_forms_of_stored_ir_open_whole(path, capsys):
    def reprinted(source):
        assert opt.main([str(source), "--print-op-generic"]) == 0
        return capsys.readouterr().out

    def ops_and_fields(text):
        return Counter(re.findall(r'"\w+\.\w+"(?=\()|(?<=[{ ])[\w.]+(?= = )', text))

    def words(text):  # the order of an op's properties means nothing
        return [sorted(re.findall(r"[^\s,<>{}]+", line)) for line in text.splitlines()]

    text = reprinted(path)
    assert words(text) == words(reprinted(path.with_name(path.name.replace("generic", "custom"))))
    assert ops_and_fields(text) >= ops_and_fields(path.read_text())


@stored("constants.*.mlir")
def test_stored_constants_keep_their_bits(path):
    x = np.ones((20, 6), np.float32)
    special = np.array([0.0, -0.0, np.inf, -np.inf, np.nan, 123456792.0], np.float32)
    expected = np.where(np.arange(120).reshape(20, 6) % 3 == 0, x, special)
    assert tilec.compile(path, "reference")(x).tobytes() == expected.tobytes()


@stored("*.block")
def test_stored_block_kernels_compute_what_they_did(path):
    assert_computes(tilec.compile(path, "trn2"), path.stem)


@stored("chip.toml")
def test_a_stored_chip_is_the_same_chip(path):
    chip = tilec.chip(path)
    assert (chip.name, chip.grid, chip.l1_bytes) == ("small wormhole", (2, 4), 524_288)
    assert chip.timing.clock_hertz == 8e8
    assert tilec.compile(path.with_name("product.chip.custom.mlir")).chip == chip
