// RUN: tilec-opt %s --split-input-file | FileCheck %s
// RUN: %roundtrip | FileCheck %s

// CHECK-LABEL: @whole_tensors
func.func @whole_tensors(%x: tensor<4x8xf32>, %row: tensor<8xf32>, %image: tensor<1x5x5x8xf32>, %filters: tensor<2x3x3x8xf32>) {
  // CHECK-NEXT: tile.fill -inf : tensor<f32>
  %lowest = tile.fill -inf : tensor<f32>
  // CHECK-NEXT: tile.constant dense<[1, 2]> : tensor<2xi32>
  %pair = tile.constant dense<[1, 2]> : tensor<2xi32>
  // CHECK-NEXT: tile.iota axis 1 : tensor<4x8xi32>
  %column = tile.iota axis 1 : tensor<4x8xi32>
  // CHECK-NEXT: tile.exp %x : tensor<4x8xf32>
  %exp = tile.exp %x : tensor<4x8xf32> -> tensor<4x8xf32>
  // CHECK-NEXT: tile.pow %x exponent -3 : tensor<4x8xf32>
  %pow = tile.pow %x exponent -3 : tensor<4x8xf32>
  // CHECK-NEXT: tile.add %x, %row {note = "kept"} : tensor<4x8xf32>, tensor<8xf32> -> tensor<4x8xf32>
  %sum = tile.add %x, %row {note = "kept"} : tensor<4x8xf32>, tensor<8xf32> -> tensor<4x8xf32>
  // CHECK-NEXT: tile.compare le %x, %sum : tensor<4x8xf32>, tensor<4x8xf32> -> tensor<4x8xi1>
  %less = tile.compare le %x, %sum : tensor<4x8xf32> -> tensor<4x8xi1>
  // CHECK-NEXT: tile.select %less, %x, %lowest : tensor<4x8xi1>, tensor<4x8xf32>, tensor<f32> -> tensor<4x8xf32>
  %picked = tile.select %less, %x, %lowest : tensor<4x8xi1>, tensor<4x8xf32>, tensor<f32> -> tensor<4x8xf32>
  // CHECK-NEXT: tile.tilize %x : tensor<4x8xf32> -> tensor<4x8xbf16, #tile.tiled<bfp8_b>>
  %tiles = tile.tilize %x : tensor<4x8xf32> -> tensor<4x8xbf16, #tile.tiled<bfp8_b>>
  // CHECK-NEXT: tile.untilize %tiles : tensor<4x8xbf16, #tile.tiled<bfp8_b>> -> tensor<4x8xbf16>
  %rows = tile.untilize %tiles : tensor<4x8xbf16, #tile.tiled<bfp8_b>> -> tensor<4x8xbf16>
  // CHECK-NEXT: tile.transpose %x permutation [1, 0] : tensor<4x8xf32> -> tensor<8x4xf32>
  %turned = tile.transpose %x permutation [1, 0] : tensor<4x8xf32> -> tensor<8x4xf32>
  // CHECK-NEXT: tile.slice %x starts [3, 1] steps [-1, 2] : tensor<4x8xf32> -> tensor<4x4xf32>
  %part = tile.slice %x starts [3, 1] steps [-1, 2] : tensor<4x8xf32> -> tensor<4x4xf32>
  // CHECK-NEXT: tile.concat %x, %part axis 1 : tensor<4x8xf32>, tensor<4x4xf32> -> tensor<4x12xf32>
  %joined = tile.concat %x, %part axis 1 : tensor<4x8xf32>, tensor<4x4xf32> -> tensor<4x12xf32>
  // CHECK-NEXT: tile.reduce mean %x axis 0 : tensor<4x8xf32> -> tensor<8xf32>
  %mean = tile.reduce mean %x axis 0 : tensor<4x8xf32> -> tensor<8xf32>
  // CHECK-NEXT: tile.matmul %x, %turned order hilbert split_k 2 : tensor<4x8xf32>, tensor<8x4xf32> -> tensor<4x4xf32>
  %product = tile.matmul %x, %turned split_k 2 order hilbert : tensor<4x8xf32>, tensor<8x4xf32> -> tensor<4x4xf32>
  // CHECK-NEXT: tile.masked_matmul %x, %turned where "k <= q" : tensor<4x8xf32>, tensor<8x4xf32> -> tensor<4x4xf32>
  %lower = tile.masked_matmul %x, %turned where "k <= q" : tensor<4x8xf32>, tensor<8x4xf32> -> tensor<4x4xf32>
  // CHECK-NEXT: tile.softmax %x axis 1 : tensor<4x8xf32>
  %soft = tile.softmax %x axis 1 : tensor<4x8xf32>
  // CHECK-NEXT: tile.rms_norm %x, %row eps 1.0e-06 : tensor<4x8xf32>, tensor<8xf32> -> tensor<4x8xf32>
  %norm = tile.rms_norm %x, %row eps 1.0e-6 : tensor<4x8xf32>, tensor<8xf32> -> tensor<4x8xf32>
  // CHECK-NEXT: tile.conv2d %image, %filters stride [2, 2] padding [1, 0] : {{.*}} -> tensor<1x3x2x2xf32>
  %maps = tile.conv2d %image, %filters stride [2, 2] padding [1, 0] : tensor<1x5x5x8xf32>, tensor<2x3x3x8xf32> -> tensor<1x3x2x2xf32>
  // CHECK-NEXT: tile.attention %x, %x, %x scale 0.5 where "abs(q - k) < 2" : tensor<4x8xf32>
  %mixed = tile.attention %x, %x, %x scale 0.5 where "abs(q - k) < 2" : tensor<4x8xf32>
  func.return
}

