// RUN: tilec-opt %s --split-input-file --verify-diagnostics -p tensix-check-capacity,tensix-prove
// test_placed_runs.py runs each of these as well.

// What a trace lacks hides every other fault of its launch, and may write its tensors.
func.func @main() -> tensor<4x512xf32> {
  %y = tile.alloc : tensor<4x512xf32>
  tensix.program {
    tensix.kernel reader {
      tensix.address_arg "y" = %y
      // expected-error@below {{cannot prove this launch: a branch depends on tensor data [unproved]}}
      tensix.untraced "a branch depends on tensor data"
    }
    %a = cb.buffer 1 x bf16
    tensix.kernel writer {
      cb.wait_front %a, 1
    }
  }
  func.return %y : tensor<4x512xf32>
}

// -----

// An opaque store has bounds like any other.
func.func @main() {
  tensix.program {
    %l1 = cb.scratch 64
    tensix.kernel reader {
      // expected-error@below {{[out-of-bounds]}}
      noc.local_opaque -> %l1, 16 count 3 target_stride 32
    }
  }
  func.return
}

// -----

// These fit.
func.func @main() {
  tensix.program {
    %l1 = cb.scratch 64
    tensix.kernel reader {
      noc.local_opaque -> %l1, 16 count 2 target_stride 32
    }
  }
  func.return
}

// -----

// A kernel uses a buffer where there is none.
func.func @main() {
  tensix.program on [0, 0:2] {
    %a = cb.buffer 1 x bf16 index 0 address 131072 on [0, 0]
    %b = cb.buffer 2 x f32 index 0 address 131072 on [0, 1]
    tensix.kernel reader {
      %c0 = arith.constant 0 : index
      %column = tensix.core_column
      %first = arith.cmpi uge, %column, %c0 : index
      scf.if %first {
        // expected-error@below {{buffer %a is on core [0, 0], but this uses it on core [0, 1] [not-on-core]}}
        cb.reserve_back %a, 1
      }
    }
  }
  func.return
}

// -----

// Its index and address serve another buffer there.
func.func @main() {
  tensix.program on [0, 0:2] {
    %a = cb.buffer 1 x bf16 index 0 address 131072 on [0, 0]
    %b = cb.buffer 2 x f32 index 0 address 131072 on [0, 1]
    tensix.kernel reader {
      %c0 = arith.constant 0 : index
      %column = tensix.core_column
      %first = arith.cmpi eq, %column, %c0 : index
      scf.if %first {
        cb.reserve_back %a, 1
      }
    }
  }
  func.return
}

// -----

// The far end is not on the core that is reached.
func.func @main() {
  tensix.program on [0, 0:3] {
    %from = cb.scratch 64 on [0, 0]
    %to = cb.buffer 1 x bf16 on [0, 1]
    tensix.kernel reader on [0, 0] {
      %base = cb.get_write_ptr %to
      // expected-error@below {{[not-on-core]}}
      noc.async_write_l1 %from -> %base on [0, 2], 64
      noc.async_write_barrier
    }
  }
  func.return
}

// -----

// The sender need not have it.
func.func @main() {
  tensix.program on [0, 0:3] {
    %from = cb.scratch 64 on [0, 0]
    %to = cb.buffer 1 x bf16 on [0, 1]
    tensix.kernel reader on [0, 0] {
      %base = cb.get_write_ptr %to
      noc.async_write_l1 %from -> %base on [0, 1], 64
      noc.async_write_barrier
    }
  }
  func.return
}

// -----

// Likewise for a semaphore.
func.func @main() {
  tensix.program on [0, 0:2] {
    %s = noc.semaphore on [0, 1]
    tensix.kernel reader on [0, 0] {
      // expected-error@below {{[not-on-core]}}
      noc.semaphore_inc %s on [0, 0], 1
      noc.async_atomic_barrier
    }
  }
  func.return
}

// -----

// The sender need not have it.
func.func @main() {
  tensix.program on [0, 0:2] {
    %s = noc.semaphore on [0, 1]
    tensix.kernel reader on [0, 0] {
      noc.semaphore_inc %s on [0, 1], 1
      noc.async_atomic_barrier
    }
  }
  func.return
}

// -----

