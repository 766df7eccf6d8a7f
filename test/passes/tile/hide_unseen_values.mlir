// RUN: tilec-opt %s -p tile-hide-unseen-values | FileCheck %s

// CHECK-LABEL: @every_key_is_seen
// CHECK-NEXT: tile.attention %x, %x, %x
func.func @every_key_is_seen(%x: tensor<4x8xf32>) -> tensor<4x8xf32> {
  %y = tile.attention %x, %x, %x where "k <= q" : tensor<4x8xf32>
  func.return %y : tensor<4x8xf32>
}

// CHECK-LABEL: @the_last_is_not
// CHECK-NEXT: tile.constant dense<{{\[\[}}true], [true], [true], [false]]>
// CHECK:      %[[VALUES:.*]] = tile.select
// CHECK-NEXT: tile.attention %x, %x, %[[VALUES]]
func.func @the_last_is_not(%x: tensor<4x8xf32>) -> tensor<4x8xf32> {
  %y = tile.attention %x, %x, %x where "k < q" : tensor<4x8xf32>
  func.return %y : tensor<4x8xf32>
}
