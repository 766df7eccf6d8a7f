// RUN: tilec-opt %s -p tensix-lower-expressions | FileCheck %s

!block = tensor<32x128xf32>

func.func @main() {
  tensix.program {
    %in = cb.buffer 4 x f32 unpack_to_dst
    %maxima = cb.buffer 1 x f32 unpack_to_dst
    %out = cb.buffer 4 x f32
    %narrow = cb.buffer 4 x bf16
    %sums = cb.buffer 4 x bf16
    tensix.kernel sequential {
      // CHECK: noc.local_iota axis 1 -> %back
      %x = stage.front %in : !block

      // Only the tile at the edge pays for the mask.
      // CHECK:      tensix.fill -inf -> dst[0]
      // CHECK:      scf.for %column
      // CHECK-NEXT:   tensix.copy %in[%column] -> dst[1]
      // CHECK:        scf.if %at_edge {
      // CHECK-NEXT:     tensix.copy %column_numbers[0] -> dst[2]
      // CHECK:          tensix.where dst[2], dst[1], dst[3] -> dst[1]
      // CHECK-NEXT:   }
      // CHECK-NEXT:   tensix.sfpu_binary maximum dst[0], dst[1] -> dst[0]
      // CHECK-NEXT: }
      // CHECK-NEXT: tensix.sfpu_reduce max row dst[0]
      %valid = arith.constant 100 : index
      %masked = stage.mask %x, %valid axis 1 value -inf : !block
      %most = tile.reduce max %masked axis 1 : !block -> tensor<32x1xf32>
      stage.put %most -> %maxima

      // The tree takes two slots, so a section has room for two tiles.
      // CHECK:      scf.for %[[COLUMN:.*]] = %{{.*}} to %{{.*}} step %c2
      // CHECK-NEXT:   tensix.tile_regs_acquire
      // CHECK-NEXT:   tensix.copy %in[%[[COLUMN]]] -> dst[0] count 2
      // CHECK-NEXT:   tensix.broadcast column %maxima[0] -> dst[2] count 2 step 0
      // CHECK-NEXT:   tensix.sfpu_binary sub dst[0], dst[2] -> dst[0] count 2
      // CHECK-NEXT:   tensix.sfpu_unary exp dst[0] count 2
      // CHECK-NEXT:   tensix.sfpu_scalar rsub dst[0], 1.0 count 2
      // CHECK-NEXT:   tensix.tile_regs_commit
      %m = stage.front %maxima : tensor<32x1xf32>
      %wide = tile.broadcast %m : tensor<32x1xf32> -> !block
      %shifted = tile.sub %x, %wide : !block
      %e = tile.exp %shifted : !block
      %one = tile.fill 1.0 : !block
      %rest = tile.sub %one, %e : !block
      stage.put %rest -> %out

      // CHECK: tensix.binary add %narrow[0], %narrow[0] -> dst[0] count 4
      %n = stage.front %narrow : !block
      %twice = tile.add %n, %n : !block
      stage.put %twice -> %sums
    }
  }
  func.return
}
