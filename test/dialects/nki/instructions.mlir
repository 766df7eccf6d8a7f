// RUN: tilec-opt %s --split-input-file --verify-diagnostics
// Which engine reaches which memory, and the rules of the instructions other than nc_matmul.

func.func @legal_memories(%h: tensor<128x64xf32>, %s: !nki.tile<128x64xf32, sbuf>, %p: !nki.tile<128x64xf32, psum>) {
  nki.dma_copy(dst=%s, src=%h)
  nki.tensor_copy(dst=%p, src=%s)
  nki.activation(dst=%s, op=exp, data=%p)
  nki.memset(dst=%s, value=0.0, engine=gpsimd)
  nki.tensor_tensor(dst=%p, data1=%s, data2=%p, op=add)
  nki.tensor_tensor(dst=%s, data1=%s, data2=%s, op=power)
  func.return
}

// -----

// https://github.com/aws-neuron/aws-neuron-sdk/issues/1042
func.func @store_from_psum(%h: tensor<128x64xf32>, %p: !nki.tile<128x64xf32, psum>) {
  // expected-error @below {{is in PSUM, but DMA reads only HBM and SBUF [memory-space] fix: tensor_copy it into SBUF first}}
  nki.dma_copy(dst=%h, src=%p)
  func.return
}

// -----

func.func @load_into_psum(%h: tensor<128x64xf32>, %p: !nki.tile<128x64xf32, psum>) {
  // expected-error @below {{DMA writes only HBM and SBUF}}
  nki.dma_copy(dst=%p, src=%h)
  func.return
}

// -----

func.func @compute_on_hbm(%h: tensor<128x64xf32>, %s: !nki.tile<128x64xf32, sbuf>) {
  // expected-error @below {{the Scalar Engine reads only SBUF and PSUM [memory-space] fix: dma_copy it}}
  nki.activation(dst=%s, op=exp, data=%h)
  func.return
}

// -----

func.func @gpsimd_on_psum(%p: !nki.tile<128x64xf32, psum>) {
  // expected-error @below {{the GpSimd Engine writes only SBUF}}
  nki.memset(dst=%p, value=0.0, engine=gpsimd)
  func.return
}

// -----

func.func @power_runs_on_gpsimd(%s: !nki.tile<128x64xf32, sbuf>, %p: !nki.tile<128x64xf32, psum>) {
  // expected-error @below {{the GpSimd Engine reads only SBUF}}
  nki.tensor_tensor(dst=%s, data1=%s, data2=%p, op=power)
  func.return
}

// -----

func.func @wrong_engine(%s: !nki.tile<128x64xf32, sbuf>) {
  // expected-error @below {{memset cannot run on the Tensor Engine}}
  nki.memset(dst=%s, value=0.0, engine=tensor)
  func.return
}

// -----

func.func @scalar_copy(%s: !nki.tile<128x64xf32, sbuf>) {
  // expected-error @below {{cannot run on the Scalar Engine of trn1}}
  nki.tensor_copy(dst=%s, src=%s, engine=scalar)
  func.return
}

// -----

builtin.module attributes {tile.target = "trn2"} {
  func.func @from_trn2_on(%s: !nki.tile<64x64xf32, sbuf>, %h: tensor<64x64xf32>) {
    nki.tensor_copy(dst=%s, src=%s, engine=scalar)
    nki.activation(dst=%s, op=exp, data=%s, bias=1.0)
    nki.dma_transpose(dst=%s, src=%h)
    func.return
  }
}

// -----

func.func @constant_bias(%s: !nki.tile<128x64xf32, sbuf>) {
  // expected-error @below {{no constant bias on trn1}}
  nki.activation(dst=%s, op=exp, data=%s, bias=1.0)
  func.return
}

// -----

func.func @dma_transpose(%s: !nki.tile<64x128xf32, sbuf>, %h: tensor<128x64xf32>) {
  // expected-error @below {{trn1 has no dma_transpose}}
  nki.dma_transpose(dst=%s, src=%h)
  func.return
}

// -----

builtin.module attributes {tile.target = "trn2"} {
  func.func @transposing_store(%s: !nki.tile<64x128xf32, sbuf>, %h: tensor<128x64xf32>) {
    // expected-error @below {{it writes only SBUF}}
    nki.dma_transpose(dst=%h, src=%s)
    func.return
  }
}

