// RUN: tilec-opt %s -p pto-legacy-defaults | FileCheck %s

func.func @main(%a: tensor<1024xi32>, %x: tensor<64x100xbf16>) {
  %out = tile.alloc : tensor<1024xi32>
  pto.kernel (%i) in [1] {
    // CHECK: descriptor <INT32, size_code = 5, lb0 = 16, lb1 = 8, stride = 64>
    %5 = pto.tload %a[0] descriptor <size_code = 5> : tensor<1024xi32> -> !pto.tile<8x16xi32>
    // CHECK-NEXT: descriptor <INT32, size_code = 6, lb0 = 16, lb1 = 16, stride = 64>
    %6 = pto.tload %a[0] descriptor <size_code = 6> : tensor<1024xi32> -> !pto.tile<16x16xi32>
    // CHECK-NEXT: descriptor <INT32, size_code = 7, lb0 = 32, lb1 = 16, stride = 128>
    %7 = pto.tload %a[0] descriptor <size_code = 7> : tensor<1024xi32> -> !pto.tile<16x32xi32>
    // CHECK-NEXT: descriptor <INT32, size_code = 8, lb0 = 32, lb1 = 32, stride = 128>
    %8 = pto.tload %a[0] descriptor <size_code = 8> : tensor<1024xi32> -> !pto.tile<32x32xi32>
    // CHECK-NEXT: pto.tstore {{.*}} descriptor <INT32, size_code = 8, lb0 = 32, lb1 = 32, stride = 128>
    pto.tstore %8, %out[0] descriptor <size_code = 8> : !pto.tile<32x32xi32> -> tensor<1024xi32>

    // What is given is kept, and the default stride follows it.
    // CHECK-NEXT: descriptor <INT32, size_code = 8, lb0 = 10, lb1 = 32, stride = 40>
    %narrow = pto.tload %a[0] descriptor <size_code = 8, lb0 = 10> : tensor<1024xi32> -> !pto.tile<32x10xi32>

    // With no descriptor, the types decide.
    // CHECK-NEXT: descriptor <BF16, size_code = 6, lb0 = 20, lb1 = 13, stride = 200>
    %typed = pto.tload %x[0, 0] : tensor<64x100xbf16> -> !pto.tile<16x32xbf16, valid 13x20>
  }
  func.return
}
