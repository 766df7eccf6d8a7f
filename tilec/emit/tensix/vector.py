"""How the ops of the vector unit (SFPU) print."""

import struct

from tilec.dialects import tensix
from tilec.dialects.tensix import Function, Part
from tilec.dialects.tensix.vector import Manner
from tilec.emit.tensix.matrix import REDUCTION, api, enumerator
from tilec.emit.tensix.printer import RULES, KernelPrinter, Term
from tilec.hardware.tensix import DATA_FORMATS, Format
from tilec.support.diagnostics import Error

VECTOR_HEADER = "tilec_vector.h"

_VECTOR_MODES = {Part.ALL: "VectorMode::RC", Part.ROW: "VectorMode::R", Part.COLUMN: "VectorMode::C"}
_PRECISION = "DST_ACCUM_MODE ? ReciprocalDestAcc::FP32 : ReciprocalDestAcc::BF16"
_APPROXIMATE = {
    **dict.fromkeys(
        (Function.EXP, Function.LOG, Function.TANH, Function.SIGMOID, Function.ROUGH_GELU), "true"
    ),
    Function.RECIPROCAL: f"{_PRECISION}, ReciprocalApproxMode::Approximate",
}
"""Template arguments. The roots are approximate only if a whole kernel is, so here they stay exact."""

_NARROW_SCALARS = (Function.ADD, Function.SUB, Function.MUL)
_NARROW_BINARIES = (Function.ADD, Function.SUB, Function.RSUB)
"""The vendor's routines for these truncate what they store in a 16-bit DST, unless they are told to round."""


def _call(k: KernelPrinter, function: Function, name: str = "{}", /, **arguments: Term | str) -> None:
    header = api(function.header) if function.header else VECTOR_HEADER
    k.call_routine(name.format(function.routine), header, **arguments)


def _call_in_manner(
    k: KernelPrinter, function: Function, manner: Manner, suffix: str, **arguments: Term
) -> None:
    name, mode = function.routine + suffix, _VECTOR_MODES[manner.part]
    template = [_APPROXIMATE[function]] if manner.approximate and function in _APPROXIMATE else []
    extra = [mode] * (manner.part is not Part.ALL)
    if function is Function.SIGMOID and arguments:
        template, extra = [mode, *template], []
    if manner.packer:
        name = name.replace("_tile", "_packthread_tile") if function is Function.EXP else f"{name}_pack"
    words = ["approximate"] * manner.approximate + [manner.part] * (manner.part is not Part.ALL)
    name += f"<{', '.join(template)}>" * bool(template)
    k.call_routine(name, api(function.header), words, extra, **arguments)


def _is_narrow(k: KernelPrinter) -> bool:
    return k.kernel.program.dest is Format.BF16


def _bits(value: float) -> str:
    """An f32 as the API takes it: a word."""
    word = struct.pack(">f", value)
    spellings = (f"{value:.{digits}g}" for digits in range(6, 10))
    exact = (text for text in spellings if abs(float(text) - value) <= abs(value) * 2.0**-25)
    return f"0x{word.hex().upper()} /* {next(exact, f'{value:.9g}')} */"


@RULES.on(tensix.SfpuInitOp)
def _init(k: KernelPrinter, op: tensix.SfpuInitOp) -> None:
    if not op.function.header:
        k.call_routine("vector_tile_init", VECTOR_HEADER)
    elif op.function is Function.WHERE and _is_narrow(k):
        k.call_routine("select_tile_init", VECTOR_HEADER)
    elif op.approximate or op.packer:
        _call_in_manner(k, op.function, Manner(op.approximate, packer=op.packer), "_init")
    else:
        _call(k, op.function, op.function.init)


