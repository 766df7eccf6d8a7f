// RUN: tilec-opt %s --split-input-file --verify-diagnostics -p convert-linalg-to-tile

func.func @f(%x: tensor<4xi32>) -> tensor<4xi32> {
  // expected-error @+1 {{math.ctpop is not supported}}
  %r = math.ctpop %x : tensor<4xi32>
  return %r : tensor<4xi32>
}

// -----

func.func @f(%x: tensor<4xf32>) -> tensor<4xf32> {
  // expected-error @+1 {{linalg.mmt4d is not supported}}
  %r = linalg.mmt4d ins(%x, %x : tensor<4xf32>, tensor<4xf32>) outs(%x : tensor<4xf32>) -> tensor<4xf32>
  return %r : tensor<4xf32>
}

// -----

func.func @f(%x: tensor<4xf32>, %s: tensor<f32>) -> tensor<f32> {
  // expected-error @+1 {{arith.mulf as a reduction in linalg.reduce is not supported}}
  %r = linalg.reduce { arith.mulf } ins(%x : tensor<4xf32>) outs(%s : tensor<f32>) dimensions = [0]
  return %r : tensor<f32>
}

// -----

func.func @f(%x: tensor<4xf32>, %s: tensor<f32>) -> tensor<f32> {
  // expected-error @+1 {{linalg.reduce with this reduction is not supported}}
  %r = linalg.reduce ins(%x : tensor<4xf32>) outs(%s : tensor<f32>) dimensions = [0] (%in: f32, %sum: f32) {
    %term = arith.mulf %in, %sum : f32
    %next = arith.addf %term, %sum : f32
    linalg.yield %next : f32
  }
  return %r : tensor<f32>
}

// -----

func.func @f(%x: tensor<4x4xf32>, %d: tensor<4xf32>) -> tensor<4xf32> {
  // expected-error @+1 {{linalg.generic with the map (d0) -> (d0, d0) is not supported}}
  %r = linalg.generic {indexing_maps = [affine_map<(i) -> (i, i)>, affine_map<(i) -> (i)>], iterator_types = ["parallel"]}
       ins(%x : tensor<4x4xf32>) outs(%d : tensor<4xf32>) {
  ^bb0(%in: f32, %out: f32):
    linalg.yield %in : f32
  } -> tensor<4xf32>
  return %r : tensor<4xf32>
}

// -----

func.func @f(%a: tensor<4x3xf32>, %c: tensor<4x4xf32>) -> tensor<4x4xf32> {
  // expected-error @+1 {{disagree on the size of d2: 3 and 4}}
  %r = linalg.matmul ins(%a, %c : tensor<4x3xf32>, tensor<4x4xf32>) outs(%c : tensor<4x4xf32>) -> tensor<4x4xf32>
  return %r : tensor<4x4xf32>
}

// -----

func.func @f(%x: tensor<?xf32>) -> tensor<?xf32> {
  // expected-error @+1 {{has a dynamic dimension}}
  %r = linalg.exp ins(%x : tensor<?xf32>) outs(%x : tensor<?xf32>) -> tensor<?xf32>
  return %r : tensor<?xf32>
}

// -----

func.func @f(%x: memref<4xf32>) {
  // expected-error @+1 {{linalg.exp must have tensors as outputs}}
  linalg.exp ins(%x : memref<4xf32>) outs(%x : memref<4xf32>)
  return
}

// -----

func.func @f(%x: tensor<40x32xf32>, %t: tensor<2x1x32x32xf32>) -> tensor<2x1x32x32xf32> {
  // expected-error @+1 {{40x32 is not a whole number of tiles}}
  %r = linalg.pack %x inner_dims_pos = [0, 1] inner_tiles = [32, 32] into %t : tensor<40x32xf32> -> tensor<2x1x32x32xf32>
  return %r : tensor<2x1x32x32xf32>
}

// -----

func.func @f(%x: tensor<4xf32>) -> tensor<4xf32> {
  %r = linalg.generic {indexing_maps = [affine_map<(i) -> (i)>], iterator_types = ["parallel"]} outs(%x : tensor<4xf32>) {
  ^bb0(%out: f32):
    %i = linalg.index 0 : index
    %billion = arith.constant 1000000000 : index
    // expected-error @+1 {{arith.muli with indices from 0 to 3000000000 in linalg.generic is not supported}}
    %far = arith.muli %i, %billion : index
    %wide = arith.index_cast %far : index to i64
    %value = arith.sitofp %wide : i64 to f32
    linalg.yield %value : f32
  } -> tensor<4xf32>
  return %r : tensor<4xf32>
}
