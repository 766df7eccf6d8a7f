"""Calls the op that one row of data/ops.csv timed, for `measured_ops.py`: python ttnn_rows.py LINE.

What the table leaves out is as the row's source gives it: the profiler's logs record each op's attributes.
"""

import csv
import re
import sys
from pathlib import Path

NAMED_SCHEDULES = {1792: (8, (2, 2), (10, 2)), 4096: (8, (1, 7), (10, 21)), 512: (16, (1, 4), (1, 4))}
"""For the one log that names them, by K: the tiles of K in a step, of a sub-block, and of a core."""
CONVOLUTION_ROWS = {
    "3 -> 64": 38,
    "64 -> 64": 4,
    "128 -> 128": 8,
    "32x64x256": 1,
    "64x128x256": 3,
    "-> 1024": 7,
}
"""Tile rows in a block of activations, by a part of the row's shapes."""
FAST_LOGS = ("bh_p100_dlv3.csv", "bh20_oft.csv")
"""Their ops approximate, and do not accumulate in the packer. Those of the other logs do the opposite."""


def rows():
    """By their lines in the file."""
    with (Path(__file__).parent / "data/ops.csv").open() as file:
        return dict(enumerate(csv.DictReader(file), 2))


def numbers(text):
    return [int(each) for each in re.findall(r"\d+", text)]


def tensor(shape, dtype="BFLOAT16", layout="TILE"):
    dtype = getattr(
        ttnn, {"bf16": "bfloat16", "f32": "float32", "bfp8_b": "bfloat8_b"}.get(dtype, dtype.lower())
    )
    layout = getattr(ttnn, f"{layout}_LAYOUT")
    return ttnn.allocate_tensor_on_device(ttnn.Shape(shape), dtype, layout, device, ttnn.DRAM_MEMORY_CONFIG)


def settings(row):
    fidelity, is_fast = row["fidelity"].split()[0], row["source"].endswith(FAST_LOGS)
    return ttnn.WormholeComputeKernelConfig(
        math_fidelity=getattr(ttnn.MathFidelity, fidelity),
        fp32_dest_acc_en="dest f32" in row["fidelity"],
        math_approx_mode=is_fast,
        packer_l1_acc=not is_fast,
    )


