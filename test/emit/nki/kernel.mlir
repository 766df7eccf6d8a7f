// RUN: tilec-opt %s -p 'tilec-lower{target=trn2}' -t nki-python | FileCheck %s

func.func @project(%a: tensor<96x256xbf16>, %b: tensor<96x512xbf16>) -> tensor<256x512xbf16> {
  %c = tile.alloc : tensor<256x512xbf16>
  %order = tile.constant dense<[128, 0]> : tensor<2xi32>
  tile.launch (%item) in [2] {
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %c3 = arith.constant 3 : index
    %row = tile.lookup %order[%item] : tensor<2xi32>
    %zero = tile.accumulator : tensor<128x512xf32>
    %total = scf.for %k = %c0 to %c3 step %c1 iter_args(%partial = %zero) -> (tensor<128x512xf32>) {
      %x = tile.load %a[%k * 32, %row] : tensor<96x256xbf16> -> tensor<32x128xbf16>
      %left = tile.transpose %x : tensor<32x128xbf16> -> tensor<128x32xbf16>
      %y = tile.load %b[%k * 32, 0] : tensor<96x512xbf16> -> tensor<32x512xbf16>
      %next = tile.matmul %left, %y into %partial : tensor<128x32xbf16>, tensor<32x512xbf16> -> tensor<128x512xf32>
      scf.yield %next : tensor<128x512xf32>
    }
    %squashed = tile.tanh %total : tensor<128x512xf32>
    %result = tile.cast %squashed : tensor<128x512xf32> -> tensor<128x512xbf16>
    tile.store %result, %c[%row, 0] : tensor<128x512xbf16> -> tensor<256x512xbf16>
  }
  func.return %c : tensor<256x512xbf16>
}

// CHECK:      """A kernel for trn2, written by tilec for NKI 0.6.0. It unrolls to 22 instructions.
// CHECK:      Set NEURON_LOGICAL_NC_CONFIG=2 and call project[2](...)
// CHECK:      import nki
// CHECK-NEXT: import nki.isa as nisa
// CHECK-NEXT: import nki.language as nl
// CHECK:      ORDER = (
// CHECK-NEXT:     128, 0,
// CHECK:      @nki.jit
// CHECK-NEXT: def project(a, b):
// CHECK:          c = nl.ndarray((256, 512), dtype=nl.bfloat16, buffer=nl.shared_hbm)
// CHECK-NEXT:     for core in range(nl.program_id(0), 2, nl.num_programs()):
// CHECK-NEXT:         for item in range(core, 2, 2):
// CHECK-NEXT:             row = ORDER[item]
// CHECK-NEXT:             acc = nl.ndarray((128, 512), dtype=nl.float32, buffer=nl.psum)
// CHECK-NEXT:             for k in range(3):
// CHECK-NEXT:                 x = nl.ndarray((32, 128), dtype=nl.bfloat16, buffer=nl.sbuf)
// CHECK-NEXT:                 nisa.dma_copy(dst=x, src=a[nl.ds(k * 32, 32), nl.ds(row, 128)])
// CHECK-NEXT:                 y = nl.ndarray((32, 512), dtype=nl.bfloat16, buffer=nl.sbuf)
// CHECK-NEXT:                 nisa.dma_copy(dst=y, src=b[nl.ds(k * 32, 32), :])
// CHECK-NEXT:                 nisa.nc_matmul(dst=acc, stationary=x, moving=y, accumulate=k > 0)
// CHECK-NEXT:             result = nl.ndarray((128, 512), dtype=nl.bfloat16, buffer=nl.sbuf)
// CHECK-NEXT:             nisa.activation(dst=result, op=nl.tanh, data=acc)
// CHECK-NEXT:             nisa.dma_copy(dst=c[nl.ds(row, 128), :], src=result)
// CHECK-NEXT:     return c
