// RUN: tilec-opt %s --split-input-file --verify-diagnostics -p tensix-prove

// A push with reads in flight.
// https://github.com/tenstorrent/tt-metal/issues/50980
func.func @main(%x: tensor<64x1024xbf16>) {
  tensix.program {
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %c4 = arith.constant 4 : index
    %c2048 = arith.constant 2048 : index
    %in = cb.buffer 4 x bf16
    tensix.kernel reader {
      cb.reserve_back %in, 4
      %back = cb.get_write_ptr %in
      scf.for %i = %c0 to %c4 step %c1 {
        %at = arith.muli %i, %c2048 : index
        // expected-note@below {{the read starts here}}
        noc.async_read %x[%i] -> %back + %at, 2048
      }
      // expected-error@below {{cb.push_back uses bytes of buffer %in that a read may not have filled yet [read-in-flight]}}
      cb.push_back %in, 4
      noc.async_read_barrier
    }
    tensix.kernel compute {
      cb.wait_front %in, 4
      cb.pop_front %in, 4
    }
  }
  func.return
}

// -----

// The barrier comes first.
func.func @main(%x: tensor<64x1024xbf16>) {
  tensix.program {
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %c4 = arith.constant 4 : index
    %c2048 = arith.constant 2048 : index
    %in = cb.buffer 4 x bf16
    tensix.kernel reader {
      cb.reserve_back %in, 4
      %back = cb.get_write_ptr %in
      scf.for %i = %c0 to %c4 step %c1 {
        %at = arith.muli %i, %c2048 : index
        noc.async_read %x[%i] -> %back + %at, 2048
      }
      noc.async_read_barrier
      cb.push_back %in, 4
    }
    tensix.kernel compute {
      cb.wait_front %in, 4
      cb.pop_front %in, 4
    }
  }
  func.return
}

// -----

// The wrong kind of barrier.
// https://github.com/tenstorrent/tt-metal/pull/24086
func.func @main(%x: tensor<64x1024xbf16>) {
  tensix.program {
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %c4 = arith.constant 4 : index
    %c2048 = arith.constant 2048 : index
    %in = cb.buffer 4 x bf16
    tensix.kernel reader {
      cb.reserve_back %in, 4
      %back = cb.get_write_ptr %in
      scf.for %i = %c0 to %c4 step %c1 {
        %at = arith.muli %i, %c2048 : index
        // expected-note@below {{the read starts here}}
        noc.async_read %x[%i] -> %back + %at, 2048
      }
      noc.async_write_barrier
      // expected-error@below {{cb.push_back uses bytes of buffer %in that a read may not have filled yet [read-in-flight]}}
      cb.push_back %in, 4
      noc.async_read_barrier
    }
    tensix.kernel compute {
      cb.wait_front %in, 4
      cb.pop_front %in, 4
    }
  }
  func.return
}

// -----

// The right kind.
func.func @main(%x: tensor<64x1024xbf16>) {
  tensix.program {
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %c4 = arith.constant 4 : index
    %c2048 = arith.constant 2048 : index
    %in = cb.buffer 4 x bf16
    tensix.kernel reader {
      cb.reserve_back %in, 4
      %back = cb.get_write_ptr %in
      scf.for %i = %c0 to %c4 step %c1 {
        %at = arith.muli %i, %c2048 : index
        noc.async_read %x[%i] -> %back + %at, 2048
      }
      noc.async_read_barrier
      cb.push_back %in, 4
    }
    tensix.kernel compute {
      cb.wait_front %in, 4
      cb.pop_front %in, 4
    }
  }
  func.return
}

// -----

// A pop before the flush.
func.func @main(%x: tensor<64x1024xbf16>, %y: tensor<64x1024xbf16>) {
  tensix.program {
    %b = cb.buffer 2 x bf16
    tensix.kernel reader {
      cb.reserve_back %b, 2
      %back = cb.get_write_ptr %b
      noc.async_read %x[0] -> %back + 2048, 2048
      cb.push_back %b, 1
      noc.async_read_barrier
      cb.push_back %b, 1
    }
    tensix.kernel writer {
      cb.wait_front %b, 2
      %front = cb.get_read_ptr %b
      noc.async_write %front -> %y[0], 2048
      // expected-error@below {{[write-in-flight]}}
      cb.pop_front %b, 1
      noc.async_write_barrier
      cb.pop_front %b, 1
    }
  }
  func.return
}

