// RUN: tilec-opt %s -p nki-fuse-instructions --split-input-file | FileCheck %s
// Each merge, and the cases where it would be wrong.

func.func @from_psum_to_a_narrow_tile() {
  nki.kernel {
    %t = nki.ndarray : !nki.tile<128x64xf32, sbuf>
    %acc = nki.ndarray : !nki.tile<128x64xf32, psum>
    %u = nki.ndarray : !nki.tile<128x64xf32, sbuf>
    %narrow = nki.ndarray : !nki.tile<128x64xbf16, sbuf>
    nki.tensor_copy(dst=%t, src=%acc)
    nki.activation(dst=%u, op=tanh, data=%t)
    nki.tensor_copy(dst=%narrow, src=%u)
  }
  func.return
}
// CHECK-LABEL: @from_psum_to_a_narrow_tile
// CHECK:      nki.activation(dst=%narrow, op=tanh, data=%acc)
// CHECK-NEXT: }

// -----

builtin.module attributes {tile.target = "trn2"} {
  func.func @scale_and_bias() {
    nki.kernel {
      %t = nki.ndarray : !nki.tile<128x64xf32, sbuf>
      %x = nki.ndarray : !nki.tile<128x64xf32, sbuf>
      %v = nki.ndarray : !nki.tile<128x1xf32, sbuf>
      %u = nki.ndarray : !nki.tile<128x64xf32, sbuf>
      %y = nki.ndarray : !nki.tile<128x64xf32, sbuf>
      nki.tensor_scalar(dst=%t, data=%x, op0=multiply, operand0=%v)
      nki.tensor_scalar(dst=%u, data=%t, op0=add, operand0=1.0)
      nki.activation(dst=%y, op=exp, data=%u)
    }
    func.return
  }
}
// CHECK-LABEL: @scale_and_bias
// CHECK:      nki.activation(dst=%y, op=exp, data=%x, bias=1.0, scale=%v)
// CHECK-NEXT: }

// -----

func.func @no_constant_bias_on_trn1() {
  nki.kernel {
    %t = nki.ndarray : !nki.tile<128x64xf32, sbuf>
    %x = nki.ndarray : !nki.tile<128x64xf32, sbuf>
    %v = nki.ndarray : !nki.tile<128x1xf32, sbuf>
    %u = nki.ndarray : !nki.tile<128x64xf32, sbuf>
    %y = nki.ndarray : !nki.tile<128x64xf32, sbuf>
    nki.tensor_scalar(dst=%t, data=%x, op0=multiply, operand0=%v)
    nki.tensor_scalar(dst=%u, data=%t, op0=add, operand0=1.0)
    nki.activation(dst=%y, op=exp, data=%u)
  }
  func.return
}
// CHECK-LABEL: @no_constant_bias_on_trn1
// CHECK:      nki.tensor_scalar(dst=%u, data=%x, op0=multiply, operand0=%v, op1=add, operand1=1.0)
// CHECK-NEXT: nki.activation(dst=%y, op=exp, data=%u)
// CHECK-NEXT: }

// -----

func.func @subtracted_bias() {
  nki.kernel {
    %x = nki.ndarray : !nki.tile<128x512xf32, sbuf>
    %t = nki.ndarray : !nki.tile<128x512xf32, sbuf>
    %top = nki.ndarray : !nki.tile<128x1xf32, sbuf>
    nki.tensor_scalar(dst=%t, data=%x, op0=subtract, operand0=%top)
    nki.activation(dst=%x, op=exp, data=%t)
  }
  func.return
}
// CHECK-LABEL: @subtracted_bias
// CHECK-NOT:  %t =
// CHECK:      nki.tensor_scalar(dst=%bias, data=%top, op0=multiply, operand0=-1.0)
// CHECK-NEXT: nki.activation(dst=%x, op=exp, data=%x, bias=%bias)

// -----

