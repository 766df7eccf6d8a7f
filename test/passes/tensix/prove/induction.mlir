// RUN: tilec-opt %s --split-input-file --verify-diagnostics -p tensix-prove

// A ring that counts upwards.
func.func @main() {
  tensix.program on [0:8, 0:8] {
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %c8 = arith.constant 8 : index
    %c1000000000 = arith.constant 1000000000 : index
    %s = noc.semaphore
    tensix.kernel reader {
      %me = tensix.core_column
      %row = tensix.core_row
      %d = arith.addi %me, %c1 : index
      %next = arith.remui %d, %c8 : index
      scf.for %i = %c0 to %c1000000000 step %c1 {
        noc.semaphore_inc %s on [%row, %next], 1
        %k = arith.addi %i, %c1 : index
        noc.semaphore_wait_min %s, %k
      }
      noc.async_atomic_barrier
    }
  }
  func.return
}

// -----

// It waits for one more than has been sent.
func.func @main() {
  tensix.program on [0:8, 0:8] {
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %c2 = arith.constant 2 : index
    %c8 = arith.constant 8 : index
    %c1000000000 = arith.constant 1000000000 : index
    %s = noc.semaphore
    tensix.kernel reader {
      %me = tensix.core_column
      %row = tensix.core_row
      %d = arith.addi %me, %c1 : index
      %next = arith.remui %d, %c8 : index
      scf.for %i = %c0 to %c1000000000 step %c1 {
        noc.semaphore_inc %s on [%row, %next], 1
        %k = arith.addi %i, %c2 : index
        // expected-error@below {{[deadlock]}}
        noc.semaphore_wait_min %s, %k
      }
      noc.async_atomic_barrier
    }
  }
  func.return
}

// -----

// A wait for equality can be overtaken.
func.func @main() {
  tensix.program on [0:8, 0:8] {
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %c8 = arith.constant 8 : index
    %c1000000000 = arith.constant 1000000000 : index
    %s = noc.semaphore
    tensix.kernel reader {
      %me = tensix.core_column
      %row = tensix.core_row
      %d = arith.addi %me, %c1 : index
      %next = arith.remui %d, %c8 : index
      scf.for %i = %c0 to %c1000000000 step %c1 {
        noc.semaphore_inc %s on [%row, %next], 1
        %k = arith.addi %i, %c1 : index
        // expected-error@below {{[semaphore-race]}}
        noc.semaphore_wait %s, %k
      }
      noc.async_atomic_barrier
    }
  }
  func.return
}

// -----

// The same ring, for as long as a table says.
func.func @main(%t: tensor<8xi32>) {
  tensix.program on [0:8, 0:8] {
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %c8 = arith.constant 8 : index
    %e = cb.buffer 1 x i32 page_bytes 32
    %s = noc.semaphore
    tensix.kernel reader {
      %me = tensix.core_column
      %row = tensix.core_row
      %d = arith.addi %me, %c1 : index
      %next = arith.remui %d, %c8 : index
      cb.reserve_back %e, 1
      %e_back = cb.get_write_ptr %e
      noc.async_read %t[0] -> %e_back, 32
      noc.async_read_barrier
      cb.push_back %e, 1
      cb.wait_front %e, 1
      %n = cb.read_entry %e, %t[0]
      cb.pop_front %e, 1
      scf.for %i = %c0 to %n step %c1 {
        noc.semaphore_inc %s on [%row, %next], 1
        %k = arith.addi %i, %c1 : index
        noc.semaphore_wait_min %s, %k
      }
      noc.async_atomic_barrier
    }
  }
  func.return
}

// -----

// The goal grows faster than the semaphore, which a short loop would not show.
func.func @main(%t: tensor<8xi32>) {
  tensix.program on [0:8, 0:8] {
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %c2 = arith.constant 2 : index
    %c8 = arith.constant 8 : index
    %e = cb.buffer 1 x i32 page_bytes 32
    %s = noc.semaphore initial 50
    tensix.kernel reader {
      %me = tensix.core_column
      %row = tensix.core_row
      %d = arith.addi %me, %c1 : index
      %next = arith.remui %d, %c8 : index
      cb.reserve_back %e, 1
      %e_back = cb.get_write_ptr %e
      noc.async_read %t[0] -> %e_back, 32
      noc.async_read_barrier
      cb.push_back %e, 1
      cb.wait_front %e, 1
      %n = cb.read_entry %e, %t[0]
      cb.pop_front %e, 1
      scf.for %i = %c0 to %n step %c1 {
        noc.semaphore_inc %s on [%row, %next], 1
        %k = arith.muli %i, %c2 : index
        // expected-error@below {{[deadlock]}}
        noc.semaphore_wait_min %s, %k
      }
      noc.async_atomic_barrier
    }
  }
  func.return
}

