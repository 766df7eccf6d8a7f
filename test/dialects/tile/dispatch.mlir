// RUN: tilec-opt %s --split-input-file --verify-diagnostics | FileCheck %s

// CHECK: tile.dispatch @f(%x, %y) : tensor<8xf32>, tensor<8xf32>
func.func @main(%x: tensor<8xf32>) {
  %y = tile.alloc : tensor<8xf32>
  "tile.dispatch"(%x, %y) <{callee = @f}> : (tensor<8xf32>, tensor<8xf32>) -> ()
  func.return
}
func.func private @f(%x: tensor<8xf32>, %y: tensor<8xf32> {tile.writable}) attributes {tile.shared} {
  func.return
}

// -----

func.func @main() {
  // expected-error @+1 {{@main is not a shared launch}}
  tile.dispatch @main()
  func.return
}

// -----

func.func private @f() attributes {tile.shared} {
  // expected-error @+1 {{cannot dispatch another}}
  tile.dispatch @f()
  func.return
}

// -----

func.func @main(%x: tensor<4xf32>) {
  // expected-error @+1 {{@f has the type (tensor<8xf32>) -> ()}}
  tile.dispatch @f(%x) : tensor<4xf32>
  func.return
}
func.func private @f(%x: tensor<8xf32>) attributes {tile.shared} {
  func.return
}

// -----

func.func @main(%x: tensor<8xf32>) {
  // expected-error @+1 {{must be whole and all different}}
  tile.dispatch @f(%x, %x) : tensor<8xf32>, tensor<8xf32>
  func.return
}
func.func private @f(%x: tensor<8xf32>, %y: tensor<8xf32>) attributes {tile.shared} {
  func.return
}

// -----

func.func @main(%x: tensor<2x4xf32>) {
  %flat = tile.view %x : tensor<2x4xf32> -> tensor<8xf32>
  // expected-error @+1 {{must be whole and all different}}
  tile.dispatch @f(%flat) : tensor<8xf32>
  func.return
}
func.func private @f(%x: tensor<8xf32>) attributes {tile.shared} {
  func.return
}

// -----

func.func @main(%x: tensor<8xf32>) {
  // expected-error @+1 {{inputs and constants are read-only}}
  tile.dispatch @f(%x) : tensor<8xf32>
  func.return
}
func.func private @f(%x: tensor<8xf32> {tile.writable}) attributes {tile.shared} {
  func.return
}
