"""PyTorch modules as `tile` ops. Nothing else in tilec imports torch.

`torch.export` gives a graph of ATen ops. Importing the modules below registers a rule for each that tilec knows, which
is written in NumPy's words on traced arrays.
"""

from tilec.frontends.torch import layers, pointwise, reductions, shapes
from tilec.frontends.torch.importer import import_program
