// RUN: tilec-opt %s --split-input-file --verify-diagnostics -p tensix-prove

// The sender clears its counter after it has let the receivers go, so an early answer can be lost.
// The schedule in which it is quick enough proves nothing.
func.func @main() {
  tensix.program on [0, 0:4] {
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %c1000000000 = arith.constant 1000000000 : index
    %ready = noc.semaphore
    %go = noc.semaphore initial 1
    tensix.kernel reader on [0, 0] {
      scf.for %i = %c0 to %c1000000000 step %c1 {
        noc.semaphore_wait %ready, 3
        noc.semaphore_set_multicast %go -> %go on [0:1, 1:4] dests 3
        // expected-error@below {{sets it, and an update by the reader on core [0, 1] can land before or after [semaphore-race]}}
        noc.semaphore_set %ready, 0
      }
      noc.async_write_barrier
    }
    tensix.kernel reader on [0, 1:4] {
      scf.for %i = %c0 to %c1000000000 step %c1 {
        noc.semaphore_set %go, 0
        noc.semaphore_inc %ready on [0, 0], 1
        noc.semaphore_wait %go, 1
      }
      noc.async_atomic_barrier
    }
  }
  func.return
}

// -----

// It clears the counter first.
func.func @main() {
  tensix.program on [0, 0:4] {
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %c1000000000 = arith.constant 1000000000 : index
    %ready = noc.semaphore
    %go = noc.semaphore initial 1
    tensix.kernel reader on [0, 0] {
      scf.for %i = %c0 to %c1000000000 step %c1 {
        noc.semaphore_wait %ready, 3
        noc.semaphore_set %ready, 0
        noc.semaphore_set_multicast %go -> %go on [0:1, 1:4] dests 3
      }
      noc.async_write_barrier
    }
    tensix.kernel reader on [0, 1:4] {
      scf.for %i = %c0 to %c1000000000 step %c1 {
        noc.semaphore_set %go, 0
        noc.semaphore_inc %ready on [0, 0], 1
        noc.semaphore_wait %go, 1
      }
      noc.async_atomic_barrier
    }
  }
  func.return
}

// -----

// A counter can step past a wait for equality.
func.func @main() {
  tensix.program on [0, 0:3] {
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %c2 = arith.constant 2 : index
    %c50 = arith.constant 50 : index
    %c101 = arith.constant 101 : index
    %count = noc.semaphore
    tensix.kernel reader on [0, 0] {
      scf.for %total = %c2 to %c101 step %c2 {
        // expected-error@below {{and then the wait never ends [semaphore-race]}}
        noc.semaphore_wait %count, %total
      }
      noc.semaphore_set %count, 0
    }
    tensix.kernel reader on [0, 1:3] {
      scf.for %i = %c0 to %c50 step %c1 {
        noc.semaphore_inc %count on [0, 0], 1
      }
      noc.async_atomic_barrier
    }
  }
  func.return
}

// -----

// Not past a wait for at least so much.
func.func @main() {
  tensix.program on [0, 0:3] {
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %c2 = arith.constant 2 : index
    %c50 = arith.constant 50 : index
    %c101 = arith.constant 101 : index
    %count = noc.semaphore
    tensix.kernel reader on [0, 0] {
      scf.for %total = %c2 to %c101 step %c2 {
        noc.semaphore_wait_min %count, %total
      }
      noc.semaphore_set %count, 0
    }
    tensix.kernel reader on [0, 1:3] {
      scf.for %i = %c0 to %c50 step %c1 {
        noc.semaphore_inc %count on [0, 0], 1
      }
      noc.async_atomic_barrier
    }
  }
  func.return
}

// -----

// Nothing holds the next increment back until the counter is cleared.
func.func @main() {
  tensix.program {
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %c1000000000 = arith.constant 1000000000 : index
    %token = cb.buffer 1 x bf16
    %full = noc.semaphore
    tensix.kernel reader {
      scf.for %i = %c0 to %c1000000000 step %c1 {
        noc.semaphore_wait %full, 1
        // expected-error@below {{[semaphore-race]}}
        noc.semaphore_set %full, 0
      }
    }
    tensix.kernel writer {
      scf.for %i = %c0 to %c1000000000 step %c1 {
        noc.semaphore_inc %full on [0, 0], 1
      }
      noc.async_atomic_barrier
    }
  }
  func.return
}

// -----

// A buffer does: it orders the writer after the reader.
func.func @main() {
  tensix.program {
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %c1000000000 = arith.constant 1000000000 : index
    %token = cb.buffer 1 x bf16
    %full = noc.semaphore
    tensix.kernel reader {
      scf.for %i = %c0 to %c1000000000 step %c1 {
        cb.reserve_back %token, 1
        cb.push_back %token, 1
        noc.semaphore_wait %full, 1
        noc.semaphore_set %full, 0
      }
    }
    tensix.kernel writer {
      scf.for %i = %c0 to %c1000000000 step %c1 {
        cb.wait_front %token, 1
        cb.pop_front %token, 1
        noc.semaphore_inc %full on [0, 0], 1
      }
      noc.async_atomic_barrier
    }
  }
  func.return
}

// -----

// Each core waits for the other to go first.
func.func @main() {
  tensix.program on [0, 0:2] {
    %turn = noc.semaphore
    tensix.kernel reader on [0, 0] {
      // expected-error@below {{the reader on core [0, 0] waits for the reader on core [0, 1], which waits for the reader on core [0, 0]}}
      noc.semaphore_wait %turn, 1
      noc.semaphore_inc %turn on [0, 1], 1
      noc.async_atomic_barrier
    }
    tensix.kernel reader on [0, 1] {
      // expected-note@below {{the reader on core [0, 1] waits for semaphore %turn to equal 1; it is 0}}
      noc.semaphore_wait %turn, 1
      noc.semaphore_inc %turn on [0, 0], 1
      noc.async_atomic_barrier
    }
  }
  func.return
}

