"""Each mistake is reported where it is made. `^` marks that place, and is removed before compiling."""

import pytest
from block_kernels import kernel

import tilec
from tilec.support.diagnostics import CompilerWarning

COPY = "copy(A@tensor; O@tensor)"
ROWS = "loop (A; dim : m; block : 4) (O; dim : m; block : 4)"
OUTPUT = "O = {{m}; {n}; elem : 4}"


def computing(compute, **sections):
    return kernel("A:m,n B:n,k O:m,n", compute, **sections)


def declaring(**sections):
    return kernel("A:m,n O:m,n", COPY, **sections)


MISTAKES = [
    ("kernel ^foo() {}", "writes none of its parameters"),
    ("kernel foo(^A; B) {}", "parameter 'A' has no shape"),
    ("kernel foo() { ^tensor {} }", "expected .*, not 'tensor'.*did you mean 'tensors'"),
    ("kernel foo() { compute {^", "not the end of the file"),
    ("kernel foo() { ^# }", "'#' means nothing"),
    ("kernel foo() { buffers {} ^buffers {} }", "section 'buffers' is given twice"),
    (
        declaring(arguments="var bS0 = 1 var m = ^bs0 var n = 1"),
        "undefined variable 'bs0'.*did you mean 'bS0'",
    ),
    (declaring(arguments="var ^m = n var n = m + 1"), "depends on itself: m -> n -> m"),
    (declaring(arguments="var m = 1 var n = 1 var ^m = 2"), "variable 'm' is given twice"),
    (declaring(arguments="var m = 1 ^% 0 var n = 1"), "division by zero"),
    (declaring(arguments="var m = 0x100000000 ^* 0x100000000"), "does not fit in 64 bits"),
    (declaring(tensors=f"^A = {{{{m}}; {{n}}}} {OUTPUT}"), "A needs the size of its elements"),
    (declaring(tensors="A = {{m}; {n}; elem : ^3}"), "no type has 3 bytes"),
    (declaring(tensors="A = {{m}; {n}; elem : 4; dtype : ^f16}"), "f16 takes 2 bytes, but elem is 4"),
    (declaring(tensors="A = {{m}; {n; align : ^48}; elem : 4}"), "power of two"),
    (declaring(tensors="A = {{m}; {n; ^algin : 64}; elem : 4}"), "did you mean 'align'"),
    (declaring(tensors="A = {{m}; {^NULL}; elem : 4}"), "only buffers and tachyons have NULL"),
    (
        declaring(tensors="A = {{m}; {n}; elem : 4; addr : 0} ^O = {{m}; {n}; elem : 4; addr : 288}"),
        "O starts at 0x120, inside A, which takes 0x0 to 0x140",
    ),
    (declaring(distribution="A = {(0,); (^0,)}"), "grid axis '0' is given twice"),
    (declaring(distribution="^A = {(0,)}"), "has rank 1, but A has rank 2"),
    (declaring(buffers="A = {{m}; {^k}}"), "this axis of A is 'n', not 'k'"),
    (declaring(buffers="^Z = {{NULL}; elem : 4}"), "undefined tensor 'Z'"),
    (computing("^matmull(A@buffer)"), "did you mean 'matmul'"),
    (computing("^add(A@buffer; O@tensor)"), "add takes 3 operands, not 2"),
    (computing("copy(^a@tensor; O@tensor)"), "undefined tensor 'a'.*did you mean 'A'"),
    (computing("copy(^A; O@tensor)"), "A needs a level here"),
    (computing("copy(A@^bufer; O@tensor)"), "did you mean 'buffer'"),
    (computing("add(^A@tensor; A@buffer; O@tensor)"), "add reads buffers and tachyons, not A@tensor"),
    (computing("dma_in(^A)", buffers=""), "A has no buffer"),
    (computing("dma_in(A; stride : ^0)"), "'stride' cannot be 0"),
    (computing("^copy(A@buffer; O@tensor) dma_in(A)"), "A@buffer is read before its dma_in"),
    (computing("dma_in(A) adjust_buffer(A) ^copy(A@buffer; O@tensor)"), "read before its dma_in"),
    (
        computing(f"{ROWS} {{ first_iter (A; dim : m) {{ dma_in(A) }} ^copy(A@buffer; O@tensor) }}"),
        "read before its dma_in",
    ),
    (
        computing("loop (A; dim : m; block : 2; step : 2) { dma_in(A) } ^copy(A@buffer; O@tensor)"),
        "part of A@buffer is read",
    ),
    (
        computing("dma_in(A) loop (B; dim : k; block : 1) { ^copy(A@buffer; O@tensor) adjust_buffer(A) }"),
        "read before its dma_in",
    ),
    (computing("^copy(S@tachyon; O@tensor)", tachyons="S = {{NULL}; elem : 4}"), "read before it is written"),
    (
        computing("loop (^S; dim : 0; block : 1) {}", tachyons="S = {{NULL}; elem : 4}"),
        "cannot be partitioned",
    ),
    (computing("^dma_in(A)", buffers="A = {{NULL}; {n}}"), "NULL for m, but its window there is 10 long"),
    (
        computing("loop (A; dim : m; block : 4) (^O; dim : m; block : 5) {}"),
        r"equal trip counts, but A along m takes 3 \(10 in steps of 4\) and O along m takes 2",
    ),
    (computing("loop (^A; dim : m; block : 1; filter : 11) {}"), "no more than its halo of 10"),
    (computing("loop (A; dim : m; block : 1) (^A; dim : 0; block : 1) {}"), "partitions A along m twice"),
    (computing("loop (A; dim : ^k; block : 1) {}"), "'k'.*choose from m, n"),
    (computing("loop (^A; dim : m) {}"), "needs a block"),
    (computing(f"{ROWS} {{ ^last_iter {{}} }}"), "no first_iter comes before"),
    (computing(f"{ROWS} {{ ^first_iter (A; dim : n) {{}} }}"), "no loop around this first_iter"),
    (computing(f"{ROWS} {{ first_iter (A; dim : m; block : ^2) {{}} }}"), "has block 4, not 2"),
    (computing(f"loop (A; dim : m; block : 4) {{ ^{COPY} }}"), "copy gives 4x7, but O@tensor is 10x7"),
    (computing("dma_in(A) ^matmul(A@buffer; A@buffer; O@tensor)"), "as many columns as the right has rows"),
    (computing("dma_in(A) dma_in(B) ^conv(B@buffer; A@buffer; O@tensor)"), "covers the taps"),
    (computing("^reshape(B; O)"), "B has 35 elements, but O has 70"),
    (computing(f"{ROWS} {{ ^reshape(A; O) }}"), "reshape takes whole tensors"),
    (computing(f"dma_in(A; stride : 7) {ROWS} {{ ^copy(A@buffer; O@tensor) }}"), "packed by a dma_in"),
]


