// RUN: tilec-opt %s --split-input-file --verify-diagnostics -p tensix-prove

// Three cores deal out the pages of a result.
func.func @main() -> tensor<100000x8xf32> {
  %y = tile.alloc : tensor<100000x8xf32>
  tensix.program on [0, 0:3] {
    %c1 = arith.constant 1 : index
    %l1 = cb.scratch 32
    tensix.kernel writer {
      %first = tensix.runtime_arg "first" = [0, 33334, 66668]
      %end = tensix.runtime_arg "end" = [33334, 66668, 100000]
      noc.local_fill 0 -> %l1, 32
      scf.for %page = %first to %end step %c1 {
        noc.async_write %l1 -> %y[%page], 32
      }
      noc.async_write_barrier
    }
  }
  func.return %y : tensor<100000x8xf32>
}

// -----

// One goes a page into the next one's run.
func.func @main() -> tensor<100000x8xf32> {
  %y = tile.alloc : tensor<100000x8xf32>
  tensix.program on [0, 0:3] {
    %c1 = arith.constant 1 : index
    %l1 = cb.scratch 32
    tensix.kernel writer {
      %first = tensix.runtime_arg "first" = [0, 33334, 66668]
      %end = tensix.runtime_arg "end" = [33335, 66668, 100000]
      noc.local_fill 0 -> %l1, 32
      scf.for %page = %first to %end step %c1 {
        // expected-error@below {{[race]}}
        noc.async_write %l1 -> %y[%page], 32
      }
      noc.async_write_barrier
    }
  }
  func.return %y : tensor<100000x8xf32>
}

// -----

// One goes past the end.
func.func @main() -> tensor<100000x8xf32> {
  %y = tile.alloc : tensor<100000x8xf32>
  tensix.program on [0, 0:3] {
    %c1 = arith.constant 1 : index
    %l1 = cb.scratch 32
    tensix.kernel writer {
      %first = tensix.runtime_arg "first" = [0, 33334, 66668]
      %end = tensix.runtime_arg "end" = [33334, 66668, 100001]
      noc.local_fill 0 -> %l1, 32
      scf.for %page = %first to %end step %c1 {
        // expected-error@below {{has 100000 pages, so no page 100000 [out-of-bounds]}}
        noc.async_write %l1 -> %y[%page], 32
      }
      noc.async_write_barrier
    }
  }
  func.return %y : tensor<100000x8xf32>
}

// -----

// One stops short.
func.func @main() -> tensor<100000x8xf32> {
  // expected-error@below {{nothing writes byte 0 of page 33333 [unwritten-output]}}
  %y = tile.alloc : tensor<100000x8xf32>
  tensix.program on [0, 0:3] {
    %c1 = arith.constant 1 : index
    %l1 = cb.scratch 32
    tensix.kernel writer {
      %first = tensix.runtime_arg "first" = [0, 33334, 66668]
      %end = tensix.runtime_arg "end" = [33333, 66668, 100000]
      noc.local_fill 0 -> %l1, 32
      scf.for %page = %first to %end step %c1 {
        noc.async_write %l1 -> %y[%page], 32
      }
      noc.async_write_barrier
    }
  }
  func.return %y : tensor<100000x8xf32>
}

// -----

// A later launch reads across two runs.
func.func @main() {
  %y = tile.alloc : tensor<100000x8xf32>
  tensix.program on [0, 0:3] {
    %c1 = arith.constant 1 : index
    %l1 = cb.scratch 32
    tensix.kernel writer {
      %first = tensix.runtime_arg "first" = [0, 33334, 66668]
      %end = tensix.runtime_arg "end" = [33334, 66668, 100000]
      noc.local_fill 0 -> %l1, 32
      scf.for %page = %first to %end step %c1 {
        noc.async_write %l1 -> %y[%page], 32
      }
      noc.async_write_barrier
    }
  }
  tensix.program {
    %l1 = cb.scratch 64
    tensix.kernel reader {
      noc.async_read %y[33332] -> %l1, 32 count 2 stride 32
      noc.async_read_barrier
    }
  }
  func.return
}

// -----

