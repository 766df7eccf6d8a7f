"""`nki.isa`: each call is bound to its documented parameters, and recorded as the op of that name."""

from collections.abc import Callable
from enum import Enum, IntEnum
from typing import Any, NoReturn

import numpy as np

from tilec.dialects import nki
from tilec.dialects.nki import Engine, Mode, Operator
from tilec.dialects.nki.attributes import UNARY
from tilec.dialects.nki.dma import TRANSPOSED_AXES
from tilec.frontends.nki.recording import FLAG, issue, literal_of
from tilec.frontends.nki.trace import MemoryRegion, current, refusal
from tilec.support.diagnostics import Error, suggest

engine = Enum("engine", "unknown tensor scalar gpsimd dma vector sync")
ENUMS = {
    "engine": engine,
    "reduce_cmd": Enum("reduce_cmd", "idle reset reduce reset_reduce load_reduce"),
    "dge_mode": Enum("dge_mode", "unknown swdge hwdge none", start=0),
    "oob_mode": Enum("oob_mode", "error skip"),
    "matmul_perf_mode": Enum("matmul_perf_mode", "none double_row"),
    "dma_engine": Enum("dma_engine", "dma gpsimd_dma"),
    "nc_version": IntEnum("nc_version", "gen2 gen3 gen4", start=2),
}

_PARAMETERS = {
    "dma_copy": "dst src priority oob_mode dge_mode engine",
    "dma_transpose": "dst src axes priority dge_mode oob_mode",
    "dma_compute": "dst srcs reduce_op scales unique_indices oob_mode",
    "core_barrier": "data cores engine",
    "sendrecv": "src dst send_to_rank recv_from_rank pipe_id dma_engine",
    "nc_matmul": "dst stationary moving is_stationary_onezero is_moving_onezero is_transpose accumulate "
    "tile_position tile_size perf_mode",
    "tensor_reduce": "dst op data axis negate keepdims",
    "activation_reduce": "dst op data reduce_op reduce_res bias scale",
    "tensor_scalar_reduce": "dst data op0 operand0 reduce_op reduce_res reverse0 reduce_cmd reduce_init "
    "reduce_res_negate",
    "range_select": "dst on_true_tile comp_op0 comp_op1 bound0 bound1 reduce_cmd reduce_res reduce_op "
    "range_start on_false_value",
}
"""Where they are not the op's own keywords. Each call also ends with `name`."""
_HINTS = {"name", "priority", "keepdims", "is_stationary_onezero", "is_moving_onezero", "dma_engine", "dtype"}
"""They change no value. Earlier versions of NKI repeat the type of `dst` as `dtype`."""
_DEFAULT_MEMBERS = {"engine.unknown", "dge_mode.unknown", "oob_mode.error", "matmul_perf_mode.none"}
_KINDS = {
    kind.name.removeprefix("nki."): kind for kind in nki.NKI.operations if issubclass(kind, nki.Instruction)
}


class _Given(dict[str, Any]):
    def __missing__(self, keyword: str) -> NoReturn:
        raise Error(f"this call needs the argument '{keyword}'", fix="give it", kind="missing-argument")

    def take(self, keyword: str) -> Any:
        return self.pop(keyword, self[keyword])


def _dma_copy(given: _Given) -> None:
    given.pop("engine", None)  # It only starts the transfer.
    if isinstance(number := given.get("dge_mode"), int):  # as earlier versions of NKI allow
        given["dge_mode"] = ENUMS["dge_mode"](number) if number else None


def _dma_transpose(given: _Given) -> None:
    given.pop("oob_mode", None)
    if given["src"].ndim > 2 or given["dst"].ndim > 2:
        given.setdefault("axes", TRANSPOSED_AXES.get(given["src"].ndim, ()))
    elif tuple(given.get("axes", ())) == TRANSPOSED_AXES[2]:
        del given["axes"]


def _dma_compute(given: _Given) -> None:
    given.pop("unique_indices", None)
    sources, operator = given.take("srcs"), literal_of(given.take("reduce_op"), "reduce_op")
    if len(sources) != 2 or operator is not Operator.ADD or set(given.pop("scales", ())) - {1}:
        raise refusal("a nisa.dma_compute that is not the plain sum of two sources")
    given["src"], given["addend"] = sources


def _core_barrier(given: _Given) -> None:
    current().is_sharded = True
    given.pop("engine", None)
    if given["data"].buffer is MemoryRegion.private_hbm and given["data"].storage in current().tensors:
        raise Error(
            "each core has its own tensor here", fix="allocate it in nl.shared_hbm", kind="memory-space"
        )
    if sorted(given.take("cores")) != [0, 1]:
        raise refusal("a nisa.core_barrier of other cores than (0, 1)")