// -----

// A push may precede the barrier of a read into the next page, and a pop the flush of a write from it.
func.func @main(%x: tensor<64x1024xbf16>, %y: tensor<64x1024xbf16>) {
  tensix.program {
    %b = cb.buffer 2 x bf16
    tensix.kernel reader {
      cb.reserve_back %b, 2
      %back = cb.get_write_ptr %b
      noc.async_read %x[0] -> %back + 2048, 2048
      cb.push_back %b, 1
      noc.async_read_barrier
      cb.push_back %b, 1
    }
    tensix.kernel writer {
      cb.wait_front %b, 2
      %front = cb.get_read_ptr %b
      noc.async_write %front + 2048 -> %y[0], 2048
      cb.pop_front %b, 1
      noc.async_write_barrier
      cb.pop_front %b, 1
    }
  }
  func.return
}

// -----

// A semaphore multicast is a write, which the atomic barrier does not wait for.
// https://github.com/tenstorrent/tt-metal/pull/33811
func.func @main() {
  tensix.program on [0, 0:4] {
    %go = noc.semaphore
    tensix.kernel reader on [0, 0] {
      noc.semaphore_set %go, 1
      // expected-error@below {{the kernel can end with this write still in flight [in-flight-at-exit]}}
      noc.semaphore_set_multicast %go -> %go on [0:1, 1:4] dests 3
      noc.async_atomic_barrier
    }
    tensix.kernel reader on [0, 1:4] {
      noc.semaphore_wait %go, 1
    }
  }
  func.return
}

// -----

// The write barrier does.
func.func @main() {
  tensix.program on [0, 0:4] {
    %go = noc.semaphore
    tensix.kernel reader on [0, 0] {
      noc.semaphore_set %go, 1
      noc.semaphore_set_multicast %go -> %go on [0:1, 1:4] dests 3
      noc.async_write_barrier
    }
    tensix.kernel reader on [0, 1:4] {
      noc.semaphore_wait %go, 1
    }
  }
  func.return
}

// -----

// The word that a multicast sends is changed before the flush.
// https://github.com/tenstorrent/tt-metal/issues/18779
func.func @main() {
  tensix.program on [0, 0:4] {
    %go = noc.semaphore
    tensix.kernel reader on [0, 0] {
      noc.semaphore_set %go, 1
      // expected-note@below {{the write starts here}}
      noc.semaphore_set_multicast %go -> %go on [0:1, 1:4] dests 3
      // expected-error@below {{changes bytes of semaphore %go that a write may not have sent yet [write-in-flight]}}
      noc.semaphore_set %go, 0
      noc.async_write_barrier
    }
    tensix.kernel reader on [0, 1:4] {
      noc.semaphore_wait %go, 1
    }
  }
  func.return
}

// -----

// After it.
func.func @main() {
  tensix.program on [0, 0:4] {
    %go = noc.semaphore
    tensix.kernel reader on [0, 0] {
      noc.semaphore_set %go, 1
      noc.semaphore_set_multicast %go -> %go on [0:1, 1:4] dests 3
      noc.async_writes_flushed
      noc.semaphore_set %go, 0
      noc.async_write_barrier
    }
    tensix.kernel reader on [0, 1:4] {
      noc.semaphore_wait %go, 1
    }
  }
  func.return
}

// -----

// A grid one core wide leaves a multicast with nobody to send to.
// https://github.com/tenstorrent/tt-metal/pull/9341
func.func @main() {
  tensix.program {
    %c1 = arith.constant 1 : index
    %l1 = cb.scratch 2048
    tensix.kernel reader {
      %others = tensix.runtime_arg "others" = 0
      %end = arith.addi %others, %c1 : index
      // expected-error@below {{this multicast reaches no other core, and would hang [bad-multicast]}}
      noc.async_write_multicast %l1 -> %l1 on [0:1, 1:%end], 2048 dests %others
      noc.async_write_barrier
    }
  }
  func.return
}

// -----

