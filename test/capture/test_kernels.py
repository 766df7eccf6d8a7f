"""Hand-written readers in place of that of `ttnn.add`: what a trace keeps, and how it fails."""

import pytest
from capture.stored import with_source
from capture.test_wheel import captured

import tilec
from tilec.dialects.kernel import Engine

READER = """#include "api/dataflow/dataflow_api.h"
void kernel_main() {{
    uint32_t first = get_arg_val<uint32_t>(1), tiles = get_arg_val<uint32_t>(3), zero = get_arg_val<uint32_t>(2);
    InterleavedAddrGen<true> pages{{get_arg_val<uint32_t>(0), 2048}};
    for (uint32_t tile = 0; tile < tiles; ++tile) {{
        for (uint32_t buffer : {{0, 1}}) {{
            cb_reserve_back(buffer, 1);
            auto* words = reinterpret_cast<volatile uint32_t*>(get_write_ptr(buffer));
            noc_async_read(pages.get_noc_addr(first + tile), get_write_ptr(buffer), 2048);
            noc_async_read_barrier();
            {}
            cb_push_back(buffer, 1);
        }}
    }}
}}
"""
READ = "noc_async_read(pages.get_noc_addr({}), get_write_ptr(buffer), 64)"
LINE = READER.split("\n").index("            {}") + 1


@pytest.fixture
def capture(launches, tmp_path):
    def with_statement(statement, **options):
        (source := tmp_path / "my reader.cpp").write_text(READER.format(statement))
        (reader,) = (kernel for kernel in launches["add"].kernels if kernel.engine is Engine.READER)
        return captured(with_source(launches["add"], reader, source), **options)

    return with_statement


def assert_at_the_statement(error):
    assert (error.position.file.rpartition("/")[2], error.position.line) == ("my reader.cpp", LINE)


def test_stores_are_told_apart_by_what_they_store(capture):
    text = capture(
        "for (int i = 0; i < 8; ++i) words[i] = 7; for (int i = 0; i < 8; ++i) words[16 + i] = words[32 + i];"
        "words[64] = words[65] ^ words[66]; words[67] |= 1; words[68] = tile / zero;"
    )
    assert "noc.local_fill 7 -> %back, 32" in text
    assert "noc.local_copy %back + 128 -> %back + 64, 32" in text
    assert "noc.local_opaque -> %back + 256, 4" in text and "noc.local_opaque -> %back + 268, 4" in text
    assert f"noc.local_store {2**32 - 1} -> %back + 272" in text  # as on RISC-V
    tilec.compile(text)


@pytest.mark.parametrize(
    "statement",
    [
        "if (words[0] == 0x12345678) cb_pop_front(buffer, 1);",
        "if ((words[0] ^ words[1]) >> 31) cb_pop_front(buffer, 1);",
        "while (words[0] != 1) {}",
        "words[words[0] % 8] = 0;",
        "if (!cb_pages_available_at_front(2, 1)) return;",
        "if (std::equal((int*)words, (int*)words + 2, (int*)words + 8)) return;",
        "static bool rare[256] = {true}; if (rare[~words[0] & 255]) return;",
        "if (get_arg_val<uint32_t>(200)) return;",
    ],
    ids=["rare-branch", "two-words", "polling", "address", "register", "builtin", "table", "unsent-argument"],
)
def test_what_depends_on_data_is_unproved_at_its_line(capture, statement):
    with pytest.raises(tilec.Error) as raised:
        tilec.compile(capture(statement))
    assert raised.value.kind == "unproved"
    assert_at_the_statement(raised.value)


@pytest.mark.parametrize(
    ("statement", "message"),
    [
        ("cb_wait_frnot(0, 1);", "does not build for the host: 'cb_wait_frnot' was not declared"),
        ("*reinterpret_cast<volatile uint32_t*>(0x10000000) = 0;", r"on core \[0, 0\] crashes"),
        ("for (uint32_t i = 0; i != zero - 1; i += 2) noc_async_read_barrier();", "runs away"),
    ],
    ids=["misspelt", "crash", "runaway"],
)
def test_a_kernel_that_cannot_be_traced_is_one_error_or_else_unproved(capture, statement, message):
    with pytest.raises(tilec.Error, match=message) as raised:
        capture(statement)
    assert_at_the_statement(raised.value)
    assert "--keep-going" in raised.value.fix
    with pytest.warns(UserWarning, match=message):
        text = capture(statement, keep_going=True)
    with pytest.raises(tilec.Error, match=message) as raised:
        tilec.compile(text)
    assert raised.value.kind == "unproved"


def test_a_missing_compiler_is_named(capture, monkeypatch):
    monkeypatch.setenv("CXX", "no-such-compiler")
    with pytest.raises(tilec.Error, match="there is no no-such-compiler"):
        capture("", keep_going=True)


def test_a_multicast_may_cover_an_idle_core_but_still_races_on_a_busy_one(capture):
    text = capture(
        "if (uint32_t at = get_write_ptr(buffer); first == 0)"
        " noc_async_write_multicast(at, get_noc_multicast_addr(19, 18, 20, 18, at), 2048, 2),"
        " noc_async_write_barrier();"
    )
    assert "on [0:1, 1:3], 2048 dests 2" in text
    with pytest.raises(tilec.Error) as raised:
        tilec.compile(text)
    assert raised.value.kind == "race"


@pytest.mark.parametrize(
    ("statement", "kind"),
    [
        (f"{READ.format(0)}; std::fill_n((char*)words, 9, 0); noc_async_read_barrier();", "read-in-flight"),
        (f"{READ.format(12)}, noc_async_read_barrier();", "out-of-bounds"),
        (f"{READ.format(9000)}, noc_async_read_barrier();", "out-of-bounds"),
        (f"{READ.format(0)}, --noc_reads_num_issued[0], noc_async_read_barrier();", "unproved"),
    ],
    ids=["builtin", "next-tensor", "past-all", "uncounted"],
)
def test_no_fault_is_lost_on_the_way(capture, statement, kind):
    with pytest.raises(tilec.Error) as raised:
        tilec.compile(capture(statement))
    assert raised.value.kind == kind
    assert_at_the_statement(raised.value)


def test_a_barrier_on_the_writers_noc_needs_shared_counters(capture):
    text = capture(
        "noc_async_write(get_write_ptr(buffer), pages.get_noc_addr(0), 64, 1), noc_async_write_barrier(1);"
    )
    assert "count their transfers on one NoC apart" in text