// -----

builtin.module attributes {tile.target = "trn2"} {
  func.func @transposing_cast(%s: !nki.tile<64x128xf32, sbuf>, %h: tensor<128x64xbf16>) {
    // expected-error @below {{cannot convert bf16 to f32}}
    nki.dma_transpose(dst=%s, src=%h)
    func.return
  }
}

// -----

builtin.module attributes {tile.target = "trn2"} {
  func.func @transposing_bytes(%s: !nki.tile<64x128xi8, sbuf>, %h: tensor<128x64xi8>) {
    // expected-error @below {{elements of 2 or 4 bytes}}
    nki.dma_transpose(dst=%s, src=%h)
    func.return
  }
}

// -----

func.func @dma_count(%s: !nki.tile<128x64xf32, sbuf>, %h: tensor<128x65xf32>) {
  // expected-error @below {{reads 8320 elements (128x65) but writes 8192 (128x64)}}
  nki.dma_copy(dst=%s, src=%h)
  func.return
}

// -----

func.func @both_in_psum(%d: !nki.tile<128x64xf32, sbuf>, %a: !nki.tile<128x64xf32, psum>, %b: !nki.tile<128x64xf32, psum>) {
  // expected-error @below {{are both in PSUM}}
  nki.tensor_tensor(dst=%d, data1=%a, data2=%b, op=multiply)
  func.return
}

// -----

// https://github.com/aws-neuron/aws-neuron-sdk/issues/1138: there, a wrong result on the device.
func.func @broadcast_along_free(%d: !nki.tile<128x64xf32, sbuf>, %a: !nki.tile<128x64xf32, sbuf>, %b: !nki.tile<128x1xf32, sbuf>) {
  // expected-error @below {{nothing is broadcast implicitly [implicit-broadcast] fix: pass a per-partition vector as the operand of tensor_scalar}}
  nki.tensor_tensor(dst=%d, data1=%a, data2=%b, op=multiply)
  func.return
}

// -----

func.func @broadcast_spelled_out(%s: !nki.tile<128x64xf32, sbuf>, %v: !nki.tile<128x1xf32, sbuf>) {
  nki.tensor_scalar(dst=%s, data=%s, op0=multiply, operand0=%v)
  func.return
}

// -----

func.func @broadcast_along_partitions(%d: !nki.tile<128x64xf32, sbuf>, %a: !nki.tile<128x64xf32, sbuf>, %b: !nki.tile<1x64xf32, sbuf>) {
  // expected-error @below {{fix: copy the row to every partition first}}
  nki.tensor_tensor(dst=%d, data1=%a, data2=%b, op=multiply)
  func.return
}

// -----

func.func @other_shape(%d: !nki.tile<128x64xf32, sbuf>, %a: !nki.tile<128x64xf32, sbuf>, %b: !nki.tile<128x63xf32, sbuf>) {
  // expected-error @below {{data2 of tensor_tensor is 128x63, but dst is 128x64 [shape-mismatch]}}
  nki.tensor_tensor(dst=%d, data1=%a, data2=%b, op=multiply)
  func.return
}

// -----

func.func @wide_operand(%s: !nki.tile<128x64xf32, sbuf>, %v: !nki.tile<128x2xf32, sbuf>) {
  // expected-error @below {{one value for each of 128 partitions}}
  nki.tensor_scalar(dst=%s, data=%s, op0=add, operand0=%v)
  func.return
}

// -----

func.func @narrow_operand(%s: !nki.tile<128x64xf32, sbuf>, %v: !nki.tile<128x1xbf16, sbuf>) {
  // expected-error @below {{a per-partition operand must be f32}}
  nki.tensor_scalar(dst=%s, data=%s, op0=add, operand0=%v)
  func.return
}

// -----

func.func @half_a_stage(%s: !nki.tile<128x64xf32, sbuf>) {
  // expected-error @below {{takes op1 and operand1 together}}
  nki.tensor_scalar(dst=%s, data=%s, op0=add, operand0=1.0, op1=add)
  func.return
}

// -----

