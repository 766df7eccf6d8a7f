// RUN: tilec-opt %s --split-input-file -p convert-linalg-to-tile | FileCheck %s

// A zeroed output costs nothing, and the operands stay narrow.
// CHECK-LABEL: @mixed
// CHECK-NEXT: %[[T:.*]] = tile.transpose %b
// CHECK-NEXT: %r = tile.matmul %a, %[[T]] : tensor<4x8xbf16>, tensor<8x2xbf16> -> tensor<4x2xf32>
// CHECK-NEXT: return %r
func.func @mixed(%a: tensor<4x8xbf16>, %b: tensor<2x8xbf16>) -> tensor<4x2xf32> {
  %zero = arith.constant 0.0 : f32
  %empty = tensor.empty() : tensor<4x2xf32>
  %c = linalg.fill ins(%zero : f32) outs(%empty : tensor<4x2xf32>) -> tensor<4x2xf32>
  %r = linalg.matmul indexing_maps = [affine_map<(m, n, k) -> (m, k)>, affine_map<(m, n, k) -> (n, k)>, affine_map<(m, n, k) -> (m, n)>]
       ins(%a, %b : tensor<4x8xbf16>, tensor<2x8xbf16>) outs(%c : tensor<4x2xf32>) -> tensor<4x2xf32>
  return %r : tensor<4x2xf32>
}

// -----

// A row statistic keeps its axis, so that it can fuse with its consumer.
// CHECK-LABEL: @centred
// CHECK-NEXT: %[[MAX:.*]] = tile.reduce max %x axis 1 : tensor<4x8xbf16> -> tensor<4x1xbf16>
// CHECK-NEXT: %r = tile.sub %x, %[[MAX]]
func.func @centred(%x: tensor<4x8xbf16>) -> tensor<4x8xbf16> {
  %low = arith.constant dense<0xFF80> : tensor<4xbf16>
  %max = linalg.reduce { arith.maximumf } ins(%x : tensor<4x8xbf16>) outs(%low : tensor<4xbf16>) dimensions = [1]
  %r = linalg.elementwise kind=#linalg.elementwise_kind<sub>
       indexing_maps = [affine_map<(i, j) -> (i, j)>, affine_map<(i, j) -> (i)>, affine_map<(i, j) -> (i, j)>]
       ins(%x, %max : tensor<4x8xbf16>, tensor<4xbf16>) outs(%x : tensor<4x8xbf16>) -> tensor<4x8xbf16>
  return %r : tensor<4x8xbf16>
}
