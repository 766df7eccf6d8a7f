// RUN: tilec-opt %s --split-input-file -p tile-expand-integers | FileCheck %s

// Any i32 may come in and go out, so both are in halves, and the low one carries into the high one.
// CHECK: @main(%x: tensor<2x4xf32>) -> tensor<2x4xf32> attributes {tile.halves = array<i64: 0, 1>
// CHECK: tile.floor
// CHECK: tile.concat
func.func @main(%x: tensor<4xi32>) -> tensor<4xi32> {
  %y = tile.add %x, %x : tensor<4xi32>
  func.return %y : tensor<4xi32>
}

// -----

// An input that only becomes a float needs no halves.
// CHECK: @main(%x: tensor<4xf32>) -> tensor<4xf32> attributes {tile.host_type
// CHECK-NOT: tile.floor
func.func @main(%x: tensor<4xi32>) -> tensor<4xf32> {
  %y = tile.cast %x : tensor<4xi32> -> tensor<4xf32>
  func.return %y : tensor<4xf32>
}
