// RUN: tilec-opt %s -p pto-peel-chains | FileCheck %s

!block = tensor<8x8xf32>

// CHECK-LABEL: @peeled(
// CHECK:      %zero = tile.accumulator
// CHECK:      %[[FIRST:.*]] = tile.matmul {{.*}} into %zero
// CHECK:      %[[ONE:.*]] = arith.constant 1
// CHECK-NEXT: scf.for %k = %[[ONE]] to %c4 {{.*}} iter_args(%acc = %[[FIRST]])
func.func @peeled(%a: tensor<32x8xf32>) {
  %out = tile.alloc : !block
  tile.launch (%i) in [1] {
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %c4 = arith.constant 4 : index
    %zero = tile.accumulator : !block
    %sum = scf.for %k = %c0 to %c4 step %c1 iter_args(%acc = %zero) -> (!block) {
      %x = tile.load %a[%k * 8, 0] : tensor<32x8xf32> -> !block
      %next = tile.matmul %x, %x into %acc : !block, !block -> !block
      scf.yield %next : !block
    }
    tile.store %sum, %out[0, 0] : !block -> !block
  }
  func.return
}

// CHECK-LABEL: @interrupted(
// CHECK-NOT:  {{accumulator|into}}
// CHECK:      %sum = tile.add %first,
func.func @interrupted(%a: !block) {
  %out = tile.alloc : !block
  tile.launch (%i) in [1] {
    %x = tile.load %a[0, 0] : !block -> !block
    %zero = tile.accumulator : !block
    %first = tile.matmul %x, %x into %zero : !block, !block -> !block
    %other = tile.matmul %x, %x : !block, !block -> !block
    %sum = tile.matmul %other, %x into %first : !block, !block -> !block
    tile.store %sum, %out[0, 0] : !block -> !block
  }
  func.return
}
