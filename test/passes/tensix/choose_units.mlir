// RUN: tilec-opt %s -p tensix-distribute,tensix-choose-units | FileCheck %s --check-prefix EXACT
// RUN: tilec-opt %s -p 'tilec-configure{approximate=true},tensix-distribute,tensix-choose-units' | FileCheck %s

!narrow = tensor<32x64xbf16>
!block = tensor<32x64xf32>
!column = tensor<32x1xf32>

// Only the maximum of bf16 is exact on the matrix unit.
// EXACT-LABEL: @shifted
// EXACT:      tile.reduce max {{.*}} {stage.matrix}
// EXACT-NOT:  stage.

// The broadcast moves to the right.
// CHECK-LABEL: @shifted
// CHECK:      tile.reduce max {{.*}} {stage.matrix}
// CHECK-NEXT: %[[LINE:.*]] = tile.broadcast %peak {stage.matrix}
// CHECK-NEXT: tile.add %wide, %[[LINE]] {stage.matrix}
// CHECK-NEXT: tile.exp {{.*}} {stage.approximate}
func.func @shifted(%x: !narrow) {
  %y = tile.alloc : !narrow
  tile.launch (%i) in [1] {
    %in = tile.load %x[0, 0] : !narrow -> !narrow
    %wide = tile.cast %in : !narrow -> !block
    %peak = tile.reduce max %wide axis 1 : !block -> !column
    %line = tile.broadcast %peak : !column -> !block
    %sum = tile.add %line, %wide : !block
    %exp = tile.exp %sum : !block
    %out = tile.cast %exp : !block -> !narrow
    tile.store %out, %y[0, 0] : !narrow -> !narrow
  }
  func.return
}

// With f32 in memory, only exp is shortened.
// EXACT-LABEL: @wide
// CHECK-LABEL: @wide
// CHECK:      tile.add %in, %in : tensor
// CHECK-NEXT: tile.exp {{.*}} {stage.approximate}
func.func @wide(%x: !block) {
  %y = tile.alloc : !block
  tile.launch (%i) in [1] {
    %in = tile.load %x[0, 0] : !block -> !block
    %sum = tile.add %in, %in : !block
    %exp = tile.exp %sum : !block
    tile.store %exp, %y[0, 0] : !block -> !block
  }
  func.return
}

// A small error before a floor would be a whole one after it.
// CHECK-LABEL: @counts
// CHECK-NOT:  stage.
func.func @counts(%x: !narrow) {
  %y = tile.alloc : !narrow
  tile.launch (%i) in [1] {
    %in = tile.load %x[0, 0] : !narrow -> !narrow
    %wide = tile.cast %in : !narrow -> !block
    %exp = tile.exp %wide : !block
    %whole = tile.floor %exp : !block
    %out = tile.cast %whole : !block -> !narrow
    tile.store %out, %y[0, 0] : !narrow -> !narrow
  }
  func.return
}
