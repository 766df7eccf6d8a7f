"builtin.module"() ({
  "func.func"() <{sym_name = "main", function_type = (tensor<48x64xf32>, tensor<64x40xf32>) -> tensor<48x40xf32>}> ({
  ^bb0(%x: tensor<48x64xf32>, %w: tensor<64x40xf32>):
    %0 = "tile.constant"() <{value = dense<[-0.000000e+00, 0xFF800000, 0.000000e+00, 1.250000e-01, 2.500000e-01, 3.750000e-01, 5.000000e-01, 6.250000e-01, 7.500000e-01, 8.750000e-01, 1.000000e+00, 1.125000e+00, 1.250000e+00, 1.375000e+00, 1.500000e+00, 1.625000e+00, 1.750000e+00, 1.875000e+00, 2.000000e+00, 2.125000e+00, 2.250000e+00, 2.375000e+00, 2.500000e+00, 2.625000e+00, 2.750000e+00, 2.875000e+00, 3.000000e+00, 3.125000e+00, 3.250000e+00, 3.375000e+00, 3.500000e+00, 3.625000e+00, 3.750000e+00, 3.875000e+00, 4.000000e+00, 4.125000e+00, 4.250000e+00, 4.375000e+00, 4.500000e+00, 4.625000e+00]> : tensor<40xf32>}> : () -> tensor<40xf32>
    %1 = "tile.alloc"() : () -> tensor<48x40xf32, #tile.tiled>
    "tensix.program"() <{fields = {on = array<i64: 0, 2, 0, 2>}}> ({
      %x_in = "cb.buffer"() <{fields = {pages = 2 : index, format = "f32", index = 0 : index}}> : () -> !cb.buffer
      %x_block = "cb.buffer"() <{fields = {pages = 2 : index, format = "f32", index = 24 : index}}> : () -> !cb.buffer
      %w_in = "cb.buffer"() <{fields = {pages = 2 : index, format = "f32", index = 1 : index}}> : () -> !cb.buffer
      %w_block = "cb.buffer"() <{fields = {pages = 2 : index, format = "f32", index = 25 : index}}> : () -> !cb.buffer
      %product = "cb.buffer"() <{fields = {pages = 1 : index, format = "f32", index = 26 : index, unpack_to_dst = true}}> : () -> !cb.buffer
      %in = "cb.buffer"() <{fields = {pages = 1 : index, format = "f32", index = 2 : index, unpack_to_dst = true}}> : () -> !cb.buffer
      %sums = "cb.buffer"() <{fields = {pages = 1 : index, format = "f32", index = 27 : index, unpack_to_dst = true}}> : () -> !cb.buffer
      %out = "cb.buffer"() <{fields = {pages = 1 : index, format = "f32", index = 16 : index}}> : () -> !cb.buffer
      %row_numbers = "cb.buffer"() <{fields = {pages = 1 : index, format = "bf16", index = 3 : index}}> : () -> !cb.buffer
      %column_numbers = "cb.buffer"() <{fields = {pages = 1 : index, format = "bf16", index = 4 : index}}> : () -> !cb.buffer
      %column_ready = "noc.semaphore"() <{fields = {}}> : () -> !noc.semaphore
      %column_arrived = "noc.semaphore"() <{fields = {initial = 1 : index}}> : () -> !noc.semaphore
      %row_ready = "noc.semaphore"() <{fields = {}}> : () -> !noc.semaphore
      %row_arrived = "noc.semaphore"() <{fields = {initial = 1 : index}}> : () -> !noc.semaphore
      "tensix.kernel"() <{fields = {engine = "reader"}}> ({
        %column = "tensix.runtime_arg"() <{fields = {label = "column", value = array<i64: 0, 1, 0, 1>}}> : () -> index
        %c32 = "arith.constant"() <{value = 32 : index}> : () -> index
        %c40 = "arith.constant"() <{value = 40 : index}> : () -> index
        %c0 = "arith.constant"() <{value = 0 : index}> : () -> index
        %c2 = "arith.constant"() <{value = 2 : index}> : () -> index
        %c1 = "arith.constant"() <{value = 1 : index}> : () -> index
        %c4 = "arith.constant"() <{value = 4 : index}> : () -> index
        %core_row = "tensix.core_row"() <{fields = {}}> : () -> index
        %core_column = "tensix.core_column"() <{fields = {}}> : () -> index
        "cb.reserve_back"(%column_numbers) <{fields = {buffer, pages = 1 : index}}> : (!cb.buffer) -> ()
        %back = "cb.get_write_ptr"(%column_numbers) <{fields = {buffer}}> : (!cb.buffer) -> !cb.pointer
        "noc.local_iota"(%back) <{fields = {axis = 1 : index, target}}> : (!cb.pointer) -> ()
        "cb.push_back"(%column_numbers) <{fields = {buffer, pages = 1 : index}}> : (!cb.buffer) -> ()
        "cb.reserve_back"(%row_numbers) <{fields = {buffer, pages = 1 : index}}> : (!cb.buffer) -> ()
        %back_1 = "cb.get_write_ptr"(%row_numbers) <{fields = {buffer}}> : (!cb.buffer) -> !cb.pointer
        "noc.local_iota"(%back_1) <{fields = {axis = 0 : index, target}}> : (!cb.pointer) -> ()
        "cb.push_back"(%row_numbers) <{fields = {buffer, pages = 1 : index}}> : (!cb.buffer) -> ()
        %column_1 = "arith.muli"(%column, %c32) <{overflowFlags = #arith.overflow<none>}> : (index, index) -> index
        %2 = "arith.subi"(%c40, %column_1) <{overflowFlags = #arith.overflow<none>}> : (index, index) -> index
        %columns = "arith.minui"(%2, %c32) : (index, index) -> index
        %is_sender = "arith.cmpi"(%core_row, %c0) <{predicate = 0 : i64}> : (index, index) -> i1
        %size = "arith.muli"(%columns, %c4) <{overflowFlags = #arith.overflow<none>}> : (index, index) -> index
        %page_offset = "arith.muli"(%column_1, %c4) <{overflowFlags = #arith.overflow<none>}> : (index, index) -> index
        %column_end = "arith.addi"(%core_column, %c1) <{overflowFlags = #arith.overflow<none>}> : (index, index) -> index
        "scf.for"(%c0, %c2, %c1) ({
        ^bb0(%tile_row: index):
          "cb.reserve_back"(%w_in) <{fields = {buffer, pages = 1 : index}}> : (!cb.buffer) -> ()
          %back_2 = "cb.get_write_ptr"(%w_in) <{fields = {buffer}}> : (!cb.buffer) -> !cb.pointer
          %page = "arith.muli"(%tile_row, %c32) <{overflowFlags = #arith.overflow<none>}> : (index, index) -> index
          "scf.if"(%is_sender) ({
            "noc.async_read"(%w, %page, %back_2, %size, %page_offset) <{fields = {tensor, page, pointer, size, page_offset, count = 32 : index, stride = 128 : index}}> : (tensor<64x40xf32>, index, !cb.pointer, index, index) -> ()
            "noc.async_read_barrier"() <{fields = {}}> : () -> ()
            "noc.semaphore_wait"(%column_ready) <{fields = {semaphore, value = 1 : index}}> : (!noc.semaphore) -> ()
            "noc.semaphore_set"(%column_ready) <{fields = {semaphore, value = 0 : index}}> : (!noc.semaphore) -> ()
            "noc.async_write_multicast"(%back_2, %back_2, %core_column, %column_end) <{fields = {source, target, size = 4096 : index, row = 1 : index, row_end = 2 : index, column, column_end, dests = 1 : index}}> : (!cb.pointer, !cb.pointer, index, index) -> ()
            "noc.async_writes_flushed"() <{fields = {}}> : () -> ()
            "noc.semaphore_set_multicast"(%column_arrived, %column_arrived, %core_column, %column_end) <{fields = {source, target, row = 1 : index, row_end = 2 : index, column, column_end, dests = 1 : index}}> : (!noc.semaphore, !noc.semaphore, index, index) -> ()
            "scf.yield"() : () -> ()
          }, {
            "noc.semaphore_set"(%column_arrived) <{fields = {semaphore, value = 0 : index}}> : (!noc.semaphore) -> ()
            "noc.semaphore_inc"(%column_ready, %core_column) <{fields = {semaphore, value = 1 : index, row = 0 : index, column}}> : (!noc.semaphore, index) -> ()
            "noc.semaphore_wait"(%column_arrived) <{fields = {semaphore, value = 1 : index}}> : (!noc.semaphore) -> ()
            "scf.yield"() : () -> ()
          }) : (i1) -> ()
          "cb.push_back"(%w_in) <{fields = {buffer, pages = 1 : index}}> : (!cb.buffer) -> ()
          "scf.yield"() : () -> ()
        }) : (index, index, index) -> ()
        "cb.reserve_back"(%in) <{fields = {buffer, pages = 1 : index}}> : (!cb.buffer) -> ()
        %back_3 = "cb.get_write_ptr"(%in) <{fields = {buffer}}> : (!cb.buffer) -> !cb.pointer
        "noc.async_read"(%0, %back_3, %size, %page_offset) <{fields = {tensor, page = 0 : index, pointer, size, page_offset}}> : (tensor<40xf32>, !cb.pointer, index, index) -> ()
        "noc.async_read_barrier"() <{fields = {}}> : () -> ()
        "cb.push_back"(%in) <{fields = {buffer, pages = 1 : index}}> : (!cb.buffer) -> ()
        "noc.async_atomic_barrier"() <{fields = {}}> : () -> ()
        "noc.async_write_barrier"() <{fields = {}}> : () -> ()
      }) : () -> ()
      "tensix.kernel"() <{fields = {engine = "compute"}}> ({
        %row = "tensix.runtime_arg"() <{fields = {label = "row", value = array<i64: 0, 0, 1, 1>}}> : () -> index
        %column_2 = "tensix.runtime_arg"() <{fields = {label = "column", value = array<i64: 0, 1, 0, 1>}}> : () -> index
        %c0_1 = "arith.constant"() <{value = 0 : index}> : () -> index
        %c2_1 = "arith.constant"() <{value = 2 : index}> : () -> index
        %c1_1 = "arith.constant"() <{value = 1 : index}> : () -> index
        %c32_1 = "arith.constant"() <{value = 32 : index}> : () -> index
        %c48 = "arith.constant"() <{value = 48 : index}> : () -> index
        %c40_1 = "arith.constant"() <{value = 40 : index}> : () -> index
        "tensix.hw_startup"(%x_in, %x_block, %x_block) <{fields = {srca, srcb, output}}> : (!cb.buffer, !cb.buffer, !cb.buffer) -> ()
        "cb.wait_front"(%column_numbers) <{fields = {buffer, pages = 1 : index}}> : (!cb.buffer) -> ()
        "cb.wait_front"(%row_numbers) <{fields = {buffer, pages = 1 : index}}> : (!cb.buffer) -> ()
        "cb.wait_front"(%x_in) <{fields = {buffer, pages = 2 : index}}> : (!cb.buffer) -> ()
        "cb.reserve_back"(%x_block) <{fields = {buffer, pages = 2 : index}}> : (!cb.buffer) -> ()
        "tensix.tilize_init"(%x_in, %x_block) <{fields = {input, output, width = 2 : index}}> : (!cb.buffer, !cb.buffer) -> ()
        "tensix.tilize_block"(%x_in, %x_block) <{fields = {input, output, width = 2 : index}}> : (!cb.buffer, !cb.buffer) -> ()
        "tensix.tilize_uninit"(%x_in, %x_block) <{fields = {input, output}}> : (!cb.buffer, !cb.buffer) -> ()
        "cb.push_back"(%x_block) <{fields = {buffer, pages = 2 : index}}> : (!cb.buffer) -> ()
        "cb.pop_front"(%x_in) <{fields = {buffer, pages = 2 : index}}> : (!cb.buffer) -> ()
        "cb.wait_front"(%x_block) <{fields = {buffer, pages = 2 : index}}> : (!cb.buffer) -> ()
        "tensix.tilize_init"(%w_in, %w_block) <{fields = {input, output, width = 1 : index}}> : (!cb.buffer, !cb.buffer) -> ()
        "scf.for"(%c0_1, %c2_1, %c1_1) ({
        ^bb0(%tile_row_1: index):
          "cb.wait_front"(%w_in) <{fields = {buffer, pages = 1 : index}}> : (!cb.buffer) -> ()
          "cb.reserve_back"(%w_block) <{fields = {buffer, pages = 1 : index}}> : (!cb.buffer) -> ()
          "tensix.tilize_block"(%w_in, %w_block) <{fields = {input, output, width = 1 : index}}> : (!cb.buffer, !cb.buffer) -> ()
          "cb.push_back"(%w_block) <{fields = {buffer, pages = 1 : index}}> : (!cb.buffer) -> ()
          "cb.pop_front"(%w_in) <{fields = {buffer, pages = 1 : index}}> : (!cb.buffer) -> ()
          "scf.yield"() : () -> ()
        }) : (index, index, index) -> ()
        "tensix.tilize_uninit"(%w_in, %w_block) <{fields = {input, output}}> : (!cb.buffer, !cb.buffer) -> ()
        "cb.wait_front"(%w_block) <{fields = {buffer, pages = 2 : index}}> : (!cb.buffer) -> ()
        "cb.reserve_back"(%product) <{fields = {buffer, pages = 1 : index}}> : (!cb.buffer) -> ()
        "tensix.tile_regs_acquire"() <{fields = {}}> : () -> ()
        "tensix.matmul_init"(%x_block, %w_block) <{fields = {lhs, rhs, lhs_stride = 2 : index}}> : (!cb.buffer, !cb.buffer) -> ()
        "tensix.matmul_block"(%x_block, %w_block) <{fields = {lhs, lhs_tile = 0 : index, rhs, rhs_tile = 0 : index, dst = 0 : index, depth = 2 : index}}> : (!cb.buffer, !cb.buffer) -> ()
        "tensix.tile_regs_commit"() <{fields = {}}> : () -> ()
        "tensix.tile_regs_wait"() <{fields = {}}> : () -> ()
        "tensix.pack"(%product) <{fields = {dst = 0 : index, output, tile = 0 : index}}> : (!cb.buffer) -> ()
        "tensix.tile_regs_release"() <{fields = {}}> : () -> ()
        "cb.push_back"(%product) <{fields = {buffer, pages = 1 : index}}> : (!cb.buffer) -> ()
        "cb.wait_front"(%product) <{fields = {buffer, pages = 1 : index}}> : (!cb.buffer) -> ()
        "cb.pop_front"(%x_block) <{fields = {buffer, pages = 2 : index}}> : (!cb.buffer) -> ()
        "cb.pop_front"(%w_block) <{fields = {buffer, pages = 2 : index}}> : (!cb.buffer) -> ()
        "cb.wait_front"(%in) <{fields = {buffer, pages = 1 : index}}> : (!cb.buffer) -> ()
        "cb.reserve_back"(%sums) <{fields = {buffer, pages = 1 : index}}> : (!cb.buffer) -> ()
        "tensix.reconfig_srca"(%in) <{fields = {buffer}}> : (!cb.buffer) -> ()
        "tensix.tilize_init"(%in, %sums) <{fields = {input, output, width = 1 : index}}> : (!cb.buffer, !cb.buffer) -> ()
        "tensix.tilize_block"(%in, %sums) <{fields = {input, output, width = 1 : index}}> : (!cb.buffer, !cb.buffer) -> ()
        "tensix.tilize_uninit"(%in, %sums) <{fields = {input, output}}> : (!cb.buffer, !cb.buffer) -> ()
        "cb.push_back"(%sums) <{fields = {buffer, pages = 1 : index}}> : (!cb.buffer) -> ()
        "cb.pop_front"(%in) <{fields = {buffer, pages = 1 : index}}> : (!cb.buffer) -> ()
        "cb.wait_front"(%sums) <{fields = {buffer, pages = 1 : index}}> : (!cb.buffer) -> ()
        %3 = "arith.muli"(%row, %c32_1) <{overflowFlags = #arith.overflow<none>}> : (index, index) -> index
        %valid = "arith.subi"(%c48, %3) <{overflowFlags = #arith.overflow<none>}> : (index, index) -> index
        %4 = "arith.muli"(%column_2, %c32_1) <{overflowFlags = #arith.overflow<none>}> : (index, index) -> index
        %valid_1 = "arith.subi"(%c40_1, %4) <{overflowFlags = #arith.overflow<none>}> : (index, index) -> index
        "cb.reserve_back"(%out) <{fields = {buffer, pages = 1 : index}}> : (!cb.buffer) -> ()
        "tensix.tile_regs_acquire"() <{fields = {}}> : () -> ()
        "tensix.copy_init"(%product) <{fields = {input}}> : (!cb.buffer) -> ()
        "tensix.copy"(%product) <{fields = {input, tile = 0 : index, dst = 0 : index}}> : (!cb.buffer) -> ()
        "tensix.sfpu_init"() <{fields = {function = "tanh"}}> : () -> ()
        "tensix.sfpu_unary"() <{fields = {dst = 0 : index, function = "tanh"}}> : () -> ()
        "tensix.broadcast_init"(%sums) <{fields = {broadcast = "row", input}}> : (!cb.buffer) -> ()
        "tensix.broadcast"(%sums) <{fields = {input, tile = 0 : index, dst = 1 : index, broadcast = "row"}}> : (!cb.buffer) -> ()
        "tensix.broadcast_uninit"(%sums) <{fields = {broadcast = "row", input}}> : (!cb.buffer) -> ()
        "tensix.sfpu_init"() <{fields = {function = "add"}}> : () -> ()
        "tensix.sfpu_binary"() <{fields = {dst = 0 : index, function = "add", lhs = 0 : index, rhs = 1 : index}}> : () -> ()
        %at_edge = "arith.cmpi"(%valid, %c32_1) <{predicate = 6 : i64}> : (index, index) -> i1
        "scf.if"(%at_edge) ({
          "tensix.reconfig_srca"(%row_numbers) <{fields = {buffer}}> : (!cb.buffer) -> ()
          "tensix.copy_init"(%row_numbers) <{fields = {input}}> : (!cb.buffer) -> ()
          "tensix.copy"(%row_numbers) <{fields = {input, tile = 0 : index, dst = 1 : index}}> : (!cb.buffer) -> ()
          "tensix.sfpu_init"() <{fields = {function = "fill"}}> : () -> ()
          "tensix.fill_index"(%valid) <{fields = {dst = 2 : index, value}}> : (index) -> ()
          "tensix.sfpu_init"() <{fields = {function = "lt"}}> : () -> ()
          "tensix.sfpu_binary"() <{fields = {dst = 1 : index, function = "lt", lhs = 1 : index, rhs = 2 : index}}> : () -> ()
          "tensix.sfpu_init"() <{fields = {function = "fill"}}> : () -> ()
          "tensix.fill"() <{fields = {dst = 2 : index, value = 0.000000e+00 : f32}}> : () -> ()
          "tensix.sfpu_init"() <{fields = {function = "where"}}> : () -> ()
          "tensix.where"() <{fields = {dst = 0 : index, condition = 1 : index, on_true = 0 : index, on_false = 2 : index}}> : () -> ()
          "scf.yield"() : () -> ()
        }, {
        }) : (i1) -> ()
        %at_edge_1 = "arith.cmpi"(%valid_1, %c32_1) <{predicate = 6 : i64}> : (index, index) -> i1
        "scf.if"(%at_edge_1) ({
          "tensix.reconfig_srca"(%column_numbers) <{fields = {buffer}}> : (!cb.buffer) -> ()
          "tensix.copy_init"(%column_numbers) <{fields = {input}}> : (!cb.buffer) -> ()
          "tensix.copy"(%column_numbers) <{fields = {input, tile = 0 : index, dst = 1 : index}}> : (!cb.buffer) -> ()
          "tensix.sfpu_init"() <{fields = {function = "fill"}}> : () -> ()
          "tensix.fill_index"(%valid_1) <{fields = {dst = 2 : index, value}}> : (index) -> ()
          "tensix.sfpu_init"() <{fields = {function = "lt"}}> : () -> ()
          "tensix.sfpu_binary"() <{fields = {dst = 1 : index, function = "lt", lhs = 1 : index, rhs = 2 : index}}> : () -> ()
          "tensix.sfpu_init"() <{fields = {function = "fill"}}> : () -> ()
          "tensix.fill"() <{fields = {dst = 2 : index, value = 0.000000e+00 : f32}}> : () -> ()
          "tensix.sfpu_init"() <{fields = {function = "where"}}> : () -> ()
          "tensix.where"() <{fields = {dst = 0 : index, condition = 1 : index, on_true = 0 : index, on_false = 2 : index}}> : () -> ()
          "scf.yield"() : () -> ()
        }, {
        }) : (i1) -> ()
        "tensix.tile_regs_commit"() <{fields = {}}> : () -> ()
        "tensix.tile_regs_wait"() <{fields = {}}> : () -> ()
        "tensix.pack"(%out) <{fields = {dst = 0 : index, output}}> : (!cb.buffer) -> ()
        "tensix.tile_regs_release"() <{fields = {}}> : () -> ()
        "cb.push_back"(%out) <{fields = {buffer, pages = 1 : index}}> : (!cb.buffer) -> ()
        "cb.pop_front"(%product) <{fields = {buffer, pages = 1 : index}}> : (!cb.buffer) -> ()
        "cb.pop_front"(%sums) <{fields = {buffer, pages = 1 : index}}> : (!cb.buffer) -> ()
        "cb.pop_front"(%row_numbers) <{fields = {buffer, pages = 1 : index}}> : (!cb.buffer) -> ()
        "cb.pop_front"(%column_numbers) <{fields = {buffer, pages = 1 : index}}> : (!cb.buffer) -> ()
      }) : () -> ()
      "tensix.kernel"() <{fields = {engine = "writer"}}> ({
        %row_1 = "tensix.runtime_arg"() <{fields = {label = "row", value = array<i64: 0, 0, 1, 1>}}> : () -> index
        %column_3 = "tensix.runtime_arg"() <{fields = {label = "column", value = array<i64: 0, 1, 0, 1>}}> : () -> index
        %c32_2 = "arith.constant"() <{value = 32 : index}> : () -> index
        %c48_1 = "arith.constant"() <{value = 48 : index}> : () -> index
        %c0_2 = "arith.constant"() <{value = 0 : index}> : () -> index
        %c1_2 = "arith.constant"() <{value = 1 : index}> : () -> index
        %c2_2 = "arith.constant"() <{value = 2 : index}> : () -> index
        %core_row_1 = "tensix.core_row"() <{fields = {}}> : () -> index
        %core_column_1 = "tensix.core_column"() <{fields = {}}> : () -> index
        %row_2 = "arith.muli"(%row_1, %c32_2) <{overflowFlags = #arith.overflow<none>}> : (index, index) -> index
        %5 = "arith.subi"(%c48_1, %row_2) <{overflowFlags = #arith.overflow<none>}> : (index, index) -> index
        %rows = "arith.minui"(%5, %c32_2) : (index, index) -> index
        "cb.reserve_back"(%x_in) <{fields = {buffer, pages = 2 : index}}> : (!cb.buffer) -> ()
        %back_4 = "cb.get_write_ptr"(%x_in) <{fields = {buffer}}> : (!cb.buffer) -> !cb.pointer
        %is_sender_1 = "arith.cmpi"(%core_column_1, %c0_2) <{predicate = 0 : i64}> : (index, index) -> i1
        %row_end = "arith.addi"(%core_row_1, %c1_2) <{overflowFlags = #arith.overflow<none>}> : (index, index) -> index
        "scf.if"(%is_sender_1) ({
          "noc.async_read"(%x, %row_2, %back_4, %rows) <{fields = {tensor, page, pointer, size = 256 : index, count, stride = 256 : index}}> : (tensor<48x64xf32>, index, !cb.pointer, index) -> ()
          "noc.async_read_barrier"() <{fields = {}}> : () -> ()
          "noc.semaphore_wait"(%row_ready) <{fields = {semaphore, value = 1 : index}}> : (!noc.semaphore) -> ()
          "noc.semaphore_set"(%row_ready) <{fields = {semaphore, value = 0 : index}}> : (!noc.semaphore) -> ()
          "noc.async_write_multicast"(%back_4, %back_4, %core_row_1, %row_end) <{fields = {source, target, size = 8192 : index, row, row_end, column = 1 : index, column_end = 2 : index, dests = 1 : index}}> : (!cb.pointer, !cb.pointer, index, index) -> ()
          "noc.async_writes_flushed"() <{fields = {}}> : () -> ()
          "noc.semaphore_set_multicast"(%row_arrived, %row_arrived, %core_row_1, %row_end) <{fields = {source, target, row, row_end, column = 1 : index, column_end = 2 : index, dests = 1 : index}}> : (!noc.semaphore, !noc.semaphore, index, index) -> ()
          "scf.yield"() : () -> ()
        }, {
          "noc.semaphore_set"(%row_arrived) <{fields = {semaphore, value = 0 : index}}> : (!noc.semaphore) -> ()
          "noc.semaphore_inc"(%row_ready, %core_row_1) <{fields = {semaphore, value = 1 : index, row, column = 0 : index}}> : (!noc.semaphore, index) -> ()
          "noc.semaphore_wait"(%row_arrived) <{fields = {semaphore, value = 1 : index}}> : (!noc.semaphore) -> ()
          "scf.yield"() : () -> ()
        }) : (i1) -> ()
        "cb.push_back"(%x_in) <{fields = {buffer, pages = 2 : index}}> : (!cb.buffer) -> ()
        "cb.wait_front"(%out) <{fields = {buffer, pages = 1 : index}}> : (!cb.buffer) -> ()
        %front = "cb.get_read_ptr"(%out) <{fields = {buffer}}> : (!cb.buffer) -> !cb.pointer
        %6 = "arith.muli"(%row_1, %c2_2) <{overflowFlags = #arith.overflow<none>}> : (index, index) -> index
        %page_1 = "arith.addi"(%6, %column_3) <{overflowFlags = #arith.overflow<none>}> : (index, index) -> index
        "noc.async_write"(%1, %page_1, %front) <{fields = {tensor, page, pointer, size = 4096 : index}}> : (tensor<48x40xf32, #tile.tiled>, index, !cb.pointer) -> ()
        "noc.async_writes_flushed"() <{fields = {}}> : () -> ()
        "cb.pop_front"(%out) <{fields = {buffer, pages = 1 : index}}> : (!cb.buffer) -> ()
        "noc.async_atomic_barrier"() <{fields = {}}> : () -> ()
        "noc.async_write_barrier"() <{fields = {}}> : () -> ()
      }) : () -> ()
    }) : () -> ()
    %7 = "tile.alloc"() : () -> tensor<48x40xf32>
    "tensix.program"() <{fields = {on = array<i64: 0, 1, 0, 2>}}> ({
      %in_1 = "cb.buffer"() <{fields = {pages = 2 : index, format = "f32", index = 0 : index, unpack_to_dst = true}}> : () -> !cb.buffer
      %temporary = "cb.buffer"() <{fields = {pages = 1 : index, format = "f32", index = 24 : index, unpack_to_dst = true}}> : () -> !cb.buffer
      %exp_result = "cb.buffer"() <{fields = {pages = 2 : index, format = "f32", index = 25 : index, unpack_to_dst = true}}> : () -> !cb.buffer
      %reciprocal_result = "cb.buffer"() <{fields = {pages = 1 : index, format = "f32", index = 26 : index, unpack_to_dst = true}}> : () -> !cb.buffer
      %mul_result = "cb.buffer"() <{fields = {pages = 2 : index, format = "f32", index = 27 : index, unpack_to_dst = true}}> : () -> !cb.buffer
      %out_1 = "cb.buffer"() <{fields = {pages = 2 : index, format = "f32", index = 16 : index}}> : () -> !cb.buffer
      %column_numbers_1 = "cb.buffer"() <{fields = {pages = 1 : index, format = "bf16", index = 1 : index}}> : () -> !cb.buffer
      "tensix.kernel"() <{fields = {engine = "reader"}}> ({
        %item = "tensix.runtime_arg"() <{fields = {label = "item", value = array<i64: 0, 1>}}> : () -> index
        %c2_3 = "arith.constant"() <{value = 2 : index}> : () -> index
        "cb.reserve_back"(%column_numbers_1) <{fields = {buffer, pages = 1 : index}}> : (!cb.buffer) -> ()
        %back_5 = "cb.get_write_ptr"(%column_numbers_1) <{fields = {buffer}}> : (!cb.buffer) -> !cb.pointer
        "noc.local_iota"(%back_5) <{fields = {axis = 1 : index, target}}> : (!cb.pointer) -> ()
        "cb.push_back"(%column_numbers_1) <{fields = {buffer, pages = 1 : index}}> : (!cb.buffer) -> ()
        "cb.reserve_back"(%in_1) <{fields = {buffer, pages = 2 : index}}> : (!cb.buffer) -> ()
        %back_6 = "cb.get_write_ptr"(%in_1) <{fields = {buffer}}> : (!cb.buffer) -> !cb.pointer
        %page_2 = "arith.muli"(%item, %c2_3) <{overflowFlags = #arith.overflow<none>}> : (index, index) -> index
        "noc.async_read"(%1, %page_2, %back_6) <{fields = {tensor, page, pointer, size = 4096 : index, count = 2 : index, stride = 4096 : index}}> : (tensor<48x40xf32, #tile.tiled>, index, !cb.pointer) -> ()
        "noc.async_read_barrier"() <{fields = {}}> : () -> ()
        "cb.push_back"(%in_1) <{fields = {buffer, pages = 2 : index}}> : (!cb.buffer) -> ()
      }) : () -> ()
      "tensix.kernel"() <{fields = {engine = "compute"}}> ({
        %c40_2 = "arith.constant"() <{value = 40 : index}> : () -> index
        %c0_3 = "arith.constant"() <{value = 0 : index}> : () -> index
        %c2_4 = "arith.constant"() <{value = 2 : index}> : () -> index
        %c1_3 = "arith.constant"() <{value = 1 : index}> : () -> index
        %c32_3 = "arith.constant"() <{value = 32 : index}> : () -> index
        "tensix.hw_startup"(%in_1, %in_1, %temporary) <{fields = {srca, srcb, output}}> : (!cb.buffer, !cb.buffer, !cb.buffer) -> ()
        "cb.wait_front"(%column_numbers_1) <{fields = {buffer, pages = 1 : index}}> : (!cb.buffer) -> ()
        "cb.wait_front"(%in_1) <{fields = {buffer, pages = 2 : index}}> : (!cb.buffer) -> ()
        "cb.reserve_back"(%temporary) <{fields = {buffer, pages = 1 : index}}> : (!cb.buffer) -> ()
        "tensix.tile_regs_acquire"() <{fields = {}}> : () -> ()
        "tensix.sfpu_init"() <{fields = {function = "fill"}}> : () -> ()
        "tensix.fill"() <{fields = {dst = 0 : index, value = 0xff800000 : f32}}> : () -> ()
        "scf.for"(%c0_3, %c2_4, %c1_3) ({
        ^bb0(%column_4: index):
          "tensix.reconfig_srca"(%in_1) <{fields = {buffer}}> : (!cb.buffer) -> ()
          "tensix.copy_init"(%in_1) <{fields = {input}}> : (!cb.buffer) -> ()
          "tensix.copy"(%in_1, %column_4) <{fields = {input, tile, dst = 1 : index}}> : (!cb.buffer, index) -> ()
          %8 = "arith.muli"(%column_4, %c32_3) <{overflowFlags = #arith.overflow<none>}> : (index, index) -> index
          %9 = "arith.addi"(%8, %c32_3) <{overflowFlags = #arith.overflow<none>}> : (index, index) -> index
          %at_edge_2 = "arith.cmpi"(%c40_2, %9) <{predicate = 6 : i64}> : (index, index) -> i1
          %value = "arith.subi"(%c40_2, %8) <{overflowFlags = #arith.overflow<none>}> : (index, index) -> index
          "scf.if"(%at_edge_2) ({
            "tensix.reconfig_srca"(%column_numbers_1) <{fields = {buffer}}> : (!cb.buffer) -> ()
            "tensix.copy_init"(%column_numbers_1) <{fields = {input}}> : (!cb.buffer) -> ()
            "tensix.copy"(%column_numbers_1) <{fields = {input, tile = 0 : index, dst = 2 : index}}> : (!cb.buffer) -> ()
            "tensix.sfpu_init"() <{fields = {function = "fill"}}> : () -> ()
            "tensix.fill_index"(%value) <{fields = {dst = 3 : index, value}}> : (index) -> ()
            "tensix.sfpu_init"() <{fields = {function = "lt"}}> : () -> ()
            "tensix.sfpu_binary"() <{fields = {dst = 2 : index, function = "lt", lhs = 2 : index, rhs = 3 : index}}> : () -> ()
            "tensix.sfpu_init"() <{fields = {function = "fill"}}> : () -> ()
            "tensix.fill"() <{fields = {dst = 3 : index, value = 0xff800000 : f32}}> : () -> ()
            "tensix.sfpu_init"() <{fields = {function = "where"}}> : () -> ()
            "tensix.where"() <{fields = {dst = 1 : index, condition = 2 : index, on_true = 1 : index, on_false = 3 : index}}> : () -> ()
            "scf.yield"() : () -> ()
          }, {
          }) : (i1) -> ()
          "tensix.sfpu_init"() <{fields = {function = "max"}}> : () -> ()
          "tensix.sfpu_binary"() <{fields = {dst = 0 : index, function = "max", lhs = 0 : index, rhs = 1 : index}}> : () -> ()
          "scf.yield"() : () -> ()
        }) : (index, index, index) -> ()
        "tensix.sfpu_init"() <{fields = {function = "reduce"}}> : () -> ()
        "tensix.sfpu_reduce"() <{fields = {dst = 0 : index, pool = "max", along = "row"}}> : () -> ()
        "tensix.tile_regs_commit"() <{fields = {}}> : () -> ()
        "tensix.tile_regs_wait"() <{fields = {}}> : () -> ()
        "tensix.pack"(%temporary) <{fields = {dst = 0 : index, output}}> : (!cb.buffer) -> ()
        "tensix.tile_regs_release"() <{fields = {}}> : () -> ()
        "cb.push_back"(%temporary) <{fields = {buffer, pages = 1 : index}}> : (!cb.buffer) -> ()
        "cb.wait_front"(%temporary) <{fields = {buffer, pages = 1 : index}}> : (!cb.buffer) -> ()
        "cb.reserve_back"(%exp_result) <{fields = {buffer, pages = 2 : index}}> : (!cb.buffer) -> ()
        "tensix.tile_regs_acquire"() <{fields = {}}> : () -> ()
        "tensix.reconfig_srca"(%in_1) <{fields = {buffer}}> : (!cb.buffer) -> ()
        "tensix.copy_init"(%in_1) <{fields = {input}}> : (!cb.buffer) -> ()
        "tensix.copy"(%in_1) <{fields = {input, tile = 0 : index, dst = 0 : index, count = 2 : index}}> : (!cb.buffer) -> ()
        "tensix.broadcast_init"(%temporary) <{fields = {broadcast = "column", input}}> : (!cb.buffer) -> ()
        "tensix.broadcast"(%temporary) <{fields = {input, tile = 0 : index, dst = 2 : index, count = 2 : index, step = 0 : index, broadcast = "column"}}> : (!cb.buffer) -> ()
        "tensix.broadcast_uninit"(%temporary) <{fields = {broadcast = "column", input}}> : (!cb.buffer) -> ()
        "tensix.sfpu_init"() <{fields = {function = "sub"}}> : () -> ()
        "tensix.sfpu_binary"() <{fields = {dst = 0 : index, count = 2 : index, function = "sub", lhs = 0 : index, rhs = 2 : index}}> : () -> ()
        "tensix.sfpu_init"() <{fields = {function = "exp"}}> : () -> ()
        "tensix.sfpu_unary"() <{fields = {dst = 0 : index, count = 2 : index, function = "exp"}}> : () -> ()
        "tensix.tile_regs_commit"() <{fields = {}}> : () -> ()
        "tensix.tile_regs_wait"() <{fields = {}}> : () -> ()
        "tensix.pack"(%exp_result) <{fields = {dst = 0 : index, output, count = 2 : index}}> : (!cb.buffer) -> ()
        "tensix.tile_regs_release"() <{fields = {}}> : () -> ()
        "cb.push_back"(%exp_result) <{fields = {buffer, pages = 2 : index}}> : (!cb.buffer) -> ()
        "cb.wait_front"(%exp_result) <{fields = {buffer, pages = 2 : index}}> : (!cb.buffer) -> ()
        "cb.pop_front"(%in_1) <{fields = {buffer, pages = 2 : index}}> : (!cb.buffer) -> ()
        "cb.pop_front"(%temporary) <{fields = {buffer, pages = 1 : index}}> : (!cb.buffer) -> ()
        "cb.reserve_back"(%temporary) <{fields = {buffer, pages = 1 : index}}> : (!cb.buffer) -> ()
        "tensix.tile_regs_acquire"() <{fields = {}}> : () -> ()
        "tensix.sfpu_init"() <{fields = {function = "fill"}}> : () -> ()
        "tensix.fill"() <{fields = {dst = 0 : index, value = 0.000000e+00 : f32}}> : () -> ()
        "scf.for"(%c0_3, %c2_4, %c1_3) ({
        ^bb0(%column_5: index):
          "tensix.reconfig_srca"(%exp_result) <{fields = {buffer}}> : (!cb.buffer) -> ()
          "tensix.copy_init"(%exp_result) <{fields = {input}}> : (!cb.buffer) -> ()
          "tensix.copy"(%exp_result, %column_5) <{fields = {input, tile, dst = 1 : index}}> : (!cb.buffer, index) -> ()
          %10 = "arith.muli"(%column_5, %c32_3) <{overflowFlags = #arith.overflow<none>}> : (index, index) -> index
          %11 = "arith.addi"(%10, %c32_3) <{overflowFlags = #arith.overflow<none>}> : (index, index) -> index
          %at_edge_3 = "arith.cmpi"(%c40_2, %11) <{predicate = 6 : i64}> : (index, index) -> i1
          %value_1 = "arith.subi"(%c40_2, %10) <{overflowFlags = #arith.overflow<none>}> : (index, index) -> index
          "scf.if"(%at_edge_3) ({
            "tensix.reconfig_srca"(%column_numbers_1) <{fields = {buffer}}> : (!cb.buffer) -> ()
            "tensix.copy_init"(%column_numbers_1) <{fields = {input}}> : (!cb.buffer) -> ()
            "tensix.copy"(%column_numbers_1) <{fields = {input, tile = 0 : index, dst = 2 : index}}> : (!cb.buffer) -> ()
            "tensix.sfpu_init"() <{fields = {function = "fill"}}> : () -> ()
            "tensix.fill_index"(%value_1) <{fields = {dst = 3 : index, value}}> : (index) -> ()
            "tensix.sfpu_init"() <{fields = {function = "lt"}}> : () -> ()
            "tensix.sfpu_binary"() <{fields = {dst = 2 : index, function = "lt", lhs = 2 : index, rhs = 3 : index}}> : () -> ()
            "tensix.sfpu_init"() <{fields = {function = "fill"}}> : () -> ()
            "tensix.fill"() <{fields = {dst = 3 : index, value = 0.000000e+00 : f32}}> : () -> ()
            "tensix.sfpu_init"() <{fields = {function = "where"}}> : () -> ()
            "tensix.where"() <{fields = {dst = 1 : index, condition = 2 : index, on_true = 1 : index, on_false = 3 : index}}> : () -> ()
            "scf.yield"() : () -> ()
          }, {
          }) : (i1) -> ()
          "tensix.sfpu_init"() <{fields = {function = "add"}}> : () -> ()
          "tensix.sfpu_binary"() <{fields = {dst = 0 : index, function = "add", lhs = 0 : index, rhs = 1 : index}}> : () -> ()
          "scf.yield"() : () -> ()
        }) : (index, index, index) -> ()
        "tensix.sfpu_init"() <{fields = {function = "reduce"}}> : () -> ()
        "tensix.sfpu_reduce"() <{fields = {dst = 0 : index, pool = "sum", along = "row"}}> : () -> ()
        "tensix.tile_regs_commit"() <{fields = {}}> : () -> ()
        "tensix.tile_regs_wait"() <{fields = {}}> : () -> ()
        "tensix.pack"(%temporary) <{fields = {dst = 0 : index, output}}> : (!cb.buffer) -> ()
        "tensix.tile_regs_release"() <{fields = {}}> : () -> ()
        "cb.push_back"(%temporary) <{fields = {buffer, pages = 1 : index}}> : (!cb.buffer) -> ()
        "cb.wait_front"(%temporary) <{fields = {buffer, pages = 1 : index}}> : (!cb.buffer) -> ()
        "cb.reserve_back"(%reciprocal_result) <{fields = {buffer, pages = 1 : index}}> : (!cb.buffer) -> ()
        "tensix.tile_regs_acquire"() <{fields = {}}> : () -> ()
        "tensix.reconfig_srca"(%temporary) <{fields = {buffer}}> : (!cb.buffer) -> ()
        "tensix.copy_init"(%temporary) <{fields = {input}}> : (!cb.buffer) -> ()
        "tensix.copy"(%temporary) <{fields = {input, tile = 0 : index, dst = 0 : index}}> : (!cb.buffer) -> ()
        "tensix.sfpu_init"() <{fields = {function = "reciprocal"}}> : () -> ()
        "tensix.sfpu_unary"() <{fields = {dst = 0 : index, function = "reciprocal"}}> : () -> ()
        "tensix.tile_regs_commit"() <{fields = {}}> : () -> ()
        "tensix.tile_regs_wait"() <{fields = {}}> : () -> ()
        "tensix.pack"(%reciprocal_result) <{fields = {dst = 0 : index, output}}> : (!cb.buffer) -> ()
        "tensix.tile_regs_release"() <{fields = {}}> : () -> ()
        "cb.push_back"(%reciprocal_result) <{fields = {buffer, pages = 1 : index}}> : (!cb.buffer) -> ()
        "cb.wait_front"(%reciprocal_result) <{fields = {buffer, pages = 1 : index}}> : (!cb.buffer) -> ()
        "cb.pop_front"(%temporary) <{fields = {buffer, pages = 1 : index}}> : (!cb.buffer) -> ()
        "cb.reserve_back"(%mul_result) <{fields = {buffer, pages = 2 : index}}> : (!cb.buffer) -> ()
        "tensix.tile_regs_acquire"() <{fields = {}}> : () -> ()
        "tensix.copy"(%exp_result) <{fields = {input, tile = 0 : index, dst = 0 : index, count = 2 : index}}> : (!cb.buffer) -> ()
        "tensix.broadcast_init"(%reciprocal_result) <{fields = {broadcast = "column", input}}> : (!cb.buffer) -> ()
        "tensix.broadcast"(%reciprocal_result) <{fields = {input, tile = 0 : index, dst = 2 : index, count = 2 : index, step = 0 : index, broadcast = "column"}}> : (!cb.buffer) -> ()
        "tensix.broadcast_uninit"(%reciprocal_result) <{fields = {broadcast = "column", input}}> : (!cb.buffer) -> ()
        "tensix.sfpu_init"() <{fields = {function = "mul"}}> : () -> ()
        "tensix.sfpu_binary"() <{fields = {dst = 0 : index, count = 2 : index, function = "mul", lhs = 0 : index, rhs = 2 : index}}> : () -> ()
        "tensix.tile_regs_commit"() <{fields = {}}> : () -> ()
        "tensix.tile_regs_wait"() <{fields = {}}> : () -> ()
        "tensix.pack"(%mul_result) <{fields = {dst = 0 : index, output, count = 2 : index}}> : (!cb.buffer) -> ()
        "tensix.tile_regs_release"() <{fields = {}}> : () -> ()
        "cb.push_back"(%mul_result) <{fields = {buffer, pages = 2 : index}}> : (!cb.buffer) -> ()
        "cb.pop_front"(%exp_result) <{fields = {buffer, pages = 2 : index}}> : (!cb.buffer) -> ()
        "cb.pop_front"(%reciprocal_result) <{fields = {buffer, pages = 1 : index}}> : (!cb.buffer) -> ()
        "cb.reserve_back"(%out_1) <{fields = {buffer, pages = 2 : index}}> : (!cb.buffer) -> ()
        "cb.wait_front"(%mul_result) <{fields = {buffer, pages = 2 : index}}> : (!cb.buffer) -> ()
        "tensix.pack_untilize_init"(%mul_result, %out_1) <{fields = {input, output, width = 2 : index, full_width = 2 : index}}> : (!cb.buffer, !cb.buffer) -> ()
        "tensix.pack_untilize_block"(%mul_result, %out_1) <{fields = {input, output, width = 2 : index, full_width = 2 : index}}> : (!cb.buffer, !cb.buffer) -> ()
        "tensix.pack_untilize_uninit"(%out_1) <{fields = {output}}> : (!cb.buffer) -> ()
        "cb.pop_front"(%mul_result) <{fields = {buffer, pages = 2 : index}}> : (!cb.buffer) -> ()
        "cb.push_back"(%out_1) <{fields = {buffer, pages = 2 : index}}> : (!cb.buffer) -> ()
        "cb.pop_front"(%column_numbers_1) <{fields = {buffer, pages = 1 : index}}> : (!cb.buffer) -> ()
      }) : () -> ()
      "tensix.kernel"() <{fields = {engine = "writer"}}> ({
        %item_1 = "tensix.runtime_arg"() <{fields = {label = "item", value = array<i64: 0, 1>}}> : () -> index
        %c32_4 = "arith.constant"() <{value = 32 : index}> : () -> index
        %c48_2 = "arith.constant"() <{value = 48 : index}> : () -> index
        %row_3 = "arith.muli"(%item_1, %c32_4) <{overflowFlags = #arith.overflow<none>}> : (index, index) -> index
        %12 = "arith.subi"(%c48_2, %row_3) <{overflowFlags = #arith.overflow<none>}> : (index, index) -> index
        %rows_1 = "arith.minui"(%12, %c32_4) : (index, index) -> index
        "cb.wait_front"(%out_1) <{fields = {buffer, pages = 2 : index}}> : (!cb.buffer) -> ()
        %front_1 = "cb.get_read_ptr"(%out_1) <{fields = {buffer}}> : (!cb.buffer) -> !cb.pointer
        "noc.async_write"(%7, %row_3, %front_1, %rows_1) <{fields = {tensor, page, pointer, size = 160 : index, count, stride = 256 : index}}> : (tensor<48x40xf32>, index, !cb.pointer, index) -> ()
        "noc.async_writes_flushed"() <{fields = {}}> : () -> ()
        "cb.pop_front"(%out_1) <{fields = {buffer, pages = 2 : index}}> : (!cb.buffer) -> ()
        "noc.async_write_barrier"() <{fields = {}}> : () -> ()
      }) : () -> ()
    }) : () -> ()
    "tile.free"(%1) : (tensor<48x40xf32, #tile.tiled>) -> ()
    "func.return"(%7) : (tensor<48x40xf32>) -> ()
  }) : () -> ()
}) {tile.target = "blackhole", tile.options = {grid = "2x2"}} : () -> ()
