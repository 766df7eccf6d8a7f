"builtin.module"() ({
  "func.func"() <{sym_name = "main", function_type = (tensor<48x64xf32>, tensor<64x40xf32>) -> tensor<48x40xf32>}> ({
  ^bb0(%x: tensor<48x64xf32>, %w: tensor<64x40xf32>):
    %0 = "tile.constant"() <{value = dense<[-0.000000e+00, 0xFF800000, 0.000000e+00, 1.250000e-01, 2.500000e-01, 3.750000e-01, 5.000000e-01, 6.250000e-01, 7.500000e-01, 8.750000e-01, 1.000000e+00, 1.125000e+00, 1.250000e+00, 1.375000e+00, 1.500000e+00, 1.625000e+00, 1.750000e+00, 1.875000e+00, 2.000000e+00, 2.125000e+00, 2.250000e+00, 2.375000e+00, 2.500000e+00, 2.625000e+00, 2.750000e+00, 2.875000e+00, 3.000000e+00, 3.125000e+00, 3.250000e+00, 3.375000e+00, 3.500000e+00, 3.625000e+00, 3.750000e+00, 3.875000e+00, 4.000000e+00, 4.125000e+00, 4.250000e+00, 4.375000e+00, 4.500000e+00, 4.625000e+00]> : tensor<40xf32>}> : () -> tensor<40xf32>
    %1 = "tile.alloc"() : () -> tensor<48x40xf32>
    "pto.kernel"() <{counts = array<i64: 1>}> ({
    ^bb0(%column: index):
      %c0 = "arith.constant"() <{value = 0 : index}> : () -> index
      %c2 = "arith.constant"() <{value = 2 : index}> : () -> index
      %c64 = "arith.constant"() <{value = 64 : index}> : () -> index
      %c1 = "arith.constant"() <{value = 1 : index}> : () -> index
      %w_block = "pto.tload"(%w) <{index_map = affine_map<() -> (0, 0)>, descriptor = #pto.descriptor<FP32, size_code = 5, lb0 = 40, lb1 = 1, stride = 160>}> : (tensor<64x40xf32>) -> !pto.tile<1x40xf32, right>
      %2 = "pto.tload"(%0) <{index_map = affine_map<() -> (0)>, descriptor = #pto.descriptor<FP32, size_code = 5, lb0 = 40, lb1 = 1, stride = 160>}> : (tensor<40xf32>) -> !pto.tile<1x40xf32>
      %3 = "pto.tcolexpand"(%2) : (!pto.tile<1x40xf32>) -> !pto.tile<24x40xf32>
      "scf.for"(%c0, %c2, %c1) ({
      ^bb0(%row: index):
        %x_block = "pto.tload"(%x, %row) <{index_map = affine_map<(d0) -> ((d0 * 24), 0)>, descriptor = #pto.descriptor<FP32, size_code = 5, lb0 = 1, lb1 = 24, stride = 256>}> : (tensor<48x64xf32>, index) -> !pto.tile<24x1xf32, left>
        %4 = "pto.tmatmul"(%x_block, %w_block) : (!pto.tile<24x1xf32, left>, !pto.tile<1x40xf32, right>) -> !pto.tile<24x40xf32, acc>
        %5 = "scf.for"(%c1, %c64, %c1, %4) ({
        ^bb0(%k: index, %sum: !pto.tile<24x40xf32, acc>):
          %x_block_1 = "pto.tload"(%x, %row, %k) <{index_map = affine_map<(d0, d1) -> ((d0 * 24), d1)>, descriptor = #pto.descriptor<FP32, size_code = 5, lb0 = 1, lb1 = 24, stride = 256>}> : (tensor<48x64xf32>, index, index) -> !pto.tile<24x1xf32, left>
          %w_block_1 = "pto.tload"(%w, %k) <{index_map = affine_map<(d0) -> (d0, 0)>, descriptor = #pto.descriptor<FP32, size_code = 5, lb0 = 40, lb1 = 1, stride = 160>}> : (tensor<64x40xf32>, index) -> !pto.tile<1x40xf32, right>
          %6 = "pto.tmatmul_acc"(%sum, %x_block_1, %w_block_1) : (!pto.tile<24x40xf32, acc>, !pto.tile<24x1xf32, left>, !pto.tile<1x40xf32, right>) -> !pto.tile<24x40xf32, acc>
          "scf.yield"(%6) : (!pto.tile<24x40xf32, acc>) -> ()
        }) : (index, index, index, !pto.tile<24x40xf32, acc>) -> !pto.tile<24x40xf32, acc>
        %7 = "pto.tmov"(%5) : (!pto.tile<24x40xf32, acc>) -> !pto.tile<24x40xf32>
        %8 = "pto.tmaxs"(%7) <{scalar = -1.000000e+01 : f32}> : (!pto.tile<24x40xf32>) -> !pto.tile<24x40xf32>
        %9 = "pto.tmins"(%8) <{scalar = 1.000000e+01 : f32}> : (!pto.tile<24x40xf32>) -> !pto.tile<24x40xf32>
        %10 = "pto.tmuls"(%9) <{scalar = 2.500000e-01 : f32}> : (!pto.tile<24x40xf32>) -> !pto.tile<24x40xf32>
        %11 = "pto.tmul"(%10, %10) : (!pto.tile<24x40xf32>, !pto.tile<24x40xf32>) -> !pto.tile<24x40xf32>
        %12 = "pto.tadds"(%11) <{scalar = 1.050000e+02 : f32}> : (!pto.tile<24x40xf32>) -> !pto.tile<24x40xf32>
        %13 = "pto.tmul"(%12, %11) : (!pto.tile<24x40xf32>, !pto.tile<24x40xf32>) -> !pto.tile<24x40xf32>
        %14 = "pto.tadds"(%13) <{scalar = 9.450000e+02 : f32}> : (!pto.tile<24x40xf32>) -> !pto.tile<24x40xf32>
        %15 = "pto.tmul"(%10, %14) : (!pto.tile<24x40xf32>, !pto.tile<24x40xf32>) -> !pto.tile<24x40xf32>
        %16 = "pto.tmuls"(%11) <{scalar = 1.500000e+01 : f32}> : (!pto.tile<24x40xf32>) -> !pto.tile<24x40xf32>
        %17 = "pto.tadds"(%16) <{scalar = 4.200000e+02 : f32}> : (!pto.tile<24x40xf32>) -> !pto.tile<24x40xf32>
        %18 = "pto.tmul"(%17, %11) : (!pto.tile<24x40xf32>, !pto.tile<24x40xf32>) -> !pto.tile<24x40xf32>
        %19 = "pto.tadds"(%18) <{scalar = 9.450000e+02 : f32}> : (!pto.tile<24x40xf32>) -> !pto.tile<24x40xf32>
        %20 = "pto.tdiv"(%15, %19) : (!pto.tile<24x40xf32>, !pto.tile<24x40xf32>) -> !pto.tile<24x40xf32>
        %21 = "pto.tadd"(%20, %20) : (!pto.tile<24x40xf32>, !pto.tile<24x40xf32>) -> !pto.tile<24x40xf32>
        %22 = "pto.tmul"(%20, %20) : (!pto.tile<24x40xf32>, !pto.tile<24x40xf32>) -> !pto.tile<24x40xf32>
        %23 = "pto.tadds"(%22) <{scalar = 1.000000e+00 : f32}> : (!pto.tile<24x40xf32>) -> !pto.tile<24x40xf32>
        %24 = "pto.tdiv"(%21, %23) : (!pto.tile<24x40xf32>, !pto.tile<24x40xf32>) -> !pto.tile<24x40xf32>
        %25 = "pto.tadd"(%24, %24) : (!pto.tile<24x40xf32>, !pto.tile<24x40xf32>) -> !pto.tile<24x40xf32>
        %26 = "pto.tmul"(%24, %24) : (!pto.tile<24x40xf32>, !pto.tile<24x40xf32>) -> !pto.tile<24x40xf32>
        %27 = "pto.tadds"(%26) <{scalar = 1.000000e+00 : f32}> : (!pto.tile<24x40xf32>) -> !pto.tile<24x40xf32>
        %28 = "pto.tdiv"(%25, %27) : (!pto.tile<24x40xf32>, !pto.tile<24x40xf32>) -> !pto.tile<24x40xf32>
        %29 = "pto.tadd"(%28, %3) : (!pto.tile<24x40xf32>, !pto.tile<24x40xf32>) -> !pto.tile<24x40xf32>
        "pto.tstore"(%1, %29, %row) <{index_map = affine_map<(d0) -> ((d0 * 24), 0)>, descriptor = #pto.descriptor<FP32, size_code = 8, lb0 = 40, lb1 = 24, stride = 160>}> : (tensor<48x40xf32>, !pto.tile<24x40xf32>, index) -> ()
        "scf.yield"() : () -> ()
      }) {pto.work_items} : (index, index, index) -> ()
    }) : () -> ()
    %30 = "tile.alloc"() : () -> tensor<48x40xf32>
    "pto.kernel"() <{counts = array<i64: 2, 1>}> ({
    ^bb0(%row_1: index, %column_1: index):
      %31 = "pto.tload"(%1, %row_1) <{index_map = affine_map<(d0) -> ((d0 * 24), 0)>, descriptor = #pto.descriptor<FP32, size_code = 8, lb0 = 40, lb1 = 24, stride = 160>}> : (tensor<48x40xf32>, index) -> !pto.tile<24x40xf32>
      %32 = "pto.trowmax"(%31) : (!pto.tile<24x40xf32>) -> !pto.tile<24x1xf32>
      %33 = "pto.trowexpand"(%32) : (!pto.tile<24x1xf32>) -> !pto.tile<24x40xf32>
      %34 = "pto.tsub"(%31, %33) : (!pto.tile<24x40xf32>, !pto.tile<24x40xf32>) -> !pto.tile<24x40xf32>
      %35 = "pto.texp"(%34) : (!pto.tile<24x40xf32>) -> !pto.tile<24x40xf32>
      %36 = "pto.trowsum"(%35) : (!pto.tile<24x40xf32>) -> !pto.tile<24x1xf32>
      %37 = "pto.trecip"(%36) : (!pto.tile<24x1xf32>) -> !pto.tile<24x1xf32>
      %38 = "pto.trowexpand"(%37) : (!pto.tile<24x1xf32>) -> !pto.tile<24x40xf32>
      %39 = "pto.tmul"(%35, %38) : (!pto.tile<24x40xf32>, !pto.tile<24x40xf32>) -> !pto.tile<24x40xf32>
      "pto.tstore"(%30, %39, %row_1) <{index_map = affine_map<(d0) -> ((d0 * 24), 0)>, descriptor = #pto.descriptor<FP32, size_code = 8, lb0 = 40, lb1 = 24, stride = 160>}> : (tensor<48x40xf32>, !pto.tile<24x40xf32>, index) -> ()
    }) : () -> ()
    "tile.free"(%1) : (tensor<48x40xf32>) -> ()
    "func.return"(%30) : (tensor<48x40xf32>) -> ()
  }) : () -> ()
}) {tile.target = "pto"} : () -> ()