// -----

// One wait for all the increments.
func.func @main(%t: tensor<8xi32>) {
  tensix.program {
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %e = cb.buffer 1 x i32 page_bytes 32
    %f = cb.buffer 1 x i32 page_bytes 32
    %s = noc.semaphore
    tensix.kernel reader {
      cb.reserve_back %e, 1
      %p = cb.get_write_ptr %e
      noc.async_read %t[0] -> %p, 32
      noc.async_read_barrier
      cb.push_back %e, 1
      cb.wait_front %e, 1
      %n = cb.read_entry %e, %t[0]
      cb.pop_front %e, 1
      scf.for %i = %c0 to %n step %c1 {
        noc.semaphore_inc %s on [0, 0], 1
      }
      noc.async_atomic_barrier
    }
    tensix.kernel writer {
      cb.reserve_back %f, 1
      %p = cb.get_write_ptr %f
      noc.async_read %t[0] -> %p, 32
      noc.async_read_barrier
      cb.push_back %f, 1
      cb.wait_front %f, 1
      %n = cb.read_entry %f, %t[0]
      cb.pop_front %f, 1
      noc.semaphore_wait_min %s, %n
    }
  }
  func.return
}

// -----

// For twice as many, with a start that hides it up to 2,000.
func.func @main(%t: tensor<8xi32>) {
  tensix.program {
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %c2 = arith.constant 2 : index
    %e = cb.buffer 1 x i32 page_bytes 32
    %f = cb.buffer 1 x i32 page_bytes 32
    %s = noc.semaphore initial 2000
    tensix.kernel reader {
      cb.reserve_back %e, 1
      %p = cb.get_write_ptr %e
      noc.async_read %t[0] -> %p, 32
      noc.async_read_barrier
      cb.push_back %e, 1
      cb.wait_front %e, 1
      %n = cb.read_entry %e, %t[0]
      cb.pop_front %e, 1
      scf.for %i = %c0 to %n step %c1 {
        noc.semaphore_inc %s on [0, 0], 1
      }
      noc.async_atomic_barrier
    }
    tensix.kernel writer {
      cb.reserve_back %f, 1
      %p = cb.get_write_ptr %f
      noc.async_read %t[0] -> %p, 32
      noc.async_read_barrier
      cb.push_back %f, 1
      cb.wait_front %f, 1
      %n = cb.read_entry %f, %t[0]
      cb.pop_front %f, 1
      %goal = arith.muli %n, %c2 : index
      // expected-error@below {{do not grow alike with the entries of tensor %t [unproved]}}
      noc.semaphore_wait_min %s, %goal
    }
  }
  func.return
}

// -----

// The increments of a long loop can end a wait by themselves.
func.func @main(%t: tensor<8xi32>) {
  tensix.program on [0, 0:2] {
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %c1000 = arith.constant 1000 : index
    %e = cb.buffer 1 x i32 page_bytes 32
    %s = noc.semaphore
    %l = cb.scratch 64
    tensix.kernel reader on [0, 0] {
      noc.local_store 7 -> %l
      noc.semaphore_inc %s on [0, 0], 8
      noc.async_atomic_barrier
    }
    tensix.kernel writer on [0, 0] {
      noc.semaphore_wait_min %s, 8
      // expected-error@below {{[race]}}
      noc.local_store 9 -> %l
    }
    tensix.kernel reader on [0, 1] {
      scf.for %i = %c0 to %c1000 step %c1 {
        noc.semaphore_inc %s on [0, 0], 1
      }
      noc.async_atomic_barrier
    }
  }
  func.return
}

// -----