func.func @second_stage_on_the_right() {
  nki.kernel {
    %t = nki.ndarray : !nki.tile<128x64xf32, sbuf>
    %x = nki.ndarray : !nki.tile<128x64xf32, sbuf>
    %y = nki.ndarray : !nki.tile<128x64xf32, sbuf>
    %z = nki.ndarray : !nki.tile<128x64xf32, sbuf>
    nki.tensor_scalar(dst=%t, data=%x, op0=multiply, operand0=2.0)
    nki.tensor_tensor(dst=%y, data1=%z, data2=%t, op=subtract)
  }
  func.return
}
// CHECK-LABEL: @second_stage_on_the_right
// CHECK:      nki.scalar_tensor_tensor(dst=%y, data=%x, op0=multiply, operand0=2.0, op1=subtract, operand1=%z, reverse1=true)
// CHECK-NEXT: }

// -----

func.func @row_sums() {
  nki.kernel {
    %y = nki.ndarray : !nki.tile<128x64xf32, sbuf>
    %x = nki.ndarray : !nki.tile<128x64xf32, sbuf>
    nki.activation(dst=%y, op=exp, data=%x)
    %sums = nki.ndarray : !nki.tile<128x1xf32, sbuf>
    nki.tensor_reduce(dst=%sums, op=add, data=%y, axis=1)
  }
  func.return
}
// CHECK-LABEL: @row_sums
// CHECK:      nki.activation(dst=%y, op=exp, data=%x, reduce_op=add, reduce_res=%sums)
// CHECK-NEXT: }

// -----

func.func @rounded_on_the_way() {
  nki.kernel {
    %narrow = nki.ndarray : !nki.tile<128x64xbf16, sbuf>
    %x = nki.ndarray : !nki.tile<128x64xf32, sbuf>
    %y = nki.ndarray : !nki.tile<128x64xf32, sbuf>
    nki.tensor_copy(dst=%narrow, src=%x)
    nki.reciprocal(dst=%y, data=%narrow)
  }
  func.return
}
// CHECK-LABEL: @rounded_on_the_way
// CHECK:      nki.tensor_copy(dst=%narrow, src=%x)
// CHECK-NEXT: nki.reciprocal(dst=%y, data=%narrow)
// CHECK-NEXT: }

// -----

func.func @source_overwritten() {
  nki.kernel {
    %t = nki.ndarray : !nki.tile<128x64xf32, sbuf>
    %x = nki.ndarray : !nki.tile<128x64xf32, sbuf>
    %y = nki.ndarray : !nki.tile<128x64xf32, sbuf>
    nki.tensor_copy(dst=%t, src=%x)
    nki.memset(dst=%x, value=0.0)
    nki.reciprocal(dst=%y, data=%t)
  }
  func.return
}
// CHECK-LABEL: @source_overwritten
// CHECK:      nki.tensor_copy(dst=%t, src=%x)
// CHECK-NEXT: nki.memset(dst=%x, value=0.0)
// CHECK-NEXT: nki.reciprocal(dst=%y, data=%t)
// CHECK-NEXT: }

// -----

func.func @bank_not_held_longer() {
  nki.kernel {
    %t = nki.ndarray : !nki.tile<128x64xf32, sbuf>
    %acc = nki.ndarray : !nki.tile<128x64xf32, psum>
    %other = nki.ndarray : !nki.tile<128x64xf32, psum>
    %y = nki.ndarray : !nki.tile<128x64xf32, sbuf>
    nki.tensor_copy(dst=%t, src=%acc)
    nki.memset(dst=%other, value=0.0)
    nki.reciprocal(dst=%y, data=%t)
  }
  func.return
}
// CHECK-LABEL: @bank_not_held_longer
// CHECK:      nki.tensor_copy(dst=%t, src=%acc)
// CHECK-NEXT: nki.memset(dst=%other, value=0.0)
// CHECK-NEXT: nki.reciprocal(dst=%y, data=%t)
// CHECK-NEXT: }

// -----

