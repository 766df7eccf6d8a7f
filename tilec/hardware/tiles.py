"""The tile of `#tile.tiled`, which types must know without knowing a chip."""

TILE = 32
"""Rows and columns of a tile."""
