"""Passes on `tile`, shared by every target: from whole tensors to launches over blocks that fit."""

PASSES: dict[str, str] = {}
LOWERING = tuple(PASSES)
