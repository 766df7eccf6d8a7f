// RUN: tilec-opt %s --split-input-file -p tensix-distribute,tensix-hold-blocks,tensix-assign-buffers,tensix-lower-matmuls | FileCheck %s

// Four tiles of sums stay in DST for the whole loop.
// CHECK:      tensix.tile_regs_acquire
// CHECK-NEXT: scf.for %k = %{{.*}} to %c2 step %c1 {
// CHECK:        tensix.matmul_block %a_in[0], %b_in[0] -> dst[0] rows 2 columns 2 depth 2
// CHECK-NEXT:   cb.pop_front %a_in, 4
// CHECK-NEXT:   cb.pop_front %b_in, 4
// CHECK-NEXT: }
// CHECK-NEXT: tensix.tile_regs_commit
// CHECK:      tensix.pack dst[0] -> %c_out count 4
!a = tensor<64x128xbf16, #tile.tiled>
!b = tensor<128x64xbf16, #tile.tiled>
!c = tensor<64x64xbf16, #tile.tiled>
!sums = tensor<64x64xf32>

builtin.module attributes {tile.options = {dest = "f32"}} {
  func.func @main(%a: !a, %b: !b) {
    %c = tile.alloc : !c
    tile.launch (%i) in [1] {
      %c0 = arith.constant 0 : index
      %c1 = arith.constant 1 : index
      %c2 = arith.constant 2 : index
      %zero = tile.accumulator : !sums
      %sums = scf.for %k = %c0 to %c2 step %c1 iter_args(%partial = %zero) -> (!sums) {
        %left = tile.load %a[0, %k * 64] : !a -> tensor<64x64xbf16>
        %right = tile.load %b[%k * 64, 0] : !b -> tensor<64x64xbf16>
        %next = tile.matmul %left, %right into %partial : tensor<64x64xbf16>, tensor<64x64xbf16> -> !sums
        scf.yield %next : !sums
      }
      %out = tile.cast %sums : !sums -> tensor<64x64xbf16>
      tile.store %out, %c[0, 0] : tensor<64x64xbf16> -> !c
    }
    func.return
  }
}

// -----

// Sixteen go round a buffer, a row at a time.
// CHECK:      %sums = cb.buffer 16 x f32 unpack_to_dst
// CHECK:      tensix.fill 0.0 -> dst[0] count 4
// CHECK:      scf.for %k
// CHECK:        scf.for %row
// CHECK-NEXT:     tensix.tile_regs_acquire
// CHECK-NEXT:     cb.wait_front %sums, 4
// CHECK-NEXT:     tensix.copy %sums[0] -> dst[0] count 4
// CHECK-NEXT:     cb.pop_front %sums, 4
// CHECK:          tensix.matmul_block %a_in[%lhs_tile], %b_in[0] -> dst[0] columns 4 depth 2
// CHECK:          tensix.pack dst[0] -> %sums count 4
!a = tensor<128x128xbf16, #tile.tiled>
!b = tensor<128x128xbf16, #tile.tiled>
!c = tensor<128x128xbf16, #tile.tiled>
!sums = tensor<128x128xf32>

builtin.module attributes {tile.options = {dest = "f32"}} {
  func.func @main(%a: !a, %b: !b) {
    %c = tile.alloc : !c
    tile.launch (%i) in [1] {
      %c0 = arith.constant 0 : index
      %c1 = arith.constant 1 : index
      %c2 = arith.constant 2 : index
      %zero = tile.accumulator : !sums
      %sums = scf.for %k = %c0 to %c2 step %c1 iter_args(%partial = %zero) -> (!sums) {
        %left = tile.load %a[0, %k * 64] : !a -> tensor<128x64xbf16>
        %right = tile.load %b[%k * 64, 0] : !b -> tensor<64x128xbf16>
        %next = tile.matmul %left, %right into %partial : tensor<128x64xbf16>, tensor<64x128xbf16> -> !sums
        scf.yield %next : !sums
      }
      %out = tile.cast %sums : !sums -> tensor<128x128xbf16>
      tile.store %out, %c[0, 0] : tensor<128x128xbf16> -> !c
    }
    func.return
  }
}

// -----

// The packer sums a large bf16 block in the writer's own buffer.
// CHECK:      tensix.program
// CHECK-NEXT: %c_out = cb.buffer 64 x bf16
// CHECK-NEXT: %a_in = cb.buffer
// CHECK-NEXT: %b_in = cb.buffer
// CHECK-NEXT: tensix.kernel
// CHECK:      cb.reserve_back %c_out, 64
// CHECK:      scf.for %k
// CHECK:        tensix.pack_l1_acc 1
// CHECK:        tensix.matmul_block %a_in[%lhs_tile], %b_in[%{{.*}}] -> dst[0] rows 2 columns 4 depth 2 rhs_stride 8
// CHECK:        tensix.pack dst[0] -> %c_out at %{{.*}} count 4 rows 2 row_stride 8
// CHECK:        tensix.pack_l1_acc 0
// CHECK:      cb.push_back %c_out, 64
// CHECK-NEXT: stage.write %c_out
!a = tensor<256x128xbf16, #tile.tiled>
!b = tensor<128x256xbf16, #tile.tiled>
!c = tensor<256x256xbf16, #tile.tiled>
!sums = tensor<256x256xf32>

builtin.module attributes {tile.options = {dest = "bf16"}} {
  func.func @main(%a: !a, %b: !b) {
    %c = tile.alloc : !c
    tile.launch (%i) in [1] {
      %c0 = arith.constant 0 : index
      %c1 = arith.constant 1 : index
      %c2 = arith.constant 2 : index
      %zero = tile.accumulator : !sums
      %sums = scf.for %k = %c0 to %c2 step %c1 iter_args(%partial = %zero) -> (!sums) {
        %left = tile.load %a[0, %k * 64] : !a -> tensor<256x64xbf16>
        %right = tile.load %b[%k * 64, 0] : !b -> tensor<64x256xbf16>
        %next = tile.matmul %left, %right into %partial : tensor<256x64xbf16>, tensor<64x256xbf16> -> !sums
        scf.yield %next : !sums
      }
      %out = tile.cast %sums : !sums -> tensor<256x256xbf16>
      tile.store %out, %c[0, 0] : tensor<256x256xbf16> -> !c
    }
    func.return
  }
}
