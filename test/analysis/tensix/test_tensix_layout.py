import pytest
from xdsl.parser import Parser

import tilec
from tilec.analysis.tensix.layout import check_resources, check_tensors, place_memories
from tilec.dialects import tensix
from tilec.frontends.sources import new_context
from tilec.hardware.tensix import BLACKHOLE, WORMHOLE


def function(body):
    return Parser(new_context(), f"func.func @main() {{\n{body}\nfunc.return\n}}").parse_op()


def program(body):
    return next(
        op for op in function(f"tensix.program {{\n{body}\n}}").walk() if isinstance(op, tensix.ProgramOp)
    )


def test_buffers_stack_up_aligned_and_take_the_free_indices():
    declared = program("""%a = cb.scratch 10
    %b = cb.buffer 2 x bf16 index 0
    %c = cb.buffer 1 x f32 shares %b
    %d = cb.buffer 1 x f32""")
    placed = [
        (at.index, at.address - BLACKHOLE.l1_base) for at in place_memories(declared, BLACKHOLE).values()
    ]
    assert placed == [(1, 0), (0, 64), (2, 64), (3, 4160)]


@pytest.mark.parametrize(
    ("body", "message"),
    [
        (
            "%a = cb.buffer 400 x bf16\n%b = cb.buffer 300 x bf16",
            r"(?s)%a takes 819,200.*%b takes 614,400.*free 40,288",
        ),
        ("%a = cb.scratch 64 address 200000\n%b = cb.scratch 64 address 200032", "%a ends at 200064"),
        ("%a = cb.scratch 64 address 1024", "belongs to the firmware"),
        ("%a = cb.scratch 64 address 200004", "not a multiple of 16"),
        ("%a = cb.scratch 64 index 32", "a core has 32 buffers"),
        ("%a = cb.scratch 64 index 1\n%b = cb.scratch 64 index 1", "already belongs to scratch %a"),
        ("%a = cb.buffer 70000 x i32 page_bytes 4", "the limit is 65535"),
        ("noc.semaphore\n" * 17, "17 semaphores, but a core has 16"),
        (f'tensix.kernel reader {{ %a = tensix.array_arg "a" = [{[0] * 4095}] }}', "4095 runtime arguments"),
    ],
)
def test_what_a_core_cannot_hold(body, message):
    with pytest.raises(tilec.Error, match=message):
        check_resources(program(body), WORMHOLE)
        place_memories(program(body), WORMHOLE)


def test_dram_counts_padded_pages_and_reuses_what_is_freed():
    # A row of one element still takes 32 bytes, so each tensor fills 0.6 of every bank.
    type = f"tensor<{12 * 20_000_000}x1xbf16>"
    first, second = (f"%{name} = tile.alloc : {type}\n" for name in "ab")
    check_tensors(function(f"{first}tile.free %a : {type}\n{second}"), WORMHOLE)
    with pytest.raises(tilec.Error, match="needs 640,000,000 bytes in each of the 12 DRAM banks") as caught:
        check_tensors(function(first + second), WORMHOLE)
    assert caught.value.kind == "dram-overflow"
