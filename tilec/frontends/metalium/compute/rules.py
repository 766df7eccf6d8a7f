"""The calls of the unpackers, the matrix unit and the packer as ops, with the effects that the headers give them."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Any

from tilec.dialects import cb, tensix
from tilec.dialects.tensix import Along, Arithmetic, Broadcast, Pool
from tilec.frontends.metalium import release
from tilec.frontends.metalium.compute.calls import Callee, Step
from tilec.frontends.metalium.compute.vector import ALONG, POOLS
from tilec.frontends.metalium.memory import Queue
from tilec.frontends.metalium.statements import UntraceableError

Rule = Callable[..., Iterable[Step]]
"""It takes the context, the callee, the groups of its pattern, and the call's arguments."""

RULES: dict[str, Rule] = {}
_BROADCASTS = {
    "none": Broadcast.NONE,
    "row": Broadcast.ROW,
    "col": Broadcast.COLUMN,
    "scalar": Broadcast.SCALAR,
}

_WITHOUT_EFFECT = (
    r"cb_(wait|pop)_front|cb_(reserve|push)_back",  # They record events of their own.
    r"get_(common_)?arg_addr|state_configure",
    r"mm_uninit|dummy_(un)?pack|llk_math_reconfig_remap|reconfig_ts_\w+",  # They concern no rule that tilec has.
    r"(welford|two_pass_stats)_clear|ema_clear_previous_output|two_pass_stats_finish_shifted_mean",  # They use no slot.
    # Each of the rest goes with a routine on another thread, whose rule stands for both.
    r"llk_unpack_AB_(reduce_)?init|llk_math_eltwise_unary_datacopy_init|llk_math_reconfig_data_format(_src[ab])?",
)


@dataclass
class Context:
    """What the rules know of a kernel, and what its inits have decided for the calls after them."""

    tiles: list[release.Tiles]
    tokens: Callable[[int], Queue]
    accumulates: bool = False
    transposes: bool = False
    pack_width: int = 1
    reduction: dict[str, Any] = field(default_factory=dict[str, Any])
    turns_faces: bool = False
    has_turned_faces: bool = False
    """A maximum so far is reloaded with each face transposed, which only a fast reduction undoes."""

    def on_tokens(self, semaphore: int, *ops: type[cb.QueueOp]) -> list[Step]:
        return [(op, {"buffer": self.tokens(semaphore), "pages": 1}) for op in ops]


def nothing(*_: object) -> Iterable[Step]:
    return ()


def _require(condition: object, callee: Callee, what: str) -> None:
    if not condition:
        raise UntraceableError(f"tilec does not model {callee.name} {what}")


def _on(pattern: str) -> Callable[[Rule], Rule]:
    return lambda rule: RULES.setdefault(pattern, rule)


def _plain(pattern: str, op: type[tensix.ComputeOp], names: str = "", **fixed: Any) -> None:
    """A call whose first arguments are the fields with those `names`."""
    fields = names.split()
    RULES[pattern] = lambda _context, _callee, *words: [(op, dict(zip(fields, words, strict=False)) | fixed)]


RULES["|".join(_WITHOUT_EFFECT)] = nothing
RULES["read_tile_value"] = nothing  # Its load is an event of its own.
_plain("tile_regs_acquire", tensix.TileRegsAcquireOp)
_plain("tile_regs_wait", tensix.TileRegsWaitOp)
_plain("tile_regs_release", tensix.TileRegsReleaseOp)
RULES["acquire_dst"] = lambda *_: [(tensix.TileRegsAcquireOp, {}), (tensix.TileRegsWaitOp, {})]
RULES["release_dst"] = lambda *_: [(tensix.TileRegsCommitOp, {}), (tensix.TileRegsReleaseOp, {})]
_plain("transpose_init", tensix.TransposeInitOp, "input")
_plain("transpose_tile", tensix.TransposeOp, "input tile dst")
_plain("welford_reinit", tensix.CopyInitOp, "input")
_plain("(?:llk_)?pack_reconfig_l1_acc", tensix.PackL1AccOp, "enabled")


@_on("tile_regs_commit")
def _commit(c: Context, _: Callee) -> Iterable[Step]:
    yield tensix.TileRegsCommitOp, {}
    if c.has_turned_faces:
        c.has_turned_faces = False
        raise UntraceableError("tilec does not model a copy that transposes each face in its place")


# Instructions, and semaphores between the threads


