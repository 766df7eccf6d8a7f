// RUN: tilec-opt %s -t pto-cpp | FileCheck %s --check-prefixes CHECK,LINX
// RUN: tilec-opt %s -t 'pto-cpp{api=pto-isa}' | FileCheck %s --check-prefixes CHECK,ISA

// Names from the source stay names, and an input that is returned is copied.
// CHECK: // float_2: tensor<3x5xf32>
// CHECK: extern "C" void tilec_odd_name__(const float* float_2, float* out0, float* out1) {
// LINX:    Tile<Location::Vec, float, 3, 5> tilec_2;
// ISA:     tilec::Vec<float, 3, 5> tilec_2;
// CHECK:   tilec::TLOAD<tilec::kRowMajor, 5>(tilec_2, float_2);
// LINX:    tilec::TMAXS(tload, tilec_2, -__builtin_inff());
// ISA:     {{^ *}}TMAXS(tload, tilec_2, -__builtin_inff());
// CHECK:   __builtin_memcpy(out1, float_2, 60);
!tile = !pto.tile<8x8xf32, valid 3x5>
func.func @"odd name*/"(%float: tensor<3x5xf32>) -> (tensor<3x5xf32>, tensor<3x5xf32>) {
  %out = tile.alloc : tensor<3x5xf32>
  pto.kernel (%i) in [1] {
    %tilec = pto.tload %float[0, 0] : tensor<3x5xf32> -> !tile
    %TLOAD = pto.tmaxs %tilec, -inf : !tile
    pto.tstore %TLOAD, %out[0, 0] : !tile -> tensor<3x5xf32>
  }
  func.return %out, %float : tensor<3x5xf32>, tensor<3x5xf32>
}
