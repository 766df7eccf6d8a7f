"builtin.module"() ({
  "func.func"() <{sym_name = "main", function_type = (tensor<5x40xf32>, tensor<40x33xf32>) -> tensor<5x33xf32>}> ({
  ^bb0(%a: tensor<5x40xf32>, %b: tensor<40x33xf32>):
    %cst = "arith.constant"() <{value = 0.000000e+00 : f32}> : () -> f32
    %0 = "tensor.empty"() : () -> tensor<5x33xf32>
    %1 = "linalg.fill"(%cst, %0) <{operandSegmentSizes = array<i32: 1, 1>}> ({
    ^bb0(%2: f32, %3: f32):
      "linalg.yield"(%2) : (f32) -> ()
    }) : (f32, tensor<5x33xf32>) -> tensor<5x33xf32>
    %4 = "linalg.matmul"(%a, %b, %1) <{operandSegmentSizes = array<i32: 2, 1>}> ({
    ^bb0(%5: f32, %6: f32, %7: f32):
      %8 = "arith.mulf"(%5, %6) <{fastmath = #arith.fastmath<none>}> : (f32, f32) -> f32
      %9 = "arith.addf"(%7, %8) <{fastmath = #arith.fastmath<none>}> : (f32, f32) -> f32
      "linalg.yield"(%9) : (f32) -> ()
    }) : (tensor<5x40xf32>, tensor<40x33xf32>, tensor<5x33xf32>) -> tensor<5x33xf32>
    "func.return"(%4) : (tensor<5x33xf32>) -> ()
  }) : () -> ()
}) : () -> ()
