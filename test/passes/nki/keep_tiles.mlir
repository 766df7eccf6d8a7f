// RUN: tilec-opt %s -p nki-keep-tiles,nki-verify --split-input-file | FileCheck %s

builtin.module attributes {tile.target = "trn2"} {
  func.func @kept(%x: tensor<128x256xf32>) {
    %y = tile.alloc : tensor<1024x64xf32>
    nki.kernel {
      %c0 = arith.constant 0 : index
      %c1 = arith.constant 1 : index
      %c8 = arith.constant 8 : index
      %c4 = arith.constant 4 : index
      scf.for %i = %c0 to %c8 step %c1 {
        %sum = nki.ndarray : !nki.tile<128x64xf32, sbuf>
        nki.memset(dst=%sum, value=0.0)
        scf.for %k = %c0 to %c4 step %c1 {
          %term = nki.ndarray : !nki.tile<128x64xf32, sbuf>
          %columns = nki.slice %x[0, %k * 64] : tensor<128x256xf32> -> tensor<128x64xf32>
          nki.dma_copy(dst=%term, src=%columns)
          %power = nki.ndarray : !nki.tile<128x64xf32, sbuf>
          nki.activation(dst=%power, op=exp, data=%term)
          nki.tensor_tensor(dst=%sum, data1=%sum, data2=%power, op=add)
        }
        %rows = nki.slice %y[%i * 128, 0] : tensor<1024x64xf32> -> tensor<128x64xf32>
        nki.dma_copy(dst=%rows, src=%sum)
      }
    }
    func.return
  }
}
// CHECK-LABEL: @kept
// CHECK:      %power = nki.ndarray list 4 : !nki.tile<128x64xf32, sbuf>
// CHECK-NEXT: scf.for %kept = %c0 to %c4
// CHECK:        nki.dma_copy(dst=%term,
// CHECK:        nki.activation(
// CHECK:      scf.for %i
// CHECK:        scf.for %k
// CHECK-NEXT:     [[POWER:%.*]] = nki.view %power[%k, 0, 0]
// CHECK-NEXT:     nki.tensor_tensor(dst=%sum, data1=%sum, data2=[[POWER]], op=add)

// -----

builtin.module attributes {tile.target = "trn2"} {
  func.func @no_room(%x: tensor<128x57600xf32>) {
    %y = tile.alloc : tensor<1024x64xf32>
    nki.kernel {
      %c0 = arith.constant 0 : index
      %c1 = arith.constant 1 : index
      %c8 = arith.constant 8 : index
      %c900 = arith.constant 900 : index
      scf.for %i = %c0 to %c8 step %c1 {
        %sum = nki.ndarray : !nki.tile<128x64xf32, sbuf>
        nki.memset(dst=%sum, value=0.0)
        scf.for %k = %c0 to %c900 step %c1 {
          %term = nki.ndarray : !nki.tile<128x64xf32, sbuf>
          %columns = nki.slice %x[0, %k * 64] : tensor<128x57600xf32> -> tensor<128x64xf32>
          nki.dma_copy(dst=%term, src=%columns)
          %power = nki.ndarray : !nki.tile<128x64xf32, sbuf>
          nki.activation(dst=%power, op=exp, data=%term)
          nki.tensor_tensor(dst=%sum, data1=%sum, data2=%power, op=add)
        }
        %rows = nki.slice %y[%i * 128, 0] : tensor<1024x64xf32> -> tensor<128x64xf32>
        nki.dma_copy(dst=%rows, src=%sum)
      }
    }
    func.return
  }
}
// CHECK-LABEL: @no_room
// CHECK-NOT: list
// CHECK:     scf.for %k
// CHECK:       nki.dma_copy(dst=%term,

// -----

builtin.module attributes {tile.target = "trn2"} {
  func.func @changing(%x: tensor<128x256xf32>) {
    %y = tile.alloc : tensor<1024x64xf32>
    nki.kernel {
      %c0 = arith.constant 0 : index
      %c1 = arith.constant 1 : index
      %c8 = arith.constant 8 : index
      %c4 = arith.constant 4 : index
      scf.for %i = %c0 to %c8 step %c1 {
        %sum = nki.ndarray : !nki.tile<128x64xf32, sbuf>
        nki.memset(dst=%sum, value=0.0)
        scf.for %k = %c0 to %c4 step %c1 {
          %term = nki.ndarray : !nki.tile<128x64xf32, sbuf>
          %columns = nki.slice %y[%k * 64, 0] : tensor<1024x64xf32> -> tensor<128x64xf32>
          nki.dma_copy(dst=%term, src=%columns)
          %power = nki.ndarray : !nki.tile<128x64xf32, sbuf>
          nki.activation(dst=%power, op=exp, data=%term)
          nki.tensor_tensor(dst=%sum, data1=%sum, data2=%power, op=add)
        }
        %rows = nki.slice %y[%i * 128, 0] : tensor<1024x64xf32> -> tensor<128x64xf32>
        nki.dma_copy(dst=%rows, src=%sum)
      }
    }
    func.return
  }
}
// CHECK-LABEL: @changing
// CHECK-NOT: list
// CHECK:     scf.for %k
// CHECK:       nki.dma_copy(dst=%term,
