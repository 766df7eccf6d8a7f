// RUN: tilec-opt %s -p tile-lower-graphs | FileCheck %s

// CHECK:      %l1_map = tile.constant dense<[0, 1, 2, 3]> : tensor<4xi32>
// CHECK-NEXT: %l2_table = tile.constant {{.*}} : tensor<20xi32>
// CHECK:      tile.launch (%step) in [1]
// CHECK-NEXT:   %entry = tile.lookup %l1_map[%step]
// CHECK-NEXT:   tile.lookup %l2_table[%entry * 5]
// CHECK-NEXT:   tile.lookup %l2_table[%entry * 5 + 1]
// CHECK-NOT:    tile.lookup
// CHECK:      tile.launch (%{{.*}}) in [2]
// CHECK:        arith.addi
// CHECK:      tile.launch (%{{.*}}) in [1]
// CHECK-NOT:  tile.launch
func.func @main() -> tensor<8x8xf32> {
  %graph = tile.graph in_waves map dense<[0, 1, 2, 3]> : tensor<4xi32>
      table dense<[[0, 0, 0, 1, 0], [0, 4, 0, 1, 0], [4, 0, 0, 1, 0], [4, 4, 0, 1, 0]]> : tensor<4x5xi32> -> !tile.graph<8x8x1 by 4x4x1>
  %out = tile.alloc : tensor<8x8xf32>
  tile.launch (%step) in [4] {
    %row, %column, %first, %end, %role = tile.entry %graph[%step] : !tile.graph<8x8x1 by 4x4x1>
    %x = tile.fill 1.0 : tensor<4x4xf32>
    tile.store %x, %out[%row * 4, %column * 4] : tensor<4x4xf32> -> tensor<8x8xf32>
  }
  func.return %out : tensor<8x8xf32>
}