// It reads the page that is left out.
func.func @main() {
  %y = tile.alloc : tensor<100000x8xf32>
  tensix.program on [0, 0:3] {
    %c1 = arith.constant 1 : index
    %l1 = cb.scratch 32
    tensix.kernel writer {
      %first = tensix.runtime_arg "first" = [0, 33334, 66668]
      %end = tensix.runtime_arg "end" = [33333, 66668, 100000]
      noc.local_fill 0 -> %l1, 32
      scf.for %page = %first to %end step %c1 {
        noc.async_write %l1 -> %y[%page], 32
      }
      noc.async_write_barrier
    }
  }
  tensix.program {
    %l1 = cb.scratch 64
    tensix.kernel reader {
      // expected-error@below {{byte 0 of page 33333 of tensor %y, which nothing has written [uninitialised-read]}}
      noc.async_read %y[33332] -> %l1, 32 count 2 stride 32
      noc.async_read_barrier
    }
  }
  func.return
}

// -----

// A tile's padding need not be written: row 1 of the first face ends at byte 38.
func.func @main() -> tensor<2x3xbf16, #tile.tiled> {
  %y = tile.alloc : tensor<2x3xbf16, #tile.tiled>
  tensix.program {
    %l1 = cb.scratch 64
    tensix.kernel writer {
      noc.local_fill 0 -> %l1, 64
      noc.async_write %l1 -> %y[0], 38
      noc.async_write_barrier
    }
  }
  func.return %y : tensor<2x3xbf16, #tile.tiled>
}

// -----

// Its elements must be.
func.func @main() -> tensor<2x3xbf16, #tile.tiled> {
  // expected-error@below {{byte 36 of page 0 [unwritten-output]}}
  %y = tile.alloc : tensor<2x3xbf16, #tile.tiled>
  tensix.program {
    %l1 = cb.scratch 64
    tensix.kernel writer {
      noc.local_fill 0 -> %l1, 64
      noc.async_write %l1 -> %y[0], 36
      noc.async_write_barrier
    }
  }
  func.return %y : tensor<2x3xbf16, #tile.tiled>
}

// -----

// Buffers order a write, a read and another write of each page.
func.func @main() -> tensor<100000x8xf32> {
  %y = tile.alloc : tensor<100000x8xf32>
  tensix.program {
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %c100000 = arith.constant 100000 : index
    %in = cb.buffer 2 x f32 page_bytes 32
    %token = cb.buffer 1 x f32 page_bytes 32
    %zeros = cb.scratch 32
    tensix.kernel reader {
      scf.for %page = %c0 to %c100000 step %c1 {
        cb.wait_front %token, 1
        cb.pop_front %token, 1
        cb.reserve_back %in, 1
        %back = cb.get_write_ptr %in
        noc.async_read %y[%page] -> %back, 32
        noc.async_read_barrier
        cb.push_back %in, 1
      }
    }
    tensix.kernel writer {
      noc.local_fill 0 -> %zeros, 32
      scf.for %page = %c0 to %c100000 step %c1 {
        cb.reserve_back %token, 1
        noc.async_write %zeros -> %y[%page], 32
        noc.async_write_barrier
        cb.push_back %token, 1
        cb.wait_front %in, 1
        %front = cb.get_read_ptr %in
        noc.async_write %front -> %y[%page], 32
        noc.async_writes_flushed
        cb.pop_front %in, 1
      }
      noc.async_write_barrier
    }
  }
  func.return %y : tensor<100000x8xf32>
}

// -----

// A flush does not say that the first write has landed.
func.func @main() -> tensor<100000x8xf32> {
  %y = tile.alloc : tensor<100000x8xf32>
  tensix.program {
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %c100000 = arith.constant 100000 : index
    %in = cb.buffer 2 x f32 page_bytes 32
    %token = cb.buffer 1 x f32 page_bytes 32
    %zeros = cb.scratch 32
    tensix.kernel reader {
      scf.for %page = %c0 to %c100000 step %c1 {
        cb.wait_front %token, 1
        cb.pop_front %token, 1
        cb.reserve_back %in, 1
        %back = cb.get_write_ptr %in
        noc.async_read %y[%page] -> %back, 32
        noc.async_read_barrier
        cb.push_back %in, 1
      }
    }
    tensix.kernel writer {
      noc.local_fill 0 -> %zeros, 32
      scf.for %page = %c0 to %c100000 step %c1 {
        cb.reserve_back %token, 1
        // expected-error@below {{[race]}}
        noc.async_write %zeros -> %y[%page], 32
        noc.async_writes_flushed
        cb.push_back %token, 1
        cb.wait_front %in, 1
        %front = cb.get_read_ptr %in
        noc.async_write %front -> %y[%page], 32
        noc.async_writes_flushed
        cb.pop_front %in, 1
      }
      noc.async_write_barrier
    }
  }
  func.return %y : tensor<100000x8xf32>
}

