// RUN: tilec-opt %s --split-input-file --verify-diagnostics -p tensix-lower-transfers | FileCheck %s

func.func @main(%tiles: tensor<128x256xbf16, #tile.tiled>, %rows: tensor<20x100xbf16>) {
  %y = tile.alloc : tensor<128x256xbf16, #tile.tiled>
  tensix.program on [0:2, 0:4] {
    %in = cb.buffer 6 x bf16
    %slot = cb.buffer 1 x bf16
    %scratch = cb.scratch 4096
    tensix.kernel reader {
      // CHECK:      cb.reserve_back %in, 6
      // CHECK:      scf.if %is_sender {
      // CHECK-NEXT:   noc.async_read %tiles[9] -> %back, 2048 count 3 stride 2048 rows 2 row_page_step 8 row_stride 6144
      // CHECK-NEXT:   noc.async_read_barrier
      // CHECK-NEXT:   noc.semaphore_wait %row_ready, 3
      // CHECK-NEXT:   noc.semaphore_set %row_ready, 0
      // CHECK:        noc.async_write_multicast %back -> %back on [%core_row:%{{.*}}, 1:4], 12288 dests 3
      // CHECK-NEXT:   noc.async_writes_flushed
      // CHECK:        noc.semaphore_set_multicast %row_arrived -> %row_arrived
      // CHECK-NEXT: } else {
      // CHECK-NEXT:   noc.semaphore_set %row_arrived, 0
      // CHECK-NEXT:   noc.semaphore_inc %row_ready on [%core_row, 0], 1
      // CHECK-NEXT:   noc.semaphore_wait %row_arrived, 1
      // CHECK-NEXT: }
      // CHECK-NEXT: cb.push_back %in, 6
      stage.read %tiles[1, 1] -> %in, 2 x 3 shared row

      // Column 19 is at byte 38, which is 6 past a multiple of 32.
      // CHECK:      noc.async_read %rows[0] + 38 -> %scratch + 6, 38 count 20 stride 96
      // CHECK-NEXT: noc.async_read_barrier
      // CHECK-NEXT: noc.local_copy %scratch + 6 -> %[[SLOT:.*]], 2 count 10 source_stride 4 target_stride 2 rows 20
      // CHECK-NEXT: noc.local_fill 0 -> %[[SLOT]] + 20, 44 width 2 count 20 target_stride 64
      // CHECK-NEXT: noc.local_fill 0 -> %[[SLOT]] + 1280, 768
      // CHECK-NEXT: cb.push_back %slot, 1
      // CHECK-NEXT: noc.async_atomic_barrier
      // CHECK-NEXT: noc.async_write_barrier
      stage.read %rows[0, 19] -> %slot, 20 x 10 column_step 2 through %scratch zero_rows zero_columns
    }
    tensix.kernel writer {
      // CHECK:      cb.wait_front %in, 6
      // CHECK:      noc.async_write %front -> %y[0], 2048 count 2 stride 2048 rows 2 row_page_step 8 row_stride 6144
      // CHECK-NEXT: noc.async_writes_flushed
      // CHECK-NEXT: cb.pop_front %in, 6
      // CHECK-NEXT: noc.async_write_barrier
      stage.write %in -> %y[0, 0], 2 x 3 columns 2
    }
  }
  func.return
}

// -----

func.func @main(%x: tensor<4x64xf32>) {
  %odd = tile.view %x : tensor<4x64xf32> -> tensor<2x128xf32>
  tensix.program {
    %in = cb.buffer 4 x f32
    tensix.kernel reader {
      // expected-error @below {{rows of 512 bytes would cross the 256-byte pages under this view}}
      stage.read %odd[0, 0] -> %in, 2 x 128
    }
  }
  func.return
}
