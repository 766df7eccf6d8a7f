"builtin.module"() ({
  "func.func"() <{sym_name = "main", function_type = (tensor<20x6xf32>) -> tensor<20x6xf32>}> ({
  ^bb0(%x: tensor<20x6xf32>):
    %0 = "tile.constant"() <{value = dense<[0.000000e+00, -0.000000e+00, 0x7F800000, 0xFF800000, 0x7FC00000, 0x4CEB79A3]> : tensor<6xf32>}> : () -> tensor<6xf32>
    %1 = "tile.constant"() <{value = dense<"0x499224499224499224499224499224"> : tensor<20x6xi1>}> : () -> tensor<20x6xi1>
    %2 = "tile.select"(%1, %x, %0) : (tensor<20x6xi1>, tensor<20x6xf32>, tensor<6xf32>) -> tensor<20x6xf32>
    "func.return"(%2) : (tensor<20x6xf32>) -> ()
  }) : () -> ()
}) : () -> ()