func.func @two_readers() {
  nki.kernel {
    %t = nki.ndarray : !nki.tile<128x64xf32, sbuf>
    %acc = nki.ndarray : !nki.tile<128x64xf32, psum>
    %y = nki.ndarray : !nki.tile<128x64xf32, sbuf>
    %z = nki.ndarray : !nki.tile<128x64xf32, sbuf>
    nki.tensor_copy(dst=%t, src=%acc)
    nki.reciprocal(dst=%y, data=%t)
    nki.reciprocal(dst=%z, data=%t)
  }
  func.return
}
// CHECK-LABEL: @two_readers
// CHECK:      nki.reciprocal(dst=%y, data=%acc)
// CHECK-NEXT: nki.reciprocal(dst=%z, data=%acc)
// CHECK-NEXT: }

// -----

func.func @bank_written_between_readers() {
  nki.kernel {
    %t = nki.ndarray : !nki.tile<128x64xf32, sbuf>
    %acc = nki.ndarray : !nki.tile<128x64xf32, psum>
    %y = nki.ndarray : !nki.tile<128x64xf32, sbuf>
    nki.tensor_copy(dst=%t, src=%acc)
    nki.reciprocal(dst=%y, data=%t)
    nki.memset(dst=%acc, value=0.0)
    nki.reciprocal(dst=%y, data=%t)
  }
  func.return
}
// CHECK-LABEL: @bank_written_between_readers
// CHECK: nki.tensor_copy(dst=%t, src=%acc)

// -----

func.func @softmax_is_one_exp() {
  nki.kernel {
    %x = nki.ndarray : !nki.tile<128x512xf32, psum>
    %scaled = nki.ndarray : !nki.tile<128x512xf32, sbuf>
    nki.tensor_scalar(dst=%scaled, data=%x, op0=multiply, operand0=0.5)
    %peak = nki.ndarray : !nki.tile<128x1xf32, sbuf>
    nki.tensor_reduce(dst=%peak, op=maximum, data=%scaled, axis=1)
    %shifted = nki.ndarray : !nki.tile<128x512xf32, sbuf>
    nki.tensor_scalar(dst=%shifted, data=%scaled, op0=subtract, operand0=%peak)
    %powers = nki.ndarray : !nki.tile<128x512xf32, sbuf>
    nki.activation(dst=%powers, op=exp, data=%shifted)
    %total = nki.ndarray : !nki.tile<128x1xf32, sbuf>
    nki.tensor_reduce(dst=%total, op=add, data=%powers, axis=1)
    %narrow = nki.ndarray : !nki.tile<128x512xbf16, sbuf>
    nki.tensor_copy(dst=%narrow, src=%powers)
  }
  func.return
}
// CHECK-LABEL: @softmax_is_one_exp
// CHECK: nki.tensor_reduce(dst=%largest, op=maximum, data=%x, axis=1)
// CHECK: nki.tensor_scalar(dst=%bias, data=%largest, op0=multiply, operand0=0.5, op1=multiply, operand1=-1.0)
// CHECK: nki.activation(dst=%narrow, op=exp, data=%x, bias=%bias, scale=0.5, reduce_op=add, reduce_res=%total)
// CHECK-NEXT: }

// -----

func.func @a_bias_is_shared_only_with_what_follows_it() {
  nki.kernel {
    %x = nki.ndarray : !nki.tile<128x512xf32, sbuf>
    %m = nki.ndarray : !nki.tile<128x1xf32, sbuf>
    nki.memset(dst=%m, value=1.0)
    %d = nki.ndarray : !nki.tile<128x512xf32, sbuf>
    nki.tensor_scalar(dst=%d, data=%x, op0=subtract, operand0=%m)
    %e = nki.ndarray : !nki.tile<128x512xf32, sbuf>
    nki.tensor_scalar(dst=%e, data=%x, op0=subtract, operand0=%m)
    %y = nki.ndarray : !nki.tile<128x512xf32, sbuf>
    nki.activation(dst=%y, op=exp, data=%e)
    nki.activation(dst=%y, op=exp, data=%d)
  }
  func.return
}
// CHECK-LABEL: @a_bias_is_shared_only_with_what_follows_it
// CHECK:      nki.activation(dst=%y, op=exp, data=%x, bias=%bias_1)
// CHECK-NEXT: nki.activation(dst=%y, op=exp, data=%x, bias=%bias)
