// RUN: tilec-opt %s --split-input-file -p licm,cse,dce | FileCheck %s

// A pointer is the same until its end of the buffer moves. Declarations and arguments stay unused.
// CHECK-LABEL: @pointers
// CHECK:       %idle = cb.buffer
// CHECK:       %unused = tensix.runtime_arg
// CHECK-NEXT:  cb.reserve_back
// CHECK-NEXT:  %first = cb.get_write_ptr
// CHECK-NEXT:  noc.local_copy %first -> %first + 4
// CHECK-NEXT:  cb.push_back
// CHECK-NEXT:  %second = cb.get_write_ptr
// CHECK-NEXT:  %word = noc.local_load %second
// CHECK-NEXT:  noc.local_store %word -> %second
// CHECK-NEXT:  %stored = noc.local_load %second
// CHECK-NEXT:  %front = cb.get_read_ptr
// CHECK-NEXT:  cb.pop_front
// CHECK-NEXT:  %next = cb.get_read_ptr
func.func @pointers() {
  tensix.program {
    %in = cb.buffer 2 x bf16
    %idle = cb.buffer 2 x bf16
    tensix.kernel reader {
      %unused = tensix.runtime_arg "unused" = 4
      cb.reserve_back %in, 1
      %first = cb.get_write_ptr %in
      %same = cb.get_write_ptr %in
      %dead = cb.get_write_ptr %idle
      noc.local_copy %first -> %same + 4, 4
      cb.push_back %in, 1
      %second = cb.get_write_ptr %in
      %word = noc.local_load %second
      noc.local_store %word -> %second
      %stored = noc.local_load %second
      %front = cb.get_read_ptr %in
      cb.pop_front %in, %stored
      %next = cb.get_read_ptr %in
      noc.local_copy %front -> %next, 4
    }
  }
  func.return
}

// -----

// The loop does not run if %n is 0, so only what cannot fault leaves it.
// CHECK-LABEL: @guards
// CHECK:       %row = tensix.core_row
// CHECK-NEXT:  %parity = arith.remui %row, %c2
// CHECK-NEXT:  scf.for
// CHECK-NEXT:    arith.divui %parity, %n
// CHECK-NEXT:    arith.remui %parity, %n
// CHECK-NEXT:    arith.remsi %parity, %n
// CHECK-NEXT:    arith.floordivsi %parity, %n
// CHECK-NEXT:    arith.ceildivsi %parity, %n
// CHECK-NEXT:    tensix.array_get
// CHECK-NEXT:    cb.get_write_ptr
func.func @guards() {
  tensix.program {
    %in = cb.buffer 2 x bf16
    tensix.kernel reader {
      %n = tensix.runtime_arg "n" = 0
      %items = tensix.array_arg "items" = [[]]
      %c0 = arith.constant 0 : index
      %c2 = arith.constant 2 : index
      scf.for %i = %c0 to %n step %c2 {
        %row = tensix.core_row
        %parity = arith.remui %row, %c2 : index
        %a = arith.divui %parity, %n : index
        %b = arith.remui %parity, %n : index
        %c = arith.remsi %parity, %n : index
        %d = arith.floordivsi %parity, %n : index
        %e = arith.ceildivsi %parity, %n : index
        %item = tensix.array_get %items[0]
        %slot = cb.get_write_ptr %in
        noc.local_fill %a -> %slot + %b, %c count %d target_stride %e
        cb.push_back %in, %item
      }
    }
  }
  func.return
}

// -----

// Only in a draft may a tile stay in its register for longer.
// CHECK-LABEL: @registers
// CHECK:       pto.kernel (
// CHECK:       %a = pto.tneg
// CHECK-NEXT:  %b = pto.tneg
// CHECK-NEXT:  pto.tadd %a, %b
// CHECK:       pto.kernel draft
// CHECK:       pto.tadd %[[A:.*]], %[[A]] :
!vec = !pto.tile<4x4xf32>
func.func @registers(%x: tensor<4x4xf32>) {
  %y = tile.alloc : tensor<4x4xf32>
  pto.kernel (%i) in [1] {
    %t = pto.tload %x[0, 0] : tensor<4x4xf32> -> !vec
    %a = pto.tneg %t : !vec
    %b = pto.tneg %t : !vec
    %dead = pto.tneg %b : !vec
    %sum = pto.tadd %a, %b : !vec
    pto.tstore %sum, %y[0, 0] : !vec -> tensor<4x4xf32>
  }
  pto.kernel draft (%i) in [1] {
    %t = pto.tload %x[0, 0] : tensor<4x4xf32> -> !vec
    %a = pto.tneg %t : !vec
    %b = pto.tneg %t : !vec
    %sum = pto.tadd %a, %b : !vec
    pto.tstore %sum, %y[0, 0] : !vec -> tensor<4x4xf32>
  }
  func.return
}

// -----

// Two tiles are never one, and a window stays under the loop that keeps it in bounds.
// CHECK-LABEL: @tiles
// CHECK:       scf.for
// CHECK-NEXT:    %a = nki.ndarray
// CHECK-NEXT:    %b = nki.ndarray
// CHECK-NEXT:    %window = nki.slice
// CHECK-NEXT:    nki.dma_copy(dst=%a, src=%window)
// CHECK-NEXT:    nki.dma_copy(dst=%b, src=%window)
func.func @tiles(%x: tensor<4x4xf32>) {
  nki.kernel {
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    scf.for %i = %c0 to %c0 step %c1 {
      %a = nki.ndarray : !nki.tile<4x4xf32, sbuf>
      %b = nki.ndarray : !nki.tile<4x4xf32, sbuf>
      %dead = nki.ndarray : !nki.tile<4x4xf32, sbuf>
      %window = nki.slice %x[4, 0] : tensor<4x4xf32> -> tensor<4x4xf32>
      %same = nki.slice %x[4, 0] : tensor<4x4xf32> -> tensor<4x4xf32>
      nki.dma_copy(dst=%a, src=%window)
      nki.dma_copy(dst=%b, src=%same)
    }
  }
  func.return
}
