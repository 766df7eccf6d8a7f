"""Calls one of ttnn's ops, for `capture_survey.py`: python ttnn_ops.py NAME. Tensors are 512x512 bf16 unless stated."""

import sys

CORE = """add mul exp where typecast tilize untilize transpose permute concat slice pad sum max softmax layer_norm
rms_norm interleaved_to_sharded embedding topk matmul matmul_1d linear add_row_broadcast add_sharded layer_norm_sharded
attention_causal argmax"""
UNARY = """abs neg relu relu6 gelu silu sigmoid tanh sqrt rsqrt log log1p expm1 exp2 erf sin cos tan atan floor ceil
sign square reciprocal softplus mish hardswish logical_not isnan"""
BINARY = "subtract divide maximum minimum eq lt logical_and squared_difference logaddexp hypot atan2 pow"


def calls(ttnn=None, device=None):
    def t(*shape, dtype=None, rows=False, memory=None):
        layout = ttnn.ROW_MAJOR_LAYOUT if rows else ttnn.TILE_LAYOUT
        shape = ttnn.Shape(shape or (512, 512))
        return ttnn.allocate_tensor_on_device(
            shape, dtype or ttnn.bfloat16, layout, device, memory or ttnn.DRAM_MEMORY_CONFIG
        )

    def shards(strategy="BLOCK", rows=4, columns=4, shape=(512, 512)):
        grid = ttnn.CoreGrid(y=rows, x=columns)
        return ttnn.create_sharded_memory_config(shape, grid, getattr(ttnn.ShardStrategy, strategy))

    def heads():
        return t(1, 4, 256, 64)

    return {
        "add": lambda: ttnn.add(t(), t()),
        "mul": lambda: ttnn.mul(t(), t()),
        "exp": lambda: ttnn.exp(t()),
        "where": lambda: ttnn.where(t(), t(), t()),
        "typecast": lambda: ttnn.typecast(t(), ttnn.float32),
        "tilize": lambda: ttnn.tilize(t(rows=True)),
        "untilize": lambda: ttnn.untilize(t()),
        "transpose": lambda: ttnn.transpose(t(), 0, 1),
        "permute": lambda: ttnn.permute(t(2, 4, 128, 256), (1, 0, 2, 3)),
        "concat": lambda: ttnn.concat([t(), t()], 1),
        "slice": lambda: ttnn.slice(t(), (32, 64), (288, 448)),
        "pad": lambda: ttnn.pad(t(1, 1, 512, 512), ((0, 0), (0, 0), (0, 32), (0, 64)), 0.0),
        "sum": lambda: ttnn.sum(t(), -1, keepdim=True),
        "max": lambda: ttnn.max(t(), -1, keepdim=True),
        "softmax": lambda: ttnn.softmax(t(), -1),
        "layer_norm": lambda: ttnn.layer_norm(t(), weight=t(1, 512), bias=t(1, 512)),
        "rms_norm": lambda: ttnn.rms_norm(t(), weight=t(1, 512)),
        "interleaved_to_sharded": lambda: ttnn.to_memory_config(t(), shards()),
        "embedding": lambda: ttnn.embedding(t(1, 128, dtype=ttnn.uint32, rows=True), t(rows=True)),
        "topk": lambda: ttnn.topk(t(1, 1, 32, 512), 32),
        "matmul": lambda: ttnn.matmul(t(), t()),
        "matmul_1d": lambda: ttnn.matmul(t(32, 512), t(512, 2048)),
        "linear": lambda: ttnn.linear(t(), t(), bias=t(1, 512)),
        "add_row_broadcast": lambda: ttnn.add(t(), t(1, 512)),
        "add_sharded": lambda: ttnn.add(t(memory=shards()), t(memory=shards())),
        "layer_norm_sharded": lambda: ttnn.layer_norm(t(memory=shards())),
        "attention_causal": lambda: ttnn.transformer.scaled_dot_product_attention(heads(), heads(), heads()),
        "argmax": lambda: ttnn.argmax(t(32, 512, rows=True), -1),
        **{name: lambda name=name: getattr(ttnn, name)(t()) for name in UNARY.split()},
        **{name: lambda name=name: getattr(ttnn, name)(t(), t()) for name in BINARY.split()},
        "leaky_relu": lambda: ttnn.leaky_relu(t(), 0.1),
        "clamp": lambda: ttnn.clamp(t(), -1.0, 1.0),
        "addcmul": lambda: ttnn.addcmul(t(), t(), t()),
        "lerp": lambda: ttnn.lerp(t(), t(), t()),
        "add_scalar": lambda: ttnn.add(t(), 2.0),
        "add_column_broadcast": lambda: ttnn.add(t(), t(512, 1)),
        "add_f32": lambda: ttnn.add(t(dtype=ttnn.float32), t(dtype=ttnn.float32)),
        "add_int32": lambda: ttnn.add(t(dtype=ttnn.int32), t(dtype=ttnn.int32)),
        "add_l1": lambda: ttnn.add(t(memory=ttnn.L1_MEMORY_CONFIG), t(memory=ttnn.L1_MEMORY_CONFIG)),
        "typecast_bfp8": lambda: ttnn.typecast(t(), ttnn.bfloat8_b),
        "mean": lambda: ttnn.mean(t(), -1, keepdim=True),
        "min": lambda: ttnn.min(t(), -1, keepdim=True),
        "sum_rows": lambda: ttnn.sum(t(), 0, keepdim=True),
        "sum_batch": lambda: ttnn.sum(t(4, 1, 128, 512), 0, keepdim=True),
        "var": lambda: ttnn.var(t(), -1, keepdim=True),
        "cumsum": lambda: ttnn.cumsum(t(4, 1, 128, 512), 0),
        "prod": lambda: ttnn.prod(t(4, 1, 128, 512), 0, keepdim=True),
        "softmax_ragged": lambda: ttnn.softmax(t(12, 19, 19), -1),
        "softmax_rows": lambda: ttnn.softmax(t(), 0),
        "layer_norm_residual": lambda: ttnn.layer_norm(t(), residual_input_tensor=t()),
        "layer_norm_long": lambda: ttnn.layer_norm(t(32, 32768), weight=t(1, 32768), bias=t(1, 32768)),
        "batch_norm": lambda: ttnn.batch_norm(
            t(2, 4, 64, 64), running_mean=t(1, 4, 1, 1), running_var=t(1, 4, 1, 1)
        ),
        "matmul_batched": lambda: ttnn.matmul(t(8, 128, 64), t(8, 64, 128)),
        "matmul_ragged": lambda: ttnn.matmul(t(300, 200), t(200, 500)),
        "matmul_bfp8": lambda: ttnn.matmul(t(dtype=ttnn.bfloat8_b), t(dtype=ttnn.bfloat8_b)),
        "linear_relu": lambda: ttnn.linear(t(), t(), activation="relu", core_grid=ttnn.CoreGrid(y=8, x=8)),
        "minimal_matmul": lambda: ttnn.experimental.minimal_matmul(t(), t()),
        "attention": lambda: ttnn.transformer.scaled_dot_product_attention(
            heads(), heads(), heads(), is_causal=False
        ),
        "attention_f32": lambda: ttnn.transformer.scaled_dot_product_attention(
            heads(),
            heads(),
            heads(),
            compute_kernel_config=ttnn.WormholeComputeKernelConfig(
                math_fidelity=ttnn.MathFidelity.HiFi2, fp32_dest_acc_en=True
            ),
        ),
        "attention_decode": lambda: ttnn.transformer.scaled_dot_product_attention_decode(
            t(1, 2, 8, 64), t(2, 1, 256, 64), t(2, 1, 256, 64), cur_pos=[100, 200]
        ),
        "create_qkv_heads": lambda: ttnn.experimental.nlp_create_qkv_heads(t(1, 1, 128, 768), num_heads=4),
        "concat_heads": lambda: ttnn.experimental.nlp_concat_heads(heads()),
        "rotary_embedding": lambda: ttnn.experimental.rotary_embedding(
            heads(), t(1, 1, 256, 64), t(1, 1, 256, 64)
        ),
        "fill_cache": lambda: ttnn.fill_cache(t(2, 4, 256, 64), heads(), 1),
        "update_cache": lambda: ttnn.update_cache(t(32, 1, 256, 64), t(1, 1, 32, 64), 5),
        "tilize_padded": lambda: ttnn.to_layout(t(500, 500, rows=True), ttnn.TILE_LAYOUT),
        "untilize_unpadded": lambda: ttnn.to_layout(t(500, 500), ttnn.ROW_MAJOR_LAYOUT),
        "transpose_heads": lambda: ttnn.transpose(t(1, 32, 32, 64), 1, 2),
        "transpose_rows": lambda: ttnn.transpose(t(rows=True), 0, 1),
        "reshape": lambda: ttnn.reshape(t(), (256, 1024)),
        "reshape_rows": lambda: ttnn.reshape(t(rows=True), (256, 1024)),
        "slice_rows": lambda: ttnn.slice(t(rows=True), (3, 32), (300, 448)),
        "concat_rows": lambda: ttnn.concat([t(rows=True), t(rows=True)], 0),
        "pad_rows": lambda: ttnn.pad(t(1, 1, 64, 64, rows=True), ((0, 0), (0, 0), (0, 3), (0, 16)), 0.0),
        "repeat": lambda: ttnn.repeat(t(1, 128, 128), (4, 1, 1)),
        "split": lambda: ttnn.split(t(1, 1, 512, 512), 256, 3),
        "clone": lambda: ttnn.clone(t()),
        "copy": lambda: ttnn.copy(t(), t()),
        "fill": lambda: ttnn.fill(t(), 1.0),
        "sharded_to_interleaved": lambda: ttnn.to_memory_config(t(memory=shards()), ttnn.DRAM_MEMORY_CONFIG),
        "reshard": lambda: ttnn.to_memory_config(t(memory=shards()), shards("HEIGHT", 2, 8)),
        "upsample": lambda: ttnn.upsample(t(1, 16, 16, 64, rows=True), 2),
        "conv2d": lambda: ttnn.conv2d(
            input_tensor=t(1, 32, 32, 32, rows=True),
            weight_tensor=ttnn.zeros([64, 32, 3, 3], ttnn.bfloat16, ttnn.ROW_MAJOR_LAYOUT),
            device=device,
            in_channels=32,
            out_channels=64,
            batch_size=1,
            input_height=32,
            input_width=32,
            kernel_size=(3, 3),
            padding=(1, 1),
        ),
        "max_pool2d": lambda: ttnn.max_pool2d(
            t(1, 1, 1024, 32, rows=True), 1, 32, 32, 32, [2, 2], [2, 2], [0, 0], [1, 1]
        ),
        "gather": lambda: ttnn.gather(t(32, 64), 1, t(32, 32, dtype=ttnn.uint32)),
        "sort": lambda: ttnn.sort(t(32, 64), -1),
    }


if __name__ == "__main__":
    import ttnn

    calls(ttnn, ttnn.open_device(device_id=0, l1_small_size=16384))[sys.argv[1]]()
