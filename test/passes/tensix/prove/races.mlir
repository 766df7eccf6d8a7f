// RUN: tilec-opt %s --split-input-file --verify-diagnostics -p tensix-prove

// A multicast with no handshake.
func.func @main(%x: tensor<96x32xbf16, #tile.tiled>) -> tensor<96x128xbf16, #tile.tiled> {
  %y = tile.alloc : tensor<96x128xbf16, #tile.tiled>
  tensix.program on [0, 0:4] {
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %c3 = arith.constant 3 : index
    %c4 = arith.constant 4 : index
    %c12 = arith.constant 12 : index
    %tiles = cb.buffer 2 x bf16
    tensix.kernel reader on [0, 0] named "sender" {
      scf.for %page = %c0 to %c3 step %c1 {
        cb.reserve_back %tiles, 1
        %slot = cb.get_write_ptr %tiles
        noc.async_read %x[%page] -> %slot, 2048
        noc.async_read_barrier
        // expected-error@below {{[race]}}
        noc.async_write_multicast %slot -> %slot on [0:1, 1:4], 2048 dests 3
        noc.async_writes_flushed
        cb.push_back %tiles, 1
      }
      noc.async_write_barrier
    }
    tensix.kernel reader on [0, 1:4] named "receiver" {
      scf.for %page = %c0 to %c3 step %c1 {
        cb.reserve_back %tiles, 1
        cb.push_back %tiles, 1
      }
      noc.async_atomic_barrier
    }
    tensix.kernel writer {
      %column = tensix.core_column
      scf.for %page = %column to %c12 step %c4 {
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

// The flag goes ahead of the data.
func.func @main(%x: tensor<96x32xbf16, #tile.tiled>) -> tensor<96x128xbf16, #tile.tiled> {
  %y = tile.alloc : tensor<96x128xbf16, #tile.tiled>
  tensix.program on [0, 0:4] {
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %c3 = arith.constant 3 : index
    %c4 = arith.constant 4 : index
    %c12 = arith.constant 12 : index
    %tiles = cb.buffer 2 x bf16
    %ready = noc.semaphore
    %arrived = noc.semaphore
    tensix.kernel reader on [0, 0] named "sender" {
      noc.semaphore_set %arrived, 1
      scf.for %page = %c0 to %c3 step %c1 {
        cb.reserve_back %tiles, 1
        %slot = cb.get_write_ptr %tiles
        noc.async_read %x[%page] -> %slot, 2048
        noc.async_read_barrier
        noc.semaphore_wait %ready, 3
        noc.semaphore_set %ready, 0
        noc.semaphore_set_multicast %arrived -> %arrived on [0:1, 1:4] dests 3
        // expected-error@below {{pushes, and nothing orders the two [race]}}
        noc.async_write_multicast %slot -> %slot on [0:1, 1:4], 2048 dests 3
        noc.async_writes_flushed
        cb.push_back %tiles, 1
      }
      noc.async_write_barrier
    }
    tensix.kernel reader on [0, 1:4] named "receiver" {
      scf.for %page = %c0 to %c3 step %c1 {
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
      scf.for %page = %column to %c12 step %c4 {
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

// The receivers say that they are ready before they have room.
func.func @main() {
  tensix.program on [0, 0:4] {
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %c1000000 = arith.constant 1000000 : index
    %tiles = cb.buffer 2 x bf16
    %ready = noc.semaphore
    %arrived = noc.semaphore initial 1
    tensix.kernel reader on [0, 0] {
      scf.for %i = %c0 to %c1000000 step %c1 {
        cb.reserve_back %tiles, 1
        %slot = cb.get_write_ptr %tiles
        noc.local_fill %i -> %slot, 2048
        noc.semaphore_wait %ready, 3
        noc.semaphore_set %ready, 0
        // expected-error@below {{[race]}}
        noc.async_write_multicast %slot -> %slot on [0:1, 1:4], 2048 dests 3
        noc.async_writes_flushed
        noc.semaphore_set_multicast %arrived -> %arrived on [0:1, 1:4] dests 3
        cb.push_back %tiles, 1
      }
      noc.async_write_barrier
    }
    tensix.kernel reader on [0, 1:4] {
      scf.for %i = %c0 to %c1000000 step %c1 {
        noc.semaphore_set %arrived, 0
        noc.semaphore_inc %ready on [0, 0], 1
        cb.reserve_back %tiles, 1
        noc.semaphore_wait %arrived, 1
        cb.push_back %tiles, 1
      }
    }
    tensix.kernel writer {
      scf.for %i = %c0 to %c1000000 step %c1 {
        cb.wait_front %tiles, 1
        %front = cb.get_read_ptr %tiles
        %word = noc.local_load %front
        cb.pop_front %tiles, 1
      }
    }
  }
  func.return
}

// -----

// No flush and no atomic barrier: the receivers' next increment shows that a tile has arrived, and the
// sender's flag that their last one has.
func.func @main() {
  tensix.program on [0, 0:4] {
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %c1000000 = arith.constant 1000000 : index
    %tiles = cb.buffer 2 x bf16
    %ready = noc.semaphore
    %arrived = noc.semaphore initial 1
    tensix.kernel reader on [0, 0] {
      scf.for %i = %c0 to %c1000000 step %c1 {
        cb.reserve_back %tiles, 1
        %slot = cb.get_write_ptr %tiles
        noc.local_fill %i -> %slot, 2048
        noc.semaphore_wait %ready, 3
        noc.semaphore_set %ready, 0
        noc.async_write_multicast %slot -> %slot on [0:1, 1:4], 2048 dests 3
        noc.semaphore_set_multicast %arrived -> %arrived on [0:1, 1:4] dests 3
        cb.push_back %tiles, 1
      }
      noc.async_write_barrier
    }
    tensix.kernel reader on [0, 1:4] {
      scf.for %i = %c0 to %c1000000 step %c1 {
        cb.reserve_back %tiles, 1
        noc.semaphore_set %arrived, 0
        noc.semaphore_inc %ready on [0, 0], 1
        noc.semaphore_wait %arrived, 1
        cb.push_back %tiles, 1
      }
    }
    tensix.kernel writer {
      scf.for %i = %c0 to %c1000000 step %c1 {
        cb.wait_front %tiles, 1
        %front = cb.get_read_ptr %tiles
        %word = noc.local_load %front
        cb.pop_front %tiles, 1
      }
    }
  }
  func.return
}

// -----

// With one page, the sender refills it before that increment.
func.func @main() {
  tensix.program on [0, 0:4] {
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %c1000000 = arith.constant 1000000 : index
    %tiles = cb.buffer 1 x bf16
    %ready = noc.semaphore
    %arrived = noc.semaphore initial 1
    tensix.kernel reader on [0, 0] {
      scf.for %i = %c0 to %c1000000 step %c1 {
        cb.reserve_back %tiles, 1
        %slot = cb.get_write_ptr %tiles
        // expected-error@below {{[write-in-flight]}}
        noc.local_fill %i -> %slot, 2048
        noc.semaphore_wait %ready, 3
        noc.semaphore_set %ready, 0
        noc.async_write_multicast %slot -> %slot on [0:1, 1:4], 2048 dests 3
        noc.semaphore_set_multicast %arrived -> %arrived on [0:1, 1:4] dests 3
        cb.push_back %tiles, 1
      }
      noc.async_write_barrier
    }
    tensix.kernel reader on [0, 1:4] {
      scf.for %i = %c0 to %c1000000 step %c1 {
        cb.reserve_back %tiles, 1
        noc.semaphore_set %arrived, 0
        noc.semaphore_inc %ready on [0, 0], 1
        noc.semaphore_wait %arrived, 1
        cb.push_back %tiles, 1
      }
    }
    tensix.kernel writer {
      scf.for %i = %c0 to %c1000000 step %c1 {
        cb.wait_front %tiles, 1
        %front = cb.get_read_ptr %tiles
        %word = noc.local_load %front
        cb.pop_front %tiles, 1
      }
    }
  }
  func.return
}

// -----

// Nothing answers the last tile.
func.func @main() {
  tensix.program on [0, 0:4] {
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %c1000000 = arith.constant 1000000 : index
    %tiles = cb.buffer 2 x bf16
    %ready = noc.semaphore
    %arrived = noc.semaphore initial 1
    tensix.kernel reader on [0, 0] {
      scf.for %i = %c0 to %c1000000 step %c1 {
        cb.reserve_back %tiles, 1
        %slot = cb.get_write_ptr %tiles
        noc.local_fill %i -> %slot, 2048
        noc.semaphore_wait %ready, 3
        noc.semaphore_set %ready, 0
        noc.async_write_multicast %slot -> %slot on [0:1, 1:4], 2048 dests 3
        // expected-error@below {{[in-flight-at-exit]}}
        noc.semaphore_set_multicast %arrived -> %arrived on [0:1, 1:4] dests 3
        cb.push_back %tiles, 1
      }
    }
    tensix.kernel reader on [0, 1:4] {
      scf.for %i = %c0 to %c1000000 step %c1 {
        cb.reserve_back %tiles, 1
        noc.semaphore_set %arrived, 0
        noc.semaphore_inc %ready on [0, 0], 1
        noc.semaphore_wait %arrived, 1
        cb.push_back %tiles, 1
      }
    }
    tensix.kernel writer {
      scf.for %i = %c0 to %c1000000 step %c1 {
        cb.wait_front %tiles, 1
        %front = cb.get_read_ptr %tiles
        %word = noc.local_load %front
        cb.pop_front %tiles, 1
      }
    }
  }
  func.return
}

// -----

// The sender pops its own source, and nothing has answered.
func.func @main() {
  tensix.program on [0, 0:2] {
    %b = cb.buffer 1 x bf16 page_bytes 32
    %l1 = cb.scratch 32
    %s = noc.semaphore
    %one = noc.semaphore initial 1
    tensix.kernel reader on [0, 0] {
      cb.reserve_back %b, 1
      %back = cb.get_write_ptr %b
      noc.local_fill 7 -> %back, 32
      noc.async_write_l1 %back -> %l1 on [0, 1], 32
      noc.semaphore_set_remote %one -> %s on [0, 1]
      cb.push_back %b, 1
      cb.wait_front %b, 1
      // expected-error@below {{[write-in-flight]}}
      cb.pop_front %b, 1
      noc.async_write_barrier
    }
    tensix.kernel reader on [0, 1] {
      noc.semaphore_wait %s, 1
    }
  }
  func.return
}

// -----

// An increment overtakes the write.
func.func @main(%x: tensor<32x32xbf16, #tile.tiled>) -> tensor<32x32xbf16, #tile.tiled> {
  %y = tile.alloc : tensor<32x32xbf16, #tile.tiled>
  tensix.program on [0, 0:2] {
    %slot = cb.scratch 2048
    %arrived = noc.semaphore
    tensix.kernel reader on [0, 0] named "sender" {
      noc.async_read %x[0] -> %slot, 2048
      noc.async_read_barrier
      // expected-error@below {{[unacknowledged-write]}}
      noc.async_write_l1 %slot -> %slot on [0, 1], 2048
      noc.semaphore_inc %arrived on [0, 1], 1
      noc.async_full_barrier
    }
    tensix.kernel reader on [0, 1] named "receiver" {
      noc.semaphore_wait %arrived, 1
      noc.async_write %slot -> %y[0], 2048
      noc.async_write_barrier
    }
  }
  func.return %y : tensor<32x32xbf16, #tile.tiled>
}

// -----

// Two cores each fill their own part.
func.func @main() {
  tensix.program on [0, 0:3] {
    %l1 = cb.scratch 32
    %s = noc.semaphore
    tensix.kernel reader on [0, 0] {
      noc.semaphore_wait_min %s, 2
      %word = noc.local_load %l1 + 16
    }
    tensix.kernel reader on [0, 1:3] {
      %at = tensix.runtime_arg "at" = [0, 16]
      noc.local_fill 1 -> %l1, 16
      noc.async_write_l1 %l1 -> %l1 + %at on [0, 0], 16
      noc.async_write_barrier
      noc.semaphore_inc %s on [0, 0], 1
      noc.async_atomic_barrier
    }
  }
  func.return
}

// -----

// One increment does not say whose.
func.func @main() {
  tensix.program on [0, 0:3] {
    %l1 = cb.scratch 32
    %s = noc.semaphore
    tensix.kernel reader on [0, 0] {
      noc.semaphore_wait_min %s, 1
      %word = noc.local_load %l1 + 16
    }
    tensix.kernel reader on [0, 1:3] {
      %at = tensix.runtime_arg "at" = [0, 16]
      noc.local_fill 1 -> %l1, 16
      // expected-error@below {{[race]}}
      noc.async_write_l1 %l1 -> %l1 + %at on [0, 0], 16
      noc.async_write_barrier
      noc.semaphore_inc %s on [0, 0], 1
      noc.async_atomic_barrier
    }
  }
  func.return
}

// -----

// The parts are the same.
func.func @main() {
  tensix.program on [0, 0:3] {
    %l1 = cb.scratch 32
    %s = noc.semaphore
    tensix.kernel reader on [0, 0] {
      noc.semaphore_wait_min %s, 2
      %word = noc.local_load %l1 + 16
    }
    tensix.kernel reader on [0, 1:3] {
      %at = tensix.runtime_arg "at" = [16, 16]
      noc.local_fill 1 -> %l1, 16
      // expected-error@below {{[race]}}
      noc.async_write_l1 %l1 -> %l1 + %at on [0, 0], 16
      noc.async_write_barrier
      noc.semaphore_inc %s on [0, 0], 1
      noc.async_atomic_barrier
    }
  }
  func.return
}

// -----

// Each core writes to all, in alternate halves, with a barrier that counts upwards.
func.func @main() {
  tensix.program on [0, 0:3] {
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %c2 = arith.constant 2 : index
    %c3 = arith.constant 3 : index
    %c6 = arith.constant 6 : index
    %c16 = arith.constant 16 : index
    %c64 = arith.constant 64 : index
    %c5000 = arith.constant 5000 : index
    %slots = cb.scratch 128
    %mine = cb.scratch 16
    %count = noc.semaphore
    tensix.kernel reader {
      %me = tensix.core_column
      %place = arith.muli %me, %c16 : index
      noc.local_fill %me -> %mine, 16
      scf.for %round = %c0 to %c5000 step %c1 {
        scf.for %half = %c0 to %c2 step %c1 {
          %base = arith.muli %half, %c64 : index
          %at = arith.addi %base, %place : index
          scf.for %peer = %c0 to %c3 step %c1 {
            noc.async_write_l1 %mine -> %slots + %at on [0, %peer], 16
          }
          noc.async_write_barrier
          scf.for %peer = %c0 to %c3 step %c1 {
            noc.semaphore_inc %count on [0, %peer], 1
          }
          noc.async_atomic_barrier
          %six = arith.muli %round, %c6 : index
          %three = arith.muli %half, %c3 : index
          %before = arith.addi %six, %three : index
          %goal = arith.addi %before, %c3 : index
          noc.semaphore_wait_min %count, %goal
          %word = noc.local_load %slots + %base
        }
      }
    }
  }
  func.return
}

// -----

// With one half, a fast core overwrites what a slow one is reading.
func.func @main() {
  tensix.program on [0, 0:3] {
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %c2 = arith.constant 2 : index
    %c3 = arith.constant 3 : index
    %c6 = arith.constant 6 : index
    %c16 = arith.constant 16 : index
    %c5000 = arith.constant 5000 : index
    %slots = cb.scratch 128
    %mine = cb.scratch 16
    %count = noc.semaphore
    tensix.kernel reader {
      %me = tensix.core_column
      %place = arith.muli %me, %c16 : index
      noc.local_fill %me -> %mine, 16
      scf.for %round = %c0 to %c5000 step %c1 {
        scf.for %half = %c0 to %c2 step %c1 {
          %base = arith.muli %half, %c0 : index
          %at = arith.addi %base, %place : index
          scf.for %peer = %c0 to %c3 step %c1 {
            // expected-error@below {{[race]}}
            noc.async_write_l1 %mine -> %slots + %at on [0, %peer], 16
          }
          noc.async_write_barrier
          scf.for %peer = %c0 to %c3 step %c1 {
            noc.semaphore_inc %count on [0, %peer], 1
          }
          noc.async_atomic_barrier
          %six = arith.muli %round, %c6 : index
          %three = arith.muli %half, %c3 : index
          %before = arith.addi %six, %three : index
          %goal = arith.addi %before, %c3 : index
          noc.semaphore_wait_min %count, %goal
          %word = noc.local_load %slots + %base
        }
      }
    }
  }
  func.return
}

// -----

// The reader refills shared memory that the writer is still sending.
func.func @main() {
  %y = tile.alloc : tensor<4x512xf32>
  tensix.program {
    %a = cb.buffer 1 x bf16
    %b = cb.buffer 1 x bf16 shares %a
    tensix.kernel reader {
      cb.reserve_back %a, 1
      %p = cb.get_write_ptr %a
      noc.local_fill 1 -> %p, 2048
      cb.push_back %a, 1
      cb.reserve_back %b, 1
      %q = cb.get_write_ptr %b
      // expected-error@below {{[race]}}
      noc.local_fill 2 -> %q, 2048
      cb.push_back %b, 1
    }
    tensix.kernel writer {
      cb.wait_front %a, 1
      %p = cb.get_read_ptr %a
      noc.async_write %p -> %y[0], 2048
      noc.async_write_barrier
      cb.pop_front %a, 1
      cb.wait_front %b, 1
      cb.pop_front %b, 1
    }
  }
  func.return
}

// -----

// It waits for the pop first.
func.func @main() {
  %y = tile.alloc : tensor<4x512xf32>
  tensix.program {
    %a = cb.buffer 1 x bf16
    %b = cb.buffer 1 x bf16 shares %a
    tensix.kernel reader {
      cb.reserve_back %a, 1
      %p = cb.get_write_ptr %a
      noc.local_fill 1 -> %p, 2048
      cb.push_back %a, 1
      cb.reserve_back %a, 1
      cb.reserve_back %b, 1
      %q = cb.get_write_ptr %b
      noc.local_fill 2 -> %q, 2048
      cb.push_back %b, 1
    }
    tensix.kernel writer {
      cb.wait_front %a, 1
      %p = cb.get_read_ptr %a
      noc.async_write %p -> %y[0], 2048
      noc.async_write_barrier
      cb.pop_front %a, 1
      cb.wait_front %b, 1
      cb.pop_front %b, 1
    }
  }
  func.return
}

// -----

// The unpacker runs ahead of the pack before it.
func.func @main() {
  %y = tile.alloc : tensor<4x512xf32>
  tensix.program {
    %a = cb.buffer 1 x bf16
    %b = cb.buffer 1 x bf16 shares %a
    %o = cb.buffer 1 x bf16
    tensix.kernel reader {
      cb.reserve_back %a, 1
      %p = cb.get_write_ptr %a
      noc.local_fill 0 -> %p, 2048
      cb.push_back %a, 1
    }
    tensix.kernel compute {
      tensix.hw_startup %a, %a -> %o
      tensix.copy_init %a
      tensix.sfpu_init exp
      cb.wait_front %a, 1
      tensix.tile_regs_acquire
      tensix.copy %a[0] -> dst[0]
      tensix.sfpu_unary exp dst[0]
      tensix.tile_regs_commit
      cb.reserve_back %b, 1
      tensix.tile_regs_wait
      // expected-error@below {{the packer on core [0, 0] writes bytes of buffer %a on core [0, 0] that the unpacker}}
      tensix.pack dst[0] -> %b
      tensix.tile_regs_release
      cb.push_back %b, 1
      tensix.tile_regs_acquire
      tensix.copy %a[0] -> dst[0]
      tensix.tile_regs_commit
      cb.reserve_back %o, 1
      tensix.tile_regs_wait
      tensix.pack dst[0] -> %o
      tensix.tile_regs_release
      cb.push_back %o, 1
      cb.wait_front %b, 1
      cb.pop_front %b, 1
      cb.pop_front %a, 1
    }
    tensix.kernel writer {
      cb.wait_front %o, 1
      %p = cb.get_read_ptr %o
      noc.async_write %p -> %y[0], 2048
      noc.async_write_barrier
      cb.pop_front %o, 1
    }
  }
  func.return
}

// -----

// A wait on the buffer holds it back.
func.func @main() {
  %y = tile.alloc : tensor<4x512xf32>
  tensix.program {
    %a = cb.buffer 1 x bf16
    %b = cb.buffer 1 x bf16 shares %a
    %o = cb.buffer 1 x bf16
    tensix.kernel reader {
      cb.reserve_back %a, 1
      %p = cb.get_write_ptr %a
      noc.local_fill 0 -> %p, 2048
      cb.push_back %a, 1
    }
    tensix.kernel compute {
      tensix.hw_startup %a, %a -> %o
      tensix.copy_init %a
      tensix.sfpu_init exp
      cb.wait_front %a, 1
      tensix.tile_regs_acquire
      tensix.copy %a[0] -> dst[0]
      tensix.sfpu_unary exp dst[0]
      tensix.tile_regs_commit
      cb.reserve_back %b, 1
      tensix.tile_regs_wait
      tensix.pack dst[0] -> %b
      tensix.tile_regs_release
      cb.push_back %b, 1
      cb.wait_front %b, 1
      tensix.tile_regs_acquire
      tensix.copy %a[0] -> dst[0]
      tensix.tile_regs_commit
      cb.reserve_back %o, 1
      tensix.tile_regs_wait
      tensix.pack dst[0] -> %o
      tensix.tile_regs_release
      cb.push_back %o, 1
      cb.wait_front %b, 1
      cb.pop_front %b, 1
      cb.pop_front %a, 1
    }
    tensix.kernel writer {
      cb.wait_front %o, 1
      %p = cb.get_read_ptr %o
      noc.async_write %p -> %y[0], 2048
      noc.async_write_barrier
      cb.pop_front %o, 1
    }
  }
  func.return
}

// -----

// The next unpack of a loop races with this pack.
func.func @main(%x: tensor<32x32xbf16, #tile.tiled>) -> tensor<32x32xbf16, #tile.tiled> {
  %y = tile.alloc : tensor<32x32xbf16, #tile.tiled>
  tensix.program on [0, 0] {
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %c4 = arith.constant 4 : index
    %in = cb.buffer 1 x bf16
    %out = cb.buffer 1 x bf16 shares %in
    tensix.kernel reader {
      cb.reserve_back %in, 1
      %back = cb.get_write_ptr %in
      noc.async_read %x[0] -> %back, 2048
      noc.async_read_barrier
      cb.push_back %in, 1
    }
    tensix.kernel compute {
      tensix.hw_startup %in, %in -> %out
      tensix.copy_init %in
      tensix.sfpu_init exp
      cb.wait_front %in, 1
      cb.reserve_back %out, 1
      scf.for %i = %c0 to %c4 step %c1 {
        tensix.tile_regs_acquire
        tensix.copy %in[0] -> dst[0]
        tensix.sfpu_unary exp dst[0]
        tensix.tile_regs_commit
        tensix.tile_regs_wait
        // expected-error@below {{[race]}}
        tensix.pack dst[0] -> %out at 0
        tensix.tile_regs_release
      }
      cb.pop_front %in, 1
      cb.push_back %out, 1
    }
    tensix.kernel writer {
      cb.wait_front %out, 1
      %front = cb.get_read_ptr %out
      noc.async_write %front -> %y[0], 2048
      noc.async_write_barrier
      cb.pop_front %out, 1
    }
  }
  func.return %y : tensor<32x32xbf16, #tile.tiled>
}

// -----

// Each receiver sends its page on, and is still doing so when the next lap lands there.
func.func @main(%x: tensor<96x32xbf16, #tile.tiled>) -> tensor<96x128xbf16, #tile.tiled> {
  %y = tile.alloc : tensor<96x128xbf16, #tile.tiled>
  %z = tile.alloc : tensor<96x128xbf16, #tile.tiled>
  tensix.program on [0, 0:4] {
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %c3 = arith.constant 3 : index
    %c4 = arith.constant 4 : index
    %c12 = arith.constant 12 : index
    %tiles = cb.buffer 2 x bf16
    %ready = noc.semaphore
    %arrived = noc.semaphore
    tensix.kernel reader on [0, 0] named "sender" {
      noc.semaphore_set %arrived, 1
      scf.for %page = %c0 to %c3 step %c1 {
        cb.reserve_back %tiles, 1
        %slot = cb.get_write_ptr %tiles
        noc.async_read %x[%page] -> %slot, 2048
        noc.async_read_barrier
        noc.semaphore_wait %ready, 3
        noc.semaphore_set %ready, 0
        // expected-error@below {{[race]}}
        noc.async_write_multicast %slot -> %slot on [0:1, 1:4], 2048 dests 3
        noc.async_writes_flushed
        noc.semaphore_set_multicast %arrived -> %arrived on [0:1, 1:4] dests 3
        cb.push_back %tiles, 1
      }
      noc.async_write_barrier
    }
    tensix.kernel reader on [0, 1:4] named "receiver" {
      scf.for %page = %c0 to %c3 step %c1 {
        cb.reserve_back %tiles, 1
        noc.semaphore_set %arrived, 0
        noc.semaphore_inc %ready on [0, 0], 1
        noc.semaphore_wait %arrived, 1
        %slot = cb.get_write_ptr %tiles
        %col = tensix.core_column
        %b = arith.muli %page, %c4 : index
        %at = arith.addi %b, %col : index
        noc.async_write %slot -> %z[%at], 2048
        cb.push_back %tiles, 1
      }
      noc.async_atomic_barrier
      noc.async_write_barrier
    }
    tensix.kernel writer {
      %column = tensix.core_column
      scf.for %page = %column to %c12 step %c4 {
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

// A read from the core itself.
func.func @main() {
  tensix.program on [0, 0] {
    %a = cb.scratch 64
    %b = cb.scratch 64
    tensix.kernel reader {
      noc.async_read_l1 %a on [0, 0] -> %b, 64
      noc.async_read_barrier
    }
    tensix.kernel writer {
      // expected-error@below {{[race]}}
      noc.local_fill 9 -> %a, 64
    }
  }
  func.return
}

// -----

// Two kernels take alternate words.
func.func @main() {
  tensix.program on [0, 0] {
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %c4 = arith.constant 4 : index
    %c8 = arith.constant 8 : index
    %c16000 = arith.constant 16000 : index
    %l = cb.scratch 128000
    tensix.kernel reader {
      scf.for %i = %c0 to %c16000 step %c1 {
        %o = arith.muli %i, %c8 : index
        noc.local_store 1 -> %l + %o
      }
    }
    tensix.kernel writer {
      scf.for %i = %c0 to %c16000 step %c1 {
        %o = arith.muli %i, %c8 : index
        %p = arith.addi %o, %c4 : index
        noc.local_store 1 -> %l + %p
      }
    }
  }
  func.return
}

// -----

// A core copies within its own page.
func.func @main() {
  tensix.program {
    %b = cb.buffer 1 x bf16
    tensix.kernel reader {
      cb.reserve_back %b, 1
      %back = cb.get_write_ptr %b
      noc.local_fill 0 -> %back, 64
      noc.async_read_l1 %back on [0, 0] -> %back + 64, 64
      noc.async_read_barrier
      noc.local_fill 1 -> %back, 64
    }
  }
  func.return
}

// -----

// It changes the source too soon.
func.func @main() {
  tensix.program {
    %b = cb.buffer 1 x bf16
    tensix.kernel reader {
      cb.reserve_back %b, 1
      %back = cb.get_write_ptr %b
      noc.local_fill 0 -> %back, 64
      noc.async_read_l1 %back on [0, 0] -> %back + 64, 64
      // expected-error@below {{[race]}}
      noc.local_fill 1 -> %back, 64
      noc.async_read_barrier
    }
  }
  func.return
}