@pytest.mark.parametrize(("marked", "message"), MISTAKES, ids=[message for _, message in MISTAKES])
def test_mistake(marked, message):
    with pytest.raises(tilec.Error, match=f"(?s){message}") as raised:
        tilec.compile(marked.replace("^", ""), "reference")
    before = marked.partition("^")[0].split("\n")
    assert (raised.value.position.line, raised.value.position.column) == (len(before), len(before[-1]) + 1)


def test_only_arguments_can_be_set():
    with pytest.raises(tilec.Error, match=r"(?s)no argument 'size2' to set.*did you mean 'size'"):
        tilec.compile(computing(f"var size2 = 1 {COPY}", arguments="var size = 1"), arguments={"size2": 2})


def test_a_forgotten_partial_contribution_is_a_warning():
    source = kernel("A:m,n O:m", "loop (A; dim : n; block : 4) { reduce(A@tensor; O@tensor) }")
    with pytest.warns(CompilerWarning, match="over A along n overwrites O@tensor"):
        program = tilec.compile(source, "reference")
    assert program([[1.0] * 7] * 10).tolist() == [3] * 10


@pytest.mark.parametrize("target", ["wormhole", "pto", "trn2"])
def test_lowered_ops_point_back_to_their_instruction(target):
    source = kernel("A:m,k B:k,n O:m,n", "dma_in(A) dma_in(B)\nmatmul(A@buffer; B@buffer; O@tensor)")
    ops = [
        op
        for op in tilec.compile(source, target).module.walk()
        if "matmul" in op.name and "init" not in op.name
    ]
    assert {op.location.line.data for op in ops} == {source[: source.index("matmul")].count("\n") + 1}


def test_peeling_is_bounded():
    loops = "".join(
        f"loop (A; dim : m; block : {3**depth}) {{ mid_iter (A; dim : m) {{}} " for depth in range(30, 0, -1)
    )
    with pytest.raises(tilec.Error, match="over 4,000 statements"):
        tilec.compile(kernel("A:m", loops + "}" * 30), arguments={"m": 3**31})
