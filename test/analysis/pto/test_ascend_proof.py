"""The rules and the proof of Ascend kernels. Each wrong kernel is a small change to a right one."""

from pathlib import Path

import numpy as np
import pytest

import tilec
from tilec.analysis.pto.proof import prove
from tilec.dialects import pto
from tilec.ir.rewriting import ops_in

VECTOR = (Path(__file__).parents[3] / "examples" / "pto" / "ascend.mlir").read_text()
MIXED = """
!mat = !pto.tile<16x32xf16, mat>
!left = !pto.tile<16x16xf16, left>
!right = !pto.tile<16x16xf16, right>
!acc = !pto.tile<16x16xf32, acc>
!vec = !pto.tile<16x16xf32>
builtin.module attributes {tile.target = "a2a3"} {
  func.func @main(%x: tensor<16x32xf16>, %counts: tensor<1xi32>) -> tensor<16x16xf32> {
    %y = tile.alloc : tensor<16x16xf32>
    %c1 = arith.constant 1 : index
    pto.kernel (%core) in [1] {
      %m = pto.tload %x[0, 0] : tensor<16x32xf16> -> !mat
      pto.tassign %m [0]
      pto.set_flag cube_mte2 -> mte1 [0]
      pto.wait_flag cube_mte2 -> mte1 [0]
      %l = pto.textract %m[0, 0] : !mat -> !left
      pto.tassign %l [0]
      %r = pto.textract %m[0, 16] : !mat -> !right
      pto.tassign %r [0]
      pto.set_flag mte1 -> m [0]
      pto.wait_flag mte1 -> m [0]
      %p = pto.tmatmul %l, %r : !left, !right -> !acc
      pto.tassign %p [0]
      pto.set_flag m -> fix [0]
      pto.wait_flag m -> fix [0]
      pto.tstore %p, %y[0, 0] : !acc -> tensor<16x16xf32>
      pto.set_flag fix -> vec_mte2 [10]
      pto.wait_flag fix -> vec_mte2 [10]
      %v = pto.tload %y[0, 0] : tensor<16x16xf32> -> !vec
      pto.tassign %v [0]
      pto.set_flag vec_mte2 -> v [0]
      pto.wait_flag vec_mte2 -> v [0]
      %c0 = arith.constant 0 : index
      %n = tile.lookup %counts[0] : tensor<1xi32>
      %e = scf.for %i = %c0 to %n step %c1 iter_args(%old = %v) -> (!vec) {
        %new = pto.tneg %old : !vec
        pto.tassign %new [0]
        scf.yield %new : !vec
      }
      pto.set_flag v -> mte3 [0]
      pto.wait_flag v -> mte3 [0]
      pto.tstore %e, %y[0, 0] : !vec -> tensor<16x16xf32>
    }
    func.return %y : tensor<16x16xf32>
  }
}
"""
X = np.random.default_rng(0).integers(-9, 9, (128, 64)).astype(np.float32)


def pair(flag):
    return f"pto.set_flag {flag}\n      pto.wait_flag {flag}\n"


def run(program, source):
    return program(X) if source is VECTOR else program(X[:16, :32].astype(np.float16), np.ones(1, np.int32))


def test_the_right_kernels_are_proved_and_run():
    np.testing.assert_array_equal(tilec.compile(VECTOR)(X), X - X.max(1, keepdims=True))
    x = X[:16, :32].astype(np.float16)
    np.testing.assert_array_equal(tilec.compile(MIXED)(x, np.array([3], np.int32)), -x[:, :16] @ x[:, 16:])


@pytest.mark.parametrize(
    ("source", "old", "new"),
    [
        (MIXED, "%v = ", pair("m -> v [1]") * 15 + "%v = "),
        (MIXED, "scf.yield", pair("m -> v [1]") + pair("v -> m [1]") + "scf.yield"),
        (VECTOR, "%peak [6144]", "%peak [%core * 32 + 6144]"),
    ],
    ids=["a full counter", "an answer", "an address for each core"],
)
def test_a_harmless_change_is_accepted(source, old, new):
    changed = tilec.compile(source.replace(old, new))
    np.testing.assert_array_equal(run(changed, source), run(tilec.compile(source), source))


