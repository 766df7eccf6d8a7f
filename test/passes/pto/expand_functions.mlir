// RUN: tilec-opt %s -p pto-expand-functions | FileCheck %s

// CHECK:      tile.neg %x
// CHECK-NEXT: tile.exp
// CHECK:      %y = tile.reciprocal
// CHECK:      tile.maximum %y
// CHECK-NOT:  tile.tanh
// CHECK:      %z = tile.div
func.func @main(%a: tensor<8x8xf32>) {
  tile.launch (%i) in [1] {
    %x = tile.load %a[0, 0] : tensor<8x8xf32> -> tensor<8x8xf32>
    %y = tile.sigmoid %x : tensor<8x8xf32>
    %z = tile.tanh %y : tensor<8x8xf32>
  }
  func.return
}
