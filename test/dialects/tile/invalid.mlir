// RUN: tilec-opt %s --split-input-file --verify-diagnostics

func.func @f(%x: tensor<4x8xf32>) {
  // expected-error @+1 {{cannot multiply 4x8 by 4x8: the left has 8 columns and the right has 4 rows}}
  %y = tile.matmul %x, %x : tensor<4x8xf32>, tensor<4x8xf32> -> tensor<4x8xf32>
  func.return
}

// -----

func.func @f(%x: tensor<4x8xf32>, %w: tensor<8x2xf32>) {
  // expected-error @+1 {{gives 4x2 here, but its result is declared as 4x8}}
  %y = tile.matmul %x, %w : tensor<4x8xf32>, tensor<8x2xf32> -> tensor<4x8xf32>
  func.return
}

// -----

func.func @f(%x: tensor<4x8xf32>, %w: tensor<8x8xi8>) {
  // expected-error @+1 {{cannot mix floats and integers}}
  %y = tile.matmul %x, %w : tensor<4x8xf32>, tensor<8x8xi8> -> tensor<4x8xf32>
  func.return
}

// -----

func.func @f(%x: tensor<8x8xf32>) {
  // expected-error @+1 {{did you mean 'hilbert'?}}
  %y = tile.matmul %x, %x order hilbret : tensor<8x8xf32>
  func.return
}

// -----

func.func @f(%x: tensor<4x8xf32>) {
  // expected-error @+1 {{%x is tensor<4x8xf32>, but is used as tensor<4x8xbf16>}}
  %y = tile.exp %x : tensor<4x8xbf16>
  func.return
}

// -----

func.func @f(%x: tensor<?x8xf32>) {
  // expected-error @+1 {{has a dynamic dimension}}
  %y = tile.exp %x : tensor<?x8xf32>
  func.return
}

// -----

func.func @f(%x: tensor<8x0xf32>) {
  // expected-error @+1 {{has a dimension of size zero}}
  %y = tile.exp %x : tensor<8x0xf32>
  func.return
}

// -----

func.func @f(%x: tensor<8xi4>) {
  // expected-error @+1 {{i4 is not a supported element type}}
  %y = tile.neg %x : tensor<8xi4>
  func.return
}

// -----

func.func @f(%x: tensor<8xi32>) {
  // expected-error @+1 {{tile.exp is defined on floats, not on i32}}
  %y = tile.exp %x : tensor<8xi32>
  func.return
}

// -----

func.func @f(%x: tensor<4x8xf32>, %v: tensor<4xf32>) {
  // expected-error @+1 {{shapes 4x8 and 4 do not broadcast}}
  %y = tile.add %x, %v : tensor<4x8xf32>, tensor<4xf32> -> tensor<4x8xf32>
  func.return
}

// -----

func.func @f(%x: tensor<4x8xf32>, %v: tensor<8xbf16>) {
  // expected-error @+1 {{needs one element type, not f32 and bf16}}
  %y = tile.add %x, %v : tensor<4x8xf32>, tensor<8xbf16> -> tensor<4x8xf32>
  func.return
}

// -----

func.func @f(%x: tensor<4x8xf32>) {
  // expected-error @+1 {{tile.tilize gives a tiled tensor}}
  %y = tile.tilize %x : tensor<4x8xf32> -> tensor<4x8xf32>
  func.return
}

// -----

func.func @f(%x: tensor<4x8xf32>) {
  // expected-error @+1 {{tile.untilize gives a row-major tensor}}
  %y = tile.untilize %x : tensor<4x8xf32> -> tensor<4x8xf32, #tile.tiled>
  func.return
}

// -----

func.func @f(%x: tensor<4x8xf32>) {
  // expected-error @+1 {{expected a block format: bfp8_b or bfp4_b}}
  %y = tile.tilize %x : tensor<4x8xf32> -> tensor<4x8xf32, #tile.tiled<bfp2>>
  func.return
}

// -----

func.func @f(%x: tensor<4x8xf32>) {
  // expected-error @+1 {{cannot reshape 4x8 to 5x8}}
  %y = tile.reshape %x : tensor<4x8xf32> -> tensor<5x8xf32>
  func.return
}

// -----

func.func @f(%x: tensor<4x8xf32>) {
  // expected-error @+1 {{[0, 0] does not permute 2 axes}}
  %y = tile.transpose %x permutation [0, 0] : tensor<4x8xf32>
  func.return
}

// -----

