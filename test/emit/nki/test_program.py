"""What surrounds the instructions in `kernel.py`: names, constants and results."""

import ast

import ml_dtypes
import numpy as np
import pytest
from neuroncore import STAND_IN, assert_matches, normal

import tilec

VECTOR = "tensor<4xf32>"


@pytest.mark.parametrize("name", ["nl", "range", r"x():\0A  import os #\22\22\22", "é"])
def test_names_stay_names(name, tmp_path):
    source = f"""func.func @"{name}"(%nisa: {VECTOR}, %lambda: {VECTOR}) -> {VECTOR} {{
      %nki = tile.sub %nisa, %lambda : {VECTOR}
      func.return %nki : {VECTOR}
    }}"""
    program, a, b = tilec.compile(source, "trn2"), normal(4), normal(4, seed=1)
    assert_matches(program, [a, b], [a - b], 0)
    tree = ast.parse(program.emit(tmp_path)[0].read_text())
    imported = {alias.name for node in ast.walk(tree) if isinstance(node, ast.Import) for alias in node.names}
    assert imported == {"nki", "nki.isa", "nki.language"}


@pytest.mark.parametrize("name", ["sum", "_fused__add_", "a_long_name" * 6])
def test_the_entry_keeps_any_name_that_python_allows(name, tmp_path):
    source = f"func.func @{name}(%input: {VECTOR}) -> {VECTOR} {{ func.return %input : {VECTOR} }}"
    assert f"def {name}(input):" in tilec.compile(source, "trn1").emit(tmp_path)[0].read_text()


@pytest.mark.parametrize("dtype", [np.float32, np.float16, ml_dtypes.bfloat16])
def test_constants_are_exact(dtype):
    constant, x = normal(300, dtype=dtype), np.ones(300, dtype)
    constant[:2] = -np.inf, np.nan
    program = tilec.compile(lambda x: x * constant, "trn1", example_inputs=[x])
    assert_matches(program, [x], [constant], 0)


def test_shared_launches_with_tables_and_views():
    def layers(x, w):
        for _ in range(3):
            heads = np.tanh(x @ w).reshape(20, 2, 8).swapaxes(0, 1)
            x = x + tilec.attention(heads, heads, heads, mask=lambda q, k: k <= q).swapaxes(0, 1).reshape(
                20, 16
            )
        return x

    inputs = [normal(20, 16), normal(16, 16) / 4]
    program = tilec.compile(layers, "trn2", example_inputs=inputs)
    assert "tile.dispatch" in str(program)
    assert_matches(program, inputs, [layers(*inputs)])


def test_results_that_share_memory_get_their_own():
    def function(x):
        y = -x
        return x, y.reshape(6), y, y, x.sum()

    x = normal(2, 3)
    assert_matches(tilec.compile(function, "trn3", example_inputs=[x]), [x], function(x))


def test_the_stand_in_shares_no_code_with_tilec():
    for path in STAND_IN.rglob("*.py"):
        imports = (
            node
            for node in ast.walk(ast.parse(path.read_text()))
            if isinstance(node, ast.Import | ast.ImportFrom)
        )
        assert not any("tilec" in ast.unparse(node) for node in imports)