// So can those of a loop that a table decides.
func.func @main(%t: tensor<8xi32>) {
  tensix.program on [0, 0:2] {
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %e = cb.buffer 1 x i32 page_bytes 32
    %s = noc.semaphore
    %l = cb.scratch 64
    tensix.kernel reader on [0, 0] {
      noc.local_store 7 -> %l
      noc.semaphore_inc %s on [0, 0], 5
      noc.async_atomic_barrier
    }
    tensix.kernel writer on [0, 0] {
      noc.semaphore_wait_min %s, 5
      // expected-error@below {{[race]}}
      noc.local_store 9 -> %l
    }
    tensix.kernel reader on [0, 1] {
      cb.reserve_back %e, 1
      %p = cb.get_write_ptr %e
      noc.async_read %t[0] -> %p, 32
      noc.async_read_barrier
      cb.push_back %e, 1
      cb.wait_front %e, 1
      %n = cb.read_entry %e, %t[0]
      cb.pop_front %e, 1
      scf.for %i = %c0 to %n step %c1 {
        noc.semaphore_inc %s on [0, 0], 1
      }
      noc.async_atomic_barrier
    }
  }
  func.return
}

// -----

// A count passes through a goal while the waiter is elsewhere.
func.func @main() {
  tensix.program on [0, 0] {
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %c1000 = arith.constant 1000 : index
    %c5000 = arith.constant 5000 : index
    %s = noc.semaphore
    %r = noc.semaphore
    %l = cb.scratch 64
    tensix.kernel reader {
      scf.for %i = %c0 to %c1000 step %c1 {
        noc.semaphore_inc %s on [0, 0], 1
      }
      noc.async_atomic_barrier
      noc.local_store 7 -> %l
      noc.semaphore_set %s, 500
    }
    tensix.kernel writer {
      scf.for %i = %c0 to %c5000 step %c1 {
        noc.semaphore_set %r, 1
      }
      // expected-error@below {{[semaphore-race]}}
      noc.semaphore_wait %s, 500
      noc.local_store 9 -> %l
    }
  }
  func.return
}

// -----

// It does so for some entries only, and a set hides it.
func.func @main(%t: tensor<8xi32>) {
  tensix.program on [0, 0] {
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %e = cb.buffer 1 x i32 page_bytes 32
    %s = noc.semaphore
    %l = cb.scratch 64
    tensix.kernel reader {
      cb.reserve_back %e, 1
      %p = cb.get_write_ptr %e
      noc.async_read %t[0] -> %p, 32
      noc.async_read_barrier
      cb.push_back %e, 1
      cb.wait_front %e, 1
      %n = cb.read_entry %e, %t[0]
      cb.pop_front %e, 1
      scf.for %i = %c0 to %n step %c1 {
        noc.semaphore_inc %s on [0, 0], 1
      }
      noc.async_atomic_barrier
      noc.semaphore_set %s, 0
      noc.local_store 7 -> %l
      noc.semaphore_set %s, 5
    }
    tensix.kernel writer {
      // expected-error@below {{[semaphore-race]}}
      noc.semaphore_wait %s, 5
      noc.local_store 9 -> %l
    }
  }
  func.return
}

// -----

// A count that depends on the entry is sent to another core.
func.func @main(%t: tensor<8xi32>) {
  tensix.program on [0, 0:2] {
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %e = cb.buffer 1 x i32 page_bytes 32
    %s = noc.semaphore
    %r = noc.semaphore
    %l = cb.scratch 64
    tensix.kernel reader on [0, 0] {
      cb.reserve_back %e, 1
      %p = cb.get_write_ptr %e
      noc.async_read %t[0] -> %p, 32
      noc.async_read_barrier
      cb.push_back %e, 1
      cb.wait_front %e, 1
      %n = cb.read_entry %e, %t[0]
      cb.pop_front %e, 1
      scf.for %i = %c0 to %n step %c1 {
        noc.semaphore_inc %s on [0, 0], 1
      }
      noc.async_atomic_barrier
      noc.semaphore_set_remote %s -> %r on [0, 1]
      noc.local_fill 7 -> %l, 64
      noc.async_write_l1 %l -> %l on [0, 1], 64
      noc.async_write_barrier
      noc.semaphore_inc %r on [0, 1], 5
      noc.async_atomic_barrier
    }
    tensix.kernel reader on [0, 1] {
      noc.semaphore_wait_min %r, 5
      // expected-error@below {{[race]}}
      noc.local_store 9 -> %l
    }
  }
  func.return
}

// -----

