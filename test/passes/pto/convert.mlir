// RUN: tilec-opt %s -p convert-tile-to-pto | FileCheck %s

// CHECK-LABEL: @matmul(
func.func @matmul(%a: tensor<64x4xbf16>, %b: tensor<16x4xbf16>) {
  %out = tile.alloc : tensor<64x16xf32>
  // CHECK: pto.kernel draft (%i) in [4] {
  tile.launch (%i) in [4] {
    // CHECK-NEXT: %x = pto.tload %a[%i * 16, 0] descriptor <BF16, size_code = 5, lb0 = 4, lb1 = 16, stride = 8> : {{.*}} -> !pto.tile<16x4xbf16, left>
    %x = tile.load %a[%i * 16, 0] : tensor<64x4xbf16> -> tensor<16x4xbf16>
    // CHECK-NEXT: %t = pto.tload %b[0, 0] descriptor <{{.*}}, col_major> : {{.*}} -> !pto.tile<4x16xbf16, right>
    %y = tile.load %b[0, 0] : tensor<16x4xbf16> -> tensor<16x4xbf16>
    %t = tile.transpose %y : tensor<16x4xbf16> -> tensor<4x16xbf16>
    // CHECK-NEXT: %p = pto.tmatmul %x, %t : {{.*}} -> !pto.tile<16x16xf32, acc>
    // CHECK-NEXT: %[[VEC:.*]] = pto.tmov %p
    %p = tile.matmul %x, %t : tensor<16x4xbf16>, tensor<4x16xbf16> -> tensor<16x16xf32>
    // CHECK-NEXT: %less = pto.tadds %[[VEC]], -2.0
    %two = tile.fill 2.0 : tensor<16x16xf32>
    %less = tile.sub %p, %two : tensor<16x16xf32>
    // CHECK-NEXT: pto.tstore %less, %out[%i * 16, 0]
    tile.store %less, %out[%i * 16, 0] : tensor<16x16xf32> -> tensor<64x16xf32>
  }
  func.return
}

// A descriptor has one stride, so a block with gaps both ways is packed row by row.
// CHECK-LABEL: @gaps(
// CHECK:      scf.for %row
// CHECK-NEXT:   pto.tload %a[%row * 2, 0] descriptor <FP32, size_code = 5, lb0 = 1, lb1 = 4, stride = 12, col_major>
// CHECK-NEXT:   pto.tstore %{{.*}}, %scratch[%row, 0]
// CHECK:      pto.tload %scratch[0, 0]
func.func @gaps(%a: tensor<16x16xf32>) {
  %out = tile.alloc : tensor<8x4xf32>
  tile.launch (%i) in [1] {
    %x = tile.load %a[0, 0] steps [2, 3] : tensor<16x16xf32> -> tensor<8x4xf32>
    tile.store %x, %out[0, 0] : tensor<8x4xf32> -> tensor<8x4xf32>
  }
  func.return
}
