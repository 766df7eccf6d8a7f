// RUN: tilec-opt %s -p tensix-split-kernels | FileCheck %s

// Each kernel keeps the loop, and only the arguments and indices that it uses.
// CHECK:      tensix.kernel reader {
// CHECK-NEXT:   %count = tensix.runtime_arg "count" = 4
// CHECK-NEXT:   scf.for %page = %c0 to %count step %c1 {
// CHECK-NEXT:     cb.reserve_back %in, 1
// CHECK-NEXT:     %back = cb.get_write_ptr %in
// CHECK-NEXT:     noc.async_read %x[%page] -> %back, 2048
// CHECK-NEXT:     noc.async_read_barrier
// CHECK-NEXT:     cb.push_back %in, 1
// CHECK-NEXT:   }
// CHECK:      tensix.kernel compute {
// CHECK:        scf.for
// CHECK-NEXT:     cb.wait_front %in, 1
// CHECK-NEXT:     cb.reserve_back %out, 1
// CHECK-NEXT:     tensix.tilize_block %in -> %out, 1
// CHECK-NEXT:     cb.push_back %out, 1
// CHECK-NEXT:     cb.pop_front %in, 1
// CHECK-NEXT:   }
// CHECK:      tensix.kernel writer {
// CHECK:        %first = tensix.runtime_arg "first" = 8
// CHECK-NEXT:   scf.for
// CHECK-NEXT:     %row = arith.addi %first
// CHECK-NEXT:     stage.write %out -> %y[%row, 0], 1 x 1
// CHECK-NEXT:   }
func.func @main(%x: tensor<128x32xbf16, #tile.tiled>) {
  %y = tile.alloc : tensor<384x32xbf16, #tile.tiled>
  tensix.program {
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %in = cb.buffer 2 x bf16
    %out = cb.buffer 2 x bf16
    tensix.kernel sequential {
      %count = tensix.runtime_arg "count" = 4
      %first = tensix.runtime_arg "first" = 8
      scf.for %page = %c0 to %count step %c1 {
        cb.reserve_back %in, 1
        %back = cb.get_write_ptr %in
        noc.async_read %x[%page] -> %back, 2048
        noc.async_read_barrier
        cb.push_back %in, 1
        cb.wait_front %in, 1
        cb.reserve_back %out, 1
        tensix.tilize_block %in -> %out, 1
        cb.push_back %out, 1
        cb.pop_front %in, 1
        %row = arith.addi %first, %page : index
        stage.write %out -> %y[%row, 0], 1 x 1
      }
    }
  }
  func.return
}
