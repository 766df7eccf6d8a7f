from itertools import product

import pytest
from xdsl.parser import Parser

import tilec
from tilec.analysis.tensix.capacity import check_resources, check_tensors
from tilec.analysis.tensix.layout import place_memories
from tilec.analysis.tensix.paging import paging_of_type
from tilec.dialects import tensix
from tilec.frontends.sources import new_context
from tilec.hardware.tensix import BLACKHOLE, WORMHOLE


def function(body):
    return Parser(new_context(), f"func.func @main() {{\n{body}\nfunc.return\n}}").parse_op()


def program(body, on=""):
    return next(
        op
        for op in function(f"tensix.program {on} {{\n{body}\n}}").walk()
        if isinstance(op, tensix.ProgramOp)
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


def test_declarations_on_different_cores_reuse_indices_and_addresses():
    declared = program(
        """%a = cb.scratch 64 on [0, 0]
        %b = cb.scratch 128 on [0, 1]
        %c = cb.scratch 32
        %d = cb.scratch 32 on [0, 0]""",
        "on [0, 0:2]",
    )
    placed = [(at.index, at.address - WORMHOLE.l1_base) for at in place_memories(declared, WORMHOLE).values()]
    assert placed == [(0, 0), (0, 0), (1, 128), (2, 160)]


@pytest.mark.parametrize(
    "type",
    [
        "tensor<30x5xf32>",
        "tensor<3x40x900xbf16, #tile.placed<tiled, l1>>",
        "tensor<2x40x70xbf16, #tile.placed<tiled, l1, block [96, 64] on [1:4, 0:2] column_major>>",
        "tensor<7x21xf32, #tile.placed<l1, block [3, 6] on [0:3, 0:5]>>",
        "tensor<7x21xf32, #tile.placed<dram, width [7, 6] on [0, 0:4]>>",
    ],
)
def test_each_page_has_a_place_of_its_own_that_leads_back_to_it(type):
    paging = paging_of_type(Parser(new_context(), type).parse_type())
    banks, stride = range(len(paging.banks(WORMHOLE))), paging.page_stride(WORMHOLE)
    places = product(banks, range(0, paging.bank_bytes(WORMHOLE) + stride, stride))
    found = {at: page for at in places if (page := paging.page_at(at[0], at[1] + 1, WORMHOLE))}
    assert found == {paging.locate(page, WORMHOLE): (page, 1) for page in range(paging.pages)}
    assert len(found) == paging.pages
