// RUN: tilec-opt %s --split-input-file --verify-diagnostics -p tensix-prove

// A wait with no matching push.
// https://github.com/tenstorrent/tt-metal/issues/21373
func.func @main() {
  tensix.program {
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %c2 = arith.constant 2 : index
    %c3 = arith.constant 3 : index
    %in = cb.buffer 2 x bf16
    tensix.kernel reader {
      scf.for %i = %c0 to %c2 step %c1 {
        cb.reserve_back %in, 1
        cb.push_back %in, 1
      }
    }
    tensix.kernel compute {
      scf.for %i = %c0 to %c3 step %c1 {
        // expected-error@below {{buffer %in, which holds 0 of 2, and the reader has ended after pushing 2 pages [deadlock]}}
        cb.wait_front %in, 1
        cb.pop_front %in, 1
      }
    }
  }
  func.return
}

// -----

// As many waits as pushes.
func.func @main() {
  tensix.program {
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %c2 = arith.constant 2 : index
    %in = cb.buffer 2 x bf16
    tensix.kernel reader {
      scf.for %i = %c0 to %c2 step %c1 {
        cb.reserve_back %in, 1
        cb.push_back %in, 1
      }
    }
    tensix.kernel compute {
      scf.for %i = %c0 to %c2 step %c1 {
        cb.wait_front %in, 1
        cb.pop_front %in, 1
      }
    }
  }
  func.return
}

// -----

// A second consumer, which waits and never pops.
// https://github.com/tenstorrent/tt-metal/pull/45142
func.func @main() {
  tensix.program {
    %position = cb.buffer 1 x bf16
    tensix.kernel reader {
      cb.reserve_back %position, 1
      cb.push_back %position, 1
    }
    tensix.kernel compute {
      // expected-note@below {{the compute uses it here}}
      cb.wait_front %position, 1
      cb.pop_front %position, 1
    }
    tensix.kernel writer {
      // expected-error@below {{has two consumers on core [0, 0]: the compute and the writer [two-consumers]}}
      cb.wait_front %position, 1
    }
  }
  func.return
}

// -----

// A buffer for each consumer.
func.func @main() {
  tensix.program {
    %position = cb.buffer 1 x bf16
    %copy = cb.buffer 1 x bf16
    tensix.kernel reader {
      cb.reserve_back %position, 1
      cb.push_back %position, 1
      cb.reserve_back %copy, 1
      cb.push_back %copy, 1
    }
    tensix.kernel compute {
      cb.wait_front %position, 1
      cb.pop_front %position, 1
    }
    tensix.kernel writer {
      cb.wait_front %copy, 1
      cb.pop_front %copy, 1
    }
  }
  func.return
}

// -----

// All counts balance, but %a is too small to get as far as %b.
// https://github.com/tenstorrent/tt-lang/issues/1037
func.func @main() {
  tensix.program on [0:2, 0:2] {
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %c2 = arith.constant 2 : index
    %a = cb.buffer 1 x bf16
    %b = cb.buffer 1 x bf16
    tensix.kernel reader {
      scf.for %i = %c0 to %c2 step %c1 {
        // expected-error@below {{the reader waits for the writer, which waits for the reader [deadlock] fix: give buffer %a 2 pages}}
        // expected-note@below {{the reader on cores [0:2, 0:2] waits for 1 free page in buffer %a, which holds 1 of 1}}
        cb.reserve_back %a, 1
        cb.push_back %a, 1
      }
      cb.reserve_back %b, 1
      cb.push_back %b, 1
    }
    tensix.kernel writer {
      // expected-note@below {{the writer on cores [0:2, 0:2] waits for 1 page in buffer %b, which holds 0 of 1}}
      cb.wait_front %b, 1
      cb.pop_front %b, 1
      scf.for %i = %c0 to %c2 step %c1 {
        cb.wait_front %a, 1
        cb.pop_front %a, 1
      }
    }
  }
  func.return
}

// -----

// With the capacity that the report names.
func.func @main() {
  tensix.program on [0:2, 0:2] {
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %c2 = arith.constant 2 : index
    %a = cb.buffer 2 x bf16
    %b = cb.buffer 1 x bf16
    tensix.kernel reader {
      scf.for %i = %c0 to %c2 step %c1 {
        cb.reserve_back %a, 1
        cb.push_back %a, 1
      }
      cb.reserve_back %b, 1
      cb.push_back %b, 1
    }
    tensix.kernel writer {
      cb.wait_front %b, 1
      cb.pop_front %b, 1
      scf.for %i = %c0 to %c2 step %c1 {
        cb.wait_front %a, 1
        cb.pop_front %a, 1
      }
    }
  }
  func.return
}

