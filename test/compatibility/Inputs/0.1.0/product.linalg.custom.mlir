builtin.module {
  func.func @main(%a: tensor<5x40xf32>, %b: tensor<40x33xf32>) -> tensor<5x33xf32> {
    %cst = arith.constant 0.000000e+00 : f32
    %0 = tensor.empty() : tensor<5x33xf32>
    %1 = linalg.fill ins(%cst : f32) outs(%0 : tensor<5x33xf32>) -> tensor<5x33xf32>
    %2 = linalg.matmul ins(%a, %b : tensor<5x40xf32>, tensor<40x33xf32>) outs(%1 : tensor<5x33xf32>) -> tensor<5x33xf32>
    func.return %2 : tensor<5x33xf32>
  }
}