@_on("instruction")
def _instruction(c: Context, callee: Callee, word: int) -> Iterable[Step]:
    """A semaphore that the packer posts and the unpacker takes is a buffer of tokens."""
    name, semaphore, operand = release.instruction_of(word)
    match callee.caller, name:
        case _, "stall":
            return ()
        case "PACK", "wait" if semaphore == release.DST_SEMAPHORE:
            return [(tensix.TileRegsWaitOp, {})]
        case _ if semaphore == release.DST_SEMAPHORE:
            pass
        case _, "init" if operand == 0:
            return ()
        case "PACK", "post":
            return c.on_tokens(semaphore, cb.ReserveBackOp, cb.PushBackOp)
        case "UNPACK", "wait" | "get":
            return c.on_tokens(semaphore, cb.WaitFrontOp if name == "wait" else cb.PopFrontOp)
        case _:
            pass
    raise UntraceableError(f"tilec does not know what instruction {word:#010x} does")


# Formats


@_on("compute_kernel_hw_startup")
def _startup(c: Context, callee: Callee, *buffers: int) -> Iterable[Step]:
    *sources, output = buffers
    sources = sources[::-1] if callee.templates.get("src_order") == "Reverse" else sources
    c.pack_width = 1
    yield tensix.HwStartupOp, {"srca": sources[0], "srcb": sources[-1], "output": output}


@_on(r"(?:reconfig_df_|llk_unpack_reconfig_data_format_?)(both|srca|srcb|)")
def _reconfig(c: Context, callee: Callee, which: str, *buffers: int) -> Iterable[Step]:
    """Given the old buffer as well, it does nothing unless the two differ, whatever the format really is."""
    ops = {"srca": [tensix.ReconfigSrcAOp], "srcb": [tensix.ReconfigSrcBOp]}
    ops = ops.get(which, ops["srca"] + ops["srcb"])
    size = len(buffers) // len(ops)
    for number, op in enumerate(ops):
        old, new = buffers[number * size], buffers[(number + 1) * size - 1]
        is_forced = size == 1 or callee.templates.get("is_tile_dim_reconfig_en")
        if is_forced or c.tiles[old] != c.tiles[new]:
            yield op, {"buffer": new}


@_on("(?:llk_)?pack_reconfig_data_format")
def _reconfig_pack(c: Context, callee: Callee, *buffers: int) -> Iterable[Step]:
    formats = [c.tiles[index].format for index in buffers]
    if callee.templates.get("is_tile_dim_reconfig_en"):
        c.pack_width = 1
    if len(set(formats)) == len(formats) and release.NO_FORMAT not in formats:
        yield tensix.ReconfigPackOp, {"buffer": buffers[-1]}


# From buffers to DST


@_on("copy_init")
def _copy_init(c: Context, callee: Callee, input: int, faces: int, within: int, *_: int) -> Iterable[Step]:
    _require(within or not faces, callee, "with half of a transpose")
    c.transposes, c.turns_faces = bool(faces), bool(within and not faces)
    yield tensix.TransposeInitOp if faces else tensix.CopyInitOp, {"input": input}


@_on("llk_unpack_A_init")
def _raw_copy_init(
    c: Context, callee: Callee, faces: int = 0, within: int = 0, input: int = 0
) -> Iterable[Step]:
    _require(
        callee.templates.get(0, "NONE") == callee.templates.get(2, "NONE") == "NONE", callee, "in this mode"
    )
    return _copy_init(c, callee, input, faces, within)


@_on("copy_(?:tile|block)")
def _copy(c: Context, _: Callee, input: int, tile: int, dst: int, count: int = 1) -> Iterable[Step]:
    c.has_turned_faces |= c.turns_faces
    if count:
        yield (
            tensix.TransposeOp if c.transposes else tensix.CopyOp,
            {"input": input, "tile": tile, "dst": dst, "count": count},
        )


@_on("unary_bcast(_init|_uninit|)")
def _broadcast(c: Context, callee: Callee, suffix: str, *words: int) -> Iterable[Step]:
    fields: dict[str, Any] = dict(zip(("input", "tile", "dst"), words, strict=False))
    if (broadcast := _BROADCASTS[callee.templates[0].lower()]) is not Broadcast.NONE:
        ops = {"_init": tensix.BroadcastInitOp, "": tensix.BroadcastOp, "_uninit": tensix.BroadcastUninitOp}
        yield ops[suffix], fields | {"broadcast": broadcast}
    elif suffix != "_uninit":
        c.transposes = False
        yield tensix.CopyInitOp if suffix else tensix.CopyOp, fields


