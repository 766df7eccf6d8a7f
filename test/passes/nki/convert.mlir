// RUN: tilec-opt %s -p nki-expand-division,nki-assign-layouts,convert-tile-to-nki --split-input-file | FileCheck %s
// RUN: not tilec-opt %s -p convert-tile-to-nki --split-input-file 2>&1 | FileCheck %s --check-prefix NO-LAYOUT

// NO-LAYOUT: error: this tile.matmul has no layout yet
// NO-LAYOUT: fix: run nki-assign-layouts first
builtin.module attributes {tile.target = "trn2"} {
  func.func @chain(%a: tensor<128x768xbf16>, %b: tensor<768x600xbf16>) -> tensor<128x600xf32> {
    %c = tile.alloc : tensor<128x600xf32>
    tile.launch (%i) in [1] {
      %c0 = arith.constant 0 : index
      %c1 = arith.constant 1 : index
      %c3 = arith.constant 3 : index
      %zero = tile.accumulator : tensor<128x600xf32>
      %sum = scf.for %k = %c0 to %c3 step %c1 iter_args(%partial = %zero) -> (tensor<128x600xf32>) {
        %x = tile.load %a[0, %k * 256] : tensor<128x768xbf16> -> tensor<128x256xbf16>
        %y = tile.load %b[%k * 256, 0] : tensor<768x600xbf16> -> tensor<256x600xbf16>
        %next = tile.matmul %x, %y into %partial : tensor<128x256xbf16>, tensor<256x600xbf16> -> tensor<128x600xf32>
        scf.yield %next : tensor<128x600xf32>
      }
      tile.store %sum, %c[0, 0] : tensor<128x600xf32> -> tensor<128x600xf32>
    }
    func.return %c : tensor<128x600xf32>
  }
}
// 256 partitions are two tiles, 600 sums are two banks, and nothing zeroes PSUM.
// CHECK-LABEL: @chain
// CHECK:      %acc = nki.ndarray : !nki.tile<128x512xf32, psum>
// CHECK-NEXT: %acc_1 = nki.ndarray : !nki.tile<128x88xf32, psum>
// CHECK-NEXT: scf.for %k
// CHECK-NEXT:   [[LATER:%.*]] = arith.cmpi sgt, %k, %c0
// Both transposed strips leave PSUM in one copy.
// CHECK:        %x_t = nki.ndarray : !nki.tile<128x256xbf16, sbuf>
// CHECK:        nki.nc_transpose(
// CHECK:        nki.nc_transpose(
// CHECK-NEXT:   nki.tensor_copy(dst=%x_t, src=%psum)
// CHECK-NEXT:   [[FIRST:%.*]] = nki.slice %x_t[0, 0]
// CHECK-NEXT:   [[SECOND:%.*]] = nki.slice %x_t[0, 128]
// CHECK:        nki.nc_matmul(dst=%acc, stationary=[[FIRST]], moving=%{{.*}}, accumulate=[[LATER]])
// CHECK:        nki.nc_matmul(dst=%acc, stationary=[[SECOND]], moving=%{{.*}}, accumulate=true)
// CHECK:        nki.nc_matmul(dst=%acc_1, stationary=[[FIRST]], moving=%{{.*}}, accumulate=[[LATER]])
// CHECK:      nki.tensor_copy(dst=%{{.*}}, src=%acc)

// -----

func.func @broadcasts(%a: tensor<128x512xbf16>, %b: tensor<1x512xf32>) -> tensor<128x512xf32> {
  %c = tile.alloc : tensor<128x512xf32>
  tile.launch (%i) in [1] {
    %x = tile.load %a[0, 0] : tensor<128x512xbf16> -> tensor<128x512xbf16>
    %row = tile.load %b[0, 0] : tensor<1x512xf32> -> tensor<1x512xf32>
    %wide = tile.cast %x : tensor<128x512xbf16> -> tensor<128x512xf32>
    %sum = tile.reduce sum %wide axis 1 : tensor<128x512xf32> -> tensor<128x1xf32>
    %sums = tile.broadcast %sum : tensor<128x1xf32> -> tensor<128x512xf32>
    %share = tile.div %wide, %sums : tensor<128x512xf32>
    %rows = tile.broadcast %row : tensor<1x512xf32> -> tensor<128x512xf32>
    %biased = tile.add %share, %rows : tensor<128x512xf32>
    %one = tile.fill 1.0 : tensor<128x512xf32>
    %rest = tile.sub %one, %biased : tensor<128x512xf32>
    tile.store %rest, %c[0, 0] : tensor<128x512xf32> -> tensor<128x512xf32>
  }
  func.return %c : tensor<128x512xf32>
}
// CHECK-LABEL: @broadcasts
// CHECK:      nki.tensor_reduce(dst=%sum, op=add, data=%x, axis=1)
// CHECK:      nki.reciprocal(dst=[[INVERSE:%.*]], data=%sum)
// CHECK:      nki.tensor_scalar(dst=%share, data=%x, op0=multiply, operand0=[[INVERSE]])
// CHECK:      nki.nc_matmul(dst=%psum, stationary=%ones, moving=%row, accumulate=false)
// CHECK:      nki.tensor_tensor(dst=%biased, data1=%share, data2=%rows, op=add)
// CHECK:      nki.tensor_scalar(dst=%rest, data=%biased, op0=subtract, operand0=1.0, reverse0=true)
