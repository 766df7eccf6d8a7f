// RUN: tilec-opt %s -p nki-balance-engines --split-input-file | FileCheck %s

builtin.module attributes {tile.target = "trn2"} {
  func.func @trn2() {
    nki.kernel {
      %a = nki.ndarray : !nki.tile<128x512xf32, sbuf>
      %b = nki.ndarray : !nki.tile<128x512xf32, sbuf>
      nki.memset(dst=%a, value=0.0)
      nki.tensor_copy(dst=%b, src=%a)
      nki.tensor_scalar(dst=%a, data=%b, op0=maximum, operand0=0.0)
      nki.tensor_scalar(dst=%b, data=%a, op0=multiply, operand0=2.0)
    }
    func.return
  }
}
// CHECK-LABEL: @trn2
// CHECK:      nki.memset(dst=%a, value=0.0, engine=gpsimd)
// CHECK-NEXT: nki.tensor_copy(dst=%b, src=%a, engine=scalar)
// CHECK-NEXT: nki.tensor_scalar(dst=%a, data=%b, op0=maximum, operand0=0.0)
// CHECK-NEXT: nki.tensor_scalar(dst=%b, data=%a, op0=multiply, operand0=2.0, engine=scalar)

// -----

builtin.module attributes {tile.target = "trn1"} {
  func.func @trn1() {
    nki.kernel {
      %a = nki.ndarray : !nki.tile<128x512xf32, sbuf>
      %b = nki.ndarray : !nki.tile<128x512xf32, sbuf>
      nki.memset(dst=%a, value=0.0)
      nki.tensor_copy(dst=%b, src=%a)
      nki.tensor_scalar(dst=%a, data=%b, op0=maximum, operand0=0.0)
      nki.tensor_scalar(dst=%b, data=%a, op0=multiply, operand0=2.0)
    }
    func.return
  }
}
// CHECK-LABEL: @trn1
// CHECK: nki.activation(dst=%b, op=copy, data=%a)
