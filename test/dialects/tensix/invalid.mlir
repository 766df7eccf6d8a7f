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
      // expected-error @+1 {{there is no typecast from bf16 to f32}}
      tensix.typecast bf16 to f32 dst[0]
    }
  }
  func.return
}
