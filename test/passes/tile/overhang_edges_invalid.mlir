// RUN: tilec-opt %s --verify-diagnostics -p 'tilec-configure{target=pto},tile-overhang-edges'

// In flat memory the second block would run on into the next row.
func.func @main(%x: tensor<8x20xf32>) {
  tile.launch (%i) in [2] {
    %to_the_edge = tile.load %x[0, %i * 10] : tensor<8x20xf32> -> tensor<4x10xf32>
    // expected-error @+1 {{tile.load runs from 10 to 20 on axis 1, which has 20 elements, and on pto a block may not pass the edge}}
    %past_it = tile.load %x[0, %i * 10] steps [1, 2] : tensor<8x20xf32> -> tensor<4x6xf32>
  }
  func.return
}
