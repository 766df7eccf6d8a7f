// RUN: %roundtrip | FileCheck %s
// The ops that cannot be emitted, which ops.mlir therefore lacks, and placed tensors.
// CHECK: tensix.opaque "where_tile" from 0, 1, 2 -> dst[0] needs "where"
func.func @opaque() {
  tensix.program {
    tensix.kernel compute {
      tensix.opaque_init "gelu" packer
      tensix.opaque "gelu_tile" from 0 -> dst[0] count 2 needs "gelu" approximate part row packer
      tensix.opaque "where_tile" from 0, 1, 2 -> dst[0] needs "where"
      tensix.opaque "rand_tile" -> dst[1]
    }
  }
  %shards = tile.alloc : tensor<64x64xbf16, #tile.placed<tiled, l1, height [32, 64] on [0, 0:2]>>
  %blocks = tile.alloc : tensor<64x96xf32, #tile.placed<l1, block [32, 32] on [0:3, 0:2] column_major>>
  %banks = tile.alloc : tensor<32x64xf32, #tile.placed<tiled<bfp8_b>, dram, width [32, 32] on [0, 0:2]>>
  %spread = tile.alloc : tensor<32x64xf32, #tile.placed<l1>>
  tensix.program on [0, 0:2] {
    %mine = cb.buffer 2 x bf16 on [0, 0]
    %base = cb.scratch 4096 shares %mine
    %shard = cb.buffer 1 x bf16 over %shards offset 2048
    %bytes = cb.scratch 64 over %shards on [0, 1]
    %zeros = cb.scratch 512 zeros
    %turns = noc.semaphore on [0, 0]
    tensix.kernel reader on [0, 0] noc 1 {
      %offsets = tensix.array_arg "offsets" = [[0, 64]] constant
      %id = tensix.core_column
      noc.async_read %spread[0] -> %base, 256 noc 0 transaction %id
      noc.async_read_barrier noc 0 transaction 0
      noc.async_write_l1 %base -> %bytes on [0, 1], 64 posted
      noc.async_writes_flushed posted
      noc.semaphore_up %turns, 2
      noc.semaphore_down %turns, 1
      noc.semaphore_inc_multicast %turns on [0:1, 0:2], 1 dests 1 noc 0
      noc.semaphore_write %turns on [0, 0], 7
      noc.local_opaque -> %base + 32, 16 count 4 target_stride 64
      tensix.untraced "a branch depends on tensor data"
    }
  }
  func.return
}
