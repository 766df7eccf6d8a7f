"""The rules of the compute engine: start-up, inits, data formats, and the hand-over of DST.

The state is an immutable value with few variants, so a proof can run a loop to a fixed point and
the interpreter can remember each step.
"""

from __future__ import annotations

from collections.abc import Callable, Hashable
from typing import Any, NamedTuple

from xdsl.dialects.builtin import IndexType
from xdsl.ir import Operation, SSAValue

from tilec.analysis.tensix import effects as fx
from tilec.analysis.tensix.effects import Converter, Handover, Use
from tilec.analysis.tensix.engine_effects import RECONFIGS, unpacks_to_dst
from tilec.analysis.tensix.faults import Fault, name_of
from tilec.analysis.tensix.semantics import effects_of
from tilec.dialects import cb, tensix
from tilec.dialects.tensix.functions import PLAIN
from tilec.hardware.tensix import Format, TensixChip
from tilec.support.diagnostics import Error
from tilec.support.findings import report

ValueOf = Callable[[SSAValue], Any]


def format_of(buffer: cb.BufferOp, converter: Converter = Converter.SRCA) -> str:
    """What a converter must be set to for `buffer`. Buffers that agree in this need no reconfiguration."""
    direct = unpacks_to_dst(buffer) and converter is not Converter.PACK
    return f"{buffer.format} with unpack_to_dst" if direct else str(buffer.format)


class Mode(NamedTuple):
    """An init as the ops after it see it."""

    init: type[tensix.InitOp]
    fields: tuple[tuple[str, Hashable], ...]

    @classmethod
    def of(cls, init: type[tensix.InitOp], fields: dict[str, Any], value_of: ValueOf) -> Mode:
        def plain(name: str, value: Any) -> Hashable:
            if not isinstance(value, SSAValue):
                return value
            if isinstance(value.owner, cb.BufferOp):
                return format_of(value.owner, Converter.PACK if name == "output" else Converter.SRCA)
            return value_of(value)

        return cls(init, tuple((name, plain(name, value)) for name, value in fields.items()))

    @property
    def is_fast(self) -> bool:
        return ("fast", True) in self.fields

    @property
    def is_plain(self) -> bool:
        return self.init is tensix.SfpuInitOp and dict(self.fields)["function"] in PLAIN

    @property
    def outlasts_plain(self) -> bool:
        """Approximations keep tables in the vector unit's working registers, and so may an opaque routine."""
        return self.init is not tensix.OpaqueInitOp and ("approximate", True) not in self.fields

    @property
    def lingers(self) -> bool:
        """Whether the next init leaves some of this one in force, a reduction's mask apart."""
        return self.is_fast or self.init not in (tensix.BroadcastInitOp, tensix.ReduceInitOp)


class Mask(NamedTuple):
    """The packer zeroes all but the result of a reduction."""

    along: tensix.Along
    is_implied: bool
    """Whether a reduction's init set it."""
    is_used: bool = False
    """Whether a reduction has run since the last release of DST."""


