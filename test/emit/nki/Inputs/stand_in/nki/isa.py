"""`nki.isa`: the instructions, with their documented parameters in their documented order."""

import enum
import itertools
import types

import numpy as np

import nki.language as nl
from nki.language import generation, require

engine = enum.Enum("engine", "unknown tensor scalar gpsimd dma vector")
reduce_cmd = enum.Enum("reduce_cmd", "idle reset reduce reset_reduce")
oob_mode = enum.Enum("oob_mode", "error skip")
dge_mode = enum.Enum("dge_mode", "unknown swdge hwdge none")
matmul_perf_mode = enum.Enum("matmul_perf_mode", "none double_row")

_BITWISE = (nl.bitwise_and, nl.bitwise_or, nl.bitwise_xor, nl.left_shift, nl.right_shift)
_ON_SCALAR = ((nl.multiply, None), (nl.add, None), (nl.multiply, nl.add))
_EXPONENTS = {nl.log: (-64, 64), nl.sqrt: (-116, 118), nl.rsqrt: (-87, 97)}


def _on_engine(tile):
    require(tile.on_chip, "compute engines do not reach HBM")
    alignment = 128 if tile.shape[0] > 64 else 64 if tile.shape[0] > 32 else 32
    require(tile.first_partition % alignment == 0, "start partition")
    return tile.data


def _read(tile, op=None):
    return _on_engine(tile) if op in _BITWISE else _on_engine(tile).astype(np.float32)


def _write(dst, values):
    require(dst.shape == values.shape, f"dst {dst.shape} has the result's shape {values.shape}")
    _on_engine(dst)[...] = values
    if dst.started is not None:
        dst.started[...] = generation() == 4


def _scalar(operand, data, op=None):
    if not isinstance(operand, nl.NkiTensor):
        require(op not in _BITWISE or isinstance(operand, int), "bitwise operands are integers")
        return operand if op in _BITWISE else np.float32(operand)
    require(operand.shape == (data.shape[0], 1), "one operand for each partition")
    require(op in _BITWISE or operand.dtype is nl.float32, "a vector operand is float32")
    return _on_engine(operand)


def _apply(op, lhs, rhs, reverse=False):
    result = op(rhs, lhs) if reverse else op(lhs, rhs)
    return result if op in _BITWISE else result.astype(np.float32)


def _two_tiles(first, second):
    require(first.shape == second.shape, "nothing is broadcast")
    require(nl.sbuf in (first.buffer, second.buffer), "at most one input is in PSUM")
    require(
        first.buffer is not second.buffer or first.first_partition == second.first_partition, "equal starts"
    )


def dma_copy(
    dst,
    src,
    priority=None,
    oob_mode=oob_mode.error,
    dge_mode=dge_mode.unknown,
    engine=engine.unknown,
    name=None,
):
    require(nl.psum not in (dst.buffer, src.buffer), "DMA does not reach PSUM")
    values = src.data if src.dtype is dst.dtype else src.data.astype(np.float32)
    dst.data[...] = values.reshape(dst.shape)


def dma_transpose(
    dst, src, axes=None, priority=None, dge_mode=dge_mode.unknown, oob_mode=oob_mode.error, name=None
):
    require(generation() > 2 and dst.buffer is nl.sbuf and src.buffer is not nl.psum, "into SBUF, from trn2")
    permuted = src.data.transpose({2: (1, 0), 4: (3, 1, 2, 0)}[len(src.shape)])
    require(dst.dtype is src.dtype and dst.shape == permuted.shape, "same type, permuted shape")
    dst.data[...] = permuted


def core_barrier(data, cores, engine=engine.gpsimd, name=None):
    require(
        cores == (0, 1) and nl.num_programs() == 2 and data.buffer is not nl.private_hbm, "two cores share it"
    )
    nl.this.barrier.wait()


def nc_matmul(
    dst,
    stationary,
    moving,
    is_stationary_onezero=False,
    is_moving_onezero=False,
    is_transpose=False,
    accumulate=None,
    tile_position=(),
    tile_size=(),
    perf_mode=matmul_perf_mode.none,
    name=None,
):
    require((dst.buffer, stationary.buffer, moving.buffer) == (nl.psum, nl.sbuf, nl.sbuf), "SBUF to PSUM")
    require(stationary.shape[1] <= 128, "stationary free size")
    require((stationary.dtype is nl.float32) == (moving.dtype is nl.float32), "float32 pairs with float32")
    require(dst.dtype is nl.float32 or generation() == 4, "a float32 result")
    require(accumulate is None or isinstance(accumulate, bool), "accumulate is a bool")
    require(not accumulate or dst.started.all(), "accumulate onto a started group")
    product = np.einsum("km,kn->mn", _read(stationary), _read(moving), optimize=True)
    _write(dst, product if accumulate is False else product + np.where(dst.started, _read(dst), 0))
    dst.started[...] = True


