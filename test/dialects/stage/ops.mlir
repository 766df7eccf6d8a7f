// RUN: %roundtrip | FileCheck %s

func.func @main(%x: tensor<64x64xbf16>, %table: tensor<8xi32>) {
  %y = tile.alloc : tensor<64x64xbf16>
  tensix.program {
    %rows = cb.buffer 2 x bf16
    %tiles = cb.buffer 2 x bf16
    %scratch = cb.scratch 4096
    tensix.kernel sequential {
      // CHECK: %n = stage.lookup %table[3] via %rows
      %n = stage.lookup %table[3] via %rows
      // CHECK-NEXT: stage.fence %rows
      stage.fence %rows
      // CHECK-NEXT: stage.read %x[%n, 1] -> %rows, 32 x 20 rows %n column_step 2 through %scratch zero_rows shared row by writer
      stage.read %x[%n, 1] -> %rows, 32 x 20 rows %n column_step 2 through %scratch zero_rows shared row by writer
      // CHECK-NEXT: stage.tilize %rows -> %tiles, 1 x 2
      stage.tilize %rows -> %tiles, 1 x 2
      // CHECK-NEXT: %block = stage.front %tiles : tensor<1x40xbf16>
      %block = stage.front %tiles : tensor<1x40xbf16>
      // CHECK-NEXT: %clean = stage.mask %block, %n axis 1 value -inf : tensor<1x40xbf16>
      %clean = stage.mask %block, %n axis 1 value -inf : tensor<1x40xbf16>
      // CHECK-NEXT: %held = stage.hold %clean format bfp8_b zeroed [0, 1] shared all sums reload : tensor<1x40xbf16>
      %held = stage.hold %clean format bfp8_b zeroed [0, 1] shared all sums reload : tensor<1x40xbf16>
      // CHECK-NEXT: %piece = stage.piece %held, %n : tensor<1x40xbf16> -> tensor<1x8xbf16>
      %piece = stage.piece %held, %n : tensor<1x40xbf16> -> tensor<1x8xbf16>
      // CHECK-NEXT: stage.put %held -> %tiles sums packer
      stage.put %held -> %tiles sums packer
      // CHECK-NEXT: stage.untilize %tiles -> %rows, 1 x 2
      stage.untilize %tiles -> %rows, 1 x 2
      // CHECK-NEXT: stage.write %rows -> %y[0, 0], 32 x 64 columns %n
      stage.write %rows -> %y[0, 0], 32 x 64 columns %n
    }
  }
  func.return
}