@_on("transpose_dest(_init|)")
def _transpose_dst(_: Context, callee: Callee, init: str, dst: int) -> Iterable[Step]:
    _require(callee.templates["transpose_of_faces"], callee, "within faces only")
    yield (tensix.TransposeDstInitOp, {}) if init else (tensix.TransposeDstOp, {"dst": dst})


@_on("matmul_init|matmul_block_init|mm_no_mop_(?:re)?init_short")
def _matmul_init(
    c: Context, callee: Callee, lhs: int, rhs: int, transpose: int, *shape: int
) -> Iterable[Step]:
    c.transposes = bool(transpose)
    yield (
        tensix.MatmulInitOp,
        {"lhs": lhs, "rhs": rhs, "transpose": c.transposes, **_matmul_shape(callee, shape)},
    )


@_on("matmul_tiles|matmul_block(?:_no_mop)?")
def _matmul(c: Context, callee: Callee, *words: int) -> Iterable[Step]:
    """It transposes if its init did, whatever it is told itself."""
    fields = dict(zip(("lhs", "rhs", "lhs_tile", "rhs_tile", "dst"), words, strict=False))
    yield tensix.MatmulBlockOp, fields | {"transpose": c.transposes, **_matmul_shape(callee, words[6:])}


def _matmul_shape(callee: Callee, words: tuple[int, ...]) -> dict[str, int]:
    columns, rows, stride = words[:3] if "ct_dim" in callee.parameters else (1, 1, 1)
    _require(rows and columns and (stride or rows == 1), callee, "on an empty block")
    return {"rows": rows, "columns": columns, "lhs_stride": stride if rows > 1 else 1}


def _arithmetic(callee: Callee, function: str | None, broadcast: str | None) -> dict[str, Any]:
    """From the callee's name, or else from its templates."""
    if function is None:
        words = [word for word in map(callee.templates.get, range(2)) if isinstance(word, str)]
        function, broadcast = [*words, "NONE"][:2]
    return {
        "function": Arithmetic(function.removeprefix("ELW").lower()),
        "broadcast": _BROADCASTS[(broadcast or "none").lower()],
    }


@_on("(add|sub|mul)_bcast_(row|col|scalar)s?_init(?:_short_custom)?|bcast_init")
def _broadcast_binary_init(
    c: Context,
    callee: Callee,
    function: str | None,
    broadcast: str | None,
    lhs: int,
    rhs: int,
    *_: int,
) -> Iterable[Step]:
    c.accumulates = False
    yield tensix.BinaryInitOp, {"lhs": lhs, "rhs": rhs, **_arithmetic(callee, function, broadcast)}


@_on("binary_tiles_init|llk_math_eltwise_binary_init")
def _binary_init(
    c: Context, callee: Callee, lhs: int, rhs: int, accumulate: int = 0, *_: int
) -> Iterable[Step]:
    _require(callee.templates.get(3, "NONE") == "NONE", callee, "that reuses DST")
    c.accumulates = bool(accumulate)
    yield (
        tensix.BinaryInitOp,
        {"lhs": lhs, "rhs": rhs, "accumulate": c.accumulates, **_arithmetic(callee, None, None)},
    )


@_on("(add|sub|mul)_tiles(?:_bcast_(row|col|scalar)s?(?:_custom)?)?|any_tiles_bcast")
def _binary(
    c: Context, callee: Callee, function: str | None, broadcast: str | None, *words: int
) -> Iterable[Step]:
    fields = dict(zip(("lhs", "rhs", "lhs_tile", "rhs_tile", "dst"), words, strict=False))
    if "ct_dim" in callee.parameters:
        fields |= {"count": words[5], "rhs_step": 0}
    else:
        _require(not any(words[5:]), callee, "on any row but the first")
    yield tensix.BinaryOp, fields | {"accumulate": c.accumulates, **_arithmetic(callee, function, broadcast)}


@_on("binary_reuse_dest_(init|tiles)")
def _binary_dst(_: Context, callee: Callee, kind: str, input: int, *words: int) -> Iterable[Step]:
    function = Arithmetic(callee.templates[0].removeprefix("ELW").lower())
    fields = {"function": function, "input": input, "swapped": callee.templates[1] == "DEST_TO_SRCB"}
    yield (
        (tensix.BinaryDstInitOp, fields)
        if kind == "init"
        else (tensix.BinaryDstOp, fields | {"tile": words[0], "dst": words[1]})
    )


# Reductions


def _reduction(callee: Callee) -> dict[str, Any]:
    _require(callee.templates[0] in POOLS, callee, f"with {callee.templates[0]}")
    return {"pool": POOLS[callee.templates[0]], "along": ALONG[callee.templates[1]]}


