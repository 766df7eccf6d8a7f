// RUN: tilec-opt %s --split-input-file --verify-diagnostics -p tensix-check-capacity,tensix-prove
// test_placed_runs.py runs each of these as well.

// A barrier waits only on its own NoC.
func.func @main(%x: tensor<4x512xf32>) {
  tensix.program {
    %l1 = cb.scratch 2048
    tensix.kernel reader {
      // expected-error@below {{[in-flight-at-exit]}}
      noc.async_read %x[0] -> %l1, 2048 noc 1
      noc.async_read_barrier
    }
  }
  func.return
}

// -----

// The kernel's NoC is the default, whether or not an op names it.
func.func @main(%x: tensor<4x512xf32>) {
  tensix.program {
    %l1 = cb.scratch 2048
    tensix.kernel reader noc 1 {
      noc.async_read %x[0] -> %l1, 2048 noc 1
      noc.async_read_barrier
    }
  }
  func.return
}

// -----

// A flag on the other NoC can overtake its data.
func.func @main() {
  tensix.program on [0, 0:2] {
    %l1 = cb.scratch 64
    %s = noc.semaphore
    tensix.kernel reader on [0, 0] {
      noc.local_fill 7 -> %l1, 64
      // expected-error@below {{[unacknowledged-write]}}
      noc.async_write_l1 %l1 -> %l1 on [0, 1], 64 noc 1
      noc.semaphore_write %s on [0, 1], 1
      noc.async_write_barrier
      noc.async_write_barrier noc 1
    }
    tensix.kernel reader on [0, 1] {
      noc.semaphore_wait %s, 1
      %word = noc.local_load %l1
    }
  }
  func.return
}

// -----

// On the same NoC it cannot.
func.func @main() {
  tensix.program on [0, 0:2] {
    %l1 = cb.scratch 64
    %s = noc.semaphore
    tensix.kernel reader on [0, 0] {
      noc.local_fill 7 -> %l1, 64
      noc.async_write_l1 %l1 -> %l1 on [0, 1], 64 noc 1
      noc.semaphore_write %s on [0, 1], 1 noc 1
      noc.async_write_barrier
      noc.async_write_barrier noc 1
    }
    tensix.kernel reader on [0, 1] {
      noc.semaphore_wait %s, 1
      %word = noc.local_load %l1
    }
  }
  func.return
}

// -----

// A read on the other NoC can overtake a write to its page.
func.func @main() {
  %y = tile.alloc : tensor<4x512xf32>
  tensix.program {
    %l1 = cb.scratch 4096
    tensix.kernel reader {
      noc.local_fill 7 -> %l1, 2048
      // expected-error@below {{[race]}}
      noc.async_write %l1 -> %y[0], 2048 noc 1
      noc.async_read %y[0] -> %l1 + 2048, 2048
      noc.async_full_barrier
      noc.async_full_barrier noc 1
    }
  }
  func.return
}

// -----

// Not after that write's barrier.
func.func @main() {
  %y = tile.alloc : tensor<4x512xf32>
  tensix.program {
    %l1 = cb.scratch 4096
    tensix.kernel reader {
      noc.local_fill 7 -> %l1, 2048
      noc.async_write %l1 -> %y[0], 2048 noc 1
      noc.async_write_barrier noc 1
      noc.async_read %y[0] -> %l1 + 2048, 2048
      noc.async_full_barrier
      noc.async_full_barrier noc 1
    }
  }
  func.return
}

// -----

