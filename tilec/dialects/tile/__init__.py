"""The `tile` dialect: tensor programs, on whole tensors and on blocks.

On whole tensors, ops have NumPy's meaning and a function is a pure graph. Tiling turns it into launches.
There, a tensor outside a launch lives in DRAM and is filled in place, and a tensor inside a launch is a
block in local memory, computed by the same primitives. Every front end reaches that level and every back
end starts from it.
"""

from xdsl.ir import Dialect

from tilec.dialects.tile.base import TensorOp
from tilec.dialects.tile.composites import (
    AttentionOp,
    Conv2dOp,
    FloorDivOp,
    GeluOp,
    LayerNormOp,
    MaskedMatmulOp,
    MaskedOp,
    RmsNormOp,
    SoftmaxOp,
)
from tilec.dialects.tile.contractions import MatmulOp, ReduceOp, ScheduledOp
from tilec.dialects.tile.dispatch import DispatchOp
from tilec.dialects.tile.elementwise import (
    FUNCTION_OPS,
    AbsOp,
    AddOp,
    BinaryOp,
    CastOp,
    CompareOp,
    ConversionOp,
    DecodeOp,
    DivOp,
    ElementwiseOp,
    ExpOp,
    FloorOp,
    LogOp,
    MaximumOp,
    MinimumOp,
    MulOp,
    NegOp,
    PowOp,
    ReciprocalOp,
    RoughGeluOp,
    RoundBf16Op,
    RoundF16Op,
    RsqrtOp,
    SelectOp,
    SigmoidOp,
    SqrtOp,
    SubOp,
    TanhOp,
    TilizeOp,
    UnaryOp,
    UntilizeOp,
)
from tilec.dialects.tile.graph import EntryOp, GraphOp, GraphType
from tilec.dialects.tile.index import Index, IndexLike
from tilec.dialects.tile.indexing import GatherOp, IndirectOp, ScatterOp
from tilec.dialects.tile.launch import LaunchOp
from tilec.dialects.tile.memory import (
    AllocOp,
    BlockAccessOp,
    FreeOp,
    IndexedOp,
    LoadOp,
    LookupOp,
    StoreOp,
    ViewOp,
    accesses,
    is_writable,
    storage_of,
)
from tilec.dialects.tile.patches import PatchesOp
from tilec.dialects.tile.places import Cut, Place, Sharding, Space
from tilec.dialects.tile.shapes import BroadcastOp, ConcatOp, ReshapeOp, SliceOp, TransposeOp
from tilec.dialects.tile.sources import AccumulatorOp, ConstantOp, FillOp, IotaOp
from tilec.dialects.tile.types import (
    ELEMENT_TYPES,
    FP8_TYPES,
    Element,
    PlacedAttr,
    Shape,
    TiledAttr,
    broadcast_shape,
    bytes_of,
    check_tensor,
    compute_type,
    element_of,
    is_float,
    layout_of,
    place_of,
    shape_of,
    spell_shape,
    tensor,
    type_of,
)

Tile = Dialect(
    "tile",
    [
        *(FillOp, ConstantOp, IotaOp),
        *FUNCTION_OPS.values(),
        *(PowOp, CompareOp, SelectOp),
        *(CastOp, DecodeOp, TilizeOp, UntilizeOp, BroadcastOp, ReshapeOp, TransposeOp, SliceOp, ConcatOp),
        *(ReduceOp, MatmulOp, GatherOp, ScatterOp, PatchesOp),
        *(FloorDivOp, GeluOp, SoftmaxOp, LayerNormOp, RmsNormOp, Conv2dOp, MaskedMatmulOp, AttentionOp),
        *(AllocOp, ViewOp, FreeOp, LaunchOp, DispatchOp, LoadOp, StoreOp, LookupOp, AccumulatorOp),
        *(GraphOp, EntryOp),
    ],
    [TiledAttr, PlacedAttr, GraphType],
)