func.func @bitwise_floats(%s: !nki.tile<128x64xf32, sbuf>) {
  // expected-error @below {{bitwise_or works on integers}}
  nki.tensor_tensor(dst=%s, data1=%s, data2=%s, op=bitwise_or)
  func.return
}

// -----

func.func @bitwise_then_arithmetic(%s: !nki.tile<8x8xi32, sbuf>) {
  // expected-error @below {{does not take op1=add}}
  nki.tensor_scalar(dst=%s, data=%s, op0=bitwise_and, operand0=3, op1=add, operand1=1)
  func.return
}

// -----

func.func @binary_activation(%s: !nki.tile<128x64xf32, sbuf>) {
  // expected-error @below {{activation does not take op=add}}
  nki.activation(dst=%s, op=add, data=%s)
  func.return
}

// -----

func.func @reduce(%s: !nki.tile<128x64xf32, sbuf>, %v: !nki.tile<128x1xf32, sbuf>, %r: !nki.tile<1x64xf32, sbuf>) {
  nki.tensor_reduce(dst=%v, op=add, data=%s, axis=1)
  nki.tensor_partition_reduce(dst=%r, op=maximum, data=%s)
  func.return
}

// -----

func.func @reduce_partitions(%s: !nki.tile<128x64xf32, sbuf>, %r: !nki.tile<1x64xf32, sbuf>) {
  // expected-error @below {{cannot reduce axis 0, the 128 partitions of data [partition-reduction] fix: use tensor_partition_reduce}}
  nki.tensor_reduce(dst=%r, op=add, data=%s, axis=0)
  func.return
}

// -----

func.func @reduce_into_a_row(%s: !nki.tile<128x64xf32, sbuf>, %r: !nki.tile<1x128xf32, sbuf>) {
  // expected-error @below {{make dst 128x1}}
  nki.tensor_reduce(dst=%r, op=add, data=%s, axis=1)
  func.return
}

// -----

func.func @partition_minimum(%s: !nki.tile<128x64xf32, sbuf>, %r: !nki.tile<1x64xf32, sbuf>) {
  // expected-error @below {{does not take op=minimum}}
  nki.tensor_partition_reduce(dst=%r, op=minimum, data=%s)
  func.return
}

// -----

func.func @transposes_at_the_limits(%s: !nki.tile<128x128xbf16, sbuf>, %p: !nki.tile<128x128xf32, psum>, %q: !nki.tile<32x32xf32, sbuf>) {
  nki.nc_transpose(dst=%p, data=%s, engine=tensor)
  nki.nc_transpose(dst=%q, data=%q, engine=vector)
  func.return
}

// -----

func.func @tensor_transpose(%s: !nki.tile<128x129xf32, sbuf>, %p: !nki.tile<128x128xf32, psum>) {
  // expected-error @below {{the Tensor Engine transposes at most 128x128}}
  nki.nc_transpose(dst=%p, data=%s, engine=tensor)
  func.return
}

// -----

func.func @vector_transpose(%s: !nki.tile<33x32xf32, sbuf>, %d: !nki.tile<32x33xf32, sbuf>) {
  // expected-error @below {{the Vector Engine transposes at most 32x32}}
  nki.nc_transpose(dst=%d, data=%s, engine=vector)
  func.return
}

// -----

func.func @transpose_shape(%s: !nki.tile<128x64xf32, sbuf>, %p: !nki.tile<128x64xf32, psum>) {
  // expected-error @below {{make dst 64x128}}
  nki.nc_transpose(dst=%p, data=%s, engine=tensor)
  func.return
}

// -----

func.func @transpose_type(%s: !nki.tile<64x64xbf16, sbuf>, %p: !nki.tile<64x64xbf16, psum>) {
  // expected-error @below {{on trn1 the Tensor Engine writes only f32}}
  nki.nc_transpose(dst=%p, data=%s, engine=tensor)
  func.return
}

// -----

builtin.module attributes {tile.target = "trn2"} {
  func.func @transpose_type(%s: !nki.tile<64x64xbf16, sbuf>, %p: !nki.tile<64x64xf32, psum>) {
    // expected-error @below {{cannot convert bf16 to f32}}
    nki.nc_transpose(dst=%p, data=%s, engine=tensor)
    func.return
  }
}

// -----

