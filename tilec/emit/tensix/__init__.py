"""Metalium source: a `.cpp` for each kernel, and a `host.py` that launches them through ttnn."""

from tilec.emit.tensix.host import emit

__all__ = ["emit"]
