builtin.module attributes {tile.target = "wormhole", tile.options = {grid = "2x2"}} {
  func.func @main(%x: tensor<48x64xf32>, %w: tensor<64x40xf32>) -> tensor<48x40xf32> {
    %0 = tile.constant dense<[-0.000000e+00, 0xFF800000, 0.000000e+00, 1.250000e-01, 2.500000e-01, 3.750000e-01, 5.000000e-01, 6.250000e-01, 7.500000e-01, 8.750000e-01, 1.000000e+00, 1.125000e+00, 1.250000e+00, 1.375000e+00, 1.500000e+00, 1.625000e+00, 1.750000e+00, 1.875000e+00, 2.000000e+00, 2.125000e+00, 2.250000e+00, 2.375000e+00, 2.500000e+00, 2.625000e+00, 2.750000e+00, 2.875000e+00, 3.000000e+00, 3.125000e+00, 3.250000e+00, 3.375000e+00, 3.500000e+00, 3.625000e+00, 3.750000e+00, 3.875000e+00, 4.000000e+00, 4.125000e+00, 4.250000e+00, 4.375000e+00, 4.500000e+00, 4.625000e+00]> : tensor<40xf32>
    %1 = tile.alloc : tensor<48x40xf32, #tile.tiled>
    tile.launch (%row, %column) in [2, 2] spread [0, 1] over [2, 2] {
      %sum = tile.accumulator : tensor<32x32xf32>
      %x_block = tile.load %x[%row * 32, 0] : tensor<48x64xf32> -> tensor<32x64xf32>
      %w_block = tile.load %w[0, %column * 32] : tensor<64x40xf32> -> tensor<64x32xf32>
      %2 = tile.matmul %x_block, %w_block into %sum : tensor<32x64xf32>, tensor<64x32xf32> -> tensor<32x32xf32>
      %3 = tile.tanh %2 : tensor<32x32xf32>
      %4 = tile.load %0[%column * 32] : tensor<40xf32> -> tensor<1x32xf32>
      %5 = tile.broadcast %4 : tensor<1x32xf32> -> tensor<32x32xf32>
      %6 = tile.add %3, %5 : tensor<32x32xf32>
      tile.store %6, %1[%row * 32, %column * 32] : tensor<32x32xf32> -> tensor<48x40xf32, #tile.tiled>
    }
    %7 = tile.alloc : tensor<48x40xf32>
    tile.launch (%row_1, %column_1) in [2, 1] {
      %8 = tile.load %1[%row_1 * 32, 0] : tensor<48x40xf32, #tile.tiled> -> tensor<32x40xf32>
      %9 = tile.reduce max %8 axis 1 : tensor<32x40xf32> -> tensor<32x1xf32>
      %10 = tile.broadcast %9 : tensor<32x1xf32> -> tensor<32x40xf32>
      %11 = tile.sub %8, %10 : tensor<32x40xf32>
      %12 = tile.exp %11 : tensor<32x40xf32>
      %13 = tile.reduce sum %12 axis 1 : tensor<32x40xf32> -> tensor<32x1xf32>
      %14 = tile.reciprocal %13 : tensor<32x1xf32>
      %15 = tile.broadcast %14 : tensor<32x1xf32> -> tensor<32x40xf32>
      %16 = tile.mul %12, %15 : tensor<32x40xf32>
      tile.store %16, %7[%row_1 * 32, 0] : tensor<32x40xf32> -> tensor<48x40xf32>
    }
    tile.free %1 : tensor<48x40xf32, #tile.tiled>
    func.return %7 : tensor<48x40xf32>
  }
}
