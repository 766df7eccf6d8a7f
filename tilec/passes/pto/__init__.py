"""From blocks to PTO kernels, and from hand-written kernels to legal ones."""

PASSES = {
    "pto-expand-functions": "expand_functions:ExpandFunctions",
    "pto-peel-chains": "peel_chains:PeelChains",
    "convert-tile-to-pto": "convert:ConvertTileToPto",
    "pto-share-loads": "share_loads:ShareLoads",
    "pto-hoist-tiles": "hoist_tiles:HoistTiles",
    "pto-legacy-defaults": "legacy_defaults:LegacyDefaults",
    "pto-split-tiles": "split_tiles:SplitTiles",
    "pto-spill-tiles": "spill_tiles:SpillTiles",
}
LOWERING = (
    "pto-expand-functions",
    "pto-peel-chains",
    "convert-tile-to-pto",
    "pto-share-loads",
    "pto-hoist-tiles",
)
FINISHING = ("pto-legacy-defaults", "pto-split-tiles", "pto-spill-tiles")
CHECKS = ()  # every rule is in the verifier