func.func @float_predicate(%s: !nki.tile<128x64xf32, sbuf>) {
  // expected-error @below {{it must be unsigned}}
  nki.tensor_copy_predicated(dst=%s, src=0.0, predicate=%s)
  func.return
}

// -----

func.func @fraction_in_integers(%s: !nki.tile<8x8xi32, sbuf>) {
  // expected-error @below {{cannot write 0.5 into i32}}
  nki.memset(dst=%s, value=0.5)
  func.return
}

// -----

func.func @iota_pattern(%s: !nki.tile<128x64xf32, sbuf>) {
  // expected-error @below {{multiply to the 64 free elements}}
  nki.iota(dst=%s, pattern=[[1, 63]])
  func.return
}

// -----

func.func @short_mask(%s: !nki.tile<128x64xf32, sbuf>) {
  // expected-error @below {{has 1 entries, but a quadrant has 32}}
  nki.nc_stream_shuffle(dst=%s, src=%s, shuffle_mask=[0])
  func.return
}

// -----

func.func @shuffle_across_quadrants(%d: !nki.tile<33x8xf32, sbuf>, %s: !nki.tile<1x8xf32, sbuf>) {
  // expected-error @below {{partition 32 of dst copies partition 0 of its quadrant, where src has 0}}
  nki.nc_stream_shuffle(dst=%d, src=%s, shuffle_mask=[0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0])
  func.return
}

// -----

func.func @nested_slice(%s: !nki.tile<128x64xf32, sbuf>) {
  %w = nki.slice %s[0, 0] : !nki.tile<128x64xf32, sbuf> -> !nki.tile<64x64xf32, sbuf>
  // expected-error @below {{a slice cannot be sliced again}}
  %v = nki.slice %w[0, 0] : !nki.tile<64x64xf32, sbuf> -> !nki.tile<32x64xf32, sbuf>
  func.return
}

// -----

func.func @slice_into_psum(%s: !nki.tile<128x64xf32, sbuf>) {
  // expected-error @below {{is not a window of}}
  %w = nki.slice %s[0, 0] : !nki.tile<128x64xf32, sbuf> -> !nki.tile<64x64xf32, psum>
  func.return
}

// -----

func.func @strided_partitions(%s: !nki.tile<128x64xf32, sbuf>) {
  // expected-error @below {{consecutive partitions}}
  %w = nki.slice %s[0, 0] steps [2, 1] : !nki.tile<128x64xf32, sbuf> -> !nki.tile<64x64xf32, sbuf>
  func.return
}

// -----

func.func @register_as_index(%s: !nki.tile<1x1xi32, sbuf>) {
  %n = nki.register_load %s
  // expected-error @below {{a register is not known when the kernel is traced}}
  %m = arith.addi %n, %n : index
  func.return
}

// -----

func.func @positional(%s: !nki.tile<128x64xf32, sbuf>) {
  // expected-error @below {{nki.reciprocal takes keyword arguments, each once: dst, data}}
  nki.reciprocal(%s, %s)
  func.return
}

// -----

func.func @missing(%s: !nki.tile<128x64xf32, sbuf>) {
  // expected-error @below {{needs the argument 'data'}}
  nki.reciprocal(dst=%s)
  func.return
}

// -----

func.func @literal_for_a_tile(%s: !nki.tile<128x64xf32, sbuf>) {
  // expected-error @below {{'data' takes a value}}
  nki.reciprocal(dst=%s, data=2.0)
  func.return
}

// -----

func.func @divide(%s: !nki.tile<128x64xf32, sbuf>) {
  // expected-error @below {{expected a number, true, false, an engine, a mode or one of add, subtract}}
  nki.tensor_tensor(dst=%s, data1=%s, data2=%s, op=divide)
  func.return
}

// -----

func.func @long_rows(%h: tensor<1x65536xbf16>, %longest: !nki.tile<1x65535xbf16, sbuf>, %s: !nki.tile<1x65536xbf16, sbuf>) {
  nki.dma_copy(dst=%s, src=%h)
  nki.memset(dst=%longest, value=0.0)
  // expected-error @below {{dst of memset has 65536 free elements, but an engine walks at most 65535 [free-size]}}
  nki.memset(dst=%s, value=0.0)
  func.return
}
