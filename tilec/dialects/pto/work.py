"""Which of Ascend's pipes and cores do the work of an op or a kernel."""

from xdsl.ir import Operation, SSAValue

from tilec.dialects import tile
from tilec.dialects.pto.matmul import MatmulOperation
from tilec.dialects.pto.memory import TLoadOp, TransferOperation, TStoreOp
from tilec.dialects.pto.movement import TExtractOp
from tilec.dialects.pto.pipes import Core, FlagOperation, Pipe, SubblockOp
from tilec.dialects.pto.types import Location, TileType, tile_of
from tilec.hardware.ascend import SUBBLOCKS


def pipe_of(op: Operation) -> Pipe | None:
    """The pipe that does an op's work on tiles, if it has any."""
    match op:
        case TLoadOp():
            return Pipe.VEC_MTE2 if tile_of(op.result).location is Location.VEC else Pipe.CUBE_MTE2
        case TStoreOp():
            return Pipe.MTE3 if tile_of(op.value).location is Location.VEC else Pipe.FIX
        case TExtractOp():
            return Pipe.MTE1
        case MatmulOperation():
            return Pipe.M
    return Pipe.V if not op.regions and any(type(each) is TileType for each in op.result_types) else None


def cores_of(op: Operation) -> set[Core]:
    """The kinds of core that have work or flags in `op`."""
    pipes = (each.pipe if isinstance(each, FlagOperation) else pipe_of(each) for each in op.walk())
    return {pipe.core for pipe in pipes if pipe}


def contended_tensors(kernel: Operation) -> dict[SSAValue, list[TransferOperation]]:
    """The tensors that one pipe writes and another uses, with their transfers."""
    transfers: dict[SSAValue, list[TransferOperation]] = {}
    for op in kernel.walk():
        if isinstance(op, TransferOperation):
            transfers.setdefault(tile.storage_of(op.tensor), []).append(op)
    return {
        tensor: ops
        for tensor, ops in transfers.items()
        if len(set(map(pipe_of, ops))) > 1 and any(isinstance(op, TStoreOp) for op in ops)
    }


def subblocks_of(kernel: Operation) -> int:
    """How many vector cores share each work item."""
    return SUBBLOCKS if any(isinstance(op, SubblockOp) for op in kernel.walk()) else 1


def most_items(kernel: Operation, cores: int) -> int:
    """Each work item has a core to itself. With no cube, each vector core can take one."""
    return cores * SUBBLOCKS if Core.CUBE not in cores_of(kernel) and subblocks_of(kernel) == 1 else cores
