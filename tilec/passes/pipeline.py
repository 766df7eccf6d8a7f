"""Pipelines as values, and the one that takes any program to a target."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field, replace

from xdsl.context import Context
from xdsl.dialects import func
from xdsl.dialects.builtin import ModuleOp, TensorType
from xdsl.ir import Operation
from xdsl.passes import ModulePass

from tilec.dialects.config import chip_of
from tilec.dialects.tile import DispatchOp
from tilec.hardware.chip import REFERENCE, Chip
from tilec.ir.rewriting import ops_in
from tilec.ir.verify import Verifier
from tilec.passes.configure import Configure, TakesOptions, needs_lowering
from tilec.passes.registry import all_passes
from tilec.passes.tile import LOWERING
from tilec.support.backend import backend_of
from tilec.support.diagnostics import Error, Note, suggest
from tilec.support.progress import show_step


class PassFailure(Error):
    """A pass crashed or left ill-formed IR: a fault in the pass, not in the program."""

    def __init__(self, failed: ModulePass, cause: Exception, before: ModuleOp) -> None:
        if isinstance(cause, Error):
            problem, at = f"left ill-formed IR: {cause.message}", cause.position
        else:
            problem, at = f"failed with {type(cause).__name__}: {cause}", None
        notes = [Note(f"the IR before '{failed.name}' was:\n{before!s}")]
        super().__init__(f"pass '{failed.name}' {problem}", at, kind="pass-failure", notes=notes)


def make_passes(names: Iterable[str]) -> tuple[ModulePass, ...]:
    loaders = all_passes()
    return tuple(loaders[name]()() for name in names)


def run_passes(
    passes: Iterable[ModulePass], context: Context, module: ModuleOp, verify_each: bool = True
) -> None:
    """Apply passes to a valid module, verifying what each has changed."""
    original, done, verifier, changed = module.clone(), list[ModulePass](), Verifier(module), False
    if verify_each:
        verifier.assume_valid()

    def failure(cause: Exception) -> PassFailure:
        # Replaying is cheaper than keeping a copy of the IR before every pass that succeeds.
        for earlier in done[:-1]:
            earlier.apply(context, original)
        return PassFailure(done[-1], cause, original)

    for each in (passes := list(passes)):
        show_step("compiling", each.name, len(done) / len(passes))
        done.append(each)
        try:
            each.apply(context, module)
        except (Error, MemoryError):
            raise
        except Exception as cause:
            raise failure(cause) from cause
        try:
            changed |= verify_each and verifier.verify()
        except Error as cause:
            raise failure(cause) from cause
    if changed:
        verifier.verify_all()


@dataclass(frozen=True)
class Pipeline:
    """The passes that take a program to one chip. Each change returns a new pipeline."""

    chip: Chip
    passes: tuple[ModulePass, ...]
    _lowering: frozenset[str] = field(default=frozenset(), repr=False)
    _checks: frozenset[str] = field(default=frozenset(), repr=False)

    @staticmethod
    def default(chip: Chip) -> Pipeline:
        backend = backend_of(chip)
        names = () if chip.family == REFERENCE.family else (*LOWERING, *backend.passes)
        lowering = frozenset(names) - {*backend.finishing, *backend.checks}
        return Pipeline(chip, make_passes(names), lowering, frozenset(backend.checks))

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(each.name for each in self.passes)

    def __str__(self) -> str:
        return ",".join(self.names)

    def insert_before(self, name: str, *passes: ModulePass) -> Pipeline:
        return self._splice(self._find(name), 0, passes)

    def insert_after(self, name: str, *passes: ModulePass) -> Pipeline:
        return self._splice(self._find(name) + 1, 0, passes)

    def append(self, *passes: ModulePass) -> Pipeline:
        """Run `passes` on the lowered IR, ahead of the checks that end the pipeline."""
        checks = (at for at, name in enumerate(self.names) if name in self._checks)
        return self._splice(next(checks, len(self.passes)), 0, passes)

    def without(self, name: str) -> Pipeline:
        return self._splice(self._find(name), 1, ())

    def _find(self, name: str) -> int:
        if name not in self.names:
            raise Error(f"this pipeline has no pass '{name}'", fix=suggest(name, self.names))
        return self.names.index(name)

    def _splice(self, at: int, removed: int, inserted: tuple[ModulePass, ...]) -> Pipeline:
        for each in inserted:
            if not isinstance(each, ModulePass):
                raise Error(f"{each!r} is not a pass", fix="give an instance of a ModulePass subclass")
        return replace(self, passes=(*self.passes[:at], *inserted, *self.passes[at + removed :]))

    def apply(self, context: Context, module: ModuleOp, *, checks: bool = True) -> None:
        """Run the passes. IR that is lowered already skips the lowering, so it is checked as it was written."""
        skipped = {*(() if needs_lowering(module) else self._lowering), *(() if checks else self._checks)}
        run_passes((each for each in self.passes if each.name not in skipped), context, module)


def import_foreign_ops(context: Context, module: ModuleOp) -> None:
    """Inline calls, and convert linalg and what comes with it to `tile`."""
    if ops_in(module, func.CallOp) or (ops_in(module, DispatchOp) and needs_lowering(module)):
        run_passes(make_passes(["tile-inline-calls"]), context, module)
    if any(op.dialect_name() in ("linalg", "tensor") or _is_tensor_arithmetic(op) for op in module.walk()):
        run_passes(make_passes(["convert-linalg-to-tile"]), context, module)


def _is_tensor_arithmetic(op: Operation) -> bool:
    return op.dialect_name() in ("arith", "math") and any(isinstance(t, TensorType) for t in op.result_types)


@dataclass(frozen=True)
class Lower(TakesOptions):
    """The whole lowering, from any level to a target's checked IR."""

    name = "tilec-lower"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        Configure(self.target, self.options).apply(ctx, op)
        import_foreign_ops(ctx, op)
        Pipeline.default(chip_of(op, Chip)).apply(ctx, op, checks=self.options.get("verify", True))
