// RUN: tilec-opt %s --split-input-file --verify-diagnostics -t metalium

func.func @main(%x: tensor<32x32xbf16>) -> tensor<32x32xbf16, #tile.tiled> {
  // expected-error @below {{tile.tilize cannot be emitted for wormhole}}
  %y = tile.tilize %x : tensor<32x32xbf16> -> tensor<32x32xbf16, #tile.tiled>
  func.return %y : tensor<32x32xbf16, #tile.tiled>
}

// -----

func.func @main() {
  tensix.program {
    // expected-error @below {{Metalium starts every buffer on a multiple of 32, not at 200016}}
    %tiles = cb.buffer 1 x bf16 address 200016
  }
  func.return
}

// -----

func.func @main() {
  tensix.program {
    // expected-error @below {{Metalium needs pages of a multiple of 16 bytes, not 24}}
    %rows = cb.buffer 2 x bf16 page_bytes 24
  }
  func.return
}

// -----

// Its arguments are lost.
func.func @main() {
  tensix.program {
    %in = cb.buffer 1 x bf16
    tensix.kernel compute {
      // expected-error @below {{gelu_tile is opaque}}
      tensix.opaque "gelu_tile" from 0 -> dst[0]
    }
  }
  func.return
}

// -----

func.func @main() {
  tensix.program {
    tensix.kernel reader {
      // expected-error @below {{this kernel cannot be emitted: a branch depends on tensor data}}
      tensix.untraced "a branch depends on tensor data"
    }
  }
  func.return
}

// -----

func.func @main() {
  tensix.program {
    %l1 = cb.scratch 64
    tensix.kernel reader {
      // expected-error @below {{this kernel cannot be emitted: the IR does not say which bytes this stores}}
      noc.local_opaque -> %l1, 64
    }
  }
  func.return
}

// -----

func.func @main() {
  tensix.program on [0, 0:2] {
    %a = cb.buffer 1 x bf16
    // expected-error @below {{Metalium puts buffers that share memory on the same cores}}
    %b = cb.buffer 1 x bf16 shares %a on [0, 0]
  }
  func.return
}
