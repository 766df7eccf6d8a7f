import random
from io import StringIO
from pathlib import Path

import pytest
from xdsl.parser import Parser
from xdsl.printer import Printer

from tilec.dialects import tensix
from tilec.dialects.cb import CB
from tilec.dialects.kernel import StatementOp
from tilec.dialects.noc import NoC
from tilec.dialects.tensix import Cores, Tensix
from tilec.frontends.sources import new_context
from tilec.interpreter.tensix.compute import RULES
from tilec.interpreter.tensix.rules import rules

TEXT = "".join(Path(__file__).with_name(name).read_text() for name in ("ops.mlir", "opaque.mlir"))
OPS = [op for dialect in (CB, NoC, Tensix) for op in dialect.operations]


def parse(text):
    return Parser(new_context(), text).parse_module()


def test_every_op_is_in_the_sample_and_has_a_docstring():
    assert {type(op) for op in parse(TEXT).walk()} >= set(OPS)
    assert all(vars(op)["__doc__"] for op in OPS)


@pytest.mark.parametrize("generic", [False, True])
def test_every_op_prints_as_it_was_written(generic):
    stream = StringIO()
    Printer(stream, print_generic_format=generic).print_op(parse(TEXT))
    module = parse(stream.getvalue())
    module.verify()
    written = [line.strip() for line in TEXT.splitlines() if not line.startswith("//")]
    assert [line.strip() for line in str(module).splitlines()[1:-1]] == written


def test_every_statement_has_an_interpreter_rule():
    assert all(rules.find(op) for op in OPS if issubclass(op, StatementOp))
    assert {op for op in OPS if issubclass(op, tensix.MathOp)} <= set(RULES)


def test_rectangles_cover_exactly_the_cores():
    chance = random.Random(0)
    for _ in range(50):
        cores = [(row, column) for row in range(5) for column in range(5) if chance.random() < 0.7]
        assert list(Cores.of(cores)) == cores
    assert str(Cores.of(divmod(n, 8) for n in range(29))) == "[0:3, 0:8], [3, 0:5]"
