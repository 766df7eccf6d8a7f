"""How the ops of the unpackers, the matrix unit and the packer print: as calls of the compute API."""

from tilec.codegen.printer import infix
from tilec.dialects import tensix
from tilec.dialects.tensix import Along, Broadcast, Pool
from tilec.emit.tensix.printer import RULES, KernelPrinter
from tilec.hardware.tensix import Format

_BROADCASTS = {Broadcast.ROW: "ROW", Broadcast.COLUMN: "COL", Broadcast.SCALAR: "SCALAR"}
_BINARY_BROADCASTS = {
    Broadcast.NONE: "",
    Broadcast.ROW: "_bcast_rows",
    Broadcast.COLUMN: "_bcast_cols",
    Broadcast.SCALAR: "_bcast_scalar",
}
_REDUCE_DIMS = {Along.ROW: "ROW", Along.COLUMN: "COL", Along.SCALAR: "SCALAR"}
_RECONFIGS = {
    tensix.ReconfigSrcAOp: "reconfig_data_format_srca",
    tensix.ReconfigSrcBOp: "reconfig_data_format_srcb",
    tensix.ReconfigPackOp: "pack_reconfig_data_format",
}


def api(name: str) -> str:
    """The path of a header of the compute API."""
    return f"api/compute/{name}.h"


def reduction(function: str, pool: Pool, along: Along) -> str:
    return f"{function}<PoolType::{pool.name}, ReduceDim::REDUCE_{_REDUCE_DIMS[along]}>"


def _broadcasting(function: str, broadcast: Broadcast) -> str:
    return f"{function}<BroadcastType::{_BROADCASTS[broadcast]}>"


@RULES.on(tensix.HwStartupOp)
def _startup(k: KernelPrinter, op: tensix.HwStartupOp) -> None:
    sources = dict.fromkeys((op.srca, op.srcb))
    k.call("compute_kernel_hw_startup", *sources, op.output)


@RULES.on(*_RECONFIGS)
def _reconfig(k: KernelPrinter, op: tensix.ReconfigOp) -> None:
    k.call(_RECONFIGS[type(op)], op.buffer)


@RULES.on(tensix.TileRegsAcquireOp, tensix.TileRegsCommitOp, tensix.TileRegsWaitOp, tensix.TileRegsReleaseOp)
def _handover(k: KernelPrinter, op: tensix.ComputeOp) -> None:
    k.call(op.name.removeprefix("tensix."))


def _move_tiles(k: KernelPrinter, op: tensix.UnaryOp, function: str, header: str) -> None:
    with k.repeat(op.count) as tile:
        k.call(function, op.input, k.sum(op.tile, (tile, op.step)), k.sum(op.dst, tile), header=api(header))


@RULES.on(tensix.CopyInitOp)
def _copy_init(k: KernelPrinter, op: tensix.CopyInitOp) -> None:
    k.call("copy_init", op.input, header=api("tile_move_copy"))


@RULES.on(tensix.CopyOp)
def _copy(k: KernelPrinter, op: tensix.CopyOp) -> None:
    _move_tiles(k, op, "copy_tile", "tile_move_copy")


@RULES.on(tensix.TransposeInitOp)
def _transpose_init(k: KernelPrinter, op: tensix.TransposeInitOp) -> None:
    k.call("transpose_init", op.input, header=api("transpose"))


@RULES.on(tensix.TransposeOp)
def _transpose(k: KernelPrinter, op: tensix.TransposeOp) -> None:
    _move_tiles(k, op, "transpose_tile", "transpose")


@RULES.on(tensix.BroadcastInitOp, tensix.BroadcastUninitOp)
def _broadcast_setup(k: KernelPrinter, op: tensix.BroadcastInitOp | tensix.BroadcastUninitOp) -> None:
    function = "unary_bcast_init" if isinstance(op, tensix.InitOp) else "unary_bcast_uninit"
    k.call(_broadcasting(function, op.broadcast), op.input, header=api("bcast"))


@RULES.on(tensix.BroadcastOp)
def _broadcast(k: KernelPrinter, op: tensix.BroadcastOp) -> None:
    _move_tiles(k, op, _broadcasting("unary_bcast", op.broadcast), "bcast")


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
        k.call(
            "matmul_block",
            op.lhs,
            op.rhs,
            *tiles,
            op.dst,
            _matmul_shape(op, lhs_stride),
            header=api("matmul"),
        )


