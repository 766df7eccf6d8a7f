// RUN: not tilec-opt %s 2>&1 | FileCheck %s

!left = !pto.tile<16x16xi32, left>
!right = !pto.tile<16x16xi32, right>

func.func @main(%a: !left, %b: !right) {
  %c = pto.tmatmul %a, %b : !left, !right -> !pto.tile<16x16xi32, acc>
  func.return
}

// CHECK: advice.mlir:7:3: error: this 16x16x16 (m x n x k) INT32 matmul is ceil(16 * 16 * 16 * 32 / 8) = 16384 B, over the cap of 4096 B [matmul-cap]
// CHECK: fix: the largest INT32 shapes that fit are 16x16x4, 16x4x16, 4x16x16, 10x10x10;
