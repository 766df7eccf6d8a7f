"""Turns the calls of a compute kernel into statements.

A rule gives a call's effect on formats, inits and DST as the vendor's headers have it. A call with no rule stands for
the calls that it makes, if it does nothing else. Any other is untraced.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Mapping
from functools import partial
from typing import Any

from tilec.dialects import tensix
from tilec.dialects.tensix import Arithmetic, Broadcast, Core
from tilec.frontends.metalium import release
from tilec.frontends.metalium.compute_calls import Callee, Step
from tilec.frontends.metalium.compute_runs import merged
from tilec.frontends.metalium.compute_vector import ALONG, POOLS, VectorDecoder, is_vector
from tilec.frontends.metalium.dataflow import Decoder
from tilec.frontends.metalium.launches import Kernel
from tilec.frontends.metalium.memory import Memory, Queue
from tilec.frontends.metalium.statements import Statement, UntraceableError
from tilec.frontends.metalium.tracing import Event, Site
from tilec.hardware.tensix import TILE, Format

Rule = Callable[..., Iterable[Step]]
"""It takes the decoder, the callee, the groups of its pattern, and the call's arguments."""

_RULES: dict[str, Rule] = {}
_THREADS = ("UNPACK", "MATH", "PACK")
_BUFFERS = {"srca", "srcb", "buffer", "input", "scaler", "output", "lhs", "rhs"}
_BROADCASTS = {
    "none": Broadcast.NONE,
    "row": Broadcast.ROW,
    "col": Broadcast.COLUMN,
    "scalar": Broadcast.SCALAR,
}

_MAY_BE_EMPTY = r"UNPACK|MATH|PACK|(set|restore)_fp32_dest_acc"
"""They stand for what happens within them, even if that is nothing."""
_WITHOUT_EFFECT = (
    r"cb_(wait|pop)_front|cb_(reserve|push)_back",  # They record events of their own.
    r"get_(common_)?arg_addr|state_configure",
    r"mm_uninit|dummy_(un)?pack|llk_math_reconfig_remap",  # They concern no rule that tilec has.
    r"(welford|two_pass_stats)_clear|ema_clear_previous_output|two_pass_stats_finish_shifted_mean",  # They use no slot.
    # Each of the rest goes with a routine on another thread, whose rule stands for both.
    r"llk_unpack_AB_(reduce_)?init|llk_math_eltwise_unary_datacopy_init|llk_math_reconfig_data_format(_src[ab])?",
)


class ComputeDecoder(Decoder):
    def __init__(self, memory: Memory, core: Core, kernel: Kernel, sites: Mapping[int, Site]) -> None:
        super().__init__(memory, core)
        self._sites, self._rules = sites, dict[Site, Rule | None]()
        self._callers = {sites[site.parent] for site in sites.values() if site.parent}
        self.tiles = release.tiles_of(kernel)
        self._vector = VectorDecoder(release.settings_of(kernel).approximate)
        # What an init decides for the calls after it.
        self.accumulates = self.transposes = False
        self.pack_width = 1
        self.reduction: dict[str, Any] = {}

    def decode(self, events: Iterable[Event]) -> list[Statement]:
        return list(merged(super().decode(events)))

    def event(self, site: Site, words: list[int]) -> None:
        if not site.label.startswith("["):
            return super().event(site, words)
        for op, fields in rule(*words) if (rule := self._rule(site)) else ():
            if not issubclass(op, tensix.VectorOp):
                fields = fields | {
                    name: self._buffer(op, fields[name]) for name in fields if name in _BUFFERS
                }
            self.add(op, **fields)
        return None

    def _rule(self, site: Site) -> Rule | None:
        """None for a call that stands for those within it."""
        if site not in self._rules:
            caller = self._sites.get(site.parent)
            if caller and self._rule(caller):
                self._rules[site] = _nothing
            else:
                outer = Callee.of(caller.label, "", "").name if caller else ""
                self._rules[site] = self._find(site, Callee.of(site.label, site.signature, outer))
        return self._rules[site]

    def _find(self, site: Site, callee: Callee) -> Rule | None:
        for pattern, rule in _RULES.items():
            if match := re.fullmatch(pattern, callee.name):
                return partial(rule, self, callee, *match.groups())
        if re.fullmatch(_MAY_BE_EMPTY, callee.name) and not callee.sections:
            return None
        if callee.name not in _THREADS and is_vector(callee):
            return lambda *words: self._vector.decode(callee, list(words))
        return None if site in self._callers and not callee.sections else partial(_unknown, callee)

    def _buffer(self, op: type, index: int) -> Queue:
        queue, tiles = self.memory.queue(self.core, index), self.tiles[index]
        if not issubclass(op, tensix.HwStartupOp | tensix.ReconfigOp):
            if tiles.format not in tuple(Format):
                raise UntraceableError(f"buffer {index} holds {tiles.format}, which tilec does not know")
            if tiles.shape != (TILE, TILE):
                raise UntraceableError(f"buffer {index} has tiles smaller than {TILE}x{TILE}")
        return queue


