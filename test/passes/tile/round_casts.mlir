// RUN: tilec-opt %s -p 'tilec-configure{target=wormhole},tile-round-casts' | filecheck %s
// RUN: tilec-opt %s -p 'tilec-configure{target=trn2},tile-round-casts' | filecheck %s --check-prefix=NATIVE

// NATIVE-NOT: tile.round

// CHECK-LABEL: @narrowing
// CHECK-NEXT:    %[[BF16:.*]] = tile.round_bf16 %x : tensor<8x8xf32>
// CHECK-NEXT:    %a = tile.cast %[[BF16]] : tensor<8x8xf32> -> tensor<8x8xbf16>
// CHECK-NEXT:    %[[WIDE:.*]] = tile.cast %a : tensor<8x8xbf16> -> tensor<8x8xf32>
// CHECK-NEXT:    %[[F16:.*]] = tile.round_f16 %[[WIDE]] : tensor<8x8xf32>
// CHECK-NEXT:    %b = tile.cast %[[F16]] : tensor<8x8xf32> -> tensor<8x8xf16>
// CHECK-NEXT:    %c = tile.cast %b : tensor<8x8xf16> -> tensor<8x8xf32>
func.func @narrowing(%x: tensor<8x8xf32>) -> tensor<8x8xf32> {
  %a = tile.cast %x : tensor<8x8xf32> -> tensor<8x8xbf16>
  %b = tile.cast %a : tensor<8x8xbf16> -> tensor<8x8xf16>
  %c = tile.cast %b : tensor<8x8xf16> -> tensor<8x8xf32>
  func.return %c : tensor<8x8xf32>
}

// The packer rounds a product to bf16, but nothing else would round it to f16.
// CHECK-LABEL: @product
// CHECK-NEXT:    %p = tile.matmul
// CHECK-NEXT:    %a = tile.cast %p
// CHECK-NEXT:    tile.round_f16 %p
func.func @product(%x: tensor<8x8xf32>) -> (tensor<8x8xbf16>, tensor<8x8xf16>) {
  %p = tile.matmul %x, %x : tensor<8x8xf32>, tensor<8x8xf32> -> tensor<8x8xf32>
  %a = tile.cast %p : tensor<8x8xf32> -> tensor<8x8xbf16>
  %b = tile.cast %p : tensor<8x8xf32> -> tensor<8x8xf16>
  func.return %a, %b : tensor<8x8xbf16>, tensor<8x8xf16>
}

// CHECK-LABEL: @operand
// CHECK-NOT:     tile.round
func.func @operand(%x: tensor<8x8xf32>) -> tensor<8x8xbf16> {
  %a = tile.cast %x : tensor<8x8xf32> -> tensor<8x8xbf16>
  %p = tile.matmul %a, %a : tensor<8x8xbf16>
  func.return %p : tensor<8x8xbf16>
}
