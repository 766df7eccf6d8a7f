"""Example inputs. `tilec.spec` is one with no data."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from tilec.dialects.tile.arrays import ALL_DTYPES
from tilec.dialects.tile.types import BLOCK_FORMATS, TiledAttr
from tilec.support.diagnostics import Error, suggest


@dataclass(frozen=True)
class Spec:
    shape: tuple[int, ...]
    dtype: np.dtype[Any]
    layout: TiledAttr | None


def spec(shape: Sequence[int], dtype: Any, tiled: bool | str = False) -> Spec:
    """Stands for an example input. `tiled` may be True, "bfp8_b" or "bfp4_b", for Tensix's layout."""
    if isinstance(tiled, str) and tiled not in BLOCK_FORMATS:
        raise Error(f"there is no block format '{tiled}'", fix=suggest(tiled, BLOCK_FORMATS))
    name = str(dtype).removeprefix("torch.")
    try:
        dtype = ALL_DTYPES[name] if name in ALL_DTYPES else np.dtype(dtype if name == str(dtype) else name)
    except TypeError:
        raise Error(f"{dtype!r} is not a dtype", fix=suggest(name, ALL_DTYPES)) from None
    return Spec(tuple(shape), dtype, TiledAttr(None if tiled is True else tiled) if tiled else None)


def check_examples(examples: object) -> None:
    if not isinstance(examples, tuple | list):
        raise Error("example_inputs must be a tuple of arrays", fix="for one input, write (x,)")