// -----

// The first write is of another page, so each read is ordered, but comes too soon.
func.func @main() -> tensor<100000x8xf32> {
  %y = tile.alloc : tensor<100000x8xf32>
  tensix.program {
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %c100000 = arith.constant 100000 : index
    %in = cb.buffer 2 x f32 page_bytes 32
    %token = cb.buffer 1 x f32 page_bytes 32
    %zeros = cb.scratch 32
    tensix.kernel reader {
      scf.for %page = %c0 to %c100000 step %c1 {
        cb.wait_front %token, 1
        cb.pop_front %token, 1
        cb.reserve_back %in, 1
        %back = cb.get_write_ptr %in
        // expected-error@below {{byte 0 of page 1 of tensor %y, which nothing has written}}
        noc.async_read %y[%page] -> %back, 32
        noc.async_read_barrier
        cb.push_back %in, 1
      }
    }
    tensix.kernel writer {
      noc.local_fill 0 -> %zeros, 32
      scf.for %page = %c0 to %c100000 step %c1 {
        cb.reserve_back %token, 1
        noc.async_write %zeros -> %y[0], 32
        noc.async_write_barrier
        cb.push_back %token, 1
        cb.wait_front %in, 1
        %front = cb.get_read_ptr %in
        noc.async_write %front -> %y[%page], 32
        noc.async_writes_flushed
        cb.pop_front %in, 1
      }
      noc.async_write_barrier
    }
  }
  func.return %y : tensor<100000x8xf32>
}

// -----

// Two cores exchange pages through DRAM.
func.func @main() {
  %y = tile.alloc : tensor<2x8xf32>
  tensix.program on [0, 0:2] {
    %c1 = arith.constant 1 : index
    %l1 = cb.scratch 64
    %s = noc.semaphore
    tensix.kernel reader {
      %me = tensix.core_column
      %peer = arith.xori %me, %c1 : index
      noc.local_fill %me -> %l1, 32
      noc.async_write %l1 -> %y[%me], 32
      noc.async_write_barrier
      noc.semaphore_inc %s on [0, %peer], 1
      noc.semaphore_wait %s, 1
      noc.async_read %y[%peer] -> %l1 + 32, 32
      noc.async_full_barrier
    }
  }
  func.return
}

// -----

// They signal too soon.
func.func @main() {
  %y = tile.alloc : tensor<2x8xf32>
  tensix.program on [0, 0:2] {
    %c1 = arith.constant 1 : index
    %l1 = cb.scratch 64
    %s = noc.semaphore
    tensix.kernel reader {
      %me = tensix.core_column
      %peer = arith.xori %me, %c1 : index
      noc.local_fill %me -> %l1, 32
      // expected-error@below {{[race]}}
      noc.async_write %l1 -> %y[%me], 32
      noc.async_writes_flushed
      noc.semaphore_inc %s on [0, %peer], 1
      noc.semaphore_wait %s, 1
      noc.async_read %y[%peer] -> %l1 + 32, 32
      noc.async_full_barrier
    }
  }
  func.return
}

// -----

