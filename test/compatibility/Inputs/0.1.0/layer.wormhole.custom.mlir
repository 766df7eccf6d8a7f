builtin.module attributes {tile.target = "wormhole", tile.options = {grid = "2x2"}} {
  func.func @main(%x: tensor<48x64xf32>, %w: tensor<64x40xf32>) -> tensor<48x40xf32> {
    %0 = tile.constant dense<[-0.000000e+00, 0xFF800000, 0.000000e+00, 1.250000e-01, 2.500000e-01, 3.750000e-01, 5.000000e-01, 6.250000e-01, 7.500000e-01, 8.750000e-01, 1.000000e+00, 1.125000e+00, 1.250000e+00, 1.375000e+00, 1.500000e+00, 1.625000e+00, 1.750000e+00, 1.875000e+00, 2.000000e+00, 2.125000e+00, 2.250000e+00, 2.375000e+00, 2.500000e+00, 2.625000e+00, 2.750000e+00, 2.875000e+00, 3.000000e+00, 3.125000e+00, 3.250000e+00, 3.375000e+00, 3.500000e+00, 3.625000e+00, 3.750000e+00, 3.875000e+00, 4.000000e+00, 4.125000e+00, 4.250000e+00, 4.375000e+00, 4.500000e+00, 4.625000e+00]> : tensor<40xf32>
    %1 = tile.alloc : tensor<48x40xf32, #tile.tiled>
    tensix.program on [0:2, 0:2] {
      %x_in = cb.buffer 2 x f32 index 0
      %x_block = cb.buffer 2 x f32 index 24
      %w_in = cb.buffer 2 x f32 index 1
      %w_block = cb.buffer 2 x f32 index 25
      %product = cb.buffer 1 x f32 index 26 unpack_to_dst
      %in = cb.buffer 1 x f32 index 2 unpack_to_dst
      %sums = cb.buffer 1 x f32 index 27 unpack_to_dst
      %out = cb.buffer 1 x f32 index 16
      %row_numbers = cb.buffer 1 x bf16 index 3
      %column_numbers = cb.buffer 1 x bf16 index 4
      %column_ready = noc.semaphore
      %column_arrived = noc.semaphore initial 1
      %row_ready = noc.semaphore
      %row_arrived = noc.semaphore initial 1
      tensix.kernel reader {
        %column = tensix.runtime_arg "column" = [0, 1, 0, 1]
        %c32 = arith.constant 32 : index
        %c40 = arith.constant 40 : index
        %c0 = arith.constant 0 : index
        %c2 = arith.constant 2 : index
        %c1 = arith.constant 1 : index
        %c4 = arith.constant 4 : index
        %core_row = tensix.core_row
        %core_column = tensix.core_column
        cb.reserve_back %column_numbers, 1
        %back = cb.get_write_ptr %column_numbers
        noc.local_iota axis 1 -> %back
        cb.push_back %column_numbers, 1
        cb.reserve_back %row_numbers, 1
        %back_1 = cb.get_write_ptr %row_numbers
        noc.local_iota axis 0 -> %back_1
        cb.push_back %row_numbers, 1
        %column_1 = arith.muli %column, %c32 : index
        %2 = arith.subi %c40, %column_1 : index
        %columns = arith.minui %2, %c32 : index
        %is_sender = arith.cmpi eq, %core_row, %c0 : index
        %size = arith.muli %columns, %c4 : index
        %page_offset = arith.muli %column_1, %c4 : index
        %column_end = arith.addi %core_column, %c1 : index
        scf.for %tile_row = %c0 to %c2 step %c1 {
          cb.reserve_back %w_in, 1
          %back_2 = cb.get_write_ptr %w_in
          %page = arith.muli %tile_row, %c32 : index
          scf.if %is_sender {
            noc.async_read %w[%page] + %page_offset -> %back_2, %size count 32 stride 128
            noc.async_read_barrier
            noc.semaphore_wait %column_ready, 1
            noc.semaphore_set %column_ready, 0
            noc.async_write_multicast %back_2 -> %back_2 on [1:2, %core_column:%column_end], 4096 dests 1
            noc.async_writes_flushed
            noc.semaphore_set_multicast %column_arrived -> %column_arrived on [1:2, %core_column:%column_end] dests 1
          } else {
            noc.semaphore_set %column_arrived, 0
            noc.semaphore_inc %column_ready on [0, %core_column], 1
            noc.semaphore_wait %column_arrived, 1
          }
          cb.push_back %w_in, 1
        }
        cb.reserve_back %in, 1
        %back_3 = cb.get_write_ptr %in
        noc.async_read %0[0] + %page_offset -> %back_3, %size
        noc.async_read_barrier
        cb.push_back %in, 1
        noc.async_atomic_barrier
        noc.async_write_barrier
      }
      tensix.kernel compute {
        %row = tensix.runtime_arg "row" = [0, 0, 1, 1]
        %column_2 = tensix.runtime_arg "column" = [0, 1, 0, 1]
        %c0_1 = arith.constant 0 : index
        %c2_1 = arith.constant 2 : index
        %c1_1 = arith.constant 1 : index
        %c32_1 = arith.constant 32 : index
        %c48 = arith.constant 48 : index
        %c40_1 = arith.constant 40 : index
        tensix.hw_startup %x_in, %x_block -> %x_block
        cb.wait_front %column_numbers, 1
        cb.wait_front %row_numbers, 1
        cb.wait_front %x_in, 2
        cb.reserve_back %x_block, 2
        tensix.tilize_init %x_in -> %x_block, 2
        tensix.tilize_block %x_in -> %x_block, 2
        tensix.tilize_uninit %x_in -> %x_block
        cb.push_back %x_block, 2
        cb.pop_front %x_in, 2
        cb.wait_front %x_block, 2
        tensix.tilize_init %w_in -> %w_block, 1
        scf.for %tile_row_1 = %c0_1 to %c2_1 step %c1_1 {
          cb.wait_front %w_in, 1
          cb.reserve_back %w_block, 1
          tensix.tilize_block %w_in -> %w_block, 1
          cb.push_back %w_block, 1
          cb.pop_front %w_in, 1
        }
        tensix.tilize_uninit %w_in -> %w_block
        cb.wait_front %w_block, 2
        cb.reserve_back %product, 1
        tensix.tile_regs_acquire
        tensix.matmul_init %x_block, %w_block lhs_stride 2
        tensix.matmul_block %x_block[0], %w_block[0] -> dst[0] depth 2
        tensix.tile_regs_commit
        tensix.tile_regs_wait
        tensix.pack dst[0] -> %product at 0
        tensix.tile_regs_release
        cb.push_back %product, 1
        cb.wait_front %product, 1
        cb.pop_front %x_block, 2
        cb.pop_front %w_block, 2
        cb.wait_front %in, 1
        cb.reserve_back %sums, 1
        tensix.reconfig_srca %in
        tensix.tilize_init %in -> %sums, 1
        tensix.tilize_block %in -> %sums, 1
        tensix.tilize_uninit %in -> %sums
        cb.push_back %sums, 1
        cb.pop_front %in, 1
        cb.wait_front %sums, 1
        %3 = arith.muli %row, %c32_1 : index
        %valid = arith.subi %c48, %3 : index
        %4 = arith.muli %column_2, %c32_1 : index
        %valid_1 = arith.subi %c40_1, %4 : index
        cb.reserve_back %out, 1
        tensix.tile_regs_acquire
        tensix.copy_init %product
        tensix.copy %product[0] -> dst[0]
        tensix.sfpu_init tanh
        tensix.sfpu_unary tanh dst[0]
        tensix.broadcast_init row %sums
        tensix.broadcast row %sums[0] -> dst[1]
        tensix.broadcast_uninit row %sums
        tensix.sfpu_init add
        tensix.sfpu_binary add dst[0], dst[1] -> dst[0]
        %at_edge = arith.cmpi ult, %valid, %c32_1 : index
        scf.if %at_edge {
          tensix.reconfig_srca %row_numbers
          tensix.copy_init %row_numbers
          tensix.copy %row_numbers[0] -> dst[1]
          tensix.sfpu_init fill
          tensix.fill_index %valid -> dst[2]
          tensix.sfpu_init lt
          tensix.sfpu_binary lt dst[1], dst[2] -> dst[1]
          tensix.sfpu_init fill
          tensix.fill 0.0 -> dst[2]
          tensix.sfpu_init where
          tensix.where dst[1], dst[0], dst[2] -> dst[0]
        }
        %at_edge_1 = arith.cmpi ult, %valid_1, %c32_1 : index
        scf.if %at_edge_1 {
          tensix.reconfig_srca %column_numbers
          tensix.copy_init %column_numbers
          tensix.copy %column_numbers[0] -> dst[1]
          tensix.sfpu_init fill
          tensix.fill_index %valid_1 -> dst[2]
          tensix.sfpu_init lt
          tensix.sfpu_binary lt dst[1], dst[2] -> dst[1]
          tensix.sfpu_init fill
          tensix.fill 0.0 -> dst[2]
          tensix.sfpu_init where
          tensix.where dst[1], dst[0], dst[2] -> dst[0]
        }
        tensix.tile_regs_commit
        tensix.tile_regs_wait
        tensix.pack dst[0] -> %out
        tensix.tile_regs_release
        cb.push_back %out, 1
        cb.pop_front %product, 1
        cb.pop_front %sums, 1
        cb.pop_front %row_numbers, 1
        cb.pop_front %column_numbers, 1
      }
      tensix.kernel writer {
        %row_1 = tensix.runtime_arg "row" = [0, 0, 1, 1]
        %column_3 = tensix.runtime_arg "column" = [0, 1, 0, 1]
        %c32_2 = arith.constant 32 : index
        %c48_1 = arith.constant 48 : index
        %c0_2 = arith.constant 0 : index
        %c1_2 = arith.constant 1 : index
        %c2_2 = arith.constant 2 : index
        %core_row_1 = tensix.core_row
        %core_column_1 = tensix.core_column
        %row_2 = arith.muli %row_1, %c32_2 : index
        %5 = arith.subi %c48_1, %row_2 : index
        %rows = arith.minui %5, %c32_2 : index
        cb.reserve_back %x_in, 2
        %back_4 = cb.get_write_ptr %x_in
        %is_sender_1 = arith.cmpi eq, %core_column_1, %c0_2 : index
        %row_end = arith.addi %core_row_1, %c1_2 : index
        scf.if %is_sender_1 {
          noc.async_read %x[%row_2] -> %back_4, 256 count %rows stride 256
          noc.async_read_barrier
          noc.semaphore_wait %row_ready, 1
          noc.semaphore_set %row_ready, 0
          noc.async_write_multicast %back_4 -> %back_4 on [%core_row_1:%row_end, 1:2], 8192 dests 1
          noc.async_writes_flushed
          noc.semaphore_set_multicast %row_arrived -> %row_arrived on [%core_row_1:%row_end, 1:2] dests 1
        } else {
          noc.semaphore_set %row_arrived, 0
          noc.semaphore_inc %row_ready on [%core_row_1, 0], 1
          noc.semaphore_wait %row_arrived, 1
        }
        cb.push_back %x_in, 2
        cb.wait_front %out, 1
        %front = cb.get_read_ptr %out
        %6 = arith.muli %row_1, %c2_2 : index
        %page_1 = arith.addi %6, %column_3 : index
        noc.async_write %front -> %1[%page_1], 4096
        noc.async_writes_flushed
        cb.pop_front %out, 1
        noc.async_atomic_barrier
        noc.async_write_barrier
      }
    }
    %7 = tile.alloc : tensor<48x40xf32>
    tensix.program on [0, 0:2] {
      %in_1 = cb.buffer 2 x f32 index 0 unpack_to_dst
      %temporary = cb.buffer 1 x f32 index 24 unpack_to_dst
      %exp_result = cb.buffer 2 x f32 index 25 unpack_to_dst
      %reciprocal_result = cb.buffer 1 x f32 index 26 unpack_to_dst
      %mul_result = cb.buffer 2 x f32 index 27 unpack_to_dst
      %out_1 = cb.buffer 2 x f32 index 16
      %column_numbers_1 = cb.buffer 1 x bf16 index 1
      tensix.kernel reader {
        %item = tensix.runtime_arg "item" = [0, 1]
        %c2_3 = arith.constant 2 : index
        cb.reserve_back %column_numbers_1, 1
        %back_5 = cb.get_write_ptr %column_numbers_1
        noc.local_iota axis 1 -> %back_5
        cb.push_back %column_numbers_1, 1
        cb.reserve_back %in_1, 2
        %back_6 = cb.get_write_ptr %in_1
        %page_2 = arith.muli %item, %c2_3 : index
        noc.async_read %1[%page_2] -> %back_6, 4096 count 2 stride 4096
        noc.async_read_barrier
        cb.push_back %in_1, 2
      }
      tensix.kernel compute {
        %c40_2 = arith.constant 40 : index
        %c0_3 = arith.constant 0 : index
        %c2_4 = arith.constant 2 : index
        %c1_3 = arith.constant 1 : index
        %c32_3 = arith.constant 32 : index
        tensix.hw_startup %in_1, %in_1 -> %temporary
        cb.wait_front %column_numbers_1, 1
        cb.wait_front %in_1, 2
        cb.reserve_back %temporary, 1
        tensix.tile_regs_acquire
        tensix.sfpu_init fill
        tensix.fill -inf -> dst[0]
        scf.for %column_4 = %c0_3 to %c2_4 step %c1_3 {
          tensix.reconfig_srca %in_1
          tensix.copy_init %in_1
          tensix.copy %in_1[%column_4] -> dst[1]
          %8 = arith.muli %column_4, %c32_3 : index
          %9 = arith.addi %8, %c32_3 : index
          %at_edge_2 = arith.cmpi ult, %c40_2, %9 : index
          %value = arith.subi %c40_2, %8 : index
          scf.if %at_edge_2 {
            tensix.reconfig_srca %column_numbers_1
            tensix.copy_init %column_numbers_1
            tensix.copy %column_numbers_1[0] -> dst[2]
            tensix.sfpu_init fill
            tensix.fill_index %value -> dst[3]
            tensix.sfpu_init lt
            tensix.sfpu_binary lt dst[2], dst[3] -> dst[2]
            tensix.sfpu_init fill
            tensix.fill -inf -> dst[3]
            tensix.sfpu_init where
            tensix.where dst[2], dst[1], dst[3] -> dst[1]
          }
          tensix.sfpu_init max
          tensix.sfpu_binary max dst[0], dst[1] -> dst[0]
        }
        tensix.sfpu_init reduce
        tensix.sfpu_reduce max row dst[0]
        tensix.tile_regs_commit
        tensix.tile_regs_wait
        tensix.pack dst[0] -> %temporary
        tensix.tile_regs_release
        cb.push_back %temporary, 1
        cb.wait_front %temporary, 1
        cb.reserve_back %exp_result, 2
        tensix.tile_regs_acquire
        tensix.reconfig_srca %in_1
        tensix.copy_init %in_1
        tensix.copy %in_1[0] -> dst[0] count 2
        tensix.broadcast_init column %temporary
        tensix.broadcast column %temporary[0] -> dst[2] count 2 step 0
        tensix.broadcast_uninit column %temporary
        tensix.sfpu_init sub
        tensix.sfpu_binary sub dst[0], dst[2] -> dst[0] count 2
        tensix.sfpu_init exp
        tensix.sfpu_unary exp dst[0] count 2
        tensix.tile_regs_commit
        tensix.tile_regs_wait
        tensix.pack dst[0] -> %exp_result count 2
        tensix.tile_regs_release
        cb.push_back %exp_result, 2
        cb.wait_front %exp_result, 2
        cb.pop_front %in_1, 2
        cb.pop_front %temporary, 1
        cb.reserve_back %temporary, 1
        tensix.tile_regs_acquire
        tensix.sfpu_init fill
        tensix.fill 0.0 -> dst[0]
        scf.for %column_5 = %c0_3 to %c2_4 step %c1_3 {
          tensix.reconfig_srca %exp_result
          tensix.copy_init %exp_result
          tensix.copy %exp_result[%column_5] -> dst[1]
          %10 = arith.muli %column_5, %c32_3 : index
          %11 = arith.addi %10, %c32_3 : index
          %at_edge_3 = arith.cmpi ult, %c40_2, %11 : index
          %value_1 = arith.subi %c40_2, %10 : index
          scf.if %at_edge_3 {
            tensix.reconfig_srca %column_numbers_1
            tensix.copy_init %column_numbers_1
            tensix.copy %column_numbers_1[0] -> dst[2]
            tensix.sfpu_init fill
            tensix.fill_index %value_1 -> dst[3]
            tensix.sfpu_init lt
            tensix.sfpu_binary lt dst[2], dst[3] -> dst[2]
            tensix.sfpu_init fill
            tensix.fill 0.0 -> dst[3]
            tensix.sfpu_init where
            tensix.where dst[2], dst[1], dst[3] -> dst[1]
          }
          tensix.sfpu_init add
          tensix.sfpu_binary add dst[0], dst[1] -> dst[0]
        }
        tensix.sfpu_init reduce
        tensix.sfpu_reduce sum row dst[0]
        tensix.tile_regs_commit
        tensix.tile_regs_wait
        tensix.pack dst[0] -> %temporary
        tensix.tile_regs_release
        cb.push_back %temporary, 1
        cb.wait_front %temporary, 1
        cb.reserve_back %reciprocal_result, 1
        tensix.tile_regs_acquire
        tensix.reconfig_srca %temporary
        tensix.copy_init %temporary
        tensix.copy %temporary[0] -> dst[0]
        tensix.sfpu_init reciprocal
        tensix.sfpu_unary reciprocal dst[0]
        tensix.tile_regs_commit
        tensix.tile_regs_wait
        tensix.pack dst[0] -> %reciprocal_result
        tensix.tile_regs_release
        cb.push_back %reciprocal_result, 1
        cb.wait_front %reciprocal_result, 1
        cb.pop_front %temporary, 1
        cb.reserve_back %mul_result, 2
        tensix.tile_regs_acquire
        tensix.copy %exp_result[0] -> dst[0] count 2
        tensix.broadcast_init column %reciprocal_result
        tensix.broadcast column %reciprocal_result[0] -> dst[2] count 2 step 0
        tensix.broadcast_uninit column %reciprocal_result
        tensix.sfpu_init mul
        tensix.sfpu_binary mul dst[0], dst[2] -> dst[0] count 2
        tensix.tile_regs_commit
        tensix.tile_regs_wait
        tensix.pack dst[0] -> %mul_result count 2
        tensix.tile_regs_release
        cb.push_back %mul_result, 2
        cb.pop_front %exp_result, 2
        cb.pop_front %reciprocal_result, 1
        cb.reserve_back %out_1, 2
        cb.wait_front %mul_result, 2
        tensix.pack_untilize_init %mul_result -> %out_1, 2 of 2
        tensix.pack_untilize_block %mul_result -> %out_1, 2 of 2
        tensix.pack_untilize_uninit %out_1
        cb.pop_front %mul_result, 2
        cb.push_back %out_1, 2
        cb.pop_front %column_numbers_1, 1
      }
      tensix.kernel writer {
        %item_1 = tensix.runtime_arg "item" = [0, 1]
        %c32_4 = arith.constant 32 : index
        %c48_2 = arith.constant 48 : index
        %row_3 = arith.muli %item_1, %c32_4 : index
        %12 = arith.subi %c48_2, %row_3 : index
        %rows_1 = arith.minui %12, %c32_4 : index
        cb.wait_front %out_1, 2
        %front_1 = cb.get_read_ptr %out_1
        noc.async_write %front_1 -> %7[%row_3], 160 count %rows_1 stride 256
        noc.async_writes_flushed
        cb.pop_front %out_1, 2
        noc.async_write_barrier
      }
    }
    tile.free %1 : tensor<48x40xf32, #tile.tiled>
    func.return %7 : tensor<48x40xf32>
  }
}
