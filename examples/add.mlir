// The sum of two tiled tensors, used by the pass tutorial: tilec lower examples/add.mlir --low-perf
!tiles = tensor<256x256xbf16, #tile.tiled>

func.func @main(%a: !tiles, %b: !tiles) -> !tiles {
  %c = tile.add %a, %b : !tiles
  func.return %c : !tiles
}
