"""Questions about whole-tensor ops that fusion, tiling and the passes between them ask."""

from xdsl.ir import Operation

from tilec.dialects import tile


def is_pending(op: object) -> bool:
    """Whether `op` is a whole-tensor op, as opposed to something whose result is in DRAM."""
    return isinstance(op, tile.TensorOp) and not isinstance(op, tile.ConstantOp | tile.PatchesOp)


def long_axes(shape: tile.Shape) -> list[int]:
    return [size for size in shape if size > 1]


def regroups(op: object) -> bool:
    """Whether `op` is a reshape that does more than add and drop unit axes."""
    return isinstance(op, tile.ReshapeOp) and long_axes(tile.shape_of(op.input)) != long_axes(op.shape)


def rearranges(op: Operation) -> bool:
    """Whether `op` only changes where a block is loaded from."""
    if isinstance(op, tile.ReshapeOp):
        return not regroups(op)
    return isinstance(op, tile.BroadcastOp | tile.TransposeOp | tile.SliceOp)


def is_free(op: Operation) -> bool:
    """Whether `op` costs next to nothing to repeat."""
    return isinstance(op, tile.ConversionOp | tile.DecodeOp | tile.FillOp) or rearranges(op)


def needs_own_launch(op: Operation) -> bool:
    """Whether `op` fills a whole tensor its own way, so that it cannot be asked for one block."""
    layout = tile.layout_of(op.result) if isinstance(op, tile.ConversionOp) else None
    rounds_to_blocks = bool(layout and layout.block_format)
    return rounds_to_blocks or regroups(op) or isinstance(op, tile.ConcatOp | tile.MaskedOp | tile.IndirectOp)


def is_written_by_user(op: Operation) -> bool:
    """Whether its launches can write straight into its only user's tensor: a larger one, or one of another shape."""
    user = op.results[0].get_user_of_unique_use()
    if regroups(user):
        return isinstance(op, tile.ConcatOp | tile.AttentionOp)
    return isinstance(user, tile.ConcatOp) and isinstance(op, tile.ConcatOp)


def users_of(op: Operation) -> list[Operation]:
    return [use.operation for result in op.results for use in result.uses]


def may_be_a_view(op: Operation) -> bool:
    """A function's result, or what a given launch reads, needs memory of its own shape."""
    return all(is_pending(user) or isinstance(user, tile.PatchesOp) for user in users_of(op))
