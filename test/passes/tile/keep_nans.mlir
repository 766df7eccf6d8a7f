// RUN: tilec-opt %s -p 'tilec-configure{target=wormhole},tile-keep-nans' | filecheck %s
// RUN: tilec-opt %s -p 'tilec-configure{target=pto},tile-keep-nans' | filecheck %s --check-prefix=NATIVE

// NATIVE-NOT: tile.select

// The question gets a copy in f32, and the other user keeps the original.
// CHECK-LABEL: @computed
// CHECK-NEXT:    %[[WIDE:.*]] = tile.cast %x : tensor<8xbf16> -> tensor<8xf32>
// CHECK-NEXT:    %[[NAN:.*]] = tile.fill nan : tensor<8xf32>
// CHECK-NEXT:    %[[FLAGS:.*]] = tile.compare ne %x, %x
// CHECK-NEXT:    %[[RESTORED:.*]] = tile.select %[[FLAGS]], %[[NAN]], %[[WIDE]]
// CHECK-NEXT:    %y = tile.tanh %x : tensor<8xbf16>
// CHECK-NEXT:    %[[COPY:.*]] = tile.tanh %[[RESTORED]] : tensor<8xf32>
// CHECK-NEXT:    %is = tile.compare ne %[[COPY]], %[[COPY]]
// CHECK-NEXT:    func.return %y, %is
func.func @computed(%x: tensor<8xbf16>) -> (tensor<8xbf16>, tensor<8xi1>) {
  %y = tile.tanh %x : tensor<8xbf16>
  %is = tile.compare ne %y, %y : tensor<8xbf16>, tensor<8xbf16> -> tensor<8xi1>
  func.return %y, %is : tensor<8xbf16>, tensor<8xi1>
}

// CHECK-LABEL: @stored
// CHECK-NEXT:    %is = tile.compare ne %x, %x
// CHECK-NEXT:    func.return
func.func @stored(%x: tensor<8xbf16>) -> tensor<8xi1> {
  %is = tile.compare ne %x, %x : tensor<8xbf16>, tensor<8xbf16> -> tensor<8xi1>
  func.return %is : tensor<8xi1>
}
