// RUN: tilec-opt %s --split-input-file --verify-diagnostics

// Hands one tile deep keep these cases short: two loaded tiles, two matmul results, four tiles in all.
// Overflowing the register file was once seen only by the timing simulator:
// https://github.com/PTO-ISA/SuperNPUBench/issues/116

// A register is free again after its last use.
!v = !pto.tile<4x4xf32>
builtin.module attributes {tile.target = "pto", tile.chip = {hand_depth = 1}} {
  func.func @f(%a: tensor<4x4xf32>) {
    pto.kernel (%i) in [1] {
      %x = pto.tload %a[0, 0] : tensor<4x4xf32> -> !v
      %y = pto.tload %a[0, 0] : tensor<4x4xf32> -> !v
      %s = pto.tadd %x, %y : !v
      %z = pto.tload %a[0, 0] : tensor<4x4xf32> -> !v
      %w = pto.tload %a[0, 0] : tensor<4x4xf32> -> !v
      %t = pto.tsel %s, %z, %w : !v
    }
    func.return
  }
}

// -----

// Loads must land in T or U.
!v = !pto.tile<4x4xf32>
builtin.module attributes {tile.target = "pto", tile.chip = {hand_depth = 1}} {
  func.func @f(%a: tensor<4x4xf32>) {
    pto.kernel (%i) in [1] {
      %x = pto.tload %a[0, 0] : tensor<4x4xf32> -> !v
      %y = pto.tload %a[0, 0] : tensor<4x4xf32> -> !v
      // expected-error @+1 {{3 loaded tiles are live here, but hands T, U hold 2 * 1 = 2}}
      %z = pto.tload %a[0, 0] : tensor<4x4xf32> -> !v
      %s = pto.tsel %x, %y, %z : !v
    }
    func.return
  }
}

// -----

// What a loop reads stays live throughout it.
!v = !pto.tile<4x4xf32>
builtin.module attributes {tile.target = "pto", tile.chip = {hand_depth = 1}} {
  func.func @f(%a: tensor<4x4xf32>) {
    pto.kernel (%i) in [1] {
      %c0 = arith.constant 0 : index
      %c1 = arith.constant 1 : index
      %c4 = arith.constant 4 : index
      %x = pto.tload %a[0, 0] : tensor<4x4xf32> -> !v
      scf.for %k = %c0 to %c4 step %c1 {
        %n = pto.tneg %x : !v
        %y = pto.tload %a[0, 0] : tensor<4x4xf32> -> !v
        // expected-error @+1 {{3 loaded tiles}}
        %z = pto.tload %a[0, 0] : tensor<4x4xf32> -> !v
        %s = pto.tadd %y, %z : !v
      }
    }
    func.return
  }
}

// -----

// Matmul results must land in M or N.
!v = !pto.tile<4x4xf32>
!l = !pto.tile<4x4xf32, left>
!r = !pto.tile<4x4xf32, right>
!acc = !pto.tile<4x4xf32, acc>
builtin.module attributes {tile.target = "pto", tile.chip = {hand_depth = 1}} {
  func.func @f(%a: tensor<4x4xf32>) {
    pto.kernel (%i) in [1] {
      %l = pto.tload %a[0, 0] : tensor<4x4xf32> -> !l
      %r = pto.tload %a[0, 0] : tensor<4x4xf32> -> !r
      %p = pto.tmatmul %l, %r : !l, !r -> !acc
      %q = pto.tmatmul %l, %r : !l, !r -> !acc
      // expected-error @+1 {{3 matmul results are live here, but hands M, N hold 2 * 1 = 2}}
      %s = pto.tmatmul %l, %r : !l, !r -> !acc
      %pv = pto.tmov %p : !acc -> !v
      %qv = pto.tmov %q : !acc -> !v
      %sv = pto.tmov %s : !acc -> !v
    }
    func.return
  }
}

// -----

// Other tiles may use any hand.
!v = !pto.tile<4x4xf32>
builtin.module attributes {tile.target = "pto", tile.chip = {hand_depth = 1}} {
  func.func @f(%a: tensor<4x4xf32>) {
    pto.kernel (%i) in [1] {
      %x0 = pto.texpands 0.0 : !v
      %x1 = pto.texpands 1.0 : !v
      %x2 = pto.texpands 2.0 : !v
      %x3 = pto.texpands 3.0 : !v
      // expected-error @+1 {{5 tiles are live here, but hands T, U, M, N hold 4 * 1 = 4}}
      %x4 = pto.texpands 4.0 : !v
      %s = pto.tsel %x0, %x1, %x2 : !v
      %t = pto.tadd %x3, %x4 : !v
    }
    func.return
  }
}

// -----