// Through an alias, a store to a page that was pushed races with its consumer.
func.func @main(%x: tensor<4x512xf32>) {
  %y = tile.alloc : tensor<4x512xf32>
  tensix.program {
    %a = cb.buffer 2 x bf16
    %bytes = cb.scratch 4096 shares %a
    tensix.kernel reader {
      noc.async_read %x[0] -> %bytes, 2048
      noc.async_read_barrier
      cb.reserve_back %a, 1
      cb.push_back %a, 1
      // expected-error@below {{[race]}}
      noc.local_store 1 -> %bytes + 64
    }
    tensix.kernel writer {
      cb.wait_front %a, 1
      %front = cb.get_read_ptr %a
      noc.async_write %front -> %y[0], 2048
      noc.async_write_barrier
      cb.pop_front %a, 1
    }
  }
  func.return
}

// -----

// A send from it does not.
func.func @main(%x: tensor<4x512xf32>) {
  %y = tile.alloc : tensor<4x512xf32>
  tensix.program {
    %a = cb.buffer 2 x bf16
    %bytes = cb.scratch 4096 shares %a
    tensix.kernel reader {
      noc.async_read %x[0] -> %bytes, 2048
      noc.async_read_barrier
      cb.reserve_back %a, 1
      cb.push_back %a, 1
      noc.async_write %bytes -> %y[1], 2048
      noc.async_write_barrier
    }
    tensix.kernel writer {
      cb.wait_front %a, 1
      %front = cb.get_read_ptr %a
      noc.async_write %front -> %y[0], 2048
      noc.async_write_barrier
      cb.pop_front %a, 1
    }
  }
  func.return
}

// -----

// An alias has a size of its own.
func.func @main() {
  tensix.program {
    %a = cb.buffer 2 x bf16
    %bytes = cb.scratch 64 shares %a
    tensix.kernel reader {
      // expected-error@below {{[out-of-bounds]}}
      noc.local_store 1 -> %bytes + 64
    }
  }
  func.return
}

// -----

// This is within it.
func.func @main() {
  tensix.program {
    %a = cb.buffer 2 x bf16
    %bytes = cb.scratch 64 shares %a
    tensix.kernel reader {
      noc.local_store 1 -> %bytes + 60
    }
  }
  func.return
}

// -----

// Reads from L1 are aligned to 16 bytes.
func.func @main(%x: tensor<40x24xf32, #tile.placed<l1, block [32, 16] on [0:2, 0:2] column_major>>) {
  tensix.program {
    %l1 = cb.scratch 128
    tensix.kernel reader {
      // expected-error@below {{[misaligned]}}
      noc.async_read %x[79] -> %l1 + 8, 64
      noc.async_read_barrier
    }
  }
  func.return
}

// -----

// That is less than DRAM needs.
func.func @main(%x: tensor<40x24xf32, #tile.placed<l1, block [32, 16] on [0:2, 0:2] column_major>>) {
  tensix.program {
    %l1 = cb.scratch 128
    tensix.kernel reader {
      noc.async_read %x[79] -> %l1 + 16, 64
      noc.async_read_barrier
    }
  }
  func.return
}

// -----

// A page of a row-major tensor is as wide as its shard.
func.func @main(%x: tensor<40x24xf32, #tile.placed<l1, block [32, 16] on [0:2, 0:2] column_major>>) {
  tensix.program {
    %l1 = cb.scratch 128
    tensix.kernel reader {
      // expected-error@below {{[out-of-bounds]}}
      noc.async_read %x[0] -> %l1, 96
      noc.async_read_barrier
    }
  }
  func.return
}

// -----

// These bytes are in one.
func.func @main(%x: tensor<40x24xf32, #tile.placed<l1, block [32, 16] on [0:2, 0:2] column_major>>) {
  tensix.program {
    %l1 = cb.scratch 128
    tensix.kernel reader {
      noc.async_read %x[0] -> %l1, 64
      noc.async_read_barrier
    }
  }
  func.return
}

// -----

// A buffer is larger than the shard under it.
func.func @main(%x: tensor<64x64xbf16, #tile.placed<tiled, l1, height [32, 64] on [0, 0:2]>>) {
  tensix.program {
    // expected-error@below {{buffer %a ends at byte 6144 of a shard of tensor %x, which has 4096 [out-of-bounds]}}
    %a = cb.buffer 2 x bf16 over %x offset 2048
  }
  func.return
}

// -----

