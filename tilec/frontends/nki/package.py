"""The `nki` package that a kernel's file imports while it is traced, whether or not AWS's is installed."""

import sys
import threading
from collections.abc import Callable, Generator, Iterable
from contextlib import contextmanager, nullcontext
from functools import partial, update_wrapper
from types import FunctionType, ModuleType
from typing import Any

from tilec.frontends.nki import isa, language
from tilec.frontends.nki.trace import SIZES, is_tracing, refusal
from tilec.hardware.nki import NeuronCore

_LOCK = threading.RLock()


class Launched(BaseException):
    """The file runs a kernel as it is imported. What follows would need the results."""


class Kernel:
    """What `nki.jit` and `nki.simulate` give."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self.function = getattr(function, "function", function)
        update_wrapper(self, self.function)

    def __getitem__(self, cores: object) -> "Kernel":
        return self

    def __call__(self, *arguments: Any, **keywords: Any) -> Any:
        if not is_tracing():
            raise Launched
        return self.function(*arguments, **keywords)


def _jit(fn: Callable[..., Any] | None = None, **options: Any) -> Any:
    return Kernel if fn is None else Kernel(fn)


class NKIObject:
    """The base of a kernel's own classes."""

    def __init__(self, **fields: Any) -> None:
        vars(self).update(fields)


class _Missing(type):
    """A name that tilec lacks. Files mention such names in annotations and tables, so only a use is refused."""

    def __call__(cls, *arguments: Any, **keywords: Any) -> Any:
        raise refusal(cls.__qualname__)

    def __getattr__(cls, name: str) -> Any:
        return _missing(cls.__qualname__, name)

    def __getitem__(cls, key: object) -> Any:
        if is_tracing():
            cls()
        return cls


def _missing(owner: str, name: str) -> Any:
    if name.startswith("_"):
        raise AttributeError(name)
    return _Missing(name, (), {"__qualname__": f"{owner}.{name}", "__module__": "nki"})


class _TileSize(NKIObject):
    def __getattr__(self, name: str) -> Any:
        raise AttributeError(name) if name.startswith("_") else refusal(f"nl.tile_size.{name}")


def _tile_size(chip: NeuronCore) -> _TileSize:
    return _TileSize(
        pmax=chip.partitions,
        gemm_stationary_fmax=chip.stationary_free,
        **dict.fromkeys(("gemm_moving_fmax", "psum_fmax", "psum_bank_fmax"), chip.psum_bank_elements),
        psum_bank_fmax_bytes=chip.psum_bank_bytes,
        psum_num_banks=chip.psum_banks,
        bn_stats_fmax=chip.statistics_elements,
        sbuf_size_bytes=chip.sbuf_bytes * chip.partitions,
        sbuf_fmax=chip.sbuf_budget // SIZES["float32"],
        **dict.fromkeys(("sbuf_fmax_bytes", "total_available_sbuf_size"), chip.sbuf_budget),
    )


def _modules(chip: NeuronCore) -> dict[str, ModuleType]:
    constants = isa.ENUMS | {f"{each.name}_engine": each for each in isa.engine if each.name != "dma"}
    contents = {
        "nki": {"jit": _jit, "simulate": Kernel},
        "nki.language": language.NAMES
        | {"tile_size": _tile_size(chip), "NKIObject": NKIObject, "no_reorder": nullcontext},
        "nki.isa": isa.FUNCTIONS
        | constants
        | {each.__name__: each for each in language.REGISTERS}
        | {"get_nc_version": partial(isa.ENUMS["nc_version"], chip.generation)},
        "nki.isa.constants": constants,
        **{f"nki.{name}": {} for name in ("typing", "collectives", "compiler")},
    }
    modules = {name: ModuleType(name) for name in contents}
    for name, module in modules.items():
        vars(module).update(contents[name], __getattr__=partial(_missing, name), __path__=[])
        if parent := modules.get(name.rpartition(".")[0]):
            setattr(parent, name.rpartition(".")[2], module)
    return modules


def _bound_to_nki(names: Iterable[str]) -> list[str]:
    """The modules of each package that holds on to some `nki`, and so must be imported anew with another."""

    def is_nkis(value: Any) -> bool:
        owner = value if type(value) is FunctionType else type(value)
        name = value.__name__ if type(value) is ModuleType else owner.__module__
        return f"{name}.".startswith(("nki.", f"{__package__}."))

    modules = {name: sys.modules[name] for name in names if type(sys.modules[name]) is ModuleType}
    users = (name for name, module in modules.items() if any(map(is_nkis, list(vars(module).values()))))
    packages = {name.partition(".")[0] for name in users} - {"__main__", "tilec"} | {"nki"}
    return [name for name in modules if name.partition(".")[0] in packages]


@contextmanager
def installed(chip: NeuronCore) -> Generator[None]:
    with _LOCK:
        holders = _bound_to_nki(list(sys.modules)) if "nki" in sys.modules else []
        hidden = {name: sys.modules.pop(name) for name in holders}
        before = set(sys.modules)
        sys.modules |= _modules(chip)
        try:
            yield
        finally:
            for name in _bound_to_nki(sys.modules.keys() - before):
                del sys.modules[name]
            sys.modules |= hidden
