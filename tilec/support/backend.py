"""A family of chips, as one object that the entry-point group `tilec.backends` names."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from importlib.metadata import entry_points
from typing import TYPE_CHECKING, Any

from tilec.support.diagnostics import Error, warn

if TYPE_CHECKING:
    from xdsl.dialects.func import FuncOp
    from xdsl.ir import Dialect
    from xdsl.passes import ModulePass

    from tilec.analysis.estimate import Estimate
    from tilec.hardware.chip import Chip
    from tilec.interpreter.host import Machine, Run
    from tilec.interpreter.indices import IndexUses
    from tilec.passes.tile.target import BlockTarget
    from tilec.support.options import Options

DEFAULT_FAMILY = "tensix"


@dataclass(frozen=True)
class Precision:
    """How a chip's arithmetic rounds, apart from a program's own formats. The default is IEEE's f32."""

    register_bits: int = 23
    """The bits of fraction that the result of an op keeps."""
    product_error: float = 0.0
    """Half of the most that the matrix unit loses of a product, as a fraction of it."""
    terms_per_rounding: float = 1
    """How many terms join a sum each time that it is rounded."""
    keeps_nan: bool = True
    """If not, an infinity may stand for a NaN."""
    has_block_formats: bool = False
    """If not, activations that ask for one are stored as bf16."""
    approximates: bool = False
    """Whether exp and gelu may take their fast forms."""


class Backend(ABC):
    """Everything that tilec needs of a family.

    Every command loads every back end, so a method imports what it needs when it is called.
    """

    chips: Sequence[Chip]
    """The default first. Their `family` names this back end."""
    options: type[Options] | None = None
    """A subclass of `Options` with the family's own, which become keywords and flags like the rest."""
    dialects: Mapping[str, Callable[[], Dialect]] = {}
    """IR that holds their ops or types is lowered for this family."""
    passes: Mapping[str, Callable[[], type[ModulePass]]] = {}
    """The pipeline from blocks on, in order."""
    finishing: Sequence[str] = ()
    """The passes that also run on IR which is lowered already."""
    checks: Sequence[str] = ()
    """The passes that prove the result legal. They run on lowered IR too, unless `verify` is off."""
    leaves: Sequence[str] = ()
    """The faults that those do not look for, and a run does."""
    language: str | None = None
    """The emitter's name as a target of `tilec-opt -t`."""
    variants: Sequence[Backend] = ()
    """Back ends for chips of this family whose description is of another class. They share its dialects."""

    @property
    def family(self) -> str:
        return self.chips[0].family

    @abstractmethod
    def block_target(self, chip: Any, options: Any) -> BlockTarget[Any]:
        """What the shared tiler asks about blocks."""

    @abstractmethod
    def machine(self, run: Run) -> Machine[Any]:
        """A simulated chip, for one run."""

    def index_uses(self) -> IndexUses:
        """How kernels take counts and indices from tensors, so that random inputs are drawn in range."""
        from tilec.interpreter.indices import IndexUses

        return IndexUses()

    def fault_kinds(self) -> Sequence[str]:
        """The names that the option `allow` takes."""
        return ()

    def proved_free_of(self, warned: Collection[str]) -> list[str]:
        """For the verdict of `tilec check` on a program that passes with warnings of these kinds."""
        return []

    def estimate(self, function: FuncOp) -> Estimate:
        raise Error(f"the {self.family} back end has no cycle model", fix="name another chip as the target")

    def emit(self, function: FuncOp, options: Any) -> Mapping[str, str | bytes]:
        """Source for the vendor's toolchain, by file name."""
        raise Error(f"the {self.family} back end has nothing to emit", fix="name another chip as the target")

    def obstacle_to_emit(self, function: FuncOp, options: Any) -> Error | None:
        """Why `emit` would refuse a program that runs, if that is quickly seen. Compiling warns of it."""
        return None

    def precision(self, chip: Any, options: Any) -> Precision:
        """What `tilec run` must allow for when it compares results with NumPy's."""
        return Precision()


@cache
def backends() -> Mapping[str, Backend]:
    """The installed back ends by family, the default first."""
    found: dict[str, Backend] = {}
    # tilec's own come first, so that a faulty plug-in cannot displace one.
    for entry in sorted(entry_points(group="tilec.backends"), key=_rank):
        try:
            backend: Backend = entry.load()
            names = {
                backend.family,
                *(chip.name for each in (backend, *backend.variants) for chip in each.chips),
            }
        except Exception as cause:
            warn(f"the back end {entry.value} is left out, as it failed with {type(cause).__name__}: {cause}")
            continue
        if taken := names & {*found, *(chip.name for other in _with_variants(found) for chip in other.chips)}:
            warn(f"the back end {entry.value} is left out, as another has the name '{min(taken)}'")
        else:
            found[backend.family] = backend
    if DEFAULT_FAMILY not in found:
        raise Error("tilec's back ends are not installed", fix="install tilec again, with pip")
    return found


def all_backends() -> list[Backend]:
    """Each family's, followed by its variants."""
    return _with_variants(backends())


def _with_variants(families: Mapping[str, Backend]) -> list[Backend]:
    return [each for backend in families.values() for each in (backend, *backend.variants)]


def _rank(entry: Any) -> tuple[bool, bool, str]:
    return not entry.module.startswith("tilec."), entry.name != DEFAULT_FAMILY, entry.name


def backend_of(chip: Chip) -> Backend:
    if chip.family not in backends():
        raise Error(
            f"no back end is installed for the {chip.family} family",
            fix="name one in the entry-point group tilec.backends",
        )
    backend = backends()[chip.family]
    return next((each for each in backend.variants if isinstance(chip, type(each.chips[0]))), backend)
