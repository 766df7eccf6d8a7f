// RUN: tilec-opt %s --split-input-file --verify-diagnostics

func.func @f(%a: tensor<64x64xi32>) {
  %x = pto.tload %a[0, 0] descriptor <size_code = 5, lb0 = 16, lb1 = 8> : tensor<64x64xi32> -> !pto.tile<8x16xi32>
  func.return
}

// -----

func.func @f(%a: tensor<64x64xi32>) {
  // expected-error @+1 {{ceil(43 * 3 * 32 / 8) = 516 B, over SizeCode 5's 2^(5 + 4) of 512 B}}
  %x = pto.tload %a[0, 0] descriptor <size_code = 5, lb0 = 43, lb1 = 3> : tensor<64x64xi32> -> !pto.tile<3x43xi32>
  func.return
}

// -----

func.func @f(%a: tensor<64x64xi32>) {
  // expected-error @+1 {{SizeCode 4 is outside 5..8}}
  %x = pto.tload %a[0, 0] descriptor <size_code = 4> : tensor<64x64xi32> -> !pto.tile<4x16xi32>
  func.return
}

// -----

func.func @f(%a: tensor<64x64xi32>) {
  // expected-error @+1 {{SizeCode 9 is outside 5..8}}
  %x = pto.tload %a[0, 0] descriptor <size_code = 9> : tensor<64x64xi32> -> !pto.tile<4x16xi32>
  func.return
}

// -----

func.func @f(%a: tensor<64x64xi32>) {
  // expected-error @+1 {{= 4352 B, over the cap of 4096 B}}
  %x = pto.tload %a[0, 0] descriptor <size_code = 8, lb0 = 64, lb1 = 17> : tensor<64x64xi32> -> !pto.tile<16x64xi32>
  func.return
}

// -----

func.func @f(%a: tensor<64x64xi4>) {
  %x = pto.tload %a[0, 0] descriptor <INT4, size_code = 5, lb0 = 32, lb1 = 32, stride = 32> : tensor<64x64xi4> -> !pto.tile<32x32xi4>
  func.return
}

// -----

func.func @f(%a: tensor<64x64xi4>) {
  // expected-error @+1 {{ceil(41 * 25 * 4 / 8) = 513 B}}
  %x = pto.tload %a[0, 0] descriptor <INT4, size_code = 5, lb0 = 41, lb1 = 25, stride = 32> : tensor<64x64xi4> -> !pto.tile<25x41xi4>
  func.return
}

// -----

func.func @f(%a: tensor<64x64xf32>) {
  // expected-error @+1 {{data type is INT32 by default, but the tile holds FP32}}
  %x = pto.tload %a[0, 0] descriptor <size_code = 8> : tensor<64x64xf32> -> !pto.tile<32x32xf32>
  func.return
}

// -----

func.func @f(%a: tensor<64x64xi32>) {
  // expected-error @+1 {{data type code 5 is reserved}}
  %x = pto.tload %a[0, 0] descriptor <dtype = 5, size_code = 8> : tensor<64x64xi32> -> !pto.tile<32x32xi32>
  func.return
}

// -----

func.func @f(%a: tensor<64x64xi32>) {
  // expected-error @+1 {{a descriptor needs a SizeCode}}
  %x = pto.tload %a[0, 0] descriptor <lb0 = 32> : tensor<64x64xi32> -> !pto.tile<32x32xi32>
  func.return
}

// -----

func.func @f(%a: tensor<64x64xi32>) {
  // expected-error @+1 {{lb0 must be positive}}
  %x = pto.tload %a[0, 0] descriptor <size_code = 8, lb0 = 0> : tensor<64x64xi32> -> !pto.tile<32x32xi32>
  func.return
}

// -----

func.func @f(%a: tensor<64x64xi32>) {
  // expected-error @+1 {{a stride of 64 B cannot separate lines of 32 INT32 elements}}
  %x = pto.tload %a[0, 0] descriptor <size_code = 8, stride = 64> : tensor<64x64xi32> -> !pto.tile<32x32xi32>
  func.return
}

// -----

func.func @f(%a: tensor<64x64xi32>) {
  // expected-error @+1 {{a stride of 130 B}}
  %x = pto.tload %a[0, 0] descriptor <size_code = 8, stride = 130> : tensor<64x64xi32> -> !pto.tile<32x32xi32>
  func.return
}

// -----

func.func @f(%a: tensor<64x64xi32>) {
  // expected-error @+1 {{the descriptor moves 8x16, which is not the valid region}}
  %x = pto.tload %a[0, 0] descriptor <size_code = 5> : tensor<64x64xi32> -> !pto.tile<16x8xi32>
  func.return
}

// -----

func.func @f(%a: tensor<64x64xi32>) {
  %x = pto.tload %a[0, 0] descriptor <size_code = 5, col_major> : tensor<64x64xi32> -> !pto.tile<16x8xi32>
  func.return
}

// -----

func.func @f(%a: tensor<64x64xi32>) {
  // expected-error @+1 {{cannot convert between}}
  %x = pto.tload %a[0, 0] : tensor<64x64xi32> -> !pto.tile<8x8xf32>
  func.return
}

// -----

func.func @f(%a: tensor<64x64xi32>) {
  // expected-error @+1 {{must be in vec or left or right, not acc}}
  %x = pto.tload %a[0, 0] : tensor<64x64xi32> -> !pto.tile<8x8xi32, acc>
  func.return
}

// -----

func.func @f(%x: !pto.tile<16x16xi32, valid 13x7>) {
  %a = tile.alloc : tensor<64x64xi32>
  pto.tstore %x, %a[0, 0] descriptor <size_code = 6> : !pto.tile<16x16xi32, valid 13x7> -> tensor<64x64xi32>
  func.return
}

// -----

func.func @f(%x: !pto.tile<16x16xi32>) {
  %a = tile.alloc : tensor<64x64xi32>
  // expected-error @+1 {{which is not between the valid region and the whole}}
  pto.tstore %x, %a[0, 0] descriptor <size_code = 5> : !pto.tile<16x16xi32> -> tensor<64x64xi32>
  func.return
}

// -----

func.func @f(%x: !pto.tile<16x16xi32, left>) {
  %a = tile.alloc : tensor<64x64xi32>
  // expected-error @+1 {{must be in vec or acc, not left}}
  pto.tstore %x, %a[0, 0] : !pto.tile<16x16xi32, left> -> tensor<64x64xi32>
  func.return
}

// -----

func.func @f(%x: !pto.tile<8x8xi32>, %a: tensor<8x8xi32>) {
  // expected-error @+1 {{inputs and constants are read-only}}
  pto.tstore %x, %a[0, 0] : !pto.tile<8x8xi32> -> tensor<8x8xi32>
  func.return
}