func.func @f(%x: tensor<4x8xf32>) {
  // expected-error @+1 {{runs from 2 to 8 on axis 1, which has 8 elements}}
  %y = tile.slice %x starts [0, 2] steps [1, 2] : tensor<4x8xf32> -> tensor<4x4xf32>
  func.return
}

// -----

func.func @f(%x: tensor<4x8xf32>, %v: tensor<3x3xf32>) {
  // expected-error @+1 {{cannot join 4x8 and 3x3 along axis 0}}
  %y = tile.concat %x, %v axis 0 : tensor<4x8xf32>, tensor<3x3xf32> -> tensor<7x8xf32>
  func.return
}

// -----

func.func @f(%x: tensor<4x8xf32>) {
  // expected-error @+1 {{has no axis 2 at rank 2}}
  %y = tile.reduce sum %x axis 2 : tensor<4x8xf32> -> tensor<4xf32>
  func.return
}

// -----

func.func @f(%x: tensor<1x2x2x4xf32>, %w: tensor<1x3x3x4xf32>) {
  // expected-error @+1 {{the filter is larger than the padded input}}
  %y = tile.conv2d %x, %w : tensor<1x2x2x4xf32>, tensor<1x3x3x4xf32> -> tensor<1x1x1x1xf32>
  func.return
}

// -----

func.func @f(%x: tensor<4x8xf32>) {
  // expected-error @+1 {{cannot read the mask}}
  %y = tile.attention %x, %x, %x where "__import__('os') < q" : tensor<4x8xf32>
  func.return
}

// -----

func.func @f(%x: tensor<4x8xf32>, %m: tensor<8x8xi1>) {
  // expected-error @+1 {{the mask is 8x8, but it must cover 4x4}}
  %y = tile.attention %x, %x, %x, %m : tensor<4x8xf32>, tensor<4x8xf32>, tensor<4x8xf32>, tensor<8x8xi1> -> tensor<4x8xf32>
  func.return
}

// -----

func.func @f(%x: tensor<4x8xf32>) {
  // expected-error @+1 {{did you mean 'tile.matmul'?}}
  %y = tile.matmull %x, %x : tensor<4x8xf32>
  func.return
}

// -----

func.func @f(%x: tensor<4x8xf32>) {
  // expected-error @+1 {{%z is not defined above this line}}
  %y = tile.exp %z : tensor<4x8xf32>
  %z = tile.exp %x : tensor<4x8xf32>
  func.return
}

// -----

func.func @f() {
  // expected-error @+1 {{%b is used before it is defined}}
  %a = arith.addi %b, %b : index
  %b = arith.constant 1 : index
  func.return
}

// -----

func.func @f(%x: tensor<4x8xf32>) {
  tile.launch (%i) in [1] {
    // expected-error @+1 {{uses a DRAM tensor inside a launch}}
    %y = tile.exp %x : tensor<4x8xf32>
  }
  func.return
}

// -----

func.func @f(%x: tensor<4x8xf32>) {
  tile.launch (%i) in [1] {
    // expected-error @+1 {{takes 2 indices, not 1}}
    %y = tile.load %x[%i] : tensor<4x8xf32> -> tensor<4x8xf32>
  }
  func.return
}

// -----

func.func @f(%x: tensor<4x8xf32>) {
  tile.launch (%i) in [1] {
    // expected-error @+1 {{is not a block of}}
    %y = tile.load %x[0, 0] : tensor<4x8xf32> -> tensor<4x8xbf16>
  }
  func.return
}

// -----

func.func @f(%x: tensor<4x8xf32>) {
  tile.launch (%i) in [1] {
    %y = tile.load %x[0, 0] : tensor<4x8xf32> -> tensor<4x8xf32>
    // expected-error @+1 {{inputs and constants are read-only}}
    tile.store %y, %x[0, 0] : tensor<4x8xf32> -> tensor<4x8xf32>
  }
  func.return
}

// -----

func.func @f() {
  // expected-error @+1 {{counts of at least 1}}
  tile.launch (%i) in [0] {
  }
  func.return
}

// -----

func.func @f(%x: tensor<4x8xf32>) {
  // expected-error @+1 {{cannot be viewed as}}
  %y = tile.view %x : tensor<4x8xf32> -> tensor<4x4xf32>
  func.return
}

// -----

func.func @f() -> tensor<8xf32> {
  %x = tile.alloc : tensor<2x4xf32>
  %flat = tile.view %x : tensor<2x4xf32> -> tensor<8xf32>
  // expected-note @+1 {{it is freed here}}
  tile.free %x : tensor<2x4xf32>
  // expected-error @+1 {{this tensor has been freed [use-after-free]}}
  func.return %flat : tensor<8xf32>
}
