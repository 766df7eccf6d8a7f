// RUN: %roundtrip | FileCheck %s
// Every cb, noc and tensix op, written as it prints. test_tensix_syntax.py compares each line.
// CHECK: tensix.program on [0:2, 0:4], [2, 0] fidelity hifi2 dest bf16 full_sync named "everything" {
func.func @main(%x: tensor<64x64xbf16>, %table: tensor<16xi32>) {
  tensix.program on [0:2, 0:4], [2, 0] fidelity hifi2 dest bf16 full_sync named "everything" {
    %a = cb.buffer 4 x bf16 index 0 address 131072
    %b = cb.buffer 2 x f32 unpack_to_dst shares %a
    %out = cb.buffer 8 x bfp8_b page_bytes 1152
    %scratch = cb.scratch 4096 index 5
    %ready = noc.semaphore
    %sent = noc.semaphore initial 1
    tensix.kernel reader on [0, 0:2] named "sender" {
      %n = tensix.compile_arg "n" = 2
      tensix.buffer_arg "input" = %a
      tensix.address_arg "source" = %x
      %same = tensix.runtime_arg "same" = 7
      %each = tensix.runtime_arg "each" = [1, 2]
      %items = tensix.array_arg "items" = [[4, 5], []]
      %item = tensix.array_get %items[%n]
      %row = tensix.core_row
      %column = tensix.core_column
      cb.reserve_back %a, %n
      %back = cb.get_write_ptr %a
      noc.async_read %x[%item] -> %back, 128
      noc.async_read %x[0] + 64 -> %back + %n, %n count 4 page_step 2 stride 64 rows 2 row_page_step 8 row_stride 256
      noc.async_read_l1 %scratch + 16 on [%row, 0] -> %back, 64
      noc.async_read_barrier
      noc.async_write_l1 %back -> %scratch + 16 on [1, %column], 64
      noc.async_write_multicast %back -> %back on [0:2, 0:%n], 2048 dests 4 loopback
      noc.semaphore_wait %ready, 3
      noc.semaphore_wait_min %ready, %n
      noc.semaphore_set %ready, 0
      noc.semaphore_inc %ready on [0, 1], 1
      noc.semaphore_set_remote %sent -> %ready on [0, 1]
      noc.semaphore_set_multicast %sent -> %ready on [0:1, 1:4] dests 3
      noc.async_atomic_barrier
      noc.async_full_barrier
      %word = noc.local_load %scratch + 2 width 2
      noc.local_store %word -> %back + 4
      noc.local_fill 16256 -> %back, 32 width 2 count 4 target_stride 512
      noc.local_copy %scratch -> %back, 2 count 8 source_stride 4 target_stride 2 rows 2 source_row_stride 64 target_row_stride 16
      noc.local_iota axis 1 -> %back + 2048
      noc.local_flag_nans %back + 2048, 64
      cb.push_back %a, 2 {note = "kept"}
    }
    tensix.kernel compute {
      tensix.hw_startup %a, %b -> %out
      tensix.reconfig_srca %a
      tensix.reconfig_srcb %b
      tensix.reconfig_pack %out
      tensix.pack_l1_acc 1
      %entry = cb.read_entry %a, %table[3]
      %value = tensix.read_tile_value %a[0], 5
      tensix.tile_regs_acquire
      tensix.copy_init %a
      tensix.copy %a[%value] -> dst[0] count 2 step 0
      tensix.transpose_init %a
      tensix.transpose %a[0] -> dst[1]
      tensix.broadcast_init column %a
      tensix.broadcast column %a[0] -> dst[1]
      tensix.broadcast_uninit column %a
      tensix.matmul_init %a, %a rows 2 lhs_stride 2 transpose
      tensix.matmul_block %a[0], %a[0] -> dst[0] rows 2 depth 2 transpose
      tensix.binary_init mul %a, %a broadcast row
      tensix.binary mul %a[0], %a[2] -> dst[2] broadcast row count 2 rhs_step 0
      tensix.reduce_init max row %a, %a -> %out
      tensix.reduce max row %a[0], %a[3] -> dst[0] count 3
      tensix.reduce_uninit %a
      tensix.sfpu_init exp
      tensix.sfpu_unary exp dst[0] count 4
      tensix.sfpu_binary lt dst[0], dst[2] -> dst[0] count 2 rhs_step 0
      tensix.sfpu_scalar rsub dst[0], 0.1
      tensix.sfpu_reduce sum row dst[0] count 2
      tensix.fill -inf -> dst[1]
      tensix.fill -0.0 -> dst[1]
      tensix.fill nan -> dst[1]
      tensix.fill 1.0e-30 -> dst[1]
      tensix.fill 3.4028235e+38 -> dst[1]
      tensix.fill_index %entry -> dst[2]
      tensix.where dst[0], dst[1], dst[2] -> dst[0]
      tensix.typecast_init f32 to bf16
      tensix.typecast f32 to bf16 dst[0]
      tensix.typecast_init u16 to f32
      tensix.typecast u16 to f32 dst[0]
      tensix.binary_init add %a, %a accumulate
      tensix.binary add %a[0], %a[2] -> dst[2] accumulate
      tensix.binary_init sub %a, %a broadcast column accumulate
      tensix.binary_dst_init sub %a swapped
      tensix.binary_dst sub dst[0], %a[1] count 2 swapped
      tensix.transpose_dst_init
      tensix.transpose_dst dst[1] count 2
      tensix.reduce_init max row %a, %a -> %out fast tiles 3
      tensix.reduce max row %a[0], %a[0] -> dst[0] count 3 fast
      tensix.reduce_uninit %a fast
      tensix.sfpu_init reciprocal approximate
      tensix.sfpu_unary reciprocal dst[0] approximate part column
      tensix.sfpu_unary sigmoid dst[0] approximate part row
      tensix.sfpu_binary max dst[0], dst[2] -> dst[0] part column
      tensix.tile_regs_commit
      tensix.tile_regs_wait
      tensix.sfpu_init exp approximate packer
      tensix.sfpu_unary exp dst[0] approximate packer
      tensix.sfpu_unary tanh dst[0] packer
      tensix.pack_relu 1
      tensix.pack_relu %entry
      tensix.pack_mask row %out
      tensix.pack_rows_init %a, 2 of 4
      tensix.pack_rows dst[0] -> %a, 2 of 4 block 1 rows 2
      tensix.pack dst[0] -> %out count 2
      tensix.pack dst[0] -> %out at 0 count 2 rows 2 row_stride 4
      tensix.tile_regs_release
      tensix.tilize_init %a -> %out, 4
      tensix.tilize_block %a -> %out, 4
      tensix.tilize_uninit %a -> %out
      tensix.tilize_init %a -> %out, 2 fast
      tensix.tilize_block %a -> %out, 2 fast input_tile 2 output_tile 1
      tensix.tilize_uninit %a -> %out fast
      tensix.pack_untilize_init %out -> %a, 2 of 4
      tensix.pack_untilize_block %out -> %a, 2 of 4 block 1
      tensix.pack_untilize_uninit %a
    }
    tensix.kernel writer {
      cb.wait_front %a, 1
      %front = cb.get_read_ptr %a
      noc.async_write %front + 128 -> %x[1] + 32, 64
      noc.async_writes_flushed
      cb.pop_front %a, 1
      noc.async_write_barrier
    }
  }
  func.return
}
