"""Kernels that between them use every instruction, and every kind of view."""

import nki
import nki.isa as nisa
import nki.language as nl


def tile(shape, dtype=nl.float32, buffer=nl.sbuf):
    return nl.ndarray(shape, dtype, buffer)


def stored(*tiles):
    results = [nl.ndarray(each.shape, each.dtype, nl.shared_hbm) for each in tiles]
    for result, each in zip(results, tiles, strict=True):
        result[...] = each if each.buffer == nl.sbuf else nl.copy(each)
    return results


@nki.jit
def views(x):
    """Of 8x4x6."""
    t = nl.load(x)
    return stored(
        nl.copy(t.permute((0, 2, 1))),
        nl.copy(t[:, 1:, ::2].select(1, -1)),
        nl.copy(t.rearrange(("p", "a", ("b", "c")), ("p", "c", ("a", "b")), {"c": 2})),
        nl.copy(t[:, 2:3].squeeze_dim(1).expand_dim(2).broadcast(2, 3)),
        nl.max(t.flatten_dims(1, 2).reshape_dim(1, (2, 3, 4)), axis=(2, 3)),
        nl.copy(t.view(nl.uint16)[:, 0]),
        nl.load(x.ap([[48, 4], [1, 3]], offset=5)),
        t[1:8:3],
    )


@nki.jit
def functions(x, row):
    """Of 40x16 and 1x16."""
    t = nl.load(x)
    centred = nl.subtract(t, nl.mean(t, axis=1, keepdims=True))
    return stored(
        nl.multiply(centred, nl.load(row)),
        nl.divide(1.0, nl.exp(nl.negative(t))),
        nl.matmul(t, nl.load_transpose2d(x)),
        nl.broadcast_to(t[:, :1], (40, 3)),
        nl.shared_identity_matrix(8, nl.float32),
    )


@nki.jit
def rows(x):
    """Of 8x32."""
    t, scan, masked, ranged = nl.load(x), tile((8, 32)), tile((8, 32)), tile((8, 32))
    nisa.tensor_tensor_scan(scan, nl.full((8, 32), 0.5, nl.float32), t, 1.0, nl.multiply, nl.add)
    nisa.affine_select(masked, [[-1, 32]], 1, t, -7.0, nl.greater_equal, offset=2)
    statistics, moments = tile((8, 2, 6)), tile((8, 2))
    nisa.bn_stats(statistics[:, 0], t[:, :21])
    nisa.bn_stats(statistics[:, 1], t[:, 21:])
    nisa.bn_aggr(moments, statistics)
    largest, places, rest, replaced = (
        tile((8, 8)),
        tile((8, 8), nl.uint32),
        tile((8, 32)),
        tile((8, 8), nl.uint32),
    )
    nisa.max8(largest, t)
    nisa.nc_find_index8(places, t, largest)
    nisa.nc_match_replace8(rest, t, largest, -9.0, dst_idx=replaced)
    sums, least, most = tile((8, 1)), tile((8, 1)), tile((8, 1))
    nisa.activation(
        tile((8, 16)), nl.exp, t[:, :16], reduce_op=nl.add, reduce_cmd=nisa.reduce_cmd.reset_reduce
    )
    nisa.activation(tile((8, 16)), nl.exp, t[:, 16:], None, 1.0, nl.add, sums, nisa.reduce_cmd.reduce)
    nisa.tensor_scalar_reduce(tile((8, 32)), t, nl.abs, None, nl.min, least)
    low, high = (nl.full((8, 1), bound, nl.float32) for bound in (12, 20))
    nisa.range_select(ranged, t, nl.greater_equal, nl.less, low, high, reduce_res=most, range_start=10)
    return stored(scan, masked, moments, largest, places, rest, replaced, sums, least, most)


@nki.jit
def words(a, b):
    """Of 4x8 int32."""
    exact, rounded, masked = (tile((4, 8), nl.int32) for _ in range(3))
    nisa.tensor_tensor(exact, nl.load(a), nl.load(b), nl.add)
    nisa.tensor_tensor(rounded, nl.load(a), nl.load(b), nl.add, engine=nisa.vector_engine)
    nisa.tensor_scalar(masked, nl.load(a), nl.bitwise_and, 0x7FFF0001, op1=nl.right_shift, operand1=0)
    return stored(exact, rounded, masked, nl.full((4, 8), 2**31 - 1, nl.int32))


