// Attention that skips the tiles outside its window: tilec ttg examples/windowed_attention.mlir -o tiles.svg
func.func @main(%q: tensor<512x64xbf16>, %k: tensor<512x64xbf16>, %v: tensor<512x64xbf16>) -> tensor<512x64xbf16> {
  %o = tile.attention %q, %k, %v where "0 <= q - k < 96" : tensor<512x64xbf16>
  func.return %o : tensor<512x64xbf16>
}
