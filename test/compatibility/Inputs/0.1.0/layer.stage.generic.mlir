"builtin.module"() ({
  "func.func"() <{sym_name = "main", function_type = (tensor<48x64xf32>, tensor<64x40xf32>) -> tensor<48x40xf32>}> ({
  ^bb0(%x: tensor<48x64xf32>, %w: tensor<64x40xf32>):
    %0 = "tile.constant"() <{value = dense<[-0.000000e+00, 0xFF800000, 0.000000e+00, 1.250000e-01, 2.500000e-01, 3.750000e-01, 5.000000e-01, 6.250000e-01, 7.500000e-01, 8.750000e-01, 1.000000e+00, 1.125000e+00, 1.250000e+00, 1.375000e+00, 1.500000e+00, 1.625000e+00, 1.750000e+00, 1.875000e+00, 2.000000e+00, 2.125000e+00, 2.250000e+00, 2.375000e+00, 2.500000e+00, 2.625000e+00, 2.750000e+00, 2.875000e+00, 3.000000e+00, 3.125000e+00, 3.250000e+00, 3.375000e+00, 3.500000e+00, 3.625000e+00, 3.750000e+00, 3.875000e+00, 4.000000e+00, 4.125000e+00, 4.250000e+00, 4.375000e+00, 4.500000e+00, 4.625000e+00]> : tensor<40xf32>}> : () -> tensor<40xf32>
    %1 = "tile.alloc"() : () -> tensor<48x40xf32, #tile.tiled>
    "tensix.program"() <{fields = {on = array<i64: 0, 2, 0, 2>}}> ({
      %x_in = "cb.buffer"() <{fields = {pages = 2 : index, format = "f32"}}> {stage.slot = 2 : i64, stage.keep = 1 : i64} : () -> !cb.buffer
      %x_block = "cb.buffer"() <{fields = {pages = 2 : index, format = "f32"}}> : () -> !cb.buffer
      %w_in = "cb.buffer"() <{fields = {pages = 2 : index, format = "f32"}}> {stage.slot = 1 : i64, stage.keep = 2 : i64} : () -> !cb.buffer
      %w_block = "cb.buffer"() <{fields = {pages = 2 : index, format = "f32"}}> : () -> !cb.buffer
      %product = "cb.buffer"() <{fields = {pages = 1 : index, format = "f32", unpack_to_dst = true}}> : () -> !cb.buffer
      %in = "cb.buffer"() <{fields = {pages = 1 : index, format = "f32", unpack_to_dst = true}}> {stage.slot = 1 : i64, stage.keep = 1 : i64} : () -> !cb.buffer
      %sums = "cb.buffer"() <{fields = {pages = 1 : index, format = "f32", unpack_to_dst = true}}> : () -> !cb.buffer
      %out = "cb.buffer"() <{fields = {pages = 1 : index, format = "f32"}}> {stage.slot = 1 : i64, stage.keep = 1 : i64} : () -> !cb.buffer
      "tensix.kernel"() <{fields = {engine = "sequential"}}> ({
        %row = "tensix.runtime_arg"() <{fields = {label = "row", value = array<i64: 0, 0, 1, 1>}}> : () -> index
        %column = "tensix.runtime_arg"() <{fields = {label = "column", value = array<i64: 0, 1, 0, 1>}}> : () -> index
        %c32 = "arith.constant"() <{value = 32 : index}> : () -> index
        %2 = "arith.muli"(%row, %c32) <{overflowFlags = #arith.overflow<none>}> : (index, index) -> index
        %c48 = "arith.constant"() <{value = 48 : index}> : () -> index
        %3 = "arith.subi"(%c48, %2) <{overflowFlags = #arith.overflow<none>}> : (index, index) -> index
        %rows = "arith.minui"(%3, %c32) : (index, index) -> index
        %row_1 = "arith.muli"(%row, %c32) <{overflowFlags = #arith.overflow<none>}> : (index, index) -> index
        "stage.read"(%x, %row_1, %x_in, %rows) <{fields = {tensor, row, column = 0 : index, buffer, height = 32 : index, width = 64 : index, rows, shared = "row", by = "writer"}}> : (tensor<48x64xf32>, index, !cb.buffer, index) -> ()
        "stage.tilize"(%x_in, %x_block) <{fields = {rows, tiles, height = 1 : index, width = 2 : index}}> : (!cb.buffer, !cb.buffer) -> ()
        "cb.wait_front"(%x_block) <{fields = {buffer, pages = 2 : index}}> : (!cb.buffer) -> ()
        %x_block_1 = "stage.front"(%x_block) : (!cb.buffer) -> tensor<32x64xf32>
        %c32_1 = "arith.constant"() <{value = 32 : index}> : () -> index
        %4 = "arith.muli"(%column, %c32_1) <{overflowFlags = #arith.overflow<none>}> : (index, index) -> index
        %c40 = "arith.constant"() <{value = 40 : index}> : () -> index
        %5 = "arith.subi"(%c40, %4) <{overflowFlags = #arith.overflow<none>}> : (index, index) -> index
        %columns = "arith.minui"(%5, %c32_1) : (index, index) -> index
        %column_1 = "arith.muli"(%column, %c32_1) <{overflowFlags = #arith.overflow<none>}> : (index, index) -> index
        "stage.read"(%w, %column_1, %w_in, %columns) <{fields = {tensor, row = 0 : index, column, buffer, height = 64 : index, width = 32 : index, columns, shared = "column"}}> : (tensor<64x40xf32>, index, !cb.buffer, index) -> ()
        "stage.tilize"(%w_in, %w_block) <{fields = {rows, tiles, height = 2 : index, width = 1 : index}}> : (!cb.buffer, !cb.buffer) -> ()
        "cb.wait_front"(%w_block) <{fields = {buffer, pages = 2 : index}}> : (!cb.buffer) -> ()
        %w_block_1 = "stage.front"(%w_block) : (!cb.buffer) -> tensor<64x32xf32>
        %6 = "tile.matmul"(%x_block_1, %w_block_1) : (tensor<32x64xf32>, tensor<64x32xf32>) -> tensor<32x32xf32>
        "stage.put"(%6, %product) <{fields = {block, buffer}}> : (tensor<32x32xf32>, !cb.buffer) -> ()
        "cb.wait_front"(%product) <{fields = {buffer, pages = 1 : index}}> : (!cb.buffer) -> ()
        %7 = "stage.front"(%product) : (!cb.buffer) -> tensor<32x32xf32>
        "cb.pop_front"(%x_block) <{fields = {buffer, pages = 2 : index}}> : (!cb.buffer) -> ()
        "cb.pop_front"(%w_block) <{fields = {buffer, pages = 2 : index}}> : (!cb.buffer) -> ()
        %8 = "tile.tanh"(%7) : (tensor<32x32xf32>) -> tensor<32x32xf32>
        %c32_2 = "arith.constant"() <{value = 32 : index}> : () -> index
        %9 = "arith.muli"(%column, %c32_2) <{overflowFlags = #arith.overflow<none>}> : (index, index) -> index
        %c40_1 = "arith.constant"() <{value = 40 : index}> : () -> index
        %10 = "arith.subi"(%c40_1, %9) <{overflowFlags = #arith.overflow<none>}> : (index, index) -> index
        %columns_1 = "arith.minui"(%10, %c32_2) : (index, index) -> index
        %column_2 = "arith.muli"(%column, %c32_2) <{overflowFlags = #arith.overflow<none>}> : (index, index) -> index
        "stage.read"(%0, %column_2, %in, %columns_1) <{fields = {tensor, row = 0 : index, column, buffer, height = 1 : index, width = 32 : index, columns}}> : (tensor<40xf32>, index, !cb.buffer, index) -> ()
        "stage.tilize"(%in, %sums) <{fields = {rows, tiles, height = 1 : index, width = 1 : index}}> : (!cb.buffer, !cb.buffer) -> ()
        "cb.wait_front"(%sums) <{fields = {buffer, pages = 1 : index}}> : (!cb.buffer) -> ()
        %11 = "stage.front"(%sums) : (!cb.buffer) -> tensor<1x32xf32>
        %12 = "tile.broadcast"(%11) : (tensor<1x32xf32>) -> tensor<32x32xf32>
        %13 = "tile.add"(%8, %12) : (tensor<32x32xf32>, tensor<32x32xf32>) -> tensor<32x32xf32>
        %c32_3 = "arith.constant"() <{value = 32 : index}> : () -> index
        %14 = "arith.muli"(%row, %c32_3) <{overflowFlags = #arith.overflow<none>}> : (index, index) -> index
        %c48_1 = "arith.constant"() <{value = 48 : index}> : () -> index
        %valid = "arith.subi"(%c48_1, %14) <{overflowFlags = #arith.overflow<none>}> : (index, index) -> index
        %15 = "stage.mask"(%13, %valid) <{axis = 0 : i64, value = 0.000000e+00 : f64}> : (tensor<32x32xf32>, index) -> tensor<32x32xf32>
        %c32_4 = "arith.constant"() <{value = 32 : index}> : () -> index
        %16 = "arith.muli"(%column, %c32_4) <{overflowFlags = #arith.overflow<none>}> : (index, index) -> index
        %c40_2 = "arith.constant"() <{value = 40 : index}> : () -> index
        %valid_1 = "arith.subi"(%c40_2, %16) <{overflowFlags = #arith.overflow<none>}> : (index, index) -> index
        %17 = "stage.mask"(%15, %valid_1) <{axis = 1 : i64, value = 0.000000e+00 : f64}> : (tensor<32x32xf32>, index) -> tensor<32x32xf32>
        "stage.put"(%17, %out) <{fields = {block, buffer}}> : (tensor<32x32xf32>, !cb.buffer) -> ()
        "cb.pop_front"(%product) <{fields = {buffer, pages = 1 : index}}> : (!cb.buffer) -> ()
        "cb.pop_front"(%sums) <{fields = {buffer, pages = 1 : index}}> : (!cb.buffer) -> ()
        "stage.write"(%1, %row, %column, %out) <{fields = {tensor, row, column, buffer, height = 1 : index, width = 1 : index}}> : (tensor<48x40xf32, #tile.tiled>, index, index, !cb.buffer) -> ()
      }) : () -> ()
    }) : () -> ()
    %18 = "tile.alloc"() : () -> tensor<48x40xf32>
    "tensix.program"() <{fields = {on = array<i64: 0, 1, 0, 2>}}> ({
      %in_1 = "cb.buffer"() <{fields = {pages = 2 : index, format = "f32", unpack_to_dst = true}}> {stage.slot = 2 : i64, stage.keep = 1 : i64} : () -> !cb.buffer
      %temporary = "cb.buffer"() <{fields = {pages = 1 : index, format = "f32", unpack_to_dst = true}}> : () -> !cb.buffer
      %exp_result = "cb.buffer"() <{fields = {pages = 2 : index, format = "f32", unpack_to_dst = true}}> : () -> !cb.buffer
      %reciprocal_result = "cb.buffer"() <{fields = {pages = 1 : index, format = "f32", unpack_to_dst = true}}> : () -> !cb.buffer
      %mul_result = "cb.buffer"() <{fields = {pages = 2 : index, format = "f32", unpack_to_dst = true}}> : () -> !cb.buffer
      %out_1 = "cb.buffer"() <{fields = {pages = 2 : index, format = "f32"}}> {stage.slot = 2 : i64, stage.keep = 1 : i64} : () -> !cb.buffer
      "tensix.kernel"() <{fields = {engine = "sequential"}}> ({
        %item = "tensix.runtime_arg"() <{fields = {label = "item", value = array<i64: 0, 1>}}> : () -> index
        %c0 = "arith.constant"() <{value = 0 : index}> : () -> index
        "stage.read"(%1, %item, %in_1) <{fields = {tensor, row, column = 0 : index, buffer, height = 1 : index, width = 2 : index}}> : (tensor<48x40xf32, #tile.tiled>, index, !cb.buffer) -> ()
        "cb.wait_front"(%in_1) <{fields = {buffer, pages = 2 : index}}> : (!cb.buffer) -> ()
        %19 = "stage.front"(%in_1) : (!cb.buffer) -> tensor<32x40xf32>
        %c40_3 = "arith.constant"() <{value = 40 : index}> : () -> index
        %20 = "stage.mask"(%19, %c40_3) <{axis = 1 : i64, value = 0xfff0000000000000 : f64}> : (tensor<32x40xf32>, index) -> tensor<32x40xf32>
        %21 = "tile.reduce"(%20) <{kind = "max", axis = 1 : i64}> : (tensor<32x40xf32>) -> tensor<32x1xf32>
        "stage.put"(%21, %temporary) <{fields = {block, buffer}}> : (tensor<32x1xf32>, !cb.buffer) -> ()
        "cb.wait_front"(%temporary) <{fields = {buffer, pages = 1 : index}}> : (!cb.buffer) -> ()
        %22 = "stage.front"(%temporary) : (!cb.buffer) -> tensor<32x1xf32>
        %23 = "tile.broadcast"(%22) : (tensor<32x1xf32>) -> tensor<32x40xf32>
        %24 = "tile.sub"(%19, %23) : (tensor<32x40xf32>, tensor<32x40xf32>) -> tensor<32x40xf32>
        %25 = "tile.exp"(%24) : (tensor<32x40xf32>) -> tensor<32x40xf32>
        "stage.put"(%25, %exp_result) <{fields = {block, buffer}}> : (tensor<32x40xf32>, !cb.buffer) -> ()
        "cb.wait_front"(%exp_result) <{fields = {buffer, pages = 2 : index}}> : (!cb.buffer) -> ()
        %26 = "stage.front"(%exp_result) : (!cb.buffer) -> tensor<32x40xf32>
        "cb.pop_front"(%in_1) <{fields = {buffer, pages = 2 : index}}> : (!cb.buffer) -> ()
        "cb.pop_front"(%temporary) <{fields = {buffer, pages = 1 : index}}> : (!cb.buffer) -> ()
        %c40_4 = "arith.constant"() <{value = 40 : index}> : () -> index
        %27 = "stage.mask"(%26, %c40_4) <{axis = 1 : i64, value = 0.000000e+00 : f64}> : (tensor<32x40xf32>, index) -> tensor<32x40xf32>
        %28 = "tile.reduce"(%27) <{kind = "sum", axis = 1 : i64}> : (tensor<32x40xf32>) -> tensor<32x1xf32>
        "stage.put"(%28, %temporary) <{fields = {block, buffer}}> : (tensor<32x1xf32>, !cb.buffer) -> ()
        "cb.wait_front"(%temporary) <{fields = {buffer, pages = 1 : index}}> : (!cb.buffer) -> ()
        %29 = "stage.front"(%temporary) : (!cb.buffer) -> tensor<32x1xf32>
        %30 = "tile.reciprocal"(%29) : (tensor<32x1xf32>) -> tensor<32x1xf32>
        "stage.put"(%30, %reciprocal_result) <{fields = {block, buffer}}> : (tensor<32x1xf32>, !cb.buffer) -> ()
        "cb.wait_front"(%reciprocal_result) <{fields = {buffer, pages = 1 : index}}> : (!cb.buffer) -> ()
        %31 = "stage.front"(%reciprocal_result) : (!cb.buffer) -> tensor<32x1xf32>
        "cb.pop_front"(%temporary) <{fields = {buffer, pages = 1 : index}}> : (!cb.buffer) -> ()
        %32 = "tile.broadcast"(%31) : (tensor<32x1xf32>) -> tensor<32x40xf32>
        %33 = "tile.mul"(%26, %32) : (tensor<32x40xf32>, tensor<32x40xf32>) -> tensor<32x40xf32>
        "stage.put"(%33, %mul_result) <{fields = {block, buffer}}> : (tensor<32x40xf32>, !cb.buffer) -> ()
        "cb.pop_front"(%exp_result) <{fields = {buffer, pages = 2 : index}}> : (!cb.buffer) -> ()
        "cb.pop_front"(%reciprocal_result) <{fields = {buffer, pages = 1 : index}}> : (!cb.buffer) -> ()
        "stage.untilize"(%out_1, %mul_result) <{fields = {rows, tiles, height = 1 : index, width = 2 : index}}> : (!cb.buffer, !cb.buffer) -> ()
        %c32_5 = "arith.constant"() <{value = 32 : index}> : () -> index
        %34 = "arith.muli"(%item, %c32_5) <{overflowFlags = #arith.overflow<none>}> : (index, index) -> index
        %c48_2 = "arith.constant"() <{value = 48 : index}> : () -> index
        %35 = "arith.subi"(%c48_2, %34) <{overflowFlags = #arith.overflow<none>}> : (index, index) -> index
        %rows_1 = "arith.minui"(%35, %c32_5) : (index, index) -> index
        %row_2 = "arith.muli"(%item, %c32_5) <{overflowFlags = #arith.overflow<none>}> : (index, index) -> index
        "stage.write"(%18, %row_2, %out_1, %rows_1) <{fields = {tensor, row, column = 0 : index, buffer, height = 32 : index, width = 40 : index, rows}}> : (tensor<48x40xf32>, index, !cb.buffer, index) -> ()
      }) : () -> ()
    }) : () -> ()
    "tile.free"(%1) : (tensor<48x40xf32, #tile.tiled>) -> ()
    "func.return"(%18) : (tensor<48x40xf32>) -> ()
  }) : () -> ()
}) {tile.target = "wormhole", tile.options = {grid = "2x2"}} : () -> ()
