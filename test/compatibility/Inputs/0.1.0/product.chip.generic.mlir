"builtin.module"() ({
  "func.func"() <{sym_name = "main", function_type = (tensor<32x32xf32>, tensor<32x32xf32>) -> tensor<32x32xf32>}> ({
  ^bb0(%a: tensor<32x32xf32>, %b: tensor<32x32xf32>):
    %0 = "tile.alloc"() : () -> tensor<32x32xf32>
    "tensix.program"() <{fields = {on = array<i64: 0, 1, 0, 1>}}> ({
      %rows_in = "cb.buffer"() <{fields = {pages = 2 : index, format = "f32", index = 0 : index}}> : () -> !cb.buffer
      %a_block = "cb.buffer"() <{fields = {pages = 1 : index, format = "f32", index = 24 : index}}> : () -> !cb.buffer
      %b_block = "cb.buffer"() <{fields = {pages = 1 : index, format = "f32", index = 25 : index}}> : () -> !cb.buffer
      %product = "cb.buffer"() <{fields = {pages = 1 : index, format = "f32", index = 26 : index, unpack_to_dst = true}}> : () -> !cb.buffer
      %out = "cb.buffer"() <{fields = {pages = 1 : index, format = "f32", index = 16 : index}}> : () -> !cb.buffer
      "tensix.kernel"() <{fields = {engine = "reader"}}> ({
        "cb.reserve_back"(%rows_in) <{fields = {buffer, pages = 1 : index}}> : (!cb.buffer) -> ()
        %back = "cb.get_write_ptr"(%rows_in) <{fields = {buffer}}> : (!cb.buffer) -> !cb.pointer
        "noc.async_read"(%a, %back) <{fields = {tensor, page = 0 : index, pointer, size = 128 : index, count = 32 : index, stride = 128 : index}}> : (tensor<32x32xf32>, !cb.pointer) -> ()
        "noc.async_read_barrier"() <{fields = {}}> : () -> ()
        "cb.push_back"(%rows_in) <{fields = {buffer, pages = 1 : index}}> : (!cb.buffer) -> ()
        "cb.reserve_back"(%rows_in) <{fields = {buffer, pages = 1 : index}}> : (!cb.buffer) -> ()
        %back_1 = "cb.get_write_ptr"(%rows_in) <{fields = {buffer}}> : (!cb.buffer) -> !cb.pointer
        "noc.async_read"(%b, %back_1) <{fields = {tensor, page = 0 : index, pointer, size = 128 : index, count = 32 : index, stride = 128 : index}}> : (tensor<32x32xf32>, !cb.pointer) -> ()
        "noc.async_read_barrier"() <{fields = {}}> : () -> ()
        "cb.push_back"(%rows_in) <{fields = {buffer, pages = 1 : index}}> : (!cb.buffer) -> ()
      }) : () -> ()
      "tensix.kernel"() <{fields = {engine = "compute"}}> ({
        "tensix.hw_startup"(%rows_in, %a_block, %a_block) <{fields = {srca, srcb, output}}> : (!cb.buffer, !cb.buffer, !cb.buffer) -> ()
        "cb.wait_front"(%rows_in) <{fields = {buffer, pages = 1 : index}}> : (!cb.buffer) -> ()
        "cb.reserve_back"(%a_block) <{fields = {buffer, pages = 1 : index}}> : (!cb.buffer) -> ()
        "tensix.tilize_init"(%rows_in, %a_block) <{fields = {input, output, width = 1 : index}}> : (!cb.buffer, !cb.buffer) -> ()
        "tensix.tilize_block"(%rows_in, %a_block) <{fields = {input, output, width = 1 : index}}> : (!cb.buffer, !cb.buffer) -> ()
        "tensix.tilize_uninit"(%rows_in, %a_block) <{fields = {input, output}}> : (!cb.buffer, !cb.buffer) -> ()
        "cb.push_back"(%a_block) <{fields = {buffer, pages = 1 : index}}> : (!cb.buffer) -> ()
        "cb.pop_front"(%rows_in) <{fields = {buffer, pages = 1 : index}}> : (!cb.buffer) -> ()
        "cb.wait_front"(%a_block) <{fields = {buffer, pages = 1 : index}}> : (!cb.buffer) -> ()
        "cb.wait_front"(%rows_in) <{fields = {buffer, pages = 1 : index}}> : (!cb.buffer) -> ()
        "cb.reserve_back"(%b_block) <{fields = {buffer, pages = 1 : index}}> : (!cb.buffer) -> ()
        "tensix.tilize_init"(%rows_in, %b_block) <{fields = {input, output, width = 1 : index}}> : (!cb.buffer, !cb.buffer) -> ()
        "tensix.tilize_block"(%rows_in, %b_block) <{fields = {input, output, width = 1 : index}}> : (!cb.buffer, !cb.buffer) -> ()
        "tensix.tilize_uninit"(%rows_in, %b_block) <{fields = {input, output}}> : (!cb.buffer, !cb.buffer) -> ()
        "cb.push_back"(%b_block) <{fields = {buffer, pages = 1 : index}}> : (!cb.buffer) -> ()
        "cb.pop_front"(%rows_in) <{fields = {buffer, pages = 1 : index}}> : (!cb.buffer) -> ()
        "cb.wait_front"(%b_block) <{fields = {buffer, pages = 1 : index}}> : (!cb.buffer) -> ()
        "cb.reserve_back"(%product) <{fields = {buffer, pages = 1 : index}}> : (!cb.buffer) -> ()
        "tensix.tile_regs_acquire"() <{fields = {}}> : () -> ()
        "tensix.matmul_init"(%a_block, %b_block) <{fields = {lhs, rhs}}> : (!cb.buffer, !cb.buffer) -> ()
        "tensix.matmul_block"(%a_block, %b_block) <{fields = {lhs, lhs_tile = 0 : index, rhs, rhs_tile = 0 : index, dst = 0 : index}}> : (!cb.buffer, !cb.buffer) -> ()
        "tensix.tile_regs_commit"() <{fields = {}}> : () -> ()
        "tensix.tile_regs_wait"() <{fields = {}}> : () -> ()
        "tensix.pack"(%product) <{fields = {dst = 0 : index, output, tile = 0 : index}}> : (!cb.buffer) -> ()
        "tensix.tile_regs_release"() <{fields = {}}> : () -> ()
        "cb.push_back"(%product) <{fields = {buffer, pages = 1 : index}}> : (!cb.buffer) -> ()
        "cb.pop_front"(%a_block) <{fields = {buffer, pages = 1 : index}}> : (!cb.buffer) -> ()
        "cb.pop_front"(%b_block) <{fields = {buffer, pages = 1 : index}}> : (!cb.buffer) -> ()
        "cb.reserve_back"(%out) <{fields = {buffer, pages = 1 : index}}> : (!cb.buffer) -> ()
        "cb.wait_front"(%product) <{fields = {buffer, pages = 1 : index}}> : (!cb.buffer) -> ()
        "tensix.reconfig_srca"(%product) <{fields = {buffer}}> : (!cb.buffer) -> ()
        "tensix.pack_untilize_init"(%product, %out) <{fields = {input, output, width = 1 : index, full_width = 1 : index}}> : (!cb.buffer, !cb.buffer) -> ()
        "tensix.pack_untilize_block"(%product, %out) <{fields = {input, output, width = 1 : index, full_width = 1 : index}}> : (!cb.buffer, !cb.buffer) -> ()
        "tensix.pack_untilize_uninit"(%out) <{fields = {output}}> : (!cb.buffer) -> ()
        "cb.pop_front"(%product) <{fields = {buffer, pages = 1 : index}}> : (!cb.buffer) -> ()
        "cb.push_back"(%out) <{fields = {buffer, pages = 1 : index}}> : (!cb.buffer) -> ()
      }) : () -> ()
      "tensix.kernel"() <{fields = {engine = "writer"}}> ({
        "cb.wait_front"(%out) <{fields = {buffer, pages = 1 : index}}> : (!cb.buffer) -> ()
        %front = "cb.get_read_ptr"(%out) <{fields = {buffer}}> : (!cb.buffer) -> !cb.pointer
        "noc.async_write"(%0, %front) <{fields = {tensor, page = 0 : index, pointer, size = 128 : index, count = 32 : index, stride = 128 : index}}> : (tensor<32x32xf32>, !cb.pointer) -> ()
        "noc.async_writes_flushed"() <{fields = {}}> : () -> ()
        "cb.pop_front"(%out) <{fields = {buffer, pages = 1 : index}}> : (!cb.buffer) -> ()
        "noc.async_write_barrier"() <{fields = {}}> : () -> ()
      }) : () -> ()
    }) : () -> ()
    "func.return"(%0) : (tensor<32x32xf32>) -> ()
  }) : () -> ()
}) {tile.target = "wormhole", tile.chip = {name = "small wormhole", grid = [2 : i64, 4 : i64], l1_bytes = 524288 : i64, timing = {clock_hertz = 8.000000e+08 : f64}}} : () -> ()