def _nothing(*_: object) -> Iterable[Step]:
    return ()


def _unknown(callee: Callee, *_: int) -> Iterable[Step]:
    name = f"this {callee.name}(...)" if callee.name in _THREADS else callee.name
    raise UntraceableError(f"tilec does not know what {name} does")


def _require(condition: object, callee: Callee, what: str) -> None:
    if not condition:
        raise UntraceableError(f"tilec does not model {callee.name} {what}")


def _on(pattern: str) -> Callable[[Rule], Rule]:
    return lambda rule: _RULES.setdefault(pattern, rule)


def _plain(pattern: str, op: type[tensix.ComputeOp], names: str = "", **fixed: Any) -> None:
    """A call whose first arguments are the fields with those `names`."""
    fields = names.split()
    _RULES[pattern] = lambda _decoder, _callee, *words: [(op, dict(zip(fields, words, strict=False)) | fixed)]


_RULES["|".join(_WITHOUT_EFFECT)] = _nothing
_plain("tile_regs_acquire", tensix.TileRegsAcquireOp)
_plain("tile_regs_commit", tensix.TileRegsCommitOp)
_plain("tile_regs_wait", tensix.TileRegsWaitOp)
_plain("tile_regs_release", tensix.TileRegsReleaseOp)
_plain("transpose_init", tensix.TransposeInitOp, "input")
_plain("transpose_tile", tensix.TransposeOp, "input tile dst")
_plain("welford_reinit", tensix.CopyInitOp, "input")
_plain("(?:llk_)?pack_reconfig_l1_acc", tensix.PackL1AccOp, "enabled")


# Formats


@_on("compute_kernel_hw_startup")
def _startup(d: ComputeDecoder, callee: Callee, *buffers: int) -> Iterable[Step]:
    *sources, output = buffers
    sources = sources[::-1] if callee.templates.get("src_order") == "Reverse" else sources
    d.pack_width = 1
    yield tensix.HwStartupOp, {"srca": sources[0], "srcb": sources[-1], "output": output}


@_on(r"(?:reconfig_df_|llk_unpack_reconfig_data_format_?)(both|srca|srcb|)")
def _reconfig(d: ComputeDecoder, callee: Callee, which: str, *buffers: int) -> Iterable[Step]:
    """Given the old buffer as well, it does nothing unless the two differ, whatever the format really is."""
    ops = {"srca": [tensix.ReconfigSrcAOp], "srcb": [tensix.ReconfigSrcBOp]}
    ops = ops.get(which, ops["srca"] + ops["srcb"])
    size = len(buffers) // len(ops)
    for number, op in enumerate(ops):
        old, new = buffers[number * size], buffers[(number + 1) * size - 1]
        is_forced = size == 1 or callee.templates.get("is_tile_dim_reconfig_en")
        if is_forced or d.tiles[old] != d.tiles[new]:
            yield op, {"buffer": new}