// A word from L1 may take another side of the branch each time.
func.func @main(%t: tensor<8xi32>) {
  tensix.program on [0, 0] {
    %c0 = arith.constant 0 : index
    %c4 = arith.constant 4 : index
    %c32 = arith.constant 32 : index
    %s = noc.semaphore
    %l = cb.scratch 32
    tensix.kernel reader {
      noc.async_read %t[0] -> %l, 32
      noc.async_read_barrier
      scf.for %at = %c0 to %c32 step %c4 {
        %x = noc.local_load %l + %at
        %is = arith.cmpi eq, %x, %c0 : index
        // expected-error@below {{[unproved]}}
        scf.if %is {
          noc.semaphore_wait %s, 0
        } else {
          noc.semaphore_set %s, 1
        }
      }
    }
  }
  func.return
}

// -----

// So may a value that the loop carries.
func.func @main(%t: tensor<8xi32>) {
  tensix.program on [0, 0] {
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %e = cb.buffer 1 x i32 page_bytes 32
    %s = noc.semaphore
    tensix.kernel reader {
      cb.reserve_back %e, 1
      %p = cb.get_write_ptr %e
      noc.async_read %t[0] -> %p, 32
      noc.async_read_barrier
      cb.push_back %e, 1
      cb.wait_front %e, 1
      %n = cb.read_entry %e, %t[0]
      cb.pop_front %e, 1
      %last = scf.for %i = %c0 to %n step %c1 iter_args(%x = %c1) -> (index) {
        %is = arith.cmpi eq, %x, %c0 : index
        scf.if %is {
          // expected-error@below {{[deadlock]}}
          noc.semaphore_wait %s, 0
        } else {
          noc.semaphore_set %s, 1
        }
        %y = arith.xori %x, %c1 : index
        scf.yield %y : index
      }
    }
  }
  func.return
}

// -----

// A running total that the first iteration starts, and that is there only if there was one.
func.func @main(%t: tensor<8xi32>) {
  tensix.program {
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %c8 = arith.constant 8 : index
    %e = cb.buffer 1 x i32 page_bytes 32
    %f = cb.buffer 1 x i32 page_bytes 32
    %blocks = cb.buffer 2 x bf16
    %total = cb.buffer 2 x bf16
    tensix.kernel reader {
      scf.for %item = %c0 to %c8 step %c1 {
        cb.reserve_back %e, 1
        %e_back = cb.get_write_ptr %e
        noc.async_read %t[0] -> %e_back, 32
        noc.async_read_barrier
        cb.push_back %e, 1
        cb.wait_front %e, 1
        %n = cb.read_entry %e, %t[%item]
        cb.pop_front %e, 1
        scf.for %i = %c0 to %n step %c1 {
          cb.reserve_back %blocks, 1
          cb.push_back %blocks, 1
        }
      }
    }
    tensix.kernel writer {
      scf.for %item = %c0 to %c8 step %c1 {
        cb.reserve_back %f, 1
        %f_back = cb.get_write_ptr %f
        noc.async_read %t[0] -> %f_back, 32
        noc.async_read_barrier
        cb.push_back %f, 1
        cb.wait_front %f, 1
        %n = cb.read_entry %f, %t[%item]
        cb.pop_front %f, 1
        scf.for %i = %c0 to %n step %c1 {
          cb.wait_front %blocks, 1
          %is_later = arith.cmpi ne, %i, %c0 : index
          scf.if %is_later {
            cb.wait_front %total, 1
            cb.pop_front %total, 1
          }
          cb.reserve_back %total, 1
          cb.push_back %total, 1
          cb.pop_front %blocks, 1
        }
        %has_any = arith.cmpi ugt, %n, %c0 : index
        scf.if %has_any {
          cb.wait_front %total, 1
          cb.pop_front %total, 1
        }
      }
    }
  }
  func.return
}

// -----