// -----

// More pages than the 16-bit counters hold: the buffer is drained at 65,472 and then filled again.
// https://github.com/tenstorrent/tt-metal/issues/26452
func.func @main() {
  tensix.program {
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %c3 = arith.constant 3 : index
    %c2046 = arith.constant 2046 : index
    %stream = cb.buffer 64 x bf16
    %drained = noc.semaphore
    tensix.kernel reader {
      scf.for %i = %c0 to %c2046 step %c1 {
        cb.reserve_back %stream, 32
        cb.push_back %stream, 32
      }
      noc.semaphore_wait %drained, 1
      scf.for %i = %c0 to %c3 step %c1 {
        cb.reserve_back %stream, 32
        cb.push_back %stream, 32
      }
    }
    tensix.kernel writer {
      scf.for %i = %c0 to %c2046 step %c1 {
        cb.wait_front %stream, 32
        cb.pop_front %stream, 32
      }
      noc.semaphore_set %drained, 1
      scf.for %i = %c0 to %c3 step %c1 {
        cb.wait_front %stream, 32
        cb.pop_front %stream, 32
      }
    }
  }
  func.return
}

// -----

// Two slots are filled where one is reserved.
// https://github.com/tenstorrent/tt-metal/issues/46843
func.func @main(%x: tensor<64x1024xbf16>) {
  tensix.program {
    %in = cb.buffer 2 x bf16
    tensix.kernel reader {
      cb.reserve_back %in, 1
      %back = cb.get_write_ptr %in
      // expected-error@below {{bytes 0 to 4096 from the back of buffer %in, with 1 page of 2048 bytes reserved [outside-window]}}
      noc.async_read %x[0] -> %back, 2048 count 2 stride 2048
      noc.async_read_barrier
      cb.push_back %in, 1
    }
    tensix.kernel writer {
      cb.wait_front %in, 1
      cb.pop_front %in, 1
    }
  }
  func.return
}

// -----

// Reserving two and pushing one is legal.
func.func @main(%x: tensor<64x1024xbf16>) {
  tensix.program {
    %in = cb.buffer 2 x bf16
    tensix.kernel reader {
      cb.reserve_back %in, 2
      %back = cb.get_write_ptr %in
      noc.async_read %x[0] -> %back, 2048 count 2 stride 2048
      noc.async_read_barrier
      cb.push_back %in, 1
    }
    tensix.kernel writer {
      cb.wait_front %in, 1
      cb.pop_front %in, 1
    }
  }
  func.return
}

// -----

// The producer writes through the read pointer.
// https://github.com/tenstorrent/tt-metal/pull/42519
func.func @main() {
  tensix.program {
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %c2 = arith.constant 2 : index
    %in = cb.buffer 2 x bf16
    tensix.kernel reader {
      scf.for %i = %c0 to %c2 step %c1 {
        cb.reserve_back %in, 1
        %page = cb.get_read_ptr %in
        // expected-error@below {{from the front of buffer %in, with 0 pages of 2048 bytes awaited [outside-window]}}
        noc.local_fill 0 -> %page, 2048
        cb.push_back %in, 1
      }
    }
    tensix.kernel writer {
      scf.for %i = %c0 to %c2 step %c1 {
        cb.wait_front %in, 1
        cb.pop_front %in, 1
      }
    }
  }
  func.return
}

// -----

// Through the write pointer.
func.func @main() {
  tensix.program {
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %c2 = arith.constant 2 : index
    %in = cb.buffer 2 x bf16
    tensix.kernel reader {
      scf.for %i = %c0 to %c2 step %c1 {
        cb.reserve_back %in, 1
        %page = cb.get_write_ptr %in
        noc.local_fill 0 -> %page, 2048
        cb.push_back %in, 1
      }
    }
    tensix.kernel writer {
      scf.for %i = %c0 to %c2 step %c1 {
        cb.wait_front %in, 1
        cb.pop_front %in, 1
      }
    }
  }
  func.return
}

// -----

// A bf16 scaler tile goes into a page of bfp8_b.
// https://github.com/tenstorrent/tt-metal/pull/40217
func.func @main() {
  tensix.program {
    %scaler = cb.buffer 1 x bfp8_b
    tensix.kernel reader {
      cb.reserve_back %scaler, 1
      %back = cb.get_write_ptr %scaler
      // expected-error@below {{bytes 0 to 2048 from the back of buffer %scaler, with 1 page of 1088 bytes reserved}}
      noc.local_fill 0 -> %back, 2048
      cb.push_back %scaler, 1
    }
    tensix.kernel compute {
      cb.wait_front %scaler, 1
      cb.pop_front %scaler, 1
    }
  }
  func.return
}