// -----

// One does.
func.func @main() {
  tensix.program on [0, 0:2] {
    %turn = noc.semaphore
    tensix.kernel reader on [0, 0] {
      noc.semaphore_inc %turn on [0, 1], 1
      noc.semaphore_wait %turn, 1
      noc.async_atomic_barrier
    }
    tensix.kernel reader on [0, 1] {
      noc.semaphore_wait %turn, 1
      noc.semaphore_inc %turn on [0, 0], 1
      noc.async_atomic_barrier
    }
  }
  func.return
}

// -----

// The sender counts itself among those that must answer. The cores that wait alike are named together.
func.func @main() {
  tensix.program on [0:8, 0:8] {
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %c1000000000 = arith.constant 1000000000 : index
    %ready = noc.semaphore
    %go = noc.semaphore initial 1
    tensix.kernel reader {
      %row = tensix.core_row
      %next = arith.addi %row, %c1 : index
      %column = tensix.core_column
      %is_sender = arith.cmpi eq, %column, %c0 : index
      scf.for %i = %c0 to %c1000000000 step %c1 {
        scf.if %is_sender {
          // expected-error@below {{[deadlock]}}
          // expected-note@below {{the reader on cores [0:8, 0] waits for semaphore %ready to equal 8; it is 7}}
          noc.semaphore_wait %ready, 8
          noc.semaphore_set %ready, 0
          noc.semaphore_set_multicast %go -> %go on [%row:%next, 1:8] dests 7
        } else {
          noc.semaphore_set %go, 0
          noc.semaphore_inc %ready on [%row, 0], 1
          // expected-note@below {{the reader on cores [0:8, 1:8] waits for semaphore %go to equal 1; it is 0}}
          noc.semaphore_wait %go, 1
        }
      }
      noc.async_full_barrier
    }
  }
  func.return
}

// -----

// Only the others.
func.func @main() {
  tensix.program on [0:8, 0:8] {
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %c1000000000 = arith.constant 1000000000 : index
    %ready = noc.semaphore
    %go = noc.semaphore initial 1
    tensix.kernel reader {
      %row = tensix.core_row
      %next = arith.addi %row, %c1 : index
      %column = tensix.core_column
      %is_sender = arith.cmpi eq, %column, %c0 : index
      scf.for %i = %c0 to %c1000000000 step %c1 {
        scf.if %is_sender {
          noc.semaphore_wait %ready, 7
          noc.semaphore_set %ready, 0
          noc.semaphore_set_multicast %go -> %go on [%row:%next, 1:8] dests 7
        } else {
          noc.semaphore_set %go, 0
          noc.semaphore_inc %ready on [%row, 0], 1
          noc.semaphore_wait %go, 1
        }
      }
      noc.async_full_barrier
    }
  }
  func.return
}

// -----

// The barrier comes too late: each increment announces the write before its own, and none the last.
func.func @main() {
  tensix.program on [0, 0:2] {
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %c1000 = arith.constant 1000 : index
    %l1 = cb.scratch 64
    %s = noc.semaphore
    tensix.kernel reader on [0, 0] {
      scf.for %i = %c0 to %c1000 step %c1 {
        // expected-error@below {{can overtake it [unacknowledged-write]}}
        noc.async_write_l1 %l1 -> %l1 on [0, 1], 64
        noc.semaphore_inc %s on [0, 1], 1
        noc.async_write_barrier
      }
      noc.async_full_barrier
    }
    tensix.kernel reader on [0, 1] {
      noc.semaphore_wait_min %s, 1000
      %word = noc.local_load %l1
    }
  }
  func.return
}

// -----

// One more increment announces the last write.
func.func @main() {
  tensix.program on [0, 0:2] {
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %c1000 = arith.constant 1000 : index
    %l1 = cb.scratch 64
    %s = noc.semaphore
    tensix.kernel reader on [0, 0] {
      scf.for %i = %c0 to %c1000 step %c1 {
        noc.async_write_l1 %l1 -> %l1 on [0, 1], 64
        noc.semaphore_inc %s on [0, 1], 1
        noc.async_write_barrier
      }
      noc.semaphore_inc %s on [0, 1], 1
      noc.async_full_barrier
    }
    tensix.kernel reader on [0, 1] {
      noc.semaphore_wait_min %s, 1001
      %word = noc.local_load %l1
    }
  }
  func.return
}

// -----

// The writer announces the reader's write, once that is acknowledged.
func.func @main() {
  tensix.program on [0, 0:2] {
    %l1 = cb.scratch 64
    %b = cb.buffer 1 x bf16
    %s = noc.semaphore
    tensix.kernel reader on [0, 0] {
      noc.async_write_l1 %l1 -> %l1 on [0, 1], 64
      noc.semaphore_inc %s on [0, 1], 1
      noc.async_write_barrier
      cb.reserve_back %b, 1
      cb.push_back %b, 1
      noc.async_full_barrier
    }
    tensix.kernel writer on [0, 0] {
      cb.wait_front %b, 1
      cb.pop_front %b, 1
      noc.semaphore_inc %s on [0, 1], 1
      noc.async_atomic_barrier
    }
  }
  func.return
}

// -----

// An increment can also overtake a semaphore that is sent.
func.func @main() {
  tensix.program on [0, 0:2] {
    %s = noc.semaphore
    tensix.kernel reader on [0, 0] {
      // expected-error@below {{[semaphore-race]}}
      noc.semaphore_set_remote %s -> %s on [0, 1]
      noc.semaphore_inc %s on [0, 1], 1
      noc.async_full_barrier
    }
  }
  func.return
}
