// RUN: tilec-opt %s -p tensix-distribute,tensix-hold-blocks,tensix-stream-stores | FileCheck %s

!rows = tensor<32x4200xf32>

// The reduction needs all of %x. The weights and the result come in eight whole pieces and a short one.
// CHECK:      %[[X:.*]] = stage.hold %in format f32 : tensor<32x4200xf32>
// CHECK-NOT:  tile.load %w
// CHECK:      scf.for %piece = %{{.*}} to %c8 step %c1 {
// CHECK:        stage.piece %shifted, %{{.*}} : tensor<32x4200xf32> -> tensor<32x512xf32>
// CHECK-NEXT:   tile.load %w[%piece * 512] : tensor<4200xf32> -> tensor<1x512xf32>
// CHECK:        tile.store %{{.*}}, %y[0, %piece * 512] : tensor<32x512xf32>
// CHECK:      tile.load %w[4096] : tensor<4200xf32> -> tensor<1x104xf32>
// CHECK:      tile.store %{{.*}}, %y[0, 4096] : tensor<32x104xf32>
func.func @main(%x: !rows, %w: tensor<4200xf32>) {
  %y = tile.alloc : !rows
  tile.launch (%i) in [1] {
    %in = tile.load %x[0, 0] : !rows -> !rows
    %most = tile.reduce max %in axis 1 : !rows -> tensor<32x1xf32>
    %wide = tile.broadcast %most : tensor<32x1xf32> -> !rows
    %shifted = tile.sub %in, %wide : !rows
    %row = tile.load %w[0] : tensor<4200xf32> -> tensor<1x4200xf32>
    %weights = tile.broadcast %row : tensor<1x4200xf32> -> !rows
    %out = tile.mul %shifted, %weights : !rows
    tile.store %out, %y[0, 0] : !rows -> !rows
  }
  func.return
}
