// RUN: tilec-opt %s --split-input-file --verify-diagnostics

func.func @main(%x: tensor<32x32xbf16>) {
  tensix.program {
    %a = cb.buffer 2 x bf16
    // expected-error @+1 {{must be inside a tensix.kernel}}
    cb.reserve_back %a, 1
  }
  func.return
}

// -----

func.func @main(%x: tensor<32x32xbf16>) {
  tensix.program {
    %a = cb.buffer 2 x bf16
    // expected-error @+1 {{this buffer has 6144 bytes, but the one it shares has 4096}}
    %b = cb.buffer 3 x bf16 shares %a
  }
  func.return
}

// -----

func.func @main(%x: tensor<32x32xbf16>) {
  tensix.program {
    %a = cb.buffer 2 x bf16
    // expected-error @+1 {{core [0, 1] is not among the program's cores, [0, 0]}}
    tensix.kernel reader on [0, 1] {
    }
  }
  func.return
}

// -----

func.func @main(%x: tensor<32x32xbf16>) {
  tensix.program {
    %a = cb.buffer 2 x bf16
    // expected-error @+1 {{whose grid is 8x8}}
    tensix.kernel reader on [8, 0] {
    }
  }
  func.return
}

// -----

func.func @main(%x: tensor<32x32xbf16>) {
  tensix.program {
    %a = cb.buffer 2 x bf16
    tensix.kernel reader {
      // expected-error @+1 {{tensix.tile_regs_acquire cannot run in this kernel}}
      tensix.tile_regs_acquire
    }
  }
  func.return
}

// -----

func.func @main(%x: tensor<32x32xbf16>) {
  tensix.program {
    %a = cb.buffer 2 x bf16
    tensix.kernel compute {
      // expected-error @+1 {{noc.async_read_barrier cannot run in this kernel}}
      noc.async_read_barrier
    }
  }
  func.return
}

// -----

func.func @main(%x: tensor<32x32xbf16>) {
  tensix.program {
    %a = cb.buffer 2 x bf16
    tensix.kernel reader {
      // expected-error @+1 {{must be directly inside a tensix.program}}
      %b = cb.buffer 1 x f32
    }
  }
  func.return
}

// -----

func.func @main(%x: tensor<32x32xbf16>) {
  tensix.program {
    %a = cb.buffer 2 x bf16
    tensix.kernel reader {
      // expected-error @+1 {{cb.push_back needs a cb.buffer as its buffer}}
      cb.push_back %x, 1
    }
  }
  func.return
}

// -----

func.func @main(%x: tensor<32x32xbf16>) {
  tensix.program {
    %a = cb.buffer 2 x bf16
    tensix.kernel reader {
      // expected-error @+1 {{needs the result of cb.get_write_ptr, cb.get_read_ptr or cb.scratch as its pointer}}
      noc.async_read %x[0] -> %a, 64
    }
  }
  func.return
}

// -----

func.func @main(%x: tensor<32x32xbf16>) {
  tensix.program {
    %a = cb.buffer 2 x bf16
    tensix.kernel reader {
      // expected-error @+1 {{but this argument has 2 entries}}
      %n = tensix.runtime_arg "n" = [1, 2]
    }
  }
  func.return
}

// -----

func.func @main(%x: tensor<32x32xbf16>) {
  tensix.program {
    %a = cb.buffer 2 x bf16
    tensix.kernel reader {
      // expected-error @+1 {{a kernel cannot hold this arith.constant}}
      %f = arith.constant 1.0 : f32
    }
  }
  func.return
}

// -----

func.func @main(%x: tensor<32x32xbf16>) {
  tensix.program {
    %a = cb.buffer 2 x bf16
    tensix.kernel reader {
      // expected-error @+1 {{do not match its operands}}
      "cb.push_back"(%a) <{fields = {buffer, pages}}> : (!cb.buffer) -> ()
    }
  }
  func.return
}

// -----

func.func @main(%x: tensor<32x32xbf16>) {
  tensix.program {
    %a = cb.buffer 2 x bf16
    tensix.kernel reader {
      // expected-error @+1 {{needs a whole number from 0 to 4294967295, or an index value as its pages}}
      "cb.push_back"(%a) <{fields = {buffer, pages = -1}}> : (!cb.buffer) -> ()
    }
  }
  func.return
}

