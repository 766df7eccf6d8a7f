"""The Tensix back end: from launches over blocks to reader, compute and writer kernels.

A launch first becomes one sequential kernel, whose blocks are given circular buffers. One pass
then splits that kernel by engine, and the rest finish each engine's code.
"""

PASSES = {
    "tensix-distribute": "distribute:DistributePass",
    "tensix-move-loads": "move_loads:MoveLoadsPass",
    "tensix-mask-padding": "mask_padding:MaskPaddingPass",
    "tensix-hold-blocks": "hold_blocks:HoldBlocksPass",
    "tensix-stream-stores": "stream_stores:StreamStoresPass",
    "tensix-share-loads": "share_loads:ShareLoadsPass",
    "tensix-assign-buffers": "assign_buffers:AssignBuffersPass",
    "tensix-lower-matmuls": "lower_matmuls:LowerMatmulsPass",
    "tensix-lower-expressions": "lower_expressions:LowerExpressionsPass",
    "tensix-lower-layouts": "lower_layouts:LowerLayoutsPass",
    "tensix-forward-lookups": "lookups:ForwardLookupsPass",
    "tensix-split-kernels": "split_kernels:SplitKernelsPass",
    "tensix-parameterize-sweeps": "sweeps:ParameterizeSweepsPass",
    "tensix-lower-transfers": "lower_transfers:LowerTransfersPass",
    "tensix-lower-lookups": "lookups:LowerLookupsPass",
    "tensix-place-inits": "place_inits:PlaceInitsPass",
    "tensix-hoist-inits": "hoist_inits:HoistInitsPass",
    "tensix-tidy-indices": "tidy_indices:TidyIndicesPass",
    "tensix-allocate": "allocate:AllocatePass",
    "tensix-check-capacity": "check_capacity:CheckCapacityPass",
    "tensix-prove": "prove:ProvePass",
}
FINISHING = ("tensix-check-capacity",)
CHECKS = ("tensix-prove",)
LOWERING = tuple(name for name in PASSES if name not in FINISHING + CHECKS)
