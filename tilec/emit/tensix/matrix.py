"""How the ops of the unpackers, the matrix unit and the packer print: as calls of the compute API."""

from enum import Enum

from xdsl.ir import Operation

from tilec.codegen.printer import Expression, infix
from tilec.dialects import tensix
from tilec.dialects.tensix import Broadcast
from tilec.emit.tensix.printer import RULES, KernelPrinter

_BINARY_BROADCASTS = {
    Broadcast.NONE: "",
    Broadcast.ROW: "_bcast_rows",
    Broadcast.COLUMN: "_bcast_cols",
    Broadcast.SCALAR: "_bcast_scalar",
}
_BROADCAST, _UNTILIZE = "<BroadcastType::{broadcast}>", "<{width}, {full_width}>"
_REUSE = "<EltwiseBinaryReuseDestType::DEST_TO_{reused}>"
REDUCTION = "<PoolType::{pool}, ReduceDim::REDUCE_{along}>"

_CALLS: dict[type[Operation], tuple[str | None, str, str]] = {
    tensix.ReconfigSrcAOp: (None, "reconfig_data_format_srca", "{buffer}"),
    tensix.ReconfigSrcBOp: (None, "reconfig_data_format_srcb", "{buffer}"),
    tensix.ReconfigPackOp: (None, "pack_reconfig_data_format", "{buffer}"),
    tensix.TileRegsAcquireOp: (None, "tile_regs_acquire", ""),
    tensix.TileRegsCommitOp: (None, "tile_regs_commit", ""),
    tensix.TileRegsWaitOp: (None, "tile_regs_wait", ""),
    tensix.TileRegsReleaseOp: (None, "tile_regs_release", ""),
    tensix.CopyInitOp: ("tile_move_copy", "copy_init", "{input}"),
    tensix.CopyOp: ("tile_move_copy", "copy_tile", "{input}, {tile}, {slot}"),
    tensix.TransposeInitOp: ("transpose", "transpose_init", "{input}"),
    tensix.TransposeOp: ("transpose", "transpose_tile", "{input}, {tile}, {slot}"),
    tensix.BroadcastInitOp: ("bcast", f"unary_bcast_init{_BROADCAST}", "{input}"),
    tensix.BroadcastOp: ("bcast", f"unary_bcast{_BROADCAST}", "{input}, {tile}, {slot}"),
    tensix.BroadcastUninitOp: ("bcast", f"unary_bcast_uninit{_BROADCAST}", "{input}"),
    tensix.BinaryDstInitOp: ("eltwise_binary", f"{{verb}}_reuse_dest_init{_REUSE}", "{input}"),
    tensix.BinaryDstOp: ("eltwise_binary", f"{{verb}}_reuse_dest_tiles{_REUSE}", "{input}, {tile}, {slot}"),
    tensix.TransposeDstInitOp: ("transpose_dest", "transpose_dest_init<DST_ACCUM_MODE>", ""),
    tensix.TransposeDstOp: ("transpose_dest", "transpose_dest<DST_ACCUM_MODE>", "{slot}"),
    tensix.PackMaskOp: (
        "reduce",
        "PACK",
        "(llk_pack_reduce_mask_config<ReduceDim::REDUCE_{along}>({output}))",
    ),
    tensix.PackRowsInitOp: ("pack_untilize", f"pack_untilize_dest_init{_UNTILIZE}", "{output}"),
    tensix.PackRowsOp: (
        "pack_untilize",
        f"pack_untilize_dest{_UNTILIZE}",
        "{output}, {rows}, {block}, {dst}",
    ),
    tensix.ReduceInitOp: ("reduce", f"reduce_init{REDUCTION}", "{input}, {scaler}, {output}"),
    tensix.ReduceOp: ("reduce", f"reduce_tile{REDUCTION}", "{input}, {scaler}, {tile}, {scaler_tile}, {dst}"),
    tensix.ReduceUninitOp: ("reduce", "reduce_uninit", "{input}"),
    tensix.TilizeInitOp: ("tilize", "tilize_init", "{input}, {width}, {output}"),
    tensix.TilizeBlockOp: ("tilize", "tilize_block", "{input}, {width}, {output}{offsets}"),
    tensix.TilizeUninitOp: ("tilize", "tilize_uninit", "{input}, {output}"),
    tensix.PackUntilizeInitOp: ("pack_untilize", f"pack_untilize_init{_UNTILIZE}", "{input}, {output}"),
    tensix.PackUntilizeBlockOp: (
        "pack_untilize",
        f"pack_untilize_block{_UNTILIZE}",
        "{input}, /*block_rt_dim=*/1, {output}, {block}",
    ),
    tensix.PackUntilizeUninitOp: ("pack_untilize", "pack_untilize_uninit", "{output}"),
}
"""The ops that are plain calls: the header, and templates over the op's fields for the function and its arguments."""

