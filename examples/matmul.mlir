// A bf16 matmul: tilec run examples/matmul.mlir --target wormhole --grid 8x8
func.func @main(%a: tensor<512x384xbf16>, %b: tensor<384x512xbf16>) -> tensor<512x512xbf16> {
  %c = tile.matmul %a, %b : tensor<512x384xbf16>, tensor<384x512xbf16> -> tensor<512x512xbf16>
  func.return %c : tensor<512x512xbf16>
}