// A mailbox in DRAM, used as often as a table says.
func.func @main(%x: tensor<1x8xf32>, %table: tensor<1xi32>) {
  tensix.program on [0, 0:2] {
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %chunk = cb.buffer 1 x i32 page_bytes 32
    %l1 = cb.scratch 32
    %s = noc.semaphore
    tensix.kernel reader on [0, 0] {
      cb.reserve_back %chunk, 1
      %back = cb.get_write_ptr %chunk
      noc.async_read %table[0] -> %back, 4
      noc.async_read_barrier
      cb.push_back %chunk, 1
      cb.wait_front %chunk, 1
      %n = cb.read_entry %chunk, %table[0]
      cb.pop_front %chunk, 1
      scf.for %i = %c0 to %n step %c1 {
        noc.local_fill 7 -> %l1, 32
        noc.async_write %l1 -> %x[0], 32
        noc.async_write_barrier
        noc.semaphore_inc %s on [0, 1], 1
        noc.semaphore_wait %s, 1
        noc.semaphore_set %s, 0
      }
      noc.async_full_barrier
    }
    tensix.kernel reader on [0, 1] {
      cb.reserve_back %chunk, 1
      %back = cb.get_write_ptr %chunk
      noc.async_read %table[0] -> %back, 4
      noc.async_read_barrier
      cb.push_back %chunk, 1
      cb.wait_front %chunk, 1
      %n = cb.read_entry %chunk, %table[0]
      cb.pop_front %chunk, 1
      scf.for %i = %c0 to %n step %c1 {
        noc.semaphore_wait %s, 1
        noc.semaphore_set %s, 0
        noc.async_read %x[0] -> %l1, 32
        noc.async_read_barrier
        noc.semaphore_inc %s on [0, 0], 1
      }
      noc.async_full_barrier
    }
  }
  func.return
}

// -----

// Its signal is too early.
func.func @main(%x: tensor<1x8xf32>, %table: tensor<1xi32>) {
  tensix.program on [0, 0:2] {
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %chunk = cb.buffer 1 x i32 page_bytes 32
    %l1 = cb.scratch 32
    %s = noc.semaphore
    tensix.kernel reader on [0, 0] {
      cb.reserve_back %chunk, 1
      %back = cb.get_write_ptr %chunk
      noc.async_read %table[0] -> %back, 4
      noc.async_read_barrier
      cb.push_back %chunk, 1
      cb.wait_front %chunk, 1
      %n = cb.read_entry %chunk, %table[0]
      cb.pop_front %chunk, 1
      scf.for %i = %c0 to %n step %c1 {
        noc.local_fill 7 -> %l1, 32
        // expected-error@below {{[race]}}
        noc.async_write %l1 -> %x[0], 32
        noc.async_writes_flushed
        noc.semaphore_inc %s on [0, 1], 1
        noc.semaphore_wait %s, 1
        noc.semaphore_set %s, 0
      }
      noc.async_full_barrier
    }
    tensix.kernel reader on [0, 1] {
      cb.reserve_back %chunk, 1
      %back = cb.get_write_ptr %chunk
      noc.async_read %table[0] -> %back, 4
      noc.async_read_barrier
      cb.push_back %chunk, 1
      cb.wait_front %chunk, 1
      %n = cb.read_entry %chunk, %table[0]
      cb.pop_front %chunk, 1
      scf.for %i = %c0 to %n step %c1 {
        noc.semaphore_wait %s, 1
        noc.semaphore_set %s, 0
        noc.async_read %x[0] -> %l1, 32
        noc.async_read_barrier
        noc.semaphore_inc %s on [0, 0], 1
      }
      noc.async_full_barrier
    }
  }
  func.return
}

// -----

// The table picks a page that is not written.
func.func @main(%t: tensor<8xi32>) -> tensor<1x8xf32> {
  %z = tile.alloc : tensor<4x8xf32>
  %y = tile.alloc : tensor<1x8xf32>
  tensix.program on [0, 0] {
    %c1 = arith.constant 1 : index
    %c2 = arith.constant 2 : index
    %e = cb.buffer 1 x i32 page_bytes 32
    %l = cb.scratch 128
    tensix.kernel reader {
      cb.reserve_back %e, 1
      %p = cb.get_write_ptr %e
      noc.async_read %t[0] -> %p, 32
      noc.async_read_barrier
      cb.push_back %e, 1
      cb.wait_front %e, 1
      %n = cb.read_entry %e, %t[0]
      cb.pop_front %e, 1
      noc.local_fill 0 -> %l, 32
      noc.async_write %l -> %z[0], 32
      noc.async_write_barrier
      noc.async_read %z[0] -> %l + 32, 32
      %m = arith.remui %n, %c2 : index
      %k = arith.addi %m, %c1 : index
      // expected-warning@below {{[uninitialised-read]}}
      noc.async_read %z[%k] -> %l + 64, 32
      noc.async_read_barrier
      noc.async_write %l + 64 -> %y[0], 32
      noc.async_write_barrier
    }
  }
  func.return %y : tensor<1x8xf32>
}

