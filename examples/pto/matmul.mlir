// A 64x64x64 INT32 matmul written by hand, on the usual 16x16x4 schedule.
// Change both 4s in the tile types to 16, and `tilec check` shows the rule that breaks.
!left = !pto.tile<16x4xi32, left>
!right = !pto.tile<4x16xi32, right>
!acc = !pto.tile<16x16xi32, acc>

func.func @main(%a: tensor<64x64xi32>, %b: tensor<64x64xi32>) -> tensor<64x64xi32> {
  %c = tile.alloc : tensor<64x64xi32>
  pto.kernel (%i, %j) in [4, 4] {
    // The accumulator cannot be zeroed, so the first step is a plain matmul.
    %a0 = pto.tload %a[%i * 16, 0] : tensor<64x64xi32> -> !left
    %b0 = pto.tload %b[0, %j * 16] : tensor<64x64xi32> -> !right
    %first = pto.tmatmul %a0, %b0 : !left, !right -> !acc
    %c4 = arith.constant 4 : index
    %c64 = arith.constant 64 : index
    %sum = scf.for %k = %c4 to %c64 step %c4 iter_args(%partial = %first) -> (!acc) {
      %ak = pto.tload %a[%i * 16, %k] : tensor<64x64xi32> -> !left
      %bk = pto.tload %b[%k, %j * 16] : tensor<64x64xi32> -> !right
      %next = pto.tmatmul_acc %ak, %bk into %partial : !left, !right -> !acc
      scf.yield %next : !acc
    }
    pto.tstore %sum, %c[%i * 16, %j * 16] : !acc -> tensor<64x64xi32>
  }
  func.return %c : tensor<64x64xi32>
}
