// relu(a @ b), written as if tiles had no cap. `tilec lower` shows the legal kernel that it becomes.
!left = !pto.tile<64x48xf32, left>
!right = !pto.tile<48x96xf32, right>
!acc = !pto.tile<64x96xf32, acc>
!vec = !pto.tile<64x96xf32>

func.func @main(%a: tensor<128x48xf32>, %b: tensor<48x96xf32>) -> tensor<128x96xf32> {
  %c = tile.alloc : tensor<128x96xf32>
  pto.kernel draft (%i) in [2] {
    %lhs = pto.tload %a[%i * 64, 0] : tensor<128x48xf32> -> !left
    %rhs = pto.tload %b[0, 0] : tensor<48x96xf32> -> !right
    %product = pto.tmatmul %lhs, %rhs : !left, !right -> !acc
    %moved = pto.tmov %product : !acc -> !vec
    %positive = pto.trelu %moved : !vec
    pto.tstore %positive, %c[%i * 64, 0] : !vec -> tensor<128x96xf32>
  }
  func.return %c : tensor<128x96xf32>
}
