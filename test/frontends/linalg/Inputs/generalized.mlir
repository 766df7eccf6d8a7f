#map = affine_map<(d0, d1) -> ()>
#map1 = affine_map<(d0, d1) -> (d0, d1)>
#map2 = affine_map<(d0, d1, d2) -> (d0, d2)>
#map3 = affine_map<(d0, d1, d2) -> (d2, d1)>
#map4 = affine_map<(d0, d1, d2) -> (d0, d1)>
#map5 = affine_map<(d0, d1, d2) -> (d1, d2)>
#map6 = affine_map<(d0, d1, d2) -> (d2, d0)>
#map7 = affine_map<(d0, d1, d2) -> (d2)>
#map8 = affine_map<(d0, d1, d2, d3) -> (d0, d1, d3)>
#map9 = affine_map<(d0, d1, d2, d3) -> (d0, d3, d2)>
#map10 = affine_map<(d0, d1, d2, d3) -> (d0, d1, d2)>
#map11 = affine_map<(d0, d1, d2, d3) -> (d3, d2)>
#map12 = affine_map<(d0, d1) -> (d1)>
#map13 = affine_map<(d0, d1) -> (d0)>
#map14 = affine_map<(d0, d1) -> (d1, d0)>
#map15 = affine_map<(d0) -> (d0)>
#map16 = affine_map<(d0) -> ()>
#map17 = affine_map<(d0, d1) -> (0, d1)>
#map18 = affine_map<(d0, d1, d2) -> (d0, d1, d2)>
#map19 = affine_map<(d0, d1, d2) -> (d1)>
#map20 = affine_map<(d0, d1, d2) -> (d1, d2, d0)>
module {
  func.func @matmul(%arg0: tensor<5x40xf32>, %arg1: tensor<40x33xf32>) -> tensor<5x33xf32> {
    %cst = arith.constant 0.000000e+00 : f32
    %0 = tensor.empty() : tensor<5x33xf32>
    %1 = linalg.generic {indexing_maps = [#map, #map1], iterator_types = ["parallel", "parallel"]} ins(%cst : f32) outs(%0 : tensor<5x33xf32>) {
    ^bb0(%in: f32, %out: f32):
      linalg.yield %in : f32
    } -> tensor<5x33xf32>
    %2 = linalg.generic {indexing_maps = [#map2, #map3, #map4], iterator_types = ["parallel", "parallel", "reduction"]} ins(%arg0, %arg1 : tensor<5x40xf32>, tensor<40x33xf32>) outs(%1 : tensor<5x33xf32>) {
    ^bb0(%in: f32, %in_0: f32, %out: f32):
      %3 = arith.mulf %in, %in_0 : f32
      %4 = arith.addf %out, %3 : f32
      linalg.yield %4 : f32
    } -> tensor<5x33xf32>
    return %2 : tensor<5x33xf32>
  }
  func.func @matmul_transposed(%arg0: tensor<8x8xf32>, %arg1: tensor<8x8xf32>, %arg2: tensor<8x8xf32>) -> (tensor<8x8xf32>, tensor<8x8xf32>) {
    %0 = linalg.generic {indexing_maps = [#map2, #map5, #map4], iterator_types = ["parallel", "parallel", "reduction"]} ins(%arg0, %arg1 : tensor<8x8xf32>, tensor<8x8xf32>) outs(%arg2 : tensor<8x8xf32>) {
    ^bb0(%in: f32, %in_0: f32, %out: f32):
      %2 = arith.mulf %in, %in_0 : f32
      %3 = arith.addf %out, %2 : f32
      linalg.yield %3 : f32
    } -> tensor<8x8xf32>
    %1 = linalg.generic {indexing_maps = [#map6, #map3, #map4], iterator_types = ["parallel", "parallel", "reduction"]} ins(%arg0, %arg1 : tensor<8x8xf32>, tensor<8x8xf32>) outs(%arg2 : tensor<8x8xf32>) {
    ^bb0(%in: f32, %in_0: f32, %out: f32):
      %2 = arith.mulf %in, %in_0 : f32
      %3 = arith.addf %out, %2 : f32
      linalg.yield %3 : f32
    } -> tensor<8x8xf32>
    return %0, %1 : tensor<8x8xf32>, tensor<8x8xf32>
  }
  func.func @matmul_broadcast(%arg0: tensor<7xf32>, %arg1: tensor<7x5xf32>, %arg2: tensor<3x5xf32>) -> tensor<3x5xf32> {
    %0 = linalg.generic {indexing_maps = [#map7, #map3, #map4], iterator_types = ["parallel", "parallel", "reduction"]} ins(%arg0, %arg1 : tensor<7xf32>, tensor<7x5xf32>) outs(%arg2 : tensor<3x5xf32>) {
    ^bb0(%in: f32, %in_0: f32, %out: f32):
      %1 = arith.mulf %in, %in_0 : f32
      %2 = arith.addf %out, %1 : f32
      linalg.yield %2 : f32
    } -> tensor<3x5xf32>
    return %0 : tensor<3x5xf32>
  }
  func.func @matmul_mixed(%arg0: tensor<5x40xbf16>, %arg1: tensor<40x33xbf16>) -> tensor<5x33xf32> {
    %cst = arith.constant dense<0.000000e+00> : tensor<5x33xf32>
    %0 = linalg.generic {indexing_maps = [#map2, #map3, #map4], iterator_types = ["parallel", "parallel", "reduction"]} ins(%arg0, %arg1 : tensor<5x40xbf16>, tensor<40x33xbf16>) outs(%cst : tensor<5x33xf32>) {
    ^bb0(%in: bf16, %in_0: bf16, %out: f32):
      %1 = arith.extf %in : bf16 to f32
      %2 = arith.extf %in_0 : bf16 to f32
      %3 = arith.mulf %1, %2 : f32
      %4 = arith.addf %out, %3 : f32
      linalg.yield %4 : f32
    } -> tensor<5x33xf32>
    return %0 : tensor<5x33xf32>
  }
  func.func @matmul_integers(%arg0: tensor<5x9xi8>, %arg1: tensor<9x3xi8>, %arg2: tensor<5x3xi32>) -> (tensor<5x3xi32>, tensor<5x3xi32>) {
    %0 = linalg.generic {indexing_maps = [#map2, #map3, #map4], iterator_types = ["parallel", "parallel", "reduction"]} ins(%arg0, %arg1 : tensor<5x9xi8>, tensor<9x3xi8>) outs(%arg2 : tensor<5x3xi32>) {
    ^bb0(%in: i8, %in_0: i8, %out: i32):
      %2 = arith.extsi %in : i8 to i32
      %3 = arith.extsi %in_0 : i8 to i32
      %4 = arith.muli %2, %3 : i32
      %5 = arith.addi %out, %4 : i32
      linalg.yield %5 : i32
    } -> tensor<5x3xi32>
    %1 = linalg.generic {indexing_maps = [#map2, #map3, #map4], iterator_types = ["parallel", "parallel", "reduction"]} ins(%arg0, %arg1 : tensor<5x9xi8>, tensor<9x3xi8>) outs(%arg2 : tensor<5x3xi32>) {
    ^bb0(%in: i8, %in_0: i8, %out: i32):
      %2 = arith.extui %in : i8 to i32
      %3 = arith.extui %in_0 : i8 to i32
      %4 = arith.muli %2, %3 : i32
      %5 = arith.addi %out, %4 : i32
      linalg.yield %5 : i32
    } -> tensor<5x3xi32>
    return %0, %1 : tensor<5x3xi32>, tensor<5x3xi32>
  }
  func.func @batch_matmul(%arg0: tensor<2x5x7xf32>, %arg1: tensor<2x7x3xf32>, %arg2: tensor<7x3xf32>, %arg3: tensor<2x5x3xf32>) -> (tensor<2x5x3xf32>, tensor<2x5x3xf32>) {
    %0 = linalg.generic {indexing_maps = [#map8, #map9, #map10], iterator_types = ["parallel", "parallel", "parallel", "reduction"]} ins(%arg0, %arg1 : tensor<2x5x7xf32>, tensor<2x7x3xf32>) outs(%arg3 : tensor<2x5x3xf32>) {
    ^bb0(%in: f32, %in_0: f32, %out: f32):
      %2 = arith.mulf %in, %in_0 : f32
      %3 = arith.addf %out, %2 : f32
      linalg.yield %3 : f32
    } -> tensor<2x5x3xf32>
    %1 = linalg.generic {indexing_maps = [#map8, #map11, #map10], iterator_types = ["parallel", "parallel", "parallel", "reduction"]} ins(%arg0, %arg2 : tensor<2x5x7xf32>, tensor<7x3xf32>) outs(%arg3 : tensor<2x5x3xf32>) {
    ^bb0(%in: f32, %in_0: f32, %out: f32):
      %2 = arith.mulf %in, %in_0 : f32
      %3 = arith.addf %out, %2 : f32
      linalg.yield %3 : f32
    } -> tensor<2x5x3xf32>
    return %0, %1 : tensor<2x5x3xf32>, tensor<2x5x3xf32>
  }
  func.func @vectors(%arg0: tensor<5x5xf32>, %arg1: tensor<5xf32>, %arg2: tensor<f32>) -> (tensor<f32>, tensor<5xf32>) {
    %0 = linalg.generic {indexing_maps = [#map1, #map12, #map13], iterator_types = ["parallel", "reduction"]} ins(%arg0, %arg1 : tensor<5x5xf32>, tensor<5xf32>) outs(%arg1 : tensor<5xf32>) {
    ^bb0(%in: f32, %in_0: f32, %out: f32):
      %4 = arith.mulf %in, %in_0 : f32
      %5 = arith.addf %out, %4 : f32
      linalg.yield %5 : f32
    } -> tensor<5xf32>
    %1 = linalg.generic {indexing_maps = [#map12, #map14, #map13], iterator_types = ["parallel", "reduction"]} ins(%arg1, %arg0 : tensor<5xf32>, tensor<5x5xf32>) outs(%arg1 : tensor<5xf32>) {
    ^bb0(%in: f32, %in_0: f32, %out: f32):
      %4 = arith.mulf %in, %in_0 : f32
      %5 = arith.addf %out, %4 : f32
      linalg.yield %5 : f32
    } -> tensor<5xf32>
    %2 = linalg.generic {indexing_maps = [#map15, #map15, #map16], iterator_types = ["reduction"]} ins(%0, %1 : tensor<5xf32>, tensor<5xf32>) outs(%arg2 : tensor<f32>) {
    ^bb0(%in: f32, %in_0: f32, %out: f32):
      %4 = arith.mulf %in, %in_0 : f32
      %5 = arith.addf %out, %4 : f32
      linalg.yield %5 : f32
    } -> tensor<f32>
    %3 = linalg.generic {indexing_maps = [#map14, #map12, #map13], iterator_types = ["parallel", "reduction"]} ins(%arg0, %0 : tensor<5x5xf32>, tensor<5xf32>) outs(%arg1 : tensor<5xf32>) {
    ^bb0(%in: f32, %in_0: f32, %out: f32):
      %4 = arith.mulf %in, %in_0 : f32
      %5 = arith.addf %out, %4 : f32
      linalg.yield %5 : f32
    } -> tensor<5xf32>
    return %2, %3 : tensor<f32>, tensor<5xf32>
  }
  func.func @named(%arg0: tensor<3x5xf32>, %arg1: tensor<3x5xf32>, %arg2: tensor<3x5xi1>) -> tensor<3x5xf32> {
    %cst = arith.constant 1.000000e+00 : f32
    %0 = tensor.empty() : tensor<3x5xf32>
    %1 = linalg.generic {indexing_maps = [#map1, #map1], iterator_types = ["parallel", "parallel"]} ins(%arg0 : tensor<3x5xf32>) outs(%0 : tensor<3x5xf32>) {
    ^bb0(%in: f32, %out: f32):
      %18 = math.absf %in : f32
      linalg.yield %18 : f32
    } -> tensor<3x5xf32>
    %2 = linalg.generic {indexing_maps = [#map1, #map1], iterator_types = ["parallel", "parallel"]} ins(%1 : tensor<3x5xf32>) outs(%0 : tensor<3x5xf32>) {
    ^bb0(%in: f32, %out: f32):
      %18 = math.sqrt %in : f32
      linalg.yield %18 : f32
    } -> tensor<3x5xf32>
    %3 = linalg.generic {indexing_maps = [#map1, #map1], iterator_types = ["parallel", "parallel"]} ins(%arg1 : tensor<3x5xf32>) outs(%0 : tensor<3x5xf32>) {
    ^bb0(%in: f32, %out: f32):
      %18 = math.exp %in : f32
      linalg.yield %18 : f32
    } -> tensor<3x5xf32>
    %4 = linalg.generic {indexing_maps = [#map1, #map1, #map1], iterator_types = ["parallel", "parallel"]} ins(%2, %3 : tensor<3x5xf32>, tensor<3x5xf32>) outs(%0 : tensor<3x5xf32>) {
    ^bb0(%in: f32, %in_0: f32, %out: f32):
      %18 = arith.addf %in, %in_0 : f32
      linalg.yield %18 : f32
    } -> tensor<3x5xf32>
    %5 = linalg.generic {indexing_maps = [#map1, #map1], iterator_types = ["parallel", "parallel"]} ins(%4 : tensor<3x5xf32>) outs(%0 : tensor<3x5xf32>) {
    ^bb0(%in: f32, %out: f32):
      %18 = math.log %in : f32
      linalg.yield %18 : f32
    } -> tensor<3x5xf32>
    %6 = linalg.generic {indexing_maps = [#map1, #map1], iterator_types = ["parallel", "parallel"]} ins(%4 : tensor<3x5xf32>) outs(%0 : tensor<3x5xf32>) {
    ^bb0(%in: f32, %out: f32):
      %18 = math.rsqrt %in : f32
      linalg.yield %18 : f32
    } -> tensor<3x5xf32>
    %7 = linalg.generic {indexing_maps = [#map1, #map1, #map1], iterator_types = ["parallel", "parallel"]} ins(%5, %6 : tensor<3x5xf32>, tensor<3x5xf32>) outs(%0 : tensor<3x5xf32>) {
    ^bb0(%in: f32, %in_0: f32, %out: f32):
      %18 = arith.divf %in, %in_0 : f32
      linalg.yield %18 : f32
    } -> tensor<3x5xf32>
    %8 = linalg.generic {indexing_maps = [#map1, #map1], iterator_types = ["parallel", "parallel"]} ins(%7 : tensor<3x5xf32>) outs(%0 : tensor<3x5xf32>) {
    ^bb0(%in: f32, %out: f32):
      %18 = math.tanh %in : f32
      linalg.yield %18 : f32
    } -> tensor<3x5xf32>
    %9 = linalg.generic {indexing_maps = [#map1, #map1], iterator_types = ["parallel", "parallel"]} ins(%3 : tensor<3x5xf32>) outs(%0 : tensor<3x5xf32>) {
    ^bb0(%in: f32, %out: f32):
      %18 = arith.divf %cst, %in : f32
      linalg.yield %18 : f32
    } -> tensor<3x5xf32>
    %10 = linalg.generic {indexing_maps = [#map1, #map1, #map1], iterator_types = ["parallel", "parallel"]} ins(%8, %9 : tensor<3x5xf32>, tensor<3x5xf32>) outs(%0 : tensor<3x5xf32>) {
    ^bb0(%in: f32, %in_0: f32, %out: f32):
      %18 = arith.subf %in, %in_0 : f32
      linalg.yield %18 : f32
    } -> tensor<3x5xf32>
    %11 = linalg.generic {indexing_maps = [#map1, #map1], iterator_types = ["parallel", "parallel"]} ins(%10 : tensor<3x5xf32>) outs(%0 : tensor<3x5xf32>) {
    ^bb0(%in: f32, %out: f32):
      %18 = arith.negf %in : f32
      linalg.yield %18 : f32
    } -> tensor<3x5xf32>
    %12 = linalg.generic {indexing_maps = [#map1, #map1], iterator_types = ["parallel", "parallel"]} ins(%arg1 : tensor<3x5xf32>) outs(%0 : tensor<3x5xf32>) {
    ^bb0(%in: f32, %out: f32):
      %18 = arith.mulf %in, %in : f32
      linalg.yield %18 : f32
    } -> tensor<3x5xf32>
    %13 = linalg.generic {indexing_maps = [#map1, #map1, #map1], iterator_types = ["parallel", "parallel"]} ins(%11, %12 : tensor<3x5xf32>, tensor<3x5xf32>) outs(%0 : tensor<3x5xf32>) {
    ^bb0(%in: f32, %in_0: f32, %out: f32):
      %18 = arith.maximumf %in, %in_0 : f32
      linalg.yield %18 : f32
    } -> tensor<3x5xf32>
    %14 = linalg.generic {indexing_maps = [#map1, #map1, #map1], iterator_types = ["parallel", "parallel"]} ins(%11, %arg0 : tensor<3x5xf32>, tensor<3x5xf32>) outs(%0 : tensor<3x5xf32>) {
    ^bb0(%in: f32, %in_0: f32, %out: f32):
      %18 = arith.minimumf %in, %in_0 : f32
      linalg.yield %18 : f32
    } -> tensor<3x5xf32>
    %15 = linalg.generic {indexing_maps = [#map1, #map1, #map1, #map1], iterator_types = ["parallel", "parallel"]} ins(%arg2, %13, %14 : tensor<3x5xi1>, tensor<3x5xf32>, tensor<3x5xf32>) outs(%0 : tensor<3x5xf32>) {
    ^bb0(%in: i1, %in_0: f32, %in_1: f32, %out: f32):
      %18 = arith.select %in, %in_0, %in_1 : f32
      linalg.yield %18 : f32
    } -> tensor<3x5xf32>
    %16 = linalg.generic {indexing_maps = [#map1, #map1, #map1], iterator_types = ["parallel", "parallel"]} ins(%15, %arg0 : tensor<3x5xf32>, tensor<3x5xf32>) outs(%0 : tensor<3x5xf32>) {
    ^bb0(%in: f32, %in_0: f32, %out: f32):
      %18 = arith.mulf %in, %in_0 : f32
      linalg.yield %18 : f32
    } -> tensor<3x5xf32>
    %17 = linalg.generic {indexing_maps = [#map1, #map1], iterator_types = ["parallel", "parallel"]} ins(%16 : tensor<3x5xf32>) outs(%0 : tensor<3x5xf32>) {
    ^bb0(%in: f32, %out: f32):
      linalg.yield %in : f32
    } -> tensor<3x5xf32>
    return %17 : tensor<3x5xf32>
  }
  func.func @elementwise(%arg0: tensor<3x5xf32>, %arg1: tensor<5xf32>) -> (tensor<3x5xf32>, tensor<3x5xf32>) {
    %0 = tensor.empty() : tensor<3x5xf32>
    %1 = linalg.generic {indexing_maps = [#map1, #map1], iterator_types = ["parallel", "parallel"]} ins(%arg0 : tensor<3x5xf32>) outs(%0 : tensor<3x5xf32>) {
    ^bb0(%in: f32, %out: f32):
      %7 = math.exp %in : f32
      linalg.yield %7 : f32
    } -> tensor<3x5xf32>
    %2 = linalg.generic {indexing_maps = [#map1, #map12, #map1], iterator_types = ["parallel", "parallel"]} ins(%1, %arg1 : tensor<3x5xf32>, tensor<5xf32>) outs(%0 : tensor<3x5xf32>) {
    ^bb0(%in: f32, %in_0: f32, %out: f32):
      %7 = arith.maximumf %in, %in_0 : f32
      linalg.yield %7 : f32
    } -> tensor<3x5xf32>
    %3 = linalg.generic {indexing_maps = [#map1, #map1, #map1], iterator_types = ["parallel", "parallel"]} ins(%2, %arg0 : tensor<3x5xf32>, tensor<3x5xf32>) outs(%0 : tensor<3x5xf32>) {
    ^bb0(%in: f32, %in_0: f32, %out: f32):
      %7 = arith.subf %in, %in_0 : f32
      linalg.yield %7 : f32
    } -> tensor<3x5xf32>
    %4 = linalg.generic {indexing_maps = [#map1, #map1, #map1], iterator_types = ["parallel", "parallel"]} ins(%3, %arg0 : tensor<3x5xf32>, tensor<3x5xf32>) outs(%0 : tensor<3x5xf32>) {
    ^bb0(%in: f32, %in_0: f32, %out: f32):
      %7 = arith.mulf %in, %in_0 fastmath<fast> : f32
      %8 = arith.subf %in_0, %7 : f32
      linalg.yield %8 : f32
    } -> tensor<3x5xf32>
    %5 = math.tanh %4 : tensor<3x5xf32>
    %6 = arith.addf %5, %arg0 : tensor<3x5xf32>
    return %4, %6 : tensor<3x5xf32>, tensor<3x5xf32>
  }
  func.func @generic(%arg0: tensor<5x3xf32>, %arg1: tensor<1x5xbf16>) -> (tensor<3x5xf32>, tensor<3x5xi32>) {
    %cst = arith.constant 0xFF800000 : f32
    %cst_0 = arith.constant 2.000000e+00 : f32
    %0 = tensor.empty() : tensor<3x5xf32>
    %1 = tensor.empty() : tensor<3x5xi32>
    %2:2 = linalg.generic {indexing_maps = [#map14, #map17, #map1, #map1], iterator_types = ["parallel", "parallel"]} ins(%arg0, %arg1 : tensor<5x3xf32>, tensor<1x5xbf16>) outs(%0, %1 : tensor<3x5xf32>, tensor<3x5xi32>) {
    ^bb0(%in: f32, %in_1: bf16, %out: f32, %out_2: i32):
      %3 = arith.extf %in_1 : bf16 to f32
      %4 = math.powf %in, %cst_0 : f32
      %5 = arith.addf %4, %3 : f32
      %6 = linalg.index 0 : index
      %7 = linalg.index 1 : index
      %8 = arith.cmpi ule, %7, %6 : index
      %9 = arith.select %8, %5, %cst : f32
      %10 = arith.cmpf ugt, %in, %3 : f32
      %11 = arith.extui %10 : i1 to i32
      %12 = arith.index_cast %7 : index to i32
      %13 = arith.muli %11, %12 : i32
      linalg.yield %9, %13 : f32, i32
    } -> (tensor<3x5xf32>, tensor<3x5xi32>)
    return %2#0, %2#1 : tensor<3x5xf32>, tensor<3x5xi32>
  }
  func.func @reduce(%arg0: tensor<3x4x5xf32>, %arg1: tensor<4xf32>) -> (tensor<4xf32>, tensor<3x5xf32>, tensor<3x4xf32>) {
    %cst = arith.constant dense<1.000000e+00> : tensor<3x4xf32>
    %cst_0 = arith.constant dense<0xFF800000> : tensor<3x5xf32>
    %0 = linalg.generic {indexing_maps = [#map18, #map19], iterator_types = ["reduction", "parallel", "reduction"]} ins(%arg0 : tensor<3x4x5xf32>) outs(%arg1 : tensor<4xf32>) {
    ^bb0(%in: f32, %out: f32):
      %3 = arith.addf %out, %in : f32
      linalg.yield %3 : f32
    } -> tensor<4xf32>
    %1 = linalg.generic {indexing_maps = [#map18, #map2], iterator_types = ["parallel", "reduction", "parallel"]} ins(%arg0 : tensor<3x4x5xf32>) outs(%cst_0 : tensor<3x5xf32>) {
    ^bb0(%in: f32, %out: f32):
      %3 = arith.maximumf %out, %in : f32
      linalg.yield %3 : f32
    } -> tensor<3x5xf32>
    %2 = linalg.generic {indexing_maps = [#map18, #map4], iterator_types = ["parallel", "parallel", "reduction"]} ins(%arg0 : tensor<3x4x5xf32>) outs(%cst : tensor<3x4xf32>) {
    ^bb0(%in: f32, %out: f32):
      %3 = math.absf %in : f32
      %4 = arith.addf %3, %out : f32
      linalg.yield %4 : f32
    } -> tensor<3x4xf32>
    return %0, %1, %2 : tensor<4xf32>, tensor<3x5xf32>, tensor<3x4xf32>
  }
  func.func @rearrange(%arg0: tensor<3x5xf32>) -> tensor<5x3x4xf32> {
    %0 = tensor.empty() : tensor<3x4x5xf32>
    %1 = linalg.generic {indexing_maps = [#map2, #map18], iterator_types = ["parallel", "parallel", "parallel"]} ins(%arg0 : tensor<3x5xf32>) outs(%0 : tensor<3x4x5xf32>) {
    ^bb0(%in: f32, %out: f32):
      linalg.yield %in : f32
    } -> tensor<3x4x5xf32>
    %2 = tensor.empty() : tensor<5x3x4xf32>
    %3 = linalg.generic {indexing_maps = [#map20, #map18], iterator_types = ["parallel", "parallel", "parallel"]} ins(%1 : tensor<3x4x5xf32>) outs(%2 : tensor<5x3x4xf32>) {
    ^bb0(%in: f32, %out: f32):
      linalg.yield %in : f32
    } -> tensor<5x3x4xf32>
    return %3 : tensor<5x3x4xf32>
  }
  func.func @softmax(%arg0: tensor<3x5xf32>) -> (tensor<3x5xf32>, tensor<3x5xf32>) {
    %0 = tensor.empty() : tensor<3x5xf32>
    %1 = linalg.softmax dimension(0) ins(%arg0 : tensor<3x5xf32>) outs(%0 : tensor<3x5xf32>) -> tensor<3x5xf32>
    %2 = linalg.softmax dimension(1) ins(%arg0 : tensor<3x5xf32>) outs(%0 : tensor<3x5xf32>) -> tensor<3x5xf32>
    return %1, %2 : tensor<3x5xf32>, tensor<3x5xf32>
  }
  func.func @pack(%arg0: tensor<64x96xbf16>, %arg1: tensor<40x70xf32>) -> (tensor<2x3x32x32xbf16>, tensor<3x2x32x32xf32>) {
    %cst = arith.constant 7.000000e+00 : f32
    %0 = tensor.empty() : tensor<2x3x32x32xbf16>
    %pack = linalg.pack %arg0 inner_dims_pos = [0, 1] inner_tiles = [32, 32] into %0 : tensor<64x96xbf16> -> tensor<2x3x32x32xbf16>
    %1 = tensor.empty() : tensor<3x2x32x32xf32>
    %pack_0 = linalg.pack %arg1 padding_value(%cst : f32) outer_dims_perm = [1, 0] inner_dims_pos = [1, 0] inner_tiles = [32, 32] into %1 : tensor<40x70xf32> -> tensor<3x2x32x32xf32>
    return %pack, %pack_0 : tensor<2x3x32x32xbf16>, tensor<3x2x32x32xf32>
  }
  func.func @unpack(%arg0: tensor<3x2x32x32xf32>) -> (tensor<96x64xf32>, tensor<40x70xf32>) {
    %0 = tensor.empty() : tensor<96x64xf32>
    %unpack = linalg.unpack %arg0 inner_dims_pos = [0, 1] inner_tiles = [32, 32] into %0 : tensor<3x2x32x32xf32> -> tensor<96x64xf32>
    %1 = tensor.empty() : tensor<40x70xf32>
    %unpack_0 = linalg.unpack %arg0 outer_dims_perm = [1, 0] inner_dims_pos = [0, 1] inner_tiles = [32, 32] into %1 : tensor<3x2x32x32xf32> -> tensor<40x70xf32>
    return %unpack, %unpack_0 : tensor<96x64xf32>, tensor<40x70xf32>
  }
  func.func @tensors(%arg0: tensor<6x10xf32>) -> (tensor<4x5xf32>, tensor<6x10xf32>, tensor<7x13xf32>) {
    %cst = arith.constant 2.000000e+00 : f32
    %cst_0 = arith.constant dense<[[1.500000e+00, -0.000000e+00, 0x4CEB79A3, 0xFF800000, 0x7FC00000]]> : tensor<1x5xf32>
    %expanded = tensor.expand_shape %arg0 [[0], [1, 2]] output_shape [6, 2, 5] : tensor<6x10xf32> into tensor<6x2x5xf32>
    %collapsed = tensor.collapse_shape %expanded [[0, 1], [2]] : tensor<6x2x5xf32> into tensor<12x5xf32>
    %extracted_slice = tensor.extract_slice %collapsed[1, 0] [3, 5] [4, 1] : tensor<12x5xf32> to tensor<3x5xf32>
    %concat = tensor.concat dim(0) %extracted_slice, %cst_0 : (tensor<3x5xf32>, tensor<1x5xf32>) -> tensor<4x5xf32>
    %extracted_slice_1 = tensor.extract_slice %arg0[5, 2] [1, 4] [1, 2] : tensor<6x10xf32> to tensor<4xf32>
    %inserted_slice = tensor.insert_slice %extracted_slice_1 into %arg0[1, 3] [4, 1] [1, 1] : tensor<4xf32> into tensor<6x10xf32>
    %padded = tensor.pad %arg0 low[1, 1] high[0, 2] {
    ^bb0(%arg1: index, %arg2: index):
      tensor.yield %cst : f32
    } : tensor<6x10xf32> to tensor<7x13xf32>
    return %concat, %inserted_slice, %padded : tensor<4x5xf32>, tensor<6x10xf32>, tensor<7x13xf32>
  }
  func.func @layer_norm(%arg0: tensor<40x96xf32>) -> tensor<40x96xf32> {
    %cst = arith.constant dense<0.000000e+00> : tensor<40xf32>
    %cst_0 = arith.constant dense<9.600000e+01> : tensor<40xf32>
    %cst_1 = arith.constant dense<5.000000e-01> : tensor<40xf32>
    %0 = linalg.generic {indexing_maps = [#map1, #map13], iterator_types = ["parallel", "reduction"]} ins(%arg0 : tensor<40x96xf32>) outs(%cst : tensor<40xf32>) {
    ^bb0(%in: f32, %out: f32):
      %11 = arith.addf %out, %in : f32
      linalg.yield %11 : f32
    } -> tensor<40xf32>
    %1 = linalg.generic {indexing_maps = [#map15, #map15, #map15], iterator_types = ["parallel"]} ins(%0, %cst_0 : tensor<40xf32>, tensor<40xf32>) outs(%cst : tensor<40xf32>) {
    ^bb0(%in: f32, %in_2: f32, %out: f32):
      %11 = arith.divf %in, %in_2 : f32
      linalg.yield %11 : f32
    } -> tensor<40xf32>
    %2 = linalg.generic {indexing_maps = [#map13, #map1], iterator_types = ["parallel", "parallel"]} ins(%1 : tensor<40xf32>) outs(%arg0 : tensor<40x96xf32>) {
    ^bb0(%in: f32, %out: f32):
      linalg.yield %in : f32
    } -> tensor<40x96xf32>
    %3 = linalg.generic {indexing_maps = [#map1, #map1, #map1], iterator_types = ["parallel", "parallel"]} ins(%arg0, %2 : tensor<40x96xf32>, tensor<40x96xf32>) outs(%arg0 : tensor<40x96xf32>) {
    ^bb0(%in: f32, %in_2: f32, %out: f32):
      %11 = arith.subf %in, %in_2 : f32
      linalg.yield %11 : f32
    } -> tensor<40x96xf32>
    %4 = linalg.generic {indexing_maps = [#map1, #map1], iterator_types = ["parallel", "parallel"]} ins(%3 : tensor<40x96xf32>) outs(%arg0 : tensor<40x96xf32>) {
    ^bb0(%in: f32, %out: f32):
      %11 = arith.mulf %in, %in : f32
      linalg.yield %11 : f32
    } -> tensor<40x96xf32>
    %5 = linalg.generic {indexing_maps = [#map1, #map13], iterator_types = ["parallel", "reduction"]} ins(%4 : tensor<40x96xf32>) outs(%cst : tensor<40xf32>) {
    ^bb0(%in: f32, %out: f32):
      %11 = arith.addf %out, %in : f32
      linalg.yield %11 : f32
    } -> tensor<40xf32>
    %6 = linalg.generic {indexing_maps = [#map15, #map15, #map15], iterator_types = ["parallel"]} ins(%5, %cst_0 : tensor<40xf32>, tensor<40xf32>) outs(%cst : tensor<40xf32>) {
    ^bb0(%in: f32, %in_2: f32, %out: f32):
      %11 = arith.divf %in, %in_2 : f32
      linalg.yield %11 : f32
    } -> tensor<40xf32>
    %7 = linalg.generic {indexing_maps = [#map15, #map15, #map15], iterator_types = ["parallel"]} ins(%6, %cst_1 : tensor<40xf32>, tensor<40xf32>) outs(%cst : tensor<40xf32>) {
    ^bb0(%in: f32, %in_2: f32, %out: f32):
      %11 = arith.addf %in, %in_2 : f32
      linalg.yield %11 : f32
    } -> tensor<40xf32>
    %8 = linalg.generic {indexing_maps = [#map15, #map15], iterator_types = ["parallel"]} ins(%7 : tensor<40xf32>) outs(%cst : tensor<40xf32>) {
    ^bb0(%in: f32, %out: f32):
      %11 = math.rsqrt %in : f32
      linalg.yield %11 : f32
    } -> tensor<40xf32>
    %9 = linalg.generic {indexing_maps = [#map13, #map1], iterator_types = ["parallel", "parallel"]} ins(%8 : tensor<40xf32>) outs(%arg0 : tensor<40x96xf32>) {
    ^bb0(%in: f32, %out: f32):
      linalg.yield %in : f32
    } -> tensor<40x96xf32>
    %10 = linalg.generic {indexing_maps = [#map1, #map1, #map1], iterator_types = ["parallel", "parallel"]} ins(%3, %9 : tensor<40x96xf32>, tensor<40x96xf32>) outs(%arg0 : tensor<40x96xf32>) {
    ^bb0(%in: f32, %in_2: f32, %out: f32):
      %11 = arith.mulf %in, %in_2 : f32
      linalg.yield %11 : f32
    } -> tensor<40x96xf32>
    return %10 : tensor<40x96xf32>
  }
  func.func @long_mask(%arg0: tensor<10x13xf32>) -> tensor<10x13xf32> {
    %cst = arith.constant dense<"0x0160001C8007F0017EC01FF807FFE17F00"> : tensor<10x13xi1>
    %cst_0 = arith.constant dense<0.000000e+00> : tensor<10x13xf32>
    %0 = linalg.generic {indexing_maps = [#map1, #map1, #map1, #map1], iterator_types = ["parallel", "parallel"]} ins(%cst, %arg0, %cst_0 : tensor<10x13xi1>, tensor<10x13xf32>, tensor<10x13xf32>) outs(%arg0 : tensor<10x13xf32>) {
    ^bb0(%in: i1, %in_1: f32, %in_2: f32, %out: f32):
      %1 = arith.select %in, %in_1, %in_2 : f32
      linalg.yield %1 : f32
    } -> tensor<10x13xf32>
    return %0 : tensor<10x13xf32>
  }
}

