"builtin.module"() ({
  "func.func"() <{sym_name = "main", function_type = (tensor<48x64xf32>, tensor<64x40xf32>) -> tensor<48x40xf32>}> ({
  ^bb0(%x: tensor<48x64xf32>, %w: tensor<64x40xf32>):
    %0 = "tile.constant"() <{value = dense<[-0.000000e+00, 0xFF800000, 0.000000e+00, 1.250000e-01, 2.500000e-01, 3.750000e-01, 5.000000e-01, 6.250000e-01, 7.500000e-01, 8.750000e-01, 1.000000e+00, 1.125000e+00, 1.250000e+00, 1.375000e+00, 1.500000e+00, 1.625000e+00, 1.750000e+00, 1.875000e+00, 2.000000e+00, 2.125000e+00, 2.250000e+00, 2.375000e+00, 2.500000e+00, 2.625000e+00, 2.750000e+00, 2.875000e+00, 3.000000e+00, 3.125000e+00, 3.250000e+00, 3.375000e+00, 3.500000e+00, 3.625000e+00, 3.750000e+00, 3.875000e+00, 4.000000e+00, 4.125000e+00, 4.250000e+00, 4.375000e+00, 4.500000e+00, 4.625000e+00]> : tensor<40xf32>}> : () -> tensor<40xf32>
    %1 = "tile.alloc"() : () -> tensor<48x40xf32, #tile.tiled>
    "tile.launch"() <{counts = array<i64: 2, 2>, spread = array<i64: 0, 1>, cores = array<i64: 2, 2>}> ({
    ^bb0(%row: index, %column: index):
      %sum = "tile.accumulator"() : () -> tensor<32x32xf32>
      %x_block = "tile.load"(%x, %row) <{index_map = affine_map<(d0) -> ((d0 * 32), 0)>}> : (tensor<48x64xf32>, index) -> tensor<32x64xf32>
      %w_block = "tile.load"(%w, %column) <{index_map = affine_map<(d0) -> (0, (d0 * 32))>}> : (tensor<64x40xf32>, index) -> tensor<64x32xf32>
      %2 = "tile.matmul"(%x_block, %w_block, %sum) : (tensor<32x64xf32>, tensor<64x32xf32>, tensor<32x32xf32>) -> tensor<32x32xf32>
      %3 = "tile.tanh"(%2) : (tensor<32x32xf32>) -> tensor<32x32xf32>
      %4 = "tile.load"(%0, %column) <{index_map = affine_map<(d0) -> ((d0 * 32))>}> : (tensor<40xf32>, index) -> tensor<1x32xf32>
      %5 = "tile.broadcast"(%4) : (tensor<1x32xf32>) -> tensor<32x32xf32>
      %6 = "tile.add"(%3, %5) : (tensor<32x32xf32>, tensor<32x32xf32>) -> tensor<32x32xf32>
      "tile.store"(%1, %6, %row, %column) <{index_map = affine_map<(d0, d1) -> ((d0 * 32), (d1 * 32))>}> : (tensor<48x40xf32, #tile.tiled>, tensor<32x32xf32>, index, index) -> ()
    }) : () -> ()
    %7 = "tile.alloc"() : () -> tensor<48x40xf32>
    "tile.launch"() <{counts = array<i64: 2, 1>}> ({
    ^bb0(%row_1: index, %column_1: index):
      %8 = "tile.load"(%1, %row_1) <{index_map = affine_map<(d0) -> ((d0 * 32), 0)>}> : (tensor<48x40xf32, #tile.tiled>, index) -> tensor<32x40xf32>
      %9 = "tile.reduce"(%8) <{kind = "max", axis = 1 : i64}> : (tensor<32x40xf32>) -> tensor<32x1xf32>
      %10 = "tile.broadcast"(%9) : (tensor<32x1xf32>) -> tensor<32x40xf32>
      %11 = "tile.sub"(%8, %10) : (tensor<32x40xf32>, tensor<32x40xf32>) -> tensor<32x40xf32>
      %12 = "tile.exp"(%11) : (tensor<32x40xf32>) -> tensor<32x40xf32>
      %13 = "tile.reduce"(%12) <{kind = "sum", axis = 1 : i64}> : (tensor<32x40xf32>) -> tensor<32x1xf32>
      %14 = "tile.reciprocal"(%13) : (tensor<32x1xf32>) -> tensor<32x1xf32>
      %15 = "tile.broadcast"(%14) : (tensor<32x1xf32>) -> tensor<32x40xf32>
      %16 = "tile.mul"(%12, %15) : (tensor<32x40xf32>, tensor<32x40xf32>) -> tensor<32x40xf32>
      "tile.store"(%7, %16, %row_1) <{index_map = affine_map<(d0) -> ((d0 * 32), 0)>}> : (tensor<48x40xf32>, tensor<32x40xf32>, index) -> ()
    }) : () -> ()
    "tile.free"(%1) : (tensor<48x40xf32, #tile.tiled>) -> ()
    "func.return"(%7) : (tensor<48x40xf32>) -> ()
  }) : () -> ()
}) {tile.target = "wormhole", tile.options = {grid = "2x2"}} : () -> ()
