// RUN: tilec-opt %s --split-input-file --verify-diagnostics -p tile-fuse,tile-to-blocks | FileCheck %s

// Tensix lets blocks overhang M and N. K is reduced, so its ragged end is peeled.
// CHECK-LABEL: @overhang
// CHECK:      tile.launch (%row, %column) in [2, 3]
// CHECK-NEXT:   tile.accumulator : tensor<32x32xf32>
// CHECK:        scf.for %k = %c0 to %c2
// CHECK-NEXT:     tile.load %a[%row * 32, %k * 32] : tensor<40x70xbf16> -> tensor<32x32xbf16>
// CHECK:        tile.load %a[%row * 32, 64] : tensor<40x70xbf16> -> tensor<32x6xbf16>
// CHECK:        tile.tanh {{.*}} : tensor<32x32xf32>
// CHECK:        tile.store {{.*}}[%row * 32, %column * 32]
// CHECK-NOT:  tile.launch
builtin.module attributes {tile.options = {block = "32x32x32"}} {
  func.func @overhang(%a: tensor<40x70xbf16>, %b: tensor<70x90xbf16>) -> tensor<40x90xbf16> {
    // expected-remark @+1 {{tile.matmul uses blocks of 32x32x32}}
    %c = tile.matmul %a, %b : tensor<40x70xbf16>, tensor<70x90xbf16> -> tensor<40x90xbf16>
    %y = tile.tanh %c : tensor<40x90xbf16>
    func.return %y : tensor<40x90xbf16>
  }
}

// -----

// Other targets get a second body with the edge's exact shape.
// CHECK-LABEL: @exact_edges
// CHECK:      scf.if
// CHECK-NEXT:   tile.load %x[%row * 128, 0] : tensor<300x8xf32> -> tensor<128x8xf32>
// CHECK:      } else {
// CHECK-NEXT:   tile.load %x[256, 0] : tensor<300x8xf32> -> tensor<44x8xf32>
builtin.module attributes {tile.target = "trn2"} {
  func.func @exact_edges(%x: tensor<300x8xf32>) -> tensor<300x8xf32> {
    %y = tile.exp %x : tensor<300x8xf32>
    func.return %y : tensor<300x8xf32>
  }
}

// -----

// A row too wide for L1 streams twice, and its maximum is found once.
// CHECK-LABEL: @streams
// CHECK:      tile.launch
// CHECK:        scf.for %chunk = {{.*}} iter_args
// CHECK:          tile.reduce max
// CHECK:        scf.for %chunk_1
// CHECK-NOT:      tile.reduce
// CHECK:          tile.store
func.func @streams(%x: tensor<2048x65536xf32>) -> tensor<2048x65536xf32> {
  %peak = tile.reduce max %x axis 1 : tensor<2048x65536xf32> -> tensor<2048x1xf32>
  %wide = tile.broadcast %peak : tensor<2048x1xf32> -> tensor<2048x65536xf32>
  %y = tile.sub %x, %wide : tensor<2048x65536xf32>
  func.return %y : tensor<2048x65536xf32>
}

// -----

// A few long rows are shared out. Each core then joins the parts of the maximum for itself.
// CHECK-LABEL: @few_rows
// CHECK:      %partials = tile.alloc : tensor<64x32xf32>
// CHECK-NEXT: tile.launch (%part) in [64]
// CHECK:        tile.reduce max {{.*}} axis 1 : tensor<32x1024xf32>
// CHECK:      tile.launch (%part_1) in [64]
// CHECK:        tile.reduce max {{.*}} axis 0 : tensor<64x32xf32>
func.func @few_rows(%x: tensor<32x65536xf32>) -> tensor<32x65536xf32> {
  %peak = tile.reduce max %x axis 1 : tensor<32x65536xf32> -> tensor<32x1xf32>
  %wide = tile.broadcast %peak : tensor<32x1xf32> -> tensor<32x65536xf32>
  %y = tile.sub %x, %wide : tensor<32x65536xf32>
  func.return %y : tensor<32x65536xf32>
}

// -----

// Merging heads is one launch, which writes through a view of the result.
// CHECK-LABEL: @merge_heads
// CHECK:      tile.launch
// CHECK:        tile.store {{.*}}, %y[0, %batch1 * 32] : tensor<64x32xf32> -> tensor<64x96xf32>
// CHECK-NOT:  tile.launch
func.func @merge_heads(%x: tensor<3x64x32xf32>) -> tensor<64x96xf32> {
  %t = tile.transpose %x permutation [1, 0, 2] : tensor<3x64x32xf32> -> tensor<64x3x32xf32>
  %y = tile.reshape %t : tensor<64x3x32xf32> -> tensor<64x96xf32>
  func.return %y : tensor<64x96xf32>
}

// -----

builtin.module attributes {tile.options = {block = "48x32x32"}} {
  func.func @half_tiles(%a: tensor<96x96xbf16>) -> tensor<96x96xbf16> {
    // expected-error @+1 {{block 48x32x32 is not made of whole 32x32 tiles}}
    %c = tile.matmul %a, %a : tensor<96x96xbf16>
    func.return %c : tensor<96x96xbf16>
  }
}
