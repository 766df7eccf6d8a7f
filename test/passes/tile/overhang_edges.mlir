// RUN: tilec-opt %s -p 'tilec-configure{target=wormhole},tile-overhang-edges' | FileCheck %s

// The edge differs only in its size.
// CHECK-LABEL: @merged
// CHECK:      tile.launch
// CHECK-NEXT:   tile.load %x[%i * 32, 0] : tensor<40x32xf32> -> tensor<32x32xf32>
// CHECK-NEXT:   tile.neg
// CHECK-NEXT:   tile.store %b, %y[%i * 32, 0]
// CHECK-NEXT: }
func.func @merged(%x: tensor<40x32xf32>) -> tensor<40x32xf32> {
  %y = tile.alloc : tensor<40x32xf32>
  tile.launch (%i) in [2] {
    %c1 = arith.constant 1 : index
    %whole = arith.cmpi ult, %i, %c1 : index
    scf.if %whole {
      %a = tile.load %x[0, 0] : tensor<40x32xf32> -> tensor<32x32xf32>
      %b = tile.neg %a : tensor<32x32xf32>
      tile.store %b, %y[0, 0] : tensor<32x32xf32> -> tensor<40x32xf32>
    } else {
      %a = tile.load %x[32, 0] : tensor<40x32xf32> -> tensor<8x32xf32>
      %b = tile.neg %a : tensor<8x32xf32>
      tile.store %b, %y[32, 0] : tensor<8x32xf32> -> tensor<40x32xf32>
    }
  }
  func.return %y : tensor<40x32xf32>
}

// Overhang would be summed.
// CHECK-LABEL: @reduced
// CHECK: scf.if
func.func @reduced(%x: tensor<40x32xf32>) -> tensor<40x32xf32> {
  %y = tile.alloc : tensor<40x32xf32>
  tile.launch (%i) in [2] {
    %c1 = arith.constant 1 : index
    %whole = arith.cmpi ult, %i, %c1 : index
    scf.if %whole {
      %a = tile.load %x[0, 0] : tensor<40x32xf32> -> tensor<32x32xf32>
      %s = tile.reduce sum %a axis 0 : tensor<32x32xf32> -> tensor<1x32xf32>
      %b = tile.broadcast %s : tensor<1x32xf32> -> tensor<32x32xf32>
      tile.store %b, %y[0, 0] : tensor<32x32xf32> -> tensor<40x32xf32>
    } else {
      %a = tile.load %x[32, 0] : tensor<40x32xf32> -> tensor<8x32xf32>
      %s = tile.reduce sum %a axis 0 : tensor<8x32xf32> -> tensor<1x32xf32>
      %b = tile.broadcast %s : tensor<1x32xf32> -> tensor<8x32xf32>
      tile.store %b, %y[32, 0] : tensor<8x32xf32> -> tensor<40x32xf32>
    }
  }
  func.return %y : tensor<40x32xf32>
}

// The smaller block stops short of the tensor's edge.
// CHECK-LABEL: @inside
// CHECK: scf.if
func.func @inside(%x: tensor<48x32xf32>) -> tensor<48x32xf32> {
  %y = tile.alloc : tensor<48x32xf32>
  tile.launch (%i) in [2] {
    %c1 = arith.constant 1 : index
    %whole = arith.cmpi ult, %i, %c1 : index
    scf.if %whole {
      %a = tile.load %x[0, 0] : tensor<48x32xf32> -> tensor<32x32xf32>
      %b = tile.neg %a : tensor<32x32xf32>
      tile.store %b, %y[0, 0] : tensor<32x32xf32> -> tensor<48x32xf32>
    } else {
      %a = tile.load %x[32, 0] : tensor<48x32xf32> -> tensor<8x32xf32>
      %b = tile.neg %a : tensor<8x32xf32>
      tile.store %b, %y[32, 0] : tensor<8x32xf32> -> tensor<48x32xf32>
    }
  }
  func.return %y : tensor<48x32xf32>
}