// With two blocks in flight, the barrier is for the wrong one.
func.func @main(%x: tensor<4x512xf32>) {
  tensix.program {
    %a = cb.buffer 2 x bf16
    %slots = cb.scratch 4096 shares %a
    tensix.kernel reader {
      %c0 = arith.constant 0 : index
      %c1 = arith.constant 1 : index
      %c2 = arith.constant 2 : index
      %c1000 = arith.constant 1000 : index
      %c2048 = arith.constant 2048 : index
      cb.reserve_back %a, 1
      noc.async_read %x[0] -> %slots, 2048 transaction 0
      scf.for %i = %c1 to %c1000 step %c1 {
        %id = arith.remui %i, %c2 : index
        %previous = arith.subi %c1, %id : index
        %at = arith.muli %id, %c2048 : index
        cb.reserve_back %a, 2
        noc.async_read %x[%id] -> %slots + %at, 2048 transaction %id
        noc.async_read_barrier transaction %id
        // expected-error@below {{[read-in-flight]}}
        cb.push_back %a, 1
      }
      noc.async_read_barrier
      cb.push_back %a, 1
    }
    tensix.kernel writer {
      %c0 = arith.constant 0 : index
      %c1 = arith.constant 1 : index
      %c1000 = arith.constant 1000 : index
      scf.for %i = %c0 to %c1000 step %c1 {
        cb.wait_front %a, 1
        cb.pop_front %a, 1
      }
    }
  }
  func.return
}

// -----

// The ids rotate in step with the pages.
func.func @main(%x: tensor<4x512xf32>) {
  tensix.program {
    %a = cb.buffer 2 x bf16
    %slots = cb.scratch 4096 shares %a
    tensix.kernel reader {
      %c0 = arith.constant 0 : index
      %c1 = arith.constant 1 : index
      %c2 = arith.constant 2 : index
      %c1000 = arith.constant 1000 : index
      %c2048 = arith.constant 2048 : index
      cb.reserve_back %a, 1
      noc.async_read %x[0] -> %slots, 2048 transaction 0
      scf.for %i = %c1 to %c1000 step %c1 {
        %id = arith.remui %i, %c2 : index
        %previous = arith.subi %c1, %id : index
        %at = arith.muli %id, %c2048 : index
        cb.reserve_back %a, 2
        noc.async_read %x[%id] -> %slots + %at, 2048 transaction %id
        noc.async_read_barrier transaction %previous
        cb.push_back %a, 1
      }
      noc.async_read_barrier
      cb.push_back %a, 1
    }
    tensix.kernel writer {
      %c0 = arith.constant 0 : index
      %c1 = arith.constant 1 : index
      %c1000 = arith.constant 1000 : index
      scf.for %i = %c0 to %c1000 step %c1 {
        cb.wait_front %a, 1
        %front = cb.get_read_ptr %a
        %word = noc.local_load %front
        cb.pop_front %a, 1
      }
    }
  }
  func.return
}

// -----

// A flush for one id leaves the source of another locked.
func.func @main() {
  %y = tile.alloc : tensor<4x512xf32>
  tensix.program {
    %l1 = cb.scratch 4096
    tensix.kernel writer {
      noc.local_fill 7 -> %l1, 4096
      noc.async_write %l1 -> %y[0], 2048 transaction 1
      noc.async_write %l1 + 2048 -> %y[1], 2048 transaction 2
      noc.async_writes_flushed transaction 2
      // expected-error@below {{[write-in-flight]}}
      noc.local_store 0 -> %l1
      noc.async_write_barrier
    }
  }
  func.return
}

// -----

// This is its own.
func.func @main() {
  %y = tile.alloc : tensor<4x512xf32>
  tensix.program {
    %l1 = cb.scratch 4096
    tensix.kernel writer {
      noc.local_fill 7 -> %l1, 4096
      noc.async_write %l1 -> %y[0], 2048 transaction 1
      noc.async_write %l1 + 2048 -> %y[1], 2048 transaction 2
      noc.async_writes_flushed transaction 1
      noc.local_store 0 -> %l1
      noc.async_write_barrier
    }
  }
  func.return
}

// -----

