// RUN: tilec-opt %s --split-input-file --verify-diagnostics -p tensix-prove

// For each of 64 items, a table that only a run can read says how many blocks there are.
// The consumer takes one page too many.
func.func @main(%table: tensor<64xi32>) {
  // expected-note@below {{that is when the entries of tensor %table are 0}}
  tensix.program {
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %c4 = arith.constant 4 : index
    %c64 = arith.constant 64 : index
    %b = cb.buffer 4 x bf16
    %mine = cb.buffer 1 x i32 page_bytes 256
    %theirs = cb.buffer 1 x i32 page_bytes 256
    tensix.kernel reader {
      scf.for %i = %c0 to %c64 step %c1 {
        cb.reserve_back %theirs, 1
        %theirs_back = cb.get_write_ptr %theirs
        noc.async_read %table[0] -> %theirs_back, 256
        noc.async_read_barrier
        cb.push_back %theirs, 1
        cb.reserve_back %mine, 1
        %mine_back = cb.get_write_ptr %mine
        noc.async_read %table[0] -> %mine_back, 256
        noc.async_read_barrier
        cb.push_back %mine, 1
        cb.wait_front %mine, 1
        %n = cb.read_entry %mine, %table[%i]
        cb.pop_front %mine, 1
        scf.for %j = %c0 to %n step %c1 {
          cb.reserve_back %b, 4
          cb.push_back %b, 4
        }
      }
    }
    tensix.kernel compute {
      scf.for %i = %c0 to %c64 step %c1 {
        cb.wait_front %theirs, 1
        %n = cb.read_entry %theirs, %table[%i]
        cb.pop_front %theirs, 1
        %pages = arith.muli %n, %c4 : index
        %more = arith.addi %pages, %c1 : index
        scf.for %j = %c0 to %more step %c1 {
          // expected-error@below {{[deadlock]}}
          cb.wait_front %b, 1
          cb.pop_front %b, 1
        }
      }
    }
  }
  func.return
}

// -----

// Four single pages for each block of four, whatever the table holds.
func.func @main(%table: tensor<64xi32>) {
  tensix.program {
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %c4 = arith.constant 4 : index
    %c64 = arith.constant 64 : index
    %b = cb.buffer 4 x bf16
    %mine = cb.buffer 1 x i32 page_bytes 256
    %theirs = cb.buffer 1 x i32 page_bytes 256
    tensix.kernel reader {
      scf.for %i = %c0 to %c64 step %c1 {
        cb.reserve_back %theirs, 1
        %theirs_back = cb.get_write_ptr %theirs
        noc.async_read %table[0] -> %theirs_back, 256
        noc.async_read_barrier
        cb.push_back %theirs, 1
        cb.reserve_back %mine, 1
        %mine_back = cb.get_write_ptr %mine
        noc.async_read %table[0] -> %mine_back, 256
        noc.async_read_barrier
        cb.push_back %mine, 1
        cb.wait_front %mine, 1
        %n = cb.read_entry %mine, %table[%i]
        cb.pop_front %mine, 1
        scf.for %j = %c0 to %n step %c1 {
          cb.reserve_back %b, 4
          cb.push_back %b, 4
        }
      }
    }
    tensix.kernel compute {
      scf.for %i = %c0 to %c64 step %c1 {
        cb.wait_front %theirs, 1
        %n = cb.read_entry %theirs, %table[%i]
        cb.pop_front %theirs, 1
        %pages = arith.muli %n, %c4 : index
        scf.for %j = %c0 to %pages step %c1 {
          cb.wait_front %b, 1
          cb.pop_front %b, 1
        }
      }
    }
  }
  func.return
}

// -----

// Two tables may well agree, but nothing says so.
func.func @main(%table: tensor<64xi32>, %other: tensor<64xi32>) {
  tensix.program {
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %b = cb.buffer 4 x bf16
    %mine = cb.buffer 1 x i32 page_bytes 256
    %theirs = cb.buffer 1 x i32 page_bytes 256
    tensix.kernel reader {
      cb.reserve_back %theirs, 1
      %theirs_back = cb.get_write_ptr %theirs
      noc.async_read %other[0] -> %theirs_back, 256
      noc.async_read_barrier
      cb.push_back %theirs, 1
      cb.reserve_back %mine, 1
      %mine_back = cb.get_write_ptr %mine
      noc.async_read %table[0] -> %mine_back, 256
      noc.async_read_barrier
      cb.push_back %mine, 1
      cb.wait_front %mine, 1
      %n = cb.read_entry %mine, %table[0]
      cb.pop_front %mine, 1
      // expected-error@below {{cannot prove that this program ends: how often this runs depends on the entries of tensor %table}}
      scf.for %i = %c0 to %n step %c1 {
        cb.reserve_back %b, 1
        cb.push_back %b, 1
      }
    }
    tensix.kernel compute {
      cb.wait_front %theirs, 1
      %n = cb.read_entry %theirs, %other[0]
      cb.pop_front %theirs, 1
      // expected-note@below {{the compute depends on the entries of tensor %other here}}
      scf.for %i = %c0 to %n step %c1 {
        cb.wait_front %b, 1
        cb.pop_front %b, 1
      }
    }
  }
  func.return
}

