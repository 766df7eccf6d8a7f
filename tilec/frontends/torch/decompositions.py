"""The table that takes ATen's many ops to the few that have rules. Nearly all of it is PyTorch's."""

from __future__ import annotations

from functools import cache
from typing import Any

import torch
from torch._decomp import decomposition_table
from torch.nn import functional

from tilec.frontends.torch.rules import KEPT, name_of

_ALSO_DECOMPOSED = """
    _native_batch_norm_legit _native_batch_norm_legit_functional _adaptive_avg_pool2d
    adaptive_max_pool2d upsample_nearest2d upsample_bilinear2d upsample_bicubic2d linalg_vector_norm addmv dot vdot
    std std_mean leaky_relu elu grid_sampler_2d
"""


@cache
def decompositions() -> dict[Any, Any]:
    wanted = _ALSO_DECOMPOSED.split()
    table = {op: it for op, it in decomposition_table.items() if name_of(op).partition(".")[0] in wanted}
    table |= torch.export.default_decompositions().materialize()
    table[torch.ops.aten.native_group_norm.default] = _group_norm
    table[torch.ops.aten.var_mean.correction] = _variance_and_mean
    table[torch.ops.aten._transformer_encoder_layer_fwd.default] = _encoder_layer
    return {op: it for op, it in table.items() if not KEPT & {name_of(op), name_of(op).partition(".")[0]}}


def _group_norm(x: Any, weight: Any, bias: Any, batch: int, _: int, __: int, groups: int, eps: float) -> Any:
    """As a layer norm of each group, which stays whole."""
    rows, by_channel = x.reshape(batch, groups, -1), (-1, *[1] * (x.ndim - 2))
    normed, mean, scale = torch.native_layer_norm(rows, rows.shape[-1:], None, None, eps)
    normed = normed.reshape(x.shape) * (1 if weight is None else weight.reshape(by_channel))
    return normed if bias is None else normed + bias.reshape(by_channel), mean[..., 0], scale[..., 0]


def _variance_and_mean(x: Any, dim: Any = None, *, correction: Any = None, keepdim: bool = False) -> Any:
    """PyTorch's own goes below ATen, and the norms of instances and batches use it."""
    return torch.var(x, dim, correction=correction, keepdim=keepdim), torch.mean(x, dim, keepdim)


def _encoder_layer(x: Any, width: int, heads: int, *rest: Any) -> Any:
    """The one op that `nn.TransformerEncoderLayer` calls when it needs no gradients."""
    packed, projection, (uses_gelu, norm_first, eps) = rest[:2], rest[2:4], rest[4:7]
    norms, up, down, hidden = (rest[7:9], rest[9:11]), rest[11:13], rest[13:15], (*rest, None)[15]
    seen = None if hidden is None else (hidden == 0).reshape(len(x), -1, *(1, *hidden.shape[1:])[-2:])

    def attend(x: Any) -> Any:
        q, k, v = functional.linear(x, *packed).unflatten(-1, (3, heads, -1)).permute(2, 0, 3, 1, 4)
        blended = functional.scaled_dot_product_attention(q, k, v, seen)
        return functional.linear(blended.transpose(1, 2).flatten(2), *projection)

    def feed_forward(x: Any) -> Any:
        return functional.linear(
            (functional.gelu if uses_gelu else functional.relu)(functional.linear(x, *up)), *down
        )

    for block, (weight, bias) in zip((attend, feed_forward), norms, strict=True):
        if norm_first:
            x = x + block(functional.layer_norm(x, [width], weight, bias, eps))
        else:
            x = functional.layer_norm(x + block(x), [width], weight, bias, eps)
    return x
