// RUN: tilec-opt %s -p pto-assign-addresses,pto-insert-flags,pto-prove --print-op-generic | tilec-opt | FileCheck %s

!rows = !pto.tile<16x64xf32>

// CHECK:      pto.kernel (%core) in [1] {
// CHECK:        pto.set_flag v -> vec_mte2 [0]
// CHECK-NEXT:   pto.set_flag v -> vec_mte2 [1]
// CHECK:        scf.for %i =
// CHECK-NEXT:     %turn = arith.remui %i, %c2
// CHECK-NEXT:     pto.wait_flag v -> vec_mte2 [%turn]
// CHECK-NEXT:     %t = pto.tload
// CHECK-NEXT:     pto.tassign %t [%turn * 4096]
// CHECK-NEXT:     pto.set_flag vec_mte2 -> v [%turn]
// CHECK-NEXT:     pto.wait_flag vec_mte2 -> v [%turn]
// CHECK-NEXT:     %e = pto.texp %t
// CHECK-NEXT:     pto.tassign %e [16384]
// CHECK-NEXT:     pto.set_flag v -> vec_mte2 [%turn]
// The vector pipe's own tiles need no flags, and overwrite one another.
// CHECK-NEXT:     %n = pto.tneg %e
// CHECK-NEXT:     pto.tassign %n [16384]
// CHECK-NEXT:     pto.wait_flag mte3 -> v [%turn]
// CHECK-NEXT:     %y = pto.texp %n
// CHECK-NEXT:     pto.tassign %y [%turn * 4096 + 8192]
// CHECK-NEXT:     pto.set_flag v -> mte3 [%turn]
// CHECK-NEXT:     pto.wait_flag v -> mte3 [%turn]
// CHECK-NEXT:     pto.tstore %y
// CHECK-NEXT:     pto.set_flag mte3 -> v [%turn]
// CHECK:        pto.wait_flag v -> vec_mte2 [0]
// CHECK-NEXT:   pto.wait_flag v -> vec_mte2 [1]
builtin.module attributes {tile.target = "a2a3"} {
  func.func @main(%x: tensor<64x64xf32>) {
    %out = tile.alloc : tensor<64x64xf32>
    pto.kernel draft (%core) in [1] {
      %c0 = arith.constant 0 : index
      %c1 = arith.constant 1 : index
      %c4 = arith.constant 4 : index
      scf.for %i = %c0 to %c4 step %c1 {
        %t = pto.tload %x[%i * 16, 0] : tensor<64x64xf32> -> !rows
        %e = pto.texp %t : !rows
        %n = pto.tneg %e : !rows
        %y = pto.texp %n : !rows
        pto.tstore %y, %out[%i * 16, 0] : !rows -> tensor<64x64xf32>
      }
    }
    func.return
  }
}
