// RUN: tilec-opt %s -p nki-verify --split-input-file --verify-diagnostics
// Live SBUF bytes in each partition, live PSUM banks, and the unrolled size.

func.func @full_to_the_byte() {
  nki.kernel {
    %a = nki.ndarray : !nki.tile<128x24000xf32, sbuf>
    %b = nki.ndarray : !nki.tile<128x24000xf32, sbuf>
    %v = nki.ndarray : !nki.tile<128x1152xf32, sbuf>
    nki.memset(dst=%v, value=0.0)
    // expected-warning @below {{196608 bytes of each SBUF partition here, and AWS's compiler may leave a kernel only 180224}}
    nki.tensor_tensor(dst=%b, data1=%a, data2=%a, op=add)
    nki.memset(dst=%v, value=1.0)
  }
  func.return
}

// -----

func.func @one_element_more() {
  nki.kernel {
    %a = nki.ndarray : !nki.tile<128x24000xf32, sbuf>
    %b = nki.ndarray : !nki.tile<128x24000xf32, sbuf>
    %v = nki.ndarray : !nki.tile<128x1153xf32, sbuf>
    nki.memset(dst=%v, value=0.0)
    // expected-error @below {{fix: free 4 bytes}}
    nki.tensor_tensor(dst=%b, data1=%a, data2=%a, op=add)
    nki.memset(dst=%v, value=1.0)
  }
  func.return
}

// -----

// https://github.com/aws-neuron/aws-neuron-sdk/issues/1060: there, found late in compilation.
func.func @reported_overflow() {
  nki.kernel {
    %a = nki.ndarray : !nki.tile<128x24642xf32, sbuf>
    %b = nki.ndarray : !nki.tile<128x24642xf32, sbuf>
    // expected-note @below {{takes 888 bytes}}
    %v = nki.ndarray : !nki.tile<128x222xf32, sbuf>
    nki.memset(dst=%v, value=0.0)
    // expected-error @below {{3 live tiles take 198024 bytes of each SBUF partition here, but trn1 has 196608}}
    nki.tensor_tensor(dst=%b, data1=%a, data2=%a, op=add)
    nki.memset(dst=%v, value=1.0)
  }
  func.return
}

// -----

builtin.module attributes {tile.target = "trn2"} {
  func.func @room_on_the_next_chip() {
    nki.kernel {
      %a = nki.ndarray : !nki.tile<128x24642xf32, sbuf>
      %b = nki.ndarray : !nki.tile<128x24642xf32, sbuf>
      %v = nki.ndarray : !nki.tile<128x222xf32, sbuf>
      nki.memset(dst=%v, value=0.0)
      nki.tensor_tensor(dst=%b, data1=%a, data2=%a, op=add)
      nki.memset(dst=%v, value=1.0)
    }
    func.return
  }
}

// -----

func.func @one_after_the_other() {
  nki.kernel {
    %a = nki.ndarray : !nki.tile<128x30000xf32, sbuf>
    %b = nki.ndarray : !nki.tile<128x30000xf32, sbuf>
    nki.memset(dst=%a, value=0.0)
    nki.memset(dst=%b, value=0.0)
  }
  func.return
}

// -----

func.func @alive_around_the_loop() {
  nki.kernel {
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %c2 = arith.constant 2 : index
    %a = nki.ndarray : !nki.tile<128x30000xf32, sbuf>
    nki.memset(dst=%a, value=1.0)
    scf.for %i = %c0 to %c2 step %c1 {
      nki.reciprocal(dst=%a, data=%a)
      %b = nki.ndarray : !nki.tile<128x30000xf32, sbuf>
      // expected-error @below {{take 240000 bytes}}
      nki.memset(dst=%b, value=0.0)
    }
  }
  func.return
}

// -----

func.func @eight_banks() {
  nki.kernel {
    %p0 = nki.ndarray : !nki.tile<128x1xf32, psum>
    %p1 = nki.ndarray : !nki.tile<128x1xf32, psum>
    %p2 = nki.ndarray : !nki.tile<128x1xf32, psum>
    %p3 = nki.ndarray : !nki.tile<128x1xf32, psum>
    %p4 = nki.ndarray : !nki.tile<128x1xf32, psum>
    %p5 = nki.ndarray : !nki.tile<128x1xf32, psum>
    %p6 = nki.ndarray : !nki.tile<128x1xf32, psum>
    %p7 = nki.ndarray : !nki.tile<128x1xf32, psum>
    nki.memset(dst=%p0, value=0.0)
    nki.memset(dst=%p1, value=0.0)
    nki.memset(dst=%p2, value=0.0)
    nki.memset(dst=%p3, value=0.0)
    nki.memset(dst=%p4, value=0.0)
    nki.memset(dst=%p5, value=0.0)
    nki.memset(dst=%p6, value=0.0)
    nki.tensor_copy(dst=%p7, src=%p0)
    nki.tensor_copy(dst=%p0, src=%p1)
    nki.tensor_copy(dst=%p0, src=%p2)
    nki.tensor_copy(dst=%p0, src=%p3)
    nki.tensor_copy(dst=%p0, src=%p4)
    nki.tensor_copy(dst=%p0, src=%p5)
    nki.tensor_copy(dst=%p0, src=%p6)
  }
  func.return
}