// -----

// CHECK-LABEL: @blocks
func.func @blocks(%a: tensor<4x8x8xf32>, %table: tensor<16xi32>) {
  // CHECK-NEXT: %out = tile.alloc : tensor<8x8xf32>
  %out = tile.alloc : tensor<8x8xf32>
  // CHECK-NEXT: tile.view %out : tensor<8x8xf32> -> tensor<16x4xf32>
  %halves = tile.view %out : tensor<8x8xf32> -> tensor<16x4xf32>
  // CHECK-NEXT: tile.launch (%i, %j) in [2, 2] spread [0, 1] over [2, 1] {
  tile.launch (%i, %j) in [2, 2] spread [0, 1] over [2, 1] {
    // CHECK-NEXT: tile.lookup %table[%i * 5 + %j + 1] : tensor<16xi32>
    %n = tile.lookup %table[%i * 5 + 1 + %j] : tensor<16xi32>
    // CHECK-NEXT: tile.load %a[0, %n * -1 + 7, %j] rows_along 0 steps [1, 2] : tensor<4x8x8xf32> -> tensor<4x4xf32>
    %x = tile.load %a[0, 7 - %n, %j] rows_along 0 steps [1, 2] : tensor<4x8x8xf32> -> tensor<4x4xf32>
    // CHECK-NEXT: tile.iota axis 0 from %n : tensor<4x4xf32>
    %y = tile.iota axis 0 from %n : tensor<4x4xf32>
    // CHECK-NEXT: %zero = tile.accumulator : tensor<4x4xf32>
    %zero = tile.accumulator : tensor<4x4xf32>
    // CHECK-NEXT: tile.matmul %x, %y into %zero : tensor<4x4xf32>, tensor<4x4xf32> -> tensor<4x4xf32>
    %z = tile.matmul %x, %y into %zero : tensor<4x4xf32>, tensor<4x4xf32> -> tensor<4x4xf32>
    // CHECK-NEXT: tile.store %z, %out[%i * 4, %j * 4] : tensor<4x4xf32> -> tensor<8x8xf32>
    tile.store %z, %out[%i * 4, %j * 4] : tensor<4x4xf32> -> tensor<8x8xf32>
  }
  // CHECK: tile.free %out : tensor<8x8xf32>
  tile.free %out : tensor<8x8xf32>
  // CHECK-NEXT: tile.graph in_waves where "k <= q" map dense<0> : tensor<1xi32> table dense<{{.*}}> : tensor<1x5xi32> -> !tile.graph<4x4x8 by 4x4x8>
  %graph = tile.graph in_waves where "k <= q" map dense<0> : tensor<1xi32> table dense<[[0, 0, 0, 8, 1]]> : tensor<1x5xi32> -> !tile.graph<4x4x8 by 4x4x8>
  tile.launch (%step) in [1] {
    // CHECK: tile.entry %graph[%step] : !tile.graph<4x4x8 by 4x4x8>
    %row, %column, %first, %end, %role = tile.entry %graph[%step] : !tile.graph<4x4x8 by 4x4x8>
  }
  func.return
}
