// RUN: tilec-opt %s -p tensix-distribute,tensix-mask-padding | FileCheck %s

func.func @main(%rows: tensor<32x45xf32>, %tiles: tensor<45x32xf32, #tile.tiled>) {
  %y = tile.alloc : tensor<32x80xf32, #tile.tiled>
  tile.launch (%j) in [3] {
    // The reader clears the padding of rows. Tiles are masked, and only along K.
    // CHECK:      %a = tile.load %rows
    // CHECK-NEXT: %[[A:.*]] = stage.hold %a format f32 zeroed [1]
    // CHECK:      %[[B:.*]] = stage.mask %b, %c45 axis 0 value 0.0
    // CHECK-NEXT: %p = tile.matmul %[[A]], %[[B]]
    %a = tile.load %rows[0, 0] : tensor<32x45xf32> -> tensor<32x45xf32>
    %b = tile.load %tiles[0, 0] : tensor<45x32xf32, #tile.tiled> -> tensor<45x32xf32>
    %p = tile.matmul %a, %b : tensor<32x45xf32>, tensor<45x32xf32> -> tensor<32x32xf32>

    // CHECK:      %[[LOW:.*]] = stage.mask %[[A]], %{{.*}} axis 1 value -inf
    // CHECK-NEXT: tile.reduce max %[[LOW]] axis 1
    // CHECK-NEXT: tile.reduce sum %b axis 1
    %most = tile.reduce max %a axis 1 : tensor<32x45xf32> -> tensor<32x1xf32>
    %whole = tile.reduce sum %b axis 1 : tensor<45x32xf32> -> tensor<45x1xf32>

    // How much of a stored block is padding depends on the item.
    // CHECK:      %valid = arith.subi %c80, %{{.*}}
    // CHECK-NEXT: %[[OUT:.*]] = stage.mask %p, %valid axis 1 value 0.0
    // CHECK-NEXT: tile.store %[[OUT]]
    tile.store %p, %y[0, %j * 32] : tensor<32x32xf32> -> tensor<32x80xf32, #tile.tiled>
  }
  func.return
}
