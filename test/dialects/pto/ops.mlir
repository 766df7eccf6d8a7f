// RUN: %roundtrip | FileCheck %s

!vec = !pto.tile<16x16xf32>
!row = !pto.tile<1x16xf32>
!column = !pto.tile<16x1xf32>

// CHECK-LABEL: @types(
// CHECK-SAME: !pto.tile<16x16xf32>, %b: !pto.tile<16x8xbf16, left, col_major, valid 13x7>
// CHECK-SAME: !pto.tile<8x8x!pto.fpl4, right>
func.func @types(%a: !pto.tile<16x16xf32, vec, row_major, valid 16x16>,
                 %b: !pto.tile<16x8xbf16, valid 13x7, col_major, left>,
                 %c: !pto.tile<8x8x!pto.fpl4, right>) {
  func.return
}

// CHECK-LABEL: @ops(
func.func @ops(%a: tensor<64x64xf32>, %codes: tensor<64x64xi32>) {
  %out = tile.alloc : tensor<64x64xf32>
  // CHECK: pto.kernel (%i, %j) in [4, 2] {
  pto.kernel (%i, %j) in [4, 2] {
    // CHECK-NEXT: %x = pto.tload %a[%i * 16, %j * 16 + 1] : tensor<64x64xf32> -> !pto.tile<16x16xf32>
    %x = pto.tload %a[%i * 16, %j * 16 + 1] : tensor<64x64xf32> -> !vec
    // CHECK-NEXT: %a[0, 0] descriptor <FP32, size_code = 5, lb0 = 16, lb1 = 4, stride = 256, col_major> :
    %l = pto.tload %a[0, 0] descriptor <dtype = 1, lb0 = 16, lb1 = 4, stride = 256, size_code = 5, col_major>
      : tensor<64x64xf32> -> !pto.tile<16x4xf32, left>
    // CHECK-NEXT: %codes[0, 0] descriptor <size_code = 6> :
    %legacy = pto.tload %codes[0, 0] descriptor <size_code = 6> : tensor<64x64xi32> -> !pto.tile<16x16xi32>
    %r = pto.tload %a[0, 0] : tensor<64x64xf32> -> !pto.tile<4x16xf32, right>
    // CHECK: %p = pto.tmatmul %l, %r : !pto.tile<16x4xf32, left>, !pto.tile<4x16xf32, right> -> !pto.tile<16x16xf32, acc>
    %p = pto.tmatmul %l, %r : !pto.tile<16x4xf32, left>, !pto.tile<4x16xf32, right> -> !pto.tile<16x16xf32, acc>
    // CHECK-NEXT: %q = pto.tmatmul_acc %l, %r into %p : !pto.tile<16x4xf32, left>,
    %q = pto.tmatmul_acc %l, %r into %p : !pto.tile<16x4xf32, left>, !pto.tile<4x16xf32, right> -> !pto.tile<16x16xf32, acc>
    // CHECK-NEXT: %y = pto.tmov %q : !pto.tile<16x16xf32, acc> -> !pto.tile<16x16xf32>
    %y = pto.tmov %q : !pto.tile<16x16xf32, acc> -> !vec
    // CHECK-NEXT: pto.tcvt %legacy : !pto.tile<16x16xi32> -> !pto.tile<16x16xf32>
    %z = pto.tcvt %legacy : !pto.tile<16x16xi32> -> !vec
    // CHECK-NEXT: pto.tneg %x : !pto.tile<16x16xf32>
    %0 = pto.tneg %x : !vec
    // CHECK-NEXT: pto.tabs %x : !pto.tile<16x16xf32>
    %1 = pto.tabs %x : !vec
    // CHECK-NEXT: pto.trelu %x : !pto.tile<16x16xf32>
    %2 = pto.trelu %x : !vec
    // CHECK-NEXT: pto.texp %x : !pto.tile<16x16xf32>
    %3 = pto.texp %x : !vec
    // CHECK-NEXT: pto.tlog %x : !pto.tile<16x16xf32>
    %4 = pto.tlog %x : !vec
    // CHECK-NEXT: pto.tsqrt %x : !pto.tile<16x16xf32>
    %5 = pto.tsqrt %x : !vec
    // CHECK-NEXT: pto.trsqrt %x : !pto.tile<16x16xf32>
    %6 = pto.trsqrt %x : !vec
    // CHECK-NEXT: pto.trecip %x : !pto.tile<16x16xf32>
    %7 = pto.trecip %x : !vec
    // CHECK-NEXT: pto.tadd %x, %y : !pto.tile<16x16xf32>
    %8 = pto.tadd %x, %y : !vec
    // CHECK-NEXT: pto.tsub %x, %y : !pto.tile<16x16xf32>
    %9 = pto.tsub %x, %y : !vec
    // CHECK-NEXT: pto.tmul %x, %y : !pto.tile<16x16xf32>
    %10 = pto.tmul %x, %y : !vec
    // CHECK-NEXT: pto.tdiv %x, %y : !pto.tile<16x16xf32>
    %11 = pto.tdiv %x, %y : !vec
    // CHECK-NEXT: pto.tmax %x, %y : !pto.tile<16x16xf32>
    %12 = pto.tmax %x, %y : !vec
    // CHECK-NEXT: pto.tmin %x, %y : !pto.tile<16x16xf32>
    %13 = pto.tmin %x, %y : !vec
    // CHECK-NEXT: pto.tadds %x, 0.1 : !pto.tile<16x16xf32>
    %14 = pto.tadds %x, 0.1 : !vec
    // CHECK-NEXT: pto.tmuls %x, -0.0 : !pto.tile<16x16xf32>
    %15 = pto.tmuls %x, -0.0 : !vec
    // CHECK-NEXT: pto.tdivs %x, 3.0 : !pto.tile<16x16xf32>
    %16 = pto.tdivs %x, 3.0 : !vec
    // CHECK-NEXT: pto.tmaxs %x, -inf : !pto.tile<16x16xf32>
    %17 = pto.tmaxs %x, -inf : !vec
    // CHECK-NEXT: pto.tmins %x, 2.5 : !pto.tile<16x16xf32>
    %18 = pto.tmins %x, 2.5 : !vec
    // CHECK-NEXT: pto.texpands nan : !pto.tile<16x16xf32>
    %19 = pto.texpands nan : !vec
    // CHECK-NEXT: pto.tci %i : !pto.tile<16x16xf32>
    %20 = pto.tci %i : !vec
    // CHECK-NEXT: pto.tcmp le %x, %y : !pto.tile<16x16xf32>
    %21 = pto.tcmp le %x, %y : !vec
    // CHECK-NEXT: pto.tsel %x, %y, %z : !pto.tile<16x16xf32>
    %22 = pto.tsel %x, %y, %z : !vec
    // CHECK-NEXT: pto.ttrans %x : !pto.tile<16x16xf32> -> !pto.tile<16x16xf32>
    %23 = pto.ttrans %x : !vec -> !vec
    // CHECK-NEXT: pto.trowmax %x : !pto.tile<16x16xf32> -> !pto.tile<16x1xf32>
    %24 = pto.trowmax %x : !vec -> !column
    // CHECK-NEXT: pto.tcolmax %x : !pto.tile<16x16xf32> -> !pto.tile<1x16xf32>
    %25 = pto.tcolmax %x : !vec -> !row
    // CHECK-NEXT: pto.trowsum %x : !pto.tile<16x16xf32> -> !pto.tile<16x1xf32>
    %column = pto.trowsum %x : !vec -> !column
    // CHECK-NEXT: pto.tcolsum %x : !pto.tile<16x16xf32> -> !pto.tile<1x16xf32>
    %row = pto.tcolsum %x : !vec -> !row
    // CHECK-NEXT: pto.trowexpand %column : !pto.tile<16x1xf32> -> !pto.tile<16x16xf32>
    %across = pto.trowexpand %column : !column -> !vec
    // CHECK-NEXT: pto.tcolexpand %row : !pto.tile<1x16xf32> -> !pto.tile<16x16xf32>
    %down = pto.tcolexpand %row : !row -> !vec
    // CHECK-NEXT: pto.tstore %x, %out[%i * 16, 0] : !pto.tile<16x16xf32> -> tensor<64x64xf32>
    pto.tstore %x, %out[%i * 16, 0] : !vec -> tensor<64x64xf32>
  }
  // CHECK: pto.kernel draft (%{{.*}}) in [1] {
  pto.kernel draft (%item) in [1] {
    %all = pto.tload %a[0, 0] : tensor<64x64xf32> -> !pto.tile<64x64xf32>
  }
  func.return
}
