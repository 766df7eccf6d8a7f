// A matmul in tiles larger than their valid regions, whose result is swapped three times with its double.
!left = !pto.tile<16x4xf32, left, valid 13x3>
!right = !pto.tile<4x16xf32, right, valid 3x7>
!acc = !pto.tile<16x16xf32, acc, valid 13x7>
!vec = !pto.tile<16x8xf32, valid 13x7>

func.func @main(%a: tensor<13x6xf32>, %b: tensor<6x7xf32>) -> (tensor<13x7xf32>, tensor<7x13xf32>) {
  %product = tile.alloc : tensor<13x7xf32>
  %double = tile.alloc : tensor<7x13xf32>
  pto.kernel (%item) in [1] {
    %a0 = pto.tload %a[0, 0] : tensor<13x6xf32> -> !left
    %b0 = pto.tload %b[0, 0] : tensor<6x7xf32> -> !right
    %a1 = pto.tload %a[0, 3] : tensor<13x6xf32> -> !left
    %b1 = pto.tload %b[3, 0] : tensor<6x7xf32> -> !right
    %half = pto.tmatmul %a0, %b0 : !left, !right -> !acc
    %sum = pto.tmatmul_acc %a1, %b1 into %half : !left, !right -> !acc
    %once = pto.tmov %sum : !acc -> !vec
    %twice = pto.tmuls %once, 2.0 : !vec
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %c3 = arith.constant 3 : index
    %first, %second = scf.for %i = %c0 to %c3 step %c1 iter_args(%x = %twice, %y = %once) -> (!vec, !vec) {
      scf.yield %y, %x : !vec, !vec
    }
    pto.tstore %first, %product[0, 0] : !vec -> tensor<13x7xf32>
    pto.tstore %second, %double[0, 0] descriptor <FP32, size_code = 5, lb0 = 13, lb1 = 7, stride = 52, col_major>
      : !vec -> tensor<7x13xf32>
  }
  func.return %product, %double : tensor<13x7xf32>, tensor<7x13xf32>
}
