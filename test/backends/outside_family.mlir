// RUN: export PYTHONPATH=%S/Inputs:$PYTHONPATH
// RUN: tilec lower %s --target abacus1 --rods 4 -o %t.mlir && FileCheck %s < %t.mlir
// RUN: tilec run %s --target abacus1 | FileCheck %s --check-prefix=RAN
// RUN: tilec-opt %t.mlir -t beads | FileCheck %s --check-prefix=EMITTED
// RUN: tilec-opt %s -p 'tilec-lower{target=abacus1 rods=4}' -t beads | FileCheck %s --check-prefix=EMITTED
// RUN: not tilec check %t.mlir --target pto 2>&1 | FileCheck %s --check-prefix=LOWERED
// RUN: not tilec estimate %t.mlir 2>&1 | FileCheck %s --check-prefix=NO-MODEL

// CHECK:    tile.options = {rods = 4 : i64}
// CHECK:    tile.exp {{.*}} : tensor<4x8xf32>
// CHECK:    "abacus.clear"
// RAN:   abacus1 (simulated)
// EMITTED:  slide (3, 1) on 4 rods
// LOWERED:  error: this IR is already lowered for abacus1
// NO-MODEL: error: the abacus back end has no cycle model
func.func @main(%x: tensor<12x8xf32>) -> tensor<12x8xf32> {
  %y = tile.exp %x : tensor<12x8xf32>
  func.return %y : tensor<12x8xf32>
}
