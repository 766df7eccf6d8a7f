// RUN: tilec-opt %s --split-input-file --verify-diagnostics

// A causal mask, with one tile split along K.
func.func @f() {
  %graph = tile.graph where "k <= q" map dense<[3, 0, 1, 2]> : tensor<4xi32> table dense<[[0, 0, 0, 8, 1], [4, 0, 0, 4, 0], [4, 0, 4, 8, 0], [4, 4, 0, 8, 1]]> : tensor<4x5xi32> -> !tile.graph<8x8x8 by 4x4x4>
  func.return
}

// -----

func.func @f() {
  %out = tile.alloc : tensor<8x8xf32>
  %graph = tile.graph where "k <= q" map dense<[0, 1, 2]> : tensor<3xi32> table dense<[[0, 0, 0, 8, 1], [4, 0, 0, 8, 0], [4, 4, 0, 8, 1]]> : tensor<3x5xi32> -> !tile.graph<8x8x8 by 4x4x4>
  tile.launch (%step) in [3] {
    %row, %column, %first, %end, %role = tile.entry %graph[%step] : !tile.graph<8x8x8 by 4x4x4>
    %x = tile.fill 1.0 : tensor<4x4xf32>
    tile.store %x, %out[%row * 4, %column * 4] : tensor<4x4xf32> -> tensor<8x8xf32>
  }
  func.return
}

// -----

func.func @f() {
  // expected-error @+1 {{must name each of the 3 entries exactly once}}
  %graph = tile.graph where "k <= q" map dense<[0, 1, 1]> : tensor<3xi32> table dense<[[0, 0, 0, 8, 1], [4, 0, 0, 8, 0], [4, 4, 0, 8, 1]]> : tensor<3x5xi32> -> !tile.graph<8x8x8 by 4x4x4>
  func.return
}

// -----

func.func @f() {
  // expected-error @+1 {{no entry covers the tile at (4, 4), which is needed}}
  %graph = tile.graph where "k <= q" map dense<[0, 1]> : tensor<2xi32> table dense<[[0, 0, 0, 8, 1], [4, 0, 0, 8, 0]]> : tensor<2x5xi32> -> !tile.graph<8x8x8 by 4x4x4>
  func.return
}

// -----

func.func @f() {
  // expected-error @+1 {{covers a part of it twice}}
  %graph = tile.graph where "k <= q" map dense<[0, 1, 2, 3]> : tensor<4xi32> table dense<[[0, 0, 0, 8, 1], [4, 0, 0, 8, 0], [4, 4, 0, 8, 1], [4, 0, 0, 8, 0]]> : tensor<4x5xi32> -> !tile.graph<8x8x8 by 4x4x4>
  func.return
}

// -----

func.func @f() {
  // expected-error @+1 {{leaves a gap in its tile's K}}
  %graph = tile.graph where "k <= q" map dense<[0, 1, 2]> : tensor<3xi32> table dense<[[0, 0, 0, 8, 1], [4, 0, 0, 4, 0], [4, 4, 0, 8, 1]]> : tensor<3x5xi32> -> !tile.graph<8x8x8 by 4x4x4>
  func.return
}

// -----

func.func @f() {
  // expected-error @+1 {{has an empty range of K}}
  %graph = tile.graph where "k <= q" map dense<[0, 1, 2, 3]> : tensor<4xi32> table dense<[[0, 0, 0, 8, 1], [4, 0, 0, 8, 0], [4, 4, 0, 8, 1], [4, 0, 8, 8, 0]]> : tensor<4x5xi32> -> !tile.graph<8x8x8 by 4x4x4>
  func.return
}

// -----

func.func @f() {
  // expected-error @+1 {{entry 0, (0, 0, 0, 8, 0), is a Main tile, but needs a mask}}
  %graph = tile.graph where "k <= q" map dense<[0, 1, 2]> : tensor<3xi32> table dense<[[0, 0, 0, 8, 0], [4, 0, 0, 8, 0], [4, 4, 0, 8, 1]]> : tensor<3x5xi32> -> !tile.graph<8x8x8 by 4x4x4>
  func.return
}

// -----

func.func @f() {
  // expected-error @+1 {{is not on 4x4x4 tiles}}
  %graph = tile.graph where "k <= q" map dense<[0, 1, 2]> : tensor<3xi32> table dense<[[0, 0, 0, 8, 1], [4, 0, 0, 8, 0], [4, 3, 0, 8, 1]]> : tensor<3x5xi32> -> !tile.graph<8x8x8 by 4x4x4>
  func.return
}

// -----

func.func @f() {
  // expected-error @+1 {{lies outside 8x8x8}}
  %graph = tile.graph where "k <= q" map dense<[0, 1, 2, 3]> : tensor<4xi32> table dense<[[0, 0, 0, 8, 1], [4, 0, 0, 8, 0], [4, 4, 0, 8, 1], [8, 0, 0, 8, 1]]> : tensor<4x5xi32> -> !tile.graph<8x8x8 by 4x4x4>
  func.return
}

// -----

func.func @f() {
  // expected-error @+1 {{goes back to an earlier wave}}
  %graph = tile.graph in_waves map dense<[1, 0, 2]> : tensor<3xi32> table dense<[[0, 0, 0, 8, 1], [4, 0, 0, 8, 0], [4, 4, 0, 8, 1]]> : tensor<3x5xi32> -> !tile.graph<8x8x8 by 4x4x4>
  func.return
}

// -----

func.func @f() {
  %graph = tile.graph where "k <= q" map dense<[0, 1, 2]> : tensor<3xi32> table dense<[[0, 0, 0, 8, 1], [4, 0, 0, 8, 0], [4, 4, 0, 8, 1]]> : tensor<3x5xi32> -> !tile.graph<8x8x8 by 4x4x4>
  tile.launch (%step) in [4] {
    // expected-error @+1 {{the launch has 4 work items, but its graph has 3 entries}}
    %row, %column, %first, %end, %role = tile.entry %graph[%step] : !tile.graph<8x8x8 by 4x4x4>
  }
  func.return
}

// -----

// Tables built for a longer sequence, reused for a shorter one: https://github.com/pytorch/pytorch/issues/136232
func.func @f() {
  %out = tile.alloc : tensor<4x4xf32>
  %graph = tile.graph where "k <= q" map dense<[0, 1, 2]> : tensor<3xi32> table dense<[[0, 0, 0, 8, 1], [4, 0, 0, 8, 0], [4, 4, 0, 8, 1]]> : tensor<3x5xi32> -> !tile.graph<8x8x8 by 4x4x4>
  tile.launch (%step) in [3] {
    // expected-error @+1 {{the launch writes 4x4 in tiles of 4x4, but its graph is}}
    %row, %column, %first, %end, %role = tile.entry %graph[%step] : !tile.graph<8x8x8 by 4x4x4>
    %x = tile.fill 1.0 : tensor<4x4xf32>
    tile.store %x, %out[%row * 4, %column * 4] : tensor<4x4xf32> -> tensor<4x4xf32>
  }
  func.return
}