_FAST_CALLS: dict[type[Operation], tuple[str | None, str, str]] = {
    tensix.ReduceInitOp: ("reduce_custom", "reduce_block_max_row_init<{tiles}>", "{output}"),
    tensix.ReduceOp: ("reduce_custom", "reduce_block_max_row<{count}>", "{input}, {scaler}, {tile}, {dst}"),
    tensix.ReduceUninitOp: ("reduce_custom", "reduce_block_max_row_uninit", "{input}"),
    tensix.TilizeInitOp: ("tilize", "fast_tilize_init", "{input}, {width}, {output}"),
    tensix.TilizeBlockOp: ("tilize", "fast_tilize_block", "{input}, {width}, {output}{offsets}"),
    tensix.TilizeUninitOp: ("tilize", "fast_tilize_uninit", "{input}, {output}, /*any width but 1:*/ 2"),
}
"""For the same ops when they are `fast`."""


def api(name: str) -> str:
    """The path of a header of the compute API."""
    return f"api/compute/{name}.h"


def enumerator(member: Enum) -> str:
    """Metalium's name for a `Broadcast`, a `Pool` or an `Along`."""
    return member.name.replace("COLUMN", "COL")


@RULES.on(*_CALLS)
def _plain_call(k: KernelPrinter, op: tensix.ComputeOp) -> None:
    """With a `count` it is a loop, in which `tile` advances by the op's step, and `slot` from `dst` by one."""
    is_fast = getattr(op, "fast", False)
    header, function, arguments = (_FAST_CALLS if is_fast else _CALLS)[type(op)]
    fields = {
        name: enumerator(each) if isinstance(each, Enum) else k[each] for name, each in op.fields().items()
    }
    if isinstance(op, tensix.BinaryDstInitOp | tensix.BinaryDstOp):
        fields |= {"verb": op.function, "reused": "SRCB" if op.swapped else "SRCA"}
    elif isinstance(op, tensix.TilizeBlockOp):
        has_offsets = (op.input_tile, op.output_tile) != (0, 0)
        fields["offsets"] = f", {k[op.input_tile]}, {k[op.output_tile]}" * has_offsets
    with k.repeat(1 if is_fast else getattr(op, "count", 1)) as tile:
        if isinstance(op, tensix.UnaryOp | tensix.TransposeDstOp):
            fields["slot"] = k.sum(op.dst, tile)
        if isinstance(op, tensix.UnaryOp):
            fields["tile"] = k.sum(op.tile, (tile, op.step))
        k.call(function.format_map(fields), arguments.format_map(fields), header=header and api(header))


@RULES.on(tensix.HwStartupOp)
def _startup(k: KernelPrinter, op: tensix.HwStartupOp) -> None:
    sources = dict.fromkeys((op.srca, op.srcb))
    k.call("compute_kernel_hw_startup", *sources, op.output)


def _matmul_shape(op: tensix.MatmulInitOp | tensix.MatmulBlockOp, lhs_stride: int) -> str:
    return f"/*transpose=*/{int(op.transpose)}, /*ct_dim=*/{op.columns}, /*rt_dim=*/{op.rows}, /*kt_dim=*/{lhs_stride}"