@_on("(?:llk_)?pack_reconfig_data_format")
def _reconfig_pack(d: ComputeDecoder, callee: Callee, *buffers: int) -> Iterable[Step]:
    formats = [d.tiles[index].format for index in buffers]
    if callee.templates.get("is_tile_dim_reconfig_en"):
        d.pack_width = 1
    if len(set(formats)) == len(formats) and release.NO_FORMAT not in formats:
        yield tensix.ReconfigPackOp, {"buffer": buffers[-1]}


# From buffers to DST


@_on("copy_init")
def _copy_init(
    d: ComputeDecoder, callee: Callee, input: int, faces: int, within: int, *_: int
) -> Iterable[Step]:
    _require(bool(faces) == bool(within), callee, "with half of a transpose")
    d.transposes = bool(faces)
    yield tensix.TransposeInitOp if faces else tensix.CopyInitOp, {"input": input}


@_on("llk_unpack_A_init")
def _raw_copy_init(
    d: ComputeDecoder, callee: Callee, faces: int = 0, within: int = 0, input: int = 0
) -> Iterable[Step]:
    _require(
        callee.templates.get(0, "NONE") == callee.templates.get(2, "NONE") == "NONE", callee, "in this mode"
    )
    return _copy_init(d, callee, input, faces, within)


@_on("copy_(?:tile|block)")
def _copy(d: ComputeDecoder, _: Callee, input: int, tile: int, dst: int, count: int = 1) -> Iterable[Step]:
    if count:
        yield (
            tensix.TransposeOp if d.transposes else tensix.CopyOp,
            {"input": input, "tile": tile, "dst": dst, "count": count},
        )


@_on("unary_bcast(_init|_uninit|)")
def _broadcast(d: ComputeDecoder, callee: Callee, suffix: str, *words: int) -> Iterable[Step]:
    fields: dict[str, Any] = dict(zip(("input", "tile", "dst"), words, strict=False))
    if (broadcast := _BROADCASTS[callee.templates[0].lower()]) is not Broadcast.NONE:
        ops = {"_init": tensix.BroadcastInitOp, "": tensix.BroadcastOp, "_uninit": tensix.BroadcastUninitOp}
        yield ops[suffix], fields | {"broadcast": broadcast}
    elif suffix != "_uninit":
        d.transposes = False
        yield tensix.CopyInitOp if suffix else tensix.CopyOp, fields


@_on("transpose_dest(_init|)")
def _transpose_dst(_: ComputeDecoder, callee: Callee, init: str, dst: int) -> Iterable[Step]:
    _require(callee.templates["transpose_of_faces"], callee, "within faces only")
    yield (tensix.TransposeDstInitOp, {}) if init else (tensix.TransposeDstOp, {"dst": dst})


@_on("matmul_init|matmul_block_init|mm_no_mop_(?:re)?init_short")
def _matmul_init(
    d: ComputeDecoder, callee: Callee, lhs: int, rhs: int, transpose: int, *shape: int
) -> Iterable[Step]:
    d.transposes = bool(transpose)
    yield (
        tensix.MatmulInitOp,
        {"lhs": lhs, "rhs": rhs, "transpose": d.transposes, **_matmul_shape(callee, shape)},
    )


@_on("matmul_tiles|matmul_block(?:_no_mop)?")
def _matmul(d: ComputeDecoder, callee: Callee, *words: int) -> Iterable[Step]:
    """It transposes if its init did, whatever it is told itself."""
    fields = dict(zip(("lhs", "rhs", "lhs_tile", "rhs_tile", "dst"), words, strict=False))
    yield tensix.MatmulBlockOp, fields | {"transpose": d.transposes, **_matmul_shape(callee, words[6:])}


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
    d: ComputeDecoder,
    callee: Callee,
    function: str | None,
    broadcast: str | None,
    lhs: int,
    rhs: int,
    *_: int,
) -> Iterable[Step]:
    d.accumulates = False
    yield tensix.BinaryInitOp, {"lhs": lhs, "rhs": rhs, **_arithmetic(callee, function, broadcast)}