// It fits.
func.func @main(%x: tensor<64x64xbf16, #tile.placed<tiled, l1, height [32, 64] on [0, 0:2]>>) {
  tensix.program {
    %a = cb.buffer 1 x bf16 over %x offset 2048
  }
  func.return
}

// -----

// A wait needs a push, even over a shard.
func.func @main(%x: tensor<64x64xbf16, #tile.placed<tiled, l1, height [32, 64] on [0, 0:2]>>) {
  tensix.program on [0, 0:2] {
    %in = cb.buffer 2 x bf16 over %x
    tensix.kernel writer {
      // expected-error@below {{[deadlock]}}
      cb.wait_front %in, 2
      %front = cb.get_read_ptr %in
      %word = noc.local_load %front + 2048
      cb.pop_front %in, 2
    }
  }
  func.return
}

// -----

// With none, the pages can be used and popped at once.
func.func @main(%x: tensor<64x64xbf16, #tile.placed<tiled, l1, height [32, 64] on [0, 0:2]>>) {
  tensix.program on [0, 0:2] {
    %in = cb.buffer 2 x bf16 over %x
    tensix.kernel writer {
      %front = cb.get_read_ptr %in
      %word = noc.local_load %front + 2048
      cb.pop_front %in, 2
    }
  }
  func.return
}

// -----

// Pages that are pushed must be awaited.
func.func @main(%x: tensor<64x64xbf16, #tile.placed<tiled, l1, height [32, 64] on [0, 0:2]>>) {
  tensix.program on [0, 0:2] {
    %in = cb.buffer 2 x bf16 over %x
    tensix.kernel reader {
      cb.push_back %in, 2
    }
    tensix.kernel writer {
      %front = cb.get_read_ptr %in
      // expected-error@below {{[outside-window]}}
      %word = noc.local_load %front
    }
  }
  func.return
}

// -----

// They need no reserve, and may be left.
func.func @main(%x: tensor<64x64xbf16, #tile.placed<tiled, l1, height [32, 64] on [0, 0:2]>>) {
  tensix.program on [0, 0:2] {
    %in = cb.buffer 2 x bf16 over %x
    tensix.kernel reader {
      cb.push_back %in, 2
    }
    tensix.kernel writer {
      cb.wait_front %in, 2
      %front = cb.get_read_ptr %in
      %word = noc.local_load %front
    }
  }
  func.return
}

// -----

// Two kernels fill the same half of a shard, by different names.
func.func @main() -> tensor<64x64xbf16, #tile.placed<tiled, l1, height [32, 64] on [0, 0:2]>> {
  %y = tile.alloc : tensor<64x64xbf16, #tile.placed<tiled, l1, height [32, 64] on [0, 0:2]>>
  tensix.program on [0, 0:2] {
    %whole = cb.buffer 2 x bf16 over %y
    %half = cb.scratch 2048 over %y offset 2048
    tensix.kernel reader {
      %back = cb.get_write_ptr %whole
      noc.local_fill 0 -> %back, 4096
    }
    tensix.kernel writer {
      // expected-error@below {{[race]}}
      noc.local_fill 0 -> %half, 2048
    }
  }
  func.return %y : tensor<64x64xbf16, #tile.placed<tiled, l1, height [32, 64] on [0, 0:2]>>
}

// -----

// Each has its own half.
func.func @main() -> tensor<64x64xbf16, #tile.placed<tiled, l1, height [32, 64] on [0, 0:2]>> {
  %y = tile.alloc : tensor<64x64xbf16, #tile.placed<tiled, l1, height [32, 64] on [0, 0:2]>>
  tensix.program on [0, 0:2] {
    %whole = cb.buffer 2 x bf16 over %y
    %half = cb.scratch 2048 over %y offset 2048
    tensix.kernel reader {
      %back = cb.get_write_ptr %whole
      noc.local_fill 0 -> %back, 2048
    }
    tensix.kernel writer {
      noc.local_fill 0 -> %half, 2048
    }
  }
  func.return %y : tensor<64x64xbf16, #tile.placed<tiled, l1, height [32, 64] on [0, 0:2]>>
}

// -----