def _binary_header(broadcast: Broadcast) -> str:
    return api("eltwise_binary" if broadcast is Broadcast.NONE else "bcast")


@RULES.on(tensix.BinaryInitOp)
def _binary_init(k: KernelPrinter, op: tensix.BinaryInitOp) -> None:
    function = f"{op.function}{_BINARY_BROADCASTS[op.broadcast]}_init"
    k.call(function, op.lhs, op.rhs, header=_binary_header(op.broadcast))


@RULES.on(tensix.BinaryOp)
def _binary(k: KernelPrinter, op: tensix.BinaryOp) -> None:
    function = f"{op.function}_tiles{_BINARY_BROADCASTS[op.broadcast]}"
    with k.repeat(op.count) as tile:
        tiles = k.sum(op.lhs_tile, (tile, op.lhs_step)), k.sum(op.rhs_tile, (tile, op.rhs_step))
        k.call(function, op.lhs, op.rhs, *tiles, k.sum(op.dst, tile), header=_binary_header(op.broadcast))


@RULES.on(tensix.ReduceInitOp)
def _reduce_init(k: KernelPrinter, op: tensix.ReduceInitOp) -> None:
    k.call(reduction("reduce_init", op.pool, op.along), op.input, op.scaler, op.output, header=api("reduce"))


@RULES.on(tensix.ReduceOp)
def _reduce(k: KernelPrinter, op: tensix.ReduceOp) -> None:
    function = reduction("reduce_tile", op.pool, op.along)
    with k.repeat(op.count) as tile:
        index = k.sum(op.tile, (tile, op.step))
        k.call(function, op.input, op.scaler, index, op.scaler_tile, op.dst, header=api("reduce"))


@RULES.on(tensix.ReduceUninitOp)
def _reduce_uninit(k: KernelPrinter, op: tensix.ReduceUninitOp) -> None:
    k.call("reduce_uninit", op.input, header=api("reduce"))


def _keep_every_bit(k: KernelPrinter, op: tensix.TilizeInitOp | tensix.PackUntilizeInitOp) -> None:
    """Only copy_init stops SrcA from reading small values as +0, and a layout's init leaves that alone."""
    if k.kernel.program.dest is Format.BF16:
        k.line(
            f"{k.apply('copy_init', op.input, header=api('tile_move_copy'))};  // Keeps -0.0 and denormals."
        )


@RULES.on(tensix.TilizeInitOp)
def _tilize_init(k: KernelPrinter, op: tensix.TilizeInitOp) -> None:
    _keep_every_bit(k, op)
    k.call("tilize_init", op.input, op.width, op.output, header=api("tilize"))


@RULES.on(tensix.TilizeBlockOp)
def _tilize(k: KernelPrinter, op: tensix.TilizeBlockOp) -> None:
    k.call("tilize_block", op.input, op.width, op.output, header=api("tilize"))


@RULES.on(tensix.TilizeUninitOp)
def _tilize_uninit(k: KernelPrinter, op: tensix.TilizeUninitOp) -> None:
    k.call("tilize_uninit", op.input, op.output, header=api("tilize"))


@RULES.on(tensix.PackUntilizeInitOp)
def _untilize_init(k: KernelPrinter, op: tensix.PackUntilizeInitOp) -> None:
    _keep_every_bit(k, op)
    function = f"pack_untilize_init<{op.width}, {op.full_width}>"
    k.call(function, op.input, op.output, header=api("pack_untilize"))


@RULES.on(tensix.PackUntilizeBlockOp)
def _untilize(k: KernelPrinter, op: tensix.PackUntilizeBlockOp) -> None:
    function = f"pack_untilize_block<{op.width}, {op.full_width}>"
    k.call(function, op.input, "/*block_rt_dim=*/1", op.output, op.block, header=api("pack_untilize"))


@RULES.on(tensix.PackUntilizeUninitOp)
def _untilize_uninit(k: KernelPrinter, op: tensix.PackUntilizeUninitOp) -> None:
    k.call("pack_untilize_uninit", op.output, header=api("pack_untilize"))


@RULES.on(tensix.PackL1AccOp)
def _pack_l1_acc(k: KernelPrinter, op: tensix.PackL1AccOp) -> None:
    enabled = int(op.enabled != 0) if isinstance(op.enabled, int) else infix(k[op.enabled], "!=", k[0])
    k.call("pack_reconfig_l1_acc", enabled)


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
