// RUN: tilec-opt %s -p 'tilec-lower{opt=0}' | FileCheck %s

// At -O0 a tilize is tt-metal's single-core program, with its arguments in its order.
func.func @main(%x: tensor<2x64x128xbf16>) -> tensor<2x64x128xbf16, #tile.tiled> {
  %t = tile.tilize %x : tensor<2x64x128xbf16> -> tensor<2x64x128xbf16, #tile.tiled>
  func.return %t : tensor<2x64x128xbf16, #tile.tiled>
}

// CHECK:      tensix.program on [0, 0] dest bf16 {
// CHECK-NEXT:   %x_in = cb.buffer 4 x bf16 index 0
// CHECK-NEXT:   %t_out = cb.buffer 4 x bf16 index 16

// CHECK-NEXT:   tensix.kernel reader {
// CHECK-NEXT:     tensix.compile_arg "stick_size" = 256
// CHECK-NEXT:     tensix.address_arg "src_addr" = %x
// CHECK-NEXT:     tensix.runtime_arg "num_sticks" = 128
// CHECK-NEXT:     tensix.runtime_arg "stick_size" = 256
// CHECK-NEXT:     tensix.runtime_arg "num_tiles_per_block" = 4
// CHECK-NEXT:     tensix.runtime_arg "block_width_size" = 256
// CHECK-NEXT:     tensix.runtime_arg "num_full_blocks_in_row" = 1
// CHECK-NEXT:     tensix.runtime_arg "num_leftover_tiles" = 0
// CHECK-NEXT:     tensix.runtime_arg "leftover_width_in_row" = 0
// CHECK-NEXT:     tensix.runtime_arg "start_stick_id" = 0
// CHECK:          scf.for %stick_id = %start_stick_id to %{{.*}} step %c32 {
// CHECK-NEXT:       scf.for %block = %c0 to %num_full_blocks_in_row step %c1 {
// CHECK-NEXT:         cb.reserve_back %x_in, %num_tiles_per_block
// CHECK:              noc.async_read %x[%stick_id] + %offset -> %back, %block_width_size count 32 stride %block_width_size
// CHECK-NEXT:         noc.async_read_barrier
// CHECK-NEXT:         cb.push_back %x_in, %num_tiles_per_block

// CHECK:        tensix.kernel compute {
// CHECK-NEXT:     tensix.compile_arg "per_core_block_cnt" = 4
// CHECK-NEXT:     tensix.compile_arg "per_core_block_tile_cnt" = 4
// CHECK:          tensix.hw_startup %x_in, %x_in -> %t_out
// CHECK-NEXT:     tensix.tilize_init %x_in -> %t_out, %per_core_block_tile_cnt
// CHECK-NEXT:     scf.for %{{.*}} to %per_core_block_cnt
// CHECK-NEXT:       cb.wait_front %x_in, %per_core_block_tile_cnt
// CHECK-NEXT:       cb.reserve_back %t_out, %per_core_block_tile_cnt
// CHECK-NEXT:       tensix.tilize_block %x_in -> %t_out, %per_core_block_tile_cnt
// CHECK-NEXT:       cb.push_back %t_out, %per_core_block_tile_cnt
// CHECK-NEXT:       cb.pop_front %x_in, %per_core_block_tile_cnt
// CHECK-NEXT:     }
// CHECK-NEXT:     tensix.tilize_uninit

// CHECK:        tensix.kernel writer {
// CHECK-NEXT:     tensix.buffer_arg "output_cb_index" = %t_out
// CHECK-NEXT:     tensix.address_arg "dst_addr" = %t
// CHECK-NEXT:     tensix.runtime_arg "num_pages" = 16
// CHECK-NEXT:     tensix.runtime_arg "start_id" = 0
// CHECK:          scf.for %page = %start_id
// CHECK-NEXT:       cb.wait_front %t_out, 1
// CHECK-NEXT:       %front = cb.get_read_ptr %t_out
// CHECK-NEXT:       noc.async_write %front -> %t[%page], 2048
// CHECK-NEXT:       noc.async_writes_flushed
// CHECK-NEXT:       cb.pop_front %t_out, 1
// CHECK-NEXT:     }
// CHECK-NEXT:     noc.async_write_barrier
