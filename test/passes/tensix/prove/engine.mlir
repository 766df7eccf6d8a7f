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
      tensix.sfpu_init fill
      scf.for %i = %c0 to %c1000000000 step %c1 {
        tensix.tile_regs_acquire
        // expected-error@below {{[missing-init]}}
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
