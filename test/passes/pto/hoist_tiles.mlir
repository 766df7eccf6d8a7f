// RUN: tilec-opt %s -p pto-hoist-tiles | FileCheck %s

!vec = !pto.tile<4x4xf32>

// Two loaded tiles fit: one can stay for the whole loop, and the others take turns.
builtin.module attributes {tile.target = "pto", tile.chip = {hand_depth = 1}} {
  func.func @main(%a: tensor<16x4xf32>) {
    %out = tile.alloc : tensor<16x4xf32>
    pto.kernel (%i) in [1] {
      %c0 = arith.constant 0 : index
      %c1 = arith.constant 1 : index
      %c4 = arith.constant 4 : index
      // CHECK:      %kept = pto.tload
      // CHECK-NEXT: scf.for %k
      // CHECK-NEXT:   %varying = pto.tload
      // CHECK:        %crowded = pto.tload
      scf.for %k = %c0 to %c4 step %c1 {
        %kept = pto.tload %a[0, 0] : tensor<16x4xf32> -> !vec
        %varying = pto.tload %a[%k * 4, 0] : tensor<16x4xf32> -> !vec
        %sum = pto.tadd %kept, %varying : !vec
        %crowded = pto.tload %a[4, 0] : tensor<16x4xf32> -> !vec
        %total = pto.tadd %sum, %crowded : !vec
        pto.tstore %total, %out[%k * 4, 0] : !vec -> tensor<16x4xf32>
      }
      // A load stays if the kernel writes its tensor, or if the loop may not run.
      // CHECK:      scf.for %again
      // CHECK-NEXT:   %written = pto.tload
      scf.for %again = %c0 to %c4 step %c1 {
        %written = pto.tload %out[0, 0] : tensor<16x4xf32> -> !vec
      }
      // CHECK:      scf.for %maybe
      // CHECK-NEXT:   %outside = pto.tload
      scf.for %maybe = %c0 to %i step %c1 {
        %outside = pto.tload %a[%i * 4 - 4, 0] : tensor<16x4xf32> -> !vec
      }
    }
    func.return
  }
}
