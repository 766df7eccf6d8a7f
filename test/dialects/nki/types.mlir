// RUN: tilec-opt %s --split-input-file --verify-diagnostics
// Each limit on a tile, met and then passed by one. With no target, the chip is trn1.

func.func @at_the_limits(%a: !nki.tile<128x49152xf32, sbuf>, %b: !nki.tile<128x512xf32, psum>, %c: !nki.tile<1x1x128x64xbf16, sbuf>, %d: !nki.tile<1x1xui8, sbuf>) {
  func.return
}

// -----

// expected-error @below {{has 129 partitions, but trn1 has 128}}
func.func @partitions(%a: !nki.tile<129x512xf32, sbuf>) {
  func.return
}

// -----

// expected-error @below {{has 256 partitions}}
func.func @partitions_behind_unit_dimensions(%a: !nki.tile<1x256x128xf32, sbuf>) {
  func.return
}

// -----

// expected-error @below {{has size 2, but only the last two dimensions may exceed 1}}
func.func @three_dimensions(%a: !nki.tile<2x128x512xf32, sbuf>) {
  func.return
}

// -----

// expected-error @below {{dimension 0 of !nki.tile<128x1x512xf32, sbuf> has size 128}}
func.func @two_dimensions_but_not_the_last_two(%a: !nki.tile<128x1x512xf32, sbuf>) {
  func.return
}

// -----

// expected-error @below {{needs a partition and a free dimension}}
func.func @one_dimension(%a: !nki.tile<128xf32, sbuf>) {
  func.return
}

// -----

// expected-error @below {{static sizes of 1 or more}}
func.func @empty(%a: !nki.tile<128x0xf32, sbuf>) {
  func.return
}

// -----

// expected-error @below {{static sizes of 1 or more}}
func.func @dynamic(%a: !nki.tile<128x?xf32, sbuf>) {
  func.return
}

// -----

// expected-error @below {{a NeuronCore cannot hold f64}}
func.func @element(%a: !nki.tile<8x8xf64, sbuf>) {
  func.return
}

// -----

// expected-error @below {{is not on chip}}
func.func private @in_hbm(!nki.tile<8x8xf32, hbm>)

// -----

// expected-error @below {{takes 196612 bytes per partition, but SBUF holds 196608 on trn1}}
func.func @sbuf(%a: !nki.tile<128x49153xf32, sbuf>) {
  func.return
}

// -----

builtin.module attributes {tile.target = "trn2"} {
  func.func @sbuf(%a: !nki.tile<128x57344xf32, sbuf>) {
    func.return
  }
}

// -----

builtin.module attributes {tile.target = "trn2"} {
  // expected-error @below {{SBUF holds 229376 on trn2}}
  func.func @sbuf(%a: !nki.tile<128x57345xf32, sbuf>) {
    func.return
  }
}

// -----

builtin.module attributes {tile.target = "trn3"} {
  func.func @sbuf_and_eight_banks(%a: !nki.tile<128x65536xf32, sbuf>, %b: !nki.tile<128x4096xf32, psum>) {
    func.return
  }
}

// -----

builtin.module attributes {tile.target = "trn3"} {
  // expected-error @below {{SBUF holds 262144 on trn3}}
  func.func @sbuf(%a: !nki.tile<128x65537xf32, sbuf>) {
    func.return
  }
}

// -----

builtin.module attributes {tile.target = "trn2"} {
  // expected-error @below {{takes 2052 bytes per partition, but a PSUM tile holds 2048 on trn2}}
  func.func @bank(%a: !nki.tile<128x513xf32, psum>) {
    func.return
  }
}

// -----

builtin.module attributes {tile.target = "trn3"} {
  // expected-error @below {{a PSUM tile holds 16384 on trn3}}
  func.func @banks(%a: !nki.tile<128x4097xf32, psum>) {
    func.return
  }
}

// -----

func.func @in_a_body() {
  // expected-error @below {{fix: split the first dimension into tiles of at most 128}}
  %t = nki.ndarray : !nki.tile<256x128xf32, sbuf>
  func.return
}

// -----

builtin.module attributes {tile.target = "wormhole"} {
  // expected-error @below {{this is nki code, but the module's target is wormhole}}
  func.func @another_family(%a: !nki.tile<8x8xf32, sbuf>) {
    func.return
  }
}