// It is skipped there.
func.func @main() {
  tensix.program {
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %l1 = cb.scratch 2048
    tensix.kernel reader {
      %others = tensix.runtime_arg "others" = 0
      %end = arith.addi %others, %c1 : index
      %any = arith.cmpi ne, %others, %c0 : index
      scf.if %any {
        noc.async_write_multicast %l1 -> %l1 on [0:1, 1:%end], 2048 dests %others
      }
      noc.async_write_barrier
    }
  }
  func.return
}

// -----

// A read aligned to 32 bytes but not to 64.
// https://github.com/tenstorrent/tt-metal/issues/18549
builtin.module attributes {tile.target = "blackhole"} {
  func.func @main(%x: tensor<64x1024xbf16>) {
    tensix.program {
      %gamma = cb.scratch 64
      tensix.kernel reader {
        // expected-error@below {{the source is at 32 and the target at 0 modulo 64, but on blackhole they must agree [misaligned]}}
        noc.async_read %x[0] + 32 -> %gamma, 32
        noc.async_read_barrier
      }
    }
    func.return
  }
}

// -----

// Wormhole asks only for 32.
builtin.module attributes {tile.target = "wormhole"} {
  func.func @main(%x: tensor<64x1024xbf16>) {
    tensix.program {
      %gamma = cb.scratch 64
      tensix.kernel reader {
        noc.async_read %x[0] + 32 -> %gamma, 32
        noc.async_read_barrier
      }
    }
    func.return
  }
}

// -----

