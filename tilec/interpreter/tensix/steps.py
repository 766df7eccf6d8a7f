"""What the rules of the compute ops share.

A rule takes an op and its program's matrix unit, and returns the step that runs it. A step is called with the
registers, then the L1 that the op touches, then the fields that `compute.RULES` lists for it. It only routes tiles.
All that it computes is in a `Function`, made once, so that a recording can tell which calls to make as one.
"""

from __future__ import annotations

from collections.abc import Callable

import numpy as np
from xdsl.ir import SSAValue

from tilec.analysis.tensix.engine_effects import unpacks_to_dst
from tilec.dialects import tensix
from tilec.dialects.cb import buffer_of
from tilec.hardware.formats import (
    ALL_BITS,
    plain,
)
from tilec.hardware.tensix import Format
from tilec.interpreter.tensix.dst import Registers
from tilec.interpreter.tensix.matrix_unit import MatrixUnit
from tilec.interpreter.tensix.tiles import (
    Block,
    Function,
)
from tilec.support.diagnostics import Error

Step = Callable[..., None]


def unpacking(buffer: SSAValue, unit: MatrixUnit) -> tuple[Format, int]:
    """A buffer's format, and the bits of fraction that reach DST."""
    memory = buffer_of(buffer)
    return memory.format, ALL_BITS if unpacks_to_dst(memory) else unit.source_bits(memory.format)


def in_dst(block: Block, bits: int, unit: MatrixUnit) -> Block:
    """From a source register, the way into a 32-bit DST is to add zero."""
    if bits == ALL_BITS or unit.dest is not Format.F32 or block.values.dtype != np.float32:
        return block
    return Block(plain(block.values), block.undefined)


def check_held(op: tensix.ComputeOp, block: Block, format: Format) -> None:
    dtype = block.values.dtype
    is_integer = dtype.kind in "iu" or dtype == np.float64  # which only a run of unlike slots has
    if (
        is_integer != format.is_integer
        or dtype == np.float64
        or (is_integer and 8 * dtype.itemsize != format.bits)
    ):
        problem = f"the interpreter does not model what this does to {dtype} in DST, as it expects {format}"
        raise Error(problem, at=op, fix="convert the slots with tensix.typecast first")


def on_slots(function: Function, count: int, by_packer: bool = False) -> Step:
    def step(registers: Registers, dst: int) -> None:
        section = registers.committed[0] if by_packer else registers.math
        tiles = registers.path.tiles(function, count, registers.read(section, dst, count))
        section.update(enumerate(tiles, dst))

    return step