def _sendrecv(given: _Given) -> None:
    current().is_sharded = True
    if {given.take("send_to_rank"), given.take("recv_from_rank")} != {1 - current().core}:
        raise refusal("a nisa.sendrecv with any rank but the other core's")


def _nc_transpose(given: _Given) -> None:
    by_tensor = (given["data"].buffer, given["dst"].buffer) == (MemoryRegion.sbuf, MemoryRegion.psum)
    given.setdefault("engine", Engine.TENSOR if by_tensor else Engine.VECTOR)


def _tensor_scalar(given: _Given) -> None:
    for stage in (stage for stage in "01" if f"op{stage}" in given):
        if literal_of(given[f"op{stage}"], "op") in UNARY:
            given.setdefault(f"operand{stage}", 0.0)


def _tensor_reduce(given: _Given) -> None:
    rank, axes = given["data"].ndim, given["axis"]
    axes = sorted(axis + rank * (axis < 0) for axis in (axes if isinstance(axes, list | tuple) else [axes]))
    if axes[0] and axes != list(range(axes[0], max(rank, axes[0] + 1))):
        message = f"tensor_reduce cannot reduce the axes {axes} of {rank}"
        raise Error(message, fix="permute the tile so that they come last", kind="shape-mismatch")
    given["axis"] = axes[0]


def _activation(given: _Given) -> None:
    if given.get("scale") == 1:
        del given["scale"]
    command = literal_of(given.pop("reduce_cmd", Mode.IDLE), "reduce_cmd")
    if command is not Mode.IDLE or "reduce_res" in given:
        given |= {"reduce_cmd": command, "reduce_op": given.get("reduce_op", Operator.ADD)}
    else:
        given.pop("reduce_op", None)


def _activation_reduce(given: _Given) -> None:
    given["reduce_cmd"] = Mode.RESET_REDUCE
    _activation(given)


def _tensor_scalar_reduce(given: _Given) -> None:
    _tensor_scalar(given)
    given.setdefault("reduce_cmd", Mode.RESET_REDUCE)


def _range_select(given: _Given) -> None:
    if np.float32(given.pop("on_false_value", lowest := np.finfo(np.float32).min)) != lowest:
        raise Error("range_select fills only with the lowest float32", fix="leave out on_false_value")
    given.setdefault("reduce_cmd", Mode.RESET_REDUCE)
    given.setdefault("reduce_op", Operator.MAXIMUM)


def _affine_select(given: _Given) -> None:
    given.setdefault("cmp_op", Operator.EQUAL)


_ADAPTERS: dict[str, Callable[[_Given], None]] = {
    each.__name__[1:]: each
    for each in (
        *(_dma_copy, _dma_transpose, _dma_compute, _core_barrier, _sendrecv, _nc_transpose, _tensor_scalar),
        *(_tensor_reduce, _activation, _activation_reduce, _tensor_scalar_reduce),
        *(_range_select, _affine_select),
    )
}
"""Each turns the arguments of a call into those of its op."""


class _Issued:
    def depends_on(self, *producers: object) -> "_Issued":
        """It only orders the schedule."""
        return self


def _is_default(keyword: str, value: Any) -> bool:
    if isinstance(value, Enum):
        return str(value) in _DEFAULT_MEMBERS
    is_off = keyword != "accumulate" and (FLAG.match(keyword) or keyword.startswith("tile_")) and not value
    return value is None or bool(is_off)


def _function(name: str, kind: type[nki.Instruction]) -> Callable[..., _Issued]:
    parameters = (*(_PARAMETERS[name].split() if name in _PARAMETERS else kind.KEYWORDS), "name")

    def call(*positional: Any, **keywords: Any) -> _Issued:
        for keyword in keywords.keys() - {*parameters, "dtype"}:
            raise Error(f"nisa.{name} has no parameter '{keyword}'", fix=suggest(keyword, parameters))
        given = dict(zip(parameters, positional, strict=False)) | keywords
        if len(given) != len(positional) + len(keywords):
            raise Error(
                f"nisa.{name} is given too many arguments", fix=f"give each once: {', '.join(parameters)}"
            )
        given = _Given(
            {key: each for key, each in given.items() if key not in _HINTS and not _is_default(key, each)}
        )
        if name in _ADAPTERS:
            _ADAPTERS[name](given)
        issue(kind, **given)
        return _Issued()

    return call


FUNCTIONS = {
    name: _function(name, kind) for name, kind in (_KINDS | {"activation_reduce": nki.ActivationOp}).items()
}