def schedule(row, lhs, rhs):
    """None if ttnn still chooses the one that was timed."""
    if "deepseek" in row["source"]:
        step, (height, width), (down, across) = NAMED_SCHEDULES[rhs.shape[-2]]
    elif lhs.shape[-2] == 32 * int(
        row["cores"]
    ):  # A row of tiles to a core, where ttnn now takes two dimensions.
        step, (height, width), (down, across) = 2, (1, 4), (1, rhs.shape[-1] // 32)
    else:
        return None
    fields = {
        "compute_with_storage_grid_size": device.compute_with_storage_grid_size(),
        "in0_block_w": step,
        "out_subblock_h": height,
        "out_subblock_w": width,
        "per_core_M": down,
        "per_core_N": across,
        "fuse_batch": False,
        "fused_activation": None,
    }
    if down == 1:
        return ttnn.MatmulMultiCoreReuseMultiCast1DProgramConfig(**fields, mcast_in0=False)
    return ttnn.MatmulMultiCoreReuseMultiCastProgramConfig(**fields, transpose_mcast=False)


def profiled(row):
    """A row from a profiler's log, which has `inputs -> output` for its shapes, types and layouts."""
    sides = (row[column].split(";")[0].split(" -> ") for column in ("shapes", "dtypes", "layout"))
    inputs, (shape, dtype, _) = zip(*sides, strict=True)
    x, *others = (tensor(numbers(each), *rest) for each, *rest in zip(*map(str.split, inputs), strict=True))
    shape, dtype = numbers(shape), getattr(ttnn, dtype.lower())
    config = {"compute_kernel_config": settings(row)} if row["fidelity"] else {}
    match row["op"].replace("DeviceOperation", "").split():
        case ["MinimalMatmulOp"]:
            blocks = {
                "M_block_size": 2,
                "K_block_size": 8,
                "N_block_size": 8,
                "subblock_h": 2,
                "subblock_w": 2,
            }
            blocks = ttnn.MinimalMatmulConfig(**blocks, compute_with_storage_grid_size=ttnn.CoreCoord(8, 8))
            ttnn.experimental.minimal_matmul(x, others[0], bias_tensor=others[1], config=blocks, **config)
        case ["Matmul", *_]:  # Without a grid, ttnn leaves the ReLU to a launch that the logs time apart.
            bias, plan = others[1] if len(others) > 1 else None, schedule(row, x, others[0])
            ttnn.linear(x, others[0], bias=bias, dtype=dtype, program_config=plan, **config)
        case ["Transpose"]:
            ttnn.transpose(x, *(axis for axis in range(4) if shape[axis] != x.shape[axis]))
        case ["BinaryNg", name]:  # The logs' kernels use the matrix unit, which is now the fast mode.
            getattr(ttnn, name.lower())(x, *others, fast_and_approximate_mode=True)
        case ["Unary", "RELU"]:
            ttnn.relu(x)
        case ["Typecast"]:
            ttnn.typecast(x, dtype)
        case ["Tilize"]:
            ttnn.tilize(x, dtype=dtype)
        case ["TilizeWithValPadding"]:
            ttnn.tilize_with_zero_padding(x, output_dtype=dtype)
        case ["Untilize"]:  # The logs are older than the kernels that ttnn now prefers.
            ttnn._ttnn.operations.data_movement.untilize_force_native(x)
        case ["UntilizeWithUnpadding"]:
            ttnn.untilize_with_unpadding(x, [size - 1 for size in shape])
        case ["FastReduceNC"]:
            ttnn.experimental.fast_reduce_nc(x, dims=[1], **config)
        case ["Softmax"]:
            ttnn.softmax(x, -1, numeric_stable=True, **config)
        case ["LayerNorm", "LAYERNORM"]:
            ttnn.layer_norm(x, weight=others[0], bias=others[1], **config)
        case ["LayerNorm", "RMSNORM"]:
            ttnn.rms_norm(x, weight=others[0], **config)


def attention(row):
    (queries, keys, length, depth), chunk = numbers(row["shapes"]), numbers(row["note"])[0]
    schedule = ttnn.SDPAProgramConfig(
        compute_with_storage_grid_size=(8, 8) if row["cores"] == "64" else (11, 10),
        q_chunk_size=chunk,
        k_chunk_size=chunk,
        exp_approx_mode=True,  # The kernels that were timed ignored this flag, until tt-metal's pull 57180.
    )
    q, k, v = (tensor([1, heads, length, depth], row["dtypes"]) for heads in (queries, keys, keys))
    ttnn.transformer.scaled_dot_product_attention(
        q, k, v, program_config=schedule, compute_kernel_config=settings(row)
    )


def convolution(row):
    height, width, channels, filters, size, _, stride = numbers(row["shapes"])
    (block,) = (tiles for part, tiles in CONVOLUTION_ROWS.items() if part in row["shapes"])
    config = ttnn.Conv2dConfig(
        weights_dtype=ttnn.bfloat8_b,
        activation=ttnn.UnaryWithParam(ttnn.UnaryOpType.RELU),
        shard_layout=getattr(ttnn.TensorMemoryLayout, "BLOCK_SHARDED" if size == 1 else "HEIGHT_SHARDED"),
        act_block_h_override=32 * block,
        enable_act_double_buffer=True,
        enable_weights_double_buffer=size == 1,
        config_tensors_in_dram=True,
    )
    weights, bias = (
        ttnn.zeros(shape, ttnn.bfloat16, ttnn.ROW_MAJOR_LAYOUT)
        for shape in ([filters, channels, size, size], [1, 1, 1, filters])
    )
    ttnn.conv2d(
        input_tensor=tensor([1, height, width, channels], layout="ROW_MAJOR"),
        weight_tensor=weights,
        bias_tensor=bias,
        device=device,
        in_channels=channels,
        out_channels=filters,
        batch_size=1,
        input_height=height,
        input_width=width,
        kernel_size=(size, size),
        stride=(stride, stride),
        padding=(size // 2, size // 2),
        dtype=ttnn.bfloat8_b,
        conv_config=config,
        compute_config=settings(row),
        slice_config=ttnn.Conv2dL1FullSliceConfig,
    )


def call(row):
    if row["op"].startswith("ttnn."):
        inputs = (
            tensor(numbers(row["shapes"]), row["dtypes"].split()[0])
            for _ in range(1 + (row["kind"] == "binary"))
        )
        getattr(ttnn, row["op"].split()[0].removeprefix("ttnn."))(*inputs)
    else:
        {"attention": attention, "convolution": convolution}.get(row["kind"], profiled)(row)


if __name__ == "__main__":
    import ttnn

    device = ttnn.open_device(device_id=0, l1_small_size=16384)
    call(rows()[int(sys.argv[1])])
