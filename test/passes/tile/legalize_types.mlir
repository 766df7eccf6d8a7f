// RUN: tilec-opt %s --split-input-file --verify-diagnostics -p tile-legalize-types | FileCheck %s

// Every i8 is a bf16, and a sum of 1000 of them is an f32.
// CHECK:      @exact(%x: tensor<1000xbf16>) -> tensor<1xf32>
// CHECK-SAME: tile.host_type = (tensor<1000xi8>) -> tensor<1xi32>
func.func @exact(%x: tensor<1000xi8>) -> tensor<1xi32> {
  %wide = tile.cast %x : tensor<1000xi8> -> tensor<1000xi32>
  %sum = tile.reduce sum %wide axis 0 : tensor<1000xi32> -> tensor<1xi32>
  func.return %sum : tensor<1xi32>
}

// -----

func.func @too_large_for_f32(%x: tensor<200000xi8>) -> tensor<1xi32> {
  %wide = tile.cast %x : tensor<200000xi8> -> tensor<200000xi32>
  // expected-error @+1 {{wormhole has no i32}}
  %sum = tile.reduce sum %wide axis 0 : tensor<200000xi32> -> tensor<1xi32>
  func.return %sum : tensor<1xi32>
}

// -----

func.func @would_wrap(%x: tensor<8xi8>) -> tensor<8xi8> {
  // expected-error @+1 {{wormhole has no i8}}
  %y = tile.add %x, %x : tensor<8xi8>
  func.return %y : tensor<8xi8>
}

// -----

builtin.module attributes {tile.target = "trn2"} {
  // expected-error @+1 {{trn2 has no f64}}
  func.func @double(%x: tensor<8xf64>) -> tensor<8xf64> {
    func.return %x : tensor<8xf64>
  }
}

// -----

builtin.module attributes {tile.target = "pto"} {
  func.func @tiled(%x: tensor<8x8xf32>) -> tensor<8x8xf32, #tile.tiled> {
    // expected-error @+1 {{#tile.tiled is the layout of Tensix chips, and pto does not have it}}
    %y = tile.tilize %x : tensor<8x8xf32> -> tensor<8x8xf32, #tile.tiled>
    func.return %y : tensor<8x8xf32, #tile.tiled>
  }
}

// -----

// An output holds only what is stored into it.
// CHECK: @stored(%x: tensor<8xbf16>) -> tensor<8xf32>
func.func @stored(%x: tensor<8xi8>) -> tensor<8xi32> {
  %y = tile.alloc : tensor<8xi32>
  tile.launch (%i) in [1] {
    %narrow = tile.load %x[0] : tensor<8xi8> -> tensor<1x8xi8>
    %wide = tile.cast %narrow : tensor<1x8xi8> -> tensor<1x8xi32>
    %square = tile.mul %wide, %wide : tensor<1x8xi32>
    tile.store %square, %y[0] : tensor<1x8xi32> -> tensor<8xi32>
  }
  func.return %y : tensor<8xi32>
}
