// RUN: tilec-opt %s --split-input-file -p tensix-distribute,tensix-move-loads | FileCheck %s

// The weights are read once a core, and %late only when it is needed.
// CHECK:      %weights = tile.load %w
// CHECK-NEXT: scf.for %item
// CHECK-NEXT:   %block = tile.load %x
// CHECK-NEXT:   %scaled = tile.mul
// CHECK-NEXT:   %late = tile.load %x
// CHECK-NEXT:   tile.add
func.func @main(%x: tensor<8192x64xf32>, %w: tensor<32x32xf32>) {
  tile.launch (%i) in [256] {
    %late = tile.load %x[%i * 32, 32] : tensor<8192x64xf32> -> tensor<32x32xf32>
    %block = tile.load %x[%i * 32, 0] : tensor<8192x64xf32> -> tensor<32x32xf32>
    %weights = tile.load %w[0, 0] : tensor<32x32xf32> -> tensor<32x32xf32>
    %scaled = tile.mul %block, %weights : tensor<32x32xf32>
    %sum = tile.add %scaled, %late : tensor<32x32xf32>
  }
  func.return
}

// -----

// A load of what the kernel stores stays where it is.
// CHECK:      scf.for %step
// CHECK-NEXT:   %old = tile.load %y
func.func @main() {
  %y = tile.alloc : tensor<32x32xf32>
  tile.launch (%i) in [1] {
    %c1 = arith.constant 1 : index
    %c4 = arith.constant 4 : index
    scf.for %step = %c1 to %c4 step %c1 {
      %old = tile.load %y[0, 0] : tensor<32x32xf32> -> tensor<32x32xf32>
      %new = tile.exp %old : tensor<32x32xf32>
      tile.store %new, %y[0, 0] : tensor<32x32xf32> -> tensor<32x32xf32>
    }
  }
  func.return
}
