// RUN: tilec-opt %s -p tensix-forward-lookups,tensix-split-kernels,tensix-lower-lookups | FileCheck %s

// The trip count goes to all three kernels, and the origin only to the writer.
// CHECK:      tensix.kernel reader {
// CHECK:        noc.async_read %table[0] + 32 -> %{{.*}}, 32
// CHECK-NEXT:   noc.async_read_barrier
// CHECK-NEXT:   cb.push_back %compute_entries, 1
// CHECK:        %trips = cb.read_entry %reader_entries, %table[9]
// CHECK-NOT:    cb.read_entry
// CHECK:      tensix.kernel compute {
// CHECK-NEXT:   cb.wait_front %compute_entries, 1
// CHECK-NEXT:   %[[TRIPS:.*]] = cb.read_entry %compute_entries, %table[9]
// CHECK-NEXT:   cb.pop_front %compute_entries, 1
// CHECK-NEXT:   scf.for %{{.*}} = %c0 to %[[TRIPS]]
// CHECK-NOT:    cb.read_entry
// CHECK:      tensix.kernel writer {
// CHECK:        cb.read_entry %writer_entries, %table[9]
// CHECK:        scf.for %[[K:.*]] = %c0
// CHECK:          %row = cb.read_entry %writer_entries, %table[%[[K]]]
// CHECK:          stage.write %out -> %y[%row, 0]
func.func @main(%x: tensor<32x32xbf16>, %table: tensor<16xi32>) {
  %y = tile.alloc : tensor<256x32xbf16, #tile.tiled>
  tensix.program {
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %in = cb.buffer 1 x bf16
    %out = cb.buffer 1 x bf16
    tensix.kernel sequential {
      %trips = stage.lookup %table[9]
      scf.for %k = %c0 to %trips step %c1 {
        %row = stage.lookup %table[%k]
        stage.read %x[0, 0] -> %in, 32 x 32
        stage.tilize %in -> %out, 1 x 1
        stage.write %out -> %y[%row, 0], 1 x 1
      }
    }
  }
  func.return
}
