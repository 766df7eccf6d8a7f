// RUN: %roundtrip | FileCheck %s
// Every op, in a program that runs. test/interpreter/nki checks its results against NumPy.

builtin.module attributes {tile.target = "trn2"} {
  func.func @main(%x: tensor<32x32xf32>, %trips: tensor<1xi32>) -> tensor<8x32x32xf32> {
    %out = tile.alloc : tensor<8x32x32xf32>
    nki.kernel {
      %c0 = arith.constant 0 : index
      %c1 = arith.constant 1 : index
      %c2 = arith.constant 2 : index
      %a = nki.ndarray : !nki.tile<32x32xf32, sbuf>
      %b = nki.ndarray : !nki.tile<1x32x32xf32, sbuf>
      %t = nki.ndarray : !nki.tile<32x32xf32, sbuf>
      %acc = nki.ndarray : !nki.tile<32x32xf32, psum>
      %column = nki.ndarray : !nki.tile<32x1xf32, sbuf>
      %row = nki.ndarray : !nki.tile<1x32xf32, sbuf>
      %mask = nki.ndarray : !nki.tile<32x32xui8, sbuf>
      %count = nki.ndarray : !nki.tile<1x1xi32, sbuf>
      nki.dma_copy(dst=%a, src=%x)
      nki.dma_transpose(dst=%b, src=%x)
      scf.for %k = %c0 to %c2 step %c1 {
        %later = arith.cmpi sgt, %k, %c0 : index
        nki.nc_matmul(dst=%acc, stationary=%b, moving=%a, accumulate=%later)
      }
      nki.nc_matmul(dst=%acc, stationary=%a, moving=%a)
      nki.tensor_copy(dst=%t, src=%acc, engine=scalar)
      %out0 = nki.slice %out[0, 0, 0] : tensor<8x32x32xf32> -> tensor<32x32xf32>
      nki.dma_copy(dst=%out0, src=%t)

      nki.nc_transpose(dst=%acc, data=%a, engine=tensor)
      nki.tensor_reduce(dst=%column, op=maximum, data=%a, axis=1, negate=true)
      nki.scalar_tensor_tensor(dst=%t, data=%acc, op0=add, operand0=%column, op1=subtract, operand1=%a, reverse1=true)
      %out1 = nki.slice %out[1, 0, 0] : tensor<8x32x32xf32> -> tensor<32x32xf32>
      nki.dma_copy(dst=%out1, src=%t)

      nki.activation(dst=%t, op=exp, data=%a, bias=-1.0e-05, scale=0.1, reduce_op=add, reduce_res=%column)
      nki.reciprocal(dst=%column, data=%column)
      nki.tensor_scalar(dst=%t, data=%t, op0=multiply, operand0=%column, op1=subtract, operand1=1, reverse1=true)
      %out2 = nki.slice %out[2, 0, 0] : tensor<8x32x32xf32> -> tensor<32x32xf32>
      nki.dma_copy(dst=%out2, src=%t)

      nki.tensor_partition_reduce(dst=%row, op=add, data=%a)
      nki.nc_stream_shuffle(dst=%t, src=%row, shuffle_mask=[0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 255])
      %out3 = nki.slice %out[3, 0, 0] : tensor<8x32x32xf32> -> tensor<32x32xf32>
      nki.dma_copy(dst=%out3, src=%t)

      nki.iota(dst=%t, pattern=[[100, 4], [1, 8]], offset=%c2, channel_multiplier=-3)
      %out4 = nki.slice %out[4, 0, 0] : tensor<8x32x32xf32> -> tensor<32x32xf32>
      nki.dma_copy(dst=%out4, src=%t)

      nki.tensor_tensor(dst=%mask, data1=%a, data2=%b, op=greater)
      nki.memset(dst=%t, value=-inf)
      nki.tensor_copy_predicated(dst=%t, src=%a, predicate=%mask, reverse_pred=true)
      %out5 = nki.slice %out[5, 0, 0] : tensor<8x32x32xf32> -> tensor<32x32xf32>
      nki.dma_copy(dst=%out5, src=%t)

      nki.memset(dst=%mask, value=13)
      nki.tensor_scalar(dst=%mask, data=%mask, op0=bitwise_and, operand0=7)
      %out6 = nki.slice %out[6, 0, 0] : tensor<8x32x32xf32> -> tensor<32x32xf32>
      nki.dma_copy(dst=%out6, src=%mask)

      nki.dma_copy(dst=%count, src=%trips)
      %n = nki.register_load %count
      scf.for %unused = %c0 to %n step %c1 {
        %odd = nki.slice %a[0, 1] steps [1, 2] : !nki.tile<32x32xf32, sbuf> -> !nki.tile<32x16xf32, sbuf>
        nki.tensor_scalar(dst=%odd, data=%odd, op0=multiply, operand0=2.0)
      }
      %out7 = nki.slice %out[7, 0, 0] : tensor<8x32x32xf32> -> tensor<32x32xf32>
      nki.dma_copy(dst=%out7, src=%a)
    }
    func.return %out : tensor<8x32x32xf32>
  }
}

