builtin.module attributes {tile.target = "wormhole", tile.chip = {name = "small wormhole", grid = [2 : i64, 4 : i64], l1_bytes = 524288 : i64, timing = {clock_hertz = 8.000000e+08 : f64}}} {
  func.func @main(%a: tensor<32x32xf32>, %b: tensor<32x32xf32>) -> tensor<32x32xf32> {
    %0 = tile.alloc : tensor<32x32xf32>
    tensix.program on [0, 0] {
      %rows_in = cb.buffer 2 x f32 index 0
      %a_block = cb.buffer 1 x f32 index 24
      %b_block = cb.buffer 1 x f32 index 25
      %product = cb.buffer 1 x f32 index 26 unpack_to_dst
      %out = cb.buffer 1 x f32 index 16
      tensix.kernel reader {
        cb.reserve_back %rows_in, 1
        %back = cb.get_write_ptr %rows_in
        noc.async_read %a[0] -> %back, 128 count 32 stride 128
        noc.async_read_barrier
        cb.push_back %rows_in, 1
        cb.reserve_back %rows_in, 1
        %back_1 = cb.get_write_ptr %rows_in
        noc.async_read %b[0] -> %back_1, 128 count 32 stride 128
        noc.async_read_barrier
        cb.push_back %rows_in, 1
      }
      tensix.kernel compute {
        tensix.hw_startup %rows_in, %a_block -> %a_block
        cb.wait_front %rows_in, 1
        cb.reserve_back %a_block, 1
        tensix.tilize_init %rows_in -> %a_block, 1
        tensix.tilize_block %rows_in -> %a_block, 1
        tensix.tilize_uninit %rows_in -> %a_block
        cb.push_back %a_block, 1
        cb.pop_front %rows_in, 1
        cb.wait_front %a_block, 1
        cb.wait_front %rows_in, 1
        cb.reserve_back %b_block, 1
        tensix.tilize_init %rows_in -> %b_block, 1
        tensix.tilize_block %rows_in -> %b_block, 1
        tensix.tilize_uninit %rows_in -> %b_block
        cb.push_back %b_block, 1
        cb.pop_front %rows_in, 1
        cb.wait_front %b_block, 1
        cb.reserve_back %product, 1
        tensix.tile_regs_acquire
        tensix.matmul_init %a_block, %b_block
        tensix.matmul_block %a_block[0], %b_block[0] -> dst[0]
        tensix.tile_regs_commit
        tensix.tile_regs_wait
        tensix.pack dst[0] -> %product at 0
        tensix.tile_regs_release
        cb.push_back %product, 1
        cb.pop_front %a_block, 1
        cb.pop_front %b_block, 1
        cb.reserve_back %out, 1
        cb.wait_front %product, 1
        tensix.reconfig_srca %product
        tensix.pack_untilize_init %product -> %out, 1 of 1
        tensix.pack_untilize_block %product -> %out, 1 of 1
        tensix.pack_untilize_uninit %out
        cb.pop_front %product, 1
        cb.push_back %out, 1
      }
      tensix.kernel writer {
        cb.wait_front %out, 1
        %front = cb.get_read_ptr %out
        noc.async_write %front -> %0[0], 128 count 32 stride 128
        noc.async_writes_flushed
        cb.pop_front %out, 1
        noc.async_write_barrier
      }
    }
    func.return %0 : tensor<32x32xf32>
  }
}
