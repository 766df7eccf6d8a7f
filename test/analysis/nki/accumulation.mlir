// RUN: tilec-opt %s -p nki-verify --split-input-file --verify-diagnostics
// A matmul adds only onto what a matmul started.

func.func @started_in_the_first_iteration() {
  nki.kernel {
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %c4 = arith.constant 4 : index
    %a = nki.ndarray : !nki.tile<64x64xf32, sbuf>
    %acc = nki.ndarray : !nki.tile<64x64xf32, psum>
    scf.for %k = %c0 to %c4 step %c1 {
      %later = arith.cmpi sgt, %k, %c0 : index
      nki.nc_matmul(dst=%acc, stationary=%a, moving=%a, accumulate=%later)
    }
  }
  func.return
}

// -----

func.func @first_iteration_skipped() {
  nki.kernel {
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %c4 = arith.constant 4 : index
    %a = nki.ndarray : !nki.tile<64x64xf32, sbuf>
    %acc = nki.ndarray : !nki.tile<64x64xf32, psum>
    scf.for %k = %c1 to %c4 step %c1 {
      %later = arith.cmpi sgt, %k, %c0 : index
      // expected-error @below {{accumulates onto PSUM that no matmul has started}}
      nki.nc_matmul(dst=%acc, stationary=%a, moving=%a, accumulate=%later)
    }
  }
  func.return
}

// -----

func.func @never_started() {
  nki.kernel {
    %a = nki.ndarray : !nki.tile<64x64xf32, sbuf>
    %acc = nki.ndarray : !nki.tile<64x64xf32, psum>
    // expected-error @below {{accumulates onto PSUM that no matmul has started}}
    nki.nc_matmul(dst=%acc, stationary=%a, moving=%a, accumulate=true)
  }
  func.return
}

// -----

func.func @implicit_start() {
  nki.kernel {
    %a = nki.ndarray : !nki.tile<64x64xf32, sbuf>
    %acc = nki.ndarray : !nki.tile<64x64xf32, psum>
    nki.nc_matmul(dst=%acc, stationary=%a, moving=%a)
    nki.nc_matmul(dst=%acc, stationary=%a, moving=%a)
    nki.nc_matmul(dst=%acc, stationary=%a, moving=%a, accumulate=true)
  }
  func.return
}

// -----

builtin.module attributes {tile.target = "trn2"} {
  func.func @onto_memset() {
    nki.kernel {
      %a = nki.ndarray : !nki.tile<64x64xf32, sbuf>
      %acc = nki.ndarray : !nki.tile<64x64xf32, psum>
      nki.memset(dst=%acc, value=0.0)
      // expected-error @below {{PSUM that another instruction wrote, which is undefined on trn2}}
      nki.nc_matmul(dst=%acc, stationary=%a, moving=%a, accumulate=true)
    }
    func.return
  }
}

// -----

builtin.module attributes {tile.target = "trn3"} {
  func.func @onto_memset() {
    nki.kernel {
      %a = nki.ndarray : !nki.tile<64x64xf32, sbuf>
      %acc = nki.ndarray : !nki.tile<64x64xf32, psum>
      nki.memset(dst=%acc, value=0.0)
      nki.nc_matmul(dst=%acc, stationary=%a, moving=%a, accumulate=true)
    }
    func.return
  }
}

// -----

// https://github.com/aws-neuron/aws-neuron-sdk/issues/1051: `+=` on anything but a matmul gave wrong results on the device.
func.func @updated_in_place_between_iterations() {
  nki.kernel {
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %c2 = arith.constant 2 : index
    %a = nki.ndarray : !nki.tile<64x64xf32, sbuf>
    %acc = nki.ndarray : !nki.tile<64x64xf32, psum>
    nki.nc_matmul(dst=%acc, stationary=%a, moving=%a, accumulate=false)
    scf.for %k = %c0 to %c2 step %c1 {
      // expected-error @below {{another instruction wrote}}
      nki.nc_matmul(dst=%acc, stationary=%a, moving=%a, accumulate=true)
      nki.tensor_tensor(dst=%acc, data1=%acc, data2=%a, op=add)
    }
  }
  func.return
}

// -----

func.func @fresh_tile_in_each_iteration() {
  nki.kernel {
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %c2 = arith.constant 2 : index
    %a = nki.ndarray : !nki.tile<64x64xf32, sbuf>
    scf.for %k = %c0 to %c2 step %c1 {
      %acc = nki.ndarray : !nki.tile<64x64xf32, psum>
      %later = arith.cmpi sgt, %k, %c0 : index
      // expected-error @below {{accumulates onto PSUM that no matmul has started}}
      nki.nc_matmul(dst=%acc, stationary=%a, moving=%a, accumulate=%later)
    }
  }
  func.return
}

// -----

func.func @same_window() {
  nki.kernel {
    %a = nki.ndarray : !nki.tile<64x64xf32, sbuf>
    %acc = nki.ndarray : !nki.tile<64x128xf32, psum>
    %started = nki.slice %acc[0, 0] : !nki.tile<64x128xf32, psum> -> !nki.tile<64x64xf32, psum>
    %added = nki.slice %acc[0, 0] : !nki.tile<64x128xf32, psum> -> !nki.tile<64x64xf32, psum>
    nki.nc_matmul(dst=%started, stationary=%a, moving=%a, accumulate=false)
    nki.nc_matmul(dst=%added, stationary=%a, moving=%a, accumulate=true)
  }
  func.return
}

// -----

func.func @window_one_further() {
  nki.kernel {
    %a = nki.ndarray : !nki.tile<64x64xf32, sbuf>
    %acc = nki.ndarray : !nki.tile<64x128xf32, psum>
    %started = nki.slice %acc[0, 0] : !nki.tile<64x128xf32, psum> -> !nki.tile<64x64xf32, psum>
    %added = nki.slice %acc[0, 1] : !nki.tile<64x128xf32, psum> -> !nki.tile<64x64xf32, psum>
    nki.nc_matmul(dst=%started, stationary=%a, moving=%a, accumulate=false)
    // expected-error @below {{accumulates onto PSUM that no matmul has started}}
    nki.nc_matmul(dst=%added, stationary=%a, moving=%a, accumulate=true)
  }
  func.return
}

// -----

func.func @started_in_a_loop_that_may_not_run() {
  nki.kernel {
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %a = nki.ndarray : !nki.tile<64x64xf32, sbuf>
    %acc = nki.ndarray : !nki.tile<64x64xf32, psum>
    %flag = nki.ndarray : !nki.tile<1x1xi32, sbuf>
    %n = nki.register_load %flag
    scf.for %k = %c0 to %n step %c1 {
      nki.nc_matmul(dst=%acc, stationary=%a, moving=%a, accumulate=false)
    }
    // expected-error @below {{accumulates onto PSUM that no matmul has started}}
    nki.nc_matmul(dst=%acc, stationary=%a, moving=%a, accumulate=true)
  }
  func.return
}
