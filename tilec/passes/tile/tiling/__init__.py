"""Tiling on demand: a window of a value is computed from windows of its op's operands, and so on to memory.

`interface` is what an op states, `primitives` states it for each one, and `driver` follows it. The other
modules build the launches of `tile-to-blocks`.
"""

from tilec.passes.tile.tiling import primitives
