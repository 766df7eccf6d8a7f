// RUN: tilec-opt %s -p pto-legalize-ops,pto-pad-tiles | FileCheck %s

!column = !pto.tile<5x1xi32>

// A column with gaps loads as padded rows, and is then turned.
// CHECK:      %[[ROWS:.*]] = pto.tload {{.*}} -> !pto.tile<5x32xi8, valid 5x1>
// CHECK-NEXT: pto.tmov %[[ROWS]] : {{.*}} -> !pto.tile<32x1xi8, col_major, valid 5x1>
// A2 and A3 convert bytes only to f16, and compare integers only for equality.
// CHECK-NEXT: pto.tcvt {{.*}} -> !pto.tile<16x1xf16, col_major, valid 5x1>
// CHECK-NEXT: %a = pto.tcvt {{.*}} -> !pto.tile<8x1xi32, col_major, valid 5x1>
// CHECK-NEXT: %[[MINUS:.*]] = pto.tneg %a
// CHECK-NEXT: %b = pto.tmax %a, %[[MINUS]]
// CHECK-NEXT: %[[MOST:.*]] = pto.tmax %a, %b
// CHECK-NEXT: %less = pto.tcmp ne %a, %[[MOST]]
// One with no gaps is stored as it lies.
// CHECK-NEXT: pto.tstore %less
builtin.module attributes {tile.target = "a2a3"} {
  func.func @main(%x: tensor<5x3xi8>) {
    %out = tile.alloc : tensor<5x1xi32>
    pto.kernel draft (%core) in [1] {
      %bytes = pto.tload %x[0, 1] : tensor<5x3xi8> -> !pto.tile<5x1xi8>
      %a = pto.tcvt %bytes : !pto.tile<5x1xi8> -> !column
      %b = pto.tabs %a : !column
      %less = pto.tcmp lt %a, %b : !column
      pto.tstore %less, %out[0, 0] : !column -> tensor<5x1xi32>
    }
    func.return
  }
}
