// RUN: tilec-opt %examples/pto/draft.mlir -p pto-split-tiles | FileCheck %s

// The 64x96x48 matmul becomes six sums of 32x32x1, and its epilogue stays in registers.
// CHECK-NOT:  scratch
// CHECK:      pto.kernel (%i) in [2] {
// CHECK:        scf.for
// CHECK:          scf.for
// CHECK:            pto.tmatmul {{.*}} : !pto.tile<32x1xf32, left>, !pto.tile<1x32xf32, right> -> !pto.tile<32x32xf32, acc>
// CHECK:            scf.for
// CHECK:              pto.tmatmul_acc
// CHECK:            %positive = pto.trelu
// CHECK-NEXT:       pto.tstore %positive, %c[
