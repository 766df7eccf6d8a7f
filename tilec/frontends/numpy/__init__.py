"""The NumPy front end: a function runs once on stand-in arrays, which record `tile` ops.

`Traced` receives NumPy's calls. Importing the modules below registers a rule for each call that tilec knows.
"""

from tilec.frontends.numpy import (
    division,
    elementwise,
    indexing,
    ordering,
    products,
    reductions,
    shapes,
    windows,
)
from tilec.frontends.numpy.tracing import trace

__all__ = ["trace"]
