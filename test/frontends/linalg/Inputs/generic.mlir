#map = affine_map<(d0, d1, d2) -> (d0, d2)>
#map1 = affine_map<(d0, d1, d2) -> (d2, d1)>
#map2 = affine_map<(d0, d1, d2) -> (d0, d1)>
#map3 = affine_map<(d0, d1, d2) -> (d1, d2)>
#map4 = affine_map<(d0, d1, d2) -> (d2, d0)>
#map5 = affine_map<(d0, d1, d2) -> (d2)>
#map6 = affine_map<(d0, d1, d2, d3) -> (d0, d1, d3)>
#map7 = affine_map<(d0, d1, d2, d3) -> (d0, d3, d2)>
#map8 = affine_map<(d0, d1, d2, d3) -> (d0, d1, d2)>
#map9 = affine_map<(d0, d1, d2, d3) -> (d3, d2)>
#map10 = affine_map<(d0, d1) -> (d0, d1)>
#map11 = affine_map<(d0, d1) -> (d1)>
#map12 = affine_map<(d0, d1) -> (d0)>
#map13 = affine_map<(d0, d1) -> (d1, d0)>
#map14 = affine_map<(d0) -> (d0)>
#map15 = affine_map<(d0) -> ()>
#map16 = affine_map<(d0, d1) -> (0, d1)>
"builtin.module"() ({
  "func.func"() <{function_type = (tensor<5x40xf32>, tensor<40x33xf32>) -> tensor<5x33xf32>, sym_name = "matmul"}> ({
  ^bb0(%arg138: tensor<5x40xf32>, %arg139: tensor<40x33xf32>):
    %140 = "arith.constant"() <{value = 0.000000e+00 : f32}> : () -> f32
    %141 = "tensor.empty"() : () -> tensor<5x33xf32>
    %142 = "linalg.fill"(%140, %141) <{operandSegmentSizes = array<i32: 1, 1>}> ({
    ^bb0(%arg143: f32, %arg144: f32):
      "linalg.yield"(%arg143) : (f32) -> ()
    }) : (f32, tensor<5x33xf32>) -> tensor<5x33xf32>
    %143 = "linalg.matmul"(%arg138, %arg139, %142) <{indexing_maps = [#map, #map1, #map2], operandSegmentSizes = array<i32: 2, 1>}> ({
    ^bb0(%arg140: f32, %arg141: f32, %arg142: f32):
      %144 = "arith.mulf"(%arg140, %arg141) <{fastmath = #arith.fastmath<none>}> : (f32, f32) -> f32
      %145 = "arith.addf"(%arg142, %144) <{fastmath = #arith.fastmath<none>}> : (f32, f32) -> f32
      "linalg.yield"(%145) : (f32) -> ()
    }) : (tensor<5x40xf32>, tensor<40x33xf32>, tensor<5x33xf32>) -> tensor<5x33xf32>
    "func.return"(%143) : (tensor<5x33xf32>) -> ()
  }) : () -> ()
  "func.func"() <{function_type = (tensor<8x8xf32>, tensor<8x8xf32>, tensor<8x8xf32>) -> (tensor<8x8xf32>, tensor<8x8xf32>), sym_name = "matmul_transposed"}> ({
  ^bb0(%arg129: tensor<8x8xf32>, %arg130: tensor<8x8xf32>, %arg131: tensor<8x8xf32>):
    %134 = "linalg.matmul"(%arg129, %arg130, %arg131) <{indexing_maps = [#map, #map3, #map2], operandSegmentSizes = array<i32: 2, 1>}> ({
    ^bb0(%arg135: f32, %arg136: f32, %arg137: f32):
      %138 = "arith.mulf"(%arg135, %arg136) <{fastmath = #arith.fastmath<none>}> : (f32, f32) -> f32
      %139 = "arith.addf"(%arg137, %138) <{fastmath = #arith.fastmath<none>}> : (f32, f32) -> f32
      "linalg.yield"(%139) : (f32) -> ()
    }) : (tensor<8x8xf32>, tensor<8x8xf32>, tensor<8x8xf32>) -> tensor<8x8xf32>
    %135 = "linalg.matmul"(%arg129, %arg130, %arg131) <{indexing_maps = [#map4, #map1, #map2], operandSegmentSizes = array<i32: 2, 1>}> ({
    ^bb0(%arg132: f32, %arg133: f32, %arg134: f32):
      %136 = "arith.mulf"(%arg132, %arg133) <{fastmath = #arith.fastmath<none>}> : (f32, f32) -> f32
      %137 = "arith.addf"(%arg134, %136) <{fastmath = #arith.fastmath<none>}> : (f32, f32) -> f32
      "linalg.yield"(%137) : (f32) -> ()
    }) : (tensor<8x8xf32>, tensor<8x8xf32>, tensor<8x8xf32>) -> tensor<8x8xf32>
    "func.return"(%134, %135) : (tensor<8x8xf32>, tensor<8x8xf32>) -> ()
  }) : () -> ()
  "func.func"() <{function_type = (tensor<7xf32>, tensor<7x5xf32>, tensor<3x5xf32>) -> tensor<3x5xf32>, sym_name = "matmul_broadcast"}> ({
  ^bb0(%arg123: tensor<7xf32>, %arg124: tensor<7x5xf32>, %arg125: tensor<3x5xf32>):
    %131 = "linalg.matmul"(%arg123, %arg124, %arg125) <{indexing_maps = [#map5, #map1, #map2], operandSegmentSizes = array<i32: 2, 1>}> ({
    ^bb0(%arg126: f32, %arg127: f32, %arg128: f32):
      %132 = "arith.mulf"(%arg126, %arg127) <{fastmath = #arith.fastmath<none>}> : (f32, f32) -> f32
      %133 = "arith.addf"(%arg128, %132) <{fastmath = #arith.fastmath<none>}> : (f32, f32) -> f32
      "linalg.yield"(%133) : (f32) -> ()
    }) : (tensor<7xf32>, tensor<7x5xf32>, tensor<3x5xf32>) -> tensor<3x5xf32>
    "func.return"(%131) : (tensor<3x5xf32>) -> ()
  }) : () -> ()
  "func.func"() <{function_type = (tensor<5x40xbf16>, tensor<40x33xbf16>) -> tensor<5x33xf32>, sym_name = "matmul_mixed"}> ({
  ^bb0(%arg118: tensor<5x40xbf16>, %arg119: tensor<40x33xbf16>):
    %125 = "arith.constant"() <{value = dense<0.000000e+00> : tensor<5x33xf32>}> : () -> tensor<5x33xf32>
    %126 = "linalg.matmul"(%arg118, %arg119, %125) <{indexing_maps = [#map, #map1, #map2], operandSegmentSizes = array<i32: 2, 1>}> ({
    ^bb0(%arg120: bf16, %arg121: bf16, %arg122: f32):
      %127 = "arith.extf"(%arg120) : (bf16) -> f32
      %128 = "arith.extf"(%arg121) : (bf16) -> f32
      %129 = "arith.mulf"(%127, %128) <{fastmath = #arith.fastmath<none>}> : (f32, f32) -> f32
      %130 = "arith.addf"(%arg122, %129) <{fastmath = #arith.fastmath<none>}> : (f32, f32) -> f32
      "linalg.yield"(%130) : (f32) -> ()
    }) : (tensor<5x40xbf16>, tensor<40x33xbf16>, tensor<5x33xf32>) -> tensor<5x33xf32>
    "func.return"(%126) : (tensor<5x33xf32>) -> ()
  }) : () -> ()
  "func.func"() <{function_type = (tensor<5x9xi8>, tensor<9x3xi8>, tensor<5x3xi32>) -> (tensor<5x3xi32>, tensor<5x3xi32>), sym_name = "matmul_integers"}> ({
  ^bb0(%arg109: tensor<5x9xi8>, %arg110: tensor<9x3xi8>, %arg111: tensor<5x3xi32>):
    %115 = "linalg.matmul"(%arg109, %arg110, %arg111) <{indexing_maps = [#map, #map1, #map2], operandSegmentSizes = array<i32: 2, 1>}> ({
    ^bb0(%arg115: i8, %arg116: i8, %arg117: i32):
      %121 = "arith.extsi"(%arg115) : (i8) -> i32
      %122 = "arith.extsi"(%arg116) : (i8) -> i32
      %123 = "arith.muli"(%121, %122) <{overflowFlags = #arith.overflow<none>}> : (i32, i32) -> i32
      %124 = "arith.addi"(%arg117, %123) <{overflowFlags = #arith.overflow<none>}> : (i32, i32) -> i32
      "linalg.yield"(%124) : (i32) -> ()
    }) : (tensor<5x9xi8>, tensor<9x3xi8>, tensor<5x3xi32>) -> tensor<5x3xi32>
    %116 = "linalg.matmul"(%arg109, %arg110, %arg111) <{cast = #linalg.type_fn<cast_unsigned>, indexing_maps = [#map, #map1, #map2], operandSegmentSizes = array<i32: 2, 1>}> ({
    ^bb0(%arg112: i8, %arg113: i8, %arg114: i32):
      %117 = "arith.extui"(%arg112) : (i8) -> i32
      %118 = "arith.extui"(%arg113) : (i8) -> i32
      %119 = "arith.muli"(%117, %118) <{overflowFlags = #arith.overflow<none>}> : (i32, i32) -> i32
      %120 = "arith.addi"(%arg114, %119) <{overflowFlags = #arith.overflow<none>}> : (i32, i32) -> i32
      "linalg.yield"(%120) : (i32) -> ()
    }) : (tensor<5x9xi8>, tensor<9x3xi8>, tensor<5x3xi32>) -> tensor<5x3xi32>
    "func.return"(%115, %116) : (tensor<5x3xi32>, tensor<5x3xi32>) -> ()
  }) : () -> ()
  "func.func"() <{function_type = (tensor<2x5x7xf32>, tensor<2x7x3xf32>, tensor<7x3xf32>, tensor<2x5x3xf32>) -> (tensor<2x5x3xf32>, tensor<2x5x3xf32>), sym_name = "batch_matmul"}> ({
  ^bb0(%arg99: tensor<2x5x7xf32>, %arg100: tensor<2x7x3xf32>, %arg101: tensor<7x3xf32>, %arg102: tensor<2x5x3xf32>):
    %109 = "linalg.batch_matmul"(%arg99, %arg100, %arg102) <{indexing_maps = [#map6, #map7, #map8], operandSegmentSizes = array<i32: 2, 1>}> ({
    ^bb0(%arg106: f32, %arg107: f32, %arg108: f32):
      %113 = "arith.mulf"(%arg106, %arg107) <{fastmath = #arith.fastmath<none>}> : (f32, f32) -> f32
      %114 = "arith.addf"(%arg108, %113) <{fastmath = #arith.fastmath<none>}> : (f32, f32) -> f32
      "linalg.yield"(%114) : (f32) -> ()
    }) : (tensor<2x5x7xf32>, tensor<2x7x3xf32>, tensor<2x5x3xf32>) -> tensor<2x5x3xf32>
    %110 = "linalg.batch_matmul"(%arg99, %arg101, %arg102) <{indexing_maps = [#map6, #map9, #map8], operandSegmentSizes = array<i32: 2, 1>}> ({
    ^bb0(%arg103: f32, %arg104: f32, %arg105: f32):
      %111 = "arith.mulf"(%arg103, %arg104) <{fastmath = #arith.fastmath<none>}> : (f32, f32) -> f32
      %112 = "arith.addf"(%arg105, %111) <{fastmath = #arith.fastmath<none>}> : (f32, f32) -> f32
      "linalg.yield"(%112) : (f32) -> ()
    }) : (tensor<2x5x7xf32>, tensor<7x3xf32>, tensor<2x5x3xf32>) -> tensor<2x5x3xf32>
    "func.return"(%109, %110) : (tensor<2x5x3xf32>, tensor<2x5x3xf32>) -> ()
  }) : () -> ()
  "func.func"() <{function_type = (tensor<5x5xf32>, tensor<5xf32>, tensor<f32>) -> (tensor<f32>, tensor<5xf32>), sym_name = "vectors"}> ({
  ^bb0(%arg84: tensor<5x5xf32>, %arg85: tensor<5xf32>, %arg86: tensor<f32>):
    %97 = "linalg.matvec"(%arg84, %arg85, %arg85) <{operandSegmentSizes = array<i32: 2, 1>}> ({
    ^bb0(%arg96: f32, %arg97: f32, %arg98: f32):
      %107 = "arith.mulf"(%arg96, %arg97) <{fastmath = #arith.fastmath<none>}> : (f32, f32) -> f32
      %108 = "arith.addf"(%arg98, %107) <{fastmath = #arith.fastmath<none>}> : (f32, f32) -> f32
      "linalg.yield"(%108) : (f32) -> ()
    }) {linalg.memoized_indexing_maps = [#map10, #map11, #map12]} : (tensor<5x5xf32>, tensor<5xf32>, tensor<5xf32>) -> tensor<5xf32>
    %98 = "linalg.vecmat"(%arg85, %arg84, %arg85) <{operandSegmentSizes = array<i32: 2, 1>}> ({
    ^bb0(%arg93: f32, %arg94: f32, %arg95: f32):
      %105 = "arith.mulf"(%arg93, %arg94) <{fastmath = #arith.fastmath<none>}> : (f32, f32) -> f32
      %106 = "arith.addf"(%arg95, %105) <{fastmath = #arith.fastmath<none>}> : (f32, f32) -> f32
      "linalg.yield"(%106) : (f32) -> ()
    }) {linalg.memoized_indexing_maps = [#map11, #map13, #map12]} : (tensor<5xf32>, tensor<5x5xf32>, tensor<5xf32>) -> tensor<5xf32>
    %99 = "linalg.dot"(%97, %98, %arg86) <{operandSegmentSizes = array<i32: 2, 1>}> ({
    ^bb0(%arg90: f32, %arg91: f32, %arg92: f32):
      %103 = "arith.mulf"(%arg90, %arg91) <{fastmath = #arith.fastmath<none>}> : (f32, f32) -> f32
      %104 = "arith.addf"(%arg92, %103) <{fastmath = #arith.fastmath<none>}> : (f32, f32) -> f32
      "linalg.yield"(%104) : (f32) -> ()
    }) {linalg.memoized_indexing_maps = [#map14, #map14, #map15]} : (tensor<5xf32>, tensor<5xf32>, tensor<f32>) -> tensor<f32>
    %100 = "linalg.contract"(%arg84, %97, %arg85) <{indexing_maps = [#map13, #map11, #map12], operandSegmentSizes = array<i32: 2, 1>}> ({
    ^bb0(%arg87: f32, %arg88: f32, %arg89: f32):
      %101 = "arith.mulf"(%arg87, %arg88) <{fastmath = #arith.fastmath<none>}> : (f32, f32) -> f32
      %102 = "arith.addf"(%arg89, %101) <{fastmath = #arith.fastmath<none>}> : (f32, f32) -> f32
      "linalg.yield"(%102) : (f32) -> ()
    }) : (tensor<5x5xf32>, tensor<5xf32>, tensor<5xf32>) -> tensor<5xf32>
    "func.return"(%99, %100) : (tensor<f32>, tensor<5xf32>) -> ()
  }) : () -> ()
  "func.func"() <{function_type = (tensor<3x5xf32>, tensor<3x5xf32>, tensor<3x5xi1>) -> tensor<3x5xf32>, sym_name = "named"}> ({
  ^bb0(%arg39: tensor<3x5xf32>, %arg40: tensor<3x5xf32>, %arg41: tensor<3x5xi1>):
    %62 = "tensor.empty"() : () -> tensor<3x5xf32>
    %63 = "linalg.abs"(%arg39, %62) <{operandSegmentSizes = array<i32: 1, 1>}> ({
    ^bb0(%arg82: f32, %arg83: f32):
      %96 = "math.absf"(%arg82) <{fastmath = #arith.fastmath<none>}> : (f32) -> f32
      "linalg.yield"(%96) : (f32) -> ()
    }) : (tensor<3x5xf32>, tensor<3x5xf32>) -> tensor<3x5xf32>
    %64 = "linalg.sqrt"(%63, %62) <{operandSegmentSizes = array<i32: 1, 1>}> ({
    ^bb0(%arg80: f32, %arg81: f32):
      %95 = "math.sqrt"(%arg80) <{fastmath = #arith.fastmath<none>}> : (f32) -> f32
      "linalg.yield"(%95) : (f32) -> ()
    }) : (tensor<3x5xf32>, tensor<3x5xf32>) -> tensor<3x5xf32>
    %65 = "linalg.exp"(%arg40, %62) <{operandSegmentSizes = array<i32: 1, 1>}> ({
    ^bb0(%arg78: f32, %arg79: f32):
      %94 = "math.exp"(%arg78) <{fastmath = #arith.fastmath<none>}> : (f32) -> f32
      "linalg.yield"(%94) : (f32) -> ()
    }) : (tensor<3x5xf32>, tensor<3x5xf32>) -> tensor<3x5xf32>
    %66 = "linalg.add"(%64, %65, %62) <{operandSegmentSizes = array<i32: 2, 1>}> ({
    ^bb0(%arg75: f32, %arg76: f32, %arg77: f32):
      %93 = "arith.addf"(%arg75, %arg76) <{fastmath = #arith.fastmath<none>}> : (f32, f32) -> f32
      "linalg.yield"(%93) : (f32) -> ()
    }) : (tensor<3x5xf32>, tensor<3x5xf32>, tensor<3x5xf32>) -> tensor<3x5xf32>
    %67 = "linalg.log"(%66, %62) <{operandSegmentSizes = array<i32: 1, 1>}> ({
    ^bb0(%arg73: f32, %arg74: f32):
      %92 = "math.log"(%arg73) <{fastmath = #arith.fastmath<none>}> : (f32) -> f32
      "linalg.yield"(%92) : (f32) -> ()
    }) : (tensor<3x5xf32>, tensor<3x5xf32>) -> tensor<3x5xf32>
    %68 = "linalg.rsqrt"(%66, %62) <{operandSegmentSizes = array<i32: 1, 1>}> ({
    ^bb0(%arg71: f32, %arg72: f32):
      %91 = "math.rsqrt"(%arg71) <{fastmath = #arith.fastmath<none>}> : (f32) -> f32
      "linalg.yield"(%91) : (f32) -> ()
    }) : (tensor<3x5xf32>, tensor<3x5xf32>) -> tensor<3x5xf32>
    %69 = "linalg.div"(%67, %68, %62) <{operandSegmentSizes = array<i32: 2, 1>}> ({
    ^bb0(%arg68: f32, %arg69: f32, %arg70: f32):
      %90 = "arith.divf"(%arg68, %arg69) <{fastmath = #arith.fastmath<none>}> : (f32, f32) -> f32
      "linalg.yield"(%90) : (f32) -> ()
    }) : (tensor<3x5xf32>, tensor<3x5xf32>, tensor<3x5xf32>) -> tensor<3x5xf32>
    %70 = "linalg.tanh"(%69, %62) <{operandSegmentSizes = array<i32: 1, 1>}> ({
    ^bb0(%arg66: f32, %arg67: f32):
      %89 = "math.tanh"(%arg66) <{fastmath = #arith.fastmath<none>}> : (f32) -> f32
      "linalg.yield"(%89) : (f32) -> ()
    }) : (tensor<3x5xf32>, tensor<3x5xf32>) -> tensor<3x5xf32>
    %71 = "linalg.reciprocal"(%65, %62) <{operandSegmentSizes = array<i32: 1, 1>}> ({
    ^bb0(%arg64: f32, %arg65: f32):
      %87 = "arith.constant"() <{value = 1.000000e+00 : f32}> : () -> f32
      %88 = "arith.divf"(%87, %arg64) <{fastmath = #arith.fastmath<none>}> : (f32, f32) -> f32
      "linalg.yield"(%88) : (f32) -> ()
    }) : (tensor<3x5xf32>, tensor<3x5xf32>) -> tensor<3x5xf32>
    %72 = "linalg.sub"(%70, %71, %62) <{operandSegmentSizes = array<i32: 2, 1>}> ({
    ^bb0(%arg61: f32, %arg62: f32, %arg63: f32):
      %86 = "arith.subf"(%arg61, %arg62) <{fastmath = #arith.fastmath<none>}> : (f32, f32) -> f32
      "linalg.yield"(%86) : (f32) -> ()
    }) : (tensor<3x5xf32>, tensor<3x5xf32>, tensor<3x5xf32>) -> tensor<3x5xf32>
    %73 = "linalg.negf"(%72, %62) <{operandSegmentSizes = array<i32: 1, 1>}> ({
    ^bb0(%arg59: f32, %arg60: f32):
      %85 = "arith.negf"(%arg59) <{fastmath = #arith.fastmath<none>}> : (f32) -> f32
      "linalg.yield"(%85) : (f32) -> ()
    }) : (tensor<3x5xf32>, tensor<3x5xf32>) -> tensor<3x5xf32>
    %74 = "linalg.square"(%arg40, %62) <{operandSegmentSizes = array<i32: 1, 1>}> ({
    ^bb0(%arg57: f32, %arg58: f32):
      %84 = "arith.mulf"(%arg57, %arg57) <{fastmath = #arith.fastmath<none>}> : (f32, f32) -> f32
      "linalg.yield"(%84) : (f32) -> ()
    }) : (tensor<3x5xf32>, tensor<3x5xf32>) -> tensor<3x5xf32>
    %75 = "linalg.max"(%73, %74, %62) <{operandSegmentSizes = array<i32: 2, 1>}> ({
    ^bb0(%arg54: f32, %arg55: f32, %arg56: f32):
      %83 = "arith.maximumf"(%arg54, %arg55) <{fastmath = #arith.fastmath<none>}> : (f32, f32) -> f32
      "linalg.yield"(%83) : (f32) -> ()
    }) : (tensor<3x5xf32>, tensor<3x5xf32>, tensor<3x5xf32>) -> tensor<3x5xf32>
    %76 = "linalg.min"(%73, %arg39, %62) <{operandSegmentSizes = array<i32: 2, 1>}> ({
    ^bb0(%arg51: f32, %arg52: f32, %arg53: f32):
      %82 = "arith.minimumf"(%arg51, %arg52) <{fastmath = #arith.fastmath<none>}> : (f32, f32) -> f32
      "linalg.yield"(%82) : (f32) -> ()
    }) : (tensor<3x5xf32>, tensor<3x5xf32>, tensor<3x5xf32>) -> tensor<3x5xf32>
    %77 = "linalg.select"(%arg41, %75, %76, %62) <{operandSegmentSizes = array<i32: 3, 1>}> ({
    ^bb0(%arg47: i1, %arg48: f32, %arg49: f32, %arg50: f32):
      %81 = "arith.select"(%arg47, %arg48, %arg49) : (i1, f32, f32) -> f32
      "linalg.yield"(%81) : (f32) -> ()
    }) : (tensor<3x5xi1>, tensor<3x5xf32>, tensor<3x5xf32>, tensor<3x5xf32>) -> tensor<3x5xf32>
    %78 = "linalg.mul"(%77, %arg39, %62) <{operandSegmentSizes = array<i32: 2, 1>}> ({
    ^bb0(%arg44: f32, %arg45: f32, %arg46: f32):
      %80 = "arith.mulf"(%arg44, %arg45) <{fastmath = #arith.fastmath<none>}> : (f32, f32) -> f32
      "linalg.yield"(%80) : (f32) -> ()
    }) : (tensor<3x5xf32>, tensor<3x5xf32>, tensor<3x5xf32>) -> tensor<3x5xf32>
    %79 = "linalg.copy"(%78, %62) <{operandSegmentSizes = array<i32: 1, 1>}> ({
    ^bb0(%arg42: f32, %arg43: f32):
      "linalg.yield"(%arg42) : (f32) -> ()
    }) : (tensor<3x5xf32>, tensor<3x5xf32>) -> tensor<3x5xf32>
    "func.return"(%79) : (tensor<3x5xf32>) -> ()
  }) : () -> ()
  "func.func"() <{function_type = (tensor<3x5xf32>, tensor<5xf32>) -> (tensor<3x5xf32>, tensor<3x5xf32>), sym_name = "elementwise"}> ({
  ^bb0(%arg26: tensor<3x5xf32>, %arg27: tensor<5xf32>):
    %50 = "tensor.empty"() : () -> tensor<3x5xf32>
    %51 = "linalg.elementwise"(%arg26, %50) <{indexing_maps = [#map10, #map10], kind = #linalg.elementwise_kind<exp>, operandSegmentSizes = array<i32: 1, 1>}> ({
    ^bb0(%arg37: f32, %arg38: f32):
      %61 = "math.exp"(%arg37) <{fastmath = #arith.fastmath<none>}> : (f32) -> f32
      "linalg.yield"(%61) : (f32) -> ()
    }) : (tensor<3x5xf32>, tensor<3x5xf32>) -> tensor<3x5xf32>
    %52 = "linalg.elementwise"(%51, %arg27, %50) <{indexing_maps = [#map10, #map11, #map10], kind = #linalg.elementwise_kind<max_signed>, operandSegmentSizes = array<i32: 2, 1>}> ({
    ^bb0(%arg34: f32, %arg35: f32, %arg36: f32):
      %60 = "arith.maximumf"(%arg34, %arg35) <{fastmath = #arith.fastmath<none>}> : (f32, f32) -> f32
      "linalg.yield"(%60) : (f32) -> ()
    }) : (tensor<3x5xf32>, tensor<5xf32>, tensor<3x5xf32>) -> tensor<3x5xf32>
    %53 = "linalg.map"(%52, %arg26, %50) ({
    ^bb0(%arg31: f32, %arg32: f32, %arg33: f32):
      %59 = "arith.subf"(%arg31, %arg32) <{fastmath = #arith.fastmath<none>}> : (f32, f32) -> f32
      "linalg.yield"(%59) : (f32) -> ()
    }) : (tensor<3x5xf32>, tensor<3x5xf32>, tensor<3x5xf32>) -> tensor<3x5xf32>
    %54 = "linalg.map"(%53, %arg26, %50) ({
    ^bb0(%arg28: f32, %arg29: f32, %arg30: f32):
      %57 = "arith.mulf"(%arg28, %arg29) <{fastmath = #arith.fastmath<fast>}> : (f32, f32) -> f32
      %58 = "arith.subf"(%arg29, %57) <{fastmath = #arith.fastmath<none>}> : (f32, f32) -> f32
      "linalg.yield"(%58) : (f32) -> ()
    }) : (tensor<3x5xf32>, tensor<3x5xf32>, tensor<3x5xf32>) -> tensor<3x5xf32>
    %55 = "math.tanh"(%54) <{fastmath = #arith.fastmath<none>}> : (tensor<3x5xf32>) -> tensor<3x5xf32>
    %56 = "arith.addf"(%55, %arg26) <{fastmath = #arith.fastmath<none>}> : (tensor<3x5xf32>, tensor<3x5xf32>) -> tensor<3x5xf32>
    "func.return"(%54, %56) : (tensor<3x5xf32>, tensor<3x5xf32>) -> ()
  }) : () -> ()
  "func.func"() <{function_type = (tensor<5x3xf32>, tensor<1x5xbf16>) -> (tensor<3x5xf32>, tensor<3x5xi32>), sym_name = "generic"}> ({
  ^bb0(%arg20: tensor<5x3xf32>, %arg21: tensor<1x5xbf16>):
    %34 = "tensor.empty"() : () -> tensor<3x5xf32>
    %35 = "tensor.empty"() : () -> tensor<3x5xi32>
    %36 = "arith.constant"() <{value = 2.000000e+00 : f32}> : () -> f32
    %37 = "arith.constant"() <{value = 0xFF800000 : f32}> : () -> f32
    %38:2 = "linalg.generic"(%arg20, %arg21, %34, %35) <{indexing_maps = [#map13, #map16, #map10, #map10], iterator_types = [#linalg.iterator_type<parallel>, #linalg.iterator_type<parallel>], operandSegmentSizes = array<i32: 2, 2>}> ({
    ^bb0(%arg22: f32, %arg23: bf16, %arg24: f32, %arg25: i32):
      %39 = "arith.extf"(%arg23) : (bf16) -> f32
      %40 = "math.powf"(%arg22, %36) <{fastmath = #arith.fastmath<none>}> : (f32, f32) -> f32
      %41 = "arith.addf"(%40, %39) <{fastmath = #arith.fastmath<none>}> : (f32, f32) -> f32
      %42 = "linalg.index"() <{dim = 0 : i64}> : () -> index
      %43 = "linalg.index"() <{dim = 1 : i64}> : () -> index
      %44 = "arith.cmpi"(%43, %42) <{predicate = 7 : i64}> : (index, index) -> i1
      %45 = "arith.select"(%44, %41, %37) : (i1, f32, f32) -> f32
      %46 = "arith.cmpf"(%arg22, %39) <{fastmath = #arith.fastmath<none>, predicate = 9 : i64}> : (f32, f32) -> i1
      %47 = "arith.extui"(%46) : (i1) -> i32
      %48 = "arith.index_cast"(%43) : (index) -> i32
      %49 = "arith.muli"(%47, %48) <{overflowFlags = #arith.overflow<none>}> : (i32, i32) -> i32
      "linalg.yield"(%45, %49) : (f32, i32) -> ()
    }) : (tensor<5x3xf32>, tensor<1x5xbf16>, tensor<3x5xf32>, tensor<3x5xi32>) -> (tensor<3x5xf32>, tensor<3x5xi32>)
    "func.return"(%38#0, %38#1) : (tensor<3x5xf32>, tensor<3x5xi32>) -> ()
  }) : () -> ()
  "func.func"() <{function_type = (tensor<3x4x5xf32>, tensor<4xf32>) -> (tensor<4xf32>, tensor<3x5xf32>, tensor<3x4xf32>), sym_name = "reduce"}> ({
  ^bb0(%arg12: tensor<3x4x5xf32>, %arg13: tensor<4xf32>):
    %25 = "linalg.reduce"(%arg12, %arg13) <{dimensions = array<i64: 0, 2>}> ({
    ^bb0(%arg18: f32, %arg19: f32):
      %33 = "arith.addf"(%arg19, %arg18) <{fastmath = #arith.fastmath<none>}> : (f32, f32) -> f32
      "linalg.yield"(%33) : (f32) -> ()
    }) : (tensor<3x4x5xf32>, tensor<4xf32>) -> tensor<4xf32>
    %26 = "arith.constant"() <{value = dense<0xFF800000> : tensor<3x5xf32>}> : () -> tensor<3x5xf32>
    %27 = "linalg.reduce"(%arg12, %26) <{dimensions = array<i64: 1>}> ({
    ^bb0(%arg16: f32, %arg17: f32):
      %32 = "arith.maximumf"(%arg17, %arg16) <{fastmath = #arith.fastmath<none>}> : (f32, f32) -> f32
      "linalg.yield"(%32) : (f32) -> ()
    }) : (tensor<3x4x5xf32>, tensor<3x5xf32>) -> tensor<3x5xf32>
    %28 = "arith.constant"() <{value = dense<1.000000e+00> : tensor<3x4xf32>}> : () -> tensor<3x4xf32>
    %29 = "linalg.reduce"(%arg12, %28) <{dimensions = array<i64: 2>}> ({
    ^bb0(%arg14: f32, %arg15: f32):
      %30 = "math.absf"(%arg14) <{fastmath = #arith.fastmath<none>}> : (f32) -> f32
      %31 = "arith.addf"(%30, %arg15) <{fastmath = #arith.fastmath<none>}> : (f32, f32) -> f32
      "linalg.yield"(%31) : (f32) -> ()
    }) : (tensor<3x4x5xf32>, tensor<3x4xf32>) -> tensor<3x4xf32>
    "func.return"(%25, %27, %29) : (tensor<4xf32>, tensor<3x5xf32>, tensor<3x4xf32>) -> ()
  }) : () -> ()
  "func.func"() <{function_type = (tensor<3x5xf32>) -> tensor<5x3x4xf32>, sym_name = "rearrange"}> ({
  ^bb0(%arg7: tensor<3x5xf32>):
    %21 = "tensor.empty"() : () -> tensor<3x4x5xf32>
    %22 = "linalg.broadcast"(%arg7, %21) <{dimensions = array<i64: 1>}> ({
    ^bb0(%arg10: f32, %arg11: f32):
      "linalg.yield"(%arg10) : (f32) -> ()
    }) : (tensor<3x5xf32>, tensor<3x4x5xf32>) -> tensor<3x4x5xf32>
    %23 = "tensor.empty"() : () -> tensor<5x3x4xf32>
    %24 = "linalg.transpose"(%22, %23) <{permutation = array<i64: 2, 0, 1>}> ({
    ^bb0(%arg8: f32, %arg9: f32):
      "linalg.yield"(%arg8) : (f32) -> ()
    }) : (tensor<3x4x5xf32>, tensor<5x3x4xf32>) -> tensor<5x3x4xf32>
    "func.return"(%24) : (tensor<5x3x4xf32>) -> ()
  }) : () -> ()
  "func.func"() <{function_type = (tensor<3x5xf32>) -> (tensor<3x5xf32>, tensor<3x5xf32>), sym_name = "softmax"}> ({
  ^bb0(%arg6: tensor<3x5xf32>):
    %18 = "tensor.empty"() : () -> tensor<3x5xf32>
    %19 = "linalg.softmax"(%arg6, %18) <{dimension = 0 : i64}> : (tensor<3x5xf32>, tensor<3x5xf32>) -> tensor<3x5xf32>
    %20 = "linalg.softmax"(%arg6, %18) <{dimension = 1 : i64}> : (tensor<3x5xf32>, tensor<3x5xf32>) -> tensor<3x5xf32>
    "func.return"(%19, %20) : (tensor<3x5xf32>, tensor<3x5xf32>) -> ()
  }) : () -> ()
  "func.func"() <{function_type = (tensor<64x96xbf16>, tensor<40x70xf32>) -> (tensor<2x3x32x32xbf16>, tensor<3x2x32x32xf32>), sym_name = "pack"}> ({
  ^bb0(%arg4: tensor<64x96xbf16>, %arg5: tensor<40x70xf32>):
    %13 = "tensor.empty"() : () -> tensor<2x3x32x32xbf16>
    %14 = "linalg.pack"(%arg4, %13) <{inner_dims_pos = array<i64: 0, 1>, operandSegmentSizes = array<i32: 1, 1, 0, 0>, static_inner_tiles = array<i64: 32, 32>}> : (tensor<64x96xbf16>, tensor<2x3x32x32xbf16>) -> tensor<2x3x32x32xbf16>
    %15 = "arith.constant"() <{value = 7.000000e+00 : f32}> : () -> f32
    %16 = "tensor.empty"() : () -> tensor<3x2x32x32xf32>
    %17 = "linalg.pack"(%arg5, %16, %15) <{inner_dims_pos = array<i64: 1, 0>, operandSegmentSizes = array<i32: 1, 1, 1, 0>, outer_dims_perm = array<i64: 1, 0>, static_inner_tiles = array<i64: 32, 32>}> : (tensor<40x70xf32>, tensor<3x2x32x32xf32>, f32) -> tensor<3x2x32x32xf32>
    "func.return"(%14, %17) : (tensor<2x3x32x32xbf16>, tensor<3x2x32x32xf32>) -> ()
  }) : () -> ()
  "func.func"() <{function_type = (tensor<3x2x32x32xf32>) -> (tensor<96x64xf32>, tensor<40x70xf32>), sym_name = "unpack"}> ({
  ^bb0(%arg3: tensor<3x2x32x32xf32>):
    %9 = "tensor.empty"() : () -> tensor<96x64xf32>
    %10 = "linalg.unpack"(%arg3, %9) <{inner_dims_pos = array<i64: 0, 1>, static_inner_tiles = array<i64: 32, 32>}> : (tensor<3x2x32x32xf32>, tensor<96x64xf32>) -> tensor<96x64xf32>
    %11 = "tensor.empty"() : () -> tensor<40x70xf32>
    %12 = "linalg.unpack"(%arg3, %11) <{inner_dims_pos = array<i64: 0, 1>, outer_dims_perm = array<i64: 1, 0>, static_inner_tiles = array<i64: 32, 32>}> : (tensor<3x2x32x32xf32>, tensor<40x70xf32>) -> tensor<40x70xf32>
    "func.return"(%10, %12) : (tensor<96x64xf32>, tensor<40x70xf32>) -> ()
  }) : () -> ()
  "func.func"() <{function_type = (tensor<6x10xf32>) -> (tensor<4x5xf32>, tensor<6x10xf32>, tensor<7x13xf32>), sym_name = "tensors"}> ({
  ^bb0(%arg0: tensor<6x10xf32>):
    %0 = "tensor.expand_shape"(%arg0) <{reassociation = [[0], [1, 2]], static_output_shape = array<i64: 6, 2, 5>}> : (tensor<6x10xf32>) -> tensor<6x2x5xf32>
    %1 = "tensor.collapse_shape"(%0) <{reassociation = [[0, 1], [2]]}> : (tensor<6x2x5xf32>) -> tensor<12x5xf32>
    %2 = "tensor.extract_slice"(%1) <{operandSegmentSizes = array<i32: 1, 0, 0, 0>, static_offsets = array<i64: 1, 0>, static_sizes = array<i64: 3, 5>, static_strides = array<i64: 4, 1>}> : (tensor<12x5xf32>) -> tensor<3x5xf32>
    %3 = "arith.constant"() <{value = dense<[[1.500000e+00, -0.000000e+00, 0x4CEB79A3, 0xFF800000, 0x7FC00000]]> : tensor<1x5xf32>}> : () -> tensor<1x5xf32>
    %4 = "tensor.concat"(%2, %3) <{dim = 0 : i64}> : (tensor<3x5xf32>, tensor<1x5xf32>) -> tensor<4x5xf32>
    %5 = "tensor.extract_slice"(%arg0) <{operandSegmentSizes = array<i32: 1, 0, 0, 0>, static_offsets = array<i64: 5, 2>, static_sizes = array<i64: 1, 4>, static_strides = array<i64: 1, 2>}> : (tensor<6x10xf32>) -> tensor<4xf32>
    %6 = "tensor.insert_slice"(%5, %arg0) <{operandSegmentSizes = array<i32: 1, 1, 0, 0, 0>, static_offsets = array<i64: 1, 3>, static_sizes = array<i64: 4, 1>, static_strides = array<i64: 1, 1>}> : (tensor<4xf32>, tensor<6x10xf32>) -> tensor<6x10xf32>
    %7 = "arith.constant"() <{value = 2.000000e+00 : f32}> : () -> f32
    %8 = "tensor.pad"(%arg0) <{operandSegmentSizes = array<i32: 1, 0, 0>, static_high = array<i64: 0, 2>, static_low = array<i64: 1, 1>}> ({
    ^bb0(%arg1: index, %arg2: index):
      "tensor.yield"(%7) : (f32) -> ()
    }) : (tensor<6x10xf32>) -> tensor<7x13xf32>
    "func.return"(%4, %6, %8) : (tensor<4x5xf32>, tensor<6x10xf32>, tensor<7x13xf32>) -> ()
  }) : () -> ()
}) : () -> ()

