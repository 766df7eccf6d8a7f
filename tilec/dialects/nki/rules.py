"""The rules that several instructions share."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from xdsl.dialects.builtin import IntegerType, f32
from xdsl.ir import SSAValue

from tilec.dialects.nki.attributes import (
    BITWISE,
    MODES,
    Engine,
    Memory,
    Operator,
    check_element_type,
    dimensions,
    element_of,
    extent,
    memory_of,
)
from tilec.dialects.nki.windows import Access, ViewOp
from tilec.hardware.nki import NeuronCore

if TYPE_CHECKING:
    from tilec.dialects.nki.keywords import Instruction

_ON_CHIP = (Memory.SBUF, Memory.PSUM)

_REACH: dict[Engine, tuple[Sequence[Memory], Sequence[Memory]]] = {
    Engine.TENSOR: ([Memory.SBUF], [Memory.PSUM]),
    Engine.VECTOR: (_ON_CHIP, _ON_CHIP),
    Engine.SCALAR: (_ON_CHIP, _ON_CHIP),
    Engine.GPSIMD: ([Memory.SBUF], [Memory.SBUF]),
    Engine.DMA: ([Memory.HBM, Memory.SBUF], [Memory.HBM, Memory.SBUF]),
}
"""The memories that each engine reads, and those that it writes."""

ENGINE_TITLES = {
    Engine.TENSOR: "the Tensor Engine",
    Engine.VECTOR: "the Vector Engine",
    Engine.SCALAR: "the Scalar Engine",
    Engine.GPSIMD: "the GpSimd Engine",
    Engine.DMA: "DMA",
}


def describe(value: SSAValue) -> str:
    return dimensions(extent(value))


def check_engine(op: Instruction) -> None:
    """The engine can run the instruction, and reaches the memory of each argument."""
    engine = op.runs_on
    if engine not in op.ENGINES:
        raise op.fault(
            "engine",
            f"{op.function} cannot run on {ENGINE_TITLES[engine]}",
            f"use engine={' or '.join(op.ENGINES)}",
        )
    for keyword, value in op.buffers.items():
        check_element_type(element_of(value))
        written, memory = keyword in op.OUTPUTS, memory_of(value)
        if memory in (reach := _REACH[engine][written]):
            continue
        mover = "dma_copy" if memory is Memory.HBM else "tensor_copy"
        staging = reach[0] if written and engine is Engine.TENSOR else Memory.SBUF
        raise op.fault(
            "memory-space",
            f"{keyword} of {op.function} ({describe(value)}) is in {memory.upper()}, but "
            f"{ENGINE_TITLES[engine]} {'writes' if written else 'reads'} only "
            + " and ".join(each.upper() for each in reach),
            f"write into a tile in {staging.upper()}, then move the result with {mover}"
            if written
            else f"{mover} it into SBUF first",
        )


def check_patterns(op: Instruction, chip: NeuronCore) -> None:
    """The engine can walk each argument. DMA walks any, and only it follows offsets."""
    views = {keyword: value.owner for keyword, value in op.buffers.items() if isinstance(value.owner, ViewOp)}
    if any(view.indirection for view in views.values()) != ("offsets" in op.buffers):
        raise op.fault(
            "missing-argument",
            f"{op.function} takes an indirect view and offsets together"
            if "offsets" in op.KEYWORDS
            else f"tilec has no indirect {op.function}",
            "give both to a dma_copy",
        )
    for keyword, value in op.buffers.items() if op.runs_on is not Engine.DMA else ():
        if (free := extent(value)[1]) > chip.free_elements:
            raise op.fault(
                "free-size",
                f"{keyword} of {op.function} has {free} free elements, "
                f"but an engine walks at most {chip.free_elements}",
                f"work on slices of at most {chip.free_elements}",
            )
        if keyword not in views:
            continue
        if (rank := len(Access.of(value).merged(1))) > chip.free_dimensions:
            raise op.fault(
                "free-size",
                f"{keyword} of {op.function} has {rank} free dimensions, "
                f"but an engine walks at most {chip.free_dimensions}",
                "loop over one of them",
            )
        step, count = views[keyword].pattern[0]
        if count > 1 and step != 1:
            raise op.fault(
                "start-partition",
                f"{keyword} of {op.function} steps by {step} partitions, but an engine takes consecutive ones",
                "gather them with dma_copy",
            )


def check_modes(op: Instruction) -> None:
    for keyword in MODES.keys() & op.properties.keys():
        if (mode := op.argument(keyword)) not in MODES[keyword]:
            fix = f"leave it out, or use {' or '.join(MODES[keyword])}"
            raise op.fault("operator", f"{keyword} cannot be {mode}", fix)


def check_type(op: Instruction, keyword: str, allowed: Sequence[str]) -> None:
    if str(element_type := element_of(op.buffers[keyword])) not in allowed:
        message = f"{keyword} of {op.function} cannot be {element_type}"
        raise op.fault("element-type", message, f"use {' or '.join(allowed)}")


def check_free(op: Instruction, keyword: str, sizes: range) -> None:
    """The argument has the partitions of `dst`, and one of `sizes` free elements."""
    value, partitions = op.buffers[keyword], extent(op.buffers["dst"])[0]
    check_extent(op, keyword, (partitions, extent(value)[1]), f"dst has {partitions} partitions")
    if extent(value)[1] not in sizes:
        multiple = f", and a multiple of {sizes.step}" * (sizes.step > 1)
        raise op.fault(
            "free-size",
            f"{keyword} of {op.function} has {extent(value)[1]} free elements",
            f"give it from {sizes[0]} to {sizes[-1]}{multiple}",
        )


def check_extent(op: Instruction, keyword: str, expected: tuple[int, int], reason: str) -> None:
    if extent(value := op.buffers[keyword]) != expected:
        raise op.fault(
            "shape-mismatch",
            f"{keyword} of {op.function} is {describe(value)}, but {reason}",
            f"make {keyword} {dimensions(expected)}",
        )


def check_elementwise(op: Instruction, *keywords: str) -> None:
    """These arguments have the extent of `dst`: no instruction broadcasts a full operand."""
    dst = op.buffers["dst"]
    for keyword in keywords:
        if extent(value := op.buffers[keyword]) == extent(dst):
            continue
        message = f"{keyword} of {op.function} is {describe(value)}, but dst is {describe(dst)}"
        if any(size not in (1, full) for size, full in zip(extent(value), extent(dst), strict=True)):
            raise op.fault("shape-mismatch", message, "use tiles or slices of one shape")
        raise op.fault(
            "implicit-broadcast",
            f"{message}, and nothing is broadcast implicitly",
            "pass a per-partition vector as the operand of tensor_scalar"
            if extent(value)[0] == extent(dst)[0]
            else "copy the row to every partition first, by nc_matmul with a stationary row of ones",
        )


def check_per_partition(op: Instruction, keyword: str, *, needs_f32: bool = True) -> None:
    """If the argument is a tile, it holds one value for each partition of `dst`."""
    if (value := op.buffers.get(keyword)) is None:
        return
    partitions = extent(op.buffers["dst"])[0]
    reason = f"it must hold one value for each of {partitions} partitions"
    check_extent(op, keyword, (partitions, 1), reason)
    if needs_f32 and (element_type := element_of(value)) != f32:
        raise op.fault(
            "element-type",
            f"{keyword} of {op.function} is {element_type}, but a per-partition operand must be f32",
            "widen it with tensor_copy",
        )


def check_same_type(op: Instruction, keyword: str) -> None:
    source, result = (element_of(op.buffers[each]) for each in (keyword, "dst"))
    if source != result:
        raise op.fault(
            "element-type",
            f"{op.function} cannot convert {source} to {result}",
            f"make dst {source}, and convert with tensor_copy",
        )


def check_one_in_psum(op: Instruction) -> None:
    if [memory_of(op.buffers[each]) for each in op.PAIRED if each in op.buffers] == [Memory.PSUM] * 2:
        raise op.fault(
            "memory-space",
            f"{' and '.join(op.PAIRED)} of {op.function} are both in PSUM, but only one may be",
            "tensor_copy one of them into SBUF first",
        )


def check_operator(op: Instruction, keyword: str, allowed: Sequence[Operator]) -> None:
    if (operator := op.argument(keyword)) is None:
        return
    if operator not in allowed:
        raise op.fault(
            "operator",
            f"{op.function} does not take {keyword}={operator}",
            f"use one of {', '.join(allowed)}",
        )
    for name, value in op.buffers.items() if operator in BITWISE else ():
        if not isinstance(element_type := element_of(value), IntegerType):
            raise op.fault(
                "element-type",
                f"{operator} works on integers, but {name} is {element_type}",
                "use integer tiles, or a logical operator",
            )


def check_together(op: Instruction, first: str, second: str) -> None:
    """Two optional arguments that mean nothing apart."""
    if (op.argument(first) is None) != (op.argument(second) is None):
        raise op.fault(
            "missing-argument",
            f"{op.function} takes {first} and {second} together",
            "give both of them",
        )


def check_transposed(op: Instruction, source: str) -> None:
    rows, columns = extent(op.buffers[source])
    check_extent(op, "dst", (columns, rows), f"{source} is {rows}x{columns}")
