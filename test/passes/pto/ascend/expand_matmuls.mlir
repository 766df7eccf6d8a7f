// RUN: tilec-opt %s -p pto-expand-matmuls | FileCheck %s

// CHECK-NOT: tile.matmul
// CHECK:     scf.for
// CHECK:       tile.load {{.*}} -> tensor<8x1xi32>
// CHECK:       tile.load {{.*}} -> tensor<1x8xi32>
// CHECK:       tile.mul
// CHECK-NEXT:  tile.add
// CHECK-NOT: tile.matmul
builtin.module attributes {tile.target = "a2a3"} {
  func.func @main(%x: tensor<8x8xi32>) {
    %out = tile.alloc : tensor<8x8xi32>
    tile.launch (%core) in [1] {
      %a = tile.load %x[0, 0] : tensor<8x8xi32> -> tensor<8x8xi32>
      %p = tile.matmul %a, %a : tensor<8x8xi32>, tensor<8x8xi32> -> tensor<8x8xi32>
      tile.store %p, %out[0, 0] : tensor<8x8xi32> -> tensor<8x8xi32>
    }
    func.return
  }
}
