"""The calls of the vector unit as ops. There are hundreds, so they go by the API's habits of naming."""

from __future__ import annotations

import re
import struct
from functools import cache
from typing import Any

from tilec.dialects import tensix
from tilec.dialects.tensix import Along, Function, Part, Pool
from tilec.dialects.tensix.functions import MANNERS
from tilec.frontends.metalium import release
from tilec.frontends.metalium.compute.calls import Callee, Step
from tilec.frontends.metalium.statements import UntraceableError
from tilec.hardware.tensix import Format

ALONG = {"REDUCE_ROW": Along.ROW, "REDUCE_COL": Along.COLUMN, "REDUCE_SCALAR": Along.SCALAR}
POOLS = {"SUM": Pool.SUM, "AVG": Pool.SUM, "MAX": Pool.MAX}
"""A mean is a sum whose scaler divides."""

_PARTS: dict[int | str, Part] = {"R": Part.ROW, 1: Part.ROW, "C": Part.COLUMN, 2: Part.COLUMN}
_FLOATS = ("Float32", "Float16_b")
_ONE = 0x3F800000

_SHARED_INITS = {
    "binop_with_scalar": r"(add|r?sub|mul|div)_(unary|rounded)|vector",
    "fill": r"fill_\w+",
    "where": r"select",
    "fold": r"sfpu_reduce",
    "rounding_op": r"ceil|floor|trunc|frac|(stochastic_)?round",
    "binary_bitwise": r"bitwise_\w+_binary",
    "binary_shift": r"binary_\w+_shift",
    "compare_int": r"(rel|eq|ne|lt|gt|le|ge)_int\w*",
    "sfpu_bcast": r"sfpu_\w*bcast\w*",
    "sfpu_sum_int": r"sfpu_(sum|add)_int\w*",
    "quant": r"(re|de)?quant\w*",
    **{name: rf"{name}_\w+" for name in ("topk", "welford", "two_pass_stats", "ema", "mask", "dropout")},
}
"""Routines whose inits are not named after them."""

_BLOCKS = {
    r"topk_(local_sort|merge|rebuild|fuse_tile)": 4,
    r"topk_(stamp_local_positions|canonicalize_negzero_values)": 2,
    r"two_pass_stats_finalize_split\w+": 3,
    r"(welford|two_pass_stats)_((save|restore)_state|finalize\w+|combine_block|switch_group)": 2,
}
"""Routines that work on several slots, from the one that they are given."""
_ONLY_WRITE = r"fill_\w+|rand_tile|(welford|two_pass_stats)_(save_\w+|finalize\w+)"
_WRITE_LAST = r"lgamma_\w+"
_NO_INIT = r"topk_(uint16_\w+|strip_rank_tags|finalize_uint16_indices)"
"""They load their own constants."""


@cache
def _family(name: str) -> str:
    """What a routine and its init have in common."""
    stem = re.sub(r"_init\w*|_u?int\d+|_tile", "", name)
    return next((family for family, members in _SHARED_INITS.items() if re.fullmatch(members, stem)), stem)


_BY_FAMILY = {_family(function.routine): function for function in Function}
_BY_ROUTINE = {function.routine: function for function in Function if function.operands}


def is_vector(callee: Callee) -> bool:
    return any(re.search(r"sfpu|tilec::", section, re.IGNORECASE) for section in callee.sections)


def raw_init(callee: Callee) -> Callee | None:
    """The call that a section or a routine amounts to, if it prepares the vector unit below the API."""
    text = " ".join(callee.sections) if callee.name in ("MATH", "PACK") else callee.name
    leads = r"SFPU_UNARY_INIT\w*\( ?|llk_math_eltwise_unary_sfpu_init<SfpuType::|sfpu_(?=\w+_init)"
    if match := re.match(rf"[( ]*(?:\w*::)*(?:{leads})([a-z\d]+)", text):
        stem = {"exponential": "exp", "reciprocal": "recip"}.get(match[1], match[1])
        return Callee(f"{stem}_tile_init", [], [], {}, "PACK" * ("PACK" in (callee.name, callee.caller)))
    return None


