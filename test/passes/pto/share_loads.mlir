// RUN: tilec-opt %s -p pto-share-loads,pto-hoist-tiles | FileCheck %s

!row = !pto.tile<1x32xf32>

// CHECK:      pto.kernel (%j) in [2] {
// CHECK:        %b = pto.tload %bias[%j * 32]
// CHECK-NEXT:   scf.for %i =
// CHECK-NEXT:     %x = pto.tload %a[%i, %j * 32]
// CHECK:        } {pto.work_items}
func.func @main(%a: tensor<8x64xf32>, %bias: tensor<64xf32>) {
  %out = tile.alloc : tensor<8x64xf32>
  pto.kernel (%i, %j) in [8, 2] {
    %x = pto.tload %a[%i, %j * 32] : tensor<8x64xf32> -> !row
    %b = pto.tload %bias[%j * 32] : tensor<64xf32> -> !row
    %y = pto.tadd %x, %b : !row
    pto.tstore %y, %out[%i, %j * 32] : !row -> tensor<8x64xf32>
  }
  func.return
}
