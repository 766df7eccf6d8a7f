// RUN: tilec-opt %s -p tile-donate | FileCheck %s

// The second input is read again after its scatter, so that one must copy it.
// CHECK: @main(%a: tensor<8x4xf32> {tile.writable}, %b: tensor<8x4xf32>,
// CHECK-NEXT: tile.scatter %a, {{.*}}tile.in_place
// CHECK-NOT: tile.in_place
builtin.module attributes {tile.options = {donate = "0,1"}} {
  func.func @main(%a: tensor<8x4xf32>, %b: tensor<8x4xf32>, %at: tensor<1xi32>, %row: tensor<1x4xf32>)
      -> (tensor<8x4xf32>, tensor<8x4xf32>, tensor<8x4xf32>) {
    %c = tile.scatter %a, %at, %row axis 0 : tensor<8x4xf32>, tensor<1xi32>, tensor<1x4xf32> -> tensor<8x4xf32>
    %d = tile.scatter %b, %at, %row axis 0 : tensor<8x4xf32>, tensor<1xi32>, tensor<1x4xf32> -> tensor<8x4xf32>
    %e = tile.neg %b : tensor<8x4xf32>
    func.return %c, %d, %e : tensor<8x4xf32>, tensor<8x4xf32>, tensor<8x4xf32>
  }
}
