// RUN: tilec-opt %s -p tensix-distribute,tensix-flag-nans | filecheck %s

// CHECK-LABEL: @main
// CHECK:         %block = tile.load %x[0, 0]
// CHECK-NEXT:    %[[AGAIN:.*]] = tile.load %x[0, 0]
// CHECK-NEXT:    %[[FLAGS:.*]] = stage.hold %[[AGAIN]] format bf16 flags nan
// CHECK-NEXT:    %wide = tile.cast %block
// CHECK-NEXT:    %is = tile.cast %[[FLAGS]]
// CHECK-NEXT:    %negated = tile.neg %wide
// CHECK-NEXT:    %late = tile.compare ne %negated, %negated
func.func @main(%x: tensor<32x32xbf16>) -> tensor<32x32xf32> {
  %y = tile.alloc : tensor<32x32xf32>
  tile.launch (%i) in [1] {
    %block = tile.load %x[0, 0] : tensor<32x32xbf16> -> tensor<32x32xbf16>
    %wide = tile.cast %block : tensor<32x32xbf16> -> tensor<32x32xf32>
    %is = tile.compare ne %wide, %wide : tensor<32x32xf32>
    %negated = tile.neg %wide : tensor<32x32xf32>
    %late = tile.compare ne %negated, %negated : tensor<32x32xf32>
    %result = tile.select %is, %late, %wide : tensor<32x32xf32>
    tile.store %result, %y[0, 0] : tensor<32x32xf32> -> tensor<32x32xf32>
  }
  func.return %y : tensor<32x32xf32>
}
