"""The events of the compute engine's ops, with their costs."""

from __future__ import annotations

import math
from collections.abc import Callable

from xdsl.ir import Operation, SSAValue

from tilec.analysis.tensix import effects as fx
from tilec.analysis.tensix.cycles import events as ev
from tilec.analysis.tensix.cycles import rates
from tilec.analysis.tensix.cycles.routines import vector_cycles
from tilec.dialects import tensix
from tilec.dialects.cb import buffer_of
from tilec.hardware.tensix import TILE, Format
from tilec.hardware.tensix_timing import Timing

Numbers = Callable[[fx.Amount], int]
"""The value of each amount in one execution of an op."""


class EngineCosts:
    def __init__(self, program: tensix.ProgramOp, timing: Timing) -> None:
        self.timing, self.fidelity, self.dest = timing, program.fidelity, program.dest

    def events_of(self, op: tensix.ComputeOp, number: Numbers) -> ev.Trace:
        """Nothing, for an op whose effects say all."""
        timing, call = self.timing, math.ceil(self.timing.call_cycles)
        match op:
            case tensix.MatmulBlockOp():
                shape = op.rows, op.columns, op.depth
                stream = rates.matmul_stream(timing, self.fidelity, shape, _format(op.lhs), _format(op.rhs))
                return (_math(op, stream, macs=math.prod(shape) * TILE**3),)
            case tensix.BinaryOp():
                return (self._passes(op, op.count, op.function is tensix.Arithmetic.MUL, op.lhs, op.rhs),)
            case tensix.BinaryDstOp():
                # Moving the slot to a source register takes as long as unpacking a tile.
                return (self._passes(op, op.count, op.function is tensix.Arithmetic.MUL, op.input, op.input),)
            case tensix.ReduceOp(fast=False):
                return (self._passes(op, op.count, op.pool is tensix.Pool.SUM, op.input, op.scaler),)
            case tensix.UnaryOp():
                return (_math(op, rates.copy_stream(timing, _format(op.input), op.count)),)
            case tensix.TransposeDstOp():
                return (ev.Math(op, 0, math.ceil(2 * rates.copy_stream(timing, self.dest, op.count).cycles)),)
            case tensix.VectorOp():
                cycles = math.ceil(vector_cycles(timing, op, self.dest))
                return (ev.Issued(op, cycles) if op.manner.packer else ev.Math(op, 0, cycles),)
            case tensix.PackOp():
                tiles = op.rows * op.count
                return (ev.Pack(op, math.ceil(tiles * rates.pack_cycles(timing, _format(op.output)))),)
            case tensix.PackRowsOp():
                _, pack = rates.relayout_cycles(timing.untilize_cycles, self.dest, _format(op.output))
                return (ev.Pack(op, math.ceil(op.rows * op.width * pack)),)
            case tensix.TilizeBlockOp():
                return ev.repeated(op, number(op.width), self._section(op, timing.tilize_cycles, 1))
            case tensix.PackUntilizeBlockOp():
                return self._section(op, timing.untilize_cycles, op.width)
            case (
                tensix.ReconfigPackOp() | tensix.PackReluOp() | tensix.PackMaskOp() | tensix.PackRowsInitOp()
            ):
                return (ev.Issued(op, call),)
            case tensix.PackL1AccOp():
                return ev.Pack(op, call), ev.Accumulate(op, bool(number(op.enabled)))
            case tensix.TileRegsAcquireOp():
                return ev.Handover(op, fx.Handover.ACQUIRE), ev.Math(op, 0, call)
            case tensix.VectorInitOp():
                return (ev.Issued(op, call) if op.fields().get("packer") else ev.Math(op, 0, call),)
            case tensix.InitOp() | tensix.UninitOp() | tensix.ReconfigOp() | tensix.HwStartupOp():
                return (ev.Math(op, call, call),)
            case _:
                return ()

    def _passes(self, op: Operation, count: int, multiplies: bool, *buffers: SSAValue) -> ev.Math:
        timing, passes = self.timing, self.fidelity.phases if multiplies else 1
        unpack = rates.unpack_cycles(timing, *(_format(buffer).tile_bytes for buffer in buffers))
        return _math(op, rates.stream(timing, count * unpack, count * passes * timing.elementwise_cycles))

    def _section(
        self, op: tensix.TilizeBlockOp | tensix.PackUntilizeBlockOp, measured: tuple[float, float], tiles: int
    ) -> ev.Trace:
        """One use of DST by an op that acquires and releases it by itself."""
        unpack, pack = rates.relayout_cycles(measured, _format(op.input), _format(op.output))
        copy = _math(op, rates.stream(self.timing, tiles * unpack, tiles * self.timing.elementwise_cycles))
        acquire, commit, wait, release = (ev.Handover(op, step) for step in fx.Handover)
        return acquire, copy, commit, wait, ev.Pack(op, math.ceil(tiles * pack)), release


def _format(buffer: SSAValue) -> Format:
    return buffer_of(buffer).format


def _math(op: Operation, stream: rates.Stream, macs: int = 0) -> ev.Math:
    return ev.Math(op, math.ceil(stream.unpack), math.ceil(stream.math), macs)
