// RUN: tilec-opt %s -p pto-spill-tiles | FileCheck %s

!vec = !pto.tile<4x4xf32>

builtin.module attributes {tile.target = "pto", tile.chip = {hand_depth = 1}} {
  // A third loaded tile costs a move to a free hand, and no traffic.
  // CHECK-LABEL: @moved(
  // CHECK:      pto.kernel (
  // CHECK-NEXT:   %x = pto.tload
  // CHECK-NEXT:   pto.tmov %x
  // CHECK-NOT:    scratch
  func.func @moved(%a: tensor<12x4xf32>) {
    %out = tile.alloc : tensor<4x4xf32>
    pto.kernel draft (%i) in [1] {
      %x = pto.tload %a[0, 0] : tensor<12x4xf32> -> !vec
      %y = pto.tload %a[4, 0] : tensor<12x4xf32> -> !vec
      %z = pto.tload %a[8, 0] : tensor<12x4xf32> -> !vec
      %inner = pto.tadd %y, %z : !vec
      %outer = pto.tadd %x, %inner : !vec
      pto.tstore %outer, %out[0, 0] : !vec -> tensor<4x4xf32>
    }
    func.return
  }

  // Of five tiles, the one that is needed last waits in DRAM.
  // CHECK-LABEL: @spilled(
  // CHECK:      %a = pto.texp
  // CHECK-NEXT: pto.tstore %a, %scratch[0, 0]
  // CHECK:      %[[BACK:.*]] = pto.tload %scratch[0, 0]
  // CHECK-NEXT: %last = pto.tadd %[[BACK]], %chosen
  func.func @spilled(%in: tensor<4x4xf32>) {
    %out = tile.alloc : tensor<4x4xf32>
    pto.kernel draft (%i) in [1] {
      %x = pto.tload %in[0, 0] : tensor<4x4xf32> -> !vec
      %a = pto.texp %x : !vec
      %b = pto.tneg %x : !vec
      %c = pto.tabs %x : !vec
      %d = pto.trelu %x : !vec
      %sum = pto.tadd %d, %x : !vec
      %chosen = pto.tsel %b, %c, %sum : !vec
      %last = pto.tadd %a, %chosen : !vec
      pto.tstore %last, %out[0, 0] : !vec -> tensor<4x4xf32>
    }
    func.return
  }
}
