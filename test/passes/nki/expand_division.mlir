// RUN: tilec-opt %s -p nki-expand-division | FileCheck %s

func.func @main(%a: tensor<8x8xf32>) -> tensor<8x8xf32> {
  %c = tile.alloc : tensor<8x8xf32>
  tile.launch (%i) in [1] {
    %x = tile.load %a[0, 0] : tensor<8x8xf32> -> tensor<8x8xf32>
    %column = tile.load %a[0, 0] : tensor<8x8xf32> -> tensor<8x1xf32>
    %columns = tile.broadcast %column : tensor<8x1xf32> -> tensor<8x8xf32>
    %four = tile.fill 4.0 : tensor<8x8xf32>
    %zero = tile.fill -0.0 : tensor<8x8xf32>
    %p = tile.div %x, %columns : tensor<8x8xf32>
    %q = tile.div %p, %columns : tensor<8x8xf32>
    %r = tile.div %q, %four : tensor<8x8xf32>
    %s = tile.div %r, %zero : tensor<8x8xf32>
    tile.store %s, %c[0, 0] : tensor<8x8xf32> -> tensor<8x8xf32>
  }
  func.return %c : tensor<8x8xf32>
}
// CHECK:      [[INVERSE:%.*]] = tile.reciprocal %column : tensor<8x1xf32>
// CHECK-NEXT: [[INVERSES:%.*]] = tile.broadcast [[INVERSE]]
// CHECK-NEXT: [[QUARTER:%.*]] = tile.fill 0.25
// CHECK-NEXT: [[INFINITY:%.*]] = tile.fill -inf
// CHECK-NEXT: %p = tile.mul %x, [[INVERSES]]
// CHECK-NEXT: %q = tile.mul %p, [[INVERSES]]
// CHECK-NEXT: %r = tile.mul %q, [[QUARTER]]
// CHECK-NEXT: %s = tile.mul %r, [[INFINITY]]
