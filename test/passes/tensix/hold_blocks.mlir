// RUN: tilec-opt %s --split-input-file -p tensix-distribute,tensix-hold-blocks | FileCheck %s

!block = tensor<32x64xf32>

// A chain stays in DST. A cheap block is computed twice and a costly one held.
// CHECK:      %in = tile.load
// CHECK-NEXT: %[[IN:.*]] = stage.hold %in format f32
// CHECK-NEXT: %cheap = tile.neg %[[IN]]
// CHECK-NEXT: %costly = tile.exp %cheap
// CHECK-NEXT: %[[COSTLY:.*]] = stage.hold %costly format f32
// CHECK-NEXT: %sum = tile.add %cheap, %[[COSTLY]]
// CHECK-NEXT: %ratio = tile.div %[[COSTLY]], %sum
// CHECK-NEXT: %[[OUT:.*]] = stage.hold %ratio format bfp8_b
// CHECK-NEXT: tile.store %[[OUT]]
func.func @main(%x: !block) {
  %y = tile.alloc : tensor<32x64xf32, #tile.tiled<bfp8_b>>
  tile.launch (%i) in [1] {
    %in = tile.load %x[0, 0] : !block -> !block
    %cheap = tile.neg %in : !block
    %costly = tile.exp %cheap : !block
    %sum = tile.add %cheap, %costly : !block
    %ratio = tile.div %costly, %sum : !block
    tile.store %ratio, %y[0, 0] : !block -> tensor<32x64xf32, #tile.tiled<bfp8_b>>
  }
  func.return
}

// -----

!block = tensor<32x32xf32>

// The matrix unit cannot read a buffer that unpacks to DST, so it gets a copy.
// CHECK:      %[[IN:.*]] = stage.hold %in format f32
// CHECK-NEXT: %e = tile.exp %[[IN]]
// CHECK-NEXT: %[[E:.*]] = stage.hold %e format f32
// CHECK-NEXT: %[[COPY:.*]] = stage.hold %[[IN]] format f32
// CHECK-NEXT: tile.matmul %[[COPY]], %[[E]]
func.func @main(%x: !block) {
  tile.launch (%i) in [1] {
    %in = tile.load %x[0, 0] : !block -> !block
    %e = tile.exp %in : !block
    %p = tile.matmul %in, %e : !block, !block -> !block
  }
  func.return
}

// -----

// A bf16 row cannot be broadcast into a 32-bit DST, so tilizing widens it.
// CHECK: stage.hold %row format f32 :
func.func @main(%w: tensor<64xbf16>) {
  tile.launch (%i) in [1] {
    %row = tile.load %w[0] : tensor<64xbf16> -> tensor<1x64xbf16>
    %rows = tile.broadcast %row : tensor<1x64xbf16> -> tensor<32x64xbf16>
    %wide = tile.cast %rows : tensor<32x64xbf16> -> tensor<32x64xf32>
    %e = tile.exp %wide : tensor<32x64xf32>
  }
  func.return
}
