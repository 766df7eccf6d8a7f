builtin.module attributes {tile.target = "wormhole", tile.options = {grid = "2x2"}} {
  func.func @main(%x: tensor<48x64xf32>, %w: tensor<64x40xf32>) -> tensor<48x40xf32> {
    %0 = tile.constant dense<[-0.000000e+00, 0xFF800000, 0.000000e+00, 1.250000e-01, 2.500000e-01, 3.750000e-01, 5.000000e-01, 6.250000e-01, 7.500000e-01, 8.750000e-01, 1.000000e+00, 1.125000e+00, 1.250000e+00, 1.375000e+00, 1.500000e+00, 1.625000e+00, 1.750000e+00, 1.875000e+00, 2.000000e+00, 2.125000e+00, 2.250000e+00, 2.375000e+00, 2.500000e+00, 2.625000e+00, 2.750000e+00, 2.875000e+00, 3.000000e+00, 3.125000e+00, 3.250000e+00, 3.375000e+00, 3.500000e+00, 3.625000e+00, 3.750000e+00, 3.875000e+00, 4.000000e+00, 4.125000e+00, 4.250000e+00, 4.375000e+00, 4.500000e+00, 4.625000e+00]> : tensor<40xf32>
    %1 = tile.alloc : tensor<48x40xf32, #tile.tiled>
    tensix.program on [0:2, 0:2] {
      %x_in = cb.buffer 2 x f32 {stage.slot = 2 : i64, stage.keep = 1 : i64}
      %x_block = cb.buffer 2 x f32
      %w_in = cb.buffer 2 x f32 {stage.slot = 1 : i64, stage.keep = 2 : i64}
      %w_block = cb.buffer 2 x f32
      %product = cb.buffer 1 x f32 unpack_to_dst
      %in = cb.buffer 1 x f32 unpack_to_dst {stage.slot = 1 : i64, stage.keep = 1 : i64}
      %sums = cb.buffer 1 x f32 unpack_to_dst
      %out = cb.buffer 1 x f32 {stage.slot = 1 : i64, stage.keep = 1 : i64}
      tensix.kernel sequential {
        %row = tensix.runtime_arg "row" = [0, 0, 1, 1]
        %column = tensix.runtime_arg "column" = [0, 1, 0, 1]
        %c32 = arith.constant 32 : index
        %2 = arith.muli %row, %c32 : index
        %c48 = arith.constant 48 : index
        %3 = arith.subi %c48, %2 : index
        %rows = arith.minui %3, %c32 : index
        %row_1 = arith.muli %row, %c32 : index
        stage.read %x[%row_1, 0] -> %x_in, 32 x 64 rows %rows shared row by writer
        stage.tilize %x_in -> %x_block, 1 x 2
        cb.wait_front %x_block, 2
        %x_block_1 = stage.front %x_block : tensor<32x64xf32>
        %c32_1 = arith.constant 32 : index
        %4 = arith.muli %column, %c32_1 : index
        %c40 = arith.constant 40 : index
        %5 = arith.subi %c40, %4 : index
        %columns = arith.minui %5, %c32_1 : index
        %column_1 = arith.muli %column, %c32_1 : index
        stage.read %w[0, %column_1] -> %w_in, 64 x 32 columns %columns shared column
        stage.tilize %w_in -> %w_block, 2 x 1
        cb.wait_front %w_block, 2
        %w_block_1 = stage.front %w_block : tensor<64x32xf32>
        %6 = tile.matmul %x_block_1, %w_block_1 : tensor<32x64xf32>, tensor<64x32xf32> -> tensor<32x32xf32>
        stage.put %6 -> %product
        cb.wait_front %product, 1
        %7 = stage.front %product : tensor<32x32xf32>
        cb.pop_front %x_block, 2
        cb.pop_front %w_block, 2
        %8 = tile.tanh %7 : tensor<32x32xf32>
        %c32_2 = arith.constant 32 : index
        %9 = arith.muli %column, %c32_2 : index
        %c40_1 = arith.constant 40 : index
        %10 = arith.subi %c40_1, %9 : index
        %columns_1 = arith.minui %10, %c32_2 : index
        %column_2 = arith.muli %column, %c32_2 : index
        stage.read %0[0, %column_2] -> %in, 1 x 32 columns %columns_1
        stage.tilize %in -> %sums, 1 x 1
        cb.wait_front %sums, 1
        %11 = stage.front %sums : tensor<1x32xf32>
        %12 = tile.broadcast %11 : tensor<1x32xf32> -> tensor<32x32xf32>
        %13 = tile.add %8, %12 : tensor<32x32xf32>
        %c32_3 = arith.constant 32 : index
        %14 = arith.muli %row, %c32_3 : index
        %c48_1 = arith.constant 48 : index
        %valid = arith.subi %c48_1, %14 : index
        %15 = stage.mask %13, %valid axis 0 value 0.0 : tensor<32x32xf32>
        %c32_4 = arith.constant 32 : index
        %16 = arith.muli %column, %c32_4 : index
        %c40_2 = arith.constant 40 : index
        %valid_1 = arith.subi %c40_2, %16 : index
        %17 = stage.mask %15, %valid_1 axis 1 value 0.0 : tensor<32x32xf32>
        stage.put %17 -> %out
        cb.pop_front %product, 1
        cb.pop_front %sums, 1
        stage.write %out -> %1[%row, %column], 1 x 1
      }
    }
    %18 = tile.alloc : tensor<48x40xf32>
    tensix.program on [0, 0:2] {
      %in_1 = cb.buffer 2 x f32 unpack_to_dst {stage.slot = 2 : i64, stage.keep = 1 : i64}
      %temporary = cb.buffer 1 x f32 unpack_to_dst
      %exp_result = cb.buffer 2 x f32 unpack_to_dst
      %reciprocal_result = cb.buffer 1 x f32 unpack_to_dst
      %mul_result = cb.buffer 2 x f32 unpack_to_dst
      %out_1 = cb.buffer 2 x f32 {stage.slot = 2 : i64, stage.keep = 1 : i64}
      tensix.kernel sequential {
        %item = tensix.runtime_arg "item" = [0, 1]
        %c0 = arith.constant 0 : index
        stage.read %1[%item, 0] -> %in_1, 1 x 2
        cb.wait_front %in_1, 2
        %19 = stage.front %in_1 : tensor<32x40xf32>
        %c40_3 = arith.constant 40 : index
        %20 = stage.mask %19, %c40_3 axis 1 value -inf : tensor<32x40xf32>
        %21 = tile.reduce max %20 axis 1 : tensor<32x40xf32> -> tensor<32x1xf32>
        stage.put %21 -> %temporary
        cb.wait_front %temporary, 1
        %22 = stage.front %temporary : tensor<32x1xf32>
        %23 = tile.broadcast %22 : tensor<32x1xf32> -> tensor<32x40xf32>
        %24 = tile.sub %19, %23 : tensor<32x40xf32>
        %25 = tile.exp %24 : tensor<32x40xf32>
        stage.put %25 -> %exp_result
        cb.wait_front %exp_result, 2
        %26 = stage.front %exp_result : tensor<32x40xf32>
        cb.pop_front %in_1, 2
        cb.pop_front %temporary, 1
        %c40_4 = arith.constant 40 : index
        %27 = stage.mask %26, %c40_4 axis 1 value 0.0 : tensor<32x40xf32>
        %28 = tile.reduce sum %27 axis 1 : tensor<32x40xf32> -> tensor<32x1xf32>
        stage.put %28 -> %temporary
        cb.wait_front %temporary, 1
        %29 = stage.front %temporary : tensor<32x1xf32>
        %30 = tile.reciprocal %29 : tensor<32x1xf32>
        stage.put %30 -> %reciprocal_result
        cb.wait_front %reciprocal_result, 1
        %31 = stage.front %reciprocal_result : tensor<32x1xf32>
        cb.pop_front %temporary, 1
        %32 = tile.broadcast %31 : tensor<32x1xf32> -> tensor<32x40xf32>
        %33 = tile.mul %26, %32 : tensor<32x40xf32>
        stage.put %33 -> %mul_result
        cb.pop_front %exp_result, 2
        cb.pop_front %reciprocal_result, 1
        stage.untilize %mul_result -> %out_1, 1 x 2
        %c32_5 = arith.constant 32 : index
        %34 = arith.muli %item, %c32_5 : index
        %c48_2 = arith.constant 48 : index
        %35 = arith.subi %c48_2, %34 : index
        %rows_1 = arith.minui %35, %c32_5 : index
        %row_2 = arith.muli %item, %c32_5 : index
        stage.write %out_1 -> %18[%row_2, 0], 32 x 40 rows %rows_1
      }
    }
    tile.free %1 : tensor<48x40xf32, #tile.tiled>
    func.return %18 : tensor<48x40xf32>
  }
}
