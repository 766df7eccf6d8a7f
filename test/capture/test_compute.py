"""Hand-written compute kernels in place of that of `ttnn.add`."""

import numpy as np
import pytest
from capture.stored import with_source
from capture.test_wheel import captured
from ml_dtypes import bfloat16

import tilec
from tilec.dialects.kernel import Engine

COMPUTE = """#include "api/compute/eltwise_binary.h"
#include "api/compute/eltwise_unary/gelu.h"
#include "api/compute/tile_move_copy.h"
#include "api/compute/compute_kernel_api.h"
void kernel_main() {{
    compute_kernel_hw_startup(0, 1, 2);
    for (uint32_t tile = 0; tile < get_arg_val<uint32_t>(0); ++tile) {{
        cb_wait_front(0, 1), cb_wait_front(1, 1), cb_reserve_back(2, 1);
{}
        cb_push_back(2, 1), cb_pop_front(0, 1), cb_pop_front(1, 1);
    }}
}}
"""
LINE = COMPUTE.split("\n").index("{}") + 1
COPY = "tile_regs_acquire(), copy_init(0), copy_tile(0, 0, 0);"
PACK = "tile_regs_commit(), tile_regs_wait(), pack_tile(0, 2), tile_regs_release();"
A, B = np.random.default_rng(0).integers(-4, 5, (2, 96, 96)).astype(bfloat16)


@pytest.fixture
def capture(launches, tmp_path):
    def with_statements(statements):
        (source := tmp_path / "compute.cpp").write_text(COMPUTE.format(statements))
        (compute,) = (kernel for kernel in launches["add"].kernels if kernel.engine is Engine.COMPUTE)
        return captured(with_source(launches["add"], compute, source))

    return with_statements


def test_each_threads_calls_take_effect_in_its_own_order(capture):
    text = capture("""tile_regs_acquire(), tile_regs_wait();
#ifdef TRISC_PACK
        llk_pack_relu_config(ReluConfig::zero());
#endif
        pack_tile(1, 2);
        copy_init(0), copy_block(0, 0, 1, 1);
        add_init(0, 1, true), add_tiles(0, 1, 0, 0, 1);
        sub_reuse_dest_init<EltwiseBinaryReuseDestType::DEST_TO_SRCB>(1);
        sub_reuse_dest_tiles<EltwiseBinaryReuseDestType::DEST_TO_SRCB>(1, 0, 1);
        tile_regs_commit(), tile_regs_release();""")
    np.testing.assert_array_equal(tilec.compile(text)(A, B), np.maximum(B - (A + (A + B)), 0))


IN_PLACE = f"""{COPY} square_tile_init(), square_tile(0), tile_regs_commit(), tile_regs_wait();
        PACK(get_local_cb_interface(0).fifo_wr_ptr = get_local_cb_interface(0).fifo_rd_ptr);
        pack_tile<true>(0, 0, 0), tile_regs_release();
        PACK(t6_semaphore_post<p_stall::STALL_PACK>(semaphore::PACK_DONE));
        WAIT {COPY} {PACK}"""
WAIT = """UNPACK(t6_semaphore_wait_on_zero<p_stall::STALL_SYNC>(semaphore::PACK_DONE));
        UNPACK(t6_semaphore_get(semaphore::PACK_DONE));"""


def test_a_pack_in_place_needs_the_threads_to_meet(capture):
    np.testing.assert_array_equal(tilec.compile(capture(IN_PLACE.replace("WAIT", WAIT)))(A, B), A * A)
    with pytest.raises(tilec.Error) as raised:
        tilec.compile(
            capture(
                IN_PLACE.replace(
                    "WAIT", f"{COPY} tile_regs_commit(), tile_regs_wait(), tile_regs_release(); {WAIT}"
                )
            )
        )
    assert raised.value.kind == "race"


def test_the_unpacker_pops_what_the_packer_waits_to_reserve(capture):
    again = "cb_reserve_back(2, 2), cb_pop_front(2, 1), cb_push_back(2, 1);"
    text = capture(again)
    assert text.index("pop_front %cb2, 1") < text.index("reserve_back %cb2, 2")


def test_what_has_no_op_is_opaque_or_untraced(capture):
    gelus = "gelu_tile_init(), gelu_tile(0), gelu_tile_init<false>(), gelu_tile<false>(0);"
    text = capture(f"{COPY} {gelus} MATH(llk_math_mystery(3)); enable_fp32_dest_acc(); {PACK}")
    assert 'tensix.opaque "gelu_tile" from 0 -> dst[0] needs "gelu"' in text
    assert text.count("tensix.opaque ") == 1 and "sfpu_unary rough_gelu dst[0] approximate" in text
    assert "what llk_math_mystery does" in text and "what enable_fp32_dest_acc does" in text


@pytest.mark.parametrize(
    "branch",
    [
        "#ifdef TRISC_PACK\n#else\ntile_regs_acquire();\n#endif",
        "\n#ifndef TRISC_PACK\nreturn;\n#endif",
        "\n#if COMPILE_FOR_TRISC == 2\n++tile;\n#endif",
    ],
)
def test_a_branch_that_one_trace_would_miss_is_refused(capture, branch):
    with pytest.raises(tilec.Error, match="cannot be traced") as raised:
        capture(branch)
    assert raised.value.position.line == LINE + 1


def test_an_arm_that_no_thread_takes_is_not_missed(capture):
    threads = " || ".join(f"defined(TRISC_{thread})" for thread in ("UNPACK", "MATH", "PACK"))
    assert "tensix.pack" in capture(f"\n#if {threads}\n{COPY} {PACK}\n#else\nreturn;\n#endif")


def test_a_call_on_the_wrong_thread_is_untraced(capture):
    text = capture("MATH(cb_push_back(2, 1));\n#ifdef TRISC_PACK\ncb_pop_front(0, 1);\n#endif")
    assert "needs the PACK thread" in text and "needs the UNPACK thread" in text