// -----

// Two constant tables are read, and do agree.
func.func @main() {
  %lengths = tile.constant dense<[3, 0, 5]> : tensor<3xi32>
  %copy = tile.constant dense<[3, 0, 5]> : tensor<3xi32>
  tensix.program {
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %c3 = arith.constant 3 : index
    %b = cb.buffer 4 x bf16
    %mine = cb.buffer 1 x i32 page_bytes 32
    %theirs = cb.buffer 1 x i32 page_bytes 32
    tensix.kernel reader {
      scf.for %i = %c0 to %c3 step %c1 {
        cb.reserve_back %theirs, 1
        %theirs_back = cb.get_write_ptr %theirs
        noc.async_read %copy[0] -> %theirs_back, 32
        noc.async_read_barrier
        cb.push_back %theirs, 1
        cb.reserve_back %mine, 1
        %mine_back = cb.get_write_ptr %mine
        noc.async_read %lengths[0] -> %mine_back, 32
        noc.async_read_barrier
        cb.push_back %mine, 1
        cb.wait_front %mine, 1
        %n = cb.read_entry %mine, %lengths[%i]
        cb.pop_front %mine, 1
        scf.for %j = %c0 to %n step %c1 {
          cb.reserve_back %b, 1
          cb.push_back %b, 1
        }
      }
    }
    tensix.kernel compute {
      scf.for %i = %c0 to %c3 step %c1 {
        cb.wait_front %theirs, 1
        %n = cb.read_entry %theirs, %copy[%i]
        cb.pop_front %theirs, 1
        scf.for %j = %c0 to %n step %c1 {
          cb.wait_front %b, 1
          cb.pop_front %b, 1
        }
      }
    }
  }
  func.return
}

// -----

// A mask decides whether a block is read, but the consumer always expects one.
func.func @main(%flags: tensor<64x1xf32>) {
  tensix.program {
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %c64 = arith.constant 64 : index
    %b = cb.buffer 4 x bf16
    %mine = cb.buffer 1 x i32 page_bytes 32
    %theirs = cb.buffer 1 x i32 page_bytes 32
    tensix.kernel reader {
      scf.for %i = %c0 to %c64 step %c1 {
        cb.reserve_back %theirs, 1
        %theirs_back = cb.get_write_ptr %theirs
        noc.async_read %flags[%i] -> %theirs_back, 4
        noc.async_read_barrier
        cb.push_back %theirs, 1
        cb.reserve_back %mine, 1
        %mine_back = cb.get_write_ptr %mine
        noc.async_read %flags[%i] -> %mine_back, 4
        noc.async_read_barrier
        cb.push_back %mine, 1
        cb.wait_front %mine, 1
        %n = cb.read_entry %mine, %flags[%i]
        cb.pop_front %mine, 1
        %is_live = arith.cmpi ne, %n, %c0 : index
        scf.if %is_live {
          cb.reserve_back %b, 1
          cb.push_back %b, 1
        }
      }
    }
    tensix.kernel compute {
      scf.for %i = %c0 to %c64 step %c1 {
        cb.wait_front %theirs, 1
        %n = cb.read_entry %theirs, %flags[%i]
        cb.pop_front %theirs, 1
        // expected-error@below {{[deadlock]}}
        cb.wait_front %b, 1
        cb.pop_front %b, 1
      }
    }
  }
  func.return
}

// -----

