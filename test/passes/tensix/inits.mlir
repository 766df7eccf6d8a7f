// RUN: tilec-opt %s --split-input-file -p tensix-place-inits | FileCheck %s --check-prefix NAIVE
// RUN: tilec-opt %s --split-input-file -p tensix-place-inits,tensix-hoist-inits | FileCheck %s

// NAIVE:      tensix.hw_startup %rows, %rows -> %tiles
// NAIVE-NEXT: scf.for
// NAIVE-NEXT:   tensix.reconfig_srca %rows
// NAIVE-NEXT:   tensix.reconfig_pack %tiles
// NAIVE-NEXT:   tensix.tilize_init %rows -> %tiles, 1
// NAIVE-NEXT:   tensix.tilize_block
// NAIVE-NEXT:   tensix.tilize_uninit %rows -> %tiles

// What a loop agrees on leaves it. The two vector functions take turns, so their inits stay.
// CHECK:      tensix.hw_startup %rows, %rows -> %tiles
// CHECK-NEXT: tensix.tilize_init %rows -> %tiles, 1
// CHECK-NEXT: scf.for
// CHECK-NEXT:   tensix.tilize_block
// CHECK-NEXT: }
// CHECK-NEXT: tensix.tilize_uninit %rows -> %tiles
// CHECK-NEXT: tensix.reconfig_pack %out
// CHECK-NEXT: tensix.copy_init %tiles
// CHECK-NEXT: scf.for
// CHECK-NEXT:   tensix.copy
// CHECK-NEXT:   tensix.sfpu_init exp
// CHECK-NEXT:   tensix.sfpu_unary exp
// CHECK-NEXT:   tensix.sfpu_init neg
// CHECK-NEXT:   tensix.sfpu_unary neg
// CHECK-NEXT:   tensix.pack
// CHECK-NEXT: }

// The loop may not have run, so its last init is not known to be in force. The copy's is.
// CHECK-NEXT: tensix.copy
// CHECK-NEXT: tensix.sfpu_init neg
// CHECK-NEXT: tensix.sfpu_unary neg
// CHECK-NEXT: tensix.sfpu_unary neg
func.func @main() {
  tensix.program {
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %rows = cb.buffer 1 x bf16
    %tiles = cb.buffer 4 x bf16
    %out = cb.buffer 4 x f32
    tensix.kernel compute {
      %n = tensix.runtime_arg "n" = 4
      scf.for %i = %c0 to %n step %c1 {
        tensix.tilize_block %rows -> %tiles, 1
      }
      scf.for %i = %c0 to %n step %c1 {
        tensix.copy %tiles[%i] -> dst[0]
        tensix.sfpu_unary exp dst[0]
        tensix.sfpu_unary neg dst[0]
        tensix.pack dst[0] -> %out
      }
      tensix.copy %tiles[0] -> dst[0]
      tensix.sfpu_unary neg dst[0]
      tensix.sfpu_unary neg dst[0]
    }
  }
  func.return
}

// -----

// A reduction on the matrix unit stays in force until its result is packed.
// CHECK:      tensix.reduce_init max row %in, %ones -> %out
// CHECK-NEXT: tensix.reduce max row
// CHECK-NEXT: tensix.pack
// CHECK-NEXT: tensix.reduce_uninit
func.func @main() {
  tensix.program {
    %in = cb.buffer 4 x bf16
    %ones = cb.buffer 1 x bf16
    %out = cb.buffer 1 x bf16
    tensix.kernel compute {
      tensix.reduce max row %in[0], %ones[0] -> dst[0] count 4
      tensix.pack dst[0] -> %out
    }
  }
  func.return
}
