"""Code that cannot fit is refused, and code that the compiler writes is split or made compact until it does.

The sizes are those of real binaries from ttnn 0.81.1, as `benchmarks/code_size.py` measures them.
"""

from functools import reduce

import numpy as np
import pytest
from oracles import normal

import tilec
from tilec.analysis.tensix.code_size import LEAST, MOST, code_bytes, surely_fits
from tilec.dialects import tensix
from tilec.emit.tensix import emit
from tilec.ir.rewriting import ops_in
from tilec.support.diagnostics import CompilerWarning

pytestmark = pytest.mark.filterwarnings("error")

QUEUES = "cb.wait_front %in, 1  cb.reserve_back %out, 1  cb.push_back %out, 1  cb.pop_front %in, 1\n"
FILL = "noc.local_fill 0 -> %l1 + %at, 7 width 1\n"


def kernel(engine, statements, column=0):
    return f'tensix.kernel {engine} on [0, {column}] {{\n%at = tensix.runtime_arg "at" = 0\n{statements}}}\n'


def by_hand(*kernels, target="wormhole", flags=""):
    memories = "%in = cb.buffer 2 x bf16  %out = cb.buffer 2 x f32  %l1 = cb.scratch 4096"
    program = f"tensix.program on [0, 0:2] {flags} {{ {memories}\n{''.join(kernels)} }}"
    return tilec.compile(f"func.func @main() {{ {program} func.return }}", target, verify=False)


def launches(program):
    return ops_in(program.module, tensix.ProgramOp)


@pytest.mark.parametrize(
    ("engine", "statements", "size"),
    [("compute", QUEUES * 240, 35_316), ("writer", FILL * 120, 26_884)],
    ids="ab",
)
def test_real_sizes_are_within_the_margins(engine, statements, size):
    (launch,) = launches(by_hand(kernel(engine, statements)))
    assert LEAST <= size / code_bytes(*launch.kernels) <= MOST


def test_only_wormholes_reader_has_a_limit_of_its_own():
    by_hand(kernel("reader", FILL * 40))
    with pytest.warns(CompilerWarning, match="wormhole has 16,384 for a reader, so ttnn may refuse it"):
        by_hand(kernel("reader", FILL * 70))
    with pytest.raises(
        tilec.Error, match="about 3.,.00 bytes, and wormhole has 16,384 for a reader"
    ) as caught:
        by_hand(kernel("reader", FILL * 170))
    assert (caught.value.kind, caught.value.position.line) == ("code-overflow", 2)
    by_hand(kernel("writer", FILL * 170))
    by_hand(kernel("reader", FILL * 170), target="blackhole")


def test_kernels_share_the_room_of_their_core_with_their_arguments():
    chip, reader = tilec.chip("blackhole", program_bytes=20_000), kernel("reader", FILL * 40)
    by_hand(reader, kernel("writer", FILL * 40, column=1), target=chip)
    with pytest.warns(CompilerWarning, match="for a core's kernels"):
        by_hand(reader, kernel("writer", FILL * 40), target=chip)
    with pytest.raises(tilec.Error, match="code-overflow"):
        by_hand(reader, kernel("writer", f'%a = tensix.array_arg "a" = [{[0] * 4000}]'), target=chip)


def test_a_compact_program_is_smaller_and_says_so_to_the_vendors_compiler():
    chip, compute = tilec.chip("wormhole", program_bytes=12_000), kernel("compute", QUEUES * 60)
    with pytest.warns(CompilerWarning, match="or mark the program `compact`"):
        assert "tilec_compact.h" not in emit(by_hand(compute, target=chip).function)
    files = emit(by_hand(compute, target=chip, flags="compact").function)
    assert '#include "tilec_compact.h"' in files["compute.cpp"] and "tilec_compact.h" in files


def gated(x, steps=12):
    return reduce(lambda x, _: x * np.tanh(x) + 0.5, range(steps), x)


@pytest.mark.parametrize(
    ("function", "changes", "options"),
    [
        (gated, {"program_bytes": 40_000}, {}),
        (lambda x: gated(x @ x / 8), {"program_bytes": 32_000}, {"block": (32, 32, 32)}),
        (lambda x: sum(x[:, at : at + 40] for at in range(12)), {"reader_bytes": 6000}, {}),
    ],
    ids=["chain", "epilogue of a given block", "windows"],
)
def test_a_fused_launch_is_split_until_its_code_fits(function, changes, options):
    (x,), chip = normal((64, 64)), tilec.chip("wormhole", **changes)
    whole, split = (
        tilec.compile(function, each, example_inputs=[x], **options) for each in ("wormhole", chip)
    )
    assert len(launches(whole)) < len(launches(split)) <= len(launches(whole)) + 3
    assert all(surely_fits(launch, chip) and not launch.compact for launch in launches(split))
    before, after = whole.run(x), split.run(x)
    np.testing.assert_allclose(after.outputs[0], before.outputs[0], rtol=1e-5, atol=1e-5)
    assert (
        after.stats.ops["tensix.sfpu_unary"] <= before.stats.ops["tensix.sfpu_unary"]
    )  # Nothing is done twice.


def test_attention_is_made_compact_since_it_cannot_be_split():
    def attention(chip):
        return launches(tilec.compile(tilec.attention, chip, example_inputs=normal((64, 32)) * 3))[-1]

    assert attention(tilec.chip("wormhole", program_bytes=30_000)).compact
    assert not attention("wormhole").compact