// -----

// The page is written unless the entry is 0.
func.func @main(%t: tensor<8xi32>) {
  %z = tile.alloc : tensor<4x8xf32>
  tensix.program on [0, 0] {
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %e = cb.buffer 1 x i32 page_bytes 32
    %l = cb.scratch 128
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
      noc.local_fill 0 -> %l, 32
      scf.for %i = %c0 to %n step %c1 {
        noc.async_write %l -> %z[0], 32
        noc.async_write_barrier
      }
      // expected-warning@below {{[uninitialised-read]}}
      noc.async_read %z[0] -> %l + 32, 32
      noc.async_read_barrier
    }
  }
  func.return
}

// -----

// The table may pick just one core to write.
func.func @main(%t: tensor<8xi32>) {
  %z = tile.alloc : tensor<4x8xf32>
  tensix.program on [0, 0:2] {
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %e = cb.buffer 1 x i32 page_bytes 32
    %l = cb.scratch 128
    tensix.kernel reader {
      noc.local_fill 0 -> %l, 32
      %me = tensix.core_column
      cb.reserve_back %e, 1
      %p = cb.get_write_ptr %e
      noc.async_read %t[0] -> %p, 32
      noc.async_read_barrier
      cb.push_back %e, 1
      cb.wait_front %e, 1
      %n = cb.read_entry %e, %t[%me]
      cb.pop_front %e, 1
      scf.for %i = %c0 to %n step %c1 {
        // expected-warning@below {{[race]}}
        noc.async_write %l -> %z[0], 32
        noc.async_write_barrier
      }
    }
  }
  func.return
}

// -----

// A guard keeps a page from data in range.
func.func @main(%t: tensor<8xi32>, %x: tensor<4x8xf32>) {
  tensix.program {
    %c4 = arith.constant 4 : index
    %e = cb.buffer 1 x i32 page_bytes 32
    %l1 = cb.scratch 32
    tensix.kernel reader {
      cb.reserve_back %e, 1
      %e_back = cb.get_write_ptr %e
      noc.async_read %t[0] -> %e_back, 32
      noc.async_read_barrier
      cb.push_back %e, 1
      cb.wait_front %e, 1
      %n = cb.read_entry %e, %t[0]
      cb.pop_front %e, 1
      %is_there = arith.cmpi ult, %n, %c4 : index
      scf.if %is_there {
        noc.async_read %x[%n] -> %l1, 32
      }
      noc.async_read_barrier
    }
  }
  func.return
}

// -----

// It is one too lax.
func.func @main(%t: tensor<8xi32>, %x: tensor<4x8xf32>) {
  tensix.program {
    %c4 = arith.constant 4 : index
    %e = cb.buffer 1 x i32 page_bytes 32
    %l1 = cb.scratch 32
    tensix.kernel reader {
      cb.reserve_back %e, 1
      %e_back = cb.get_write_ptr %e
      noc.async_read %t[0] -> %e_back, 32
      noc.async_read_barrier
      cb.push_back %e, 1
      cb.wait_front %e, 1
      %n = cb.read_entry %e, %t[0]
      cb.pop_front %e, 1
      %is_there = arith.cmpi ule, %n, %c4 : index
      scf.if %is_there {
        // expected-warning@below {{it depends on the entries of tensor %t [out-of-bounds]}}
        noc.async_read %x[%n] -> %l1, 32
      }
      noc.async_read_barrier
    }
  }
  func.return
}

// -----

