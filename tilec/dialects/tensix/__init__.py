"""Programs for Tensix cores, and the compute engine inside each core.

A core has 1.5 MB of L1 and runs three kernels at once. The reader and the writer move
bytes over the NoC (the `noc` dialect). The compute kernel unpacks 32x32 tiles from L1,
works on them in the DST registers and packs them back. Circular buffers (the `cb`
dialect) join the three.

The ops are in `program`, `arguments`, `setup`, `matrix` and `vector`.
"""

from xdsl.ir import Dialect

from tilec.dialects.kernel import ops_defined_in
from tilec.dialects.kernel.cores import Core, Cores
from tilec.dialects.tensix.arguments import (
    AddressArgOp,
    ArgumentOp,
    ArrayArgOp,
    ArrayGetOp,
    BufferArgOp,
    CompileArgOp,
    CoreColumnOp,
    CoreRowOp,
    IndexOp,
    RuntimeArgOp,
    WordsType,
)
from tilec.dialects.tensix.functions import Function
from tilec.dialects.tensix.matrix import (
    BinaryDstOp,
    BinaryOp,
    BroadcastOp,
    CopyOp,
    MathOp,
    MatmulBlockOp,
    PackOp,
    PackRowsOp,
    PackUntilizeBlockOp,
    PairOp,
    ReadTileValueOp,
    ReduceOp,
    TileRegsAcquireOp,
    TileRegsCommitOp,
    TileRegsReleaseOp,
    TileRegsWaitOp,
    TilizeBlockOp,
    TransposeDstOp,
    TransposeOp,
    UnaryOp,
)
from tilec.dialects.tensix.program import (
    KernelOp,
    ProgramOp,
    UntracedOp,
    check_split,
    cores_of,
    kernel_of,
    noc_of,
)
from tilec.dialects.tensix.setup import (
    Along,
    Arithmetic,
    BinaryDstInitOp,
    BinaryInitOp,
    Broadcast,
    BroadcastInitOp,
    BroadcastUninitOp,
    ComputeOp,
    CopyInitOp,
    HwStartupOp,
    InitOp,
    MatmulInitOp,
    OpaqueInitOp,
    PackL1AccOp,
    PackMaskOp,
    PackReluOp,
    PackRowsInitOp,
    PackUntilizeInitOp,
    PackUntilizeUninitOp,
    Part,
    Pool,
    ReconfigOp,
    ReconfigPackOp,
    ReconfigSrcAOp,
    ReconfigSrcBOp,
    ReduceInitOp,
    ReduceUninitOp,
    SfpuInitOp,
    TilizeInitOp,
    TilizeUninitOp,
    TransposeDstInitOp,
    TransposeInitOp,
    TypecastInitOp,
    UninitOp,
    VectorInitOp,
)
from tilec.dialects.tensix.vector import (
    FillIndexOp,
    FillOp,
    OpaqueOp,
    SfpuBinaryOp,
    SfpuReduceOp,
    SfpuScalarOp,
    SfpuUnaryOp,
    TypecastOp,
    VectorOp,
    WhereOp,
)

_MODULES = [f"{__name__}.{name}" for name in ("program", "arguments", "setup", "matrix", "vector")]
Tensix = Dialect("tensix", ops_defined_in(*_MODULES), [WordsType])
