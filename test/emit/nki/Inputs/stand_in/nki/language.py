"""`nki.language`: tensors, their views, and the names of types and operators."""

import enum
import math
import os
import threading

import ml_dtypes
import numpy as np

float32, float16, bfloat16 = np.float32, np.float16, ml_dtypes.bfloat16
int8, int16, int32, uint8, uint16, uint32 = np.int8, np.int16, np.int32, np.uint8, np.uint16, np.uint32

this = threading.local()  # Each core is a thread.

MemoryRegion = enum.Enum("MemoryRegion", "sbuf psum hbm private_hbm shared_hbm")
sbuf, psum, hbm, private_hbm, shared_hbm = MemoryRegion

add, subtract, multiply, maximum, minimum = np.add, np.subtract, np.multiply, np.maximum, np.minimum
equal, not_equal, power = np.equal, np.not_equal, np.power
less, less_equal, greater, greater_equal = np.less, np.less_equal, np.greater, np.greater_equal
logical_and, logical_or, logical_xor = np.logical_and, np.logical_or, np.logical_xor
bitwise_and, bitwise_or, bitwise_xor = np.bitwise_and, np.bitwise_or, np.bitwise_xor
left_shift, right_shift = np.left_shift, np.right_shift
abs, copy, exp, log, sign, sqrt, square = np.abs, np.copy, np.exp, np.log, np.sign, np.sqrt, np.square
arctan, reciprocal, sin, tanh = np.arctan, np.reciprocal, np.sin, np.tanh
erf = np.vectorize(math.erf)


def rsqrt(x):
    return 1 / np.sqrt(x)


def relu(x):
    return np.where(x < 0, 0, x)


def sigmoid(x):
    return np.exp(-np.logaddexp(0, -x))


def silu(x):
    return x * sigmoid(x)


def softplus(x):
    return np.log1p(np.exp(x))


def mish(x):
    return x * tanh(softplus(x))


def gelu(x):
    return 0.5 * x * (1 + erf(x * 0.5**0.5))


def gelu_apprx_tanh(x):
    return x * sigmoid(1.5957691216 * (x + 0.044715 * x * x * x))


def gelu_apprx_sigmoid(x):
    return x * sigmoid(1.702 * x)


def require(condition, rule):
    if not condition:
        raise ValueError(f"NKI rule broken: {rule}")


def generation():
    return {"trn1": 2, "trn2": 3, "trn3": 4}[os.environ["NEURON_PLATFORM_TARGET_OVERRIDE"]]


class NkiTensor:
    def __init__(self, data, buffer, started=None, first_partition=0):
        self.data, self.buffer, self.first_partition = data, buffer, first_partition
        self.started = started  # In PSUM: which elements a matmul wrote last.
        self.shape, self.dtype, self.on_chip = data.shape, data.dtype.type, buffer in (sbuf, psum)

    def __getitem__(self, key):
        require(len(key) == len(self.shape), "index every dimension")
        for index, size in zip(key, self.shape, strict=True):
            if isinstance(index, slice):
                start, stop = index.start or 0, size if index.stop is None else index.stop
                require(0 <= start < stop <= size, f"{index} lies inside {size}")
            else:
                require(not self.on_chip and 0 <= index < size, f"{index} lies inside {size}")
        if not self.on_chip:
            return NkiTensor(self.data[key], self.buffer)
        require(key[0].step is None, "partitions are consecutive")
        started = None if self.started is None else self.started[key]
        return NkiTensor(self.data[key], self.buffer, started, self.first_partition + (key[0].start or 0))

    def ap(self, pattern, offset=0, scalar_offset=None, vector_offset=None, indirect_dim=0, dtype=None):
        require(self.data.flags.c_contiguous, "the stand-in has patterns only on whole tensors")
        require(not self.on_chip or pattern[0][0] == self.data[0].size, "each partition is read alike")
        if scalar_offset is not None:
            require(
                scalar_offset.buffer is sbuf and scalar_offset.dtype is int32, "an offset is an int32 in SBUF"
            )
            require(0 <= (index := scalar_offset.data.item()) < self.shape[indirect_dim], "oob_mode.error")
            offset += index * math.prod(self.shape[indirect_dim + 1 :])
        require(
            offset + sum(step * (count - 1) for step, count in pattern) < self.data.size, "the pattern fits"
        )
        counts, strides = zip(*((count, step * self.data.itemsize) for step, count in pattern), strict=True)
        return NkiTensor(
            np.ndarray(counts, self.dtype, self.data.ravel()[offset:].view(np.uint8), 0, strides), self.buffer
        )

    def view(self, dtype):
        return NkiTensor(self.data.view(dtype), self.buffer)

    def reshape(self, shape):
        require(not self.on_chip, "the stand-in reshapes only HBM")
        view = self.data.reshape(shape)
        require(np.shares_memory(view, self.data), "a reshape moves nothing")
        return NkiTensor(view, self.buffer)


def ndarray(shape, dtype, buffer=sbuf, name="", address=None):
    require(isinstance(shape, tuple) and shape, "a shape is a tuple")
    data = np.full(shape, 77 if np.issubdtype(dtype, np.integer) else np.nan, dtype)
    if buffer in (sbuf, psum):
        require(len(shape) >= 2 and shape[0] <= 128, "a tile has up to 128 partitions and a free dimension")
        room = {2: 192, 3: 224, 4: 256}[generation()] if buffer is sbuf else 16 if generation() == 4 else 2
        require(data[0].nbytes <= room * 1024, f"a tile fits in {buffer}")
    if buffer is shared_hbm:
        this.allocated += 1
        return this.shared.setdefault(this.allocated, NkiTensor(data, buffer))
    return NkiTensor(data, buffer, np.zeros(shape, bool) if buffer is psum else None)


def shared_constant(constant):
    return NkiTensor(np.load(constant), shared_hbm)


def program_id(axis=0):
    return this.core


def num_programs(axes=0):
    return this.barrier.parties


def ds(start, size):
    return slice(start, start + size)


def fori_loop(lower, upper, body_fun, step=1):
    for _ in range(lower, upper.value, step):
        body_fun(None)