// -----

func.func @nine_banks() {
  nki.kernel {
    %p0 = nki.ndarray : !nki.tile<128x1xf32, psum>
    %p1 = nki.ndarray : !nki.tile<128x1xf32, psum>
    %p2 = nki.ndarray : !nki.tile<128x1xf32, psum>
    %p3 = nki.ndarray : !nki.tile<128x1xf32, psum>
    %p4 = nki.ndarray : !nki.tile<128x1xf32, psum>
    %p5 = nki.ndarray : !nki.tile<128x1xf32, psum>
    %p6 = nki.ndarray : !nki.tile<128x1xf32, psum>
    %p7 = nki.ndarray : !nki.tile<128x1xf32, psum>
    %p8 = nki.ndarray : !nki.tile<128x1xf32, psum>
    nki.memset(dst=%p0, value=0.0)
    nki.memset(dst=%p1, value=0.0)
    nki.memset(dst=%p2, value=0.0)
    nki.memset(dst=%p3, value=0.0)
    nki.memset(dst=%p4, value=0.0)
    nki.memset(dst=%p5, value=0.0)
    nki.memset(dst=%p6, value=0.0)
    nki.memset(dst=%p7, value=0.0)
    // expected-error @below {{live tiles take 9 PSUM banks here, but trn1 has 8}}
    nki.tensor_copy(dst=%p8, src=%p0)
    nki.tensor_copy(dst=%p0, src=%p1)
    nki.tensor_copy(dst=%p0, src=%p2)
    nki.tensor_copy(dst=%p0, src=%p3)
    nki.tensor_copy(dst=%p0, src=%p4)
    nki.tensor_copy(dst=%p0, src=%p5)
    nki.tensor_copy(dst=%p0, src=%p6)
    nki.tensor_copy(dst=%p0, src=%p7)
  }
  func.return
}

// -----

builtin.module attributes {tile.target = "trn3"} {
  func.func @nine_banks_in_two_tiles() {
    nki.kernel {
      %wide = nki.ndarray : !nki.tile<128x4096xf32, psum>
      %sums = nki.ndarray : !nki.tile<128x1xf32, psum>
      // expected-error @below {{9 PSUM banks}}
      nki.tensor_reduce(dst=%sums, op=add, data=%wide, axis=1)
    }
    func.return
  }
}

// -----

// https://github.com/aws-neuron/aws-neuron-sdk/issues/1374: compile time follows the unrolled size.
func.func @unrolled() {
  // expected-remark @below {{this kernel unrolls to 134,217,729 instructions}}
  nki.kernel {
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %c4096 = arith.constant 4096 : index
    %c32768 = arith.constant 32768 : index
    %t = nki.ndarray : !nki.tile<128x8xf32, sbuf>
    nki.memset(dst=%t, value=1.0)
    scf.for %i = %c0 to %c32768 step %c1 {
      scf.for %j = %c0 to %c4096 step %c1 {
        nki.reciprocal(dst=%t, data=%t)
      }
    }
  }
  func.return
}

// -----

func.func @store_into_an_input(%x: tensor<128x8xf32>) {
  nki.kernel {
    %t = nki.ndarray : !nki.tile<128x8xf32, sbuf>
    // expected-error @below {{inputs and constants are read-only}}
    nki.dma_copy(dst=%x, src=%t)
  }
  func.return
}

// -----

func.func @tile_argument(%t: !nki.tile<8x8xf32, sbuf>) {
  nki.kernel {
    // expected-error @below {{a tile from outside the kernel}}
    nki.memset(dst=%t, value=0.0)
  }
  func.return
}

// -----

func.func @table_in_an_input(%x: tensor<4xi32>) {
  nki.kernel {
    // expected-error @below {{its tensor must be a tile.constant}}
    %n = tile.lookup %x[0] : tensor<4xi32>
  }
  func.return
}

// -----

func.func @not_lowered() {
  nki.kernel {
    // expected-error @below {{a NeuronCore kernel cannot hold tile.fill}}
    %b = tile.fill 0.0 : tensor<8x8xf32>
  }
  func.return
}

// -----

func.func @carried_index() {
  nki.kernel {
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %c2 = arith.constant 2 : index
    // expected-error @below {{cannot carry values}}
    %n = scf.for %i = %c0 to %c2 step %c1 iter_args(%m = %c0) -> (index) {
      scf.yield %i : index
    }
  }
  func.return
}

// -----

func.func @endless() {
  nki.kernel {
    %c0 = arith.constant 0 : index
    %c2 = arith.constant 2 : index
    // expected-error @below {{this loop's step is 0}}
    scf.for %i = %c0 to %c2 step %c0 {
      %t = nki.ndarray : !nki.tile<128x8xf32, sbuf>
      nki.memset(dst=%t, value=0.0)
    }
  }
  func.return
}
