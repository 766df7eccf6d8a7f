// RUN: tilec-opt %s --split-input-file --verify-diagnostics

// expected-error @+1 {{two static, positive extents}}
func.func private @f(!pto.tile<0x4xf32>)

// -----

// expected-error @+1 {{two static, positive extents}}
func.func private @f(!pto.tile<4x4x4xf32>)

// -----

// expected-error @+1 {{PTO has no data type i1}}
func.func private @f(!pto.tile<4x4xi1>)

// -----

// expected-error @+1 {{must lie between 1x1 and 4x4}}
func.func private @f(!pto.tile<4x4xf32, valid 5x4>)

// -----

func.func @f(%a: !pto.tile<8x4xf32, left>, %b: !pto.tile<8x8xf32, right>) {
  // expected-error @+1 {{cannot multiply tiles of 8x4 and 8x8 into 8x8}}
  %c = pto.tmatmul %a, %b : !pto.tile<8x4xf32, left>, !pto.tile<8x8xf32, right> -> !pto.tile<8x8xf32, acc>
  func.return
}

// -----

func.func @f(%a: !pto.tile<8x4xf32, left, valid 8x3>, %b: !pto.tile<4x8xf32, right>) {
  // expected-error @+1 {{cannot multiply valid regions of 8x3 and 4x8}}
  %c = pto.tmatmul %a, %b : !pto.tile<8x4xf32, left, valid 8x3>, !pto.tile<4x8xf32, right> -> !pto.tile<8x8xf32, acc>
  func.return
}

// -----

func.func @f(%a: !pto.tile<8x4xf32>, %b: !pto.tile<4x8xf32, right>) {
  // expected-error @+1 {{the left operand of pto.tmatmul must be in left, not vec}}
  %c = pto.tmatmul %a, %b : !pto.tile<8x4xf32>, !pto.tile<4x8xf32, right> -> !pto.tile<8x8xf32, acc>
  func.return
}

// -----

func.func @f(%a: !pto.tile<8x4xf32, left>, %b: !pto.tile<4x8xf32, left>) {
  // expected-error @+1 {{the right operand of pto.tmatmul must be in right, not left}}
  %c = pto.tmatmul %a, %b : !pto.tile<8x4xf32, left>, !pto.tile<4x8xf32, left> -> !pto.tile<8x8xf32, acc>
  func.return
}

// -----

func.func @f(%a: !pto.tile<8x4xf32, left>, %b: !pto.tile<4x8xf32, right>) {
  // expected-error @+1 {{must be in acc, not vec}}
  %c = pto.tmatmul %a, %b : !pto.tile<8x4xf32, left>, !pto.tile<4x8xf32, right> -> !pto.tile<8x8xf32>
  func.return
}

// -----

func.func @f(%a: !pto.tile<8x4xf16, left>, %b: !pto.tile<4x8xbf16, right>) {
  // expected-error @+1 {{cannot multiply f16 by bf16 into f32}}
  %c = pto.tmatmul %a, %b : !pto.tile<8x4xf16, left>, !pto.tile<4x8xbf16, right> -> !pto.tile<8x8xf32, acc>
  func.return
}

// -----

func.func @f(%a: !pto.tile<8x4xi8, left>, %b: !pto.tile<4x8xi8, right>) {
  // expected-error @+1 {{cannot multiply i8 by i8 into f32}}
  %c = pto.tmatmul %a, %b : !pto.tile<8x4xi8, left>, !pto.tile<4x8xi8, right> -> !pto.tile<8x8xf32, acc>
  func.return
}

// -----

func.func @f(%x: !pto.tile<8x8xi32>) {
  // expected-error @+1 {{defined on floats, not on i32}}
  %y = pto.texp %x : !pto.tile<8x8xi32>
  func.return
}

// -----

func.func @f(%x: !pto.tile<8x8xf32, acc>) {
  // expected-error @+1 {{must be in vec, not acc}}
  %y = pto.tneg %x : !pto.tile<8x8xf32, acc>
  func.return
}

// -----

func.func @f(%x: !pto.tile<8x8xi32>) {
  // expected-error @+1 {{0.5 is not a value of i32}}
  %y = pto.tadds %x, 0.5 : !pto.tile<8x8xi32>
  func.return
}

// -----

func.func @f(%x: !pto.tile<8x8xi32>) {
  // expected-error @+1 {{does not know 'less'}}
  %y = pto.tcmp less %x, %x : !pto.tile<8x8xi32>
  func.return
}

// -----

func.func @f(%x: !pto.tile<8x8xf32>) {
  // expected-error @+1 {{must be in vec or left or right, not acc}}
  %y = pto.tmov %x : !pto.tile<8x8xf32> -> !pto.tile<8x8xf32, acc>
  func.return
}

// -----

func.func @f(%x: !pto.tile<8x8xf32>) {
  // expected-error @+1 {{cannot turn f32 into f16}}
  %y = pto.tmov %x : !pto.tile<8x8xf32> -> !pto.tile<8x8xf16>
  func.return
}

// -----

func.func @f(%x: !pto.tile<8x4xf32>) {
  // expected-error @+1 {{cannot turn a valid region of 8x4 into 8x4}}
  %y = pto.ttrans %x : !pto.tile<8x4xf32> -> !pto.tile<8x4xf32>
  func.return
}

// -----

func.func @f(%x: !pto.tile<8x4xf32>) {
  // expected-error @+1 {{8x4 into 1x4}}
  %y = pto.trowsum %x : !pto.tile<8x4xf32> -> !pto.tile<1x4xf32>
  func.return
}

// -----

func.func @f(%x: !pto.tile<8x1xf32>) {
  // expected-error @+1 {{8x1 into 8x4}}
  %y = pto.tcolexpand %x : !pto.tile<8x1xf32> -> !pto.tile<8x4xf32>
  func.return
}

// -----

func.func @f() {
  %a = tile.alloc : tensor<8x8xf32>
  // expected-error @+1 {{counts of at least 1}}
  pto.kernel (%i) in [0] {
  }
  func.return
}

// -----

func.func @f() {
  pto.kernel (%i) in [1] {
    // expected-error @+1 {{tile.fill cannot run inside a pto.kernel}}
    %x = tile.fill 0.0 : tensor<8x8xf32>
  }
  func.return
}
