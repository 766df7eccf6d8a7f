// Names that mean something in C++, in the kernel API, in Python or in host.py, and text that tries to escape.

func.func @"x\22\22\22; import os #\0A$generated"(%device: tensor<32x32xbf16>, %lambda: tensor<32x32xbf16>) -> tensor<32x32xbf16> {
  %PROGRAM = tile.alloc : tensor<32x32xbf16>
  %check = tile.constant dense<1.0> : tensor<32x32xbf16>
  tensix.program named "../../launch\0A" {
    %wait_front = cb.buffer 1 x bf16
    %get_semaphore = noc.semaphore
    %tt_l1_ptr = cb.scratch 64
    tensix.kernel reader named "../host.py" {
      %a = tensix.compile_arg "int" = 1
      %b = tensix.compile_arg "INT" = 0
      %c = tensix.runtime_arg "x = 0; } void evil() { /* \\\0A#include <evil>" = 64
      %d = tensix.runtime_arg "'); import os; ('\22" = 0
      %e = tensix.runtime_arg "" = 0
      %f = tensix.runtime_arg "é noc_async_read" = 0
      tensix.address_arg "get_arg_val" = %device
      %NOC_INDEX = arith.addi %d, %e : index
      %noc_async_read_barrier = arith.addi %NOC_INDEX, %f : index
      cb.reserve_back %wait_front, %a
      %__LINE__ = cb.get_write_ptr %wait_front
      noc.async_read %device[%noc_async_read_barrier] -> %__LINE__, %c
      noc.async_read %lambda[%b] -> %__LINE__ + 64, %c
      noc.async_read %check[%b] -> %tt_l1_ptr, %c
      noc.async_read_barrier
      noc.semaphore_set %get_semaphore, 1
      cb.push_back %wait_front, %a
    }
    tensix.kernel writer named "../HOST.py" {
      cb.wait_front %wait_front, 1
      %std = cb.get_read_ptr %wait_front
      noc.async_write %std -> %PROGRAM[0], 64 count 32
      noc.async_write_barrier
      cb.pop_front %wait_front, 1
    }
  }
  func.return %PROGRAM : tensor<32x32xbf16>
}
