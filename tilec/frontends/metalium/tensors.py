"""The type of an allocation."""

from __future__ import annotations

from contextlib import suppress
from functools import lru_cache

from xdsl.dialects.builtin import TensorType, bf16, f32, i16, i32

from tilec.analysis.tensix.paging import paging_of_type
from tilec.dialects import tile
from tilec.dialects.tile.types import BLOCK_FORMATS, ELEMENT_TYPES, Element, bytes_of, check_tensor
from tilec.frontends.metalium.launches import Tensor
from tilec.frontends.metalium.statements import UntraceableError
from tilec.support.diagnostics import Error

_ELEMENTS = {"f32": f32, "i32": i32, "u32": i32, "u16": i16, "u8": ELEMENT_TYPES["ui8"]}


@lru_cache(maxsize=1024)
def type_of(tensor: Tensor) -> TensorType[Element]:
    """Its own if the IR has one with the same pages, and else one of bytes with a row for each page."""
    layout = (
        tile.TiledAttr(tensor.format if tensor.format in BLOCK_FORMATS else None) if tensor.tiled else None
    )
    place = tile.Place(tile.Space.DRAM if tensor.in_dram else tile.Space.L1, tensor.sharding)
    own = tile.tensor(tensor.shape, _ELEMENTS.get(tensor.format, bf16), layout, place)
    for type in (own, tile.tensor((tensor.pages, tensor.page_bytes), _ELEMENTS["u8"], None, place)):
        with suppress(Error):
            check_tensor(type, anywhere=True)
            paging = paging_of_type(type)
            if (paging.pages, paging.page_bytes) == (
                tensor.pages,
                tensor.page_bytes,
            ) and tensor.has_plain_shards:
                return type
    raise UntraceableError("this uses a tensor that is sharded in a way that the IR has no type for")


def can_be_table(tensor: Tensor, size: int) -> bool:
    """Whether it holds integers, and `size` bytes of pages are just its elements in order."""
    with suppress(UntraceableError):
        is_plain = not tensor.tiled and (tensor.sharding is None or tensor.sharding.cut is tile.Cut.HEIGHT)
        return is_plain and tensor.format in ("i32", "u32", "u16", "u8") and size == bytes_of(type_of(tensor))
    return False
