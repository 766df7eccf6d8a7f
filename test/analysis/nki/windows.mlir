// RUN: tilec-opt %s -p nki-verify --split-input-file --verify-diagnostics
// Start partitions and slice bounds, over every iteration.

func.func @legal_starts() {
  nki.kernel {
    %t = nki.ndarray : !nki.tile<128x8xf32, sbuf>
    %w32_96 = nki.slice %t[96, 0] : !nki.tile<128x8xf32, sbuf> -> !nki.tile<32x8xf32, sbuf>
    nki.memset(dst=%w32_96, value=0.0)
    %w32_32 = nki.slice %t[32, 0] : !nki.tile<128x8xf32, sbuf> -> !nki.tile<32x8xf32, sbuf>
    nki.memset(dst=%w32_32, value=0.0)
    %w33_64 = nki.slice %t[64, 0] : !nki.tile<128x8xf32, sbuf> -> !nki.tile<33x8xf32, sbuf>
    nki.memset(dst=%w33_64, value=0.0)
    %w64_64 = nki.slice %t[64, 0] : !nki.tile<128x8xf32, sbuf> -> !nki.tile<64x8xf32, sbuf>
    nki.memset(dst=%w64_64, value=0.0)
    %w65_0 = nki.slice %t[0, 0] : !nki.tile<128x8xf32, sbuf> -> !nki.tile<65x8xf32, sbuf>
    nki.memset(dst=%w65_0, value=0.0)
  }
  func.return
}

// -----

func.func @one_past_a_quadrant() {
  nki.kernel {
    %t = nki.ndarray : !nki.tile<128x8xf32, sbuf>
    %w32_1 = nki.slice %t[1, 0] : !nki.tile<128x8xf32, sbuf> -> !nki.tile<32x8xf32, sbuf>
    // expected-error @below {{dst of memset starts at partition 1, but an access of 32 partitions must start at 0 or 32 or 64 or 96}}
    nki.memset(dst=%w32_1, value=0.0)
  }
  func.return
}

// -----

func.func @one_more_than_a_quadrant() {
  nki.kernel {
    %t = nki.ndarray : !nki.tile<128x8xf32, sbuf>
    %w33_32 = nki.slice %t[32, 0] : !nki.tile<128x8xf32, sbuf> -> !nki.tile<33x8xf32, sbuf>
    // expected-error @below {{an access of 33 partitions must start at 0 or 64}}
    nki.memset(dst=%w33_32, value=0.0)
  }
  func.return
}

// -----

func.func @one_more_than_a_half() {
  nki.kernel {
    %t = nki.ndarray : !nki.tile<128x8xf32, sbuf>
    %w65_32 = nki.slice %t[32, 0] : !nki.tile<128x8xf32, sbuf> -> !nki.tile<65x8xf32, sbuf>
    // expected-error @below {{an access of 65 partitions must start at 0 [start-partition]}}
    nki.memset(dst=%w65_32, value=0.0)
  }
  func.return
}

// -----

func.func @every_quadrant() {
  nki.kernel {
    %c0 = arith.constant 0 : index
    %c32 = arith.constant 32 : index
    %c128 = arith.constant 128 : index
    %t = nki.ndarray : !nki.tile<128x8xf32, sbuf>
    scf.for %i = %c0 to %c128 step %c32 {
      %w = nki.slice %t[%i, 0] : !nki.tile<128x8xf32, sbuf> -> !nki.tile<1x8xf32, sbuf>
      nki.memset(dst=%w, value=0.0)
    }
  }
  func.return
}

// -----

// https://github.com/aws-neuron/aws-neuron-sdk/issues/1055: a loop index as the start partition.
func.func @every_partition() {
  nki.kernel {
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %c128 = arith.constant 128 : index
    %t = nki.ndarray : !nki.tile<128x8xf32, sbuf>
    // expected-note @below {{when this loop's index is 1}}
    scf.for %i = %c0 to %c128 step %c1 {
      %w = nki.slice %t[%i, 0] : !nki.tile<128x8xf32, sbuf> -> !nki.tile<1x8xf32, sbuf>
      // expected-error @below {{starts at partition 1}}
      nki.memset(dst=%w, value=0.0)
    }
  }
  func.return
}

