"""The former names of `accumulators`, until their last users have moved."""

from tilec.passes.tile.accumulators import Accumulator as Chain
from tilec.passes.tile.accumulators import accumulators_in as chains_in
from tilec.passes.tile.accumulators import dissolve_interrupted_accumulators as dissolve_interrupted_chains

__all__ = ["Chain", "chains_in", "dissolve_interrupted_chains"]
Chain.links = property(lambda self: self.values)  # pyright: ignore[reportAttributeAccessIssue]