class EngineState(NamedTuple):
    """The compute engine between two ops. A section of DST is a bit mask of its written slots."""

    dest: Format
    slots: int
    sections: int
    formats: tuple[str, ...] = ()
    """What each `Converter` is set to; empty before start-up."""
    mode: Mode | None = None
    vector_mode: Mode | None = None
    packers_vector_mode: Mode | None = None
    rows_mode: Mode | None = None
    mask: Mask | None = None
    acquired: int | None = None
    committed: tuple[int, ...] = ()
    packing: bool = False
    """Whether the packer has waited for the first committed section."""

    @classmethod
    def at_start(cls, program: tensix.ProgramOp, chip: TensixChip) -> EngineState:
        return cls(
            program.dest, chip.dst_tiles(program.dest, program.full_sync), 1 if program.full_sync else 2
        )

    def after(self, op: Operation, value_of: ValueOf) -> EngineState:
        """The state after `op`, or else a fault.

        `value_of` is asked only for `operands_that_matter`. It must give integers for DST slots; a
        tilize's width may be any symbol that compares equal when the widths are.
        """
        if not drives_engine(op):
            return self
        if isinstance(op, tensix.HwStartupOp) == bool(self.formats) and not isinstance(
            op, tensix.VectorInitOp
        ):
            fault = "a second time" if self.formats else f"after {op.name}, or never"
            raise Fault.STARTUP(f"{tensix.HwStartupOp.name} runs {fault}", op, "call it once, first")
        state = self._with_mode(op, value_of)
        for effect in effects_of(op):
            match effect:
                case fx.Configure(converter, buffer):
                    formats = list(state.formats or [""] * len(Converter))
                    formats[list(Converter).index(converter)] = format_of(buffer, converter)
                    state = state._replace(formats=tuple(formats))
                case fx.Convert(converter, buffer):
                    state._check_format(op, converter, buffer)
                case Handover():
                    state = state._handed_over(op, effect)
                case fx.Slots():
                    state = state._using(op, effect, fx.evaluate(effect.first, value_of))
        return state

    def check_finished(self, kernel: tensix.KernelOp) -> None:
        if self.acquired is not None or self.committed:
            missing = "committed" if self.acquired is not None else "released"
            fix = "follow each tile_regs_acquire by a commit, a wait and a release"
            report(
                Fault.DST_ORDER(f"the kernel ends with a section of DST that is not {missing}", kernel, fix)
            )

    def _with_mode(self, op: Operation, value_of: ValueOf) -> EngineState:
        state = self._for_packing(op) if isinstance(op, _PACKS) else self
        match op:
            case tensix.InitOp():
                modes = _modes_of(op, type(op), op.fields(), value_of)
                if "mode" in modes:
                    _check_undone(op, self.mode, unless=op.UNINIT)
                mask = Mask(op.along, is_implied=True) if isinstance(op, tensix.ReduceInitOp) else self.mask
                return self._with(modes)._replace(mask=mask)
            case tensix.PackMaskOp():
                return self._replace(mask=Mask(op.along, is_implied=False))
            case tensix.UninitOp():
                return self._undone(op)
            case tensix.MathOp():
                modes = _modes_of(op, op.init_kind(), op.init_fields(), value_of)
                for unit, needed in reversed(modes.items()):
                    if problem := _lacks_init(op, needed, getattr(self, unit)):
                        fix = f"call {op.init_kind().name} before it, with the same arguments"
                        report(Fault.MISSING_INIT(problem, op, fix))
                        return state._replace(**modes)
                    if needed.is_plain:
                        return state._with(modes)
        if state.mask and isinstance(op, tensix.ReduceOp | tensix.TileRegsReleaseOp):
            return state._replace(mask=state.mask._replace(is_used=isinstance(op, tensix.ReduceOp)))
        return state

    def _with(self, modes: dict[str, Any]) -> EngineState:
        kept = {
            unit
            for unit, new in modes.items()
            if new.is_plain and (old := getattr(self, unit)) and old.outlasts_plain
        }
        return self._replace(**{unit: mode for unit, mode in modes.items() if unit not in kept})

    def _undone(self, op: tensix.UninitOp) -> EngineState:
        state, mode = self, self.mode
        if isinstance(op, tensix.ReduceUninitOp):
            state = self._replace(mask=None)
        elif isinstance(op, tensix.PackUntilizeUninitOp):
            state = self._replace(rows_mode=None)
        # Only a tilize's uninit resets the unpacker whatever its mode.
        if mode and (mode.init.UNINIT is type(op) or isinstance(op, tensix.TilizeUninitOp)):
            _check_undone(op, mode, unless=type(op) if getattr(op, "fast", False) == mode.is_fast else None)
            return state._replace(mode=None)
        return state

    def _for_packing(self, op: Operation) -> EngineState:
        """Other ops may run under a reduction's mask, but only a reduction's result may be packed."""
        state, init = self, self.mode and self.mode.init
        if self.mask and self.mask.is_implied and not self.mask.is_used and init is not tensix.ReduceInitOp:
            report(_still_in_force(op, tensix.ReduceInitOp.name, tensix.ReduceUninitOp.name))
            state = state._replace(mask=None)
        if self.rows_mode and not _holds_rows(op, Converter.PACK):
            report(_still_in_force(op, "an untilize's init", tensix.PackUntilizeUninitOp.name))
            state = state._replace(rows_mode=None)
        if init is tensix.TilizeInitOp and isinstance(op, tensix.PackOp):
            _check_undone(op, self.mode, unless=None)
            state = state._replace(mode=None)
        return state

    def _check_format(self, op: Operation, converter: Converter, buffer: cb.BufferOp) -> None:
        needed, current = format_of(buffer, converter), self.formats[list(Converter).index(converter)]
        direct = unpacks_to_dst(buffer) and converter is not Converter.PACK
        if needed != current:
            problem = f"holds {needed}, but {converter.value} is set to {current}"
            fix = f"call {RECONFIGS[converter].name} first"
        elif buffer.format.is_integer and converter is not Converter.PACK and _does_arithmetic(op):
            problem = f"holds {buffer.format}, but the matrix unit computes with floats"
            fix = "copy it to DST, and use tensix.typecast"
        elif buffer.format.is_integer and buffer.format is not Format.U16 and self.dest is not Format.F32:
            problem, fix = f"holds {buffer.format}, but DST has 16 bits", "use dest f32"
        elif buffer.page_size < buffer.format.tile_bytes and not _holds_rows(op, converter):
            problem = f"has pages of {buffer.page_size} bytes, but a tile has {buffer.format.tile_bytes}"
            fix = "leave out page_bytes"
        elif direct and _does_arithmetic(op):
            problem = "has unpack_to_dst, so it cannot feed the matrix unit"
            fix = "use a buffer without it, which may share this one's memory"
        elif direct and self.dest is not Format.F32:
            problem, fix = "has unpack_to_dst, but DST has 16 bits", "use dest f32"
        elif _broadcasts_row(op) and buffer.format.bits < 32 and self.dest is Format.F32:
            problem = f"holds {buffer.format}, whose rows broadcast as zeros into a 32-bit DST"
            fix = "widen it to f32 first, or add it to zeros with tensix.binary"
        else:
            return
        report(Fault.WRONG_FORMAT(f"{name_of(buffer)} {problem}", op, fix))

    def _handed_over(self, op: Operation, step: Handover) -> EngineState:
        if (
            isinstance(op, tensix.MathOp)
            and step is Handover.ACQUIRE
            and (self.acquired is not None or self.committed)
        ):
            problem = "needs DST to itself, but a section is not released"
        elif step is Handover.ACQUIRE:
            if self.acquired is None and len(self.committed) < self.sections:
                return self._replace(acquired=0)
            problem = (
                "finds no section free" if self.acquired is None else "comes before the last is committed"
            )
        elif step is Handover.COMMIT:
            if self.acquired is not None:
                return self._replace(acquired=None, committed=(*self.committed, self.acquired))
            problem = "has no acquired section to commit"
        elif step is Handover.WAIT:
            # The packer only waits until some section is committed, so it may do so again, or early.
            if self.committed and (not self.packing or len(self.committed) == 1):
                return self._replace(packing=True)
            if not self.committed and self.acquired is not None and _commit_follows(op):
                return self
            problem = (
                "comes before the last is released"
                if self.packing
                else "has no committed section to wait for"
            )
        elif self.packing:
            return self._replace(packing=False, committed=self.committed[1:])
        else:
            problem = "has no awaited section to release"
        raise Fault.DST_ORDER(f"{op.name} {problem}", op, _DST_ORDER)

    def _using(self, op: Operation, slots: fx.Slots, first: int) -> EngineState:
        last = first + (slots.count - 1) * slots.step
        if first < 0 or last >= self.slots:
            wider = ", or dest bf16" if self.dest is Format.F32 else ""
            message = f"this uses DST slot {min(first, 0) or last}, but a section holds {self.slots} {self.dest} tiles"
            raise Fault.DST_OVERFLOW(message, op, f"use smaller blocks{wider}")
        if slots.use is Use.PACK:
            if not self.packing:
                raise Fault.DST_ORDER(f"{op.name} runs without a tile_regs_wait", op, _DST_ORDER)
            return self
        if self.acquired is None:
            raise Fault.DST_ORDER(f"{op.name} runs without an acquired section of DST", op, _DST_ORDER)
        used = sum({1 << first + index * slots.step for index in range(slots.count)})
        if slots.use is Use.READ and (missing := used & ~self.acquired):
            message = f"the vector unit reads DST slot {missing.bit_length() - 1}, which nothing has written"
            raise Fault.DST_UNDEFINED(message, op, "copy or fill a tile there after the acquire")
        if slots.use is Use.WRITE_EMPTY and (live := used & self.acquired):
            message = f"DST slot {live.bit_length() - 1} is in use, and the matrix unit may add to it"
            report(Fault.DST_REUSE(message, op, "use an empty slot"))
        return self._replace(acquired=self.acquired | used)


