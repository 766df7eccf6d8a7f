// RUN: tilec-opt %s --split-input-file -p tensix-distribute,tensix-hold-blocks,tensix-assign-buffers | FileCheck %s

!tensor = tensor<32x256xf32, #tile.tiled>
!block = tensor<32x64xf32>

// The loop's value takes two slots of one buffer. The second load follows the first through another.
// CHECK:      %total = cb.buffer 4 x f32 unpack_to_dst
// CHECK-NEXT: %x_in = cb.buffer 4 x f32 unpack_to_dst {stage.slot = 2 : i64, stage.keep = 2 : i64}
// CHECK-NEXT: %y_out = cb.buffer 2 x f32 {stage.slot = 2 : i64, stage.keep = 1 : i64}
// CHECK-NEXT: tensix.kernel sequential
// CHECK:        stage.put %zero -> %total
// CHECK:        scf.for %j = %c1 to %c4 step %c1 {
// CHECK-NEXT:     cb.wait_front %total, 2
// CHECK:          stage.read %x[0, %column] -> %x_in, 1 x 2
// CHECK-NEXT:     cb.wait_front %x_in, 2
// CHECK:          stage.put %next -> %total
// CHECK:          cb.pop_front %x_in, 2
// CHECK-NEXT:     cb.pop_front %total, 2
// CHECK-NEXT:   }
// CHECK-NEXT:   cb.wait_front %total, 2
// CHECK:        stage.read %x[0, 0] -> %x_in, 1 x 2
// CHECK:        stage.put %ratio -> %y_out
// CHECK:        stage.write %y_out -> %y[0, 0], 1 x 2
func.func @main(%x: !tensor) {
  %y = tile.alloc : !tensor
  tile.launch (%i) in [1] {
    %c1 = arith.constant 1 : index
    %c4 = arith.constant 4 : index
    %zero = tile.fill 0.0 : !block
    %sum = scf.for %j = %c1 to %c4 step %c1 iter_args(%total = %zero) -> (!block) {
      %part = tile.load %x[0, %j * 64] : !tensor -> !block
      %next = tile.add %total, %part : !block
      scf.yield %next : !block
    }
    %first = tile.load %x[0, 0] : !tensor -> !block
    %ratio = tile.div %first, %sum : !block
    tile.store %ratio, %y[0, 0] : !block -> !tensor
  }
  func.return
}

// -----

// A copy needs no compute. Its rows start off the NoC's alignment, and its last block overhangs.
// CHECK:      %rows = arith.minui
// CHECK:      stage.read %x[%row, 3] -> %x_in, 32 x 40 rows %rows through %reader_scratch
// CHECK-NOT:  stage.tilize
// CHECK:      stage.write %x_in -> %y[%{{.*}}, 0], 32 x 40 rows %{{[a-z_0-9]+$}}
func.func @main(%x: tensor<50x64xbf16>) {
  %y = tile.alloc : tensor<50x40xbf16>
  tile.launch (%i) in [2] {
    %b = tile.load %x[%i * 32, 3] : tensor<50x64xbf16> -> tensor<32x40xbf16>
    tile.store %b, %y[%i * 32, 0] : tensor<32x40xbf16> -> tensor<50x40xbf16>
  }
  func.return
}

// -----

// A load waits for the stores before it.
// CHECK:      stage.untilize %{{.*}} -> %y_out, 1 x 1
// CHECK-NEXT: stage.write %y_out
// CHECK-NEXT: stage.fence %written
// CHECK-NEXT: stage.read %y
func.func @main() {
  %y = tile.alloc : tensor<32x32xf32>
  tile.launch (%i) in [1] {
    %one = tile.fill 1.0 : tensor<32x32xf32>
    tile.store %one, %y[0, 0] : tensor<32x32xf32> -> tensor<32x32xf32>
    %again = tile.load %y[0, 0] : tensor<32x32xf32> -> tensor<32x32xf32>
  }
  func.return
}
