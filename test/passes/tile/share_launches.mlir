// RUN: tilec-opt %s -p tile-share-launches | FileCheck %s
// RUN: tilec-opt %s -p 'tilec-configure{share=false},tile-share-launches' | FileCheck %s --check-prefix=APART
// RUN: tilec-opt %s -p tile-share-launches,tile-choose-layouts | FileCheck %s --check-prefix=LAYOUTS

// The first launch reads an input, which no launch may write, so only the others are equal.
// CHECK-LABEL: @main
// CHECK:       tile.launch
// CHECK:       tile.dispatch @shared_1(%a, %b)
// CHECK-NEXT:  tile.dispatch @shared_1(%b, %c)
// CHECK:       func.func private @shared_1(%a: tensor<32x32xf32> {tile.writable}, %b: tensor<32x32xf32> {tile.writable})
// CHECK-NEXT:  tile.launch
// CHECK-NOT:   tile.launch
// APART-NOT:   tile.dispatch

// The result stays in rows, so each dispatch gets its own version, and the original goes.
// LAYOUTS:      tile.dispatch @shared_2(%a, %b) : tensor<32x32xf32, #tile.tiled>, tensor<32x32xf32, #tile.tiled>
// LAYOUTS-NEXT: tile.dispatch @shared_3(%b, %c) : tensor<32x32xf32, #tile.tiled>, tensor<32x32xf32>
// LAYOUTS-NOT:  @shared_1
func.func @main(%x: tensor<32x32xf32>) -> tensor<32x32xf32> {
  %a = tile.alloc : tensor<32x32xf32>
  %b = tile.alloc : tensor<32x32xf32>
  %c = tile.alloc : tensor<32x32xf32>
  tile.launch (%i) in [1] {
    %t = tile.load %x[0, 0] : tensor<32x32xf32> -> tensor<32x32xf32>
    tile.store %t, %a[0, 0] : tensor<32x32xf32> -> tensor<32x32xf32>
  }
  tile.launch (%i) in [1] {
    %t = tile.load %a[0, 0] : tensor<32x32xf32> -> tensor<32x32xf32>
    tile.store %t, %b[0, 0] : tensor<32x32xf32> -> tensor<32x32xf32>
  }
  tile.launch (%j) in [1] {
    %u = tile.load %b[0, 0] : tensor<32x32xf32> -> tensor<32x32xf32>
    tile.store %u, %c[0, 0] : tensor<32x32xf32> -> tensor<32x32xf32>
  }
  func.return %c : tensor<32x32xf32>
}
