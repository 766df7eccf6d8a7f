// RUN: tilec-opt %s -p tile-fuse | FileCheck %s
// RUN: tilec-opt %s -p 'tilec-configure{opt=0},tile-fuse' | FileCheck %s --check-prefix=UNFUSED

// A matmul keeps its epilogue, but not its producer, and not a reduction after it.
// CHECK-LABEL: @around_a_matmul
// CHECK-NEXT: tile.exp %x {tile.stored}
// CHECK-NEXT: tile.transpose %a :
// CHECK-NEXT: tile.matmul %t, %x :
// CHECK-NEXT: tile.tanh %p {tile.stored}
// CHECK-NEXT: tile.reduce sum %e axis 1 {tile.stored}
// UNFUSED:    tile.matmul %t, %x {tile.stored}
func.func @around_a_matmul(%x: tensor<8x8xf32>) -> tensor<8x1xf32> {
  %a = tile.exp %x : tensor<8x8xf32>
  %t = tile.transpose %a : tensor<8x8xf32>
  %p = tile.matmul %t, %x : tensor<8x8xf32>
  %e = tile.tanh %p : tensor<8x8xf32>
  %s = tile.reduce sum %e axis 1 : tensor<8x8xf32> -> tensor<8x1xf32>
  func.return %s : tensor<8x1xf32>
}

// A row's reduction stays with its consumer. A column's would be repeated for each block of rows.
// CHECK-LABEL: @reductions
// CHECK-NEXT: tile.reduce max %x axis 1 :
// CHECK:      tile.reduce max %x axis 0 {tile.stored}
func.func @reductions(%x: tensor<8x8xf32>) -> tensor<8x8xf32> {
  %of_rows = tile.reduce max %x axis 1 : tensor<8x8xf32> -> tensor<8x1xf32>
  %across = tile.broadcast %of_rows : tensor<8x1xf32> -> tensor<8x8xf32>
  %of_columns = tile.reduce max %x axis 0 : tensor<8x8xf32> -> tensor<1x8xf32>
  %down = tile.broadcast %of_columns : tensor<1x8xf32> -> tensor<8x8xf32>
  %y = tile.sub %across, %down : tensor<8x8xf32>
  func.return %y : tensor<8x8xf32>
}

// CHECK-LABEL: @shared_work_is_done_once
// CHECK-NEXT: tile.exp %x :
// CHECK-NEXT: tile.tanh %a {tile.stored}
func.func @shared_work_is_done_once(%x: tensor<8xf32>) -> (tensor<8xf32>, tensor<8xf32>) {
  %a = tile.exp %x : tensor<8xf32>
  %b = tile.tanh %a : tensor<8xf32>
  %c = tile.neg %b : tensor<8xf32>
  %d = tile.abs %b : tensor<8xf32>
  func.return %c, %d : tensor<8xf32>, tensor<8xf32>
}
