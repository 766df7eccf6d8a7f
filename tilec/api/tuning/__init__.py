"""Searches for the options that make a program fastest, by lowering and estimating each candidate.

`tune` here finds one set for the whole program. `launches.tune`, which is `tilec.tune`, finds one for each launch.
"""

from tilec.api.tuning.program import tune
from tilec.api.tuning.search import Trial
