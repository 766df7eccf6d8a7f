"""How the ops of the vector unit (SFPU) print."""

import math
import struct

from tilec.dialects import tensix
from tilec.dialects.tensix import Function
from tilec.emit.tensix.matrix import REDUCTION, api, enumerator
from tilec.emit.tensix.printer import RULES, KernelPrinter, Term
from tilec.hardware.tensix import Format

VECTOR_HEADER = "tilec_vector.h"

_DATA_FORMATS = {Format.F32: "DataFormat::Float32", Format.BF16: "DataFormat::Float16_b"}


def _call(k: KernelPrinter, function: Function, name: str = "{}", /, **arguments: Term | str) -> None:
    if function is Function.REDUCE:
        stem, header = "fold_tile", VECTOR_HEADER
    elif function is Function.WHERE and k.kernel.program.dest is Format.BF16:
        stem, header = "select_tile", VECTOR_HEADER
    else:
        stem, header = function.routine, api(function.header)
    k.call_routine(name.format(stem), header, **arguments)


def _bits(value: float) -> str:
    """An f32 as the API takes it: a word."""
    word = struct.pack(">f", value)
    spellings = (f"{value:.{digits}g}" for digits in range(6, 10))
    exact = (text for text in spellings if abs(float(text) - value) <= abs(value) * 2.0**-25)
    return f"0x{word.hex().upper()} /* {next(exact, f'{value:.9g}')} */"


@RULES.on(tensix.SfpuInitOp)
def _init(k: KernelPrinter, op: tensix.SfpuInitOp) -> None:
    _call(k, op.function, "{}_init")


@RULES.on(tensix.SfpuUnaryOp, tensix.SfpuBinaryOp, tensix.SfpuScalarOp, tensix.SfpuReduceOp)
@RULES.on(tensix.FillOp, tensix.FillIndexOp, tensix.WhereOp, tensix.TypecastOp)
def _vector_op(k: KernelPrinter, op: tensix.VectorOp) -> None:
    with k.repeat(op.count) as tile:
        dst = k.sum(op.dst, tile)
        match op:
            case tensix.SfpuUnaryOp():
                _call(k, op.function, dst=dst)
            case tensix.SfpuBinaryOp():
                lhs, rhs = k.sum(op.lhs, (tile, op.lhs_step)), k.sum(op.rhs, (tile, op.rhs_step))
                _call(k, op.function, lhs=lhs, rhs=rhs, dst=dst)
            case tensix.SfpuScalarOp():
                # div_unary_tile multiplies, and leaves taking the reciprocal to its caller.
                value = _reciprocal(op.value) if op.function is Function.DIV else op.value
                _call(k, Function.SCALAR, f"{op.function}_unary_tile", dst=dst, bits=_bits(value))
            case tensix.FillOp():
                _call(k, Function.FILL, "{}_bitcast", dst=dst, bits=_bits(op.value))
            case tensix.FillIndexOp():
                bits = f"__builtin_bit_cast(uint32_t, float(int32_t({k[op.value]})))"
                _call(k, Function.FILL, "{}_bitcast", dst=dst, bits=bits)
            case tensix.WhereOp():
                name = "{}<DataFormat::Float32>" if k.kernel.program.dest is Format.F32 else "{}"
                slots = {
                    slot: k.sum(getattr(op, slot), tile) for slot in ("condition", "on_true", "on_false")
                }
                _call(k, Function.WHERE, name, **slots, dst=dst)
            case tensix.SfpuReduceOp():
                template = REDUCTION.format(pool=enumerator(op.pool), along=enumerator(op.along))
                _call(k, Function.REDUCE, "{}" + template, dst=dst)
            case tensix.TypecastOp():
                _call_typecast(k, op, "typecast_tile", dst=dst)


def _reciprocal(value: float) -> float:
    is_denormal = abs(value) < 2.0**-126  # which the vector unit reads as zero
    return math.copysign(math.inf, value) if is_denormal else 1 / value


def _call_typecast(
    k: KernelPrinter, op: tensix.TypecastInitOp | tensix.TypecastOp, function: str, **arguments: Term
) -> None:
    source, target = (f"uint32_t({_DATA_FORMATS[format]})" for format in (op.source, op.target))
    k.call_routine(f"{function}<{source}, {target}>", api("eltwise_unary/typecast"), **arguments)


@RULES.on(tensix.TypecastInitOp)
def _typecast_init(k: KernelPrinter, op: tensix.TypecastInitOp) -> None:
    _call_typecast(k, op, "typecast_tile_init")
