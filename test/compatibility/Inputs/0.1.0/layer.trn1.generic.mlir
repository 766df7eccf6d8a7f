"builtin.module"() ({
  "func.func"() <{sym_name = "main", function_type = (tensor<48x64xf32>, tensor<64x40xf32>) -> tensor<48x40xf32>}> ({
  ^bb0(%x: tensor<48x64xf32>, %w: tensor<64x40xf32>):
    %0 = "tile.constant"() <{value = dense<[-0.000000e+00, 0xFF800000, 0.000000e+00, 1.250000e-01, 2.500000e-01, 3.750000e-01, 5.000000e-01, 6.250000e-01, 7.500000e-01, 8.750000e-01, 1.000000e+00, 1.125000e+00, 1.250000e+00, 1.375000e+00, 1.500000e+00, 1.625000e+00, 1.750000e+00, 1.875000e+00, 2.000000e+00, 2.125000e+00, 2.250000e+00, 2.375000e+00, 2.500000e+00, 2.625000e+00, 2.750000e+00, 2.875000e+00, 3.000000e+00, 3.125000e+00, 3.250000e+00, 3.375000e+00, 3.500000e+00, 3.625000e+00, 3.750000e+00, 3.875000e+00, 4.000000e+00, 4.125000e+00, 4.250000e+00, 4.375000e+00, 4.500000e+00, 4.625000e+00]> : tensor<40xf32>}> : () -> tensor<40xf32>
    %1 = "tile.alloc"() : () -> tensor<48x40xf32>
    "nki.kernel"() ({
      %acc = "nki.ndarray"() : () -> !nki.tile<48x40xf32, psum>
      %x_block = "nki.ndarray"() : () -> !nki.tile<48x64xf32, sbuf>
      %2 = "nki.slice"(%x) <{index_map = affine_map<() -> (0, 0)>}> : (tensor<48x64xf32>) -> tensor<48x64xf32>
      "nki.dma_copy"(%x_block, %2) : (!nki.tile<48x64xf32, sbuf>, tensor<48x64xf32>) -> ()
      %x_block_t = "nki.ndarray"() : () -> !nki.tile<64x48xf32, sbuf>
      %psum = "nki.ndarray"() : () -> !nki.tile<64x48xf32, psum>
      "nki.nc_transpose"(%psum, %x_block) <{engine = #nki<engine tensor>}> : (!nki.tile<64x48xf32, psum>, !nki.tile<48x64xf32, sbuf>) -> ()
      "nki.tensor_copy"(%x_block_t, %psum) : (!nki.tile<64x48xf32, sbuf>, !nki.tile<64x48xf32, psum>) -> ()
      %w_block = "nki.ndarray"() : () -> !nki.tile<64x40xf32, sbuf>
      %3 = "nki.slice"(%w) <{index_map = affine_map<() -> (0, 0)>}> : (tensor<64x40xf32>) -> tensor<64x40xf32>
      "nki.dma_copy"(%w_block, %3) : (!nki.tile<64x40xf32, sbuf>, tensor<64x40xf32>) -> ()
      "nki.nc_matmul"(%acc, %x_block_t, %w_block) <{accumulate_literal = false}> : (!nki.tile<48x40xf32, psum>, !nki.tile<64x48xf32, sbuf>, !nki.tile<64x40xf32, sbuf>) -> ()
      %tanh = "nki.ndarray"() : () -> !nki.tile<48x40xf32, sbuf>
      "nki.activation"(%tanh, %acc) <{op = #nki<operator tanh>, operandSegmentSizes = array<i32: 1, 1, 0, 0, 0>}> : (!nki.tile<48x40xf32, sbuf>, !nki.tile<48x40xf32, psum>) -> ()
      %input_tile = "nki.ndarray"() : () -> !nki.tile<1x40xf32, sbuf>
      %4 = "nki.slice"(%0) <{index_map = affine_map<() -> (0)>}> : (tensor<40xf32>) -> tensor<1x40xf32>
      "nki.dma_copy"(%input_tile, %4) : (!nki.tile<1x40xf32, sbuf>, tensor<1x40xf32>) -> ()
      %ones = "nki.ndarray"() : () -> !nki.tile<1x48xf32, sbuf>
      "nki.memset"(%ones) <{value = 1.000000e+00 : f32}> : (!nki.tile<1x48xf32, sbuf>) -> ()
      %psum_1 = "nki.ndarray"() : () -> !nki.tile<48x40xf32, psum>
      "nki.nc_matmul"(%psum_1, %ones, %input_tile) <{accumulate_literal = false}> : (!nki.tile<48x40xf32, psum>, !nki.tile<1x48xf32, sbuf>, !nki.tile<1x40xf32, sbuf>) -> ()
      %add = "nki.ndarray"() : () -> !nki.tile<48x40xf32, sbuf>
      "nki.tensor_tensor"(%add, %tanh, %psum_1) <{op = #nki<operator add>}> : (!nki.tile<48x40xf32, sbuf>, !nki.tile<48x40xf32, sbuf>, !nki.tile<48x40xf32, psum>) -> ()
      %5 = "nki.slice"(%1) <{index_map = affine_map<() -> (0, 0)>}> : (tensor<48x40xf32>) -> tensor<48x40xf32>
      "nki.dma_copy"(%5, %add) : (tensor<48x40xf32>, !nki.tile<48x40xf32, sbuf>) -> ()
    }) : () -> ()
    %6 = "tile.alloc"() : () -> tensor<48x40xf32>
    "nki.kernel"() ({
      %input_tile_1 = "nki.ndarray"() : () -> !nki.tile<48x40xf32, sbuf>
      %7 = "nki.slice"(%1) <{index_map = affine_map<() -> (0, 0)>}> : (tensor<48x40xf32>) -> tensor<48x40xf32>
      "nki.dma_copy"(%input_tile_1, %7) : (!nki.tile<48x40xf32, sbuf>, tensor<48x40xf32>) -> ()
      %reduce = "nki.ndarray"() : () -> !nki.tile<48x1xf32, sbuf>
      "nki.tensor_reduce"(%reduce, %input_tile_1) <{op = #nki<operator maximum>, axis = 1 : i32}> : (!nki.tile<48x1xf32, sbuf>, !nki.tile<48x40xf32, sbuf>) -> ()
      %sub = "nki.ndarray"() : () -> !nki.tile<48x40xf32, sbuf>
      "nki.tensor_scalar"(%sub, %input_tile_1, %reduce) <{op0 = #nki<operator subtract>, operandSegmentSizes = array<i32: 0, 1, 1, 1>}> : (!nki.tile<48x40xf32, sbuf>, !nki.tile<48x40xf32, sbuf>, !nki.tile<48x1xf32, sbuf>) -> ()
      %exp = "nki.ndarray"() : () -> !nki.tile<48x40xf32, sbuf>
      %reduce_1 = "nki.ndarray"() : () -> !nki.tile<48x1xf32, sbuf>
      "nki.activation"(%exp, %sub, %reduce_1) <{op = #nki<operator exp>, reduce_op = #nki<operator add>, operandSegmentSizes = array<i32: 1, 1, 0, 0, 1>}> : (!nki.tile<48x40xf32, sbuf>, !nki.tile<48x40xf32, sbuf>, !nki.tile<48x1xf32, sbuf>) -> ()
      %reciprocal = "nki.ndarray"() : () -> !nki.tile<48x1xf32, sbuf>
      "nki.reciprocal"(%reciprocal, %reduce_1) : (!nki.tile<48x1xf32, sbuf>, !nki.tile<48x1xf32, sbuf>) -> ()
      %mul = "nki.ndarray"() : () -> !nki.tile<48x40xf32, sbuf>
      "nki.tensor_scalar"(%mul, %exp, %reciprocal) <{op0 = #nki<operator multiply>, operandSegmentSizes = array<i32: 0, 1, 1, 1>}> : (!nki.tile<48x40xf32, sbuf>, !nki.tile<48x40xf32, sbuf>, !nki.tile<48x1xf32, sbuf>) -> ()
      %8 = "nki.slice"(%6) <{index_map = affine_map<() -> (0, 0)>}> : (tensor<48x40xf32>) -> tensor<48x40xf32>
      "nki.dma_copy"(%8, %mul) : (tensor<48x40xf32>, !nki.tile<48x40xf32, sbuf>) -> ()
    }) : () -> ()
    "tile.free"(%1) : (tensor<48x40xf32>) -> ()
    "func.return"(%6) : (tensor<48x40xf32>) -> ()
  }) : () -> ()
}) {tile.target = "trn1"} : () -> ()
