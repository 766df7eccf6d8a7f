"""MLIR's `linalg` on tensors, as `mlir-opt` 22 prints it.

This replaces xDSL's dialect of that name, which lacks several ops, rejects mixed precision and drops a
matmul's indexing maps when it prints. Every structured op here states its meaning in one way, as indexing
maps and a scalar body, so one conversion serves them all.
"""

from xdsl.ir import Dialect

from tilec.dialects.linalg.named import NAMED_OPS, REFUSED_OPS, ElementwiseOp
from tilec.dialects.linalg.structured import (
    BroadcastOp,
    ElementwiseKindAttr,
    GenericOp,
    IndexOp,
    IteratorTypeAttr,
    MapOp,
    ReduceOp,
    StructuredOp,
    TransposeOp,
    TypeFunctionAttr,
    YieldOp,
)
from tilec.dialects.linalg.unstructured import PackOp, RelayoutOp, SoftmaxOp, UnpackOp

Linalg = Dialect(
    "linalg",
    [
        *(GenericOp, MapOp, ReduceOp, BroadcastOp, TransposeOp, ElementwiseOp, YieldOp, IndexOp),
        *(SoftmaxOp, PackOp, UnpackOp, *NAMED_OPS, *REFUSED_OPS),
    ],
    [IteratorTypeAttr, TypeFunctionAttr, ElementwiseKindAttr],
)