_DST_ORDER = "keep the order: acquire, math, commit, wait, pack, release"


_PACKS = tensix.PackOp | tensix.PackRowsOp | tensix.PackUntilizeBlockOp | tensix.TilizeBlockOp


def _modes_of(
    op: Operation, init: type[tensix.InitOp], fields: dict[str, Any], value_of: ValueOf
) -> dict[str, Any]:
    """The `Mode` that an init sets, or that an op needs, in each field of `EngineState`."""
    if init is tensix.PackUntilizeInitOp:
        copy = Mode.of(tensix.CopyInitOp, {"input": fields.pop("input")}, value_of)
        return {"mode": copy, "rows_mode": Mode.of(tensix.PackRowsInitOp, fields, value_of)}
    if issubclass(init, tensix.VectorInitOp):
        unit = "packers_vector_mode" if getattr(op, "packer", False) else "vector_mode"
    else:
        unit = "rows_mode" if init is tensix.PackRowsInitOp else "mode"
    return {unit: Mode.of(init, fields, value_of)}


def _lacks_init(op: tensix.MathOp, needed: Mode, mode: Mode | None) -> str | None:
    if mode and isinstance(op, tensix.VectorOp) and op.takes_any_init:
        return None
    if mode is None or mode.init is not needed.init:
        found = "none" if mode is None else mode.init.name
        return f"{op.name} needs {op.init_kind().name}, but the init in force is {found}"
    prepared = dict(mode.fields)
    for name, value in needed.fields:
        if name in prepared and prepared[name] != value:
            return f"this needs {op.init_kind().name} with {name} {value}, but the one in force has {prepared[name]}"
    return None


