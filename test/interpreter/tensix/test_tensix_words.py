"""A kernel's integers: the interpreter and the emitted C++ against NumPy's uint32, and when a wrap is a fault."""

import operator
import random
import re
import shutil
import subprocess
import warnings

import numpy as np
import pytest

import tilec
from tilec.emit.tensix import emit

WORD, SIGN = 2**32, 2**31
EDGES = [0, 1, 2, 3, 7, 31, 32, 33, 64, 46341, 65536, SIGN - 1, SIGN, SIGN + 1, WORD - 2, WORD - 1]
STORES = 48


def kernel(body, words=8):
    """A reader with a table's first entries in %table, which writes `words` words of %out to the result."""
    type = f"tensor<1x{words}xi32>"
    constants = " ".join(f"%c{n} = arith.constant {n} : index" for n in (0, 1, 2, 3, 4, 8, 65536))
    return f"""func.func @main(%t: tensor<8xi32>) -> {type} {{
      %y = tile.alloc : {type}
      tensix.program {{
        %table = cb.scratch 32
        %out = cb.scratch {4 * words}
        %s = noc.semaphore
        tensix.kernel reader {{
          {constants}
          %me = tensix.core_column
          noc.local_fill 0 -> %out, {4 * words}
          noc.async_read %t[0] -> %table, 32
          noc.async_read_barrier
          {body}
          noc.async_write %out -> %y[0], {4 * words}
          noc.async_write_barrier
        }}
      }}
      func.return %y : {type}
    }}"""


def compiled(body, words=8, **options):
    return tilec.compile(kernel(body.replace("; ", "\n"), words), verify=False, **options)


def run(program, table=(-3,) * 8):
    return program(np.array(table, np.int64).astype(np.int32)).view(np.uint32)[0].tolist()


def on_signed(function):
    return lambda a, b: function(a.view(np.int32), b.view(np.int32))