// A sum may pass through a loop, and another may follow it.
!l = !pto.tile<4x4xf32, left>
!r = !pto.tile<4x4xf32, right>
!acc = !pto.tile<4x4xf32, acc>
func.func @f(%a: tensor<4x4xf32>) {
  pto.kernel (%i) in [1] {
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %c4 = arith.constant 4 : index
    %l = pto.tload %a[0, 0] : tensor<4x4xf32> -> !l
    %r = pto.tload %a[0, 0] : tensor<4x4xf32> -> !r
    %p = pto.tmatmul %l, %r : !l, !r -> !acc
    %sum = scf.for %k = %c0 to %c4 step %c1 iter_args(%link = %p) -> (!acc) {
      %next = pto.tmatmul_acc %l, %r into %link : !l, !r -> !acc
      scf.yield %next : !acc
    }
    %last = pto.tmatmul_acc %l, %r into %sum : !l, !r -> !acc
    %q = pto.tmatmul %l, %r : !l, !r -> !acc
    %more = pto.tmatmul_acc %l, %r into %q : !l, !r -> !acc
  }
  func.return
}

// -----

// Two sums cannot interleave.
!l = !pto.tile<4x4xf32, left>
!r = !pto.tile<4x4xf32, right>
!acc = !pto.tile<4x4xf32, acc>
func.func @f(%a: tensor<4x4xf32>) {
  pto.kernel (%i) in [1] {
    %l = pto.tload %a[0, 0] : tensor<4x4xf32> -> !l
    %r = pto.tload %a[0, 0] : tensor<4x4xf32> -> !r
    %p = pto.tmatmul %l, %r : !l, !r -> !acc
    // expected-note @+1 {{the accumulator holds this result}}
    %q = pto.tmatmul %l, %r : !l, !r -> !acc
    // expected-error @+1 {{continues a chain that the accumulator may no longer hold}}
    %more = pto.tmatmul_acc %l, %r into %p : !l, !r -> !acc
  }
  func.return
}

// -----

// Nor can a matmul come between one iteration and the next.
!l = !pto.tile<4x4xf32, left>
!r = !pto.tile<4x4xf32, right>
!acc = !pto.tile<4x4xf32, acc>
func.func @f(%a: tensor<4x4xf32>) {
  pto.kernel (%i) in [1] {
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %c4 = arith.constant 4 : index
    %l = pto.tload %a[0, 0] : tensor<4x4xf32> -> !l
    %r = pto.tload %a[0, 0] : tensor<4x4xf32> -> !r
    %p = pto.tmatmul %l, %r : !l, !r -> !acc
    %sum = scf.for %k = %c0 to %c4 step %c1 iter_args(%link = %p) -> (!acc) {
      // expected-error @+1 {{continues a chain that the accumulator may no longer hold}}
      %next = pto.tmatmul_acc %l, %r into %link : !l, !r -> !acc
      %other = pto.tmatmul %l, %r : !l, !r -> !acc
      scf.yield %next : !acc
    }
  }
  func.return
}

// -----

// A loop cannot continue the same link twice.
!l = !pto.tile<4x4xf32, left>
!r = !pto.tile<4x4xf32, right>
!acc = !pto.tile<4x4xf32, acc>
func.func @f(%a: tensor<4x4xf32>) {
  pto.kernel (%i) in [1] {
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %c4 = arith.constant 4 : index
    %l = pto.tload %a[0, 0] : tensor<4x4xf32> -> !l
    %r = pto.tload %a[0, 0] : tensor<4x4xf32> -> !r
    %p = pto.tmatmul %l, %r : !l, !r -> !acc
    scf.for %k = %c0 to %c4 step %c1 {
      // expected-error @+1 {{continues a chain that the accumulator may no longer hold}}
      %next = pto.tmatmul_acc %l, %r into %p : !l, !r -> !acc
    }
  }
  func.return
}

// -----

// A partial sum is gone once it is continued.
!v = !pto.tile<4x4xf32>
!l = !pto.tile<4x4xf32, left>
!r = !pto.tile<4x4xf32, right>
!acc = !pto.tile<4x4xf32, acc>
func.func @f(%a: tensor<4x4xf32>) {
  pto.kernel (%i) in [1] {
    %l = pto.tload %a[0, 0] : tensor<4x4xf32> -> !l
    %r = pto.tload %a[0, 0] : tensor<4x4xf32> -> !r
    %p = pto.tmatmul %l, %r : !l, !r -> !acc
    // expected-error @+1 {{overwrites a partial sum that is also used elsewhere}}
    %q = pto.tmatmul_acc %l, %r into %p : !l, !r -> !acc
    %v = pto.tmov %p : !acc -> !v
  }
  func.return
}
