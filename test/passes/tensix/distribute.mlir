// RUN: tilec-opt %s --split-input-file --verify-diagnostics -p tensix-distribute | FileCheck %s

// Ten items on four cores: runs of three, and one for the last core. A copy of bf16 needs no wide DST.
// CHECK:      tensix.program on [1:3, 2:4] dest bf16 {
// CHECK-NEXT:   tensix.kernel sequential {
// CHECK-NEXT:     %first_item = tensix.runtime_arg "first_item" = [0, 3, 6, 9]
// CHECK-NEXT:     %end_item = tensix.runtime_arg "end_item" = [3, 6, 9, 10]
// CHECK:          scf.for %item = %first_item to %end_item step %c1 {
// CHECK:            %i = arith.divui %item, %c2
// CHECK:            %j = arith.remui %item, %c2
// CHECK:            tile.load %x[%i * 32, %j * 32]
builtin.module attributes {tile.options = {grid = "2x2", core = "1,2"}} {
  func.func @main(%x: tensor<160x64xbf16>) {
    tile.launch (%i, %j) in [5, 2] {
      %b = tile.load %x[%i * 32, %j * 32] : tensor<160x64xbf16> -> tensor<32x32xbf16>
    }
    func.return
  }
}

// -----

// Cores that multicast stay in step, so the short last row repeats its last item.
// CHECK:      tensix.program on [0:2, 0:2] {
// CHECK:        %first_i = tensix.runtime_arg "first_i" = [0, 0, 3, 3]
// CHECK-NEXT:   %j = tensix.runtime_arg "j" = [0, 1, 0, 1]
// CHECK:        scf.for %i_step = %c0 to %c3 step %c1 {
// CHECK:          %i = arith.minui %{{.*}}, %c4 {stage.repeats}
func.func @main(%x: tensor<160x64xf32>) {
  tile.launch (%i, %j) in [5, 2] spread [0, 1] over [2, 8] {
    %b = tile.load %x[%i * 32, %j * 32] : tensor<160x64xf32> -> tensor<32x32xf32>
  }
  func.return
}

// -----

// Indices past 256 are not exact in bf16, so an iota overrides `dest`.
// CHECK: tensix.program on [0, 0] fidelity lofi {
builtin.module attributes {tile.options = {dest = "bf16", fidelity = "lofi"}} {
  func.func @main() {
    tile.launch (%i) in [1] {
      %n = tile.iota axis 1 : tensor<32x512xf32>
    }
    func.return
  }
}

// -----

builtin.module attributes {tile.options = {grid = "8x8", core = "0,1"}} {
  func.func @main() {
    // expected-error @below {{8x8 cores from core 0,1 do not fit wormhole, whose grid is 8x8}}
    tile.launch (%i) in [1] {
    }
    func.return
  }
}
