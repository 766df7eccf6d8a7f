builtin.module attributes {tile.target = "pto"} {
  func.func @main(%x: tensor<48x64xf32>, %w: tensor<64x40xf32>) -> tensor<48x40xf32> {
    %0 = tile.constant dense<[-0.000000e+00, 0xFF800000, 0.000000e+00, 1.250000e-01, 2.500000e-01, 3.750000e-01, 5.000000e-01, 6.250000e-01, 7.500000e-01, 8.750000e-01, 1.000000e+00, 1.125000e+00, 1.250000e+00, 1.375000e+00, 1.500000e+00, 1.625000e+00, 1.750000e+00, 1.875000e+00, 2.000000e+00, 2.125000e+00, 2.250000e+00, 2.375000e+00, 2.500000e+00, 2.625000e+00, 2.750000e+00, 2.875000e+00, 3.000000e+00, 3.125000e+00, 3.250000e+00, 3.375000e+00, 3.500000e+00, 3.625000e+00, 3.750000e+00, 3.875000e+00, 4.000000e+00, 4.125000e+00, 4.250000e+00, 4.375000e+00, 4.500000e+00, 4.625000e+00]> : tensor<40xf32>
    %1 = tile.alloc : tensor<48x40xf32>
    pto.kernel (%column) in [1] {
      %c0 = arith.constant 0 : index
      %c2 = arith.constant 2 : index
      %c64 = arith.constant 64 : index
      %c1 = arith.constant 1 : index
      %w_block = pto.tload %w[0, 0] descriptor <FP32, size_code = 5, lb0 = 40, lb1 = 1, stride = 160> : tensor<64x40xf32> -> !pto.tile<1x40xf32, right>
      %2 = pto.tload %0[0] descriptor <FP32, size_code = 5, lb0 = 40, lb1 = 1, stride = 160> : tensor<40xf32> -> !pto.tile<1x40xf32>
      %3 = pto.tcolexpand %2 : !pto.tile<1x40xf32> -> !pto.tile<24x40xf32>
      scf.for %row = %c0 to %c2 step %c1 {
        %x_block = pto.tload %x[%row * 24, 0] descriptor <FP32, size_code = 5, lb0 = 1, lb1 = 24, stride = 256> : tensor<48x64xf32> -> !pto.tile<24x1xf32, left>
        %4 = pto.tmatmul %x_block, %w_block : !pto.tile<24x1xf32, left>, !pto.tile<1x40xf32, right> -> !pto.tile<24x40xf32, acc>
        %5 = scf.for %k = %c1 to %c64 step %c1 iter_args(%sum = %4) -> (!pto.tile<24x40xf32, acc>) {
          %x_block_1 = pto.tload %x[%row * 24, %k] descriptor <FP32, size_code = 5, lb0 = 1, lb1 = 24, stride = 256> : tensor<48x64xf32> -> !pto.tile<24x1xf32, left>
          %w_block_1 = pto.tload %w[%k, 0] descriptor <FP32, size_code = 5, lb0 = 40, lb1 = 1, stride = 160> : tensor<64x40xf32> -> !pto.tile<1x40xf32, right>
          %6 = pto.tmatmul_acc %x_block_1, %w_block_1 into %sum : !pto.tile<24x1xf32, left>, !pto.tile<1x40xf32, right> -> !pto.tile<24x40xf32, acc>
          scf.yield %6 : !pto.tile<24x40xf32, acc>
        }
        %7 = pto.tmov %5 : !pto.tile<24x40xf32, acc> -> !pto.tile<24x40xf32>
        %8 = pto.tmaxs %7, -10.0 : !pto.tile<24x40xf32>
        %9 = pto.tmins %8, 10.0 : !pto.tile<24x40xf32>
        %10 = pto.tmuls %9, 0.25 : !pto.tile<24x40xf32>
        %11 = pto.tmul %10, %10 : !pto.tile<24x40xf32>
        %12 = pto.tadds %11, 105.0 : !pto.tile<24x40xf32>
        %13 = pto.tmul %12, %11 : !pto.tile<24x40xf32>
        %14 = pto.tadds %13, 945.0 : !pto.tile<24x40xf32>
        %15 = pto.tmul %10, %14 : !pto.tile<24x40xf32>
        %16 = pto.tmuls %11, 15.0 : !pto.tile<24x40xf32>
        %17 = pto.tadds %16, 420.0 : !pto.tile<24x40xf32>
        %18 = pto.tmul %17, %11 : !pto.tile<24x40xf32>
        %19 = pto.tadds %18, 945.0 : !pto.tile<24x40xf32>
        %20 = pto.tdiv %15, %19 : !pto.tile<24x40xf32>
        %21 = pto.tadd %20, %20 : !pto.tile<24x40xf32>
        %22 = pto.tmul %20, %20 : !pto.tile<24x40xf32>
        %23 = pto.tadds %22, 1.0 : !pto.tile<24x40xf32>
        %24 = pto.tdiv %21, %23 : !pto.tile<24x40xf32>
        %25 = pto.tadd %24, %24 : !pto.tile<24x40xf32>
        %26 = pto.tmul %24, %24 : !pto.tile<24x40xf32>
        %27 = pto.tadds %26, 1.0 : !pto.tile<24x40xf32>
        %28 = pto.tdiv %25, %27 : !pto.tile<24x40xf32>
        %29 = pto.tadd %28, %3 : !pto.tile<24x40xf32>
        pto.tstore %29, %1[%row * 24, 0] descriptor <FP32, size_code = 8, lb0 = 40, lb1 = 24, stride = 160> : !pto.tile<24x40xf32> -> tensor<48x40xf32>
      } {pto.work_items}
    }
    %30 = tile.alloc : tensor<48x40xf32>
    pto.kernel (%row_1, %column_1) in [2, 1] {
      %31 = pto.tload %1[%row_1 * 24, 0] descriptor <FP32, size_code = 8, lb0 = 40, lb1 = 24, stride = 160> : tensor<48x40xf32> -> !pto.tile<24x40xf32>
      %32 = pto.trowmax %31 : !pto.tile<24x40xf32> -> !pto.tile<24x1xf32>
      %33 = pto.trowexpand %32 : !pto.tile<24x1xf32> -> !pto.tile<24x40xf32>
      %34 = pto.tsub %31, %33 : !pto.tile<24x40xf32>
      %35 = pto.texp %34 : !pto.tile<24x40xf32>
      %36 = pto.trowsum %35 : !pto.tile<24x40xf32> -> !pto.tile<24x1xf32>
      %37 = pto.trecip %36 : !pto.tile<24x1xf32>
      %38 = pto.trowexpand %37 : !pto.tile<24x1xf32> -> !pto.tile<24x40xf32>
      %39 = pto.tmul %35, %38 : !pto.tile<24x40xf32>
      pto.tstore %39, %30[%row_1 * 24, 0] descriptor <FP32, size_code = 8, lb0 = 40, lb1 = 24, stride = 160> : !pto.tile<24x40xf32> -> tensor<48x40xf32>
    }
    tile.free %1 : tensor<48x40xf32>
    func.return %30 : tensor<48x40xf32>
  }
}
