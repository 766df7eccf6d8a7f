// RUN: tilec-opt %s -p nki-shard-kernels,nki-verify --split-input-file --verify-diagnostics | FileCheck %s

builtin.module attributes {tile.target = "trn2"} {
  func.func @even() {
    %y = tile.alloc : tensor<1024x64xf32>
    nki.kernel {
      %c0 = arith.constant 0 : index
      %c1 = arith.constant 1 : index
      %c8 = arith.constant 8 : index
      scf.for %i = %c0 to %c8 step %c1 {
        %t = nki.ndarray : !nki.tile<128x64xf32, sbuf>
        nki.memset(dst=%t, value=1.0)
        %rows = nki.slice %y[%i * 128, 0] : tensor<1024x64xf32> -> tensor<128x64xf32>
        nki.dma_copy(dst=%rows, src=%t)
      }
    }
    func.return
  }
}
// CHECK-LABEL: @even
// CHECK: nki.kernel (%core)
// CHECK: scf.for %i = %core to %c8 step %c2

// -----

builtin.module attributes {tile.target = "trn2"} {
  func.func @odd() {
    %y = tile.alloc : tensor<1024x64xf32>
    nki.kernel {
      %c0 = arith.constant 0 : index
      %c1 = arith.constant 1 : index
      %c2 = arith.constant 2 : index
      %c3 = arith.constant 3 : index
      scf.for %i = %c0 to %c3 step %c1 {
        scf.for %j = %c0 to %c2 step %c1 {
          %t = nki.ndarray : !nki.tile<128x64xf32, sbuf>
          nki.memset(dst=%t, value=1.0)
          %rows = nki.slice %y[%i * 256 + %j * 128, 0] : tensor<1024x64xf32> -> tensor<128x64xf32>
          nki.dma_copy(dst=%rows, src=%t)
        }
      }
    }
    func.return
  }
}
// CHECK-LABEL: @odd
// CHECK:      scf.for %i = %core to %c4 step %c2
// CHECK-NEXT:   [[ITEM:%.*]] = arith.minsi %i, %c2
// CHECK-NEXT:   [[SHARED:%.*]] = arith.divui [[ITEM]], %c2
// CHECK-NEXT:   [[FIRST:%.*]] = arith.minsi %core, [[SHARED]]
// CHECK-NEXT:   [[STEP:%.*]] = arith.addi [[SHARED]], %c1
// CHECK-NEXT:   scf.for %j = [[FIRST]] to %c2 step [[STEP]]

// -----

builtin.module attributes {tile.target = "trn2"} {
  func.func @overlapping() {
    %y = tile.alloc : tensor<1024x64xf32>
    nki.kernel {
      %c0 = arith.constant 0 : index
      %c1 = arith.constant 1 : index
      %c8 = arith.constant 8 : index
      scf.for %i = %c0 to %c8 step %c1 {
        %t = nki.ndarray : !nki.tile<128x64xf32, sbuf>
        nki.memset(dst=%t, value=1.0)
        %rows = nki.slice %y[%i * 127, 0] : tensor<1024x64xf32> -> tensor<128x64xf32>
        // expected-remark @below {{this launch runs on one core, since two could use what this writes at once}}
        nki.dma_copy(dst=%rows, src=%t)
      }
    }
    func.return
  }
}
// CHECK-LABEL: @overlapping
// CHECK: nki.kernel {
