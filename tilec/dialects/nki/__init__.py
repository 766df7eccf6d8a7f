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
    Operator,
    OperatorAttr,
    TileType,
    element_size,
    extent,
    memory_of,
    shaped,
)
from tilec.dialects.nki.compute import (
    ActivationOp,
    NcMatmulOp,
    ReciprocalOp,
    ScalarTensorTensorOp,
    TensorPartitionReduceOp,
    TensorReduceOp,
    TensorScalarOp,
    TensorTensorOp,
)
from tilec.dialects.nki.keywords import Argument, Instruction
from tilec.dialects.nki.movement import (
    DmaCopyOp,
    DmaTransposeOp,
    IotaOp,
    MemsetOp,
    NcStreamShuffleOp,
    NcTransposeOp,
    TensorCopyOp,
    TensorCopyPredicatedOp,
)
from tilec.dialects.nki.structure import AxisSlice, KernelOp, NdarrayOp, RegisterLoadOp, SliceOp, base_of

NKI = Dialect(
    "nki",
    [
        *(KernelOp, NdarrayOp, SliceOp, RegisterLoadOp),
        *(DmaCopyOp, DmaTransposeOp, NcTransposeOp, NcStreamShuffleOp),
        *(TensorCopyOp, TensorCopyPredicatedOp, MemsetOp, IotaOp),
        *(NcMatmulOp, TensorTensorOp, TensorScalarOp, ScalarTensorTensorOp),
        *(TensorReduceOp, TensorPartitionReduceOp, ActivationOp, ReciprocalOp),
    ],
    [TileType, MemoryAttr, EngineAttr, OperatorAttr],
)
