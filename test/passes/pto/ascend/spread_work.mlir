// RUN: tilec-opt %s -p pto-fuse-expands,pto-spread-work | FileCheck %s

!rows = !pto.tile<8x64xf32>

// With no matmul, the 2 AI cores have 4 vector cores, of which the first takes 2 of the 5 items.
// CHECK:      pto.kernel draft (%core) in [4] {
// CHECK:        %[[SHARE:.*]] = arith.divui
// CHECK:        scf.for %item = %{{.*}} to %[[SHARE]]
// A column that is added on either side is never expanded, but a maximum has no such form.
// CHECK:          %[[WIDE:.*]] = pto.trowexpand %sum
// CHECK-NEXT:     %more = pto.trowexpandadd %t, %sum
// CHECK-NEXT:     pto.tmax %more, %[[WIDE]]
builtin.module attributes {tile.target = "a2a3", tile.options = {grid = "1x2"}} {
  func.func @main(%x: tensor<64x64xf32>) {
    %out = tile.alloc : tensor<64x64xf32>
    pto.kernel draft (%i) in [5] {
      %t = pto.tload %x[%i * 8, 0] : tensor<64x64xf32> -> !rows
      %sum = pto.trowsum %t : !rows -> !pto.tile<8x1xf32>
      %wide = pto.trowexpand %sum : !pto.tile<8x1xf32> -> !rows
      %more = pto.tadd %wide, %t : !rows
      %most = pto.tmax %more, %wide : !rows
      pto.tstore %most, %out[%i * 8, 0] : !rows -> tensor<64x64xf32>
    }
    func.return
  }
}
