"""Tile graphs: which tiles of a masked problem are needed, in which order, and in which role."""

from tilec.ttg.graph import ENTRY, Role, TileGraph, build
from tilec.ttg.masks import block_sparse, causal, tile_band, window

__all__ = ["ENTRY", "Role", "TileGraph", "block_sparse", "build", "causal", "tile_band", "window"]
