// RUN: tilec-opt %s -p nki-expand-division | FileCheck %s

func.func @main(%a: tensor<8x8xf32>) -> tensor<8x8xf32> {
  %c = tile.alloc : tensor<8x8xf32>
  tile.launch (%i) in [1] {
    %x = tile.load %a[0, 0] : tensor<8x8xf32> -> tensor<8x8xf32>
    %column = tile.load %a[0, 0] : tensor<8x8xf32> -> tensor<8x1xf32>
    %root = tile.sqrt %column : tensor<8x1xf32>
    %columns = tile.broadcast %root : tensor<8x1xf32> -> tensor<8x8xf32>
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
// CHECK:      [[INVERSE:%.*]] = tile.reciprocal %root : tensor<8x1xf32>
// CHECK-NEXT: [[INVERSES:%.*]] = tile.broadcast [[INVERSE]]
// CHECK-NEXT: [[QUARTER:%.*]] = tile.fill 0.25
// CHECK-NEXT: [[INFINITY:%.*]] = tile.fill -inf
// CHECK-NEXT: %p = tile.mul %x, [[INVERSES]]
// CHECK-NEXT: %q = tile.mul %p, [[INVERSES]]
// CHECK-NEXT: %r = tile.mul %q, [[QUARTER]]
// CHECK-NEXT: %s = tile.mul %r, [[INFINITY]]

func.func @only_a_divisor_that_may_be_denormal_is_scaled(%a: tensor<8x8xf32>) -> tensor<8x8xf32> {
  %c = tile.alloc : tensor<8x8xf32>
  tile.launch (%i) in [1] {
    %x = tile.load %a[0, 0] : tensor<8x8xf32> -> tensor<8x8xf32>
    %column = tile.load %a[0, 0] : tensor<8x8xf32> -> tensor<8x1xf32>
    %columns = tile.broadcast %column : tensor<8x1xf32> -> tensor<8x8xf32>
    %epsilon = tile.fill 1.0e-12 : tensor<8x8xf32>
    %safe = tile.add %x, %epsilon : tensor<8x8xf32>
    %p = tile.div %x, %columns : tensor<8x8xf32>
    %q = tile.div %p, %safe : tensor<8x8xf32>
    tile.store %q, %c[0, 0] : tensor<8x8xf32> -> tensor<8x8xf32>
  }
  func.return %c : tensor<8x8xf32>
}
// CHECK-LABEL: @only_a_divisor_that_may_be_denormal_is_scaled
// CHECK:      [[SCALE:%.*]] = tile.sub {{.*}} : tensor<8x1xf32>
// CHECK-NEXT: [[DIVISOR:%.*]] = tile.mul %column, [[SCALE]]
// CHECK-NEXT: tile.reciprocal [[DIVISOR]]
// CHECK:      [[SCALES:%.*]] = tile.broadcast [[SCALE]]
// CHECK:      [[SAFE:%.*]] = tile.reciprocal %safe
// CHECK-NEXT: [[DIVIDEND:%.*]] = tile.mul %x, [[SCALES]]
// CHECK-NEXT: %p = tile.mul [[DIVIDEND]]
// CHECK-NEXT: %q = tile.mul %p, [[SAFE]]
