// RUN: tilec-opt %s -p nki-drop-unit-dims | FileCheck %s

func.func @main(%x: !nki.tile<1x1x128x256xf32, sbuf>) {
  %t = nki.ndarray : !nki.tile<1x128x512xf32, psum>
  %w = nki.slice %t[0, 256] : !nki.tile<1x128x512xf32, psum> -> !nki.tile<1x128x256xf32, psum>
  nki.tensor_copy(dst=%w, src=%x)
  func.return
}
// CHECK:      func.func @main(%x: !nki.tile<128x256xf32, sbuf>)
// CHECK-NEXT:   %t = nki.ndarray : !nki.tile<128x512xf32, psum>
// CHECK-NEXT:   %w = nki.slice %t[0, 256] : !nki.tile<128x512xf32, psum> -> !nki.tile<128x256xf32, psum>
// CHECK-NEXT:   nki.tensor_copy(dst=%w, src=%x)
