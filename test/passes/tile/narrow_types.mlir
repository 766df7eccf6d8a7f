// RUN: tilec-opt %s --split-input-file --verify-diagnostics -p tile-narrow-types | FileCheck %s

// CHECK: @main(%x: tensor<4xi32>) -> tensor<4xf32> attributes {tile.host_type = (tensor<4xi64>) -> tensor<4xf32>}
// CHECK-NOT: f64
builtin.module attributes {tile.target = "pto"} {
  func.func @main(%x: tensor<4xi64>) -> tensor<4xf32> {
    %wide = tile.cast %x : tensor<4xi64> -> tensor<4xf64>
    %root = tile.sqrt %wide : tensor<4xf64>
    %y = tile.cast %root : tensor<4xf64> -> tensor<4xf32>
    func.return %y : tensor<4xf32>
  }
}

// -----

builtin.module attributes {tile.target = "pto"} {
  func.func @main() -> tensor<2xi64> {
    // expected-error @+1 {{4294967296 does not fit in i32}}
    %x = tile.constant dense<[1, 4294967296]> : tensor<2xi64>
    func.return %x : tensor<2xi64>
  }
}