// The packer's cursor moves with no reserve, into the writer's half.
func.func @main(%x: tensor<64x64xbf16, #tile.placed<tiled, l1, height [32, 64] on [0, 0:2]>>) -> tensor<64x64xbf16, #tile.placed<tiled, l1, height [32, 64] on [0, 0:2]>> {
  %y = tile.alloc : tensor<64x64xbf16, #tile.placed<tiled, l1, height [32, 64] on [0, 0:2]>>
  tensix.program on [0, 0:2] {
    %in = cb.buffer 2 x bf16 over %x
    %out = cb.buffer 2 x bf16 over %y
    %half = cb.scratch 2048 over %y offset 2048
    tensix.kernel compute {
      tensix.hw_startup %in, %in -> %out
      tensix.copy_init %in
      tensix.tile_regs_acquire
      tensix.copy %in[0] -> dst[0] count 2
      tensix.tile_regs_commit
      tensix.tile_regs_wait
      tensix.pack dst[0] -> %out
      tensix.pack dst[1] -> %out
      tensix.tile_regs_release
    }
    tensix.kernel writer {
      // expected-error@below {{[race]}}
      noc.local_fill 0 -> %half, 2048
    }
  }
  func.return %y : tensor<64x64xbf16, #tile.placed<tiled, l1, height [32, 64] on [0, 0:2]>>
}

// -----

// It stops short of that.
func.func @main(%x: tensor<64x64xbf16, #tile.placed<tiled, l1, height [32, 64] on [0, 0:2]>>) -> tensor<64x64xbf16, #tile.placed<tiled, l1, height [32, 64] on [0, 0:2]>> {
  %y = tile.alloc : tensor<64x64xbf16, #tile.placed<tiled, l1, height [32, 64] on [0, 0:2]>>
  tensix.program on [0, 0:2] {
    %in = cb.buffer 2 x bf16 over %x
    %out = cb.buffer 2 x bf16 over %y
    %half = cb.scratch 2048 over %y offset 2048
    tensix.kernel compute {
      tensix.hw_startup %in, %in -> %out
      tensix.copy_init %in
      tensix.tile_regs_acquire
      tensix.copy %in[0] -> dst[0] count 2
      tensix.tile_regs_commit
      tensix.tile_regs_wait
      tensix.pack dst[0] -> %out
      tensix.tile_regs_release
    }
    tensix.kernel writer {
      noc.local_fill 0 -> %half, 2048
    }
  }
  func.return %y : tensor<64x64xbf16, #tile.placed<tiled, l1, height [32, 64] on [0, 0:2]>>
}

// -----

// The last row of a shard is not written.
func.func @main() -> tensor<40x24xf32, #tile.placed<l1, block [32, 16] on [0:2, 0:2] column_major>> {
  // expected-error@below {{nothing writes byte 0 of page 79 [unwritten-output]}}
  %y = tile.alloc : tensor<40x24xf32, #tile.placed<l1, block [32, 16] on [0:2, 0:2] column_major>>
  tensix.program on [0:2, 0:2] {
    %rows = cb.buffer 32 x f32 page_bytes 64 over %y
    tensix.kernel reader {
      %c0 = arith.constant 0 : index
      %c1 = arith.constant 1 : index
      %height = tensix.runtime_arg "height" = [32, 8, 32, 7]
      %width = tensix.runtime_arg "width" = [64, 64, 32, 32]
      scf.for %row = %c0 to %height step %c1 {
        %back = cb.get_write_ptr %rows
        noc.local_fill 0 -> %back, %width
        cb.push_back %rows, 1
      }
    }
  }
  func.return %y : tensor<40x24xf32, #tile.placed<l1, block [32, 16] on [0:2, 0:2] column_major>>
}

// -----

// Pushes move the pointer over all the rows. Padding is left out.
func.func @main() -> tensor<40x24xf32, #tile.placed<l1, block [32, 16] on [0:2, 0:2] column_major>> {
  %y = tile.alloc : tensor<40x24xf32, #tile.placed<l1, block [32, 16] on [0:2, 0:2] column_major>>
  tensix.program on [0:2, 0:2] {
    %rows = cb.buffer 32 x f32 page_bytes 64 over %y
    tensix.kernel reader {
      %c0 = arith.constant 0 : index
      %c1 = arith.constant 1 : index
      %height = tensix.runtime_arg "height" = [32, 8, 32, 8]
      %width = tensix.runtime_arg "width" = [64, 64, 32, 32]
      scf.for %row = %c0 to %height step %c1 {
        %back = cb.get_write_ptr %rows
        noc.local_fill 0 -> %back, %width
        cb.push_back %rows, 1
      }
    }
  }
  func.return %y : tensor<40x24xf32, #tile.placed<l1, block [32, 16] on [0:2, 0:2] column_major>>
}

