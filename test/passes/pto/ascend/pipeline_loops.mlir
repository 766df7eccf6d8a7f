// RUN: tilec-opt %s -p pto-stage-operands,pto-pipeline-loops | FileCheck %s

!vec = !pto.tile<16x16xf32>
!left = !pto.tile<16x16xf32, left>
!right = !pto.tile<16x16xf32, right>

// The first step's exp comes before the loop, and the last step's matmul after it.
// CHECK:      pto.texp
// CHECK-NOT:  pto.tmatmul
// CHECK:      scf.for %step = %c0 to %c3
// CHECK:        %[[NEXT:.*]] = arith.addi %step, %c1
// CHECK:        pto.tload %x[%[[NEXT]] * 16, 0]
// CHECK-NEXT:   pto.texp
// CHECK:        pto.tmatmul
// CHECK:        scf.yield
// CHECK-NOT:  pto.texp
// CHECK:      pto.tmatmul
builtin.module attributes {tile.target = "a2a3"} {
  func.func @main(%x: tensor<64x64xf32>) {
    %out = tile.alloc : tensor<64x64xf32>
    pto.kernel draft (%core) in [1] {
      %c0 = arith.constant 0 : index
      %c1 = arith.constant 1 : index
      %c4 = arith.constant 4 : index
      %zero = pto.texpands 0.0 : !vec
      %total = scf.for %k = %c0 to %c4 step %c1 iter_args(%so_far = %zero) -> (!vec) {
        %t = pto.tload %x[%k * 16, 0] : tensor<64x64xf32> -> !vec
        %e = pto.texp %t : !vec
        %l = pto.tmov %e : !vec -> !left
        %r = pto.tload %x[0, %k * 16] : tensor<64x64xf32> -> !right
        %p = pto.tmatmul %l, %r : !left, !right -> !pto.tile<16x16xf32, acc>
        %v = pto.tmov %p : !pto.tile<16x16xf32, acc> -> !vec
        %next = pto.tadd %so_far, %v : !vec
        scf.yield %next : !vec
      }
      pto.tstore %total, %out[0, 0] : !vec -> tensor<64x64xf32>
    }
    func.return
  }
}
