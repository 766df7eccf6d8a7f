"""Turns the calls of a compute kernel into statements."""

from __future__ import annotations

import json
import re
from functools import lru_cache
from typing import NamedTuple

from tilec.dialects.tensix import Core
from tilec.frontends.metalium import release
from tilec.frontends.metalium.dataflow import Decoder
from tilec.frontends.metalium.memory import Memory
from tilec.frontends.metalium.statements import UntraceableError
from tilec.frontends.metalium.tracing import Site


class Routine(NamedTuple):
    """A function of the compute API, a routine of the low-level library, or a `MATH`, `PACK` or `UNPACK` section."""

    name: str
    header: str
    """Under `api/compute`, if it is of the API."""
    parameters: list[str]
    sections: list[str]
    """The text of what it gives to single threads, and that was not run."""
    template: dict[str, str]


@lru_cache(maxsize=4096)
def routine_at(site: Site) -> Routine:
    arguments = re.findall(r"(\w+) = ([^;\]]*)", site.signature.partition("[with ")[2])
    return Routine(*json.loads(site.label), dict(arguments))


class ComputeDecoder(Decoder):
    def __init__(
        self, memory: Memory, core: Core, settings: release.Settings, sites: dict[int, Site]
    ) -> None:
        super().__init__(memory, core)
        self.settings, self.sites = settings, sites

    def event(self, site: Site, words: list[int]) -> None:
        if not site.label.startswith("["):
            return super().event(site, words)
        routine = routine_at(site)
        if routine.sections and not routine.name.startswith("cb_"):
            raise UntraceableError(f"tilec does not know {routine.name}")
        return None