// -----

// A multicast leaves out its sender's shard.
func.func @main() -> tensor<64x64xbf16, #tile.placed<tiled, l1, height [32, 64] on [0, 0:2]>> {
  // expected-error@below {{nothing writes byte 0 of page 2 [unwritten-output]}}
  %y = tile.alloc : tensor<64x64xbf16, #tile.placed<tiled, l1, height [32, 64] on [0, 0:2]>>
  tensix.program on [0, 0:2] {
    %shard = cb.scratch 4096 over %y
    %zeros = cb.scratch 4096
    tensix.kernel reader on [0, 1] {
      noc.local_fill 0 -> %zeros, 4096
      noc.async_write_multicast %zeros -> %shard on [0:1, 0:2], 4096 dests 1
      noc.async_write_barrier
    }
  }
  func.return %y : tensor<64x64xbf16, #tile.placed<tiled, l1, height [32, 64] on [0, 0:2]>>
}

// -----

// With loopback it fills both.
func.func @main() -> tensor<64x64xbf16, #tile.placed<tiled, l1, height [32, 64] on [0, 0:2]>> {
  %y = tile.alloc : tensor<64x64xbf16, #tile.placed<tiled, l1, height [32, 64] on [0, 0:2]>>
  tensix.program on [0, 0:2] {
    %shard = cb.scratch 4096 over %y
    %zeros = cb.scratch 4096
    tensix.kernel reader on [0, 1] {
      noc.local_fill 0 -> %zeros, 4096
      noc.async_write_multicast %zeros -> %shard on [0:1, 0:2], 4096 dests 2 loopback
      noc.async_write_barrier
    }
  }
  func.return %y : tensor<64x64xbf16, #tile.placed<tiled, l1, height [32, 64] on [0, 0:2]>>
}

// -----

// A shard that nothing has written is read.
func.func @main() {
  %t = tile.alloc : tensor<64x64xbf16, #tile.placed<tiled, l1, height [32, 64] on [0, 0:2]>>
  tensix.program {
    %shard = cb.scratch 4096 over %t
    tensix.kernel reader {
      // expected-error@below {{[uninitialised-read]}}
      %word = noc.local_load %shard
    }
  }
  func.return
}

// -----

// A transfer of a page meets a store to its shard.
func.func @main(%x: tensor<64x64xbf16, #tile.placed<tiled, l1, height [32, 64] on [0, 0:2]>>) {
  tensix.program on [0, 0:2] {
    %shard = cb.scratch 4096 over %x
    %l1 = cb.scratch 2048
    tensix.kernel reader on [0, 0] {
      // expected-warning@below {{[race]}}
      noc.async_read %x[3] -> %l1, 2048
      noc.async_read_barrier
    }
    tensix.kernel writer on [0, 1] {
      noc.local_store 0 -> %shard + 2048
    }
  }
  func.return
}

// -----

// It reaches other bytes.
func.func @main(%x: tensor<64x64xbf16, #tile.placed<tiled, l1, height [32, 64] on [0, 0:2]>>) {
  tensix.program on [0, 0:2] {
    %shard = cb.scratch 4096 over %x
    %l1 = cb.scratch 2048
    tensix.kernel reader on [0, 0] {
      noc.async_read %x[2] -> %l1, 2048
      noc.async_read_barrier
    }
    tensix.kernel writer on [0, 1] {
      noc.local_store 0 -> %shard + 2048
    }
  }
  func.return
}

// -----

// Tensors in L1 leave less of it to buffers, until they are freed.
func.func @main() {
  %t = tile.alloc : tensor<512x512xf32, #tile.placed<l1, height [512, 512] on [7, 7]>>
  // expected-error@below {{of which 344,736 are free [l1-overflow]}}
  tensix.program {
    %a = cb.scratch 400000
  }
  tile.free %t : tensor<512x512xf32, #tile.placed<l1, height [512, 512] on [7, 7]>>
  tensix.program {
    %a = cb.scratch 400000
  }
  func.return
}

// -----

// The chip has no such bank.
func.func @main() {
  // expected-error@below {{wormhole has 12 DRAM banks [no-such-core]}}
  %t = tile.alloc : tensor<32x32xf32, #tile.placed<dram, width [32, 32] on [0, 12]>>
  tensix.program {
  }
  func.return
}