// A barrier for id 0 does not wait for a semaphore.
func.func @main() {
  tensix.program on [0, 0:2] {
    %l1 = cb.scratch 64
    %s = noc.semaphore
    tensix.kernel writer on [0, 0] {
      // expected-error@below {{[in-flight-at-exit]}}
      noc.semaphore_set_remote %s -> %s on [0, 1]
      noc.async_write_barrier transaction 0
    }
  }
  func.return
}

// -----

// It does for a write that names no id.
func.func @main() {
  tensix.program on [0, 0:2] {
    %l1 = cb.scratch 64
    %s = noc.semaphore
    tensix.kernel writer on [0, 0] {
      noc.async_write_l1 %l1 -> %l1 on [0, 1], 64
      noc.async_write_barrier transaction 0
    }
  }
  func.return
}

// -----

// There are 16 ids.
func.func @main() {
  tensix.program on [0, 0:2] {
    tensix.kernel reader {
      %id = tensix.runtime_arg "id" = [15, 16]
      // expected-error@below {{so there is no 16 [out-of-bounds]}}
      noc.async_read_barrier transaction %id
    }
  }
  func.return
}

// -----

// The write barrier does not wait for a posted write.
func.func @main() {
  %y = tile.alloc : tensor<4x512xf32>
  tensix.program {
    %l1 = cb.scratch 2048
    tensix.kernel writer {
      noc.local_fill 7 -> %l1, 2048
      // expected-error@below {{[in-flight-at-exit]}}
      noc.async_write %l1 -> %y[0], 2048 posted
      noc.async_write_barrier
    }
  }
  func.return
}

// -----

// It need only have left.
func.func @main() {
  %y = tile.alloc : tensor<4x512xf32>
  tensix.program {
    %l1 = cb.scratch 2048
    tensix.kernel writer {
      noc.local_fill 7 -> %l1, 2048
      noc.async_write %l1 -> %y[0], 2048 posted
      noc.async_writes_flushed posted
    }
  }
  func.return
}

// -----

// No barrier orders a posted write before an increment.
func.func @main() {
  tensix.program on [0, 0:2] {
    %l1 = cb.scratch 64
    %s = noc.semaphore
    tensix.kernel reader on [0, 0] {
      noc.local_fill 7 -> %l1, 64
      // expected-error@below {{[unacknowledged-write]}}
      noc.async_write_l1 %l1 -> %l1 on [0, 1], 64 posted
      noc.async_full_barrier
      noc.semaphore_inc %s on [0, 1], 1 posted
    }
    tensix.kernel reader on [0, 1] {
      noc.semaphore_wait %s, 1
      %word = noc.local_load %l1
    }
  }
  func.return
}

// -----

// A write behind it is in order.
func.func @main() {
  tensix.program on [0, 0:2] {
    %l1 = cb.scratch 64
    %s = noc.semaphore
    tensix.kernel reader on [0, 0] {
      noc.local_fill 7 -> %l1, 64
      noc.async_write_l1 %l1 -> %l1 on [0, 1], 64 posted
      noc.async_full_barrier
      noc.semaphore_write %s on [0, 1], 1 posted
    }
    tensix.kernel reader on [0, 1] {
      noc.semaphore_wait %s, 1
      %word = noc.local_load %l1
    }
  }
  func.return
}

// -----

// A subtraction can lose an increment that lands meanwhile.
func.func @main() {
  tensix.program on [0, 0:2] {
    %full = noc.semaphore
    %empty = noc.semaphore initial 1
    tensix.kernel reader on [0, 0] {
      %c0 = arith.constant 0 : index
      %c1 = arith.constant 1 : index
      %c1000 = arith.constant 1000 : index
      scf.for %i = %c0 to %c1000 step %c1 {
        noc.semaphore_inc %full on [0, 1], 1
      }
      noc.async_atomic_barrier
    }
    tensix.kernel reader on [0, 1] {
      %c0 = arith.constant 0 : index
      %c1 = arith.constant 1 : index
      %c1000 = arith.constant 1000 : index
      scf.for %i = %c0 to %c1000 step %c1 {
        // expected-error@below {{[semaphore-race]}}
        noc.semaphore_down %full, 1
      }
      noc.async_atomic_barrier
    }
  }
  func.return
}

