// RUN: tilec-opt %s -p pto-stage-operands,pto-split-subblocks | FileCheck %s

!left = !pto.tile<64x128xf16, left>
!right = !pto.tile<128x256xf16, right>

// CHECK:      %exchange = tile.alloc {pto.exchange} : tensor<2x1x64x256xf32>
// CHECK:      %[[A:.*]] = pto.tload %x{{.*}} -> !pto.tile<64x128xf16, mat>
// CHECK-NEXT: %[[B:.*]] = pto.tload %w{{.*}} -> !pto.tile<128x256xf16, mat>
// Half of L0 holds 64 of the right operand's 128 rows.
// CHECK-NEXT: pto.textract %[[A]][0, 0] : {{.*}} -> !pto.tile<64x64xf16, left>
// CHECK-NEXT: pto.textract %[[B]][0, 0] : {{.*}} -> !pto.tile<64x256xf16, right>
// CHECK-NEXT: pto.tmatmul
// CHECK-NEXT: pto.textract %[[A]][0, 64]
// CHECK-NEXT: pto.textract %[[B]][64, 0]
// CHECK-NEXT: %p = pto.tmatmul_acc
// Each vector core takes half of the rows from the exchange.
// CHECK-NEXT: pto.tstore %p, %exchange[0, %core, 0, 0]
// CHECK-NEXT: pto.tload %exchange[0, %core, 0, %subblock * 8192] {{.*}} -> !pto.tile<32x256xf32>
// What is only rounded leaves straight from the accumulator.
// CHECK-NEXT: pto.tstore %p, %half[0, 0] : !pto.tile<64x256xf32, acc> -> tensor<64x256xf16>
// CHECK-NEXT: pto.texp {{.*}} : !pto.tile<32x256xf32>
builtin.module attributes {tile.target = "a2a3"} {
  func.func @main(%x: tensor<64x128xf16>, %w: tensor<128x256xf16>, %half: tensor<64x256xf16> {tile.writable}) {
    %out = tile.alloc : tensor<64x256xf32>
    pto.kernel draft (%core) in [1] {
      %l = pto.tload %x[0, 0] : tensor<64x128xf16> -> !left
      %r = pto.tload %w[0, 0] : tensor<128x256xf16> -> !right
      %p = pto.tmatmul %l, %r : !left, !right -> !pto.tile<64x256xf32, acc>
      %v = pto.tmov %p : !pto.tile<64x256xf32, acc> -> !pto.tile<64x256xf32>
      %h = pto.tcvt %v : !pto.tile<64x256xf32> -> !pto.tile<64x256xf16>
      pto.tstore %h, %half[0, 0] : !pto.tile<64x256xf16> -> tensor<64x256xf16>
      %e = pto.texp %v : !pto.tile<64x256xf32>
      pto.tstore %e, %out[0, 0] : !pto.tile<64x256xf32> -> tensor<64x256xf32>
    }
    func.return
  }
}
