// RUN: tilec-opt %s -p nki-verify --split-input-file --verify-diagnostics | FileCheck %s
// Views, lists and two cores, as IR. The importer's tests have the rules of what they are used for.

builtin.module attributes {tile.target = "trn2"} {
  func.func @legal(%x: tensor<128x64xf32>) {
    nki.kernel (%core) {
      %tiles = nki.ndarray list 2 : !nki.tile<128x64xf32, sbuf>
      %ids = nki.ndarray : !nki.tile<128x1xi32, sbuf>
      %halves = nki.view %tiles[%core, 0, 8] sizes [128, 4, 2] strides [1, 16, 1] : !nki.tile<128x64xf32, sbuf> -> !nki.tile<128x8xbf16, sbuf>
      %rows = nki.view %x[0] sizes [128, 8] strides [0, 1] indirect [64, 128] : tensor<128x64xf32> -> tensor<128x8xf32>
      nki.dma_copy(dst=%halves, src=%rows, offsets=%ids, oob_mode=skip)
      nki.core_barrier(data=%x)
    }
    func.return
  }
}
// CHECK:      nki.kernel (%core) {
// CHECK-NEXT:   %tiles = nki.ndarray list 2 : !nki.tile<128x64xf32, sbuf>
// CHECK:        %halves = nki.view %tiles[%core, 0, 8] sizes [128, 4, 2] strides [1, 16, 1] :
// CHECK-NEXT:   %rows = nki.view %x[0] sizes [128, 8] strides [0, 1] indirect [64, 128] :
// CHECK-NEXT:   nki.dma_copy(dst=%halves, src=%rows, offsets=%ids, oob_mode=skip)

// -----

func.func @main(%x: tensor<128x64xf32>) {
  nki.kernel {
    %t = nki.ndarray : !nki.tile<128x64xf32, sbuf>
    // expected-error @below {{this view takes 2 indices, not 1}}
    %v = nki.view %t[0] sizes [128, 8] strides [1, 1] : !nki.tile<128x64xf32, sbuf> -> !nki.tile<128x8xf32, sbuf>
  }
  func.return
}

// -----

func.func @main(%x: tensor<128x64xf32>) {
  nki.kernel {
    %t = nki.ndarray : !nki.tile<128x64xf32, sbuf>
    // expected-error @below {{a size and a stride for each dimension}}
    %v = nki.view %t[0, 0] sizes [128, 8] strides [1] : !nki.tile<128x64xf32, sbuf> -> !nki.tile<128x8xf32, sbuf>
  }
  func.return
}

// -----

func.func @main(%x: tensor<128x64xf32>) {
  nki.kernel {
    %t = nki.ndarray : !nki.tile<128x64xf32, sbuf>
    // expected-error @below {{does not have this view's sizes}}
    %v = nki.view %t[0, 0] sizes [128, 4, 2] strides [1, 2, 1] : !nki.tile<128x64xf32, sbuf> -> !nki.tile<128x4xf32, sbuf>
  }
  func.return
}

// -----

func.func @main(%x: tensor<128x64xf32>) {
  nki.kernel {
    %t = nki.ndarray : !nki.tile<128x64xf32, sbuf>
    %v = nki.view %t[0, 0] sizes [128, 8] strides [1, 1] indirect [8, 8] : !nki.tile<128x64xf32, sbuf> -> !nki.tile<128x8xf32, sbuf>
    // expected-error @below {{tilec has no indirect memset}}
    nki.memset(dst=%v, value=0.0)
  }
  func.return
}

// -----

func.func @main(%x: tensor<128x64xf32>) {
  nki.kernel {
    %t = nki.ndarray : !nki.tile<128x64xf32, sbuf>
    %tiles = nki.ndarray list 2 : !nki.tile<128x64xf32, sbuf>
    // expected-error @below {{takes one tile, not a list}}
    nki.dma_copy(dst=%tiles, src=%x)
  }
  func.return
}

// -----

func.func @main(%x: tensor<128x64xf32>) {
  nki.kernel {
    %t = nki.ndarray : !nki.tile<128x64xf32, sbuf>
    // expected-error @below {{oob_mode cannot be hwdge}}
    nki.dma_copy(dst=%t, src=%x, oob_mode=hwdge)
  }
  func.return
}

// -----

func.func @main(%x: tensor<128x64xf32>) {
  nki.kernel {
    %t = nki.ndarray : !nki.tile<128x64xf32, sbuf>
    // expected-error @below {{trn1 has no core_barrier}}
    nki.core_barrier(data=%x)
  }
  func.return
}

// -----

func.func @main(%x: tensor<128x64xf32>) {
  nki.kernel {
    %t = nki.ndarray : !nki.tile<128x64xf32, sbuf>
    %b = nki.ndarray : !nki.tile<128x1xf32, sbuf>
    // expected-error @below {{no bias with reciprocal on trn1}}
    nki.activation(dst=%t, op=reciprocal, data=%t, bias=%b)
  }
  func.return
}

// -----

func.func @main(%x: tensor<128x64xf32>) {
  nki.kernel {
    %t = nki.ndarray : !nki.tile<128x64xf32, sbuf>
    %w = nki.ndarray : !nki.tile<128x64xi32, sbuf>
    // expected-error @below {{cannot do bitwise_and on the Scalar Engine}}
    nki.tensor_scalar(dst=%w, data=%w, op0=bitwise_and, operand0=1, engine=scalar)
  }
  func.return
}

// -----

func.func @main() {
  // expected-error @below {{trn1 runs a kernel on one core}}
  nki.kernel (%core) {
  }
  func.return
}
