// RUN: tilec-opt %s -p 'tilec-configure{target=pto},tile-cut-blocks' | FileCheck %s

// Pieces are computed where they are stored, with the ragged end peeled.
// CHECK-LABEL: @elementwise(
// CHECK:      scf.for %piece
// CHECK-NEXT:   tile.load %a[0, %piece * 1009] : tensor<1x3025xf32> -> tensor<1x1009xf32>
// CHECK-NEXT:   tile.exp
// CHECK-NEXT:   tile.store %{{.*}}, %out[0, %piece * 1009]
// CHECK:      tile.load %a[0, 2018] : tensor<1x3025xf32> -> tensor<1x1007xf32>
func.func @elementwise(%a: tensor<1x3025xf32>) {
  %out = tile.alloc : tensor<1x3025xf32>
  tile.launch (%i) in [1] {
    %x = tile.load %a[0, 0] : tensor<1x3025xf32> -> tensor<1x3025xf32>
    %y = tile.exp %x : tensor<1x3025xf32>
    tile.store %y, %out[0, 0] : tensor<1x3025xf32> -> tensor<1x3025xf32>
  }
  func.return
}

// A chain's own loop runs again for each piece of the sum, which needs no scratch.
// CHECK-LABEL: @chain(
// CHECK-NOT:  scratch
// CHECK:      scf.for %piece
// CHECK:        scf.for %piece
// CHECK:          tile.accumulator : tensor<32x32xf32>
// CHECK:          scf.for %k
// CHECK:            scf.for %piece
// CHECK:              tile.matmul {{.*}} into {{.*}} : tensor<32x1xf32>, tensor<1x32xf32> -> tensor<32x32xf32>
!big = tensor<64x64xf32>
func.func @chain(%a: tensor<256x64xf32>) {
  %out = tile.alloc : !big
  tile.launch (%i) in [1] {
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %c4 = arith.constant 4 : index
    %zero = tile.accumulator : !big
    %sum = scf.for %k = %c0 to %c4 step %c1 iter_args(%acc = %zero) -> (!big) {
      %x = tile.load %a[%k * 64, 0] : tensor<256x64xf32> -> !big
      %next = tile.matmul %x, %x into %acc : !big, !big -> !big
      scf.yield %next : !big
    }
    tile.store %sum, %out[0, 0] : !big -> !big
  }
  func.return
}

// A carried block lives in scratch, and is updated in place.
// CHECK-LABEL: @carried(
// CHECK:      %scratch = tile.alloc : tensor<64x64xf32>
// CHECK-NEXT: tile.launch
// CHECK:        scf.for %k = %{{.*}} to %{{.*}} step %{{[a-z0-9_]*}} {
// CHECK:          tile.load %scratch[%[[AT:.*]] * 16, 0]
// CHECK-NEXT:     tile.tanh
// CHECK-NEXT:     tile.store %{{.*}}, %scratch[%[[AT]] * 16, 0]
// CHECK:      tile.free %scratch
func.func @carried(%a: !big) {
  %out = tile.alloc : !big
  tile.launch (%i) in [1] {
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %c4 = arith.constant 4 : index
    %x = tile.load %a[0, 0] : !big -> !big
    %last = scf.for %k = %c0 to %c4 step %c1 iter_args(%y = %x) -> (!big) {
      %next = tile.tanh %y : !big
      scf.yield %next : !big
    }
    tile.store %last, %out[0, 0] : !big -> !big
  }
  func.return
}

// A launch that fits is left alone.
// CHECK-LABEL: @fits(
// CHECK:      tile.launch
// CHECK-NEXT:   %unused = tile.load
func.func @fits(%a: !big) {
  tile.launch (%i) in [1] {
    %unused = tile.load %a[0, 0] : !big -> tensor<32x32xf32>
  }
  func.return
}