@RULES.on(tensix.MatmulInitOp)
def _matmul_init(k: KernelPrinter, op: tensix.MatmulInitOp) -> None:
    k.call("matmul_block_init", op.lhs, op.rhs, _matmul_shape(op, op.lhs_stride), header=api("matmul"))


@RULES.on(tensix.MatmulBlockOp)
def _matmul(k: KernelPrinter, op: tensix.MatmulBlockOp) -> None:
    lhs_stride, rhs_stride = op.strides
    with k.repeat(op.depth, "inner") as inner:
        tiles = k.sum(op.lhs_tile, inner), k.sum(op.rhs_tile, (inner, rhs_stride))
        shape = _matmul_shape(op, lhs_stride)
        k.call("matmul_block", op.lhs, op.rhs, *tiles, op.dst, shape, header=api("matmul"))


def _binary_header(broadcast: Broadcast) -> str:
    return api("eltwise_binary" if broadcast is Broadcast.NONE else "bcast")


@RULES.on(tensix.BinaryInitOp)
def _binary_init(k: KernelPrinter, op: tensix.BinaryInitOp) -> None:
    function = f"{op.function}{_BINARY_BROADCASTS[op.broadcast]}_init"
    is_asked = op.accumulate and op.function is not tensix.Arithmetic.MUL  # A product always accumulates.
    option = ["/*acc_to_dest=*/true"] * (is_asked and op.broadcast is Broadcast.NONE)
    k.call(function, op.lhs, op.rhs, *option, header=_binary_header(op.broadcast))
    if is_asked and not option:  # Only the layer below has the option.
        kinds = f"EltwiseBinaryType::ELW{op.function.name}, BroadcastType::{enumerator(op.broadcast)}"
        init = k.apply(f"llk_math_eltwise_binary_init<{kinds}, MathFidelity::LoFi>", op.lhs, op.rhs, "true")
        k.call("MATH", f"({init})")


@RULES.on(tensix.BinaryOp)
def _binary(k: KernelPrinter, op: tensix.BinaryOp) -> None:
    function = f"{op.function}_tiles{_BINARY_BROADCASTS[op.broadcast]}"
    with k.repeat(op.count) as tile:
        tiles = k.sum(op.lhs_tile, (tile, op.lhs_step)), k.sum(op.rhs_tile, (tile, op.rhs_step))
        k.call(function, op.lhs, op.rhs, *tiles, k.sum(op.dst, tile), header=_binary_header(op.broadcast))


@RULES.on(tensix.PackL1AccOp)
def _pack_l1_acc(k: KernelPrinter, op: tensix.PackL1AccOp) -> None:
    enabled = int(op.enabled != 0) if isinstance(op.enabled, int) else infix(k[op.enabled], "!=", k[0])
    k.call("pack_reconfig_l1_acc", enabled)


@RULES.on(tensix.PackReluOp)
def _pack_relu(k: KernelPrinter, op: tensix.PackReluOp) -> None:
    on, off = Expression("ReluConfig::zero()"), Expression("ReluConfig::none()")
    if isinstance(op.enabled, int):
        k.call("pack_relu_config", on if op.enabled else off)
    else:
        k.call("pack_relu_config", k.choice(infix(k[op.enabled], "!=", k[0]), on, off))


@RULES.on(tensix.PackOp)
def _pack(k: KernelPrinter, op: tensix.PackOp) -> None:
    with k.repeat(op.rows, "row") as row, k.repeat(op.count) as tile:
        slot = k.sum(op.dst, (row, op.count), tile)
        if op.tile is None:
            k.call("pack_tile", slot, op.output)
        else:
            k.call("pack_tile<true>", slot, op.output, k.sum(op.tile, (row, op.row_stride), tile))


@RULES.on(tensix.ReadTileValueOp)
def _read_tile_value(k: KernelPrinter, op: tensix.ReadTileValueOp) -> None:
    k.define(op.result, k.apply("read_tile_value", op.input, op.tile, op.word))
