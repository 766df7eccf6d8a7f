"""Random index programs, printed as Python and as C++, against the same arithmetic done here."""

import operator
import random
import shutil
import subprocess

import pytest
from xdsl.dialects import arith, func
from xdsl.dialects.builtin import IndexType
from xdsl.ir import Block

import tilec
from tilec.codegen.cpp import CppPrinter
from tilec.codegen.printer import Rules, identifier
from tilec.codegen.translator import Translator
from tilec.ir.builder import Builder
from tilec.support.diagnostics import Position

OPERATIONS = {
    arith.AddiOp: operator.add,
    arith.SubiOp: operator.sub,
    arith.MuliOp: operator.mul,
    arith.DivUIOp: operator.floordiv,
    arith.CeilDivUIOp: lambda a, b: -(-a // b),
    arith.RemUIOp: operator.mod,
    arith.AndIOp: operator.and_,
    arith.XOrIOp: operator.xor,
    arith.MinSIOp: min,
    arith.MaxUIOp: max,
}
RULES = Rules()


class Python(Translator):
    rules = RULES


class Cpp(CppPrinter):
    rules = RULES


@RULES.on(func.ReturnOp)
def _return(printer, op):
    printer.line(f"return {printer[op.operands[0]]};")


def random_block(seed):
    """A block that returns a number, and that number. It ends in a loop that swaps what it carries."""
    generator, builder = random.Random(seed), Builder.at_end(Block())

    def expression(depth):
        if not depth:
            return builder.constant(number := generator.randint(1, 9)), number
        (lhs, a), (rhs, b) = expression(depth - 1), expression(generator.randrange(depth))
        kind = generator.choice(list(OPERATIONS))
        if not 0 < (number := OPERATIONS[kind](a, b)) < 10_000:
            return builder.value(arith.SelectOp(builder.compare("slt", lhs, rhs), rhs, lhs)), max(a, b)
        return builder.value(
            kind(lhs, rhs), generator.choice([None, None, None, "for", "a.b-c", "NULL"])
        ), number

    (first, a), (second, b) = expression(4), expression(4)
    with builder.loop(3, carried=[first, second]) as loop:
        loop.carried = [builder.value(arith.AddiOp(*loop.carried)), loop.carried[0]]
    builder.insert(func.ReturnOp(builder.value(arith.SubiOp(*loop.results))))
    return builder.point.block, a + b


def test_python():
    for seed in range(40):
        block, expected = random_block(seed)
        translation = Python().translate(block, [])
        assert translation.function() == expected
        assert translation.take_counts()["scf.yield"] == 3
        assert "NULL" not in translation.source


@pytest.mark.skipif(not shutil.which("g++"), reason="needs g++")
def test_cpp(tmp_path):
    printer, checks = Cpp(), []
    for seed in range(40):
        block, expected = random_block(seed)
        with printer.scope(), printer.suite(f"int f{seed}()"):
            printer.print_block(block)
        checks.append(f"f{seed}() != {expected}")
    source = f"#include <algorithm>\n#include <cstdint>\n{printer.text}int main() {{ return {' || '.join(checks)}; }}"
    subprocess.run(["g++", "-xc++", "-", "-o", tmp_path / "test"], input=source.encode(), check=True)
    assert subprocess.run([tmp_path / "test"]).returncode == 0


def test_a_run_time_fault_names_its_op():
    block = Block(arg_types=[IndexType()])
    builder = Builder.at_end(block, Position("kernel.mlir", 7, 3))
    builder.value(arith.DivUIOp(builder.constant(1), block.args[0]), "quotient")
    builder.insert(func.ReturnOp(block.last_op))
    translation = Python().translate(block, block.args)
    with (
        pytest.raises(tilec.Error, match="kernel.mlir:7:3: .* divided by zero"),
        translation.locating_errors(),
    ):
        translation.function(0)


def test_identifiers():
    assert [identifier(text) for text in ('a"; exit(1); //', "1st", "__", "é")] == [
        "a_exit_1",
        "v1st",
        "v",
        "v",
    ]