// -----

func.func @main(%x: tensor<32x32xbf16>) {
  tensix.program {
    %a = cb.buffer 2 x bf16
    tensix.kernel compute {
      // expected-error @+1 {{tensix.sfpu_unary cannot compute add}}
      tensix.sfpu_unary add dst[0]
    }
  }
  func.return
}

// -----

func.func @main(%x: tensor<32x32xbf16>) {
  tensix.program {
    %a = cb.buffer 2 x bf16
    tensix.kernel compute {
      // expected-error @+1 {{2 tiles do not divide a row of 3}}
      tensix.pack_untilize_block %a -> %a, 2 of 3
    }
  }
  func.return
}

// -----

func.func @main(%x: tensor<32x32xbf16>) {
  tensix.program {
    %a = cb.buffer 2 x bf16
    tensix.kernel compute {
      // expected-error @+1 {{rows need an `at`}}
      tensix.pack dst[0] -> %a rows 2
    }
  }
  func.return
}

// -----

func.func @main(%x: tensor<32x32xbf16>) {
  tensix.program {
    %a = cb.buffer 2 x bf16
    tensix.kernel compute {
      // expected-error @+1 {{relu has no `approximate`}}
      tensix.sfpu_unary relu dst[0] approximate
    }
  }
  func.return
}

// -----

func.func @main() {
  tensix.program {
    %a = cb.buffer 2 x bf16
    tensix.kernel compute {
      // expected-error @+1 {{only a `max row` of consecutive tiles}}
      tensix.reduce sum row %a[0], %a[0] -> dst[0] fast
    }
  }
  func.return
}

// -----

func.func @main() {
  tensix.program {
    %a = cb.buffer 2 x bf16
    tensix.kernel compute {
      // expected-error @+1 {{a fast tilize needs a width of at least 2}}
      tensix.tilize_block %a -> %a, 1 fast
    }
  }
  func.return
}

// -----

func.func @main() {
  tensix.program {
    %a = cb.buffer 2 x bf16
    tensix.kernel compute {
      // expected-error @+1 {{tile 1 does not start a block of 2}}
      tensix.tilize_block %a -> %a, 2 input_tile 1
    }
  }
  func.return
}

// -----

func.func @main() {
  tensix.program {
    %a = cb.buffer 2 x bf16
    tensix.kernel compute {
      // expected-error @+1 {{exp is not opaque}}
      tensix.opaque_init "exp"
    }
  }
  func.return
}

// -----

func.func @main(%x: tensor<32x32xbf16>) {
  tensix.program {
    // expected-error @+1 {{core [0, 1] is not among the program's cores}}
    %a = cb.buffer 1 x bf16 on [0, 1]
  }
  func.return
}

// -----

func.func @main(%x: tensor<32x32xbf16>) {
  tensix.program {
    %a = cb.buffer 1 x bf16
    // expected-error @+1 {{this scratch has 4096 bytes, but the buffer it shares has 2048}}
    %b = cb.scratch 4096 shares %a
  }
  func.return
}

// -----

func.func @main(%x: tensor<32x32xbf16>) {
  tensix.program {
    %a = cb.buffer 1 x bf16
    // expected-error @+1 {{takes no index}}
    %b = cb.scratch 16 index 3 shares %a
  }
  func.return
}

// -----

func.func @main(%x: tensor<32x32xbf16>) {
  tensix.program {
    // expected-error @+1 {{has no shards in L1 to lie over}}
    %b = cb.scratch 16 over %x
  }
  func.return
}

// -----

func.func @main(%x: tensor<32x32xbf16>) {
  tensix.program {
    // expected-error @+1 {{`over` says where the bytes are}}
    %b = cb.buffer 1 x bf16 address 131072 over %x
  }
  func.return
}

// -----

func.func @main(%x: tensor<32x32xbf16>) {
  tensix.program {
    // expected-error @+1 {{`offset` counts into a shard}}
    %b = cb.scratch 16 offset 16
  }
  func.return
}

// -----

