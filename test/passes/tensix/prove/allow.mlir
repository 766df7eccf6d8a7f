// RUN: tilec-opt %s -p tensix-prove --split-input-file --verify-diagnostics

// An op allows a fault at itself alone.
func.func @main() {
  tensix.program {
    %constant = cb.buffer 1 x bf16
    %forgotten = cb.buffer 1 x bf16
    tensix.kernel reader {
      cb.reserve_back %constant, 1
      // expected-warning @+1 {{buffer %constant is not empty at the end}}
      cb.push_back %constant, 1 {tile.allow = "pages-left"}
      cb.reserve_back %forgotten, 1
      // expected-error @+1 {{buffer %forgotten is not empty at the end}}
      cb.push_back %forgotten, 1 {tile.allow = "race"}
    }
  }
  func.return
}

// -----

func.func @main() {
  tensix.program {
    tensix.kernel reader {
      // expected-error @+1 {{there is no fault 'pages-lft' to allow}}
      noc.async_read_barrier {tile.allow = "pages-lft"}
    }
  }
  func.return
}
