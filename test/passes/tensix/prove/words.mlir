// RUN: tilec-opt %s --split-input-file --verify-diagnostics -p tensix-prove

// On core 0 the left neighbour is 4294967295 % 3, which is 0.
func.func @main() {
  tensix.program on [0, 0:3] {
    %c1 = arith.constant 1 : index
    %c3 = arith.constant 3 : index
    %s = noc.semaphore
    tensix.kernel reader {
      %me = tensix.core_column
      // expected-error@below {{arith.subi gives -1, which wraps to 4294967295 in 32 bits [integer-wrap]}}
      %d = arith.subi %me, %c1 : index
      %left = arith.remui %d, %c3 : index
      noc.semaphore_inc %s on [0, %left], 1
      noc.semaphore_wait %s, 1
      noc.async_atomic_barrier
    }
  }
  func.return
}

// -----

// Four divides 2^32, so the wrap changes nothing.
func.func @main() {
  tensix.program on [0, 0:4] {
    %c1 = arith.constant 1 : index
    %c4 = arith.constant 4 : index
    %s = noc.semaphore
    tensix.kernel reader {
      %me = tensix.core_column
      %d = arith.subi %me, %c1 : index
      %left = arith.remui %d, %c4 : index
      noc.semaphore_inc %s on [0, %left], 1
      noc.semaphore_wait %s, 1
      noc.async_atomic_barrier
    }
  }
  func.return
}

// -----

// An unsigned comparison takes -1 for a large number. The hang is reported as well.
func.func @main(%x: tensor<32x32xbf16, #tile.tiled>) -> tensor<32x32xbf16, #tile.tiled> {
  %y = tile.alloc : tensor<32x32xbf16, #tile.tiled>
  tensix.program on [0, 0] {
    %c1 = arith.constant 1 : index
    %c4 = arith.constant 4 : index
    %b = cb.buffer 1 x bf16
    tensix.kernel reader {
      %row = tensix.runtime_arg "row" = [0]
      // expected-error@below {{[integer-wrap]}}
      %prev = arith.subi %row, %c1 : index
      %inside = arith.cmpi ult, %prev, %c4 : index
      scf.if %inside {
        cb.reserve_back %b, 1
        %back = cb.get_write_ptr %b
        noc.async_read %x[0] -> %back, 2048
        noc.async_read_barrier
        cb.push_back %b, 1
      }
    }
    tensix.kernel writer {
      // expected-error@below {{[deadlock]}}
      cb.wait_front %b, 1
      %front = cb.get_read_ptr %b
      noc.async_write %front -> %y[0], 2048
      noc.async_write_barrier
      cb.pop_front %b, 1
    }
  }
  func.return %y : tensor<32x32xbf16, #tile.tiled>
}

// -----

// A signed one does not.
func.func @main(%x: tensor<32x32xbf16, #tile.tiled>) -> tensor<32x32xbf16, #tile.tiled> {
  %y = tile.alloc : tensor<32x32xbf16, #tile.tiled>
  tensix.program on [0, 0] {
    %c1 = arith.constant 1 : index
    %c4 = arith.constant 4 : index
    %b = cb.buffer 1 x bf16
    tensix.kernel reader {
      %row = tensix.runtime_arg "row" = [0]
      %prev = arith.subi %row, %c1 : index
      %inside = arith.cmpi slt, %prev, %c4 : index
      scf.if %inside {
        cb.reserve_back %b, 1
        %back = cb.get_write_ptr %b
        noc.async_read %x[0] -> %back, 2048
        noc.async_read_barrier
        cb.push_back %b, 1
      }
    }
    tensix.kernel writer {
      cb.wait_front %b, 1
      %front = cb.get_read_ptr %b
      noc.async_write %front -> %y[0], 2048
      noc.async_write_barrier
      cb.pop_front %b, 1
    }
  }
  func.return %y : tensor<32x32xbf16, #tile.tiled>
}

// -----

// An entry of -1 ends a list.
func.func @main() {
  %t = tile.constant dense<[-1,0,1,2,3,4,5,6]> : tensor<8xi32>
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
      %next = arith.addi %n, %c1 : index
      %is = arith.cmpi eq, %next, %c0 : index
      scf.if %is {
        // expected-error@below {{[deadlock]}}
        noc.semaphore_wait %s, 1
      }
    }
  }
  func.return
}

