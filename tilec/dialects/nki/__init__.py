"""The `nki` dialect: kernels for a Trainium NeuronCore, one op for each `nki.isa` instruction.

A NeuronCore computes on tiles in two memories, SBUF and PSUM. Both are cut into 128 partitions
that work in parallel, and a tile's first dimension lies across them. The Tensor Engine multiplies
from SBUF into PSUM, the Vector, Scalar and GpSimd Engines work along each partition, and only
DMA reaches the tensors in HBM. Instructions write into `dst` and take the keywords of their calls.
"""

from xdsl.ir import Dialect

from tilec.dialects.nki.attributes import (
    Engine,
    EngineAttr,
    Memory,
    MemoryAttr,
    Mode,
    ModeAttr,
    Operator,
    OperatorAttr,
    TileType,
    element_bytes,
    element_of,
    element_size,
    extent,
    memory_of,
    shaped,
)
from tilec.dialects.nki.compute import (
    ActivationOp,
    RangeSelectOp,
    ReciprocalOp,
    ScalarTensorTensorOp,
    TensorScalarOp,
    TensorScalarReduceOp,
    TensorTensorOp,
    TensorTensorScanOp,
)
from tilec.dialects.nki.dma import CoreBarrierOp, DmaComputeOp, DmaCopyOp, DmaTransposeOp, SendrecvOp
from tilec.dialects.nki.keywords import Argument, Instruction
from tilec.dialects.nki.matmul import NcMatmulMxOp, NcMatmulOp, QuantizeMxOp
from tilec.dialects.nki.movement import (
    AffineSelectOp,
    IotaOp,
    MemsetOp,
    NcStreamShuffleOp,
    NcTransposeOp,
    TensorCopyOp,
    TensorCopyPredicatedOp,
)
from tilec.dialects.nki.reductions import (
    BnAggrOp,
    BnStatsOp,
    Max8Op,
    NcFindIndex8Op,
    NcMatchReplace8Op,
    TensorPartitionReduceOp,
    TensorReduceOp,
)
from tilec.dialects.nki.structure import KernelOp, NdarrayOp
from tilec.dialects.nki.windows import (
    Access,
    AxisSlice,
    RegisterLoadOp,
    SliceOp,
    ViewOp,
    WindowOp,
    base_of,
    shape_of,
    storage_of,
)

NKI = Dialect(
    "nki",
    [
        *(KernelOp, NdarrayOp, SliceOp, ViewOp, RegisterLoadOp),
        *(DmaCopyOp, DmaTransposeOp, DmaComputeOp, CoreBarrierOp, SendrecvOp),
        *(NcTransposeOp, NcStreamShuffleOp),
        *(TensorCopyOp, TensorCopyPredicatedOp, MemsetOp, IotaOp, AffineSelectOp, RangeSelectOp),
        *(NcMatmulOp, NcMatmulMxOp, QuantizeMxOp),
        *(TensorTensorOp, TensorScalarOp, ScalarTensorTensorOp, TensorTensorScanOp, TensorScalarReduceOp),
        *(TensorReduceOp, TensorPartitionReduceOp, ActivationOp, ReciprocalOp),
        *(BnStatsOp, BnAggrOp, Max8Op, NcFindIndex8Op, NcMatchReplace8Op),
    ],
    [TileType, MemoryAttr, EngineAttr, OperatorAttr, ModeAttr],
)
