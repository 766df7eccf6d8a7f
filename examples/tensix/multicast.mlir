// A multicast with its semaphore handshake, written by hand.
//
// Core [0, 0] reads each tile of a column once and sends it to the three cores on its
// right. Each of the four writes one column of the result, which is np.tile(x, (1, 4)).

func.func @main(%x: tensor<96x32xbf16, #tile.tiled>) -> tensor<96x128xbf16, #tile.tiled> {
  %y = tile.alloc : tensor<96x128xbf16, #tile.tiled>
  tensix.program on [0, 0:4] {
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %c3 = arith.constant 3 : index
    %tiles = cb.buffer 2 x bf16
    %ready = noc.semaphore    // On the sender: how many receivers have room.
    %arrived = noc.semaphore  // On a receiver: whether the tile is there.

    tensix.kernel reader on [0, 0] named "sender" {
      noc.semaphore_set %arrived, 1
      scf.for %page = %c0 to %c3 step %c1 {
        cb.reserve_back %tiles, 1
        %slot = cb.get_write_ptr %tiles
        noc.async_read %x[%page] -> %slot, 2048
        noc.async_read_barrier
        noc.semaphore_wait %ready, 3
        noc.semaphore_set %ready, 0
        noc.async_write_multicast %slot -> %slot on [0:1, 1:4], 2048 dests 3
        noc.async_writes_flushed
        noc.semaphore_set_multicast %arrived -> %arrived on [0:1, 1:4] dests 3
        cb.push_back %tiles, 1
      }
      noc.async_write_barrier
    }

    tensix.kernel reader on [0, 1:4] named "receiver" {
      scf.for %page = %c0 to %c3 step %c1 {
        cb.reserve_back %tiles, 1
        noc.semaphore_set %arrived, 0
        noc.semaphore_inc %ready on [0, 0], 1
        noc.semaphore_wait %arrived, 1
        cb.push_back %tiles, 1
      }
      noc.async_atomic_barrier
    }

    tensix.kernel writer {
      %column = tensix.core_column
      %c4 = arith.constant 4 : index
      %c12 = arith.constant 12 : index
      scf.for %page = %column to %c12 step %c4 {
        cb.wait_front %tiles, 1
        %tile = cb.get_read_ptr %tiles
        noc.async_write %tile -> %y[%page], 2048
        noc.async_writes_flushed
        cb.pop_front %tiles, 1
      }
      noc.async_write_barrier
    }
  }
  func.return %y : tensor<96x128xbf16, #tile.tiled>
}
