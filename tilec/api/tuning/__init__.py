"""Searches for the options that make a program fastest, by lowering and estimating each candidate.

`tune` here finds one set for the whole program. `launches.tune`, which is `tilec.tune`, finds one for each launch.
"""

from typing import TYPE_CHECKING

from tilec.support.lazy import lazy_exports

if TYPE_CHECKING:
    from tilec.api.tuning.program import tune
    from tilec.api.tuning.search import Trial

__getattr__ = lazy_exports({"tilec.api.tuning.program": "tune", "tilec.api.tuning.search": "Trial"})
