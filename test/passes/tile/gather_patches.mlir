// RUN: tilec-opt %s --split-input-file --verify-diagnostics -p tile-decompose,tile-gather-patches | FileCheck %s

// The input is copied into lines, and what follows the product stays a matrix.
// CHECK-LABEL: @convolution
// CHECK-NOT:  tile.concat
// CHECK:      %[[LINES:.*]] = tile.reshape %x : tensor<2x8x8x32xbf16> -> tensor<16x256xbf16>
// CHECK-NEXT: %[[PIXELS:.*]] = tile.reshape %[[LINES]] {{.*}} -> tensor<128x32xbf16>
// CHECK-NEXT: tile.patches %[[PIXELS]] down [8, 4, 3, -1, 2, 1] across [8, 8, 3, -1, 1, 1] value 0.0
// CHECK:      tile.matmul {{.*}} : tensor<64x288xbf16>, tensor<288x10xbf16> -> tensor<64x10xbf16>
// CHECK-NEXT: tile.tanh {{.*}} : tensor<64x10xbf16>
func.func @convolution(%x: tensor<2x8x8x32xbf16>, %w: tensor<10x3x3x32xbf16>) -> tensor<2x4x8x10xbf16> {
  %y = tile.conv2d %x, %w stride [2, 1] padding [1, 1]
      : tensor<2x8x8x32xbf16>, tensor<10x3x3x32xbf16> -> tensor<2x4x8x10xbf16>
  %z = tile.tanh %y : tensor<2x4x8x10xbf16>
  func.return %z : tensor<2x4x8x10xbf16>
}

// CHECK-LABEL: @pointwise
// CHECK-NOT:  tile.patches
// CHECK:      tile.matmul {{.*}} : tensor<128x5xbf16>, tensor<5x10xbf16>
func.func @pointwise(%x: tensor<2x8x8x5xbf16>, %w: tensor<10x1x1x5xbf16>) -> tensor<2x8x8x10xbf16> {
  %y = tile.conv2d %x, %w : tensor<2x8x8x5xbf16>, tensor<10x1x1x5xbf16> -> tensor<2x8x8x10xbf16>
  func.return %y : tensor<2x8x8x10xbf16>
}

// CHECK-LABEL: @tap
// CHECK-NOT:  tile.concat
// CHECK:      tile.patches {{.*}} down [8, 4, 1, -1, 2, 1] across [8, 4, 1, 1, 2, 1] value -inf
func.func @tap(%x: tensor<1x8x8x5xf32>) -> tensor<1x4x4x5xf32> {
  %edge = tile.fill -inf : tensor<1x1x8x5xf32>
  %padded = tile.concat %edge, %x axis 1 : tensor<1x1x8x5xf32>, tensor<1x8x8x5xf32> -> tensor<1x9x8x5xf32>
  %y = tile.slice %padded starts [0, 0, 1, 0] steps [1, 2, 2, 1] : tensor<1x9x8x5xf32> -> tensor<1x4x4x5xf32>
  func.return %y : tensor<1x4x4x5xf32>
}

// -----

builtin.module attributes {tile.target = "pto"} {
  func.func @elsewhere(%x: tensor<64x5xf32>) -> tensor<16x5xf32> {
    // expected-error @below {{pto cannot gather patches}}
    %y = tile.patches %x down [8, 4, 1, 0, 2, 1] across [8, 4, 1, 0, 2, 1] value 0.0
        : tensor<64x5xf32> -> tensor<16x5xf32>
    func.return %y : tensor<16x5xf32>
  }
}

// -----

func.func @ragged_taps(%x: tensor<64x5xf32>) -> tensor<49x20xf32> {
  // expected-error @below {{taps of 5 channels are not whole tiles}}
  %y = tile.patches %x down [8, 7, 2, 0, 1, 1] across [8, 7, 2, 0, 1, 1] value 0.0
      : tensor<64x5xf32> -> tensor<49x20xf32>
  func.return %y : tensor<49x20xf32>
}
