// RUN: tilec-opt %s --split-input-file --verify-diagnostics -p 'tilec-lower{verify=false}'

// expected-error @below {{needs 6,666,800,000 bytes in each of the 12 DRAM banks of wormhole}}
func.func @main(%x: tensor<200000x200000xbf16>) -> tensor<200000x200000xbf16, #tile.tiled> {
  %t = tile.tilize %x : tensor<200000x200000xbf16> -> tensor<200000x200000xbf16, #tile.tiled>
  func.return %t : tensor<200000x200000xbf16, #tile.tiled>
}

// -----

func.func @main() {
  // expected-error @below {{but L1 on wormhole has 1,499,136}}
  tensix.program {
    // expected-note @below {{%in takes 1,400,832 bytes}}
    %in = cb.buffer 684 x bf16
  }
  func.return
}

// -----

builtin.module attributes {tile.target = "blackhole"} {
  func.func @main() {
    tensix.program {
      %s = noc.semaphore
      tensix.kernel reader {
        // expected-error @below {{blackhole has no posted increments}}
        noc.semaphore_inc %s on [0, 0], 1 posted
      }
    }
    func.return
  }
}
