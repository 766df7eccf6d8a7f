"""The `pto` dialect: one core that loads small tiles into registers, computes on them and stores them.

Ops carry the ISA's names and never change their operands. The verifier holds them to Linx's strict v0.3
rules: the cap on a tile and on a matmul, the SizeCode, the depth of each hand, and the one accumulator.

On Ascend tiles lie at addresses in buffers instead, and ops run on pipes that only flags keep in order.
"""

from xdsl.ir import Dialect

from tilec.dialects.pto.buffers import TAssignOp
from tilec.dialects.pto.descriptor import Descriptor, DescriptorAttr
from tilec.dialects.pto.elementwise import (
    BinaryOperation,
    ElementwiseOperation,
    ScalarOperation,
    TAbsOp,
    TAddOp,
    TAddSOp,
    TCIOp,
    TCmpOp,
    TDivOp,
    TDivSOp,
    TExpandSOp,
    TExpOp,
    TLogOp,
    TMaxOp,
    TMaxSOp,
    TMinOp,
    TMinSOp,
    TMulOp,
    TMulSOp,
    TNegOp,
    TRecipOp,
    TReluOp,
    TRsqrtOp,
    TSelOp,
    TSqrtOp,
    TSubOp,
    UnaryOperation,
)
from tilec.dialects.pto.kernel import KernelOp
from tilec.dialects.pto.matmul import MatmulOperation, TMatmulAccOp, TMatmulOp
from tilec.dialects.pto.memory import TLoadOp, TransferOperation, TStoreOp
from tilec.dialects.pto.movement import (
    ExpandOperation,
    MovementOperation,
    ReduceOperation,
    RowExpandBinaryOperation,
    TColExpandOp,
    TColMaxOp,
    TColSumOp,
    TCvtOp,
    TExtractOp,
    TMovOp,
    TRowExpandAddOp,
    TRowExpandDivOp,
    TRowExpandMulOp,
    TRowExpandOp,
    TRowExpandSubOp,
    TRowMaxOp,
    TRowSumOp,
    TTransOp,
)
from tilec.dialects.pto.pipes import Core, FlagOperation, Pipe, PipeAttr, SetFlagOp, SubblockOp, WaitFlagOp
from tilec.dialects.pto.types import (
    FPL4Type,
    FPL8Type,
    Layout,
    LayoutAttr,
    Location,
    LocationAttr,
    TileType,
    tile_of,
    tiles_of,
)
from tilec.dialects.pto.work import pipe_of

PTO = Dialect(
    "pto",
    [
        *(KernelOp, TLoadOp, TStoreOp, TMovOp, TCvtOp, TMatmulOp, TMatmulAccOp),
        *(TNegOp, TAbsOp, TReluOp, TExpOp, TLogOp, TSqrtOp, TRsqrtOp, TRecipOp),
        *(TAddOp, TSubOp, TMulOp, TDivOp, TMaxOp, TMinOp, TCmpOp, TSelOp),
        *(TAddSOp, TMulSOp, TDivSOp, TMaxSOp, TMinSOp, TExpandSOp, TCIOp),
        *(TRowSumOp, TRowMaxOp, TColSumOp, TColMaxOp, TRowExpandOp, TColExpandOp, TTransOp),
        *(TRowExpandAddOp, TRowExpandSubOp, TRowExpandMulOp, TRowExpandDivOp),
        *(TExtractOp, TAssignOp, SetFlagOp, WaitFlagOp, SubblockOp),
    ],
    [TileType, FPL8Type, FPL4Type, DescriptorAttr, LocationAttr, LayoutAttr, PipeAttr],
)
