// RUN: tilec-opt %s -p nki-guard-domains | FileCheck %s

func.func @main(%a: tensor<8x8xf32>) -> tensor<8x8xf32> {
  %c = tile.alloc : tensor<8x8xf32>
  tile.launch (%i) in [1] {
    %x = tile.load %a[0, 0] : tensor<8x8xf32> -> tensor<8x8xf32>
    %root = tile.sqrt %x : tensor<8x8xf32>
    %y = tile.log %root : tensor<8x8xf32>
    tile.store %y, %c[0, 0] : tensor<8x8xf32> -> tensor<8x8xf32>
  }
  func.return %c : tensor<8x8xf32>
}
// CHECK: [[INSIDE:%.*]] = tile.minimum
// CHECK: tile.sqrt [[INSIDE]]
// CHECK: %root = tile.select
// CHECK: [[INSIDE:%.*]] = tile.minimum
// CHECK: tile.log [[INSIDE]]
// CHECK: %y = tile.select