// -----

// The scaler has a bf16 buffer.
func.func @main() {
  tensix.program {
    %scaler = cb.buffer 1 x bf16
    tensix.kernel reader {
      cb.reserve_back %scaler, 1
      %back = cb.get_write_ptr %scaler
      noc.local_fill 0 -> %back, 2048
      cb.push_back %scaler, 1
    }
    tensix.kernel compute {
      cb.wait_front %scaler, 1
      cb.pop_front %scaler, 1
    }
  }
  func.return
}

// -----

// 7 then 7 pages in a buffer of 12.
func.func @main() {
  tensix.program {
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %c4 = arith.constant 4 : index
    %c13 = arith.constant 13 : index
    %c1000000000 = arith.constant 1000000000 : index
    %b = cb.buffer 12 x bf16
    tensix.kernel reader {
      scf.for %i = %c0 to %c1000000000 step %c1 {
        cb.reserve_back %b, 7
        cb.push_back %b, 7
        cb.reserve_back %b, 7
        // expected-error@below {{a block of 7 pages from page 7 runs past the end of buffer %b, which has 12 [across-wrap]}}
        cb.push_back %b, 7
      }
    }
    tensix.kernel writer {
      scf.for %i = %c0 to %c1000000000 step %c1 {
        scf.for %total = %c4 to %c13 step %c4 {
          cb.wait_front %b, %total
        }
        cb.pop_front %b, 12
      }
    }
  }
  func.return
}

// -----

// 5 then 7 land on the end exactly, and a consumer may wait for running totals.
func.func @main() {
  tensix.program {
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %c4 = arith.constant 4 : index
    %c13 = arith.constant 13 : index
    %c1000000000 = arith.constant 1000000000 : index
    %b = cb.buffer 12 x bf16
    tensix.kernel reader {
      scf.for %i = %c0 to %c1000000000 step %c1 {
        cb.reserve_back %b, 5
        cb.push_back %b, 5
        cb.reserve_back %b, 7
        cb.push_back %b, 7
      }
    }
    tensix.kernel writer {
      scf.for %i = %c0 to %c1000000000 step %c1 {
        scf.for %total = %c4 to %c13 step %c4 {
          cb.wait_front %b, %total
        }
        cb.pop_front %b, 12
      }
    }
  }
  func.return
}

// -----

// 5 pages would end the deadlock, but blocks of 2 would then lie across the wrap.
func.func @main() {
  tensix.program {
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %c5 = arith.constant 5 : index
    %c6 = arith.constant 6 : index
    %c7 = arith.constant 7 : index
    %b = cb.buffer 4 x bf16
    %go = cb.buffer 1 x bf16
    tensix.kernel reader {
      scf.for %i = %c0 to %c5 step %c1 {
        // expected-error@below {{fix: give buffer %b 6 pages, the smallest capacity that works}}
        cb.reserve_back %b, 1
        cb.push_back %b, 1
      }
      cb.reserve_back %go, 1
      cb.push_back %go, 1
      scf.for %i = %c0 to %c7 step %c1 {
        cb.reserve_back %b, 1
        cb.push_back %b, 1
      }
    }
    tensix.kernel writer {
      cb.wait_front %go, 1
      cb.pop_front %go, 1
      scf.for %i = %c0 to %c6 step %c1 {
        cb.wait_front %b, 2
        cb.pop_front %b, 2
      }
    }
  }
  func.return
}

// -----

// Only the cores that are wrong are named.
func.func @main() {
  tensix.program on [0, 0:4] {
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %c4 = arith.constant 4 : index
    %b = cb.buffer 2 x bf16
    tensix.kernel reader {
      %n = tensix.runtime_arg "n" = [4, 4, 5, 5]
      scf.for %i = %c0 to %n step %c1 {
        cb.reserve_back %b, 1
        // expected-error@below {{5 pages pushed, 4 popped [pages-left]}}
        // expected-note@below {{on cores [0, 2:4]}}
        cb.push_back %b, 1
      }
    }
    tensix.kernel writer {
      scf.for %i = %c0 to %c4 step %c1 {
        cb.wait_front %b, 1
        cb.pop_front %b, 1
      }
    }
  }
  func.return
}
