"""The script behind `launches.json`. To store it again: python -m capture.stored, with TILEC_TTNN_PYTHON set."""

import ttnn

device = ttnn.open_device(device_id=0)


def tensor(*shape, dtype=ttnn.bfloat16, layout=ttnn.TILE_LAYOUT, memory=ttnn.DRAM_MEMORY_CONFIG):
    return ttnn.allocate_tensor_on_device(ttnn.Shape(shape), dtype, layout, device, memory)


two_cores = ttnn.CoreRangeSet({ttnn.CoreRange(ttnn.CoreCoord(0, 0), ttnn.CoreCoord(1, 0))})
halves = ttnn.create_sharded_memory_config((128, 64), ttnn.CoreGrid(y=1, x=2), ttnn.ShardStrategy.HEIGHT)
precise = ttnn.WormholeComputeKernelConfig(math_fidelity=ttnn.MathFidelity.HiFi3, fp32_dest_acc_en=True)
blocks = ttnn.MatmulMultiCoreReuseMultiCastProgramConfig(
    compute_with_storage_grid_size=(2, 2),
    in0_block_w=1,
    out_subblock_h=1,
    out_subblock_w=2,
    per_core_M=2,
    per_core_N=2,
    transpose_mcast=False,
)

ttnn.add(tensor(96, 96), tensor(96, 96), sub_core_grids=two_cores)
ttnn.matmul(tensor(128, 192), tensor(192, 128), program_config=blocks, compute_kernel_config=precise)
ttnn.softmax(tensor(64, 128), -1)
ttnn.to_memory_config(tensor(128, 64), halves)
ttnn.reshape(tensor(32, 64), (64, 32))
ttnn.embedding(
    tensor(1, 32, dtype=ttnn.uint32, layout=ttnn.ROW_MAJOR_LAYOUT),
    tensor(16, 32, layout=ttnn.ROW_MAJOR_LAYOUT),
)
