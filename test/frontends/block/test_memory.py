"""What layouts, buffers, reshapes and distributions do to memory, traffic and cores."""

import numpy as np
import pytest
from block_kernels import check, kernel

import tilec

on_every_family = pytest.mark.parametrize("target", ["wormhole", "pto", "trn2"])
DOUBLE = (
    "loop (A; dim : m; block : 4) (O; dim : m; block : 4) { dma_in(A) add(A@buffer; A@buffer; O@tensor) }"
)


@on_every_family
@pytest.mark.parametrize(
    ("axes", "pitches"),
    [
        ("{m}; {n; align : 128}", (128, 4)),
        ("{m; stride : 3}; {n}", (96, 4)),
        ("{m}; {n; stride : 2}", (64, 8)),
    ],
)
def test_align_and_stride_place_the_elements(axes, pitches, target):
    tensors = " ".join(f"{name} = {{{axes}; elem : 4}}" for name in "AO")
    result = check(tilec.compile(kernel("A:m,n O:m,n", DOUBLE, tensors=tensors), target), lambda a: 2 * a)
    assert len(result.raw[0]) == 10 * pitches[0]
    np.testing.assert_array_equal(
        np.ndarray((10, 7), np.float32, result.raw[0], 0, pitches), result.outputs[0]
    )


@on_every_family
def test_a_reshape_adds_and_removes_padding(target):
    tensors = "A = {{m}; {n; align : 64}; elem : 4}  O = {{n}; {m; align : 128}; elem : 4}"
    source = kernel("A:m,n O:n,m", "reshape(A; O)", tensors=tensors)
    check(tilec.compile(source, target), lambda a: a.reshape(7, 10))


@on_every_family
@pytest.mark.parametrize(
    "compute",
    [
        "reshape(A; T) dma_in(T) add(T@buffer; T@buffer; O@tensor)",
        "dma_in(A) add(A@buffer; A@buffer; U@tensor) reshape(U; O)",
    ],
)
@pytest.mark.parametrize(("before", "after"), [("n,bm", "n,b,m"), ("n,b,m", "n,bm")])
def test_a_reshape_of_dense_tensors_is_free(before, after, compute, target):
    source = kernel(f"A:{before} O:{after}", compute, temporaries=f"T:{after} U:{before}")
    shape = (7, 20) if after == "n,bm" else (7, 2, 10)
    stats = check(tilec.compile(source, target), lambda a: 2 * a.reshape(shape)).stats
    base, view = (before, after) if compute.startswith("reshape") else (after, before)
    crosses_pages = target == "wormhole" and (base, view) == ("n,b,m", "n,bm")
    assert stats.launches == 1 + crosses_pages


def test_a_reshape_is_a_copy_if_its_input_changes_later():
    compute = "copy(A@tensor; U@tensor) reshape(U; T) reduce(U@tensor) copy(T@tensor; O@tensor)"
    source = kernel("A:m,n O:n,m", compute, temporaries="T:n,m U:m,n")
    check(tilec.compile(source, "pto"), lambda a: a.reshape(7, 10))


def test_a_buffer_is_fetched_once_for_the_loops_inside_it():
    compute = """dma_in(B) loop (A; dim : k; block : 1) (O; dim : k; block : 1) {
        dma_in(A) add(A@buffer; B@buffer; O@tensor) }"""
    stats = check(tilec.compile(kernel("A:k,eight B:eight O:k,eight", compute), "pto"), np.add).stats
    assert (stats.dram_read_bytes, stats.dram_write_bytes) == (4 * (40 + 8), 4 * 40)


def test_inputs_and_outputs_follow_use_in_declaration_order():
    compute = "dma_in(B) dma_in(A) macc(B@buffer; A@buffer; P@tensor) copy(A@buffer; O@tensor)"
    program = tilec.compile(kernel("O:n P:n Unused:k A:n B:n", compute), "pto")
    p, a, b = np.arange(21.0).reshape(3, 7)
    np.testing.assert_array_equal(program(p, a, b), (a, p + a * b))


@pytest.mark.parametrize(("distribution", "cores"), [("{(0,); ()}", 5), ("{(); ()}", 1)])
def test_distribution_decides_the_cores(distribution, cores):
    source = kernel("A:m,n O:m,n", DOUBLE, distribution=f"A = {distribution} O = {distribution}")
    program = tilec.compile(source, arguments={"m": 20})
    check(program, lambda a: 2 * a)
    assert [len(op.cores) for op in program.module.walk() if op.name == "tensix.program"] == [cores]


def test_iterations_that_overlap_stay_in_order():
    compute = """loop (A; dim : m; block : 2; filter : 4) (O; dim : m; block : 2; filter : 4) {
        dma_in(A) macc(A@buffer; A@buffer; O@tensor) }"""
    program = tilec.compile(kernel("A:m,n O:m,n", compute))
    visits = np.array([1, 1, 2, 2, 2, 2, 2, 2, 1, 1])[:, None]
    check(program, lambda a, o: o + visits * a * a)
    assert "stays on one core, since its iterations all write O@tensor" in str(program.remarks)


def test_the_ir_does_not_grow_with_the_sizes():
    def ops(rows):
        program = tilec.compile(kernel("A:m,n O:m,n", DOUBLE), "reference", arguments={"m": rows})
        return len(list(program.module.walk()))

    assert ops(10) == ops(4 * 10**12 + 2)