def _check_undone(op: Operation, mode: Mode | None, unless: type[tensix.UninitOp] | None) -> None:
    if mode and mode.lingers and (uninit := mode.init.UNINIT) and uninit is not unless:
        report(_still_in_force(op, mode.init.name, uninit.name + " fast" * mode.is_fast))


def _still_in_force(op: Operation, init: str, uninit: str) -> Error:
    return Fault.MISSING_UNINIT(f"{op.name} runs with {init} still in force", op, f"call {uninit} first")


def _commit_follows(wait: Operation) -> bool:
    """Whether math reaches its commit with nothing from the packer, which is blocked until then."""
    op = wait.next_op
    while op is not None and not isinstance(op, tensix.TileRegsCommitOp):
        if any(isinstance(inner, cb.EndOp | cb.ReadEntryOp | tensix.ReadTileValueOp) for inner in op.walk()):
            return False
        op = op.next_op
    return op is not None


def drives_engine(op: Operation) -> bool:
    return isinstance(op, tensix.ComputeOp) and not isinstance(op, tensix.ReadTileValueOp)


def operands_that_matter(op: tensix.ComputeOp) -> list[SSAValue]:
    """The operands on which `EngineState.after` depends: DST slots, and the width of a tilize."""
    if not any(isinstance(operand.type, IndexType) for operand in op.operands):
        return []
    amounts = [effect.first for effect in effects_of(op) if isinstance(effect, fx.Slots)]
    return [value for value in (*amounts, op.fields().get("width")) if isinstance(value, SSAValue)]


def _holds_rows(op: Operation, converter: Converter) -> bool:
    if converter is Converter.PACK:
        return isinstance(op, tensix.PackUntilizeBlockOp | tensix.PackRowsOp)
    return isinstance(op, tensix.TilizeBlockOp)


def _does_arithmetic(op: Operation) -> bool:
    return isinstance(op, tensix.PairOp | tensix.ReduceOp | tensix.BinaryDstOp)


def _broadcasts_row(op: Operation) -> bool:
    return isinstance(op, tensix.BroadcastOp) and op.broadcast is tensix.Broadcast.ROW