@nki.jit
def indirect(table, ids):
    """Of 10x2x8, and 4x1 int32."""
    chosen, gathered = nl.load(ids), nl.zeros((4, 16), nl.float32)
    nisa.dma_copy(gathered, table.vector_select(0, chosen), oob_mode=nisa.oob_mode.skip)
    plane = nl.load(table.select(0, chosen[:1]))
    scattered = table.ap([[16, 4], [1, 16]], vector_offset=chosen)
    nisa.dma_compute(scattered, [scattered, gathered], nl.add, oob_mode=nisa.oob_mode.skip)
    return *stored(gathered, plane), table


@nki.jit
def repeat(x, count):
    t, times = nl.load(x), nisa.register_alloc()
    nisa.register_load(times, count)
    for _ in nl.dynamic_range(times):
        for half in range(2):
            nisa.tensor_scalar(t[:, half::2], t[:, half::2], nl.multiply, 2.0)
    return stored(t)


@nki.jit
def advance(x, count):
    """Sums the first rows of 6x8, through a register that each iteration loads anew."""
    at, total, row = nl.zeros((1, 1), nl.int32), nl.zeros((1, 8), x.dtype), nisa.register_alloc()
    nisa.register_load(row, at)
    for _ in nl.dynamic_range(nl.load(count)):
        nisa.tensor_tensor(total, total, nl.load(x.ap([[8, 1], [1, 8]], scalar_offset=row)), nl.add)
        nisa.tensor_scalar(at, at, nl.add, 1)
        nisa.register_load(row, at)
    return stored(total)


@nki.jit
def bytes_wide(a, b):
    """Of 32x2x16 and 32x2x24 in fp8."""
    left, sums, turned = nl.load(a), tile((16, 24), buffer=nl.psum), tile((16, 64), a.dtype, nl.psum)
    nisa.nc_matmul(sums, left, nl.load(b), perf_mode=nisa.matmul_perf_mode.double_row)
    nisa.nc_transpose(turned[:, ::2], left[:, 0])
    return stored(sums, turned[:, ::2])


@nki.jit
def transposes(x):
    """Of 16x2x32 in bf16."""
    turned, moved = tile((32, 2, 16), x.dtype), tile((32, 16), x.dtype, nl.psum)
    nisa.dma_transpose(turned, x)
    nisa.nc_matmul(moved, nl.load(x[:, 1]), nl.shared_identity_matrix(16, x.dtype), is_transpose=True)
    return stored(turned, moved)


@nki.jit
def microscaled(a, b):
    """Of 64x16x4 and 64x8x4 in bf16: K is the first and the last axis."""
    operands = [(tile(x.shape[:2], nl.float8_e4m3fn_x4), tile(x.shape[:2], nl.uint8)) for x in (a, b)]
    for x, (data, scales) in zip((a, b), operands, strict=True):
        nisa.quantize_mx(data, nl.load(x), scales)
    (left, left_scales), (right, right_scales) = operands
    nisa.nc_matmul_mx(sums := tile((16, 8), buffer=nl.psum), left, right, left_scales, right_scales)
    return stored(sums)


@nki.jit
def exchange(x):
    """Of 2x4x8. Each core doubles its plane, and adds the other's twice: through SBUF, and through HBM."""
    core, doubled, y = nl.program_id(0), *(nl.ndarray(x.shape, x.dtype, nl.shared_hbm) for _ in range(2))
    own, received = nl.multiply(nl.load(x[core]), 2.0), tile((4, 8))
    nisa.sendrecv(own, received, 1 - core, 1 - core, pipe_id=0)
    nl.store(doubled[core], own)
    nisa.core_barrier(doubled, (0, 1))
    if core == 0:
        own = nl.add(own, 1.0)
    nl.store(y[core], nl.add(nl.add(own, received), nl.load(doubled[1 - core])))
    return y


@nki.jit
def pipelined(x, order):
    """Sums each row of 12x8x4 with the one before, in any `order`. A tile outlives its iteration."""
    y, previous = nl.ndarray(x.shape, x.dtype, nl.shared_hbm), nl.zeros((8, 4), x.dtype)
    for at, row in enumerate(order):
        current = nl.load(x[row])
        nl.store(y[at], nl.add(current, previous))
        previous = current
    return y
