// RUN: tilec-opt %s -p 'tilec-configure{target=wormhole},tile-view-reshapes' | FileCheck %s --check-prefixes=CHECK,PAGED
// RUN: tilec-opt %s -p 'tilec-configure{target=pto},tile-view-reshapes' | FileCheck %s --check-prefixes=CHECK,FLAT

// Rows of 8 would cross the input's pages of 4. The result is filled through a view on either target.
// CHECK:      %[[RESULT:.*]] = tile.alloc : tensor<16xf32>
// CHECK-NEXT: %y = tile.view %[[RESULT]] : tensor<16xf32> -> tensor<2x8xf32>
// PAGED-NEXT: %wide = tile.reshape %x
// FLAT-NEXT:  %wide = tile.view %x
// CHECK:      }
// CHECK-NEXT: func.return %[[RESULT]]
func.func @main(%x: tensor<4x4xf32>) -> tensor<16xf32> {
  %y = tile.alloc : tensor<2x8xf32>
  %wide = tile.reshape %x : tensor<4x4xf32> -> tensor<2x8xf32>
  tile.launch (%i) in [1] {
    %block = tile.load %wide[0, 0] : tensor<2x8xf32> -> tensor<2x8xf32>
    tile.store %block, %y[0, 0] : tensor<2x8xf32> -> tensor<2x8xf32>
  }
  %flat = tile.reshape %y : tensor<2x8xf32> -> tensor<16xf32>
  func.return %flat : tensor<16xf32>
}
