// RUN: tilec-opt %s --split-input-file --verify-diagnostics

func.func @f() {
  tile.launch (%i) in [1] {
    %x = tile.fill 1.0 : tensor<4x4xf32>
    %zero = tile.accumulator : tensor<4x4xf32>
    %sum = scf.for %k = %i to %i step %i iter_args(%so_far = %zero) -> (tensor<4x4xf32>) {
      %next = tile.matmul %x, %x into %so_far : tensor<4x4xf32>
      scf.yield %next : tensor<4x4xf32>
    }
    %all = tile.matmul %x, %x into %sum : tensor<4x4xf32>
    %twice = tile.add %all, %all : tensor<4x4xf32>
  }
  func.return
}

// -----

func.func @f() {
  tile.launch (%i) in [1] {
    %x = tile.fill 1.0 : tensor<4x4xf32>
    // expected-error @+1 {{tile.softmax is not a block primitive}}
    %y = tile.softmax %x axis 1 : tensor<4x4xf32>
  }
  func.return
}

// -----

func.func @f() {
  tile.launch (%i) in [1] {
    %x = tile.fill 1.0 : tensor<4x4xf32>
    // expected-error @+1 {{a block has two axes}}
    %y = tile.reduce sum %x axis 1 : tensor<4x4xf32> -> tensor<4xf32>
  }
  func.return
}

// -----

func.func @f() {
  tile.launch (%i) in [1] {
    %x = tile.fill 1.0 : tensor<4x4xf32>
    // expected-error @+1 {{blocks have no 'mean' reduction}}
    %y = tile.reduce mean %x axis 1 : tensor<4x4xf32> -> tensor<4x1xf32>
  }
  func.return
}

// -----

func.func @f() {
  tile.launch (%i) in [1] {
    %x = tile.fill 1.0 : tensor<4x4xf32>
    %row = tile.fill 1.0 : tensor<1x4xf32>
    // expected-error @+1 {{takes and gives one shape and one element type}}
    %y = tile.add %x, %row : tensor<4x4xf32>, tensor<1x4xf32> -> tensor<4x4xf32>
  }
  func.return
}

// -----

func.func @f() {
  tile.launch (%i) in [1] {
    %x = tile.fill 1.0 : tensor<4x4xf32>
    %narrow = tile.cast %x : tensor<4x4xf32> -> tensor<4x4xbf16>
    // expected-error @+1 {{blocks are not computed in bf16}}
    %y = tile.exp %narrow : tensor<4x4xbf16>
  }
  func.return
}

// -----

func.func @f() {
  tile.launch (%i) in [1] {
    %x = tile.fill 1.0 : tensor<4x4xf32>
    // expected-error @+1 {{must continue a chain}}
    %y = tile.matmul %x, %x into %x : tensor<4x4xf32>
  }
  func.return
}

// -----

func.func @f() {
  tile.launch (%i) in [1] {
    %x = tile.fill 1.0 : tensor<4x4xf32>
    %zero = tile.accumulator : tensor<4x4xf32>
    // expected-error @+1 {{an accumulator is used once}}
    %y = tile.matmul %x, %x into %zero : tensor<4x4xf32>
    %z = tile.matmul %x, %x into %y : tensor<4x4xf32>
    %w = tile.add %y, %z : tensor<4x4xf32>
  }
  func.return
}

// -----

func.func @f() {
  tile.launch (%i) in [1] {
    %x = tile.fill 1.0 : tensor<4x4xf32>
    // expected-error @+1 {{an accumulator is used once}}
    %zero = tile.accumulator : tensor<4x4xf32>
    scf.for %k = %i to %i step %i {
      %y = tile.matmul %x, %x into %zero : tensor<4x4xf32>
    }
  }
  func.return
}

// -----

func.func @f() {
  tile.launch (%i) in [1] {
    %x = tile.fill 1.0 : tensor<4x4xf32>
    %true = arith.constant true
    // expected-error @+1 {{an scf.if cannot give a block}}
    %y = scf.if %true -> (tensor<4x4xf32>) {
      scf.yield %x : tensor<4x4xf32>
    } else {
      scf.yield %x : tensor<4x4xf32>
    }
  }
  func.return
}

// -----

func.func @f(%x: tensor<4x64x64xf32>) {
  tile.launch (%i) in [2] {
    %c1 = arith.constant 1 : index
    %c3 = arith.constant 3 : index
    scf.for %k = %c1 to %c3 step %c1 {
      %inside = tile.load %x[%i + %k, 0, 0] : tensor<4x64x64xf32> -> tensor<32x32xf32>
      // expected-error @+1 {{tile.load starts at 64 on axis 1, which has 64 elements}}
      %outside = tile.load %x[%i, %k * 32, 0] : tensor<4x64x64xf32> -> tensor<32x32xf32>
    }
  }
  func.return
}

// -----

func.func @f(%x: tensor<64x64xf32>) {
  tile.launch (%i) in [2] {
    %c0 = arith.constant 0 : index
    scf.for %k = %c0 to %i step %i {
      %guarded = tile.load %x[%i - 1, 0] : tensor<64x64xf32> -> tensor<1x64xf32>
    }
    // expected-error @+1 {{tile.load starts at -1 on axis 1}}
    %before = tile.load %x[1, %i - 1] : tensor<64x64xf32> -> tensor<1x32xf32>
  }
  func.return
}
