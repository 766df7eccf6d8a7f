"""`nki.language`: allocation and control flow, and its NumPy-like functions as the instructions that they stand for."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from tilec.dialects import nki
from tilec.dialects.nki import Engine, Operator
from tilec.dialects.nki.attributes import ACTIVATIONS
from tilec.frontends.arrays import read_npy
from tilec.frontends.nki.isa import FUNCTIONS
from tilec.frontends.nki.recording import REDUCTIONS, issue
from tilec.frontends.nki.tensor import NkiTensor, VirtualRegister, dtype_named, sizes_of
from tilec.frontends.nki.trace import ON_CHIP, SIZES, MemoryRegion, Storage, current, refusal
from tilec.support.diagnostics import Error

SBUF, PSUM = ON_CHIP
Shape = Sequence[int]


def ndarray(
    shape: Shape, dtype: Any, buffer: Any = SBUF, name: str = "", address: tuple[int, int] | None = None
) -> NkiTensor:
    trace, buffer, sizes = current(), MemoryRegion(buffer), sizes_of(np.atleast_1d(shape).tolist()) or (1,)
    if buffer not in ON_CHIP:
        return NkiTensor.of(trace.allocate(Storage(sizes, dtype_named(dtype), buffer, name)))
    # A tile that begins further down is the end of a taller one.
    (above, start), (partitions, *free) = address or (0, None), sizes
    storage = trace.allocate(Storage((above + partitions, *(free or [1])), dtype_named(dtype), buffer, name))
    if start is not None:
        trace.addresses.place(storage, start)
    return NkiTensor.of(storage)[above:]


def full(shape: Shape, fill_value: float, dtype: Any, buffer: Any = SBUF, name: str = "") -> NkiTensor:
    store(result := ndarray(shape, dtype, buffer, name), fill_value)
    return result


def _filled(value: float, shape: Shape, dtype: Any, buffer: Any = SBUF, name: str = "") -> NkiTensor:
    return full(shape, value, dtype, buffer, name)


def _like(
    make: Callable[..., NkiTensor], x: NkiTensor, dtype: Any = None, buffer: Any = None, name: str = ""
) -> NkiTensor:
    return make(x.shape, dtype or x.dtype, buffer or x.buffer, name)


def shared_constant(constant: Any) -> NkiTensor:
    data = np.atleast_1d(read_npy(Path(constant)) if isinstance(constant, str | PathLike) else constant)
    storage = Storage(
        sizes_of(data.shape),
        dtype_named(data.dtype),
        MemoryRegion.shared_hbm,
        constant=data.astype(np.uint8 if data.dtype == np.bool_ else data.dtype),
    )
    return NkiTensor.of(current().allocate(storage))


def shared_identity_matrix(n: int, dtype: Any = "uint8", dst: NkiTensor | None = None) -> NkiTensor:
    store(result := dst or ndarray((n, n), dtype), 1)
    diagonal = {"pattern": [[1, n]], "channel_multiplier": -1, "cmp_op": Operator.EQUAL}
    issue(nki.AffineSelectOp, dst=result, on_true_tile=result, on_false_value=0.0, **diagonal)
    return result


def store(dst: NkiTensor, value: NkiTensor | float) -> None:
    if not isinstance(value, NkiTensor):
        issue(nki.MemsetOp, dst=dst, value=value)
    else:
        issue(nki.TensorCopyOp if dst.on_chip and value.on_chip else nki.DmaCopyOp, dst=dst, src=value)


def load(src: NkiTensor, dtype: Any = None) -> NkiTensor:
    store(result := ndarray(src.shape, dtype or src.dtype), src)
    return result


def _in_sbuf(x: NkiTensor, dtype: Any = None) -> NkiTensor:
    return x if x.buffer is SBUF and dtype_named(dtype or x.dtype) == x.dtype else load(x, dtype)


def transpose(x: NkiTensor, dtype: Any = None) -> NkiTensor:
    held = x.dtype if current().chip.has_exact_tensor_transpose else "float32"
    result = ndarray((x.size // x.shape[0], x.shape[0]), held, PSUM)
    issue(nki.NcTransposeOp, dst=result, data=_in_sbuf(x), engine=Engine.TENSOR)
    return result if dtype_named(dtype or x.dtype) == held else load(result, dtype or x.dtype)


def load_transpose2d(src: NkiTensor, dtype: Any = None) -> NkiTensor:
    result, side = ndarray(src.shape[::-1], dtype or src.dtype), current().chip.partitions
    for start in range(0, src.shape[0], side):
        rows = slice(start, min(start + side, src.shape[0]))
        store(result[:, rows], transpose(load(src[rows])))
    return result


def matmul(x: NkiTensor, y: NkiTensor, transpose_x: bool = False) -> NkiTensor:
    stationary = _in_sbuf(x if transpose_x else transpose(x))
    result = ndarray((stationary.shape[1], y.shape[1]), "float32", PSUM)
    issue(nki.NcMatmulOp, dst=result, stationary=stationary, moving=_in_sbuf(y), accumulate=False)
    return result


def _spread(x: NkiTensor, shape: Shape) -> NkiTensor:
    """Along free dimensions it is a view. Along the partitions, each quadrant gets a shuffle."""
    if len(shape) != x.ndim or any(
        size not in (1, wanted) for size, wanted in zip(x.shape, shape, strict=True)
    ):
        message = f"a tile of shape {x.shape} cannot be broadcast to {tuple(shape)}"
        raise Error(message, fix="keep the rank, and widen only sizes of 1", kind="shape-mismatch")
    if x.shape[0] != shape[0]:
        row, x, side = x, ndarray((shape[0], *x.shape[1:]), x.dtype), current().chip.quadrant_partitions
        for start in range(0, shape[0], side):
            issue(
                nki.NcStreamShuffleOp,
                dst=x[start : min(start + side, shape[0])],
                src=row,
                shuffle_mask=[0] * side,
            )
    for axis in range(1, x.ndim):
        x = x if x.shape[axis] == shape[axis] else x.broadcast(axis, shape[axis])
    return x


def broadcast_to(x: NkiTensor, shape: Shape, dtype: Any = None) -> NkiTensor:
    spread = _spread(x, shape)
    return load(spread, dtype) if dtype or x.shape[1:] != spread.shape[1:] else spread


def _binary(operator: Operator, x: Any, y: Any, dtype: Any = None) -> NkiTensor:
    tiles = [each for each in (x, y) if isinstance(each, NkiTensor)]
    shape = np.broadcast_shapes(*(each.shape for each in tiles))
    names = sorted({each.dtype for each in tiles}, key=lambda name: ("float" in name, SIZES[name]))
    is_wide = set(names) == {"bfloat16", "float16"}
    is_wide |= "float" not in names[-1] and any(isinstance(each, float) for each in (x, y))
    result = ndarray(shape, dtype or ("float32" if is_wide else names[-1]))
    if len(tiles) == 2:
        second = y if x.buffer is SBUF else _in_sbuf(y)
        issue(
            nki.TensorTensorOp, dst=result, data1=_spread(x, shape), data2=_spread(second, shape), op=operator
        )
    else:
        reverse = x is not tiles[0]
        issue(
            nki.TensorScalarOp,
            dst=result,
            data=tiles[0],
            op0=operator,
            operand0=x if reverse else y,
            reverse0=reverse or None,
        )
    return result


def _unary(operator: Operator, x: NkiTensor, dtype: Any = None) -> NkiTensor:
    result = ndarray(x.shape, dtype or x.dtype)
    if operator is Operator.SIN:
        raise refusal("nl.sin as a function, which first reduces its argument")
    if operator is Operator.RECIPROCAL:
        issue(nki.ReciprocalOp, dst=result, data=x)
    elif operator is Operator.COPY:
        store(result, x)
    else:
        issue(nki.ActivationOp, dst=result, op=operator, data=x)
    return result


def divide(x: Any, y: Any, dtype: Any = None) -> NkiTensor:
    inverse = _unary(Operator.RECIPROCAL, y, "float32") if isinstance(y, NkiTensor) else 1 / y
    return _binary(Operator.MULTIPLY, x, inverse, dtype or (x if isinstance(x, NkiTensor) else y).dtype)


def negative(x: NkiTensor, dtype: Any = None) -> NkiTensor:
    return _binary(Operator.MULTIPLY, x, -1, dtype)


def _reduce(
    operator: Operator, x: NkiTensor, axis: Any, dtype: Any = None, keepdims: bool = False
) -> NkiTensor:
    kept = x.shape[: max(1, min(each % x.ndim for each in np.atleast_1d(axis)))]
    result = ndarray((*kept, *[1] * (x.ndim - len(kept))) if keepdims else kept, dtype or x.dtype)
    FUNCTIONS["tensor_reduce"](result, operator, x, axis)
    return result


def mean(x: NkiTensor, axis: Any, dtype: Any = None, keepdims: bool = False) -> NkiTensor:
    total = _reduce(Operator.ADD, x, axis, "float32", keepdims)
    return divide(total, x.size / total.size, dtype or x.dtype)


def register_alloc(x: int | None = None) -> VirtualRegister:
    return VirtualRegister(x, current().loops[-1])


def register_move(dst: VirtualRegister, src: VirtualRegister | NkiTensor | int) -> None:
    """A register that a loop on the chip changes must have a tile, which is then written in place."""
    value = src.read() if isinstance(src, VirtualRegister) else src
    if isinstance(dst.value, NkiTensor):
        store(dst.value, value)
    elif dst.loop is not current().loops[-1]:
        raise refusal("a write, in a loop that the chip runs, to a register that was not loaded before it")
    else:
        dst.value = load(value, "int32") if isinstance(value, NkiTensor) else value


def register_load(dst: VirtualRegister, src: NkiTensor) -> None:
    register_move(dst, src.reshape((1, 1)))


def register_store(dst: NkiTensor, src: VirtualRegister) -> None:
    value = src.read()
    store(dst, value if isinstance(value, NkiTensor) else full((1, 1), value, "int32"))


def static_range(start: int, stop: int | None = None, step: int = 1) -> range:
    return range(start) if stop is None else range(start, stop, step)


def dynamic_range(start: Any, stop: Any = None, step: int = 1) -> Iterator[VirtualRegister]:
    bounds = (0, start) if stop is None else (start, stop)
    first, end = (each.read() if isinstance(each, VirtualRegister) else each for each in bounds)
    if isinstance(first, NkiTensor):
        raise refusal("a loop whose start is known only at run time")
    if not isinstance(end, NkiTensor):
        yield from map(VirtualRegister, range(first, end, step))
        return
    if step < 1:
        raise Error(f"this loop's step is {step}", fix="step by at least 1")
    with current().run_time_loop(first, _in_sbuf(end.reshape((1, 1)), "int32").recorded(), step):
        yield VirtualRegister()


def fori_loop(lower: Any, upper: Any, body_fun: Callable[[VirtualRegister], None], step: int = 1) -> None:
    for index in dynamic_range(lower, upper, step):
        body_fun(index)


def program_id(axis: int = 0) -> int:
    return current().core if num_programs(axis) > 1 else 0


def num_programs(axes: Any = 0) -> int:
    current().is_sharded = True
    return current().cores if axes in (0, None, (0,), [0]) else 1


class Function:
    """Both the `op` of an instruction and a function of tiles."""

    def __init__(self, name: str, compute: Callable[..., NkiTensor]) -> None:
        self.__name__, self.compute = name, compute

    def __call__(self, *arguments: Any, **keywords: Any) -> NkiTensor:
        return self.compute(*arguments, **keywords)


REGISTERS = (VirtualRegister, register_alloc, register_move, register_load, register_store)
NAMES: dict[str, Any] = {
    **{str(op): Function(str(op), partial(_unary if op in ACTIVATIONS else _binary, op)) for op in Operator},
    **{name: Function(name, partial(_reduce, operator)) for name, operator in REDUCTIONS.items()},
    **{
        each.__name__: each
        for each in (
            *(NkiTensor, MemoryRegion, ndarray, full, shared_constant, shared_identity_matrix, load, store),
            *(transpose, load_transpose2d, matmul, broadcast_to, divide, negative, mean),
            *(dynamic_range, fori_loop, program_id, num_programs),
        )
    },
    **dict.fromkeys(("affine_range", "sequential_range", "static_range"), static_range),
    **{name: name for name in (*SIZES, "bool_")},
    **MemoryRegion.__members__,
    "hbm": MemoryRegion.private_hbm,
    "zeros": partial(_filled, 0),
    "ones": partial(_filled, 1),
    "zeros_like": partial(_like, partial(_filled, 0)),
    "empty_like": partial(_like, ndarray),
    "expand_dims": lambda x, axis: x.expand_dim(axis),
    "ds": lambda start, size: slice(start, start + size if not isinstance(start, VirtualRegister) else start),
    "program_ndim": lambda: int(num_programs() > 1),
    "is_sbuf": lambda buffer: buffer is SBUF,
    "is_psum": lambda buffer: buffer is PSUM,
    "is_on_chip": lambda buffer: buffer in ON_CHIP,
    "is_hbm": lambda buffer: buffer not in ON_CHIP,
}