// A block of zeros stands in for it.
func.func @main(%flags: tensor<64x1xf32>) {
  tensix.program {
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %c64 = arith.constant 64 : index
    %b = cb.buffer 4 x bf16
    %mine = cb.buffer 1 x i32 page_bytes 32
    %theirs = cb.buffer 1 x i32 page_bytes 32
    tensix.kernel reader {
      scf.for %i = %c0 to %c64 step %c1 {
        cb.reserve_back %theirs, 1
        %theirs_back = cb.get_write_ptr %theirs
        noc.async_read %flags[%i] -> %theirs_back, 4
        noc.async_read_barrier
        cb.push_back %theirs, 1
        cb.reserve_back %mine, 1
        %mine_back = cb.get_write_ptr %mine
        noc.async_read %flags[%i] -> %mine_back, 4
        noc.async_read_barrier
        cb.push_back %mine, 1
        cb.wait_front %mine, 1
        %n = cb.read_entry %mine, %flags[%i]
        cb.pop_front %mine, 1
        %is_live = arith.cmpi ne, %n, %c0 : index
        scf.if %is_live {
          cb.reserve_back %b, 1
          cb.push_back %b, 1
        } else {
          cb.reserve_back %b, 1
          %back = cb.get_write_ptr %b
          noc.local_fill 0 -> %back, 2048
          cb.push_back %b, 1
        }
      }
    }
    tensix.kernel compute {
      scf.for %i = %c0 to %c64 step %c1 {
        cb.wait_front %theirs, 1
        %n = cb.read_entry %theirs, %flags[%i]
        cb.pop_front %theirs, 1
        cb.wait_front %b, 1
        cb.pop_front %b, 1
      }
    }
  }
  func.return
}

// -----

// The init is inside a loop that may have no trips.
func.func @main(%table: tensor<64xi32>) {
  tensix.program {
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %b = cb.buffer 4 x bf16
    %mine = cb.buffer 1 x i32 page_bytes 256
    %theirs = cb.buffer 1 x i32 page_bytes 256
    tensix.kernel reader {
      cb.reserve_back %theirs, 1
      %theirs_back = cb.get_write_ptr %theirs
      noc.async_read %table[0] -> %theirs_back, 256
      noc.async_read_barrier
      cb.push_back %theirs, 1
      cb.reserve_back %mine, 1
      %mine_back = cb.get_write_ptr %mine
      noc.async_read %table[0] -> %mine_back, 256
      noc.async_read_barrier
      cb.push_back %mine, 1
      cb.wait_front %mine, 1
      %n = cb.read_entry %mine, %table[0]
      cb.pop_front %mine, 1
    }
    tensix.kernel compute {
      cb.wait_front %theirs, 1
      %n = cb.read_entry %theirs, %table[0]
      cb.pop_front %theirs, 1
      tensix.hw_startup %b, %b -> %b
      scf.for %i = %c0 to %n step %c1 {
        tensix.sfpu_init fill
      }
      tensix.tile_regs_acquire
      // expected-error@below {{[missing-init]}}
      tensix.fill 0.0 -> dst[0]
      tensix.tile_regs_commit
      tensix.tile_regs_wait
      tensix.tile_regs_release
    }
  }
  func.return
}

// -----

// It is before the loop.
func.func @main(%table: tensor<64xi32>) {
  tensix.program {
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %b = cb.buffer 4 x bf16
    %mine = cb.buffer 1 x i32 page_bytes 256
    %theirs = cb.buffer 1 x i32 page_bytes 256
    tensix.kernel reader {
      cb.reserve_back %theirs, 1
      %theirs_back = cb.get_write_ptr %theirs
      noc.async_read %table[0] -> %theirs_back, 256
      noc.async_read_barrier
      cb.push_back %theirs, 1
      cb.reserve_back %mine, 1
      %mine_back = cb.get_write_ptr %mine
      noc.async_read %table[0] -> %mine_back, 256
      noc.async_read_barrier
      cb.push_back %mine, 1
      cb.wait_front %mine, 1
      %n = cb.read_entry %mine, %table[0]
      cb.pop_front %mine, 1
    }
    tensix.kernel compute {
      cb.wait_front %theirs, 1
      %n = cb.read_entry %theirs, %table[0]
      cb.pop_front %theirs, 1
      tensix.hw_startup %b, %b -> %b
      tensix.sfpu_init fill
      scf.for %i = %c0 to %n step %c1 {
        tensix.sfpu_init fill
      }
      tensix.tile_regs_acquire
      tensix.fill 0.0 -> dst[0]
      tensix.tile_regs_commit
      tensix.tile_regs_wait
      tensix.tile_regs_release
    }
  }
  func.return
}

// -----

