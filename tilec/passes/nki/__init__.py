"""Lowering from blocks to Trainium's NeuronCore."""

PASSES = {
    "nki-expand-division": "expand_division:ExpandDivision",
    "nki-assign-layouts": "layout.assign:AssignLayouts",
    "convert-tile-to-nki": "convert.launch:ConvertTileToNki",
    "nki-fuse-instructions": "fuse_instructions:FuseInstructions",
    "nki-drop-unit-dims": "drop_unit_dims:DropUnitDims",
    "nki-verify": "verify:Verify",
}
LOWERING = ("nki-expand-division", "nki-assign-layouts", "convert-tile-to-nki", "nki-fuse-instructions")
FINISHING = ("nki-drop-unit-dims",)
CHECKS = ("nki-verify",)
