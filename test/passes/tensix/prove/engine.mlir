// RUN: tilec-opt %s --split-input-file --verify-diagnostics -p tensix-prove

// A sub-block of 16 tiles.
// https://github.com/tenstorrent/tt-metal/issues/14222
func.func @main() {
  tensix.program dest bf16 {
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %in = cb.buffer 16 x bf16
    tensix.kernel reader {
      cb.reserve_back %in, 16
      cb.push_back %in, 16
    }
    tensix.kernel compute {
      %width = tensix.compile_arg "width" = 16
      tensix.hw_startup %in, %in -> %in
      tensix.copy_init %in
      cb.wait_front %in, 16
      tensix.tile_regs_acquire
      scf.for %i = %c0 to %width step %c1 {
        // expected-error@below {{this uses DST slot 8, but a section holds 8 bf16 tiles [dst-overflow]}}
        tensix.copy %in[%i] -> dst[%i]
      }
      tensix.tile_regs_commit
      tensix.tile_regs_wait
      tensix.tile_regs_release
      cb.pop_front %in, 16
    }
  }
  func.return
}

// -----

// A section holds 8 of bf16.
func.func @main() {
  tensix.program dest bf16 {
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %in = cb.buffer 16 x bf16
    tensix.kernel reader {
      cb.reserve_back %in, 16
      cb.push_back %in, 16
    }
    tensix.kernel compute {
      %width = tensix.compile_arg "width" = 8
      tensix.hw_startup %in, %in -> %in
      tensix.copy_init %in
      cb.wait_front %in, 16
      tensix.tile_regs_acquire
      scf.for %i = %c0 to %width step %c1 {
        tensix.copy %in[%i] -> dst[%i]
      }
      tensix.tile_regs_commit
      tensix.tile_regs_wait
      tensix.tile_regs_release
      cb.pop_front %in, 16
    }
  }
  func.return
}

// -----

// Two f32 additions with three slots each, as if a section held 8.
// https://github.com/tenstorrent/tt-mlir/issues/5023
func.func @main() {
  tensix.program {
    %in = cb.buffer 4 x f32
    tensix.kernel reader {
      cb.reserve_back %in, 4
      cb.push_back %in, 4
    }
    tensix.kernel compute {
      tensix.hw_startup %in, %in -> %in
      tensix.copy_init %in
      tensix.sfpu_init add
      cb.wait_front %in, 4
      tensix.tile_regs_acquire
      tensix.copy %in[0] -> dst[0] count 4
      // expected-error@below {{this uses DST slot 5, but a section holds 4 f32 tiles [dst-overflow]}}
      tensix.sfpu_binary add dst[0], dst[2] -> dst[4] count 2
      tensix.tile_regs_commit
      tensix.tile_regs_wait
      tensix.tile_regs_release
      cb.pop_front %in, 4
    }
  }
  func.return
}

// -----

// Each sum takes the place of an operand.
func.func @main() {
  tensix.program {
    %in = cb.buffer 4 x f32
    tensix.kernel reader {
      cb.reserve_back %in, 4
      cb.push_back %in, 4
    }
    tensix.kernel compute {
      tensix.hw_startup %in, %in -> %in
      tensix.copy_init %in
      tensix.sfpu_init add
      cb.wait_front %in, 4
      tensix.tile_regs_acquire
      tensix.copy %in[0] -> dst[0] count 4
      tensix.sfpu_binary add dst[0], dst[2] -> dst[0] count 2
      tensix.tile_regs_commit
      tensix.tile_regs_wait
      tensix.tile_regs_release
      cb.pop_front %in, 4
    }
  }
  func.return
}

// -----

// The init is right on the first trip only.
func.func @main() {
  tensix.program {
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %c1000000000 = arith.constant 1000000000 : index
    %in = cb.buffer 1 x bf16
    tensix.kernel compute {
      tensix.hw_startup %in, %in -> %in
      tensix.sfpu_init log
      scf.for %i = %c0 to %c1000000000 step %c1 {
        tensix.tile_regs_acquire
        tensix.fill 1.0 -> dst[0]
        // expected-error@below {{[missing-init]}}
        tensix.sfpu_unary log dst[0]
        tensix.sfpu_init exp
        tensix.sfpu_unary exp dst[0]
        tensix.tile_regs_commit
        tensix.tile_regs_wait
        tensix.tile_regs_release
      }
    }
  }
  func.return
}

// -----

// It is inside the loop.
func.func @main() {
  tensix.program {
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %c1000000000 = arith.constant 1000000000 : index
    %in = cb.buffer 1 x bf16
    tensix.kernel compute {
      tensix.hw_startup %in, %in -> %in
      scf.for %i = %c0 to %c1000000000 step %c1 {
        tensix.tile_regs_acquire
        tensix.sfpu_init fill
        tensix.fill 1.0 -> dst[0]
        tensix.sfpu_init exp
        tensix.sfpu_unary exp dst[0]
        tensix.tile_regs_commit
        tensix.tile_regs_wait
        tensix.tile_regs_release
      }
    }
  }
  func.return
}

// -----

