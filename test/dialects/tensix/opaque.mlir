// RUN: %roundtrip | FileCheck %s
// The ops that cannot be emitted, which ops.mlir therefore lacks.
// CHECK: tensix.opaque "where_tile" from 0, 1, 2 -> dst[0] needs "where"
func.func @opaque() {
  tensix.program {
    tensix.kernel compute {
      tensix.opaque_init "gelu" packer
      tensix.opaque "gelu_tile" from 0 -> dst[0] count 2 needs "gelu" approximate part row packer
      tensix.opaque "where_tile" from 0, 1, 2 -> dst[0] needs "where"
      tensix.opaque "rand_tile" -> dst[1]
    }
  }
  func.return
}
