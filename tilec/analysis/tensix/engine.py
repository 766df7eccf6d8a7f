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
from tilec.hardware.tensix import Format, TensixChip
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


class EngineState(NamedTuple):
    """The compute engine between two ops. A section of DST is a bit mask of its written slots."""

    dest: Format
    slots: int
    sections: int
    formats: tuple[str, ...] = ()
    """What each `Converter` is set to; empty before start-up."""
    mode: Mode | None = None
    vector_mode: Mode | None = None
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
        if isinstance(op, tensix.HwStartupOp) == bool(self.formats):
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
        match op:
            case tensix.VectorInitOp():
                return self._replace(vector_mode=Mode.of(type(op), op.fields(), value_of))
            case tensix.InitOp():
                self._check_undone(op, unless=op.UNINIT)
                return self._replace(mode=Mode.of(type(op), op.fields(), value_of))
            case tensix.UninitOp():
                self._check_undone(op, unless=type(op))
                return self._replace(mode=None)
            case tensix.PackOp() if self.mode and "width" in self.mode.init.declared_fields():
                self._check_undone(op, unless=None)
                return self._replace(mode=None) if self.mode.init.UNINIT else self
            case tensix.MathOp():
                needed = Mode.of(op.INIT, op.init_fields(), value_of)
                if problem := self._lacks_init(op, needed):
                    report(
                        Fault.MISSING_INIT(
                            problem, op, f"call {needed.init.name} before it, with the same arguments"
                        )
                    )
                    return (
                        self._replace(vector_mode=needed)
                        if isinstance(op, tensix.VectorOp)
                        else self._replace(mode=needed)
                    )
        return self

    def _check_undone(self, op: Operation, unless: type[tensix.UninitOp] | None) -> None:
        if self.mode and (uninit := self.mode.init.UNINIT) and uninit is not unless:
            message = f"{op.name} runs with {self.mode.init.name} still in force"
            report(Fault.MISSING_UNINIT(message, op, f"call {uninit.name} first"))

    def _lacks_init(self, op: tensix.MathOp, needed: Mode) -> str | None:
        mode = self.vector_mode if isinstance(op, tensix.VectorOp) else self.mode
        if mode is None or mode.init is not needed.init:
            found = "none" if mode is None else mode.init.name
            return f"{op.name} needs {needed.init.name}, but the init in force is {found}"
        prepared = dict(mode.fields)
        for name, value in needed.fields:
            if name in prepared and prepared[name] != value:
                return f"this needs {mode.init.name} with {name} {value}, but the one in force has {prepared[name]}"
        return None

    def _check_format(self, op: Operation, converter: Converter, buffer: cb.BufferOp) -> None:
        needed, current = format_of(buffer, converter), self.formats[list(Converter).index(converter)]
        direct = unpacks_to_dst(buffer) and converter is not Converter.PACK
        if needed != current:
            problem = f"holds {needed}, but {converter.value} is set to {current}"
            fix = f"call {RECONFIGS[converter].name} first"
        elif buffer.format is Format.I32:
            problem, fix = "holds i32, which is only for tables", "use a float format"
        elif buffer.page_size < buffer.format.tile_bytes and not _holds_rows(op, converter):
            problem = f"has pages of {buffer.page_size} bytes, but a tile has {buffer.format.tile_bytes}"
            fix = "leave out page_bytes"
        elif direct and isinstance(op, tensix.PairOp | tensix.ReduceOp):
            problem = "has unpack_to_dst, so it cannot feed the matrix unit"
            fix = "use a buffer without it, which may share this one's memory"
        elif direct and self.dest is not Format.F32:
            problem, fix = "has unpack_to_dst, but DST has 16 bits", "use dest f32"
        elif _broadcasts_row(op) and buffer.format is not Format.F32 and self.dest is Format.F32:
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
            if self.committed and not self.packing:
                return self._replace(packing=True)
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


def drives_engine(op: Operation) -> bool:
    return isinstance(op, tensix.ComputeOp) and not isinstance(op, tensix.ReadTileValueOp)


def operands_that_matter(op: tensix.ComputeOp) -> list[SSAValue]:
    """The operands on which `EngineState.after` depends: DST slots, and the width of a tilize."""
    if not any(isinstance(operand.type, IndexType) for operand in op.operands):
        return []
    amounts = [effect.first for effect in effects_of(op) if isinstance(effect, fx.Slots)]
    return [value for value in (*amounts, op.fields().get("width")) if isinstance(value, SSAValue)]


def _holds_rows(op: Operation, converter: Converter) -> bool:
    return isinstance(op, tensix.PackUntilizeBlockOp if converter is Converter.PACK else tensix.TilizeBlockOp)


def _broadcasts_row(op: Operation) -> bool:
    return isinstance(op, tensix.BroadcastOp) and op.broadcast is tensix.Broadcast.ROW
