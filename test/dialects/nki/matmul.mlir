// RUN: tilec-opt %s --split-input-file --verify-diagnostics
// The rules of nc_matmul.

func.func @at_the_limits(%d: !nki.tile<128x512xf32, psum>, %s: !nki.tile<128x128xbf16, sbuf>, %m: !nki.tile<128x512xf16, sbuf>) {
  nki.nc_matmul(dst=%d, stationary=%s, moving=%m)
  func.return
}

// -----

func.func @stationary(%d: !nki.tile<128x512xf32, psum>, %s: !nki.tile<128x129xbf16, sbuf>, %m: !nki.tile<128x512xbf16, sbuf>) {
  // expected-error @below {{stationary has 129 free elements, but the Tensor Engine holds 128}}
  nki.nc_matmul(dst=%d, stationary=%s, moving=%m)
  func.return
}

// -----

func.func @moving(%d: !nki.tile<128x512xf32, psum>, %s: !nki.tile<128x128xbf16, sbuf>, %m: !nki.tile<128x513xbf16, sbuf>) {
  // expected-error @below {{moving has 513 free elements, but trn1 takes 512}}
  nki.nc_matmul(dst=%d, stationary=%s, moving=%m)
  func.return
}

// -----

builtin.module attributes {tile.target = "trn3"} {
  func.func @moving(%d: !nki.tile<128x4096xf32, psum>, %s: !nki.tile<128x128xbf16, sbuf>, %m: !nki.tile<128x4096xbf16, sbuf>) {
    nki.nc_matmul(dst=%d, stationary=%s, moving=%m)
    func.return
  }
}

// -----

builtin.module attributes {tile.target = "trn3"} {
  func.func @moving(%d: !nki.tile<128x4096xf32, psum>, %s: !nki.tile<128x128xbf16, sbuf>, %m: !nki.tile<128x4097xbf16, sbuf>) {
    // expected-error @below {{trn3 takes 4096 for a result in f32}}
    nki.nc_matmul(dst=%d, stationary=%s, moving=%m)
    func.return
  }
}

// -----

builtin.module attributes {tile.target = "trn3"} {
  func.func @narrow_result(%d: !nki.tile<128x8192xbf16, psum>, %s: !nki.tile<128x128xbf16, sbuf>, %m: !nki.tile<128x8192xbf16, sbuf>) {
    nki.nc_matmul(dst=%d, stationary=%s, moving=%m)
    func.return
  }
}

// -----

builtin.module attributes {tile.target = "trn3"} {
  func.func @narrow_result(%d: !nki.tile<128x8192xbf16, psum>, %s: !nki.tile<128x128xbf16, sbuf>, %m: !nki.tile<128x8193xbf16, sbuf>) {
    // expected-error @below {{trn3 takes 8192 for a result in bf16}}
    nki.nc_matmul(dst=%d, stationary=%s, moving=%m)
    func.return
  }
}

// -----

builtin.module attributes {tile.target = "trn2"} {
  func.func @narrow_result(%d: !nki.tile<64x64xbf16, psum>, %s: !nki.tile<64x64xbf16, sbuf>, %m: !nki.tile<64x64xbf16, sbuf>) {
    // expected-error @below {{dst of nc_matmul cannot be bf16 on trn2}}
    nki.nc_matmul(dst=%d, stationary=%s, moving=%m)
    func.return
  }
}

// -----

func.func @k_on_the_free_dimension(%d: !nki.tile<64x512xf32, psum>, %s: !nki.tile<64x128xbf16, sbuf>, %m: !nki.tile<128x512xbf16, sbuf>) {
  // expected-error @below {{stationary (64x128) has 64 and moving (128x512) has 128}}
  nki.nc_matmul(dst=%d, stationary=%s, moving=%m)
  func.return
}

// -----

func.func @f32_with_bf16(%d: !nki.tile<64x64xf32, psum>, %s: !nki.tile<64x64xf32, sbuf>, %m: !nki.tile<64x64xbf16, sbuf>) {
  // expected-error @below {{cannot pair f32 with bf16}}
  nki.nc_matmul(dst=%d, stationary=%s, moving=%m)
  func.return
}

// -----

func.func @integers(%d: !nki.tile<64x64xf32, psum>, %s: !nki.tile<64x64xi8, sbuf>, %m: !nki.tile<64x64xi8, sbuf>) {
  // expected-error @below {{stationary of nc_matmul cannot be i8}}
  nki.nc_matmul(dst=%d, stationary=%s, moving=%m)
  func.return
}

// -----

builtin.module attributes {tile.target = "trn3"} {
  func.func @both_kinds_of_e4m3(%d: !nki.tile<64x64xf32, psum>, %s: !nki.tile<64x64xf8E4M3, sbuf>, %m: !nki.tile<64x64xf8E4M3FN, sbuf>) {
    // expected-error @below {{cannot pair f8E4M3 with f8E4M3FN}}
    nki.nc_matmul(dst=%d, stationary=%s, moving=%m)
    func.return
  }
}

// -----

func.func @operand_in_psum(%d: !nki.tile<64x64xf32, psum>, %s: !nki.tile<64x64xf32, psum>, %m: !nki.tile<64x64xf32, sbuf>) {
  // expected-error @below {{is in PSUM, but the Tensor Engine reads only SBUF}}
  nki.nc_matmul(dst=%d, stationary=%s, moving=%m)
  func.return
}

// -----

// https://github.com/aws-neuron/aws-neuron-sdk/issues/1054: there, an internal compiler error.
func.func @result_in_sbuf(%d: !nki.tile<128x420xf32, sbuf>, %s: !nki.tile<128x128xf32, sbuf>, %m: !nki.tile<128x420xf32, sbuf>) {
  // expected-error @below {{dst of nc_matmul (128x420) is in SBUF, but the Tensor Engine writes only PSUM}}
  nki.nc_matmul(dst=%d, stationary=%s, moving=%m)
  func.return
}

// -----

// https://github.com/aws-neuron/aws-neuron-sdk/issues/1042: the result is stationary.T @ moving.
func.func @result_transposed(%d: !nki.tile<128x64xf32, psum>, %s: !nki.tile<128x64xf32, sbuf>, %m: !nki.tile<128x128xf32, sbuf>) {
  // expected-error @below {{stationary.T @ moving is 64x128 @ 128x128 [shape-mismatch] fix: make dst 64x128}}
  nki.nc_matmul(dst=%d, stationary=%s, moving=%m)
  func.return
}

// -----

func.func @result_as_inferred(%d: !nki.tile<64x512xf32, psum>, %s: !nki.tile<128x64xf32, sbuf>, %m: !nki.tile<128x512xf32, sbuf>) {
  nki.nc_matmul(dst=%d, stationary=%s, moving=%m)
  func.return
}
