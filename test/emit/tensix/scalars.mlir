// Numbers are unsigned, so the few that may be negative need casts. Also flags, division and linked multicasts.
// RUN: tilec-opt %s -t metalium | FileCheck %s

func.func @main(%flags: tensor<4x1xbf16>) {
  tensix.program on [0, 0:2] {
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %c2 = arith.constant 2 : index
    %words = cb.buffer 1 x bf16 page_bytes 64
    %memory = cb.scratch 64
    %done = noc.semaphore
    tensix.kernel reader {
      %n = tensix.runtime_arg "n" = [1, 3]
      %left = arith.subi %n, %c2 : index
      // CHECK:      for (uint32_t i = 0; int32_t(i) < int32_t(left); i += 1) {
      scf.for %i = %c0 to %left step %c1 {
        noc.local_store 7 -> %memory
        // CHECK-NEXT: l1_store<uint32_t>(memory, 7);
      }
      // CHECK:      const uint32_t clamped = uint32_t(std::max<int32_t>(left, 0));
      // CHECK-NEXT: for (uint32_t j = 0; j < clamped; ++j) {
      %clamped = arith.maxsi %left, %c0 : index
      scf.for %j = %c0 to %clamped step %c1 {
        // CHECK-NEXT: const bool behind = int32_t(left) < int32_t(j);
        // CHECK-NEXT: const bool early = j < n;
        %behind = arith.cmpi slt, %left, %j : index
        %early = arith.cmpi slt, %j, %n : index
        %both = arith.andi %behind, %early : i1
        scf.if %both {
          noc.async_read_barrier
        }
      }

      // A product or an argument may reach the sign bit too, and a difference need not.
      // CHECK:      const bool wrapped = int32_t(n * 1073741824) < int32_t(n);
      // CHECK-NEXT: const bool short_of = n - 1 < n;
      %large = arith.constant 1073741824 : index
      %0 = arith.muli %n, %large : index
      %wrapped = arith.cmpi slt, %0, %n : index
      %1 = arith.subi %n, %c1 : index
      %short_of = arith.cmpi slt, %1, %n : index
      %either = arith.ori %wrapped, %short_of : i1
      scf.if %either {
        noc.async_read_barrier
      }

      // CHECK: const uint32_t flag = (l1_load<uint32_t>(get_read_ptr(cb_words)) & 0x7FFF) != 0;
      %flag = cb.read_entry %words, %flags[%n]

      // CHECK:      noc_async_write_multicast(memory, on_cores(0, 1, 1, 2, memory), 64, 1, /*linked=*/true);
      // CHECK:      noc_semaphore_set_multicast(done, on_cores(0, 1, 1, 2, done), 1);
      // CHECK-NEXT: noc_async_write_multicast(memory, on_cores(0, 1, 1, 2, memory), 64, 1);
      noc.async_write_multicast %memory -> %memory on [0:1, 1:2], 64 dests 1
      noc.async_writes_flushed
      noc.semaphore_set_multicast %done -> %done on [0:1, 1:2] dests 1
      noc.async_write_multicast %memory -> %memory on [0:1, 1:2], 64 dests 1
      noc.async_write_barrier
      noc.semaphore_set_multicast %done -> %done on [0:1, 1:2] dests 1
    }
    tensix.kernel compute {
      // CHECK:      mul_unary_tile(0, 0x3E800000 /* 0.25 */);
      // CHECK-NEXT: mul_unary_tile(0, 0xFF800000 /* -inf */);
      tensix.sfpu_scalar div dst[0], 4.0
      tensix.sfpu_scalar div dst[0], -0.0
    }
  }
  func.return
}
