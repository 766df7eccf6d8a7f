// Rows to Tensix tiles: tilec lower examples/tilize.mlir -O0
func.func @main(%x: tensor<64x128xbf16>) -> tensor<64x128xbf16, #tile.tiled> {
  %t = tile.tilize %x : tensor<64x128xbf16> -> tensor<64x128xbf16, #tile.tiled>
  func.return %t : tensor<64x128xbf16, #tile.tiled>
}
