"""What the body of a launch may hold. Back ends rely on these rules, so they are checked once, here."""

from __future__ import annotations

from xdsl.dialects import scf
from xdsl.dialects.builtin import TensorType
from xdsl.ir import Operation, SSAValue

from tilec.dialects.tile.base import TensorOp
from tilec.dialects.tile.composites import GeluOp
from tilec.dialects.tile.contractions import MatmulOp, ReduceOp
from tilec.dialects.tile.elementwise import BinaryOp, CastOp, CompareOp, SelectOp, UnaryOp
from tilec.dialects.tile.memory import AllocOp, FreeOp, IndexedOp, ViewOp
from tilec.dialects.tile.origins import Counters, extreme_origins
from tilec.dialects.tile.shapes import BroadcastOp, TransposeOp
from tilec.dialects.tile.sources import AccumulatorOp, FillOp, IotaOp
from tilec.dialects.tile.types import compute_type, element_of, layout_of, shape_of
from tilec.support.diagnostics import Error, located

_ARITHMETIC = (UnaryOp, BinaryOp, CompareOp, SelectOp)
_PRIMITIVES = (*_ARITHMETIC, FillOp, IotaOp, CastOp, BroadcastOp, TransposeOp, ReduceOp, MatmulOp)
_LOOP_BOUNDS = 3


def verify_blocks(launch: Operation, counters: Counters) -> None:
    _check_origins(launch, counters)
    sums: set[SSAValue] = set()
    for op in launch.walk():
        if op.dialect_name() not in ("tile", "scf"):
            continue
        with located(op):
            _check_operands(op, launch)
            if isinstance(op, TensorOp | AllocOp | ViewOp | FreeOp):
                _check_primitive(op)
            elif isinstance(op, scf.IfOp) and any(isinstance(type, TensorType) for type in op.result_types):
                raise Error(
                    "an scf.if cannot give a block", fix="store inside its branches, or use tile.select"
                )
            if isinstance(op, AccumulatorOp):
                sums.update(partial_sums(op.result))
            elif isinstance(op, MatmulOp) and op.into is not None and op.into not in sums:
                raise Error(
                    "`into` must continue a chain that starts at a tile.accumulator",
                    fix="add any other block to the product with tile.add",
                )


def _check_origins(launch: Operation, counters: Counters) -> None:
    """In flat memory, an origin past one axis would only reach into the next row or batch."""
    for access, axis, start in extreme_origins(launch, counters):
        if start not in range(length := shape_of(access.tensor)[axis]):
            raise Error(
                f"{access.name} starts at {start} on axis {axis}, which has {length} elements",
                access,
                fix="keep the origin inside the tensor, for every item and every iteration",
                kind="out-of-bounds",
            )


def _check_operands(op: Operation, launch: Operation) -> None:
    for operand in op.operands[isinstance(op, IndexedOp) :]:
        if isinstance(operand.type, TensorType) and not launch.is_ancestor(operand.owner):
            raise Error(f"{op.name} uses a DRAM tensor inside a launch", fix="tile.load a block of it")
    if isinstance(op, IndexedOp) and launch.is_ancestor(op.tensor.owner):
        raise Error(
            f"{op.name} works on a tensor in DRAM, not on a block", fix="use one from outside the launch"
        )


def _check_primitive(op: Operation) -> None:
    if not isinstance(op, _PRIMITIVES) or isinstance(op, GeluOp):
        raise Error(f"{op.name} is not a block primitive", fix="use it outside the launch, or spell it out")
    if len(op.shape) != 2 or layout_of(op.result) is not None:
        raise Error(f"a block has two axes and no layout, but this is {op.result.type}", fix="keep unit axes")
    if isinstance(op, ReduceOp) and op.kind.data not in ("sum", "max"):
        raise Error(f"blocks have no '{op.kind.data}' reduction", fix="build it from sum or max")
    if isinstance(op, TransposeOp) and op.permutation != (1, 0):
        raise Error("this transpose does nothing", fix="remove it")
    if isinstance(op, MatmulOp) and element_of(op.lhs) != element_of(op.rhs):
        raise Error("a matmul of blocks takes operands of one type", fix="convert one with tile.cast")
    if isinstance(op, _ARITHMETIC) and any(operand.type != op.result.type for operand in op.operands):
        raise Error(
            f"on blocks, {op.name} takes and gives one shape and one element type",
            fix="use tile.broadcast and tile.cast",
        )
    element = element_of(op.result)
    if isinstance(op, (*_ARITHMETIC, ReduceOp, MatmulOp)) and element != compute_type(element):
        raise Error(f"blocks are not computed in {element}", fix=f"tile.cast them to {compute_type(element)}")


def partial_sums(start: SSAValue) -> list[SSAValue]:
    """The successive values of the accumulator `start`. The last must be in the same block as the first."""
    sums, current, loops = [], start, list[tuple[scf.ForOp, int]]()
    while True:
        sums.append(current)
        continuing = [use for use in current.uses if _continues(use.operation, use.index, loops)]
        if not continuing and not loops:
            return sums
        if not (
            continuing and current.has_one_use() and continuing[0].operation.parent is _block_of(current)
        ):
            raise Error(
                "until its chain ends, an accumulator is used once: by the next matmul, or to carry it",
                current,
                fix="use only the chain's last result, and carry it through each loop as an iter_arg",
            )
        user, position = continuing[0].operation, continuing[0].index
        if isinstance(user, scf.ForOp):
            loops.append((user, position := position - _LOOP_BOUNDS))
            current = user.body.block.args[position + 1]
        elif isinstance(user, scf.YieldOp):
            current = loops.pop()[0].results[position]
        else:
            current = user.results[0]


def _continues(user: Operation, position: int, loops: list[tuple[scf.ForOp, int]]) -> bool:
    if isinstance(user, scf.YieldOp):
        return bool(loops) and loops[-1] == (user.parent_op(), position)
    if isinstance(user, scf.ForOp):
        carried = user.body.block.args[position - _LOOP_BOUNDS + 1]
        return any(_continues(use.operation, use.index, []) for use in carried.uses)
    return isinstance(user, MatmulOp) and position == 2


def _block_of(value: SSAValue) -> object:
    return value.owner.parent if isinstance(value.owner, Operation) else value.owner
