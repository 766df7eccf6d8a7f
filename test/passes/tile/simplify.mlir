// RUN: tilec-opt %s -p tile-simplify | FileCheck %s

// CHECK-LABEL: @few_rows
// CHECK-NEXT: tile.reshape %x {{.*}} -> tensor<32x64xf32>
// CHECK-NEXT: tile.matmul {{.*}} -> tensor<32x48xf32>
// CHECK-NEXT: tile.reshape {{.*}} -> tensor<16x2x48xf32>
func.func @few_rows(%x: tensor<16x2x64xf32>, %w: tensor<64x48xf32>) -> tensor<16x2x48xf32> {
  %y = tile.matmul %x, %w : tensor<16x2x64xf32>, tensor<64x48xf32> -> tensor<16x2x48xf32>
  func.return %y : tensor<16x2x48xf32>
}

// CHECK-LABEL: @weights_with_a_batch
// CHECK-NEXT: tile.matmul %x, %w
func.func @weights_with_a_batch(%x: tensor<16x2x64xf32>, %w: tensor<16x64x48xf32>) -> tensor<16x2x48xf32> {
  %y = tile.matmul %x, %w : tensor<16x2x64xf32>, tensor<16x64x48xf32> -> tensor<16x2x48xf32>
  func.return %y : tensor<16x2x48xf32>
}

// CHECK-LABEL: @constants
// CHECK-NEXT: %[[W:.*]] = tile.constant dense<{{\[}}[1.000000e+00, 3.000000e+00], [2.000000e+00, 4.000000e+00]]>
// CHECK-NEXT: tile.matmul %x, %[[W]]
func.func @constants(%x: tensor<2x2xf32>) -> tensor<2x2xf32> {
  %squares = tile.constant dense<[[4.0, 16.0], [36.0, 64.0]]> : tensor<2x2xf32>
  %two = tile.fill 2.0 : tensor<f32>
  %four = tile.mul %two, %two : tensor<f32>
  %scaled = tile.div %squares, %four : tensor<2x2xf32>, tensor<f32> -> tensor<2x2xf32>
  %roots = tile.sqrt %scaled : tensor<2x2xf32>
  %w = tile.transpose %roots : tensor<2x2xf32>
  %y = tile.matmul %x, %w : tensor<2x2xf32>
  func.return %y : tensor<2x2xf32>
}

// CHECK-LABEL: @no_constant_grows
// CHECK: tile.cast %w
// CHECK: tile.broadcast %w
func.func @no_constant_grows() -> (tensor<2xf32>, tensor<9x2xi8>) {
  %w = tile.constant dense<[1, 2]> : tensor<2xi8>
  %wide = tile.cast %w : tensor<2xi8> -> tensor<2xf32>
  %many = tile.broadcast %w : tensor<2xi8> -> tensor<9x2xi8>
  func.return %wide, %many : tensor<2xf32>, tensor<9x2xi8>
}

// CHECK-LABEL: @moves
// CHECK-NEXT: tile.slice %x starts [7, 1] steps [-4, 1] : tensor<10x6xf32> -> tensor<2x4xf32>
// CHECK-NEXT: func.return
func.func @moves(%x: tensor<10x6xf32>, %other: tensor<2x4xf32>) -> tensor<2x4xf32> {
  %t = tile.transpose %x : tensor<10x6xf32> -> tensor<6x10xf32>
  %back = tile.transpose %t : tensor<6x10xf32> -> tensor<10x6xf32>
  %odd = tile.slice %back starts [1, 1] steps [2, 1] : tensor<10x6xf32> -> tensor<5x5xf32>
  %few = tile.slice %odd starts [3, 0] steps [-2, 1] : tensor<5x5xf32> -> tensor<2x4xf32>
  %no = tile.fill 0 : tensor<i1>
  %y = tile.select %no, %other, %few : tensor<i1>, tensor<2x4xf32>, tensor<2x4xf32> -> tensor<2x4xf32>
  func.return %y : tensor<2x4xf32>
}

// CHECK-LABEL: @channels_last
// CHECK-NEXT: tile.conv2d
// CHECK-NOT: 1x3x8x8
// CHECK: %[[SUM:.*]] = tile.add {{.*}} -> tensor<1x8x8x3xf32>
// CHECK-NEXT: tile.conv2d %[[SUM]], %w
func.func @channels_last(%x: tensor<1x8x8x3xf32>, %w: tensor<3x1x1x3xf32>, %b: tensor<3x1x1xf32>) -> tensor<1x8x8x3xf32> {
  %y = tile.conv2d %x, %w : tensor<1x8x8x3xf32>, tensor<3x1x1x3xf32> -> tensor<1x8x8x3xf32>
  %first = tile.transpose %y permutation [0, 3, 1, 2] : tensor<1x8x8x3xf32> -> tensor<1x3x8x8xf32>
  %sum = tile.add %first, %b : tensor<1x3x8x8xf32>, tensor<3x1x1xf32> -> tensor<1x3x8x8xf32>
  %last = tile.transpose %sum permutation [0, 2, 3, 1] : tensor<1x3x8x8xf32> -> tensor<1x8x8x3xf32>
  %z = tile.conv2d %last, %w : tensor<1x8x8x3xf32>, tensor<3x1x1x3xf32> -> tensor<1x8x8x3xf32>
  func.return %z : tensor<1x8x8x3xf32>
}

// The second launch changes %m, so the product must not read it in the reshape's place.
// CHECK-LABEL: @changed_after_a_reshape
// CHECK: tile.matmul %t, %b
func.func @changed_after_a_reshape(%b: tensor<32x32xf32>) -> tensor<2x16x32xf32> {
  %m = tile.alloc : tensor<32x32xf32>
  %t = tile.reshape %m : tensor<32x32xf32> -> tensor<2x16x32xf32>
  tile.launch (%i) in [1] {
    %v = tile.load %b[0, 0] : tensor<32x32xf32> -> tensor<32x32xf32>
    tile.store %v, %m[0, 0] : tensor<32x32xf32> -> tensor<32x32xf32>
  }
  %r = tile.matmul %t, %b : tensor<2x16x32xf32>, tensor<32x32xf32> -> tensor<2x16x32xf32>
  func.return %r : tensor<2x16x32xf32>
}

// CHECK-LABEL: @heads_of_one_query
// CHECK: tile.attention {{.*}} : tensor<2x1x4x64xf32>, tensor<2x1x90x64xf32>, tensor<2x1x90x64xf32>
func.func @heads_of_one_query(%q: tensor<2x4x1x64xf32>, %k: tensor<2x1x90x64xf32>) -> tensor<2x4x1x64xf32> {
  %y = tile.attention %q, %k, %k
      : tensor<2x4x1x64xf32>, tensor<2x1x90x64xf32>, tensor<2x1x90x64xf32> -> tensor<2x4x1x64xf32>
  func.return %y : tensor<2x4x1x64xf32>
}