def test_the_memory_map_knows_the_range_of_a_cores_index():
    program = tilec.compile(VECTOR.replace("%peak [6144]", "%peak [%core * 32 + 6144]"))
    (launch,) = program.estimate().launches
    assert [each.address for each in launch.memory if each.name == "%peak"] == [6144, 6144 + 3 * 32]


RULES = [
    (VECTOR, "in [4]", "in [49]", "no-such-core", "at most 48 cores"),
    (MIXED, "in [1]", "in [25]", "no-such-core", "at most 24 cores"),
    (VECTOR, "<8x64xf32>\n", "<8x60xf32>\n", "fractal", "multiples of 1 and 8"),
    (MIXED, "%m[0, 16]", "%m[0, 8]", "fractal", "whole fractals of 16x16"),
    (
        VECTOR,
        "<8x1xf32, col_major>",
        "<8x8xf32, valid 8x1>",
        "tile-type",
        "cannot take tiles that are row_major",
    ),
    (
        VECTOR,
        "<8x1xf32, col_major>",
        "<16x1xf32, col_major, valid 8x1>",
        "tile-shape",
        "keeps the 8 physical rows",
    ),
    (VECTOR, "f32", "bf16", "tile-type", "takes f32, f16, i32, i16, not bf16"),
    (MIXED, "f16", "i8", "tile-type", "cannot multiply i8"),
    (MIXED, "pto.tneg %old : !vec", "pto.tcvt %old : !vec -> !vec", "tile-type", "cannot convert f32 to f32"),
    (
        MIXED,
        "pto.textract %m[0, 0] : !mat",
        "pto.tload %x[0, 0] : tensor<16x32xf16>",
        "tile-location",
        "no load",
    ),
    (
        MIXED,
        "pto.tload %y[0, 0] : tensor<16x16xf32>",
        "pto.tmov %p : !acc",
        "tile-location",
        "different cores",
    ),
    (MIXED, "xf16, mat>", "xf16, mat, col_major>", "descriptor", "as it lies"),
    (MIXED, "pto.tassign %p [0]", "", "tile-address", "has no address"),
    (MIXED, "%new [0]", "%new [1024]", "tile-address", "must keep its address"),
    (MIXED, '"a2a3"', '"pto"', "matmul-cap", "over the cap"),
    (VECTOR, '"a2a3"', '"pto"', None, "only Ascend has pto.set_flag"),
    (MIXED, "m -> fix", "m -> m", None, "keeps its own ops in order"),
]
FAULTS = [
    (MIXED, pair("mte1 -> m [0]"), "", "race", "m reads bytes of left that mte1 writes"),
    (MIXED, pair("fix -> vec_mte2 [10]"), "", "race", "vec_mte2 reads bytes of tensor %y that fix writes"),
    (VECTOR, "%in [%turn * 2048]", "%in [0]", "race", "vec_mte2 writes bytes of vec that v reads"),
    (VECTOR, "pto.set_flag v -> vec_mte2 [1]", "", "deadlock", "flag 1 from v to vec_mte2 is not set"),
    (VECTOR, "pto.wait_flag v -> mte3 [0]", "pto.set_flag v -> mte3 [0]", "flag-overrun", "still set"),
    (VECTOR, "pto.wait_flag v -> vec_mte2 [1]", "", "flag-left", "when the kernel ends"),
    (MIXED, "m -> fix [0]", "m -> fix [8]", "flag-id", "there is no flag 8"),
    (MIXED, "m -> fix [0]", "m -> fix [-1]", "flag-id", "there is no flag -1"),
    (MIXED, "%v = ", pair("m -> v [1]") * 16 + "%v = ", "flag-overrun", "may be set 16 times"),
    (MIXED, "%r [0]", "%r [-32]", "buffer-overflow", "bytes -32 to"),
    (MIXED, "%v = ", pair("m -> v [10]") + "%v = ", "flag-id", "is the same as flag 10"),
    (MIXED, "%r [0]", "%r [65280]", "buffer-overflow", "bytes 65,280 to 65,791 of right"),
    (MIXED, "%r [0]", "%r [16]", "misaligned", "starts at byte 16"),
]
PROOF_ONLY = [
    (VECTOR, "%peak [6144]", "%peak [188384]", "buffer-overflow", "of vec, which has 188,416"),
    (
        MIXED,
        "scf.yield",
        "%a = pto.texp %old : !vec\npto.tassign %a [1024]\nscf.yield",
        "overlap",
        "still needed",
    ),
    (MIXED, "scf.yield", "pto.set_flag v -> mte3 [1]\nscf.yield", "flag-left", "depends on data"),
    (MIXED, "scf.yield", pair("m -> v [1]") + "scf.yield", "flag-overrun", "overflows its counter"),
    (MIXED, "scf.yield", pair("v -> mte3 [%i]") + "scf.yield", "unproved", "depends on data"),
]