BINARY = {
    "addi": np.add,
    "subi": np.subtract,
    "muli": np.multiply,
    "divui": np.floor_divide,
    "remui": np.remainder,
    "ceildivui": lambda a, b: -(-a.astype(np.int64) // b),
    "minui": np.minimum,
    "maxui": np.maximum,
    "minsi": on_signed(np.minimum),
    "maxsi": on_signed(np.maximum),
    "andi": np.bitwise_and,
    "ori": np.bitwise_or,
    "xori": np.bitwise_xor,
    "shli": np.left_shift,
    "shrui": np.right_shift,
}
ORDERS = {name: getattr(operator, name) for name in ("lt", "le", "gt", "ge")}
PREDICATES = {
    "eq": operator.eq,
    "ne": operator.ne,
    **{f"u{name}": order for name, order in ORDERS.items()},
    **{f"s{name}": on_signed(order) for name, order in ORDERS.items()},
}


def on_words(function, a, b):
    return int(function(np.array([a], np.uint32), np.array([b], np.uint32)).astype(np.uint32)[0])


class RandomKernel:
    """Stores random expressions. A value is its name and its word; one with no hint is folded into its use."""

    def __init__(self, seed):
        self.random, self.lines = random.Random(seed), []
        self.table, self.arguments = self.random.choices(EDGES, k=8), self.random.choices(EDGES, k=4)
        kinds = ("compile", "compile", "runtime", "runtime")
        self.named = [
            (self.add(f'tensix.{kind}_arg "a" = {word}'), word)
            for kind, word in zip(kinds, self.arguments, strict=True)
        ]
        self.named += [(self.add(f"noc.local_load %table + {4 * at}"), self.table[at]) for at in range(4)]
        self.expected = []
        for at in range(STORES):
            name, word = self.number(self.random.randint(1, 3))
            self.lines.append(f"noc.local_store {name} -> %out + {4 * at}")
            self.expected.append(word)
            self.named.append((name, word))
        self.program = compiled("\n".join(self.lines), STORES)

    def add(self, text):
        name = f"%{'n' * (self.random.random() < 0.15)}{len(self.lines)}"
        self.lines.append(f"{name} = {text}")
        return name

    def truth(self, depth):
        if depth and self.random.random() < 0.3:
            (p, a), (q, b) = self.truth(depth - 1), self.truth(0)
            op = self.random.choice(["andi", "ori", "xori", "minui"])
            return self.add(f"arith.{op} {p}, {q} : i1"), on_words(BINARY[op], a, b)
        (x, a), (y, b), op = self.number(depth), self.number(0), self.random.choice(list(PREDICATES))
        return self.add(f"arith.cmpi {op}, {x}, {y} : index"), on_words(PREDICATES[op], a, b)

    def number(self, depth):
        draw = self.random.random()
        if not depth:
            if draw < 0.3:
                return self.random.choice(self.named)
            word = self.random.choice(EDGES)
            spelled = word + WORD * self.random.choice([0, 0, 0, -1, 1])
            return self.add(f"arith.constant {spelled} : index"), word
        if draw < 0.15:
            truth, word = self.truth(depth - 1)
            return self.add(f"arith.index_cast {truth} : i1 to index"), word
        (x, a), (y, b) = self.number(depth - 1), self.number(self.random.randrange(depth))
        if draw < 0.25:
            truth, holds = self.truth(depth - 1)
            choices = [
                f"arith.select {truth}, {x}, {y} : index",
                f"scf.if {truth} -> (index) {{ scf.yield {x} : index }} else {{ scf.yield {y} : index }}",
            ]
            return self.add(self.random.choice(choices)), a if holds else b
        op = self.random.choice([op for op in BINARY if b or not re.search("div|rem", op)])
        once = on_words(BINARY[op], a, b)
        if draw < 0.3:
            loop = f"scf.for %i = %c0 to %c2 step %c1 iter_args(%held = {x}) -> (index)"
            body = f"%next = arith.{op} %held, {y} : index\nscf.yield %next : index"
            return self.add(f"{loop} {{ {body} }}"), on_words(BINARY[op], once, b)
        if draw < 0.35:
            x, y = (self.add(f"arith.index_cast {each} : index to i32") for each in (x, y))
            return self.add(f"arith.index_cast {self.add(f'arith.{op} {x}, {y} : i32')} : i32 to index"), once
        return self.add(f"arith.{op} {x}, {y} : index"), once


@pytest.fixture(scope="module")
def random_kernels():
    return [RandomKernel(seed) for seed in range(12)]


def test_the_interpreter_computes_in_words(random_kernels):
    for each in random_kernels:
        # A random condition may well be a wrap.
        allowing = tilec.compile(each.program.module, verify=False, allow="integer-wrap")
        with warnings.catch_warnings(action="ignore"):
            assert run(allowing, each.table) == each.expected


HARNESS = """
#include <algorithm>
#include <cstdint>
#include <cstdio>
uint32_t l1[512];
struct Tensor { int get_noc_addr(uint32_t) const { return 0; } };
template <int> struct TensorAccessorArgs { constexpr int next_compile_time_args_offset() const { return 0; } };
template <class Layout> Tensor TensorAccessor(Layout, uint32_t) { return {}; }
uint32_t get_write_ptr(uint32_t index) { return index * 32; }
uint8_t get_absolute_logical_x() { return 0; }
template <class> uint32_t l1_load(uint32_t at) { return l1[at / 4]; }
template <class> void l1_store(uint32_t at, uint32_t word) { l1[at / 4] = word; }
template <class> void l1_fill(uint32_t at, uint32_t size, uint32_t word) { std::fill_n(l1 + at / 4, size / 4, word); }
void l1_finish_stores() {}
void noc_async_read_barrier() {}
void noc_async_write_barrier() {}
void noc_async_write(uint32_t at, int, uint32_t size) {
    for (uint32_t word = 0; word < size; word += 4) printf("%u ", l1[(at + word) / 4]);
    puts("");
}
"""
HOST = """namespace k{number} {{
constexpr uint32_t table[] = {{{table}}}, arguments[8] = {{{arguments}}};
constexpr uint32_t get_compile_time_arg_val(int at) {{ return arguments[at]; }}
template <class> uint32_t get_arg_val(int at) {{ return arguments[2 + at]; }}
void noc_async_read(int, uint32_t at, uint32_t) {{ std::copy_n(table, 8, l1 + at / 4); }}
{kernel}
}}
"""


def run_as_cpp(directory, cases):
    """What each (program, table, arguments) writes. Undefined behaviour traps."""
    source = HARNESS
    for number, (program, table, arguments) in enumerate(cases):
        (text,) = (text for name, text in emit(program.function).items() if name.endswith(".cpp"))
        table, arguments = (", ".join(f"{word % WORD}u" for word in words) for words in (table, arguments))
        source += HOST.format(
            number=number, table=table, arguments=arguments, kernel=re.sub("#include.*", "", text)
        )
    source += f"int main() {{ {' '.join(f'k{number}::kernel_main();' for number in range(len(cases)))} }}"
    flags = ["-w", "-std=c++20", "-fsanitize=undefined", "-fsanitize-undefined-trap-on-error"]
    subprocess.run(["g++", *flags, "-xc++", "-", "-o", directory / "run"], input=source.encode(), check=True)
    lines = subprocess.run(
        [directory / "run"], capture_output=True, check=True, timeout=20
    ).stdout.splitlines()
    return [list(map(int, line.split())) for line in lines]


def counting(start, stop, step):
    """Stores how often a loop runs, and the last value of its counter."""
    bounds = "; ".join(f"%b{at} = arith.addi %me, %{name} : index" for at, name in enumerate("pqr"))
    return f"""%p = arith.constant {start} : index; %q = arith.constant {stop} : index
      %r = arith.constant {step} : index; {bounds}
      %n = scf.for %i = %b0 to %b1 step %b2 iter_args(%k = %c0) -> (index) {{
        %next = arith.addi %k, %c1 : index; noc.local_store %i -> %out + 4; scf.yield %next : index
      }}
      noc.local_store %n -> %out"""


LOOPS = {
    (-2, 3, 2): None,
    (0, -1, 1): "negative-count",
    (0, 7 << 28, 5 << 28): "integer-wrap",
    (1, 2, 2 - SIGN): "negative-count",
}


def loop_in_words(start, stop, step):
    counters = [np.array([start]).astype(np.int32)]
    while counters[-1] < stop:
        counters.append(counters[-1] + np.int32(step))
    return [len(counters) - 1, int(counters[-2].view(np.uint32)[0]) if counters[1:] else 0, *[0] * 6]


@pytest.mark.skipif(not shutil.which("g++"), reason="needs g++")
def test_the_cpp_computes_in_words(random_kernels, tmp_path):
    cases = [(each.program, each.table, each.arguments) for each in random_kernels]
    cases += [(compiled(counting(*bounds)), [0] * 8, []) for bounds in LOOPS]
    expected = [each.expected for each in random_kernels] + [loop_in_words(*bounds) for bounds in LOOPS]
    assert run_as_cpp(tmp_path, cases) == expected


@pytest.mark.parametrize(("bounds", "kind"), LOOPS.items())
def test_an_allowed_loop_runs_as_in_cpp(bounds, kind):
    with warnings.catch_warnings(record=True, action="always") as faults:
        assert run(compiled(counting(*bounds), allow=kind)) == loop_in_words(*bounds)
    assert [fault.message.note.kind for fault in faults] == [kind] * bool(kind)


BELOW = "%d = arith.subi %me, %c1 : index"
ENTRY = "%e = noc.local_load %table"
CAST = "%k = arith.index_cast %p : i1 to index"
STORE = "noc.local_store 9 -> %out + %at"


@pytest.mark.parametrize(
    ("body", "place"),
    [
        (f"{BELOW}; %k = arith.addi %d, %c3 : index", 2),
        (f"{BELOW}; %k = arith.maxsi %d, %c0 : index", 0),
        (f"{BELOW}; %k = arith.remui %d, %c8 : index", 7),
        (f"{BELOW}; %p = arith.cmpi ugt, %me, %c0 : index; %k = arith.select %p, %d, %c2 : index", 2),
        (f"{BELOW}; %m = arith.constant -1 : index; %p = arith.cmpi eq, %d, %m : index; {CAST}", 1),
        (f"{BELOW}; %p = arith.cmpi slt, %d, %c0 : index; {CAST}", 1),
        (
            f"{BELOW}; scf.for %i = %c0 to %d step %c1 {{ noc.local_store 1 -> %out }}; "
            f"%k = arith.addi %me, %c1 : index",
            1,
        ),
        (
            f"{BELOW}; "
            f"%k = scf.for %i = %d to %c1 step %c1 iter_args(%j = %c3) -> (index) {{ "
            "%n = arith.addi %j, %i : index; scf.yield %n : index }",
            2,
        ),
        (f"{ENTRY}; %k = arith.addi %c8, %e : index", 5),
        (f"{ENTRY}; %k = arith.remui %e, %c3 : index", (WORD - 3) % 3),
        ("%m = arith.muli %c65536, %c65536 : index; %k = arith.andi %m, %c3 : index", 0),
    ],
)
def test_a_wrap_that_changes_no_address_is_fine(body, place):
    words = run(compiled(f"{body}; %at = arith.muli %k, %c4 : index; {STORE}"))
    assert words == [9 * (at == place) for at in range(8)]


def test_a_stride_may_be_negative():
    body = "%back = arith.subi %me, %c8 : index; noc.local_fill 9 -> %out + 20, 4 count 3 target_stride %back"
    assert run(compiled(body)) == [0, 9, 0, 9, 0, 9, 0, 0]


def test_a_long_hash_may_be_stored():
    body = """%prime = arith.constant 16777619 : index; %rounds = arith.constant 500 : index
      %hash = scf.for %i = %c0 to %rounds step %c1 iter_args(%h = %c3) -> (index) {
        %square = arith.muli %h, %h : index; %next = arith.subi %prime, %square : index; scf.yield %next : index
      }
      noc.local_store %hash -> %out"""
    expected = 3
    for _ in range(500):
        expected = (16777619 - expected**2) % WORD
    assert run(compiled(body))[0] == expected


def fault(body):
    with pytest.raises(tilec.Error) as caught:
        run(compiled(body))
    return caught.value


@pytest.mark.parametrize(
    ("body", "numbers", "steered"),
    [
        (
            f"{BELOW}; %k = arith.remui %d, %c3 : index; noc.semaphore_inc %s on [0, %k], 1",
            "-1, .* 4294967295",
            "_inc",
        ),
        (
            f"{BELOW}; %p = arith.cmpi ult, %d, %c4 : index; scf.if %p {{ noc.async_read_barrier }}",
            "-1",
            "scf.if",
        ),
        (f"{BELOW}; %at = arith.muli %d, %c4 : index; {STORE}", "-1", "local_store"),
        (f"{BELOW}; noc.local_fill 0 -> %out, 4 count %d", "-1", "local_fill"),
        (f"{BELOW}; scf.for %i = %c0 to %c4 step %d {{ }}", "-1", "scf.for"),
        (f"{BELOW}; scf.for %at = %d to %c1 step %c1 {{; {STORE}; }}", "-1", "local_store"),
        (
            f"%d = arith.muli %c65536, %c65536 : index; %at = arith.addi %d, %c4 : index; {STORE}",
            "4294967296, .* 0 ",
            "local_store",
        ),
        (
            "%n = arith.constant 31 : index; %d = arith.shli %c1, %n : index; scf.for %i = %c0 to %d step %c1 { }",
            "2147483648, .* -2147483648",
            "scf.for",
        ),
        (
            "%n = arith.constant 31 : index; %h = arith.shli %c1, %n : index; "
            "%d = arith.addi %h, %h : index; noc.semaphore_set %s, %d",
            "4294967296",
            "semaphore_set",
        ),
        (
            f"%at = scf.for %i = %c0 to %c2 step %c1 iter_args(%j = %c4) -> (index) {{; "
            f"%d = arith.subi %j, %c4 : index; scf.yield %d : index }}; {STORE}",
            "-4",
            "local_store",
        ),
    ],
)
def test_a_wrap_that_steers_is_reported_where_it_wraps(body, numbers, steered):
    error = fault(body)
    assert (error.kind, error.position.text.split()[0]) == ("integer-wrap", "%d")
    assert re.search(f"gives {numbers}", error.message)
    assert steered in error.notes[0].position.text


def test_an_allowed_wrap_goes_on_with_the_word():
    body = f"{BELOW}; %k = arith.remui %d, %c3 : index; %at = arith.muli %k, %c4 : index; {STORE}"
    with pytest.warns(match=r"\[integer-wrap\]"):
        assert run(compiled(body, allow="integer-wrap")).index(9) == (WORD - 1) % 3


@pytest.mark.parametrize(
    ("body", "number"),
    [
        (f"{ENTRY}; scf.for %i = %c0 to %e step %c1 {{ }}", -3),
        (f"{ENTRY}; scf.for %i = %c0 to %c4 step %e {{ }}", -3),
        (f"{ENTRY}; %size = arith.muli %e, %c4 : index; noc.local_fill 0 -> %out, %size", -12),
        ("%n = arith.constant -1 : index; noc.async_read %t[0] -> %table, 32 count %n", -1),
    ],
)
def test_a_negative_count(body, number):
    error = fault(body)
    assert (error.kind, error.position.text.strip()) == ("negative-count", body.split("; ")[-1])
    assert error.message.endswith(f" is {number}")


def test_division_by_zero():
    error = fault(f"{ENTRY}; %q = arith.divui %e, %me : index; noc.local_store %q -> %out")
    assert (error.kind, error.position.text.split()[0]) == ("division-by-zero", "%q")


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("%n = arith.index_cast %me : index to i8", "32-bit words, not i8"),
        ("%n = arith.index_cast %me : index to i64", "32-bit words, not i64"),
        ("%n = arith.index_cast %me : index to i1", "cannot treat an i1 as a number"),
        (
            "%p = arith.cmpi eq, %me, %c0 : index; %n = arith.addi %p, %p : i1",
            "cannot treat an i1 as a number",
        ),
        (
            "%p = arith.cmpi eq, %me, %c0 : index; %n = arith.maxsi %p, %p : i1",
            "cannot treat an i1 as a number",
        ),
    ],
)
def test_other_integer_types_are_refused(body, message):
    for use in (run, lambda program: emit(program.function)):
        with pytest.raises(tilec.Error, match=message):
            use(compiled(body))