// The reader looks for all 16 entries in the first chunk of 8.
func.func @main() {
  %t = tile.constant dense<[1,1,1,1,1,1,1,1,2,2,2,2,2,2,2,2]> : tensor<16xi32>
  tensix.program {
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %c16 = arith.constant 16 : index
    %a = cb.buffer 2 x bf16
    %e = cb.buffer 1 x i32 page_bytes 32
    %f = cb.buffer 1 x i32 page_bytes 64
    tensix.kernel reader {
      cb.reserve_back %e, 1
      %p = cb.get_write_ptr %e
      noc.async_read %t[0] -> %p, 32
      noc.async_read_barrier
      cb.push_back %e, 1
      cb.wait_front %e, 1
      scf.for %i = %c0 to %c16 step %c1 {
        // expected-error@below {{entry 8 of tensor %t in the front page holds something else [wrong-entry]}}
        %n = cb.read_entry %e, %t[%i]
        scf.for %j = %c0 to %n step %c1 {
          cb.reserve_back %a, 1
          cb.push_back %a, 1
        }
      }
      cb.pop_front %e, 1
    }
    tensix.kernel writer {
      cb.reserve_back %f, 1
      %p = cb.get_write_ptr %f
      noc.async_read %t[0] -> %p, 64
      noc.async_read_barrier
      cb.push_back %f, 1
      cb.wait_front %f, 1
      scf.for %i = %c0 to %c16 step %c1 {
        %n = cb.read_entry %f, %t[%i]
        scf.for %j = %c0 to %n step %c1 {
          cb.wait_front %a, 1
          cb.pop_front %a, 1
        }
      }
      cb.pop_front %f, 1
    }
  }
  func.return
}

// -----

// A shared launch changes a constant table.
func.func private @spoil(%o: tensor<8xi32>) attributes {tile.shared} {
  tensix.program on [0, 0] {
    %l = cb.scratch 32
    tensix.kernel reader {
      noc.local_fill 9 -> %l, 32
      noc.async_write %l -> %o[0], 32
      noc.async_write_barrier
    }
  }
  func.return
}
func.func @main() {
  %t = tile.constant dense<0> : tensor<8xi32>
  tile.dispatch @spoil(%t) : tensor<8xi32>
  tensix.program on [0, 0] {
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
      // expected-error@below {{[deadlock]}}
      noc.semaphore_wait %s, %n
    }
  }
  func.return
}

// -----

// Chunks are pushed in pairs, and popped singly.
func.func @main(%t: tensor<32xi32>) {
  tensix.program {
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %c2 = arith.constant 2 : index
    %c4 = arith.constant 4 : index
    %c8 = arith.constant 8 : index
    %c32 = arith.constant 32 : index
    %e = cb.buffer 2 x i32 page_bytes 32
    tensix.kernel reader {
      scf.for %chunk = %c0 to %c4 step %c2 {
        cb.reserve_back %e, 2
        %back = cb.get_write_ptr %e
        %at = arith.muli %chunk, %c32 : index
        noc.async_read %t[0] + %at -> %back, 64
        noc.async_read_barrier
        cb.push_back %e, 2
      }
    }
    tensix.kernel compute {
      scf.for %first = %c0 to %c32 step %c8 {
        cb.wait_front %e, 1
        scf.for %i = %c0 to %c8 step %c1 {
          %entry = arith.addi %first, %i : index
          %n = cb.read_entry %e, %t[%entry]
        }
        cb.pop_front %e, 1
      }
    }
  }
  func.return
}

// -----

// Each pair starts a chunk after the last.
func.func @main(%t: tensor<32xi32>) {
  tensix.program {
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %c2 = arith.constant 2 : index
    %c4 = arith.constant 4 : index
    %c8 = arith.constant 8 : index
    %c16 = arith.constant 16 : index
    %c32 = arith.constant 32 : index
    %e = cb.buffer 2 x i32 page_bytes 32
    tensix.kernel reader {
      scf.for %chunk = %c0 to %c4 step %c2 {
        cb.reserve_back %e, 2
        %back = cb.get_write_ptr %e
        %at = arith.muli %chunk, %c16 : index
        noc.async_read %t[0] + %at -> %back, 64
        noc.async_read_barrier
        cb.push_back %e, 2
      }
    }
    tensix.kernel compute {
      scf.for %first = %c0 to %c32 step %c8 {
        cb.wait_front %e, 1
        scf.for %i = %c0 to %c8 step %c1 {
          %entry = arith.addi %first, %i : index
          // expected-error@below {{entry 16 of tensor %t in the front page holds something else}}
          %n = cb.read_entry %e, %t[%entry]
        }
        cb.pop_front %e, 1
      }
    }
  }
  func.return
}
