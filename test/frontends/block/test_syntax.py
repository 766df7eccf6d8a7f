"""The published declarations parse, and no text gives anything but a module or a diagnostic."""

import random
import re
from pathlib import Path

import pytest
from block_kernels import kernel

import tilec
from tilec.frontends.block import parse, syntax
from tilec.ir.text import Source
from tilec.ir.verify import verify
from tilec.support.options import Options

EXAMPLES = Path(__file__).resolve().parents[3] / "examples" / "block"

# The forms in https://github.com/pytorch/glow/blob/master/docs/Block.md
PUBLISHED = [
    "kernel foo(A; B) {\n}",
    "tensors {\n A = {{d0}; {d1}; elem : 1}\n B = {{d1}; elem : 4}\n}",
    "distribution {\n A = {(0,); (1,)}\n B = {(0,)}\n}",
    "tensors {\n A = {{d0; align : 64}; {d1; align : 128}; elem : 1; addr : 0x000000}\n"
    " B = {{d1; align : 128}; elem : 4}\n}",
    "buffers {\n B = {{d1}}\n A = {{NULL}; {d1}}\n}",
    "tachyons {\n A = {{d0}; {d1}}\n B = {{d1}}\n Cregs = {{NULL}; {NULL}; elem : 1}\n}",
    "arguments {\n var d0 = 3\n var d1 = 1024\n var bS0 = 32\n var bS1 = 32\n}",
    "var d2 = d0+d1\nvar bS2 = bS0/bS1",
]


@pytest.mark.parametrize("snippet", PUBLISHED)
def test_a_published_snippet_parses(snippet):
    assert syntax.read(Source("snippet", snippet))


def test_the_published_snippets_make_a_kernel():
    _, _, distribution, *sections, variables = PUBLISHED
    compute = f"compute {{ {variables} loop (A; dim : d0; block : bS2) {{ copy(B@tensor; A@tensor) }} }}"
    program = tilec.compile(f"kernel foo(A; B) {{ {distribution} {' '.join(sections)} {compute} }}", "pto")
    assert program([7.0] * 1024).tolist() == [[7] * 1024] * 3


def test_arithmetic_floors_and_vars_come_in_any_order():
    arguments = "var n = (0 - 7) / 2 + later * 0x10 - (0 - 1) % 3  var later = 1"
    program = tilec.compile(kernel("A:n O:n", "copy(A@tensor; O@tensor)", arguments=arguments), "reference")
    assert str(program.function.args[0].type) == "tensor<10xf32>"


def test_entry_picks_a_kernel():
    first = kernel("A:n O:n", "copy(A@tensor; O@tensor)")
    second = kernel("O:k", "reduce(O@tensor)").replace("kernel test", "kernel other")
    assert tilec.compile(first + second, "reference", entry="other")([1.0] * 5).tolist() == [5] * 5


STRANGE = ["", "0x", "9" * 5000, "NULL", "(" * 300, "}", ";", "@", "\0", "é", "kernel", "var", "loop"]
KINDS = [
    ["0", "1", "2", "3", "8", "33", "4611686018427387904"],
    ["tensor", "buffer", "tachyon"],
    ["dma_in", "adjust_buffer", "reduce", "copy", "transpose", "reshape", "matmul", "conv", "add", "macc"],
    ["first_iter", "mid_iter", "last_iter"],
    ["block", "step", "filter", "stride", "align", "addr", "elem", "dim", "partial_contribution"],
]


def mutated(tokens, pick):
    """Mostly with a word changed for one of its kind, so that the text gets past the grammar."""
    at = pick.randrange(len(tokens))
    if pick.random() < 0.2:
        return [*tokens[:at], pick.choice(STRANGE), *tokens[at + pick.randrange(3) :]]
    at = pick.choice([at for at, token in enumerate(tokens) if token.isidentifier() or token.isdigit()])
    names = [each for each in tokens if each.isidentifier() and each[0].isupper() == tokens[at][0].isupper()]
    kind = next((kind for kind in KINDS if tokens[at] in kind), KINDS[0] if tokens[at].isdigit() else names)
    return [*tokens[:at], pick.choice(kind), *tokens[at + 1 :]]


@pytest.mark.filterwarnings("ignore::tilec.support.diagnostics.CompilerWarning")
def test_mutated_kernels_give_diagnostics_only(seed=0, count=500):
    pick, outcomes = random.Random(seed), set()
    texts = (re.sub(r"//.*", "", path.read_text()) for path in sorted(EXAMPLES.glob("*.block")))
    kernels = [re.findall(r"\w+|\S", text) for text in texts]
    for _ in range(count):
        tokens = pick.choice(kernels)
        for _ in range(pick.choice((1, 1, 2, 3))):
            tokens = mutated(tokens, pick)
        try:
            module = parse(" ".join(tokens), "fuzz.block", Options())
        except tilec.Error as error:
            assert error.position.line == 1
            outcomes.add(error.kind)
        else:
            verify(module)
            outcomes.add("compiled")
    assert outcomes >= {
        "compiled",
        "syntax",
        "undefined-name",
        "wrong-level",
        "unequal-trips",
        "shape-mismatch",
    }