// An opaque op under its own init, under that of a known function, and under any.
func.func @main() {
  tensix.program {
    %in = cb.buffer 1 x bf16
    tensix.kernel compute {
      tensix.hw_startup %in, %in -> %in
      tensix.tile_regs_acquire
      tensix.opaque_init "rand"
      tensix.opaque "rand_tile" -> dst[0] needs "rand"
      tensix.sfpu_init relu
      tensix.opaque "relu_tile_int32" from 0 -> dst[1] needs "relu"
      tensix.opaque "mine" from 0, 1 -> dst[2]
      tensix.tile_regs_commit
      tensix.tile_regs_wait
      tensix.tile_regs_release
    }
  }
  func.return
}

// -----

// Another init is in force, and a slot is unwritten.
func.func @main() {
  tensix.program {
    %in = cb.buffer 1 x bf16
    tensix.kernel compute {
      tensix.hw_startup %in, %in -> %in
      tensix.tile_regs_acquire
      tensix.opaque_init "rand"
      // expected-error @below {{with family gelu, but the one in force has rand}}
      tensix.opaque "gelu_tile" -> dst[0] needs "gelu"
      // expected-error @below {{reads DST slot 1, which nothing has written}}
      tensix.opaque "mine" from 0, 1 -> dst[2]
      tensix.tile_regs_commit
      tensix.tile_regs_wait
      tensix.tile_regs_release
    }
  }
  func.return
}

// -----

// The packer may wait before the commit.
func.func @main() {
  tensix.program {
    %in = cb.buffer 1 x bf16
    tensix.kernel compute {
      tensix.hw_startup %in, %in -> %in
      tensix.tile_regs_acquire
      tensix.tile_regs_wait
      tensix.tile_regs_commit
      tensix.tile_regs_wait
      tensix.tile_regs_release
    }
  }
  func.return
}

// -----

// But then it cannot push what math waits for.
func.func @main() {
  tensix.program {
    %in = cb.buffer 1 x bf16
    tensix.kernel compute {
      tensix.hw_startup %in, %in -> %in
      tensix.tile_regs_acquire
      // expected-error @below {{has no committed section to wait for}}
      tensix.tile_regs_wait
      cb.reserve_back %in, 1
      cb.push_back %in, 1
      cb.wait_front %in, 1
      cb.pop_front %in, 1
      tensix.tile_regs_commit
      tensix.tile_regs_wait
      tensix.tile_regs_release
    }
  }
  func.return
}

// -----

// A second wait must not hide a missing release.
func.func @main() {
  tensix.program {
    %in = cb.buffer 1 x bf16
    tensix.kernel compute {
      tensix.hw_startup %in, %in -> %in
      tensix.tile_regs_acquire
      tensix.tile_regs_commit
      tensix.tile_regs_wait
      tensix.tile_regs_acquire
      tensix.tile_regs_commit
      // expected-error @below {{comes before the last is released}}
      tensix.tile_regs_wait
      tensix.tile_regs_release
    }
  }
  func.return
}

// -----

// A broadcast leaves nothing behind.
func.func @main() {
  tensix.program {
    %in = cb.buffer 1 x bf16
    tensix.kernel compute {
      tensix.hw_startup %in, %in -> %in
      tensix.broadcast_init column %in
      tensix.copy_init %in
    }
  }
  func.return
}

// -----

// A reduction leaves its mask on the packer.
func.func @main() {
  tensix.program {
    %in = cb.buffer 1 x bf16
    tensix.kernel compute {
      tensix.hw_startup %in, %in -> %in
      tensix.reduce_init max row %in, %in -> %in
      tensix.copy_init %in
      cb.reserve_back %in, 1
      tensix.tile_regs_acquire
      tensix.tile_regs_commit
      tensix.tile_regs_wait
      // expected-error @below {{runs with tensix.reduce_init still in force}}
      tensix.pack dst[0] -> %in
      tensix.tile_regs_release
    }
  }
  func.return
}

// -----

// Whole words need a wide DST.
func.func @main() {
  tensix.program dest bf16 {
    %in = cb.buffer 1 x u32
    tensix.kernel compute {
      tensix.hw_startup %in, %in -> %in
      cb.reserve_back %in, 1
      tensix.tile_regs_acquire
      tensix.tile_regs_commit
      tensix.tile_regs_wait
      // expected-error @below {{holds u32, but DST has 16 bits}}
      tensix.pack dst[0] -> %in
      tensix.tile_regs_release
    }
  }
  func.return
}

// -----

// A vector init may come before the start-up, and outlasts a fill unless it is approximate.
func.func @main() {
  tensix.program {
    %in = cb.buffer 1 x bf16
    tensix.kernel compute {
      tensix.sfpu_init exp
      tensix.hw_startup %in, %in -> %in
      tensix.tile_regs_acquire
      tensix.sfpu_init fill
      tensix.fill 1.0 -> dst[0]
      tensix.sfpu_unary exp dst[0]
      tensix.sfpu_init tanh approximate
      tensix.fill 1.0 -> dst[0]
      // expected-error @below {{with function tanh, but the one in force has fill}}
      tensix.sfpu_unary tanh dst[0] approximate
      tensix.tile_regs_commit
      tensix.tile_regs_wait
      tensix.tile_regs_release
    }
  }
  func.return
}
