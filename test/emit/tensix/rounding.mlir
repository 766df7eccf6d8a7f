// RUN: tilec-opt %s -t metalium | FileCheck %s

// A store to a 16-bit DST truncates, so whatever computes must round first.
// CHECK-DAG: ::add_binary_tile<DstRoundingMode::NearestEven>(lhs, rhs, dst);
// CHECK-DAG: ::sub_binary_tile<DstRoundingMode::NearestEven>(lhs, rhs, dst);
// CHECK-DAG: ::rsub_binary_tile<DstRoundingMode::NearestEven>(lhs, rhs, dst);
// CHECK:     vector::fill_rounded_tile(0, 0x3E99999A
// CHECK:     vector::add_rounded_tile(0, 0x3F800000 /* 1 */);
// CHECK:     vector::sub_rounded_tile(0, 0x3F800000 /* 1 */);
// CHECK:     vector::mul_rounded_tile(0, 0x3E800000 /* 0.25 */);
func.func @main() {
  tensix.program dest bf16 {
    %out = cb.buffer 1 x bf16
    tensix.kernel compute {
      tensix.hw_startup %out, %out -> %out
      tensix.tile_regs_acquire
      tensix.sfpu_init fill
      tensix.fill 0.3 -> dst[0]
      tensix.sfpu_init scalar
      tensix.sfpu_scalar add dst[0], 1.0
      tensix.sfpu_scalar sub dst[0], 1.0
      tensix.sfpu_scalar div dst[0], 4.0
      tensix.sfpu_init add
      tensix.sfpu_binary add dst[0], dst[0] -> dst[0]
      tensix.sfpu_init sub
      tensix.sfpu_binary sub dst[0], dst[0] -> dst[0]
      tensix.sfpu_init rsub
      tensix.sfpu_binary rsub dst[0], dst[0] -> dst[0]
      tensix.tile_regs_commit
      tensix.tile_regs_wait
      tensix.tile_regs_release
    }
  }
  func.return
}
