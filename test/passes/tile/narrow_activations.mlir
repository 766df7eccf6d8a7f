// RUN: tilec-opt %s -p 'tilec-configure{activations=bfp8_b},tile-decompose,tile-fuse,tile-narrow-activations,tile-to-blocks,tile-choose-layouts' | FileCheck %s

// What a product reads is narrowed. What none reads is not, and nor is a result.
// CHECK: %hidden = tile.alloc : tensor<64x64xbf16, #tile.tiled<bfp8_b>>
// CHECK: %gate = tile.alloc : tensor<64x64xf32, #tile.tiled>
// CHECK: tile.alloc : tensor<64x64xf32>
func.func @main(%x: tensor<64x64xf32>, %w: tensor<64x64xf32>) -> tensor<64x64xf32> {
  %hidden = tile.tanh %x : tensor<64x64xf32>
  %gate = tile.matmul %hidden, %w : tensor<64x64xf32>
  %y = tile.softmax %gate axis 1 : tensor<64x64xf32>
  func.return %y : tensor<64x64xf32>
}