class VectorDecoder:
    def __init__(self, approximates: bool) -> None:
        self._approximates = approximates
        self._scales_exp = {False: False, True: False}
        """For math and for the packer, whether the last init gave `exp` a factor."""

    def decode(self, callee: Callee, words: list[int]) -> list[Step]:
        templates, text = callee.templates, " ".join(callee.sections)
        packer = text.startswith("PACK") or callee.caller == "PACK"
        name = re.sub(r"(?<!_for)_pack$|_packthread|_first_column\w*", "", callee.name)
        is_own = "_first_column" in callee.name  # Attention's, which prepare the vector unit by hand.
        function = _BY_FAMILY.get(_family(name))
        if name.startswith("typecast_tile") and (formats := _formats(callee)):
            return [
                (tensix.TypecastOp, formats | {"dst": words[0]})
                if words
                else (tensix.TypecastInitOp, formats)
            ]
        manner = {"approximate": self._is_approximate(callee, function), "packer": packer}
        function = None if function is Function.ROUGH_GELU and not manner["approximate"] else function
        if "_init" in name:
            if function is Function.EXP:
                self._scales_exp[packer] = templates.get("scale", _ONE) != _ONE
            if function and _allows(function, manner):
                return [(tensix.SfpuInitOp, {"function": function, **manner})]
            return [(tensix.OpaqueInitOp, {"family": _family(name), "packer": packer})]
        arguments = dict(zip(callee.parameters, words, strict=False))
        mode = "C" if is_own else arguments.get("vector_mode") or templates.get("vec_mode") or "RC"
        manner |= {"part": _PARTS.get(mode, Part.ALL)}
        is_scaled = is_own or (
            function is Function.EXP and (templates.get("scale_en") or self._scales_exp[packer])
        )
        arguments = arguments or ({"idst": 0} if "idst0" in callee.name else {})
        if (
            function
            and not is_scaled
            and _allows(function, manner)
            and (step := _known(name, callee, words, manner))
        ):
            return [step]
        is_known = function and _allows(function, {"packer": packer})
        needs = "" if is_own or re.fullmatch(_NO_INIT, name) else str(function) if is_known else _family(name)
        return [
            (tensix.OpaqueOp, {"routine": name, "needs": needs, **manner, **_slots(name, callee, arguments)})
        ]

    def _is_approximate(self, callee: Callee, function: Function | None) -> bool:
        templates = callee.templates
        for name in {"approx", "fast_and_approx", "SDPA_EXP_APPROX_MODE"} & templates.keys():
            return bool(templates[name])
        if templates.get("approximation", "Default") != "Default":
            return templates["approximation"] == "Approximate"
        follows_kernel = (
            function in MANNERS["approximate"] if function else "APPROX" in "".join(callee.sections)
        )
        return self._approximates and follows_kernel


def _allows(function: Function, manner: dict[str, Any]) -> bool:
    return all(value in (False, Part.ALL) or function in MANNERS[option] for option, value in manner.items())


def _formats(callee: Callee) -> dict[str, Any] | None:
    names = [release.FORMATS.get(callee.templates[position]) for position in range(2)]
    return dict(zip(("source", "target"), map(Format, names), strict=True)) if all(names) else None


@cache  # A NaN is equal only to itself, and equal fields make one statement.
def _real(bits: int) -> float:
    return struct.unpack("<f", struct.pack("<I", bits))[0]


def _known(name: str, callee: Callee, words: list[int], manner: dict[str, Any]) -> Step | None:
    """The op, if tilec knows this routine's arithmetic."""
    templates = callee.templates
    if function := _BY_ROUTINE.get(name):
        if function.operands == 1:
            return tensix.SfpuUnaryOp, {"function": function, "dst": words[0], **manner}
        slots = dict(zip(("lhs", "rhs", "dst"), words, strict=False))
        return tensix.SfpuBinaryOp, {"function": function, "part": manner["part"], **slots}
    if scalar := re.fullmatch(r"(add|r?sub|mul|div)_(unary|rounded)_tile", name):
        function = Function.MUL if scalar[1] == "div" else Function(scalar[1])  # It is given the reciprocal.
        return tensix.SfpuScalarOp, {"function": function, "dst": words[0], "value": _real(words[1])}
    if name in ("fill_tile", "fill_tile_bitcast", "fill_rounded_tile"):
        return tensix.FillOp, {"dst": words[0], "value": _real(words[1])}
    if name == "select_tile" or (name == "where_tile" and templates[0] in _FLOATS):
        return tensix.WhereOp, dict(zip(("condition", "on_true", "on_false", "dst"), words, strict=True))
    if name == "fold_tile" or (
        name == "sfpu_reduce" and templates["format"] in _FLOATS and words[1:] == [1, 1]
    ):
        pool, along = templates[0], ALONG[templates.get("reduce_dim") or templates["along"]]
        if pool in ("SUM", "MAX"):
            return tensix.SfpuReduceOp, {"pool": POOLS[pool], "along": along, "dst": words[0]}
    return None


def _slots(name: str, callee: Callee, arguments: dict[str, int]) -> dict[str, int]:
    """A routine writes the slot that is named as its output, or else works in place on its first."""
    slots = [each for each in arguments if "dst" in each and each not in ("dst_offset", "dst_tile_index")]
    outputs = [each for each in slots if re.fullmatch(r"odst|\w+_out", each)]
    outputs += slots[1:][-1:] if re.fullmatch(_WRITE_LAST, name) else []
    sources = (
        [] if re.fullmatch(_ONLY_WRITE, name) else [arguments[each] for each in slots if each not in outputs]
    )
    if not slots or len(sources) > 3:
        raise UntraceableError(f"tilec cannot tell which slots of DST {callee.name} uses")
    count = next((size for names, size in _BLOCKS.items() if re.fullmatch(names, name)), 1)
    count = (
        2
        if callee.templates.get("fused")
        else count * arguments.get("ct_dim", 1) * arguments.get("rt_dim", 1)
    )
    if arguments.get("skip_second"):  # One tile of values and one of indices, if those are apart.
        sources, count = list(range(sources[0], sources[0] + count, 2)), 1
    dst = arguments[(outputs or slots)[0]] + (name == "ema_tile")
    return {"dst": dst, "count": count, **dict(zip(("first", "second", "third"), sources, strict=False))}
