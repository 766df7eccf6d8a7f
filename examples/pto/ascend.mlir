// Each row of a matrix less its maximum, written by hand for Ascend with its addresses and flags.
// Delete any flag, and `tilec check` says what could go wrong.
!rows = !pto.tile<8x64xf32>
!column = !pto.tile<8x1xf32, col_major>

builtin.module attributes {tile.target = "a2a3"} {
  func.func @main(%x: tensor<128x64xf32>) -> tensor<128x64xf32> {
    %y = tile.alloc : tensor<128x64xf32>
    pto.kernel (%core) in [4] {
      %c0 = arith.constant 0 : index
      %c1 = arith.constant 1 : index
      %c2 = arith.constant 2 : index
      %c4 = arith.constant 4 : index
      // Both slots for loads, and the one for stores, start free.
      pto.set_flag v -> vec_mte2 [0]
      pto.set_flag v -> vec_mte2 [1]
      pto.set_flag mte3 -> v [0]
      scf.for %i = %c0 to %c4 step %c1 {
        %turn = arith.remui %i, %c2 : index
        pto.wait_flag v -> vec_mte2 [%turn]
        %in = pto.tload %x[%core * 32 + %i * 8, 0] : tensor<128x64xf32> -> !rows
        pto.tassign %in [%turn * 2048]
        pto.set_flag vec_mte2 -> v [0]
        pto.wait_flag vec_mte2 -> v [0]
        %peak = pto.trowmax %in : !rows -> !column
        pto.tassign %peak [6144]
        pto.wait_flag mte3 -> v [0]
        %out = pto.trowexpandsub %in, %peak : !rows, !column
        pto.tassign %out [4096]
        pto.set_flag v -> vec_mte2 [%turn]
        pto.set_flag v -> mte3 [0]
        pto.wait_flag v -> mte3 [0]
        pto.tstore %out, %y[%core * 32 + %i * 8, 0] : !rows -> tensor<128x64xf32>
        pto.set_flag mte3 -> v [0]
      }
      pto.wait_flag v -> vec_mte2 [0]
      pto.wait_flag v -> vec_mte2 [1]
      pto.wait_flag mte3 -> v [0]
    }
    func.return %y : tensor<128x64xf32>
  }
}