// CHECK:      nki.kernel {
// CHECK:        %b = nki.ndarray : !nki.tile<1x32x32xf32, sbuf>
// CHECK:        %acc = nki.ndarray : !nki.tile<32x32xf32, psum>
// CHECK:        nki.dma_copy(dst=%a, src=%x)
// CHECK-NEXT:   nki.dma_transpose(dst=%b, src=%x)
// CHECK:        nki.nc_matmul(dst=%acc, stationary=%b, moving=%a, accumulate=%later)
// CHECK:        nki.nc_matmul(dst=%acc, stationary=%a, moving=%a)
// CHECK-NEXT:   nki.tensor_copy(dst=%t, src=%acc, engine=scalar)
// CHECK-NEXT:   nki.slice %out[0, 0, 0] : tensor<8x32x32xf32> -> tensor<32x32xf32>
// CHECK:        nki.nc_transpose(dst=%acc, data=%a, engine=tensor)
// CHECK-NEXT:   nki.tensor_reduce(dst=%column, op=maximum, data=%a, axis=1, negate=true)
// CHECK-NEXT:   nki.scalar_tensor_tensor(dst=%t, data=%acc, op0=add, operand0=%column, op1=subtract, operand1=%a, reverse1=true)
// CHECK:        nki.activation(dst=%t, op=exp, data=%a, bias=-1.0e-05, scale=0.1, reduce_op=add, reduce_res=%column)
// CHECK-NEXT:   nki.reciprocal(dst=%column, data=%column)
// CHECK-NEXT:   nki.tensor_scalar(dst=%t, data=%t, op0=multiply, operand0=%column, op1=subtract, operand1=1.0, reverse1=true)
// CHECK:        nki.tensor_partition_reduce(dst=%row, op=add, data=%a)
// CHECK-NEXT:   nki.nc_stream_shuffle(dst=%t, src=%row, shuffle_mask=[{{(0, )+}}255])
// CHECK:        nki.iota(dst=%t, pattern={{\[\[}}100, 4], [1, 8]], offset=%c2, channel_multiplier=-3)
// CHECK:        nki.tensor_tensor(dst=%mask, data1=%a, data2=%b, op=greater)
// CHECK-NEXT:   nki.memset(dst=%t, value=-inf)
// CHECK-NEXT:   nki.tensor_copy_predicated(dst=%t, src=%a, predicate=%mask, reverse_pred=true)
// CHECK:        %n = nki.register_load %count
// CHECK:        %odd = nki.slice %a[0, 1] steps [1, 2] : !nki.tile<32x32xf32, sbuf> -> !nki.tile<32x16xf32, sbuf>
