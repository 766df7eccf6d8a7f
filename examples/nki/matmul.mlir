// A NeuronCore kernel by hand: C = A.T @ B, summed over four tiles of K in one PSUM bank.
//
//   tilec run matmul.mlir
//   tilec estimate matmul.mlir
//   tilec emit matmul.mlir -o out
//
// Try storing %sum itself, making it an sbuf tile, or writing accumulate=true.
builtin.module attributes {tile.target = "trn2"} {
  func.func @main(%a: tensor<512x128xbf16>, %b: tensor<512x512xbf16>) -> tensor<128x512xf32> {
    %c = tile.alloc : tensor<128x512xf32>
    nki.kernel {
      %c0 = arith.constant 0 : index
      %c128 = arith.constant 128 : index
      %c512 = arith.constant 512 : index
      %sum = nki.ndarray : !nki.tile<128x512xf32, psum>
      scf.for %k = %c0 to %c512 step %c128 {
        // K is the first dimension of both operands, so it lies across the partitions.
        %left = nki.ndarray : !nki.tile<128x128xbf16, sbuf>
        %right = nki.ndarray : !nki.tile<128x512xbf16, sbuf>
        %a_rows = nki.slice %a[%k, 0] : tensor<512x128xbf16> -> tensor<128x128xbf16>
        %b_rows = nki.slice %b[%k, 0] : tensor<512x512xbf16> -> tensor<128x512xbf16>
        nki.dma_copy(dst=%left, src=%a_rows)
        nki.dma_copy(dst=%right, src=%b_rows)
        %started = arith.cmpi sgt, %k, %c0 : index
        nki.nc_matmul(dst=%sum, stationary=%left, moving=%right, accumulate=%started)
      }
      // DMA cannot read PSUM.
      %result = nki.ndarray : !nki.tile<128x512xf32, sbuf>
      nki.tensor_copy(dst=%result, src=%sum)
      nki.dma_copy(dst=%c, src=%result)
    }
    func.return %c : tensor<128x512xf32>
  }
}
