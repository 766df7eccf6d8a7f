// RUN: tilec-opt %s --split-input-file --verify-diagnostics -p tensix-allocate | FileCheck %s

// L1 has room for 680 such tiles. The output and the deep queue give way, and the input keeps two slots.
// CHECK:      %in = cb.buffer 400 x bf16 index 0{{$}}
// CHECK-NEXT: %rows = cb.buffer 70 x bf16 index 1{{$}}
// CHECK-NEXT: %local = cb.buffer 110 x bf16 index 24{{$}}
// CHECK-NEXT: %out = cb.buffer 100 x bf16 index 16{{$}}
func.func @main() {
  tensix.program {
    %in = cb.buffer 400 x bf16 {stage.slot = 200, stage.keep = 2}
    %rows = cb.buffer 160 x bf16 {stage.slot = 10, stage.keep = 2}
    %local = cb.buffer 110 x bf16
    %out = cb.buffer 200 x bf16 {stage.slot = 100, stage.keep = 1}
    tensix.kernel reader {
      %a = cb.get_write_ptr %in
      %b = cb.get_write_ptr %rows
    }
    tensix.kernel writer {
      %c = cb.get_read_ptr %out
    }
  }
  func.return
}

// -----

func.func @main() {
  // expected-error @below {{the buffers end at byte 1,744,224, but L1 on wormhole has 1,499,136}}
  tensix.program {
    // expected-note @below {{%in takes 819,200 bytes}}
    %in = cb.buffer 800 x bf16 {stage.slot = 400, stage.keep = 2}
    // expected-note @below {{%sums takes 819,200 bytes}}
    %sums = cb.buffer 200 x f32
  }
  func.return
}
