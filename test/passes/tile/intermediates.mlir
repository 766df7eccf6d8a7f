// RUN: tilec-opt %s -p 'tilec-configure{fuse=false},tile-fuse,tile-to-blocks,tile-choose-layouts,tile-free-tensors' | FileCheck %s

// %a is only moved in whole tiles. %b is read from its second column on, so it stays in rows.
// CHECK:      %a = tile.alloc : tensor<64x64xf32, #tile.tiled>
// CHECK-NEXT: tile.launch
// CHECK:      %b = tile.alloc : tensor<64x64xf32>{{$}}
// CHECK-NEXT: tile.launch
// CHECK:      tile.free %a
// CHECK-NEXT: %c = tile.alloc : tensor<64x63xf32>
// CHECK:      tile.free %b
// CHECK-NEXT: func.return %c
func.func @main(%x: tensor<64x64xf32>) -> tensor<64x63xf32> {
  %a = tile.exp %x : tensor<64x64xf32>
  %b = tile.neg %a : tensor<64x64xf32>
  %c = tile.slice %b starts [0, 1] : tensor<64x64xf32> -> tensor<64x63xf32>
  func.return %c : tensor<64x63xf32>
}
