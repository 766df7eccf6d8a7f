// How each cb, noc and tensix op prints. The vendor suite runs these calls, and .ci/check-headers compiles them.
// RUN: tilec-opt %S/../../dialects/tensix/ops.mlir -t metalium | FileCheck %s

// CHECK-LABEL: ===== sender.cpp
// CHECK: #include "api/dataflow/dataflow_api.h"
// CHECK: #include "tilec_cores.h"
// CHECK: #include "tilec_l1.h"
// CHECK: void kernel_main() {
// CHECK:     constexpr uint32_t n = get_compile_time_arg_val(0);
// CHECK:     constexpr uint32_t input = get_compile_time_arg_val(1);
// CHECK:     const uint32_t source = get_arg_val<uint32_t>(0);
// CHECK:     const uint32_t same = get_arg_val<uint32_t>(1);
// CHECK:     const uint32_t each = get_arg_val<uint32_t>(2);
// CHECK:     constexpr uint32_t items = 3;  // The first of 2 arguments.
// CHECK:     constexpr auto x_args = TensorAccessorArgs<2>();
// CHECK:     const auto x = TensorAccessor(x_args, source);
// CHECK:     const uint32_t scratch = get_write_ptr(5);
// CHECK:     const uint32_t ready = get_semaphore(0);
// CHECK:     const uint32_t sent = get_semaphore(1);
// CHECK:     const uint32_t item = get_arg_val<uint32_t>(items + n);
// CHECK:     const uint32_t row = get_absolute_logical_y();
// CHECK:     const uint32_t column = get_absolute_logical_x();
// CHECK:     cb_reserve_back(input, n);
// CHECK:     const uint32_t a_back = get_write_ptr(input);
// CHECK:     noc_async_read(x.get_noc_addr(item), a_back, 128);
// CHECK:     for (uint32_t row_2 = 0; row_2 < 2; ++row_2) {
// CHECK:         for (uint32_t page = 0; page < 4; ++page) {
// CHECK:             noc_async_read(x.get_noc_addr(row_2 * 8 + page * 2, 64), a_back + n + row_2 * 256 + page * 64, n);
// CHECK:     noc_async_read(on_core(row, 0, scratch + 16), a_back, 64);
// CHECK:     noc_async_read_barrier();
// CHECK:     noc_async_write(a_back, on_core(1, column, scratch + 16), 64);
// CHECK:     noc_async_write_multicast_loopback_src(a_back, on_cores(0, 2, 0, n, a_back), 2048, 4);
// CHECK:     noc_semaphore_wait(l1_pointer(ready), 3);
// CHECK:     noc_semaphore_wait_min(l1_pointer(ready), n);
// CHECK:     noc_semaphore_set(l1_pointer(ready), 0);
// CHECK:     noc_semaphore_inc(on_core(0, 1, ready), 1);
// CHECK:     noc_semaphore_set_remote(sent, on_core(0, 1, ready));
// CHECK:     noc_semaphore_set_multicast(sent, on_cores(0, 1, 1, 4, ready), 3);
// CHECK:     noc_async_atomic_barrier();
// CHECK:     noc_async_full_barrier();
// CHECK:     const uint32_t word = l1_load<uint16_t>(scratch + 2);
// CHECK:     l1_store<uint32_t>(a_back + 4, word);
// CHECK:     for (uint32_t run = 0; run < 4; ++run) {
// CHECK:         l1_fill<uint16_t>(a_back + run * 512, 32, 0x3F80);
// CHECK:     for (uint32_t row_2 = 0; row_2 < 2; ++row_2) {
// CHECK:         for (uint32_t run = 0; run < 8; ++run) {
// CHECK:             l1_copy(scratch + row_2 * 64 + run * 4, a_back + row_2 * 16 + run * 2, 2);
// CHECK:     l1_iota<1>(a_back + 2048);
// CHECK:     cb_push_back(input, 2);
// CHECK-LABEL: ===== compute.cpp
// CHECK: #include "api/compute/common.h"
// CHECK: #include "api/compute/bcast.h"
// CHECK: #include "api/compute/eltwise_binary_sfpu.h"
// CHECK: #include "api/compute/eltwise_unary/binop_with_scalar.h"
// CHECK: #include "api/compute/eltwise_unary/exp.h"
// CHECK: #include "api/compute/eltwise_unary/typecast.h"
// CHECK: #include "api/compute/matmul.h"
// CHECK: #include "api/compute/pack_untilize.h"
// CHECK: #include "api/compute/reduce.h"
// CHECK: #include "api/compute/tile_move_copy.h"
// CHECK: #include "api/compute/tilize.h"
// CHECK: #include "api/compute/transpose.h"
// CHECK: #include "tilec_vector.h"
// CHECK: namespace vector {
// CHECK: ROUTINE void exp_tile(uint32_t dst) { ::exp_tile(dst); }
// CHECK: ROUTINE void exp_tile_init() { ::exp_tile_init(); }
// CHECK: ROUTINE void fill_rounded_tile(uint32_t dst, uint32_t bits) { ::fill_rounded_tile(dst, bits); }
// CHECK: ROUTINE void fold_tile_sum_row(uint32_t dst) { ::fold_tile<PoolType::SUM, ReduceDim::REDUCE_ROW>(dst); }
// CHECK: ROUTINE void lt_binary_tile(uint32_t lhs, uint32_t rhs, uint32_t dst) { ::lt_binary_tile(lhs, rhs, dst); }
// CHECK: ROUTINE void rsub_unary_tile(uint32_t dst, uint32_t bits) { ::rsub_unary_tile(dst, bits); }
// CHECK: ROUTINE void select_tile(uint32_t condition, uint32_t on_true, uint32_t on_false, uint32_t dst) { ::select_tile(condition, on_true, on_false, dst); }
// CHECK: ROUTINE void typecast_tile_init() { ::typecast_tile_init<uint32_t(DataFormat::Float32), uint32_t(DataFormat::Float16_b)>(); }
// CHECK: }  // namespace vector
// CHECK: void kernel_main() {
// CHECK:     constexpr uint32_t cb_a = 0;  // 4 x bf16
// CHECK:     constexpr uint32_t cb_b = 1;  // 2 x f32
// CHECK:     constexpr uint32_t cb_out = 2;  // 8 x bfp8_b
// CHECK:     compute_kernel_hw_startup(cb_a, cb_b, cb_out);
// CHECK:     reconfig_data_format_srca(cb_a);
// CHECK:     reconfig_data_format_srcb(cb_b);
// CHECK:     pack_reconfig_data_format(cb_out);
// CHECK:     pack_reconfig_l1_acc(1);
// CHECK:     const uint32_t entry = read_tile_value(cb_a, 0, 3 % 512);
// CHECK:     const uint32_t value = read_tile_value(cb_a, 0, 5);
// CHECK:     tile_regs_acquire();
// CHECK:     copy_init(cb_a);
// CHECK:     for (uint32_t tile = 0; tile < 2; ++tile) {
// CHECK:         copy_tile(cb_a, value, tile);
// CHECK:     transpose_init(cb_a);
// CHECK:     transpose_tile(cb_a, 0, 1);
// CHECK:     unary_bcast_init<BroadcastType::COL>(cb_a);
// CHECK:     unary_bcast<BroadcastType::COL>(cb_a, 0, 1);
// CHECK:     unary_bcast_uninit<BroadcastType::COL>(cb_a);
// CHECK:     matmul_block_init(cb_a, cb_a, /*transpose=*/1, /*ct_dim=*/1, /*rt_dim=*/2, /*kt_dim=*/2);
// CHECK:     for (uint32_t inner = 0; inner < 2; ++inner) {
// CHECK:         matmul_block(cb_a, cb_a, inner, inner, 0, /*transpose=*/1, /*ct_dim=*/1, /*rt_dim=*/2, /*kt_dim=*/2);
// CHECK:     mul_bcast_rows_init(cb_a, cb_a);
// CHECK:     for (uint32_t tile = 0; tile < 2; ++tile) {
// CHECK:         mul_tiles_bcast_rows(cb_a, cb_a, tile, 2, 2 + tile);
// CHECK:     reduce_init<PoolType::MAX, ReduceDim::REDUCE_ROW>(cb_a, cb_a, cb_out);
// CHECK:     for (uint32_t tile = 0; tile < 3; ++tile) {
// CHECK:         reduce_tile<PoolType::MAX, ReduceDim::REDUCE_ROW>(cb_a, cb_a, tile, 3, 0);
// CHECK:     reduce_uninit(cb_a);
// CHECK:     vector::exp_tile_init();
// CHECK:     for (uint32_t tile = 0; tile < 4; ++tile) {
// CHECK:         vector::exp_tile(tile);
// CHECK:     for (uint32_t tile = 0; tile < 2; ++tile) {
// CHECK:         vector::lt_binary_tile(tile, 2, tile);
// CHECK:     vector::rsub_unary_tile(0, 0x3DCCCCCD /* 0.1 */);
// CHECK:     for (uint32_t tile = 0; tile < 2; ++tile) {
// CHECK:         vector::fold_tile_sum_row(tile);
// CHECK:     vector::fill_rounded_tile(1, 0xFF800000 /* -inf */);
// CHECK:     vector::fill_tile_bitcast(1, 0x80000000 /* -0 */);
// CHECK:     vector::fill_rounded_tile(1, 0x7FC00000 /* nan */);
// CHECK:     vector::fill_rounded_tile(1, 0x0DA24260 /* 1e-30 */);
// CHECK:     vector::fill_rounded_tile(1, 0x7F7FFFFF /* 3.4028235e+38 */);
// CHECK:     vector::fill_rounded_tile(2, __builtin_bit_cast(uint32_t, float(int32_t(entry))));
// CHECK:     vector::select_tile(0, 1, 2, 0);
// CHECK:     vector::typecast_tile_init();
// CHECK:     vector::round_bf16_tile(0);
// CHECK:     tile_regs_commit();
// CHECK:     tile_regs_wait();
// CHECK:     for (uint32_t tile = 0; tile < 2; ++tile) {
// CHECK:         pack_tile(tile, cb_out);
// CHECK:     for (uint32_t row = 0; row < 2; ++row) {
// CHECK:         for (uint32_t tile = 0; tile < 2; ++tile) {
// CHECK:             pack_tile<true>(row * 2 + tile, cb_out, row * 4 + tile);
// CHECK:     tile_regs_release();
// CHECK:     tilize_init(cb_a, 4, cb_out);
// CHECK:     tilize_block(cb_a, 4, cb_out);
// CHECK:     tilize_uninit(cb_a, cb_out);
// CHECK:     pack_untilize_init<2, 4>(cb_out, cb_a);
// CHECK:     pack_untilize_block<2, 4>(cb_out, /*block_rt_dim=*/1, cb_a, 1);
// CHECK:     pack_untilize_uninit(cb_a);
// CHECK-LABEL: ===== writer.cpp
// CHECK: #include "api/dataflow/dataflow_api.h"
// CHECK: void kernel_main() {
// CHECK:     const uint32_t x_addr = get_arg_val<uint32_t>(0);
// CHECK:     constexpr auto x_args = TensorAccessorArgs<0>();
// CHECK:     const auto x = TensorAccessor(x_args, x_addr);
// CHECK:     constexpr uint32_t cb_a = 0;  // 4 x bf16
// CHECK:     cb_wait_front(cb_a, 1);
// CHECK:     const uint32_t a_front = get_read_ptr(cb_a);
// CHECK:     noc_async_write(a_front + 128, x.get_noc_addr(1, 32), 64);
// CHECK:     noc_async_writes_flushed();
// CHECK:     cb_pop_front(cb_a, 1);
// CHECK:     noc_async_write_barrier();
