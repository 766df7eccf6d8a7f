// RUN: tilec-opt %s --split-input-file -p tensix-distribute,tensix-hold-blocks,tensix-share-loads | FileCheck %s

!tensor = tensor<128x128xbf16, #tile.tiled>
!block = tensor<32x32xbf16>

// CHECK: stage.hold %left format bf16 shared row :
// CHECK: stage.hold %right format bf16 shared column :
// CHECK: stage.hold %corner format bf16 shared all :
// CHECK: stage.hold %own format bf16 :
func.func @main(%x: !tensor) {
  tile.launch (%i, %j) in [4, 4] spread [0, 1] over [4, 4] {
    %left = tile.load %x[%i * 32, 0] : !tensor -> !block
    %right = tile.load %x[0, %j * 32] : !tensor -> !block
    %corner = tile.load %x[0, 0] : !tensor -> !block
    %own = tile.load %x[%i * 32, %j * 32] : !tensor -> !block
  }
  func.return
}

// -----

!tensor = tensor<128x128xbf16, #tile.tiled>
!block = tensor<32x32xbf16>

// Rows of one core share nothing: https://github.com/tenstorrent/tt-metal/pull/9341
// CHECK: stage.hold %left format bf16 :
// CHECK: stage.hold %right format bf16 shared column :
func.func @main(%x: !tensor) {
  tile.launch (%i, %j) in [4, 4] spread [0, 1] over [4, 1] {
    %left = tile.load %x[%i * 32, 0] : !tensor -> !block
    %right = tile.load %x[0, %j * 32] : !tensor -> !block
  }
  func.return
}
