builtin.module attributes {tile.target = "trn2"} {
  func.func @main(%x: tensor<48x64xf32>, %w: tensor<64x40xf32>) -> tensor<48x40xf32> {
    %0 = tile.constant dense<[-0.000000e+00, 0xFF800000, 0.000000e+00, 1.250000e-01, 2.500000e-01, 3.750000e-01, 5.000000e-01, 6.250000e-01, 7.500000e-01, 8.750000e-01, 1.000000e+00, 1.125000e+00, 1.250000e+00, 1.375000e+00, 1.500000e+00, 1.625000e+00, 1.750000e+00, 1.875000e+00, 2.000000e+00, 2.125000e+00, 2.250000e+00, 2.375000e+00, 2.500000e+00, 2.625000e+00, 2.750000e+00, 2.875000e+00, 3.000000e+00, 3.125000e+00, 3.250000e+00, 3.375000e+00, 3.500000e+00, 3.625000e+00, 3.750000e+00, 3.875000e+00, 4.000000e+00, 4.125000e+00, 4.250000e+00, 4.375000e+00, 4.500000e+00, 4.625000e+00]> : tensor<40xf32>
    %1 = tile.alloc : tensor<48x40xf32>
    nki.kernel {
      %acc = nki.ndarray : !nki.tile<40x48xf32, psum>
      %x_block = nki.ndarray : !nki.tile<64x48xf32, sbuf>
      %2 = nki.slice %x[0, 0] : tensor<48x64xf32> -> tensor<48x64xf32>
      nki.dma_transpose(dst=%x_block, src=%2)
      %w_block = nki.ndarray : !nki.tile<64x40xf32, sbuf>
      %3 = nki.slice %w[0, 0] : tensor<64x40xf32> -> tensor<64x40xf32>
      nki.dma_copy(dst=%w_block, src=%3)
      nki.nc_matmul(dst=%acc, stationary=%w_block, moving=%x_block, accumulate=false)
      %tanh = nki.ndarray : !nki.tile<40x48xf32, sbuf>
      nki.activation(dst=%tanh, op=tanh, data=%acc)
      %input_tile = nki.ndarray : !nki.tile<40x1xf32, sbuf>
      %4 = nki.slice %0[0] : tensor<40xf32> -> tensor<1x40xf32>
      nki.dma_copy(dst=%input_tile, src=%4)
      %add = nki.ndarray : !nki.tile<40x48xf32, sbuf>
      nki.tensor_scalar(dst=%add, data=%tanh, op0=add, operand0=%input_tile)
      %transpose = nki.ndarray : !nki.tile<48x40xf32, sbuf>
      %psum = nki.ndarray : !nki.tile<48x40xf32, psum>
      nki.nc_transpose(dst=%psum, data=%add, engine=tensor)
      nki.tensor_copy(dst=%transpose, src=%psum)
      %5 = nki.slice %1[0, 0] : tensor<48x40xf32> -> tensor<48x40xf32>
      nki.dma_copy(dst=%5, src=%transpose)
    }
    %6 = tile.alloc : tensor<48x40xf32>
    nki.kernel {
      %input_tile_1 = nki.ndarray : !nki.tile<48x40xf32, sbuf>
      %7 = nki.slice %1[0, 0] : tensor<48x40xf32> -> tensor<48x40xf32>
      nki.dma_copy(dst=%input_tile_1, src=%7)
      %reduce = nki.ndarray : !nki.tile<48x1xf32, sbuf>
      nki.tensor_reduce(dst=%reduce, op=maximum, data=%input_tile_1, axis=1)
      %sub = nki.ndarray : !nki.tile<48x40xf32, sbuf>
      nki.tensor_scalar(dst=%sub, data=%input_tile_1, op0=subtract, operand0=%reduce)
      %exp = nki.ndarray : !nki.tile<48x40xf32, sbuf>
      %reduce_1 = nki.ndarray : !nki.tile<48x1xf32, sbuf>
      nki.activation(dst=%exp, op=exp, data=%sub, reduce_op=add, reduce_res=%reduce_1)
      %reciprocal = nki.ndarray : !nki.tile<48x1xf32, sbuf>
      nki.reciprocal(dst=%reciprocal, data=%reduce_1)
      %mul = nki.ndarray : !nki.tile<48x40xf32, sbuf>
      nki.tensor_scalar(dst=%mul, data=%exp, op0=multiply, operand0=%reciprocal)
      %8 = nki.slice %6[0, 0] : tensor<48x40xf32> -> tensor<48x40xf32>
      nki.dma_copy(dst=%8, src=%mul)
    }
    tile.free %1 : tensor<48x40xf32>
    func.return %6 : tensor<48x40xf32>
  }
}
