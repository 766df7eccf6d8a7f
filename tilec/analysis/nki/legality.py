"""The rules that need a whole kernel in view."""

from xdsl.dialects import arith, scf
from xdsl.dialects.builtin import IndexType, IntegerType, TensorType
from xdsl.ir import Operation

from tilec.analysis.nki.accumulation import check_accumulation
from tilec.analysis.nki.cores import check_cores
from tilec.analysis.nki.iterations import Iterations
from tilec.analysis.nki.liveness import check_capacity
from tilec.analysis.nki.windows import check_windows
from tilec.dialects import nki, tile
from tilec.dialects.config import chip_of
from tilec.hardware.nki import NeuronCore
from tilec.ir.rewriting import ops_in
from tilec.support.diagnostics import Error


def check_kernel(kernel: nki.KernelOp, iterations: Iterations) -> None:
    chip = chip_of(kernel, NeuronCore)
    check_expressible(kernel)
    check_windows(kernel, iterations, chip)
    check_accumulation(kernel, iterations, chip)
    check_capacity(kernel, chip)
    check_cores(kernel)


def unrolled_instructions(iterations: Iterations) -> int:
    """How many instructions AWS's compiler is handed, once a kernel's loops are unrolled."""
    return sum(iterations.executions(op.parent) for op in ops_in(iterations.launch, nki.Instruction))


def check_expressible(kernel: nki.KernelOp) -> None:
    """The kernel holds only what NKI can express."""
    for op in kernel.body.walk():
        for tiles in (each.owner for each in op.operands if not isinstance(op, nki.ViewOp)):
            if isinstance(tiles, nki.NdarrayOp) and tiles.members:
                raise Error(f"{op.name} takes one tile, not a list", op, fix="pick one with nki.view")
        if isinstance(op, nki.Instruction):
            _check_buffers(op)
        elif isinstance(op, scf.ForOp | scf.IfOp) and op.results:
            raise Error(
                f"{op.name} cannot carry values in a NeuronCore kernel",
                op,
                fix="make a tile before it, and update that in place",
            )
        elif isinstance(op, tile.LookupOp) and op.table is None:
            raise Error(
                "tile.lookup reads at trace time, so its tensor must be a tile.constant",
                op,
                fix="load the value into a 1x1 i32 tile and use nki.register_load",
                kind="run-time-index",
            )
        elif not _is_allowed(op):
            raise Error(
                f"a NeuronCore kernel cannot hold {op.name}",
                op,
                fix="use nki ops, scf.for, scf.if, tile.lookup and arith on indices",
            )


def _is_allowed(op: Operation) -> bool:
    structure = nki.NdarrayOp | nki.WindowOp | nki.RegisterLoadOp | tile.LookupOp
    if isinstance(op, structure | scf.ForOp | scf.IfOp | scf.YieldOp):
        return True
    scalar = all(isinstance(result.type, IndexType | IntegerType) for result in op.results)
    return scalar and op.dialect_name() == arith.Arith.name


def _check_buffers(op: nki.Instruction) -> None:
    for keyword, value in op.buffers.items():
        whole = nki.base_of(value)
        if isinstance(whole.type, TensorType):
            if keyword in op.OUTPUTS and not tile.is_writable(whole):
                raise Error("inputs and constants are read-only", op, fix="store into a tile.alloc")
        elif not isinstance(whole.owner, nki.NdarrayOp) or not isinstance(whole.owner.parent_op(), _SCOPES):
            raise Error(
                f"{keyword} of {op.function} is a tile from outside the kernel",
                op,
                fix="make it with nki.ndarray in the kernel, and pass data in through HBM",
                kind="memory-space",
            )


_SCOPES = (nki.KernelOp, scf.ForOp, scf.IfOp)
