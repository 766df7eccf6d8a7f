// RUN: tilec-opt %s -p tensix-lower-layouts | FileCheck %s

func.func @main() {
  tensix.program {
    %rows = cb.buffer 16 x bf16 {stage.slot = 8}
    %tiles = cb.buffer 19 x bf16
    tensix.kernel sequential {
      // Nineteen tiles come in two full slots and a short one.
      // CHECK:      scf.for %piece = %c0 to %c2 step %c1 {
      // CHECK:        tensix.tilize_block %rows -> %tiles, 8
      // CHECK:      }
      // CHECK-NEXT: cb.wait_front %rows, 8
      // CHECK-NEXT: cb.reserve_back %tiles, 3
      // CHECK-NEXT: tensix.tilize_block %rows -> %tiles, 3
      stage.tilize %rows -> %tiles, 1 x 19

      // A 32-bit DST passes four tiles at a time.
      // CHECK:      cb.reserve_back %rows, 8
      // CHECK:      scf.for %part
      // CHECK-NEXT:   cb.wait_front %tiles, 4
      // CHECK-NEXT:   tensix.pack_untilize_block %tiles -> %rows, 4 of 8 block %part
      // CHECK-NEXT:   cb.pop_front %tiles, 4
      stage.untilize %tiles -> %rows, 1 x 8
    }
  }
  func.return
}
