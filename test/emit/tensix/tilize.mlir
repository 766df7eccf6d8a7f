// At -O0, tilize has the kernels and the arguments of tt-metal's single-core program.
// RUN: tilec-opt %s -p 'tilec-lower{opt=0}' -t metalium | FileCheck %s

func.func @main(%x: tensor<64x128xbf16>) -> tensor<64x128xbf16, #tile.tiled> {
  %y = tile.tilize %x : tensor<64x128xbf16> -> tensor<64x128xbf16, #tile.tiled>
  func.return %y : tensor<64x128xbf16, #tile.tiled>
}

// CHECK-LABEL: ===== reader.cpp
// CHECK:       #include "api/dataflow/dataflow_api.h"
// CHECK:       void kernel_main() {
// CHECK-NEXT:    constexpr uint32_t stick_size = get_compile_time_arg_val(0);
// CHECK:         const uint32_t src_addr = get_arg_val<uint32_t>(0);
// CHECK-NEXT:    const uint32_t num_sticks = get_arg_val<uint32_t>(1);
// CHECK-NEXT:    const uint32_t stick_size_2 = get_arg_val<uint32_t>(2);
// CHECK-NEXT:    const uint32_t num_tiles_per_block = get_arg_val<uint32_t>(3);
// CHECK-NEXT:    const uint32_t block_width_size = get_arg_val<uint32_t>(4);
// CHECK-NEXT:    const uint32_t num_full_blocks_in_row = get_arg_val<uint32_t>(5);
// CHECK-NEXT:    const uint32_t num_leftover_tiles = get_arg_val<uint32_t>(6);
// CHECK-NEXT:    const uint32_t leftover_width_in_row = get_arg_val<uint32_t>(7);
// CHECK-NEXT:    const uint32_t start_stick_id = get_arg_val<uint32_t>(8);
// CHECK:         constexpr auto x_args = TensorAccessorArgs<1>();
// CHECK-NEXT:    const auto x = TensorAccessor(x_args, src_addr);
// CHECK:         constexpr uint32_t [[IN:cb_.*]] = 0;
// CHECK:         for (uint32_t stick_id = start_stick_id; stick_id < start_stick_id + num_sticks; stick_id += 32) {
// CHECK-NEXT:      for (uint32_t block = 0; block < num_full_blocks_in_row; ++block) {
// CHECK-NEXT:        cb_reserve_back([[IN]], num_tiles_per_block);
// CHECK:             for (uint32_t page = 0; page < 32; ++page) {
// CHECK-NEXT:          noc_async_read(x.get_noc_addr(stick_id + page, offset), {{.*}} + page * block_width_size, block_width_size);
// CHECK-NEXT:        }
// CHECK-NEXT:        noc_async_read_barrier();
// CHECK-NEXT:        cb_push_back([[IN]], num_tiles_per_block);

// CHECK-LABEL: ===== compute.cpp
// CHECK:         constexpr uint32_t per_core_block_cnt = get_compile_time_arg_val(0);
// CHECK-NEXT:    constexpr uint32_t per_core_block_tile_cnt = get_compile_time_arg_val(1);
// CHECK:         compute_kernel_hw_startup([[ROWS:cb_.*]], [[TILES:cb_.*]]);
// CHECK-NEXT:    tilize_init([[ROWS]], per_core_block_tile_cnt, [[TILES]]);
// CHECK-NEXT:    for (uint32_t block = 0; block < per_core_block_cnt; ++block) {
// CHECK:           tilize_block([[ROWS]], per_core_block_tile_cnt, [[TILES]]);
// CHECK:         tilize_uninit([[ROWS]], [[TILES]]);

// CHECK-LABEL: ===== writer.cpp
// CHECK:         constexpr uint32_t output_cb_index = get_compile_time_arg_val(0);
// CHECK:         const uint32_t dst_addr = get_arg_val<uint32_t>(0);
// CHECK-NEXT:    const uint32_t num_pages = get_arg_val<uint32_t>(1);
// CHECK-NEXT:    const uint32_t start_id = get_arg_val<uint32_t>(2);
// CHECK:         TensorAccessorArgs<1>();
// CHECK:           noc_async_write({{.*}}, y.get_noc_addr(page), 2048);
// CHECK-NEXT:      noc_async_writes_flushed();
// CHECK-NEXT:      cb_pop_front(output_cb_index, 1);
// CHECK-NEXT:    }
// CHECK-NEXT:    noc_async_write_barrier();

// CHECK-LABEL: ===== host.py
// CHECK:       PROGRAM = Program(
// CHECK:         Buffer(0, ttnn.bfloat16, pages=4, page_bytes=2048),
// CHECK-NEXT:    Buffer(16, ttnn.bfloat16, pages=4, page_bytes=2048),
// CHECK:         compile_time={"stick_size": 256},
// CHECK-NEXT:    accessors=["x"],
// CHECK-NEXT:    runtime={
// CHECK-NEXT:      "src_addr": Address("x"),
// CHECK-NEXT:      "num_sticks": 64,
// CHECK:       SPECS = [
// CHECK-NEXT:    Spec([64, 128], ttnn.bfloat16, ttnn.TILE_LAYOUT),
// CHECK:       def run(device, x):
// CHECK:         y = SPECS[0].allocate(device)
// CHECK-NEXT:    _kept.launch(0, PROGRAM, x=x, y=y)
// CHECK-NEXT:    return y