@_on("reduce_init|llk_math_reduce_init")
def _reduce_init(c: Context, callee: Callee, input: int, scaler: int, *output: int) -> Iterable[Step]:
    """The routine leaves the packer as the last whole init set it."""
    _require(output or c.reduction, callee, "before any reduce_init")
    output = output or (c.reduction["output"],)
    c.reduction = {"input": input, "scaler": scaler, "output": output[0], **_reduction(callee)}
    yield tensix.ReduceInitOp, c.reduction


@_on("reduce_tile")
def _reduce(_: Context, callee: Callee, *words: int) -> Iterable[Step]:
    fields = dict(zip(("input", "scaler", "tile", "scaler_tile", "dst"), words, strict=True))
    yield tensix.ReduceOp, fields | _reduction(callee)


@_on("llk_pack_reduce_mask_config")
def _mask(c: Context, callee: Callee, output: int) -> Iterable[Step]:
    c.reduction = {"input": output, "output": output}
    yield tensix.PackMaskOp, {"along": ALONG[callee.templates[0]], "output": output}


@_on("reduce_uninit|llk_pack_reduce_mask_clear")
def _reduce_uninit(c: Context, *_: Any) -> Iterable[Step]:
    if c.reduction:  # Its own argument is unused, and by default need not be a buffer at all.
        yield tensix.ReduceUninitOp, {"input": c.reduction["input"]}


@_on("reduce_block_max_row(_init|_reinit|_uninit|)(?:_short|_minimal)?(?:_runtime)?")
def _row_maximum(c: Context, callee: Callee, kind: str, *words: int) -> Iterable[Step]:
    given = callee.templates | dict(zip(callee.parameters, words, strict=True))
    _require(given.get("num_faces", 4) == 4, callee, "on small tiles")
    signals = release.TRIGGERS[: given.get("respect_trigger", 0) * (1 + given.get("overlap_first_half", 0))]
    fields = {"pool": Pool.MAX, "along": Along.ROW, "fast": True}
    if kind.endswith("_uninit"):
        yield tensix.ReduceUninitOp, {"input": given["icb"], "fast": True}
    elif kind:
        # It may be told of no buffer but the output, and does not look at the others.
        buffers = {"input": given.get("icb", given["ocb"]), "scaler": given.get("icb_scaler", given["ocb"])}
        c.reduction = fields | buffers | {"output": given["ocb"], "tiles": given["block_ct_dim"]}
        yield tensix.ReduceInitOp, c.reduction
        return
    for signal in signals:
        yield from c.on_tokens(signal, cb.PopFrontOp if kind else cb.WaitFrontOp)
    if not kind:
        c.has_turned_faces = False
        fields |= {"input": given["icb"], "scaler": given["icb_scaler"], "tile": given["row_start_index"]}
        count = given.get("block_ct_dim") or c.reduction.get("tiles", 1)
        yield tensix.ReduceOp, fields | {"dst": given["idst"], "count": count}


# From DST to buffers


@_on("(?:llk_)?pack_init")
def _pack_init(c: Context, callee: Callee, _: int, width: int = 1) -> Iterable[Step]:
    _require(callee.templates.get(0, "Default") == "Default", callee, "in this mode")
    c.pack_width = 1 if "call_line" in callee.parameters else width
    return ()


@_on("pack_tile|llk_pack")
def _pack(c: Context, callee: Callee, dst: int, output: int, tile: int = 0) -> Iterable[Step]:
    is_placed = callee.templates.get("out_of_order_output", callee.templates.get(1))
    _require(is_placed or c.pack_width == 1, callee, "of several tiles in order")
    yield (
        tensix.PackOp,
        {"dst": dst, "output": output, "tile": tile if is_placed else None, "count": c.pack_width},
    )


@_on("pack_block")
def _pack_block(_: Context, __: Callee, dst: int, output: int, count: int) -> Iterable[Step]:
    return [(tensix.PackOp, {"dst": dst, "output": output, "count": count})] if count else ()


@_on("(?:llk_)?pack_relu_config")
def _relu(_: Context, callee: Callee, mode: int) -> Iterable[Step]:
    _require(mode <= 1, callee, "with a threshold")
    yield tensix.PackReluOp, {"enabled": mode}


# Rows and tiles