@_on("binary_tiles_init|llk_math_eltwise_binary_init")
def _binary_init(
    d: ComputeDecoder, callee: Callee, lhs: int, rhs: int, accumulate: int = 0, *_: int
) -> Iterable[Step]:
    _require(callee.templates.get(3, "NONE") == "NONE", callee, "that reuses DST")
    d.accumulates = bool(accumulate)
    yield (
        tensix.BinaryInitOp,
        {"lhs": lhs, "rhs": rhs, "accumulate": d.accumulates, **_arithmetic(callee, None, None)},
    )


@_on("(add|sub|mul)_tiles(?:_bcast_(row|col|scalar)s?(?:_custom)?)?|any_tiles_bcast")
def _binary(
    d: ComputeDecoder, callee: Callee, function: str | None, broadcast: str | None, *words: int
) -> Iterable[Step]:
    fields = dict(zip(("lhs", "rhs", "lhs_tile", "rhs_tile", "dst"), words, strict=False))
    if "ct_dim" in callee.parameters:
        fields |= {"count": words[5], "rhs_step": 0}
    else:
        _require(not any(words[5:]), callee, "on any row but the first")
    yield tensix.BinaryOp, fields | {"accumulate": d.accumulates, **_arithmetic(callee, function, broadcast)}


@_on("binary_reuse_dest_(init|tiles)")
def _binary_dst(_: ComputeDecoder, callee: Callee, kind: str, input: int, *words: int) -> Iterable[Step]:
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
def _reduce_init(d: ComputeDecoder, callee: Callee, input: int, scaler: int, *output: int) -> Iterable[Step]:
    """The routine leaves the packer as the last whole init set it."""
    _require(output or d.reduction, callee, "before any reduce_init")
    output = output or (d.reduction["output"],)
    d.reduction = {"input": input, "scaler": scaler, "output": output[0], **_reduction(callee)}
    yield tensix.ReduceInitOp, d.reduction


@_on("reduce_tile")
def _reduce(_: ComputeDecoder, callee: Callee, *words: int) -> Iterable[Step]:
    fields = dict(zip(("input", "scaler", "tile", "scaler_tile", "dst"), words, strict=True))
    yield tensix.ReduceOp, fields | _reduction(callee)


@_on("llk_pack_reduce_mask_config")
def _mask(d: ComputeDecoder, callee: Callee, output: int) -> Iterable[Step]:
    d.reduction = {"input": output, "output": output}
    yield tensix.PackMaskOp, {"along": ALONG[callee.templates[0]], "output": output}


@_on("reduce_uninit|llk_pack_reduce_mask_clear")
def _reduce_uninit(d: ComputeDecoder, *_: Any) -> Iterable[Step]:
    if d.reduction:  # Its own argument is unused, and by default need not be a buffer at all.
        yield tensix.ReduceUninitOp, {"input": d.reduction["input"]}


# From DST to buffers


@_on("(?:llk_)?pack_init")
def _pack_init(d: ComputeDecoder, callee: Callee, _: int, width: int = 1) -> Iterable[Step]:
    _require(callee.templates.get(0, "Default") == "Default", callee, "in this mode")
    d.pack_width = 1 if "call_line" in callee.parameters else width
    return ()


@_on("pack_tile|llk_pack")
def _pack(d: ComputeDecoder, callee: Callee, dst: int, output: int, tile: int = 0) -> Iterable[Step]:
    is_placed = callee.templates.get("out_of_order_output", callee.templates.get(1))
    _require(is_placed or d.pack_width == 1, callee, "of several tiles in order")
    yield (
        tensix.PackOp,
        {"dst": dst, "output": output, "tile": tile if is_placed else None, "count": d.pack_width},
    )