// A handshake that runs as often as a table says, and is safe for one trip only.
func.func @main(%table: tensor<64xi32>) {
  tensix.program on [0, 0:2] {
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %entries = cb.buffer 1 x i32 page_bytes 256
    %turn = noc.semaphore
    tensix.kernel reader on [0, 0] {
      cb.reserve_back %entries, 1
      %entries_back = cb.get_write_ptr %entries
      noc.async_read %table[0] -> %entries_back, 256
      noc.async_read_barrier
      cb.push_back %entries, 1
      cb.wait_front %entries, 1
      %n = cb.read_entry %entries, %table[0]
      cb.pop_front %entries, 1
      scf.for %i = %c0 to %n step %c1 {
        noc.semaphore_inc %turn on [0, 1], 1
        // expected-error@below {{[semaphore-race]}}
        noc.semaphore_wait %turn, 1
      }
      noc.async_atomic_barrier
    }
    tensix.kernel reader on [0, 1] {
      cb.reserve_back %entries, 1
      %entries_back = cb.get_write_ptr %entries
      noc.async_read %table[0] -> %entries_back, 256
      noc.async_read_barrier
      cb.push_back %entries, 1
      cb.wait_front %entries, 1
      %n = cb.read_entry %entries, %table[0]
      cb.pop_front %entries, 1
      scf.for %i = %c0 to %n step %c1 {
        noc.semaphore_wait %turn, 1
        noc.semaphore_set %turn, 0
        noc.semaphore_inc %turn on [0, 0], 1
      }
      noc.async_atomic_barrier
    }
  }
  func.return
}

// -----

// For any number of trips.
func.func @main(%table: tensor<64xi32>) {
  tensix.program on [0, 0:2] {
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %entries = cb.buffer 1 x i32 page_bytes 256
    %turn = noc.semaphore
    tensix.kernel reader on [0, 0] {
      cb.reserve_back %entries, 1
      %entries_back = cb.get_write_ptr %entries
      noc.async_read %table[0] -> %entries_back, 256
      noc.async_read_barrier
      cb.push_back %entries, 1
      cb.wait_front %entries, 1
      %n = cb.read_entry %entries, %table[0]
      cb.pop_front %entries, 1
      scf.for %i = %c0 to %n step %c1 {
        noc.semaphore_inc %turn on [0, 1], 1
        noc.semaphore_wait %turn, 1
        noc.semaphore_set %turn, 0
      }
      noc.async_atomic_barrier
    }
    tensix.kernel reader on [0, 1] {
      cb.reserve_back %entries, 1
      %entries_back = cb.get_write_ptr %entries
      noc.async_read %table[0] -> %entries_back, 256
      noc.async_read_barrier
      cb.push_back %entries, 1
      cb.wait_front %entries, 1
      %n = cb.read_entry %entries, %table[0]
      cb.pop_front %entries, 1
      scf.for %i = %c0 to %n step %c1 {
        noc.semaphore_wait %turn, 1
        noc.semaphore_set %turn, 0
        noc.semaphore_inc %turn on [0, 0], 1
      }
      noc.async_atomic_barrier
    }
  }
  func.return
}

// -----

// Each core loops on a word of its own memory, and the words may differ.
func.func @main() {
  tensix.program on [0, 0:2] {
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %l1 = cb.scratch 4
    %turn = noc.semaphore
    tensix.kernel reader {
      %peer = tensix.runtime_arg "other" = [1, 0]
      %n = noc.local_load %l1
      // expected-error@below {{how often this runs depends on the word that noc.local_load reads}}
      scf.for %i = %c0 to %n step %c1 {
        noc.semaphore_inc %turn on [0, %peer], 1
        noc.semaphore_wait_min %turn, 1
      }
      noc.async_atomic_barrier
    }
  }
  func.return
}

// -----

// A count of pages that comes from memory.
func.func @main() {
  tensix.program {
    %b = cb.buffer 4 x bf16
    %l1 = cb.scratch 4
    tensix.kernel reader {
      %pages = noc.local_load %l1
      // expected-error@below {{a number that cb.reserve_back needs depends on the word that noc.local_load reads [unproved]}}
      cb.reserve_back %b, %pages
    }
  }
  func.return
}

// -----

// Every trip is different, and there are too many.
func.func @main() {
  tensix.program {
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %c1000000000 = arith.constant 1000000000 : index
    %count = noc.semaphore
    tensix.kernel reader {
      // expected-error@below {{too many to follow one by one [unproved]}}
      scf.for %i = %c0 to %c1000000000 step %c1 {
        noc.semaphore_inc %count on [0, 0], %i
      }
    }
  }
  func.return
}
