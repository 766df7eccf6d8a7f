"""The bytes of a tensor that transfers reach, as strided sets."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from tilec.analysis.strided import Strided
from tilec.analysis.tensix.addresses.sites import Launch, Site
from tilec.analysis.tensix.paging import paging_of
from tilec.analysis.tensix.semantics import pages_of, route_of
from tilec.analysis.tensix.signals import Processor
from tilec.analysis.tensix.transfers import Use
from tilec.dialects import noc
from tilec.dialects.kernel import Engine
from tilec.ir.affine import Number
from tilec.ir.pieces import Pieces, Rows


class Transfers(NamedTuple):
    """Each array has a row for each set of `bytes`."""

    bytes: Strided
    listed: Sequence[Site]
    sites: Rows
    """Positions in `listed`."""
    places: Rows
    """The row and the column of the core, and 1 for the writer."""
    writes: Rows
    is_exact: Rows
    """If not, a set holds all the bytes that data might choose."""

    @staticmethod
    def at(site: Site, pieces: Pieces, address: Number, writes: bool) -> Transfers:
        """The values of `address` in each of `pieces`, which this divides further."""
        bytes, is_writer = Strided.values(pieces, address), site.scope.kernel.engine is Engine.WRITER
        places = np.array([(*core, is_writer) for core in site.scope.cores])[pieces.origins]
        each = np.zeros(len(pieces), int)
        return Transfers(bytes, [site], each, places, each != writes, each != pieces.is_exact)

    @staticmethod
    def joined(parts: Sequence[Transfers]) -> Transfers:
        firsts = np.cumsum([0, *(len(part.listed) for part in parts)])
        columns = zip(
            *((part.sites + first, *part[3:]) for part, first in zip(parts, firsts, strict=False)),
            strict=True,
        )
        listed = [site for part in parts for site in part.listed]
        return Transfers(
            Strided.joined([part.bytes for part in parts]), listed, *map(np.concatenate, columns)
        )

    @property
    def cores(self) -> Rows:
        return self.places[:, 0] << 16 | self.places[:, 1]

    @property
    def threads(self) -> Rows:
        """What keeps its writes in order: a kernel on a core, on one NoC."""
        nocs = np.array([route_of(site.event.op).other_noc for site in self.listed], int)
        return self.cores << 2 | self.places[:, 2] << 1 | nocs[self.sites]

    def use(self, at: int) -> Use:
        (event, scope), (row, column, _) = self.listed[self.sites[at]], self.places[at].tolist()
        return Use(event.op, Processor(scope.kernel, (row, column)), bool(self.writes[at]))


class Timeline(NamedTuple):
    """Transfers, with a set for each time that an op runs, and their happens-before relation."""

    transfers: Transfers
    ranks: Rows
    """An order that agrees with it."""
    follows: Callable[[Rows, Rows], Rows]
    """For pairs of sets, whether the second is over when the first starts."""


def transfers_at(site: Site, launch: Launch, pieces: Pieces | None = None) -> Transfers:
    """A set for each of `pieces`, which this divides further. They default to a copy of the site's."""
    event, scope = site
    pages, pieces = pages_of(event.op), scope.pieces.copy() if pieces is None else pieces
    stride = paging_of(pages.tensor).page_stride(launch.chip)
    address = event.number(pages.page) * stride + event.number(pages.offset)
    for count, step in event.repeats(pages.repeats):
        address += pieces.add_loop(count) * step * stride
    address += pieces.add_loop(event.number(pages.size))
    return Transfers.at(site, pieces, address, not isinstance(event.op, noc.AsyncReadOp))