@RULES.on(tensix.SfpuUnaryOp, tensix.SfpuBinaryOp, tensix.SfpuScalarOp, tensix.SfpuReduceOp)
@RULES.on(tensix.FillOp, tensix.FillIndexOp, tensix.WhereOp, tensix.TypecastOp)
def _vector_op(k: KernelPrinter, op: tensix.VectorOp) -> None:
    with k.repeat(op.count) as tile:
        dst = k.sum(op.dst, tile)
        match op:
            case tensix.SfpuUnaryOp() if op.manner != Manner():
                _call_in_manner(k, op.function, op.manner, "", dst=dst)
            case tensix.SfpuUnaryOp():
                _call(k, op.function, dst=dst)
            case tensix.SfpuBinaryOp():
                lhs, rhs = k.sum(op.lhs, (tile, op.lhs_step)), k.sum(op.rhs, (tile, op.rhs_step))
                rounds = _is_narrow(k) and op.function in _NARROW_BINARIES
                name = "{}<DstRoundingMode::NearestEven>" if rounds else "{}"
                if op.part is Part.ALL:
                    _call(k, op.function, name, lhs=lhs, rhs=rhs, dst=dst)
                else:
                    _call_in_manner(k, op.function, op.manner, "", lhs=lhs, rhs=rhs, dst=dst)
            case tensix.SfpuScalarOp():
                function, value = op.operation
                if _is_narrow(k) and function in _NARROW_SCALARS:
                    k.call_routine(f"{function}_rounded_tile", VECTOR_HEADER, dst=dst, bits=_bits(value))
                else:
                    _call(k, Function.SCALAR, f"{function}_unary_tile", dst=dst, bits=_bits(value))
            case tensix.FillOp(value=0):  # Rounding would make clearing a sum seven times as slow.
                _call(k, Function.FILL, "{}_bitcast", dst=dst, bits=_bits(op.value))
            case tensix.FillOp():
                _fill(k, dst, _bits(op.value))
            case tensix.FillIndexOp():
                _fill(k, dst, f"__builtin_bit_cast(uint32_t, float(int32_t({k[op.value]})))")
            case tensix.WhereOp():
                slots = {
                    slot: k.sum(getattr(op, slot), tile) for slot in ("condition", "on_true", "on_false")
                }
                if _is_narrow(k):
                    k.call_routine("select_tile", VECTOR_HEADER, **slots, dst=dst)
                else:
                    _call(k, Function.WHERE, "{}<DataFormat::Float32>", **slots, dst=dst)
            case tensix.SfpuReduceOp():
                template = REDUCTION.format(pool=enumerator(op.pool), along=enumerator(op.along))
                _call(k, Function.REDUCE, "{}" + template, dst=dst)
            case tensix.TypecastOp(source=Format.F32, target=Format.BF16) if _is_narrow(k):
                _call(k, Function.ROUND_BF16, dst=dst)  # typecast_tile would clear a 16-bit DST
            case tensix.TypecastOp():
                _call_typecast(k, op, "typecast_tile", dst=dst)
    if op.manner.packer:
        k.call("PACK", "TTI_STALLWAIT(p_stall::STALL_PACK, p_stall::WAIT_SFPU)")


@RULES.on(tensix.OpaqueOp, tensix.OpaqueInitOp)
def _opaque(k: KernelPrinter, op: tensix.OpaqueOp | tensix.OpaqueInitOp) -> None:
    name = op.routine if isinstance(op, tensix.OpaqueOp) else op.family
    fix = "build the kernel from the C++ that it was captured from"
    raise Error(f"{name} is opaque: its arguments are not kept, so it cannot be emitted", at=op, fix=fix)


def _fill(k: KernelPrinter, dst: Term, bits: str) -> None:
    if _is_narrow(k):
        k.call_routine("fill_rounded_tile", VECTOR_HEADER, dst=dst, bits=bits)
    else:
        _call(k, Function.FILL, "{}_bitcast", dst=dst, bits=bits)


def _call_typecast(
    k: KernelPrinter, op: tensix.TypecastInitOp | tensix.TypecastOp, function: str, **arguments: Term
) -> None:
    source, target = (f"uint32_t(DataFormat::{DATA_FORMATS[format]})" for format in (op.source, op.target))
    words = [] if (op.source, op.target) == (Format.F32, Format.BF16) else [op.source, "to", op.target]
    k.call_routine(f"{function}<{source}, {target}>", api("eltwise_unary/typecast"), words, **arguments)


@RULES.on(tensix.TypecastInitOp)
def _typecast_init(k: KernelPrinter, op: tensix.TypecastInitOp) -> None:
    _call_typecast(k, op, "typecast_tile_init")