@pytest.mark.parametrize("case", RULES + FAULTS + PROOF_ONLY, ids=lambda case: case[-1])
def test_a_wrong_kernel_is_refused(case):
    source, old, new, kind, message = case
    with pytest.raises(tilec.Error, match=message) as error:
        tilec.compile(source.replace(old, new))
    assert error.value.kind == kind and error.value.position and error.value.fix


@pytest.mark.parametrize("case", FAULTS, ids=lambda case: case[-1])
def test_without_the_proof_a_run_finds_the_fault(case):
    source, old, new, _, message = case
    program = tilec.compile(source.replace(old, new), verify=False)
    with pytest.raises(tilec.Error, match=message):
        run(program, source)


@pytest.mark.parametrize(
    ("source", "old", "new"),
    [
        (VECTOR, "%y[%core * 32", "%y[%core * 24"),
        (MIXED, "%c0 =", "%subblock = pto.subblock\n%c0 ="),
        (MIXED, "in [1]", "in [2]"),
    ],
    ids=["rows", "subblocks", "cubes"],
)
def test_a_run_finds_races_between_cores(source, old, new):
    with pytest.raises(tilec.Error, match="two cores use element"):
        run(tilec.compile(source.replace(old, new)), source)


@pytest.mark.parametrize("seed", range(3))
def test_one_vector_core_may_not_read_what_the_other_writes(seed):
    store = "pto.tstore %e, %y[0, 0] : !vec -> tensor<16x16xf32>"
    only_the_second = f"%s = pto.subblock\n%is = arith.cmpi eq, %s, %c1 : index\nscf.if %is {{\n{store}\n}}"
    program = tilec.compile(MIXED.replace(store, only_the_second), verify=False, schedule_seed=seed)
    with pytest.raises(tilec.Error, match="two cores use element"):
        run(program, MIXED)


def test_a_long_gather_before_a_matmul_keeps_the_cores_in_step():
    a, b = X.astype(np.float16), X[:32].astype(np.float16)
    program = tilec.compile(lambda a, b: a[:, ::2] @ b, "a2a3", example_inputs=(a, b), grid=(1, 1))
    np.testing.assert_array_equal(program(a, b), a[:, ::2] @ b)


@pytest.mark.parametrize("mask", [None, lambda q, k: k <= q], ids=["pipelined", "from tables"])
def test_no_wait_can_be_deleted(mask):
    inputs = [tilec.spec((rows, 16), np.float16) for rows in ((32, 32, 32) if mask else (32, 768, 768))]
    program = tilec.compile(lambda q, k, v: tilec.attention(q, k, v, mask), "a2a3", example_inputs=inputs)
    (kernel,) = ops_in(program.module, pto.KernelOp)
    waits = ops_in(kernel, pto.WaitFlagOp)
    for wait in waits[:: len(waits) // 6]:
        block, following = wait.parent, wait.next_op
        wait.detach()
        with pytest.raises(tilec.Error):
            prove(kernel)
        block.insert_op_before(wait, following) if following else block.add_op(wait)
    prove(kernel)