func.func @main(%x: tensor<32x32xbf16>) {
  tensix.program {
    // expected-error @+1 {{a compute kernel has no NoC}}
    tensix.kernel compute noc 0 {}
  }
  func.return
}

// -----

func.func @main(%x: tensor<32x32xbf16>) {
  tensix.program {
    %s = noc.semaphore
    tensix.kernel reader {
      // expected-error @+1 {{a chip has NoCs 0 and 1, not 2}}
      noc.async_read_barrier noc 2
    }
  }
  func.return
}

// -----

func.func @main(%x: tensor<32x32xbf16>) {
  tensix.program {
    %s = noc.semaphore
    tensix.kernel reader {
      // expected-error @+1 {{transaction ids run from 0 to 15}}
      noc.async_read_barrier transaction 16
    }
  }
  func.return
}

// -----

func.func @main(%x: tensor<32x32xbf16>) {
  tensix.program {
    %s = noc.semaphore
    tensix.kernel reader {
      // expected-error @+1 {{only acknowledged writes are counted by id}}
      noc.async_writes_flushed transaction 1 posted
    }
  }
  func.return
}

// -----

func.func @main(%x: tensor<32x32xbf16>) {
  tensix.program {
    %s = noc.semaphore
    tensix.kernel reader {
      // expected-error @+1 {{an increment cannot loop back}}
      noc.semaphore_inc_multicast %s on [0:1, 0:1], 1 dests 1 loopback
    }
  }
  func.return
}

// -----

func.func @main() {
  // expected-error @+1 {{make 3x1 shards, but height [32, 64] on [0, 0:2] has room for 2x1}}
  %t = tile.alloc : tensor<96x64xbf16, #tile.placed<l1, height [32, 64] on [0, 0:2]>>
  func.return
}

// -----

func.func @main() {
  // expected-error @+1 {{is not whole tiles}}
  %t = tile.alloc : tensor<64x64xbf16, #tile.placed<tiled, l1, width [64, 48] on [0, 0:2]>>
  func.return
}

// -----

func.func @main() {
  // expected-error @+1 {{block shards lie on one rectangle}}
  %t = tile.alloc : tensor<64x64xbf16, #tile.placed<l1, block [64, 32] on [0, 0], [1, 1]>>
  func.return
}

// -----

func.func @main() {
  // expected-error @+1 {{overlap}}
  %t = tile.alloc : tensor<64x64xbf16, #tile.placed<l1, width [64, 32] on [0, 0], [0, 0:2]>>
  func.return
}

// -----

func.func @main() {
  // expected-error @+1 {{DRAM has no banks [0:2, 0]}}
  %t = tile.alloc : tensor<64x64xbf16, #tile.placed<dram, width [64, 32] on [0:2, 0]>>
  func.return
}

// -----

func.func @main() {
  // expected-error @+1 {{a tensor is interleaved in DRAM unless it says otherwise}}
  %t = tile.alloc : tensor<64x64xbf16, #tile.placed<dram>>
  func.return
}

// -----

func.func @main(%x: tensor<8x8xf32, #tile.placed<l1>>) {
  // expected-error @+1 {{only Tensix kernels can use tensor<8x8xf32, #tile.placed<l1>>}}
  %y = tile.exp %x : tensor<8x8xf32, #tile.placed<l1>>
  func.return
}

// -----

func.func @main() {
  tensix.program {
    %zeros = cb.scratch 512 zeros
    tensix.kernel reader {
      // expected-error @+1 {{the firmware's zeros may only be read}}
      noc.local_store 1 -> %zeros
    }
  }
  func.return
}

// -----

func.func @main() {
  tensix.program {
    // expected-error @+1 {{the firmware keeps 512 bytes of zeros, not 1024}}
    %zeros = cb.scratch 1024 zeros
  }
  func.return
}

// -----

func.func @main() {
  tensix.program on [0, 0:2] {
    %a = cb.buffer 1 x bf16 on [0, 0]
    // expected-error @+1 {{core [0, 1] is not among the shared buffer's cores, [0, 0]}}
    %bytes = cb.scratch 16 shares %a on [0, 1]
  }
  func.return
}
