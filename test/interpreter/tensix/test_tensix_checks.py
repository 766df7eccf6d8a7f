"""What the interpreter finds with no proof before it. Every verdict must be the same under each schedule."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from ml_dtypes import bfloat16

import tilec

EXAMPLES = Path(__file__).parents[3] / "examples" / "tensix"
ROWS = np.arange(64, dtype=np.int32).reshape(4, 16)


def outcomes(source, input, **options):
    """The output, or the error, under each schedule."""
    found, program = [], None
    for seed in (None, 0, 1, 2, 3):
        try:
            program = program or tilec.compile(source, verify=False, **options)
            program.options = replace(program.options, schedule_seed=seed)
            found.append(program(input))
        except tilec.Error as error:
            found.append(error)
    return found


def fault(source, input=ROWS, **options):
    errors = outcomes(source, input, **options)
    assert len({error.kind for error in errors}) == 1
    assert errors[0].position is not None
    return errors[0]


def result(source, input=ROWS):
    first, *others = outcomes(source, input)
    assert not isinstance(first, tilec.Error), first
    assert all(np.array_equal(first, other) for other in others)
    return first


def example(name, old="", new=""):
    text = (EXAMPLES / f"{name}.mlir").read_text()
    assert old in text
    shape = (64, 128) if name == "tilize" else (96, 32)
    return text.replace(old, new, 1), np.random.default_rng(0).standard_normal(shape).astype(bfloat16)


def test_the_examples_are_right():
    source, x = example("tilize")
    np.testing.assert_array_equal(result(source, x), x)
    faces = x.reshape(2, 2, 16, 4, 2, 16).transpose(0, 3, 1, 4, 2, 5)
    run = tilec.compile(source).run(x)
    assert run.raw == [faces.tobytes()]
    assert (run.stats.ops["noc.async_read"], run.stats.dram_read_bytes) == (64, x.nbytes)
    source, x = example("multicast")
    np.testing.assert_array_equal(result(source, x), np.tile(x, (1, 4)))


@pytest.mark.parametrize(
    ("kind", "name", "old", "new"),
    [
        ("read-in-flight", "tilize", "noc.async_read_barrier", ""),
        ("read-in-flight", "tilize", "noc.async_read_barrier", "noc.async_write_barrier"),
        ("read-in-flight", "tilize", "%block + %offset", "%block"),
        ("write-in-flight", "tilize", "noc.async_writes_flushed", ""),
        ("in-flight-at-exit", "tilize", "noc.async_write_barrier", ""),
        ("outside-window", "tilize", "cb.reserve_back %rows, 4", "cb.reserve_back %rows, 3"),
        ("outside-window", "tilize", "cb.get_write_ptr", "cb.get_read_ptr"),
        ("outside-window", "tilize", "cb.wait_front %tiles, 1", ""),
        ("push-without-reserve", "tilize", "cb.push_back %rows, 4", "cb.push_back %rows, 5"),
        ("pop-without-wait", "tilize", "cb.pop_front %tiles, 1", "cb.pop_front %tiles, 2"),
        ("across-wrap", "tilize", "%rows = cb.buffer 4", "%rows = cb.buffer 6"),
        ("pages-left", "tilize", '"pages" = 8', '"pages" = 7'),
        ("deadlock", "tilize", '"blocks" = 2', '"blocks" = 3'),
        ("deadlock", "tilize", "%tiles = cb.buffer 4", "%tiles = cb.buffer 3"),
        ("two-consumers", "tilize", "cb.wait_front %tiles, 1", "cb.wait_front %rows, 1"),
        ("out-of-bounds", "tilize", '"height" = 64', '"height" = 96'),
        ("out-of-bounds", "tilize", "%x[%row]", "%x[%row] + 32"),
        ("misaligned", "tilize", "%y[%page], 2048", "%y[%page] + 8, 2040"),
        ("unwritten-output", "tilize", "%y[%page]", "%y[0]"),
        ("uninitialised-read", "tilize", "%offset, %row_bytes", "%offset, 224"),
        ("l1-overflow", "tilize", "%rows = cb.buffer 4", "%rows = cb.buffer 800"),
        ("missing-init", "tilize", "tensix.tilize_init %rows -> %tiles, 4", ""),
        ("race", "multicast", "%page = %column", "%page = %c0"),
        ("bad-multicast", "multicast", "2048 dests 3", "2048 dests 4"),
        ("bad-multicast", "multicast", "[0:1, 1:4], 2048 dests 3", "[0:1, 0:1], 2048 dests 0"),
        ("no-such-core", "multicast", "[0:1, 1:4], 2048 dests 3", "[0:1, 1:5], 2048 dests 4"),
        (
            "in-flight-at-exit",
            "multicast",
            "noc.async_atomic_barrier",
            "noc.semaphore_inc %ready on [0, 1], 1",
        ),
        ("write-in-flight", "multicast", "4] dests 3\n", "4] dests 3\nnoc.semaphore_set %arrived, 0\n"),
        ("semaphore-race", "multicast", "noc.semaphore_wait %ready, 3", "noc.semaphore_wait %ready, 2"),
        ("semaphore-race", "multicast", "noc.semaphore_set %arrived, 0", ""),
        ("deadlock", "multicast", "noc.semaphore_wait %ready, 3", "noc.semaphore_wait %ready, 4"),
    ],
)
def test_one_wrong_line(kind, name, old, new):
    assert fault(*example(name, old, new)).kind == kind


def test_a_deadlock_says_who_waits_where_for_what():
    report = str(fault(*example("multicast", "noc.semaphore_wait %ready, 3", "noc.semaphore_wait %ready, 4")))
    assert ":23:9: note: the reader on core [0, 0] waits for semaphore %ready to equal 4; it is 3" in report
    assert "the reader on cores [0, 1:4] waits for semaphore %arrived to equal 1; it is 0" in report
    assert "the writer on cores [0, 0:4] waits for 1 page in buffer %tiles, which holds 0 of 2" in report


def program(*kernels):
    """Readers for the first cores of row 0, between a 4x16 input %x and an output %y of one row."""
    bodies = "\n".join(
        f"tensix.kernel reader on [0, {column}] {{\n{body}\nnoc.async_full_barrier\n}}"
        for column, body in enumerate(kernels)
    )
    return f"""func.func @main(%x: tensor<4x16xi32>) -> tensor<16xi32> {{
      %y = tile.alloc : tensor<16xi32>
      tensix.program on [0, 0:{len(kernels)}] {{
        %l1 = cb.scratch 256
        %chunk = cb.buffer 1 x i32 page_bytes 64
        %s = noc.semaphore
        {bodies}
      }}
      func.return %y : tensor<16xi32>
    }}"""


FETCH = "noc.async_read %x[1] -> %l1, 64\nnoc.async_read_barrier\n"
STORE = "noc.async_write %l1 -> %y[0], 64\n"
SIGNAL = "noc.semaphore_inc %s on [0, 0], 1\n"


def test_a_dram_write_must_have_arrived_before_another_core_is_told():
    def source(barrier):
        return program(
            "noc.semaphore_wait %s, 1\nnoc.async_read %y[0] -> %l1, 64", FETCH + STORE + barrier + SIGNAL
        )

    np.testing.assert_array_equal(result(source("noc.async_write_barrier\n")), ROWS[1])
    assert fault(source("noc.async_writes_flushed\n")).kind == "race"


UNICAST = "noc.async_write_l1 %l1 -> %l1 on [0, 0], 64\n"
MULTICAST = "noc.async_write_multicast %l1 -> %l1 on [0:1, 0:1], 64 dests 1\n"
SEND_FLAG = "noc.semaphore_set %s, 1\nnoc.semaphore_set_remote %s -> %s on [0, 0]\n"
MULTICAST_FLAG = "noc.semaphore_set %s, 1\nnoc.semaphore_set_multicast %s -> %s on [0:1, 0:1] dests 1\n"


@pytest.mark.parametrize("write", [UNICAST, MULTICAST])
@pytest.mark.parametrize("signal", [SIGNAL, SEND_FLAG, MULTICAST_FLAG])
def test_a_signal_overtakes_a_write_of_another_kind_unless_that_is_acknowledged(write, signal):
    def source(wait):
        return program("noc.semaphore_wait %s, 1\n" + STORE, FETCH + write + wait + signal)

    np.testing.assert_array_equal(result(source("noc.async_write_barrier\n")), ROWS[1])
    flushed = source("noc.async_writes_flushed\n")
    if (write, signal) in [(UNICAST, SEND_FLAG), (MULTICAST, MULTICAST_FLAG)]:
        np.testing.assert_array_equal(result(flushed), ROWS[1])
    else:
        assert fault(flushed).kind == "unacknowledged-write"


def test_a_write_that_nothing_announces_is_a_plain_race():
    assert fault(program("noc.semaphore_wait %s, 1\n" + STORE, FETCH + SIGNAL + UNICAST)).kind == "race"


def test_one_increment_of_two_does_not_say_whose_it_was():
    def source(count):
        fetch = "noc.async_read_l1 %l1 on [0, 1] -> %l1, 64\nnoc.async_read_barrier\n"
        return program(f"noc.semaphore_wait_min %s, {count}\n{fetch}{STORE}", FETCH + SIGNAL, SIGNAL)

    np.testing.assert_array_equal(result(source(2)), ROWS[1])
    assert fault(source(1)).kind == "race"


def test_counting_up_suits_wait_min_but_not_equality():
    def source(wait):
        return program(f"noc.{wait} %s, 1\nnoc.{wait} %s, 2\n{FETCH}{STORE}", SIGNAL * 2)

    np.testing.assert_array_equal(result(source("semaphore_wait_min")), ROWS[1])
    assert fault(source("semaphore_wait")).kind == "semaphore-race"


def test_a_reset_races_with_an_increment():
    assert fault(program("noc.semaphore_set %s, 0\n" + FETCH + STORE, SIGNAL)).kind == "semaphore-race"


def test_a_remote_set_releases_a_wait():
    sender = "noc.semaphore_set %s, 7\nnoc.semaphore_set_remote %s -> %s on [0, 0]"
    np.testing.assert_array_equal(
        result(program(f"noc.semaphore_wait %s, 7\n{FETCH}{STORE}", sender)), ROWS[1]
    )


def test_cores_may_write_different_bytes_of_one_page():
    def source(size):
        return program(
            *(f"{FETCH}noc.async_write %l1 + {at} -> %y[0] + {at}, {n}" for at, n in ((0, size), (32, 32)))
        )

    np.testing.assert_array_equal(result(source(32)), ROWS[1])
    assert fault(source(36)).kind == "race"


def test_alignment_is_relative_and_depends_on_the_chip():
    source = program("noc.async_read %x[0] + 32 -> %l1 + 64, 32\n" + FETCH + STORE)
    np.testing.assert_array_equal(result(source), ROWS[1])
    assert fault(source, target="blackhole").kind == "misaligned"


def test_the_processor_fills_copies_loads_and_stores():
    body = """noc.async_read %x[0] -> %l1 + 64, 64 count 3 stride 64
    noc.local_fill 258 -> %l1, 64 width 2
    noc.async_read_barrier
    noc.local_copy %l1 + 68 -> %l1, 4 count 2 source_stride 8 target_stride 4 rows 2 source_row_stride 128 target_row_stride 16
    %word = noc.local_load %l1 + 132
    noc.local_store %word -> %l1 + 60
    """  # noqa: E501
    filler = 0x01020102
    assert result(program(body + STORE)).tolist() == [1, 3, filler, filler, 33, 35, *[filler] * 9, 17]


def test_a_table_entry_must_be_in_the_page():
    def source(row):
        return program(f"""cb.reserve_back %chunk, 1
        %p = cb.get_write_ptr %chunk
        noc.async_read %x[{row}] -> %p, 64
        noc.async_read_barrier
        cb.push_back %chunk, 1
        cb.wait_front %chunk, 1
        %n = cb.read_entry %chunk, %x[37]
        cb.pop_front %chunk, 1
        noc.local_fill %n -> %l1, 64
        {STORE}""")

    assert result(source(2)).tolist() == [37] * 16
    assert fault(source(1)).kind == "wrong-entry"


@pytest.mark.parametrize(
    ("kind", "body"),
    [
        ("uninitialised-read", "%word = noc.local_load %l1"),
        ("out-of-bounds", "noc.local_fill 0 -> %l1 + 200, 60"),
        ("out-of-bounds", "noc.async_read %x[0] -> %l1, 0"),
        ("out-of-bounds", "noc.async_read %x[2] -> %l1, 64 count 3 stride 64"),
        ("out-of-bounds", '%list = tensix.array_arg "list" = [[5]]\n%n = tensix.array_get %list[1]'),
        ("misaligned", "noc.local_store 1 -> %l1 + 2"),
        ("misaligned", "noc.async_read %x[0] -> %l1, 16 count 2 stride 16"),
        ("overlap", "noc.async_read %x[0] -> %l1, 64 count 2 stride 32"),
        ("overlap", FETCH + "noc.local_copy %l1 -> %l1 + 4, 8"),
        ("write-in-flight", FETCH + STORE + "noc.local_store 1 -> %l1 + 8"),
        ("read-in-flight", "noc.async_read %x[1] -> %l1, 64\n" + STORE),
    ],
)
def test_faults_of_one_processor(kind, body):
    assert fault(program(body)).kind == kind


def test_an_undefined_value_is_traced_to_its_source():
    report = str(fault(program("noc.local_fill 0 -> %l1, 56\n" + STORE)))
    assert "2 of the 16 elements of this result depend on uninitialized memory; the first is [14]" in report
    assert "it comes from bytes of scratch %l1 that nothing had written" in report


def test_the_program_in_the_manual_is_right():
    source = (EXAMPLES.parents[1] / "docs" / "tensix.md").read_text().split("```mlir")[1].split("```")[0]
    x = np.linspace(-4, 4, 64 * 128).reshape(64, 128).astype(bfloat16)
    np.testing.assert_allclose(tilec.compile(source)(x).astype(float), np.exp(x.astype(float)), rtol=2**-8)