@_on("pack_block")
def _pack_block(_: ComputeDecoder, __: Callee, dst: int, output: int, count: int) -> Iterable[Step]:
    return [(tensix.PackOp, {"dst": dst, "output": output, "count": count})] if count else ()


@_on("(?:llk_)?pack_relu_config")
def _relu(_: ComputeDecoder, callee: Callee, mode: int) -> Iterable[Step]:
    _require(mode <= 1, callee, "with a threshold")
    yield tensix.PackReluOp, {"enabled": mode}


# Rows and tiles


@_on("(fast_|)tilize_(init|block)(?:_impl)?")
def _tilize(
    d: ComputeDecoder,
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
    d.pack_width = 1
    if kind == "init":
        yield tensix.TilizeInitOp, fields
    else:
        yield tensix.TilizeBlockOp, fields | {"input_tile": offsets[0], "output_tile": offsets[1]}


@_on("tilize_init_short_with_dt")
def _tilize_again(
    d: ComputeDecoder, callee: Callee, old: int, new: int, width: int, output: int
) -> Iterable[Step]:
    return *_reconfig(d, callee, "srca", old, new), *_tilize(d, callee, "", "init", new, width, output)


@_on("fast_tilize_init_with_dt_impl")
def _fast_tilize_again(
    d: ComputeDecoder, callee: Callee, input: int, width: int, output: int
) -> Iterable[Step]:
    return *_reconfig(d, callee, "both", input, input), *_tilize(
        d, callee, "fast", "init", input, width, output
    )


@_on("(?:fast_)?tilize_uninit")
def _tilize_uninit(_: ComputeDecoder, __: Callee, input: int, output: int, width: int = 1) -> Iterable[Step]:
    yield tensix.TilizeUninitOp, {"input": input, "output": output, "fast": width > 1}


def _row_shape(callee: Callee) -> dict[str, int]:
    unusual = [name for name in ("narrow_row", "dense", "diagonal") if callee.templates.get(name)]
    _require(not unusual, callee, f"with {''.join(unusual[:1])}")
    width, full_width = callee.templates["block_ct_dim"], callee.templates["full_ct_dim"]
    _require(width and full_width % width == 0, callee, "on blocks that do not divide a row")
    return {"width": width, "full_width": full_width}


@_on("pack_untilize_(dest_|)init_impl")
def _untilize_init(d: ComputeDecoder, callee: Callee, from_dst: str, *words: int) -> Iterable[Step]:
    fields = {"output": words[0]} if from_dst else {"input": words[0], "output": words[1]}
    d.transposes = d.transposes and bool(from_dst)
    yield tensix.ReconfigPackOp, {"buffer": fields["output"]}
    yield tensix.PackRowsInitOp if from_dst else tensix.PackUntilizeInitOp, fields | _row_shape(callee)


@_on("pack_untilize_block")
def _untilize(
    _: ComputeDecoder, callee: Callee, input: int, rows: int, output: int, block: int
) -> Iterable[Step]:
    fields = {"input": input, "output": output, "block": block, **_row_shape(callee)}
    return [(tensix.PackUntilizeBlockOp, fields)] * rows  # It moves on in neither buffer.


@_on("pack_untilize_dest")
def _pack_rows(
    _: ComputeDecoder, callee: Callee, output: int, rows: int, block: int, dst: int
) -> Iterable[Step]:
    fields = {
        "dst": dst + callee.templates["tile_dst_ct_offset"],
        "output": output,
        "block": block,
        "rows": rows,
    }
    return [(tensix.PackRowsOp, fields | _row_shape(callee))] if rows else ()


@_on("pack_untilize_uninit")
def _untilize_uninit(d: ComputeDecoder, _: Callee, output: int) -> Iterable[Step]:
    d.pack_width = 1
    return (tensix.PackUntilizeUninitOp, {"output": output}), (tensix.ReconfigPackOp, {"buffer": output})
