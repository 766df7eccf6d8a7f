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
  ^bb0(%arg171: tensor<5x40xf32>, %arg172: tensor<40x33xf32>):
    %167 = "arith.constant"() <{value = 0.000000e+00 : f32}> : () -> f32
    %168 = "tensor.empty"() : () -> tensor<5x33xf32>
    %169 = "linalg.fill"(%167, %168) <{operandSegmentSizes = array<i32: 1, 1>}> ({
    ^bb0(%arg176: f32, %arg177: f32):
      "linalg.yield"(%arg176) : (f32) -> ()
    }) : (f32, tensor<5x33xf32>) -> tensor<5x33xf32>
    %170 = "linalg.matmul"(%arg171, %arg172, %169) <{indexing_maps = [#map, #map1, #map2], operandSegmentSizes = array<i32: 2, 1>}> ({
    ^bb0(%arg173: f32, %arg174: f32, %arg175: f32):
      %171 = "arith.mulf"(%arg173, %arg174) <{fastmath = #arith.fastmath<none>}> : (f32, f32) -> f32
      %172 = "arith.addf"(%arg175, %171) <{fastmath = #arith.fastmath<none>}> : (f32, f32) -> f32
      "linalg.yield"(%172) : (f32) -> ()
    }) : (tensor<5x40xf32>, tensor<40x33xf32>, tensor<5x33xf32>) -> tensor<5x33xf32>
    "func.return"(%170) : (tensor<5x33xf32>) -> ()
  }) : () -> ()
  "func.func"() <{function_type = (tensor<8x8xf32>, tensor<8x8xf32>, tensor<8x8xf32>) -> (tensor<8x8xf32>, tensor<8x8xf32>), sym_name = "matmul_transposed"}> ({
  ^bb0(%arg162: tensor<8x8xf32>, %arg163: tensor<8x8xf32>, %arg164: tensor<8x8xf32>):
    %161 = "linalg.matmul"(%arg162, %arg163, %arg164) <{indexing_maps = [#map, #map3, #map2], operandSegmentSizes = array<i32: 2, 1>}> ({
    ^bb0(%arg168: f32, %arg169: f32, %arg170: f32):
      %165 = "arith.mulf"(%arg168, %arg169) <{fastmath = #arith.fastmath<none>}> : (f32, f32) -> f32
      %166 = "arith.addf"(%arg170, %165) <{fastmath = #arith.fastmath<none>}> : (f32, f32) -> f32
      "linalg.yield"(%166) : (f32) -> ()
    }) : (tensor<8x8xf32>, tensor<8x8xf32>, tensor<8x8xf32>) -> tensor<8x8xf32>
    %162 = "linalg.matmul"(%arg162, %arg163, %arg164) <{indexing_maps = [#map4, #map1, #map2], operandSegmentSizes = array<i32: 2, 1>}> ({
    ^bb0(%arg165: f32, %arg166: f32, %arg167: f32):
      %163 = "arith.mulf"(%arg165, %arg166) <{fastmath = #arith.fastmath<none>}> : (f32, f32) -> f32
      %164 = "arith.addf"(%arg167, %163) <{fastmath = #arith.fastmath<none>}> : (f32, f32) -> f32
      "linalg.yield"(%164) : (f32) -> ()
    }) : (tensor<8x8xf32>, tensor<8x8xf32>, tensor<8x8xf32>) -> tensor<8x8xf32>
    "func.return"(%161, %162) : (tensor<8x8xf32>, tensor<8x8xf32>) -> ()
  }) : () -> ()
  "func.func"() <{function_type = (tensor<7xf32>, tensor<7x5xf32>, tensor<3x5xf32>) -> tensor<3x5xf32>, sym_name = "matmul_broadcast"}> ({
  ^bb0(%arg156: tensor<7xf32>, %arg157: tensor<7x5xf32>, %arg158: tensor<3x5xf32>):
    %158 = "linalg.matmul"(%arg156, %arg157, %arg158) <{indexing_maps = [#map5, #map1, #map2], operandSegmentSizes = array<i32: 2, 1>}> ({
    ^bb0(%arg159: f32, %arg160: f32, %arg161: f32):
      %159 = "arith.mulf"(%arg159, %arg160) <{fastmath = #arith.fastmath<none>}> : (f32, f32) -> f32
      %160 = "arith.addf"(%arg161, %159) <{fastmath = #arith.fastmath<none>}> : (f32, f32) -> f32
      "linalg.yield"(%160) : (f32) -> ()
    }) : (tensor<7xf32>, tensor<7x5xf32>, tensor<3x5xf32>) -> tensor<3x5xf32>
    "func.return"(%158) : (tensor<3x5xf32>) -> ()
  }) : () -> ()
  "func.func"() <{function_type = (tensor<5x40xbf16>, tensor<40x33xbf16>) -> tensor<5x33xf32>, sym_name = "matmul_mixed"}> ({
  ^bb0(%arg151: tensor<5x40xbf16>, %arg152: tensor<40x33xbf16>):
    %152 = "arith.constant"() <{value = dense<0.000000e+00> : tensor<5x33xf32>}> : () -> tensor<5x33xf32>
    %153 = "linalg.matmul"(%arg151, %arg152, %152) <{indexing_maps = [#map, #map1, #map2], operandSegmentSizes = array<i32: 2, 1>}> ({
    ^bb0(%arg153: bf16, %arg154: bf16, %arg155: f32):
      %154 = "arith.extf"(%arg153) : (bf16) -> f32
      %155 = "arith.extf"(%arg154) : (bf16) -> f32
      %156 = "arith.mulf"(%154, %155) <{fastmath = #arith.fastmath<none>}> : (f32, f32) -> f32
      %157 = "arith.addf"(%arg155, %156) <{fastmath = #arith.fastmath<none>}> : (f32, f32) -> f32
      "linalg.yield"(%157) : (f32) -> ()
    }) : (tensor<5x40xbf16>, tensor<40x33xbf16>, tensor<5x33xf32>) -> tensor<5x33xf32>
    "func.return"(%153) : (tensor<5x33xf32>) -> ()
  }) : () -> ()
  "func.func"() <{function_type = (tensor<5x9xi8>, tensor<9x3xi8>, tensor<5x3xi32>) -> (tensor<5x3xi32>, tensor<5x3xi32>), sym_name = "matmul_integers"}> ({
  ^bb0(%arg142: tensor<5x9xi8>, %arg143: tensor<9x3xi8>, %arg144: tensor<5x3xi32>):
    %142 = "linalg.matmul"(%arg142, %arg143, %arg144) <{indexing_maps = [#map, #map1, #map2], operandSegmentSizes = array<i32: 2, 1>}> ({
    ^bb0(%arg148: i8, %arg149: i8, %arg150: i32):
      %148 = "arith.extsi"(%arg148) : (i8) -> i32
      %149 = "arith.extsi"(%arg149) : (i8) -> i32
      %150 = "arith.muli"(%148, %149) <{overflowFlags = #arith.overflow<none>}> : (i32, i32) -> i32
      %151 = "arith.addi"(%arg150, %150) <{overflowFlags = #arith.overflow<none>}> : (i32, i32) -> i32
      "linalg.yield"(%151) : (i32) -> ()
    }) : (tensor<5x9xi8>, tensor<9x3xi8>, tensor<5x3xi32>) -> tensor<5x3xi32>
    %143 = "linalg.matmul"(%arg142, %arg143, %arg144) <{cast = #linalg.type_fn<cast_unsigned>, indexing_maps = [#map, #map1, #map2], operandSegmentSizes = array<i32: 2, 1>}> ({
    ^bb0(%arg145: i8, %arg146: i8, %arg147: i32):
      %144 = "arith.extui"(%arg145) : (i8) -> i32
      %145 = "arith.extui"(%arg146) : (i8) -> i32
      %146 = "arith.muli"(%144, %145) <{overflowFlags = #arith.overflow<none>}> : (i32, i32) -> i32
      %147 = "arith.addi"(%arg147, %146) <{overflowFlags = #arith.overflow<none>}> : (i32, i32) -> i32
      "linalg.yield"(%147) : (i32) -> ()
    }) : (tensor<5x9xi8>, tensor<9x3xi8>, tensor<5x3xi32>) -> tensor<5x3xi32>
    "func.return"(%142, %143) : (tensor<5x3xi32>, tensor<5x3xi32>) -> ()
  }) : () -> ()
  "func.func"() <{function_type = (tensor<2x5x7xf32>, tensor<2x7x3xf32>, tensor<7x3xf32>, tensor<2x5x3xf32>) -> (tensor<2x5x3xf32>, tensor<2x5x3xf32>), sym_name = "batch_matmul"}> ({
  ^bb0(%arg132: tensor<2x5x7xf32>, %arg133: tensor<2x7x3xf32>, %arg134: tensor<7x3xf32>, %arg135: tensor<2x5x3xf32>):
    %136 = "linalg.batch_matmul"(%arg132, %arg133, %arg135) <{indexing_maps = [#map6, #map7, #map8], operandSegmentSizes = array<i32: 2, 1>}> ({
    ^bb0(%arg139: f32, %arg140: f32, %arg141: f32):
      %140 = "arith.mulf"(%arg139, %arg140) <{fastmath = #arith.fastmath<none>}> : (f32, f32) -> f32
      %141 = "arith.addf"(%arg141, %140) <{fastmath = #arith.fastmath<none>}> : (f32, f32) -> f32
      "linalg.yield"(%141) : (f32) -> ()
    }) : (tensor<2x5x7xf32>, tensor<2x7x3xf32>, tensor<2x5x3xf32>) -> tensor<2x5x3xf32>
    %137 = "linalg.batch_matmul"(%arg132, %arg134, %arg135) <{indexing_maps = [#map6, #map9, #map8], operandSegmentSizes = array<i32: 2, 1>}> ({
    ^bb0(%arg136: f32, %arg137: f32, %arg138: f32):
      %138 = "arith.mulf"(%arg136, %arg137) <{fastmath = #arith.fastmath<none>}> : (f32, f32) -> f32
      %139 = "arith.addf"(%arg138, %138) <{fastmath = #arith.fastmath<none>}> : (f32, f32) -> f32
      "linalg.yield"(%139) : (f32) -> ()
    }) : (tensor<2x5x7xf32>, tensor<7x3xf32>, tensor<2x5x3xf32>) -> tensor<2x5x3xf32>
    "func.return"(%136, %137) : (tensor<2x5x3xf32>, tensor<2x5x3xf32>) -> ()
  }) : () -> ()
  "func.func"() <{function_type = (tensor<5x5xf32>, tensor<5xf32>, tensor<f32>) -> (tensor<f32>, tensor<5xf32>), sym_name = "vectors"}> ({
  ^bb0(%arg117: tensor<5x5xf32>, %arg118: tensor<5xf32>, %arg119: tensor<f32>):
    %124 = "linalg.matvec"(%arg117, %arg118, %arg118) <{operandSegmentSizes = array<i32: 2, 1>}> ({
    ^bb0(%arg129: f32, %arg130: f32, %arg131: f32):
      %134 = "arith.mulf"(%arg129, %arg130) <{fastmath = #arith.fastmath<none>}> : (f32, f32) -> f32
      %135 = "arith.addf"(%arg131, %134) <{fastmath = #arith.fastmath<none>}> : (f32, f32) -> f32
      "linalg.yield"(%135) : (f32) -> ()
    }) {linalg.memoized_indexing_maps = [#map10, #map11, #map12]} : (tensor<5x5xf32>, tensor<5xf32>, tensor<5xf32>) -> tensor<5xf32>
    %125 = "linalg.vecmat"(%arg118, %arg117, %arg118) <{operandSegmentSizes = array<i32: 2, 1>}> ({
    ^bb0(%arg126: f32, %arg127: f32, %arg128: f32):
      %132 = "arith.mulf"(%arg126, %arg127) <{fastmath = #arith.fastmath<none>}> : (f32, f32) -> f32
      %133 = "arith.addf"(%arg128, %132) <{fastmath = #arith.fastmath<none>}> : (f32, f32) -> f32
      "linalg.yield"(%133) : (f32) -> ()
    }) {linalg.memoized_indexing_maps = [#map11, #map13, #map12]} : (tensor<5xf32>, tensor<5x5xf32>, tensor<5xf32>) -> tensor<5xf32>
    %126 = "linalg.dot"(%124, %125, %arg119) <{operandSegmentSizes = array<i32: 2, 1>}> ({
    ^bb0(%arg123: f32, %arg124: f32, %arg125: f32):
      %130 = "arith.mulf"(%arg123, %arg124) <{fastmath = #arith.fastmath<none>}> : (f32, f32) -> f32
      %131 = "arith.addf"(%arg125, %130) <{fastmath = #arith.fastmath<none>}> : (f32, f32) -> f32
      "linalg.yield"(%131) : (f32) -> ()
    }) {linalg.memoized_indexing_maps = [#map14, #map14, #map15]} : (tensor<5xf32>, tensor<5xf32>, tensor<f32>) -> tensor<f32>
    %127 = "linalg.contract"(%arg117, %124, %arg118) <{indexing_maps = [#map13, #map11, #map12], operandSegmentSizes = array<i32: 2, 1>}> ({
    ^bb0(%arg120: f32, %arg121: f32, %arg122: f32):
      %128 = "arith.mulf"(%arg120, %arg121) <{fastmath = #arith.fastmath<none>}> : (f32, f32) -> f32
      %129 = "arith.addf"(%arg122, %128) <{fastmath = #arith.fastmath<none>}> : (f32, f32) -> f32
      "linalg.yield"(%129) : (f32) -> ()
    }) : (tensor<5x5xf32>, tensor<5xf32>, tensor<5xf32>) -> tensor<5xf32>
    "func.return"(%126, %127) : (tensor<f32>, tensor<5xf32>) -> ()
  }) : () -> ()
  "func.func"() <{function_type = (tensor<3x5xf32>, tensor<3x5xf32>, tensor<3x5xi1>) -> tensor<3x5xf32>, sym_name = "named"}> ({
  ^bb0(%arg72: tensor<3x5xf32>, %arg73: tensor<3x5xf32>, %arg74: tensor<3x5xi1>):
    %89 = "tensor.empty"() : () -> tensor<3x5xf32>
    %90 = "linalg.abs"(%arg72, %89) <{operandSegmentSizes = array<i32: 1, 1>}> ({
    ^bb0(%arg115: f32, %arg116: f32):
      %123 = "math.absf"(%arg115) <{fastmath = #arith.fastmath<none>}> : (f32) -> f32
      "linalg.yield"(%123) : (f32) -> ()
    }) : (tensor<3x5xf32>, tensor<3x5xf32>) -> tensor<3x5xf32>
    %91 = "linalg.sqrt"(%90, %89) <{operandSegmentSizes = array<i32: 1, 1>}> ({
    ^bb0(%arg113: f32, %arg114: f32):
      %122 = "math.sqrt"(%arg113) <{fastmath = #arith.fastmath<none>}> : (f32) -> f32
      "linalg.yield"(%122) : (f32) -> ()
    }) : (tensor<3x5xf32>, tensor<3x5xf32>) -> tensor<3x5xf32>
    %92 = "linalg.exp"(%arg73, %89) <{operandSegmentSizes = array<i32: 1, 1>}> ({
    ^bb0(%arg111: f32, %arg112: f32):
      %121 = "math.exp"(%arg111) <{fastmath = #arith.fastmath<none>}> : (f32) -> f32
      "linalg.yield"(%121) : (f32) -> ()
    }) : (tensor<3x5xf32>, tensor<3x5xf32>) -> tensor<3x5xf32>
    %93 = "linalg.add"(%91, %92, %89) <{operandSegmentSizes = array<i32: 2, 1>}> ({
    ^bb0(%arg108: f32, %arg109: f32, %arg110: f32):
      %120 = "arith.addf"(%arg108, %arg109) <{fastmath = #arith.fastmath<none>}> : (f32, f32) -> f32
      "linalg.yield"(%120) : (f32) -> ()
    }) : (tensor<3x5xf32>, tensor<3x5xf32>, tensor<3x5xf32>) -> tensor<3x5xf32>
    %94 = "linalg.log"(%93, %89) <{operandSegmentSizes = array<i32: 1, 1>}> ({
    ^bb0(%arg106: f32, %arg107: f32):
      %119 = "math.log"(%arg106) <{fastmath = #arith.fastmath<none>}> : (f32) -> f32
      "linalg.yield"(%119) : (f32) -> ()
    }) : (tensor<3x5xf32>, tensor<3x5xf32>) -> tensor<3x5xf32>
    %95 = "linalg.rsqrt"(%93, %89) <{operandSegmentSizes = array<i32: 1, 1>}> ({
    ^bb0(%arg104: f32, %arg105: f32):
      %118 = "math.rsqrt"(%arg104) <{fastmath = #arith.fastmath<none>}> : (f32) -> f32
      "linalg.yield"(%118) : (f32) -> ()
    }) : (tensor<3x5xf32>, tensor<3x5xf32>) -> tensor<3x5xf32>
    %96 = "linalg.div"(%94, %95, %89) <{operandSegmentSizes = array<i32: 2, 1>}> ({
    ^bb0(%arg101: f32, %arg102: f32, %arg103: f32):
      %117 = "arith.divf"(%arg101, %arg102) <{fastmath = #arith.fastmath<none>}> : (f32, f32) -> f32
      "linalg.yield"(%117) : (f32) -> ()
    }) : (tensor<3x5xf32>, tensor<3x5xf32>, tensor<3x5xf32>) -> tensor<3x5xf32>
    %97 = "linalg.tanh"(%96, %89) <{operandSegmentSizes = array<i32: 1, 1>}> ({
    ^bb0(%arg99: f32, %arg100: f32):
      %116 = "math.tanh"(%arg99) <{fastmath = #arith.fastmath<none>}> : (f32) -> f32
      "linalg.yield"(%116) : (f32) -> ()
    }) : (tensor<3x5xf32>, tensor<3x5xf32>) -> tensor<3x5xf32>
    %98 = "linalg.reciprocal"(%92, %89) <{operandSegmentSizes = array<i32: 1, 1>}> ({
    ^bb0(%arg97: f32, %arg98: f32):
      %114 = "arith.constant"() <{value = 1.000000e+00 : f32}> : () -> f32
      %115 = "arith.divf"(%114, %arg97) <{fastmath = #arith.fastmath<none>}> : (f32, f32) -> f32
      "linalg.yield"(%115) : (f32) -> ()
    }) : (tensor<3x5xf32>, tensor<3x5xf32>) -> tensor<3x5xf32>
    %99 = "linalg.sub"(%97, %98, %89) <{operandSegmentSizes = array<i32: 2, 1>}> ({
    ^bb0(%arg94: f32, %arg95: f32, %arg96: f32):
      %113 = "arith.subf"(%arg94, %arg95) <{fastmath = #arith.fastmath<none>}> : (f32, f32) -> f32
      "linalg.yield"(%113) : (f32) -> ()
    }) : (tensor<3x5xf32>, tensor<3x5xf32>, tensor<3x5xf32>) -> tensor<3x5xf32>
    %100 = "linalg.negf"(%99, %89) <{operandSegmentSizes = array<i32: 1, 1>}> ({
    ^bb0(%arg92: f32, %arg93: f32):
      %112 = "arith.negf"(%arg92) <{fastmath = #arith.fastmath<none>}> : (f32) -> f32
      "linalg.yield"(%112) : (f32) -> ()
    }) : (tensor<3x5xf32>, tensor<3x5xf32>) -> tensor<3x5xf32>
    %101 = "linalg.square"(%arg73, %89) <{operandSegmentSizes = array<i32: 1, 1>}> ({
    ^bb0(%arg90: f32, %arg91: f32):
      %111 = "arith.mulf"(%arg90, %arg90) <{fastmath = #arith.fastmath<none>}> : (f32, f32) -> f32
      "linalg.yield"(%111) : (f32) -> ()
    }) : (tensor<3x5xf32>, tensor<3x5xf32>) -> tensor<3x5xf32>
    %102 = "linalg.max"(%100, %101, %89) <{operandSegmentSizes = array<i32: 2, 1>}> ({
    ^bb0(%arg87: f32, %arg88: f32, %arg89: f32):
      %110 = "arith.maximumf"(%arg87, %arg88) <{fastmath = #arith.fastmath<none>}> : (f32, f32) -> f32
      "linalg.yield"(%110) : (f32) -> ()
    }) : (tensor<3x5xf32>, tensor<3x5xf32>, tensor<3x5xf32>) -> tensor<3x5xf32>
    %103 = "linalg.min"(%100, %arg72, %89) <{operandSegmentSizes = array<i32: 2, 1>}> ({
    ^bb0(%arg84: f32, %arg85: f32, %arg86: f32):
      %109 = "arith.minimumf"(%arg84, %arg85) <{fastmath = #arith.fastmath<none>}> : (f32, f32) -> f32
      "linalg.yield"(%109) : (f32) -> ()
    }) : (tensor<3x5xf32>, tensor<3x5xf32>, tensor<3x5xf32>) -> tensor<3x5xf32>
    %104 = "linalg.select"(%arg74, %102, %103, %89) <{operandSegmentSizes = array<i32: 3, 1>}> ({
    ^bb0(%arg80: i1, %arg81: f32, %arg82: f32, %arg83: f32):
      %108 = "arith.select"(%arg80, %arg81, %arg82) : (i1, f32, f32) -> f32
      "linalg.yield"(%108) : (f32) -> ()
    }) : (tensor<3x5xi1>, tensor<3x5xf32>, tensor<3x5xf32>, tensor<3x5xf32>) -> tensor<3x5xf32>
    %105 = "linalg.mul"(%104, %arg72, %89) <{operandSegmentSizes = array<i32: 2, 1>}> ({
    ^bb0(%arg77: f32, %arg78: f32, %arg79: f32):
      %107 = "arith.mulf"(%arg77, %arg78) <{fastmath = #arith.fastmath<none>}> : (f32, f32) -> f32
      "linalg.yield"(%107) : (f32) -> ()
    }) : (tensor<3x5xf32>, tensor<3x5xf32>, tensor<3x5xf32>) -> tensor<3x5xf32>
    %106 = "linalg.copy"(%105, %89) <{operandSegmentSizes = array<i32: 1, 1>}> ({
    ^bb0(%arg75: f32, %arg76: f32):
      "linalg.yield"(%arg75) : (f32) -> ()
    }) : (tensor<3x5xf32>, tensor<3x5xf32>) -> tensor<3x5xf32>
    "func.return"(%106) : (tensor<3x5xf32>) -> ()
  }) : () -> ()
  "func.func"() <{function_type = (tensor<3x5xf32>, tensor<5xf32>) -> (tensor<3x5xf32>, tensor<3x5xf32>), sym_name = "elementwise"}> ({
  ^bb0(%arg59: tensor<3x5xf32>, %arg60: tensor<5xf32>):
    %77 = "tensor.empty"() : () -> tensor<3x5xf32>
    %78 = "linalg.elementwise"(%arg59, %77) <{indexing_maps = [#map10, #map10], kind = #linalg.elementwise_kind<exp>, operandSegmentSizes = array<i32: 1, 1>}> ({
    ^bb0(%arg70: f32, %arg71: f32):
      %88 = "math.exp"(%arg70) <{fastmath = #arith.fastmath<none>}> : (f32) -> f32
      "linalg.yield"(%88) : (f32) -> ()
    }) : (tensor<3x5xf32>, tensor<3x5xf32>) -> tensor<3x5xf32>
    %79 = "linalg.elementwise"(%78, %arg60, %77) <{indexing_maps = [#map10, #map11, #map10], kind = #linalg.elementwise_kind<max_signed>, operandSegmentSizes = array<i32: 2, 1>}> ({
    ^bb0(%arg67: f32, %arg68: f32, %arg69: f32):
      %87 = "arith.maximumf"(%arg67, %arg68) <{fastmath = #arith.fastmath<none>}> : (f32, f32) -> f32
      "linalg.yield"(%87) : (f32) -> ()
    }) : (tensor<3x5xf32>, tensor<5xf32>, tensor<3x5xf32>) -> tensor<3x5xf32>
    %80 = "linalg.map"(%79, %arg59, %77) ({
    ^bb0(%arg64: f32, %arg65: f32, %arg66: f32):
      %86 = "arith.subf"(%arg64, %arg65) <{fastmath = #arith.fastmath<none>}> : (f32, f32) -> f32
      "linalg.yield"(%86) : (f32) -> ()
    }) : (tensor<3x5xf32>, tensor<3x5xf32>, tensor<3x5xf32>) -> tensor<3x5xf32>
    %81 = "linalg.map"(%80, %arg59, %77) ({
    ^bb0(%arg61: f32, %arg62: f32, %arg63: f32):
      %84 = "arith.mulf"(%arg61, %arg62) <{fastmath = #arith.fastmath<fast>}> : (f32, f32) -> f32
      %85 = "arith.subf"(%arg62, %84) <{fastmath = #arith.fastmath<none>}> : (f32, f32) -> f32
      "linalg.yield"(%85) : (f32) -> ()
    }) : (tensor<3x5xf32>, tensor<3x5xf32>, tensor<3x5xf32>) -> tensor<3x5xf32>
    %82 = "math.tanh"(%81) <{fastmath = #arith.fastmath<none>}> : (tensor<3x5xf32>) -> tensor<3x5xf32>
    %83 = "arith.addf"(%82, %arg59) <{fastmath = #arith.fastmath<none>}> : (tensor<3x5xf32>, tensor<3x5xf32>) -> tensor<3x5xf32>
    "func.return"(%81, %83) : (tensor<3x5xf32>, tensor<3x5xf32>) -> ()
  }) : () -> ()
  "func.func"() <{function_type = (tensor<5x3xf32>, tensor<1x5xbf16>) -> (tensor<3x5xf32>, tensor<3x5xi32>), sym_name = "generic"}> ({
  ^bb0(%arg53: tensor<5x3xf32>, %arg54: tensor<1x5xbf16>):
    %61 = "tensor.empty"() : () -> tensor<3x5xf32>
    %62 = "tensor.empty"() : () -> tensor<3x5xi32>
    %63 = "arith.constant"() <{value = 2.000000e+00 : f32}> : () -> f32
    %64 = "arith.constant"() <{value = 0xFF800000 : f32}> : () -> f32
    %65:2 = "linalg.generic"(%arg53, %arg54, %61, %62) <{indexing_maps = [#map13, #map16, #map10, #map10], iterator_types = [#linalg.iterator_type<parallel>, #linalg.iterator_type<parallel>], operandSegmentSizes = array<i32: 2, 2>}> ({
    ^bb0(%arg55: f32, %arg56: bf16, %arg57: f32, %arg58: i32):
      %66 = "arith.extf"(%arg56) : (bf16) -> f32
      %67 = "math.powf"(%arg55, %63) <{fastmath = #arith.fastmath<none>}> : (f32, f32) -> f32
      %68 = "arith.addf"(%67, %66) <{fastmath = #arith.fastmath<none>}> : (f32, f32) -> f32
      %69 = "linalg.index"() <{dim = 0 : i64}> : () -> index
      %70 = "linalg.index"() <{dim = 1 : i64}> : () -> index
      %71 = "arith.cmpi"(%70, %69) <{predicate = 7 : i64}> : (index, index) -> i1
      %72 = "arith.select"(%71, %68, %64) : (i1, f32, f32) -> f32
      %73 = "arith.cmpf"(%arg55, %66) <{fastmath = #arith.fastmath<none>, predicate = 9 : i64}> : (f32, f32) -> i1
      %74 = "arith.extui"(%73) : (i1) -> i32
      %75 = "arith.index_cast"(%70) : (index) -> i32
      %76 = "arith.muli"(%74, %75) <{overflowFlags = #arith.overflow<none>}> : (i32, i32) -> i32
      "linalg.yield"(%72, %76) : (f32, i32) -> ()
    }) : (tensor<5x3xf32>, tensor<1x5xbf16>, tensor<3x5xf32>, tensor<3x5xi32>) -> (tensor<3x5xf32>, tensor<3x5xi32>)
    "func.return"(%65#0, %65#1) : (tensor<3x5xf32>, tensor<3x5xi32>) -> ()
  }) : () -> ()
  "func.func"() <{function_type = (tensor<3x4x5xf32>, tensor<4xf32>) -> (tensor<4xf32>, tensor<3x5xf32>, tensor<3x4xf32>), sym_name = "reduce"}> ({
  ^bb0(%arg45: tensor<3x4x5xf32>, %arg46: tensor<4xf32>):
    %52 = "linalg.reduce"(%arg45, %arg46) <{dimensions = array<i64: 0, 2>}> ({
    ^bb0(%arg51: f32, %arg52: f32):
      %60 = "arith.addf"(%arg52, %arg51) <{fastmath = #arith.fastmath<none>}> : (f32, f32) -> f32
      "linalg.yield"(%60) : (f32) -> ()
    }) : (tensor<3x4x5xf32>, tensor<4xf32>) -> tensor<4xf32>
    %53 = "arith.constant"() <{value = dense<0xFF800000> : tensor<3x5xf32>}> : () -> tensor<3x5xf32>
    %54 = "linalg.reduce"(%arg45, %53) <{dimensions = array<i64: 1>}> ({
    ^bb0(%arg49: f32, %arg50: f32):
      %59 = "arith.maximumf"(%arg50, %arg49) <{fastmath = #arith.fastmath<none>}> : (f32, f32) -> f32
      "linalg.yield"(%59) : (f32) -> ()
    }) : (tensor<3x4x5xf32>, tensor<3x5xf32>) -> tensor<3x5xf32>
    %55 = "arith.constant"() <{value = dense<1.000000e+00> : tensor<3x4xf32>}> : () -> tensor<3x4xf32>
    %56 = "linalg.reduce"(%arg45, %55) <{dimensions = array<i64: 2>}> ({
    ^bb0(%arg47: f32, %arg48: f32):
      %57 = "math.absf"(%arg47) <{fastmath = #arith.fastmath<none>}> : (f32) -> f32
      %58 = "arith.addf"(%57, %arg48) <{fastmath = #arith.fastmath<none>}> : (f32, f32) -> f32
      "linalg.yield"(%58) : (f32) -> ()
    }) : (tensor<3x4x5xf32>, tensor<3x4xf32>) -> tensor<3x4xf32>
    "func.return"(%52, %54, %56) : (tensor<4xf32>, tensor<3x5xf32>, tensor<3x4xf32>) -> ()
  }) : () -> ()
  "func.func"() <{function_type = (tensor<3x5xf32>) -> tensor<5x3x4xf32>, sym_name = "rearrange"}> ({
  ^bb0(%arg40: tensor<3x5xf32>):
    %48 = "tensor.empty"() : () -> tensor<3x4x5xf32>
    %49 = "linalg.broadcast"(%arg40, %48) <{dimensions = array<i64: 1>}> ({
    ^bb0(%arg43: f32, %arg44: f32):
      "linalg.yield"(%arg43) : (f32) -> ()
    }) : (tensor<3x5xf32>, tensor<3x4x5xf32>) -> tensor<3x4x5xf32>
    %50 = "tensor.empty"() : () -> tensor<5x3x4xf32>
    %51 = "linalg.transpose"(%49, %50) <{permutation = array<i64: 2, 0, 1>}> ({
    ^bb0(%arg41: f32, %arg42: f32):
      "linalg.yield"(%arg41) : (f32) -> ()
    }) : (tensor<3x4x5xf32>, tensor<5x3x4xf32>) -> tensor<5x3x4xf32>
    "func.return"(%51) : (tensor<5x3x4xf32>) -> ()
  }) : () -> ()
  "func.func"() <{function_type = (tensor<3x5xf32>) -> (tensor<3x5xf32>, tensor<3x5xf32>), sym_name = "softmax"}> ({
  ^bb0(%arg39: tensor<3x5xf32>):
    %45 = "tensor.empty"() : () -> tensor<3x5xf32>
    %46 = "linalg.softmax"(%arg39, %45) <{dimension = 0 : i64}> : (tensor<3x5xf32>, tensor<3x5xf32>) -> tensor<3x5xf32>
    %47 = "linalg.softmax"(%arg39, %45) <{dimension = 1 : i64}> : (tensor<3x5xf32>, tensor<3x5xf32>) -> tensor<3x5xf32>
    "func.return"(%46, %47) : (tensor<3x5xf32>, tensor<3x5xf32>) -> ()
  }) : () -> ()
  "func.func"() <{function_type = (tensor<64x96xbf16>, tensor<40x70xf32>) -> (tensor<2x3x32x32xbf16>, tensor<3x2x32x32xf32>), sym_name = "pack"}> ({
  ^bb0(%arg37: tensor<64x96xbf16>, %arg38: tensor<40x70xf32>):
    %40 = "tensor.empty"() : () -> tensor<2x3x32x32xbf16>
    %41 = "linalg.pack"(%arg37, %40) <{inner_dims_pos = array<i64: 0, 1>, operandSegmentSizes = array<i32: 1, 1, 0, 0>, static_inner_tiles = array<i64: 32, 32>}> : (tensor<64x96xbf16>, tensor<2x3x32x32xbf16>) -> tensor<2x3x32x32xbf16>
    %42 = "arith.constant"() <{value = 7.000000e+00 : f32}> : () -> f32
    %43 = "tensor.empty"() : () -> tensor<3x2x32x32xf32>
    %44 = "linalg.pack"(%arg38, %43, %42) <{inner_dims_pos = array<i64: 1, 0>, operandSegmentSizes = array<i32: 1, 1, 1, 0>, outer_dims_perm = array<i64: 1, 0>, static_inner_tiles = array<i64: 32, 32>}> : (tensor<40x70xf32>, tensor<3x2x32x32xf32>, f32) -> tensor<3x2x32x32xf32>
    "func.return"(%41, %44) : (tensor<2x3x32x32xbf16>, tensor<3x2x32x32xf32>) -> ()
  }) : () -> ()
  "func.func"() <{function_type = (tensor<3x2x32x32xf32>) -> (tensor<96x64xf32>, tensor<40x70xf32>), sym_name = "unpack"}> ({
  ^bb0(%arg36: tensor<3x2x32x32xf32>):
    %36 = "tensor.empty"() : () -> tensor<96x64xf32>
    %37 = "linalg.unpack"(%arg36, %36) <{inner_dims_pos = array<i64: 0, 1>, static_inner_tiles = array<i64: 32, 32>}> : (tensor<3x2x32x32xf32>, tensor<96x64xf32>) -> tensor<96x64xf32>
    %38 = "tensor.empty"() : () -> tensor<40x70xf32>
    %39 = "linalg.unpack"(%arg36, %38) <{inner_dims_pos = array<i64: 0, 1>, outer_dims_perm = array<i64: 1, 0>, static_inner_tiles = array<i64: 32, 32>}> : (tensor<3x2x32x32xf32>, tensor<40x70xf32>) -> tensor<40x70xf32>
    "func.return"(%37, %39) : (tensor<96x64xf32>, tensor<40x70xf32>) -> ()
  }) : () -> ()
  "func.func"() <{function_type = (tensor<6x10xf32>) -> (tensor<4x5xf32>, tensor<6x10xf32>, tensor<7x13xf32>), sym_name = "tensors"}> ({
  ^bb0(%arg33: tensor<6x10xf32>):
    %27 = "tensor.expand_shape"(%arg33) <{reassociation = [[0], [1, 2]], static_output_shape = array<i64: 6, 2, 5>}> : (tensor<6x10xf32>) -> tensor<6x2x5xf32>
    %28 = "tensor.collapse_shape"(%27) <{reassociation = [[0, 1], [2]]}> : (tensor<6x2x5xf32>) -> tensor<12x5xf32>
    %29 = "tensor.extract_slice"(%28) <{operandSegmentSizes = array<i32: 1, 0, 0, 0>, static_offsets = array<i64: 1, 0>, static_sizes = array<i64: 3, 5>, static_strides = array<i64: 4, 1>}> : (tensor<12x5xf32>) -> tensor<3x5xf32>
    %30 = "arith.constant"() <{value = dense<[[1.500000e+00, -0.000000e+00, 0x4CEB79A3, 0xFF800000, 0x7FC00000]]> : tensor<1x5xf32>}> : () -> tensor<1x5xf32>
    %31 = "tensor.concat"(%29, %30) <{dim = 0 : i64}> : (tensor<3x5xf32>, tensor<1x5xf32>) -> tensor<4x5xf32>
    %32 = "tensor.extract_slice"(%arg33) <{operandSegmentSizes = array<i32: 1, 0, 0, 0>, static_offsets = array<i64: 5, 2>, static_sizes = array<i64: 1, 4>, static_strides = array<i64: 1, 2>}> : (tensor<6x10xf32>) -> tensor<4xf32>
    %33 = "tensor.insert_slice"(%32, %arg33) <{operandSegmentSizes = array<i32: 1, 1, 0, 0, 0>, static_offsets = array<i64: 1, 3>, static_sizes = array<i64: 4, 1>, static_strides = array<i64: 1, 1>}> : (tensor<4xf32>, tensor<6x10xf32>) -> tensor<6x10xf32>
    %34 = "arith.constant"() <{value = 2.000000e+00 : f32}> : () -> f32
    %35 = "tensor.pad"(%arg33) <{operandSegmentSizes = array<i32: 1, 0, 0>, static_high = array<i64: 0, 2>, static_low = array<i64: 1, 1>}> ({
    ^bb0(%arg34: index, %arg35: index):
      "tensor.yield"(%34) : (f32) -> ()
    }) : (tensor<6x10xf32>) -> tensor<7x13xf32>
    "func.return"(%31, %33, %35) : (tensor<4x5xf32>, tensor<6x10xf32>, tensor<7x13xf32>) -> ()
  }) : () -> ()
  "func.func"() <{function_type = (tensor<40x96xf32>) -> tensor<40x96xf32>, sym_name = "layer_norm"}> ({
  ^bb0(%arg5: tensor<40x96xf32>):
    %4 = "arith.constant"() <{value = dense<0.000000e+00> : tensor<40xf32>}> : () -> tensor<40xf32>
    %5 = "arith.constant"() <{value = dense<9.600000e+01> : tensor<40xf32>}> : () -> tensor<40xf32>
    %6 = "arith.constant"() <{value = dense<5.000000e-01> : tensor<40xf32>}> : () -> tensor<40xf32>
    %7 = "linalg.reduce"(%arg5, %4) <{dimensions = array<i64: 1>}> ({
    ^bb0(%arg31: f32, %arg32: f32):
      %26 = "arith.addf"(%arg32, %arg31) <{fastmath = #arith.fastmath<none>}> : (f32, f32) -> f32
      "linalg.yield"(%26) : (f32) -> ()
    }) : (tensor<40x96xf32>, tensor<40xf32>) -> tensor<40xf32>
    %8 = "linalg.div"(%7, %5, %4) <{operandSegmentSizes = array<i32: 2, 1>}> ({
    ^bb0(%arg28: f32, %arg29: f32, %arg30: f32):
      %25 = "arith.divf"(%arg28, %arg29) <{fastmath = #arith.fastmath<none>}> : (f32, f32) -> f32
      "linalg.yield"(%25) : (f32) -> ()
    }) : (tensor<40xf32>, tensor<40xf32>, tensor<40xf32>) -> tensor<40xf32>
    %9 = "linalg.broadcast"(%8, %arg5) <{dimensions = array<i64: 1>}> ({
    ^bb0(%arg26: f32, %arg27: f32):
      "linalg.yield"(%arg26) : (f32) -> ()
    }) : (tensor<40xf32>, tensor<40x96xf32>) -> tensor<40x96xf32>
    %10 = "linalg.sub"(%arg5, %9, %arg5) <{operandSegmentSizes = array<i32: 2, 1>}> ({
    ^bb0(%arg23: f32, %arg24: f32, %arg25: f32):
      %24 = "arith.subf"(%arg23, %arg24) <{fastmath = #arith.fastmath<none>}> : (f32, f32) -> f32
      "linalg.yield"(%24) : (f32) -> ()
    }) : (tensor<40x96xf32>, tensor<40x96xf32>, tensor<40x96xf32>) -> tensor<40x96xf32>
    %11 = "linalg.square"(%10, %arg5) <{operandSegmentSizes = array<i32: 1, 1>}> ({
    ^bb0(%arg21: f32, %arg22: f32):
      %23 = "arith.mulf"(%arg21, %arg21) <{fastmath = #arith.fastmath<none>}> : (f32, f32) -> f32
      "linalg.yield"(%23) : (f32) -> ()
    }) : (tensor<40x96xf32>, tensor<40x96xf32>) -> tensor<40x96xf32>
    %12 = "linalg.reduce"(%11, %4) <{dimensions = array<i64: 1>}> ({
    ^bb0(%arg19: f32, %arg20: f32):
      %22 = "arith.addf"(%arg20, %arg19) <{fastmath = #arith.fastmath<none>}> : (f32, f32) -> f32
      "linalg.yield"(%22) : (f32) -> ()
    }) : (tensor<40x96xf32>, tensor<40xf32>) -> tensor<40xf32>
    %13 = "linalg.div"(%12, %5, %4) <{operandSegmentSizes = array<i32: 2, 1>}> ({
    ^bb0(%arg16: f32, %arg17: f32, %arg18: f32):
      %21 = "arith.divf"(%arg16, %arg17) <{fastmath = #arith.fastmath<none>}> : (f32, f32) -> f32
      "linalg.yield"(%21) : (f32) -> ()
    }) : (tensor<40xf32>, tensor<40xf32>, tensor<40xf32>) -> tensor<40xf32>
    %14 = "linalg.add"(%13, %6, %4) <{operandSegmentSizes = array<i32: 2, 1>}> ({
    ^bb0(%arg13: f32, %arg14: f32, %arg15: f32):
      %20 = "arith.addf"(%arg13, %arg14) <{fastmath = #arith.fastmath<none>}> : (f32, f32) -> f32
      "linalg.yield"(%20) : (f32) -> ()
    }) : (tensor<40xf32>, tensor<40xf32>, tensor<40xf32>) -> tensor<40xf32>
    %15 = "linalg.rsqrt"(%14, %4) <{operandSegmentSizes = array<i32: 1, 1>}> ({
    ^bb0(%arg11: f32, %arg12: f32):
      %19 = "math.rsqrt"(%arg11) <{fastmath = #arith.fastmath<none>}> : (f32) -> f32
      "linalg.yield"(%19) : (f32) -> ()
    }) : (tensor<40xf32>, tensor<40xf32>) -> tensor<40xf32>
    %16 = "linalg.broadcast"(%15, %arg5) <{dimensions = array<i64: 1>}> ({
    ^bb0(%arg9: f32, %arg10: f32):
      "linalg.yield"(%arg9) : (f32) -> ()
    }) : (tensor<40xf32>, tensor<40x96xf32>) -> tensor<40x96xf32>
    %17 = "linalg.mul"(%10, %16, %arg5) <{operandSegmentSizes = array<i32: 2, 1>}> ({
    ^bb0(%arg6: f32, %arg7: f32, %arg8: f32):
      %18 = "arith.mulf"(%arg6, %arg7) <{fastmath = #arith.fastmath<none>}> : (f32, f32) -> f32
      "linalg.yield"(%18) : (f32) -> ()
    }) : (tensor<40x96xf32>, tensor<40x96xf32>, tensor<40x96xf32>) -> tensor<40x96xf32>
    "func.return"(%17) : (tensor<40x96xf32>) -> ()
  }) : () -> ()
  "func.func"() <{function_type = (tensor<10x13xf32>) -> tensor<10x13xf32>, sym_name = "long_mask"}> ({
  ^bb0(%arg0: tensor<10x13xf32>):
    %0 = "arith.constant"() <{value = dense<"0x0160001C8007F0017EC01FF807FFE17F00"> : tensor<10x13xi1>}> : () -> tensor<10x13xi1>
    %1 = "arith.constant"() <{value = dense<0.000000e+00> : tensor<10x13xf32>}> : () -> tensor<10x13xf32>
    %2 = "linalg.select"(%0, %arg0, %1, %arg0) <{operandSegmentSizes = array<i32: 3, 1>}> ({
    ^bb0(%arg1: i1, %arg2: f32, %arg3: f32, %arg4: f32):
      %3 = "arith.select"(%arg1, %arg2, %arg3) : (i1, f32, f32) -> f32
      "linalg.yield"(%3) : (f32) -> ()
    }) : (tensor<10x13xi1>, tensor<10x13xf32>, tensor<10x13xf32>, tensor<10x13xf32>) -> tensor<10x13xf32>
    "func.return"(%2) : (tensor<10x13xf32>) -> ()
  }) : () -> ()
}) : () -> ()

