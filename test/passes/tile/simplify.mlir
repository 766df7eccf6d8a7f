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