// The second page of 544 bytes starts at an address that Blackhole cannot read into.
// https://github.com/tenstorrent/tt-metal/pull/29888
builtin.module attributes {tile.target = "blackhole"} {
  func.func @main(%x: tensor<64x1024xbf16>) {
    tensix.program {
      %c0 = arith.constant 0 : index
      %c1 = arith.constant 1 : index
      %c2 = arith.constant 2 : index
      %in = cb.buffer 2 x bfp8_b page_bytes 544
      tensix.kernel reader {
        scf.for %i = %c0 to %c2 step %c1 {
          cb.reserve_back %in, 1
          %back = cb.get_write_ptr %in
          // expected-error@below {{the source is at 0 and the target at 32 modulo 64}}
          noc.async_read %x[%i] -> %back, 544
          noc.async_read_barrier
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
}

// -----

// Pages padded to 576.
builtin.module attributes {tile.target = "blackhole"} {
  func.func @main(%x: tensor<64x1024xbf16>) {
    tensix.program {
      %c0 = arith.constant 0 : index
      %c1 = arith.constant 1 : index
      %c2 = arith.constant 2 : index
      %in = cb.buffer 2 x bfp8_b page_bytes 576
      tensix.kernel reader {
        scf.for %i = %c0 to %c2 step %c1 {
          cb.reserve_back %in, 1
          %back = cb.get_write_ptr %in
          noc.async_read %x[%i] -> %back, 544
          noc.async_read_barrier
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
}

// -----

// Only one trip in a thousand million is misaligned.
func.func @main(%x: tensor<64x1024xbf16>) {
  tensix.program {
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %c2 = arith.constant 2 : index
    %c777777 = arith.constant 777777 : index
    %c1000000000 = arith.constant 1000000000 : index
    %l1 = cb.scratch 128
    tensix.kernel reader {
      scf.for %i = %c0 to %c1000000000 step %c1 {
        %is_odd_one = arith.cmpi eq, %i, %c777777 : index
        %skew = arith.select %is_odd_one, %c2, %c0 : index
        // expected-error@below {{the source is at 2 and the target at 0 modulo 32}}
        noc.async_read %x[0] + %skew -> %l1, 64
        noc.async_read_barrier
      }
    }
  }
  func.return
}

// -----

// Both ends move together.
func.func @main(%x: tensor<64x1024xbf16>) {
  tensix.program {
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %c2 = arith.constant 2 : index
    %c777777 = arith.constant 777777 : index
    %c1000000000 = arith.constant 1000000000 : index
    %l1 = cb.scratch 128
    tensix.kernel reader {
      scf.for %i = %c0 to %c1000000000 step %c1 {
        %is_odd_one = arith.cmpi eq, %i, %c777777 : index
        %skew = arith.select %is_odd_one, %c2, %c0 : index
        noc.async_read %x[0] + %skew -> %l1 + %skew, 64
        noc.async_read_barrier
      }
    }
  }
  func.return
}

// -----

// A fill among the bytes that strided reads are filling.
func.func @main(%x: tensor<64x1024xbf16>) {
  tensix.program {
    %l1 = cb.scratch 2048
    tensix.kernel reader {
      noc.async_read %x[0] -> %l1, 40 count 32 stride 64
      // expected-error@below {{[read-in-flight]}}
      noc.local_fill 0 -> %l1 + 36, 28 count 32 target_stride 64
      noc.async_read_barrier
    }
  }
  func.return
}

// -----

// A fill of the gaps between them.
func.func @main(%x: tensor<64x1024xbf16>) {
  tensix.program {
    %l1 = cb.scratch 2048
    tensix.kernel reader {
      noc.async_read %x[0] -> %l1, 40 count 32 stride 64
      noc.local_fill 0 -> %l1 + 40, 24 count 32 target_stride 64
      noc.async_read_barrier
    }
  }
  func.return
}

// -----

// The barrier is on a branch that the last trip does not take.
func.func @main(%y: tensor<64x1024xbf16>) {
  tensix.program {
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %c7 = arith.constant 7 : index
    %c8 = arith.constant 8 : index
    %c1000000001 = arith.constant 1000000001 : index
    %l1 = cb.scratch 64
    tensix.kernel writer {
      scf.for %i = %c0 to %c1000000001 step %c1 {
        // expected-error@below {{[in-flight-at-exit]}}
        noc.async_write %l1 -> %y[0], 64
        %phase = arith.remui %i, %c8 : index
        %is_due = arith.cmpi eq, %phase, %c7 : index
        scf.if %is_due {
          noc.async_write_barrier
        }
      }
    }
  }
  func.return
}

// -----

// It does take it.
func.func @main(%y: tensor<64x1024xbf16>) {
  tensix.program {
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %c7 = arith.constant 7 : index
    %c8 = arith.constant 8 : index
    %c1000000000 = arith.constant 1000000000 : index
    %l1 = cb.scratch 64
    tensix.kernel writer {
      scf.for %i = %c0 to %c1000000000 step %c1 {
        noc.async_write %l1 -> %y[0], 64
        %phase = arith.remui %i, %c8 : index
        %is_due = arith.cmpi eq, %phase, %c7 : index
        scf.if %is_due {
          noc.async_write_barrier
        }
      }
    }
  }
  func.return
}

// -----

// Too many iterations to follow, but the reads of each take one of seven shapes.
func.func @main(%x: tensor<32x32xbf16, #tile.tiled>) {
  tensix.program on [0, 0] {
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %c5 = arith.constant 5 : index
    %c7 = arith.constant 7 : index
    %c64 = arith.constant 64 : index
    %trips = arith.constant 46000 : index
    %ring = cb.scratch 448
    tensix.kernel reader {
      scf.for %i = %c0 to %trips step %c1 {
        %square = arith.muli %i, %i : index
        %phase = arith.remui %square, %c7 : index
        scf.for %j = %c0 to %phase step %c1 {
          %turned = arith.muli %j, %c5 : index
          %place = arith.remui %turned, %c7 : index
          %offset = arith.muli %place, %c64 : index
          noc.async_read %x[0] -> %ring + %offset, 64
        }
        noc.async_read_barrier
      }
    }
  }
  func.return
}

// -----

// A fault in one of those shapes is confirmed in a real iteration.
func.func @main(%x: tensor<32x32xbf16, #tile.tiled>) {
  tensix.program on [0, 0] {
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %c5 = arith.constant 5 : index
    %c7 = arith.constant 7 : index
    %c64 = arith.constant 64 : index
    %trips = arith.constant 100 : index
    %ring = cb.scratch 448
    tensix.kernel reader {
      scf.for %i = %c0 to %trips step %c1 {
        %square = arith.muli %i, %i : index
        %phase = arith.remui %square, %c7 : index
        scf.for %j = %c0 to %phase step %c1 {
          %turned = arith.muli %j, %c5 : index
          %place = arith.remui %turned, %c5 : index
          %offset = arith.muli %place, %c64 : index
          // expected-error@below {{[read-in-flight]}}
          noc.async_read %x[0] -> %ring + %offset, 64
        }
        noc.async_read_barrier
      }
    }
  }
  func.return
}
