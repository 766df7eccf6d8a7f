"builtin.module"() ({
  "func.func"() <{sym_name = "main", function_type = (tensor<64x32xf32>, tensor<64x32xf32>, tensor<64x32xf32>) -> tensor<64x32xf32>}> ({
  ^bb0(%q: tensor<64x32xf32>, %k: tensor<64x32xf32>, %v: tensor<64x32xf32>):
    %0 = "tile.attention"(%q, %k, %v) <{where = "abs(q - k) < 40"}> : (tensor<64x32xf32>, tensor<64x32xf32>, tensor<64x32xf32>) -> tensor<64x32xf32>
    "func.return"(%0) : (tensor<64x32xf32>) -> ()
  }) : () -> ()
}) : () -> ()