// -----

// Each increment waits for an answer.
func.func @main() {
  tensix.program on [0, 0:2] {
    %full = noc.semaphore
    %empty = noc.semaphore initial 1
    tensix.kernel reader on [0, 0] {
      %c0 = arith.constant 0 : index
      %c1 = arith.constant 1 : index
      %c1000 = arith.constant 1000 : index
      scf.for %i = %c0 to %c1000 step %c1 {
        noc.semaphore_down %empty, 1
        noc.semaphore_inc %full on [0, 1], 1
      }
      noc.async_atomic_barrier
    }
    tensix.kernel reader on [0, 1] {
      %c0 = arith.constant 0 : index
      %c1 = arith.constant 1 : index
      %c1000 = arith.constant 1000 : index
      scf.for %i = %c0 to %c1000 step %c1 {
        noc.semaphore_down %full, 1
        noc.semaphore_inc %empty on [0, 0], 1
      }
      noc.async_atomic_barrier
    }
  }
  func.return
}

// -----

// Local additions fall short of the goal.
func.func @main() {
  tensix.program {
    %l1 = cb.scratch 16
    %s = noc.semaphore
    tensix.kernel reader {
      noc.semaphore_up %s, 2
      noc.local_store 7 -> %l1
      noc.semaphore_up %s, 2
    }
    tensix.kernel writer {
      // expected-error@below {{[deadlock]}}
      noc.semaphore_wait_min %s, 5
      %word = noc.local_load %l1
    }
  }
  func.return
}

// -----

// They reach it, and order the store before the load.
func.func @main() {
  tensix.program {
    %l1 = cb.scratch 16
    %s = noc.semaphore
    tensix.kernel reader {
      noc.semaphore_up %s, 2
      noc.local_store 7 -> %l1
      noc.semaphore_up %s, 3
    }
    tensix.kernel writer {
      noc.semaphore_wait_min %s, 5
      %word = noc.local_load %l1
    }
  }
  func.return
}

// -----

// Each core hears from the two others, and not from itself.
func.func @main() {
  tensix.program on [0, 0:3] {
    %s = noc.semaphore
    tensix.kernel reader {
      noc.semaphore_inc_multicast %s on [0:1, 0:3], 1 dests 2
      noc.async_atomic_barrier
      // expected-error@below {{[deadlock]}}
      noc.semaphore_wait %s, 3
    }
  }
  func.return
}

// -----

// That makes a barrier among them.
func.func @main() {
  tensix.program on [0, 0:3] {
    %s = noc.semaphore
    tensix.kernel reader {
      noc.semaphore_inc_multicast %s on [0:1, 0:3], 1 dests 2
      noc.async_atomic_barrier
      noc.semaphore_wait %s, 2
    }
  }
  func.return
}

// -----

// The second value can replace the first before it is seen.
func.func @main() {
  tensix.program on [0, 0:2] {
    %s = noc.semaphore
    tensix.kernel reader on [0, 0] {
      noc.semaphore_write %s on [0, 1], 1
      noc.semaphore_write %s on [0, 1], 2
      noc.async_write_barrier
    }
    tensix.kernel reader on [0, 1] {
      // expected-error@below {{[semaphore-race]}}
      noc.semaphore_wait %s, 1
    }
  }
  func.return
}

// -----

// The wait accepts either.
func.func @main() {
  tensix.program on [0, 0:2] {
    %s = noc.semaphore
    tensix.kernel reader on [0, 0] {
      noc.semaphore_write %s on [0, 1], 1
      noc.semaphore_write %s on [0, 1], 2
      noc.async_write_barrier
    }
    tensix.kernel reader on [0, 1] {
      noc.semaphore_wait_min %s, 1
    }
  }
  func.return
}