// It is taken even if there was none.
func.func @main(%t: tensor<8xi32>) {
  tensix.program {
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %c8 = arith.constant 8 : index
    %e = cb.buffer 1 x i32 page_bytes 32
    %f = cb.buffer 1 x i32 page_bytes 32
    %blocks = cb.buffer 2 x bf16
    %total = cb.buffer 2 x bf16
    tensix.kernel reader {
      scf.for %item = %c0 to %c8 step %c1 {
        cb.reserve_back %e, 1
        %e_back = cb.get_write_ptr %e
        noc.async_read %t[0] -> %e_back, 32
        noc.async_read_barrier
        cb.push_back %e, 1
        cb.wait_front %e, 1
        %n = cb.read_entry %e, %t[%item]
        cb.pop_front %e, 1
        scf.for %i = %c0 to %n step %c1 {
          cb.reserve_back %blocks, 1
          cb.push_back %blocks, 1
        }
      }
    }
    tensix.kernel writer {
      scf.for %item = %c0 to %c8 step %c1 {
        cb.reserve_back %f, 1
        %f_back = cb.get_write_ptr %f
        noc.async_read %t[0] -> %f_back, 32
        noc.async_read_barrier
        cb.push_back %f, 1
        cb.wait_front %f, 1
        %n = cb.read_entry %f, %t[%item]
        cb.pop_front %f, 1
        scf.for %i = %c0 to %n step %c1 {
          cb.wait_front %blocks, 1
          %is_later = arith.cmpi ne, %i, %c0 : index
          scf.if %is_later {
            cb.wait_front %total, 1
            cb.pop_front %total, 1
          }
          cb.reserve_back %total, 1
          cb.push_back %total, 1
          cb.pop_front %blocks, 1
        }
        %has_any = arith.cmpi uge, %n, %c0 : index
        scf.if %has_any {
          // expected-error@below {{[deadlock]}}
          cb.wait_front %total, 1
          cb.pop_front %total, 1
        }
      }
    }
  }
  func.return
}

// -----

// A multicast of as many tiles as a table says. The table decides two addresses.
func.func @main(%x: tensor<96x32xbf16, #tile.tiled>, %t: tensor<8xi32>) -> tensor<96x128xbf16, #tile.tiled> {
  %y = tile.alloc : tensor<96x128xbf16, #tile.tiled>
  tensix.program on [0, 0:4] {
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %c4 = arith.constant 4 : index
    %tiles = cb.buffer 2 x bf16
    %e = cb.buffer 1 x i32 page_bytes 32
    %f = cb.buffer 1 x i32 page_bytes 32
    %ready = noc.semaphore
    %arrived = noc.semaphore
    tensix.kernel reader on [0, 0] named "sender" {
      noc.semaphore_set %arrived, 1
      cb.reserve_back %e, 1
      %p = cb.get_write_ptr %e
      noc.async_read %t[0] -> %p, 32
      noc.async_read_barrier
      cb.push_back %e, 1
      cb.wait_front %e, 1
      %n = cb.read_entry %e, %t[0]
      cb.pop_front %e, 1
      scf.for %page = %c0 to %n step %c1 {
        cb.reserve_back %tiles, 1
        %slot = cb.get_write_ptr %tiles
        // expected-warning@below {{whether tensor %x has the page that this reaches: it depends on the entries of tensor %t [out-of-bounds]}}
        noc.async_read %x[%page] -> %slot, 2048
        noc.async_read_barrier
        noc.semaphore_wait %ready, 3
        noc.semaphore_set %ready, 0
        noc.async_write_multicast %slot -> %slot on [0:1, 1:4], 2048 dests 3
        noc.async_writes_flushed
        noc.semaphore_set_multicast %arrived -> %arrived on [0:1, 1:4] dests 3
        cb.push_back %tiles, 1
      }
      noc.async_write_barrier
    }
    tensix.kernel reader on [0, 1:4] named "receiver" {
      cb.reserve_back %e, 1
      %p = cb.get_write_ptr %e
      noc.async_read %t[0] -> %p, 32
      noc.async_read_barrier
      cb.push_back %e, 1
      cb.wait_front %e, 1
      %n = cb.read_entry %e, %t[0]
      cb.pop_front %e, 1
      scf.for %page = %c0 to %n step %c1 {
        cb.reserve_back %tiles, 1
        noc.semaphore_set %arrived, 0
        noc.semaphore_inc %ready on [0, 0], 1
        noc.semaphore_wait %arrived, 1
        cb.push_back %tiles, 1
      }
      noc.async_atomic_barrier
    }
    tensix.kernel writer {
      %column = tensix.core_column
      cb.reserve_back %f, 1
      %p = cb.get_write_ptr %f
      noc.async_read %t[0] -> %p, 32
      noc.async_read_barrier
      cb.push_back %f, 1
      cb.wait_front %f, 1
      %n = cb.read_entry %f, %t[0]
      cb.pop_front %f, 1
      scf.for %i = %c0 to %n step %c1 {
        %row = arith.muli %i, %c4 : index
        %page = arith.addi %row, %column : index
        cb.wait_front %tiles, 1
        %tile = cb.get_read_ptr %tiles
        // expected-warning@below {{[unwritten-output]}}
        noc.async_write %tile -> %y[%page], 2048
        noc.async_writes_flushed
        cb.pop_front %tiles, 1
      }
      noc.async_write_barrier
    }
  }
  func.return %y : tensor<96x128xbf16, #tile.tiled>
}

