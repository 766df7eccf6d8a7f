"""Programs for Tensix cores, and the compute engine inside each core.

A core has 1.5 MB of L1 and runs three kernels at once. The reader and the writer move
bytes over the NoC (the `noc` dialect). The compute kernel unpacks 32x32 tiles from L1,
works on them in the DST registers and packs them back. Circular buffers (the `cb`
dialect) join the three.

The ops are in `program`, `arguments`, `setup`, `matrix` and `vector`.
"""

from xdsl.ir import Dialect

from tilec.dialects.tensix.arguments import WordsType, ArgumentOp, CompileArgOp, BufferArgOp, AddressArgOp, RuntimeArgOp, ArrayArgOp, IndexOp, ArrayGetOp, CoreRowOp, CoreColumnOp
from tilec.dialects.tensix.cores import Core, Cores
from tilec.dialects.tensix.matrix import TileRegsAcquireOp, TileRegsCommitOp, TileRegsWaitOp, TileRegsReleaseOp, MathOp, UnaryOp, CopyOp, TransposeOp, BroadcastOp, PairOp, MatmulBlockOp, BinaryOp, ReduceOp, TilizeBlockOp, PackUntilizeBlockOp, PackOp, ReadTileValueOp
from tilec.dialects.tensix.program import ProgramOp, KernelOp, kernel_of
from tilec.dialects.tensix.setup import Arithmetic, Broadcast, Pool, Along, Function, ComputeOp, HwStartupOp, ReconfigOp, ReconfigSrcAOp, ReconfigSrcBOp, ReconfigPackOp, PackL1AccOp, InitOp, UninitOp, CopyInitOp, TransposeInitOp, MatmulInitOp, BinaryInitOp, BroadcastUninitOp, BroadcastInitOp, ReduceUninitOp, ReduceInitOp, TilizeUninitOp, TilizeInitOp, PackUntilizeUninitOp, PackUntilizeInitOp, VectorInitOp, SfpuInitOp, TypecastInitOp
from tilec.dialects.tensix.vector import VectorOp, SfpuUnaryOp, SfpuBinaryOp, SfpuScalarOp, FillOp, FillIndexOp, WhereOp, TypecastOp

__all__ = ['AddressArgOp', 'Along', 'ArgumentOp', 'Arithmetic', 'ArrayArgOp', 'ArrayGetOp', 'BinaryInitOp', 'BinaryOp', 'Broadcast', 'BroadcastInitOp', 'BroadcastOp', 'BroadcastUninitOp', 'BufferArgOp', 'CompileArgOp', 'ComputeOp', 'CopyInitOp', 'CopyOp', 'Core', 'CoreColumnOp', 'CoreRowOp', 'Cores', 'FillIndexOp', 'FillOp', 'Function', 'HwStartupOp', 'IndexOp', 'InitOp', 'KernelOp', 'MathOp', 'MatmulBlockOp', 'MatmulInitOp', 'PackL1AccOp', 'PackOp', 'PackUntilizeBlockOp', 'PackUntilizeInitOp', 'PackUntilizeUninitOp', 'PairOp', 'Pool', 'ProgramOp', 'ReadTileValueOp', 'ReconfigOp', 'ReconfigPackOp', 'ReconfigSrcAOp', 'ReconfigSrcBOp', 'ReduceInitOp', 'ReduceOp', 'ReduceUninitOp', 'RuntimeArgOp', 'SfpuBinaryOp', 'SfpuInitOp', 'SfpuScalarOp', 'SfpuUnaryOp', 'Tensix', 'TileRegsAcquireOp', 'TileRegsCommitOp', 'TileRegsReleaseOp', 'TileRegsWaitOp', 'TilizeBlockOp', 'TilizeInitOp', 'TilizeUninitOp', 'TransposeInitOp', 'TransposeOp', 'TypecastInitOp', 'TypecastOp', 'UnaryOp', 'UninitOp', 'VectorInitOp', 'VectorOp', 'WhereOp', 'WordsType', 'kernel_of']

Tensix = Dialect("tensix", [ProgramOp, KernelOp, CompileArgOp, BufferArgOp, AddressArgOp, RuntimeArgOp, ArrayArgOp, ArrayGetOp, CoreRowOp, CoreColumnOp, HwStartupOp, ReconfigSrcAOp, ReconfigSrcBOp, ReconfigPackOp, PackL1AccOp, CopyInitOp, TransposeInitOp, MatmulInitOp, BinaryInitOp, BroadcastUninitOp, BroadcastInitOp, ReduceUninitOp, ReduceInitOp, TilizeUninitOp, TilizeInitOp, PackUntilizeUninitOp, PackUntilizeInitOp, SfpuInitOp, TypecastInitOp, TileRegsAcquireOp, TileRegsCommitOp, TileRegsWaitOp, TileRegsReleaseOp, CopyOp, TransposeOp, BroadcastOp, MatmulBlockOp, BinaryOp, ReduceOp, TilizeBlockOp, PackUntilizeBlockOp, PackOp, ReadTileValueOp, SfpuUnaryOp, SfpuBinaryOp, SfpuScalarOp, FillOp, FillIndexOp, WhereOp, TypecastOp], [WordsType])