// -----

func.func @dma_starts_anywhere(%x: tensor<1x8xf32>) {
  nki.kernel {
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %c128 = arith.constant 128 : index
    %t = nki.ndarray : !nki.tile<128x8xf32, sbuf>
    scf.for %i = %c0 to %c128 step %c1 {
      %w = nki.slice %t[%i, 0] : !nki.tile<128x8xf32, sbuf> -> !nki.tile<1x8xf32, sbuf>
      nki.dma_copy(dst=%w, src=%x)
    }
  }
  func.return
}

// -----

func.func @only_the_last_iteration() {
  %starts = tile.constant dense<[0, 32, 64, 48]> : tensor<4xi32>
  nki.kernel {
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %c4 = arith.constant 4 : index
    %t = nki.ndarray : !nki.tile<128x8xf32, sbuf>
    scf.for %i = %c0 to %c4 step %c1 {
      %p = tile.lookup %starts[%i] : tensor<4xi32>
      %w = nki.slice %t[%p, 0] : !nki.tile<128x8xf32, sbuf> -> !nki.tile<8x8xf32, sbuf>
      // expected-error @below {{starts at partition 48}}
      nki.memset(dst=%w, value=0.0)
    }
  }
  func.return
}

// -----

func.func @guarded() {
  nki.kernel {
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %c64 = arith.constant 64 : index
    %c200 = arith.constant 200 : index
    %t = nki.ndarray : !nki.tile<128x8xf32, sbuf>
    scf.for %i = %c0 to %c200 step %c1 {
      %w = nki.slice %t[%i, 0] : !nki.tile<128x8xf32, sbuf> -> !nki.tile<8x8xf32, sbuf>
      %aligned = arith.cmpi eq, %i, %c64 : index
      scf.if %aligned {
        nki.memset(dst=%w, value=0.0)
      }
    }
  }
  func.return
}

// -----

func.func @to_the_edge(%x: tensor<384x8xf32>) {
  nki.kernel {
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %c3 = arith.constant 3 : index
    %t = nki.ndarray : !nki.tile<128x8xf32, sbuf>
    scf.for %i = %c0 to %c3 step %c1 {
      %w = nki.slice %x[%i * 128, 0] : tensor<384x8xf32> -> tensor<128x8xf32>
      nki.dma_copy(dst=%t, src=%w)
    }
  }
  func.return
}

// -----

func.func @past_the_edge(%x: tensor<383x8xf32>) {
  nki.kernel {
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %c3 = arith.constant 3 : index
    %t = nki.ndarray : !nki.tile<128x8xf32, sbuf>
    scf.for %i = %c0 to %c3 step %c1 {
      // expected-error @below {{runs from 256 to 383 on axis 0, which has 383 elements}}
      %w = nki.slice %x[%i * 128, 0] : tensor<383x8xf32> -> tensor<128x8xf32>
      nki.dma_copy(dst=%t, src=%w)
    }
  }
  func.return
}

// -----

func.func @past_the_table() {
  %table = tile.constant dense<[0, 1]> : tensor<2xi32>
  nki.kernel {
    // expected-error @below {{which has 2 elements}}
    %p = tile.lookup %table[2] : tensor<2xi32>
  }
  func.return
}

// -----

// https://github.com/aws-neuron/aws-neuron-sdk/issues/1281: legal, though NKI 0.2.0 refused it.
func.func @plane_into_a_column_range(%x: tensor<2x128x512xf32>) {
  nki.kernel {
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %c2 = arith.constant 2 : index
    %t = nki.ndarray : !nki.tile<128x1024xf32, sbuf>
    scf.for %m = %c0 to %c2 step %c1 {
      %from = nki.slice %x[%m, 0, 0] : tensor<2x128x512xf32> -> tensor<128x512xf32>
      %to = nki.slice %t[0, %m * 512] : !nki.tile<128x1024xf32, sbuf> -> !nki.tile<128x512xf32, sbuf>
      nki.dma_copy(dst=%to, src=%from)
    }
  }
  func.return
}
