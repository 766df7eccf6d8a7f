// Row-major to tiled on one Tensix core, written by hand.
//
// The reader gathers 32 rows into a buffer, the unpacker cuts them into 4 tiles, and
// the writer sends those to DRAM one by one.

func.func @main(%x: tensor<64x128xbf16>) -> tensor<64x128xbf16, #tile.tiled> {
  %y = tile.alloc : tensor<64x128xbf16, #tile.tiled>
  tensix.program {
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %rows = cb.buffer 4 x bf16 index 0
    %tiles = cb.buffer 4 x bf16 index 16

    tensix.kernel reader {
      %row_bytes = tensix.compile_arg "row_bytes" = 256
      %height = tensix.runtime_arg "height" = 64
      %c32 = arith.constant 32 : index
      scf.for %top = %c0 to %height step %c32 {
        cb.reserve_back %rows, 4
        %block = cb.get_write_ptr %rows
        scf.for %k = %c0 to %c32 step %c1 {
          %row = arith.addi %top, %k : index
          %offset = arith.muli %k, %row_bytes : index
          noc.async_read %x[%row] -> %block + %offset, %row_bytes
        }
        noc.async_read_barrier
        cb.push_back %rows, 4
      }
    }

    tensix.kernel compute {
      %blocks = tensix.compile_arg "blocks" = 2
      tensix.hw_startup %rows, %rows -> %tiles
      tensix.tilize_init %rows -> %tiles, 4
      scf.for %i = %c0 to %blocks step %c1 {
        cb.wait_front %rows, 4
        cb.reserve_back %tiles, 4
        tensix.tilize_block %rows -> %tiles, 4
        cb.push_back %tiles, 4
        cb.pop_front %rows, 4
      }
      tensix.tilize_uninit %rows -> %tiles
    }

    tensix.kernel writer {
      %pages = tensix.runtime_arg "pages" = 8
      scf.for %page = %c0 to %pages step %c1 {
        cb.wait_front %tiles, 1
        %tile = cb.get_read_ptr %tiles
        noc.async_write %tile -> %y[%page], 2048
        // The tile has left L1, so its page can go back to the packer.
        noc.async_writes_flushed
        cb.pop_front %tiles, 1
      }
      noc.async_write_barrier
    }
  }
  func.return %y : tensor<64x128xbf16, #tile.tiled>
}
