// RUN: tilec-opt %s -p nki-assign-layouts --split-input-file --verify-diagnostics | FileCheck %s

// Mirage's example: a 128x256 block whose partition dimension is 1 becomes 256x128.
builtin.module attributes {tile.target = "trn2"} {
  func.func @left_operand_stationary(%a: tensor<128x256xbf16>, %b: tensor<256x512xbf16>) -> tensor<128x512xf32> {
    %c = tile.alloc : tensor<128x512xf32>
    tile.launch (%i) in [1] {
      // expected-remark @below {{this 128x256 block is transposed by the Tensor Engine, once at 666 modelled cycles: tile.matmul at line 11 needs dimension 1 on the partitions, to contract over it}}
      %x = tile.load %a[0, 0] : tensor<128x256xbf16> -> tensor<128x256xbf16>
      %y = tile.load %b[0, 0] : tensor<256x512xbf16> -> tensor<256x512xbf16>
      %p = tile.matmul %x, %y : tensor<128x256xbf16>, tensor<256x512xbf16> -> tensor<128x512xf32>
      tile.store %p, %c[0, 0] : tensor<128x512xf32> -> tensor<128x512xf32>
    }
    func.return %c : tensor<128x512xf32>
  }
}
// CHECK-LABEL: @left_operand_stationary
// CHECK:      %x_t = tile.transpose %x {nki.engine = #nki<engine tensor>} : tensor<128x256xbf16> -> tensor<256x128xbf16>
// CHECK:      [[VIEW:%.*]] = tile.transpose %x_t : tensor<256x128xbf16>
// CHECK-NEXT: %p = tile.matmul [[VIEW]], %y {{.*}} -> tensor<128x512xf32>
// CHECK-NEXT: tile.store %p

// -----

// The product is wanted with N on the partitions, so the operands swap and nothing moves.
func.func @right_operand_stationary(%a: tensor<64x512xbf16>, %b: tensor<64x128xbf16>) -> tensor<128x512xf32> {
  %c = tile.alloc : tensor<128x512xf32>
  tile.launch (%i) in [1] {
    %xt = tile.load %a[0, 0] : tensor<64x512xbf16> -> tensor<64x512xbf16>
    %y = tile.load %b[0, 0] : tensor<64x128xbf16> -> tensor<64x128xbf16>
    %x = tile.transpose %xt : tensor<64x512xbf16> -> tensor<512x64xbf16>
    %p = tile.matmul %x, %y : tensor<512x64xbf16>, tensor<64x128xbf16> -> tensor<512x128xf32>
    %pt = tile.transpose %p : tensor<512x128xf32> -> tensor<128x512xf32>
    tile.store %pt, %c[0, 0] : tensor<128x512xf32> -> tensor<128x512xf32>
  }
  func.return %c : tensor<128x512xf32>
}
// CHECK-LABEL: @right_operand_stationary
// CHECK-NOT:  nki.engine
// CHECK:      [[VIEW:%.*]] = tile.transpose %y : tensor<64x128xbf16>
// CHECK-NEXT: %p = tile.matmul [[VIEW]], %xt {{.*}} -> tensor<128x512xf32>
// CHECK-NEXT: tile.store %p

// -----

func.func @one_copy_outside_the_loop(%a: tensor<128x128xbf16>, %b: tensor<128x4096xbf16>) -> tensor<128x4096xf32> {
  %c = tile.alloc : tensor<128x4096xf32>
  tile.launch (%i) in [1] {
    %c0 = arith.constant 0 : index
    %c512 = arith.constant 512 : index
    %c4096 = arith.constant 4096 : index
    // expected-remark-re @below {{by the Tensor Engine, once at 538 modelled cycles: {{.*}} (shared with 1 more)}}
    %x = tile.load %a[0, 0] : tensor<128x128xbf16> -> tensor<128x128xbf16>
    scf.for %j = %c0 to %c4096 step %c512 {
      %y = tile.load %b[0, %j] : tensor<128x4096xbf16> -> tensor<128x512xbf16>
      %z = tile.load %b[0, 0] : tensor<128x4096xbf16> -> tensor<128x512xbf16>
      %p = tile.matmul %x, %y : tensor<128x128xbf16>, tensor<128x512xbf16> -> tensor<128x512xf32>
      %q = tile.matmul %x, %z : tensor<128x128xbf16>, tensor<128x512xbf16> -> tensor<128x512xf32>
      %r = tile.mul %p, %q : tensor<128x512xf32>
      tile.store %r, %c[0, %j] : tensor<128x512xf32> -> tensor<128x4096xf32>
    }
  }
  func.return %c : tensor<128x4096xf32>
}
// CHECK-LABEL: @one_copy_outside_the_loop
// CHECK:      %x_t = tile.transpose %x {nki.engine = #nki<engine tensor>}
// CHECK-NEXT: scf.for
// CHECK-NOT:  nki.engine

// -----

// No layout avoids a transpose here. On trn1 only the Vector Engine keeps infinities.
func.func @odd_cycle(%a: tensor<128x128xf32>) -> tensor<128x128xf32> {
  %c = tile.alloc : tensor<128x128xf32>
  tile.launch (%i) in [3] {
    // expected-remark @below {{by the Vector Engine, once at 6,560 modelled cycles}}
    %x = tile.load %a[0, 0] : tensor<128x128xf32> -> tensor<128x128xf32>
    %e = tile.exp %x : tensor<128x128xf32>
    %t = tile.transpose %x : tensor<128x128xf32>
    %r = tile.add %e, %t : tensor<128x128xf32>
    tile.store %r, %c[0, 0] : tensor<128x128xf32> -> tensor<128x128xf32>
  }
  func.return %c : tensor<128x128xf32>
}
// CHECK-LABEL: @odd_cycle
// CHECK:      %x_t = tile.transpose %x {nki.engine = #nki<engine vector>}
// CHECK-NEXT: %e = tile.exp %x
// CHECK-NEXT: %r = tile.add %e, %x_t

// -----

// A maximum down the rows is cheaper along the free dimension, and a row is stored in one run.
builtin.module attributes {tile.target = "trn2"} {
  func.func @reduction(%a: tensor<128x128xf32>) -> tensor<1x128xf32> {
    %c = tile.alloc : tensor<1x128xf32>
    tile.launch (%i) in [1] {
      %x = tile.load %a[0, 0] : tensor<128x128xf32> -> tensor<128x128xf32>
      %m = tile.reduce max %x axis 0 : tensor<128x128xf32> -> tensor<1x128xf32>
      tile.store %m, %c[0, 0] : tensor<1x128xf32> -> tensor<1x128xf32>
    }
    func.return %c : tensor<1x128xf32>
  }
}
// CHECK-LABEL: @reduction
// CHECK:      %m = tile.reduce max %x axis 1 : tensor<128x128xf32> -> tensor<128x1xf32>
// CHECK-NEXT: %m_t = tile.transpose %m {nki.engine = #nki<engine tensor>}
// CHECK-NEXT: tile.store %m_t

// -----

func.func @integers() {
  tile.launch (%i) in [1] {
    // expected-error @below {{NeuronCore blocks cannot hold i32}}
    %x = tile.fill 1 : tensor<8x8xi32>
  }
  func.return
}