def nc_transpose(dst, data, engine=engine.unknown, name=None):
    by_tensor = engine.name == "tensor"
    require(engine.name in ("tensor", "vector"), "the engine is explicit")
    require(max(data.shape) <= (128 if by_tensor else 32), "transpose size")
    require(not by_tensor or (data.buffer, dst.buffer) == (nl.sbuf, nl.psum), "SBUF to PSUM")
    multiplies = by_tensor and generation() == 2
    require(dst.dtype is (nl.float32 if multiplies else data.dtype), "result type")
    _write(dst, _read(data).T @ np.identity(data.shape[0]) if multiplies else _on_engine(data).T)


def nc_stream_shuffle(dst, src, shuffle_mask, name=None):
    require(len(shuffle_mask) == 32 and dst.dtype is src.dtype, "32 entries, same type")
    result = dst.data.copy()
    for partition in range(dst.shape[0]):
        if (source := shuffle_mask[partition % 32]) != 255:
            result[partition] = _on_engine(src)[partition // 32 * 32 + source]
    _write(dst, result)


def tensor_copy(dst, src, engine=engine.unknown, name=None):
    _write(dst, _on_engine(src) if src.dtype is dst.dtype else _read(src))


def tensor_copy_predicated(dst, src, predicate, reverse_pred=False, name=None):
    require(predicate.dtype in (nl.uint8, nl.uint16, nl.uint32), "an unsigned predicate")
    if isinstance(src, nl.NkiTensor):
        _two_tiles(src, predicate)
        require(src.dtype is dst.dtype, "same type")
        src = _read(src)
    copied = _on_engine(predicate) == 0 if reverse_pred else _on_engine(predicate) != 0
    _write(dst, np.where(copied, src, _read(dst)))


def memset(dst, value, engine=engine.unknown, name=None):
    require(isinstance(value, int) or not np.issubdtype(dst.dtype, np.integer), "an int for an integer tile")
    _write(dst, np.full(dst.shape, value, np.float32))


def iota(dst, pattern, offset=0, channel_multiplier=0, name=None):
    require(dst.buffer is nl.sbuf and isinstance(pattern, list), "into SBUF, with a list")
    row = [
        sum(steps) for steps in itertools.product(*([step * n for n in range(num)] for step, num in pattern))
    ]
    _write(dst, np.add.outer(offset + channel_multiplier * np.arange(dst.shape[0]), row))


def tensor_tensor(dst, data1, data2, op, engine=engine.unknown, name=None):
    _two_tiles(data1, data2)
    _write(dst, _apply(op, _read(data1, op), _read(data2, op)))


def tensor_scalar(
    dst,
    data,
    op0,
    operand0,
    reverse0=False,
    op1=None,
    operand1=None,
    reverse1=False,
    engine=engine.unknown,
    name=None,
):
    require(
        engine.name != "scalar" or generation() == 4 or (op0, op1) in _ON_SCALAR,
        "the Scalar Engine multiplies and adds",
    )
    if op0 is nl.rsqrt:
        require(data.buffer is dst.buffer is nl.sbuf and op1 is None, "rsqrt runs alone on GpSimd")
        _write(dst, op0(_read(data)))
        return
    result = _apply(op0, _read(data, op0), _scalar(operand0, data, op0), reverse0)
    _write(dst, result if op1 is None else _apply(op1, result, _scalar(operand1, data, op1), reverse1))


def scalar_tensor_tensor(dst, data, op0, operand0, op1, operand1, reverse0=False, reverse1=False, name=None):
    _two_tiles(data, operand1)
    _write(
        dst,
        _apply(op1, _apply(op0, _read(data), _scalar(operand0, data), reverse0), _read(operand1), reverse1),
    )


def tensor_reduce(dst, op, data, axis, negate=False, keepdims=False, name=None):
    require(axis == 1, "only the free dimension is reduced")
    result = op.reduce(_read(data, op), axis=1)[:, None]
    _write(dst, -result if negate else result)


def tensor_partition_reduce(dst, op, data, name=None):
    require(dst.buffer is data.buffer is nl.sbuf, "GpSimd reaches only SBUF")
    _write(dst, op.reduce(_read(data, op), axis=0)[None, :])


def activation(
    dst,
    op,
    data,
    bias=None,
    scale=1.0,
    reduce_op=None,
    reduce_res=None,
    reduce_cmd=reduce_cmd.idle,
    name=None,
):
    values = _read(data) * _scalar(scale, data)
    if isinstance(bias, nl.NkiTensor):
        require(bias.shape == (data.shape[0], 1), "one bias for each partition")
        values = values + _read(bias)
    elif bias is not None:
        require(generation() > 2, "a constant bias needs trn2")
        values = values + np.float32(bias)
    if op in _EXPONENTS:
        least, most = np.exp2(_EXPONENTS[op])
        require(not ((values < least) | (values > most)).any(), "an activation stays in its domain")
    _write(dst, result := op(values))
    if reduce_res is not None:
        require(reduce_op is nl.add and reduce_cmd.name == "reset_reduce", "a row sum starts from zero")
        _write(reduce_res, result.sum(axis=1)[:, None])


def reciprocal(dst, data, name=None):
    _write(dst, np.reciprocal(_read(data)))


def register_alloc(x=None):
    return types.SimpleNamespace(value=x)


def register_load(dst, src):
    require(src.data.size == 1 and src.dtype is nl.int32, "a register holds one int32")
    dst.value = src.data.item()