// -----

// If only a run can read the table, the sum may wrap.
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
      // expected-warning@below {{it depends on the entries of tensor %t [integer-wrap]}}
      %next = arith.addi %n, %c1 : index
      %is = arith.cmpi eq, %next, %c0 : index
      scf.if %is {
        noc.semaphore_wait %s, 1
      }
    }
  }
  func.return
}

// -----

// A loop starts at an entry of -1.
func.func @main() {
  %t = tile.constant dense<[-1,0,1,2,3,4,5,6]> : tensor<8xi32>
  tensix.program on [0, 0] {
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %c4 = arith.constant 4 : index
    %e = cb.buffer 1 x i32 page_bytes 32
    %l = cb.scratch 4
    tensix.kernel reader {
      cb.reserve_back %e, 1
      %p = cb.get_write_ptr %e
      noc.async_read %t[0] -> %p, 32
      noc.async_read_barrier
      cb.push_back %e, 1
      cb.wait_front %e, 1
      %n = cb.read_entry %e, %t[0]
      cb.pop_front %e, 1
      noc.local_fill 0 -> %l, 4
      %end = scf.for %i = %n to %c4 step %c1 iter_args(%at = %c0) -> (index) {
        // expected-error@below {{[out-of-bounds]}}
        noc.local_store 1 -> %l + %at width 1
        %to = arith.addi %at, %c1 : index
        scf.yield %to : index
      }
    }
  }
  func.return
}

// -----

// A mask keeps an offset from data in range.
func.func @main(%t: tensor<8xi32>) {
  tensix.program on [0, 0] {
    %c0 = arith.constant 0 : index
    %c4 = arith.constant 4 : index
    %c16 = arith.constant 16 : index
    %c32 = arith.constant 32 : index
    %l = cb.scratch 32
    %m = cb.scratch 512
    tensix.kernel reader {
      noc.async_read %t[0] -> %l, 32
      noc.async_read_barrier
      scf.for %at = %c0 to %c16 step %c4 {
        %x = noc.local_load %l + %at
        %b = arith.andi %x, %c32 : index
        %o = arith.muli %at, %c16 : index
        %to = arith.addi %o, %b : index
        noc.async_read %t[0] -> %m + %to, 32
      }
      noc.async_read_barrier
    }
  }
  func.return
}

// -----

// An odd word and then an even one would send two reads to the same bytes.
func.func @main(%t: tensor<8xi32>) {
  tensix.program on [0, 0] {
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %c4 = arith.constant 4 : index
    %c32 = arith.constant 32 : index
    %l = cb.scratch 32
    %m = cb.scratch 256
    tensix.kernel reader {
      noc.async_read %t[0] -> %l, 32
      noc.async_read_barrier
      scf.for %i = %c0 to %c4 step %c1 {
        %at = arith.muli %i, %c4 : index
        %x = noc.local_load %l + %at
        %b = arith.andi %x, %c1 : index
        %slot = arith.addi %i, %b : index
        %to = arith.muli %slot, %c32 : index
        // expected-error@below {{cannot rule out `read-in-flight`}}
        noc.async_read %t[0] -> %m + %to, 32
      }
      noc.async_read_barrier
    }
  }
  func.return
}

// -----

// A product outgrows 32 bits late in a long loop.
func.func @main(%x: tensor<4x8xf32>) {
  tensix.program {
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %c65536 = arith.constant 65536 : index
    %c100000 = arith.constant 100000 : index
    %c2000000000 = arith.constant 2000000000 : index
    %l1 = cb.scratch 32
    tensix.kernel reader {
      scf.for %i = %c0 to %c100000 step %c1 {
        // expected-error@below {{[integer-wrap]}}
        %bytes = arith.muli %i, %c65536 : index
        %page = arith.divui %bytes, %c2000000000 : index
        noc.async_read %x[%page] -> %l1, 32
        noc.async_read_barrier
      }
    }
  }
  func.return
}
