// RUN: tilec-opt %s -p tensix-tidy-indices | FileCheck %s

// CHECK:      %n = tensix.runtime_arg
// CHECK-NEXT: %c1 = arith.constant 1
// CHECK-NEXT: %c2 = arith.constant 2
// CHECK-NEXT: %pages = arith.muli %n, %c2
// CHECK-NEXT: scf.for %i
// CHECK-NEXT:   cb.wait_front %in, %pages
// CHECK-NEXT:   %share = arith.divui %n, %i
// CHECK-NEXT:   cb.wait_front %in, %share
// CHECK-NEXT:   cb.pop_front %in, %pages
// CHECK-NEXT: }
func.func @main() {
  tensix.program {
    %in = cb.buffer 8 x bf16
    tensix.kernel writer {
      %n = tensix.runtime_arg "n" = 4
      %c1 = arith.constant 1 : index
      scf.for %i = %c1 to %n step %c1 {
        %c2 = arith.constant 2 : index
        %unused = arith.addi %i, %c2 : index
        %pages = arith.muli %n, %c2 : index
        cb.wait_front %in, %pages
        %share = arith.divui %n, %i : index
        cb.wait_front %in, %share
        %two = arith.constant 2 : index
        %same = arith.muli %n, %two : index
        cb.pop_front %in, %same
      }
    }
  }
  func.return
}