// -----

// Its flag goes ahead of its data.
func.func @main(%x: tensor<96x32xbf16, #tile.tiled>, %t: tensor<8xi32>) -> tensor<96x128xbf16, #tile.tiled> {
  %y = tile.alloc : tensor<96x128xbf16, #tile.tiled>
  tensix.program on [0, 0:4] {
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %c4 = arith.constant 4 : index
    %tiles = cb.buffer 2 x bf16
    %e = cb.buffer 1 x i32 page_bytes 32
    %f = cb.buffer 1 x i32 page_bytes 32
    %ready = noc.semaphore
    %arrived = noc.semaphore
    tensix.kernel reader on [0, 0] named "sender" {
      noc.semaphore_set %arrived, 1
      cb.reserve_back %e, 1
      %p = cb.get_write_ptr %e
      noc.async_read %t[0] -> %p, 32
      noc.async_read_barrier
      cb.push_back %e, 1
      cb.wait_front %e, 1
      %n = cb.read_entry %e, %t[0]
      cb.pop_front %e, 1
      scf.for %page = %c0 to %n step %c1 {
        cb.reserve_back %tiles, 1
        %slot = cb.get_write_ptr %tiles
        noc.async_read %x[%page] -> %slot, 2048
        noc.async_read_barrier
        noc.semaphore_wait %ready, 3
        noc.semaphore_set %ready, 0
        noc.semaphore_set_multicast %arrived -> %arrived on [0:1, 1:4] dests 3
        // expected-error@below {{[race]}}
        noc.async_write_multicast %slot -> %slot on [0:1, 1:4], 2048 dests 3
        noc.async_writes_flushed
        cb.push_back %tiles, 1
      }
      noc.async_write_barrier
    }
    tensix.kernel reader on [0, 1:4] named "receiver" {
      cb.reserve_back %e, 1
      %p = cb.get_write_ptr %e
      noc.async_read %t[0] -> %p, 32
      noc.async_read_barrier
      cb.push_back %e, 1
      cb.wait_front %e, 1
      %n = cb.read_entry %e, %t[0]
      cb.pop_front %e, 1
      scf.for %page = %c0 to %n step %c1 {
        cb.reserve_back %tiles, 1
        noc.semaphore_set %arrived, 0
        noc.semaphore_inc %ready on [0, 0], 1
        noc.semaphore_wait %arrived, 1
        cb.push_back %tiles, 1
      }
      noc.async_atomic_barrier
    }
    tensix.kernel writer {
      %column = tensix.core_column
      cb.reserve_back %f, 1
      %p = cb.get_write_ptr %f
      noc.async_read %t[0] -> %p, 32
      noc.async_read_barrier
      cb.push_back %f, 1
      cb.wait_front %f, 1
      %n = cb.read_entry %f, %t[0]
      cb.pop_front %f, 1
      scf.for %i = %c0 to %n step %c1 {
        %row = arith.muli %i, %c4 : index
        %page = arith.addi %row, %column : index
        cb.wait_front %tiles, 1
        %tile = cb.get_read_ptr %tiles
        noc.async_write %tile -> %y[%page], 2048
        noc.async_writes_flushed
        cb.pop_front %tiles, 1
      }
      noc.async_write_barrier
    }
  }
  func.return %y : tensor<96x128xbf16, #tile.tiled>
}

// -----

// A local addition keeps what a loop on data has added before it. This hangs if the entry is 50.
func.func @main(%table: tensor<8xi32>) {
  tensix.program {
    %chunk = cb.buffer 1 x i32 page_bytes 32
    %s = noc.semaphore initial 4294967245
    tensix.kernel reader {
      %c0 = arith.constant 0 : index
      %c1 = arith.constant 1 : index
      cb.reserve_back %chunk, 1
      %back = cb.get_write_ptr %chunk
      noc.async_read %table[0] -> %back, 32
      noc.async_read_barrier
      cb.push_back %chunk, 1
      cb.wait_front %chunk, 1
      %n = cb.read_entry %chunk, %table[0]
      cb.pop_front %chunk, 1
      scf.for %i = %c0 to %n step %c1 {
        noc.semaphore_up %s, 1
      }
      noc.semaphore_up %s, 1
      // expected-error@below {{[unproved]}}
      noc.semaphore_wait_min %s, 1
    }
  }
  func.return
}
