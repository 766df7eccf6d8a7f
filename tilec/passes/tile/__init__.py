"""Passes on `tile`, shared by every target: from whole tensors to launches over blocks that fit."""

PASSES = {
    "tile-inline-calls": "inline_calls:InlineCalls",
    "tile-narrow-types": "narrow_types:NarrowTypes",
    "tile-simplify": "simplify:Simplify",
    "tile-view-reshapes": "view_reshapes:ViewReshapes",
    "tile-hide-unseen-values": "hide_unseen_values:HideUnseenValues",
    "tile-round-casts": "round_casts:RoundCasts",
    "tile-decompose": "decompose:Decompose",
    "tile-expand-integers": "expand_integers:ExpandIntegers",
    "tile-keep-nans": "keep_nans:KeepNans",
    "tile-legalize-types": "legalize_types:LegalizeTypes",
    "tile-gather-patches": "gather_patches:GatherPatches",
    "tile-donate": "donate:Donate",
    "tile-overhang-edges": "overhang_edges:OverhangEdges",
    "tile-fuse": "fuse:Fuse",
    "tile-narrow-activations": "narrow_activations:NarrowActivations",
    "tile-to-blocks": "to_blocks:ToBlocks",
    "tile-lower-graphs": "lower_graphs:LowerGraphs",
    "tile-cut-blocks": "cut_blocks:CutBlocks",
    "tile-choose-layouts": "choose_layouts:ChooseLayouts",
    "tile-free-tensors": "free_tensors:FreeTensors",
    "tile-share-launches": "share_launches:ShareLaunches",
}
LOWERING = tuple(PASSES)[1:]  # calls are inlined as a program is read, so that the oracle sees none
