// RUN: tilec-opt %s --split-input-file --verify-diagnostics -p tile-decompose | FileCheck %s

// CHECK-LABEL: @softmax_in_32_bits
// CHECK-NEXT: %[[X:.*]] = tile.cast %x : tensor<4x8xbf16> -> tensor<4x8xf32>
// CHECK-NEXT: tile.reduce max %[[X]] axis 1 : tensor<4x8xf32> -> tensor<4x1xf32>
// CHECK:      tile.exp
// CHECK-NEXT: tile.reduce sum
// CHECK-NEXT: tile.reciprocal {{.*}} : tensor<4x1xf32>
// CHECK:      %y = tile.cast {{.*}} -> tensor<4x8xbf16>
func.func @softmax_in_32_bits(%x: tensor<4x8xbf16>) -> tensor<4x8xbf16> {
  %y = tile.softmax %x axis 1 : tensor<4x8xbf16>
  func.return %y : tensor<4x8xbf16>
}

// CHECK-LABEL: @broadcasts_become_explicit
// CHECK-NEXT: tile.reshape %row : tensor<8xf32> -> tensor<1x8xf32>
// CHECK-NEXT: tile.broadcast {{.*}} -> tensor<4x8xf32>
// CHECK-NEXT: %y = tile.add %x, %{{.*}} : tensor<4x8xf32>
func.func @broadcasts_become_explicit(%x: tensor<4x8xf32>, %row: tensor<8xf32>) -> tensor<4x8xf32> {
  %y = tile.add %x, %row : tensor<4x8xf32>, tensor<8xf32> -> tensor<4x8xf32>
  func.return %y : tensor<4x8xf32>
}

// CHECK-LABEL: @powers_by_squaring
// CHECK-NEXT: %[[INVERSE:.*]] = tile.reciprocal %x
// CHECK-NEXT: %[[SQUARE:.*]] = tile.mul %[[INVERSE]], %[[INVERSE]]
// CHECK-NEXT: %[[FOURTH:.*]] = tile.mul %[[SQUARE]], %[[SQUARE]]
// CHECK-NEXT: %y = tile.mul %[[FOURTH]], %[[INVERSE]]
func.func @powers_by_squaring(%x: tensor<8xf32>) -> tensor<8xf32> {
  %y = tile.pow %x exponent -5 : tensor<8xf32>
  func.return %y : tensor<8xf32>
}

// CHECK-LABEL: @padding_is_concatenated
// CHECK:      tile.concat {{.*}} axis 1 : {{.*}} -> tensor<1x6x4x2xf32>
// CHECK-NEXT: %y = tile.conv2d %{{[0-9]+}}, %w :
func.func @padding_is_concatenated(%x: tensor<1x4x4x2xf32>, %w: tensor<1x3x3x2xf32>) -> tensor<1x4x2x1xf32> {
  %y = tile.conv2d %x, %w padding [1, 0] : tensor<1x4x4x2xf32>, tensor<1x3x3x2xf32> -> tensor<1x4x2x1xf32>
  func.return %y : tensor<1x4x2x1xf32>
}

// -----

func.func private @other(tensor<8xf32>) -> tensor<8xf32>
func.func @main(%x: tensor<8xf32>) -> tensor<8xf32> {
  // expected-error @+1 {{func.call is not supported outside a launch}}
  %y = func.call @other(%x) : (tensor<8xf32>) -> tensor<8xf32>
  func.return %y : tensor<8xf32>
}

// -----

// expected-error @+1 {{expected a tensor of known rank, not f32}}
func.func @scalar(%x: f32) -> f32 {
  func.return %x : f32
}
