// RUN: tilec-opt %s -p 'tilec-lower{fuse=false verify=false}' | FileCheck %s
// RUN: tilec-opt %s -p 'tilec-lower{fuse=false verify=false grid=2x2}' | FileCheck %s --check-prefix PART

// On a part of the chip, the other cores' L1 may be someone else's.
// PART-NOT: tile.placed

// Both launches give each core the same rows. The result is the caller's, and stays in DRAM.
// CHECK-LABEL: @agreeing
// CHECK: tile.alloc : tensor<8192x128xbf16, #tile.placed<tiled, l1, height [128, 128] on [0:8, 0:8]>>
// CHECK: tile.alloc : tensor<8192x128xbf16>
func.func @agreeing(%x: tensor<8192x128xbf16>) -> tensor<8192x128xbf16> {
  %y = tile.exp %x : tensor<8192x128xbf16>
  %z = tile.neg %y : tensor<8192x128xbf16>
  func.return %z : tensor<8192x128xbf16>
}

// CHECK-LABEL: @transposed
// CHECK: tile.alloc : tensor<512x512xbf16, #tile.placed<tiled, l1>>
func.func @transposed(%x: tensor<512x512xbf16>) -> tensor<512x512xbf16> {
  %y = tile.exp %x : tensor<512x512xbf16>
  %z = tile.transpose %y : tensor<512x512xbf16>
  func.return %z : tensor<512x512xbf16>
}

// Each takes 800 KB of a core, so the second does not fit beside the first.
// CHECK-LABEL: @crowded
// CHECK: tile.alloc : tensor<204800x128xbf16, #tile.placed<tiled, l1
// CHECK: tile.alloc : tensor<204800x128xbf16, #tile.tiled>
func.func @crowded(%x: tensor<204800x128xbf16>) -> tensor<204800x128xbf16> {
  %y = tile.exp %x : tensor<204800x128xbf16>
  %z = tile.neg %y : tensor<204800x128xbf16>
  %w = tile.abs %z : tensor<204800x128xbf16>
  func.return %w : tensor<204800x128xbf16>
}