@_on("(fast_|)tilize_(init|block)(?:_impl)?")
def _tilize(
    c: Context,
    callee: Callee,
    fast: str,
    kind: str,
    input: int,
    width: int,
    output: int,
    *offsets: int,
) -> Iterable[Step]:
    fields = {"input": input, "output": output, "width": width, "fast": bool(fast) and width > 1}
    _require(width and (kind == "init" or offsets[0] % width == 0), callee, "on part of a block of rows")
    c.pack_width = 1
    if kind == "init":
        yield tensix.TilizeInitOp, fields
    else:
        yield tensix.TilizeBlockOp, fields | {"input_tile": offsets[0], "output_tile": offsets[1]}


@_on("tilize_init_short_with_dt")
def _tilize_again(c: Context, callee: Callee, old: int, new: int, width: int, output: int) -> Iterable[Step]:
    return *_reconfig(c, callee, "srca", old, new), *_tilize(c, callee, "", "init", new, width, output)


@_on("fast_tilize_init_with_dt_impl")
def _fast_tilize_again(c: Context, callee: Callee, input: int, width: int, output: int) -> Iterable[Step]:
    return *_reconfig(c, callee, "both", input, input), *_tilize(
        c, callee, "fast", "init", input, width, output
    )


@_on("(?:fast_)?tilize_uninit")
def _tilize_uninit(_: Context, __: Callee, input: int, output: int, width: int = 1) -> Iterable[Step]:
    yield tensix.TilizeUninitOp, {"input": input, "output": output, "fast": width > 1}


def _row_shape(callee: Callee) -> dict[str, int]:
    unusual = [name for name in ("narrow_row", "dense", "diagonal") if callee.templates.get(name)]
    _require(not unusual, callee, f"with {''.join(unusual[:1])}")
    width, full_width = callee.templates["block_ct_dim"], callee.templates["full_ct_dim"]
    _require(width and full_width % width == 0, callee, "on blocks that do not divide a row")
    return {"width": width, "full_width": full_width}


@_on("pack_untilize_(dest_|)init_impl")
def _untilize_init(c: Context, callee: Callee, from_dst: str, *words: int) -> Iterable[Step]:
    fields = {"output": words[0]} if from_dst else {"input": words[0], "output": words[1]}
    c.transposes = c.transposes and bool(from_dst)
    yield tensix.ReconfigPackOp, {"buffer": fields["output"]}
    yield tensix.PackRowsInitOp if from_dst else tensix.PackUntilizeInitOp, fields | _row_shape(callee)


@_on("pack_untilize_block")
def _untilize(_: Context, callee: Callee, input: int, rows: int, output: int, block: int) -> Iterable[Step]:
    fields = {"input": input, "output": output, "block": block, **_row_shape(callee)}
    return [(tensix.PackUntilizeBlockOp, fields)] * rows  # It moves on in neither buffer.


@_on("pack_untilize_dest")
def _pack_rows(_: Context, callee: Callee, output: int, rows: int, block: int, dst: int) -> Iterable[Step]:
    fields = {
        "dst": dst + callee.templates["tile_dst_ct_offset"],
        "output": output,
        "block": block,
        "rows": rows,
    }
    return [(tensix.PackRowsOp, fields | _row_shape(callee))] if rows else ()


@_on("pack_untilize_uninit")
def _untilize_uninit(c: Context, _: Callee, output: int) -> Iterable[Step]:
    c.pack_width = 1
    return (tensix.PackUntilizeUninitOp, {"output": output}), (tensix.ReconfigPackOp, {"buffer": output})


@_on("fast_untilize_(init|block|uninit)(?:_impl)?")
def _untilize_row(c: Context, callee: Callee, kind: str, *words: int) -> Iterable[Step]:
    """A whole row of any width, as copies and `pack_rows`."""
    _require(kind != "block" or not words[3], callee, "at an offset in its output")
    full_width = callee.templates["full_ct_dim"]
    width = max(each for each in range(1, 5) if full_width % each == 0)
    output, shape = words[kind != "uninit"], {"width": width, "full_width": full_width}
    if kind == "uninit":
        yield from _untilize_uninit(c, callee, output)
    elif kind == "init":
        yield from _copy_init(c, callee, words[0], 0, 0)
        yield from (
            (tensix.ReconfigPackOp, {"buffer": output}),
            (tensix.PackRowsInitOp, {"output": output, **shape}),
        )
    for block in range(full_width // width) if kind == "block" else ():
        yield tensix.TileRegsAcquireOp, {}
        yield from _copy(c, callee, words[0], words[2] + block * width, 0, width)
        yield from ((tensix.TileRegsCommitOp, {}), (tensix.TileRegsWaitOp, {}))
        yield tensix.PackRowsOp, {"dst": 0, "output": output, "block": block, **shape}
        yield tensix.TileRegsReleaseOp, {}
