// RUN: tilec-opt %s --split-input-file --verify-diagnostics -p tile-inline-calls | FileCheck %s

// CHECK-NOT:  @twice
// CHECK:      @main
// CHECK-NEXT:   %[[ONCE:.*]] = tile.add %x, %x
// CHECK-NEXT:   %[[AGAIN:.*]] = tile.add %[[ONCE]], %[[ONCE]]
// CHECK-NEXT:   func.return %[[AGAIN]]
func.func private @twice(%a: tensor<4xf32>) -> tensor<4xf32> {
  %sum = tile.add %a, %a : tensor<4xf32>
  func.return %sum : tensor<4xf32>
}
func.func @main(%x: tensor<4xf32>) -> tensor<4xf32> {
  %y = func.call @twice(%x) : (tensor<4xf32>) -> tensor<4xf32>
  %z = func.call @twice(%y) : (tensor<4xf32>) -> tensor<4xf32>
  func.return %z : tensor<4xf32>
}

// -----

func.func @forever() {
  // expected-error @+1 {{@forever calls itself}}
  func.call @forever() : () -> ()
  func.return
}

// -----

func.func private @elsewhere()
func.func @main() {
  // expected-error @+1 {{@elsewhere cannot be inlined}}
  func.call @elsewhere() : () -> ()
  func.return
}
