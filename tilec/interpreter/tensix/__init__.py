"""A Tensix chip in Python: bytes go from DRAM over the NoC into L1, through DST and back.

`translator` turns each kernel into a generator, and `scheduler` switches between the generators where they block.
`launch` has them compute at once on a `datapath`, or records them for `replay`. The other modules are the parts of
the chip that they call.
"""

from tilec.interpreter.tensix.machine import Machine

__all__ = ["Machine"]
