// RUN: tilec-opt %s --split-input-file --verify-diagnostics

// Exactly 4096 B passes, in each of the 18 data types.
func.func private @bits64(!pto.tile<32x16xf64>, !pto.tile<32x16xi64>, !pto.tile<32x16xui64>)
func.func private @bits32(!pto.tile<32x32xf32>, !pto.tile<32x32xi32>, !pto.tile<32x32xui32>)
func.func private @bits16(!pto.tile<32x64xf16>, !pto.tile<32x64xbf16>, !pto.tile<32x64xi16>, !pto.tile<32x64xui16>)
func.func private @bits8(!pto.tile<32x128xf8E4M3FN>, !pto.tile<32x128x!pto.fpl8>, !pto.tile<32x128xi8>, !pto.tile<32x128xui8>)
func.func private @bits4(!pto.tile<32x256xf4E2M1FN>, !pto.tile<32x256x!pto.fpl4>, !pto.tile<32x256xi4>, !pto.tile<32x256xui4>)

// Half a byte counts as a whole one.
func.func private @odd(!pto.tile<1x8191xi4>)

// -----

// expected-error @+1 {{ceil(1 * 513 * 64 / 8) = 4104 B, over the cap of 4096 B}}
func.func private @one_more(!pto.tile<1x513xf64>)

// -----

// expected-error @+1 {{ceil(1 * 1025 * 32 / 8) = 4100 B, over the cap of 4096 B}}
func.func private @one_more(!pto.tile<1x1025xf32>)

// -----

// expected-error @+1 {{ceil(1 * 2049 * 16 / 8) = 4098 B, over the cap of 4096 B}}
func.func private @one_more(!pto.tile<1x2049xf16>)

// -----

// expected-error @+1 {{ceil(1 * 4097 * 8 / 8) = 4097 B, over the cap of 4096 B}}
func.func private @one_more(!pto.tile<1x4097xi8>)

// -----

// expected-error @+1 {{ceil(1 * 8193 * 4 / 8) = 4097 B, over the cap of 4096 B}}
func.func private @one_more(!pto.tile<1x8193xi4>)

// -----

func.func @matmul(%a: !pto.tile<16x16xi32, left>, %b: !pto.tile<16x16xi32, right>) {
  // expected-error @+1 {{ceil(16 * 16 * 16 * 32 / 8) = 16384 B, over the cap of 4096 B}}
  %c = pto.tmatmul %a, %b : !pto.tile<16x16xi32, left>, !pto.tile<16x16xi32, right> -> !pto.tile<16x16xi32, acc>
  func.return
}

// -----

func.func @matmul(%a: !pto.tile<16x4xi32, left>, %b: !pto.tile<4x16xi32, right>) {
  %c = pto.tmatmul %a, %b : !pto.tile<16x4xi32, left>, !pto.tile<4x16xi32, right> -> !pto.tile<16x16xi32, acc>
  func.return
}

// -----

// A narrower result lets the same matmul fit.
func.func @matmul(%a: !pto.tile<16x16xi8, left>, %b: !pto.tile<16x16xi8, right>) {
  %c = pto.tmatmul %a, %b : !pto.tile<16x16xi8, left>, !pto.tile<16x16xi8, right> -> !pto.tile<16x16xi8, acc>
  func.return
}

// -----

// Narrower operands alone do not.
func.func @matmul(%a: !pto.tile<16x5xi8, left>, %b: !pto.tile<5x16xi8, right>) {
  // expected-error @+1 {{= 5120 B}}
  %c = pto.tmatmul %a, %b : !pto.tile<16x5xi8, left>, !pto.tile<5x16xi8, right> -> !pto.tile<16x16xi32, acc>
  func.return
}

// -----

func.func @matmul(%a: !pto.tile<255x1xf32, left>, %b: !pto.tile<1x4xf32, right>) {
  %c = pto.tmatmul %a, %b : !pto.tile<255x1xf32, left>, !pto.tile<1x4xf32, right> -> !pto.tile<255x4xf32, acc>
  func.return
}

// -----

func.func @matmul(%a: !pto.tile<256x1xf32, left>, %b: !pto.tile<1x4xf32, right>) {
  // expected-error @+1 {{an extent of 256, over the limit of 255}}
  %c = pto.tmatmul %a, %b : !pto.tile<256x1xf32, left>, !pto.tile<1x4xf32, right> -> !pto.tile<256x4xf32, acc>
  func.return
}

// -----

// The cap belongs to the chip.
builtin.module attributes {tile.target = "pto", tile.chip = {tile_bytes = 8192}} {
  func.func private @fits(!pto.tile<32x64xf32>)
  // expected-error @+1 {{= 8448 B, over the cap of 8192 B}}
  func.func private @too_large() -> !pto.tile<33x64xf32>
}

// -----

// A draft's freedom ends with it.
func.func @main(%a: tensor<64x64xf32>) {
  pto.kernel draft (%i) in [1] {
    %x = pto.tload %a[0, 0] : tensor<64x64xf32> -> !pto.tile<64x64xf32>
  }
  pto.kernel (%i) in [1] {
    // expected-error @+1 {{= 16384 B, over the cap}}
    %x = pto.texpands 0.0 : !pto.tile<64x64xf32>
  }
  func.return
}
